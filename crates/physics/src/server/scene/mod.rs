//! The level, and every entity that has a shape, indexed by place. It follows what is written.

mod solid;

use std::collections::BTreeMap;
use std::sync::Arc;

use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::partitioning::Bvh;
use rustc_hash::{FxHashMap, FxHashSet};
use worldcast::glam::DVec3;
use worldcast::systems::Feed;
use worldcast::{Component, ComponentId, Entity, Error, Result, Server};
use worldcast_systems::Fault;
use worldcast_systems::bodies::{self, Attachment, Transform};

use self::solid::Nature;
pub(crate) use self::solid::{Group, Role, Solid, carrier, is_part_of, place, refusal, shape_of};
use super::feed;
use crate::collider::Volume;
use crate::frame::Frame;
use crate::{Agent, Car, Character, Collider, Level, RigidBody};

/// How far below the level's lowest point a thing has fallen out of it.
const FALL_DEPTH: f64 = 50.0;
/// How far a solid may move before it is filed afresh.
const SLACK: f64 = 0.5;

const ROLES: [(&str, Role); 4] = [
    (Character::NAME, Role::Character),
    (Car::NAME, Role::Car),
    (Agent::NAME, Role::Agent),
    (RigidBody::NAME, Role::RigidBody),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writer {
    Game,
    Physics,
}

/// A solid has appeared, moved, been written, or gone.
pub(crate) struct Change {
    pub entity: Entity,
    pub writer: Writer,
    /// Where it was, unless it is new.
    pub before: Option<Aabb>,
    /// Whether it has appeared, gone, or has another nature.
    pub is_reshaped: bool,
    pub is_moved: bool,
    /// Whether it is in this group, or was.
    pub is_thing: bool,
    pub is_opaque: bool,
    pub has_fallen: bool,
}

pub(crate) struct Scene {
    pub frame: Frame,
    level: Option<Level>,
    level_version: u64,
    meshes: BTreeMap<Arc<str>, Level>,
    /// By the entity's index, which is also its leaf's in the tree of its group.
    solids: FxHashMap<u32, Solid>,
    trees: [Bvh; 3],
    /// A bit for each layer that an actor has been on.
    pub actor_layers: u32,
    /// The solids that have a trail.
    trailing: FxHashSet<u32>,
    shapes_written: Feed,
    poses_written: Feed,
    roles: [Option<ComponentId>; 4],
    attachment: Option<ComponentId>,
    changes: Vec<Change>,
    fault: Option<Error>,
}

impl Scene {
    pub fn new(server: &mut Server) -> Self {
        let id = |name| server.schema().component(name).map(|component| component.id());
        Self {
            frame: server.up().into(),
            level: None,
            level_version: 0,
            meshes: BTreeMap::new(),
            solids: FxHashMap::default(),
            trees: Default::default(),
            actor_layers: 0,
            trailing: FxHashSet::default(),
            roles: ROLES.map(|role| id(role.0)),
            attachment: id(Attachment::NAME),
            shapes_written: feed(
                server,
                &[Collider::NAME, RigidBody::NAME, Character::NAME, Car::NAME, Agent::NAME, Attachment::NAME],
            ),
            // The second is where an attached entity has been carried to.
            poses_written: feed(server, &[Transform::NAME, "Carried"]),
            changes: Vec::new(),
            fault: None,
        }
    }

    pub fn level(&self) -> Option<&Level> {
        self.level.as_ref()
    }

    pub fn set_level(&mut self, level: Level) {
        (self.level, self.level_version) = (Some(level), self.level_version + 1);
    }

    /// Counts the levels that it has had.
    pub fn level_version(&self) -> u64 {
        self.level_version
    }

    pub fn meshes(&self) -> impl Iterator<Item = &Level> {
        self.meshes.values()
    }

    pub fn mesh(&self, path: &str) -> Option<Level> {
        self.meshes.get(path).cloned()
    }

    pub fn add_mesh(&mut self, mesh: Level) -> Result<()> {
        let file = mesh.file().ok_or_else(|| Error::Invalid("a collider's mesh must come from one file".into()))?;
        let known = self.meshes.entry(file.file.path.clone()).or_insert_with(|| mesh.clone());
        let refusal = || Error::Invalid(format!("the zone already has another mesh at `{}`", file.file.path));
        (known.file() == Some(file)).then_some(()).ok_or_else(refusal)
    }

    pub fn solid(&self, entity: Entity) -> Option<&Solid> {
        self.solids.get(&(entity.index() as u32)).filter(|solid| solid.entity == entity)
    }

    /// Where any entity is, with y up, whether or not it has a shape.
    pub fn position(&self, server: &Server, entity: Entity) -> Option<DVec3> {
        let of_solid = self.solid(entity).map(|solid| solid.pose.position);
        of_solid.or_else(|| Some(self.frame.import(server.position(entity)?.as_dvec3())))
    }

    /// In no particular order.
    pub fn solids(&self) -> impl Iterator<Item = &Solid> {
        self.solids.values()
    }

    /// The solids that have appeared, moved or changed within reach of a rewind.
    pub fn trailing(&self) -> impl Iterator<Item = &Solid> {
        self.trailing.iter().map(|index| &self.solids[index])
    }

    pub fn is_empty(&self, group: Group) -> bool {
        self.trees[group as usize].is_empty()
    }

    /// The solids of a group whose bounds pass a test. It must pass for any box that holds one for which it passes.
    pub fn search(&self, group: Group, reaches: impl Fn(&Aabb) -> bool + Copy) -> impl Iterator<Item = &Solid> {
        let leaves = self.trees[group as usize].leaves(move |node| reaches(&node.aabb()));
        leaves.map(|index| &self.solids[&index]).filter(move |solid| reaches(&solid.bounds))
    }

    pub fn within(&self, group: Group, bounds: Aabb) -> impl Iterator<Item = &Solid> {
        self.search(group, move |other| other.intersects(&bounds))
    }

    /// Takes in all that has been written since it last did.
    pub fn sync(&mut self, server: &Server, writer: Writer) {
        for entity in server.take_written(self.shapes_written) {
            let nature = self.nature_of(server, entity).unwrap_or_else(|fault| {
                self.fault.get_or_insert(fault);
                None
            });
            self.refile(server, entity, nature, writer);
        }
        let mut moved = server.take_written(self.poses_written);
        // What is attached to them would otherwise follow only in the next update.
        let mut parents = if writer == Writer::Game { moved.clone() } else { Vec::new() };
        while let Some(parent) = parents.pop() {
            let carried = server.children(parent).filter(|&child| carrier(server, child).is_some());
            let first = parents.len();
            parents.extend(carried);
            moved.extend(&parents[first..]);
        }
        for entity in moved {
            match (self.solid(entity).map(|solid| solid.pose), self.pose_of(server, entity)) {
                (Some(old), Some(new)) if old == new => {}
                (Some(_), Some(pose)) => self.put(server, entity, None, pose, writer),
                (Some(_), None) => self.remove(entity, writer),
                (None, Some(_)) => {
                    if let Ok(Some(nature)) = self.nature_of(server, entity) {
                        self.refile(server, entity, Some(nature), writer);
                    }
                }
                (None, None) => {}
            }
        }
    }

    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    pub fn take_fault(&mut self) -> Result<()> {
        self.fault.take().map_or(Ok(()), Err)
    }

    fn pose_of(&self, server: &Server, entity: Entity) -> Option<Transform> {
        Some(self.frame.import_pose(bodies::pose(server, entity)?))
    }

    fn nature_of(&self, server: &Server, entity: Entity) -> Result<Option<Nature>> {
        let has = |id: Option<ComponentId>| id.is_some_and(|id| server.components(entity).contains(&id));
        let mut roles = ROLES.into_iter().zip(self.roles).filter(|role| has(role.1)).map(|role| role.0);
        let refuse = |problem: String| Err(refusal(server, entity, &problem));
        let (collider, (name, role)) =
            (server.quantised::<Collider>(entity), roles.next().unwrap_or(("", Role::Scenery)));
        if let Some((other, _)) = roles.next() {
            return refuse(format!("has both `{name}` and `{other}`, and only one of them can move it"));
        }
        if let Some(problem) = collider.as_ref().and_then(|collider| collider.mistake(role == Role::RigidBody)) {
            return refuse(problem.into());
        }
        let Some(volume) = Volume::of(server, entity, self.frame, &|path| self.mesh(path)) else {
            return match collider {
                Some(collider) => refuse(format!(
                    "has a mesh for a collider, but {}",
                    Fault::unknown("mesh", &collider.mesh, self.meshes.keys())
                )),
                None if role == Role::RigidBody => refuse("has a `RigidBody`, and so needs a `Collider`".into()),
                None => Ok(None),
            };
        };
        let Collider { trigger, opaque, obstacle, .. } = collider.unwrap_or_default();
        let group = match role {
            _ if trigger => Group::Triggers,
            Role::Character | Role::Agent => Group::Actors,
            _ => Group::Things,
        };
        let is_attached = has(self.attachment);
        // What an actor carries would wall it in.
        let is_usual_obstacle = matches!(role, Role::Scenery | Role::Car) && !is_attached;
        let is_obstacle = group == Group::Things && obstacle.unwrap_or(is_usual_obstacle);
        Ok(Some(Nature { volume, role, group, is_attached, is_opaque: opaque && group == Group::Things, is_obstacle }))
    }

    fn refile(&mut self, server: &Server, entity: Entity, nature: Option<Nature>, writer: Writer) {
        match (nature, self.pose_of(server, entity)) {
            (Some(nature), Some(pose)) => self.put(server, entity, Some(nature), pose, writer),
            (Some(nature), None) if !nature.is_attached => {
                self.fault.get_or_insert(refusal(server, entity, "has a shape, and so needs a `Transform`"));
                self.remove(entity, writer);
            }
            _ => self.remove(entity, writer),
        }
    }

    /// Without a `nature`, it only moves a solid that is there.
    fn put(&mut self, server: &Server, entity: Entity, nature: Option<Nature>, pose: Transform, writer: Writer) {
        let (index, tick) = (entity.index() as u32, server.last_tick());
        if let Some(gone) = self.solids.get(&index).map(|solid| solid.entity).filter(|&known| known != entity) {
            self.remove(gone, writer);
        }
        let old = self.solids.get(&index);
        let nature = nature.filter(|nature| old.is_none_or(|old| old.nature != *nature));
        let mut change = Change {
            entity,
            writer,
            before: old.map(|old| old.bounds),
            is_reshaped: nature.is_some(),
            is_moved: old.is_some_and(|old| old.pose != pose),
            is_thing: old.is_some_and(|old| old.nature.group == Group::Things),
            is_opaque: old.is_some_and(|old| old.nature.is_opaque),
            has_fallen: false,
        };
        if let Some(nature) = nature {
            let trail = old.and_then(|old| old.trail);
            old.inspect(|old| self.trees[old.nature.group as usize].remove(index));
            self.actor_layers |= if nature.group == Group::Actors { nature.volume.layers.bit() } else { 0 };
            let (shape, bounds) = (shape_of(&nature.volume.form), Aabb::new_invalid());
            self.solids
                .insert(index, Solid { entity, nature, shape, pose, bounds, changed: tick, trail, is_lost: false });
        }
        let solid = self.solids.get_mut(&index).expect("it was there, or has been added");
        if change.is_reshaped || change.is_moved {
            let bottom = self.level.as_ref().map_or(f64::MIN, |level| level.bounds().0.y - FALL_DEPTH);
            let is_lost = writer == Writer::Physics && pose.position.y < bottom && !solid.nature.is_attached;
            change.has_fallen = !std::mem::replace(&mut solid.is_lost, is_lost) && is_lost;
            (solid.pose, solid.changed) = (pose, tick);
            solid.bounds = solid.shape.compute_aabb(&solid.placed());
            let slack = if change.is_moved { SLACK } else { 0.0 };
            _ = self.trees[solid.nature.group as usize].reinsert_or_update_with_change_detection(
                solid.bounds,
                index,
                slack,
            );
            if server.history_ticks() > 0 {
                let trail = solid.trail.get_or_insert_with(|| {
                    self.trailing.insert(index);
                    [change.before.unwrap_or(solid.bounds); 2]
                });
                trail[0].merge(&solid.bounds);
            }
        }
        change.is_thing |= solid.nature.group == Group::Things;
        change.is_opaque |= solid.nature.is_opaque;
        self.changes.push(change);
    }

    fn remove(&mut self, entity: Entity, writer: Writer) {
        let index = entity.index() as u32;
        let Some(solid) = self.solid(entity).is_some().then(|| self.solids.remove(&index)).flatten() else { return };
        self.trees[solid.nature.group as usize].remove(index);
        self.trailing.remove(&index);
        self.changes.push(Change {
            entity,
            writer,
            before: Some(solid.bounds),
            is_reshaped: true,
            is_moved: false,
            is_thing: solid.nature.group == Group::Things,
            is_opaque: solid.nature.is_opaque,
            has_fallen: false,
        });
    }

    /// Starts a new period of the trails, if it is time.
    pub fn age_trails(&mut self, server: &Server) {
        let (tick, period) = (server.last_tick(), server.history_ticks().max(1));
        if tick.is_multiple_of(period) {
            self.trailing.retain(|index| {
                let solid = self.solids.get_mut(index).expect("a solid that goes is taken off the list");
                solid.trail =
                    solid.trail.filter(|_| solid.changed + period > tick).map(|[last, _]| [solid.bounds, last]);
                solid.trail.is_some()
            });
        }
    }
}
