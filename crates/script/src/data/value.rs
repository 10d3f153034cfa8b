//! The values of fields and arguments, which the schema gives types to.

use std::sync::Arc;

use mlua::{IntoLua, Lua, Table, Value};
use worldcast::glam::Quat;
use worldcast::{Entity, Field, Type, Value as Datum};
use worldcast_systems::Fault as DataFault;

use super::{Meter, Rotation, Vector, describe, elements, entries, expected, named, text};
use crate::fault::unknown;
use crate::zone::{Handle, Part};

/// Checks a Luau value against a type. The core checks ranges and sizes when it is written.
#[inline]
pub(crate) fn to_value(ty: &Type, value: &Value) -> Result<Datum, DataFault> {
    convert(ty, value, &Meter::default())
}

/// The fields that a table gives, of a component or of a call.
pub(crate) fn to_members(fields: &[Field], value: &Value) -> Result<Vec<(Arc<str>, Datum)>, DataFault> {
    members(fields, value, &Meter::default())
}

fn members(fields: &[Field], value: &Value, meter: &Meter) -> Result<Vec<(Arc<str>, Datum)>, DataFault> {
    if let Some(Datum::Struct(members)) = Part::value_of(value) {
        return Ok(members);
    }
    let given = if value.is_nil() { Vec::new() } else { named(value)? };
    let member = |(name, value): (String, Value)| {
        let field = fields.iter().find(|field| field.name() == name);
        let field = field.ok_or_else(|| unknown("field", &name, fields.iter().map(Field::name)))?;
        Ok((field.name().into(), convert(field.ty(), &value, meter).map_err(|fault| fault.inside(&name))?))
    };
    given.into_iter().map(member).collect()
}

fn convert(ty: &Type, value: &Value, meter: &Meter) -> Result<Datum, DataFault> {
    meter.count(value, 0)?;
    let mismatch = |what| expected(what, value);
    Ok(match (ty, value) {
        (Type::Vec3(_), Value::Vector(v)) => Datum::Vec3([v.x(), v.y(), v.z()].map(f64::from)),
        (Type::Vec2(_), Value::Vector(v)) if v.z() == 0.0 => Datum::Vec2([v.x(), v.y()].map(f64::from)),
        (Type::Vec2(_), _) => return Err(mismatch("a vector whose z is 0")),
        (Type::Vec3(_), _) => return Err(mismatch("a vector")),
        (Type::Int(..), &Value::Integer(number)) => Datum::Int(number),
        (Type::Int(..), &Value::Number(0.0)) => Datum::Int(0),
        (Type::Int(..), _) => return Err(mismatch("a whole number")),
        (Type::Float(_) | Type::Angle(_), &Value::Integer(number)) => Datum::Float(number as f64),
        (Type::Float(_) | Type::Angle(_), _) => Datum::Float(value.as_f64().ok_or_else(|| mismatch("a number"))?),
        (Type::Bool, _) => Datum::Bool(value.as_boolean().ok_or_else(|| mismatch("true or false"))?),
        (Type::Rotation(_), _) => {
            Datum::Rotation(Rotation::of(value).ok_or_else(|| mismatch("a rotation"))?.0.to_array().map(f64::from))
        }
        (Type::Enum(variants), Value::String(name)) => {
            let name = text(name)?;
            let variant = variants.iter().find(|variant| ***variant == *name);
            Datum::Text(variant.ok_or_else(|| unknown("choice", &name, variants))?.clone())
        }
        (Type::Text(_) | Type::Interned(_), Value::String(string)) => Datum::Text((*text(string)?).into()),
        (Type::Enum(_) | Type::Text(_) | Type::Interned(_), _) => return Err(mismatch("a string")),
        (Type::Bytes(_), Value::Buffer(buffer)) => Datum::Bytes(buffer.to_vec().into()),
        (Type::Bytes(_), Value::String(string)) => Datum::Bytes((*string.as_bytes()).into()),
        (Type::Bytes(_), _) => return Err(mismatch("a buffer")),
        (Type::Ref(_) | Type::Option(_), Value::Nil) => Datum::None,
        (Type::Ref(_), _) => Datum::Entity(Handle::of(value).ok_or_else(|| mismatch("an entity"))?.0),
        (Type::Option(inner), _) => convert(inner, value, meter)?,
        (Type::Struct(fields), _) => Datum::Struct(members(fields, value, meter)?),
        (Type::List(inner), _) => {
            let items = elements(value)?.into_iter().enumerate();
            let item = |(at, item)| convert(inner, &item, meter).map_err(|fault| fault.at(at));
            Datum::List(items.map(item).collect::<Result<_, _>>()?)
        }
        (Type::Map(keys, values), Value::Table(table)) => {
            let entry = |(key, value): (Value, Value)| {
                let name = || key.as_string().map_or_else(|| describe(&key), |key| key.to_string_lossy());
                let value = convert(values, &value, meter).map_err(|fault| fault.inside(&name()))?;
                Ok((convert(keys, &key, meter)?, value))
            };
            Datum::Map(entries(table)?.into_iter().map(entry).collect::<Result<_, DataFault>>()?)
        }
        _ => return Err(mismatch("a table")),
    })
}

/// Makes a Luau value, with `handle` for each entity in it. Its tables are frozen: they are copies, so a write to one
/// would be lost. Misspelling a struct's member is an error.
pub(crate) fn from_value(
    lua: &Lua,
    value: &Datum,
    handle: &dyn Fn(Entity) -> mlua::Result<Value>,
) -> mlua::Result<Value> {
    let inner = |value| from_value(lua, value, handle);
    let frozen = |fill: &dyn Fn(&Table) -> mlua::Result<()>| {
        let table = lua.create_table()?;
        fill(&table)?;
        table.set_readonly(true);
        Ok(Value::Table(table))
    };
    match value {
        &Datum::Bool(value) => Ok(Value::Boolean(value)),
        &Datum::Int(value) => Ok(Value::Number(value as f64)),
        &Datum::Float(value) => Ok(Value::Number(value)),
        &Datum::Vec2([x, y]) => Vector::from([x as f32, y as f32, 0.0]).into_lua(lua),
        Datum::Vec3(parts) => Vector::from(parts.map(|part| part as f32)).into_lua(lua),
        Datum::Rotation(parts) => Rotation(Quat::from_array(parts.map(|part| part as f32))).into_lua(lua),
        Datum::Text(text) => (**text).into_lua(lua),
        Datum::Bytes(bytes) => lua.create_buffer(bytes).map(Value::Buffer),
        &Datum::Entity(entity) => handle(entity),
        Datum::Struct(members) => frozen(&|table| {
            members.iter().try_for_each(|(name, value)| table.raw_set(&**name, inner(value)?))?;
            let absent = members.iter().filter(|member| member.1 == Datum::None).map(|member| &*member.0);
            crate::sandbox::forbid_unknown(lua, table, "field", absent)
        }),
        Datum::List(items) => {
            frozen(&|table| (1..).zip(items).try_for_each(|(at, item)| table.raw_set(at, inner(item)?)))
        }
        Datum::Map(entries) => {
            frozen(&|table| entries.iter().try_for_each(|(key, value)| table.raw_set(inner(key)?, inner(value)?)))
        }
        _ => Ok(Value::Nil),
    }
}
