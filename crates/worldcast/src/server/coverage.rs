//! Counts of the rarer paths that sending has taken, so that the simulator can show that it reached them.

use super::Server;
use crate::Tick;

/// Counts the times that something is sent twice running in one tick, and so to two clients.
#[derive(Default)]
pub(super) struct Repeats {
    last: Option<(Tick, usize)>,
    count: u64,
}

impl Repeats {
    #[inline]
    pub fn note(&mut self, tick: Tick, what: usize) {
        self.count += u64::from(self.last.replace((tick, what)) == Some((tick, what)));
    }
}

/// One worker's counts.
#[derive(Default)]
pub(super) struct Coverage {
    pub shared_pages: Repeats,
    pub cached_packets: Repeats,
    /// Pages sent to a client that has switched to its second code table.
    pub pages_after_switch: u64,
    /// Ticks in which this worker and an earlier one both had packets to send.
    pub parallel_ticks: u64,
}

impl Server {
    /// The name of each rare path, and a count that is zero until the server has taken it.
    #[doc(hidden)]
    pub fn coverage(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let total = |count: fn(&Coverage) -> u64| self.workers.iter().map(|worker| count(&worker.coverage)).sum();
        [
            ("page shared by several clients", total(|counts| counts.shared_pages.count)),
            ("packet cached for several clients", total(|counts| counts.cached_packets.count)),
            ("page after a switch of code tables", total(|counts| counts.pages_after_switch)),
            ("tick sent by several threads", total(|counts| counts.parallel_ticks)),
        ]
        .into_iter()
    }
}
