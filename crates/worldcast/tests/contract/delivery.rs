//! Whom the server's calls reach, and what their sender learns.

use crate::fixture::*;

#[derive(Call)]
#[call(unreliable)]
struct Spark(u32);

#[derive(Call)]
#[call(unordered)]
struct Hit {
    value: u32,
    victim: Option<Entity>,
}

#[derive(Call)]
#[call(timeout = 0.5)]
struct Hurry {
    value: u32,
    item: Entity,
}

#[derive(Call)]
struct Glance {
    value: u32,
    #[field(weak)]
    at: Option<Entity>,
}

fn game(seed: u64) -> Game {
    Game::of(types().call::<Spark>().call::<Hit>().call::<Hurry>().call::<Glance>(), ServerConfig::default(), seed)
}

#[test]
fn each_target_picks_its_clients() {
    let mut game = game(1);
    let client = game.new_client();
    let players @ [host, owner, red, far] = [game.join_local(client), game.player(), game.player(), game.player()];
    game.look_from(host, 0.0);
    game.look_from(far, 1000.0);
    [red, far].into_iter().for_each(|player| game.enrol(player, "red"));
    let bell = game.spawn(at(0.0));
    game.give(bell, owner);
    game.settle();

    for (to, on_zone) in [
        (To::All, vec![host, owner, red, far]),
        (To::Client(game.id(red)), vec![red]),
        (To::Client(game.id(far)), vec![far]),
        (To::AllBut(game.id(owner)), vec![host, red, far]),
        (To::Owner, vec![owner]),
        (To::Group("red".into()), vec![red, far]),
        (To::Group("nobody".into()), vec![]),
        (To::Remote, vec![owner, red, far]),
    ] {
        let holders: Vec<_> = on_zone.iter().copied().filter(|&player| player != far).collect();
        let mut calls = vec![(Post(1).on(bell), &holders), (Fast(1).on(bell), &holders)];
        if to != To::Owner {
            calls.extend([(Post(1).on_zone(), &on_zone), (Fast(1).on_zone(), &on_zone)]);
        }
        for (call, expected) in calls {
            game.server().call(to.clone(), call.clone()).unwrap();
            game.run(2);
            let reached: Vec<_> = players.into_iter().filter(|&player| game.ran(player) == [1]).collect();
            assert_eq!(reached, *expected, "{call:?} to {to:?}");
        }
    }
    assert!(matches!(game.server().call(To::Owner, Post(1)), Err(Error::Invalid(_))));
}

#[test]
fn at_a_spawn_a_pre_call_runs_after_the_enter() {
    let mut game = game(1);
    let a = game.player();
    game.settle();
    let orc = game.spawn(Score(1));
    game.broadcast(Post(2).on(orc));
    game.broadcast(Pre(1).on(orc));
    game.lose_tick(a);
    game.run(30);
    assert_eq!(game.log(a), [Enter(orc), Initial(orc, 1), Ran(1), Ran(2)]);
}

#[test]
fn a_call_on_an_entity_that_lives_for_no_tick_is_reported_as_not_held() {
    let mut game = game(1);
    let a = game.player();
    let id = game.id(a);
    game.settle();
    let flash = game.spawn(());
    let call = game.server().call(To::Client(id), Post(1).on(flash).receipt()).unwrap();
    game.server().despawn(flash).unwrap();
    game.run(10);
    assert_eq!((game.log(a), game.outcomes()), (vec![], vec![(call, Outcome::NotDelivered(Failure::NotHeld))]));
}

#[test]
fn nobody_waits_for_an_owner_who_is_not_there() {
    let mut game = game(1);
    let (a, door) = (game.player(), game.spawn(()));
    game.server().call(To::Owner, Post(1).on(door)).unwrap();
    let refused = game.server().call(To::Owner, Post(2).on(door).receipt()).unwrap_err();
    assert!(refused.to_string().contains("has no owner"), "{refused}");

    game.give(door, a);
    game.run(10);
    assert_eq!(game.ran(a), []);
    let id = game.id(a);
    game.server().disconnect(id, "bye").unwrap();
    let call = game.server().call(To::Owner, Post(3).on(door)).unwrap();
    assert_eq!(game.outcomes(), [(call, Outcome::NotDelivered(Failure::Disconnected))]);
}

