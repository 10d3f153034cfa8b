//! Clients that predict with no code of the game's.

use worldcast::glam::DVec3;
use worldcast::sim::Player;
use worldcast::{Relevancy, Up};
use worldcast_physics::{self as physics, Car, Character, Collider, Controls, Levels};
use worldcast_systems::bodies::{self, Body, Movement, Transform};
use worldcast_systems::seats::{self, SeatPlan};

use crate::common::Monkey;
use crate::fixture::{Plan, Zone, poor_link, towards};

/// The rollbacks in so many random inputs, once the player has settled in.
fn rollbacks_in(zone: &mut Zone, player: Player, inputs: usize) -> u64 {
    zone.run(90);
    let (before, mut monkey, mut ahead) = (zone.rollbacks(player), Monkey::new(2), 0);
    for _ in 0..inputs {
        zone.step(|_, client| {
            let is_ahead =
                |entity| client.predicted::<Transform>(entity).is_some_and(|it| Some(it) != client.get(entity));
            ahead += usize::from(client.entities().any(is_ahead));
            Some(monkey.press())
        });
    }
    assert!(ahead > inputs / 3, "it was ahead of the server for only {ahead} inputs");
    zone.rollbacks(player) - before
}

#[test]
fn a_character_has_no_rollback_in_ten_thousand_inputs_over_a_poor_link() {
    let far = DVec3::new(-95_000.0, 4000.0, 95_000.0);
    for (origin, up, start) in [(DVec3::ZERO, Up::Y, DVec3::ZERO), (far, Up::Y, far), (DVec3::ZERO, Up::Z, DVec3::ZERO)]
    {
        let mut zone = Zone::with_up(Plan::about(origin).yard(), up);
        let (player, _) = zone.join(start, poor_link());
        assert_eq!(rollbacks_in(&mut zone, player, 10_000), 0, "at {origin}, with {up:?} up");
    }
}

#[test]
fn colliders_are_predicted_against_once_the_client_is_sent_them() {
    let (mut zone, wedge) = (Zone::new(Plan::default().yard()), Plan::default().ramp([0.0; 3], [3.0, 1.0, 3.0]));
    physics::add_meshes(zone.server(), [wedge.level_at("wedge.obj")]).unwrap();
    zone.levels = Levels::new(move |path| {
        Ok(if path == "wedge.obj" { wedge.clone() } else { Plan::default().yard() }.text.into())
    });
    let shapes = [
        Collider::cuboid([3.0, 0.8, 2.0]),
        Collider::sphere(1.2),
        Collider::capsule(0.5, 4.0),
        Collider::mesh("wedge.obj"),
    ];
    for (at, shape) in (0..16).zip(shapes.into_iter().cycle()) {
        zone.spawn([f64::from(at % 4) * 6.0 - 10.0, 0.0, f64::from(at / 4) * 6.0 - 8.0], shape);
    }
    let (player, _) = zone.join([0.0; 3], poor_link());
    assert_eq!(rollbacks_in(&mut zone, player, 3000), 0);
}

#[test]
fn a_driver_predicts_its_car() {
    let mut zone = Zone::new(Plan::default().floor(900.0).ramp([9.0, 0.0, -90.0], [60.0, 9.0, 90.0]).wall(
        -30.0,
        5.0,
        [-90.0, 90.0],
    ));
    let (car, (player, avatar)) = (zone.spawn([0.0; 3], Car::default()), zone.join([3.0, 0.0, 0.0], poor_link()));
    seats::fit(zone.server(), car, SeatPlan::new([[0.0, 1.0, 0.0]])).unwrap();
    seats::enter(zone.server(), avatar, car, None).unwrap();
    assert_eq!(rollbacks_in(&mut zone, player, 5000), 0);
}

#[test]
fn a_change_of_speed_or_a_shove_costs_one_rollback() {
    let mut zone = Zone::new(Plan::default().floor(900.0));
    let (player, avatar) = zone.join([0.0; 3], poor_link());
    zone.hold(towards(1.0, 0.0), 90);
    let before = zone.rollbacks(player);
    zone.server().update(avatar, |character: &mut Character| character.speed = 9.0).unwrap();
    zone.hold(towards(1.0, 0.0), 60);
    physics::shove(zone.server(), avatar, [0.0, 10.0, 20.0], None).unwrap();
    zone.hold(towards(1.0, 0.0), 90);
    assert!(zone.position(avatar).z > 10.0);
    assert_eq!(zone.rollbacks(player) - before, 2);
}

#[test]
fn a_rider_is_shown_on_its_platform_as_that_is_shown_and_walks_it_without_rollbacks() {
    let (mut zone, mut body) = (Zone::new(Plan::default().floor(9.0)), Body::new(Movement::Kinematic));
    let ferry = zone.spawn([0.0, 2.0, 0.0], Collider::cuboid([30.0, 1.0, 30.0]));
    body.velocity = DVec3::new(6.0, 0.5, 0.0);
    zone.server().set_relevancy(ferry, Relevancy::always()).unwrap();
    let (player, avatar) = zone.join([0.0, 2.5, 0.0], poor_link());
    zone.run(60);
    zone.server().insert(ferry, body).unwrap();
    zone.run(60);
    let before = zone.rollbacks(player);
    for _ in 0..60 {
        zone.run(1);
        let shown = zone.sim.client(player).shown();
        let [rider, deck] = [avatar, ferry].map(|entity| bodies::pose(&shown, entity).unwrap().position);
        assert_near!(rider - deck, [0.0, 0.5, 0.0], 0.05);
    }
    zone.hold(towards(0.0, 1.0), 60);
    zone.hold(Controls::default(), 30);
    assert!(zone.position(avatar).z > 9.0);
    assert_eq!(zone.rollbacks(player), before);
}

#[test]
fn a_client_with_another_level_is_told_so_and_follows_the_server() {
    let mut zone = Zone::new(Plan::default().floor(90.0));
    zone.levels = Levels::new(|_| Ok(Plan::default().floor(1.0).text.into()));
    let (player, avatar) = zone.join([0.0; 3], poor_link());
    zone.hold(towards(1.0, 0.0), 90);
    let client = zone.sim.client(player);
    assert!(zone.levels.load(client).unwrap_err().to_string().starts_with("level.obj: it is not the server's"));
    let shown = bodies::pose(&client.shown(), avatar).unwrap().position;
    assert!(shown.x > 8.0 && shown.y.abs() < 0.02, "{shown}");
}
