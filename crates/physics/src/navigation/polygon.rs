//! One convex piece of a navmesh, with y up.

use smallvec::SmallVec;
use worldcast::glam::{DVec2, DVec3, Vec3Swizzles};

/// What lies beyond an edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Beyond {
    Wall,
    /// The polygon of the same tile that has this index.
    Polygon(u16),
    /// The tile that is so many columns and rows away.
    Tile(i8, i8),
}

pub(super) struct Polygon {
    /// The inside is to the [left](left_of) of each edge.
    pub corners: SmallVec<[DVec3; 6]>,
    /// For the edge that starts at each corner.
    pub beyond: SmallVec<[Beyond; 6]>,
    /// Triangles that follow the ground more closely than the corners do.
    pub surface: Box<[[DVec3; 3]]>,
    pub min: DVec3,
    pub max: DVec3,
}

/// Positive if `point` is on one side of the line from `from` through `to`, which is called its left, as seen from above.
#[inline]
pub(super) fn left_of(from: DVec3, to: DVec3, point: DVec3) -> f64 {
    (to - from).xz().perp_dot((point - from).xz())
}

/// The point of the line from `a` to `b` that is nearest to `point`, as seen from above.
#[inline]
pub(super) fn nearest_on_edge(a: DVec3, b: DVec3, point: DVec2) -> DVec3 {
    let edge = (b - a).xz();
    a + (b - a) * ((point - a.xz()).dot(edge) / edge.length_squared().max(1e-18)).clamp(0.0, 1.0)
}

impl Polygon {
    pub fn edge(&self, at: usize) -> (DVec3, DVec3) {
        (self.corners[at], self.corners[if at + 1 == self.corners.len() { 0 } else { at + 1 }])
    }

    fn edges(&self) -> impl Iterator<Item = (DVec3, DVec3)> {
        (0..self.corners.len()).map(|at| self.edge(at))
    }

    pub fn centre(&self) -> DVec3 {
        let centre = self.corners.iter().sum::<DVec3>() / self.corners.len() as f64;
        centre.with_y(self.height_at(centre.xz()))
    }

    /// As seen from above.
    pub fn area(&self) -> f64 {
        self.edges().map(|(a, b)| left_of(self.corners[0], a, b)).sum::<f64>() / 2.0
    }

    /// As seen from above.
    pub fn contains(&self, point: DVec3) -> bool {
        self.edges().all(|(a, b)| left_of(a, b, point) >= 0.0)
    }

    /// Its point that is nearest to another, as seen from above.
    pub fn nearest(&self, point: DVec3) -> DVec2 {
        if self.contains(point) {
            return point.xz();
        }
        let on_edges = self.edges().map(|(a, b)| nearest_on_edge(a, b, point.xz()).xz());
        on_edges
            .min_by(|a, b| a.distance_squared(point.xz()).total_cmp(&b.distance_squared(point.xz())))
            .unwrap_or_default()
    }

    /// About how high the ground is at one of its points.
    pub fn height_at(&self, point: DVec2) -> f64 {
        // Rounding may leave a point on an edge just outside every triangle, so the one that it is least outside counts.
        let mut best = (f64::MIN, self.corners[0].y);
        for &[a, b, c] in &self.surface {
            let (at, area) = (DVec3::new(point.x, 0.0, point.y), left_of(a, b, c));
            let weights = DVec3::new(left_of(b, c, at), left_of(c, a, at), left_of(a, b, at)) / area;
            if area.abs() > 1e-9 && weights.min_element() > best.0 {
                best = (weights.min_element(), weights.dot(DVec3::new(a.y, b.y, c.y)));
                if best.0 >= 0.0 {
                    break;
                }
            }
        }
        best.1.clamp(self.min.y, self.max.y)
    }
}
