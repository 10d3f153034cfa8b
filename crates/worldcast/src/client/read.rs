//! Reading what a client holds.

use super::Client;
use crate::schema::OWNER;
use crate::{Change, Component, ComponentId, Entity, FieldId, Tick, Value};

/// Reads. They give the server's values as quantised, and also work for an entity that has just left or was torn off.
impl Client {
    /// Whether the client holds the entity. One that has left, torn off or not, does not count.
    pub fn contains(&self, entity: Entity) -> bool {
        self.copies.held(entity).is_some()
    }

    /// Every entity that it holds, in no particular order.
    pub fn entities(&self) -> impl ExactSizeIterator<Item = Entity> {
        self.copies.all.iter().map(|copy| copy.entity)
    }

    /// Every held entity with a `T`, in no particular order.
    pub fn iter<T: Component>(&self) -> impl Iterator<Item = (Entity, T)> {
        let (copies, component) = (&self.copies, self.schema().component(T::NAME));
        copies.all.iter().filter_map(move |copy| {
            Some((copy.entity, copy.state(&copies.layouts).sample().read(&copies.schema, component?, T::read)?))
        })
    }

    /// A component. Fields that the client was not sent, or that the server lacks, are zero or empty.
    pub fn get<T: Component>(&self, entity: Entity) -> Option<T> {
        self.copies.state(entity)?.sample().get(self.schema())
    }

    /// The component that a change is in, if that is a `T`.
    pub fn changed<T: Component>(&self, change: &Change) -> Option<T> {
        let component = self.schema().checked(change.component).ok()?;
        if component.name() == T::NAME { self.get(change.entity) } else { None }
    }

    /// One field, if the client has been sent it.
    pub fn field(&self, entity: Entity, field: FieldId) -> Option<Value> {
        self.copies.state(entity)?.field(self.schema(), field)
    }

    /// A component, as a [`Value::Struct`] of the fields that the client has been sent.
    pub fn value(&self, entity: Entity, component: ComponentId) -> Option<Value> {
        self.copies.state(entity)?.sample().value(self.schema(), component)
    }

    /// The components that the entity has.
    pub fn components(&self, entity: Entity) -> &[ComponentId] {
        self.copies.readable(entity).map_or(&[], |copy| &self.copies.layouts[copy.layout].components)
    }

    /// The server tick that all of the entity's fields, bulk ones aside, are from. A despawned entity's final
    /// state has a tick in which the entity had it, however late it arrives.
    pub fn tick_of(&self, entity: Entity) -> Option<Tick> {
        self.copies.readable(entity).map(super::copies::Copy::state_tick)
    }

    /// Whether this client is the entity's owner.
    pub fn owns(&self, entity: Entity) -> bool {
        self.copies.readable(entity).is_some_and(|copy| copy.access & OWNER != 0)
    }

    /// Whether the entity is kept out of range, and so does not update.
    pub fn is_stale(&self, entity: Entity) -> bool {
        self.copies.readable(entity).is_some_and(|copy| copy.stale)
    }

    /// The entity's parent.
    pub fn parent(&self, entity: Entity) -> Option<Entity> {
        let copy = self.copies.readable(entity)?;
        Some(copy.place(&self.copies.layouts[copy.layout])?.0)
    }

    /// The children that the client holds of a held entity, in the server's order.
    pub fn children(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let (copies, index) = (&self.copies, entity.index);
        let listed =
            copies.children.range((index, 0, 0)..=(index, u32::MAX, u32::MAX)).filter(move |_| self.contains(entity));
        listed.filter_map(|child| Some(copies.all[copies.place_of(child.2)?].entity))
    }

    /// The torn-off copies that it keeps, the oldest first.
    pub fn torn_off(&self) -> impl Iterator<Item = Entity> {
        self.copies.torn_off()
    }

    /// Drops a torn-off copy, and returns whether there was one.
    pub fn discard(&mut self, entity: Entity) -> bool {
        self.copies.discard(entity)
    }
}
