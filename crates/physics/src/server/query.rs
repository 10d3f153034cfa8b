//! Rays, sweeps and overlaps, now or as a client showed the world.

use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::math::Pose;
use parry3d_f64::query::{self, ShapeCastOptions};
use parry3d_f64::shape::{Shape, SharedShape};
use smallvec::SmallVec;
use worldcast::glam::DVec3;
use worldcast::{Entity, Error, Result, Rewind, Server};
use worldcast_systems::bodies::{self, Transform};

use super::Physics;
use super::ray::Ray;
use super::scene::{Group, Role, Scene, Solid, Writer, is_part_of, place, shape_of};
use crate::Collider;
use crate::collider::{Layers, Volume};
use crate::frame::{from_parry, to_parry};

/// How far from the origin a query may be, and how far it may reach.
const MAX_DISTANCE: f64 = 1e9;

/// What can be queried: a [`Server`] for the world as it is, or a [`Rewind`] for the world as one client showed it.
///
/// A rewind has the level, each entity that the client showed where it showed it, and any scenery that has stood still
/// since, even if the client is not sent it. It never has an entity that has despawned.
pub trait Queried: sealed::Parts {}

mod sealed {
    pub trait Parts {
        fn parts(&self) -> (&worldcast::Server, Option<&worldcast::Rewind<'_>>);
    }
}

impl Queried for Server {}
impl Queried for Rewind<'_> {}

impl sealed::Parts for Server {
    fn parts(&self) -> (&Server, Option<&Rewind<'_>>) {
        (self, None)
    }
}

impl sealed::Parts for Rewind<'_> {
    fn parts(&self) -> (&Server, Option<&Rewind<'_>>) {
        (self.server(), Some(self))
    }
}

/// What a query may find. By default that is the level, and everything with a shape but triggers.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Filter {
    skipped_layers: u32,
    ignored: SmallVec<[Entity; 2]>,
    triggers: bool,
}

impl Filter {
    /// Finds only what is on the layers whose bits are set. The level is on layer 0.
    pub fn layers(self, layers: u32) -> Self {
        Self { skipped_layers: !layers, ..self }
    }

    /// Passes through an entity, and through whatever is attached to it. Call it again for another.
    pub fn ignore(mut self, entity: Entity) -> Self {
        self.ignored.push(entity);
        self
    }

    /// Finds triggers too.
    pub fn triggers(self) -> Self {
        Self { triggers: true, ..self }
    }

    fn admits(&self, server: &Server, solid: &Solid) -> bool {
        self.skipped_layers & solid.nature.volume.layers.bit() == 0
            && (self.triggers || solid.nature.group != Group::Triggers)
            && !self.ignored.iter().any(|&root| is_part_of(server, solid.entity, root))
    }
}

/// The first thing that a ray or a sweep has met.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// How far it had gone. That is 0 if it started inside something.
    pub distance: f64,
    /// The point that it touched.
    pub position: DVec3,
    /// The surface's normal there, on the side that it came from.
    pub normal: DVec3,
    /// What it met, unless that is the level.
    pub entity: Option<Entity>,
}

/// What a shape overlaps.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overlap {
    /// In ascending order.
    pub entities: Vec<Entity>,
    /// Whether it touches a triangle of the level.
    pub level: bool,
}

/// One query's view of the scene, with y up.
struct Search<'a> {
    server: &'a Server,
    rewind: Option<&'a Rewind<'a>>,
    scene: &'a Scene,
    filter: &'a Filter,
}

