use std::f64::consts::PI;

use crate::fixture::*;

/// Moves the entity by 1 in each of some ticks, and returns the last.
fn advance(game: &mut Game, entity: Entity, ticks: usize, film: &mut Vec<(f64, f64)>) -> Tick {
    for _ in 0..ticks {
        game.server().update::<Spot>(entity, |spot| spot.0.x += 1.0).unwrap();
        game.film(entity, film);
    }
    game.server().last_tick()
}

fn rest(game: &mut Game, entity: Entity, ticks: usize, film: &mut Vec<(f64, f64)>) -> Tick {
    (0..ticks).fold(0, |_, _| game.film(entity, film))
}

#[test]
fn interpolation_settles_exactly() {
    for (round_trip, resting) in [(0, 20), (20, 25), (100, 20), (250, 300)] {
        let (mut game, mut film) = (Game::new(away(round_trip)), Vec::new());
        let mover = game.spawn(at(0.0));
        advance(&mut game, mover, 59, &mut film);
        game.plan([Fate::Drop]);
        let stop = advance(&mut game, mover, 1, &mut film) as f64;
        let start = rest(&mut game, mover, resting, &mut film) as f64;
        advance(&mut game, mover, 30, &mut film);
        let still: Vec<_> = film.iter().filter(|shot| (stop + 3.0..=start).contains(&shot.0)).collect();
        assert!(still.len() > 50 && still.iter().all(|shot| shot.1 == 60.0), "{round_trip} ms: {still:?}");
        let moving: Vec<_> = film.iter().filter(|shot| shot.0 > start).collect();
        assert!(
            moving.len() > 50 && moving.iter().all(|(time, x)| (x - 60.0 - (time - start)).abs() < 1e-6),
            "{moving:?}"
        );
    }
}

#[test]
fn an_entity_that_stops_on_a_sound_link_never_overshoots() {
    for round_trip in [0, 20, 100] {
        let (mut game, mut film) = (Game::new(away(round_trip)), Vec::new());
        let mover = game.spawn(at(0.0));
        advance(&mut game, mover, 200, &mut film);
        rest(&mut game, mover, 40, &mut film);
        assert!(strides(film.iter().map(|shot| shot.1)).0 >= 0.0 && film.last().unwrap().1 == 200.0);
    }
}

#[test]
fn teleport_is_not_smoothed() {
    for fate in [Fate::Pass, Fate::Drop, Fate::Delay(ms(34))] {
        let (mut game, mut film) = (Game::new(away(100)), Vec::new());
        let mover = game.spawn(at(100.0));
        for place in [-1000.0, 100.0, -1000.0] {
            advance(&mut game, mover, 20, &mut film);
            game.server().set(mover, at(place)).unwrap();
            game.server().teleport(mover).unwrap();
            game.plan([fate]);
            game.film(mover, &mut film);
        }
        advance(&mut game, mover, 20, &mut film);
        let near = |x: f64, place: f64| (place..place + 24.0).contains(&x);
        assert!(film.iter().all(|shot| near(shot.1, 100.0) || near(shot.1, -1000.0)), "{fate:?}: {film:?}");
        assert_eq!(film.windows(2).filter(|pair| (pair[1].1 - pair[0].1).abs() > 500.0).count(), 3);
    }
}

#[test]
fn a_change_of_parent_is_not_smoothed() {
    let (mut game, mut film) = (Game::new(away(50)), Vec::new());
    let (ship, rider) = (game.spawn(at(900.0)), game.spawn(at(900.0)));
    rest(&mut game, rider, 10, &mut film);
    game.server().set_parent(rider, ship, OnDespawn::Detach).unwrap();
    game.server().set(rider, at(0.0)).unwrap();
    rest(&mut game, rider, 10, &mut film);
    film.dedup_by_key(|shot| shot.1);
    assert_eq!(film.iter().map(|shot| shot.1).collect::<Vec<_>>(), [900.0, 0.0]);
}

#[test]
fn each_type_blends_in_its_own_way() {
    let mut game = Game::new(away(50));
    let pose = |time: f64| Pose {
        yaw: time * 0.9,
        turn: Quat::from_rotation_z((time * 0.9 % (4.0 * PI)) as f32),
        gear: time as u8,
    };
    let (entity, mut frames) = (game.spawn(pose(61.0)), 0);
    for tick in 61..200 {
        game.server().set(entity, pose(f64::from(tick))).unwrap();
        game.step(|client| {
            let Some(shown) = client.shown().get::<Pose>(entity) else { return };
            let truth = pose(client.shown().time().unwrap().since(0));
            assert!(((shown.yaw - truth.yaw + PI).rem_euclid(2.0 * PI) - PI).abs() < 0.002 && shown.yaw.abs() <= PI);
            assert!(shown.turn.angle_between(truth.turn) < 0.005 && shown.gear == truth.gear, "{shown:?} {truth:?}");
            frames += 1;
        });
    }
    assert!(frames > 600);
}

