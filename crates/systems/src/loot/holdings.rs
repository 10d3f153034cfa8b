//! What a player owns. Each part is both a section of its save and a component of its profile.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use worldcast::Component;

use super::{Item, Reward};
use crate::saves::Section;

/// Marks the entity that shows a player what it owns. Nobody else is sent that entity.
#[derive(Debug, Clone, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Profile {
    /// The name on the player's save.
    pub player: String,
    /// How many items its inventory holds.
    pub slots: u32,
}

/// Credits and currencies.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wallet {
    /// Its credits.
    pub credits: u64,
    /// Its amount of each currency that it has ever had.
    pub currencies: BTreeMap<String, u64>,
}

/// Items.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inventory {
    /// The oldest first.
    pub items: Vec<Item>,
    /// How many items were given while it was full. Each moves in when a slot is free.
    pub overflow: u32,
    #[field(server)]
    pub(super) last_id: u64,
}

/// The items that wait for a slot.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Overflow(pub Vec<Item>);

/// The items that a player has equipped, by slot.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Equipped(pub BTreeMap<String, Item>);

/// Levels, powers and bonuses.
#[derive(Debug, Clone, PartialEq, Eq, Component, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// All that it has earned.
    pub experience: u64,
    /// From 1. It never falls.
    pub level: u32,
    /// Those yet to be spent.
    pub power_points: u64,
    /// The rank of each power that points were spent on.
    pub powers: BTreeMap<String, u32>,
    /// Added to the most health.
    pub health_bonus: u32,
    /// Added to the most spirit.
    pub endurance_bonus: u32,
    /// Its standing with each vendor that it has experience with.
    pub vendors: BTreeMap<String, Vendor>,
}

impl Default for Progress {
    fn default() -> Self {
        let (powers, vendors) = Default::default();
        Self { experience: 0, level: 1, power_points: 0, powers, health_bonus: 0, endurance_bonus: 0, vendors }
    }
}

/// A player's standing with one vendor.
#[derive(Debug, Clone, Default, PartialEq, Eq, worldcast::Data, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Vendor {
    /// All that it has earned.
    pub experience: u64,
    /// From 1. It never falls.
    pub level: u32,
}

/// Vanity titles.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Titles {
    /// The oldest first.
    pub unlocked: Vec<String>,
}

/// Timed boons. They run by the wall clock, so they outlast a change of zone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Boons {
    /// When each ends, in seconds since 1970. In a profile, those that have ended are left out.
    pub until: BTreeMap<String, i64>,
}

/// Drops that cost a price or a cooldown and have not been picked up. They are given when the player next enters.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Owed {
    pub last_id: u64,
    pub rewards: BTreeMap<u64, Reward>,
}

/// An avatar's health and spirit. The game lowers them, orbs restore them, and bonuses raise their maxima.
/// An avatar with no health left takes no orb.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Vitals {
    /// Its health.
    pub health: u32,
    /// Its most health.
    pub max_health: u32,
    /// Its spirit.
    pub spirit: u32,
    /// Its most spirit.
    pub max_spirit: u32,
}

impl Vitals {
    pub(super) fn is_dead(&self) -> bool {
        self.health == 0 && self.max_health > 0
    }
}

// Stored JSON is a promise. To change one of these types, or an `Item` or a `Reward` in it, raise its version.
macro_rules! sections {
    ($($section:ty: $name:literal $version:literal)*) => {$(
        impl Section for $section {
            const NAME: &'static str = $name;
            const VERSION: u32 = $version;

            /// Each version so far has only added fields, which have defaults.
            fn migrate(_: u32, _: &mut serde_json::Value) -> Result<(), String> {
                Ok(())
            }
        }
    )*};
}

sections! {
    Wallet: "loot.wallet" 1
    Inventory: "loot.inventory" 2
    Overflow: "loot.overflow" 2
    Progress: "loot.progress" 1
    Titles: "loot.titles" 1
    Boons: "loot.boons" 1
    Owed: "loot.owed" 2
    super::Cooldowns: "loot.cooldowns" 1
    super::callbacks::Callbacks: "loot.callbacks" 2
    Equipped: "loot.equipment" 1
    super::items::Stashes: "loot.stashes" 1
    super::items::BuyBacks: "loot.sold" 1
}
