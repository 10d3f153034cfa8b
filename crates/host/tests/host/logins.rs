//! Becoming a player, and ceasing to be one.

use crate::fixture::*;

#[test]
fn a_client_lands_in_the_permanent_zone_that_it_asks_for_and_in_no_other() {
    let mut game = Game::new(1);
    let [ada, bob, cy] = [("Ada", ""), ("Bob", "field"), ("Cy", "cave")].map(|it| game.connect(named(it.0).zone(it.1)));
    game.sees(ada, "town", &["Ada"]);
    game.sees(bob, "field", &["Bob"]);
    assert_eq!(game.end_of(cy), (Cause::Kicked, "there is no zone `cave` to join: choose from town, field".into()));
}

#[test]
fn the_world_decides_who_a_client_is_and_where_it_lands() {
    let mut game = Game::new(2);
    let [forger, bug, caver] = ["forged", "bug", "caver"].map(|token| game.connect(named("Ada").token(token)));
    assert_eq!(game.end_of(forger), (Cause::Kicked, "the token is forged".into()));
    assert_eq!(game.end_of(bug), (Cause::Kicked, "the server failed".into()));
    game.sees(caver, "cave#home", &["Caver"]);
    assert_eq!(game.locate(caver).unwrap().0.settings()["depth"], 9);
}

#[test]
fn a_second_login_replaces_the_first_wherever_that_is() {
    let mut game = Game::new(3);
    let [first, bob] = game.players(["Ada", "Bob"]);
    game.send(&[first, bob], "field", Value::Null);
    game.sees(bob, "field", &["Ada", "Bob"]);
    game.sees(first, "field", &["Ada", "Bob"]);
    game.log();
    let second = game.connect(named("Ada"));
    assert_eq!(game.log(), ["field leave Replaced Ada", "town join Ada", "town loaded Ada"]);
    assert_eq!(game.end_of(first), (Cause::Replaced, "this player has logged in somewhere else".into()));
    game.sees(second, "town", &["Ada"]);
    game.sees(bob, "field", &["Bob"]);
    assert_eq!(game.host().player_named("Ada"), game.player(second));
}

#[test]
fn a_replaced_login_cannot_resume() {
    let mut game = Game::new(4);
    let [first] = game.players(["Ada"]);
    game.cut(first);
    let second = game.connect(named("Ada"));
    game.reconnect(first);
    assert_eq!(game.end_of(first).0, Cause::Expired);
    game.sees(second, "town", &["Ada"]);
}

#[test]
fn a_login_that_is_turned_away_replaces_nobody() {
    let mut game = Game::new(5);
    let [caver, others @ ..] = game.players(["Caver", "Ada", "Bob", "Cy"]);
    game.send(&others, Address::instance("cave", "home"), Value::Null);
    game.run(ms(100));
    let [lost, late] = [named("Caver").zone("moon"), named("").token("caver")].map(|config| game.connect(config));
    assert_eq!([lost, late].map(|seat| game.end_of(seat).0), [Cause::Kicked, Cause::Full]);
    game.sees(caver, "town", &["Caver"]);
}

#[test]
fn guests_never_replace_each_other() {
    let mut game = Game::new(6);
    let [first, ..] = game.players(["", ""]);
    game.sees(first, "town", &["Guest 1", "Guest 2"]);
}

#[test]
fn no_player_has_the_name_of_a_guest() {
    let mut game = Game::new(6);
    let [first, ..] = game.players(["Guest 2", ""]);
    game.sees(first, "town", &["Guest 2", "Guest 3"]);
    let impostor = game.connect(named("Guest 3"));
    game.until(|rig| matches!(rig.client(impostor).status(), worldcast::Status::Disconnected(_)));
    assert!(format!("{:?}", game.client(impostor).status()).contains("`Guest 3` is a name that guests are given"));
    game.sees(first, "town", &["Guest 2", "Guest 3"]);
}

#[test]
fn a_zone_can_send_a_player_away() {
    let mut game = Game::new(7);
    let [ada, bob] = game.players(["Ada", "Bob"]);
    let client = game.locate(ada).unwrap().1;
    game.send(&[ada, bob], "field", Value::Null);
    game.zone("town").server_mut().disconnect(client, "no cheating").unwrap();
    assert_eq!(game.end_of(ada), (Cause::Kicked, "no cheating".into()));
    game.sees(bob, "field", &["Bob"]);
}

#[test]
fn a_connection_that_sends_no_sound_hello_is_closed_with_the_reason() {
    let mut host = Host::new(Duration::ZERO, Land::default(), HostConfig::default()).unwrap();
    for (first, cause) in [(&[9, 9][..], Cause::BadPacket), (&[1, 99, 0], Cause::Version), (&[3, 0], Cause::Lost)] {
        let connection = host.accept(host.now());
        host.handle_datagram(host.now(), connection, first);
        host.tick(host.now() + limits::LOGIN_TIMEOUT);
        let Some((closed, Transmit::Close(reason))) = host.poll_transmit() else { panic!("{first:?} was kept") };
        assert_eq!((closed, reason.cause()), (connection, cause));
    }
}

#[test]
fn shutting_down_has_everyone_leave_and_turns_latecomers_away() {
    let mut game = Game::new(8);
    let [ada] = game.players(["Ada"]);
    game.host_mut().shut_down("closing time");
    assert_eq!(
        game.log(),
        ["town leave Shutdown Ada", "town close", "field message \"farewell\" from town", "field close"]
    );
    let bob = game.connect(named("Bob"));
    assert_eq!([ada, bob].map(|seat| game.end_of(seat)), [(); 2].map(|()| (Cause::Shutdown, "closing time".into())));
}

#[test]
fn a_local_player_resumes_as_a_local_one() {
    let mut game = Game::new(9);
    let ada = game.join_local(client(named("Ada")));
    game.sees(ada, "town", &["Ada"]);
    game.cut(ada);
    game.reconnect(ada);
    game.players(["Bob"]);
    game.sees(ada, "town", &["Ada", "Bob"]);
    assert_eq!(game.downlink(ada).packets(), 0);
}

#[test]
fn a_call_for_remote_players_passes_over_a_local_one_in_every_zone() {
    let mut game = Game::new(10);
    let seats = [game.join_local(client(named("Ada"))), game.connect(named("Bob"))];
    for (zone, next) in [("town", "field"), ("field", "town")] {
        seats.into_iter().for_each(|seat| game.sees(seat, zone, &["Ada", "Bob"]));
        game.zone(zone).server_mut().call(To::Remote, News).unwrap();
        game.run(ms(2000));
        let heard = seats.map(|seat| game.events(seat).iter().filter(|event| matches!(event, Event::Call(..))).count());
        assert_eq!(heard, [0, 1], "{zone}");
        game.send(&seats, next, Value::Null);
    }
}
