//! Missions and pools as a designer writes them, and their checks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::{MAX_CHOICES, MAX_OBJECTIVES, MAX_SLOTS, MAX_TEXT_BYTES};
use crate::calendar::{Rollover, RolloverData, unix_seconds, weekday};
use crate::loot::Catalog;
use crate::settings::{
    Checked, any_weight, each, each_name, each_named, field, find, name, one, require, weight, within,
};
use crate::{Fault, Span};

/// A game's missions, to be read with serde from any format and checked by [`Book::new`].
/// `docs/missions.md` describes its fields.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MissionData {
    pub(super) missions: BTreeMap<String, Rule>,
    pub(super) pools: BTreeMap<String, Pool>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    pub text: Option<String>,
    pub objectives: Vec<Goal>,
    #[serde(default)]
    pub ordered: bool,
    #[serde(default)]
    pub rewards: Vec<String>,
    #[serde(default)]
    pub start: Start,
    #[serde(default)]
    pub party: bool,
    /// Its time limit.
    pub seconds: Option<u32>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Goal {
    pub deed: String,
    pub target: Option<String>,
    #[serde(default = "one")]
    pub count: u32,
    pub text: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Start {
    pub level: Option<Span>,
    pub after: Vec<String>,
    pub once: bool,
    /// Whether the game's own condition is asked too.
    pub when: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pool {
    pub categories: BTreeMap<String, Category>,
    #[serde(default = "one")]
    pub slots: usize,
    pub reroll: Option<u32>,
    pub reset: Option<RolloverData>,
    #[serde(default)]
    pub shared: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Category {
    #[serde(default = "one")]
    pub weight: f64,
    pub missions: Vec<String>,
    #[serde(default)]
    pub blacklist: usize,
    pub days: Option<Vec<String>>,
}

impl Category {
    pub fn is_open_on(&self, day: i8) -> bool {
        self.days.as_ref().is_none_or(|days| days.iter().any(|name| weekday(name) == Ok(day)))
    }
}

impl Rule {
    /// When it fails if it starts now, in whole seconds that are no fewer than its own.
    pub fn deadline(&self, now: SystemTime) -> Option<i64> {
        let almost_a_second = Duration::from_nanos(999_999_999);
        self.seconds.map(|seconds| unix_seconds(now + almost_a_second) + i64::from(seconds))
    }

    /// Counts a deed towards the objectives that it suits. It returns those that this finished, or nothing if it
    /// changed nothing.
    pub fn count(&self, progress: &mut Vec<u32>, deed: &Deed) -> Option<Vec<usize>> {
        // The data may have changed since the mission was saved.
        progress.resize(self.objectives.len(), 0);
        let mut finished = self.is_met(progress).then(Vec::new);
        for (at, (goal, done)) in
            self.objectives.iter().zip(progress).enumerate().filter(|each| *each.1.1 < each.1.0.count)
        {
            if deed.suits(goal) && deed.count > 0 {
                *done = done.saturating_add(deed.count).min(goal.count);
                finished.get_or_insert_default().extend((*done == goal.count).then_some(at));
            }
            if self.ordered {
                break;
            }
        }
        finished
    }

    pub fn is_met(&self, progress: &[u32]) -> bool {
        self.objectives.iter().zip(progress).all(|(goal, &done)| done >= goal.count)
    }
}

/// Something that a player did.
pub(super) struct Deed<'a> {
    pub name: &'a str,
    pub target: &'a str,
    pub count: u32,
}

impl Deed<'_> {
    fn suits(&self, goal: &Goal) -> bool {
        goal.deed == self.name && goal.target.as_ref().is_none_or(|target| target == self.target)
    }
}

/// A game's missions, checked against its loot. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Book {
    pub(super) data: Arc<MissionData>,
    /// Of the pools that have one.
    pub(super) rollovers: Arc<BTreeMap<String, Rollover>>,
    pub(super) catalog: Catalog,
}

