//! The level and the colliders around one mover, as facets.

use smallvec::SmallVec;
use worldcast::Entity;
use worldcast::glam::DVec3;
use worldcast_systems::bodies::Transform;

use super::facet::{Capsule, Contact, Facet, SKIN};
use crate::Level;
use crate::collider::{Form, Volume};
use crate::frame::{BOX_TRIANGLES, aabb, bounds, corners, rotate, to_local, to_world};

/// How much more than is asked for is gathered, so that one search usually serves a whole step.
const SPARE: DVec3 = DVec3::new(0.35, 0.65, 0.35);

/// An entity that is in a mover's way, with y up.
pub(crate) struct Obstacle {
    pub entity: Entity,
    form: Form,
    /// That of the form's centre.
    pose: Transform,
}

impl Obstacle {
    pub fn new(entity: Entity, volume: Volume, pose: &Transform) -> Self {
        Self { entity, form: volume.form, pose: Transform { position: to_world(pose, volume.offset), ..*pose } }
    }

    /// If this is a box that has `point` inside it, the shortest way out.
    fn way_out(&self, point: DVec3) -> Option<(DVec3, f64)> {
        let Form::Box { half_size } = self.form else { return None };
        let local = to_local(&self.pose, point);
        let depths = half_size - local.abs();
        let axis = depths.min_position();
        let outward = DVec3::AXES[axis] * if local[axis] < 0.0 { -1.0 } else { 1.0 };
        (depths[axis] > 0.0).then(|| (rotate(self.pose.rotation, outward), depths[axis]))
    }

    fn add_facets(&self, min: DVec3, max: DVec3, facets: &mut Vec<Facet>) {
        let mut add = |local: [DVec3; 3], radius| {
            facets.push(Facet::new(local.map(|corner| to_world(&self.pose, corner)), radius, Some(self.entity)));
        };
        match &self.form {
            &Form::Capsule { half_axis, radius } => add([-half_axis, half_axis, half_axis], radius),
            &Form::Box { half_size } => {
                let corners = corners(-half_size, half_size);
                BOX_TRIANGLES.iter().for_each(|triangle| add(triangle.map(|at| corners[at]), 0.0));
            }
            Form::Mesh(mesh) => {
                let (min, max) = bounds(corners(min, max).map(|corner| to_local(&self.pose, corner)));
                triangles_in(mesh, min - SKIN, max + SKIN).for_each(|triangle| add(triangle, 0.0));
            }
        }
    }
}

/// In the order of the file, since the first of two equal hits counts.
fn triangles_in(level: &Level, min: DVec3, max: DVec3) -> impl Iterator<Item = [DVec3; 3]> {
    let mut indices: SmallVec<[u32; 128]> = level.mesh().bvh().intersect_aabb(&aabb(min, max)).collect();
    indices.sort_unstable();
    indices.into_iter().map(|index| level.triangle(index))
}

/// Where a sweep has stopped.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    /// Of the motion.
    pub share: f64,
    pub normal: DVec3,
    /// The height of the highest point of the facet.
    pub top: f64,
    pub entity: Option<Entity>,
}

/// All that one mover can collide with in one step.
pub(crate) struct Obstacles<'a> {
    level: Option<&'a Level>,
    colliders: Vec<Obstacle>,
    /// Every facet that reaches into `gathered`, and perhaps others.
    facets: Vec<Facet>,
    gathered: (DVec3, DVec3),
}

impl<'a> Obstacles<'a> {
    pub fn new(level: Option<&'a Level>, colliders: Vec<Obstacle>) -> Self {
        Self { level, colliders, facets: Vec::new(), gathered: (DVec3::MAX, DVec3::MIN) }
    }

    /// Drops the boxes that have `point` inside them, whose sides would hold a mover in. Returns the way out of the first.
    pub(super) fn drop_boxes_around(&mut self, point: DVec3) -> Option<(DVec3, f64)> {
        let way = self.colliders.iter().find_map(|collider| collider.way_out(point))?;
        self.colliders.retain(|collider| collider.way_out(point).is_none());
        self.gathered = (DVec3::MAX, DVec3::MIN);
        Some(way)
    }

    /// The facets that the capsule may come within `gap` of during a `motion`.
    fn near(&mut self, capsule: &Capsule, motion: DVec3, gap: f64) -> impl Iterator<Item = &Facet> {
        let reach = capsule.radius + gap;
        let min = capsule.a.min(capsule.b) + motion.min(DVec3::ZERO) - reach;
        let max = capsule.a.max(capsule.b) + motion.max(DVec3::ZERO) + reach;
        if min.cmplt(self.gathered.0).any() || max.cmpgt(self.gathered.1).any() {
            self.gather(min - SPARE, max + SPARE);
        }
        let in_box = move |facet: &&Facet| facet.min.cmple(max).all() && facet.max.cmpge(min).all();
        self.facets.iter().filter(in_box).filter(move |facet| !facet.is_clear_of(capsule, motion, gap))
    }

    fn gather(&mut self, min: DVec3, max: DVec3) {
        self.gathered = (min, max);
        self.facets.clear();
        if let Some(level) = self.level {
            self.facets.extend(triangles_in(level, min, max).map(|corners| Facet::new(corners, 0.0, None)));
        }
        self.colliders.iter().for_each(|collider| collider.add_facets(min, max, &mut self.facets));
    }

    /// The first thing that the capsule meets in a `motion`.
    pub(super) fn sweep(&mut self, capsule: &Capsule, motion: DVec3) -> Option<Touch> {
        let mut first: Option<Touch> = None;
        for facet in self.near(capsule, motion, -SKIN) {
            if let Some((share, normal)) = facet.sweep(capsule, motion, first.map_or(1.0, |touch| touch.share))
                && first.is_none_or(|touch| share < touch.share)
            {
                first = Some(Touch { share, normal, top: facet.max.y, entity: facet.entity });
            }
        }
        first
    }

    /// The facets that are less than `gap` from the capsule.
    pub(super) fn contacts(&mut self, capsule: &Capsule, gap: f64) -> impl Iterator<Item = (&Facet, Contact)> {
        let all = self.near(capsule, DVec3::ZERO, gap).map(|facet| (facet, facet.contact(capsule)));
        all.filter(move |(_, contact)| contact.gap < gap)
    }
}
