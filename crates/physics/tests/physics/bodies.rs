//! Rigid bodies.

use worldcast::glam::DVec3;
use worldcast::sim::Conditions;
use worldcast::{Entity, Up};
use worldcast_physics::{self as physics, Agent, Character, Collider, Event, RigidBody};
use worldcast_systems::bodies::{Name, Transform};

use crate::fixture::{Plan, Zone, towards};

fn drop_box(zone: &mut Zone, at: impl Into<DVec3>) -> Entity {
    zone.server().spawn((Transform::at(at.into()), Collider::default(), RigidBody::default())).unwrap()
}

fn is_asleep(zone: &mut Zone, body: Entity) -> bool {
    zone.server().get::<RigidBody>(body).unwrap().asleep
}

#[test]
fn boxes_stack_and_sleep_and_fall_when_the_lowest_goes() {
    for (up, above) in [(Up::Y, DVec3::Y), (Up::Z, DVec3::Z)] {
        let mut zone = Zone::with_up(Plan::default().floor(9.0), up);
        let stack = [0.6, 1.8, 3.0, 4.2, 5.4].map(|height| drop_box(&mut zone, above * height));
        zone.run(200);
        assert!(stack.iter().all(|&body| is_asleep(&mut zone, body)));
        assert_near!(zone.position(stack[4]), above * 4.5, 0.1);
        zone.server().despawn(stack[0]).unwrap();
        zone.run(200);
        assert_near!(zone.position(stack[4]), above * 3.5, 0.2);
    }
}

#[test]
fn a_sleeping_body_is_not_written_and_costs_no_bytes() {
    let mut zone = Zone::new(Plan::default().floor(30.0));
    let (player, _) = zone.join([-9.0, 0.0, 0.0], Conditions::default());
    let bytes_in_three_seconds = |zone: &mut Zone| {
        let id = zone.sim.id(player);
        let before = zone.server().stats(id).unwrap().bytes;
        zone.run(90);
        zone.server().stats(id).unwrap().bytes - before
    };
    zone.run(200);
    let alone = bytes_in_three_seconds(&mut zone);
    let boxes: Vec<_> = (0..20).map(|at| drop_box(&mut zone, [f64::from(at) * 1.2, 2.0, 0.0])).collect();
    assert!(bytes_in_three_seconds(&mut zone) > alone + 500);
    zone.run(110);
    // A packet's header varies by a few bits.
    assert!(bytes_in_three_seconds(&mut zone) < alone + 45);
    let (server, client) = zone.sim.both(player);
    assert!(boxes.iter().all(|&body| client.get::<Transform>(body) == server.quantised(body)));
}

#[test]
fn a_shove_or_a_character_wakes_a_body_and_no_speed_takes_it_through_a_wall() {
    let mut zone = Zone::new(Plan::default().floor(30.0).wall(10.0, 30.0, [-30.0, 30.0]));
    let [kicked, pushed, lost] = [0.0, 8.0, 40.0].map(|z| drop_box(&mut zone, [0.0, 0.5, z]));
    let walker = zone.spawn([-2.0, 0.0, 8.0], Character::default());
    zone.run(120);
    assert!(is_asleep(&mut zone, kicked) && is_asleep(&mut zone, pushed));
    physics::shove(zone.server(), kicked, [200.0, 0.0, 0.0], None).unwrap();
    physics::steer(zone.server(), walker, towards(1.0, 0.0)).unwrap();
    zone.run(45);
    assert!((5.0..10.0).contains(&zone.position(kicked).x) && zone.position(pushed).x > 1.0);
    assert_eq!(zone.events, [Event::Fell(lost)]);
}

#[test]
fn a_sleeping_body_wakes_when_it_is_reshaped_and_one_that_spawns_asleep_stays() {
    let (mut zone, mut asleep) = (Zone::new(Plan::default().floor(9.0)), RigidBody::default());
    asleep.asleep = true;
    let hanging = zone.server().spawn((Transform::at([0.0, 5.0, 0.0]), Collider::default(), asleep)).unwrap();
    zone.run(60);
    assert_near!(zone.position(hanging).y, 5.0, 0.0);
    zone.server().set(hanging, Collider::cuboid([0.4; 3])).unwrap();
    zone.run(60);
    assert_near!(zone.position(hanging).y, 0.2, 0.02);
}

#[test]
fn bodies_past_the_limit_of_one_heap_wait_until_they_are_moved() {
    let mut zone = Zone::new(Plan::default().floor(90.0));
    let heap: Vec<_> = (0..600).map(|_| drop_box(&mut zone, [0.0, 5.0, 0.0])).collect();
    assert!(physics::update(zone.server()).unwrap_err().to_string().contains("spread them out"));
    zone.server().set(heap[599], Transform::at([50.0, 5.0, 0.0])).unwrap();
    zone.run(45);
    let waiting = heap.iter().filter(|&&body| zone.position(body) == DVec3::Y * 5.0).count();
    assert_eq!(waiting, 599 - physics::limits::MAX_HEAP);
}

#[test]
fn a_body_passes_through_a_layer_that_it_ignores() {
    let mut zone = Zone::new(Plan::default().floor(9.0));
    zone.spawn([0.0, 2.0, 0.0], Collider::cuboid([9.0, 1.0, 9.0]).layer(5));
    let [held, ghost] = [-2.0, 2.0].map(|x| drop_box(&mut zone, [x, 4.0, 0.0]));
    zone.server().set(ghost, Collider::default().ignores(1 << 5)).unwrap();
    zone.run(90);
    assert_near!(zone.position(held).y, 3.0, 0.05);
    assert_near!(zone.position(ghost).y, 0.5, 0.05);
}

#[test]
fn an_entity_that_cannot_work_is_reported_once_and_the_rest_go_on() {
    let mut zone = Zone::new(Plan::default().floor(9.0));
    let sound = drop_box(&mut zone, [0.0, 5.0, 0.0]);
    let mut fault = |spawn: &dyn Fn(&mut worldcast::Server) -> worldcast::Result<Entity>| {
        spawn(zone.server()).unwrap();
        let fault = physics::update(zone.server()).unwrap_err().to_string();
        zone.run(5);
        fault
    };
    assert!(fault(&|server| server.spawn((Transform::default(), RigidBody::default()))).contains("needs a `Collider`"));
    assert!(fault(&|server| server.spawn(Collider::default())).contains("needs a `Transform`"));
    assert!(fault(&|server| server.spawn((Transform::default(), Collider::mesh("gone.obj")))).contains("gone.obj"));
    assert!(
        fault(&|server| server.spawn((Transform::default(), Character::default(), Agent::default())))
            .contains("only one")
    );
    let mut boxy = Collider::default();
    boxy.radius = 3.0;
    assert!(fault(&|server| server.spawn((Transform::default(), boxy.clone()))).contains("takes a `size`"));
    let pickup = || (Transform::default(), Collider::default().trigger(), RigidBody::default(), Name::new("Coin"));
    assert!(fault(&|server| server.spawn(pickup())).contains("(Coin) at [0.0, 0.0, 0.0] is a rigid body"));
    assert!(zone.position(sound).y < 3.0);
}
