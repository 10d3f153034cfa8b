//! The limit on what a script keeps in its declarations and its entities, which Luau's own limit does not see.

use rustc_hash::FxHashMap;
use worldcast::{ComponentId, Entity, FieldId, Schema, Value as Datum};

use super::Runtime;
use crate::fault::Result;
use crate::limits::SMALL_VALUE_BYTES;

/// What a declaration, or a part of a prefab, counts for besides its contents.
pub(super) const ENTRY_BYTES: usize = 64;

/// The size of each large value that the script has written. An entry outlives its entity until room is short.
#[derive(Default)]
pub(super) struct Holdings {
    sizes: FxHashMap<(Entity, FieldId), usize>,
    total: usize,
}

/// The bytes of a value's strings and buffers, plus 8 for each value in it.
pub(super) fn size(value: &Datum) -> usize {
    8 + match value {
        Datum::Text(text) => text.len(),
        Datum::Bytes(bytes) => bytes.len(),
        Datum::Struct(members) => members.iter().map(|member| size(&member.1)).sum(),
        Datum::List(items) => items.iter().map(size).sum(),
        Datum::Map(entries) => entries.iter().map(|(key, value)| size(key) + size(value)).sum(),
        _ => 0,
    }
}

/// What a value counts for.
pub(super) fn weigh(value: &Datum) -> usize {
    weight_of(size(value))
}

fn weight_of(size: usize) -> usize {
    if size > SMALL_VALUE_BYTES { size } else { 0 }
}

/// The same for every field of these components.
pub(super) fn weigh_all(schema: &Schema, components: &[(ComponentId, Datum)]) -> Vec<(FieldId, usize)> {
    let fields = components.iter().flat_map(|(id, value)| schema[*id].field_ids().map(move |field| (field, value)));
    fields.map(|(field, value)| (field, value.member(schema[field].name()).map_or(0, weigh))).collect()
}

impl Runtime {
    /// Counts a declaration that holds this many bytes, or fails if there is no room for it.
    pub fn keep_declared(&self, bytes: usize) -> Result {
        let kept = &mut self.program.borrow_mut().bytes;
        if *kept + ENTRY_BYTES + bytes > self.identity.setup.memory() {
            return Err(
                "the zone's declarations are too large: keep less in them, or raise `memory_mb` in world.toml".into()
            );
        }
        *kept += ENTRY_BYTES + bytes;
        Ok(())
    }

    /// Fails unless there is room for these fields of an entity, or of a new one.
    pub(super) fn make_room(&self, entity: Option<Entity>, weights: &[(FieldId, usize)]) -> Result {
        let wanted: usize = weights.iter().map(|weight| weight.1).sum();
        if wanted == 0 {
            return Ok(());
        }
        let holdings = &mut *self.holdings.borrow_mut();
        let most = self.identity.setup.memory() - self.program.borrow().bytes;
        let fits = |holdings: &Holdings| {
            let replaced: usize = weights.iter().filter_map(|weight| holdings.sizes.get(&(entity?, weight.0))).sum();
            holdings.total - replaced + wanted <= most
        };
        if !fits(holdings) {
            let server = self.server()?;
            holdings.sizes.retain(|(entity, field), _| server.components(*entity).contains(&field.component()));
            holdings.total = holdings.sizes.values().sum();
        }
        match fits(holdings) {
            true => Ok(()),
            false => {
                Err("the zone's entities are full: keep less in their fields, or raise `memory_mb` in world.toml"
                    .into())
            }
        }
    }

    /// The [size] of a field's value. Only a small one is read.
    pub(super) fn held_size(&self, entity: Entity, field: FieldId) -> Result<usize> {
        let known = self.holdings.borrow().sizes.get(&(entity, field)).copied();
        known.map_or_else(|| Ok(self.server()?.field(entity, field).as_ref().map_or(0, size)), Ok)
    }

    /// Notes the [size] of a field that has been edited.
    pub(super) fn hold_size(&self, entity: Entity, field: FieldId, size: usize) {
        self.hold(entity, &[(field, weight_of(size))]);
    }

    /// Notes fields that have been written.
    pub(super) fn hold(&self, entity: Entity, weights: &[(FieldId, usize)]) {
        let holdings = &mut *self.holdings.borrow_mut();
        for &(field, weight) in weights {
            let replaced = match weight {
                0 if holdings.total == 0 => None,
                0 => holdings.sizes.remove(&(entity, field)),
                _ => holdings.sizes.insert((entity, field), weight),
            };
            holdings.total = holdings.total + weight - replaced.unwrap_or(0);
        }
    }
}
