//! Makes entities from snapshots. Components and fields match by name, and a value that has no place is handed back.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value as Json, json};
use worldcast::{ComponentId, ComponentType, Entity, Error, FieldId, OnDespawn, Result, Schema, Server, Value};

use super::values::{Decoder, Encoded, has_references};
use super::{Misfit, Parent, Snapshot, StoredComponents};
use crate::bodies::{self, Attachment};
use crate::seats::{self, SeatPlan};

/// By component, the values of fields that a stored entity lacks. Any other such field is zero.
pub type Defaults = BTreeMap<String, Vec<(Arc<str>, Value)>>;

#[derive(Debug)]
pub(crate) struct Restored {
    pub id: u64,
    pub entity: Entity,
    pub owner: Option<String>,
    pub misfits: Vec<Misfit>,
}

/// After an error, some of the entities may have been made.
pub(crate) fn restore<E: From<Error>>(
    server: &mut Server,
    snapshots: impl Iterator<Item = Result<(u64, Snapshot), E>>,
    defaults: &Defaults,
) -> Result<Vec<Restored>, E> {
    let schema = server.schema().clone();
    let (mut restored, mut unfinished, mut children) = (Vec::new(), Vec::new(), Vec::new());
    for snapshot in snapshots {
        let (id, snapshot) = snapshot?;
        // Most entities fit as they are, and are spawned in one go. Any other waits until all that it may refer to exists.
        let whole = whole_components(&schema, &snapshot, defaults).and_then(|components| server.spawn(components).ok());
        let entity = whole.map_or_else(|| server.spawn(()), Ok)?;
        let Snapshot { components, parent, owner, view, kept } = snapshot;
        view.apply(server, entity)?;
        unfinished.extend(whole.is_none().then_some((restored.len(), components, kept)));
        children.extend(parent.map(|parent| (parent, entity)));
        restored.push(Restored { id, entity, owner, misfits: Vec::new() });
    }
    if !unfinished.is_empty() || !children.is_empty() {
        finish(server, &mut restored, unfinished, children, defaults);
    }
    for Restored { entity, .. } in &restored {
        // The seats' next update reports a plan that is unsound here.
        _ = server.get::<SeatPlan>(*entity).map(|plan| seats::fit(server, *entity, plan));
    }
    Ok(restored)
}

/// An entity's place among the restored, its stored components, and the misfits that it had.
type Unfinished = (usize, StoredComponents, Vec<Misfit>);

/// Does what has to wait until all the entities exist.
fn finish(
    server: &mut Server,
    restored: &mut [Restored],
    unfinished: Vec<Unfinished>,
    mut children: Vec<(Parent, Entity)>,
    defaults: &Defaults,
) {
    let entities: FxHashMap<_, _> = restored.iter().map(|it| (it.id, it.entity)).collect();
    let ids = restored.iter().map(|it| (it.entity, it.id)).collect();
    let filler = Filler { schema: server.schema().clone(), defaults, entities: &entities, ids };
    for (at, components, kept) in unfinished {
        restored[at].misfits = filler.fill(server, restored[at].entity, components, kept);
    }
    children.sort_by_key(|(parent, _)| (parent.id, parent.order));
    for (parent, child) in children {
        // One whose parent can no longer take it stays without.
        _ = entities.get(&parent.id).map(|&entity| adopt(server, child, entity, &parent));
    }
}

/// The entity's components, if each field has a place and none refers to an entity.
fn whole_components(schema: &Schema, snapshot: &Snapshot, defaults: &Defaults) -> Option<Vec<(ComponentId, Value)>> {
    let mut decoder = Decoder { entity_of: &|_| None, has_left_out: !snapshot.kept.is_empty() };
    let mut components = Vec::with_capacity(snapshot.components.len());
    for (name, fields) in &snapshot.components {
        let (component, mut members) = (schema.component(name)?, Vec::with_capacity(fields.len()));
        for (field, json) in fields {
            let ty = schema[component.field(field).filter(|_| !has_references(json))?].ty();
            members.push((field.as_str().into(), decoder.decode(ty, json)?));
        }
        members.extend(defaults.get(name).into_iter().flatten().filter(|it| !fields.contains_key(&*it.0)).cloned());
        components.push((component.id(), Value::Struct(members)));
    }
    (!decoder.has_left_out).then_some(components)
}

