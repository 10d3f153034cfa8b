//! What a roll gives.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use worldcast::Data;

use crate::settings::one;

/// One item, as it was rolled.
#[derive(Debug, Clone, PartialEq, Eq, Data, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Item {
    /// What requests call it by. It counts the items that have ever come into this bag or container, from 1, and is 0 on
    /// the ground.
    pub id: u64,
    /// Its prototype.
    #[field(interned)]
    pub name: String,
    /// Empty if the data has no rarities.
    #[field(interned)]
    pub rarity: String,
    /// The value of each of its affixes.
    pub affixes: BTreeMap<String, u32>,
    /// Drawn from its prototype's range.
    pub tier: u32,
    /// For whatever else the game derives from it, such as the levels behind a portal.
    pub seed: u32,
    /// Its identity, which stays the same wherever it goes. It is 0 until a player first has it, and for all that stacks.
    #[serde(default)]
    pub uid: u64,
    /// How many there are in this stack.
    #[serde(default = "one")]
    pub count: u32,
    /// The level that it was rolled at.
    #[serde(default = "one")]
    pub level: u32,
}

impl Item {
    /// One plain item of a prototype, with no rarity and no affixes. Set its fields, and [give](super::Award::exactly) it.
    pub fn new(name: &str) -> Self {
        let (rarity, affixes) = (String::new(), BTreeMap::new());
        Self { id: 0, name: name.into(), rarity, affixes, tier: 1, seed: 0, uid: 0, count: 1, level: 1 }
    }
}

/// The twelve kinds of loot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Data)]
#[non_exhaustive]
pub enum Kind {
    /// A [`Reward::Item`].
    Item,
    /// A [`Reward::Agent`].
    Agent,
    /// A [`Reward::Credits`].
    Credits,
    /// A [`Reward::Experience`].
    Experience,
    /// A [`Reward::PowerPoints`].
    PowerPoints,
    /// A [`Reward::HealthBonus`].
    HealthBonus,
    /// A [`Reward::EnduranceBonus`].
    EnduranceBonus,
    /// A [`Reward::RealMoney`].
    RealMoney,
    /// A [`Reward::Callback`].
    Callback,
    /// A [`Reward::Title`].
    Title,
    /// A [`Reward::VendorExperience`].
    VendorExperience,
    /// A [`Reward::Currency`].
    Currency,
}

impl Kind {
    /// Its name in lower case, as in `power_points`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Item => "item",
            Self::Agent => "agent",
            Self::Credits => "credits",
            Self::Experience => "experience",
            Self::PowerPoints => "power_points",
            Self::HealthBonus => "health_bonus",
            Self::EnduranceBonus => "endurance_bonus",
            Self::RealMoney => "real_money",
            Self::Callback => "callback",
            Self::Title => "title",
            Self::VendorExperience => "vendor_experience",
            Self::Currency => "currency",
        }
    }

    /// Whether it can lie on the ground. Spawning any other kind gives it.
    pub fn is_physical(self) -> bool {
        matches!(self, Self::Item | Self::Agent | Self::Credits | Self::Currency)
    }
}

/// One piece of loot.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reward {
    /// Goes into the inventory.
    Item(Item),
    /// An orb with this prototype, which has the prototype's effects.
    Agent(String),
    /// Go into the wallet.
    Credits(u32),
    /// Raises the player's level.
    Experience(u32),
    /// Can be spent on powers.
    PowerPoints(u32),
    /// Raises the most health.
    HealthBonus(u32),
    /// Raises the most spirit.
    EnduranceBonus(u32),
    /// An entry in the ledger, and nothing more.
    RealMoney(u32),
    /// Runs the game's action of this name.
    Callback(String),
    /// Unlocks this title.
    Title(String),
    /// Levels a vendor.
    VendorExperience {
        /// The vendor.
        vendor: String,
        /// The experience.
        amount: u32,
    },
    /// Goes into the wallet.
    Currency {
        /// The currency.
        currency: String,
        /// How much of it.
        amount: u32,
        /// The item or agent that it appears as, if it came from one.
        prototype: Option<String>,
    },
}

impl Reward {
    /// Its kind.
    pub fn kind(&self) -> Kind {
        self.parts().0
    }

    /// The item, agent, callback, title, vendor or currency. It is empty for the other kinds.
    pub fn name(&self) -> &str {
        self.parts().1
    }

    /// How much of it there is, which is 1 for a kind that has no amount.
    pub fn amount(&self) -> u32 {
        self.parts().2
    }

    fn parts(&self) -> (Kind, &str, u32) {
        match self {
            Self::Item(item) => (Kind::Item, &item.name, item.count),
            Self::Agent(name) => (Kind::Agent, name, 1),
            Self::Credits(amount) => (Kind::Credits, "", *amount),
            Self::Experience(amount) => (Kind::Experience, "", *amount),
            Self::PowerPoints(amount) => (Kind::PowerPoints, "", *amount),
            Self::HealthBonus(amount) => (Kind::HealthBonus, "", *amount),
            Self::EnduranceBonus(amount) => (Kind::EnduranceBonus, "", *amount),
            Self::RealMoney(amount) => (Kind::RealMoney, "", *amount),
            Self::Callback(name) => (Kind::Callback, name, 1),
            Self::Title(name) => (Kind::Title, name, 1),
            Self::VendorExperience { vendor, amount } => (Kind::VendorExperience, vendor, *amount),
            Self::Currency { currency, amount, .. } => (Kind::Currency, currency, *amount),
        }
    }
}