#[test]
fn reliable_calls_run_once_and_in_order_across_a_resume() {
    for seed in 0..10 {
        let mut game = game(seed);
        let (a, door) = (game.player(), game.spawn(()));
        game.settle();
        game.set_conditions(a, rough());
        for round in 0..60 {
            match round {
                20 => game.cut(a),
                30 | 45 => game.reconnect(a),
                _ => {}
            }
            let calls = [Post(round).on(door), Loose(100 + round).on(door), Fast(200 + round).on(door)];
            calls.into_iter().chain([Post(300 + round).on_zone()]).for_each(|call| _ = game.broadcast(call));
            game.client(a).call(Command(round)).unwrap();
            game.run(1);
        }
        game.run(120);
        let mut ran = game.ran(a);
        ran.sort_by_key(|value| value / 100);
        assert_eq!(ran, Vec::from_iter((0..400).filter(|value| value % 100 < 60)), "seed {seed}");
        assert!(game.received().iter().map(number).eq(0..60), "seed {seed}");
    }
}

#[test]
fn an_unreliable_call_is_lost_with_its_packet_and_never_repeated() {
    let mut game = game(1);
    let (a, anvil) = (game.player(), game.spawn(()));
    game.settle();
    game.broadcast(Spark(0).on(anvil));
    game.lose_tick(a);
    game.run(30);
    assert_eq!(game.ran(a), []);

    game.set_conditions(a, rough().duplication(0.5));
    for round in 0..100 {
        game.broadcast(Spark(round).on(anvil));
        game.run(1);
    }
    let ran = game.ran(a);
    assert!((40..90).contains(&ran.len()) && ran.is_sorted_by(|earlier, later| earlier < later), "{ran:?}");
    assert_eq!(game.outcomes(), []);
}

#[test]
fn a_waiting_call_holds_up_only_ordered_calls_of_its_entity_and_attachment() {
    let mut game = game(1);
    let (a, hero, bystander) = (game.player(), game.spawn(()), game.spawn(()));
    game.settle();
    let item = game.spawn(Blob(noise(100_000, 1)));
    game.run(1);
    game.broadcast(PickUp { value: 1, item }.on(hero));
    game.broadcast(Post(2).on(hero));
    game.broadcast(Loose(3).on(hero));
    game.broadcast(Hit { value: 4, victim: None }.on(hero));
    game.broadcast(Post(5).on(bystander));
    game.broadcast(Post(6));
    game.run(3);
    let mut early = game.ran(a);
    early.sort();
    assert_eq!(early, [3, 4, 5, 6]);
    game.run(40);
    assert_eq!(game.ran(a), [1, 2]);
}

#[test]
fn a_waiting_unordered_call_holds_up_nothing() {
    let mut game = game(1);
    let (a, hero) = (game.player(), game.spawn(()));
    game.settle();
    let giant = game.spawn(Blob(noise(100_000, 1)));
    game.run(1);
    game.broadcast(Hit { value: 1, victim: Some(giant) }.on(hero));
    game.broadcast(Post(2).on(hero));
    game.run(40);
    assert_eq!(game.ran(a), [2, 1]);
}

#[test]
fn naming_or_listing_an_entity_brings_it_into_view_unless_weakly() {
    let mut game = game(1);
    let (a, [named, listed, glimpsed]) = (game.player(), [(); 3].map(|()| game.spawn(at(1000.0))));
    game.settle();
    game.broadcast(PickUp { value: 1, item: named });
    game.run(3);
    game.broadcast(Post(2).on_zone().needs(listed));
    game.run(3);
    game.broadcast(Glance { value: 3, at: Some(glimpsed) });
    game.watch(3, |_, _, event| {
        assert!(matches!(event, Event::Call(call) if call.get::<Glance>().unwrap().at.is_none()));
    });
    assert_eq!(game.log(a), [Enter(named), Ran(1), Enter(listed), Ran(2), Ran(3)]);
    game.run(160);
    assert_eq!(game.log(a), [Leave(named, OutOfView), Leave(listed, OutOfView)]);
}

