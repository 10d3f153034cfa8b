//! The closed set of types, and the fields that are declared with them.

use std::sync::Arc;

use super::Data;
use crate::limits::{MAX_INT, MAX_INTERNED_BYTES, MAX_VALUE_BYTES};

/// The range and precision of one float.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scale {
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) precision: f64,
}

impl Scale {
    /// Any finite `f32`, sent in full.
    pub const EXACT: Self = Self { min: f32::MIN as f64, max: f32::MAX as f64, precision: 0.0 };

    /// The smallest value.
    pub fn min(&self) -> f64 {
        self.min
    }

    /// The largest value.
    pub fn max(&self) -> f64 {
        self.max
    }

    /// The step between values, unless they are sent as full `f32`s.
    pub fn precision(&self) -> Option<f64> {
        (self.precision != 0.0).then_some(self.precision)
    }
}

/// What becomes of an entity when one that it requires despawns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnDespawn {
    /// It despawns too.
    Despawn,
    /// It lives on without the link. In a list or a map, the element is removed.
    Detach,
}

/// How firmly a reference holds its target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strength {
    /// Weak in a component or a reply, required in a call. A built schema never holds this.
    Unstated,
    /// It reads as absent while the client does not hold the target.
    Weak,
    /// The client holds the target whenever it holds the reference.
    Required(OnDespawn),
}

/// The type of a field. Start from a constant or from [`Data::data_type`], and refine it through [`Field`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Type {
    /// True or false.
    Bool,
    /// An integer from the first number to the second.
    Int(i64, i64),
    /// A number.
    Float(Scale),
    /// Two numbers.
    Vec2([Scale; 2]),
    /// Three numbers.
    Vec3([Scale; 3]),
    /// Radians, in this many bits to the turn. Clients read it from -π up to π.
    Angle(u8),
    /// A unit quaternion, with this many bits for each of its three smallest parts.
    Rotation(u8),
    /// One of these names.
    Enum(Vec<Arc<str>>),
    /// One of these names, and the one among them that a client reads for any variant that only the server has.
    /// A built schema holds an [`Enum`](Self::Enum) in its place.
    EnumWithFallback(Vec<Arc<str>>, Arc<str>),
    /// A string of at most this many bytes.
    Text(usize),
    /// A string of at most this many bytes that crosses the wire once for each client.
    Interned(usize),
    /// At most this many bytes.
    Bytes(usize),
    /// An entity, or none.
    Ref(Strength),
    /// A value, or none.
    Option(Box<Type>),
    /// Named members.
    Struct(Vec<Field>),
    /// Values in order. As a field of a component, it sends its edits.
    List(Box<Type>),
    /// Values by a key that is a bool, an integer, an enum or a string. As a field, it sends its edits.
    Map(Box<Type>, Box<Type>),
}

impl Type {
    /// Any integer that JavaScript holds exactly.
    pub const INT: Self = Self::Int(-MAX_INT, MAX_INT);
    /// Any finite `f32`.
    pub const FLOAT: Self = Self::Float(Scale::EXACT);
    /// Two `f32`s.
    pub const VEC2: Self = Self::Vec2([Scale::EXACT; 2]);
    /// Three `f32`s.
    pub const VEC3: Self = Self::Vec3([Scale::EXACT; 3]);
    /// An angle to a tenth of a degree.
    pub const ANGLE: Self = Self::Angle(12);
    /// A rotation to about a tenth of a degree.
    pub const ROTATION: Self = Self::Rotation(11);
    /// A string.
    pub const TEXT: Self = Self::Text(MAX_VALUE_BYTES);
    /// Some bytes.
    pub const BYTES: Self = Self::Bytes(MAX_VALUE_BYTES);
    /// A reference to an entity.
    pub const REF: Self = Self::Ref(Strength::Unstated);

    /// What a container holds, or else the type itself.
    fn innermost(&mut self) -> &mut Self {
        match self {
            Self::Option(inner) | Self::List(inner) | Self::Map(_, inner) => inner.innermost(),
            other => other,
        }
    }

    pub(crate) fn scales(&self) -> &[Scale] {
        match self {
            Self::Float(scale) => std::slice::from_ref(scale),
            Self::Vec2(scales) => scales,
            Self::Vec3(scales) => scales,
            _ => &[],
        }
    }

