//! One mover's tick. It starts from quantised values and ends in the same writes as `crate::predict`.

use worldcast::glam::{DQuat, DVec3, EulerRot};
use worldcast::{Component, Entity, Result, Server};
use worldcast_systems::bodies::{OnPlatform, Transform};

use super::footing::Footing;
use super::{Driven, Order};
use crate::collider::Layers;
use crate::frame::{aabb, from_parry};
use crate::limits::MAX_PREDICTED_COLLIDERS;
use crate::movers::{Controlled, Mover, Obstacle, Obstacles, Surroundings, Walker, move_on, pose_on, remainder};
use crate::server::dynamics::Dynamics;
use crate::server::scene::{Group, Role, Scene, Solid, is_part_of};
use crate::server::ticks;
use crate::{Car, Character};

/// The seconds of travel within which a client is told of colliders, and those between two such lists.
const LOOK_AHEAD: f64 = 0.75;
const SURVEY_INTERVAL: f64 = 0.13;
/// The newtons with which a character pushes a rigid body, and the share of its own speed that it brings one to.
const STRENGTH: f64 = 700.0;
const PUSHING_PACE: f64 = 0.6;

pub(super) struct Turn<'a> {
    pub server: &'a mut Server,
    pub scene: &'a Scene,
    pub solid: &'a Solid,
    pub driven: &'a mut Driven,
    pub dynamics: &'a mut Dynamics,
    pub moved: &'a mut Vec<Entity>,
}

impl<'a> Turn<'a> {
    pub fn take<M: Mover>(&mut self, order: Order) -> Result<()> {
        let (entity, frame, seconds) = (self.solid.entity, self.scene.frame, 1.0 / self.server.tick_rate());
        let last_platform = self.driven.footing.as_ref().map(|footing| footing.pose);
        self.driven.footing = self.driven.footing.take().and_then(|footing| footing.follow(self.scene, seconds));
        let platform = self
            .driven
            .footing
            .as_ref()
            .filter(|footing| footing.is_carried())
            .map(|footing| (footing.entity, footing.pose));
        let is_idle = match order {
            Order::Step(controls) => self.driven.at_rest_with == Some(controls),
            Order::Wait => true,
        };
        if is_idle && platform.is_none() && !self.has::<OnPlatform>() {
            return Ok(());
        }
        let (Some(before), Some(rounded)) =
            (self.server.quantised::<M>(entity), self.server.quantised::<Transform>(entity))
        else {
            return Ok(());
        };
        let (mut mover, was_placed) = (before, self.server.quantised::<OnPlatform>(entity));
        let mut pose = match last_platform.zip(was_placed) {
            Some((platform, place)) => pose_on(&platform, &place, frame),
            None => frame.import_pose(Transform { position: rounded.position + *mover.remainder(), ..rounded }),
        };
        if let Some((from, (platform, to))) = last_platform.zip(platform).filter(|(from, to)| *from != to.1) {
            self.carry(&mut mover, &mut pose, platform, [from, to]);
        }
        if let Order::Step(controls) = order {
            let reach = mover.top_speed().max(mover.velocity().length()) * seconds;
            let mut obstacles = self.obstacles(&mover, pose.position, reach, None);
            let mut walker = mover.walker(pose.position, frame, &mut obstacles);
            pose.rotation = mover.step(&mut walker, controls.as_ref(), frame, seconds).unwrap_or(pose.rotation);
            pose.position = walker.position;
            self.meet(&walker, seconds);
        }
        let changed = self.write(mover, pose, (before, rounded, was_placed))?;
        if let Order::Step(controls) = order {
            self.driven.at_rest_with = (!changed).then_some(controls);
        }
        Ok(())
    }

    fn has<T: Component>(&self) -> bool {
        let id = self.server.schema().component(T::NAME).map(|component| component.id());
        id.is_some_and(|id| self.server.components(self.solid.entity).contains(&id))
    }

    /// Moves a mover as its platform has moved, but through nothing else.
    fn carry<M: Mover>(&self, mover: &mut M, pose: &mut Transform, platform: Entity, [from, to]: [Transform; 2]) {
        let frame = self.scene.frame;
        let mut place = OnPlatform { parent: None, offset: DVec3::ZERO, rotation: DQuat::IDENTITY };
        move_on(&from, &mut place, pose.position, Some(pose.rotation), frame);
        let way = pose_on(&to, &place, frame).position - pose.position;
        let mut obstacles = self.obstacles(mover, pose.position, way.length(), Some(platform));
        let mut walker = mover.walker(pose.position, frame, &mut obstacles);
        walker.shift(way);
        let turn = (to.rotation * from.rotation.conjugate()).to_euler(EulerRot::YXZ).0;
        mover.turn(turn);
        *pose = Transform { position: walker.position, rotation: DQuat::from_rotation_y(turn) * pose.rotation };
    }

