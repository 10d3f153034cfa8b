//! What a game writes to make a safe zone, and what the server publishes of it.

use std::fmt;
use std::sync::Arc;

use worldcast::glam::DVec3;
use worldcast::limits::MAX_NAME_BYTES;
use worldcast::{Component, Data, Entity};

use super::{MAX_CORNERS, MAX_SPAN};

/// Makes an entity a safe zone. Its settings stay on the server, and may change at any time.
#[derive(Component, Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SafeZone {
    /// The seconds between searches for an enemy. The default is 5.
    #[field(server, range = 0..=86_400)]
    pub interval: f64,
    /// How far beyond the outline they reach. The default is 20.
    #[field(server, range = 0..=MAX_SPAN)]
    pub band: f64,
    /// The seconds from the last sighting of an enemy until the alarm clears. The default is 60.
    #[field(server, range = 0..=86_400)]
    pub calm: f64,
    /// The [`Faction`] that [`is_hostile`](super::is_hostile) spares. The default is none.
    #[field(server, max_len = MAX_NAME_BYTES)]
    pub faction: Arc<str>,
    /// How far it reaches below its lowest corner. The default is 10.
    #[field(server, range = 0..=MAX_SPAN)]
    pub floor: f64,
    /// How far it reaches above its highest corner. The default is 50.
    #[field(server, range = 0..=MAX_SPAN)]
    pub ceiling: f64,
}

impl Default for SafeZone {
    fn default() -> Self {
        Self { interval: 5.0, band: 20.0, calm: 60.0, faction: Arc::default(), floor: 10.0, ceiling: 50.0 }
    }
}

/// Makes an entity that has a position a corner of a safe zone. It despawns with the safe zone.
#[derive(Component, Debug, Clone, Copy, PartialEq, Eq)]
pub struct SafePoint {
    /// The safe zone.
    #[field(required)]
    pub zone: Entity,
    /// Its place along the outline. A point without one goes into the edge that it lengthens least. If fewer than three
    /// have one, all go by their angle about their centre.
    #[field(server)]
    pub order: Option<i32>,
}

/// The side that an entity is on.
#[derive(Component, Debug, Clone, PartialEq, Eq)]
pub struct Faction {
    /// At most 128 bytes.
    #[field(max_len = MAX_NAME_BYTES, interned)]
    pub name: Arc<str>,
}

/// Marks an entity that is not living, and so never raises an alarm.
#[derive(Component, Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dead;

/// Why an outline is invalid.
#[derive(Data, Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flaw {
    /// It has under three different corners.
    TooFewCorners,
    /// It crosses or touches itself, or has no area.
    CrossesItself,
    /// It has more than [`MAX_CORNERS`] points.
    TooManyCorners,
    /// It spans more than [`MAX_SPAN`], or is over 20,000,000 from the origin.
    TooLarge,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooFewCorners => f.write_str("it has under three different corners"),
            Self::CrossesItself => f.write_str("it crosses itself: check its points' `order`"),
            Self::TooManyCorners => write!(f, "it has over {MAX_CORNERS} points"),
            Self::TooLarge => write!(f, "it spans over {MAX_SPAN}, or is too far from the origin"),
        }
    }
}

/// How far from the origin a corner may be.
pub(super) const REACH: f64 = 2e7;

/// A safe zone's shape. The server writes it.
#[derive(Component, Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Outline {
    /// In order, and in steps of 0.01. There are none if it is too large or has too many.
    #[field(range = -REACH..=REACH, precision = 0.01)]
    pub corners: Vec<DVec3>,
    /// Why it is invalid, if it is. Nothing is inside an invalid safe zone.
    pub flaw: Option<Flaw>,
}

/// The box around a safe zone's corners, from its floor to its ceiling. The server writes it, and only while the outline is valid.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct OutlineBox {
    /// The lowest of each coordinate.
    #[field(range = -REACH..=REACH, precision = 0.01)]
    pub min: DVec3,
    /// The highest.
    #[field(range = -REACH..=REACH, precision = 0.01)]
    pub max: DVec3,
    /// Whether height is z, and not y.
    pub z_up: bool,
}

/// Marks a safe zone that the server has taken in. Generated types name it, so it stays in the schema.
#[derive(Component)]
pub(super) struct SafeZoneWatch;

/// A safe zone's alarm. It is on an entity of its own, which only the players inside hold.
#[derive(Component, Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alarm {
    /// The safe zone.
    #[field(required)]
    pub zone: Entity,
    /// Whether an enemy has been seen lately.
    pub raised: bool,
}
