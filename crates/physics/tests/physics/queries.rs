//! Rays, sweeps, overlaps, shots and triggers.

use parry3d_f64::query::{Ray, RayCast};
use parry3d_f64::shape::Triangle;
use worldcast::glam::{DQuat, DVec3};
use worldcast::sim::{Conditions, Rng};
use worldcast::{Entity, Up};
use worldcast_physics::{self as physics, Character, Collider, Controls, Event, Filter, Hit, Shot};
use worldcast_systems::bodies::{self, Attachment, Lock, Transform};
use worldcast_systems::safe_zones::{self, SafePoint, SafeZone};

use crate::fixture::{Plan, Zone, poor_link, towards};

fn walled() -> Zone {
    Zone::new(Plan::default().floor(50.0).wall(20.0, 5.0, [-50.0, 0.0]))
}

fn east(zone: &mut Zone, filter: Filter) -> Option<(Option<Entity>, f64)> {
    let hit = physics::raycast(zone.server(), [0.0, 1.0, -5.0], [3.0, 0.0, 0.0], 40.0, &filter).unwrap();
    hit.map(|hit| (hit.entity, (hit.distance * 1000.0).round() / 1000.0))
}

#[test]
fn a_ray_meets_either_side_of_the_level_in_a_zone_with_either_axis_up() {
    for (up, above) in [(Up::Y, DVec3::Y), (Up::Z, DVec3::Z)] {
        let mut zone = Zone::with_up(Plan::default().floor(9.0), up);
        for side in [above, -above] {
            let mut cast =
                |range| physics::raycast(zone.server(), side * 3.0, -side, range, &Filter::default()).unwrap();
            let Hit { distance, position, normal, entity, .. } = cast(3.0).unwrap();
            assert_eq!((distance, position, normal, entity, cast(2.9)), (3.0, DVec3::ZERO, side, None, None));
        }
    }
}

#[test]
fn a_ray_meets_each_shape_at_once_and_where_it_is_now() {
    let mut zone = walled();
    physics::add_meshes(zone.server(), [Plan::default().wall(-2.0, 1.0, [-1.0, 1.0]).level_at("sign.obj")]).unwrap();
    let shapes = [
        (Collider::cuboid([4.0, 1.0, 1.0]), 8.0),
        (Collider::sphere(1.0).offset([2.0, 0.0, 0.0]), 11.0),
        (Collider::capsule(0.25, 2.0), 9.75),
        (Collider::mesh("sign.obj").offset([0.0, -0.5, 0.0]), 8.0),
    ];
    for (shape, distance) in shapes {
        let entity = zone.spawn([10.0, 1.0, -5.0], shape);
        assert_eq!(east(&mut zone, Filter::default()), Some((Some(entity), distance)));
        zone.server().set(entity, Transform::at([5.0, 1.0, -5.0])).unwrap();
        assert_eq!(east(&mut zone, Filter::default()), Some((Some(entity), distance - 5.0)));
        zone.server().despawn(entity).unwrap();
        assert_eq!(east(&mut zone, Filter::default()), Some((None, 20.0)));
    }
}

#[test]
fn a_filter_chooses_by_layer_by_entity_and_whether_triggers_count() {
    let mut zone = walled();
    let trigger = zone.spawn([3.0, 1.0, -5.0], Collider::sphere(1.0).trigger());
    let (guard, shield) =
        (zone.spawn([8.0, 0.0, -5.0], Character::default()), zone.server().spawn(Collider::sphere(1.0)).unwrap());
    bodies::attach(zone.server(), shield, Attachment::new(guard, Lock::Weld, [-2.0, 1.0, 0.0])).unwrap();
    zone.run(1);
    assert_eq!(east(&mut zone, Filter::default().triggers()), Some((Some(trigger), 2.0)));
    assert_eq!(east(&mut zone, Filter::default()), Some((Some(shield), 5.0)));
    assert_eq!(east(&mut zone, Filter::default().layers(1 << 1)), Some((Some(guard), 7.6)));
    assert_eq!(east(&mut zone, Filter::default().ignore(guard)), Some((None, 20.0)));
    assert_eq!(east(&mut zone, Filter::default().layers(1 << 7)), None);
    zone.server().set(guard, Transform::at([12.0, 0.0, -5.0])).unwrap();
    assert_eq!(east(&mut zone, Filter::default()), Some((Some(shield), 9.0)));
}

