//! Line-of-sight relevancy.

use worldcast::glam::DVec3;
use worldcast::sim::Player;
use worldcast::{Entity, Relevancy};
use worldcast_physics::{self as physics, Character, Collider, Controls, Filter, Shot};
use worldcast_systems::bodies::{self, Transform};

use crate::common::Monkey;
use crate::fixture::{Plan, Zone, poor_link, towards};

fn walled() -> Zone {
    Zone::new(Plan::default().floor(60.0).wall(0.0, 9.0, [-60.0, 0.0]))
}

fn lurker(zone: &mut Zone, at: impl Into<DVec3>) -> Entity {
    let entity = zone.spawn(at, Character::default());
    zone.server().set_relevancy(entity, physics::in_sight()).unwrap();
    entity
}

fn holds(zone: &mut Zone, player: Player, entity: Entity) -> bool {
    zone.sim.client(player).contains(entity)
}

#[test]
fn what_is_behind_a_wall_is_never_sent_and_what_goes_there_is_taken_back() {
    let mut zone = walled();
    let (player, avatar) = zone.join([-10.0, 0.0, -30.0], poor_link());
    zone.server().set_relevancy(avatar, physics::in_sight()).unwrap();
    let [hidden, plain, friend] = [10.0, -20.0, 12.0].map(|x| lurker(&mut zone, [x, 0.0, -30.0]));
    let id = zone.sim.id(player);
    zone.server().join_group(id, "red").unwrap();
    zone.server().set_relevancy(friend, physics::in_sight().or(Relevancy::group("red"))).unwrap();
    for _ in 0..90 {
        zone.run(1);
        assert!(!holds(&mut zone, player, hidden));
    }
    assert_eq!([avatar, plain, friend].map(|entity| holds(&mut zone, player, entity)), [true; 3]);
    zone.server().set(hidden, Transform::at([-5.0, 0.0, -30.0])).unwrap();
    zone.server().set(plain, Transform::at([5.0, 0.0, -30.0])).unwrap();
    zone.run(12);
    assert_eq!([hidden, plain].map(|entity| holds(&mut zone, player, entity)), [true, false]);
}

#[test]
fn no_teleport_behind_a_wall_is_sent_however_often_and_late_it_comes() {
    let mut zone = walled();
    let ((player, _), jumper) = (zone.join([-10.0, 0.0, -30.0], poor_link()), lurker(&mut zone, [-5.0, 0.0, -30.0]));
    zone.run(60);
    for z in [-30.0, -45.0, -25.0] {
        // As a handler of the update's events would, after it.
        physics::update(zone.server()).unwrap();
        zone.server().set(jumper, Transform::at([10.0, 0.0, z])).unwrap();
        zone.sim.step();
        for _ in 0..90 {
            zone.run(1);
            assert!(zone.sim.client(player).get(jumper).is_none_or(|seen: Transform| seen.position.x < 0.0));
        }
    }
}

#[test]
fn an_opaque_collider_hides_until_it_goes() {
    let mut zone = Zone::new(Plan::default().floor(60.0));
    let (player, _) = zone.join([-1.0, 0.0, 0.0], poor_link());
    let (gate, hidden) =
        (zone.spawn([0.0; 3], Collider::cuboid([1.0, 30.0, 60.0]).opaque()), lurker(&mut zone, [1.0, 0.0, 0.0]));
    zone.run(200);
    assert!(!holds(&mut zone, player, hidden));
    zone.server().despawn(gate).unwrap();
    zone.run(15);
    assert!(holds(&mut zone, player, hidden));
}

#[test]
fn nobody_pops_in_late_whoever_sprints_round_the_corner() {
    for (own_tilt, other_tilt) in [(1.0, 0.0), (0.0, 1.0), (1.0, 1.0)] {
        let mut zone = walled();
        let ((player, avatar), other) =
            (zone.join([-3.0, 0.0, -20.0], poor_link()), lurker(&mut zone, [3.0, 0.0, -20.0]));
        let [mut own, mut others] = [towards(0.0, 1.0); 2];
        (own.forward, own.sprint, others.forward, others.sprint) = (own_tilt, true, other_tilt, true);
        zone.run(90);
        assert!(!holds(&mut zone, player, other));
        physics::steer(zone.server(), other, others).unwrap();
        // By the time that the server has them in sight of each other, the player must be showing it.
        while bodies::pose(&zone.sim.client(player).shown(), avatar).unwrap().position.z + zone.position(other).z < 0.0
        {
            zone.hold(own, 1);
        }
        assert!(zone.sim.client(player).shown().contains(other), "at {own_tilt} and {other_tilt}");
    }
}

#[test]
fn a_shot_finds_what_its_player_showed_though_that_has_gone_out_of_sight() {
    let mut zone = walled();
    let ((player, avatar), target) =
        (zone.join([-10.0, 0.0, -30.0], poor_link()), lurker(&mut zone, [-5.0, 0.0, -30.0]));
    zone.run(300);
    zone.server().set(target, Transform::at([20.0, 0.0, -50.0])).unwrap();
    zone.run(3);
    let shot = physics::shoot(zone.server(), avatar, DVec3::X, 50.0, &Filter::default()).unwrap();
    assert!(matches!(shot, Shot::Hit(hit) if hit.entity == Some(target)), "{shot:?}");
    zone.hold(Controls::default(), 30);
    assert!(!holds(&mut zone, player, target));
}

#[test]
fn in_a_yard_of_runners_nearly_all_that_is_in_plain_view_is_shown() {
    let mut zone = Zone::new(Plan::default().yard().wall(-1.0, 9.0, [-9.0, 12.0]));
    let (player, avatar) = zone.join([1.0, 0.0, 0.0], poor_link());
    let mut runners: Vec<_> =
        (0..20).map(|at| (lurker(&mut zone, [f64::from(at) - 10.5, 0.0, 5.0]), Monkey::new(at as u64))).collect();
    let (mut monkey, mut visible, mut missing, mut withheld) = (Monkey::new(99), 0, 0, 0);
    zone.run(60);
    for _ in 0..2000 {
        zone.step(|_, _| Some(monkey.press()));
        for (runner, monkey) in &mut runners {
            physics::steer(zone.server(), *runner, monkey.press()).unwrap();
            let (eyes, chest) = (zone.position(avatar) + DVec3::Y * 1.6, zone.position(*runner) + DVec3::Y * 1.2);
            let wall =
                physics::raycast(zone.server(), eyes, chest - eyes, eyes.distance(chest), &Filter::default().layers(1));
            let (is_visible, is_held) = (wall.unwrap().is_none(), holds(&mut zone, player, *runner));
            visible += u32::from(is_visible);
            missing += u32::from(is_visible && !is_held);
            withheld += u32::from(!is_held);
        }
    }
    assert!(missing * 200 < visible && withheld > 2000, "{missing} of {visible} missing, {withheld} withheld");
}
