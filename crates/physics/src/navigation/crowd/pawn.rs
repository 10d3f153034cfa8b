//! One agent on the navmesh, with y up.

use std::f64::consts::{PI, TAU};

use smallvec::SmallVec;
use worldcast::glam::{DQuat, DVec2, DVec3, EulerRot, Vec3Swizzles};
use worldcast::{Entity, Server, Tick};
use worldcast_systems::bodies::Transform;

use super::avoidance::FORESIGHT;
use crate::frame::{Frame, aabb};
use crate::navigation::corridor::Corridor;
use crate::navigation::mesh::{Mesh, NEARBY, Place};
use crate::navigation::search::Search;
use crate::server::scene::{Group, Role, Scene};
use crate::server::ticks;
use crate::{Agent, AgentStatus};

const MAX_NEIGHBOURS: usize = 6;
/// In radians a second.
const TURN_RATE: f64 = 10.0;
/// The room that it leaves a target, besides its own radius.
const TARGET_ROOM: f64 = 0.6;
/// How far a target must go before an agent that has stopped follows it.
const LEASH: f64 = 0.5;
/// One that has made less than this share of its way in a second is stuck.
const STUCK: f64 = 0.2;

/// The clock of one tick.
#[derive(Clone, Copy)]
pub(super) struct Pulse {
    tick: Tick,
    /// Ticks in a second.
    second: Tick,
    pub seconds: f64,
}

impl Pulse {
    pub fn of(server: &Server) -> Self {
        Self { tick: server.last_tick(), second: ticks(server, 1.0), seconds: 1.0 / server.tick_rate() }
    }
}

/// A point to go to, and the nearest place to it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Goal {
    pub point: DVec3,
    pub place: Option<Place>,
}

struct Route {
    corridor: Corridor,
    /// Whether the corridor leads to the goal, and whether it is only the first part of a long way.
    is_reachable: bool,
    is_cut_short: bool,
    /// When it was found, and whether it has been bent or lost its goal since.
    planned: Tick,
    is_stale: bool,
}

#[derive(Default)]
pub(super) struct Pawn {
    /// As the game last wrote it, but for the status, which is the one that the game was last told.
    pub agent: Agent,
    pub position: DVec3,
    pub velocity: DVec2,
    pub neighbours: SmallVec<[Entity; MAX_NEIGHBOURS]>,
    yaw: f64,
    /// The polygon that it is in, unless that must be looked up.
    node: Option<u32>,
    status: AgentStatus,
    goal: Option<Goal>,
    route: Option<Route>,
    is_queued: bool,
    has_moved: bool,
    /// Where its goal was when it stopped, and whoever was in its way if it was crowded out.
    stopped: Option<(DVec3, Option<Entity>)>,
    /// The way that it has made and the way that it meant to, and for how many ticks.
    progress: (f64, f64, Tick),
    /// Until when it walks through others, to get out of a jam.
    squeezes_until: Tick,
}

impl Pawn {
    /// Takes in what the game has written.
    pub fn read(&mut self, agent: Agent, pose: Transform) {
        if pose.position != self.position {
            (self.position, self.node, self.route) = (pose.position, None, None);
            self.resume();
        }
        if (agent.target, agent.destination, agent.stop_distance)
            != (self.agent.target, self.agent.destination, self.agent.stop_distance)
        {
            // A new errand ends in an event of its own, even if that is at once.
            (self.goal, self.status) = (None, AgentStatus::Moving);
            self.route.take_if(|route| !route.is_reachable || route.is_cut_short);
            self.resume();
        }
        (self.agent, self.yaw) = (agent, pose.rotation.normalize().to_euler(EulerRot::YXZ).0);
    }

    /// Carries its place and its route over from one navmesh to the next. Returns whether it has to think again.
    pub fn change_mesh(&mut self, meshes: Option<(&Mesh, &Mesh)>) -> bool {
        self.node = self.node.zip(meshes).and_then(|(node, (older, newer))| newer.successor(older, node));
        self.route = self.route.take().zip(meshes).and_then(|(route, (older, newer))| {
            Some(Route { corridor: route.corridor.in_newer(older, newer)?, is_stale: true, ..route })
        });
        self.goal = None;
        if self.status == AgentStatus::Unreachable {
            self.route = None;
            self.resume();
        }
        self.node.is_none() || self.stopped.is_none()
    }

    /// Whoever has kept it from its target, by getting there first.
    pub fn blocker(&self) -> Option<Entity> {
        self.stopped?.1
    }

    pub fn resume(&mut self) {
        (self.stopped, self.progress) = (None, Default::default());
    }

