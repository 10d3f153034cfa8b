//! How long the server's ticks are by the client's clock, which may run slow or fast.

use crate::Tick;
use crate::ids::Micros;

/// The estimate is a mean of about this many samples.
const WINDOW: u32 = 64;
/// A sample that is further than this share from the declared length comes from a pause, and is left out.
const MAX_DRIFT: f64 = 0.25;
/// A sample counts as at most this far from the estimate, so that a change in the link's delay moves that little.
const MAX_PULL: f64 = 0.04;

#[derive(Default)]
pub(super) struct TickLength {
    /// The share by which a tick is longer than the server declares.
    drift: f64,
    samples: u32,
}

impl TickLength {
    /// In microseconds, for a server that declares `rate` ticks a second.
    pub fn get(&self, rate: f64) -> f64 {
        (1.0 + self.drift) * 1e6 / rate
    }

    /// Notes that two packets `ticks` apart arrived `time` apart.
    pub fn measure(&mut self, ticks: Tick, time: Micros, rate: f64) {
        let drift = time as f64 * 1e-6 * rate / ticks as f64 - 1.0;
        if drift.abs() < MAX_DRIFT {
            self.samples = WINDOW.min(self.samples + 1);
            self.drift += (drift - self.drift).clamp(-MAX_PULL, MAX_PULL) / f64::from(self.samples);
        }
    }
}
