use crate::fixture::*;

/// Up to 30 m/s, so that a tick's error is a miss.
fn weave(tick: Tick) -> Spot {
    at(10.0 * (tick as f64 / 10.0).sin())
}

/// For each input after the first 200 ticks, how far the target was on the screen from where the server rewinds it to,
/// and from where it is.
fn misses(mut game: Game, prepare: impl FnOnce(&mut Server, Entity)) -> Vec<[f64; 2]> {
    game.server().keep_history(ms(600)).unwrap();
    let (target, mut screens, mut misses) = (game.spawn(weave(0)), Vec::new(), Vec::new());
    prepare(game.server(), target);
    for tick in 0..800 {
        let (server, id) = (game.sim.server(), game.id);
        if let Some(input) = server.input::<Walk>(id).filter(|_| tick > 200) {
            let (screen, rewind): (Option<Spot>, _) = (screens[input.number as usize], server.rewind(id).unwrap());
            assert!(!rewind.is_clamped());
            misses.push(
                [rewind.get::<Spot>(target), server.get(target)]
                    .map(|spot| spot.unwrap().0.distance(screen.unwrap().0)),
            );
        }
        server.set(target, weave(tick)).unwrap();
        game.step(|client| {
            while client.input_due() {
                client.input(&Walk { by: 0.0, number: screens.len() as u32 }).unwrap();
                screens.push(client.shown().get(target));
            }
        });
    }
    assert!(misses.len() > 550);
    misses
}

fn worst(misses: &[[f64; 2]], column: usize) -> f64 {
    misses.iter().map(|miss| miss[column]).fold(0.0, f64::max)
}

#[test]
fn rewind_matches_what_was_shown() {
    for round_trip in [20, 60, 120, 250] {
        let sound = misses(Game::new(away(round_trip)), |_, _| {});
        assert!(worst(&sound, 0) < 0.005 && worst(&sound, 1) > 1.0, "{round_trip} ms: {}", worst(&sound, 0));
        // Across a lost packet the screen cuts a corner that the server does not.
        let lossy = misses(Game::new(rough(round_trip)), |_, _| {});
        assert!(worst(&lossy, 0) < 0.4, "{round_trip} ms: {}", worst(&lossy, 0));
    }

    let mut game = Game::with(ServerConfig::default(), Interpolation::default().min_delay(ms(1000)), away(100), 1);
    game.server().keep_history(ms(200)).unwrap();
    let target = game.spawn(at(0.0));
    for tick in 61..200 {
        game.server().set(target, at(f64::from(tick))).unwrap();
        game.step(|client| give(client, &mut 0, 0.0));
    }
    let rewind = game.sim.server().rewind(game.id).unwrap();
    assert_eq!((rewind.is_clamped(), rewind.time(), rewind.get(target)), (true, Moment::from(193), Some(at(193.0))));
}

#[test]
fn rewind_matches_an_entity_that_is_sent_slowly() {
    let misses = misses(Game::new(away(100)), |server, target| server.set_send_rate(target, 6.0).unwrap());
    assert!(worst(&misses, 0) < 0.005, "{}", worst(&misses, 0));
}

#[test]
fn rewind_has_only_what_the_client_saw_and_blends_no_teleport() {
    let mut game = Game::new(away(200));
    assert!(game.sim.server().rewind(game.id).is_err() && game.server().keep_history(ms(5001)).is_err());
    let (hero, [jumper, hidden]) = (game.hero(), [(); 2].map(|()| game.spawn(at(0.0))));
    game.server().hide(hidden).unwrap();
    game.server().keep_history(ms(500)).unwrap();
    let (mut late, mut places) = (None, Vec::new());
    for tick in 0..90 {
        let (server, id) = (game.sim.server(), game.id);
        server.drive(hero, walk).unwrap();
        if tick == 60 {
            server.set(jumper, at(50.0)).unwrap();
            server.teleport(jumper).unwrap();
            late = server.spawn(at(1.0)).ok();
        }
        if tick > 30 {
            let rewind = server.rewind(id).unwrap();
            places.push(rewind.get::<Spot>(jumper).unwrap().0.x);
            assert_eq!(rewind.get::<Spot>(hero), server.quantised(hero));
            assert_eq!(late.is_some_and(|late| rewind.contains(late)), places.last() == Some(&50.0));
            assert!(rewind.entities().all(|entity| entity != hidden));
        }
        game.step(|client| give(client, &mut 0, 1.0));
    }
    assert!(places.iter().filter(|&&x| x == 0.0).count() > 35);
    places.dedup();
    assert_eq!(places, [0.0, 50.0]);
}

