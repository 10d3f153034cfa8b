//! Characters and cars on the server.

use worldcast::glam::DVec3;
use worldcast::sim::{Conditions, Rng};
use worldcast::{Entity, Up};
use worldcast_physics::{self as physics, Car, Character, Collider, Controls, Event};
use worldcast_systems::bodies::{Body, Movement, Transform};
use worldcast_systems::seats::{self, SeatPlan};

use crate::checks;
use crate::common::Monkey;
use crate::fixture::{Plan, Zone, poor_link, towards};

fn ground() -> Plan {
    Plan::default().floor(60.0)
}

fn steered(zone: &mut Zone, mover: Entity, controls: Controls, ticks: usize) -> DVec3 {
    physics::steer(zone.server(), mover, controls).unwrap();
    zone.run(ticks);
    zone.position(mover)
}

/// Where a character ends that sets out from the origin.
fn walk(plan: Plan, controls: Controls, ticks: usize) -> DVec3 {
    let mut zone = Zone::new(plan);
    let walker = zone.spawn([0.0; 3], Character::default());
    zone.run(5);
    steered(&mut zone, walker, controls, ticks)
}

#[test]
fn a_character_walks_sprints_and_jumps_as_its_settings_say() {
    let (mut sprint, mut sidle, mut jump) = (towards(0.0, -1.0), towards(0.0, -1.0), Controls::default());
    (sprint.sprint, sidle.right, jump.jump) = (true, 1.0, true);
    assert_near!(walk(ground(), towards(1.0, 0.0), 60), [9.8, 0.0, 0.0], 0.1);
    assert_near!(walk(ground(), sprint, 60), [0.0, 0.0, -15.5], 0.1);
    assert_near!(walk(ground(), sidle, 60), DVec3::new(1.0, 0.0, -1.0).normalize() * 9.8, 0.1);
    assert_near!(walk(ground(), jump, 10).y, 7.0 * 7.0 / 2.0 / 20.0, 0.15);

    let mut zone = Zone::with_up(ground(), Up::Z);
    let walker = zone.spawn([0.0, 0.0, 2.0], Character::default());
    zone.run(30);
    assert_near!(steered(&mut zone, walker, towards(0.0, -1.0), 60), [0.0, 9.8, 0.0], 0.1);
}

#[test]
fn a_character_slides_along_a_wall_and_climbs_only_low_steps_and_gentle_slopes() {
    let slid = walk(ground().wall(2.0, 5.0, [-60.0, 60.0]), towards(1.0, 1.0), 90);
    assert!((slid.x - 1.6).abs() < 0.03 && slid.z > 9.0, "{slid}");
    let step = |height| walk(ground().block([2.0, 0.0, -9.0], [30.0, height, 9.0]), towards(1.0, 0.0), 60);
    assert_near!(step(0.5), [9.8, 0.5, 0.0], 0.3);
    assert_near!(step(0.6), [1.6, 0.0, 0.0], 0.03);
    let slope = |degrees: f64| {
        walk(ground().ramp([2.0, 0.0, -9.0], [22.0, 20.0 * degrees.to_radians().tan(), 9.0]), towards(1.0, 0.0), 60)
    };
    assert!(slope(45.0).y > 4.0 && slope(55.0).y < 0.6, "{} {}", slope(45.0), slope(55.0));
    assert!(walk(ground().block([2.0, 1.7, -9.0], [9.0, 3.0, 9.0]), towards(1.0, 0.0), 60).x < 2.0);
}

#[test]
fn a_character_keeps_falling_when_its_inputs_stop() {
    let mut zone = Zone::new(ground());
    let (_, avatar) = zone.join([0.0, 90.0, 0.0], poor_link());
    zone.run(30);
    assert!(zone.position(avatar).y > 70.0);
    (0..120).for_each(|_| zone.step(|_, _| None));
    assert_near!(zone.position(avatar), [0.0; 3], 0.02);
    zone.server().set(avatar, Transform::at([70.0, -80.0, 0.0])).unwrap();
    (0..120).for_each(|_| zone.step(|_, _| None));
    assert_eq!(zone.events, [Event::Fell(avatar)]);
}

#[test]
fn a_character_rides_a_platform_and_falls_when_that_goes() {
    let (mut zone, mut body) = (Zone::new(ground()), Body::new(Movement::Kinematic));
    let platform = zone.spawn([0.0, 2.0, 0.0], Collider::cuboid([6.0, 1.0, 6.0]));
    let rider = zone.spawn([2.0, 2.5, 0.0], Character::default());
    zone.run(10);
    (body.velocity, body.angular_velocity) = (DVec3::new(3.0, 1.0, 0.0), DVec3::Y * std::f64::consts::FRAC_PI_4);
    zone.server().insert(platform, body).unwrap();
    zone.run(120);
    assert_near!(zone.position(rider), [10.0, 6.5, 0.0], 0.05);
    zone.server().despawn(platform).unwrap();
    zone.run(60);
    assert_near!(zone.position(rider).y, 0.0, 0.02);
}

