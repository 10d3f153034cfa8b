//! Fills packets with items, within the packet's size and the client's budget.

use super::delivery::{Delivery, Item};
use super::packet_queue::{PacketQueue, SharedPart};
use crate::bits::{BitWriter, Mark};
use crate::ids::Micros;
use crate::schema::{Access, LayoutId};
use crate::server::config::MIN_BUDGET;
use crate::wire::{Currency, Header, IndexCoder, Tag};
use crate::{Connection, Tick};

/// A client's bucket of bytes.
pub(crate) struct Budget {
    /// The game's limit for a tick, and what the transport says that the link can carry in one.
    pub own: usize,
    pub link: usize,
    /// The bytes that may still be sent before the next tick.
    tokens: usize,
}

impl Budget {
    pub fn new(own: usize) -> Self {
        Self { own, link: usize::MAX, tokens: 0 }
    }

    #[inline]
    pub fn per_tick(&self) -> usize {
        self.own.min(self.link)
    }

    /// Adds this tick's bytes, and returns how many they are. Less than a packet is saved up.
    #[inline]
    pub fn refill(&mut self, packet_bytes: usize) -> usize {
        let bytes = self.per_tick().clamp(MIN_BUDGET, 1 << 30);
        self.tokens = (self.tokens + bytes).min(bytes.max(packet_bytes));
        bytes
    }

    /// Whether it has stopped saving up.
    pub fn is_full(&self, packet_bytes: usize) -> bool {
        self.tokens >= packet_bytes
    }
}

/// What an item is coded against: the items before it in its packet or message.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Context {
    pub index: IndexCoder,
    /// The generation, layout, audiences and currency of the last entity to enter.
    pub last_enter: Option<(u32, LayoutId, Access, Currency)>,
    pub next_call: u64,
    pub next_page: u16,
    /// A packet has at most one. It is kept here so that undoing an item undoes it too.
    pub shared: SharedPart,
}

/// Where items are written: the open packet, or a message.
pub(crate) struct ItemWriter<'a> {
    pub bits: &'a mut BitWriter,
    pub context: &'a mut Context,
    /// The low bits of the packet's number. A message has none.
    pub packet: Option<u16>,
    /// The length that `bits` must stay within, less any shared part that this item adds.
    pub limit: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placed {
    Done,
    /// There is nothing to write, or it waits for something.
    Blocked,
    /// It would not fit an empty packet.
    TooLarge,
    /// It does not fit what is left of this tick.
    NoBudget,
}

/// What all of one client's packets in one tick have in common.
pub(crate) struct Envelope {
    pub connection: Connection,
    pub now: Micros,
    pub tick: Tick,
    pub packet_bytes: usize,
    /// Which of the client's two code tables applies.
    pub table: bool,
    /// Whether only the welcome may be sent, since the client would take data for its last zone's.
    pub welcome_only: bool,
}

#[derive(Clone, Copy)]
struct OpenPacket {
    start: Mark,
    /// Where its first item starts, and where its last must end.
    body: usize,
    limit: usize,
}

/// Makes one client's packets. It must be [finished](Self::finish).
pub(crate) struct PacketBuilder<'a> {
    envelope: Envelope,
    delivery: &'a mut Delivery,
    budget: &'a mut Budget,
    out: &'a mut PacketQueue,
    open: Option<OpenPacket>,
    context: Context,
}

impl<'a> PacketBuilder<'a> {
    #[inline]
    pub fn new(
        envelope: Envelope,
        delivery: &'a mut Delivery,
        budget: &'a mut Budget,
        out: &'a mut PacketQueue,
    ) -> Self {
        Self { envelope, delivery, budget, out, open: None, context: Context::default() }
    }

