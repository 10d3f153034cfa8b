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
mod ground;
mod hash;
pub mod loot;
pub mod missions;
pub mod party;
pub mod population;
mod reader;
pub mod safe_zones;
pub mod saves;
pub mod seats;
mod settings;
mod span;
mod state;
pub mod timer;

pub use crate::fault::{Fault, Step};
pub use crate::reader::Reader;
pub use crate::span::Span;
