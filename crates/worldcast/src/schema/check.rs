//! Whether declarations can work, alone and against another program's.

use std::time::Duration;

use rustc_hash::FxHashSet;

use super::{Audience, CallType, Caller, Fault, Field, InputType, OnDespawn, Schema, Strength, Type};
use crate::limits::*;
use crate::{Error, Result};

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::new(problem())) }
}

pub(super) fn names<'a>(what: &str, most: usize, names: impl Iterator<Item = &'a str>) -> Result<(), Fault> {
    let mut seen = FxHashSet::default();
    for name in names {
        ensure((1..=MAX_NAME_BYTES).contains(&name.len()), || {
            format!("the names of {what} must have 1 to {MAX_NAME_BYTES} bytes, unlike `{name}`")
        })?;
        ensure(seen.insert(name), || format!("two {what} are called `{name}`"))?;
        ensure(seen.len() <= most, || format!("there are more than {most} {what}"))?;
    }
    Ok(())
}

/// Checks a type and settles what was left unstated in it.
fn settle(ty: &mut Type, unstated: Strength, depth: usize) -> Result<(), Fault> {
    ensure(depth <= MAX_NESTING, || format!("types nest more than {MAX_NESTING} deep"))?;
    for scale in ty.scales() {
        let (min, max) = (scale.min, scale.max);
        ensure(min <= max && (min as f32).is_finite() && (max as f32).is_finite(), || {
            format!("{min} to {max} is not a range of finite numbers")
        })?;
        if let Some(precision) = scale.precision() {
            let (low, high) = scale.steps();
            ensure(precision.is_normal() && precision > 0.0, || format!("{precision} is not a precision"))?;
            ensure(high - low <= u32::MAX.into() && low.abs().max(high.abs()) < 1e12, || {
                format!("steps of {precision} need a range that has at most 2^32 of them: give it a narrower `range`")
            })?;
        }
    }
    match ty {
        &mut Type::Int(min, max) => ensure(-MAX_INT <= min && min <= max && max <= MAX_INT, || {
            format!("{min} to {max} is not a range within ±{MAX_INT}")
        }),
        Type::Angle(bits) => ensure((2..=24).contains(bits), || format!("an angle has 2 to 24 bits, not {bits}")),
        Type::Rotation(bits) => ensure((5..=24).contains(bits), || format!("a rotation has 5 to 24 bits, not {bits}")),
        Type::Enum(variants) => {
            ensure(!variants.is_empty(), || "an enum needs a variant".into())?;
            names("variants", MAX_VARIANTS, variants.iter().map(|name| &**name))
        }
        Type::EnumWithFallback(variants, fallback) => {
            ensure(variants.contains(fallback), || format!("the fallback `{fallback}` is not one of its variants"))?;
            *ty = Type::Enum(std::mem::take(variants));
            settle(ty, unstated, depth)
        }
        Type::Text(most) | Type::Bytes(most) => {
            ensure(*most <= MAX_VALUE_BYTES, || format!("`max_len` is at most {MAX_VALUE_BYTES}"))
        }
        Type::Interned(most) => {
            ensure(*most <= MAX_INTERNED_BYTES, || format!("`max_len` is at most {MAX_INTERNED_BYTES} when interned"))
        }
        Type::Ref(strength @ Strength::Unstated) => {
            *strength = unstated;
            Ok(())
        }
        Type::Option(inner) => {
            ensure(!matches!(**inner, Type::Option(_)), || "an option cannot hold an option".into())?;
            settle(inner, unstated, depth + 1)?;
            // A reference can be absent by itself, and a hidden target must look the same as none.
            if let Type::Ref(strength) = **inner {
                *ty = Type::Ref(strength);
            }
            Ok(())
        }
        Type::List(inner) => settle(inner, unstated, depth + 1),
        Type::Map(key, value) => {
            settle(key, unstated, depth + 1)?;
            let exact = matches!(**key, Type::Bool | Type::Int(..) | Type::Enum(_) | Type::Text(_) | Type::Interned(_));
            ensure(exact, || format!("a map's key is a bool, an integer, an enum or a string, not {}", key.noun()))?;
            settle(value, unstated, depth + 1)
        }
        Type::Struct(members) => {
            ensure(depth == 0 || !members.is_empty(), || "a struct needs a field".into())?;
            each_field(members, unstated, depth, |member| {
                ensure(member.audience == Audience::Everyone && !member.position && !member.bulk, || {
                    "only a component's own field can have an audience, or be a position or bulk".into()
                })
            })
        }
        _ => Ok(()),
    }
}

fn each_field(
    fields: &mut [Field],
    unstated: Strength,
    depth: usize,
    also: impl Fn(&Field) -> Result<(), Fault>,
) -> Result<(), Fault> {
    names("fields", MAX_FIELDS, fields.iter().map(Field::name))?;
    fields.iter_mut().try_for_each(|field| {
        let checked = match field.fault.take() {
            Some(fault) => Err(Fault::new(fault)),
            None => settle(&mut field.ty, unstated, depth + 1).and_then(|()| also(field)),
        };
        checked.map_err(|fault| fault.inside(&field.name))
    })
}

