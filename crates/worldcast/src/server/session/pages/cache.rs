//! Codes each shared page once a tick for all the clients with the same baselines, and joins such pages into runs
//! that packets can share. A client gets the very bits that coding its pages one by one would give.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::FieldId;
use crate::bits::{BitWriter, mask};
use crate::server::session::packet::ItemWriter;
use crate::server::session::packet_queue::SharedPart;
use crate::server::world::{Ages, Baselines, Page, PageCoder, World};
use crate::wire::Tag;
use crate::wire::code::Table;

/// A shorter run costs less to copy into a packet than to refer to.
const MIN_SHARED_BITS: usize = 1024;

/// The update of one page, and then the items of those after it, as far as anyone has asked for them.
#[derive(Default)]
struct CachedRun {
    bits: BitWriter,
    /// Where each page's update ends.
    ends: SmallVec<[u32; 16]>,
    /// The baselines of the first, which has none if it would not have fitted a packet with them.
    baselines: Baselines,
    /// Where the run has been copied in the shared bytes, for each of the eight bits of a byte that it may start at.
    copies: [Range<usize>; 8],
}

/// What a page is coded against.
#[derive(Clone, Copy)]
pub(super) struct Coding<'a> {
    pub world: &'a World,
    pub table: &'a Table,
    pub baselines: Baselines,
}

/// How often something has been found ready.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hits {
    pub pages: u64,
    pub runs: u64,
    pub copies: u64,
}

#[derive(Default)]
pub(crate) struct PageCache {
    coder: PageCoder,
    ages: Ages,
    /// The first `places.len()` are this tick's, and the rest keep their buffers.
    runs: Vec<CachedRun>,
    /// By table, first page and baselines.
    places: FxHashMap<u64, u32>,
    /// Copies of runs, which packets refer to.
    shared: BitWriter,
    scratch: BitWriter,
    hits: Hits,
}

/// Starts a page's item, after that of the page before `next`.
#[inline]
pub(super) fn write_page_number(bits: &mut BitWriter, page: &Page, next: u16) {
    Tag::Page.write(bits);
    bits.bit(page.number == next);
    if page.number != next {
        bits.number(page.number.into(), 1);
    }
}

impl PageCache {
    /// Forgets the last tick.
    pub fn clear(&mut self) {
        self.coder.reset();
        self.places.clear();
        self.shared.clear();
    }

    /// The bytes that this tick's packets refer to.
    #[inline]
    pub fn shared_bytes(&self) -> &[u8] {
        self.shared.from(0)
    }

    /// The baselines that pages have had since the last call.
    pub fn take_ages(&mut self) -> Ages {
        std::mem::take(&mut self.ages)
    }

    pub fn hits(&self) -> Hits {
        self.hits
    }

    /// Writes the update of a page, past the cache. Returns the baselines that it has.
    #[inline]
    pub(super) fn write_one(&mut self, bits: &mut BitWriter, coding: Coding, page: &Page) -> Baselines {
        self.ages.note(coding.baselines);
        self.coder.write(bits, coding.world, coding.table, page, coding.baselines)
    }

    /// Writes the update of the first of some shared pages, and then the items of as many more as fit the packet.
    /// The last lacks its list of members to skip. Returns how many pages that was, and the first one's baselines.
    /// If not even the first fits, it only takes up its length, so that the packet builder tries the next packet.
    #[inline]
    pub(super) fn write_shared(
        &mut self,
        writer: &mut ItemWriter,
        coding: Coding,
        pages: &[Page],
    ) -> (usize, Baselines) {
        let (known, room) = (self.places.len(), writer.limit.saturating_sub(writer.bits.len()));
        let at = self.find(coding, &pages[0]);
        while let ends = &self.runs[at].ends
            && ends.len() < pages.len()
            && (ends[ends.len() - 1] as usize) < room
        {
            let (last, page) = (&pages[ends.len() - 1], &pages[ends.len()]);
            let next = self.find(coding, page);
            let [run, next] = self.runs.get_disjoint_mut([at, next]).expect("each page has a run of its own");
            run.bits.bit(false);
            write_page_number(&mut run.bits, page, last.number + 2);
            run.bits.append(next.bits.from(0), next.ends[0] as usize);
            run.ends.push(run.bits.len() as u32);
        }
        let run = &self.runs[at];
        let count = run.ends.iter().take(pages.len()).take_while(|&&end| (end as usize) < room).count().max(1);
        let (len, baselines) = (run.ends[count - 1] as usize, run.baselines);
        if len >= room {
            writer.bits.skip(len);
        } else if len >= MIN_SHARED_BITS && writer.context.shared.len == 0 {
            writer.context.shared = self.share(writer.bits, at, len);
        } else {
            writer.bits.append(run.bits.from(0), len);
        }
        let hits = if count > 1 { &mut self.hits.runs } else { &mut self.hits.pages };
        *hits += u64::from(self.places.len() == known);
        (count, baselines)
    }

    /// Writes only the ragged ends of the first `len` bits of a run, and returns the whole bytes that go between them.
    #[inline]
    fn share(&mut self, bits: &mut BitWriter, run: usize, len: usize) -> SharedPart {
        let (run, lead) = (&mut self.runs[run], bits.len() % 8);
        let copy = &mut run.copies[lead];
        if copy.len() < len {
            let start = 8 * self.shared.align() + lead;
            self.shared.bits(0, lead as u32);
            self.shared.append(run.bits.from(0), run.bits.len());
            *copy = start..self.shared.len();
        } else {
            self.hits.copies += 1;
        }
        let (bytes, first, last) = (self.shared.from(0), copy.start / 8, (copy.start + len) / 8);
        let (head, tail) = (8 - lead as u32, (copy.start + len) as u32 % 8);
        bits.bits(u64::from(bytes[first]) >> lead, head);
        let insert_at = bits.len() / 8;
        bits.bits(u64::from(bytes[last]) & mask(tail), tail);
        SharedPart { insert_at, start: first + 1, len: last - first - 1 }
    }

    /// The place of the run that starts with `page`, which is coded if it has not been.
    #[inline]
    fn find(&mut self, coding: Coding, page: &Page) -> usize {
        let (Baselines { age, span }, fresh) = (coding.baselines, self.places.len() as u32);
        let key = u64::from(coding.table.version) << 32
            | u64::from(page.number) << 16
            | u64::from(age) << 8
            | u64::from(span);
        let at = *self.places.entry(key).or_insert(fresh);
        if at == fresh {
            self.code(at as usize, coding, page);
        }
        at as usize
    }

    #[inline(never)]
    fn code(&mut self, at: usize, coding: Coding, page: &Page) {
        // The coder asks for far more room than it uses, so it gets one buffer and not one for each run.
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.clear();
        let baselines = self.write_one(&mut scratch, coding, page);
        self.runs.resize_with(self.runs.len().max(at + 1), CachedRun::default);
        let run = &mut self.runs[at];
        run.bits.clear();
        run.bits.append(scratch.from(0), scratch.len());
        run.copies = Default::default();
        run.ends.clear();
        run.ends.push(scratch.len() as u32);
        (run.baselines, self.scratch) = (baselines, scratch);
    }

    /// Reports the bits that each field took in a page's update.
    pub(super) fn meter(&mut self, coding: Coding, page: &Page, report: impl FnMut(FieldId, u32)) {
        self.coder.meter((coding.world, coding.table), page, coding.baselines, report);
    }
}
