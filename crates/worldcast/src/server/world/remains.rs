//! Ended entities that no client holds any more, but that a rewind may still read.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::Tick;

#[derive(Default)]
pub(super) struct Remains {
    /// The tick from which each may be given up.
    until: FxHashMap<u32, Tick>,
    /// Those that still wait, each with that tick, in the order that they came.
    waiting: VecDeque<(Tick, u32)>,
}

impl Remains {
    /// Keeps those of `unheld` that are new to it for `ticks` from `now`, and adds to `unheld` those whose time is up.
    pub fn update(&mut self, unheld: &mut Vec<u32>, now: Tick, ticks: Tick) {
        for &index in unheld.iter().filter(|_| ticks > 0) {
            self.until.entry(index).or_insert_with(|| {
                self.waiting.push_back((now + ticks, index));
                now + ticks
            });
        }
        while let Some((until, index)) = self.waiting.pop_front_if(|first| first.0 <= now) {
            // It may have been given up meanwhile, if a longer wait was ahead of it.
            unheld.extend((self.until.get(&index) == Some(&until)).then_some(index));
        }
    }

    pub fn keeps(&self, index: u32, now: Tick) -> bool {
        self.until.get(&index).is_some_and(|&until| now < until)
    }

    /// Notes that an entity has been given up, so that its index can be used again.
    pub fn release(&mut self, index: u32) {
        self.until.remove(&index);
    }
}
