//! Overwrites one component of many entities, with what they have in common worked out once.

use super::World;
use crate::schema::lanes::quantise_linear;
use crate::schema::{ComponentId, FieldWriter};
use crate::unrolled::unrolled;
use crate::{Component, Entity, Result};

/// The writes that are gathered, while their entities are fetched, before any is made.
const BATCH: usize = 32;

impl World {
    pub fn set_all<T: Component>(&mut self, mut writes: impl Iterator<Item = (Entity, T)>) -> Result<()> {
        let schema = self.store.schema.clone();
        let component = schema.declared::<T>()?;
        let len = component.linear.len();
        if len == 0 || component.packed > 0 {
            return writes.try_for_each(|(entity, value)| self.set(entity, &value));
        }
        let (mut entities, mut numbers) =
            ([Entity::ABSENT; BATCH], smallvec::SmallVec::<[f64; 8 * BATCH]>::from_elem(0.0, len * BATCH));
        loop {
            let (mut count, mut drafted) = (0, Ok(()));
            for ((place, numbers), (entity, value)) in
                entities.iter_mut().zip(numbers.chunks_exact_mut(len)).zip(&mut writes)
            {
                self.store.prefetch_slot(entity.index);
                self.grid.prefetch(entity.index);
                drafted = value.write(&mut FieldWriter::new(component, numbers, &mut Vec::new()));
                if drafted.is_err() {
                    break;
                }
                (*place, count) = (entity, count + 1);
            }
            self.overwrite_all(component.id, &entities[..count], &numbers)?;
            if count < BATCH {
                return drafted;
            }
        }
    }

    /// `numbers` has a row for each entity. The component's lanes are all linear.
    fn overwrite_all(&mut self, id: ComponentId, entities: &[Entity], numbers: &[f64]) -> Result<()> {
        let (len, mut done) = (self.store.schema[id].linear.len(), 0);
        while let Some(&entity) = entities.get(done) {
            let run = self.overwrite_run(id, &entities[done..], &numbers[done * len..]);
            if run == 0 {
                // This finds the words for what is wrong with it.
                self.drafts[0].begin(&self.store.schema[id]);
                self.drafts[0].numbers[..len].copy_from_slice(&numbers[done * len..][..len]);
                self.overwrite_first_in_full(entity)?;
            }
            done += run.max(1);
        }
        Ok(())
    }

    /// Writes to entities for as long as they share a table and nothing is wrong. Returns how many that was.
    fn overwrite_run(&mut self, id: ComponentId, entities: &[Entity], numbers: &[f64]) -> usize {
        let Self { store, grid, config, drafts, .. } = self;
        drafts[0].begin(&store.schema[id]);
        let Some((mut stage, plan, position)) = store.stage_like(entities[0], id) else { return 0 };
        let (up, lanes) = (config.up, &mut drafts[0].lanes[..]);
        unrolled!(len = plan.len(), {
            let (plan, lanes, mut done) = (&plan[..len], &mut lanes[..len], 0);
            while let Some(&entity) = entities.get(done) {
                let numbers = &numbers[done * len..][..len];
                if !(quantise_linear(plan, numbers, lanes) && stage.write(entity, numbers, lanes)) {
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
}
