//! The checked data of a game's loot.

pub(super) mod check;
pub(super) mod data;
mod nesting;
mod rewards;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::data::LootData;
use self::data::{AgentData, Named};
use super::cooldown::Cooldown;
use super::{CREDITS, Item, Reward};
use crate::Fault;
use crate::settings::{ensure, find};

/// A game's loot, checked. Cloning it is cheap. The default has no tables.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    pub(super) data: Arc<LootData>,
    pub(super) cooldowns: Arc<Named<Cooldown>>,
}

impl Catalog {
    /// Checks the data, and fails at its first fault.
    pub fn new(data: LootData) -> Result<Self, Fault> {
        let cooldowns = check::all(&data)?;
        nesting::check(&data)?;
        Ok(Self { data: Arc::new(data), cooldowns: Arc::new(cooldowns) })
    }

    /// The names of its tables, in order.
    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.data.tables.keys().map(String::as_str)
    }

    /// The names of its callbacks.
    #[doc(hidden)]
    pub fn callbacks(&self) -> impl Iterator<Item = &str> {
        self.data.callbacks.iter().map(String::as_str)
    }

    /// Fails unless it has this source, and players can open that.
    #[doc(hidden)]
    pub fn check_interactable(&self, name: &str) -> Result<(), Fault> {
        let has_table = find("source", name, &self.data.sources)?.interacted.is_some();
        ensure(has_table, format_args!("the source `{name}` has no `interacted` table"))
    }

    /// Fails unless it has this table.
    #[doc(hidden)]
    pub fn check_table(&self, name: &str) -> Result<(), Fault> {
        find("table", name, &self.data.tables).map(drop)
    }

    /// How many of an item fit in one slot. One that the data lacks is left as it is.
    pub(super) fn stack_size(&self, item: &Item) -> u32 {
        self.data.items.get(&item.name).filter(|_| item.affixes.is_empty()).map_or(1, |prototype| prototype.stack)
    }

    /// Whether an item can never pass to another player. Nor can one that the data lacks, since other zones' may say so.
    pub(super) fn is_bound(&self, item: &Item) -> bool {
        self.data.items.get(&item.name).is_none_or(|prototype| prototype.bound)
    }

    /// What a whole stack is worth, in credits.
    pub(super) fn value(&self, item: &Item) -> u64 {
        u64::from(self.data.items.get(&item.name).map_or(0, |prototype| prototype.value)) * u64::from(item.count)
    }

    /// The sums of some items' stats: those of their prototypes, and their affixes.
    pub fn stats<'a>(&self, items: impl IntoIterator<Item = &'a Item>) -> BTreeMap<String, i64> {
        let mut sums = BTreeMap::<String, i64>::new();
        for item in items {
            let own = self.data.items.get(&item.name).into_iter().flat_map(|prototype| &prototype.stats);
            let stat_of = |affix| self.data.affixes.get(affix).and_then(|data| data.stat.as_ref()).unwrap_or(affix);
            let affixes = item.affixes.iter().map(|(affix, &value)| (stat_of(affix), i64::from(value)));
            for (stat, value) in own.map(|(stat, &value)| (stat, value.into())).chain(affixes) {
                *sums.entry(stat.clone()).or_default() += value;
            }
        }
        sums
    }

    /// The agent that a physical reward appears as, unless it appears as an item.
    pub(super) fn agent_of(&self, reward: &Reward) -> Option<&AgentData> {
        let name = match reward {
            Reward::Item(_) => return None,
            Reward::Currency { prototype: Some(name), .. } if self.data.items.contains_key(name) => return None,
            Reward::Agent(name) | Reward::Currency { prototype: Some(name), .. } => name,
            Reward::Credits(_) => CREDITS,
            _ => "",
        };
        Some(self.data.agents.get(name).unwrap_or(const { &AgentData::PLAIN }))
    }
}
