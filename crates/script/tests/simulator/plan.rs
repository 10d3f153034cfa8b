//! What a seed decides before its run starts, and the times that the world and the model agree on.

use std::time::Duration;

use worldcast::sim::Rng;

/// Every zone's tick, as in `world.toml`.
pub const TICK: Duration = Duration::from_millis(100);
/// Every zone's `timeout`.
pub const TIMEOUT: Duration = Duration::from_secs(1);
/// Every zone's `grace`.
pub const GRACE: Duration = Duration::from_secs(2);
/// `time_ms` in a slow seed. In any other it is a minute, so no clock has a say.
pub const TIME_LIMIT: Duration = Duration::from_millis(30);
/// The processor time of one slow run. Five of them use up a tick.
pub const SLOW_RUN: Duration = Duration::from_micros(6500);

#[derive(Debug, Clone, Copy)]
pub enum Runaways {
    /// The handler of the request `Spin`, which must be switched off.
    Spin,
    /// The handler that fails after this order, which must not.
    After(&'static str),
}

const RUNAWAYS: [Runaways; 4] =
    [Runaways::Spin, Runaways::After("fail_on_leave"), Runaways::After("curse"), Runaways::After("save_and_fail")];

#[derive(Debug, Clone, Copy)]
pub struct Plan {
    /// How many names players log in under.
    pub names: usize,
    /// How many ticks have random actions.
    pub ticks: u64,
    /// Whether handlers are slow at times, against a low limit.
    pub is_slow: bool,
    /// In some slow seeds, one handler runs out of time again and again.
    pub runaways: Option<Runaways>,
    pub has_reloads: bool,
    pub has_restarts: bool,
    pub has_store_faults: bool,
    /// The share of players whose links lose packets.
    pub lossy_share: f64,
    /// The chance of a commit in the middle of a handler, at each line that it prints.
    pub early_commits: f64,
}

impl Plan {
    pub fn new(seed: u64, rng: &mut Rng) -> Self {
        let is_slow = seed % 8 == 7;
        let names = match is_slow {
            true => 8 + rng.below(4),
            false if rng.chance(0.1) => 14 + rng.below(9),
            false => 3 + rng.below(7),
        };
        Self {
            names: names as usize,
            ticks: 40 + rng.below(60),
            is_slow,
            runaways: (seed % 16 == 7).then(|| RUNAWAYS[(seed / 16 % 4) as usize]),
            has_reloads: rng.chance(0.4),
            has_restarts: rng.chance(0.5),
            has_store_faults: rng.chance(0.5),
            lossy_share: if is_slow { 0.2 } else { rng.unit() },
            early_commits: if rng.chance(0.5) { 0.15 } else { 0.0 },
        }
    }

    /// How long work may wait. Only a tick whose time is spent may put it off for more than a moment.
    pub fn patience(&self) -> Duration {
        if self.is_slow { 20 * TICK } else { 3 * TICK }
    }
}

/// One of `choices`, unless there are none.
pub fn pick<T>(rng: &mut Rng, choices: impl IntoIterator<Item = T>) -> Option<T> {
    let choices = Vec::from_iter(choices);
    let index = rng.below(choices.len() as u64);
    choices.into_iter().nth(index as usize)
}
