//! Sessions over time: handshakes, outages, counters and versions.

use crate::fixture::*;

#[test]
fn slow_client_stays_bounded() {
    let mut game = Game::new();
    let (a, b) = (game.player(), game.player());
    let crowd: Vec<_> = (0..50).map(|_| game.spawn((Score(0), Items(vec![])))).collect();
    game.settle();

    game.uplink(a).set_filter(|_| Fate::Drop);
    let mut spark = game.spawn(());
    for tick in 1..=300 {
        crowd.iter().for_each(|&entity| game.server().insert(entity, (Score(tick), Items(vec![tick]))).unwrap());
        game.server().despawn(spark).unwrap();
        spark = game.spawn(());
        game.run(1);
        assert!(crowd.iter().all(|&entity| game.get(b, entity) == Some(Score(tick))));
        let stats = game.stats(a);
        assert!(stats.packets_in_flight <= limits::MAX_IN_FLIGHT && stats.queued_bytes < 64 << 10, "{stats:?}");
        assert!(stats.entities < 100, "{stats:?}");
    }

    game.log(a);
    game.uplink(a).set_filter(|_| Fate::Pass);
    let bytes = game.cost(a, 30);
    assert!(bytes < 50 * 40, "catching up took {bytes} bytes");
    let log = game.log(a);
    let scores: Vec<_> = log.iter().filter(|told| matches!(told, Scored(..))).collect();
    assert!(scores.len() == 50 && scores.iter().all(|told| matches!(told, Scored(_, 300))), "{scores:?}");
    assert_eq!(log.iter().filter(|told| matches!(told, Enter(_))).collect::<Vec<_>>(), [&Enter(spark)]);
    assert!(crowd.iter().all(|&entity| game.get(a, entity) == Some(Items(vec![300]))));
    assert_eq!(game.stats(b).lost_packets, 0);
}

#[test]
fn counters_wrap() {
    for first in [(1 << 16) - 60, u64::from(u32::MAX) - 2] {
        let mut game = Game::with(ServerConfig::default().first_counter(first));
        let (a, rock, clock) = (game.player(), game.spawn(Score(0)), game.spawn(Score(0)));
        game.settle();
        game.set(rock, Score(1));
        let old = game.lose_tick(a);
        game.set(rock, Score(2));
        game.run(3);

        let mut handles = std::collections::BTreeSet::new();
        for round in 0..40 {
            let spark = game.spawn(());
            assert!(handles.insert(spark), "{spark} names two entities");
            game.broadcast(Post(round).on(spark));
            game.run(2);
            game.server().despawn(spark).unwrap();
            game.run(3);
        }
        assert_eq!(game.ran(a), Vec::from_iter(0..40));

        // The clock keeps packet numbers rising with the ticks. The old packet keeps coming back.
        for tick in 1..=60_000 {
            game.set(clock, Score(tick));
            if tick % 1000 == 0 {
                game.deliver(a, &old);
            }
            game.run(1);
            let held = (game.get(a, rock), game.get(a, clock));
            assert_eq!(held, (Some(Score(2)), Some(Score(tick))), "{tick} ticks on, from {first}");
        }
        game.log(a);
        game.set(rock, Score(3));
        game.run(1);
        game.deliver(a, &old);
        game.run(5);
        assert_eq!(game.log(a), [Scored(rock, 3)]);
    }
}

#[test]
fn resume_sends_only_differences() {
    let mut game = Game::new();
    let a = game.player();
    let crowd: Vec<_> = (0..200).map(|n| game.spawn((Score(0), Blob(noise(20, n))))).collect();
    game.settle();

    game.set_conditions(a, Conditions::default().loss(1.0));
    let (x, y, w) = (crowd[3], crowd[4], game.spawn(Score(9)));
    game.server().despawn(x).unwrap();
    game.set(y, Score(1));
    game.run(60);
    game.set_conditions(a, Conditions::default());
    game.reconnect(a);
    let bytes = game.cost(a, 30);
    assert!(bytes < 100, "resuming took {bytes} bytes");

    let log = game.log(a);
    let expected = [Leave(x, Despawned), Scored(y, 1), Enter(w), Initial(w, 9)];
    assert!(log.len() == expected.len() && expected.iter().all(|told| log.contains(told)), "{log:?}");
    assert!(crowd.iter().all(|&entity| entity == x || game.holds(a, entity)));
    assert_eq!(game.server().clients().collect::<Vec<_>>(), [game.id(a)]);
    let [old, new] = [0, 1].map(|index| Connection::from_bits(1 << 32 | index));
    assert_eq!((game.server().client_on(old), game.server().client_on(new)), (None, Some(game.id(a))));
}