#[test]
fn the_delay_follows_the_jitter_up_and_down() {
    let mut game = Game::new(away(100));
    let mover = game.spawn(at(0.0));
    let delays = [0, 100, 0].map(|jitter| {
        game.link(away(100).jitter(ms(jitter)));
        advance(&mut game, mover, 300, &mut Vec::new());
        let mut film = Vec::new();
        advance(&mut game, mover, 300, &mut film);
        assert!(strides(film.iter().map(|shot| shot.1)).0 > 0.1, "a frame froze");
        game.client().motion_stats().delay.as_millis()
    });
    assert!(delays[0] < 50 && (100..180).contains(&delays[1]) && delays[2] < 50, "{delays:?}");
}

#[test]
fn a_slow_entity_moves_evenly_and_delays_no_other() {
    for hertz in [10.0, 5.0, 1.0] {
        let (mut game, mut films) = (Game::new(away(100)), [Vec::new(), Vec::new()]);
        let movers = [game.spawn(at(0.0)), game.spawn(at(0.0))];
        game.server().set_send_rate(movers[0], hertz).unwrap();
        for tick in 61..600 {
            movers.iter().for_each(|&mover| game.server().set(mover, at(f64::from(tick))).unwrap());
            game.step(|client| (0..2).for_each(|at| films[at].extend(shot(client, movers[at]).filter(|_| tick > 300))));
        }
        for (film, lag) in films.iter().zip([30.0 / hertz - 1.0, 0.0]) {
            assert!(film.iter().all(|(time, x)| (time - lag - x).abs() < 1e-6), "{hertz} Hz: {:?}", &film[..50]);
        }
    }
}

#[test]
fn extrapolation_goes_on_to_its_limit_and_no_further() {
    for limit in [0, 100, 200] {
        let mut game =
            Game::with(ServerConfig::default(), Interpolation::default().extrapolation(ms(limit)), away(100), 1);
        let (mover, mut film) = (game.spawn(at(0.0)), Vec::new());
        advance(&mut game, mover, 100, &mut film);
        game.link(away(100).loss(1.0));
        advance(&mut game, mover, 60, &mut film);
        assert!((film.last().unwrap().1 - 100.0 - limit as f64 * 0.03).abs() < 1e-6, "{:?}", film.last());
        assert!(strides(film.iter().map(|shot| shot.1)).0 >= 0.0);
        assert_eq!(game.client().shown().is_extrapolated(mover), limit > 0);
    }
}

#[test]
fn shown_events_come_when_the_picture_reaches_them() {
    let mut game =
        Game::with(ServerConfig::default(), Interpolation::default().min_delay(ms(200)).events(), away(100), 1);
    let (bomb, mut told) = (game.spawn(at(0.0)), Vec::new());
    for x in 0..60 {
        if x <= 40 {
            game.server().set(bomb, at(f64::from(x))).unwrap();
        }
        match x {
            20 => _ = game.server().call(To::All, Bang.on(bomb)).unwrap(),
            40 => game.server().despawn(bomb).unwrap(),
            _ => {}
        }
        game.step(|client| {
            while let Some(event) = client.poll_shown_event() {
                told.push((
                    event,
                    client.shown().get::<Spot>(bomb).map(|spot| (spot.0.x * 4.0) as u32),
                    client.shown().contains(bomb),
                ));
            }
            assert_eq!(client.shown().entities().count(), usize::from(client.shown().contains(bomb)));
        });
    }
    assert_eq!(told.iter().map(|told| told.0.clone()).collect::<Vec<_>>(), game.events());
    let find = |test: fn(&Event) -> bool| told.iter().find(|told| test(&told.0)).map(|told| (told.1, told.2));
    assert_eq!(find(|event| matches!(event, Event::Enter(_))), Some((Some(0), true)));
    assert_eq!(find(|event| matches!(event, Event::Call(_))), Some((Some(80), true)));
    assert_eq!(find(|event| matches!(event, Event::Leave(..))), Some((Some(160), false)));
    game.idle(60);
    assert_eq!(game.client().shown().get::<Spot>(bomb), None);
}

#[test]
fn interpolation_can_start_in_the_middle_of_a_session() {
    let mut sim = Sim::new(Server::new(schema()), 1);
    let (player, rock) = (sim.join(Client::new(schema()), away(50)), sim.server().spawn(at(3.0)).unwrap());
    sim.run(30);
    assert_eq!(sim.client(player).shown().get(rock), Some(at(3.0)));
    sim.client(player).interpolate(Interpolation::default());
    for _ in 0..30 {
        sim.step_frames(FRAME_RATE, |_, client| {
            assert_eq!(client.shown().iter().collect::<Vec<_>>(), [(rock, at(3.0))])
        });
    }
    assert!(sim.client(player).shown().time().is_some());
}
