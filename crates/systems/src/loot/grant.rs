//! What rewards and prices do to a save.

use std::time::SystemTime;

use worldcast::limits::MAX_INT;
use worldcast::sim::Rng;

use super::callbacks::Callbacks;
use super::catalog::check::money;
use super::catalog::data::BoonData;
use super::holdings::Equipped;
use super::roll::{Quality, Roll, Rolled};
use super::{Boons, CREDITS, Catalog, Cooldowns, Item, MAGIC_FIND, Progress, Refusal, Result, Reward, Titles, Wallet};
use crate::calendar::unix_seconds;
use crate::saves::Transaction;
use crate::settings::find;

/// What a committed transaction tells the zone that its player is in.
pub(super) enum Notice {
    Received(Reward),
    Level(u32),
    Used { callback: String, item: Item },
}

/// Grants rewards within one transaction. After an error, the transaction must be dropped.
pub(super) struct Grant<'a> {
    pub catalog: &'a Catalog,
    pub transaction: &'a mut Transaction,
    pub wall: SystemTime,
    /// Whether boons raise what is given. They do not for what the game has worked out, or what changes hands.
    pub heeds_boons: bool,
}

/// What an award says of its items, in place of the player's level and beside its magic find.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Luck {
    pub level: Option<u32>,
    pub magic_find: f64,
}

/// Loot within a transaction of the game's own. After an error, drop the transaction.
impl Catalog {
    /// Rolls a table for the transaction's player and gives all of it, starting the table's cooldowns.
    pub fn give(
        &self,
        transaction: &mut Transaction,
        table: &str,
        wall: SystemTime,
        rng: &mut Rng,
    ) -> Result<Vec<Reward>> {
        let mut grant = Grant::new(self, transaction, wall);
        let rolled = grant.roll(table, None, table, Luck::default(), rng)?;
        rolled.into_iter().map(|rolled| grant.give(rolled.reward, table)).collect()
    }

    /// Takes an amount of a currency, or of [`CREDITS`], from the transaction's player.
    pub fn pay(&self, transaction: &mut Transaction, currency: &str, amount: u32) -> Result<()> {
        self.withdraw(transaction, currency, amount.into())
    }

    pub(super) fn withdraw(&self, transaction: &mut Transaction, currency: &str, amount: u64) -> Result<()> {
        money(&self.data, currency)?;
        if amount > 0 {
            let Wallet { credits, currencies } = transaction.edit()?;
            let held = if currency == CREDITS { Some(credits) } else { currencies.get_mut(currency) };
            *held.filter(|held| **held >= amount).ok_or(Refusal::CannotAfford)? -= amount;
        }
        Ok(())
    }
}

/// Adds up to the largest number that every client holds exactly.
fn add(total: &mut u64, amount: impl Into<u64>) {
    *total = total.saturating_add(amount.into()).min(MAX_INT as u64);
}

fn level_at(experience: u64, levels: &[u64]) -> u32 {
    1 + levels.partition_point(|&needed| needed <= experience) as u32
}

impl<'a> Grant<'a> {
    pub fn new(catalog: &'a Catalog, transaction: &'a mut Transaction, wall: SystemTime) -> Self {
        Self { catalog, transaction, wall, heeds_boons: true }
    }

    /// Rolls a table behind a cooldown, and starts the cooldowns of what dropped.
    pub fn roll(
        &mut self,
        table: &str,
        cooldown: Option<&str>,
        source: &str,
        luck: Luck,
        rng: &mut Rng,
    ) -> Result<Vec<Rolled>> {
        let table = find("table", table, &self.catalog.data.tables)?;
        let (level, cooldowns) = (self.transaction.get::<Progress>()?.level, self.transaction.get()?);
        let worn = self.catalog.stats(self.transaction.get::<Equipped>()?.0.values()).remove(MAGIC_FIND).unwrap_or(0);
        let quality =
            Quality { level: luck.level.unwrap_or(level), magic_find: (worn as f64 + luck.magic_find).max(0.0) };
        let (catalog, now, (started, rolled)) = (self.catalog, unix_seconds(self.wall), Default::default());
        let mut roll =
            Roll { catalog, rng, level: Some(level), quality, cooldowns: &cooldowns, source, now, started, rolled };
        match cooldown {
            Some(cooldown) => roll.table_behind(table, cooldown)?,
            None => roll.table(table),
        }
        if !roll.started.until.is_empty() {
            self.transaction.edit::<Cooldowns>()?.start(roll.started, now)?;
        }
        Ok(roll.rolled)
    }

