//! Drawing missions from pools: resets, empty slots, blacklists and rerolls.

use std::collections::BTreeMap;

use worldcast::sim::Rng;
use worldcast_saves::internal::fnv1a;

use super::Book;
use super::book::{Pool, Rule};
use super::journal::{Change, Held, Journal, PoolState};
use crate::calendar::unix_seconds;
use crate::loot::{CREDITS, Refusal, Result, require};
use crate::settings::pick_out;

impl Book {
    /// Whether a mission of this pool is replaced as soon as it is done.
    pub(super) fn refills(&self, pool: &str) -> bool {
        self.data.pools.get(pool).is_some_and(|pool| pool.reset.is_none())
    }
}

/// Draws categories by weight without replacement, until one has a mission that may start and is not on its
/// blacklist. If none has, it does so again without blacklists. It gives the category and the mission.
fn draw<'a>(
    (pool, state): (&'a Pool, &PoolState),
    missions: &BTreeMap<String, Rule>,
    may_start: impl Fn(&str, &Rule) -> bool,
    rng: &mut Rng,
) -> Option<(&'a str, &'a str)> {
    for heeds_blacklists in [true, false] {
        let open = pool.categories.iter().filter(|category| category.1.is_open_on(state.weekday));
        let mut untried = open.map(|category| (category, category.1.weight)).collect();
        while let Some((name, category)) = pick_out(rng, &mut untried) {
            let blacklist = state.blacklists.get(name).filter(|_| heeds_blacklists);
            let is_listed = |mission: &String| {
                blacklist.is_some_and(|list| list.iter().rev().take(category.blacklist).any(|listed| listed == mission))
            };
            let fits = |mission: &&String| may_start(mission, &missions[*mission]) && !is_listed(mission);
            let fitting: Vec<_> = category.missions.iter().filter(fits).collect();
            if !fitting.is_empty() {
                return Some((name, fitting[rng.below(fitting.len() as u64) as usize]));
            }
        }
    }
    None
}

impl Change<'_> {
    /// Fails what is overdue, resets the pools whose time has come, and fills every empty slot that can be. Returns when the next reset is.
    ///
    /// Pools that this book lacks are left alone, since another zone's may have them.
    pub fn supply(&mut self) -> Result<i64> {
        let (book, now, mut next) = (self.book, unix_seconds(self.wall), i64::MAX);
        self.fail_overdue()?;
        for (name, pool) in &book.data.pools {
            let is_of_pool = |held: &Held| held.pool() == Some(name);
            if let Some(rollover) = book.rollovers.get(name) {
                let mut ends = self.transaction.get::<Journal>()?.pools.get(name).map_or(0, |state| state.ends);
                if now >= ends {
                    let (period, state) =
                        (rollover.period(now), self.journal()?.pools.entry(name.clone()).or_default());
                    (state.ends, state.weekday, ends) = (period.end, period.weekday, period.end);
                    self.drop_those(is_of_pool)?;
                }
                next = next.min(ends);
            }
            // The data may have changed since these were saved, or differ between zones. One that is done keeps its
            // slot even so, or going to and fro would earn it again.
            let is_outdated = |held: &Held| match held.done {
                true => book.refills(name),
                false => !book.data.missions.contains_key(&held.mission),
            };
            self.drop_those(|held| is_of_pool(held) && is_outdated(held))?;
            let held = self.transaction.get::<Journal>()?.held.iter().filter(|held| is_of_pool(held)).count();
            for slot in held..pool.slots {
                let Some((category, mission)) = self.draw(name, pool, slot)? else { break };
                self.add(mission, Some((name.clone(), category.into())))?;
            }
        }
        Ok(next)
    }

    fn draw<'a>(&mut self, name: &str, pool: &'a Pool, slot: usize) -> Result<Option<(&'a str, &'a str)>> {
        let (journal, may_start, fresh) = (self.transaction.get::<Journal>()?, self.may_start()?, PoolState::default());
        let state = journal.pools.get(name).unwrap_or(&fresh);
        // The same for every player, zone and host.
        let mut common = Rng::new(fnv1a([name.as_bytes(), &state.ends.to_le_bytes(), &[slot as u8]]));
        Ok(draw((pool, state), &self.book.data.missions, may_start, if pool.shared { &mut common } else { self.rng }))
    }

    pub fn blacklist(&mut self, held: &Held) -> Result<()> {
        let Some((pool, category)) = &held.from else { return Ok(()) };
        let rule = self.book.data.pools.get(pool).and_then(|pool| pool.categories.get(category));
        if let Some(length) = rule.map(|rule| rule.blacklist).filter(|&length| length > 0) {
            let list =
                self.journal()?.pools.entry(pool.clone()).or_default().blacklists.entry(category.clone()).or_default();
            list.retain(|listed| *listed != held.mission);
            list.push_back(held.mission.clone());
            list.drain(..list.len().saturating_sub(length));
        }
        Ok(())
    }

    /// Swaps a mission for another of its pool, at the pool's price. With no other to give, it is refused.
    pub fn reroll(&mut self, id: u64) -> Result<()> {
        let (book, journal) = (self.book, self.transaction.get::<Journal>()?);
        let held = journal.held.iter().find(|held| held.id == id).ok_or(Refusal::Gone)?;
        let (name, pool) =
            held.pool().and_then(|name| book.data.pools.get_key_value(name)).ok_or(Refusal::NotAllowed)?;
        require(!held.done, Refusal::NotAllowed)?;
        book.catalog.pay(self.transaction, CREDITS, pool.reroll.ok_or(Refusal::NotAllowed)?)?;
        self.blacklist(held)?;
        // While it is still held, so that it is not drawn again.
        let (category, mission) = self.draw(name, pool, 0)?.ok_or(Refusal::NotAllowed)?;
        self.drop_those(|other| other.id == id)?;
        self.add(mission, Some((name.clone(), category.into())))
    }
}
