//! The recent past of every entity's lanes, for rewinding.
//!
//! It is an undo log. Just before a commit, the lanes that it will replace are appended to that tick's frame, and each
//! entity's records link back in time. So a tick writes one run of memory, and an entity at rest costs nothing.

use std::collections::VecDeque;

use super::{Slot, Store};
use crate::schema::{LayoutId, Offsets};
use crate::{ComponentId, ComponentType, Tick};

/// The words of a record before its lanes: the age and the place of the record before, the layout, and whether the
/// tick changed the entity's parent.
const HEAD: usize = 3;
const REPARENTED: u32 = 1 << LayoutId::BITS;
/// The place of the change that made an entity, which has no record.
const SPAWN: u32 = u32::MAX;

/// A change to an entity.
#[derive(Clone, Copy, Default)]
struct Link {
    tick: Tick,
    /// Twice where its record starts in the frame of that tick, plus the number of its log.
    place: u32,
}

#[derive(Default)]
struct Log {
    /// One for each tick, the newest first.
    frames: VecDeque<Vec<u32>>,
    /// The longest period of its entities.
    period: u16,
}

pub(crate) struct Past {
    /// The first tick whose state is known, and the last.
    first: Tick,
    last: Tick,
    /// The last change to each entity, by its index.
    heads: Vec<Link>,
    /// Entities that are sent very seldom need a longer past. They have the second log, so that the rest do not keep it.
    logs: [Log; 2],
}

/// An entity's lanes at some tick.
#[derive(Clone, Copy)]
pub(crate) struct PastState<'a> {
    store: &'a Store,
    past: &'a Past,
    index: u32,
    /// Absent for the state that the last tick committed.
    record: Option<&'a [u32]>,
    /// The change that led to it.
    began: Link,
    /// Whether one of the changes that were undone to reach it gave the entity another parent.
    pub reparented: bool,
}

impl Past {
    /// A past that begins with the tick that `store` is building. Entities with a period up to `usual` share a log.
    pub fn new(store: &Store, usual: u16) -> Self {
        let logs = [Log { period: usual, ..Log::default() }, Log::default()];
        Self { first: store.tick, last: store.tick - 1, heads: Vec::new(), logs }
    }

    /// Notes what `store` is about to commit. It keeps `ticks` of each entity's past, and two of its periods more: a
    /// slow entity is shown up to a period late, between states that are a period apart.
    pub fn note(&mut self, store: &Store, ticks: usize, period_of: impl Fn(u32) -> u16) {
        self.last = store.tick;
        self.heads.resize(store.slots.len(), Link::default());
        let usual = self.logs[0].period;
        let mut frames = self.logs.each_mut().map(|log| {
            let kept = ticks + 2 * usize::from(log.period);
            let mut frame = log.frames.drain(kept.min(log.frames.len())..).next().unwrap_or_default();
            frame.clear();
            frame
        });
        for &index in &store.dirty {
            let (slot, head, period) = (store.slot(index), &mut self.heads[index as usize], period_of(index));
            if slot.new {
                *head = Link { tick: store.tick, place: SPAWN };
                continue;
            }
            let log = usize::from(period > usual);
            self.logs[log].period = self.logs[log].period.max(period);
            let frame = &mut frames[log];
            let before = std::mem::replace(head, Link { tick: store.tick, place: (2 * frame.len() + log) as u32 });
            let age = u32::try_from(store.tick - before.tick).unwrap_or(u32::MAX);
            let reparented = if store.changes_parent(index, slot) { REPARENTED } else { 0 };
            frame.extend([age, before.place, u32::from(slot.committed_layout) | reparented]);
            if slot.layout == slot.committed_layout {
                frame.extend(store.row(index).lanes().iter().copied());
            } else {
                let components = store.layouts[slot.committed_layout].components.iter();
                frame.extend(components.filter_map(|&id| store.committed_lanes(index, &store.schema[id])).flatten());
            }
        }
        self.logs.iter_mut().zip(frames).for_each(|(log, frame)| log.frames.push_front(frame));
    }

    /// The state that the last tick committed, from which to [go back](PastState::go_back).
    pub fn latest<'a>(&'a self, store: &'a Store, index: u32) -> Option<PastState<'a>> {
        let began = *self.heads.get(index as usize)?;
        Some(PastState { store, past: self, index, record: None, began, reparented: false })
    }
}

impl<'a> PastState<'a> {
    /// Goes back to the state of `tick`, or as far as is known. Returns whether it got there.
    pub fn go_back(&mut self, tick: Tick) -> bool {
        while self.began.tick > tick.max(self.past.first) {
            let Link { tick: changed, place } = self.began;
            let frame = self.past.logs[place as usize % 2].frames.get((self.past.last - changed) as usize);
            let Some(frame) = frame.filter(|_| place != SPAWN) else { return false };
            let record = &frame[place as usize / 2..];
            self.began = Link { tick: changed - Tick::from(record[0]), place: record[1] };
            self.record = Some(record);
            self.reparented |= record[2] & REPARENTED != 0;
        }
        tick >= self.past.first
    }

    /// The components that the entity had.
    pub fn components(&self) -> &'a [ComponentId] {
        let layout = self.record.map_or(self.store.slot(self.index).committed_layout, |record| record[2] as LayoutId);
        &self.store.layouts[layout].components
    }

    /// The lanes of a component, if the entity had it.
    pub fn lanes(&self, component: &ComponentType) -> Option<&'a [u32]> {
        let Some(record) = self.record else { return self.store.committed_lanes(self.index, component) };
        let at = self.store.layouts[record[2] as LayoutId].find(component.id)?;
        Some(&record[HEAD + at.lane..][..component.plan.0.len()])
    }
}

impl Store {
    /// The lanes that the last tick committed for a component, even if that has been removed since.
    fn committed_lanes(&self, index: u32, component: &ComponentType) -> Option<&[u32]> {
        self.layouts[self.slot(index).committed_layout].find(component.id)?;
        let (row, at) = match self.layout(index).find(component.id) {
            Some(at) => (self.row(index), at),
            None => (self.removed.get(&(index, component.id))?.row(0), Offsets::default()),
        };
        Some(&row.lanes()[at.lane..][..component.plan.0.len()])
    }

    /// Whether the next commit gives the entity another parent, or none.
    #[inline]
    fn changes_parent(&self, index: u32, slot: &Slot) -> bool {
        let has_parent = |layout| self.layouts[layout].components.first() == Some(&ComponentId::PARENT);
        if !has_parent(slot.layout) {
            return slot.layout != slot.committed_layout && has_parent(slot.committed_layout);
        }
        let parent = &self.row(index).stored()[0];
        *parent.latest() != parent.committed
    }
}
