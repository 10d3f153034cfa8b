//! Lists the entities of a server or of a recording's client, and shows one in full.

use std::collections::HashMap;

use serde_json::{Value as Json, json};
use worldcast::{Audience, Client, ComponentId, Entity, FieldId, Schema, Server, Value};

use crate::limits::{MAX_ENTITIES, MAX_LABEL_CHARS};
use crate::values::describe;

/// A text field with one of these names labels its entity. The earlier name wins.
const LABELS: [&str; 4] = ["text", "name", "player", "id"];

/// The reads that both sides have, under the same names.
pub(crate) trait Source {
    fn schema(&self) -> &Schema;
    fn components(&self, entity: Entity) -> &[ComponentId];
    fn field(&self, entity: Entity, field: FieldId) -> Option<Value>;
    fn parent(&self, entity: Entity) -> Option<Entity>;
}

macro_rules! sources {
    ($($side:ty),*) => {$(
        impl Source for $side {
            fn schema(&self) -> &Schema {
                self.schema()
            }

            fn components(&self, entity: Entity) -> &[ComponentId] {
                self.components(entity)
            }

            fn field(&self, entity: Entity, field: FieldId) -> Option<Value> {
                self.field(entity, field)
            }

            fn parent(&self, entity: Entity) -> Option<Entity> {
                self.parent(entity)
            }
        }
    )*};
}

sources!(Server, Client);

/// What all entities with one set of components share.
struct Kind {
    number: usize,
    name: String,
    labels: Vec<FieldId>,
    position: Option<FieldId>,
}

impl Kind {
    fn new(number: usize, schema: &Schema, components: &[ComponentId]) -> Self {
        let fields = || components.iter().flat_map(|&component| schema[component].field_ids());
        let labels = LABELS.iter().flat_map(|name| fields().filter(move |&field| schema[field].name() == *name));
        Self {
            number,
            name: components.iter().map(|&component| schema[component].name()).collect::<Vec<_>>().join(" "),
            labels: labels.collect(),
            position: fields().find(|&field| schema[field].is_position()),
        }
    }

    fn label(&self, source: &dyn Source, entity: Entity) -> String {
        let text = self.labels.iter().find_map(|&field| match source.field(entity, field)? {
            Value::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        });
        text.unwrap_or_default().chars().take(MAX_LABEL_CHARS).collect()
    }

    fn place(&self, source: &dyn Source, entity: Entity) -> Option<Vec<f64>> {
        match source.field(entity, self.position?)? {
            Value::Vec2(parts) => Some(parts.into()),
            Value::Vec3(parts) => Some(parts.into()),
            _ => None,
        }
    }
}

/// The first of `entities` that have `search` in their id, their label or a component's name, each with a word for
/// its place in a client's view.
pub(crate) fn list(source: &dyn Source, entities: &[(Entity, &str)], search: &str) -> Json {
    let (mut kinds, mut names, mut rows) = (HashMap::new(), Vec::new(), Vec::new());
    for &(entity, presence) in entities {
        let components = source.components(entity);
        let kind = kinds.entry(components).or_insert_with(|| {
            let kind = Kind::new(names.len(), source.schema(), components);
            names.push(kind.name.clone());
            kind
        });
        let (id, label) = (entity.to_string(), kind.label(source, entity));
        if search.is_empty() || [&id, &label, &kind.name].iter().any(|text| text.to_lowercase().contains(search)) {
            let parent = source.parent(entity).map(|parent| parent.to_string());
            rows.push(json!([id, label, kind.number, parent, kind.place(source, entity), presence]));
        }
        if rows.len() == MAX_ENTITIES {
            break;
        }
    }
    let mut list = json!({ "total": entities.len(), "kinds": names });
    list["rows"] = rows.into();
    list
}

/// Every field of an entity that the source holds.
pub(crate) fn fields(source: &dyn Source, entity: Entity) -> Json {
    let schema = source.schema();
    let field = |field: FieldId| {
        let audience = match schema[field].sent_to() {
            Audience::Owner => "owner".into(),
            Audience::Others => "others".into(),
            Audience::Server => "server".into(),
            Audience::Group(group) => format!("group {group}"),
            _ => String::new(),
        };
        let value = describe(&source.field(entity, field)?);
        Some(json!({ "name": schema[field].name(), "value": value, "audience": audience }))
    };
    let components = source.components(entity).iter().map(|&component| &schema[component]).map(|component| {
        json!({ "name": component.name(), "fields": component.field_ids().filter_map(field).collect::<Vec<_>>() })
    });
    json!({ "id": entity.to_string(), "components": components.collect::<Vec<_>>() })
}
