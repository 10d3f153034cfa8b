//! The core of Worldcast.
