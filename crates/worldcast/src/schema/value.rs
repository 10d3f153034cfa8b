//! A value of any type, for code that learns the schema at run time.

use std::sync::Arc;

use super::{Data, Field, Type};
use crate::Entity;

/// A value of any [`Type`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An empty option or an absent reference.
    #[default]
    None,
    /// A bool.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A float, or an angle in radians.
    Float(f64),
    /// A 2D vector.
    Vec2([f64; 2]),
    /// A 3D vector.
    Vec3([f64; 3]),
    /// A quaternion, as x, y, z and w.
    Rotation([f64; 4]),
    /// A string, or the name of an enum's variant.
    Text(Arc<str>),
    /// Some bytes.
    Bytes(Arc<[u8]>),
    /// A reference.
    Entity(Entity),
    /// A struct, a component or a call's arguments. In a write, members left out are zero.
    Struct(Vec<(Arc<str>, Value)>),
    /// A list.
    List(Vec<Value>),
    /// A map's keys and values.
    Map(Vec<(Value, Value)>),
}

impl Value {
    /// A struct with these members.
    pub fn record<'a>(members: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Struct(members.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    /// A struct's member.
    pub fn member(&self, name: &str) -> Option<&Self> {
        let Self::Struct(members) = self else { return None };
        members.iter().find(|member| &*member.0 == name).map(|member| &member.1)
    }

    /// The value as a Rust type, if it suits.
    pub fn get<T: Data>(&self) -> Option<T> {
        T::from_value(self)
    }

    /// The value nearest to nothing that `ty` allows.
    pub(crate) fn zero(ty: &Type) -> Self {
        let number = |scale: &super::Scale| 0f64.clamp(scale.min, scale.max);
        match ty {
            Type::Bool => Self::Bool(false),
            Type::Int(min, max) => Self::Int(0.clamp(*min, *max)),
            Type::Float(scale) => Self::Float(number(scale)),
            Type::Vec2(scales) => Self::Vec2(scales.each_ref().map(number)),
            Type::Vec3(scales) => Self::Vec3(scales.each_ref().map(number)),
            Type::Angle(_) => Self::Float(0.0),
            Type::Rotation(_) => Self::Rotation([0.0, 0.0, 0.0, 1.0]),
            Type::Enum(variants) | Type::EnumWithFallback(variants, _) => Self::Text(variants[0].clone()),
            Type::Text(_) | Type::Interned(_) => Self::Text(Arc::default()),
            Type::Bytes(_) => Self::Bytes(Arc::default()),
            Type::Ref(_) | Type::Option(_) => Self::None,
            Type::Struct(members) => {
                Self::Struct(members.iter().map(|member| (member.name.clone(), Self::zero(&member.ty))).collect())
            }
            Type::List(_) => Self::List(Vec::new()),
            Type::Map(..) => Self::Map(Vec::new()),
        }
    }

    /// Calls `visit` with each of `fields` in order and its value in this struct.
    pub(crate) fn each_member(
        &self,
        fields: &[Field],
        mut visit: impl FnMut(usize, &Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Self::Struct(members) = self else { return Err(Fault::expected("a struct", self)) };
        for (at, (name, _)) in members.iter().enumerate() {
            if !fields.iter().any(|field| field.name == *name) {
                return Err(Fault::new("there is no such field").inside(name));
            } else if members[..at].iter().any(|earlier| earlier.0 == *name) {
                return Err(Fault::new("it is given twice").inside(name));
            }
        }
        fields.iter().enumerate().try_for_each(|(index, field)| {
            match self.member(&field.name) {
                Some(value) => visit(index, value),
                None => visit(index, &Self::zero(&field.ty)),
            }
            .map_err(|fault| fault.inside(&field.name))
        })
    }

    /// Makes each reference that fails `keep` absent.
    pub(crate) fn mask(&mut self, keep: &impl Fn(Entity) -> bool) {
        match self {
            Self::Entity(entity) if !keep(*entity) => *self = Self::None,
            Self::Struct(members) => members.iter_mut().for_each(|member| member.1.mask(keep)),
            Self::List(items) => items.iter_mut().for_each(|item| item.mask(keep)),
            Self::Map(entries) => entries.iter_mut().for_each(|entry| entry.1.mask(keep)),
            _ => {}
        }
    }
}

impl<T: Data> From<T> for Value {
    fn from(value: T) -> Self {
        value.to_value()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// What is wrong with a value, and where inside it.
#[derive(Debug, PartialEq)]
pub(crate) struct Fault {
    path: String,
    problem: String,
}

impl Fault {
    pub fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    pub fn expected(noun: &str, got: &Value) -> Self {
        let got = match got {
            Value::None => "nothing",
            Value::Bool(_) => "a bool",
            Value::Int(_) => "an integer",
            Value::Float(_) => "a float",
            Value::Vec2(_) => "a 2D vector",
            Value::Vec3(_) => "a 3D vector",
            Value::Rotation(_) => "a rotation",
            Value::Text(_) => "a string",
            Value::Bytes(_) => "bytes",
            Value::Entity(_) => "an entity",
            Value::Struct(_) => "a struct",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        };
        Self::new(format!("expected {noun}, but got {got}"))
    }

    pub fn inside(self, member: &str) -> Self {
        Self { path: format!(".{member}{}", self.path), ..self }
    }

    pub fn at(self, element: usize) -> Self {
        Self { path: format!("[{element}]{}", self.path), ..self }
    }

    /// The error for a fault in the component or call called `owner`.
    pub fn of(self, owner: &str) -> crate::Error {
        crate::Error::Value { field: format!("{owner}{}", self.path), problem: self.problem }
    }

    /// The error for a fault in the declaration of `owner`.
    pub fn declaring(self, owner: &str) -> crate::Error {
        crate::Error::Schema { place: format!("{owner}{}", self.path), problem: self.problem }
    }
}
