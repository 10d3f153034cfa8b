//! Runs many Worldcast zones and moves players between them.
