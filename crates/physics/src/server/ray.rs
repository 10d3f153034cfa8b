//! A ray against one triangle, and against one box.

use parry3d_f64::bounding_volume::Aabb;
use worldcast::glam::DVec3;

use crate::frame::from_parry;

/// How far past its edges a triangle reaches, as a share of it, so that no ray slips between two.
const OVERHANG: f64 = 1e-9;

/// The points `from + way * t`.
#[derive(Clone, Copy)]
pub(crate) struct Ray {
    pub from: DVec3,
    pub way: DVec3,
}

impl Ray {
    pub fn between(from: DVec3, to: DVec3) -> Self {
        Self { from, way: to - from }
    }

    /// The `t`, from 0 to `limit`, at which it crosses a triangle from either side.
    #[inline]
    pub fn crossing(&self, [a, b, c]: [DVec3; 3], limit: f64) -> Option<f64> {
        let (first, second, start) = (b - a, c - a, self.from - a);
        let (across, along) = (self.way.cross(second), start.cross(first));
        let scale = 1.0 / first.dot(across);
        let (u, v, t) = (start.dot(across) * scale, self.way.dot(along) * scale, second.dot(along) * scale);
        ((u >= -OVERHANG) & (v >= -OVERHANG) & (u + v <= 1.0 + OVERHANG) & (t >= 0.0) & (t <= limit)).then_some(t)
    }

    /// A function that gives the `t` at which it enters a box, or `f64::MAX` if that is not before a limit.
    #[inline]
    pub fn entry(&self) -> impl Fn(&Aabb, f64) -> f64 + use<> {
        let (from, inverse) = (self.from, self.way.map(|part| if part.abs() < 1e-100 { 1e100 } else { 1.0 / part }));
        // `f64::min` and `max` take care over NaN, of which there is none.
        let (min, max) = (|a: f64, b: f64| if a < b { a } else { b }, |a: f64, b: f64| if a > b { a } else { b });
        move |bounds, limit| {
            let (a, b) = ((from_parry(bounds.mins) - from) * inverse, (from_parry(bounds.maxs) - from) * inverse);
            let enter = max(max(min(a.x, b.x), min(a.y, b.y)), max(min(a.z, b.z), 0.0));
            let leave = min(min(max(a.x, b.x), max(a.y, b.y)), min(max(a.z, b.z), limit));
            if enter <= leave { enter } else { f64::MAX }
        }
    }
}