/// Gives entities their components one field at a time.
struct Filler<'a> {
    schema: Schema,
    defaults: &'a Defaults,
    entities: &'a FxHashMap<u64, Entity>,
    ids: FxHashMap<Entity, u64>,
}

impl Filler<'_> {
    fn fill(
        &self,
        server: &mut Server,
        entity: Entity,
        components: StoredComponents,
        kept: Vec<Misfit>,
    ) -> Vec<Misfit> {
        let misfit = |component: &str, field: &str, value| Misfit {
            component: component.into(),
            field: field.into(),
            value,
            stand_in: None,
        };
        // The latest values come first, and the first that fits a field has it.
        let latest = components.into_iter().map(|(name, fields)| misfit(&name, "", fields.into()));
        let (mut filled, mut misfits) = (Vec::new(), Vec::new());
        for stored in latest.chain(kept) {
            let component = self.schema.component(&stored.component);
            let component = component.filter(|it| match stored.field.is_empty() {
                true => self.add(server, entity, it),
                false => server.components(entity).contains(&it.id()),
            });
            let Some(component) = component else {
                misfits.push(stored);
                continue;
            };
            let fields = match stored.value {
                Json::Object(fields) if stored.field.is_empty() => fields,
                value => Map::from_iter([(stored.field, value)]),
            };
            for (name, value) in fields {
                let field = component.field(&name).filter(|field| !filled.contains(field));
                let is_whole =
                    field.and_then(|field| self.set(server, entity, field, &value).inspect(|_| filled.push(field)));
                misfits.extend((is_whole != Some(true)).then(|| misfit(component.name(), &name, value)));
            }
        }
        self.note_stand_ins(server, entity, &mut misfits, &filled);
        misfits
    }

    /// Returns whether the entity has the component now.
    fn add(&self, server: &mut Server, entity: Entity, component: &ComponentType) -> bool {
        let fresh =
            || vec![(component.id(), Value::Struct(self.defaults.get(component.name()).cloned().unwrap_or_default()))];
        server.components(entity).contains(&component.id()) || server.insert(entity, fresh()).is_ok()
    }

    /// Tells whether all of the value has gone in, unless none has.
    fn set(&self, server: &mut Server, entity: Entity, field: FieldId, json: &Json) -> Option<bool> {
        let mut decoder = Decoder { entity_of: &|id| self.entities.get(&id).copied(), has_left_out: false };
        let value = decoder.decode(self.schema[field].ty(), json)?;
        server.set_field(entity, field, value).ok().map(|()| !decoder.has_left_out)
    }

    /// Notes the values of the fields that got a default, or a part of a value that is kept.
    fn note_stand_ins(&self, server: &Server, entity: Entity, misfits: &mut [Misfit], filled: &[FieldId]) {
        for misfit in misfits {
            let Some(field) = self.schema.field(&misfit.component, &misfit.field) else { continue };
            let value = server
                .field(entity, field)
                .filter(|_| !filled.contains(&field) || self.gave(server, entity, field, misfit));
            misfit.stand_in = value.map(|value| json!(Encoded(value, &|entity| self.ids.get(&entity).copied())));
        }
    }

    /// Whether the field has what fits of this value.
    fn gave(&self, server: &Server, entity: Entity, field: FieldId, misfit: &Misfit) -> bool {
        let mut decoder = Decoder { entity_of: &|id| self.entities.get(&id).copied(), has_left_out: false };
        decoder.decode(self.schema[field].ty(), &misfit.value) == server.field(entity, field)
    }
}

fn adopt(server: &mut Server, child: Entity, parent: Entity, place: &Parent) -> Result<()> {
    let parent = match place.seat {
        Some(index) if place.rides => {
            return seats::enter(server, child, parent, Some(index))
                .map(drop)
                .map_err(|why| Error::Invalid(why.to_string()));
        }
        Some(index) => seats::seat(server, parent, index).map_err(|why| Error::Invalid(why.to_string()))?,
        None => parent,
    };
    match server.get::<Attachment>(child) {
        Some(attachment) => bodies::attach(server, child, Attachment { parent: Some(parent), ..attachment }),
        None => server.set_parent(child, parent, if place.outlives { OnDespawn::Detach } else { OnDespawn::Despawn }),
    }
}
