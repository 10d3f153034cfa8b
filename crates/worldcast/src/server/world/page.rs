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

/// An entity's slot in the history, and how many ticks after the member before it it joined. That count stops at more
/// than any baseline's age, so both fit a word and a roster is a few cache lines.
#[derive(Debug, Clone, Copy)]
pub(super) struct Member(u32);

impl Member {
    const LONGEST_GAP: Tick = 127;

    fn new(slot: NonZeroU32, gap: Tick) -> Self {
        const { assert!(MAX_ENTITIES < 1 << 25 && HISTORY < Self::LONGEST_GAP) };
        Self(slot.get() << 7 | gap.min(Self::LONGEST_GAP) as u32)
    }

    #[inline(always)]
    pub fn slot(self) -> NonZeroU32 {
        NonZeroU32::new(self.index() as u32).unwrap_or(NonZeroU32::MIN)
    }

    /// Its slot, as a place in a list.
    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 >> 7) as usize
    }

    #[inline(always)]
    fn gap(self) -> Tick {
        Tick::from(self.0) & Self::LONGEST_GAP
    }
}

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
    /// In the order of joining, and when the last of them did.
    members: Vec<Member>,
    last_joined: Tick,
    /// In the order of joining.
    pub(super) departed: SmallVec<[Departed; 2]>,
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
        self.members.is_empty()
    }

    /// Adds a member from tick `joined` on. None has joined later.
    pub fn join(&mut self, slot: NonZeroU32, load: u32, joined: Tick) {
        self.members.push(Member::new(slot, joined - std::mem::replace(&mut self.last_joined, joined)));
        (self.load, self.edited, self.moved) = (self.load + load, self.edited.max(joined), self.moved.max(joined));
    }

    pub fn leave(&mut self, slot: NonZeroU32, load: u32, tick: Tick) {
        let place =
            self.members.iter().position(|member| member.index() == slot.get() as usize).expect("only a member leaves");
        let gap = self.members.remove(place).gap();
        let joined = self.last_joined - self.members[place..].iter().map(|member| member.gap()).sum::<Tick>();
        match self.members.get_mut(place) {
            Some(next) => *next = Member::new(next.slot(), next.gap() + gap),
            None => self.last_joined -= gap,
        }
        self.departed.retain(|member| member.left + HISTORY > tick);
        let later = self.departed.partition_point(|other| other.place <= place);
        self.departed[later..].iter_mut().for_each(|other| other.place -= 1);
        self.departed.insert(later, Departed { place, joined, left: tick });
        (self.load, self.edited) = (self.load - load, self.edited.max(tick));
    }

    /// The present members that were on the roster at `tick`, which is no older than a baseline.
    #[inline]
    pub(super) fn members(&self, tick: Tick) -> &[Member] {
        let (mut members, mut joined) = (&self.members[..], self.last_joined);
        while joined > tick
            && let [earlier @ .., last] = members
        {
            (members, joined) = (earlier, joined - last.gap());
        }
        members
    }

    /// The entities on the roster in this tick.
    pub fn roster(&self, world: &World) -> impl Iterator<Item = u32> {
        self.members(world.tick()).iter().map(|member| world.history.get(member.slot()).entity)
    }

    /// Learns when a member last moved, and forgets those that no baseline from `acked` on can have.
    #[inline]
    pub fn refresh(&mut self, history: &History, tick: Tick, acked: Tick) {
        if !self.departed.is_empty() {
            self.departed.retain(|member| member.left > acked.max(tick.saturating_sub(HISTORY)));
        }
        if history.all_moved() && !self.is_empty() {
            self.moved = self.moved.max(tick);
        }
        let mut members = self.members.iter();
        while self.moved < tick
            && let Some(member) = members.next()
        {
            self.moved = self.moved.max(history.moved(member.slot()));
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch::all(&self.members[..]);
        prefetch::spilt(&self.departed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_that_is_never_sent_forgets_those_who_left() {
        let mut page = Page::default();
        for tick in 1..1000 {
            page.join(NonZeroU32::MIN, 1, tick);
            page.leave(NonZeroU32::MIN, 1, tick + 1);
        }
        assert_eq!(page.departed.len(), HISTORY as usize);
    }
}
