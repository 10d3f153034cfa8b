//! A page: an ordered roster of hot entities, whose update carries no ids and fits one packet.

use std::num::NonZeroU32;

use smallvec::SmallVec;

use super::{History, World};
use crate::bits::width;
use crate::limits::MAX_ENTITIES;
use crate::schema::Layout;
use crate::wire::components_len;
use crate::wire::page::HISTORY;
use crate::{ServerConfig, Tick, prefetch};

/// The bits of a packet that a page's members cannot use.
const OVERHEAD_BITS: u32 = 240;
/// The bits that a member may take in its page's list of members to skip.
pub(super) const SKIP_BITS: u32 = 2;

/// A member that has left, which a baseline may still have. It was on the roster from `joined` until just before `left`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Departed {
    /// How many of the present members come before it.
    pub place: usize,
    pub joined: Tick,
    pub left: Tick,
}

#[derive(Default)]
pub(crate) struct Page {
    /// Its members' slots in the history, in the order of joining. Most updates read no more than these.
    slots: Vec<NonZeroU32>,
    /// The first tick that has each on the roster.
    joins: Vec<Tick>,
    /// In the order of joining.
    pub(super) departed: Vec<Departed>,
    /// Its number on the wire: even for a region's page, and odd for one client's own.
    pub number: u16,
    /// The ticks between its updates, and its band of distance.
    pub class: (u16, u8),
    load: u32,
    /// The latest tick at which the roster changes.
    pub(super) edited: Tick,
    /// The last tick at which a member moved or joined.
    pub moved: Tick,
}

/// How many ticks back the newer baseline is, and how many more the older one. Zero stands for none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Baselines {
    pub age: u8,
    pub span: u8,
}

impl Baselines {
    #[inline]
    pub fn pair(self) -> (u32, u32) {
        (self.age.into(), self.span.into())
    }
}

impl Page {
    /// The bits that a page has for its members.
    pub fn room(config: &ServerConfig) -> u32 {
        config.packet_bytes as u32 * 8 - OVERHEAD_BITS
    }

    /// The bits that a member takes with no baseline. Since that always fits, it is the fallback for any record.
    pub fn load(layout: &Layout) -> u32 {
        let lanes: u32 = layout.paged.iter().map(|lane| u32::from(lane.bits)).sum();
        width(MAX_ENTITIES as u64 - 1) + 1 + components_len(&layout.components) + lanes + SKIP_BITS
    }

    /// The place of a page of `class` with a load of at most `most`. If it must be made, `number` numbers it.
    pub fn find(
        pages: &mut SmallVec<[Self; 1]>,
        class: (u16, u8),
        most: u32,
        number: impl FnOnce(usize) -> Option<u16>,
    ) -> Option<u16> {
        let found = pages.iter().rposition(|page| !page.is_empty() && page.class == class && page.load <= most);
        let at = found.or_else(|| pages.iter().position(Self::is_empty)).unwrap_or(pages.len());
        if at == pages.len() {
            pages.push(Self { number: number(at)?, ..Self::default() });
        }
        pages[at].class = class;
        Some(at as u16)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Adds a member from tick `joined` on. None has joined later.
    pub fn join(&mut self, slot: NonZeroU32, load: u32, joined: Tick) {
        self.slots.push(slot);
        self.joins.push(joined);
        (self.load, self.edited, self.moved) = (self.load + load, self.edited.max(joined), self.moved.max(joined));
    }

    pub fn leave(&mut self, slot: NonZeroU32, load: u32, tick: Tick) {
        let place = self.slots.iter().position(|&other| other == slot).expect("only a member leaves");
        let later = self.departed.partition_point(|other| other.place <= place);
        self.departed[later..].iter_mut().for_each(|other| other.place -= 1);
        self.departed.insert(later, Departed { place, joined: self.joins.remove(place), left: tick });
        self.slots.remove(place);
        (self.load, self.edited) = (self.load - load, self.edited.max(tick));
    }

    /// The slots of the present members that were on the roster at `tick`.
    #[inline]
    pub fn slots(&self, tick: Tick) -> &[NonZeroU32] {
        let newer =
            if self.edited > tick { self.joins.iter().rev().take_while(|&&joined| joined > tick).count() } else { 0 };
        &self.slots[..self.slots.len() - newer]
    }

    /// The entities on the roster in this tick.
    pub fn roster(&self, world: &World) -> impl Iterator<Item = u32> {
        self.slots(world.tick()).iter().map(|&slot| world.history.get(slot).entity)
    }

    /// Learns when a member last moved, and forgets those that no baseline from `acked` on can have.
    #[inline]
    pub fn refresh(&mut self, history: &History, tick: Tick, acked: Tick) {
        self.departed.retain(|member| member.left > acked.max(tick.saturating_sub(HISTORY)));
        if history.all_moved() && !self.is_empty() {
            self.moved = self.moved.max(tick);
        }
        let mut slots = self.slots.iter();
        while self.moved < tick
            && let Some(&slot) = slots.next()
        {
            self.moved = self.moved.max(history.moved(slot));
        }
    }

    /// Fetches what an update in `tick` is likely to read.
    #[inline]
    pub fn prefetch(&self, tick: Tick) {
        prefetch::all(&self.slots[..]);
        if self.edited + 8 > tick {
            prefetch::at(&self.joins, self.joins.len().saturating_sub(1) as u32);
            prefetch::all(&self.departed[..]);
        }
    }
}
