//! Giving and spawning a table, and the events that do so: kills and chests.

use std::collections::BTreeMap;

use serde::Deserialize;
use worldcast::glam::{Vec2, Vec3};
use worldcast::ground::{flat, lift};
use worldcast::{ClientId, Component, Entity, Server};
use worldcast_saves::internal::count_as_saved;

use super::catalog::data::{Action, SourceData};
use super::grant::{Grant, Luck};
use super::holdings::Owed;
use super::pickups::Lying;
use super::roll::Rolled;
use super::zone::Later;
use super::{Catalog, Loot, LootEvent, MAX_PAID_DROPS, MAX_PICKUPS, Refusal, Result, Reward, require};
use crate::saves::PlayerData;
use crate::settings::{self, ensure, find};

/// A roll of a table for one player, or some exact rewards, on some terms. All of it that is saved is one transaction.
#[derive(Debug, Clone)]
#[must_use = "pass it to `Loot::award`"]
pub struct Award<'a> {
    table: &'a str,
    at: Option<Vec3>,
    price: Vec<(&'a str, u32)>,
    cooldown: Option<&'a str>,
    source: &'a str,
    data: Vec<(&'a str, serde_json::Value)>,
    /// In place of a roll.
    exact: Option<Vec<Reward>>,
    luck: Luck,
    party: Option<&'a str>,
    /// How near to where it happens the player's avatar must be.
    reach: Option<(Vec3, f32)>,
}

impl<'a> Award<'a> {
    /// Gives all that drops.
    pub fn give(table: &'a str) -> Self {
        Self {
            table,
            at: None,
            price: Vec::new(),
            cooldown: None,
            source: table,
            data: Vec::new(),
            exact: None,
            luck: Luck::default(),
            party: None,
            reach: None,
        }
    }

    /// Gives these very rewards, such as 137 experience or an item that was [taken](Loot::take_item). No boon raises them.
    pub fn exactly(rewards: impl IntoIterator<Item = Reward>) -> Self {
        Self { exact: Some(Vec::from_iter(rewards)), ..Self::give("game") }
    }

    /// Scatters what has a physical form around `at`, instead of giving it.
    pub fn at(self, at: Vec3) -> Self {
        Self { at: Some(at), ..self }
    }

    /// Rolls its items at this level, in place of the player's.
    pub fn level(mut self, level: u32) -> Self {
        self.luck.level = Some(level);
        self
    }

    /// Adds this many percent to the player's [magic find](super::MAGIC_FIND).
    pub fn magic_find(mut self, percent: f64) -> Self {
        self.luck.magic_find = percent;
        self
    }

    /// Shows its drops to a [party](crate::party), whose first member to come takes each. Those that are paid for stay the
    /// player's own, and those that are `open` everyone's.
    pub fn party(self, party: &'a str) -> Self {
        Self { party: Some(party), ..self }
    }

    /// Scatters what has a physical form around `at`, and gives the rest.
    pub fn spawn(table: &'a str, at: Vec3) -> Self {
        Self::give(table).at(at)
    }

    /// Costs this much of a currency, or of [`CREDITS`](super::CREDITS), even if nothing drops.
    pub fn price(mut self, currency: &'a str, amount: u32) -> Self {
        self.price.push((currency, amount));
        self
    }

    /// Is refused while this cooldown runs, and starts it even if nothing drops.
    pub fn cooldown(self, cooldown: &'a str) -> Self {
        Self { cooldown: Some(cooldown), ..self }
    }

    /// What cooldowns that are `per_source` are tied to. The default is the table's name.
    pub fn source(self, source: &'a str) -> Self {
        Self { source, ..self }
    }

    /// Also sets a value of the player's [own data](PlayerData).
    pub fn data(mut self, key: &'a str, value: serde_json::Value) -> Self {
        self.data.push((key, value));
        self
    }

    fn of(source: &'a SourceData, table: &'a str, at: Vec3, label: &'a str) -> Self {
        let at = (source.action == Action::Spawn).then_some(at);
        Self { at, cooldown: source.cooldown.as_deref(), source: label, ..Self::give(table) }
    }
}

/// How strong a killed enemy was.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rank {
    /// Drops its source's `killed`, as does any rank that has no table of its own.
    #[default]
    Normal,
    /// Drops its source's `champion`.
    Champion,
    /// Drops its source's `elite`.
    Elite,
    /// Drops its source's `mini_boss`.
    MiniBoss,
}