    fn scales_mut(&mut self) -> &mut [Scale] {
        match self {
            Self::Float(scale) => std::slice::from_mut(scale),
            Self::Vec2(scales) => scales,
            Self::Vec3(scales) => scales,
            _ => &mut [],
        }
    }

    /// Whether `test` holds for this type or for one inside it.
    pub(crate) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Option(inner) | Self::List(inner) => inner.any(test),
                Self::Map(key, value) => key.any(test) || value.any(test),
                Self::Struct(members) => members.iter().any(|member| member.ty.any(test)),
                _ => false,
            }
    }

    /// Whether a Rust type that stands for `other` can stand for this too.
    pub(crate) fn is_refinement_of(&self, other: &Self) -> bool {
        use Type::*;
        match (self, other) {
            (Option(new), Option(old)) | (List(new), List(old)) => new.is_refinement_of(old),
            (Map(key, new), Map(old_key, old)) => key == old_key && new.is_refinement_of(old),
            (Int(min, max), Int(low, high)) => min >= low && max <= high,
            (Angle(_), Float(_)) | (Interned(_), Text(_)) => true,
            (EnumWithFallback(new, _), Enum(old) | EnumWithFallback(old, _)) => new == old,
            (Enum(_) | Struct(_), _) => self == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// Whether its values are a fixed row of numbers.
    pub(crate) fn is_plain(&self) -> bool {
        use Type::*;
        !self.any(&|ty| matches!(ty, Text(_) | Interned(_) | Bytes(_) | Ref(_) | List(_) | Map(..)))
    }

    /// The type of each member of a plain struct and where its numbers start, if it has exactly these members.
    #[doc(hidden)]
    #[inline(always)]
    pub fn members_named<const N: usize>(&self, names: [&str; N]) -> Option<[(&Self, usize); N]> {
        let Self::Struct(members) = self else { return None };
        let (members, mut found, mut start) = (<&[Field; N]>::try_from(&members[..]).ok()?, [(self, 0); N], 0);
        for at in 0..N {
            found[at] = (members[at].name() == names[at]).then_some((&members[at].ty, start))?;
            start += if at + 1 < N { super::lanes::len(&members[at].ty) } else { 0 };
        }
        Some(found)
    }

    /// A word for messages.
    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Self::Bool => "a bool",
            Self::Int(..) => "an integer",
            Self::Float(_) => "a float",
            Self::Vec2(_) => "a 2D vector",
            Self::Vec3(_) => "a 3D vector",
            Self::Angle(_) => "an angle",
            Self::Rotation(_) => "a rotation",
            Self::Enum(_) | Self::EnumWithFallback(..) => "an enum",
            Self::Text(_) | Self::Interned(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::Ref(_) => "an entity",
            Self::Option(_) => "an option",
            Self::Struct(_) => "a struct",
            Self::List(_) => "a list",
            Self::Map(..) => "a map",
        }
    }
}

/// Who is sent a field, among the clients that hold its entity.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// All of them.
    #[default]
    Everyone,
    /// The entity's owner.
    Owner,
    /// All but the entity's owner.
    Others,
    /// The group of this name, unless the entity [binds](crate::Server::bind_audience) the name to another.
    Group(Arc<str>),
    /// Nobody.
    Server,
}

/// A named value in a component, a call or a struct.
///
/// Each refinement applies to what an option, list or map holds. One that does not suit the type is
/// reported when the schema is built.
#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    pub(crate) name: Arc<str>,
    pub(crate) ty: Type,
    pub(crate) audience: Audience,
    pub(crate) position: bool,
    pub(crate) bulk: bool,
    pub(crate) fault: Option<String>,
}

impl Field {
    /// A field that everyone is sent.
    pub fn new(name: &str, ty: Type) -> Self {
        Self { name: name.into(), ty, audience: Audience::Everyone, position: false, bulk: false, fault: None }
    }

    /// A field with the type of a Rust value.
    pub fn of<T: Data>(name: &str) -> Self {
        Self::new(name, T::data_type())
    }

    fn refine(mut self, what: &str, apply: impl FnOnce(&mut Type) -> bool) -> Self {
        let ty = self.ty.innermost();
        if !apply(ty) {
            self.fault.get_or_insert(format!("this `{what}` does not suit {}", ty.noun()));
        }
        self
    }

