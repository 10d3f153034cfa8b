//! Fills packets with items, within the packet's size and the client's budget.

use std::ops::Range;

use super::delivery::{Delivery, Item};
use crate::bits::{BitWriter, Mark};
use crate::connection::Connections;
use crate::ids::Micros;
use crate::schema::{Access, LayoutId};
use crate::server::config::MIN_BUDGET;
use crate::wire::{Currency, Header, IndexCoder, Tag};
use crate::{ClientId, Connection, Tick};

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

/// The packets that one thread has made, until the transport polls them.
#[derive(Default)]
pub(crate) struct Outgoing {
    bytes: BitWriter,
    packets: Vec<(Connection, Range<usize>)>,
    polled: usize,
    /// How many of the packets are known to be for a transport.
    remote: usize,
}

impl Outgoing {
    /// Packets that were never polled count as lost.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.packets.clear();
        (self.polled, self.remote) = (0, 0);
    }

    pub fn unpolled(&self) -> usize {
        self.packets.len() - self.polled
    }

    #[inline]
    pub fn poll(&mut self) -> Option<(Connection, &[u8])> {
        let (connection, bytes) = self.packets.get(self.polled)?;
        self.polled += 1;
        Some((*connection, &self.bytes.from(0)[bytes.clone()]))
    }

    /// Takes the packets for local players out of those to be polled, and puts them in their mailboxes.
    pub fn divert_local(&mut self, connections: &mut Connections<ClientId>) {
        let divert = |(connection, bytes): &mut (Connection, Range<usize>)| {
            let is_local = connections.has_mailbox(*connection);
            if is_local {
                connections.send(*connection, &self.bytes.from(0)[bytes.clone()]);
            }
            is_local
        };
        self.packets.extract_if(self.remote.max(self.polled).., divert).for_each(drop);
        self.remote = self.packets.len();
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
}

/// Where items are written: the open packet, or a message.
pub(crate) struct ItemWriter<'a> {
    pub bits: &'a mut BitWriter,
    pub context: &'a mut Context,
    /// The low bits of the packet's number. A message has none.
    pub packet: Option<u16>,
    /// The length that `bits` must stay within.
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
    out: &'a mut Outgoing,
    open: Option<OpenPacket>,
    context: Context,
}

impl<'a> PacketBuilder<'a> {
    #[inline]
    pub fn new(envelope: Envelope, delivery: &'a mut Delivery, budget: &'a mut Budget, out: &'a mut Outgoing) -> Self {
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

    /// The bytes that this tick has left.
    #[inline]
    pub fn bytes_left(&self) -> usize {
        self.budget.tokens - self.open.map_or(0, |packet| (self.out.bytes.len() - packet.start.bits()) / 8)
    }

    /// Runs `write` in the open packet, or else in the next. It returns false to back out, and must change
    /// nothing that lasts, since it may be undone.
    #[inline]
    pub fn place(&mut self, mut write: impl FnMut(ItemWriter) -> bool) -> Placed {
        loop {
            let Some(packet) = self.open.or_else(|| self.delivery.has_room().then(|| self.open_data())?) else {
                return Placed::NoBudget;
            };
            let (number, bits) = (Some(self.number()), &mut self.out.bytes);
            let (mark, context) = (bits.mark(), self.context);
            let written = write(ItemWriter { bits, context: &mut self.context, packet: number, limit: packet.limit });
            let end = bits.len();
            if written && end <= packet.limit {
                return Placed::Done;
            }
            bits.rewind(mark);
            self.context = context;
            let full = packet.start.bits() + 8 * self.envelope.packet_bytes - Tag::BITS;
            if !written {
                return Placed::Blocked;
            } else if packet.body + (end - mark.bits()) > full {
                return Placed::TooLarge;
            } else if packet.limit < full || mark.bits() == packet.body {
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
        write(&mut self.out.bytes);
        let fits = self.out.bytes.len() <= packet.limit;
        if fits {
            self.carry(Item::Welcome(fragment));
            self.close(true, false);
        } else {
            self.out.bytes.rewind(packet.start);
            self.open = None;
        }
        fits
    }

    /// Sends the open packet. To `keep_alive`, one is sent even if it is empty.
    #[inline]
    pub fn finish(mut self, keep_alive: impl FnOnce(&Delivery) -> bool) {
        let is_empty = self.open.is_none_or(|packet| packet.body == self.out.bytes.len());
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
        let bits = &mut self.out.bytes;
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
        let (Some(packet), bits) = (self.open.take(), &mut self.out.bytes) else { return };
        if bits.len() == packet.body && !even_if_empty {
            return bits.rewind(packet.start);
        }
        Tag::End.write(bits);
        let bytes = packet.start.bits() / 8..bits.align();
        self.budget.tokens -= bytes.len();
        self.delivery.launch(self.envelope.tick, welcome, bytes.len(), self.envelope.now);
        self.out.packets.push((self.envelope.connection, bytes));
    }
}
