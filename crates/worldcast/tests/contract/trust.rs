//! Calls from clients, and requests in both directions.

use crate::fixture::*;

#[derive(Call)]
#[call(from_any_client)]
struct Knock(u32);

#[derive(Call)]
#[call(from_client, rate = 5)]
struct Shout(#[field(range = 0..=100)] u32);

#[derive(Call)]
#[call(from_client, unreliable)]
struct Aim(u32);

#[derive(Call)]
#[call(from_client)]
struct Upload(Bytes);

#[derive(Call)]
#[call(from_client, reply = String, timeout = 2)]
pub struct Buy(pub u32);

#[derive(Call)]
#[call(reply = bool, timeout = 2)]
struct Vote(u32);

#[derive(Call)]
#[call(from_client, reply = Option<Entity>)]
struct Craft(u32);

fn game() -> Game {
    let types = types().call::<Knock>().call::<Shout>().call::<Aim>().call::<Upload>().call::<Buy>().call::<Vote>();
    Game::of(types.call::<Craft>(), ServerConfig::default(), 1)
}

fn received(game: &mut Game) -> Vec<u32> {
    game.received().iter().map(number).collect()
}

#[test]
fn only_the_owner_may_call_on_an_entity_unless_declared() {
    let mut game = game();
    let (a, b, door) = (game.player(), game.player(), game.spawn(()));
    game.give(door, a);
    game.settle();
    let allowed = game.client(a).call(Command(1).on(door).receipt()).unwrap();
    let refused = game.client(b).call(Command(2).on(door)).unwrap();
    game.client(b).call(Knock(3).on(door)).unwrap();
    game.run(5);
    assert_eq!(received(&mut game), [1, 3]);
    assert_eq!(game.log(a), [Ended(allowed, Outcome::Delivered)]);
    assert_eq!(game.log(b), [Ended(refused, Outcome::NotDelivered(Failure::NotOwner))]);
}

#[test]
fn a_call_on_what_has_just_gone_is_refused_alike_for_a_secret() {
    for revoked in [false, true] {
        let mut game = game();
        let (a, door) = (game.player(), game.spawn(()));
        game.settle();
        let call = game.client(a).call(Knock(1).on(door)).unwrap();
        if revoked { game.server().revoke(door) } else { game.server().despawn(door) }.unwrap();
        game.run(5);
        assert_eq!(received(&mut game), []);
        assert!(game.log(a).contains(&Ended(call, Outcome::NotDelivered(Failure::NotHeld))));
        assert_eq!(game.client(a).call(Knock(2).on(door)), Err(Error::NoEntity(door)));
    }
}

#[test]
fn a_call_is_checked_before_it_is_sent() {
    let mut game = game();
    let a = game.player();
    assert_eq!(game.client(a).call(Command(1)), Err(Error::NotConnected));
    game.settle();
    let client = game.client(a);
    assert!(matches!(client.call(Shout(101)), Err(Error::Value { field, .. }) if field == "Shout.value"));
    let oversized = Upload(noise(limits::MAX_CALL_BYTES + 1, 1));
    assert!(matches!(client.call(oversized), Err(Error::Value { field, .. }) if field.starts_with("Upload")));
    assert!(matches!(client.call(Post(1)), Err(Error::Invalid(_))));
    assert_eq!(client.call(Outgoing::new("Fly", Value::record([]))), Err(Error::Undeclared("Fly".into())));
    assert!(matches!(game.server().call(To::All, Command(1)), Err(Error::Invalid(_))));
    game.run(5);
    assert_eq!(game.server_events(), []);
}

#[test]
fn a_rate_limit_is_per_client_and_type_and_refills() {
    let mut game = game();
    let (a, b) = (game.player(), game.player());
    game.settle();
    let calls: Vec<_> = (0..7).map(|value| game.client(a).call(Shout(value)).unwrap()).collect();
    game.client(a).call(Command(50)).unwrap();
    game.client(b).call(Shout(60)).unwrap();
    game.run(15);
    assert_eq!(received(&mut game), [0, 1, 2, 3, 4, 50, 60]);
    assert_eq!(game.log(a), [5, 6].map(|n| Ended(calls[n], Outcome::NotDelivered(Failure::RateLimited))));

    (10..15).for_each(|value| _ = game.client(a).call(Shout(value)).unwrap());
    game.run(2);
    assert_eq!(received(&mut game), [10, 11]);
}

#[test]
fn a_clients_order_is_per_entity() {
    let mut game = game();
    let (a, left, right) = (game.player(), game.spawn(()), game.spawn(()));
    game.settle();
    let lost = tap(game.uplink(a), Fate::Drop);
    game.client(a).call(Knock(1).on(left)).unwrap();
    game.run(1);
    assert!(!lost().is_empty());
    game.uplink(a).set_filter(|_| Fate::Pass);
    game.client(a).call(Knock(2).on(left)).unwrap();
    game.client(a).call(Knock(3).on(right)).unwrap();
    game.run(30);
    let calls = received(&mut game);
    assert!(calls == [3, 1, 2], "{calls:?}");
}

#[test]
fn a_clients_unreliable_calls_never_repeat_or_go_back() {
    let mut game = game();
    let a = game.player();
    game.settle();
    game.set_conditions(a, rough().duplication(0.5));
    for round in 0..100 {
        game.client(a).call(Aim(round)).unwrap();
        game.run(1);
    }
    let calls = received(&mut game);
    assert!((40..90).contains(&calls.len()) && calls.is_sorted_by(|earlier, later| earlier < later), "{calls:?}");
}

#[test]
fn a_clients_large_call_arrives_whole() {
    let mut game = game();
    let a = game.player();
    game.settle();
    game.set_conditions(a, rough());
    game.client(a).call(Upload(noise(200_000, 1))).unwrap();
    game.run(200);
    let uploads: Vec<_> = game.received().iter().map(|call| call.get::<Upload>().unwrap().0).collect();
    assert!(uploads == [noise(200_000, 1)]);
}

#[test]
fn a_clients_request_gets_one_reply() {
    let mut game = game();
    let a = game.player();
    let id = game.id(a);
    game.settle();
    game.set_conditions(a, rough());
    let call = game.client(a).call(Buy(1)).unwrap();
    game.run(25);
    let [request] = &game.received()[..] else { panic!("the request runs once") };
    assert!(matches!(game.server().reply(id, request, 5), Err(Error::Value { field, .. }) if field == "Buy.reply"));
    for _ in 0..2 {
        game.server().reply(id, request, "sold").unwrap();
    }
    game.run(120);
    assert_eq!(game.log(a), [Ended(call, Outcome::Replied("sold".into()))]);
}

#[test]
fn the_servers_request_gets_one_outcome_from_each_client() {
    let mut game = game();
    let (a, b) = (game.player_on(rough()), game.player());
    game.settle();
    let call = game.broadcast(Vote(1));
    game.watch(120, |player, client, event| match event {
        Event::Call(request) if player == a => client.reply(request, true).unwrap(),
        _ => {}
    });
    let expected = [(a, Outcome::Replied(true.into())), (b, Outcome::Unanswered)];
    assert_eq!(
        game.server_events(),
        expected.map(|(player, outcome)| ServerEvent::Outcome(game.id(player), call, outcome))
    );
}

#[test]
fn a_reply_after_the_timeout_is_dropped() {
    let mut game = game();
    let a = game.player();
    let id = game.id(a);
    game.settle();
    let (buy, vote) = (game.client(a).call(Buy(1)).unwrap(), game.broadcast(Vote(2)));
    let mut ballot = None;
    game.watch(5, |_, _, event| ballot = Some(event.clone()));
    let (order, Some(Event::Call(ballot))) = (game.received().remove(0), ballot) else { panic!("no request came") };
    game.run(60);
    game.server().reply(id, &order, "late").unwrap();
    game.client(a).reply(&ballot, true).unwrap();
    game.run(10);
    assert_eq!(game.log(a), [Ran(2), Ended(buy, Outcome::Unanswered)]);
    assert_eq!(game.outcomes(), [(vote, Outcome::Unanswered)]);
}

#[test]
fn a_request_that_is_left_unanswered_ends_at_once_and_only_once() {
    let mut game = game();
    let a = game.player();
    let id = game.id(a);
    game.settle();
    let buy = game.client(a).call(Buy(1)).unwrap();
    game.run(3);
    let order = game.received().remove(0);
    game.server().leave_unanswered(id, &order).unwrap();
    game.run(2);
    assert_eq!(game.log(a), [Ended(buy, Outcome::Unanswered)]);
    game.run(120);
    assert_eq!(game.log(a), []);
}

#[test]
fn a_disconnect_ends_open_requests_on_both_sides() {
    for by_server in [false, true] {
        let mut game = game();
        let a = game.player();
        let id = game.id(a);
        game.settle();
        let (buy, vote) = (game.client(a).call(Buy(1)).unwrap(), game.broadcast(Vote(2)));
        game.run(5);
        let order = game.received().remove(0);
        match by_server {
            true => game.server().disconnect(id, "bye").unwrap(),
            false => game.client(a).disconnect("bye"),
        }
        game.run(120);
        let cause = if by_server { Cause::Kicked } else { Cause::Left };
        assert_eq!(game.log(a), [Ran(2), Ended(buy, Outcome::Unknown), Disconnected(cause)]);
        assert_eq!(game.outcomes(), [(vote, Outcome::Unknown)]);
        assert_eq!(game.server().reply(id, &order, "late"), Err(Error::NoClient(id)));
    }
}

#[test]
fn a_reply_names_an_entity_that_enters_in_the_same_packet() {
    let mut game = game();
    let a = game.player();
    let id = game.id(a);
    game.settle();
    let call = game.client(a).call(Craft(1)).unwrap();
    game.run(1);
    let (request, sword) = (game.received().remove(0), game.spawn(()));
    game.lose_tick(a);
    game.server().reply(id, &request, sword).unwrap();
    game.run(5);
    assert_eq!(game.log(a), [Enter(sword), Ended(call, Outcome::Replied(sword.into()))]);
}
