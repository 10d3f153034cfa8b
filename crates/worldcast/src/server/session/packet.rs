//! Fills packets with items, within the packet's size and the client's budget.

use super::Turn;
use super::flights::Item;
use super::worker::Send;
use crate::Tick;
use crate::bits::Mark;
use crate::limits::MAX_IN_FLIGHT;
use crate::schema::{Access, LayoutId};
use crate::wire::{Header, IndexCoder, Tag};

/// The packet that is being filled.
#[derive(Clone, Copy)]
pub(super) struct Packet {
    start: Mark,
    /// Where its first item starts, and where its last must end.
    body: usize,
    limit: usize,
    welcome: bool,
    tick: Tick,
}

/// What an item is coded against: the items before it in its packet or unit.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Context {
    pub index: IndexCoder,
    /// The generation, layout, audiences and currency of the last entity to enter.
    pub last_enter: Option<(u32, LayoutId, Access, crate::wire::Currency)>,
    pub next_call: u64,
    pub next_page: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Placed {
    Done,
    /// There is nothing to write, or it waits for something.
    Blocked,
    /// It would not fit an empty packet.
    TooLarge,
    /// It does not fit what is left of this tick.
    NoBudget,
}

impl Turn<'_> {
    /// Starts a packet, unless not even an empty one is within the budget.
    #[inline]
    pub(super) fn open(&mut self, welcome: bool) -> Option<Packet> {
        if !welcome && self.session.flights.is_unheard() && self.session.is_between_zones() {
            return None;
        }
        let (flights, out) = (&self.session.flights, &mut self.worker.out);
        // Between ticks, a packet belongs to the last one.
        let tick = self.tick - Tick::from(self.worker.unit.between_ticks);
        let (start, sequence) = (out.mark(), flights.next);
        let header = if welcome {
            Header::Welcome { sequence, stay: self.session.stay }
        } else {
            Header::Data { sequence, tick, table: self.session.feeds.table.1 }
        };
        header.write(out, flights.reaches(sequence, tick));
        let end = start.bits() + 8 * self.session.tokens.min(self.world.config.packet_bytes);
        if end < out.len() + Tag::BITS {
            out.rewind(start);
            return None;
        }
        self.worker.context = Context::default();
        Some(*self.worker.packet.insert(Packet { start, body: out.len(), limit: end - Tag::BITS, welcome, tick }))
    }

    /// Sends the open packet. An empty one is dropped unless it is to `keep_alive`.
    #[inline]
    pub(super) fn close(&mut self, keep_alive: bool) {
        let Some(packet) = self.worker.packet.take() else { return };
        let (session, out) = (&mut *self.session, &mut self.worker.out);
        if out.len() == packet.body && !keep_alive {
            return out.rewind(packet.start);
        }
        Tag::End.write(out);
        let bytes = packet.start.bits() / 8..out.align();
        session.tokens -= bytes.len();
        session.flights.launch(packet.tick, packet.welcome, bytes.len(), self.world.now);
        self.worker.sends.extend(session.connection.map(|connection| Send { connection, bytes, header: None }));
    }

    /// Whether something that was last sent at `tick`, in `packet`, is in the one that is being filled.
    #[inline]
    pub(super) fn is_in_packet(&self, tick: Tick, packet: u16) -> bool {
        tick == self.tick && packet == self.session.flights.next as u16 && !self.worker.unit.as_blob
    }

    /// The bytes that this tick has left.
    #[inline]
    pub(super) fn tokens_left(&self) -> usize {
        self.session.tokens - self.worker.packet.map_or(0, |packet| (self.worker.out.len() - packet.start.bits()) / 8)
    }

    /// Runs `write` in the open packet, or else in the next. It returns false to back out, and must change
    /// nothing that lasts, since it may be undone.
    #[inline]
    pub(super) fn place(&mut self, mut write: impl FnMut(&mut Self) -> bool) -> Placed {
        loop {
            let may_open = self.session.flights.len() < MAX_IN_FLIGHT;
            let Some(packet) = self.worker.packet.or_else(|| may_open.then(|| self.open(false)).flatten()) else {
                return Placed::NoBudget;
            };
            let (mark, context) = (self.worker.out.mark(), self.worker.context);
            let (written, end) = (write(self), self.worker.out.len());
            if written && end <= packet.limit {
                return Placed::Done;
            }
            self.worker.out.rewind(mark);
            self.worker.context = context;
            let full = packet.start.bits() + 8 * self.world.config.packet_bytes - Tag::BITS;
            if !written {
                return Placed::Blocked;
            } else if packet.body + (end - mark.bits()) > full {
                return Placed::TooLarge;
            } else if packet.limit < full || mark.bits() == packet.body {
                return Placed::NoBudget;
            }
            self.close(false);
        }
    }

    /// Sends what is left of the welcome, in packets of its own: the client can read nothing else without it.
    pub(super) fn send_greeting(&mut self) -> Placed {
        while let Some(fragment) = self.session.greeting.peek() {
            let Some(packet) = self.open(true) else { return Placed::NoBudget };
            self.session.greeting.write(&mut self.worker.out, fragment);
            if self.worker.out.len() > packet.limit {
                self.worker.out.rewind(packet.start);
                self.worker.packet = None;
                return Placed::NoBudget;
            }
            self.session.greeting.sent();
            self.session.flights.items.push_back(Item::Greeting(fragment.index));
            self.close(false);
        }
        Placed::Done
    }

    /// Tells the client which of its packets and inputs arrived, if it is waiting to hear.
    #[inline]
    pub(super) fn send_acks(&mut self) {
        const ROOM: usize = Tag::BITS + 2 * crate::link::Received::BITS;
        self.send_report();
        if self.session.received.owed {
            let before = self.session.received.clone();
            let write = |turn: &mut Self| {
                turn.session.received = before.clone();
                Tag::Acks.write(&mut turn.worker.out);
                turn.session.received.write(&mut turn.worker.out, ROOM);
                true
            };
            if self.place(write) != Placed::Done {
                self.session.received = before;
            }
        }
    }
}
