//! An entity as JSON, to be made again in a zone that may have another schema. Persistence stores these, and a convoy
//! carries them. What is stored is a promise, so a later release only adds to this form.

mod restore;
mod values;
mod view;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};
use worldcast::{Component, ComponentId, Data, Entity, Predicted, Server, Teleports, Value};

pub use self::restore::Defaults;
pub(crate) use self::restore::{Restored, restore};
use self::values::Encoded;
use self::view::View;
use crate::bodies::{self, Attachment, Transform};
use crate::seats::{Riding, Seat};

/// The fields of each, by name.
type StoredComponents = BTreeMap<String, Map<String, Json>>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Snapshot<Components: Default = StoredComponents> {
    components: Components,
    #[serde(skip_serializing_if = "is_default")]
    parent: Option<Parent>,
    /// The name of its owner.
    #[serde(skip_serializing_if = "is_default")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    view: View,
    #[serde(skip_serializing_if = "is_default")]
    kept: Vec<Misfit>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Parent {
    id: u64,
    /// Its place among the parent's children.
    order: u32,
    #[serde(skip_serializing_if = "is_default")]
    outlives: bool,
    /// The seat of that vehicle which it is really attached to. Seats are made as they are needed, and so have no ids.
    #[serde(skip_serializing_if = "is_default")]
    seat: Option<usize>,
    /// Whether it is that seat's rider.
    #[serde(skip_serializing_if = "is_default")]
    rides: bool,
}

/// A stored value that the zone's schema has no place for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Misfit {
    /// Its component.
    pub component: String,
    /// Its field. It is empty for a whole component, whose value is then an object of its fields.
    pub field: String,
    /// The value, as it is stored.
    pub value: Json,
    /// What the field was given in its place. While it still has that, this value is the one to try next time.
    #[serde(skip)]
    stand_in: Option<Json>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A living entity, to be serialised as it is. That saves a tick the making of JSON's tree.
pub(crate) type Live<'a> = Snapshot<BTreeMap<&'a str, Encoded<'a>>>;

impl<'a> Live<'a> {
    /// Takes all but the owner of an entity. References lead only to entities that have ids. What a system works out for
    /// itself is left out.
    pub fn of(server: &'a Server, entity: Entity, id_of: &'a dyn Fn(Entity) -> Option<u64>) -> Self {
        let settings = server.settings(entity).unwrap_or_default();
        let parent =
            Parent::of(server, entity, id_of).map(|parent| Parent { outlives: settings.outlives_parent, ..parent });
        let mut components = BTreeMap::new();
        for &id in server.components(entity) {
            let name = server.schema()[id].name();
            if id == ComponentId::PARENT
                || [Teleports::NAME, Predicted::NAME].contains(&name)
                || server.is_claimed(entity, id)
            {
                continue;
            }
            // What is attached to something that stays behind is put down where it is.
            let is_loose = name == Attachment::NAME && parent.is_none() && server.parent(entity).is_some();
            let (name, value) = match is_loose.then(|| bodies::pose(server, entity)).flatten() {
                Some(pose) => (
                    Transform::NAME,
                    Value::record([("position", pose.position.to_value()), ("rotation", pose.rotation.to_value())]),
                ),
                None => (name, server.value(entity, id).unwrap_or_default()),
            };
            components.insert(name, Encoded(value, id_of));
        }
        Self { components, parent, owner: None, view: settings.into(), kept: Vec::new() }
    }

    /// Copies it, with the values that did not fit when the entity was last made.
    pub fn with_misfits(self, misfits: &[Misfit]) -> Snapshot {
        let Self { components, parent, owner, view, .. } = self;
        let fields = |value| if let Json::Object(fields) = json!(value) { fields } else { Map::new() };
        let mut components: StoredComponents = components.into_iter().map(|it| (it.0.into(), fields(it.1))).collect();
        for Misfit { component, field, stand_in, .. } in misfits {
            if let Some(fields) = components.get_mut(component).filter(|it| it.get(field) == stand_in.as_ref()) {
                fields.remove(field);
            }
        }
        Snapshot { components, parent, owner, view, kept: misfits.into() }
    }
}

impl Parent {
    fn of(server: &Server, entity: Entity, id_of: &dyn Fn(Entity) -> Option<u64>) -> Option<Self> {
        let parent = server.parent(entity)?;
        let order = server.value(entity, ComponentId::PARENT)?.member("order")?.get()?;
        let seat = server.get::<Seat>(parent).map(|seat| seat.index);
        let id = id_of(if seat.is_some() { server.parent(parent)? } else { parent })?;
        Some(Self { id, order, outlives: false, seat, rides: seat.is_some() && server.get::<Riding>(entity).is_some() })
    }
}