impl Search<'_> {
    fn run<T>(world: &impl Queried, filter: &Filter, job: impl FnOnce(&Search) -> Result<T>) -> Result<T> {
        let (server, rewind) = world.parts();
        let done = Physics::read(server, |physics| {
            physics.scene.sync(server, Writer::Game);
            job(&Search { server, rewind, scene: &physics.scene, filter })
        });
        done.unwrap_or_else(|| {
            Err(Error::Invalid("the physics have not started: call `physics::prepare` first".into()))
        })
    }

    fn level(&self) -> Option<&crate::Level> {
        self.scene.level().filter(|_| self.filter.skipped_layers & Layers::LEVEL.bit() == 0)
    }

    /// Visits each solid whose bounds may pass the test, with its shape and its pose at the time of the search.
    fn each_solid(&self, reaches: impl Fn(&Aabb) -> bool + Copy, mut visit: impl FnMut(Entity, &dyn Shape, &Pose)) {
        let groups =
            [Group::Things, Group::Actors, Group::Triggers].into_iter().take(2 + usize::from(self.filter.triggers));
        let is_admitted = |solid: &&Solid| self.filter.admits(self.server, solid);
        let is_as_shown = |solid: &&Solid| {
            self.rewind.is_none_or(|rewind| {
                solid.trail.is_none() && (solid.nature.role == Role::Scenery || rewind.contains(solid.entity))
            })
        };
        for solid in groups.flat_map(|group| self.scene.search(group, reaches)).filter(is_as_shown).filter(is_admitted)
        {
            visit(solid.entity, &*solid.shape, &solid.placed());
        }
        let Some(rewind) = self.rewind else { return };
        let has_passed = |solid: &&Solid| solid.trail.is_some_and(|[last, earlier]| reaches(&last.merged(&earlier)));
        for solid @ &Solid { entity, .. } in self.scene.trailing().filter(has_passed).filter(is_admitted) {
            if solid.nature.role == Role::Scenery && solid.changed < rewind.time().tick() && !rewind.contains(entity) {
                visit(entity, &*solid.shape, &solid.placed());
            }
            let volume = Volume::of(rewind, entity, self.scene.frame, &|path| self.scene.mesh(path));
            if let Some((volume, pose)) = volume.zip(bodies::pose(rewind, entity)) {
                visit(entity, &*shape_of(&volume.form), &place(&volume, &self.scene.frame.import_pose(pose)));
            }
        }
    }

    /// A ray of unit length.
    fn ray(&self, from: DVec3, direction: DVec3, range: f64) -> Result<Ray> {
        let refuse = |problem: String| Err(Error::Invalid(problem));
        match direction.try_normalize() {
            _ if !is_in_reach(from) => refuse(format!("a query starts at a finite point, not at {from}")),
            _ if range.is_nan() || range < 0.0 => refuse(format!("a range is 0 or more, not {range}")),
            None => refuse(format!("a direction is finite and not zero, unlike {direction}")),
            Some(way) => Ok(Ray { from: self.scene.frame.import(from), way: self.scene.frame.import(way) }),
        }
    }

    fn probe(&self, shape: &Collider, pose: &Transform) -> Result<(SharedShape, Pose)> {
        let lengths = shape.size.to_array().into_iter().chain([shape.radius, shape.height]);
        if !lengths.into_iter().all(|length| length > 0.0 && length <= MAX_DISTANCE) || !is_in_reach(shape.offset) {
            return Err(Error::Invalid("a shape's lengths are finite and above 0".into()));
        } else if !is_in_reach(pose.position) || !pose.rotation.normalize().is_finite() {
            return Err(Error::Invalid(format!("a query needs a finite pose, unlike {pose:?}")));
        }
        let volume = Volume::of_collider(shape, self.scene.frame, &|_| None);
        let volume = volume.ok_or_else(|| Error::Invalid("a query's shape is a box, a sphere or a capsule".into()))?;
        let pose = Transform { rotation: pose.rotation.normalize(), ..*pose };
        Ok((shape_of(&volume.form), place(&volume, &self.scene.frame.import_pose(pose))))
    }

    fn export(&self, hit: Hit, ray: &Ray) -> Hit {
        let normal = hit.normal.try_normalize().unwrap_or(-ray.way);
        let normal = if normal.dot(ray.way) > 0.0 { -normal } else { normal };
        Hit { position: self.scene.frame.export(hit.position), normal: self.scene.frame.export(normal) + 0.0, ..hit }
    }
}

fn is_in_reach(point: DVec3) -> bool {
    point.abs().cmple(DVec3::splat(MAX_DISTANCE)).all()
}

/// Of two that are as near, the level counts, and then the lower entity.
fn keep_nearer(nearest: &mut Option<Hit>, hit: Hit) {
    if nearest.is_none_or(|known| (hit.distance, hit.entity) < (known.distance, known.entity)) {
        *nearest = Some(hit);
    }
}

