//! What a client needs to know of a world's schemas. Scales and lengths are left out, since it takes them from the
//! server, and the zones are merged into one set of types that matches each of them.

use worldcast::{Audience, Caller, Field, Schema, Type};

#[derive(Clone)]
pub enum Shape {
    Leaf(Leaf),
    Int(i64, i64),
    /// The variants, and the fallback among them.
    Enum(Vec<String>, Option<String>),
    Option(Box<Shape>),
    List(Box<Shape>),
    Map(Box<Shape>, Box<Shape>),
    Struct(Vec<Member>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Leaf {
    Bool,
    Float,
    Vec2,
    Vec3,
    Angle,
    Rotation,
    Text,
    Bytes,
    Reference,
}

#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub shape: Shape,
    /// Whether a client may be without it: for its audience, because it is bulk, or because some zone lacks it.
    pub optional: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Component,
    ClientCall,
    ServerCall,
    Input,
}

pub struct Declaration {
    pub role: Role,
    pub name: String,
    pub members: Vec<Member>,
    pub reply: Option<Shape>,
    /// The first that declares it.
    zone: String,
}

#[derive(Default)]
pub struct Model(Vec<Declaration>);

impl Role {
    pub const ALL: [Self; 4] = [Self::Component, Self::ClientCall, Self::ServerCall, Self::Input];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Component => "A component",
            Self::ClientCall => "A call that a client makes",
            Self::ServerCall => "A call that the server makes",
            Self::Input => "An input",
        }
    }

    fn shares_names_with(self, other: Self) -> bool {
        self == other || [self, other].iter().all(|role| matches!(role, Self::ClientCall | Self::ServerCall))
    }
}

impl Shape {
    fn of(ty: &Type) -> Self {
        let inner = |ty| Box::new(Self::of(ty));
        Self::Leaf(match ty {
            Type::Bool => Leaf::Bool,
            Type::Float(_) => Leaf::Float,
            Type::Vec2(_) => Leaf::Vec2,
            Type::Vec3(_) => Leaf::Vec3,
            Type::Angle(_) => Leaf::Angle,
            Type::Rotation(_) => Leaf::Rotation,
            Type::Text(_) | Type::Interned(_) => Leaf::Text,
            Type::Bytes(_) => Leaf::Bytes,
            Type::Ref(_) => Leaf::Reference,
            Type::Option(ty) if matches!(**ty, Type::Ref(_)) => Leaf::Reference,
            &Type::Int(min, max) => return Self::Int(min, max),
            Type::Enum(variants) => return Self::Enum(variants.iter().map(ToString::to_string).collect(), None),
            Type::Option(ty) => return Self::Option(inner(ty)),
            Type::List(ty) => return Self::List(inner(ty)),
            Type::Map(key, ty) => return Self::Map(inner(key), inner(ty)),
            Type::Struct(fields) => return Self::Struct(members(fields)),
            other => unreachable!("the command and the core are built together, and it knows no {other:?}"),
        })
    }

    fn add_fallback(&mut self, name: &str) {
        match self {
            Self::Leaf(_) | Self::Int(..) => {}
            Self::Enum(variants, fallback) => {
                variants.extend((!variants.iter().any(|variant| variant == name)).then(|| name.into()));
                *fallback = Some(name.into());
            }
            Self::Option(inner) | Self::List(inner) => inner.add_fallback(name),
            Self::Map(key, inner) => [key, inner].into_iter().for_each(|shape| shape.add_fallback(name)),
            Self::Struct(members) => members.iter_mut().for_each(|member| member.shape.add_fallback(name)),
        }
    }

    /// Widens it to take the other's values too. Fails with the path to where they are of different kinds.
    fn merge(&mut self, other: Self) -> Result<(), String> {
        match (self, other) {
            (Self::Leaf(leaf), Self::Leaf(other)) if *leaf == other => {}
            (Self::Int(min, max), Self::Int(low, high)) => (*min, *max) = (low.min(*min), high.max(*max)),
            (Self::Enum(variants, _), Self::Enum(mut others, _)) => {
                others.retain(|other| !variants.contains(other));
                variants.extend(others);
            }
            (Self::Option(inner), Self::Option(other)) | (Self::List(inner), Self::List(other)) => {
                inner.merge(*other)?
            }
            (Self::Map(key, inner), Self::Map(other_key, other)) => key.merge(*other_key).and(inner.merge(*other))?,
            (Self::Struct(members), Self::Struct(others)) => merge_members(members, others)?,
            _ => return Err(String::new()),
        }
        Ok(())
    }
}

fn members(fields: &[Field]) -> Vec<Member> {
    let member = |field: &Field| Member {
        name: field.name().into(),
        shape: Shape::of(field.ty()),
        optional: field.is_bulk() || *field.sent_to() != Audience::Everyone,
    };
    fields.iter().filter(|field| *field.sent_to() != Audience::Server).map(member).collect()
}

fn merge_members(members: &mut Vec<Member>, mut others: Vec<Member>) -> Result<(), String> {
    for member in &mut *members {
        let other = others.extract_if(.., |other| other.name == member.name).next();
        member.optional |= other.as_ref().is_none_or(|other| other.optional);
        let merged = other.map_or(Ok(()), |other| member.shape.merge(other.shape));
        merged.map_err(|path| format!(".{}{path}", member.name))?;
    }
    members.extend(others.into_iter().map(|other| Member { optional: true, ..other }));
    Ok(())
}

impl Model {
    pub fn add(&mut self, zone: &str, schema: &Schema) -> Result<(), String> {
        let mut declare = |role, name: &str, fields, reply: Option<&Type>| {
            let (name, members, reply) = (name.into(), members(fields), reply.map(Shape::of));
            self.merge(Declaration { role, name, members, reply, zone: zone.into() })
        };
        for component in schema.components() {
            declare(Role::Component, component.name(), component.fields(), None)?;
        }
        for call in schema.calls() {
            let role = if call.caller() == Caller::Server { Role::ServerCall } else { Role::ClientCall };
            declare(role, call.name(), call.fields(), call.reply_type())?;
        }
        schema.inputs().iter().try_for_each(|input| declare(Role::Input, input.name(), input.fields(), None))
    }

    fn merge(&mut self, new: Declaration) -> Result<(), String> {
        let Some(old) = self.0.iter_mut().find(|old| old.name == new.name && old.role.shares_names_with(new.role))
        else {
            self.0.push(new);
            return Ok(());
        };
        let reply = match (&mut old.reply, new.reply) {
            _ if old.role != new.role => Err(String::new()),
            (Some(reply), Some(other)) => reply.merge(other).map_err(|path| format!(".reply{path}")),
            (None, None) => Ok(()),
            _ => Err(".reply".into()),
        };
        reply.and_then(|()| merge_members(&mut old.members, new.members)).map_err(|path| {
            format!(
                "the zones `{}` and `{}` disagree on what `{}{path}` is: make them agree, or choose one with --zone",
                old.zone, new.zone, old.name
            )
        })
    }

    /// Gives every enum that a client receives this variant, as its fallback.
    pub fn add_fallback(&mut self, name: &str) {
        for Declaration { role, members, reply, .. } in &mut self.0 {
            match role {
                Role::Component | Role::ServerCall => members.iter_mut().for_each(|it| it.shape.add_fallback(name)),
                Role::ClientCall | Role::Input => reply.iter_mut().for_each(|reply| reply.add_fallback(name)),
            }
        }
    }

    pub fn declarations(&self, role: Role) -> impl Iterator<Item = &Declaration> {
        self.0.iter().filter(move |declaration| declaration.role == role)
    }
}
