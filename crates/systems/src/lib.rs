//! The systems of a living world, for Worldcast.

mod calendar;
pub mod dialog;
pub mod endless;
mod fault;
mod ground;
mod hash;
pub mod party;
pub mod population;
pub mod saves;
mod settings;
mod span;
pub mod timer;

pub use crate::fault::{Fault, Step};
pub use crate::span::Span;