/// The first thing that a ray meets within `range`. It sees writes at once.
///
/// ```
/// use worldcast::{Schema, Server};
/// use worldcast_physics::{self as physics, Collider, Filter};
/// use worldcast_systems::bodies::Transform;
///
/// let mut server = Server::new(physics::declare(Schema::builder()).build()?);
/// physics::prepare(&mut server)?;
/// let ball = server.spawn((Transform::at([10.0, 0.0, 0.0]), Collider::sphere(1.0)))?;
/// let hit = physics::raycast(&server, [0.0; 3], [1.0, 0.0, 0.0], 50.0, &Filter::default())?.unwrap();
/// assert_eq!((hit.entity, hit.distance), (Some(ball), 9.0));
/// # Ok::<(), worldcast::Error>(())
/// ```
pub fn raycast(
    world: &impl Queried,
    from: impl Into<DVec3>,
    direction: impl Into<DVec3>,
    range: f64,
    filter: &Filter,
) -> Result<Option<Hit>> {
    Search::run(world, filter, |search| {
        let (ray, range) = (search.ray(from.into(), direction.into(), range)?, range.min(MAX_DISTANCE));
        let hit = |distance, normal, entity| Hit { distance, position: ray.from + ray.way * distance, normal, entity };
        let mut nearest = search.level().and_then(|level| {
            let ([a, b, c], distance) = level.rays().first_hit(&ray, range)?;
            Some(hit(distance, (b - a).cross(c - a), None))
        });
        let (range, entry) = (nearest.map_or(range, |hit| hit.distance), &ray.entry());
        let cast = query::Ray::new(to_parry(ray.from), to_parry(ray.way));
        search.each_solid(
            |bounds| entry(bounds, range) <= range,
            |entity, shape, pose| {
                if let Some(met) = shape.cast_ray_and_get_normal(pose, &cast, range, true) {
                    keep_nearer(&mut nearest, hit(met.time_of_impact, from_parry(met.normal), Some(entity)));
                }
            },
        );
        Ok(nearest.map(|hit| search.export(hit, &ray)))
    })
}

/// The first thing that a box, a sphere or a capsule meets as it moves up to `range` from a pose. What it starts in or
/// touches counts only if it moves further in.
pub fn sweep(
    world: &impl Queried,
    shape: &Collider,
    from: Transform,
    direction: impl Into<DVec3>,
    range: f64,
    filter: &Filter,
) -> Result<Option<Hit>> {
    Search::run(world, filter, |search| {
        let (probe, start) = search.probe(shape, &from)?;
        let (mut ray, range) = (search.ray(from.position, direction.into(), range)?, range.min(MAX_DISTANCE));
        let bounds = probe.compute_aabb(&start);
        ray.from = from_parry(bounds.center());
        let options =
            ShapeCastOptions { max_time_of_impact: range, stop_at_penetration: false, ..ShapeCastOptions::default() };
        let cast = |entity, shape: &dyn Shape, pose: &Pose| {
            let met = query::cast_shapes(pose, Default::default(), shape, &start, to_parry(ray.way), &*probe, options)
                .ok()??;
            let (position, normal) = (from_parry(*pose * met.witness1), from_parry(pose.rotation * met.normal1));
            Some(Hit { distance: met.time_of_impact, position, normal, entity })
        };
        let mut nearest = search.level().and_then(|level| cast(None, &**level.mesh(), &Pose::IDENTITY));
        let (range, entry, half) = (nearest.map_or(range, |hit| hit.distance), &ray.entry(), bounds.half_extents());
        search.each_solid(
            |other| entry(&Aabb::new(other.mins - half, other.maxs + half), range) <= range,
            |entity, shape, pose| {
                cast(Some(entity), shape, pose).into_iter().for_each(|hit| keep_nearer(&mut nearest, hit));
            },
        );
        Ok(nearest.map(|hit| search.export(hit, &ray)))
    })
}

/// All that a box, a sphere or a capsule overlaps at a pose. A mesh is hollow, so what is wholly inside one does not.
pub fn overlap(world: &impl Queried, shape: &Collider, at: Transform, filter: &Filter) -> Result<Overlap> {
    Search::run(world, filter, |search| {
        let (probe, start) = search.probe(shape, &at)?;
        let (bounds, mut entities) = (probe.compute_aabb(&start), Vec::new());
        search.each_solid(
            |other| other.intersects(&bounds),
            |entity, shape, pose| {
                entities.extend(intersect((&*probe, &start), (shape, pose)).then_some(entity));
            },
        );
        entities.sort_unstable();
        let level =
            search.level().is_some_and(|level| intersect((&*probe, &start), (&**level.mesh(), &Pose::IDENTITY)));
        Ok(Overlap { entities, level })
    })
}

pub(super) fn intersect(a: (&dyn Shape, &Pose), b: (&dyn Shape, &Pose)) -> bool {
    query::intersection_test(a.1, a.0, b.1, b.0).is_ok_and(|test| test.intersecting)
}
