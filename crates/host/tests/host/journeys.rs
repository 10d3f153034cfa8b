//! Moving between zones on one connection.

use worldcast::sim::Rng;

use crate::fixture::*;

#[test]
fn a_player_moves_with_its_state_and_each_zone_sees_only_its_own() {
    for seed in 0..10 {
        let mut game = Game::new(seed);
        let [ada, bob] = game.players(["Ada", "Bob"]);
        game.client_mut(ada).call(Go("field".into())).unwrap();
        game.sees(ada, "field", &["Ada"]);
        game.sees(bob, "town", &["Bob"]);
        assert_eq!(game.log(), ["town call Ada", "town leave Moved Ada", "field join Ada", "field loaded Ada"]);
        assert_eq!(game.client(ada).iter::<Avatar>().next().unwrap().1.journeys, 1);
        assert_eq!(game.client(ada).tick_rate(), Some(20.0));
        let (field, client) = game.locate(ada).unwrap();
        assert_eq!(field.player(client).unwrap().origin(), Some(&"town".into()));
    }
}

#[test]
fn a_local_player_moves_like_any_other() {
    let mut game = Game::new(1);
    let ([bob], ada) = (game.players(["Bob"]), game.join_local(client(named("Ada"))));
    game.sees(ada, "town", &["Ada", "Bob"]);
    game.send(&[ada, bob], "cave", Value::Null);
    game.sees(ada, "cave#~2", &["Ada", "Bob"]);
    game.host_mut().shut_down("closing time");
    assert_eq!(game.end_of(ada), (Cause::Shutdown, "closing time".into()));
}

#[test]
fn a_zone_sends_nothing_until_the_client_has_loaded_it() {
    let mut game = Game::new(2);
    let ([bob], ada) = (game.players(["Bob"]), game.connect(named("Ada").loads_zones()));
    for zone in ["town", "field"] {
        game.until(|rig| rig.client(ada).zone() == Some(zone) && company(rig.client(bob)).len() == 2);
        game.run(ms(3000));
        assert_eq!(game.client(ada).entities().len(), 0);
        assert!(!game.zone(zone).all_loaded());
        assert!(!game.log().contains(&format!("{zone} loaded Ada")));
        game.client_mut(ada).finish_loading();
        game.sees(ada, zone, &["Ada", "Bob"]);
        assert!(game.zone(zone).all_loaded());
        game.send(&[ada, bob], "field", Value::Null);
    }
}

#[test]
fn a_party_moves_whole_or_not_at_all() {
    let mut game = Game::new(3);
    let ([ada, bob, cy, di], cave) = (game.players(["Ada", "Bob", "Cy", "Di"]), Address::instance("cave", "deep"));
    game.send(&[ada, bob], &cave, Value::Null);
    game.sees(bob, "cave#deep", &["Ada", "Bob"]);
    game.send(&[cy, di], &cave, Value::Null);
    game.run(ms(1000));
    assert_eq!(game.log().last().unwrap(), "town refused: cannot travel to `cave#deep`: zone `cave#deep` is full");
    game.sees(cy, "town", &["Cy", "Di"]);
    game.send(&[cy, cy], &cave, Value::Null);
    game.sees(cy, "cave#deep", &["Ada", "Bob", "Cy"]);
}

#[test]
fn a_journey_that_cannot_be_made_leaves_the_player_where_it_was() {
    let mut game = Game::new(4);
    let [ada] = game.players(["Ada"]);
    for (to, settings, why) in [
        ("moon", Value::Null, "there is no zone `moon`"),
        ("town", Value::Null, "the player is already in zone `town`"),
        ("field", json!({ "depth": 1 }), "is permanent and takes no settings"),
    ] {
        game.send(&[ada], to, settings);
        game.run(ms(100));
        let log = game.log();
        assert!(log.last().unwrap().contains(why) && !log.concat().contains("leave"), "{log:?}");
    }
    game.sees(ada, "town", &["Ada"]);
    assert_eq!(game.addresses(), ["town", "field"]);
}

#[test]
fn the_host_gathers_a_party_from_several_zones() {
    let mut game = Game::new(5);
    let seats = [game.connect(named("Ada")), game.connect(named("Bob").zone("field"))];
    let party = seats.map(|seat| game.player(seat).unwrap());
    let stranger = PlayerId::from_bits(9);
    assert_eq!(game.host_mut().travel(&[party[0], stranger], "cave", Value::Null), Err(Error::NoPlayer(stranger)));
    game.host_mut().travel(&party, Address::instance("cave", "a"), Value::Null).unwrap();
    seats.into_iter().for_each(|seat| game.sees(seat, "cave#a", &["Ada", "Bob"]));
}