#[test]
fn a_ray_meets_the_nearest_of_all_the_triangles_from_near_and_from_far() {
    let mut rng = Rng::new(3);
    for (origin, size) in [(DVec3::ZERO, 1.0), (DVec3::splat(200_000.0), 1.0), (DVec3::ZERO, 10_000.0)] {
        let mut point = |reach: f64| DVec3::from([(); 3].map(|()| rng.unit() * 2.0 - 1.0)) * reach * size;
        let add = |plan: Plan, _| {
            let centre = point(15.0);
            plan.face(&[(); 3].map(|()| (centre + point(3.0)).into()))
        };
        let mut zone = Zone::new((0..500).fold(Plan::about(origin), add));
        let triangles: Vec<_> = physics::level(zone.server()).unwrap().triangles().collect();
        for (at, [a, b, c]) in triangles.iter().enumerate() {
            // It is aimed just inside a corner, where a box is tightest.
            let goal = a.lerp(b.midpoint(*c), 1e-4);
            let from = if at % 3 == 0 {
                goal + DVec3::AXES[at / 3 % 3] * 9.0 * size
            } else {
                origin + point([20.0, 9e4][at % 2])
            };
            let ray = Ray::new(from.to_array().into(), (goal - from).normalize().to_array().into());
            let cast = |corners: &[DVec3; 3]| {
                Triangle::from(corners.map(|it| it.to_array().into())).cast_local_ray(&ray, f64::MAX, false)
            };
            let hit = physics::raycast(zone.server(), from, goal - from, 1e10, &Filter::default()).unwrap();
            let expected = triangles.iter().filter_map(cast).reduce(f64::min).filter(|&distance| distance <= 1e9);
            assert_near!(hit.map_or(-1.0, |hit| hit.distance), expected.unwrap_or(-1.0), 1e-3 * size);
        }
    }
}

#[test]
fn a_wall_that_the_shooter_is_not_sent_stops_its_shot() {
    let mut zone = walled();
    let (_, shooter) = zone.join([0.0; 3], poor_link());
    zone.run(60);
    let wall = zone.spawn([5.0, 0.0, 0.0], Collider::cuboid([1.0, 9.0, 9.0]));
    zone.server().hide(wall).unwrap();
    zone.run(17);
    let shot = physics::shoot(zone.server(), shooter, DVec3::X, 9.0, &Filter::default()).unwrap();
    assert!(matches!(shot, Shot::Hit(hit) if hit.entity == Some(wall)), "{shot:?}");
}

#[test]
fn a_sweep_stops_short_by_its_shape_and_an_overlap_lists_what_it_touches() {
    let (mut zone, all, ball) = (walled(), &Filter::default(), &Collider::sphere(0.5));
    let pole = zone.spawn([10.0, 1.0, -4.6], Collider::cuboid([0.2, 2.0, 0.2]));
    let mut sweep = |z| physics::sweep(zone.server(), ball, Transform::at([0.0, 1.0, z]), DVec3::X, 40.0, all).unwrap();
    let (grazed, wall) = (sweep(-5.0).unwrap(), sweep(-9.0).unwrap());
    assert_eq!((grazed.entity, wall.entity, sweep(9.0)), (Some(pole), None, None));
    assert_near!(grazed.distance, 9.5, 0.01);
    assert_near!(wall.position + wall.normal, [19.0, 1.0, -9.0], 0.01);

    let (plank, position) = (&Collider::cuboid([0.2, 0.2, 12.0]), DVec3::new(15.0, 1.0, -4.6));
    let mut overlap = |rotation| physics::overlap(zone.server(), plank, Transform { position, rotation }, all).unwrap();
    let (along, across) = (overlap(DQuat::IDENTITY), overlap(DQuat::from_rotation_y(90f64.to_radians())));
    assert_eq!(((along.entities, along.level), (across.entities, across.level)), ((vec![], false), (vec![pole], true)));
}

#[test]
fn a_query_that_makes_no_sense_is_an_error() {
    let (mut zone, all) = (walled(), &Filter::default());
    let server = &*zone.server();
    for (from, direction, range) in [
        (DVec3::NAN, DVec3::X, 1.0),
        (DVec3::Y, DVec3::ZERO, 1.0),
        (DVec3::Y, DVec3::X, f64::NAN),
        (DVec3::Y, DVec3::INFINITY, 1.0),
    ] {
        physics::raycast(server, from, direction, range, all).unwrap_err();
        physics::sweep(server, &Collider::sphere(1.0), Transform::at(from), direction, range, all).unwrap_err();
    }
    physics::overlap(server, &Collider::sphere(-1.0), Transform::default(), all).unwrap_err();
    assert!(physics::raycast(server, DVec3::Y, DVec3::NEG_Y, f64::INFINITY, all).unwrap().is_some());
}

