//! Fields' values as JSON. The JSON says what each value is, so that it can be tried against a type that has changed.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Serialize, Serializer};
use serde_json::Value as Json;
use worldcast::{Entity, Type, Value};

const ENTITY: &str = "$entity";
const BYTES: &str = "$bytes";
const MAP: &str = "$map";

/// A value, ready to be serialised. A reference to an entity that has no id is absent.
pub(crate) struct Encoded<'a, V = Value>(pub V, pub &'a dyn Fn(Entity) -> Option<u64>);

impl<V: Borrow<Value>> Serialize for Encoded<'_, V> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (id_of, part) = (self.1, |value| Encoded::<&Value>(value, self.1));
        match self.0.borrow() {
            Value::Bool(value) => value.serialize(out),
            Value::Int(value) => value.serialize(out),
            Value::Float(value) => value.serialize(out),
            Value::Vec2(parts) => parts.serialize(out),
            Value::Vec3(parts) => parts.serialize(out),
            Value::Rotation(parts) => parts.serialize(out),
            Value::Text(text) => out.serialize_str(text),
            Value::Bytes(bytes) => out.collect_map([(BYTES, BASE64_STANDARD.encode(bytes))]),
            Value::Entity(entity) => id_of(*entity).map(|id| BTreeMap::from([(ENTITY, id)])).serialize(out),
            Value::Struct(members) => out.collect_map(members.iter().map(|(name, member)| (&**name, part(member)))),
            Value::List(items) => out.collect_seq(items.iter().map(part)),
            Value::Map(entries) => {
                let is_absent = |key: &Value| match key {
                    Value::Entity(entity) => id_of(*entity).is_none(),
                    other => *other == Value::None,
                };
                let pairs =
                    entries.iter().filter(|(key, _)| !is_absent(key)).map(|(key, value)| [part(key), part(value)]);
                out.collect_map([(MAP, Vec::from_iter(pairs))])
            }
            _ => out.serialize_none(),
        }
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