#[test]
fn data_overtakes_handshake() {
    let story = |delay: u64| {
        let mut game = Game::new();
        let (a, door) = (game.player(), game.spawn(Score(0)));
        // The first packet is the welcome. Those that repeat it start with the same two zero bits.
        let is_welcome = |packet: &[u8]| packet[0] & 3 == 0;
        game.downlink(a).set_filter(move |packet| if is_welcome(packet) { Fate::Delay(ms(delay)) } else { Fate::Pass });
        for round in 1..=3 {
            game.set(door, Score(round));
            game.broadcast(Post(round).on(door));
            game.run(1);
        }
        let overtaken = game.client(a).stats().packets > 0 && *game.client(a).status() == Status::Connecting;
        assert_eq!(overtaken, delay > 0);
        game.run(60);
        (game.ran(a), game.client(a).iter::<Score>().collect::<Vec<_>>(), game.client(a).is_synced())
    };
    let in_order = story(0);
    assert_eq!(in_order.0, [1, 2, 3]);
    assert_eq!(story(150), in_order);
    assert_eq!(story(700), in_order);
}

#[test]
fn host_log_equals_remote_log() {
    let (mut game, mut rng) = (Game::with(ServerConfig::default().linger(ms(200))), Rng::new(1));
    let client = game.new_client();
    let (host, remote) = (game.join_local(client), game.player());
    game.look_from(host, 0.0);
    let (mut alive, mut logs) = (Vec::new(), [Vec::new(), Vec::new()]);
    for tick in 0..400 {
        alive.retain(|&entity| game.server().contains(entity));
        alive.push(game.spawn((at(rng.below(200) as f32), Score(0), Items(vec![]))));
        for _ in 0..4 {
            let [entity, other] = [(); 2].map(|()| alive[rng.below(alive.len() as u64) as usize]);
            let server = game.server();
            // A command on what has just despawned, or one that makes a cycle, is refused, and that is part of the story.
            _ = match rng.below(12) {
                0 => server.despawn(entity),
                1 => server.hide(entity),
                2 => server.show(entity),
                3 => server.set_parent(entity, other, OnDespawn::Detach),
                4 => server.update(entity, |items: &mut Items| items.0.push(tick)),
                5 => server.call(To::All, Pre(tick).on(entity)).map(drop),
                6 => server.call(To::All, PickUp { value: tick, item: other }.on(entity)).map(drop),
                7 => server.call(To::All, Fast(tick).on(entity)).map(drop),
                8 => server.insert(entity, Target(Some(other))),
                9 => server.set(entity, Score(tick)),
                _ => server.set(entity, at(rng.below(200) as f32)),
            };
        }
        game.watch(1, |player, _, event| logs[player.index()].push(event.clone()));
    }
    assert!(logs[0].len() > 1000);
    let difference = logs[0].iter().zip(&logs[1]).find(|(host, remote)| host != remote);
    assert_eq!((difference, game.log(host) == game.log(remote)), (None, true));
}

#[test]
fn older_client_still_connects() {
    #[derive(Component)]
    #[component(name = "Stats")]
    struct Newer {
        mana: u8,
        health: u8,
    }
    #[derive(Component, Debug, PartialEq)]
    #[component(name = "Stats")]
    struct Older {
        health: u8,
    }
    #[derive(Component)]
    #[component(name = "Stats")]
    struct Retyped {
        health: f32,
    }

    let mut game = Game::of(types().component::<Newer>(), ServerConfig::default(), 1);
    let orc = game.spawn((Newer { mana: 1, health: 2 }, Score(3), Flag(true)));
    let [older, retyped] = [
        Schema::builder().call::<Post>().component::<Older>().component::<Score>(),
        Schema::builder().component::<Retyped>(),
    ]
    .map(|types| game.join(Client::new(types.build().unwrap()), Conditions::default()));
    game.run(5);
    game.set(orc, Newer { mana: 4, health: 5 });
    game.broadcast(Post(6).on(orc));
    game.run(5);
    assert_eq!((game.get(older, orc), game.get(older, orc)), (Some(Older { health: 5 }), Some(Score(3))));
    assert_eq!(game.ran(older), [6]);

    assert_eq!(game.log(retyped), [Disconnected(Cause::Schema)]);
    let Status::Disconnected(reason) = game.client(retyped).status() else { unreachable!() };
    assert!(reason.message().contains("Stats.health"), "{reason}");
}