#[test]
fn a_shot_hits_a_runner_where_its_player_saw_it_unless_a_wall_is_between() {
    let mut zone = walled();
    let (player, shooter) = zone.join([0.0; 3], poor_link());
    let runner = zone.spawn([30.0, 0.0, 45.0], Character::default());
    zone.server().set_relevancy(runner, worldcast::Relevancy::always()).unwrap();
    zone.run(60);
    physics::steer(zone.server(), runner, towards(0.0, -1.0)).unwrap();
    let (mut in_the_open, mut behind_the_wall) = (Vec::new(), Vec::new());
    for _ in 0..450 {
        let id = zone.sim.id(player);
        if let Some(controls) = zone.server().input::<Controls>(id).filter(|controls| controls.fire) {
            let (aim, all) = (controls.aim(Up::Y), &Filter::default());
            let Shot::Hit(hit) = physics::shoot(zone.server(), shooter, aim, 99.0, all).unwrap() else {
                panic!("it missed")
            };
            let unlagged =
                physics::raycast(zone.server(), [0.0, 1.62, 0.0], aim, 99.0, &all.clone().ignore(shooter)).unwrap();
            if aim.z > 0.0 { &mut in_the_open } else { &mut behind_the_wall }
                .push((hit.entity, unlagged.and_then(|hit| hit.entity)));
        }
        zone.step(|_, client| {
            let seen = bodies::pose(&client.shown(), runner)?.position;
            let mut controls = towards(seen.x, seen.z);
            (controls.forward, controls.pitch, controls.fire) = (0.0, -0.01, seen.z < 25.0 && seen.z.abs() > 0.1);
            Some(controls)
        });
    }
    assert!(in_the_open.len() > 100 && in_the_open.iter().all(|shot| *shot == (Some(runner), None)), "{in_the_open:?}");
    assert!(behind_the_wall.len() > 100 && behind_the_wall.iter().all(|shot| shot.0.is_none()));
}

#[test]
fn a_safe_zone_stops_a_shot_from_it_and_protects_from_one_into_it() {
    let mut zone = walled();
    let market = zone.server().spawn(SafeZone::default()).unwrap();
    for corner in [[-5.0, 0.0, -5.0], [5.0, 0.0, -5.0], [0.0, 0.0, 5.0]] {
        zone.spawn(corner, SafePoint { zone: market, order: None });
    }
    let [inside, outside, beyond] = [0.0, 10.0, 15.0].map(|x| zone.spawn([x, 0.0, 0.0], Character::default()));
    safe_zones::update_by_faction(zone.server(), []).unwrap();
    let mut shoot = |from, way| physics::shoot(zone.server(), from, way, 18.0, &Filter::default()).unwrap();
    assert_eq!((shoot(inside, DVec3::X), shoot(outside, DVec3::Z)), (Shot::NoFire, Shot::Missed));
    assert!(matches!(shoot(outside, DVec3::NEG_X), Shot::Protected(hit) if hit.entity == Some(inside)));
    assert!(matches!(shoot(outside, DVec3::X), Shot::Hit(hit) if hit.entity == Some(beyond)));
}

#[test]
fn a_trigger_reports_each_entering_and_leaving_once_and_stops_nothing() {
    let mut zone = walled();
    let [first, second] = [3.0, 9.0].map(|x| zone.spawn([x, 1.0, 5.0], Collider::cuboid([2.0; 3]).trigger()));
    zone.spawn([3.0, 1.0, 5.0], Collider::sphere(1.0).trigger().ignores(1 << physics::CHARACTER_LAYER));
    let (_, avatar) = zone.join([0.0, 0.0, 5.0], Conditions::default());
    while zone.position(avatar).x < 9.0 {
        zone.hold(towards(1.0, 0.0), 1);
    }
    zone.server().despawn(avatar).unwrap();
    zone.run(2);
    let told = zone.events.iter().map(|event| match *event {
        Event::Entered { trigger, entity, .. } if entity == avatar => (trigger, true),
        Event::Left { trigger, entity, .. } if entity == avatar => (trigger, false),
        other => panic!("{other:?}"),
    });
    assert_eq!(told.collect::<Vec<_>>(), [(first, true), (first, false), (second, true), (second, false)]);
}
