//! Distance: viewpoints, ranges, tiers and queries.

use std::collections::BTreeSet;

use worldcast::glam::Vec3;

use crate::fixture::*;

#[derive(Component, Debug, Clone, Copy, PartialEq)]
struct Place(#[field(position)] Vec3);

fn scatter(rng: &mut Rng, reach: f32) -> Vec3 {
    Vec3::from([(); 3].map(|()| (rng.unit() as f32 * 2.0 - 1.0) * reach))
}

#[test]
fn a_sphere_query_agrees_with_brute_force() {
    for config in [ServerConfig::default(), ServerConfig::default().up(Up::Z).cell_size(7.0)] {
        let (mut game, mut rng) = (Game::of(types().component::<Place>(), config, 1), Rng::new(1));
        let mut crowd: Vec<_> = (0..400).map(|_| game.spawn(Place(scatter(&mut rng, 200.0)))).collect();
        game.player();
        for round in 0..200 {
            // Queries see writes at once, and entities that no client may see.
            for &entity in &crowd[..100] {
                let step = scatter(&mut rng, [0.5, 60.0][round % 2]);
                game.server().update(entity, |place: &mut Place| place.0 += step).unwrap();
            }
            game.server().hide(crowd[round]).unwrap();
            game.server().set_relevancy(crowd[399 - round], Relevancy::within(5.0)).unwrap();
            let replaced = rng.below(400) as usize;
            game.server().despawn(crowd[replaced]).unwrap();
            crowd[replaced] = game.spawn(Place(scatter(&mut rng, 200.0)));

            let (centre, radius) = (scatter(&mut rng, 200.0), [0.0, 30.0, 90.0, 250.0, 1e9][round % 5]);
            let near = game.server().iter::<Place>().filter(|(_, place)| place.0.distance(centre) <= radius);
            let mut expected: Vec<_> = near.map(|(entity, _)| entity).collect();
            let mut found: Vec<_> = game.server().within(centre, radius).collect();
            [&mut expected, &mut found].into_iter().for_each(|entities| entities.sort());
            assert_eq!(found, expected, "round {round}");
            game.run(round % 2);
        }
    }
}

#[test]
fn a_view_has_all_within_the_radius_and_nothing_past_the_margin() {
    let config = no_linger().spherical_views().budget(1 << 20);
    let (mut game, mut rng) = (Game::of(types().component::<Place>(), config, 1), Rng::new(1));
    let crowd: Vec<_> = (0..500).map(|_| game.spawn(Place(scatter(&mut rng, 120.0)))).collect();
    let (a, mut camera) = (game.player(), Vec3::ZERO);
    let id = game.id(a);
    game.settle();
    for tick in 0..200 {
        for &entity in &crowd[..250] {
            let step = scatter(&mut rng, if tick % 50 == 0 { 40.0 } else { 1.5 });
            game.server().update(entity, |place: &mut Place| place.0 += step).unwrap();
        }
        camera += scatter(&mut rng, 3.0);
        let viewpoints = [Viewpoint::entity(crowd[0], 60.0).margin(10.0), Viewpoint::point(camera, 40.0).margin(10.0)];
        game.server().set_viewpoints(id, viewpoints).unwrap();
        game.run(1);

        let (server, client) = game.both(a);
        let avatar = server.get::<Place>(crowd[0]).unwrap().0;
        for (entity, Place(place)) in server.iter() {
            let beyond = (place.distance(avatar) - 60.0).min(place.distance(camera) - 40.0);
            let allowed = if client.contains(entity) { beyond <= 10.0 } else { beyond > 0.0 };
            assert!(allowed, "tick {tick}: {entity} is {beyond} past the radius");
        }
    }
}

#[test]
fn height_counts_only_in_spherical_views() {
    for (config, sees) in [
        (no_linger(), [true, false]),
        (no_linger().up(Up::Z), [false, true]),
        (no_linger().spherical_views(), [false; 2]),
    ] {
        let mut game = Game::of(types().component::<Place>(), config, 1);
        let (a, birds) = (game.player(), [Vec3::Y, Vec3::Z].map(|axis| game.spawn(Place(axis * 500.0))));
        game.settle();
        assert_eq!(birds.map(|bird| game.holds(a, bird)), sees);
    }
}

#[test]
fn an_entity_stays_while_any_viewpoint_sees_it() {
    let mut game = Game::with(no_linger());
    let (a, [west, middle, east]) = (game.player(), [-150.0, 0.0, 150.0].map(|x| game.spawn(at(x))));
    let (id, eye) = (game.id(a), |x| Viewpoint::point(at(x).0, 100.0));
    game.server().set_viewpoints(id, [eye(-80.0), eye(80.0)]).unwrap();
    game.settle();
    assert_eq!(game.client(a).entities().collect::<BTreeSet<_>>(), [west, middle, east].into());

    game.server().set_viewpoints(id, [eye(80.0)]).unwrap();
    game.run(5);
    assert_eq!(game.log(a), [Leave(west, OutOfView)]);
    game.server().set_viewpoints(id, []).unwrap();
    game.run(5);
    assert_eq!(game.client(a).entities().len(), 0);
}

#[test]
fn an_entitys_own_range_replaces_the_viewpoints_radius() {
    let mut game = Game::with(no_linger());
    let (tower, coin) =
        (game.spawn_as(Relevancy::within(1000.0), at(900.0)), game.spawn_as(Relevancy::within(10.0), at(50.0)));
    let a = game.player();
    for (x, sees) in [(0.0, [true, false]), (45.0, [true, true]), (-200.0, [false, false])] {
        game.look_from(a, x);
        game.run(5);
        assert_eq!([tower, coin].map(|entity| game.holds(a, entity)), sees, "from {x}");
    }
}

/// Moves each entity in each of 120 ticks, checks that it settles where it stopped, and counts its updates.
fn updates<const N: usize>(game: &mut Game, player: Player, entities: [Entity; N]) -> [usize; N] {
    for tick in 0..150 {
        if tick == 30 {
            game.log(player);
        }
        for entity in entities {
            game.server().update(entity, |position: &mut Position| position.0.y += 1.0 / 16.0).unwrap();
        }
        game.run(1);
    }
    let log = game.log(player);
    game.run(40);
    entities.map(|entity| {
        assert!((game.get::<Position>(player, entity).unwrap().0.y - 150.0 / 16.0).abs() < 0.006);
        log.iter().filter(|&told| *told == Changed(entity)).count()
    })
}

#[test]
fn a_far_tier_is_sent_less_often() {
    let mut game = Game::with(ServerConfig::default().tier(30.0, 2).tier(60.0, 4));
    let (a, entities) = (game.player(), [10.0, 45.0, 80.0].map(|x| game.spawn(at(x))));
    assert_eq!(updates(&mut game, a, entities), [120, 60, 30]);
}

#[test]
fn a_send_rate_limits_updates() {
    let mut game = Game::new();
    let (a, entities) = (game.player(), [30.0, 10.0, 1.0].map(|hertz| (game.spawn(at(0.0)), hertz)));
    entities.iter().for_each(|&(entity, hertz)| game.server().set_send_rate(entity, hertz).unwrap());
    assert_eq!(updates(&mut game, a, entities.map(|entry| entry.0)), [120, 40, 4]);
}

#[test]
fn calls_and_leaves_do_not_wait_for_a_send_rate() {
    let mut game = Game::new();
    let (a, sign) = (game.player(), game.spawn(Score(0)));
    game.server().set_send_rate(sign, 0.1).unwrap();
    game.settle();
    game.set(sign, Score(1));
    game.broadcast(Post(1).on(sign));
    game.run(1);
    assert_eq!(game.log(a), [Scored(sign, 1), Ran(1)]);
    game.set(sign, Score(2));
    game.server().despawn(sign).unwrap();
    game.run(1);
    assert_eq!(game.log(a), [Scored(sign, 2), Leave(sign, Despawned)]);
}

#[test]
fn a_tight_budget_favours_the_near_and_the_important() {
    let mut game = Game::with(ServerConfig::default().budget(400));
    let crowd: Vec<_> =
        (0..100).map(|n| game.spawn((at(if n == 0 { 0.0 } else { 95.0 }), Blob(noise(0, 0))))).collect();
    game.server().set_priority(crowd[1], 4.0).unwrap();
    let a = game.player();
    game.settle();
    for tick in 0..300 {
        crowd.iter().for_each(|&entity| game.set(entity, Blob(noise(30, tick))));
        game.run(1);
    }
    let log = game.log(a);
    let [near, important, plain] = [0, 1, 2].map(|n| log.iter().filter(|&told| *told == Changed(crowd[n])).count());
    assert!(near > 4 * plain && important > 2 * plain && plain > 10, "{near}, {important} and {plain} updates");
}