    /// Limits an integer, a float or every axis of a vector. Both ends are included.
    pub fn range(self, min: f64, max: f64) -> Self {
        self.refine("range", |ty| match ty {
            Type::Int(low, high) => {
                let suits = min.fract() == 0.0 && max.fract() == 0.0 && min >= *low as f64 && max <= *high as f64;
                (*low, *high) = (min as i64, max as i64);
                suits
            }
            _ => {
                ty.scales_mut().iter_mut().for_each(|scale| (scale.min, scale.max) = (min, max));
                !ty.scales().is_empty()
            }
        })
    }

    /// Limits each axis of a vector separately.
    pub fn bounds<const N: usize>(self, min: [f64; N], max: [f64; N]) -> Self {
        self.refine("bounds", |ty| {
            for (scale, (min, max)) in ty.scales_mut().iter_mut().zip(min.into_iter().zip(max)) {
                (scale.min, scale.max) = (min, max);
            }
            ty.scales().len() == N
        })
    }

    /// Rounds a float or a vector to multiples of `step`. It needs a range.
    pub fn precision(self, step: f64) -> Self {
        self.refine("precision", |ty| {
            ty.scales_mut().iter_mut().for_each(|scale| scale.precision = step);
            !ty.scales().is_empty() && step > 0.0
        })
    }

    /// Makes a float an angle in radians, which wraps around.
    pub fn angle(self) -> Self {
        self.refine("angle", |ty| {
            let suits = *ty == Type::FLOAT;
            if suits {
                *ty = Type::ANGLE;
            }
            suits
        })
    }

    /// Sets the precision of an angle or a rotation.
    pub fn bits(self, count: u8) -> Self {
        self.refine("bits", |ty| match ty {
            Type::Angle(bits) | Type::Rotation(bits) => {
                *bits = count;
                true
            }
            _ => false,
        })
    }

    /// Limits the bytes of a string or of a byte array.
    pub fn max_len(self, bytes: usize) -> Self {
        self.refine("max_len", |ty| match ty {
            Type::Text(most) | Type::Interned(most) | Type::Bytes(most) => {
                *most = bytes;
                true
            }
            _ => false,
        })
    }

    /// Sends each different string once to each client, as suits asset paths.
    pub fn interned(self) -> Self {
        self.refine("interned", |ty| match *ty {
            Type::Text(most) => {
                *ty = Type::Interned(most.min(MAX_INTERNED_BYTES));
                true
            }
            _ => false,
        })
    }

    /// Has a client read this variant of an enum for any that only the server has, rather than be refused.
    /// For a map's key or a reply, use [`Type::EnumWithFallback`].
    pub fn fallback(self, variant: &str) -> Self {
        self.refine("fallback", |ty| match ty {
            Type::Enum(variants) | Type::EnumWithFallback(variants, _) => {
                *ty = Type::EnumWithFallback(std::mem::take(variants), variant.into());
                true
            }
            _ => false,
        })
    }

    fn strength(self, what: &str, strength: Strength) -> Self {
        self.refine(what, |ty| match ty {
            Type::Ref(old) => {
                *old = strength;
                true
            }
            _ => false,
        })
    }

    /// Makes a reference bring its target along.
    pub fn required(self, on_despawn: OnDespawn) -> Self {
        self.strength("required", Strength::Required(on_despawn))
    }

    /// Lets a call run without the entity that this reference names.
    pub fn weak(self) -> Self {
        self.strength("weak", Strength::Weak)
    }

    /// Chooses who is sent this field of a component.
    pub fn audience(self, audience: Audience) -> Self {
        Self { audience, ..self }
    }

    /// Makes this vector the entity's place in the world, for views and queries.
    pub fn position(self) -> Self {
        Self { position: true, ..self }
    }

    /// Lets this string, byte array or collection arrive after the rest of its entity, so that it holds nothing up.
    pub fn bulk(self) -> Self {
        Self { bulk: true, ..self }
    }

    /// Its name.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its type.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Who is sent it.
    pub fn sent_to(&self) -> &Audience {
        &self.audience
    }

    /// Whether it is the entity's place in the world.
    pub fn is_position(&self) -> bool {
        self.position
    }

    /// Whether it arrives on its own schedule.
    pub fn is_bulk(&self) -> bool {
        self.bulk
    }
}
