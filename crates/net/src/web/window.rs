//! Keeps a WebSocket's queue short.
//!
//! TCP hides a slow link or a slow reader behind buffers, in both kernels and in any proxy. A ping queues behind the
//! data, so its answer tells how much has been read and how long that waited. The window of unread bytes shrinks when
//! the wait grows, and the core spends what is left on the newest state.

use std::collections::VecDeque;
use std::time::Duration;

use worldcast::limits::MAX_PACKET_BYTES;

use super::limits::MAX_WINDOW_BYTES;

const FIRST_WINDOW: usize = 16 << 10;
const SMALLEST_WINDOW: usize = 3 * MAX_PACKET_BYTES;
/// One tick may use one such share of the window, so that a burst is not taken for a queue. A ping follows each share,
/// so light traffic has hardly any.
const SHARES: usize = 4;
/// A wait beyond the quickest round trip that counts as a queue. It allows for a loop that reads once a tick.
const STANDING_QUEUE: Duration = Duration::from_millis(100);

pub(super) struct Window {
    size: usize,
    /// Totals of bytes: all that were sent, those before the last ping, and those known to be read.
    sent: u64,
    pinged: u64,
    read: u64,
    /// The total at the end of the last batch.
    batched: u64,
    /// Whether the window has nearly held a batch back since the last answer. Only then may it grow.
    tight: bool,
    /// The total at which the window last shrank. Earlier pings say nothing of its present size.
    shrunk_at: u64,
    pings: VecDeque<(u64, Duration)>,
    quickest: Duration,
}

impl Window {
    pub fn new() -> Self {
        let (sent, pinged, read, batched, tight, shrunk_at, pings) = Default::default();
        Self { size: FIRST_WINDOW, sent, pinged, read, batched, tight, shrunk_at, pings, quickest: Duration::MAX }
    }

    fn unread(&self) -> usize {
        (self.sent - self.read) as usize
    }

    pub fn allowance(&self) -> usize {
        self.size.saturating_sub(self.unread()).min(self.size / SHARES)
    }

    /// Counts a datagram, unless it must be dropped. The core may overdraw by a packet or two that it has saved up for.
    pub fn admit(&mut self, bytes: usize) -> bool {
        let fits = self.unread() + bytes <= self.size + 2 * MAX_PACKET_BYTES;
        self.sent += if fits { bytes as u64 } else { 0 };
        fits
    }

    /// Ends a batch of datagrams, and gives the number to send in a ping if one is due. The first goes at once, to time
    /// a round trip with no queue.
    pub fn ping(&mut self, now: Duration) -> Option<u64> {
        let batch = (self.sent - std::mem::replace(&mut self.batched, self.sent)) as usize;
        self.tight |= (SHARES + 1) * batch >= self.size || 2 * self.unread() >= self.size;
        let first = self.quickest == Duration::MAX && self.pings.is_empty();
        if !first && self.sent - self.pinged < (self.size / SHARES) as u64 {
            return None;
        }
        self.pinged = self.sent;
        self.pings.push_back((self.sent, now));
        Some(self.sent)
    }

    /// The other side may answer only the latest of several pings.
    pub fn pong(&mut self, number: u64, now: Duration) {
        let Some(at) = self.pings.iter().position(|ping| ping.0 == number) else { return };
        let (trip, was_tight) = (now - self.pings[at].1, std::mem::take(&mut self.tight));
        self.pings.drain(..=at);
        self.quickest = self.quickest.min(trip);
        if trip <= self.quickest + STANDING_QUEUE {
            let growth = if self.shrunk_at == 0 { (number - self.read) as usize } else { self.size / 16 };
            self.size = MAX_WINDOW_BYTES.min(self.size + if was_tight { growth } else { 0 });
        } else if number > self.shrunk_at {
            // A delay that the smallest window does not cure is a longer route, not a queue of ours.
            self.quickest += if self.size == SMALLEST_WINDOW { (trip - self.quickest) / 8 } else { Duration::ZERO };
            (self.size, self.shrunk_at) = (SMALLEST_WINDOW.max(self.size / 4 * 3), self.sent);
        }
        self.read = number;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Offers 8 KiB a tick at 30 Hz to a link with a round trip of 100 ms. For the last half of a minute, returns the
    /// bytes a second that it carried and the longest that any waited, and then the window's size.
    fn run(bytes_per_second: f64) -> (f64, f64, usize) {
        let (mut window, mut pongs) = (Window::new(), VecDeque::new());
        let (mut busy_until, mut carried, mut longest) = (0.0_f64, 0, 0.0_f64);
        for tick in 0..1800 {
            let now = f64::from(tick) / 30.0;
            while let Some((number, time)) = pongs.pop_front_if(|pong: &mut (u64, f64)| pong.1 <= now) {
                window.pong(number, Duration::from_secs_f64(time));
            }
            let bytes = if tick == 0 { 0 } else { window.allowance().min(8 << 10) };
            assert!(bytes == 0 || window.admit(bytes));
            busy_until = busy_until.max(now) + bytes as f64 / bytes_per_second;
            pongs.extend(window.ping(Duration::from_secs_f64(now)).map(|number| (number, busy_until + 0.1)));
            if tick >= 900 {
                (carried, longest) = (carried + bytes, longest.max(busy_until - now));
            }
        }
        (carried as f64 / 30.0, longest, window.size)
    }

    #[test]
    fn a_wide_link_carries_the_whole_budget_and_its_window_stops_growing() {
        let (carried, _, size) = run(5e6);
        assert!(
            carried == 30.0 * 8192.0 && size < MAX_WINDOW_BYTES / 4,
            "{carried} bytes a second in a window of {size}"
        );
    }

    #[test]
    fn a_thin_link_stays_busy_with_a_short_queue() {
        for rate in [10_000.0, 30_000.0, 100_000.0] {
            let (carried, wait, _) = run(rate);
            assert!(carried > 0.8 * rate && wait < 0.4, "{carried} of {rate} bytes a second waited {wait} s");
        }
    }

    #[test]
    fn a_reader_that_has_stopped_is_sent_one_window_and_a_made_up_answer_changes_nothing() {
        let mut window = Window::new();
        assert_eq!((0..1000).filter(|_| window.admit(1000)).count(), 18);
        window.pong(17_000, Duration::ZERO);
        assert_eq!(window.allowance(), 0);
    }
}
