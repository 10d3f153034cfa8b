//! The view's two timed queues: replicas that wait to enter, and those that linger.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::Tick;
use crate::ids::Micros;
use crate::limits::MAX_ENTITIES;
use crate::server::session::viewer::Viewer;
use crate::server::world::World;

/// An entity waits to enter as if it had come this many ticks later, for each fifth by which it is further away.
const TICKS_PER_BAND: f32 = 16.0;
const INDEX_BITS: u32 = MAX_ENTITIES.ilog2();
/// A tick stops looking for entities to enter once this many were waiting for something else.
const MAX_PASSED_OVER: usize = 1024;

/// The replicas that have never been sent, near before far. An entry may outlive its replica.
#[derive(Default)]
pub(super) struct EnterQueue {
    /// Each is the low bits of its turn, and then its index. The most urgent is last, unless they are `unsorted`.
    entries: Vec<u64>,
    unsorted: bool,
    /// How many of the last have been passed over in this tick.
    passed_over: usize,
}

fn index_of(entry: u64) -> u32 {
    (entry & crate::bits::mask(INDEX_BITS)) as u32
}

impl EnterQueue {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn push(&mut self, world: &World, viewer: &Viewer, index: u32) {
        // The first bits of a float are its logarithm, here in quarters.
        let log = |value: f32| (value.to_bits() >> 21) as f32;
        let band = match viewer.rank_distance(world, index) {
            Some((0.0, _)) => 0.0,
            Some((distance, _)) => 2.0 + log(1.0 + distance * 16.0 / world.config.cell) - log(1.0),
            None => 1.0,
        };
        let delay = (band + 128.0 + log(1.0) - log(world.policy(index).priority)) * TICKS_PER_BAND;
        self.entries.push((world.tick() + delay as Tick) << INDEX_BITS | u64::from(index));
        self.unsorted = true;
    }

    /// Starts a tick. To stay bounded while nothing is sent, it keeps only the entities that still `wait` once it
    /// has far more entries than there are `replicas`.
    #[inline]
    pub fn begin(&mut self, replicas: impl FnOnce() -> usize, waits: impl Fn(u32) -> bool) {
        self.passed_over = 0;
        if self.entries.len() > 64 && self.entries.len() > 2 * replicas() {
            let mut seen = rustc_hash::FxHashSet::default();
            self.entries.retain(|&entry| waits(index_of(entry)) && seen.insert(index_of(entry)));
        } else if self.entries.is_empty() && self.entries.capacity() > 256 {
            *self = Self::default();
        }
    }

    /// The most urgent entity that this tick has not passed over.
    #[inline]
    pub fn peek(&mut self) -> Option<u32> {
        let at = self.entries.len().checked_sub(self.passed_over + 1).filter(|_| self.passed_over < MAX_PASSED_OVER)?;
        if std::mem::take(&mut self.unsorted) {
            // This sort merges a few new entries into many sorted ones in linear time.
            self.entries.sort_by(|a, b| b.cmp(a));
        }
        Some(index_of(self.entries[at]))
    }

    /// Moves on from the entity that was peeked at, which stays for a later tick if it still `waits`.
    #[inline]
    pub fn advance(&mut self, waits: bool) {
        if waits {
            self.passed_over += 1;
        } else {
            self.entries.remove(self.entries.len() - self.passed_over - 1);
        }
    }
}

/// When each lingering replica's time is up.
#[derive(Default)]
pub(super) struct Lingering {
    by_time: BTreeSet<(Micros, u32)>,
    by_entity: FxHashMap<u32, Micros>,
}

impl Lingering {
    pub fn until(&self, index: u32) -> Option<Micros> {
        self.by_entity.get(&index).copied()
    }

    /// The first time to be up, with its entity.
    #[inline]
    pub fn first(&self) -> Option<(Micros, u32)> {
        self.by_time.first().copied()
    }

    pub fn start(&mut self, index: u32, until: Micros) {
        self.by_entity.insert(index, until);
        self.by_time.insert((until, index));
    }

    #[inline]
    pub fn stop(&mut self, index: u32) {
        if let Some(until) = (!self.by_time.is_empty()).then(|| self.by_entity.remove(&index)).flatten() {
            self.by_time.remove(&(until, index));
        }
    }
}
