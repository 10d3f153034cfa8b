//! Drops on the ground: items that wait for a player, and orbs that think.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use worldcast::glam::{Vec2, Vec3};
use worldcast::{ClientId, Component, Entity, Relevancy, Server};

use super::catalog::data::{AgentData, ItemData};
use super::grant::{Grant, Notice};
use super::holdings::Owed;
use super::zone::Player;
use super::{Catalog, Kind, Loot, Refusal, Result, Reward, require};
use crate::ground::flat;

/// A drop on the ground.
#[derive(Debug, Clone, PartialEq, Component)]
#[non_exhaustive]
pub struct Pickup {
    /// Where it lies.
    #[field(position)]
    pub position: Vec3,
    /// An item, an agent, credits or a currency.
    pub kind: Kind,
    /// The item or agent that it appears as, or else its currency or `credits`.
    #[field(interned)]
    pub name: String,
    /// How many credits or how much currency, or 1.
    pub amount: u32,
    /// An item's rarity.
    #[field(interned)]
    pub rarity: String,
    /// An orb is picked up by coming near, and anything else by calling [`Interact`](super::Interact) on it.
    pub orb: bool,
    /// Whether anyone may take it. Otherwise nobody else is sent it.
    pub open: bool,
    /// It falls from 1 to 0 as an orb shrinks.
    #[field(range = 0..=1, precision = 0.05)]
    pub size: f32,
}

/// A drop as the server knows it.
pub(super) struct Lying {
    pub reward: Reward,
    pub at: Vec3,
    pub only_for: Option<ClientId>,
    /// Its number among its player's [`Owed`].
    pub owed: Option<u64>,
}

struct Placed {
    lying: Lying,
    dropped: Duration,
    thought: Duration,
    due: Duration,
}

#[derive(Default)]
pub(super) struct Ground {
    placed: HashMap<Entity, Placed>,
    /// When each drop next thinks or ends, so that a tick looks at no other.
    agenda: BTreeSet<(Duration, Entity)>,
    restricted: BTreeSet<(ClientId, Entity)>,
}

/// The prototype of a drop that appears as an item.
fn item_of<'a>(catalog: &'a Catalog, reward: &Reward) -> Option<&'a ItemData> {
    catalog.data.items.get(look_of(reward))
}

fn look_of(reward: &Reward) -> &str {
    match reward {
        Reward::Currency { prototype: Some(name), .. } => name,
        Reward::Credits(_) => super::CREDITS,
        other => other.name(),
    }
}

impl Ground {
    pub fn len(&self) -> usize {
        self.placed.len()
    }

    pub fn add(&mut self, server: &mut Server, catalog: &Catalog, lying: Lying, now: Duration) -> Result<()> {
        let (reward, agent) = (&lying.reward, catalog.agent_of(&lying.reward));
        let entity = server.spawn(Pickup {
            position: lying.at,
            kind: reward.kind(),
            name: look_of(reward).into(),
            amount: reward.amount(),
            rarity: if let Reward::Item(item) = reward { item.rarity.clone() } else { String::new() },
            orb: agent.is_some(),
            open: lying.only_for.is_none(),
            size: 1.0,
        })?;
        if let Some(client) = lying.only_for {
            server.set_relevancy(entity, Relevancy::clients([client]).and(Relevancy::near()))?;
            self.restricted.insert((client, entity));
        }
        let wait = agent.map_or_else(|| item_of(catalog, reward).map_or(0.0, |item| item.seconds), |agent| agent.think);
        let due = now + Duration::from_secs_f64(wait);
        self.agenda.insert((due, entity));
        self.placed.insert(entity, Placed { lying, dropped: now, thought: now, due });
        Ok(())
    }

    fn remove(&mut self, server: &mut Server, entity: Entity) {
        if let Some(placed) = self.placed.remove(&entity) {
            self.agenda.remove(&(placed.due, entity));
            placed.lying.only_for.into_iter().for_each(|client| _ = self.restricted.remove(&(client, entity)));
            // The game may have despawned it.
            _ = server.despawn(entity);
        }
    }

    pub fn remove_those_of(&mut self, server: &mut Server, client: ClientId) {
        let all = (client, Entity::ABSENT)..=(client, Entity::from_bits(u64::MAX));
        let entities: Vec<_> = self.restricted.range(all).map(|drop| drop.1).collect();
        entities.into_iter().for_each(|entity| self.remove(server, entity));
    }

    fn pop_due(&mut self, now: Duration) -> Option<Entity> {
        self.agenda.first().filter(|first| first.0 <= now)?;
        self.agenda.pop_first().map(|first| first.1)
    }

    pub fn contains(&self, entity: Entity) -> bool {
        self.placed.contains_key(&entity)
    }
}

#[derive(Clone, Copy)]
struct Avatar {
    client: ClientId,
    position: Vec3,
    ground: Vec2,
}

impl Avatar {
    fn of(server: &Server, client: ClientId, player: &Player) -> Option<Self> {
        let position = server.position(player.avatar?)?;
        Some(Self { client, position, ground: flat(server.up(), position) })
    }

    /// Every avatar, from west to east.
    fn all(server: &Server, players: &BTreeMap<ClientId, Player>) -> Vec<Self> {
        let mut all: Vec<_> = players.iter().filter_map(|(&client, player)| Self::of(server, client, player)).collect();
        all.sort_by(|a, b| a.ground.x.total_cmp(&b.ground.x));
        all
    }

