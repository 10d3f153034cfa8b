//! Overwrites one component of many entities, with what they have in common worked out once.

use smallvec::SmallVec;

use super::World;
use crate::interest::Grid;
use crate::schema::{ComponentId, FieldWriter, Linear};
use crate::store::Store;
use crate::unrolled::unrolled;
use crate::{Component, Entity, Result, Up};

/// The writes that are gathered, while their entities are fetched, before any is made.
const BATCH: usize = 32;

impl World {
    pub fn set_all<T: Component>(&mut self, mut writes: impl Iterator<Item = (Entity, T)>) -> Result<()> {
        let schema = self.store.schema.clone();
        let component = schema.declared::<T>()?;
        let len = component.linear.len();
        if len == 0 || component.packed > 0 || self.claims.may_cover(component.id) {
            return writes.try_for_each(|(entity, value)| self.set(entity, &value));
        }
        let mut entities = [Entity::ABSENT; BATCH];
        let mut numbers = SmallVec::<[f64; 8 * BATCH]>::from_elem(0.0, len * BATCH);
        let mut lanes = SmallVec::<[u32; 8 * BATCH]>::from_elem(0, len * BATCH);
        let (mut packed, is_followed) = (Vec::new(), self.feeds.follows(component.id));
        loop {
            let (mut count, mut drafted) = (0, Ok(()));
            for ((place, numbers), (entity, value)) in
                entities.iter_mut().zip(numbers.chunks_exact_mut(len)).zip(&mut writes)
            {
                self.store.prefetch_slot(entity.index);
                self.grid.prefetch(entity.index);
                drafted = value.write(&mut FieldWriter::new(component, numbers, &mut packed));
                if drafted.is_err() {
                    break;
                }
                (*place, count) = (entity, count + 1);
            }
            if is_followed {
                let living = entities[..count].iter().filter(|&&entity| self.store.is_alive(entity));
                living.for_each(|&entity| self.feeds.note(entity, component.id));
            }
            self.overwrite_all(component.id, &entities[..count], &numbers[..count * len], &mut lanes)?;
            if count < BATCH {
                return drafted;
            }
        }
    }

    /// `numbers` has a row for each entity. The component's lanes are all linear.
    fn overwrite_all(
        &mut self,
        id: ComponentId,
        entities: &[Entity],
        numbers: &[f64],
        lanes: &mut [u32],
    ) -> Result<()> {
        let (len, mut sound, mut done) = (self.store.schema[id].linear.len(), 0, 0);
        while let Some(&entity) = entities.get(done) {
            let (numbers, lanes) = (&numbers[done * len..], &mut lanes[done * len..]);
            if sound <= done {
                sound = done + Linear::quantise(&self.store.schema[id].linear, numbers, lanes);
            }
            let world = (&mut self.store, &mut self.grid, self.config.up);
            let run = overwrite_run(world, (id, len), &entities[done..sound], numbers, lanes);
            if run == 0 {
                self.drafts[0].begin(&self.store.schema[id]);
                self.drafts[0].numbers[..len].copy_from_slice(&numbers[..len]);
                self.overwrite_first_in_full(entity)?;
            }
            done += run.max(1);
        }
        Ok(())
    }
}

/// Writes the `len` lanes of a component to entities for as long as they live and share a table that has it.
/// Returns how many that was.
#[inline(always)]
pub(super) fn overwrite_run(
    (store, grid, up): (&mut Store, &mut Grid, Up),
    (id, len): (ComponentId, usize),
    entities: &[Entity],
    numbers: &[f64],
    lanes: &[u32],
) -> usize {
    let Some((mut stage, position)) = entities.first().and_then(|&first| store.stage_like(first, id)) else { return 0 };
    unrolled!(len = len, {
        let mut done = 0;
        for ((&entity, numbers), lanes) in entities.iter().zip(numbers.chunks_exact(len)).zip(lanes.chunks_exact(len)) {
            if !stage.write(entity, numbers, lanes) {
                break;
            }
            if let Some(position) = &position {
                grid.shift(entity.index, up.point(&numbers[position.clone()]));
            }
            done += 1;
        }
        done
    })
}
