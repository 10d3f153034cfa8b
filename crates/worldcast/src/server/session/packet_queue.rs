//! The packets that one thread has made, until the transport polls them.
//!
//! Most of a packet to a client in a crowd is the same for the rest of the crowd. Such bytes stay in the page cache
//! until the packet is polled, so a tick writes a few bytes for each packet and not all of it.

use std::ops::Range;

use crate::bits::BitWriter;
use crate::connection::Connections;
use crate::{ClientId, Connection};

/// The part of a packet that is among the page cache's [shared bytes](super::pages::PageCache::shared_bytes).
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct SharedPart {
    /// Its place among the queue's own bytes.
    pub insert_at: usize,
    /// Its place among the shared bytes.
    pub start: usize,
    /// Zero if the packet has no such part.
    pub len: usize,
}

struct Packet {
    connection: Connection,
    own: Range<usize>,
    shared: SharedPart,
}

impl Packet {
    /// All of its bytes. If they are in pieces, they are put together in `scratch`.
    #[inline]
    fn bytes<'a>(&self, own: &'a [u8], shared: &[u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        let SharedPart { insert_at, start, len } = self.shared;
        if len == 0 {
            return &own[self.own.clone()];
        }
        scratch.clear();
        for piece in [&own[self.own.start..insert_at], &shared[start..start + len], &own[insert_at..self.own.end]] {
            scratch.extend_from_slice(piece);
        }
        scratch
    }
}

#[derive(Default)]
pub(crate) struct PacketQueue {
    /// The packets' own bytes, and then those of the one that is being written.
    pub(super) bits: BitWriter,
    packets: Vec<Packet>,
    polled: usize,
    /// How many of the packets are known to be for a transport.
    remote: usize,
    scratch: Vec<u8>,
}

impl PacketQueue {
    /// Packets that were never polled count as lost.
    pub fn clear(&mut self) {
        self.bits.clear();
        self.packets.clear();
        (self.polled, self.remote) = (0, 0);
    }

    #[inline]
    pub(super) fn push(&mut self, connection: Connection, own: Range<usize>, shared: SharedPart) {
        self.packets.push(Packet { connection, own, shared });
    }

    pub fn unpolled(&self) -> usize {
        self.packets.len() - self.polled
    }

    #[inline]
    pub(super) fn poll(&mut self, shared: &[u8]) -> Option<(Connection, &[u8])> {
        let packet = self.packets.get(self.polled)?;
        self.polled += 1;
        Some((packet.connection, packet.bytes(self.bits.from(0), shared, &mut self.scratch)))
    }

    pub(super) fn divert_local(&mut self, shared: &[u8], connections: &mut Connections<ClientId>) {
        let divert = |packet: &mut Packet| {
            let is_local = connections.has_mailbox(packet.connection);
            if is_local {
                connections.send(packet.connection, packet.bytes(self.bits.from(0), shared, &mut self.scratch));
            }
            is_local
        };
        self.packets.extract_if(self.remote.max(self.polled).., divert).for_each(drop);
        self.remote = self.packets.len();
    }
}