/// A chest, or anything else that drops loot when a client calls [`Interact`](super::Interact) on it.
#[derive(Debug, Clone, PartialEq, Component)]
#[non_exhaustive]
pub struct Interactable {
    /// Its source in the data.
    #[field(interned)]
    pub source: String,
    /// What its cooldown is tied to, if that is `per_source`.
    pub label: String,
    /// How near an avatar must be.
    pub range: f32,
    /// What opening it costs, in credits and currencies.
    pub price: BTreeMap<String, u32>,
}

impl Catalog {
    /// The award of [`Loot::killed`], to give a [level](Award::level) or a [party](Award::party) first.
    pub fn kill_award<'a>(&'a self, source: &'a str, rank: Rank, at: Vec3) -> Result<Award<'a>> {
        let data = find("source", source, &self.data.sources)?;
        let ranked = match rank {
            Rank::Normal => &None,
            Rank::Champion => &data.champion,
            Rank::Elite => &data.elite,
            Rank::MiniBoss => &data.mini_boss,
        };
        let table = ranked.as_ref().or(data.killed.as_ref());
        let award = table.map_or_else(|| Award::exactly([]), |table| Award::of(data, table, at, source));
        Ok(Award { reach: Some((at, data.kill_range())), ..award })
    }
}

/// Drops.
impl Loot {
    /// Rolls a table for a player, and returns what dropped. What is given shows once it is committed.
    ///
    /// A drop that cost a price or a cooldown is saved with them, so it lands only after that commit, is only for
    /// this player, and is given if the player leaves it behind.
    pub fn award(&mut self, server: &mut Server, client: ClientId, award: Award) -> Result<Vec<Reward>> {
        self.award_at_revision(server, client, award).map(|done| done.0)
    }

    fn award_at_revision(&mut self, server: &mut Server, client: ClientId, award: Award) -> Result<(Vec<Reward>, u64)> {
        settings::name("source", award.source)?;
        settings::within("magic_find", award.luck.magic_find, -1e9..=1e9)?;
        award.luck.level.map(|level| settings::within("level", level, 1..=u32::MAX)).transpose()?;
        award.party.map(crate::party::check_id).transpose()?;
        award.exact.as_deref().map(|rewards| self.catalog.check_rewards(rewards)).transpose()?;
        award.reach.map(|(at, range)| self.check_range(server, client, at, range)).transpose()?;
        if let Some(at) = award.at {
            settings::point(&at.to_array())?;
            if self.ground.len() >= MAX_PICKUPS {
                return Err(worldcast::Error::Limit("drops on the ground", MAX_PICKUPS).into());
            }
        }
        let (mut rng, mut drops) = (self.rng.clone(), Vec::new());
        let (rewards, revision) = self.transact(client, |grant| {
            let is_paid = award.cooldown.is_some() || award.price.iter().any(|price| price.1 > 0);
            grant.heeds_boons = award.exact.is_none();
            let rolled = match award.exact {
                None => grant.roll(award.table, award.cooldown, award.source, award.luck, &mut rng)?,
                Some(rewards) => {
                    award.cooldown.map(|name| grant.start_cooldown(name, award.source)).transpose()?;
                    rewards.into_iter().map(|reward| Rolled { reward, open: false, paid: false }).collect()
                }
            };
            award.price.iter().try_for_each(|price| grant.catalog.pay(grant.transaction, price.0, price.1))?;
            for (key, value) in award.data {
                grant.transaction.edit::<PlayerData>()?.set(key, value)?;
            }
            let rewards = rolled.into_iter().map(|Rolled { reward, open, paid }| {
                let paid = paid || is_paid;
                let may_lie = !paid || grant.transaction.get::<Owed>()?.rewards.len() < MAX_PAID_DROPS;
                let Some(at) = award.at.filter(|_| may_lie && reward.kind().is_physical()) else {
                    return grant.give(reward, award.table);
                };
                let owed = paid.then(|| owe(grant, &reward)).transpose()?;
                let group = award.party.filter(|_| !open).map(|party| crate::party::group(party).into());
                let only_for = (paid || !(open || group.is_some())).then_some(client);
                drops.push(Lying { reward: reward.clone(), at, only_for, owed, group, heeds_boons: grant.heeds_boons });
                Ok(reward)
            });
            rewards.collect::<Result<Vec<_>>>()
        })?;
        self.rng = rng;
        // A persistent crate that has broken must not come back once its drops have been picked up.
        (!drops.is_empty()).then(count_as_saved);
        for mut lying in drops {
            lying.at = self.scatter(server, lying.at);
            match lying.owed {
                Some(_) => self.after(client, revision, Later::Drop(lying)),
                None => self.ground.add(server, &self.catalog, lying, self.now)?,
            }
        }
        Ok((rewards, revision))
    }

