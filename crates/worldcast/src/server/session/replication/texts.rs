//! The interned strings of one client, numbered in the order that they were first needed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Tick;
use crate::limits::MAX_INTERNED;

/// How far the definition of one has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Definition {
    Unsent,
    /// It was sent in this tick, and in the packet with these low bits.
    InFlight(Tick, u16),
    Acked,
}

#[derive(Default)]
pub(super) struct Texts {
    numbers: FxHashMap<Arc<str>, u32>,
    definitions: Vec<Definition>,
}

impl Texts {
    /// A string's number and definition, unless the client has as many as it can remember.
    pub fn intern(&mut self, text: &Arc<str>) -> Option<(u32, Definition)> {
        if !self.numbers.contains_key(text) && self.definitions.len() < MAX_INTERNED {
            self.numbers.insert(text.clone(), self.definitions.len() as u32);
            self.definitions.push(Definition::Unsent);
        }
        self.numbers.get(text).map(|&number| (number, self.definitions[number as usize]))
    }

    pub fn mark_sent(&mut self, number: u32, tick: Tick, packet: u16) {
        self.definitions[number as usize] = Definition::InFlight(tick, packet);
    }

    pub fn settle(&mut self, number: u32, arrived: bool) {
        match &mut self.definitions[number as usize] {
            Definition::Acked => {}
            definition => *definition = if arrived { Definition::Acked } else { Definition::Unsent },
        }
    }
}
