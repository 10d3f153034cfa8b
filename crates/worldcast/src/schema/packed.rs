//! Quantised values that are no fixed row of numbers: strings, references, collections and calls' arguments.

use std::sync::Arc;

use smallvec::SmallVec;

use super::lanes::{self, Plan};
use super::{Fault, OnDespawn, Strength, Type, Value};
use crate::Entity;

/// A value as clients get it. Two are equal exactly when no client could tell them apart.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Packed {
    #[default]
    None,
    Lanes(SmallVec<[u32; 4]>),
    Text(Arc<str>),
    Bytes(Arc<[u8]>),
    Ref(Entity),
    /// A struct's members, a list's elements, a map's entries in the order of their keys, or one such entry.
    Seq(Vec<Packed>),
}

impl Packed {
    /// Quantises `value`, which may have a [size](Self::size) of at most `most`.
    pub fn new(ty: &Type, value: &Value, most: usize) -> Result<Self, Fault> {
        let packed = Self::pack(ty, value)?;
        match packed.size() {
            size if size > most => Err(Fault::new(format!("its size is {size} bytes, past the limit of {most}"))),
            _ => Ok(packed),
        }
    }

    fn pack(ty: &Type, value: &Value) -> Result<Self, Fault> {
        let within = |len: usize, most: usize| match len <= most {
            true => Ok(()),
            false => Err(Fault::new(format!("its size is {len} bytes, past the limit of {most}"))),
        };
        Ok(match (ty, value) {
            (Type::Text(most) | Type::Interned(most), Value::Text(text)) => {
                within(text.len(), *most).map(|()| Self::Text(text.clone()))?
            }
            (Type::Bytes(most), Value::Bytes(bytes)) => {
                within(bytes.len(), *most).map(|()| Self::Bytes(bytes.clone()))?
            }
            (Type::Ref(_) | Type::Option(_), Value::None) | (Type::Ref(_), &Value::Entity(Entity::ABSENT)) => {
                Self::None
            }
            (Type::Ref(_), Value::Entity(entity)) => Self::Ref(*entity),
            (Type::Option(inner), _) => Self::pack(inner, value)?,
            (Type::Struct(members), _) => {
                let mut packed = Vec::with_capacity(members.len());
                value.each_member(members, |index, value| {
                    Self::pack(&members[index].ty, value).map(|member| packed.push(member))
                })?;
                Self::Seq(packed)
            }
            (Type::List(inner), Value::List(items)) => {
                let item = |(at, item)| Self::pack(inner, item).map_err(|fault| fault.at(at));
                Self::Seq(items.iter().enumerate().map(item).collect::<Result<_, _>>()?)
            }
            (Type::Map(keys, values), Value::Map(entries)) => {
                let entry = |(key, value): &_| Ok(Self::Seq(vec![Self::pack(keys, key)?, Self::pack(values, value)?]));
                let mut entries = entries.iter().map(entry).collect::<Result<Vec<_>, Fault>>()?;
                entries.sort_unstable();
                if let Some(pair) = entries.windows(2).find(|pair| pair[0].key() == pair[1].key()) {
                    return Err(Fault::new(format!("the key {:?} is given twice", pair[0].key().unpack(keys))));
                }
                Self::Seq(entries)
            }
            _ if ty.is_plain() => {
                let plan = Plan::of(ty).0;
                let (mut numbers, mut row) = ([0.0; 4], SmallVec::from_elem(0, plan.len()));
                lanes::flatten(ty, value, &mut numbers)?;
                lanes::quantise(&plan, &numbers, &mut row).map_err(|at| lanes::refusal(&plan, &numbers, at))?;
                Self::Lanes(row)
            }
            _ => return Err(Fault::expected(ty.noun(), value)),
        })
    }

