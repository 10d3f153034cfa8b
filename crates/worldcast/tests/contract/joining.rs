//! Joining, and what enters and leaves a view.

use crate::fixture::*;

#[test]
fn no_orphan_for_late_joiner() {
    for (holder_first, padding, seed) in (0..32).map(|n| (n & 1 == 0, [0, 700][n as usize >> 1 & 1], n)) {
        let mut game = Game::of(types(), ServerConfig::default().budget(limits::MAX_PACKET_BYTES), seed);
        let [first, second] = [0, 1].map(|n| game.spawn(Blob(noise(padding, n))));
        let (holder, item) = if holder_first { (first, second) } else { (second, first) };
        game.server().insert(holder, Needs(item)).unwrap();
        game.run(5);

        let late = game.player_on(if seed < 4 { Conditions::default() } else { rough() });
        game.watch(120, |_, client, _| {
            if client.contains(holder) {
                assert_eq!(client.get(holder), Some(Needs(item)), "seed {seed}");
                assert!(client.contains(item), "seed {seed}");
            }
        });
        assert!(game.holds(late, holder), "seed {seed}");
    }
}

#[test]
fn initial_state_notifies_once() {
    let mut game = Game::new();
    let lamp = game.spawn(Flag(false));
    let a = game.player();
    let mut lit = Vec::new();
    let mut note = |player, client: &mut Client, event: &Event| match event {
        Event::Change(change) if client.changed(change) == Some(Flag(true)) => lit.push((player, change.is_initial())),
        _ => {}
    };
    game.watch(4, &mut note);
    game.set(lamp, Flag(true));
    game.watch(45, &mut note);
    let b = game.player();
    game.watch(50, &mut note);
    assert_eq!(lit, [(a, false), (b, true)]);
}

#[test]
fn reused_slot_inherits_nothing() {
    let mut game = Game::new();
    let a = game.player();
    let id = game.id(a);
    let chosen = game.spawn_as(Relevancy::clients([id]), Score(1));
    let owned = game.spawn_as(Relevancy::owner(), Score(2));
    let shared = game.spawn_as(Relevancy::group("party"), Score(3));
    let gun = game.spawn(Ammo(9));
    game.give(owned, a);
    game.give(gun, a);
    game.server().join_group(id, "party").unwrap();
    game.settle();
    assert!([chosen, owned, shared].iter().all(|&loot| game.holds(a, loot)));

    game.client(a).disconnect("bye");
    game.run(1);
    let e = game.player();
    assert_eq!(game.id(e).index(), id.index());
    for loot in [chosen, owned, shared] {
        game.set(loot, Score(7));
        game.broadcast(Post(1).on(loot));
    }
    game.run(30);
    assert_eq!(game.log(e), [Connected, Enter(gun), Synced]);
    assert_eq!(game.get(e, gun), Some(Ammo(0)));
}

#[test]
fn hide_then_show_converges() {
    for config in [ServerConfig::default(), no_linger()] {
        for (gap, lost) in [(0, false), (1, false), (20, false), (1, true), (20, true)] {
            let mut game = Game::with(config.clone());
            let (a, door) = (game.player(), game.spawn(Score(1)));
            game.settle();

            game.server().hide(door).unwrap();
            game.set(door, Score(2));
            if lost {
                game.lose_tick(a);
            }
            game.run(gap - usize::from(lost));
            game.set(door, Score(3));
            game.server().show(door).unwrap();
            game.run(200);
            assert_eq!(game.client(a).iter().collect::<Vec<_>>(), [(door, Score(3))], "gap {gap}, lost {lost}");
        }
    }
}

#[test]
fn value_returns_to_baseline() {
    // An entity that has been changing travels another way than one at rest.
    for busy_ticks in [0, 30] {
        let mut game = Game::new();
        let (a, dial) = (game.player(), game.spawn((Score(0), at(0.0))));
        game.settle();
        for step in (0..busy_ticks).rev() {
            game.server().insert(dial, (Score(step), at(step as f32))).unwrap();
            game.run(1);
        }

        let acks = tap(game.uplink(a), Fate::Drop);
        game.server().insert(dial, (Score(5), at(5.0))).unwrap();
        game.run(1);
        assert_eq!(game.get(a, dial), Some(Score(5)));
        assert!(!acks().is_empty());
        game.server().insert(dial, (Score(0), at(0.0))).unwrap();
        game.run(1);
        game.uplink(a).set_filter(|_| Fate::Pass);
        game.run(30);
        assert_eq!((game.get(a, dial), game.get(a, dial)), (Some(Score(0)), Some(at(0.0))));
    }
}