    fn stop(&mut self, status: AgentStatus, blocker: Option<Entity>) {
        (self.status, self.velocity) = (status, DVec2::ZERO);
        self.stopped = Some((self.goal.map_or(self.position, |goal| goal.point), blocker));
    }

    fn place(&self) -> Option<Place> {
        Some(Place { node: self.node?, point: self.position })
    }

    /// Finds itself and its goal on the navmesh. Returns whether it must join the queue for a path.
    pub fn aim(&mut self, mesh: &Mesh, frame: Frame, chased: Option<Goal>, pulse: Pulse) -> bool {
        if self.node.is_none()
            && let Some(place) = mesh.nearest(self.position, NEARBY, None)
        {
            let position = mesh.on_ground(place);
            self.has_moved |= position != self.position;
            (self.node, self.position, self.route) = (Some(place.node), position, None);
        }
        let destination = || {
            let point = frame.import(self.agent.destination?);
            self.goal
                .filter(|goal| goal.point == point)
                .or_else(|| Some(Goal { point, place: mesh.nearest(point, NEARBY, None) }))
        };
        self.goal = chased.or_else(destination);
        if chased.is_none() {
            self.agent.target = None;
        }
        let Some(goal) = self.goal.filter(|_| self.node.is_some()) else {
            self.route = None;
            self.stop(if self.goal.is_some() { AgentStatus::Unreachable } else { AgentStatus::Idle }, None);
            return false;
        };
        if let Some((was, _)) = self.stopped {
            if self.status != AgentStatus::Idle && was.distance(goal.point) < LEASH {
                return false;
            }
            self.resume();
        }
        let wants_path = self.route.as_mut().is_none_or(|route| {
            let (before, age) = (route.corridor.end(), pulse.tick - route.planned);
            if goal.place.is_some_and(|place| route.corridor.follow_goal(mesh, place)) {
                (route.is_reachable, route.is_cut_short) = (true, false);
                route.is_stale |= route.corridor.end().node != before.node;
                return route.is_stale && age >= 2 * pulse.second;
            }
            // A near goal that has slipped away must be found at once. The first part of a long way will do meanwhile.
            route.is_stale |= chased.is_some();
            let is_lost = route.is_reachable && !route.is_cut_short;
            let is_urgent = chased.is_none() || self.position.distance(before.point) < 4.0 * self.agent.speed;
            (is_lost && is_urgent) || (route.is_stale && age >= pulse.second)
        });
        wants_path && !std::mem::replace(&mut self.is_queued, true)
    }

    /// Looks for a path, and returns how many polygons that took.
    pub fn plan(&mut self, mesh: &Mesh, search: &mut Search, limit: usize, pulse: Pulse) -> usize {
        self.is_queued = false;
        let Some((start, goal)) = self.place().zip(self.goal) else { return 0 };
        let (end, is_reachable) = mesh.goal(start, goal.point, goal.place).unwrap_or((start, false));
        let (corridor, count) = search.run(mesh, start, end, limit);
        let is_cut_short = corridor.end().node != end.node;
        self.route = Some(Route { corridor, is_reachable, is_cut_short, planned: pulse.tick, is_stale: false });
        count
    }

    /// The velocity that it would have if it were alone, unless it has stopped or has no path yet.
    pub fn wish(&mut self, mesh: &Mesh, pulse: Pulse) -> Option<DVec2> {
        if self.stopped.is_some() {
            return None;
        }
        let Some(route) = &self.route else {
            (self.status, self.velocity) =
                (if self.status == AgentStatus::Idle { AgentStatus::Moving } else { self.status }, DVec2::ZERO);
            return None;
        };
        let corner = route.corridor.corners(mesh, self.position).next()?;
        let way = (corner.point - self.position).xz();
        let mut left = way.length();
        if corner == route.corridor.end() {
            let room = if self.agent.target.is_some() { self.agent.radius + TARGET_ROOM } else { 0.0 };
            left -= if route.is_reachable && !route.is_cut_short { self.agent.stop_distance.max(room) } else { 0.0 };
            if left < 0.02 {
                match (route.is_cut_short || self.is_queued, route.is_reachable) {
                    (true, _) => (self.route, self.velocity) = (None, DVec2::ZERO),
                    (_, true) => self.stop(AgentStatus::Arrived, None),
                    (_, false) => self.stop(AgentStatus::Unreachable, None),
                }
                return None;
            }
        } else {
            left = f64::MAX;
        }
        self.status = AgentStatus::Moving;
        Some(way.normalize_or_zero() * self.agent.speed.min(left / pulse.seconds))
    }

