//! The geometry of an outline, in whole hundredths so that every side and every language gets the same answer.

use worldcast::Value;
use worldcast::glam::{DVec2, DVec3, I64Vec2, I64Vec3, Vec3Swizzles};

use super::{Outline, OutlineBox};

/// Two ground coordinates and a height, in hundredths.
pub(super) type Spot = I64Vec3;

pub(super) const STEPS_PER_UNIT: f64 = 100.0;

pub(super) fn snap(point: DVec3, z_up: bool) -> Spot {
    let steps = (point * STEPS_PER_UNIT + 0.5).floor().as_i64vec3();
    if z_up { steps } else { steps.xzy() }
}

/// The inverse of [`snap`].
pub(super) fn unsnap(spot: Spot, z_up: bool) -> DVec3 {
    (if z_up { spot } else { spot.xzy() }).as_dvec3() / STEPS_PER_UNIT
}

/// A 2D place lies on the ground.
pub(super) fn spot(place: &Value, z_up: bool) -> Option<Spot> {
    let (point, z_up) = match *place {
        Value::Vec2([x, y]) => (DVec3::new(x, y, 0.0), true),
        Value::Vec3(parts) => (parts.into(), z_up),
        _ => return None,
    };
    point.is_finite().then(|| snap(point, z_up))
}

impl OutlineBox {
    pub(super) fn spots(&self) -> (Spot, Spot) {
        (snap(self.min, self.z_up), snap(self.max, self.z_up))
    }

    pub(super) fn holds(&self, spot: Spot) -> bool {
        let (min, max) = self.spots();
        spot.clamp(min.min(max), max) == spot
    }
}

/// Positive if `point` is to the left of the line from `a` to `b`, and zero if it is on it.
fn side(a: I64Vec2, b: I64Vec2, point: I64Vec2) -> i128 {
    // Wide enough for an outline that this system did not write.
    let product = |first: i64, second: i64| i128::from(first) * i128::from(second);
    (product(b.x - a.x, point.y - a.y) - product(b.y - a.y, point.x - a.x)).signum()
}

fn is_on_edge(a: I64Vec2, b: I64Vec2, point: I64Vec2) -> bool {
    side(a, b, point) == 0 && point.clamp(a.min(b), a.max(b)) == point
}

fn edges(corners: &[I64Vec2]) -> impl Iterator<Item = (I64Vec2, I64Vec2)> {
    corners.iter().copied().zip(corners.iter().copied().cycle().skip(1))
}

/// Whether two edges cross, or a corner lies on an edge that it is no end of.
pub(super) fn crosses_itself(corners: &[I64Vec2]) -> bool {
    edges(corners).enumerate().any(|(first, (a, b))| {
        edges(corners).enumerate().any(|(second, (c, d))| {
            let is_end = second == first || second == (first + 1) % corners.len();
            let crosses = side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0;
            crosses || (!is_end && is_on_edge(a, b, c))
        })
    })
}

/// A valid outline.
pub(super) struct Shape {
    corners: Vec<I64Vec2>,
    pub bounds: OutlineBox,
}

impl Shape {
    pub fn new(outline: &Outline, bounds: &OutlineBox) -> Self {
        Self {
            corners: outline.corners.iter().map(|&corner| snap(corner, bounds.z_up).xy()).collect(),
            bounds: *bounds,
        }
    }

    /// The box is tested first, which keeps every product below 2^53.
    pub fn contains(&self, spot: Spot) -> bool {
        if !self.bounds.holds(spot) {
            return false;
        }
        let (point, mut inside) = (spot.xy(), false);
        for (a, b) in edges(&self.corners) {
            if is_on_edge(a, b, point) {
                return true;
            }
            inside ^= (a.y > point.y) != (b.y > point.y) && (side(a, b, point) > 0) == (b.y > a.y);
        }
        inside
    }

    /// Whether the spot is at most `band` from the shape along the ground, and at most that above or below it.
    pub fn is_within(&self, band: f64, spot: Spot) -> bool {
        let ((min, max), band) = (self.bounds.spots(), band * STEPS_PER_UNIT);
        let level = spot.with_z(spot.z.clamp(min.z, max.z));
        let close = |(a, b): (I64Vec2, I64Vec2)| distance(a.as_dvec2(), b.as_dvec2(), spot.xy().as_dvec2()) <= band;
        spot.z.abs_diff(level.z) as f64 <= band && (self.contains(level) || edges(&self.corners).any(close))
    }
}

fn distance(a: DVec2, b: DVec2, point: DVec2) -> f64 {
    let along = (point - a).dot(b - a) / a.distance_squared(b);
    point.distance(a.lerp(b, along.clamp(0.0, 1.0)))
}
