//! Levels that are assembled from pieces.

use worldcast::Up;
use worldcast::glam::DVec3;
use worldcast_physics::{self as physics, Kit, Level, Levels, navigation};

use crate::common::Monkey;
use crate::fixture::{Plan, Zone, poor_link};

/// A square of 8, with a door in each of these sides.
fn room(doors: &[[f64; 2]]) -> Plan {
    let add = |plan: Plan, &[x, z]: &[f64; 2]| {
        plan.named("marker_door").block([x - 0.1, -0.1, z - 0.1], [x + 0.1, 0.1, z + 0.1])
    };
    doors.iter().fold(Plan::default().named("floor").floor(4.0), add)
}

fn plan(path: &str) -> Plan {
    match path {
        "hall.obj" => room(&[[0.0, 4.0], [0.0, -4.0]]),
        "bend.obj" => room(&[[0.0, 4.0], [4.0, 0.0]]),
        "fork.obj" => room(&[[0.0, 4.0], [4.0, 0.0], [-4.0, 0.0]]),
        _ => room(&[[0.0, -4.0]]),
    }
}

fn piece(path: &str) -> Level {
    plan(path).level_at(path)
}

fn kit() -> Kit {
    Kit::new(piece("gate.obj"), ["hall.obj", "bend.obj", "fork.obj"].map(piece)).end(piece("lair.obj"))
}

fn centres(level: &Level) -> Vec<DVec3> {
    level.pieces(Up::Y).map(|piece| piece.1.position).collect()
}

#[test]
fn a_seed_gives_one_chain_of_rooms_that_join_and_do_not_overlap() {
    let layouts: Vec<_> = (0..20).map(|seed| centres(&kit().assemble(30, seed).unwrap())).collect();
    for (at, centres) in layouts.iter().enumerate() {
        assert_eq!((centres.len(), centres[0]), (32, DVec3::ZERO));
        assert!(centres.windows(2).all(|pair| pair[0].distance(pair[1]) == 8.0));
        assert!((0..32).all(|room| !centres[..room].contains(&centres[room])) && !layouts[..at].contains(centres));
    }
    assert_eq!(centres(&kit().assemble(30, 7).unwrap()), layouts[7]);
}

#[test]
fn a_cap_closes_each_door_that_leads_nowhere() {
    let level = Kit::new(piece("gate.obj"), [piece("fork.obj")]).cap(piece("cap.obj")).assemble(1, 1).unwrap();
    assert_eq!(
        level.pieces(Up::Y).map(|piece| piece.0).collect::<Vec<_>>(),
        ["gate.obj", "fork.obj", "cap.obj", "cap.obj"]
    );
}

#[test]
fn a_kit_that_makes_no_level_says_why() {
    let refusal = |pieces: &[&str], count| {
        Kit::new(piece("gate.obj"), pieces.iter().copied().map(piece)).assemble(count, 1).unwrap_err()
    };
    assert_eq!(refusal(&["lair.obj"], 2).path(), "lair.obj");
    assert!(refusal(&["hall.obj"], 1001).message().contains("at most 1000"));
    refusal(&[], 1);
}

#[test]
fn an_assembled_level_is_walkable_to_its_end_and_is_predicted_from_its_pieces() {
    let (level, mut zone) = (kit().assemble(8, 3).unwrap(), Zone::new(Plan::default().floor(1.0)));
    zone.levels = Levels::new(|path| Ok(plan(path).text.into()));
    physics::set_level(zone.server(), level.clone()).unwrap();
    navigation::bake(zone.server(), Default::default()).unwrap();
    let ((player, avatar), mut monkey) = (zone.join(centres(&level)[4], poor_link()), Monkey::new(1));
    zone.run(60);
    assert!(navigation::navmesh(zone.server()).unwrap().path(DVec3::ZERO, centres(&level)[9]).unwrap().is_complete);
    let (loaded, before) = (zone.levels.load(zone.sim.client(player)).unwrap().unwrap(), zone.rollbacks(player));
    assert!(loaded.triangles().eq(level.triangles()));
    (0..60).for_each(|_| zone.step(|_, _| Some(monkey.press())));
    assert!(zone.position(avatar).distance(centres(&level)[4]) > 1.0 && zone.rollbacks(player) == before);
}
