//! Derive macros for Worldcast schemas.
