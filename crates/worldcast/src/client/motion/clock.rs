//! Follows the server's ticks from when their packets arrive.
//!
//! Times here are in ticks: the server's since the first that was heard, and the client's own since its origin.
//! A *transit* is the client's time at a packet's arrival, less the packet's tick. It includes the unknown
//! difference between the two clocks, which cancels out in use.

use super::Interpolation;
use super::recent::Recent;
use crate::ids::{Micros, micros};
use crate::{Moment, Tick};

/// In seconds: how fast a clock closes on its target, and how far behind it must be to jump instead.
const SETTLING: f64 = 0.5;
const JUMP: f64 = 1.0;
/// Packets that stay a jump late for this long, and are this many, show that the server's ticks paused.
const SHIFT: (Micros, u32) = (250_000, 3);
/// In seconds, what is added to the delay that the link has been seen to need.
const MARGIN: f64 = 0.002;

#[derive(Default)]
pub(super) struct Clock {
    /// Ticks in a second.
    pub rate: f64,
    origin: Tick,
    sequence: Option<u64>,
    /// The newest tick heard.
    pub newest: Tick,
    /// The packets that never came in time, and how many ticks just before the newest they may have been of.
    pub lost: u64,
    pub missed: Tick,
    transits: Recent,
    /// For each tick, how far behind the client's time the picture had to be so as not to run out before it came.
    needs: Recent,
    /// Since when packets have been a jump late, and how many.
    late: Option<(Micros, u32)>,
    /// When the last frame began.
    pub frame: Option<Micros>,
    /// The server's time and the shown one at that frame.
    hands: Option<(f64, f64)>,
    shown: Option<Moment>,
}

impl Clock {
    pub fn new(rate: f64) -> Self {
        Self { rate, ..Self::default() }
    }

    pub fn ticks(&self, time: Micros) -> f64 {
        time as f64 * 1e-6 * self.rate
    }

    /// When the last frame began, in ticks of the client's own time.
    pub fn frame_ticks(&self) -> f64 {
        self.ticks(self.frame.unwrap_or(0))
    }

    /// Notes a packet that has been accepted.
    pub fn hear(&mut self, now: Micros, sequence: u64, tick: Tick) {
        let first = self.sequence.is_none();
        let lost = self.sequence.map_or(0, |last| sequence.saturating_sub(last + 1));
        (self.sequence, self.lost) = (self.sequence.max(Some(sequence)), self.lost + lost);
        if first {
            (self.origin, self.newest) = (tick, tick);
        } else if tick > self.newest {
            (self.missed, self.newest) = (lost.min(tick - self.newest - 1), tick);
        } else {
            return;
        }
        let transit = self.ticks(now) - (tick - self.origin) as f64;
        if !first && transit > self.transits.low + JUMP * self.rate {
            let (since, count) = self.late.get_or_insert((now, 0));
            *count += 1;
            if now - *since < SHIFT.0 || *count < SHIFT.1 {
                return;
            }
            (self.transits, self.needs) = Default::default();
        }
        self.late = None;
        // Of packets that come together, only the last says how long the link takes.
        let (burst, _) = (self.needs.retract(now), self.transits.retract(now));
        let waited = self.frame.map_or(f64::MAX, |frame| self.ticks(now - frame));
        let starved = (self.missed as f64 - waited).max(f64::from(u8::from(first)));
        // A burst is the link's fault only if frames were drawn while it was held up.
        let held_up = burst.map_or(f64::MIN, |need| need - waited);
        self.needs.push(now, (transit + 1.0 + starved).max(held_up));
        self.transits.push(now, transit);
    }

    /// Moves both clocks on to `now`.
    pub fn advance(&mut self, now: Micros, round_trip: Micros, config: &Interpolation) {
        let elapsed = self.frame.replace(now).map_or(0.0, |last| self.ticks(now - last));
        if self.transits.is_empty() {
            return;
        }
        let (local, low, jump) = (self.ticks(now), self.transits.low, JUMP * self.rate);
        let [least, most] = [config.min_delay, config.max_delay].map(|delay| self.ticks(micros(delay)));
        let delay = (self.needs.high - low + MARGIN * self.rate).min(most.max(1.0)).max(least);
        let targets = (local - low + self.ticks(round_trip) / 2.0, local - low - delay);
        let pull = 1.0 - (-elapsed / (SETTLING * self.rate)).exp();
        let follow = |was: f64, target: f64| match target - (was + elapsed) {
            behind if behind > jump => target,
            behind => (was + elapsed + behind * pull).max(was),
        };
        self.hands = Some(self.hands.map_or(targets, |(server, shown)| {
            // The picture waits for a silent server, since it must not go back if that turns out to have paused.
            let horizon = if self.late.is_some() { shown } else { (self.newest - self.origin) as f64 + jump + 2.0 };
            let server = if server - targets.0 > jump { targets.0 } else { follow(server, targets.0) };
            (server, follow(shown, targets.1).min(horizon).max(shown))
        }));
        self.shown = self.hands.map(|hands| Moment::after(self.origin, hands.1));
    }

    pub fn server_time(&self) -> Option<Moment> {
        self.hands.map(|hands| Moment::after(self.origin, hands.0))
    }

    #[inline]
    pub fn shown_time(&self) -> Option<Moment> {
        self.shown
    }

    /// In ticks, how far the picture is behind the newest state that could have arrived.
    pub fn delay(&self) -> f64 {
        self.hands
            .zip(self.frame)
            .map_or(0.0, |(hands, frame)| self.ticks(frame) - self.transits.low - hands.1)
            .max(0.0)
    }
}
