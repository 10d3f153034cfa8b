//! Who should see what: the rules that entities carry, and the spatial index behind the rule of distance.

mod grid;
mod layer;
mod rule;
mod watch;

pub(crate) use self::grid::Grid;
pub(crate) use self::layer::{CellKey, Crowd};
pub use self::rule::Relevancy;
pub use self::rule::{Exit, Rule};
pub(crate) use self::watch::{Point, Source, WatchId};
pub use self::watch::{Up, Viewpoint};
