//! The `lists` workload: some movers have a long list, and the lists take turns to be edited.
//!
//! Half of the edits overwrite one element. The rest remove one and insert another elsewhere.

use worldcast::{Component, Entity, Result, Server};

use crate::workload::{Mulberry32, Workload};

const SEED: u32 = 3;
/// One mover in this many has a list.
const SHARE: u32 = 5;
/// Steps from one edit of a list to the next.
const PERIOD: u32 = 5;
const LENGTH: u32 = 100;

#[derive(Component, Debug, Clone, PartialEq)]
pub struct Inventory {
    pub items: Vec<u16>,
}

pub struct Lists {
    random: Mulberry32,
    /// The ids from one body with a list to the next.
    spacing: u32,
    lists: Vec<Inventory>,
    /// The last step's edits, by id, copied ahead so that writing only hands them over.
    edited: Vec<(u32, Inventory)>,
}

impl Lists {
    pub(super) fn new(workload: &Workload) -> Self {
        let (mut random, spacing) = (Mulberry32::new(SEED), workload.stride * SHARE);
        let list = |_| Inventory { items: (0..LENGTH).map(|_| item(&mut random)).collect() };
        let lists = (0..workload.entities.div_ceil(spacing)).map(list).collect();
        Self { random, spacing, lists, edited: Vec::new() }
    }

    /// A body's list, if it has one.
    pub fn of(&self, id: u32) -> Option<&Inventory> {
        id.is_multiple_of(self.spacing).then(|| &self.lists[(id / self.spacing) as usize])
    }

    pub(super) fn populate(&self, server: &mut Server, entities: &[Entity]) -> Result<()> {
        let mut holders = entities.iter().step_by(self.spacing as usize).zip(&self.lists);
        holders.try_for_each(|(&entity, list)| server.insert(entity, list.clone()))
    }

    pub(super) fn step(&mut self, step: u32) {
        let random = &mut self.random;
        for (number, list) in (0..).zip(&mut self.lists).skip((step % PERIOD) as usize).step_by(PERIOD as usize) {
            let from = random.below(LENGTH);
            let to = if random.below(2) == 0 { from } else { random.below(LENGTH) };
            list.items.remove(from as usize);
            list.items.insert(to as usize, item(random));
            self.edited.push((number * self.spacing, list.clone()));
        }
    }

    pub(super) fn write(&mut self, server: &mut Server, entities: &[Entity]) -> Result<()> {
        self.edited.drain(..).try_for_each(|(id, list)| server.set(entities[id as usize], list))
    }
}

fn item(random: &mut Mulberry32) -> u16 {
    random.below(1 << 16) as u16
}
