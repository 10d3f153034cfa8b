//! Luau values that leave their zone: a player's state, an instance's settings, and messages.
//!
//! What JSON lacks is an object with one of the keys below, and a key of the script's own that starts with `$` gets
//! a second one. Saves hold this form, so it must stay readable.

use mlua::{IntoLua, Lua, Value};
use serde_json::{Value as Json, json};
use worldcast::glam::Quat;
use worldcast_host::limits::MAX_DATA_BYTES;
use worldcast_systems::Fault as DataFault;

use super::{Meter, Rotation, Vector, describe, entries, is_list, text};

const VECTOR: &str = "$vector";
const ROTATION: &str = "$rotation";
/// A table that is neither a list nor all names, as a list of keys and values in turn.
const PAIRS: &str = "$pairs";

/// A name of the script's own, as a key.
pub(crate) fn escape(name: String) -> String {
    if name.starts_with('$') { format!("${name}") } else { name }
}

pub(crate) fn to_json(value: &Value) -> Result<Json, DataFault> {
    convert(value, &Meter { most: MAX_DATA_BYTES, ..Meter::default() }, 0)
}

fn convert(value: &Value, meter: &Meter, depth: usize) -> Result<Json, DataFault> {
    meter.count(value, depth)?;
    let inner = |value| convert(value, meter, depth + 1);
    Ok(match value {
        Value::Nil => Json::Null,
        &Value::Boolean(value) => value.into(),
        &Value::Integer(value) => value.into(),
        &Value::Number(value) if value.is_finite() => value.into(),
        Value::String(value) => (*text(value)?).into(),
        Value::Vector(v) if [v.x(), v.y(), v.z()].iter().all(|part| part.is_finite()) => {
            json!({ VECTOR: [v.x(), v.y(), v.z()] })
        }
        Value::Table(table) => {
            let entries = entries(table)?;
            if is_list(&entries) {
                let items = entries.iter().enumerate().map(|(at, entry)| inner(&entry.1).map_err(|fault| fault.at(at)));
                return items.collect();
            }
            let (mut members, mut pairs) = (serde_json::Map::new(), Vec::new());
            let all_names = entries.iter().all(|entry| entry.0.is_string());
            for (key, value) in &entries {
                match inner(key)? {
                    Json::String(name) if all_names => {
                        let value = inner(value).map_err(|fault| fault.inside(&name))?;
                        members.insert(escape(name), value);
                    }
                    key => pairs.extend([key, inner(value)?]),
                }
            }
            if all_names { members.into() } else { json!({ PAIRS: pairs }) }
        }
        other => match Rotation::of(other) {
            Some(rotation) => json!({ ROTATION: rotation.0.to_array() }),
            None => {
                return Err(DataFault::new(format!(
                    "{} cannot leave its zone: use finite numbers, strings, booleans, vectors, rotations and tables",
                    describe(other)
                )));
            }
        },
    })
}

/// JSON in this form, as an argument or a result.
pub(crate) struct AsLuau(pub Json);

impl IntoLua for AsLuau {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        from_json(lua, &self.0)
    }
}

pub(crate) fn from_json(lua: &Lua, json: &Json) -> mlua::Result<Value> {
    let part = |parts: &[Json], at: usize| parts.get(at).and_then(Json::as_f64).unwrap_or_default() as f32;
    match json {
        Json::Null => Ok(Value::Nil),
        Json::Bool(value) => value.into_lua(lua),
        Json::Number(value) => value.as_f64().into_lua(lua),
        Json::String(value) => value.as_str().into_lua(lua),
        Json::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            (1..).zip(items).try_for_each(|(at, item)| table.raw_set(at, from_json(lua, item)?))?;
            table.into_lua(lua)
        }
        Json::Object(members) => {
            let table = lua.create_table()?;
            for (name, value) in members {
                match (name.as_str(), value.as_array()) {
                    (VECTOR, Some(parts)) => return Vector::from([0, 1, 2].map(|at| part(parts, at))).into_lua(lua),
                    (ROTATION, Some(parts)) => {
                        return Rotation(Quat::from_array([0, 1, 2, 3].map(|at| part(parts, at)))).into_lua(lua);
                    }
                    (PAIRS, Some(pairs)) => pairs
                        .as_chunks()
                        .0
                        .iter()
                        .try_for_each(|[key, value]| table.raw_set(from_json(lua, key)?, from_json(lua, value)?))?,
                    _ => table.raw_set(&name[usize::from(name.starts_with("$$"))..], from_json(lua, value)?)?,
                }
            }
            table.into_lua(lua)
        }
    }
}