#[test]
fn rewind_gives_each_past_tick_as_components_and_entities_come_and_go() {
    let mut sim = Sim::new(Server::new(schema()), 1);
    let player = sim.join(Client::new(schema()), away(300));
    sim.server().keep_history(ms(600)).unwrap();
    let (id, mut entities, mut compared) = (sim.id(player), Vec::new(), 0);
    let mut ticks = vec![Vec::new()];
    for tick in 1..300usize {
        let server = sim.server();
        if tick % 7 == 1 {
            entities.push(server.spawn(Rocket(0.0)).unwrap());
        } else if tick % 23 == 0 {
            server.despawn(entities.remove(tick % entities.len())).unwrap();
        }
        for (nth, &entity) in entities.iter().enumerate() {
            match tick % (2 + 3 * nth) {
                0 => server.insert(entity, at(tick as f64 / 3.0)).unwrap(),
                2 => _ = server.remove::<Spot>(entity).unwrap(),
                3 => server.set(entity, Rocket(tick as f64)).unwrap(),
                _ => {}
            }
        }
        // The writes of the coming tick are no part of the past.
        let rewind = server.rewind(id).unwrap();
        for &(entity, spot, rocket) in ticks[rewind.time().tick() as usize].iter() {
            if rewind.contains(entity) {
                assert_eq!((rewind.get::<Spot>(entity), rewind.get::<Rocket>(entity)), (spot, rocket), "tick {tick}");
                compared += usize::from(rewind.time().tick() + 5 < tick as Tick);
            }
        }
        ticks.push(
            entities.iter().map(|&entity| (entity, server.quantised(entity), server.quantised(entity))).collect(),
        );
        sim.step_frames(FRAME_RATE, |_, client| give(client, &mut 0, 0.0));
    }
    assert!(compared > 2000, "{compared}");
}

#[test]
fn rewind_matches_an_entity_that_is_sent_once_a_second() {
    let misses = misses(Game::new(away(100)), |server, target| server.set_send_rate(target, 1.0).unwrap());
    assert!(worst(&misses[100..], 0) < 0.005, "{}", worst(&misses[100..], 0));
}

#[test]
fn rewind_blends_no_change_of_parent() {
    let mut game = Game::new(away(200));
    game.server().keep_history(ms(500)).unwrap();
    let ([ship, raft, rider], mut places) = ([(); 3].map(|()| game.spawn(at(0.0))), Vec::new());
    for tick in 0..150 {
        let (server, id) = (game.sim.server(), game.id);
        match tick {
            60 => server.set_parent(rider, ship, OnDespawn::Detach).unwrap(),
            80 => server.set_parent(rider, raft, OnDespawn::Detach).unwrap(),
            100 => _ = server.detach(rider).unwrap(),
            _ => {}
        }
        server.set(rider, at(f64::from(tick.clamp(40, 100) / 20))).unwrap();
        places.extend(server.rewind(id).unwrap().get::<Spot>(rider).map(|spot| spot.0.x));
        game.step(|client| give(client, &mut 0, 0.0));
    }
    places.dedup();
    assert_eq!(places, [2.0, 3.0, 4.0, 5.0]);
}

/// Takes an entity from the client in one way, or gives it back.
type Conceal = fn(&mut Server, ClientId, Scene, bool) -> Result<()>;

#[derive(Clone, Copy)]
struct Scene {
    target: Entity,
    parent: Entity,
}

const WAYS_TO_CONCEAL: [(&str, Conceal); 8] = [
    ("hidden", |server, _, Scene { target, .. }, off| if off { server.hide(target) } else { server.show(target) }),
    ("revoked", |server, _, Scene { target, .. }, off| if off { server.revoke(target) } else { server.show(target) }),
    ("a secret", |server, id, Scene { target, .. }, off| {
        server.set_relevancy(target, Relevancy::clients((!off).then_some(id)).secret())
    }),
    ("a group", |server, id, Scene { target, .. }, off| {
        server.set_relevancy(target, Relevancy::group("red"))?;
        if off { server.leave_group(id, "red") } else { server.join_group(id, "red") }
    }),
    ("its owner", |server, id, Scene { target, .. }, off| {
        server.set_relevancy(target, Relevancy::owner())?;
        server.set_owner(target, (!off).then_some(id))
    }),
    ("out of view", |server, id, Scene { target, .. }, off| {
        server.set_relevancy(target, Relevancy::near())?;
        server.set_viewpoints(id, [Viewpoint::point(DVec2::new(if off { 4000.0 } else { 0.0 }, 0.0), 1000.0)])
    }),
    ("its parent", |server, _, Scene { target, parent }, off| {
        if server.parent(target).is_none() {
            server.set_parent(target, parent, OnDespawn::Despawn)?;
        }
        if off { server.revoke(parent) } else { server.show(parent) }
    }),
    (
        "despawned",
        |server, _, Scene { target, .. }, off| {
            if off && server.contains(target) { server.despawn(target) } else { Ok(()) }
        },
    ),
];

