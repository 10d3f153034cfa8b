//! QUIC transport for Worldcast.

pub mod quic;

pub use quic::{Error, Identity, Trust};