    pub fn unpack(&self, ty: &Type) -> Value {
        match (self, ty) {
            (Self::None, _) => Value::None,
            (_, Type::Option(inner)) => self.unpack(inner),
            (Self::Lanes(row), _) => lanes::read(ty, &Plan::of(ty).0, row),
            (Self::Text(text), _) => Value::Text(text.clone()),
            (Self::Bytes(bytes), _) => Value::Bytes(bytes.clone()),
            (Self::Ref(entity), _) => Value::Entity(*entity),
            (Self::Seq(items), Type::Struct(members)) => Value::Struct(
                members
                    .iter()
                    .zip(items)
                    .map(|(member, item)| (member.name.clone(), item.unpack(&member.ty)))
                    .collect(),
            ),
            (Self::Seq(items), Type::List(inner)) => Value::List(items.iter().map(|item| item.unpack(inner)).collect()),
            (Self::Seq(_), Type::Map(keys, values)) => Value::Map(
                self.shown_items(ty)
                    .iter()
                    .map(|entry| (entry.key().unpack(keys), entry.items()[1].unpack(values)))
                    .collect(),
            ),
            (Self::Seq(_), _) => unreachable!("a value is unpacked with the type that packed it"),
        }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::Seq(items) = self { items } else { &[] }
    }

    /// The key of a map's entry.
    pub fn key(&self) -> &Self {
        &self.items()[0]
    }

    /// What the limits on values count.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Seq(items) => items.iter().map(|item| item.size().max(4)).sum(),
            Self::Lanes(row) => 4 * row.len(),
            Self::None | Self::Ref(_) => 4,
        }
    }

    /// Visits every reference.
    pub fn refs(&self, ty: &Type, visit: &mut impl FnMut(Entity, Strength)) {
        match (self, ty) {
            (_, Type::Option(inner)) => self.refs(inner, visit),
            (Self::Ref(entity), Type::Ref(strength)) => visit(*entity, *strength),
            (Self::Seq(items), Type::Struct(members)) => {
                items.iter().zip(members).for_each(|(item, member)| item.refs(&member.ty, visit));
            }
            (Self::Seq(items), _) => items.iter().for_each(|item| item.element_refs(ty, visit)),
            _ => {}
        }
    }

    /// Visits every reference in one element of a list or a map of this type.
    pub fn element_refs(&self, collection: &Type, visit: &mut impl FnMut(Entity, Strength)) {
        match collection {
            Type::List(inner) => self.refs(inner, visit),
            Type::Map(_, values) => self.items()[1].refs(values, visit),
            _ => {}
        }
    }

    /// Makes each reference that fails `keep` absent.
    pub fn mask(&mut self, keep: &impl Fn(Entity) -> bool) {
        match self {
            Self::Ref(entity) if !keep(*entity) => *self = Self::None,
            Self::Seq(items) => items.iter_mut().for_each(|item| item.mask(keep)),
            _ => {}
        }
    }
}

/// Clears the detachable references that fail `alive`, and removes the elements that held them.
/// Returns whether `value` itself held one outside any collection.
pub(crate) fn detach(ty: &Type, value: &mut Value, alive: &impl Fn(Entity) -> bool) -> bool {
    match (ty, &mut *value) {
        (Type::Option(inner), _) => detach(inner, value, alive),
        (Type::Ref(Strength::Required(OnDespawn::Detach)), Value::Entity(entity)) if !alive(*entity) => {
            let held = *entity != Entity::ABSENT;
            *value = Value::None;
            held
        }
        (Type::Struct(members), Value::Struct(values)) => values.iter_mut().fold(false, |held, (name, value)| {
            let member = members.iter().find(|member| member.name == *name);
            member.is_some_and(|member| detach(&member.ty, value, alive)) | held
        }),
        (Type::List(inner), Value::List(items)) => {
            items.retain_mut(|item| !detach(inner, item, alive));
            false
        }
        (Type::Map(_, inner), Value::Map(entries)) => {
            entries.retain_mut(|entry| !detach(inner, &mut entry.1, alive));
            false
        }
        _ => false,
    }
}
