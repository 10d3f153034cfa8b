//! Codes each shared page once a tick for all the clients with the same baselines, and joins such pages into runs
//! that fill a packet with one copy. A client gets the very bits that coding its pages one by one would give.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::FieldId;
use crate::bits::BitWriter;
use crate::server::world::{Ages, Baselines, Page, PageCoder, World};
use crate::wire::Tag;
use crate::wire::code::Table;

/// The update of one page, and then the items of those after it, as far as anyone has asked for them.
#[derive(Default)]
struct CachedRun {
    bits: BitWriter,
    /// Where each page's update ends.
    ends: SmallVec<[u32; 16]>,
    /// The baselines of the first, which has none if it would not have fitted a packet with them.
    baselines: Baselines,
}

/// What a page is coded against.
#[derive(Clone, Copy)]
pub(super) struct Coding<'a> {
    pub world: &'a World,
    pub table: &'a Table,
    pub baselines: Baselines,
}

#[derive(Default)]
pub(crate) struct PageCache {
    coder: PageCoder,
    ages: Ages,
    /// The first `places.len()` are this tick's, and the rest keep their buffers.
    runs: Vec<CachedRun>,
    /// By table, first page and baselines.
    places: FxHashMap<u64, u32>,
    scratch: BitWriter,
    /// How often a page has been taken from the cache, and how often a run of several.
    hits: [u64; 2],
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
    }

    /// The baselines that pages have had since the last call.
    pub fn take_ages(&mut self) -> Ages {
        std::mem::take(&mut self.ages)
    }

    pub fn hits(&self) -> [u64; 2] {
        self.hits
    }

    /// Writes the update of a page, past the cache. Returns the baselines that it has.
    #[inline]
    pub(super) fn write_one(&mut self, bits: &mut BitWriter, coding: Coding, page: &Page) -> Baselines {
        self.ages.note(coding.baselines);
        self.coder.write(bits, coding.world, coding.table, page, coding.baselines)
    }

    /// Writes the update of the first of some shared pages, and then the items of as many more as end before `limit`.
    /// The last lacks its list of members to skip. Returns how many pages that was, and the first one's baselines.
    #[inline]
    pub(super) fn write_shared(
        &mut self,
        bits: &mut BitWriter,
        limit: usize,
        coding: Coding,
        pages: &[Page],
    ) -> (usize, Baselines) {
        let (known, room) = (self.places.len(), limit.saturating_sub(bits.len()));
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
        bits.append(run.bits.from(0), run.ends[count - 1] as usize);
        self.hits[usize::from(count > 1)] += u64::from(self.places.len() == known);
        (count, run.baselines)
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
        run.ends.clear();
        run.ends.push(scratch.len() as u32);
        (run.baselines, self.scratch) = (baselines, scratch);
    }

    /// Reports the bits that each field took in a page's update.
    pub(super) fn meter(&mut self, coding: Coding, page: &Page, report: impl FnMut(FieldId, u32)) {
        self.coder.meter((coding.world, coding.table), page, coding.baselines, report);
    }
}