#[test]
fn silence_interrupts_and_then_ends_a_session() {
    let mut game = Game::with(ServerConfig::default().timeout(ms(1000)).grace(ms(2000)));
    let a = game.player();
    let id = game.id(a);
    game.settle();
    for (loss, ticks, told, event) in [
        (1.0, 45, Interrupted, ServerEvent::Interrupted(id)),
        (0.0, 20, Resumed, ServerEvent::Resumed(id)),
        (1.0, 45, Interrupted, ServerEvent::Interrupted(id)),
    ] {
        game.set_conditions(a, Conditions::default().loss(loss));
        game.run(ticks);
        assert_eq!((game.log(a), game.server_events()), (vec![told], vec![event]));
    }
    game.run(60);
    assert_eq!(game.log(a), [Disconnected(Cause::TimedOut)]);
    assert!(matches!(&game.server_events()[..], [ServerEvent::Disconnected(_, why)] if why.cause() == Cause::TimedOut));
}

#[test]
fn a_session_that_has_ended_cannot_resume() {
    let mut game = Game::with(ServerConfig::default().grace(ms(1000)));
    let a = game.player();
    game.settle();
    game.cut(a);
    game.run(45);
    game.reconnect(a);
    game.run(10);
    assert_eq!(game.log(a), [Interrupted, Disconnected(Cause::Expired)]);
    assert_eq!(game.server().clients().count(), 0);
}

#[test]
fn a_shutdown_tells_every_client_why() {
    let mut game = Game::new();
    let client = game.new_client();
    let players = [game.join_local(client), game.player()];
    game.settle();
    game.server().shut_down("back at six");
    game.run(2);
    for player in players {
        assert_eq!(
            *game.client(player).status(),
            Status::Disconnected(Disconnect::new(Cause::Shutdown, "back at six"))
        );
    }
}

#[test]
fn clients_that_are_sent_only_shared_movement_converge_resume_and_time_out() {
    let base = || ServerConfig::default().timeout(ms(1000)).grace(ms(1000));
    for config in [base(), base().packet_bytes(128), base().budget(150), base().tier(5.0, 3), base().threads(3)] {
        let (mut game, mut rng) = (Game::with(config), Rng::new(1));
        let crowd: Vec<_> = (0..100).map(|_| game.spawn_as(Relevancy::always(), at(0.0))).collect();
        let [steady, cut, silent] = [(); 3].map(|()| game.player());
        let (lossy, client) = (game.player_on(rough()), game.new_client());
        let (local, [cut_id, silent_id]) = (game.join_local(client), [cut, silent].map(|player| game.id(player)));
        game.settle();
        let mut told = Vec::new();
        for tick in 0..170 {
            match tick {
                30 => game.cut(cut),
                40 => game.reconnect(cut),
                // It is interrupted while the crowd moves, and its grace ends while that rests.
                50 => game.uplink(silent).set_filter(|_| Fate::Drop),
                // Keep-alives are too sparse for so short a timeout on a lossy link.
                86 => game.set_conditions(lossy, Conditions::default()),
                _ => {}
            }
            for &entity in crowd.iter().filter(|_| tick < 85) {
                game.set(entity, at(rng.below(100) as f32));
            }
            game.run(1);
            told.extend(game.server_events().into_iter().filter_map(|event| match event {
                ServerEvent::Interrupted(id) => Some((id, "interrupted", tick / 5)),
                ServerEvent::Resumed(id) => Some((id, "resumed", tick / 5)),
                ServerEvent::Disconnected(id, _) => Some((id, "ended", tick / 5)),
                _ => None,
            }));
        }
        let story: Vec<_> = told.iter().map(|event| (event.0, event.1)).collect();
        assert_eq!(
            story,
            [(cut_id, "interrupted"), (cut_id, "resumed"), (silent_id, "interrupted"), (silent_id, "ended")]
        );
        assert!((14..=16).contains(&told[2].2) && (20..=22).contains(&told[3].2), "{told:?}");
        for player in [steady, cut, lossy, local] {
            let (server, client) = game.both(player);
            assert!(crowd.iter().all(|&entity| client.get::<Position>(entity) == server.quantised(entity)));
            assert_eq!(client.stats().mismatches, 0);
        }
    }
}

#[test]
fn a_local_players_packets_wait_for_its_exchange_and_never_reach_the_transport() {
    let (mut server, now) = (Server::new(Schema::default()), std::time::Duration::ZERO);
    let (local, mut client) = (server.accept_local(now), Client::new(Schema::default()));
    server.exchange(now, local, &mut client);
    let entity = server.spawn(()).unwrap();
    server.tick(now);
    assert!(server.poll_transmit().is_none());
    server.tick(now);
    server.tick(now);
    server.exchange(now, local, &mut client);
    while client.poll_event().is_some() {}
    assert!(client.entities().eq([entity]));
}
