//! Fields' values as JSON. The JSON says what each value is, so that it can be tried against a type that has changed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};
use worldcast::{Entity, Type, Value};

const ENTITY: &str = "$entity";
const BYTES: &str = "$bytes";
const MAP: &str = "$map";

/// A reference to an entity that has no id is absent.
pub(super) fn encode(value: &Value, id_of: &mut impl FnMut(Entity) -> Option<u64>) -> Json {
    match value {
        Value::Bool(value) => json!(value),
        Value::Int(value) => json!(value),
        Value::Float(value) => json!(value),
        Value::Vec2(parts) => json!(parts),
        Value::Vec3(parts) => json!(parts),
        Value::Rotation(parts) => json!(parts),
        Value::Text(text) => json!(**text),
        Value::Bytes(bytes) => json!({ BYTES: BASE64_STANDARD.encode(bytes) }),
        Value::Entity(entity) => id_of(*entity).map_or(Json::Null, |id| json!({ ENTITY: id })),
        Value::Struct(members) => members.iter().map(|(name, member)| (&**name, encode(member, id_of))).collect(),
        Value::List(items) => items.iter().map(|item| encode(item, id_of)).collect(),
        Value::Map(entries) => {
            let pairs = entries.iter().map(|(key, value)| [encode(key, id_of), encode(value, id_of)]);
            json!({ MAP: Vec::from_iter(pairs.filter(|pair| !pair[0].is_null())) })
        }
        _ => Json::Null,
    }
}

pub(super) fn has_references(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(has_references),
        Json::Object(members) => members.contains_key(ENTITY) || members.values().any(has_references),
        _ => false,
    }
}

/// Reads JSON as a type. Ranges, lengths and the names of variants are left for the server to check.
pub(super) struct Decoder<'a> {
    pub entity_of: &'a dyn Fn(u64) -> Option<Entity>,
    /// Whether a struct has had a member that its type lacks.
    pub has_left_out: bool,
}

impl Decoder<'_> {
    pub fn decode(&mut self, ty: &Type, json: &Json) -> Option<Value> {
        fn numbers<const N: usize>(json: &Json) -> Option<[f64; N]> {
            json.as_array()?.iter().map(Json::as_f64).collect::<Option<Vec<_>>>()?.try_into().ok()
        }
        Some(match ty {
            Type::Option(_) | Type::Ref(_) if json.is_null() => Value::None,
            Type::Option(inner) => self.decode(inner, json)?,
            Type::Bool => Value::Bool(json.as_bool()?),
            Type::Int(..) => {
                Value::Int(json.as_i64().or(json.as_f64().filter(|it| it.fract() == 0.0).map(|it| it as i64))?)
            }
            Type::Float(_) | Type::Angle(_) => Value::Float(json.as_f64()?),
            Type::Vec2(_) => Value::Vec2(numbers(json)?),
            Type::Vec3(_) => Value::Vec3(numbers(json)?),
            Type::Rotation(_) => Value::Rotation(numbers(json)?),
            Type::Bytes(_) => Value::Bytes(BASE64_STANDARD.decode(json.get(BYTES)?.as_str()?).ok()?.into()),
            Type::Ref(_) => (self.entity_of)(json.get(ENTITY)?.as_u64()?).map_or(Value::None, Value::Entity),
            Type::List(item) => {
                Value::List(json.as_array()?.iter().map(|it| self.decode(item, it)).collect::<Option<_>>()?)
            }
            Type::Map(key, value) => {
                let entry = |pair: &Json| Some((self.decode(key, pair.get(0)?)?, self.decode(value, pair.get(1)?)?));
                let entries: Vec<_> = json.get(MAP)?.as_array()?.iter().map(entry).collect::<Option<_>>()?;
                Value::Map(entries.into_iter().filter(|entry| entry.0 != Value::None).collect())
            }
            Type::Struct(fields) => {
                let given = json.as_object()?;
                let found = fields.iter().filter_map(|field| Some((field, given.get(field.name())?)));
                let members = found.map(|(field, json)| Some((field.name().into(), self.decode(field.ty(), json)?)));
                let members: Vec<_> = members.collect::<Option<_>>()?;
                self.has_left_out |= members.len() < given.len();
                Value::Struct(members)
            }
            _ => Value::Text(json.as_str()?.into()),
        })
    }
}
