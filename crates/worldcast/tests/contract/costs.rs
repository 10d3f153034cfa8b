//! Budgets, idle cost, figures and threads.

use crate::fixture::*;

/// One tick of a world with a little of everything in it.
pub fn bustle(game: &mut Game, crowd: &mut Vec<Entity>, rng: &mut Rng) {
    while crowd.len() < 60 {
        crowd.push(game.spawn((at(rng.below(200) as f32 - 100.0), Score(0), Items(vec![]), Blob(noise(0, 0)))));
    }
    for &entity in &crowd[..40] {
        game.server().update(entity, |position: &mut Position| position.0.y += rng.unit() as f32 - 0.4).unwrap();
    }
    let ([entity, other], value) = ([(); 2].map(|()| crowd[rng.below(60) as usize]), rng.next() as u32);
    let server = game.server();
    match rng.below(8) {
        0 => server.despawn(entity),
        1 => server.set(entity, Blob(noise(rng.below(1500) as usize, 1))),
        2 => server.update(entity, |items: &mut Items| items.0.push(value)),
        3 => server.call(To::All, PickUp { value, item: other }.on(entity)).map(drop),
        4 => server.call(To::All, Fast(value)).map(drop),
        5 if entity < other => server.set_parent(other, entity, OnDespawn::Detach),
        6 => server.insert(entity, Target(Some(other))),
        _ => server.set(entity, Score(value)),
    }
    .unwrap();
    crowd.retain(|&entity| server.contains(entity));
}

#[test]
fn a_binding_budget_is_never_exceeded_and_the_client_still_converges() {
    for (budget, packet_bytes) in [(32, 1150), (100, 128), (128, 128), (150, 1150), (300, 200)] {
        let (mut game, mut rng) = (Game::with(no_linger().budget(budget).packet_bytes(packet_bytes)), Rng::new(1));
        let (a, mut crowd) = (game.player_on(rough()), Vec::new());
        let (packets, mut saved, mut total) = (tap(game.downlink(a), Fate::Pass), 0, 0);
        for tick in 0..2500 {
            match tick {
                0..200 => bustle(&mut game, &mut crowd, &mut rng),
                200 => game.set_conditions(a, Conditions::default()),
                _ => {}
            }
            // A fast call spends what the last tick left.
            game.flush();
            let between: usize = packets().iter().map(Vec::len).sum();
            game.run(1);
            let sizes: Vec<_> = packets().iter().map(Vec::len).collect();
            assert!(sizes.iter().all(|&size| size <= packet_bytes));
            // A budget below one packet is saved up.
            let allowed = (usize::checked_sub(saved, between).unwrap() + budget).min(budget.max(packet_bytes));
            saved = allowed.checked_sub(sizes.iter().sum()).unwrap_or_else(|| panic!("{sizes:?} exceed {budget}"));
            total += if tick < 200 { allowed - saved } else { 0 };
        }
        assert!(total > 200 * budget / 2, "a budget of {budget} did not bind");
        let (server, client) = game.both(a);
        for entity in server.within(Vec2::ZERO, 100.0) {
            assert_eq!(client.get::<Items>(entity), server.get(entity), "budget {budget}");
            assert_eq!(client.get::<Blob>(entity), server.get(entity), "budget {budget}");
        }
    }
}

#[test]
fn a_world_at_rest_costs_only_keep_alives() {
    let (mut game, mut rng, mut crowd) = (Game::new(), Rng::new(1), Vec::new());
    let a = game.player();
    for _ in 0..100 {
        bustle(&mut game, &mut crowd, &mut rng);
        game.run(1);
    }
    game.run(300);
    let (down, up) = (tap(game.downlink(a), Fate::Pass), tap(game.uplink(a), Fate::Pass));
    game.run(300);
    let (down, up) = (down(), up());
    assert!(down.len() <= 21 && down.iter().all(|packet| packet.len() == EMPTY_PACKET), "{down:?}");
    assert!(up.len() <= 42 && up.iter().all(|packet| packet.len() <= 16), "{up:?}");
    assert_eq!(*game.client(a).status(), Status::Connected);
}

