//! One thread's buffers and caches, and what it has produced for the sessions that it served.

use std::num::NonZeroU64;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Standing;
use super::pack::Job;
use super::packet::{Context, Packet};
use super::shared::Mailings;
use super::unit::Unit;
use crate::bits::BitWriter;
use crate::connection::Connections;
use crate::server::coverage::Coverage;
use crate::server::world::{Ages, Baselines, Page, PageCoder, World};
use crate::wire::code::Table;
use crate::wire::{Header, Tag};
use crate::{ClientId, Connection, ServerEvent};

/// A shared page's record, which is the same for every client with these baselines and this table.
#[derive(Clone, Copy)]
struct SharedRecord {
    key: (Baselines, u32),
    used: Baselines,
    start: usize,
    bits: usize,
}

/// A packet for the transport.
pub(super) struct Send {
    pub connection: Connection,
    pub bytes: Range<usize>,
    /// The client's own header, if others are sent the same bytes.
    pub header: Option<NonZeroU64>,
}

impl Send {
    /// The packet's bytes, which hold only until the next packet is read from `out`.
    #[inline]
    fn read<'a>(&self, out: &'a mut BitWriter) -> &'a [u8] {
        if let Some(header) = self.header {
            out.patch(self.bytes.start, header.get(), Header::SHORT_BITS);
        }
        &out.from(0)[self.bytes.clone()]
    }
}

#[derive(Default)]
pub(crate) struct Worker {
    /// Every packet, one after another.
    pub(super) out: BitWriter,
    pub(super) sends: Vec<Send>,
    polled: usize,
    /// How many of the sends are known to be for a transport.
    remote: usize,
    /// Entities that clients gained or lost, to be merged into the world.
    pub holdings: Vec<(u32, u16, bool)>,
    pub events: Vec<ServerEvent>,
    /// The sessions that must end.
    pub ended: Vec<ClientId>,
    pub ages: Ages,
    pub(in crate::server) coverage: Coverage,

    pub(super) coder: PageCoder,
    pub(super) mailings: Mailings,
    shared_bits: BitWriter,
    /// By shared page.
    shared_records: Vec<SmallVec<[SharedRecord; 1]>>,

    pub(super) packet: Option<Packet>,
    pub(super) context: Context,
    pub(super) unit: Unit,
    pub(super) jobs: Vec<(f32, Job)>,
    /// The members that this session's pages must skip, as page and entity, ascending.
    pub(super) skips: Vec<(u16, u32)>,
    pub(super) standings: FxHashMap<u32, Standing>,
    /// Replicas that may have lost the last thing that held them.
    pub(super) releases: Vec<u32>,
    pub(super) wanted_back: Vec<u32>,
    pub(super) bringing: bool,
}

impl Worker {
    /// Forgets the last tick. Packets that were never polled count as lost.
    pub fn reset(&mut self) {
        self.out.clear();
        self.sends.clear();
        (self.polled, self.remote) = (0, 0);
        self.coder.reset();
        self.mailings.clear();
        self.shared_bits.clear();
        self.shared_records.iter_mut().for_each(SmallVec::clear);
    }

    pub fn unpolled(&self) -> usize {
        self.sends.len() - self.polled
    }

    #[inline]
    pub fn poll(&mut self) -> Option<(Connection, &[u8])> {
        let send = self.sends.get(self.polled)?;
        self.polled += 1;
        Some((send.connection, send.read(&mut self.out)))
    }

    /// Takes the packets for local players out of those to be polled, and puts them in their mailboxes.
    pub fn divert_local(&mut self, connections: &mut Connections<ClientId>) {
        let divert = |send: &mut Send| {
            let is_local = connections.has_mailbox(send.connection);
            if is_local {
                connections.send(send.connection, send.read(&mut self.out));
            }
            is_local
        };
        self.sends.extract_if(self.remote.max(self.polled).., divert).for_each(drop);
        self.remote = self.sends.len();
    }

    /// Writes a page's item, all but the members to skip.
    /// Returns the baselines that the record has.
    #[inline]
    pub(super) fn write_page(
        &mut self,
        world: &World,
        table: &Table,
        page: (u16, &Page),
        baselines: Baselines,
    ) -> Baselines {
        Tag::Page.write(&mut self.out);
        let follows = std::mem::replace(&mut self.context.next_page, page.0 + 2) == page.0;
        self.out.bit(follows);
        if !follows {
            self.out.number(page.0.into(), 1);
        }
        if page.0 & 1 == 1 {
            self.ages.note(baselines);
            return self.coder.write(&mut self.out, world, table, page, baselines);
        }
        if self.shared_records.len() < world.shared.len() {
            self.shared_records.resize_with(world.shared.len(), SmallVec::new);
        }
        let (records, key) = (&mut self.shared_records[usize::from(page.0 / 2)], (baselines, table.version));
        let record = records.iter().copied().find(|record| record.key == key).unwrap_or_else(|| {
            self.ages.note(baselines);
            let start = self.shared_bits.align();
            let used = self.coder.write(&mut self.shared_bits, world, table, page, baselines);
            records.push(SharedRecord { key, used, start, bits: self.shared_bits.len() - 8 * start });
            records[records.len() - 1]
        });
        self.out.append(self.shared_bits.from(record.start), record.bits);
        record.used
    }
}