impl Book {
    /// Checks the data, and fails at its first fault. Missions without rewards need only the default `catalog`.
    pub fn new(data: MissionData, catalog: Catalog) -> Result<Self, Fault> {
        each_named("missions", &data.missions, |_, rule| check_rule(&data, &catalog, rule))?;
        check_order(&data)?;
        let mut rollovers = BTreeMap::new();
        each_named("pools", &data.pools, |name, pool| {
            let rollover = field("reset", pool.reset.as_ref().map(Rollover::new).transpose())?;
            rollovers.extend(rollover.map(|rollover| (name.into(), rollover)));
            check_pool(&data, pool)
        })?;
        Ok(Self { data: Arc::new(data), rollovers: Arc::new(rollovers), catalog })
    }

    /// Fails unless it has this mission.
    #[doc(hidden)]
    pub fn check_mission(&self, name: &str) -> Result<(), Fault> {
        find("mission", name, &self.data.missions).map(drop)
    }
}

fn check_text(text: &Option<String>) -> Checked {
    let fits = text.as_ref().is_none_or(|text| text.len() <= MAX_TEXT_BYTES);
    require(fits, "text", format_args!("must have at most {MAX_TEXT_BYTES} bytes"))
}

fn check_rule(data: &MissionData, catalog: &Catalog, rule: &Rule) -> Checked {
    check_text(&rule.text).and(rule.seconds.map_or(Ok(()), |seconds| within("seconds", seconds, 1..=u32::MAX)))?;
    each("objectives", &rule.objectives, 1..=MAX_OBJECTIVES, |goal| {
        name("deed", &goal.deed).and(goal.target.as_ref().map_or(Ok(()), |target| name("target", target)))?;
        within("count", goal.count, 1..=u32::MAX).and(check_text(&goal.text))
    })?;
    each("rewards", &rule.rewards, 0..=MAX_OBJECTIVES, |table| catalog.check_table(table))?;
    let after =
        each_name("after", &rule.start.after, 0..=MAX_CHOICES, |name| find("mission", name, &data.missions).map(drop));
    field("start", after)
}

/// Refuses missions that wait for one another, since none of them could start. Their names must have been checked.
fn check_order(data: &MissionData) -> Checked {
    let (mut entered, mut sound) = (BTreeSet::new(), BTreeSet::new());
    for first in data.missions.keys() {
        // Each with how much of its `after` has been followed. A chain may be too long to recurse along.
        let mut path = vec![(first.as_str(), 0)];
        while let Some((name, at)) = path.pop() {
            entered.insert(name);
            let Some(earlier) = data.missions[name].start.after.get(at).map(String::as_str) else {
                sound.insert(name);
                continue;
            };
            path.push((name, at + 1));
            if !entered.contains(earlier) {
                path.push((earlier, 0));
            } else if !sound.contains(earlier) {
                let ring: Vec<_> = path.iter().map(|step| step.0).skip_while(|&step| step != earlier).collect();
                let problem = format!("a mission cannot come after itself: {} after {earlier}", ring.join(" after "));
                return Err(Fault::new(problem).at(at).inside("after").inside("start").inside(name).inside("missions"));
            }
        }
    }
    Ok(())
}

fn check_pool(data: &MissionData, pool: &Pool) -> Checked {
    within("slots", pool.slots, 1..=MAX_SLOTS)?;
    require(!pool.shared || pool.reset.is_some(), "shared", "needs a `reset`, at which everyone draws alike")?;
    require(!pool.shared || pool.reroll.is_none(), "reroll", "a shared pool cannot be rerolled")?;
    crate::settings::count("categories", pool.categories.len(), 1..=MAX_CHOICES)?;
    each_named("categories", &pool.categories, |_, category| {
        weight(category.weight).and(within("blacklist", category.blacklist, 0..=MAX_CHOICES))?;
        require(!pool.shared || category.blacklist == 0, "blacklist", "a shared pool has no blacklists")?;
        each_name("missions", &category.missions, 1..=MAX_CHOICES, |name| {
            find("mission", name, &data.missions).map(drop)
        })?;
        let Some(days) = &category.days else { return Ok(()) };
        let is_daily = pool.reset.as_ref().is_some_and(|reset| reset.day.is_none());
        require(is_daily, "days", "needs the pool to have a `reset` without a `day`, which says when each day begins")?;
        each_name("days", days, 1..=7, |day| weekday(day).map(drop))
    })?;
    any_weight("categories", pool.categories.values().map(|category| category.weight))
}
