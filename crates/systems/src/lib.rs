//! The systems of a living world, for Worldcast.

mod calendar;
mod fault;
mod hash;
pub mod saves;
mod span;

pub use crate::fault::{Fault, Step};
pub use crate::span::Span;
