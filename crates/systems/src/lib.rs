//! The systems of a living world, for Worldcast.
//!
//! Each module is one system, which a game takes or leaves. Its `declare` adds its components and calls to a schema,
//! and its `update` runs before each of the server's ticks. Clients depend on those types, so a later release only adds
//! fields to them: no enum that is sent gains a variant, and no `declare` takes a further name that a game may have used.

pub mod bodies;
mod calendar;
pub mod dialog;
pub mod endless;
mod fault;
pub mod loot;
pub mod missions;
pub mod party;
pub mod persistence;
pub mod population;
pub mod queue;
mod reader;
pub mod runs;
pub mod safe_zones;
pub mod seats;
mod settings;
mod snapshot;
mod span;
mod state;
pub mod timer;

#[doc(inline)]
pub use worldcast_saves as saves;

pub use crate::fault::{Fault, Step};
pub use crate::reader::Reader;
pub use crate::span::Span;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/saves.md")]
struct SavesManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/records.md")]
struct RecordsManual;