    /// The nearest within `reach`, and its distance.
    fn nearest(avatars: &[Self], to: Vec2, reach: f32) -> Option<(Self, f32)> {
        let strip = avatars[avatars.partition_point(|avatar| avatar.ground.x < to.x - reach)..].iter();
        let strip = strip.take_while(|avatar| avatar.ground.x <= to.x + reach);
        let near = strip.map(|avatar| (*avatar, avatar.ground.distance(to))).filter(|avatar| avatar.1 <= reach);
        near.min_by(|a, b| a.1.total_cmp(&b.1))
    }
}

/// Takes a drop off what its player is owed. It is gone if another zone has given it since.
fn settle(grant: &mut Grant, lying: &Lying) -> Result<()> {
    let Some(id) = lying.owed else { return Ok(()) };
    require(grant.transaction.edit::<Owed>()?.rewards.remove(&id).is_some(), Refusal::Gone)
}

impl Loot {
    pub(super) fn think(&mut self, server: &mut Server) {
        let (catalog, avatars) = (self.catalog.clone(), OnceCell::new());
        while let Some(entity) = self.ground.pop_due(self.now) {
            let placed = &self.ground.placed[&entity];
            let (lying, age) = (&placed.lying, (self.now - placed.dropped).as_secs_f64());
            match catalog.agent_of(&lying.reward).filter(|_| server.contains(entity)) {
                Some(agent) if age < agent.shrink_after + agent.shrink_for => {
                    let own = lying.only_for.map(|client| Avatar::of(server, client, self.players.get(&client)?));
                    let takers = match &own {
                        Some(own) => own.as_slice(),
                        None => avatars.get_or_init(|| Avatar::all(server, &self.players)).as_slice(),
                    };
                    let reach = agent.radius.max(agent.follows_within());
                    let nearest = Avatar::nearest(takers, flat(server.up(), lying.at), reach);
                    if nearest.is_none_or(|(avatar, distance)| {
                        distance > agent.radius || self.collect(server, avatar.client, entity).is_err()
                    }) {
                        self.drift(server, entity, agent, nearest);
                    }
                }
                agent => {
                    if let Some(client) = lying.only_for.filter(|_| lying.owed.is_some()) {
                        // An orb gives nothing. After a failure the drop stays owed, until the player next enters.
                        _ = self.transact(client, |grant| {
                            settle(grant, lying)?;
                            agent.is_none().then(|| grant.give(lying.reward.clone(), "")).transpose()
                        });
                    }
                    self.ground.remove(server, entity);
                }
            }
        }
    }

    /// Moves an orb towards an avatar, shrinks it, and sets when it thinks next.
    fn drift(&mut self, server: &mut Server, entity: Entity, agent: &AgentData, towards: Option<(Avatar, f32)>) {
        let (now, Some(placed)) = (self.now, self.ground.placed.get_mut(&entity)) else { return };
        let passed = (now - std::mem::replace(&mut placed.thought, now)).as_secs_f32();
        let towards = towards.filter(|towards| towards.1 > 0.0 && towards.1 <= agent.follows_within());
        if let Some((avatar, distance)) = towards {
            placed.lying.at = placed.lying.at.lerp(avatar.position, (agent.speed * passed / distance).min(1.0));
        }
        let shrunk = (now - placed.dropped).as_secs_f64() - agent.shrink_after;
        if towards.is_some() || shrunk > 0.0 {
            let size = if shrunk > 0.0 { (1.0 - shrunk / agent.shrink_for) as f32 } else { 1.0 };
            // It fails only if the game has taken the component away.
            _ = server.update(entity, |pickup: &mut Pickup| (pickup.position, pickup.size) = (placed.lying.at, size));
        }
        // From when it was due, so that its rate does not depend on the tick's; but never twice in one tick.
        placed.due = (placed.due + Duration::from_secs_f64(agent.think)).max(now + Duration::from_nanos(1));
        self.ground.agenda.insert((placed.due, entity));
    }

    /// Picks up a drop that appears as an item, and returns the revision that commits it.
    pub(super) fn pick_up(&mut self, server: &mut Server, client: ClientId, entity: Entity) -> Result<u64> {
        let lying = &self.ground.placed.get(&entity).filter(|_| server.contains(entity)).ok_or(Refusal::Gone)?.lying;
        require(lying.only_for.is_none_or(|only| only == client), Refusal::Gone)?;
        require(self.catalog.agent_of(&lying.reward).is_none(), Refusal::NotAllowed)?;
        let range = item_of(&self.catalog, &lying.reward).ok_or(Refusal::Gone)?.range;
        self.check_range(server, client, lying.at, range)?;
        self.collect(server, client, entity)
    }

    fn collect(&mut self, server: &mut Server, client: ClientId, entity: Entity) -> Result<u64> {
        let lying = &self.ground.placed[&entity].lying;
        let is_saved = match &lying.reward {
            Reward::Agent(name) => {
                lying.owed.is_some() || self.catalog.data.agents.get(name).is_some_and(AgentData::lasts)
            }
            _ => true,
        };
        let revision = if is_saved {
            self.check_store(client)?;
            let give = |grant: &mut Grant| {
                require(lying.reward.kind() != Kind::Item || grant.has_room()?, Refusal::InventoryFull)?;
                settle(grant, lying)?;
                grant.give(lying.reward.clone(), "")
            };
            self.transact(client, give)?.1
        } else {
            self.announce(server, client, Notice::Received(lying.reward.clone()));
            0
        };
        self.ground.remove(server, entity);
        Ok(revision)
    }
}
