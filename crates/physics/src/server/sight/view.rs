//! Whether one figure could see another, by a few rays between them.

use worldcast::glam::{DVec3, Vec3Swizzles};

use super::bundle::{Bundle, Occluder};
use super::figure::{Figure, Side};
use super::screens::Screens;
use crate::server::ray::Ray;

/// The directions from a viewer for each of which triangles are remembered, and how many are.
const SECTORS: usize = 32;
const REMEMBERED: usize = 16;
/// How far a viewer may go from the origin of what it remembers, before 32-bit floats get too coarse.
const MAX_DRIFT: f64 = 250.0;

/// One client's lines of sight. Most are blocked by a triangle that has just blocked another, so those are tried first.
#[derive(Default)]
pub(super) struct View {
    /// For each sector, the most useful first.
    occluders: Box<[[Occluder; REMEMBERED]; SECTORS]>,
    origin: DVec3,
}

/// Which sector a direction lies in, counted from x towards z. They are only about even, which spares an arctangent.
fn sector(way: DVec3) -> usize {
    let share = way.z / (way.xz().abs().element_sum() + 1e-12);
    let quarters = if way.x < 0.0 { 2.0 - share } else { 4.0 + share };
    (quarters * (SECTORS / 4) as f64) as usize % SECTORS
}

impl View {
    /// Which ray between two figures is open, if there is a line of sight now or may be soon. `last` was, the time before.
    pub fn open_ray(&mut self, own: &Figure, other: &Figure, last: Option<u8>, screens: &Screens) -> Option<u8> {
        if own.eye.distance_squared(self.origin) > MAX_DRIFT * MAX_DRIFT {
            (self.origin, *self.occluders) = (own.eye, Default::default());
        }
        let sector = sector(other.eye - own.eye);
        let ahead = (sector + SECTORS / 16) / (SECTORS / 8) % 8;
        let (starts, ends) = (&own.ends(ahead, Side::Viewer), &other.ends(ahead, Side::Target));
        let bundle =
            Bundle::new(((own.eye - self.origin).as_vec3(), starts), ((other.eye - self.origin).as_vec3(), ends));
        let (known, mut open) = (&mut self.occluders[sector], u8::MAX);
        // Returns the rays that are blocked by what blocks this one.
        let cast = |at: u8, known: &mut [Occluder; REMEMBERED]| {
            let ray = &Ray::between(own.eye + starts.offset(at.into()), other.eye + ends.offset(at.into()));
            let Some(triangle) = screens.scene.level().and_then(|level| level.rays().any_hit(ray, 1.0)) else {
                return screens.collider_hit(ray, 1.0).map(|_| 1 << at);
            };
            known[REMEMBERED / 4..].rotate_right(1);
            known[REMEMBERED / 4] = Occluder::new(triangle, self.origin);
            Some(1 << at | known[REMEMBERED / 4].blocks(&bundle))
        };
        if let Some(at) = last {
            let Some(blocked) = cast(at, known) else { return last };
            open &= !blocked;
        }
        for at in 0..REMEMBERED {
            let blocked = known[at].blocks(&bundle) & open;
            if blocked != 0 {
                known.swap(at, at / 2);
                open &= !blocked;
                if open == 0 {
                    return None;
                }
            }
        }
        while open != 0 {
            let at = open.trailing_zeros() as u8;
            let Some(blocked) = cast(at, known) else { return Some(at) };
            open &= !blocked;
        }
        None
    }
}
