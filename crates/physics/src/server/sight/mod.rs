//! Line-of-sight relevancy: tells the server which clients can see which of the entities that ask for that.
//!
//! Each client takes a turn a few times a second, in which it is tested against every such entity in its range. What
//! cannot wait for that, such as a spawn or a teleport, is tested at once.

mod bundle;
mod figure;
mod screens;
mod tracked;
mod view;

use std::collections::BTreeMap;

use parry3d_f64::partitioning::Bvh;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use worldcast::glam::{DVec3, Vec3Swizzles};
use worldcast::systems::Feed;
use worldcast::{ClientId, Entity, Server, Tick};

use self::figure::Side;
use self::screens::Screens;
use self::tracked::Tracked;
use self::view::View;
use super::scene::{Change, Scene};
use super::ticks;
use crate::frame::aabb;

/// The seconds between a client's turns.
const INTERVAL: f64 = 0.2;
/// The seconds by which a client's own character is ahead of the server's, beyond its round trip.
const LEAD: f64 = 0.1;
/// A round trip counts as no longer than this, or else a cheat could see further by answering late.
const MAX_ROUND_TRIP: f64 = 0.5;
/// The seconds for which what was seen stays in sight without another test. It covers any horizon.
const HOLD: f64 = 1.0;
/// How far an entity may move before it is filed afresh.
const SLACK: f64 = 4.0;

#[derive(Default)]
struct Viewer {
    /// One for each of its viewpoints, with the entity that it follows and its range.
    eyes: SmallVec<[(Tracked, Option<Entity>, f64); 1]>,
    view: View,
    /// The seconds that it is allowed for.
    horizon: f64,
    /// What is in its sight, when that was last found so, and by which ray.
    seen: FxHashMap<Entity, (Tick, u8)>,
    /// The tick of its last turn, unless it must have one at once.
    looked: Option<Tick>,
}

/// The clock of one update. `horizon` is the longest of any client.
struct Now {
    tick: Tick,
    rate: f64,
    interval: Tick,
    hold: Tick,
    horizon: f64,
    /// The last tick in which a wall moved, came or went.
    rebuilt: Tick,
}

pub(super) struct Sight {
    /// Whatever has moved, and whatever has had its rule set.
    written: Feed,
    rules_written: Feed,
    /// By the entity's index, which is also its leaf's in the `tree`.
    targets: FxHashMap<u32, (Entity, Tracked)>,
    tree: Bvh,
    viewers: BTreeMap<ClientId, Viewer>,
    opaque: FxHashSet<Entity>,
    /// The last tick in which a target moved, came or went, and the last in which a wall did.
    stirred: Tick,
    rebuilt: Tick,
}

impl Sight {
    pub fn new(server: &mut Server) -> Self {
        let schema = server.schema();
        let placed =
            schema.components().iter().filter(|component| component.field_ids().any(|id| schema[id].is_position()));
        let placed: Vec<_> = placed.map(|component| component.id()).collect();
        let (written, rules_written) = (server.feed(&placed), server.feed(&[]));
        server.feed_audiences(rules_written);
        Self {
            written,
            rules_written,
            targets: FxHashMap::default(),
            tree: Bvh::new(),
            viewers: BTreeMap::new(),
            opaque: FxHashSet::default(),
            stirred: 0,
            rebuilt: 0,
        }
    }

    pub fn recheck_all(&mut self, server: &Server) {
        self.targets.values_mut().for_each(|target| target.1.drawn = None);
        self.viewers.values_mut().for_each(|viewer| (viewer.view, viewer.eyes, viewer.looked) = Default::default());
        self.rebuilt = server.last_tick();
    }

    pub fn notice(&mut self, server: &Server, scene: &Scene, change: &Change) {
        if change.is_opaque && (change.is_moved || change.is_reshaped) {
            self.rebuilt = server.last_tick();
            let is_opaque = scene.solid(change.entity).is_some_and(|solid| solid.nature.is_opaque);
            _ = if is_opaque { self.opaque.insert(change.entity) } else { self.opaque.remove(&change.entity) };
        }
    }

    pub fn update(&mut self, server: &mut Server, scene: &Scene) {
        let horizon = self.viewers.values().map(|viewer| viewer.horizon).fold(horizon_for(None), f64::max);
        let (interval, hold) = (ticks(server, INTERVAL), ticks(server, HOLD));
        let now =
            Now { tick: server.last_tick(), rate: server.tick_rate(), interval, hold, horizon, rebuilt: self.rebuilt };
        let urgent = self.follow_targets(server, scene, &now);
        if self.targets.is_empty() && self.viewers.values().all(|viewer| viewer.seen.is_empty()) {
            return self.viewers.clear();
        }
        let mut viewers = std::mem::take(&mut self.viewers);
        viewers.retain(|&client, _| server.hello(client).is_some());
        for client in server.clients().collect::<Vec<_>>() {
            let viewer = viewers.entry(client).or_default();
            viewer.follow_eyes(server, scene, client, &now);
            if viewer.looked.is_none() || (now.tick + client.index() as u64).is_multiple_of(interval) {
                self.take_turn(server, scene, (client, viewer), &now);
            }
            for &index in &urgent {
                let last_ray = self.targets.get(&index).and_then(|target| Some(viewer.seen.get(&target.0)?.1));
                self.test(server, scene, (client, viewer), (index, last_ray), &now);
            }
        }
        self.viewers = viewers;
    }

