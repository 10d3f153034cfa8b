//! One way to read a server or a client, so that both run the same arithmetic on the same numbers.

use worldcast::{Client, Component, ComponentId, Entity, FieldId, Schema, Server, Value};

/// A [`Server`] or a [`Client`]. A function that takes one gives the same answer on both sides, because it reads
/// the server's values as they are sent.
pub trait Reader: Read {}

impl Reader for Server {}
impl Reader for Client {}

/// Out of reach of other crates, so that it can grow.
pub trait Read {
    fn read<T: Component>(&self, entity: Entity) -> Option<T>;

    /// The server gives these as written, so it suits only what was rounded before it was written.
    fn each<T: Component>(&self) -> impl Iterator<Item = (Entity, T)>;

    /// The value of the field that is marked as the entity's position.
    fn place(&self, entity: Entity) -> Option<Value>;
}

/// Whether the entity has a `T`, without the cost of reading it.
pub(crate) fn has<T: Component>(server: &Server, entity: Entity) -> bool {
    server.components(entity).iter().any(|&id| server.schema()[id].name() == T::NAME)
}

/// The entities with a `T`, likewise.
pub(crate) fn holders<T: Component>(server: &Server) -> impl Iterator<Item = Entity> {
    server.schema().component(T::NAME).into_iter().flat_map(|component| server.entities_with(component.id()))
}

fn position_field(schema: &Schema, components: &[ComponentId]) -> Option<FieldId> {
    components.iter().flat_map(|&id| schema[id].field_ids()).find(|&field| schema[field].is_position())
}

impl Read for Server {
    fn read<T: Component>(&self, entity: Entity) -> Option<T> {
        self.quantised(entity)
    }

    fn each<T: Component>(&self) -> impl Iterator<Item = (Entity, T)> {
        self.iter()
    }

    fn place(&self, entity: Entity) -> Option<Value> {
        self.quantised_field(entity, position_field(self.schema(), self.components(entity))?)
    }
}

impl Read for Client {
    fn read<T: Component>(&self, entity: Entity) -> Option<T> {
        self.get(entity)
    }

    fn each<T: Component>(&self) -> impl Iterator<Item = (Entity, T)> {
        self.iter()
    }

    fn place(&self, entity: Entity) -> Option<Value> {
        self.field(entity, position_field(self.schema(), self.components(entity))?)
    }
}
