use crate::fixture::*;

/// Plays for some ticks, and adds the numbers of the inputs that the server applies.
fn play(game: &mut Game, ticks: usize, given: &mut u32, applied: &mut Vec<u32>) {
    for _ in 0..ticks {
        applied.extend(game.sim.server().input::<Walk>(game.id).map(|input| input.number));
        game.step(|client| give(client, given, 1.0));
    }
}

#[test]
fn each_input_applies_once_and_in_order_through_loss_and_a_resume() {
    let awful = away(150).jitter(ms(60)).loss(0.3).duplication(0.2).reordering(0.2, ms(300)).bursts(0.01, 20);
    let (mut game, mut given, mut applied) = (Game::new(away(150)), 0, Vec::new());
    game.link(awful);
    play(&mut game, 500, &mut given, &mut applied);
    game.sim.cut(game.player);
    game.sim.reconnect(game.player);
    play(&mut game, 500, &mut given, &mut applied);
    for _ in 0..200 {
        applied.extend(game.sim.server().input::<Walk>(game.id).map(|input| input.number));
        game.idle(1);
    }
    assert!(given > 700, "{given}");
    assert_eq!(applied, (1..=given).collect::<Vec<_>>());
    assert_eq!(game.client().motion_stats().unconfirmed, 0);
}

#[test]
fn the_buffer_is_as_deep_as_the_jitter_needs_and_shrinks_again() {
    let (mut game, mut given) = (Game::new(away(100)), 0);
    let mut measure = |conditions| {
        game.link(conditions);
        play(&mut game, 300, &mut given, &mut Vec::new());
        let (missing, mut waiting) = (game.input_stats().missing, 0);
        for _ in 0..900 {
            play(&mut game, 1, &mut given, &mut Vec::new());
            waiting += game.input_stats().waiting;
        }
        (waiting as f64 / 900.0, game.input_stats().missing - missing)
    };
    let [calm, jittery, calm_again] = [0, 150, 0].map(|jitter| measure(away(100).jitter(ms(jitter))));
    assert!(calm.0 < 1.3 && calm.1 == 0 && calm_again.0 < 1.3 && calm_again.1 == 0, "{calm:?} {calm_again:?}");
    assert!((2.0..4.5).contains(&jittery.0) && jittery.1 < 9, "{jittery:?}");
}

#[test]
fn a_missing_input_follows_its_policy_and_still_applies() {
    let seen = |name: &str| {
        let (mut game, mut seen) = (Game::new(away(0)), Vec::new());
        let field = game
            .client()
            .schema()
            .inputs()
            .iter()
            .find(|input| input.name() == name)
            .unwrap()
            .fields()
            .last()
            .cloned()
            .unwrap();
        for tick in 0..14 {
            if let Some(number) = [(0, 7), (12, 9)].iter().find(|given| given.0 == tick).map(|given| given.1) {
                game.client().dynamic_input(name, Value::record([(field.name(), Value::Int(number))])).unwrap();
            }
            game.idle(1);
            let applied = game.sim.server().applied(game.id);
            let is_stand_in = applied.as_ref().is_some_and(|input| input.tick().is_none());
            assert_eq!(game.sim.server().input_is_stand_in(game.id), is_stand_in);
            seen.push(
                applied.map(|input| (input.value().member(field.name()).unwrap().get::<u8>().unwrap(), input.tick())),
            );
        }
        seen
    };
    let around =
        |gap: &[Option<(u8, Option<u64>)>], after| [&[Some((7, Some(1)))], gap, &[Some((9, Some(2))), after]].concat();
    assert_eq!(seen("Walk"), around(&[None; 11], None));
    assert_eq!(seen("Tap"), around(&[Some((0, None)); 11], Some((0, None))));
    assert_eq!(seen("Hold"), around(&[&[Some((7, None)); 8][..], &[Some((0, None)); 3]].concat(), Some((9, None))));
}

