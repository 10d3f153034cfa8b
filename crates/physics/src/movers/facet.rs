//! The one shape that movers collide with, and its distance from a capsule.

use worldcast::Entity;
use worldcast::glam::DVec3;

/// How deep a sweep may sink into a surface. Without some, rounding would stop a mover that slides along one.
pub(super) const SKIN: f64 = 0.0005;
/// A gap this small counts as touching.
const TOUCH: f64 = 1e-5;
const MAX_ADVANCES: usize = 16;

/// A triangle, or with a radius and no area, a capsule or a sphere. Both of its sides are solid.
pub(super) struct Facet {
    corners: [DVec3; 3],
    radius: f64,
    /// Zero if it has no area.
    pub normal: DVec3,
    pub min: DVec3,
    pub max: DVec3,
    /// Absent for the level.
    pub entity: Option<Entity>,
}

/// All points within `radius` of the line from `a` to `b`.
#[derive(Clone, Copy)]
pub(super) struct Capsule {
    pub a: DVec3,
    pub b: DVec3,
    pub radius: f64,
}

/// How far a capsule is from a facet, which is negative if they overlap, and the way from the facet to the capsule.
pub(super) struct Contact {
    pub gap: f64,
    pub normal: DVec3,
}

impl Facet {
    pub fn new(corners: [DVec3; 3], radius: f64, entity: Option<Entity>) -> Self {
        let [a, b, c] = corners;
        let cross = (b - a).cross(c - a);
        let length = cross.length();
        let normal = if length > 1e-12 { cross / length } else { DVec3::ZERO };
        Self { corners, radius, normal, min: a.min(b).min(c) - radius, max: a.max(b).max(c) + radius, entity }
    }

    /// Whether the capsule stays at least `gap` from the facet's plane all through a `motion`.
    #[inline]
    pub fn is_clear_of(&self, capsule: &Capsule, motion: DVec3, gap: f64) -> bool {
        let (a, b) = (self.height(capsule.a), self.height(capsule.b));
        let (rise, least) = (self.normal.dot(motion), capsule.radius + gap);
        a.min(b) + rise.min(0.0) >= least || a.max(b) + rise.max(0.0) <= -least
    }

    #[inline]
    fn height(&self, point: DVec3) -> f64 {
        self.normal.dot(point - self.corners[0])
    }

    /// Whether a point is straight above or below the triangle.
    fn covers(&self, point: DVec3) -> bool {
        let [a, b, c] = self.corners;
        let is_left = |from: DVec3, to: DVec3| (to - from).cross(point - from).dot(self.normal) >= 0.0;
        self.normal != DVec3::ZERO && is_left(a, b) && is_left(b, c) && is_left(c, a)
    }

    pub fn contact(&self, capsule: &Capsule) -> Contact {
        let (a, b) = (self.height(capsule.a), self.height(capsule.b));
        // A capsule that the triangle cuts through belongs on the side that has its middle, or else above.
        let side = if a + b > 0.0 || (a + b == 0.0 && self.normal.y >= 0.0) { 1.0 } else { -1.0 };
        let (nearest, height) = if a * side <= b * side { (capsule.a, a * side) } else { (capsule.b, b * side) };
        let over = if height < 0.0 { capsule.a + (capsule.b - capsule.a) * (a / (a - b)) } else { nearest };
        let radii = capsule.radius + self.radius;
        if self.covers(over) {
            return Contact { gap: height - radii, normal: self.normal * side };
        }
        let mut shortest = (DVec3::ZERO, f64::INFINITY);
        for edge in 0..3 {
            let way = shortest_way(self.corners[edge], self.corners[(edge + 1) % 3], capsule.a, capsule.b);
            if way.dot(way) < shortest.1 {
                shortest = (way, way.dot(way));
            }
        }
        let distance = shortest.1.sqrt();
        let fallback = if self.normal == DVec3::ZERO { DVec3::X } else { self.normal * side };
        Contact { gap: distance - radii, normal: if distance > 1e-9 { shortest.0 / distance } else { fallback } }
    }

    /// The share of `motion`, below `limit`, after which the capsule touches the facet, and the normal there.
    ///
    /// The gap between two convex shapes is a convex function of time, so it never closes faster than it does now. Each
    /// advance is therefore safe, and so is any motion that does not close it at the start, even from an overlap.
    pub fn sweep(&self, capsule: &Capsule, motion: DVec3, limit: f64) -> Option<(f64, DVec3)> {
        let (mut share, mut advances) = (0.0, 0);
        loop {
            let moved = motion * share;
            let Contact { gap, normal } =
                self.contact(&Capsule { a: capsule.a + moved, b: capsule.b + moved, ..*capsule });
            let closing = -normal.dot(motion);
            if closing <= 1e-9 || gap - closing * (limit - share) >= -SKIN {
                return None;
            } else if gap <= TOUCH || advances == MAX_ADVANCES {
                return Some((share, normal));
            }
            (share, advances) = (share + gap / closing, advances + 1);
        }
    }
}

/// The shortest way from the line between `a` and `b` to that between `c` and `d`. Either may have no length.
fn shortest_way(a: DVec3, b: DVec3, c: DVec3, d: DVec3) -> DVec3 {
    let (first, second, between) = (b - a, d - c, c - a);
    let (first_squared, second_squared, both) = (first.dot(first), second.dot(second), first.dot(second));
    let (along_first, along_second) = (first.dot(between), second.dot(between));
    let share = |part: f64, whole: f64| if whole > 1e-18 { (part / whole).clamp(0.0, 1.0) } else { 0.0 };
    let guess = share(along_first * second_squared - along_second * both, first_squared * second_squared - both * both);
    let on_second = share(guess * both - along_second, second_squared);
    let on_first = share(on_second * both + along_first, first_squared);
    between + second * on_second - first * on_first
}
