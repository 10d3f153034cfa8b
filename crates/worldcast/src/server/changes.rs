//! The zone as a client that holds everything would have it: its notifications and its quantised values.

use smallvec::SmallVec;

use super::Server;
use crate::schema::{FieldReader, lanes};
use crate::store::{Committed, Life};
use crate::{Change, Component, ComponentType, Entity, Event, FieldId, Value, event};

impl Server {
    /// Like [`get`](Self::get), but with the values that clients will read.
    pub fn quantised<T: Component>(&self, entity: Entity) -> Option<T> {
        self.read_quantised(entity, self.schema().component(T::NAME)?, T::read)
    }

    /// Like [`field`](Self::field), but with the value that clients will read.
    pub fn quantised_field(&self, entity: Entity, field: FieldId) -> Option<Value> {
        self.read_quantised(entity, self.schema().checked(field.component).ok()?, |fields| fields.field_value(field))
    }

    #[inline]
    pub(super) fn read_quantised<T>(
        &self,
        entity: Entity,
        component: &ComponentType,
        read: impl FnOnce(&FieldReader) -> Option<T>,
    ) -> Option<T> {
        let store = &self.world.store;
        let (at, row) = (store.layout(store.living(entity).ok()?).find(component.id)?, store.row(entity.index));
        let packed = &|field| self.quantised_packed(entity.index, field, &|target| self.contains(target));
        lanes::with_numbers(&component.plan.0, &row.staged()[at.lane..], |numbers| {
            read(&FieldReader { component, numbers, access: None, packed })
        })
    }

    /// A field that is not plain, of an entity that is alive or has ended. A reference is absent unless its target `exists`.
    pub(super) fn quantised_packed(
        &self,
        index: u32,
        field: FieldId,
        exists: &dyn Fn(Entity) -> bool,
    ) -> Option<Value> {
        let store = &self.world.store;
        let stored = &store.row(index).stored()[store.layout(index).field(field)?.packed?];
        let mut value = stored.latest().unpack(&store.schema[field].ty);
        self.drop_absent(index, field, &mut value, exists);
        Some(value)
    }

    /// What the last tick changed, as the notifications of a client that holds everything: [`Event::Enter`],
    /// [`Event::Change`], [`Event::Edit`], [`Event::Remove`] and [`Event::Leave`].
    ///
    /// Read them after the tick and before the next write. They cost nothing unless they are read.
    pub fn changes(&self) -> impl Iterator<Item = Event> {
        self.world.store.committed().flat_map(|committed| self.changes_of(committed))
    }

    fn changes_of(&self, committed: Committed) -> SmallVec<[Event; 2]> {
        let (store, tick, mut events) = (&self.world.store, self.last_tick(), SmallVec::new());
        let (entity, layout, row) =
            (store.entity(committed.index), store.layout(committed.index), store.row(committed.index));
        let had = committed.was.map_or(&[][..], |was| &store.layouts[was].components);
        events.extend(committed.was.is_none().then_some(Event::Enter(entity)));
        events.extend(had.iter().filter(|&&id| layout.find(id).is_none()).map(|&id| Event::Remove(entity, id)));
        for (component, range) in layout.parts() {
            let fields =
                row.stamps()[range].iter().rev().fold(0, |fields, &stamp| fields << 1 | u64::from(stamp == tick));
            let initial = !had.contains(&component);
            if fields != 0 || initial {
                events.push(Event::Change(Change { entity, component, fields, initial }));
            }
        }
        for (field, at) in layout.fields.iter().filter_map(|field| Some((field.id, field.packed?))) {
            let place = (entity, field, &store.schema[field].ty);
            for edit in row.stored()[at].edits_in(tick) {
                events.extend(event::edits(place, edit.at, &edit.removed, &edit.inserted));
            }
        }
        if let Life::Ended(reason) = store.slot(committed.index).life
            && committed.ended
        {
            events.push(Event::Leave(entity, reason));
        }
        events
    }
}
