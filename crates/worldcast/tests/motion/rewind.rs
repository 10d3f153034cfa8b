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
