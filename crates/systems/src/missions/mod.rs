//! Missions: objectives with progress, rewards from loot tables, and pools that keep each player supplied.
//!
//! A [`Book`] is the checked data, which every zone shares. Each zone has a [`Missions`], which is told what players
//! do, and shows each player the missions that its [save](crate::saves) has committed. Commands fail with loot's
//! [`Error`](crate::loot::Error), but need no [`Loot`](crate::loot::Loot).

mod book;
mod journal;
mod party;
mod pools;
mod view;
mod zone;

use worldcast::SchemaBuilder;

pub use self::book::{Book, MissionData};
pub use self::view::{Mission, Objective, Reroll};
pub use self::zone::{MissionEvent, Missions, Stage};

/// Objectives of one mission, and its reward tables likewise.
pub const MAX_OBJECTIVES: usize = 64;
/// Missions that one player holds from one pool, and those that it holds from none.
pub const MAX_SLOTS: usize = 64;
/// Categories of a pool, and missions of a category.
pub const MAX_CHOICES: usize = 4096;
/// Bytes in the text of a mission or an objective.
pub const MAX_TEXT_BYTES: usize = worldcast::limits::MAX_INTERNED_BYTES;

/// Declares [`Mission`] and [`Reroll`].
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    schema.component::<Mission>().call::<Reroll>()
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/missions.md")]
struct Manual;
