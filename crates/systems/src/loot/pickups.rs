//! Drops on the ground: where they lie, when they end, and picking them up.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use rstar::RTree;
use worldcast::glam::Vec3;
use worldcast::systems::{Claim, Feed};
use worldcast::{ClientId, Component, Entity, Relevancy, Server};

use super::catalog::data::{AgentData, ItemData};
use super::grant::{Grant, Notice};
use super::holdings::Owed;
use super::orbs::Sleeper;
use super::{Catalog, Item, Kind, Loot, Refusal, Result, Reward, require};
use crate::state::{State, feed};

static DROP: Claim = Claim {
    except: &["position"],
    ..Claim::on(
        &[Pickup::NAME],
        "it shows what `loot.spawn` has dropped: move the drop, or despawn it and spawn another",
    )
};

struct WrittenDrops(Feed);

impl State for WrittenDrops {
    fn start(server: &mut Server) -> Self {
        Self(feed(server, &[Pickup::NAME]))
    }
}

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
    /// Whether anyone who is sent it may take it, which for a party's drop is any member. Otherwise nobody else is sent it.
    pub open: bool,
    /// It falls from 1 to 0 as an orb shrinks.
    #[field(range = 0..=1, precision = 0.05)]
    pub size: f32,
    /// All about an item: its affixes, its level and its identity.
    pub item: Option<Item>,
}

/// A drop as the server knows it.
pub(super) struct Lying {
    pub reward: Reward,
    pub at: Vec3,
    pub only_for: Option<ClientId>,
    /// Its number among its player's [`Owed`].
    pub owed: Option<u64>,
    /// The group of the party that it is for, unless it is `only_for` one player.
    pub group: Option<Arc<str>>,
    pub heeds_boons: bool,
}

impl Lying {
    pub fn is_for(&self, server: &Server, client: ClientId) -> bool {
        let is_member = |group: &Arc<str>| server.group(group).any(|member| member == client);
        self.only_for.map_or_else(|| self.group.as_ref().is_none_or(is_member), |only| only == client)
    }
}

pub(super) struct Placed {
    pub lying: Lying,
    pub dropped: Duration,
    pub thought: Duration,
    pub due: Duration,
    /// Its entry among the sleepers, if it is one.
    pub sleeper: Option<Sleeper>,
}

#[derive(Default)]
pub(super) struct Ground {
    pub placed: HashMap<Entity, Placed>,
    /// When each drop next thinks or ends, so that a tick looks at no other.
    pub agenda: BTreeSet<(Duration, Entity)>,
    /// The orbs that have nobody in reach. They do not think until somebody comes, or they begin to shrink.
    pub sleepers: RTree<Sleeper>,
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
        let item = if let Reward::Item(item) = reward { Some(Item { id: 0, ..item.clone() }) } else { None };
        let entity = server.spawn(Pickup {
            position: lying.at,
            kind: reward.kind(),
            name: look_of(reward).into(),
            amount: reward.amount(),
            rarity: item.as_ref().map(|item| item.rarity.clone()).unwrap_or_default(),
            orb: agent.is_some(),
            open: lying.only_for.is_none(),
            size: 1.0,
            item,
        })?;
        server.claim(entity, &DROP)?;
        if let Some(client) = lying.only_for {
            server.set_relevancy(entity, Relevancy::clients([client]).and(Relevancy::near()))?;
            self.restricted.insert((client, entity));
        } else if let Some(group) = &lying.group {
            server.set_relevancy(entity, Relevancy::group(group).and(Relevancy::near()))?;
        }
        let wait = agent.map_or_else(|| item_of(catalog, reward).map_or(0.0, |item| item.seconds), |agent| agent.think);
        let due = now + Duration::from_secs_f64(wait);
        self.agenda.insert((due, entity));
        self.placed.insert(entity, Placed { lying, dropped: now, thought: now, due, sleeper: None });
        Ok(())
    }

    fn remove(&mut self, server: &mut Server, entity: Entity) {
        if let Some(placed) = self.placed.remove(&entity) {
            self.agenda.remove(&(placed.due, entity));
            placed.sleeper.into_iter().for_each(|sleeper| _ = self.sleepers.remove(&sleeper));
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

/// Takes a drop off what its player is owed. It is gone if another zone has given it since.
fn settle(grant: &mut Grant, lying: &Lying) -> Result<()> {
    let Some(id) = lying.owed else { return Ok(()) };
    require(grant.transaction.edit::<Owed>()?.rewards.remove(&id).is_some(), Refusal::Gone)
}

impl Loot {
    /// Runs the orbs that are due, and ends the drops whose time is up.
    pub(super) fn think(&mut self, server: &mut Server) {
        let (catalog, takers) = (self.catalog.clone(), OnceCell::new());
        self.follow_moved_drops(server);
        self.wake_orbs(server);
        while let Some(entity) = self.ground.pop_due(self.now) {
            let age = (self.now - self.ground.placed[&entity].dropped).as_secs_f64();
            match catalog.agent_of(&self.ground.placed[&entity].lying.reward).filter(|_| server.contains(entity)) {
                Some(agent) if age < agent.shrink_after + agent.shrink_for => {
                    self.run_orb(server, entity, agent, &takers)
                }
                agent => {
                    let lying = &self.ground.placed[&entity].lying;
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

    /// Makes the game's writes to drops' positions take effect.
    fn follow_moved_drops(&mut self, server: &mut Server) {
        let feed = WrittenDrops::of(server).lock().0;
        for entity in server.take_written(feed) {
            let (Some(placed), position) = (self.ground.placed.get_mut(&entity), server.position(entity)) else {
                continue;
            };
            if position != Some(placed.lying.at) {
                placed.lying.at = position.unwrap_or(placed.lying.at);
                self.ground.wake(entity, &self.catalog, self.now);
            }
        }
    }

    /// Picks up a drop that appears as an item, and returns the revision that commits it.
    pub(super) fn pick_up(&mut self, server: &mut Server, client: ClientId, entity: Entity) -> Result<u64> {
        let lying = &self.ground.placed.get(&entity).filter(|_| server.contains(entity)).ok_or(Refusal::Gone)?.lying;
        require(lying.is_for(server, client), Refusal::Gone)?;
        require(self.catalog.agent_of(&lying.reward).is_none(), Refusal::NotAllowed)?;
        let range = item_of(&self.catalog, &lying.reward).ok_or(Refusal::Gone)?.range;
        self.check_range(server, client, server.position(entity).ok_or(Refusal::Gone)?, range)?;
        self.collect(server, client, entity)
    }

    pub(super) fn collect(&mut self, server: &mut Server, client: ClientId, entity: Entity) -> Result<u64> {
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
                if let Reward::Item(item) = &lying.reward {
                    grant.require_room(item)?;
                }
                grant.heeds_boons = lying.heeds_boons;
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
