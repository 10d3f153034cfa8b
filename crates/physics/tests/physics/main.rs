//! Every test of the physics, as one binary.

/// Fails unless two points, or two numbers, are within a distance of each other.
macro_rules! assert_near {
    ($actual:expr, $expected:expr, $within:expr) => {{
        let (actual, expected) = ($actual, $expected.into());
        assert!(crate::fixture::Apart::apart(actual, expected) <= $within, "{actual:?} is not near {expected:?}");
    }};
}

mod bodies;
#[path = "../../examples/roam/checks.rs"]
mod checks;
#[expect(dead_code, reason = "the tests read no level from a file")]
#[path = "../../examples/common/mod.rs"]
mod common;
mod fixture;
mod kits;
mod levels;
mod movers;
mod navigation;
mod population;
mod prediction;
mod queries;
mod sight;