#[test]
fn a_parked_car_whose_collider_is_above_its_wheels_falls_with_its_bridge() {
    let mut zone = Zone::new(ground());
    let (bridge, car) =
        (zone.spawn([0.0, 5.0, 0.0], Collider::cuboid([9.0, 1.0, 9.0])), zone.spawn([0.0, 5.5, 0.0], Car::default()));
    zone.server().insert(car, Collider::cuboid([2.0, 1.0, 4.0]).offset([0.0, 1.2, 0.0])).unwrap();
    zone.run(60);
    zone.server().despawn(bridge).unwrap();
    zone.run(60);
    assert_near!(zone.position(car).y, 0.0, 0.02);
}

#[test]
fn no_shove_and_no_spawn_in_a_wall_takes_a_character_through_it() {
    let mut rng = Rng::new(5);
    let mut zone = Zone::new(Plan::default().block([-3.0, 0.0, -3.0], [3.0, 4.0, 3.0]));
    let walkers = [2.99, 2.8, -2.95, 0.0].map(|x| zone.spawn([x, -0.3, x], Character::default()));
    for _ in 0..600 {
        for walker in walkers {
            let shove = DVec3::from([(); 3].map(|()| rng.unit() - 0.5)) * 10f64.powi(rng.below(9) as i32);
            physics::shove(zone.server(), walker, shove, None).unwrap();
            let middle = zone.position(walker) - DVec3::Y * 1.1;
            assert!(middle.abs().cmplt(DVec3::new(3.0, 2.0, 3.0)).all(), "{middle}");
        }
        zone.run(1);
    }
    let mut wild = Controls::default();
    wild.yaw = f64::NAN;
    physics::steer(zone.server(), walkers[0], wild).unwrap_err();
    physics::shove(zone.server(), walkers[0], DVec3::NAN, None).unwrap_err();
}

#[test]
fn random_inputs_never_pass_through_a_triangle_or_get_stuck() {
    for (seed, origin) in (0..).zip([DVec3::ZERO, DVec3::new(90_000.0, -3000.0, -90_000.0)]) {
        for is_car in [false, true] {
            let roamed = checks::roam(&Plan::about(origin).yard().level(), origin, 20_000, seed, is_car).unwrap();
            assert!(roamed.crossings.is_empty() && roamed.overlaps.is_empty() && roamed.falls == 0, "{roamed:?}");
            assert!(roamed.distance > 500.0 && (is_car || roamed.stuck.is_empty()), "{roamed:?}");
        }
    }
}

#[test]
fn a_car_gathers_speed_turns_on_its_circle_and_stops_at_a_wall() {
    let (mut zone, mut wheel) =
        (Zone::new(ground().block([-60.0, 0.0, -41.0], [60.0, 5.0, -40.0])), towards(0.0, -1.0));
    let [straight, turning] = [-30.0, 20.0].map(|x| zone.spawn([x, 0.0, 0.0], Car::default()));
    zone.run(5);
    assert_near!(steered(&mut zone, straight, wheel, 60), [-30.0, 0.0, -16.0], 0.5);
    (wheel.forward, wheel.right) = (0.3, 1.0);
    for _ in 0..10 {
        assert_near!(steered(&mut zone, turning, wheel, 20).distance(DVec3::new(27.0, 0.0, 0.0)), 7.0, 0.3);
    }
    assert_near!(zone.position(straight), [-30.0, 0.0, -37.75], 0.05);
}

#[test]
fn the_rider_in_the_drivers_seat_has_the_controls_until_it_leaves() {
    let mut zone = Zone::new(ground());
    let car = zone.spawn([0.0; 3], Car::default());
    seats::fit(zone.server(), car, SeatPlan::new([[-0.5, 1.0, 0.0], [0.5, 1.0, 0.0]])).unwrap();
    let ((player, avatar), mut monkey) = (zone.join([5.0, 0.0, 0.0], Conditions::default()), Monkey::new(1));
    seats::enter(zone.server(), avatar, car, Some(1)).unwrap();
    (0..60).for_each(|_| zone.step(|_, _| Some(monkey.press())));
    assert_near!(zone.position(car), [0.0; 3], 0.02);
    seats::enter(zone.server(), avatar, car, Some(0)).unwrap();
    zone.hold(towards(0.0, -1.0), 60);
    assert!(zone.position(avatar).z < -10.0 && zone.server().owner(car) == Some(zone.sim.id(player)));
    seats::leave(zone.server(), avatar).unwrap();
    zone.hold(towards(1.0, 0.0), 150);
    assert_eq!((zone.server().owner(car), zone.server().get::<Car>(car).unwrap().velocity), (None, DVec3::ZERO));
    assert!(zone.position(avatar).x > 15.0);
}
