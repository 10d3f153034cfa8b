use crate::fixture::*;

/// Walks by `by` for some ticks, and adds where each frame shows the hero.
fn play(game: &mut Game, hero: Entity, (ticks, by): (usize, f64), film: &mut Vec<f64>) {
    for _ in 0..ticks {
        game.server().drive(hero, walk).unwrap();
        game.step(|client| {
            give(client, &mut 0, by);
            film.push(client.shown().get::<Spot>(hero).unwrap().0.x);
        });
    }
}

fn assert_agrees(game: &mut Game, hero: Entity) {
    for _ in 0..60 {
        game.server().drive(hero, walk).unwrap();
        game.idle(1);
    }
    let (server, client) = game.sim.both(game.player);
    assert_eq!([client.predicted::<Spot>(hero), client.shown().get(hero)], [server.quantised(hero); 2]);
}

fn rollbacks(game: &mut Game) -> u64 {
    game.client().motion_stats().rollbacks
}

#[test]
fn no_rollback_without_cause() {
    for conditions in [away(100), away(200), rough(100), rough(200).loss(0.2)] {
        let mut game = Game::new(conditions);
        let hero = game.hero();
        for stretch in 0..100 {
            play(&mut game, hero, (10, f64::from(stretch).sin()), &mut Vec::new());
        }
        assert!(rollbacks(&mut game) == 0 && game.input_stats().applied > 950);
        game.server().update::<Spot>(hero, |spot| spot.0.y += 1.234_567).unwrap();
        play(&mut game, hero, (200, 0.7), &mut Vec::new());
        assert_agrees(&mut game, hero);
        assert_eq!(rollbacks(&mut game), 1);
    }
}

#[test]
fn an_input_shows_at_once_and_the_picture_moves_evenly() {
    let (mut game, mut film) = (Game::new(away(200)), Vec::new());
    let hero = game.hero();
    play(&mut game, hero, (1, 0.9), &mut film);
    assert!(*film.last().unwrap() > 0.0 && game.client().get(hero) == Some(at(0.0)));
    play(&mut game, hero, (200, 0.9), &mut film);
    let (least, most) = strides(film[200..].iter().map(|x| x / 0.3 * FRAME_RATE / 30.0));
    assert!(least > 0.9 && most < 1.1, "{least} {most}");
}

#[test]
fn a_correction_is_smoothed_in_the_picture_alone_unless_it_is_a_teleport() {
    for teleports in [false, true] {
        let (mut game, mut film) = (Game::new(away(100)), Vec::new());
        let hero = game.hero();
        play(&mut game, hero, (30, 0.0), &mut film);
        game.server().set(hero, at(10.0)).unwrap();
        teleports.then(|| game.server().teleport(hero).unwrap());
        play(&mut game, hero, (3, 0.0), &mut film);
        assert_eq!(game.client().predicted(hero), Some(at(10.0)));
        play(&mut game, hero, (30, 0.0), &mut film);
        let (least, most) = strides(film.iter().copied());
        assert!(
            least >= 0.0 && film.last() == Some(&10.0) && if teleports { most == 10.0 } else { most < 0.7 },
            "{most}"
        );
    }
}

#[test]
fn a_wall_that_only_the_server_knows_is_found_though_nothing_changes() {
    let mut game = Game::new(rough(100));
    let hero = game.hero();
    for _ in 0..150 {
        game.step(|client| give(client, &mut 0, 0.9));
        let unconfirmed = game.client().motion_stats().unconfirmed as f64;
        assert!(game.client().predicted::<Spot>(hero).unwrap().0.x <= 0.3 * unconfirmed + 1e-9);
    }
    game.idle(30);
    assert_eq!(game.client().predicted(hero), Some(at(0.0)));
}

#[test]
fn a_shove_reaches_a_player_who_gives_no_inputs() {
    let mut game = Game::new(away(100));
    let hero = game.hero();
    for place in [5.0, 9.0] {
        game.server().set(hero, at(place)).unwrap();
        assert_agrees(&mut game, hero);
        play(&mut game, hero, (10, 1.0), &mut Vec::new());
        assert_agrees(&mut game, hero);
    }
    assert_eq!(rollbacks(&mut game), 2);
}

#[test]
fn only_what_the_client_owns_is_predicted() {
    let mut game = Game::new(away(100));
    let (hero, other) = (game.hero(), game.spawn(at(7.0)));
    play(&mut game, hero, (20, 1.0), &mut Vec::new());
    assert_eq!((game.client().predicted::<Spot>(other), game.client().shown().get(other)), (None, Some(at(7.0))));
    game.server().set_owner(hero, None).unwrap();
    game.sim.server().set_owner(other, game.id).unwrap();
    play(&mut game, other, (20, 1.0), &mut Vec::new());
    assert_eq!(game.client().predicted::<Spot>(hero), None);
    assert_agrees(&mut game, other);
    assert_eq!(rollbacks(&mut game), 0);
}