#[test]
fn kept_entities_return_cheaply() {
    let mut game = Game::with(no_linger());
    let a = game.player();
    let pickup = |n: u32| (at(n as f32 / 10.0), Score(n), Blob(noise(20, n.into())));
    let pickups: Vec<_> = (0..500).map(|n| game.spawn_as(Relevancy::near().keep(), pickup(n))).collect();
    game.settle();

    game.look_from(a, 1000.0);
    game.run(30);
    assert!(pickups.iter().all(|&pickup| game.client(a).is_stale(pickup)));
    let (deleted, edited) = (pickups[7], pickups[300]);
    game.server().despawn(deleted).unwrap();
    game.set(edited, Score(9000));
    game.run(30);
    assert_eq!(game.get(a, edited), Some(Score(300)));

    game.look_from(a, 0.0);
    let bytes = game.cost(a, 30);
    assert!(bytes <= 500 + 64, "{bytes} bytes is over one for each pickup");
    assert!(pickups.iter().all(|&pickup| pickup == deleted || !game.client(a).is_stale(pickup)));
    let news: Vec<_> = game.log(a).into_iter().filter(|told| !matches!(told, Stale(..))).collect();
    assert_eq!(news, [Leave(deleted, Despawned), Scored(edited, 9000)]);
}

#[test]
fn hidden_despawn_is_silent() {
    let mut game = Game::new();
    let (a, b) = (game.player(), game.player());
    let trap = game.spawn_as(Relevancy::clients([game.id(a)]), (Score(1), Flag(true)));
    game.settle();

    game.server().remove::<Flag>(trap).unwrap();
    assert_eq!(game.cost(b, 5), 0);
    game.server().despawn(trap).unwrap();
    assert_eq!(game.cost(b, 30), 0);
    assert_eq!(game.log(b), []);
    assert_eq!(game.log(a), [Removed(trap), Leave(trap, Despawned)]);
}

#[test]
fn final_state_before_leave() {
    for revoked in [false, true] {
        let mut game = Game::with(no_linger());
        let (a, rider) = (game.player(), game.spawn(()));
        let seat = game.spawn(Target(Some(rider)));
        game.settle();

        game.set(seat, Target(None));
        if revoked { game.server().revoke(seat) } else { game.server().hide(seat) }.unwrap();
        game.lose_tick(a);
        game.watch(30, |_, client, _| assert_eq!(client.get(seat), Some(Target(revoked.then_some(rider)))));
        match revoked {
            false => assert_eq!(game.log(a), [Changed(seat), Leave(seat, OutOfView)]),
            true => assert_eq!(game.log(a), [Leave(seat, Revoked)]),
        }
    }
}

#[test]
fn linger_keeps_the_handle() {
    let mut game = Game::new();
    let (a, tree) = (game.player(), game.spawn((at(50.0), Score(1))));
    game.settle();

    game.look_from(a, 500.0);
    assert_eq!(game.cost(a, 140), 0);
    game.look_from(a, 0.0);
    assert_eq!(game.cost(a, 300), 0);
    assert_eq!(game.log(a), []);
    assert_eq!(game.get(a, tree), Some(Score(1)));
}

#[test]
fn edge_does_not_flicker() {
    let mut game = Game::with(no_linger());
    let (a, moth) = (game.player(), game.spawn(at(150.0)));
    game.settle();
    let mut rng = Rng::new(1);
    for tick in 0..1000 {
        let side = if tick % 2 == 0 { 1.0 } else { -1.0 };
        game.set(moth, at(100.0 + side * rng.unit() as f32 * 3.0));
        game.run(1);
    }
    let crossings: Vec<_> = game.log(a).into_iter().filter(|told| *told != Changed(moth)).collect();
    assert_eq!(crossings, [Enter(moth)]);
}

#[test]
fn big_join_is_paced() {
    const BUDGET: usize = 4000;
    let (mut game, mut rng) = (Game::with(ServerConfig::default().budget(BUDGET)), Rng::new(1));
    let mut place =
        || Position(Vec2::from_angle(rng.unit() as f32 * std::f32::consts::TAU) * (1.0 + 98.0 * rng.unit() as f32));
    let crowd: Vec<_> = (0..49_999).map(|_| game.spawn((place(), Score(0)))).collect();
    let avatar = game.spawn(at(0.0));
    let a = game.player();
    let id = game.id(a);
    game.give(avatar, a);
    game.server().set_viewpoints(id, [Viewpoint::entity(avatar, 100.0)]).unwrap();
    let mut count = 0;
    game.downlink(a).set_filter(move |packet| {
        assert!(packet.len() <= limits::MAX_PACKET_BYTES);
        count += 1;
        if count % 10 == 0 { Fate::Drop } else { Fate::Pass }
    });

    let (mut entered, mut synced_with) = (Vec::new(), Vec::new());
    for tick in 1..=300 {
        crowd[..100].iter().for_each(|&entity| game.set(entity, Score(tick)));
        let before = game.downlink(a).bytes();
        game.watch(1, |_, client, event| match event {
            Event::Enter(entity) => entered.push((*entity, tick, client.get::<Position>(*entity).unwrap().0.length())),
            Event::Synced => synced_with.push(client.entities().len()),
            _ => {}
        });
        assert!(game.downlink(a).bytes() - before <= BUDGET as u64);
        assert!(game.stats(a).packets_in_flight <= limits::MAX_IN_FLIGHT);
    }
    assert_eq!(entered[0].0, avatar);
    let last_near = entered.iter().filter(|entry| entry.2 < 30.0).map(|entry| entry.1).max();
    let first_far = entered.iter().filter(|entry| entry.2 > 60.0).map(|entry| entry.1).min();
    assert!(last_near < first_far, "near ones came until tick {last_near:?}, and far ones from {first_far:?}");
    assert_eq!(synced_with, [50_000]);
    game.run(10);
    assert!(crowd[..100].iter().all(|&entity| game.get(a, entity) == Some(Score(300))));
}

