//! What crossed one player's links in each tick: the check of its budget, and the excuses for anything late.

use worldcast::Tick;

use crate::network::TICK_RATE;

/// How long a link's failure can go on delaying things, while lost packets are noticed and sent again.
const RECOVERY_TICKS: Tick = 3 * TICK_RATE / 2;

/// One tick, and the time until the next.
struct Span {
    bytes: usize,
    budget: usize,
    /// A packet was lost or slow, or the session had no connection.
    has_failed: bool,
    /// The client was not ready for this session's state.
    is_absent: bool,
}

pub struct Traffic {
    first: Tick,
    spans: Vec<Span>,
    pub budget: usize,
    packet_bytes: usize,
    /// The bytes that may still be sent before the next tick.
    allowance: usize,
}

impl Traffic {
    /// For a session whose first tick is `first`.
    pub fn new(first: Tick, budget: usize, packet_bytes: usize) -> Self {
        Self { first, spans: Vec::new(), budget, packet_bytes, allowance: 0 }
    }

    /// Starts a tick. What is left of a budget is saved up, but only to the size of one packet.
    pub fn begin_tick(&mut self, is_absent: bool) {
        self.allowance = (self.allowance + self.budget).min(self.budget.max(self.packet_bytes));
        self.spans.push(Span { bytes: 0, budget: self.budget, has_failed: false, is_absent });
    }

    /// Adds to the latest tick, and checks its budget.
    pub fn note(&mut self, bytes: usize, has_failed: bool) {
        assert!(bytes <= self.allowance, "{bytes} bytes were sent, with {} left of the budget", self.allowance);
        self.allowance -= bytes;
        if let Some(span) = self.spans.last_mut() {
            span.bytes += bytes;
            span.has_failed |= has_failed;
        }
    }

    fn since(&self, tick: Tick) -> &[Span] {
        &self.spans[self.spans.len().min(tick.saturating_sub(self.first) as usize)..]
    }

    /// The bytes of each tick from `tick` on.
    pub fn bytes_since(&self, tick: Tick) -> impl Iterator<Item = usize> {
        self.since(tick).iter().map(|span| span.bytes)
    }

    /// Whether the client has been there from `tick` on, and its links have carried everything quickly.
    fn is_sound_since(&self, tick: Tick) -> bool {
        tick >= self.first
            && !self.since(tick).iter().any(|span| span.is_absent)
            && !self.since(tick.saturating_sub(RECOVERY_TICKS)).iter().any(|span| span.has_failed)
    }

    /// Whether the links, or a budget that was much used, can explain that something has waited since `tick`.
    pub fn explains_wait_since(&self, tick: Tick) -> bool {
        let budget: usize = self.since(tick).iter().map(|span| span.budget).sum();
        !self.is_sound_since(tick) || 4 * self.bytes_since(tick).sum::<usize>() >= budget
    }

    /// Whether the links have been sound from `tick` on, and every tick has had budget to spare.
    pub fn is_clear_since(&self, tick: Tick) -> bool {
        let has_room = |span: &Span| span.budget >= self.packet_bytes && 2 * span.bytes <= span.budget;
        self.is_sound_since(tick) && self.since(tick).iter().all(has_room)
    }
}