    /// The low bits of the number of the open packet, or else of the next.
    #[inline]
    pub fn number(&self) -> u16 {
        self.delivery.next() as u16
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Where the open packet would end among the queue's bits, were its shared part there too.
    #[inline]
    fn end(&self) -> usize {
        self.out.bits.len() + 8 * self.context.shared.len
    }

    /// The bytes that this tick has left.
    #[inline]
    pub fn bytes_left(&self) -> usize {
        self.budget.tokens - self.open.map_or(0, |packet| (self.end() - packet.start.bits()) / 8)
    }

    /// Runs `write` in the open packet, or else in the next. It returns false to back out, and must change
    /// nothing that lasts, since it may be undone.
    #[inline]
    pub fn place(&mut self, mut write: impl FnMut(ItemWriter) -> bool) -> Placed {
        loop {
            let Some(packet) = self.open.or_else(|| self.delivery.has_room().then(|| self.open_data())?) else {
                return Placed::NoBudget;
            };
            let (number, start, mark, context) = (Some(self.number()), self.end(), self.out.bits.mark(), self.context);
            let (bits, limit) = (&mut self.out.bits, packet.limit - 8 * context.shared.len);
            let written = write(ItemWriter { bits, context: &mut self.context, packet: number, limit });
            let end = self.end();
            if written && end <= packet.limit {
                return Placed::Done;
            }
            self.out.bits.rewind(mark);
            self.context = context;
            let full = packet.start.bits() + 8 * self.envelope.packet_bytes - Tag::BITS;
            if !written {
                return Placed::Blocked;
            } else if packet.body + (end - start) > full {
                return Placed::TooLarge;
            } else if packet.limit < full || start == packet.body {
                return Placed::NoBudget;
            }
            self.close(false, false);
        }
    }

    /// Places an item that waits for nothing, and is coded against no other.
    #[inline]
    pub fn place_bits(&mut self, mut write: impl FnMut(&mut BitWriter)) -> Placed {
        self.place(|writer| {
            write(writer.bits);
            true
        })
    }

    /// Notes an item that has just been [placed](Self::place), to be told of its fate.
    #[inline]
    pub fn carry(&mut self, item: Item) {
        self.delivery.carry(item);
    }

    /// Sends a packet with one fragment of the welcome, and returns whether the budget allowed it.
    pub fn send_welcome(&mut self, zone_epoch: u32, fragment: u32, write: impl FnOnce(&mut BitWriter)) -> bool {
        let Some(packet) = self.open(Header::Welcome { sequence: self.delivery.next(), zone_epoch }) else {
            return false;
        };
        write(&mut self.out.bits);
        let fits = self.out.bits.len() <= packet.limit;
        if fits {
            self.carry(Item::Welcome(fragment));
            self.close(true, false);
        } else {
            self.out.bits.rewind(packet.start);
            self.open = None;
        }
        fits
    }

    /// Sends the open packet. To `keep_alive`, one is sent even if it is empty.
    #[inline]
    pub fn finish(mut self, keep_alive: impl FnOnce(&Delivery) -> bool) {
        let is_empty = self.open.is_none_or(|packet| packet.body == self.out.bits.len());
        let keep_alive = is_empty && keep_alive(self.delivery);
        if keep_alive && self.open.is_none() {
            self.open_data();
        }
        self.close(false, keep_alive);
    }

    #[inline]
    fn open_data(&mut self) -> Option<OpenPacket> {
        let Envelope { tick, table, welcome_only, .. } = self.envelope;
        (!welcome_only).then(|| self.open(Header::Data { sequence: self.delivery.next(), tick, table }))?
    }

    /// Starts a packet, unless not even an empty one is within the budget.
    #[inline]
    fn open(&mut self, header: Header) -> Option<OpenPacket> {
        let bits = &mut self.out.bits;
        let start = bits.mark();
        header.write(bits, self.delivery.reaches(self.envelope.tick));
        let end = start.bits() + 8 * self.budget.tokens.min(self.envelope.packet_bytes);
        if end < bits.len() + Tag::BITS {
            bits.rewind(start);
            return None;
        }
        self.context = Context::default();
        Some(*self.open.insert(OpenPacket { start, body: bits.len(), limit: end - Tag::BITS }))
    }

    #[inline]
    fn close(&mut self, welcome: bool, even_if_empty: bool) {
        let (Some(packet), bits) = (self.open.take(), &mut self.out.bits) else { return };
        if bits.len() == packet.body && !even_if_empty {
            return bits.rewind(packet.start);
        }
        Tag::End.write(bits);
        let (own, shared) = (packet.start.bits() / 8..bits.align(), self.context.shared);
        let len = own.len() + shared.len;
        self.budget.tokens -= len;
        self.delivery.launch(self.envelope.tick, welcome, len, self.envelope.now);
        self.out.push(self.envelope.connection, own, shared);
    }
}
