//! The recent lanes of *hot* entities: those that keep changing, and so travel in pages.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

use super::RegionId;
use crate::Tick;
use crate::schema::{Layout, LayoutId};
use crate::wire::page::HISTORY;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Hot {
    pub entity: u32,
    pub slot: NonZeroU32,
    /// Where its paged lanes are in each frame.
    pub offset: u32,
    pub len: u16,
    pub layout: LayoutId,
    pub period: u16,
    /// When it became hot.
    pub since: Tick,
    /// Its region with its place among that region's pages, and since when it has had that place.
    pub page: Option<(RegionId, u16)>,
    pub paged_since: Tick,
}

impl Hot {
    /// An entity that has yet to be [added](History::add), and is in no page.
    pub fn new(entity: u32, (id, layout): (LayoutId, &Layout), period: u16, since: Tick) -> Self {
        let len = layout.paged.len() as u16;
        Self {
            entity,
            slot: NonZeroU32::MIN,
            offset: 0,
            len,
            layout: id,
            period,
            since,
            page: None,
            paged_since: since,
        }
    }
}

/// Where a slot's lanes are in each frame, and their layout.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Stretch {
    pub offset: u32,
    pub layout: LayoutId,
}

/// A slot's place among the hot, and the last tick at which it moved.
#[derive(Debug, Clone, Copy, Default)]
struct Entry {
    place: u32,
    moved: Tick,
}

pub(crate) struct History {
    /// One frame a tick, in a ring. Keeping a tick's lanes together means that a tick reads three of them.
    frames: Vec<Vec<u32>>,
    frame_len: usize,
    /// Unused stretches of a frame, by their length.
    gaps: FxHashMap<u16, Vec<u32>>,
    /// In no order, and without holes.
    hot: Vec<Hot>,
    /// By slot. Slot 0 is unused.
    entries: Vec<Entry>,
    rows: Vec<Stretch>,
    /// The tick that is being committed, and how many have been written in it.
    tick: Tick,
    written: usize,
    free: Vec<NonZeroU32>,
}

impl Default for History {
    fn default() -> Self {
        Self {
            frames: vec![Vec::new(); HISTORY as usize],
            frame_len: 0,
            gaps: FxHashMap::default(),
            hot: Vec::new(),
            entries: vec![Entry::default()],
            rows: vec![Stretch::default()],
            tick: 0,
            written: 0,
            free: Vec::new(),
        }
    }
}

impl History {
    #[inline]
    pub fn get(&self, slot: NonZeroU32) -> &Hot {
        &self.hot[self.entries[slot.get() as usize].place as usize]
    }

    #[inline(always)]
    pub fn row(&self, slot: NonZeroU32) -> Stretch {
        self.rows[slot.get() as usize]
    }

    /// The last tick at which the entity moved.
    #[inline]
    pub fn moved(&self, slot: NonZeroU32) -> Tick {
        self.entries[slot.get() as usize].moved
    }

    /// Whether every hot entity has moved in this tick.
    #[inline]
    pub fn all_moved(&self) -> bool {
        self.written == self.hot.len()
    }

    pub fn all(&self) -> &[Hot] {
        &self.hot
    }

    /// More than any slot.
    pub fn slots(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn frame(&self, tick: Tick) -> &[u32] {
        &self.frames[(tick % HISTORY) as usize]
    }

    /// Makes room in the frame of `tick`.
    pub fn begin(&mut self, tick: Tick) {
        (self.tick, self.written) = (tick, 0);
        if self.hot.is_empty() {
            self.frame_len = 0;
            self.gaps.clear();
        }
        self.frames[(tick % HISTORY) as usize].resize(self.frame_len, 0);
    }

    /// Adds an entity, whose lanes must then be [written](Writer::write). It fills in `slot` and `offset`.
    pub fn add(&mut self, mut hot: Hot) -> &Hot {
        hot.offset = self.gaps.get_mut(&hot.len).and_then(Vec::pop).unwrap_or_else(|| {
            self.frame_len += usize::from(hot.len);
            self.frames[(hot.since % HISTORY) as usize].resize(self.frame_len, 0);
            self.frame_len as u32 - u32::from(hot.len)
        });
        hot.slot = self.free.pop().unwrap_or_else(|| {
            self.entries.push(Entry::default());
            self.rows.push(Stretch::default());
            NonZeroU32::new(self.entries.len() as u32 - 1).expect("slot 0 is taken")
        });
        self.entries[hot.slot.get() as usize] = Entry { place: self.hot.len() as u32, moved: 0 };
        self.rows[hot.slot.get() as usize] = Stretch { offset: hot.offset, layout: hot.layout };
        self.hot.push(hot);
        self.get(hot.slot)
    }

    /// Overwrites the entity that has `hot`'s slot.
    pub fn replace(&mut self, hot: Hot) -> Hot {
        self.hot[self.entries[hot.slot.get() as usize].place as usize] = hot;
        hot
    }

    pub fn remove(&mut self, slot: NonZeroU32) -> Hot {
        let Entry { place, moved } = self.entries[slot.get() as usize];
        self.written -= usize::from(moved == self.tick);
        let hot = self.hot.swap_remove(place as usize);
        if let Some(shifted) = self.hot.get(place as usize) {
            self.entries[shifted.slot.get() as usize].place = place;
        }
        self.free.push(slot);
        self.gaps.entry(hot.len).or_default().push(hot.offset);
        hot
    }

    #[inline(always)]
    pub fn writer(&mut self) -> Writer<'_> {
        let frame = &mut self.frames[(self.tick % HISTORY) as usize];
        Writer { tick: self.tick, frame, entries: &mut self.entries, rows: &self.rows, written: &mut self.written }
    }

    /// Carries over the lanes of entities that did not move, and lists those that have not for `rest` ticks.
    pub fn finish(&mut self, rest: Tick, rested: &mut Vec<u32>) {
        if self.all_moved() {
            return;
        }
        let tick = self.tick;
        let rings = [tick, tick - 1].map(|tick| (tick % HISTORY) as usize);
        let [frame, last] = self.frames.get_disjoint_mut(rings).expect("two ticks in a row have two frames");
        let hot = self.hot.iter().map(|hot| (hot, self.entries[hot.slot.get() as usize].moved));
        for (hot, moved) in hot.filter(|hot| hot.1 != tick) {
            let row = hot.offset as usize..hot.offset as usize + usize::from(hot.len);
            frame[row.clone()].copy_from_slice(&last[row]);
            if tick - moved >= rest {
                rested.push(hot.entity);
            }
        }
    }
}

/// Fills in the frame of one tick.
pub(crate) struct Writer<'a> {
    tick: Tick,
    frame: &'a mut [u32],
    entries: &'a mut [Entry],
    rows: &'a [Stretch],
    written: &'a mut usize,
}

impl Writer<'_> {
    /// Records that the entity moved, and its committed `lanes`.
    #[inline(always)]
    pub fn write(&mut self, slot: NonZeroU32, layout: &Layout, lanes: &[u32]) {
        let entry = &mut self.entries[slot.get() as usize];
        let row = &mut self.frame[self.rows[slot.get() as usize].offset as usize..];
        if layout.paged.len() == lanes.len() {
            row[..lanes.len()].copy_from_slice(lanes);
        } else {
            row.iter_mut().zip(&layout.paged).for_each(|(value, lane)| *value = lanes[usize::from(lane.at)]);
        }
        (entry.moved, *self.written) = (self.tick, *self.written + 1);
    }
}