pub(super) fn component(fields: &mut [Field]) -> Result<(), Fault> {
    ensure(fields.iter().filter(|field| field.position).count() <= 1, || "two fields are marked `position`".into())?;
    each_field(fields, Strength::Weak, 0, |field| {
        let ty = &field.ty;
        ensure(!field.position || matches!(ty, Type::Vec2(_) | Type::Vec3(_)), || {
            format!("a position is a vector, not {}", ty.noun())
        })?;
        ensure(!field.bulk || !ty.is_plain(), || format!("{} is too small to be bulk", ty.noun()))?;
        ensure(!field.bulk || !ty.any(&|ty| matches!(ty, Type::Ref(Strength::Required(_)))), || {
            "a bulk field cannot hold a required reference".into()
        })
    })
}

pub(super) fn call(call: &mut CallType) -> Result<(), Fault> {
    settle(&mut call.arguments, Strength::Required(OnDespawn::Despawn), 0)?;
    if let Some(reply) = &mut call.reply {
        settle(reply, Strength::Weak, 0).map_err(|fault| fault.inside("reply"))?;
        ensure(!reply.any(&|ty| matches!(ty, Type::Ref(Strength::Required(_)))), || {
            "a reply cannot hold a required reference".into()
        })?;
        ensure(call.reliable, || "a request cannot be unreliable".into())?;
    }
    ensure(call.rate > 0.0 && call.rate <= 1e6, || format!("a rate is above 0 and at most 1e6, not {}", call.rate))?;
    ensure((Duration::from_millis(1)..=Duration::from_secs(86_400)).contains(&call.timeout), || {
        "a timeout is from 1 ms to a day".into()
    })
}

pub(super) fn input(input: &mut InputType) -> Result<(), Fault> {
    settle(&mut input.ty, Strength::Weak, 0)?;
    ensure(!input.ty.any(&|ty| matches!(ty, Type::Ref(Strength::Required(_)))), || {
        "an input cannot hold a required reference".into()
    })
}

/// Whether every value of the server's type `theirs` means the same in `ours`. For what a client sends,
/// `sent`, the server checks each value instead, so only the kinds must agree.
fn same_kind(ours: &Type, theirs: &Type, sent: bool) -> Result<(), Fault> {
    match (ours, theirs) {
        (Type::Int(min, max), Type::Int(low, high)) => ensure(sent || (min <= low && high <= max), || {
            format!("the server's range is {low} to {high}, but this client's is {min} to {max}")
        }),
        (Type::Enum(ours), Type::Enum(theirs)) => match theirs.iter().find(|name| !sent && !ours.contains(name)) {
            Some(name) => Err(Fault::new(format!(
                "the server has the variant `{name}`, which this client lacks: add it, or make one of the client's \
                 variants the fallback, with `#[field(fallback)]`, `Field::fallback` or `WCAST_ROW_FALLBACK`"
            ))),
            None => Ok(()),
        },
        (Type::Option(ours), Type::Option(theirs)) | (Type::List(ours), Type::List(theirs)) => {
            same_kind(ours, theirs, sent)
        }
        (Type::Map(key, value), Type::Map(their_key, their_value)) => {
            same_kind(key, their_key, sent).and(same_kind(value, their_value, sent))
        }
        (Type::Struct(ours), Type::Struct(theirs)) => same_fields(ours, theirs, sent),
        _ => ensure(ours.noun() == theirs.noun(), || {
            format!("the server has {}, but this client has {}", theirs.noun(), ours.noun())
        }),
    }
}

fn same_fields(ours: &[Field], theirs: &[Field], sent: bool) -> Result<(), Fault> {
    ours.iter().try_for_each(|field| match theirs.iter().find(|other| other.name == field.name) {
        Some(other) => same_kind(&field.ty, &other.ty, sent).map_err(|fault| fault.inside(&field.name)),
        None => Ok(()),
    })
}

impl Schema {
    /// Whether a client that expects this schema can read a server's. Names that only one side has are no fault.
    pub(crate) fn check_against(&self, server: &Self) -> Result<(), Error> {
        for ours in self.components() {
            if let Some(theirs) = server.component(ours.name()) {
                same_fields(ours.fields(), theirs.fields(), false).map_err(|fault| fault.declaring(ours.name()))?;
            }
        }
        for ours in self.inputs() {
            if let Ok((_, theirs)) = server.input_named(ours.name()) {
                same_kind(&ours.ty, &theirs.ty, true).map_err(|fault| fault.declaring(ours.name()))?;
            }
        }
        for ours in self.calls() {
            let Some((_, theirs)) = server.call_named(ours.name()) else { continue };
            let sent = ours.caller != Caller::Server;
            let reply = match (&ours.reply, &theirs.reply) {
                (Some(ours), Some(theirs)) => same_kind(ours, theirs, !sent).map_err(|fault| fault.inside("reply")),
                (None, None) => Ok(()),
                _ => Err(Fault::new("it is a request on one side only")),
            };
            ensure(sent == (theirs.caller != Caller::Server), || "it goes the other way on the server".into())
                .and(same_kind(&ours.arguments, &theirs.arguments, sent))
                .and(reply)
                .map_err(|fault| fault.declaring(ours.name()))?;
        }
        Ok(())
    }
}