    pub(super) fn scatter(&mut self, server: &Server, around: Vec3) -> Vec3 {
        let (angle, reach) = (self.rng.unit() as f32 * std::f32::consts::TAU, self.rng.unit().sqrt() as f32);
        let spot = flat(server.up(), around) + Vec2::from_angle(angle) * reach * self.catalog.data.scatter;
        lift(server.up(), spot, around)
    }

    fn after(&mut self, client: ClientId, revision: u64, later: Later) {
        if let Some(player) = self.players.get_mut(&client) {
            player.waiting.push((revision, later));
        }
    }

    /// Drops what a source leaves when it is killed at `at`, for one player whose avatar is in its range.
    pub fn killed(
        &mut self,
        server: &mut Server,
        client: ClientId,
        source: &str,
        rank: Rank,
        at: Vec3,
    ) -> Result<Vec<Reward>> {
        let catalog = self.catalog.clone();
        self.award(server, client, catalog.kill_award(source, rank, at)?)
    }

    /// Makes an entity with a position a source that players can open. `label` tells it from others of that source,
    /// across restarts too, for cooldowns that are `per_source`.
    pub fn make_interactable(
        &self,
        server: &mut Server,
        entity: Entity,
        source: &str,
        label: Option<&str>,
    ) -> Result<()> {
        self.catalog.check_interactable(source)?;
        let (data, label) = (&self.catalog.data.sources[source], label.unwrap_or(source));
        ensure(server.position(entity).is_some(), format_args!("the entity {entity} needs a position to be opened"))?;
        settings::name("label", label)?;
        let (range, price) = (data.interact_range(), data.price.clone());
        Ok(server.insert(entity, Interactable { source: source.into(), label: label.into(), range, price })?)
    }

    /// Returns the revision that commits it.
    pub(super) fn open(&mut self, server: &mut Server, client: ClientId, entity: Entity) -> Result<u64> {
        let (chest, at) = server.get::<Interactable>(entity).zip(server.position(entity)).ok_or(Refusal::Gone)?;
        let catalog = self.catalog.clone();
        let data = find("source", &chest.source, &catalog.data.sources)?;
        let table = data.interacted.as_ref().ok_or(Refusal::NotAllowed)?;
        self.check_range(server, client, at, chest.range)?;
        let opening = (entity, self.player(client)?.opener());
        let opens_once = data.cooldown.is_none() && chest.price.values().all(|&amount| amount == 0);
        require(!(opens_once && self.opened.contains(&opening)), Refusal::NotAllowed)?;
        let award = Award::of(data, table, at, &chest.label);
        let award = chest.price.iter().fold(award, |award, (currency, &amount)| award.price(currency, amount));
        let (_, revision) = self.award_at_revision(server, client, award)?;
        if opens_once {
            self.opened.insert(server, opening);
        }
        self.after(client, revision, Later::Event(LootEvent::Opened { client, entity, source: chest.source }));
        Ok(revision)
    }

    pub(super) fn check_range(&self, server: &Server, client: ClientId, at: Vec3, range: f32) -> Result<()> {
        let avatar = self.player(client)?.avatar.and_then(|avatar| server.position(avatar));
        require(avatar.is_some_and(|avatar| avatar.distance(at) <= range), Refusal::OutOfRange)
    }
}

pub(super) fn owe(grant: &mut Grant, reward: &Reward) -> Result<u64> {
    let owed = grant.transaction.edit::<Owed>()?;
    owed.last_id += 1;
    owed.rewards.insert(owed.last_id, reward.clone());
    Ok(owed.last_id)
}
