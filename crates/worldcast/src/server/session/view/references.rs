//! What one client's copies refer to, looked up by the target.

use std::collections::BTreeSet;

use crate::server::world::World;

/// Pairs of entities, the target first.
#[derive(Default)]
pub(super) struct References {
    pairs: BTreeSet<(u32, u32)>,
    /// How many there were after the last sweep.
    swept: usize,
}

impl References {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn insert(&mut self, target: u32, holder: u32) {
        self.pairs.insert((target, holder));
    }

    pub fn remove(&mut self, target: u32, holder: u32) {
        self.pairs.remove(&(target, holder));
    }

    /// The entities that refer to `target`.
    #[inline]
    pub fn holders(&self, target: u32) -> impl Iterator<Item = u32> {
        self.pairs.range((target, 0)..=(target, u32::MAX)).map(|pair| pair.1)
    }

    /// Takes out one of the entities that refer to `target`.
    #[inline]
    pub fn pop_holder(&mut self, target: u32) -> Option<u32> {
        let holder = self.holders(target).next()?;
        self.remove(target, holder);
        Some(holder)
    }

    /// Once they have doubled, forgets the pairs whose holder is no longer `held`, or no longer has the reference.
    #[inline]
    pub fn sweep(&mut self, world: &World, held: impl Fn(u32) -> bool) {
        if self.pairs.len() <= 2 * self.swept + 256 {
            return;
        }
        let (store, old) = (&world.store, std::mem::take(&mut self.pairs));
        for holder in old.iter().map(|pair| pair.1).filter(|&holder| held(holder)).collect::<BTreeSet<_>>() {
            for (field, at) in store.layout(holder).fields.iter().filter_map(|field| Some((field, field.packed?))) {
                store.row(holder).stored()[at].committed.refs(&store.schema[field.id].ty, &mut |target, _| {
                    self.pairs.extend(old.get(&(target.index, holder)));
                });
            }
        }
        self.swept = self.pairs.len();
    }
}
