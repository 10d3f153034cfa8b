//! Fills a zone with enemies and props.
//!
//! A [`Population`] spawns clusters around players from an area's [`HeatMap`]. [`Spawners`] place everything else.
//! Neither knows what a prefab is: the game makes each entity from a [`Spawn`], and despawns it when it dies.

mod area;
mod clusters;
mod floors;
mod group;
mod heat;
mod plots;
mod spawner;
mod spawners;
mod traveller;

#[doc(inline)]
pub use worldcast::ground::HeatMap;

pub use self::area::{Area, Cluster, Region};
pub use self::clusters::{Census, Population};
#[doc(hidden)]
pub use self::floors::Floor;
pub use self::floors::Floors;
pub use self::group::{Member, Spawn};
pub use self::heat::Blackout;
pub use self::spawner::{Spawner, Trigger, Wave};
pub use self::spawners::{Progress, Spawners};

/// Entries in any list of an [`Area`] or a [`Spawner`], corners of a polygon, and spawners in one [`Spawners`].
pub const MAX_ENTRIES: usize = 1024;
/// Entities in one cluster or group.
pub const MAX_GROUP: u32 = 256;
/// Entities in all the groups and waves of one [`Spawners`] together, and likewise in the clusters of one area,
/// each counted at its largest.
pub const MAX_PLACED: u64 = 1 << 18;
/// Clusters of one area, those about to land included. Past it, heat stays on the map.
pub const MAX_CLUSTERS: usize = 1 << 16;
/// Blackouts of one area, those that clusters bring included.
pub const MAX_BLACKOUTS: usize = 1 << 17;

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/population.md")]
struct Manual;
