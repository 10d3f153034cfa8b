//! Real time, which the core never reads for itself.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A loop that is further behind than this many ticks gives them up, since a long burst would only swamp the links.
const MAX_CATCH_UP: u32 = 4;

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The time that transports give to servers and clients. Use it for any other call that takes a time, such as
/// [`worldcast::Server::exchange`].
pub fn now() -> Duration {
    ORIGIN.elapsed()
}

/// The instant at which [`now`] gives this time.
pub fn instant(time: Duration) -> Instant {
    *ORIGIN + time
}

/// Deadlines at a steady rate that does not drift.
#[derive(Debug, Clone)]
pub struct Pacer {
    interval: Duration,
    due: Instant,
    late: u64,
}

impl Pacer {
    /// The first deadline is one `interval` from now.
    pub fn new(interval: Duration) -> Self {
        Self { interval, due: Instant::now(), late: 0 }
    }

    /// When the next tick is due. A loop that falls behind catches up on four ticks at most.
    pub fn next_deadline(&mut self) -> Instant {
        self.step(Instant::now())
    }

    /// How many deadlines had already passed when they were asked for.
    pub fn late(&self) -> u64 {
        self.late
    }

    fn step(&mut self, now: Instant) -> Instant {
        self.due += self.interval;
        self.late += u64::from(now > self.due);
        if now > self.due + self.interval * MAX_CATCH_UP {
            self.due = now;
        }
        self.due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_stall_is_made_up_and_a_long_one_is_given_up() {
        let mut pacer = Pacer::new(Duration::from_millis(10));
        let start = pacer.due;
        let due =
            [1, 35, 36, 37, 500, 501].map(|ms| (pacer.step(start + Duration::from_millis(ms)) - start).as_millis());
        assert_eq!(due, [10, 20, 30, 40, 500, 510]);
        assert_eq!(pacer.late(), 3);
    }
}
