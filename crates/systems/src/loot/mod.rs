//! Loot: tables that a designer writes, drops on the ground, and what players own.
//!
//! A [`Catalog`] is the checked data, which every zone shares. Each zone has a [`Loot`], which gives and spawns
//! rewards, runs the orbs, answers clients' calls, and shows each player what its [save](crate::saves) has committed.

mod award;
mod bag;
mod callbacks;
mod calls;
mod catalog;
mod cooldown;
mod error;
mod gifts;
mod grant;
mod holdings;
pub mod items;
mod openings;
mod orbs;
mod pickups;
mod reward;
mod roll;
pub mod trade;
mod zone;

use worldcast::SchemaBuilder;

pub use self::award::{Award, Interactable, Rank};
#[doc(hidden)]
pub use self::callbacks::Spent;
pub(crate) use self::calls::Replies;
pub use self::calls::{Interact, Received, SellItem, SpendPoint, UseItem};
pub use self::catalog::{Catalog, LootData};
pub use self::cooldown::Cooldowns;
pub(crate) use self::error::require;
pub use self::error::{Error, Refusal, Result};
pub use self::holdings::{Boons, Inventory, Profile, Progress, Titles, Vendor, Vitals, Wallet};
pub use self::pickups::Pickup;
pub use self::reward::{Item, Kind, Reward};
pub use self::zone::{Loot, LootEvent};

/// Tables inside one another.
pub const MAX_TABLE_NESTING: usize = 32;
/// Entries in one table, and in any other list of the data.
pub const MAX_ENTRIES: usize = 4096;
/// Picks and rewards that one roll of a table can come to at the worst.
pub const MAX_ROLL_STEPS: u64 = 10_000;
/// Slots in an inventory.
pub const MAX_SLOTS: u32 = 1000;
/// Items in one stack.
pub const MAX_STACK: u32 = 1_000_000;
/// Affixes on an item that a game makes itself.
pub const MAX_AFFIXES: usize = 64;
/// Slots of equipment, and the stats of one prototype.
pub const MAX_EQUIPMENT_SLOTS: usize = 64;
/// Wares of one vendor.
pub const MAX_WARES: usize = 256;
/// Items that wait for a free slot. Past it a reward is refused, and its price and cooldown with it.
pub const MAX_OVERFLOW: usize = 10_000;
/// Drops that one player has paid for and left lying. Further ones are given instead.
pub const MAX_PAID_DROPS: usize = 256;
/// Cooldowns that run for one player at once.
pub const MAX_COOLDOWNS: usize = 4096;
/// Openings of free chests that one zone remembers. Past it the oldest is forgotten, and can be made again.
pub const MAX_OPENINGS: usize = 1 << 17;
/// Drops on the ground of one zone, at which no further roll is spawned.
pub const MAX_PICKUPS: usize = 100_000;

/// The name under which credits stand in a price, and the agent that they appear as.
pub const CREDITS: &str = "credits";
/// The stat that raises the weights of rare items, in percent.
pub const MAGIC_FIND: &str = "magic_find";

/// Declares the components and calls of loot.
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    let player = schema.component::<Profile>().component::<Wallet>().component::<Inventory>().component::<Progress>();
    let player = player.component::<Titles>().component::<Boons>().component::<Cooldowns>().component::<Vitals>();
    let ground = player.component::<Pickup>().component::<Interactable>();
    ground.call::<Interact>().call::<UseItem>().call::<SellItem>().call::<SpendPoint>().call::<Received>()
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/loot.md")]
struct Manual;