#[test]
fn a_player_resumes_in_the_zone_that_it_was_moved_to_during_an_outage() {
    for (seed, noticed) in (0..10).zip([true, false].into_iter().cycle()) {
        let mut game = Game::new(seed);
        let [ada, bob] = game.players(["Ada", "Bob"]);
        if noticed {
            game.cut(ada);
        } else {
            game.set_conditions(ada, Conditions::default().loss(1.0));
        }
        game.send(&[ada, bob], "field", Value::Null);
        game.sees(bob, "field", &["Ada", "Bob"]);
        game.run(ms(6000));
        game.set_conditions(ada, rough());
        game.reconnect(ada);
        game.sees(ada, "field", &["Ada", "Bob"]);
        assert!(game.log().contains(&"field resumed Ada".into()));
        game.client_mut(ada).call(Go("town".into())).unwrap();
        game.sees(ada, "town", &["Ada"]);
    }
}

#[test]
fn two_zones_that_send_a_player_to_and_fro_do_not_hold_up_the_host() {
    let mut game = Game::new(6);
    (game.place("town").bounce, game.place("field").bounce) = (Some("field"), Some("town"));
    let ada = game.connect(named("Ada"));
    game.run(ms(2000));
    game.place("field").bounce = None;
    game.sees(ada, "field", &["Ada"]);
    assert!((20..100).contains(&game.client(ada).iter::<Avatar>().next().unwrap().1.journeys));
}

#[test]
fn through_any_journeys_and_outages_each_player_is_in_one_zone_and_holds_only_that() {
    let names = ["Ada", "Bob", "Cy", "Di", "Ed"];
    for seed in 0..12 {
        let (mut game, mut rng) = (Game::new(seed), Rng::new(seed));
        let seats = game.players(names);
        for _ in 0..800 {
            let seat = seats[rng.below(5) as usize];
            match rng.below(40) {
                0 => game.send(&[seat], "town", Value::Null),
                1 => game.send(&[seat], "field", Value::Null),
                2 => game.send(&[seat], Address::instance("cave", &rng.below(2).to_string()), Value::Null),
                3 => _ = game.client_mut(seat).call(Go("cave".into())),
                4 => game.cut(seat),
                5..=7 => game.reconnect(seat),
                8 if rng.chance(0.2) => game.zone("field").reopen(),
                _ => {}
            }
            game.step_with(|_, client, event| {
                assert!(!matches!(event, Event::Disconnected(_)), "seed {seed}: {event:?}");
                let zones: Vec<_> = client.iter::<Avatar>().map(|(_, avatar)| avatar.zone).collect();
                let here = |zone: &String| *zone == zones[0] && zone.split('#').next() == client.zone();
                assert!(zones.iter().all(here), "seed {seed}: {zones:?} in {:?}", client.zone());
            });
            let mut present: Vec<_> = game.host().zones().flat_map(Context::players).map(|it| it.1.name()).collect();
            present.sort();
            assert_eq!(present, names, "seed {seed}");
        }
        seats.into_iter().for_each(|seat| game.reconnect(seat));
        game.run(ms(5000));
        for seat in seats {
            let zone = game.locate(seat).unwrap().0;
            let mut company: Vec<_> = zone.players().map(|(_, player)| player.name().to_owned()).collect();
            company.sort();
            let address = zone.address().to_string();
            game.sees(seat, &address, &company.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
}

#[test]
fn state_past_the_limits_is_refused() {
    let mut game = Game::new(7);
    let [ada] = game.players(["Ada"]);
    let client = game.locate(ada).unwrap().1;
    let nested = |levels| (0..levels).fold(json!(1), |inner, _| json!([inner]));
    let mut set = |state| game.zone("town").set_state(client, state).map_err(|error| error.to_string());
    assert_eq!(set(nested(64)), Ok(()));
    assert_eq!(set(nested(65)).unwrap_err(), "too many levels of nested data: the limit is 64");
    assert_eq!(set(json!("x".repeat(1 << 20))).unwrap_err(), "too many bytes of data: the limit is 1048576");
    assert_eq!(game.zone("town").player(client).unwrap().state(), &nested(64));
}
