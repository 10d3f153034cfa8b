//! Orbs: drops that drift towards players, are taken by coming near, and shrink away.

use std::cell::OnceCell;
use std::time::Duration;

use rstar::primitives::{GeomWithData, Rectangle};
use worldcast::glam::{Vec2, Vec3};
use worldcast::ground::flat;
use worldcast::{ClientId, Entity, Server};

use super::catalog::data::AgentData;
use super::pickups::Ground;
use super::zone::Player;
use super::{Catalog, Loot, Pickup};

/// The square of ground in which an avatar wakes an orb.
pub(super) type Sleeper = GeomWithData<Rectangle<[f32; 2]>, Entity>;

/// An avatar that can take orbs.
#[derive(Clone, Copy)]
pub(super) struct Taker {
    client: ClientId,
    avatar: Entity,
    position: Vec3,
    ground: Vec2,
}

impl Taker {
    fn of(server: &Server, client: ClientId, player: &Player) -> Option<Self> {
        let avatar = player.living_avatar(server)?;
        let position = server.position(avatar)?;
        Some(Self { client, avatar, position, ground: flat(server.up(), position) })
    }

    /// Those of `takers` within `reach`, nearest first, with their distances. They must be listed from west to east.
    fn within(takers: &[Self], of: Vec2, reach: f32) -> Vec<(Self, f32)> {
        let strip = takers[takers.partition_point(|taker| taker.ground.x < of.x - reach)..].iter();
        let strip = strip.take_while(|taker| taker.ground.x <= of.x + reach);
        let mut near: Vec<_> =
            strip.map(|taker| (*taker, taker.ground.distance(of))).filter(|it| it.1 <= reach).collect();
        near.sort_by(|a, b| a.1.total_cmp(&b.1));
        near
    }
}

impl AgentData {
    fn reach(&self) -> f32 {
        self.radius.max(self.follows_within())
    }
}

impl Ground {
    /// Has a sleeping orb think again, when it would have next if it had never slept.
    pub(super) fn wake(&mut self, entity: Entity, catalog: &Catalog, now: Duration) {
        let Some(placed) = self.placed.get_mut(&entity) else { return };
        let Some(sleeper) = placed.sleeper.take() else { return };
        self.sleepers.remove(&sleeper);
        let period = catalog.agent_of(&placed.lying.reward).map_or(0.0, |agent| agent.think);
        let period = Duration::from_secs_f64(period).max(Duration::from_nanos(1));
        let since_last = (now - placed.thought).as_nanos().saturating_sub(1) % period.as_nanos() + 1;
        placed.thought = now.saturating_sub(Duration::from_nanos(since_last as u64)).max(placed.thought);
        let due = placed.thought + period;
        self.schedule(entity, due);
    }

    pub(super) fn wake_all(&mut self, catalog: &Catalog, now: Duration) {
        let sleepers: Vec<_> = self.sleepers.iter().map(|sleeper| sleeper.data).collect();
        sleepers.into_iter().for_each(|entity| self.wake(entity, catalog, now));
    }

    fn schedule(&mut self, entity: Entity, due: Duration) {
        let Some(placed) = self.placed.get_mut(&entity) else { return };
        self.agenda.remove(&(std::mem::replace(&mut placed.due, due), entity));
        self.agenda.insert((due, entity));
    }
}

impl Loot {
    /// Wakes the orbs near each avatar that has moved or come to life, and those that are due to shrink.
    pub(super) fn wake_orbs(&mut self, server: &Server) {
        if self.ground.sleepers.size() == 0 {
            return self.players.values_mut().for_each(|player| player.last_seen = None);
        }
        let due = self.ground.agenda.iter().take_while(|entry| entry.0 <= self.now);
        let mut woken: Vec<_> = due.map(|entry| entry.1).collect();
        for (&client, player) in &mut self.players {
            let ground = Taker::of(server, client, player).map(|taker| taker.ground);
            let has_moved = std::mem::replace(&mut player.last_seen, ground) != ground;
            let near = ground
                .filter(|_| has_moved)
                .into_iter()
                .flat_map(|at| self.ground.sleepers.locate_all_at_point(at.into()));
            let is_for_it = |orb: &Entity| self.ground.placed[orb].lying.is_for(server, client);
            woken.extend(near.map(|sleeper| sleeper.data).filter(is_for_it));
        }
        woken.into_iter().for_each(|orb| self.ground.wake(orb, &self.catalog, self.now));
    }

    /// Gives an orb to the nearest avatar or moves it towards one, shrinks it, and sets when it thinks next.
    pub(super) fn run_orb(&mut self, server: &mut Server, orb: Entity, agent: &AgentData, all: &OnceCell<Vec<Taker>>) {
        let lying = &self.ground.placed[&orb].lying;
        let (at, is_open) = (flat(server.up(), lying.at), lying.only_for.is_none());
        let own = lying.only_for.map(|client| Taker::of(server, client, self.players.get(&client)?));
        let takers = own.as_ref().map_or_else(|| all.get_or_init(|| self.takers(server)).as_slice(), Option::as_slice);
        let mut near = Taker::within(takers, at, agent.reach());
        near.retain(|(taker, _)| lying.is_for(server, taker.client));
        let touching = near.first().filter(|nearest| nearest.1 <= agent.radius);
        if touching.is_some_and(|(taker, _)| self.collect(server, taker.client, orb).is_ok()) {
            return;
        }
        // Everyone sees where an open orb is heading, so it would give a hidden avatar away.
        let followed = near.iter().find(|(taker, _)| !is_open || server.is_public(taker.avatar));
        let followed = followed.filter(|(_, distance)| *distance > 0.0 && *distance <= agent.follows_within());

        let (now, placed) = (self.now, self.ground.placed.get_mut(&orb).expect("it was not taken"));
        let passed = (now - std::mem::replace(&mut placed.thought, now)).as_secs_f32();
        if let Some((taker, distance)) = followed {
            placed.lying.at = placed.lying.at.lerp(taker.position, (agent.speed * passed / distance).min(1.0));
        }
        let shrunk = (now - placed.dropped).as_secs_f64() - agent.shrink_after;
        if followed.is_some() || shrunk > 0.0 {
            let size = if shrunk > 0.0 { (1.0 - shrunk / agent.shrink_for) as f32 } else { 1.0 };
            let show = |pickup: &mut Pickup| (pickup.position, pickup.size) = (placed.lying.at, size);
            _ = server.as_system(|server| server.update(orb, show));
        }
        // From when it was due, so that its rate does not depend on the tick's; but never twice in one tick.
        let mut due = (placed.due + Duration::from_secs_f64(agent.think)).max(now + Duration::from_nanos(1));
        let shrinks = placed.dropped + Duration::from_secs_f64(agent.shrink_after);
        if near.is_empty() && due < shrinks {
            let square = Rectangle::from_corners((at - agent.reach()).into(), (at + agent.reach()).into());
            self.ground.sleepers.insert(*placed.sleeper.insert(Sleeper::new(square, orb)));
            (placed.thought, due) = (placed.due.min(now), shrinks);
        }
        self.ground.schedule(orb, due);
    }

    /// Every avatar that can take an orb, from west to east.
    fn takers(&self, server: &Server) -> Vec<Taker> {
        let mut all: Vec<_> = self.players.iter().filter_map(|(&client, it)| Taker::of(server, client, it)).collect();
        all.sort_by(|a, b| a.ground.x.total_cmp(&b.ground.x));
        all
    }
}
