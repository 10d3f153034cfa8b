//! Luau scripting for Worldcast zones.
