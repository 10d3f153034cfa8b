//! What blocks a line of sight: the level, and the colliders that are opaque.

use worldcast::{Entity, Server};

use crate::frame::to_parry;
use crate::server::ray::Ray;
use crate::server::scene::{Group, Scene, Solid, is_part_of};

#[derive(Clone, Copy)]
pub(super) struct Screens<'a> {
    pub server: &'a Server,
    pub scene: &'a Scene,
    /// Whether any collider is opaque.
    pub has_opaque: bool,
    /// Those who look and are looked at. What they carry, or are carried by, hides nothing from them.
    pub ends: [Option<Entity>; 2],
}

impl Screens<'_> {
    /// The `t`, up to `limit`, at which a ray first meets an opaque collider.
    pub fn collider_hit(&self, ray: &Ray, limit: f64) -> Option<f64> {
        if !self.has_opaque {
            return None;
        }
        let (entry, cast) = (&ray.entry(), parry3d_f64::query::Ray::new(to_parry(ray.from), to_parry(ray.way)));
        let is_joined = |a, b| is_part_of(self.server, a, b) || is_part_of(self.server, b, a);
        let hides =
            |it: &&Solid| it.nature.is_opaque && !self.ends.iter().flatten().any(|&end| is_joined(end, it.entity));
        let crossed = self.scene.search(Group::Things, |bounds| entry(bounds, limit) <= limit).filter(hides);
        crossed.filter_map(|it| it.shape.cast_ray(&it.placed(), &cast, limit, true)).reduce(f64::min)
    }

    /// The `t` at which a ray first meets the level or an opaque collider, or else `limit`.
    pub fn free(&self, ray: &Ray, limit: f64) -> f64 {
        let limit = self.scene.level().and_then(|level| level.rays().first_hit(ray, limit)).map_or(limit, |hit| hit.1);
        self.collider_hit(ray, limit).unwrap_or(limit)
    }
}