#[test]
fn a_rule_by_name_steps_several_components_and_knows_a_replay() {
    let mut game = Game::new(away(100));
    let ship = game.spawn((at(0.0), Rocket(0.0)));
    game.sim.server().set_owner(ship, game.id).unwrap();
    let (steps, counted) = std::sync::mpsc::channel();
    game.client().predict_with(&["Spot", "Rocket"], move |step| {
        let fuel = step.client().schema().component("Rocket").unwrap().id();
        let burnt = step.value(fuel).unwrap().member("value").unwrap().get::<f64>().unwrap() + 1.0;
        step.set_value(fuel, &Value::record([("value", burnt.into())])).unwrap();
        step.set(&at(2.0 * burnt)).unwrap();
        assert!(step.set(&Rocket(-1.0)).is_err() && step.set(&Secret(String::new())).is_err());
        steps.send((step.is_replay(), step.input().tick().unwrap())).unwrap();
    });
    game.idle(10);
    (0..3).for_each(|_| _ = game.client().input(&Tap(1)).unwrap());
    assert_eq!(game.client().predicted(ship), Some(at(6.0)));
    game.idle(10);
    assert_eq!(
        counted.try_iter().collect::<Vec<_>>(),
        [(false, 1), (false, 2), (false, 3), (true, 2), (true, 3), (true, 3)]
    );
}

/// Fires two rockets with the 30th input, of which the server makes `made`. Returns their handles and the film of each.
fn fire(game: &mut Game, made: usize) -> (Vec<Entity>, Vec<Vec<f64>>) {
    let fly = |rocket: &mut Rocket, _: &Walk| rocket.0 += 1.0 / 3.0;
    game.client().predict(fly);
    let (mut handles, mut film, mut given) = (Vec::new(), Vec::new(), 0);
    for _ in 0..120 {
        let (server, id) = (game.sim.server(), game.id);
        server.entities().collect::<Vec<_>>().into_iter().for_each(|rocket| _ = server.drive(rocket, fly).unwrap());
        if server.input::<Walk>(id).is_some_and(|input| input.number == 30) {
            [0.0, 1000.0][..made].iter().for_each(|&start| _ = server.spawn_predicted(id, Rocket(start)).unwrap());
            game.plan([Fate::Drop]);
        }
        game.step(|client| {
            give(client, &mut given, 0.0);
            if given == 30 && handles.is_empty() {
                handles.extend([0.0, 1000.0].map(|start| client.predict_spawn(&Rocket(start)).unwrap()));
            }
            let mut rockets: Vec<_> = client.shown().iter::<Rocket>().map(|(_, rocket)| rocket.0).collect();
            rockets.sort_by(f64::total_cmp);
            film.extend((!handles.is_empty()).then_some(rockets));
        });
    }
    (handles, film)
}

#[test]
fn a_predicted_spawn_becomes_the_servers_entity_without_a_seam() {
    let mut game = Game::new(away(150));
    let (handles, film) = fire(&mut game, 2);
    assert!(film.iter().all(|rockets| rockets.len() == 2));
    for at in 0..2 {
        let (least, most) = strides(film.iter().map(|rockets| rockets[at]));
        assert!(least >= 0.0 && most < 0.1, "{least} {most}");
    }
    let events = game.events();
    for (handle, far) in handles.into_iter().zip([false, true]) {
        let matched = |(at, event): (usize, &Event)| {
            if let Event::Matched(old, new) = *event { (old == handle).then_some((at, new)) } else { None }
        };
        let (at, rocket) = events.iter().enumerate().find_map(matched).unwrap();
        assert!(events[at..].contains(&Event::Enter(rocket)) && !game.client().shown().contains(handle));
        assert_eq!(game.server().get::<Rocket>(rocket).unwrap().0 > 1000.0, far);
    }
    assert_eq!(rollbacks(&mut game), 0);
}

#[test]
fn a_predicted_spawn_that_the_server_does_not_make_is_withdrawn() {
    // The server's word comes in a round trip. Of an input that spawned something, the client can only wait.
    for (made, most_frames) in [(0, 45), (1, 350)] {
        let mut game = Game::new(away(150));
        let (handles, film) = fire(&mut game, made);
        let withdrawn = game.events().into_iter().filter(|event| matches!(event, Event::Withdrawn(_)));
        assert!(withdrawn.eq(handles[made..].iter().map(|&handle| Event::Withdrawn(handle))));
        assert!(film[most_frames..].iter().all(|rockets| rockets.len() == made) && film[20].len() == 2);
    }
}

