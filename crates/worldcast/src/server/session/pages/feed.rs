//! One client's progress with one page.

use crate::Tick;
use crate::bits::{mask, width};
use crate::server::world::{Baselines, Page, Spans};
use crate::wire::page::HISTORY;

#[derive(Debug, Clone, Copy)]
pub(super) struct Feed {
    acked: Tick,
    sent: Tick,
    /// An update of this tick or a later one must arrive, even if nothing moves.
    forced: Tick,
    /// Bit `n` says that the client also keeps the update of `n + 1` ticks before `acked`.
    earlier: u32,
    /// The priority that it has gained while waiting.
    score: f32,
    /// That of its most important member, when last measured.
    pub weight: f32,
    /// The low bits of the packet that it was last sent in.
    packet: u16,
}

impl Default for Feed {
    fn default() -> Self {
        Self { acked: 0, sent: 0, forced: 0, earlier: 0, score: 0.0, weight: 1.0, packet: 0 }
    }
}

impl Feed {
    #[inline]
    pub fn acked(&self) -> Tick {
        self.acked
    }

    /// Whether the page has something to send in `tick`.
    #[inline]
    pub fn is_due(&self, page: &Page, tick: Tick) -> bool {
        let period = Tick::from(page.class.0);
        !page.is_empty()
            && page.moved.max(self.forced) > self.acked
            && (period == 1 || tick / period > self.sent / period)
    }

    /// Whether the client has had the page as it was at `tick`, or later.
    #[inline]
    pub fn has_delivered(&self, tick: Tick) -> bool {
        self.acked >= tick.max(self.forced)
    }

    #[inline]
    pub fn is_in_packet(&self, tick: Tick, packet: Option<u16>) -> bool {
        self.forced <= tick && self.sent == tick && Some(self.packet) == packet
    }

    pub fn force(&mut self, tick: Tick) {
        self.forced = self.forced.max(tick);
    }

    /// Adds a tick's waiting to its priority, and returns that.
    pub fn wait(&mut self) -> f32 {
        self.score += self.weight;
        self.score
    }

    #[inline]
    pub fn has_baselines_of(&self, other: &Self) -> bool {
        (self.acked, self.earlier) == (other.acked, other.earlier)
    }

    /// The acknowledged updates to code against in `tick`.
    #[inline]
    pub fn baselines(&self, tick: Tick, spans: &Spans) -> Baselines {
        let age = tick - self.acked;
        if self.acked == 0 || age >= HISTORY {
            return Baselines::default();
        }
        let usable = self.earlier & mask((HISTORY - 1 - age).min(32) as u32) as u32;
        let wanted = u32::from(spans[age as usize]);
        let span = match usable >> (wanted - 1) {
            0 => width(usable.into()),
            far => wanted + far.trailing_zeros(),
        };
        Baselines { age: age as u8, span: span as u8 }
    }

    #[inline]
    pub fn mark_sent(&mut self, tick: Tick, packet: u16, baselines: Baselines) {
        // The client forgets whatever is older than an update's baselines.
        self.earlier &= mask(baselines.span.into()) as u32;
        (self.sent, self.packet, self.score) = (tick, packet, 0.0);
    }

    #[inline]
    pub fn acknowledge(&mut self, tick: Tick) {
        if tick > self.acked {
            let gap = tick - self.acked;
            self.earlier = if self.acked == 0 || gap > 32 { 0 } else { (self.earlier << 1 | 1) << (gap - 1) };
            self.acked = tick;
        }
    }
}
