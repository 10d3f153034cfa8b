//! Runs many Worldcast zones and moves players between them.
//!
//! A game implements [`World`], which opens zones by name, and [`Zone`], the code of each. A [`Host`] runs them.
//! Like the core it does no I/O and reads no clock: a `worldcast_net::Listener` connects it to real clients, and a
//! [`Rig`] to simulated ones.

mod address;
#[doc(hidden)]
pub mod cluster;
mod context;
mod error;
mod event;
mod host;
pub mod limits;
mod player;
mod rig;
mod world;
mod zone;

pub use serde_json;

pub use crate::address::Address;
pub use crate::context::Context;
pub use crate::error::{Error, Fault};
pub use crate::event::HostEvent;
pub use crate::host::{Host, HostConfig};
pub use crate::player::{Player, PlayerId};
pub use crate::rig::{Rig, Seat};
pub use crate::world::{Admission, Opening, World};
pub use crate::zone::{Refusal, Zone};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/zones.md")]
struct Zones;
