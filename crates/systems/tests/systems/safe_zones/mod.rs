//! Safe zones.

mod alarms;
mod outlines;

use worldcast::Entity;
use worldcast_systems::bodies::Transform;
use worldcast_systems::safe_zones::{SafePoint, SafeZone};

use crate::bodies::stage::Stage;

/// An L with arms 20 wide and 60 long, from 0 to 10 high.
const ELL: [[f64; 3]; 6] =
    [[0.0, 0.0, 0.0], [60.0, 10.0, 0.0], [60.0, 0.0, 20.0], [20.0, 0.0, 20.0], [20.0, 0.0, 60.0], [0.0, 0.0, 60.0]];

fn square(x: f64, side: f64) -> [[f64; 3]; 4] {
    [[x, 0.0, 0.0], [x + side, 10.0, 0.0], [x + side, 0.0, side], [x, 0.0, side]]
}

fn point(stage: &mut Stage, zone: Entity, at: [f64; 3], order: Option<i32>) -> Entity {
    stage.server().spawn((Transform::at(at), SafePoint { zone, order })).unwrap()
}

/// A safe zone whose corners are in this order, and its points.
fn spawn(stage: &mut Stage, corners: &[[f64; 3]]) -> (Entity, Vec<Entity>) {
    let zone = stage.server().spawn(SafeZone::default()).unwrap();
    (zone, (0..).zip(corners).map(|(order, &at)| point(stage, zone, at, Some(order * 10))).collect())
}