#[derive(Component, Debug, Clone, Copy, PartialEq)]
struct Marker(#[field(position, range = -5000..=5000, precision = 0.01)] DVec2);

/// The ticks in which the target is taken away and given back, by turns. Its place is always its tick.
const CHANGES: [u32; 7] = [100, 130, 160, 163, 200, 201, 240];

/// For each input, where the screen had a target that comes and goes, and where the rewind has it. The packet of each
/// change is lost if the link `loses`.
fn sightings(conceal: Conceal, round_trip: u64, loses: bool) -> Vec<[Option<f64>; 2]> {
    let schema = Schema::builder().component::<Marker>().input::<Walk>().build().unwrap();
    let (config, mut client) = (ServerConfig::default().linger(Duration::ZERO), Client::new(schema.clone()));
    client.interpolate(Interpolation::default());
    let mut sim = Sim::new(Server::with_config(schema, config).unwrap(), 1);
    let player = sim.join(client, away(round_trip));
    let (id, server) = (sim.id(player), sim.server());
    server.keep_history(ms(600)).unwrap();
    let scene = Scene { target: server.spawn(Marker(DVec2::ZERO)).unwrap(), parent: server.spawn(()).unwrap() };
    // It keeps packets coming, so that a loss is noticed.
    let clock = server.spawn(Marker(DVec2::ZERO)).unwrap();
    [clock, scene.target].into_iter().for_each(|entity| server.set_relevancy(entity, Relevancy::always()).unwrap());
    conceal(server, id, scene, false).unwrap();

    let (mut screens, mut sightings) = (Vec::new(), Vec::new());
    for tick in 0..300 {
        if let Some(nth) = CHANGES.iter().position(|&change| change == tick) {
            conceal(sim.server(), id, scene, nth % 2 == 0).unwrap();
            sim.downlink(player).plan(loses.then_some(Fate::Drop));
        }
        let (server, place) = (sim.server(), Marker(DVec2::new(f64::from(tick), 0.0)));
        if let Some(input) = server.input::<Walk>(id).filter(|_| tick > 60) {
            let rewind = server.rewind(id).unwrap();
            assert!(server.contains(scene.target) || rewind.entities().all(|entity| entity != scene.target));
            let rewind = rewind.with_despawned();
            let listed = rewind.entities().filter(|&entity| entity == scene.target).count();
            assert_eq!(listed, usize::from(rewind.contains(scene.target)));
            sightings
                .push([screens[input.number as usize], rewind.get(scene.target)].map(|it| it.map(|Marker(at)| at.x)));
        }
        server.set(clock, place).unwrap();
        _ = server.set(scene.target, place);
        sim.step_frames(FRAME_RATE, |_, client| {
            while client.input_due() {
                client.input(&Walk { by: 0.0, number: screens.len() as u32 }).unwrap();
                screens.push(client.shown().get(scene.target).filter(|_| client.shown().contains(scene.target)));
            }
        });
    }
    sightings
}

#[test]
fn rewind_has_what_the_client_held_then_however_it_was_hidden_since() {
    for (way, conceal) in WAYS_TO_CONCEAL {
        for (round_trip, loses) in [(0, false), (150, false), (300, false), (150, true)] {
            let sightings = sightings(conceal, round_trip, loses);
            let seen = sightings.iter().filter(|pair| pair[0].is_some()).count();
            assert!((30..sightings.len() - 30).contains(&seen), "{way}: it was seen {seen} times");
            for (input, &[screen, rewound]) in sightings.iter().enumerate() {
                let miss = screen.zip(rewound).map_or(0.0, |(screen, rewound)| (screen - rewound).abs());
                // The screen leaves the true path across a lost packet, and while a child waits for its parent's ack.
                let follows = |&back: &u32| rewound.is_some_and(|x| (0.0..12.0).contains(&(x - f64::from(back))));
                let may_miss = loses || (way == "its parent" && CHANGES.iter().skip(1).step_by(2).any(follows));
                let is_same = screen.is_some() == rewound.is_some() && (may_miss || miss < 0.01);
                assert!(is_same, "{way}, {round_trip} ms, {loses}: input {input} saw {screen:?}, not {rewound:?}");
            }
        }
    }
}

#[test]
fn a_despawned_entity_keeps_its_index_only_while_a_rewind_can_reach_it() {
    for (history, is_kept) in [(0, false), (500, true)] {
        let mut game = Game::new(away(0));
        game.server().keep_history(ms(history)).unwrap();
        let old = game.spawn(at(0.0));
        game.idle(5);
        game.server().despawn(old).unwrap();
        game.idle(10);
        assert_eq!(game.spawn(at(0.0)).index() != old.index(), is_kept);
        game.idle(60);
        assert_eq!(game.spawn(at(0.0)).index() == old.index(), is_kept);
    }
}
