//! Logins and their saves.

use worldcast_systems::saves::{PlayerData, Save, Saves, Sqlite};

use crate::fixture::*;

fn saves() -> Saves {
    Saves::manual(Sqlite::in_memory().unwrap())
}

fn save_of(game: &Game, seat: Seat) -> Save {
    let (zone, client) = game.locate(seat).unwrap();
    zone.player(client).unwrap().save().clone()
}

#[test]
fn a_save_follows_its_player_and_passes_to_the_login_that_replaces_it() {
    let mut game = Game::with(HostConfig::default().saves(saves()), 1);
    let [first, guest] = game.players(["Ada", ""]);
    game.send(&[first], "field", Value::Null);
    game.sees(first, "field", &["Ada"]);
    for seat in [first, guest] {
        let mut transaction = save_of(&game, seat).begin().unwrap();
        transaction.edit::<PlayerData>().unwrap().set("gold", json!(5)).unwrap();
        transaction.commit().unwrap();
    }
    game.client_mut(guest).disconnect("left");
    game.until(|rig| rig.locate(guest).is_none());
    let gold = ["Ada", "", "Guest 2"].map(|name| {
        let seat = game.connect(named(name));
        save_of(&game, seat).get::<PlayerData>().unwrap().get("gold").cloned()
    });
    assert_eq!(gold, [Some(json!(5)), None, None]);
}

#[test]
fn a_player_is_in_no_zone_until_its_save_has_loaded_and_the_later_login_wins() {
    let saves = saves();
    let mut host = Host::new(Duration::ZERO, Land::default(), HostConfig::default().saves(saves.clone())).unwrap();
    let mut logins = [(); 2].map(|()| (host.accept_local(Duration::ZERO), client(named("Ada"))));
    for tick in 0..20 {
        for (connection, client) in &mut logins {
            host.exchange(ms(50 * tick), *connection, client);
            while client.poll_event().is_some() {}
        }
        host.tick(ms(50 * tick));
        assert_eq!(host.player_count(), usize::from(tick > 10));
        if tick == 10 {
            saves.flush().unwrap();
        }
    }
    assert!(matches!(logins[0].1.status(), Status::Disconnected(reason) if reason.cause() == Cause::Replaced));
    assert_eq!(company(&logins[1].1), ["Ada"]);
}

#[test]
fn a_player_whose_save_is_taken_over_is_disconnected() {
    let saves = saves();
    let mut game = Game::with(HostConfig::default().saves(saves.clone()), 2);
    let [ada, bob] = game.players(["Ada", "Bob"]);
    let _elsewhere = saves.login("Ada");
    assert_eq!(game.end_of(ada).0, Cause::Replaced);
    game.sees(bob, "town", &["Bob"]);
}

#[test]
fn a_player_has_one_name_in_its_zone_its_hello_and_its_save() {
    for config in [HostConfig::default(), HostConfig::default().saves(saves())] {
        let mut game = Game::with(config, 3);
        let [guest, ada] = [named(""), named("The King").token("as Ada")].map(|config| game.connect(config));
        for zone in ["field", "town"] {
            for (seat, name) in [(guest, "Guest 1"), (ada, "Ada")] {
                let ((context, client), save) = (game.locate(seat).unwrap(), save_of(&game, seat));
                let names = [context.player(client).unwrap().name(), context.server().hello(client).unwrap().name()];
                assert_eq!((names, save.player(), save.is_guest()), ([name; 2], name, seat == guest));
            }
            game.send(&[guest, ada], zone, Value::Null);
            game.sees(ada, zone, &["Ada", "Guest 1"]);
        }
    }
}

/// Ticks the host for a second in which the store does nothing, and returns the vault's part of the log.
fn run_without_store(game: &mut Game) -> Vec<String> {
    let (start, ticks) = (game.host().now(), game.place("field").ticks);
    (1..=20).for_each(|tick| game.host_mut().tick(start + ms(50 * tick)));
    assert_eq!(game.place("field").ticks, ticks + 20);
    game.log().into_iter().filter(|line| line.starts_with("vault")).collect()
}

#[test]
fn other_zones_tick_while_one_awaits_the_store_as_it_opens_and_closes() {
    let (mut game, vault) = (Game::with(HostConfig::default().saves(saves()), 4), Address::instance("vault", "a"));
    let [ada] = game.players(["Ada"]);
    game.send(&[ada], &vault, Value::Null);
    assert_eq!(run_without_store(&mut game), ["vault#a open"]);
    game.sees(ada, "vault#a", &["Ada"]);
    assert!(game.log().contains(&"vault#a start with 0 rows".into()));

    game.send(&[ada], "town", Value::Null);
    assert_eq!(run_without_store(&mut game), ["vault#a leave Moved Ada", "vault#a close"]);
    game.send(&[ada], &vault, Value::Null);
    assert_eq!(run_without_store(&mut game), [""; 0]);
    let is_closed = |event: &HostEvent| matches!(event, HostEvent::Closed { .. });
    assert!(!game.host_events().iter().any(is_closed));

    game.until(|rig| rig.host().zone(&vault).is_some_and(|zone| zone.players().len() == 1));
    assert!(game.host_events().iter().any(is_closed));
    assert!(game.log().contains(&"vault#a start with 1 rows".into()));
}

#[test]
fn a_shutdown_ends_a_zone_that_is_still_opening() {
    let saves = saves();
    let mut game = Game::with(HostConfig::default().saves(saves.clone()), 5);
    let [ada] = game.players(["Ada"]);
    game.send(&[ada], Address::instance("vault", "a"), Value::Null);
    run_without_store(&mut game);
    game.host_mut().shut_down("bye");
    assert!(game.log().contains(&"vault#a close".into()));
    assert_eq!((game.addresses().len(), game.end_of(ada).0), (0, Cause::Shutdown));
    assert_eq!(saves.wait_for(saves.open_zone("vault#a").unwrap()).unwrap().1.len(), 1);
}

#[test]
fn the_host_moves_a_whole_party_though_one_of_it_is_in_a_zone_that_is_closing() {
    let (mut game, vault) = (Game::with(HostConfig::default().saves(saves()), 6), Address::instance("vault", "a"));
    let seats = game.players(["Ada", "Bob"]);
    game.send(&seats[..1], &vault, Value::Null);
    game.sees(seats[0], "vault#a", &["Ada"]);
    game.fail_at("vault#a message 1 from town");
    game.zone("town").send(&vault, json!(1)).unwrap();
    run_without_store(&mut game);
    assert_eq!(Vec::from_iter(game.host().closing_zones()), [&vault]);
    let party = seats.map(|seat| game.player(seat).unwrap());
    game.host_mut().travel(&party, "field", Value::Null).unwrap();
    assert_eq!(seats.map(|seat| game.address_of(seat).to_string()), ["field", "field"]);
}

#[test]
fn a_zone_whose_last_write_is_refused_ends_as_failed() {
    let saves = saves();
    let mut game = Game::with(HostConfig::default().saves(saves.clone()), 7);
    let [ada] = game.players(["Ada"]);
    game.send(&[ada], Address::instance("vault", "a"), Value::Null);
    game.sees(ada, "vault#a", &["Ada"]);
    saves.wait_for(saves.open_zone("vault#a").unwrap()).unwrap();
    game.host_mut().shut_down("bye");
    let is_unsaved =
        |it: &HostEvent| matches!(it, HostEvent::Failed { reason, .. } if reason.contains("cannot be saved"));
    assert!(game.host_events().iter().any(is_unsaved));
}
