//! The declaration of an input.

use std::sync::Arc;

use super::lanes::{self, Plan};
use super::{Data, Field, Packed, Schema, SchemaBuilder, Type, Value};
use crate::limits::MAX_CALL_BYTES;
use crate::{Error, Result};

/// What the server applies in a tick for which a client's next input has not arrived. That input still applies,
/// in a later tick.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// Nothing. What the inputs drive waits, so a late input is never a misprediction.
    #[default]
    Skip,
    /// The last input again for a quarter of a second, and then as [`Zero`](Self::Zero).
    Repeat,
    /// An input whose fields are all zero, false or empty.
    Zero,
}

/// What a player does in one tick. Get it with `#[derive(Input)]`.
pub trait Input: Data {
    /// Its name in the schema.
    const NAME: &'static str;

    /// Its declaration.
    fn input_type() -> InputType;
}

/// An input as the schema declares it.
#[derive(Debug, Clone, PartialEq)]
pub struct InputType {
    pub(crate) name: Arc<str>,
    /// Always a struct.
    pub(crate) ty: Type,
    pub(crate) missing: Missing,
}

impl InputType {
    /// An input with these fields.
    pub fn new(name: &str, fields: impl IntoIterator<Item = Field>) -> Self {
        Self { name: name.into(), ty: Type::Struct(fields.into_iter().collect()), missing: Missing::default() }
    }

    /// Says what stands in for the input after one of this type, while that is missing.
    pub fn missing(self, missing: Missing) -> Self {
        Self { missing, ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its fields.
    pub fn fields(&self) -> &[Field] {
        if let Type::Struct(fields) = &self.ty { fields } else { &[] }
    }

    /// What stands in for a missing one.
    pub fn when_missing(&self) -> Missing {
        self.missing
    }

    pub(crate) fn pack(&self, value: &Value) -> Result<Packed> {
        Packed::new(&self.ty, value, MAX_CALL_BYTES).map_err(|fault| fault.of(&self.name))
    }
}

/// An input whose fields are a fixed row of numbers, so that it is read and written without a [`Value`].
#[derive(Debug, Clone)]
pub(crate) struct PlainInput {
    pub plan: Plan,
    /// The numbers of the stand-in for a missing one.
    pub zero: Vec<f64>,
}

impl PlainInput {
    pub(super) fn of(ty: &Type) -> Option<Self> {
        let plan = ty.is_plain().then(|| Plan::of(ty))?;
        let mut zero = vec![0.0; plan.0.len()];
        lanes::flatten(ty, &Value::zero(ty), &mut zero).expect("a type's zero suits it");
        Some(Self { plan, zero })
    }
}

impl SchemaBuilder {
    /// Declares an input from a Rust type. Declaring the same type again changes nothing.
    pub fn input<T: Input>(self) -> Self {
        let input = T::input_type();
        if self.inputs.contains(&input) { self } else { self.dynamic_input(input) }
    }

    /// Declares an input that has no Rust type.
    pub fn dynamic_input(mut self, input: InputType) -> Self {
        self.inputs.push(input);
        self
    }
}

impl Schema {
    /// Every input type.
    pub fn inputs(&self) -> &[InputType] {
        &self.0.inputs
    }

    #[inline]
    pub(crate) fn plain_input(&self, kind: u16) -> Option<&PlainInput> {
        self.0.plain_inputs[usize::from(kind)].as_ref()
    }

    #[inline]
    pub(crate) fn input_named(&self, name: &str) -> Result<(u16, &InputType)> {
        (0..).zip(self.inputs()).find(|(_, input)| input.name() == name).ok_or_else(|| Error::Undeclared(name.into()))
    }
}