#[test]
fn sending_more_inputs_gains_no_speed() {
    let mut game = Game::new(away(50));
    let hero = game.hero();
    for _ in 0..300 {
        game.server().drive(hero, walk).unwrap();
        game.step(|client| while client.input(&Walk { by: 0.9, number: 0 }).is_ok() {});
        assert!(game.input_stats().waiting <= 30);
    }
    let x = game.server().get::<Spot>(hero).unwrap().0.x;
    assert!((85.0..=90.0).contains(&x), "{x}");
    assert!(matches!(game.client().input(&Walk::default()), Err(Error::Limit(..))));
}

#[test]
fn an_input_that_arrives_after_the_game_has_looked_waits_for_the_next_tick() {
    let mut pair = Pair::new(Server::new(schema()), Client::new(schema()), away(0));
    for tick in 1..9 {
        pair.frame(ms(33 * tick - 1), ms(33 * tick), |client| {
            _ = (tick == 4).then(|| client.input(&Walk::default()).unwrap())
        });
        pair.tick(ms(33 * tick));
    }
    let id = pair.server.client_on(pair.connection).unwrap();
    pair.frame(ms(300), ms(300), |client| _ = client.input(&Walk { by: 0.0, number: 5 }).unwrap());
    assert_eq!(pair.server.input::<Walk>(id), None);
    pair.tick(ms(330));
    assert_eq!(pair.server.input::<Walk>(id).map(|input| input.number), Some(5));
}

#[test]
fn the_largest_inputs_keep_pace_in_the_smallest_packets() {
    let config = ServerConfig::default().packet_bytes(limits::MIN_PACKET_BYTES).first_counter(1 << 52);
    let (mut game, mut given) = (Game::with(config, Interpolation::default(), rough(200), 1), 0);
    for _ in 0..300 {
        game.step(|client| {
            while client.input_due() {
                given += 1;
                client.input(&Say { text: format!("{given:62}"), to: None }).unwrap();
            }
        });
    }
    assert!(game.input_stats().applied > 280, "{:?}", game.input_stats());
}

#[test]
fn a_bad_input_is_refused_by_name() {
    assert_eq!(Client::new(schema()).input(&Walk::default()), Err(Error::NotConnected));
    let mut game = Game::new(away(0));
    let client = game.client();
    let refusals = [
        (client.input(&Walk { by: f64::NAN, number: 0 }), "Walk.by"),
        (client.input(&Say { text: "a".repeat(64), to: None }), "`Say` takes 66 bytes"),
        (client.dynamic_input("Jump", Value::record([])), "`Jump` is not in the schema"),
    ];
    for (result, words) in refusals {
        assert!(result.clone().unwrap_err().to_string().contains(words), "{result:?}");
    }
    assert_eq!(client.input(&Walk::default()), Ok(1));
}

#[test]
fn an_input_names_only_entities_that_its_client_holds() {
    let mut game = Game::new(away(0));
    let [open, hidden] = [(); 2].map(|()| game.spawn(at(0.0)));
    game.server().hide(hidden).unwrap();
    game.idle(5);
    for (named, read) in [(open, Some(open)), (hidden, None)] {
        game.client().input(&Say { text: String::new(), to: Some(named) }).unwrap();
        game.idle(1);
        assert_eq!(game.sim.server().input::<Say>(game.id).unwrap().to, read);
    }
}

#[test]
fn a_changed_input_type_is_refused_before_any_state() {
    let older = Schema::builder().dynamic_input(InputType::new("Walk", [Field::of::<bool>("by")])).build().unwrap();
    let mut sim = Sim::new(Server::new(schema()), 1);
    let player = sim.join(Client::new(older), away(0));
    sim.run(3);
    assert!(matches!(&sim.events(player)[..], [Event::Disconnected(reason)] if reason.message().contains("Walk.by")));
}

