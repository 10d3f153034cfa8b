//! Fallbacks for the enum variants that a client lacks.
//!
//! The client gives each such variant the fallback's name in its copy of the server's schema. Variants keep their
//! places, so decoding is unchanged, and every way of reading a value finds the fallback at no cost.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Caller, Field, Packed, Schema, SchemaBuilder, Type};

fn rename(ours: &Type, theirs: &mut Type) {
    match (ours, theirs) {
        (Type::EnumWithFallback(known, fallback), Type::Enum(variants)) => {
            variants.iter_mut().filter(|name| !known.contains(name)).for_each(|name| *name = fallback.clone());
        }
        (Type::Option(ours), Type::Option(theirs)) | (Type::List(ours), Type::List(theirs)) => rename(ours, theirs),
        (Type::Map(key, value), Type::Map(their_key, their_value)) => {
            rename(key, their_key);
            rename(value, their_value);
        }
        (Type::Struct(ours), Type::Struct(theirs)) => rename_in_fields(ours, theirs),
        _ => {}
    }
}

fn rename_in_fields(ours: &[Field], theirs: &mut [Field]) {
    for theirs in theirs {
        if let Some(ours) = ours.iter().find(|ours| ours.name == theirs.name) {
            rename(&ours.ty, &mut theirs.ty);
        }
    }
}

impl SchemaBuilder {
    pub(super) fn has_fallbacks(&self) -> bool {
        let fields = self.components.iter().flat_map(|component| &component.1).map(Field::ty);
        let calls = self.calls.iter().flat_map(|call| call.reply.iter().chain([&call.arguments]));
        fields.chain(calls).any(|ty| ty.any(&|ty| matches!(ty, Type::EnumWithFallback(..))))
    }
}

impl Schema {
    /// A server's schema as a client that expects this one reads it. What the client sends keeps the server's names,
    /// so that a fallback is never sent as some other variant.
    pub(crate) fn apply_fallbacks(&self, mut server: Self) -> Self {
        let Some(ours) = &self.0.with_fallbacks else { return server };
        let theirs = Arc::make_mut(&mut server.0);
        for (name, fields, _) in &ours.components {
            if let Some(id) = theirs.component_names.get(name) {
                rename_in_fields(fields, &mut theirs.components[usize::from(id.0)].fields);
            }
        }
        for ours in &ours.calls {
            let Some(&id) = theirs.call_names.get(&ours.name) else { continue };
            let theirs = &mut theirs.calls[usize::from(id)];
            if theirs.caller == Caller::Server {
                rename(&ours.arguments, &mut theirs.arguments);
            } else if let Some((ours, theirs)) = ours.reply.as_ref().zip(theirs.reply.as_mut()) {
                rename(ours, theirs);
            }
        }
        server
    }
}

impl Packed {
    /// The elements of a list or a map as the game reads them. Of the keys that read as one fallback, the first stays.
    pub fn shown_items(&self, ty: &Type) -> Cow<'_, [Self]> {
        let Type::Map(keys, _) = ty else { return self.items().into() };
        let Type::Enum(variants) = &**keys else { return self.items().into() };
        let mut entries = Cow::from(self.items());
        for (at, entry) in self.items().iter().enumerate() {
            let Self::Lanes(key) = entry.key() else { continue };
            let first = variants.iter().take_while(|name| Some(*name) != variants.get(key[0] as usize)).count() as u32;
            if first < key[0] {
                entries.to_mut()[at] = Self::Seq(vec![Self::Lanes([first][..].into()), entry.items()[1].clone()]);
            }
        }
        if let Cow::Owned(entries) = &mut entries {
            entries.sort_by(|a, b| a.key().cmp(b.key()));
            entries.dedup_by(|a, b| a.key() == b.key());
        }
        entries
    }
}