    /// Returns the targets that must be tested at once.
    fn follow_targets(&mut self, server: &Server, scene: &Scene, now: &Now) -> Vec<u32> {
        let mut urgent = Vec::new();
        for entity in server.take_written(self.rules_written).into_iter().chain(server.take_written(self.written)) {
            let index = entity.index() as u32;
            let position = server.needs_sight(entity).then(|| scene.position(server, entity)).flatten();
            let is_known = self.targets.get(&index).is_some_and(|target| target.0 == entity);
            if let Some(position) = position {
                if !is_known {
                    self.targets.insert(index, (entity, Tracked::default()));
                }
                let tracked = &mut self.targets.get_mut(&index).expect("it is known").1;
                urgent.extend(tracked.move_to(position, now).then_some(index));
                self.stirred = self.stirred.max(tracked.moved);
                _ = self.tree.reinsert_or_update_with_change_detection(aabb(position, position), index, SLACK);
            } else if is_known {
                self.targets.remove(&index);
                self.tree.remove(index);
                self.stirred = now.tick;
            }
        }
        urgent
    }

    fn take_turn(&mut self, server: &mut Server, scene: &Scene, (client, viewer): (ClientId, &mut Viewer), now: &Now) {
        let last = viewer.looked.replace(now.tick);
        let changed = viewer.eyes.iter().map(|eye| eye.0.moved).fold(self.rebuilt, Tick::max);
        let is_settled = |tick: Tick| last.is_some_and(|last| tick + 2 * (now.hold + now.interval) < last);
        if is_settled(changed.max(self.stirred)) {
            return;
        }
        viewer.horizon = horizon_for(server.stats(client).ok().and_then(|stats| stats.round_trip));
        let mut in_range = Vec::new();
        for (eye, entity, range) in &mut viewer.eyes {
            let screens = Screens { server, scene, has_opaque: !self.opaque.is_empty(), ends: [None; 2] };
            let reach = *range + eye.draw(screens, *entity, (Side::Viewer, viewer.horizon), now).reach(INTERVAL);
            let reach = DVec3::new(reach, f64::MAX / 4.0, reach);
            in_range.extend(self.tree.intersect_aabb(&aabb(eye.position - reach, eye.position + reach)));
        }
        if viewer.eyes.len() > 1 {
            in_range.sort_unstable();
            in_range.dedup();
        }
        for index in in_range {
            let (entity, target) = &self.targets[&index];
            let sighting = viewer.seen.get(entity).copied();
            let since = match sighting {
                Some((seen, _)) if seen + now.hold > now.tick => continue,
                Some((seen, _)) => Some(seen),
                None => last,
            };
            let ends = || viewer.eyes.iter().map(|eye| &eye.0).chain([target]);
            if since.is_none_or(|since| ends().any(|it| it.has_changed_since(since, now))) {
                self.test(server, scene, (client, viewer), (index, sighting.map(|it| it.1)), now);
            } else {
                viewer.seen.entry(*entity).and_modify(|seen| seen.0 = now.tick);
            }
        }
        // These have despawned or are out of range. One that has despawned must stay in sight to send its last word.
        let is_lost = |entity: &Entity, (seen, _): &mut (Tick, u8)| {
            *seen + now.hold + if server.contains(*entity) { 0 } else { now.hold } <= now.tick
        };
        let lost: Vec<_> = viewer.seen.extract_if(is_lost).collect();
        lost.into_iter().for_each(|(entity, _)| server.set_in_sight(client, entity, false));
    }

    /// A target has a `last_ray` if it is in the client's sight.
    fn test(
        &mut self,
        server: &mut Server,
        scene: &Scene,
        (client, viewer): (ClientId, &mut Viewer),
        (index, last_ray): (u32, Option<u8>),
        now: &Now,
    ) {
        let Some((entity, target)) = self.targets.get_mut(&index) else { return };
        let ray = viewer.eyes.iter().find_map(|(eye, own, range)| {
            let screens = Screens { server, scene, has_opaque: !self.opaque.is_empty(), ends: [*own, Some(*entity)] };
            let is_in_range = eye.position.xz().distance_squared(target.position.xz())
                <= (range + eye.figure.reach(INTERVAL)).powi(2);
            let figure = is_in_range.then(|| target.as_target(screens, *entity, now))?;
            viewer.view.open_ray(&eye.figure, figure, last_ray, &screens)
        });
        match (ray, last_ray) {
            (Some(ray), _) => _ = viewer.seen.insert(*entity, (now.tick, ray)),
            (None, Some(_)) => _ = viewer.seen.remove(entity),
            (None, None) => {}
        }
        if ray.is_some() != last_ray.is_some() {
            server.set_in_sight(client, *entity, ray.is_some());
        }
    }
}

impl Viewer {
    fn follow_eyes(&mut self, server: &Server, scene: &Scene, client: ClientId, now: &Now) {
        let mut count = 0;
        for eye in server.eyes(client) {
            let range = f64::from(eye.range);
            if self.eyes.get(count).is_none_or(|known| (known.1, known.2) != (eye.entity, range)) {
                self.eyes.truncate(count);
                self.eyes.push((Tracked::default(), eye.entity, range));
            }
            let position = eye.entity.and_then(|entity| scene.position(server, entity));
            if self.eyes[count].0.move_to(position.unwrap_or(scene.frame.import(eye.position.as_dvec3())), now) {
                self.looked = None;
            }
            count += 1;
        }
        if count < self.eyes.len() {
            self.eyes.truncate(count);
            self.looked = None;
        }
    }
}

/// How many seconds ahead of the server a client must have what it may see.
fn horizon_for(round_trip: Option<std::time::Duration>) -> f64 {
    round_trip.map_or(0.1, |time| time.as_secs_f64()).min(MAX_ROUND_TRIP) + LEAD + INTERVAL
}
