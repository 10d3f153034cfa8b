//! Population on a navmesh.

use serde_json::json;
use worldcast::Up;
use worldcast::glam::DVec3;
use worldcast::sim::Rng;
use worldcast_systems::bodies::Transform;
use worldcast_systems::population::Population;

use crate::fixture::{Plan, Zone};
use crate::navigation::baked;

/// Where the members of an area's clusters land, around a player at the origin.
fn landings(plan: Plan, changes: serde_json::Value) -> Vec<DVec3> {
    let (mut zone, mut rng, mut landed) = (Zone::new(plan), Rng::new(1), Vec::new());
    let mut area = json!({
        "min": [-40, 0, -40], "max": [40, 0, 40], "density": 0.5, "clearance": 2,
        "clusters": { "pack": { "spawn": [{ "prefab": "wolf", "count": 2 }], "heat": 10, "spread": 1.5 } },
    });
    area.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let mut population =
        Population::on_floors(Up::Y, serde_json::from_value(area).unwrap(), baked(&mut zone), |_| true).unwrap();
    let players = [zone.server().spawn(Transform::default()).unwrap()];
    for _ in 0..60 {
        let now = zone.sim.now();
        let done = population.update(zone.server(), now, &mut rng, &players, |server, wolf| {
            landed.push(wolf.position.as_dvec3());
            server.spawn(Transform::at(wolf.position.as_dvec3()))
        });
        done.unwrap();
        zone.run(1);
    }
    landed
}

/// A hill to the west, a storey to the east that nothing leads to, and a solid block to the north.
fn town() -> Plan {
    let ground =
        Plan::default().ramp([-40.0, 10.0, -40.0], [-10.0, 0.0, 40.0]).ramp([-10.0, 0.0, -40.0], [40.0, 0.0, 40.0]);
    ground.block([10.0, 4.8, -40.0], [40.0, 5.0, 40.0]).block([-8.0, -1.0, -40.0], [8.0, 9.0, -10.0])
}

#[test]
fn clusters_land_on_the_ground_of_each_storey_and_not_inside_walls() {
    let landed = landings(town(), json!({}));
    for &DVec3 { x, y, z } in &landed {
        let is_in_the_block = x.abs() < 8.0 && z < -10.0;
        let floors =
            if is_in_the_block { [9.0; 2] } else { [((-10.0 - x) / 3.0).max(0.0), if x > 10.0 { 5.0 } else { -9.0 }] };
        assert!(floors.iter().any(|floor| (y - floor).abs() < 0.02), "one is at {x} {y} {z}");
    }
    let count = |test: fn(&DVec3) -> bool| landed.iter().filter(|at| test(at)).count();
    let counts =
        [count(|at| at.x < -10.0), count(|at| at.x > 10.0 && at.y < 1.0), count(|at| at.x > 10.0 && at.y > 4.0)];
    assert!(counts.iter().all(|&count| count > 40), "{counts:?}");
}

#[test]
fn an_area_can_keep_to_its_heights_or_to_where_players_can_walk() {
    let upstairs = landings(town(), json!({ "min": [10, 4, -40], "max": [40, 6, 40] }));
    assert!(upstairs.len() > 40 && upstairs.iter().all(|at| at.y > 4.0));
    let reachable = landings(town(), json!({ "reachable": true }));
    assert!(reachable.len() > 100 && reachable.iter().all(|at| at.x < -10.0 || at.y < 0.1));
}

#[test]
fn a_large_area_keeps_its_density() {
    let count = |half: f64| {
        let area = json!({ "min": [-half, 0, -half], "max": [half, 0, half], "density": 0.1, "horizon": 100 });
        landings(Plan::default().floor(130.0), area).len() as f64
    };
    let (small, large) = (count(300.0), count(20_000.0));
    assert!(small > 300.0 && (0.7..1.4).contains(&(large / small)), "{small} against {large}");
}
