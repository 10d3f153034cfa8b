//! When calls run: their order, their attachment to state, and what they wait for.

use crate::fixture::*;

#[test]
fn pre_state_post_is_one_unit() {
    for seed in 0..20 {
        let mut game = Game::of(types(), ServerConfig::default(), seed);
        let (a, door) = (game.player(), game.spawn(Score(0)));
        game.settle();
        game.set_conditions(a, rough());

        let mut runs = Vec::new();
        let mut note = |_, client: &mut Client, event: &Event| {
            if let Event::Call(call) = event {
                runs.push((call.name().to_owned(), number(call), client.get::<Score>(door).unwrap().0));
            }
        };
        for round in 1..=20 {
            game.broadcast(Pre(round).on(door));
            game.broadcast(Loose(round).on(door));
            game.set(door, Score(round));
            game.broadcast(Post(round).on(door));
            game.watch(1 + seed as usize % 5, &mut note);
        }
        game.watch(90, &mut note);

        let mut open = 0;
        for (name, round, score) in &runs {
            match name.as_str() {
                "Pre" => {
                    assert!(score < round, "seed {seed}: pre {round} read {score}");
                    open += 1;
                }
                "Post" => {
                    assert!(score >= round, "seed {seed}: post {round} read {score}");
                    open -= 1;
                }
                _ => assert_eq!(open, 0, "seed {seed}: a call ran between a pre and its post: {runs:?}"),
            }
        }
        for kind in ["Pre", "Post", "Loose"] {
            let rounds = runs.iter().filter(|run| run.0 == kind).map(|run| run.1);
            assert!(rounds.eq(1..=20), "seed {seed}: {runs:?}");
        }
    }
}

#[test]
fn a_pre_call_and_its_post_wait_for_one_another() {
    for seed in 0..24 {
        let (is_on_zone, pre_waits, loses) = (seed & 1 == 1, seed & 2 == 2, seed >= 4);
        let mut game = Game::of(types(), ServerConfig::default(), seed);
        let (a, hero, other) = (game.player(), game.spawn(Score(0)), game.spawn(()));
        game.settle();
        game.set_conditions(a, if loses { rough() } else { Conditions::default().delay(ms(50)) });
        // It takes many packets, so a call that needs it waits.
        let item = game.spawn(Blob(noise(40_000, 1)));
        game.run(1);

        let place = |call: Outgoing| if is_on_zone { call } else { call.on(hero) };
        let (pre, post) = (place(Pre(1).into()), place(Post(2).into()));
        let calls = if pre_waits { [pre.needs(item), post] } else { [pre, post.needs(item)] };
        calls.into_iter().for_each(|call| _ = game.broadcast(call));
        game.set(hero, Score(1));
        for _ in 0..60 {
            game.broadcast(place(Loose(3).into()));
            game.broadcast(place(Fast(4).into()));
            game.broadcast(Loose(5).on(other));
            game.run(1);
        }
        game.run(200);

        let ran = game.ran(a);
        assert!(ran.len() == 182 && ran.windows(2).any(|pair| pair == [1, 2]), "seed {seed}: {ran:?}");
        assert!(ran[0] > 2, "seed {seed}: the other calls waited too");
    }
}

#[test]
fn order_is_per_entity() {
    let mut game = Game::new();
    let a = game.player_on(Conditions::default().delay(ms(100)));
    let (hero, item) = (game.spawn(()), game.spawn(()));
    game.settle();

    game.broadcast(Post(1).on(hero));
    game.run(1);
    game.broadcast(Post(99).on(item));
    game.lose_tick(a);
    game.broadcast(Post(2).on(hero));
    game.broadcast(Post(3).on(hero));
    game.run(5);
    assert_eq!(game.ran(a), [1, 2, 3]);
    game.run(30);
    assert_eq!(game.ran(a), [99]);
}

#[test]
fn call_waits_for_its_dependency() {
    let mut game = Game::new();
    let (a, hero) = (game.player(), game.spawn(Score(0)));
    game.settle();

    // The item fills a packet, so the call alone could get through.
    let item = game.spawn((Score(7), Blob(noise(1120, 1))));
    game.set(hero, Score(1));
    game.broadcast(PickUp { value: 1, item }.on(hero));
    game.downlink(a).set_filter(|packet| if packet.len() > 500 { Fate::Drop } else { Fate::Pass });
    game.run(10);
    assert!(!game.holds(a, item));
    assert_eq!(game.ran(a), []);

    game.downlink(a).set_filter(|_| Fate::Pass);
    game.watch(30, |_, client, event| {
        if let Event::Call(call) = event {
            assert_eq!(call.get::<PickUp>().unwrap().item, item);
            assert_eq!((client.get(item), client.get(hero)), (Some(Score(7)), Some(Score(1))));
            assert!(client.tick_of(item) >= Some(call.tick()));
        }
    });
    assert_eq!(game.ran(a), [1]);
}

