//! A world in which goods only change hands, the bots that play it, and an audit of its store. The test that kills real
//! servers uses it too.

mod audit;
mod trader;

pub use self::audit::{Books, endow};
#[allow(unused_imports, reason = "only the test with real servers calls `trade`")]
pub use self::trader::{act, client, trade};

pub const WORLD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../script/tests/simulator/economy/market/world");
