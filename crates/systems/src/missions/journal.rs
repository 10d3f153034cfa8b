//! A player's missions as they are saved, and the changes to them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use worldcast::sim::Rng;

use super::book::{Deed, Rule};
use super::{Book, MAX_SLOTS, Stage};
use crate::calendar::unix_seconds;
use crate::loot::{Progress, Refusal, Result, require};
use crate::saves::{Section, Transaction};
use crate::settings::find;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Journal {
    pub last_id: u64,
    pub held: Vec<Held>,
    pub pools: BTreeMap<String, PoolState>,
    pub completed: BTreeSet<String>,
}

impl Section for Journal {
    const NAME: &'static str = "missions";
    const VERSION: u32 = 2;

    /// Version 1 had no deadlines.
    fn migrate(_: u32, _: &mut serde_json::Value) -> Result<(), String> {
        Ok(())
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Held {
    pub id: u64,
    pub mission: String,
    /// Its pool and category, unless the game started it.
    pub from: Option<(String, String)>,
    pub progress: Vec<u32>,
    /// One that is done keeps its slot until its pool resets.
    pub done: bool,
    /// When it fails, in seconds since 1970.
    pub deadline: Option<i64>,
}

impl Journal {
    pub fn next_deadline(&self) -> i64 {
        self.held.iter().filter(|held| !held.done).filter_map(|held| held.deadline).min().unwrap_or(i64::MAX)
    }
}

impl Held {
    pub fn pool(&self) -> Option<&str> {
        self.from.as_ref().map(|from| from.0.as_str())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PoolState {
    /// When it next resets. It only ever rises, so a clock set back brings no second reset.
    pub ends: i64,
    /// The day that its period began on, from Monday.
    pub weekday: i8,
    /// For each category, the oldest first.
    pub blacklists: BTreeMap<String, VecDeque<String>>,
}

/// What a committed transaction tells the zone that its player is in.
pub(super) struct Notice {
    pub mission: String,
    pub stage: Stage,
}

/// Changes one player's missions within one transaction. After an error, the transaction must be dropped.
pub(super) struct Change<'a> {
    pub book: &'a Book,
    pub transaction: &'a mut Transaction,
    pub rng: &'a mut Rng,
    pub wall: SystemTime,
    /// The game's own level for the player, in place of loot's.
    pub level: Option<u32>,
    /// The game's own start condition, by mission.
    pub when: &'a dyn Fn(&str) -> bool,
}

impl<'a> Change<'a> {
    pub fn journal(&mut self) -> Result<&mut Journal> {
        Ok(self.transaction.edit()?)
    }

    fn notify(&mut self, mission: &str, stage: Stage) {
        self.transaction.notify(Notice { mission: mission.into(), stage });
    }

    /// The test of whether a mission may start now.
    pub fn may_start(&self) -> Result<impl Fn(&str, &Rule) -> bool + use<'a>> {
        let journal = self.transaction.get::<Journal>()?;
        let level = self.level.unwrap_or(self.transaction.get::<Progress>()?.level);
        let when = self.when;
        Ok(move |name: &str, rule: &Rule| {
            rule.start.level.is_none_or(|span| span.contains(level))
                && rule.start.after.iter().all(|earlier| journal.completed.contains(earlier))
                && !(rule.start.once && journal.completed.contains(name))
                && journal.held.iter().all(|held| held.mission != name)
                && (!rule.start.when || when(name))
        })
    }

    pub fn start(&mut self, mission: &str) -> Result<()> {
        let rule = find("mission", mission, &self.book.data.missions)?;
        require(self.may_start()?(mission, rule), Refusal::NotAllowed)?;
        require(
            self.journal()?.held.iter().filter(|held| held.from.is_none()).count() < MAX_SLOTS,
            Refusal::NotAllowed,
        )?;
        self.add(mission, None)
    }

    pub fn add(&mut self, mission: &str, from: Option<(String, String)>) -> Result<()> {
        let deadline = self.book.data.missions[mission].deadline(self.wall);
        let journal = self.journal()?;
        journal.last_id += 1;
        journal.held.push(Held {
            id: journal.last_id,
            mission: mission.into(),
            from,
            progress: Vec::new(),
            done: false,
            deadline,
        });
        self.notify(mission, Stage::Started);
        Ok(())
    }

    /// Takes away the missions whose time is up.
    pub fn fail_overdue(&mut self) -> Result<()> {
        let now = unix_seconds(self.wall);
        if self.transaction.get::<Journal>()?.next_deadline() <= now {
            let is_overdue = |held: &mut Held| !held.done && held.deadline.is_some_and(|deadline| deadline <= now);
            for held in self.journal()?.held.extract_if(.., is_overdue).collect::<Vec<_>>() {
                self.notify(&held.mission, Stage::Failed);
                self.blacklist(&held)?;
            }
        }
        Ok(())
    }

    /// Takes away the missions that `which` picks, and returns whether there were any.
    pub fn drop_those(&mut self, which: impl Fn(&Held) -> bool) -> Result<bool> {
        let any = self.transaction.get::<Journal>()?.held.iter().any(&which);
        if any {
            let dropped: Vec<_> = self.journal()?.held.extract_if(.., |held| which(held)).collect();
            dropped.iter().filter(|held| !held.done).for_each(|held| self.notify(&held.mission, Stage::Dropped));
        }
        Ok(any)
    }

    /// Counts a deed of the player's own, or of another in its party.
    pub fn count(&mut self, deed: &Deed, is_own: bool) -> Result<()> {
        let (book, mut any_done) = (self.book, false);
        for held in self.transaction.get::<Journal>()?.held.iter().filter(|held| !held.done) {
            let Some(rule) = book.data.missions.get(&held.mission).filter(|rule| is_own || rule.party) else {
                continue;
            };
            let mut progress = held.progress.clone();
            let Some(finished) = rule.count(&mut progress, deed) else { continue };
            finished.into_iter().for_each(|objective| self.notify(&held.mission, Stage::Objective(objective)));
            let done = rule.is_met(&progress);
            let slot = self.journal()?.held.iter_mut().find(|other| other.id == held.id);
            slot.into_iter().for_each(|slot| (slot.progress, slot.done) = (std::mem::take(&mut progress), done));
            if done {
                any_done = true;
                self.blacklist(held)?;
                self.complete(&held.mission, rule)?;
            }
        }
        if any_done {
            self.drop_those(|held| held.done && held.pool().is_none_or(|pool| book.refills(pool)))?;
            self.supply()?;
        }
        Ok(())
    }

    pub fn complete(&mut self, mission: &str, rule: &Rule) -> Result<()> {
        for table in &rule.rewards {
            self.book.catalog.give(self.transaction, table, self.wall, self.rng)?;
        }
        self.journal()?.completed.insert(mission.into());
        self.notify(mission, Stage::Completed);
        Ok(())
    }
}
