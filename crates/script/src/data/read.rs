//! Reads a designer's plain tables into serde types. A fault has its path and the nearest valid name.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;

use mlua::{Function, Value};
use serde::de::value::{MapAccessDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer};
use worldcast_systems::Fault as DataFault;

use super::{Meter, Rotation, describe, elements, entries, expected, is_list, text};
use crate::fault::{noun, unknown};

/// Reads a value. A struct refuses keys that it lacks, and `nil` reads as an empty one. A vector reads as three
/// numbers (or two), and a rotation as four. A variant is `"name"` or `{ name = … }`.
pub(crate) fn read<T: DeserializeOwned>(value: &Value) -> Result<T, DataFault> {
    T::deserialize(Reader { value: value.clone(), meter: &Meter::default(), depth: 0 }).map_err(|bad| bad.0)
}

/// A part of a plain table that stays a Luau value: `Luau<Function>` or `Luau<Value>`.
#[derive(Debug, Clone)]
pub(crate) struct Luau<T>(pub T);

/// The name under which a [`Luau`] asks for its value, which serde's data model has no way to pass.
const LUAU: &str = "$luau";

thread_local! {
    static PASSED: RefCell<Option<Value>> = const { RefCell::new(None) };
}

impl<'de> Deserialize<'de> for Luau<Value> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_newtype_struct(LUAU, de::IgnoredAny)?;
        PASSED.take().map(Self).ok_or_else(|| de::Error::custom("a function or a handle cannot stand here"))
    }
}

impl<'de> Deserialize<'de> for Luau<Function> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        Luau::pick(reader, "a function", |value| value.as_function().cloned().map(Self))
    }
}

impl Luau<Value> {
    /// Reads a value that `pick` recognises as `what`.
    pub fn pick<'de, D: Deserializer<'de>, T>(
        reader: D,
        what: &str,
        pick: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<T, D::Error> {
        let Self(value) = Self::deserialize(reader)?;
        pick(&value).ok_or_else(|| de::Error::custom(expected(what, &value)))
    }
}

/// One word, or else a table. Give `T` `#[serde(deny_unknown_fields)]`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Short<T> {
    Word(String),
    Table(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = Short<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a word or a table with names")
            }

            fn visit_str<E>(self, word: &str) -> Result<Short<T>, E> {
                Ok(Short::Word(word.into()))
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Short<T>, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(Short::Table)
            }
        }
        reader.deserialize_map(Either(PhantomData))
    }
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Bad(#[from] DataFault);

impl de::Error for Bad {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(DataFault::new(message.to_string()))
    }

    fn invalid_type(got: de::Unexpected, wanted: &dyn de::Expected) -> Self {
        let got = match got {
            de::Unexpected::Signed(number) => number.to_string(),
            de::Unexpected::Float(number) => number.to_string(),
            de::Unexpected::Bool(value) => value.to_string(),
            de::Unexpected::Str(_) => "a string".into(),
            other => noun(&other.to_string()).into(),
        };
        Self::custom(format!("expected {}, but got {got}", noun(&wanted.to_string())))
    }

    fn invalid_value(got: de::Unexpected, wanted: &dyn de::Expected) -> Self {
        Self::invalid_type(got, wanted)
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self(unknown("choice", name, known))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self(unknown("key", name, known))
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format!("`{name}` is missing"))
    }
}