#[test]
fn what_prediction_needs_declared_is_named() {
    let mut server = Server::new(Schema::builder().component::<Spot>().build().unwrap());
    let entity = server.spawn(at(0.0)).unwrap();
    assert_eq!(server.teleport(entity), Err(Error::Undeclared("Teleports".into())));
    assert_eq!(server.drive(entity, walk), Err(Error::Undeclared("Walk".into())));
    assert_eq!(server.spawn_predicted(ClientId::from_bits(0), at(0.0)), Err(Error::Undeclared("Predicted".into())));
    assert!(Game::new(away(0)).client().predict_spawn(&at(0.0)).unwrap_err().to_string().contains("give that first"));
}

#[test]
fn a_prediction_never_starts_from_a_guess_of_which_inputs_a_state_includes() {
    // Small packets part a tick's report from its entities, and each pattern of loss takes different ones.
    let mut waited = 0;
    for (pattern, keeps_playing) in (0..64).flat_map(|pattern| [(pattern, false), (pattern, true)]) {
        let mut game = Game::with(ServerConfig::default().packet_bytes(128), Interpolation::default(), away(100), 1);
        let hero = game.hero();
        play(&mut game, hero, (20, 0.9), &mut Vec::new());
        let carts: Vec<_> = (0..40).map(|nth| game.spawn(at(f64::from(nth)))).collect();
        carts.iter().for_each(|&cart| game.sim.server().set_owner(cart, game.id).unwrap());
        game.plan((0..6).map(|bit| if pattern >> bit & 1 == 1 { Fate::Drop } else { Fate::Pass }));
        for tick in 0..60 {
            carts.iter().for_each(|&cart| _ = game.server().drive(cart, walk).unwrap());
            game.server().drive(hero, walk).unwrap();
            game.step(|client| {
                if keeps_playing && tick < 30 {
                    give(client, &mut 0, 0.9);
                }
                let waits = |&cart: &Entity| client.contains(cart) && client.predicted::<Spot>(cart).is_none();
                waited += usize::from(carts.iter().any(waits));
            });
        }
        let (server, client) = game.sim.both(game.player);
        carts.iter().for_each(|&cart| assert_eq!(client.predicted::<Spot>(cart), server.quantised(cart)));
        assert_eq!(rollbacks(&mut game), 0, "pattern {pattern:06b}");
    }
    assert!(waited > 0);
}

#[test]
fn a_player_who_gives_no_more_inputs_asks_for_the_report_that_a_prediction_needs() {
    let mut game = Game::new(away(100));
    let cart = game.spawn(at(7.0));
    game.sim.server().set_owner(cart, game.id).unwrap();
    game.idle(10);
    game.client().input(&Tap(1)).unwrap();
    game.idle(60);
    game.client().predict(walk);
    assert_eq!(game.client().predicted::<Spot>(cart), None);
    game.idle(6);
    assert_eq!(game.client().predicted(cart), Some(at(7.0)));
}

#[test]
fn a_client_whose_types_list_their_fields_in_another_order_predicts_rightly() {
    #[derive(Component, Debug, PartialEq)]
    #[component(name = "Pose")]
    struct Reordered {
        gear: u8,
        #[field(angle)]
        yaw: f64,
        turn: Quat,
    }
    #[derive(Input)]
    #[input(name = "Walk")]
    struct Backwards {
        number: u32,
        by: f64,
    }

    let mut sim = Sim::new(Server::new(schema()), 1);
    let mut client = Client::new(Schema::builder().component::<Reordered>().input::<Backwards>().build().unwrap());
    client.predict(|pose: &mut Reordered, walk: &Backwards| {
        (pose.yaw, pose.gear) = (walk.by, pose.gear + walk.number as u8)
    });
    let (player, hero) =
        (sim.join(client, away(100)), sim.server().spawn(Pose { yaw: 0.0, turn: Quat::IDENTITY, gear: 0 }));
    let (hero, id) = (hero.unwrap(), sim.id(player));
    sim.server().set_owner(hero, id).unwrap();
    for tick in 0..90 {
        let step = |pose: &mut Pose, walk: &Walk| (pose.yaw, pose.gear) = (walk.by, pose.gear + walk.number as u8);
        sim.server().drive(hero, step).unwrap();
        sim.step_frames(FRAME_RATE, |_, client| {
            while tick < 60 && client.input_due() {
                client.input(&Backwards { number: 2, by: 0.5 }).unwrap();
            }
        });
    }
    let Pose { yaw, turn, gear } = sim.server().quantised(hero).unwrap();
    assert!(gear > 80 && (yaw - 0.5).abs() < 0.01, "{gear} {yaw}");
    assert_eq!(sim.client(player).predicted(hero), Some(Reordered { gear, yaw, turn }));
    assert_eq!(sim.client(player).motion_stats().rollbacks, 0);
}