#[test]
fn a_call_past_its_deadline_is_skipped_and_the_sender_told() {
    let mut game = game(1);
    let (a, hero) = (game.player(), game.spawn(()));
    game.settle();
    let item = game.spawn(Blob(noise(400_000, 1)));
    game.run(1);
    let call = game.broadcast(Hurry { value: 1, item }.on(hero));
    game.broadcast(Post(2).on(hero));
    game.run(20);
    assert_eq!((game.log(a), game.outcomes()), (vec![Ran(2)], vec![(call, Outcome::NotDelivered(Failure::TimedOut))]));
    game.run(90);
    assert_eq!(game.log(a), [Enter(item)]);
}

#[test]
fn a_call_whose_argument_despawns_still_runs_with_it() {
    let mut game = game(1);
    let (a, hero) = (game.player(), game.spawn(()));
    game.settle();
    let item = game.spawn((Score(1), Blob(noise(50_000, 1))));
    game.run(1);
    let call = game.broadcast(PickUp { value: 1, item }.on(hero).receipt());
    game.broadcast(Post(2).on(hero));
    game.run(1);
    game.server().despawn(item).unwrap();
    game.watch(60, |_, client, event| {
        if matches!(event, Event::Call(call) if number(call) == 1) {
            assert!(client.contains(item));
        }
    });
    assert_eq!(game.ran(a), [1, 2]);
    assert_eq!((game.outcomes(), game.holds(a, item)), (vec![(call, Outcome::Delivered)], false));
}

#[test]
fn a_receipt_says_delivered_not_delivered_or_unknown() {
    let mut game = game(1);
    let (a, near, far) = (game.player(), game.spawn(()), game.spawn(at(1000.0)));
    let id = game.id(a);
    let send = |game: &mut Game, call: Outgoing| game.server().call(To::Client(id), call.receipt()).unwrap();
    game.settle();

    let [delivered, not_held] = [near, far].map(|entity| send(&mut game, Post(1).on(entity)));
    game.run(3);
    let revoked = send(&mut game, Post(2).on(near));
    game.lose_tick(a);
    game.server().revoke(near).unwrap();
    game.run(3);
    let in_flight = send(&mut game, Post(3).on_zone());
    game.lose_tick(a);
    let unsent = send(&mut game, Post(4).on_zone());
    game.server().disconnect(id, "bye").unwrap();
    game.run(3);

    let mut outcomes = game.outcomes();
    outcomes.sort_by_key(|outcome| outcome.0);
    let expected = [
        (delivered, Outcome::Delivered),
        (not_held, Outcome::NotDelivered(Failure::NotHeld)),
        (revoked, Outcome::Unknown),
        (in_flight, Outcome::Unknown),
        (unsent, Outcome::NotDelivered(Failure::Disconnected)),
    ];
    assert_eq!((outcomes, game.ran(a)), (expected.to_vec(), vec![1]));
}

#[test]
fn a_full_queue_refuses_further_calls() {
    let mut game = game(1);
    let a = game.player();
    game.settle();
    let most = limits::MAX_QUEUED_CALLS as u32;
    let last = (0..=most).map(|value| game.broadcast(Post(value))).collect::<Vec<_>>()[most as usize];
    game.run(90);
    assert_eq!(game.outcomes(), [(last, Outcome::NotDelivered(Failure::QueueFull))]);
    assert!(game.ran(a).into_iter().eq(0..most));
}

#[test]
fn a_call_never_counts_on_a_copy_that_is_being_revoked() {
    let mut game = game(1);
    let (a, rack) = (game.player(), game.spawn(()));
    let item = game.spawn(Needs(rack));
    game.settle();

    // The client stalls, so the notice of the revoke stays unsent.
    game.set_conditions(a, Conditions::default().loss(1.0));
    game.run(60);
    game.server().revoke(item).unwrap();
    game.run(1);
    game.server().hide(rack).and(game.server().show(item)).unwrap();
    let call = game.broadcast(PickUp { value: 1, item });
    game.run(1);
    game.set_conditions(a, Conditions::default());
    game.run(30);
    assert_eq!((game.ran(a), game.outcomes()), (vec![], vec![(call, Outcome::NotDelivered(Failure::Secret(item)))]));
}
