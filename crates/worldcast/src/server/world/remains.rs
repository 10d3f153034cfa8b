//! The entities that a client held a moment ago. If one has ended, its state stays while a rewind may read it.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::Tick;

#[derive(Default)]
pub(super) struct Remains {
    /// The tick from which each entity may be given up.
    until: FxHashMap<u32, Tick>,
    /// Each call of [`keep`](Self::keep), the oldest first.
    kept: VecDeque<(Tick, u32)>,
}

impl Remains {
    pub fn keep(&mut self, index: u32, until: Tick) {
        if self.until.insert(index, until) != Some(until) {
            self.kept.push_back((until, index));
        }
    }

    pub fn keeps(&self, index: u32) -> bool {
        self.until.contains_key(&index)
    }

    /// Stops keeping the entities whose time is up, and adds them to `expired`.
    pub fn expire(&mut self, now: Tick, expired: &mut Vec<u32>) {
        while let Some((until, index)) = self.kept.pop_front_if(|oldest| oldest.0 <= now) {
            if self.until.get(&index) == Some(&until) {
                self.until.remove(&index);
                expired.push(index);
            }
        }
    }
}