    /// The solids that can stop a mover within `reach` of where it stands, in ascending order.
    fn blockers<M: Mover>(&self, mover: &M, position: DVec3, reach: f64) -> Vec<&'a Solid> {
        let (layers, own, is_car) = (mover.layers(), self.solid.entity, self.solid.nature.role == Role::Car);
        let reach = reach + mover.extent();
        let meets_actors = !is_car && self.scene.actor_layers & !layers.ignores != 0;
        let groups = [Group::Things, Group::Actors].into_iter().take(1 + usize::from(meets_actors));
        let stops = |other: &&Solid| {
            layers.collide_with(other.nature.volume.layers)
                && !(is_car && other.is_free(Role::RigidBody))
                && other.entity != own
                && !(other.nature.is_attached && is_part_of(self.server, other.entity, own))
        };
        let near = groups.flat_map(|group| self.scene.within(group, aabb(position - reach, position + reach)));
        let mut near: Vec<_> = near.filter(stops).collect();
        near.sort_unstable_by_key(|other| other.entity);
        near
    }

    fn obstacles<M: Mover>(&self, mover: &M, position: DVec3, reach: f64, but: Option<Entity>) -> Obstacles<'a> {
        let blockers = self.blockers(mover, position, reach).into_iter().filter(|other| Some(other.entity) != but);
        let colliders =
            blockers.map(|other| Obstacle::new(other.entity, other.nature.volume.clone(), &other.pose)).collect();
        Obstacles::new(self.scene.level().filter(|_| mover.layers().collide_with(Layers::LEVEL)), colliders)
    }

    /// Follows up on what a step has stood on and walked into.
    fn meet(&mut self, walker: &Walker, seconds: f64) {
        let ground = walker.is_grounded.then(|| walker.ground.and_then(|ground| ground.entity));
        self.driven.footing = Footing::after_step(self.driven.footing.take(), ground, self.scene, seconds);
        if let Some(touch) = walker.blocker
            && let Some(body) =
                touch.entity.filter(|&it| self.scene.solid(it).is_some_and(|it| it.is_free(Role::RigidBody)))
            && let Some(Character { speed, .. }) = self.server.get(self.solid.entity)
        {
            self.dynamics.lean_on(body, -touch.normal.with_y(0.0).normalize_or_zero(), speed * PUSHING_PACE, STRENGTH);
        }
    }

    /// Returns whether clients will find anything other than it was `before`.
    fn write<M: Mover>(
        &mut self,
        mut mover: M,
        pose: Transform,
        before: (M, Transform, Option<OnPlatform>),
    ) -> Result<bool> {
        let (entity, frame, server) = (self.solid.entity, self.scene.frame, &mut *self.server);
        let transform = frame.export_pose(pose);
        let is_in_range = server.set(entity, transform).is_ok();
        let rounded = server.quantised::<Transform>(entity).unwrap_or(before.1);
        match self.driven.footing.as_ref().filter(|footing| footing.is_carried() && is_in_range) {
            Some(footing) => {
                let mut place =
                    OnPlatform { parent: Some(footing.entity), offset: DVec3::ZERO, rotation: DQuat::IDENTITY };
                move_on(&footing.pose, &mut place, pose.position, Some(pose.rotation), frame);
                if server.insert(entity, place).is_err() {
                    // It is too far out on a vast platform to be carried.
                    (self.driven.footing, _) = (None, server.remove::<OnPlatform>(entity)?);
                }
            }
            None => {
                before.2.map(|_| server.remove::<OnPlatform>(entity)).transpose()?;
                match is_in_range {
                    true => *mover.remainder() = remainder(transform.position, rounded.position),
                    // The edge of the position's range stops it like a wall.
                    false => *mover.velocity() = DVec3::ZERO,
                }
            }
        }
        server.set(entity, mover)?;
        self.driven.written = server.get(entity).map(|written: Transform| written.position);
        self.moved.push(entity);
        Ok((server.quantised(entity), rounded, server.quantised(entity)) != (Some(before.0), before.1, before.2))
    }

    /// Keeps the components that tell an owner whether to predict the mover, and against what.
    pub fn tell_owner(&mut self, has_owner: bool, revision: u64, geometry: u32) -> Result<()> {
        let entity = self.solid.entity;
        match (self.driven.controller.is_some() && !self.has::<OnPlatform>(), self.has::<Controlled>()) {
            (true, false) => self.server.insert(entity, Controlled {})?,
            (false, true) => _ = self.server.remove::<Controlled>(entity)?,
            _ => {}
        }
        if !has_owner {
            self.driven.surveyed = None;
            return self.server.remove::<Surroundings>(entity).map(drop);
        }
        let (survey, interval) = (Some((revision, self.solid.pose.position)), ticks(self.server, SURVEY_INTERVAL));
        let is_due = self.driven.surveyed.is_none()
            || (self.server.last_tick() + entity.index() as u64).is_multiple_of(interval);
        if !is_due || std::mem::replace(&mut self.driven.surveyed, survey) == survey {
            return Ok(());
        }
        let colliders =
            self.nearest_blockers::<Character>().or_else(|| self.nearest_blockers::<Car>()).unwrap_or_default();
        let surroundings = Surroundings { colliders, geometry, z_up: self.scene.frame.z_up };
        if self.server.get(entity).as_ref() == Some(&surroundings) {
            Ok(())
        } else {
            self.server.insert(entity, surroundings)
        }
    }

    fn nearest_blockers<M: Mover>(&self) -> Option<Vec<Entity>> {
        let (mut mover, position) = (self.server.get::<M>(self.solid.entity)?, self.solid.pose.position);
        let reach = mover.top_speed().max(mover.velocity().length()) * LOOK_AHEAD;
        let mut near = self.blockers(&mover, position, reach);
        if near.len() > MAX_PREDICTED_COLLIDERS {
            let distance = |other: &Solid| {
                position.distance_squared(position.clamp(from_parry(other.bounds.mins), from_parry(other.bounds.maxs)))
            };
            near.select_nth_unstable_by(MAX_PREDICTED_COLLIDERS, |a, b| distance(a).total_cmp(&distance(b)));
            near.truncate(MAX_PREDICTED_COLLIDERS);
            near.sort_unstable_by_key(|other| other.entity);
        }
        Some(near.iter().map(|other| other.entity).collect())
    }
}