    /// Lists the agents that are nearest, a few times a second.
    pub fn look_around(&mut self, entity: Entity, scene: &Scene, pulse: Pulse) {
        if !(pulse.tick + entity.index() as u64).is_multiple_of(pulse.second.div_ceil(6))
            && self.velocity != DVec2::ZERO
        {
            return;
        }
        // In a throng, the nearest are all within a small part of that.
        let furthest = self
            .neighbours
            .get(MAX_NEIGHBOURS - 1)
            .and_then(|&last| Some(scene.solid(last)?.pose.position.distance(self.position)));
        let reach = furthest.unwrap_or(f64::MAX).min(self.agent.radius + self.agent.speed * FORESIGHT);
        let bounds = aabb(
            self.position - DVec3::new(reach, 0.0, reach),
            self.position + DVec3::new(reach, self.agent.height, reach),
        );
        let others =
            scene.within(Group::Actors, bounds).filter(|other| other.entity != entity && other.is_free(Role::Agent));
        let distance = |position: DVec3| (position.distance_squared(self.position) as f32).to_bits();
        let mut near: SmallVec<[_; 32]> =
            others.take(64).map(|other| (distance(other.pose.position), other.entity)).collect();
        near.sort_unstable();
        self.neighbours = near.iter().take(MAX_NEIGHBOURS).map(|other| other.1).collect();
    }

    pub fn step(&mut self, mesh: &Mesh, wish: DVec2, velocity: DVec2, blocker: Option<Entity>, pulse: Pulse) {
        let Some(route) = self.route.as_mut().filter(|_| self.node.is_some()) else { return };
        let from = Place { node: route.corridor.cross_links_at(mesh, self.position), point: self.position };
        let (way, point) = mesh.slide(from, from.point + DVec3::new(velocity.x, 0.0, velocity.y) * pulse.seconds);
        let (node, moved) = (way[way.len() - 1], (point - from.point).xz());
        route.corridor.follow_walker(mesh, &way[1..]);
        self.velocity = moved / pulse.seconds;
        if moved.length_squared() > 1e-8 {
            (self.node, self.position, self.has_moved) = (Some(node), mesh.on_ground(Place { node, point }), true);
            let facing = if self.velocity.length() > 0.5 * wish.length() { moved } else { wish };
            let turn = (f64::atan2(-facing.x, -facing.y) - self.yaw + PI).rem_euclid(TAU) - PI;
            self.yaw += turn.clamp(-TURN_RATE * pulse.seconds, TURN_RATE * pulse.seconds);
        } else {
            self.node = Some(node);
        }
        let (made, meant, ticks) = &mut self.progress;
        (*made, *meant, *ticks) =
            (*made + moved.dot(wish.normalize_or_zero()), *meant + wish.length() * pulse.seconds, *ticks + 1);
        if *ticks >= pulse.second {
            let (is_stuck, is_reachable) = (*made < STUCK * *meant, route.is_reachable);
            route.is_stale |= is_stuck;
            self.progress = Default::default();
            if is_stuck && blocker.is_some() {
                let blocker = blocker.filter(|_| self.agent.target.is_some());
                self.stop(if is_reachable { AgentStatus::Arrived } else { AgentStatus::Unreachable }, blocker);
            } else if is_stuck {
                self.squeezes_until = pulse.tick + pulse.second.div_ceil(2);
            }
        }
    }

    pub fn is_walking(&self) -> bool {
        self.stopped.is_none() && self.route.is_some()
    }

    pub fn is_squeezing(&self, pulse: Pulse) -> bool {
        pulse.tick < self.squeezes_until
    }

    /// Whether it has stopped at the goal that `other` has.
    pub fn has_arrived_for(&self, other: &Self) -> bool {
        let is_shared = |(was, _): (DVec3, _)| {
            other.goal.is_some_and(|goal| goal.point.distance(was) < LEASH + 2.0 * other.agent.radius)
        };
        self.status != AgentStatus::Idle && self.stopped.is_some_and(is_shared)
    }

    pub fn may_sleep(&self) -> bool {
        self.stopped.is_some() && self.agent.target.is_none()
    }

    /// Its pose, if that has changed since it was last taken.
    pub fn take_move(&mut self) -> Option<Transform> {
        std::mem::take(&mut self.has_moved)
            .then(|| Transform { position: self.position, rotation: DQuat::from_rotation_y(self.yaw) })
    }

    /// Its status, if that has changed since it was last taken.
    pub fn take_status(&mut self) -> Option<AgentStatus> {
        (std::mem::replace(&mut self.agent.status, self.status) != self.status).then_some(self.status)
    }

    pub fn path(&self, mesh: &Mesh) -> Vec<DVec3> {
        let Some(route) = self.route.as_ref().filter(|_| self.stopped.is_none()) else { return Vec::new() };
        [self.position]
            .into_iter()
            .chain(route.corridor.corners(mesh, self.position).map(|corner| corner.point))
            .collect()
    }
}
