//! The systems of a living world, for Worldcast.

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
pub mod timer;

pub use crate::fault::{Fault, Step};
pub use crate::reader::Reader;
pub use crate::span::Span;
