//! One way to read a server or a client, so that both run the same arithmetic on the same numbers.

use worldcast::{Client, Component, Entity, Rewind, Server, Shown, Value};

/// A [`Server`] or a [`Client`]. A function that takes one gives the same answer on both sides, because it reads
/// the server's values as they are sent. What a client has [`Shown`], and the server's [`Rewind`] to it, also serve.
pub trait Reader: Read {}

/// Other crates can neither name nor implement it, so it can grow.
pub trait Read {
    #[doc(hidden)]
    fn read<T: Component>(&self, entity: Entity) -> Option<T>;

    /// The server gives these as written, so it suits only what was rounded before it was written.
    #[doc(hidden)]
    fn each<T: Component>(&self) -> impl Iterator<Item = (Entity, T)>;

    /// The value of the field that is marked as the entity's position.
    #[doc(hidden)]
    fn place(&self, entity: Entity) -> Option<Value>;

    /// The server, if this is it. The systems keep indices there.
    #[doc(hidden)]
    fn as_server(&self) -> Option<&Server>;

    /// The picture, if this is one.
    #[doc(hidden)]
    fn as_shown(&self) -> Option<Shown<'_>>;
}

/// Whether the entity has a `T`, without the cost of reading it.
pub(crate) fn has<T: Component>(server: &Server, entity: Entity) -> bool {
    server.components(entity).iter().any(|&id| server.schema()[id].name() == T::NAME)
}

macro_rules! readers {
    ($($reader:ty: $component:ident, $field:ident, $server:expr, $shown:expr;)*) => {$(
        impl Reader for $reader {}

        impl Read for $reader {
            fn read<T: Component>(&self, entity: Entity) -> Option<T> {
                self.$component(entity)
            }

            fn each<T: Component>(&self) -> impl Iterator<Item = (Entity, T)> {
                self.iter()
            }

            fn place(&self, entity: Entity) -> Option<Value> {
                let schema = self.schema();
                let fields = schema.components().iter().flat_map(|component| component.field_ids());
                fields.filter(|&field| schema[field].is_position()).find_map(|field| self.$field(entity, field))
            }

            fn as_server(&self) -> Option<&Server> {
                $server(self)
            }

            fn as_shown(&self) -> Option<Shown<'_>> {
                $shown(self)
            }
        }
    )*};
}

readers! {
    Server: quantised, quantised_field, Some, |_| None;
    Client: get, field, |_| None, |_| None;
    Shown<'_>: get, field, |_| None, |shown: &Self| Some(*shown);
    Rewind<'_>: get, field, |_| None, |_| None;
}