#[test]
fn a_client_that_stops_giving_inputs_falls_silent() {
    let (mut game, mut given) = (Game::new(rough(100)), 0);
    game.hero();
    play(&mut game, 60, &mut given, &mut Vec::new());
    game.idle(90);
    let bytes = game.sim.downlink(game.player).bytes();
    game.idle(300);
    assert!(game.sim.downlink(game.player).bytes() - bytes <= 20 * 5);
}

#[test]
fn mangled_inputs_and_reports_panic_neither_side() {
    let (mut rng, mut refused) = (sim::Rng::new(1), [0, 0]);
    for _ in 0..400 {
        let mut pair = Pair::new(Server::new(schema()), Client::new(schema()), away(60));
        pair.server.keep_history(ms(200)).unwrap();
        pair.client.interpolate(Interpolation::default());
        pair.client.predict(walk);
        let (hero, mut given, side) = (pair.server.spawn(at(0.0)).unwrap(), 0, rng.below(2) as usize);
        for tick in 0..40 {
            if let Some(id) = pair.server.client_on(pair.connection) {
                pair.server.set_owner(hero, id).unwrap();
                _ = pair.server.rewind(id).unwrap().iter::<Spot>().count();
                _ = pair.server.drive(hero, walk);
            }
            pair.tick(ms(33 * tick));
            pair.frame(ms(33 * tick), ms(33 * tick), |client| {
                give(client, &mut given, 0.5);
                _ = client.shown().iter::<Spot>().count();
            });
            if let Some((_, mut bytes)) = (tick > 12).then(|| pair.links[side].receive(ms(33 * tick + 33))).flatten() {
                let bit = rng.below(8 * bytes.len() as u64);
                bytes[bit as usize / 8] ^= 1 << (bit % 8);
                pair.links[side].send(ms(33 * tick - 30), &bytes);
            }
        }
        let ended = [matches!(pair.client.status(), Status::Disconnected(_)), pair.server.clients().count() == 0];
        refused[side] += u32::from(ended[side]);
    }
    assert!(refused.iter().all(|&count| count > 100), "too little damage reached a parser: {refused:?}");
}

/// Plays 4 s and then 600 ticks, in which the client's clock runs `speed` times as fast as the server's. Returns how
/// many of those ticks had no input, and the mean number of inputs that waited after one.
fn pace(speed: f64, conditions: Conditions, frame_rate: f64) -> (u64, f64) {
    let mut pair = Pair::new(Server::new(schema()), Client::new(schema()), conditions);
    let (mut frames, mut stats) = (0, Vec::new());
    for tick in 1..=720 {
        let now = Duration::from_secs(tick) / 30;
        while let frame = Duration::from_secs_f64(f64::from(frames) / frame_rate)
            && frame < now
        {
            pair.frame(frame, frame.mul_f64(speed), |client| give(client, &mut 0, 0.0));
            frames += 1;
        }
        pair.tick(now);
        stats.extend(pair.server.clients().filter(|_| tick >= 120).map(|id| pair.server.input_stats(id).unwrap()));
    }
    (stats[600].missing - stats[0].missing, stats.iter().map(|stats| stats.waiting as f64).sum::<f64>() / 600.0)
}

#[test]
fn inputs_come_just_in_time_from_a_clock_that_runs_slow_or_fast() {
    let mut failures = Vec::new();
    for (link, conditions) in [away(20), away(100), away(300), rough(100)].into_iter().enumerate() {
        for frame_rate in [61.0, 144.0] {
            let (_, usual) = pace(1.0, conditions.clone(), frame_rate);
            for speed in [0.85, 0.9, 0.97, 0.99, 1.0, 1.01, 1.03, 1.1, 1.15] {
                let (missing, waiting) = pace(speed, conditions.clone(), frame_rate);
                failures.extend(
                    (missing > 12 || waiting > usual + 0.6).then_some((link, frame_rate, speed, missing, waiting)),
                );
            }
        }
    }
    assert_eq!(failures, []);
}
