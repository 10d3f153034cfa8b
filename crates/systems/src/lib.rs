//! The systems of a living world, for Worldcast.

mod fault;
mod span;

pub use crate::fault::{Fault, Step};
pub use crate::span::Span;
