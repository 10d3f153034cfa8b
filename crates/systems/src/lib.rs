//! The systems of a living world, for Worldcast.
