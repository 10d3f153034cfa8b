//! The ground plane: positions with their height left out.
//!
//! The systems work on it. It is in the core so that a host can name a [`HeatMap`], and an inspector a [`Sketch`],
//! without compiling them.

mod heat_map;
mod sketch;

use glam::{Vec2, Vec3};

pub use self::heat_map::{Grid, HeatMap};
pub use self::sketch::{Sketch, Sketcher};
use crate::Up;

/// Where a position lies on the ground.
pub fn flat(up: Up, position: impl Into<Vec3>) -> Vec2 {
    let Vec3 { x, y, z } = position.into();
    Vec2::new(x, if up == Up::Z { y } else { z })
}

/// The position over `point` that is as high as `level`.
pub fn lift(up: Up, point: Vec2, level: impl Into<Vec3>) -> Vec3 {
    let level = level.into();
    if up == Up::Z { point.extend(level.z) } else { Vec3::new(point.x, level.y, point.y) }
}

/// The `x` of each place where a polygon's outline crosses the line at `y`, in no order.
pub fn crossings(corners: &[Vec2], y: f32) -> impl Iterator<Item = f32> {
    let edges = corners.iter().zip(corners.iter().cycle().skip(1));
    edges.filter(move |(a, b)| (a.y > y) != (b.y > y)).map(move |(a, b)| a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x))
}

/// An outline on the ground.
#[derive(Debug)]
pub struct Polygon {
    corners: Vec<Vec2>,
    pub min: Vec2,
    pub max: Vec2,
}

impl Polygon {
    pub fn new(up: Up, corners: &[[f32; 3]]) -> Self {
        let corners: Vec<_> = corners.iter().map(|&corner| flat(up, corner)).collect();
        let [min, max] = [Vec2::min, Vec2::max].map(|pick| corners.iter().copied().reduce(pick).unwrap_or_default());
        Self { corners, min, max }
    }

    pub fn contains(&self, point: Vec2) -> bool {
        let is_in_box = point.cmpge(self.min).all() && point.cmple(self.max).all();
        is_in_box && crossings(&self.corners, point.y).filter(|&x| x < point.x).count() % 2 == 1
    }
}
