//! Endless runs: level after level, each in a party's own instance.
//!
//! A [`Scenario`] says what the levels are. A [`Run`] is one party's way through it, and is all that passes from
//! one level's zone to the next. [`Portals`] lead a party in, and a [`Flow`] puts these together with the other systems.

mod flow;
mod portals;
mod scenario;

use serde::{Deserialize, Serialize};
use worldcast::SchemaBuilder;

pub use self::flow::{Flow, FlowEvent, Plan, Systems};
pub use self::portals::{EnterPortal, Portal, Portals};
pub use self::scenario::{Challenge, Level, LevelKind, Scenario, Theme, TierMission};
use crate::settings::{self, Checked, count, require};

/// Affixes of one run.
pub const MAX_AFFIXES: usize = 64;
/// Entries in any list of a [`Scenario`].
pub const MAX_ENTRIES: usize = 1024;

/// Declares [`Portal`] and [`EnterPortal`].
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    schema.component::<Portal>().call::<EnterPortal>()
}

/// Where a party is in a scenario: the settings of a level's zone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Run {
    /// It decides every level.
    pub seed: u64,
    /// The difficulty.
    pub tier: u32,
    /// Names that the game gives a meaning to.
    pub affixes: Vec<String>,
    /// The level, from 1.
    pub level: u32,
}

impl Default for Run {
    fn default() -> Self {
        Self::new(0, 1, [])
    }
}

impl Run {
    /// A run at its first level.
    pub fn new(seed: u64, tier: u32, affixes: impl IntoIterator<Item = String>) -> Self {
        Self { seed, tier, affixes: Vec::from_iter(affixes), level: 1 }
    }

    /// The same run, one level on.
    #[must_use]
    pub fn next(&self) -> Self {
        Self { level: self.level.saturating_add(1), ..self.clone() }
    }

    fn check(&self) -> Checked {
        require(self.level >= 1, "level", "levels count from 1")?;
        count("affixes", self.affixes.len(), 0..=MAX_AFFIXES)?;
        self.affixes.iter().try_for_each(|affix| settings::name("affixes", affix))
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/endless-runs.md")]
struct Manual;