struct Reader<'a> {
    value: Value,
    meter: &'a Meter,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn inner(&self, value: Value) -> Result<Self, Bad> {
        self.meter.count(&value, self.depth + 1)?;
        Ok(Self { value, meter: self.meter, depth: self.depth + 1 })
    }

    fn map(self, entries: Vec<(Value, Value)>) -> Entries<'a> {
        Entries { outer: self, entries: entries.into_iter(), current: None }
    }

    fn numbers(&self) -> Option<Vec<f32>> {
        match &self.value {
            Value::Vector(vector) => Some(vec![vector.x(), vector.y(), vector.z()]),
            other => Rotation::of(other).map(|rotation| rotation.0.to_array().into()),
        }
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Bad;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Bad> {
        match &self.value {
            Value::Nil => visitor.visit_unit(),
            &Value::Boolean(value) => visitor.visit_bool(value),
            &Value::Integer(value) => visitor.visit_i64(value),
            // mlua takes every whole number for an integer but -0, which `math.round(-0.2)` gives.
            &Value::Number(0.0) => visitor.visit_i64(0),
            &Value::Number(value) => visitor.visit_f64(value),
            Value::String(value) => visitor.visit_str(&text(value)?),
            Value::Table(table) => match entries(table)? {
                entries if !entries.is_empty() && is_list(&entries) => self.deserialize_seq(visitor),
                entries => visitor.visit_map(self.map(entries)),
            },
            other => match self.numbers() {
                Some(numbers) => SeqDeserializer::new(numbers.into_iter()).deserialize_any(visitor),
                None => Err(expected(noun(&(&visitor as &dyn de::Expected).to_string()), other).into()),
            },
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Bad> {
        if self.value.is_nil() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Bad> {
        if name != LUAU {
            return visitor.visit_newtype_struct(self);
        }
        PASSED.set(Some(self.value));
        visitor.visit_unit()
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Bad> {
        if !self.value.is_table() {
            return self.deserialize_any(visitor);
        }
        let mut list = Elements { elements: elements(&self.value)?.into_iter().enumerate(), outer: self };
        let read = visitor.visit_seq(&mut list)?;
        match list.elements.next() {
            Some((index, _)) => Err(DataFault::new(format!("expected a list of {index}, but it is longer")).into()),
            None => Ok(read),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Bad> {
        match &self.value {
            Value::Vector(flat) if len == 2 && flat.z() == 0.0 => {
                SeqDeserializer::new([flat.x(), flat.y()].into_iter()).deserialize_any(visitor)
            }
            Value::Table(_) => self.deserialize_seq(visitor),
            _ if self.numbers().is_some_and(|numbers| numbers.len() == len) => self.deserialize_any(visitor),
            other if len == 3 => Err(expected("a vector", other).into()),
            other => Err(expected(&format!("a list of {len}"), other).into()),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, len: usize, visitor: V) -> Result<V::Value, Bad> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Bad> {
        match self.value.as_table().map(entries).transpose()? {
            Some(entries) => visitor.visit_map(self.map(entries)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Bad> {
        let entries = match &self.value {
            Value::Nil => Vec::new(),
            Value::Table(table) => entries(table)?,
            other => return Err(expected("a table", other).into()),
        };
        match entries.iter().map(|entry| name(&entry.0)).find(|key| !keys.contains(&key.as_str())) {
            Some(key) => Err(de::Error::unknown_field(&key, keys)),
            None => visitor.visit_map(self.map(entries)),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &'static [&str], visitor: V) -> Result<V::Value, Bad> {
        if let Value::String(word) = &self.value {
            return visitor.visit_enum(text(word)?.to_string().into_deserializer());
        }
        match self.value.as_table().map(entries).transpose()? {
            Some(entries) if entries.len() == 1 => visitor.visit_enum(MapAccessDeserializer::new(self.map(entries))),
            _ => Err(expected("a word, or a table with one key", &self.value).into()),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Bad> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct identifier
    }
}

fn name(key: &Value) -> String {
    key.as_string().map_or_else(|| describe(key), |key| key.to_string_lossy())
}

struct Elements<'a> {
    outer: Reader<'a>,
    elements: std::iter::Enumerate<std::vec::IntoIter<Value>>,
}

impl<'de> de::SeqAccess<'de> for Elements<'_> {
    type Error = Bad;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Bad> {
        let Some((index, element)) = self.elements.next() else { return Ok(None) };
        seed.deserialize(self.outer.inner(element)?).map(Some).map_err(|bad| Bad(bad.0.at(index)))
    }
}

struct Entries<'a> {
    outer: Reader<'a>,
    entries: std::vec::IntoIter<(Value, Value)>,
    current: Option<(Value, Value)>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Bad;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Bad> {
        self.current = self.entries.next();
        self.current.as_ref().map(|entry| seed.deserialize(self.outer.inner(entry.0.clone())?)).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Bad> {
        let (key, value) = self.current.take().expect("serde asks for a key before its value");
        seed.deserialize(self.outer.inner(value)?).map_err(|bad| Bad(bad.0.inside(&name(&key))))
    }
}