#[test]
fn an_acknowledgement_counts_though_an_older_one_arrives_after_it_in_the_same_tick() {
    let mut game = Game::new();
    let a = game.player();
    let [gate, door] = [0.0, 1.0].map(|x| game.spawn((at(x), Score(0))));
    game.settle();
    let held_up = tap(game.uplink(a), Fate::Drop);
    for entity in [gate, door] {
        game.set(entity, Score(1));
        game.run(1);
    }
    let (now, id) = (game.now(), game.id(a));
    assert!(game.server().explain(id, door).unwrap().behind);

    let connection = game.server().connection_of(id).unwrap();
    held_up().iter().rev().for_each(|packet| game.server().handle_datagram(now, connection, packet));
    assert!(!game.server().explain(id, door).unwrap().behind);
}

#[test]
fn threads_send_the_same_bytes_as_one() {
    let story = |threads| {
        let (mut game, mut rng, mut crowd) = (Game::with(no_linger().threads(threads)), Rng::new(1), Vec::new());
        let players = [(); 7].map(|()| game.player_on(rough()));
        let taps = players.map(|player| tap(game.downlink(player), Fate::Pass));
        for tick in 0..300 {
            bustle(&mut game, &mut crowd, &mut rng);
            game.look_from(players[tick % 7], rng.below(100) as f32);
            game.run(1);
        }
        (taps.map(|packets| packets()), game.server_events())
    };
    let alone = story(1);
    assert!(alone.0.iter().all(|packets| packets.len() > 250));
    assert!(story(2) == alone && story(5) == alone);
}

#[test]
fn stats_report_the_link_as_it_is() {
    let mut game = Game::new();
    let (a, clock) = (game.player_on(Conditions::default().delay(ms(50))), game.spawn(Score(0)));
    game.settle();
    let mut count = 0;
    game.downlink(a).set_filter(move |_| {
        count += 1;
        if count % 5 == 0 { Fate::Drop } else { Fate::Pass }
    });
    for tick in 1..=500 {
        game.set(clock, Score(tick));
        game.run(1);
    }
    let (stats, link) = (game.stats(a), game.downlink(a));
    assert_eq!((stats.packets, stats.bytes, stats.entities, stats.synced), (link.packets(), link.bytes(), 1, true));
    assert!((ms(99)..ms(110)).contains(&stats.round_trip.unwrap()), "{stats:?}");
    assert!((0.17..0.23).contains(&stats.loss) && (98..=101).contains(&stats.lost_packets), "{stats:?}");
    let arrived = game.client(a).stats().packets;
    assert!((stats.packets - stats.lost_packets).abs_diff(arrived) <= stats.packets_in_flight as u64);
}

#[test]
fn the_meter_charges_bytes_to_their_fields_and_calls() {
    let (mut game, mut rng) = (Game::new(), Rng::new(1));
    let (a, entity) = (game.player(), game.spawn((Score(0), Blob(noise(0, 0)), Items(vec![1]))));
    let (id, schema) = (game.id(a), game.server().schema().clone());
    game.settle();
    game.server().meter(id, true).unwrap();
    let before = game.stats(a).bytes;
    for tick in 0..100 {
        game.server().insert(entity, (Score(rng.next() as u32), Blob(noise(50, tick)))).unwrap();
        game.broadcast(Post(rng.next() as u32));
        game.run(1);
    }
    let stats = game.stats(a);
    let [score, blob, items] =
        ["Score", "Blob", "Items"].map(|name| stats.component_bytes(schema.component(name).unwrap().id()));
    let calls: Vec<_> = stats.call_bytes(schema.calls()).filter(|call| call.1 > 0.0).collect();
    assert!((350.0..900.0).contains(&score) && (5000.0..5400.0).contains(&blob) && items == 0.0, "{stats:?}");
    assert!(matches!(calls[..], [(call, 400.0..1200.0)] if call.name() == "Post"), "{calls:?}");
    assert_eq!(stats.field_bytes(schema.field("Blob", "value").unwrap()), blob);
    assert!(score + blob + calls[0].1 < (stats.bytes - before) as f64);
}

#[test]
fn lost_acks_on_an_idle_link_do_not_stretch_the_round_trip() {
    let mut game = Game::new();
    let player = game.player_on(Conditions::default().delay(ms(50)).loss(0.3));
    game.run(3000);
    let round_trip = game.stats(player).round_trip.unwrap();
    assert!(round_trip < ms(140), "{round_trip:?}");
}