    /// Starts a cooldown, unless it is running.
    pub fn start_cooldown(&mut self, name: &str, source: &str) -> Result<()> {
        let (cooldown, now) = (find("cooldown", name, &self.catalog.cooldowns)?, unix_seconds(self.wall));
        let (key, cooldowns) = (cooldown.key(name, source), self.transaction.edit::<Cooldowns>()?);
        super::require(!cooldowns.is_running(&key, now), Refusal::CoolingDown)?;
        cooldowns.start(Cooldowns { until: [(key, cooldown.end(now))].into() }, now)
    }

    /// Gives a reward, and returns it as it was received. `reason` is for the ledger.
    pub fn give(&mut self, mut reward: Reward, reason: &str) -> Result<Reward> {
        let data = &self.catalog.data;
        match &mut reward {
            Reward::Item(item) => self.store(item)?,
            Reward::Agent(name) => self.absorb(name)?,
            Reward::Credits(amount) => {
                *amount = self.boosted(*amount, |boon| boon.credits)?;
                self.earn_credits((*amount).into())?;
            }
            Reward::Experience(amount) => *amount = self.earn_experience(*amount)?,
            Reward::PowerPoints(amount) => add(&mut self.transaction.edit::<Progress>()?.power_points, *amount),
            Reward::HealthBonus(amount) => {
                let bonus = &mut self.transaction.edit::<Progress>()?.health_bonus;
                *bonus = bonus.saturating_add(*amount);
            }
            Reward::EnduranceBonus(amount) => {
                let bonus = &mut self.transaction.edit::<Progress>()?.endurance_bonus;
                *bonus = bonus.saturating_add(*amount);
            }
            Reward::RealMoney(amount) => self.transaction.add_to_ledger(self.wall, (*amount).into(), reason),
            Reward::Callback(name) => {
                let owed = self.transaction.edit::<Callbacks>()?.rewards.entry(name.clone()).or_default();
                *owed = owed.saturating_add(1);
            }
            Reward::Title(title) => {
                if !self.transaction.get::<Titles>()?.unlocked.contains(title) {
                    self.transaction.edit::<Titles>()?.unlocked.push(title.clone());
                }
            }
            Reward::VendorExperience { vendor, amount } => {
                let levels = &find("vendor", vendor, &data.vendors)?.levels;
                let standing = self.transaction.edit::<Progress>()?.vendors.entry(vendor.clone()).or_default();
                add(&mut standing.experience, *amount);
                standing.level = standing.level.max(level_at(standing.experience, levels));
            }
            Reward::Currency { currency, amount, .. } => {
                add(self.transaction.edit::<Wallet>()?.currencies.entry(currency.clone()).or_default(), *amount);
            }
        }
        self.transaction.notify(Notice::Received(reward.clone()));
        Ok(reward)
    }

    pub fn earn_credits(&mut self, amount: u64) -> Result<()> {
        add(&mut self.transaction.edit::<Wallet>()?.credits, amount);
        Ok(())
    }

    fn boosted(&self, amount: u32, factor: impl Fn(&BoonData) -> f64) -> Result<u32> {
        let (boons, now) = (self.transaction.get::<Boons>()?, unix_seconds(self.wall));
        let running = boons.until.iter().filter(|boon| self.heeds_boons && now < *boon.1);
        let factor: f64 = running.filter_map(|boon| self.catalog.data.boons.get(boon.0)).map(factor).product();
        Ok((f64::from(amount) * factor).round() as u32)
    }

    fn earn_experience(&mut self, amount: u32) -> Result<u32> {
        let amount = self.boosted(amount, |boon| boon.experience)?;
        let progress = self.transaction.edit::<Progress>()?;
        add(&mut progress.experience, amount);
        let level = level_at(progress.experience, &self.catalog.data.levels);
        if level > progress.level {
            progress.level = level;
            self.transaction.notify(Notice::Level(level));
        }
        Ok(amount)
    }

    /// An agent's saved effects. The zone restores the avatar when it gets the notice.
    fn absorb(&mut self, agent: &str) -> Result<()> {
        let data = &self.catalog.data;
        // One that was owed may have left the data since.
        let Some(agent) = data.agents.get(agent) else { return Ok(()) };
        if agent.experience > 0 {
            self.earn_experience(agent.experience)?;
        }
        if let Some(boon) = &agent.boon {
            let until = unix_seconds(self.wall) + i64::from(data.boons[boon].seconds);
            self.transaction.edit::<Boons>()?.until.insert(boon.clone(), until);
        }
        Ok(())
    }
}