/// The bound is the one in `docs/guarantees.md`: 16 times the overload, in ticks.
#[test]
fn nothing_starves() {
    const OVERLOAD: usize = 10;
    // The worst case for the few at the edge is that all the others are at the viewpoint.
    for (numbers, huddled) in [(true, false), (true, true), (false, false), (false, true)] {
        let mut game = Game::with(ServerConfig::default().budget(1 << 20));
        let place = |n: usize| if huddled && n < 2990 { 0.0 } else { n as f32 / 30.0 };
        let crowd: Vec<_> = (0..3000).map(|n| game.spawn((at(place(n)), Score(0), Blob(noise(4, 0))))).collect();
        let a = game.player();
        game.settle();
        let mut rng = Rng::new(1);
        let mut churn = |game: &mut Game| {
            for &entity in &crowd {
                match numbers {
                    true => game.set(entity, Score(rng.next() as u32)),
                    false => game.set(entity, Blob(noise(4, rng.next()))),
                }
            }
        };
        let mut wanted = 0;
        for _ in 0..20 {
            churn(&mut game);
            wanted = game.cost(a, 1);
        }

        let id = game.id(a);
        game.server().set_budget(id, wanted / OVERLOAD).unwrap();
        let mut longest = 0;
        for _ in 0..20 * OVERLOAD {
            churn(&mut game);
            let now = game.step_with(|_, _, _| {});
            longest = crowd.iter().map(|&entity| now - game.client(a).tick_of(entity).unwrap()).fold(longest, u64::max);
        }
        let bounds = OVERLOAD as u64 - 1..=16 * OVERLOAD as u64;
        assert!(bounds.contains(&longest), "waited {longest} ticks (numbers {numbers}, huddled {huddled})");
    }
}

#[test]
fn enters_and_large_values_each_get_a_quarter_of_a_budget_that_updates_would_fill() {
    const BUDGET: usize = 1000;
    const LARGE: usize = 5000;
    let mut game = Game::with(ServerConfig::default().budget(BUDGET));
    let crowd: Vec<_> = (0..1000).map(|_| game.spawn((at(0.0), Blob(noise(4, 0))))).collect();
    let poster = game.spawn((at(0.0), Blob(noise(4, 0))));
    let a = game.player();
    game.settle();
    let mut rng = Rng::new(1);
    let mut overload = |game: &mut Game, ticks: usize| {
        let mut sent = 0;
        for _ in 0..ticks {
            crowd.iter().for_each(|&entity| game.set(entity, Blob(noise(4, rng.next()))));
            sent += game.cost(a, 1);
        }
        assert!(sent > ticks * BUDGET * 3 / 4, "the updates left budget to spare: {sent} bytes in {ticks} ticks");
    };
    overload(&mut game, 10);

    // Either is about `LARGE` bytes. The rest of the time is for headers, and for the value's turn among the updates.
    let ticks = LARGE / (BUDGET / 4) * 3 / 2;
    let newcomers: Vec<_> = (0..100).map(|n| game.spawn((at(90.0), Blob(noise(LARGE / 100 - 5, n))))).collect();
    game.set(poster, Blob(noise(LARGE, 1)));
    overload(&mut game, ticks);
    assert!(newcomers.iter().all(|&entity| game.holds(a, entity)), "updates starved the enters");
    assert!(game.get(a, poster) == Some(Blob(noise(LARGE, 1))), "updates starved the large value");
}

#[test]
fn a_final_state_that_arrives_late_keeps_its_own_tick() {
    for enter_lost in [false, true] {
        let mut game = Game::new();
        let a = game.player();
        game.settle();
        let bolt = game.spawn(Score(0));
        if !enter_lost {
            game.settle();
        }
        game.set(bolt, Score(1));
        game.lose_tick(a);
        let reached = game.server().last_tick();
        game.server().despawn(bolt).unwrap();
        game.watch(30, |_, client, _| {
            assert_eq!((client.get(bolt), client.tick_of(bolt)), (Some(Score(1)), Some(reached)))
        });
        assert_eq!(game.log(a).last(), Some(&Leave(bolt, Despawned)));
    }
}