#[test]
fn call_naming_a_secret_is_withheld() {
    let mut game = Game::new();
    let (a, b, hero) = (game.player(), game.player(), game.spawn(()));
    let item = game.spawn_as(Relevancy::clients([game.id(a)]), ());
    game.settle();

    let call = game.broadcast(PickUp { value: 1, item }.on(hero));
    assert_eq!(game.cost(b, 5), 0);
    let refusal = Outcome::NotDelivered(Failure::Secret(item));
    assert_eq!(game.server_events(), [ServerEvent::Outcome(game.id(b), call, refusal)]);
    game.broadcast(Post(2).on(hero));
    game.run(1);
    assert_eq!((game.log(a), game.log(b)), (vec![Ran(1), Ran(2)], vec![Ran(2)]));
}

#[test]
fn calls_precede_despawn() {
    let mut game = Game::new();
    let (a, bomb) = (game.player(), game.spawn(Score(3)));
    game.settle();

    game.broadcast(Post(1).on(bomb));
    game.broadcast(Post(2).on(bomb));
    game.server().despawn(bomb).unwrap();
    game.lose_tick(a);
    game.watch(30, |_, client, event| {
        assert_eq!(client.get(bomb), Some(Score(3)));
        assert_eq!(client.contains(bomb), matches!(event, Event::Call(_)));
    });
    assert_eq!(game.log(a), [Ran(1), Ran(2), Leave(bomb, Despawned)]);
}

#[test]
fn stale_packet_misses_reused_slot() {
    let mut game = Game::new();
    let (a, old) = (game.player(), game.spawn(Score(1)));
    game.settle();

    game.set(old, Score(666));
    let delayed = game.lose_tick(a);
    game.server().despawn(old).unwrap();
    game.settle();
    let new = game.spawn(Score(2));
    assert_eq!(new.index(), old.index());
    game.settle();

    let stale = game.client(a).stats().stale_packets;
    game.deliver(a, &delayed);
    game.run(5);
    assert_eq!((game.log(a), game.get(a, new)), (vec![], Some(Score(2))));
    assert_eq!(game.client(a).stats().stale_packets, stale + 1);
}

#[test]
fn fast_call_skips_the_tick() {
    let mut game = Game::new();
    let (a, gun) = (game.player(), game.spawn(()));
    game.settle();

    let (tick, now, packets) = (game.server().last_tick(), game.now(), tap(game.downlink(a), Fate::Drop));
    game.broadcast(Post(1).on(gun));
    game.broadcast(Fast(2).on(gun));
    game.broadcast(Fast(3));
    game.flush();
    packets().iter().for_each(|packet| game.client(a).handle_datagram(now, packet));
    let events = std::iter::from_fn(|| game.client(a).poll_event());
    let ran: Vec<_> = events.map(|event| if let Event::Call(call) = event { number(&call) } else { 0 }).collect();
    assert_eq!((ran, game.server().last_tick()), (vec![2, 3], tick));
}

#[test]
fn rejected_call_drops_the_sender() {
    let mut game = Game::new();
    let (a, b, clock) = (game.player(), game.player(), game.spawn(Score(0)));
    game.settle();

    for (player, value) in [(a, 666), (a, 1), (b, 2)] {
        game.client(player).call(Command(value)).unwrap();
    }
    game.run(1);
    let mut accepted = Vec::new();
    while let Some(event) = game.server().poll_event() {
        match event {
            ServerEvent::Call(from, call) if number(&call) == 666 => {
                game.server().disconnect(from, "no cheats").unwrap()
            }
            ServerEvent::Call(from, call) => accepted.push((from, number(&call))),
            _ => {}
        }
    }
    game.set(clock, Score(1));
    game.run(5);
    assert_eq!(accepted, [(game.id(b), 2)]);
    assert_eq!(*game.client(a).status(), Status::Disconnected(Disconnect::new(Cause::Kicked, "no cheats")));
    assert_eq!((game.log(a), game.log(b)), (vec![Disconnected(Cause::Kicked)], vec![Scored(clock, 1)]));
}
