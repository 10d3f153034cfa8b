//! A page: an ordered roster of hot entities, whose update carries no ids and fits one packet.

use std::num::NonZeroU32;

use super::{History, Hot};
use crate::bits::width;
use crate::limits::MAX_ENTITIES;
use crate::schema::{Layout, LayoutId};
use crate::wire::components_len;
use crate::wire::page::HISTORY;
use crate::{ServerConfig, Tick};

/// The bits of a packet that a page's members cannot use.
const OVERHEAD_BITS: u32 = 240;
/// The bits that a member may take in its page's list of members to skip.
pub(super) const SKIP_BITS: u32 = 2;

#[derive(Debug, Clone, Copy)]
pub(super) struct Member {
    pub entity: u32,
    pub slot: NonZeroU32,
    pub offset: u32,
    pub layout: LayoutId,
    load: u16,
    /// It is on the roster from this tick up to, but not including, `left`.
    pub joined: Tick,
    pub left: Tick,
}

impl Member {
    #[inline]
    pub fn is_in(&self, tick: Tick) -> bool {
        self.joined <= tick && tick < self.left
    }
}

#[derive(Default)]
pub(crate) struct Page {
    /// In the order of joining. Those that left stay for as long as a baseline may have them.
    pub(super) members: Vec<Member>,
    /// Their slots again. While the roster stays the same, a record needs no more than these.
    pub(super) slots: Vec<NonZeroU32>,
    /// Its number on the wire: even for a region's page, and odd for one client's own.
    pub number: u16,
    /// The ticks between its updates, and its band of distance.
    pub class: (u16, u8),
    load: u32,
    pub live: u32,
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
        pages: &mut Vec<Self>,
        class: (u16, u8),
        most: u32,
        number: impl FnOnce(usize) -> Option<u16>,
    ) -> Option<u16> {
        let found = pages.iter().rposition(|page| page.live > 0 && page.class == class && page.load <= most);
        let at = found.or_else(|| pages.iter().position(|page| page.live == 0)).unwrap_or(pages.len());
        if at == pages.len() {
            pages.push(Self { number: number(at)?, ..Self::default() });
        }
        pages[at].class = class;
        Some(at as u16)
    }

    pub fn join(&mut self, hot: &Hot, load: u32, joined: Tick) {
        let (entity, slot, offset, layout) = (hot.entity, hot.slot, hot.offset, hot.layout);
        self.members.push(Member { entity, slot, offset, layout, load: load as u16, joined, left: Tick::MAX });
        self.slots.push(slot);
        (self.load, self.live, self.edited) = (self.load + load, self.live + 1, self.edited.max(joined));
        self.moved = self.moved.max(joined);
    }

    pub fn leave(&mut self, entity: u32, tick: Tick) {
        let member = self.members.iter_mut().find(|member| member.entity == entity && member.left == Tick::MAX);
        let member = member.expect("only a member leaves");
        member.left = tick;
        (self.load, self.live, self.edited) =
            (self.load - u32::from(member.load), self.live - 1, self.edited.max(tick));
    }

    /// The roster at `tick`.
    pub fn roster(&self, tick: Tick) -> impl Iterator<Item = u32> {
        self.members.iter().filter(move |member| member.is_in(tick)).map(|member| member.entity)
    }

    /// Learns when a member last moved, and forgets those that no baseline from `acked` on can have.
    #[inline]
    pub fn refresh(&mut self, history: &History, tick: Tick, acked: Tick) {
        if self.members.len() > self.live as usize {
            self.members.retain(|member| member.left > acked.max(tick.saturating_sub(HISTORY)));
            self.slots.clear();
            self.slots.extend(self.members.iter().map(|member| member.slot));
        }
        if history.all_moved() && self.live > 0 {
            self.moved = self.moved.max(tick);
        }
        let mut members = self.members.iter().filter(|member| member.left == Tick::MAX);
        while self.moved < tick
            && let Some(member) = members.next()
        {
            self.moved = self.moved.max(history.moved(member.slot));
        }
    }

    /// Fetches what a record against the baseline of about `acked` reads.
    #[inline]
    pub fn prefetch(&self, acked: Tick) {
        crate::prefetch::all(&self.slots[..]);
        if self.edited + 2 > acked {
            crate::prefetch::all(&self.members[..]);
        }
    }
}
