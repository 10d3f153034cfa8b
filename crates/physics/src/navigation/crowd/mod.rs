//! A zone's agents: which of them are awake, and whose turn it is to look for a path.

mod avoidance;
mod pawn;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use worldcast::glam::DVec3;
use worldcast::{Entity, Server};

use self::pawn::{Goal, Pawn, Pulse};
use super::mesh::{Mesh, NEARBY};
use super::search::Search;
use crate::server::Outcome;
use crate::server::scene::{Change, Role, Scene, Writer};
use crate::{Agent, AgentStatus, Event};

/// The polygons that searches may look at in one tick, and in one search. Other agents wait, or keep their old paths.
const TICK_SEARCH: usize = 4_000;
const ONE_SEARCH: usize = 30_000;

#[derive(Default)]
pub(crate) struct Crowd {
    pawns: FxHashMap<Entity, Pawn>,
    /// Those that walk, wait for a path, or watch a target.
    awake: BTreeSet<Entity>,
    /// Those that want a path.
    queue: VecDeque<Entity>,
    /// The navmesh that their places and corridors are in.
    mesh: Option<Arc<Mesh>>,
    search: Search,
    /// Where each target is in this tick, since many may chase one.
    targets: FxHashMap<Entity, Option<Goal>>,
}

impl Crowd {
    pub fn has_agents(&self) -> bool {
        !self.pawns.is_empty()
    }

    /// An agent's position and the corners that it has yet to go round, with y up.
    pub fn path(&self, entity: Entity) -> Vec<DVec3> {
        self.pawns.get(&entity).zip(self.mesh.as_ref()).map_or_else(Vec::new, |(pawn, mesh)| pawn.path(mesh))
    }

    pub fn notice(&mut self, server: &Server, scene: &Scene, change: &Change) {
        if change.writer == Writer::Physics {
            return;
        }
        let (entity, is_agent) =
            (change.entity, scene.solid(change.entity).is_some_and(|solid| solid.is_free(Role::Agent)));
        match is_agent.then(|| server.get::<Agent>(entity).zip(server.get(entity))).flatten() {
            Some((agent, pose)) => {
                self.pawns.entry(entity).or_default().read(agent, scene.frame.import_pose(pose));
                self.awake.insert(entity);
            }
            None if self.pawns.remove(&entity).is_some() => _ = self.awake.remove(&entity),
            None => {}
        }
    }

    fn change_mesh(&mut self, mesh: Option<&Arc<Mesh>>) {
        let older = std::mem::replace(&mut self.mesh, mesh.cloned());
        for (&entity, pawn) in &mut self.pawns {
            if pawn.change_mesh(older.as_deref().zip(mesh.map(|mesh| &**mesh))) {
                self.awake.insert(entity);
            }
        }
    }

    pub fn update(&mut self, server: &mut Server, scene: &Scene, mesh: Option<&Arc<Mesh>>, outcome: &mut Outcome) {
        if self.mesh.as_ref().map(Arc::as_ptr) != mesh.map(Arc::as_ptr) {
            self.change_mesh(mesh);
        }
        let Some(mesh) = mesh.filter(|_| !self.awake.is_empty()) else { return };
        let (pulse, awake) = (Pulse::of(server), Vec::from_iter(self.awake.iter().copied()));
        self.targets.clear();
        for &entity in &awake {
            let own = &self.pawns[&entity];
            let has_left = |other| self.pawns.get(&other).is_none_or(|other| !other.has_arrived_for(own));
            let has_room = own.blocker().is_some_and(has_left);
            let pawn = self.pawns.get_mut(&entity).expect("it is awake");
            if has_room {
                pawn.resume();
            }
            let locate = |point: DVec3| Goal { point, place: mesh.nearest(point, NEARBY, None) };
            let chased = pawn.agent.target.and_then(|target| {
                *self.targets.entry(target).or_insert_with(|| scene.position(server, target).map(locate))
            });
            if pawn.aim(mesh, scene.frame, chased, pulse) {
                self.queue.push_back(entity);
            }
        }
        let mut searched = 0;
        while let Some(entity) = self.queue.pop_front_if(|_| searched < TICK_SEARCH) {
            searched +=
                self.pawns.get_mut(&entity).map_or(0, |pawn| 8 + pawn.plan(mesh, &mut self.search, ONE_SEARCH, pulse));
        }
        for entity in awake {
            self.walk(server, scene, (entity, mesh), pulse, outcome);
        }
    }

    fn walk(
        &mut self,
        server: &mut Server,
        scene: &Scene,
        (entity, mesh): (Entity, &Mesh),
        pulse: Pulse,
        outcome: &mut Outcome,
    ) {
        let pawn = self.pawns.get_mut(&entity).expect("it is awake");
        if let Some(wish) = pawn.wish(mesh, pulse) {
            pawn.look_around(entity, scene, pulse);
            let pawn = &self.pawns[&entity];
            let (velocity, blocker) = avoidance::steer(entity, pawn, &self.pawns, wish, pulse);
            self.pawns.get_mut(&entity).expect("it is awake").step(mesh, wish, velocity, blocker, pulse);
        }
        let pawn = self.pawns.get_mut(&entity).expect("it is awake");
        if let Some(pose) = pawn.take_move() {
            outcome.note(server.set(entity, scene.frame.export_pose(pose)));
            outcome.moved.push(entity);
        }
        if let Some(status) = pawn.take_status() {
            outcome.note(server.update(entity, |agent: &mut Agent| agent.status = status));
            outcome.events.extend(
                matches!(status, AgentStatus::Arrived | AgentStatus::Unreachable)
                    .then_some(Event::Stopped(entity, status)),
            );
        }
        if pawn.may_sleep() {
            self.awake.remove(&entity);
        }
    }
}
