//! Rust types as schema types.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3, Quat, Vec2, Vec3};

use super::{CallType, Field, FieldReader, FieldWriter, Type, Value, lanes};
use crate::limits::MAX_INT;
use crate::{Entity, Outgoing, Result};

/// A Rust type that can be a field. Derive it for a struct, or for an enum whose variants have no fields.
pub trait Data: Sized {
    /// Its type before any refinement.
    fn data_type() -> Type;

    /// Its value.
    fn to_value(&self) -> Value;

    /// Reads a value, or fails if that is of another kind. [`Value::None`] must give the type's zero, since
    /// it stands for a field that the client was not sent.
    fn from_value(value: &Value) -> Option<Self>;

    /// Writes it at the start of the numbers of the plain type `ty`. Types override this to do without a [`Value`].
    /// After `false`, the caller goes through [`to_value`](Self::to_value), which matches by name and words errors.
    #[doc(hidden)]
    fn write_numbers(&self, ty: &Type, numbers: &mut [f64]) -> bool {
        lanes::flatten(ty, &self.to_value(), numbers).is_ok()
    }

    /// The inverse of `write_numbers`. After `None`, the caller goes through [`from_value`](Self::from_value).
    #[doc(hidden)]
    fn read_numbers(ty: &Type, numbers: &[f64]) -> Option<Self> {
        Self::from_value(&lanes::inflate(ty, numbers))
    }
}

/// A struct that entities can have. Only `#[derive(Component)]` implements it.
pub trait Component: Sized + 'static {
    /// Its name in the schema.
    const NAME: &'static str;

    #[doc(hidden)]
    const FIELD_NAMES: &'static [&'static str];

    /// Its fields.
    fn fields() -> Vec<Field>;

    #[doc(hidden)]
    fn write(&self, writer: &mut FieldWriter<'_>) -> Result<()>;

    /// Its values, as a [`Value::Struct`].
    fn members(&self) -> Value;

    #[doc(hidden)]
    fn read(reader: &FieldReader<'_>) -> Option<Self>;
}

/// The arguments of a remote call. Get it with `#[derive(Call)]`.
pub trait Call: Data {
    /// Its name in the schema.
    const NAME: &'static str;

    /// Its declaration.
    fn call_type() -> CallType;

    /// The call, to be made on `entity`.
    fn on(&self, entity: Entity) -> Outgoing {
        self.on_zone().on(entity)
    }

    /// The call, to be made on the zone as a whole.
    fn on_zone(&self) -> Outgoing {
        Outgoing::new(Self::NAME, self.to_value())
    }
}

/// Implements [`Data`] for a type that is a row of numbers.
macro_rules! numeric {
    (
        $rust:ty, $ty:expr, $zero:expr, |$this:ident| $value:expr, $from:pat => $read:expr,
        $kind:pat => $numbers:expr, |$row:ident| $of_row:expr
    ) => {
        impl Data for $rust {
            fn data_type() -> Type {
                $ty
            }

            fn to_value(&self) -> Value {
                let $this = *self;
                $value
            }

            fn from_value(value: &Value) -> Option<Self> {
                match *value {
                    Value::None => Some($zero),
                    $from => $read,
                    _ => None,
                }
            }

            #[inline(always)]
            fn write_numbers(&self, ty: &Type, numbers: &mut [f64]) -> bool {
                let $this = *self;
                let row = $numbers;
                matches!(ty, $kind).then(|| numbers[..row.len()].copy_from_slice(&row)).is_some()
            }

            #[inline(always)]
            fn read_numbers(ty: &Type, $row: &[f64]) -> Option<Self> {
                if matches!(ty, $kind) { $of_row } else { None }
            }
        }
    };
}

macro_rules! integers {
    ($($rust:ty)*) => {$(
        numeric!(
            $rust,
            Type::Int((<$rust>::MIN as i128).max((-MAX_INT).into()) as i64, (<$rust>::MAX as i128).min(MAX_INT.into()) as i64),
            0,
            |v| Value::Int((v as i128).min(i64::MAX.into()) as i64),
            Value::Int(v) => Self::try_from(v).ok(),
            Type::Int(..) => [v as f64],
            |row| Self::try_from(row[0] as i64).ok()
        );
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64);
numeric!(bool, Type::Bool, false, |v| Value::Bool(v), Value::Bool(v) => Some(v),
    Type::Bool => [u8::from(v).into()], |row| Some(row[0] != 0.0));
numeric!(f32, Type::FLOAT, 0.0, |v| Value::Float(v.into()), Value::Float(v) => Some(v as f32),
    Type::Float(_) | Type::Angle(_) => [v.into()], |row| Some(row[0] as f32));
numeric!(f64, Type::FLOAT, 0.0, |v| Value::Float(v), Value::Float(v) => Some(v),
    Type::Float(_) | Type::Angle(_) => [v], |row| Some(row[0]));

/// Implements [`Data`] for a vector or a quaternion of `$len` parts of `$part`.
macro_rules! vectors {
    ($($rust:ty: $ty:ident $variant:ident [$part:ty; $len:literal] $make:expr;)*) => {$(
        numeric!(
            $rust,
            Type::$ty,
            Self::default(),
            |v| Value::$variant(<[$part; $len]>::from(v).map(f64::from)),
            Value::$variant(parts) => Some($make(parts.map(|part| part as $part))),
            Type::$variant(_) => <[$part; $len]>::from(v).map(f64::from),
            |row| row.first_chunk::<$len>().map(|parts| $make(parts.map(|part| part as $part)))
        );
    )*};
}

vectors! {
    [f32; 2]: VEC2 Vec2 [f32; 2] Self::from;
    [f64; 2]: VEC2 Vec2 [f64; 2] Self::from;
    [f32; 3]: VEC3 Vec3 [f32; 3] Self::from;
    [f64; 3]: VEC3 Vec3 [f64; 3] Self::from;
    Vec2: VEC2 Vec2 [f32; 2] Self::from;
    DVec2: VEC2 Vec2 [f64; 2] Self::from;
    Vec3: VEC3 Vec3 [f32; 3] Self::from;
    DVec3: VEC3 Vec3 [f64; 3] Self::from;
    Quat: ROTATION Rotation [f32; 4] Self::from_array;
    DQuat: ROTATION Rotation [f64; 4] Self::from_array;
}

/// A byte array. A `Vec<u8>` is a list of numbers instead, which sends its edits.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

/// Implements [`Data`] for a type whose value has a variant of its own.
macro_rules! single {
    ($([$($bounds:tt)*] $rust:ty, $ty:expr, $zero:expr, $variant:ident, |$this:ident| $to:expr, |$inner:ident| $from:expr;)*) => {$(
        impl<$($bounds)*> Data for $rust {
            fn data_type() -> Type {
                $ty
            }

            fn to_value(&self) -> Value {
                let $this = self;
                Value::$variant($to)
            }

            fn from_value(value: &Value) -> Option<Self> {
                match value {
                    Value::None => Some($zero),
                    Value::$variant($inner) => $from,
                    _ => None,
                }
            }
        }
    )*};
}

single! {
    [] String, Type::TEXT, Self::new(), Text, |text| text.as_str().into(), |text| Some(text.to_string());
    [] Arc<str>, Type::TEXT, Self::default(), Text, |text| text.clone(), |text| Some(text.clone());
    [] Bytes, Type::BYTES, Self::default(), Bytes, |bytes| bytes.0[..].into(), |bytes| Some(Self(bytes.to_vec()));
    [] Entity, Type::REF, Self::ABSENT, Entity, |entity| *entity, |entity| Some(*entity);
    [T: Data] Vec<T>, Type::List(T::data_type().into()), Self::new(), List,
        |items| items.iter().map(T::to_value).collect(), |items| items.iter().map(T::from_value).collect();
    [K: Data + Ord, V: Data] BTreeMap<K, V>, map_type::<K, V>(), Self::new(), Map,
        |map| map.iter().map(to_entry).collect(), |entries| entries.iter().rev().map(from_entry).collect();
    [K: Data + Eq + Hash, V: Data, S: BuildHasher + Default] HashMap<K, V, S>, map_type::<K, V>(), Self::default(), Map,
        |map| map.iter().map(to_entry).collect(), |entries| entries.iter().rev().map(from_entry).collect();
}

fn map_type<K: Data, V: Data>() -> Type {
    Type::Map(K::data_type().into(), V::data_type().into())
}

fn to_entry<K: Data, V: Data>((key, value): (&K, &V)) -> (Value, Value) {
    (key.to_value(), value.to_value())
}

/// Keys that read as one fallback collide. Maps collect their entries in reverse, so that the first stays.
fn from_entry<K: Data, V: Data>((key, value): &(Value, Value)) -> Option<(K, V)> {
    K::from_value(key).zip(V::from_value(value))
}

impl<T: Data> Data for Option<T> {
    fn data_type() -> Type {
        Type::Option(T::data_type().into())
    }

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::None, T::to_value)
    }

    fn from_value(value: &Value) -> Option<Self> {
        if *value == Value::None { Some(None) } else { T::from_value(value).map(Some) }
    }

    fn write_numbers(&self, ty: &Type, numbers: &mut [f64]) -> bool {
        let Type::Option(inner) = ty else { return false };
        numbers[0] = u8::from(self.is_some()).into();
        self.as_ref().is_none_or(|value| value.write_numbers(inner, &mut numbers[1..]))
    }

    fn read_numbers(ty: &Type, numbers: &[f64]) -> Option<Self> {
        let Type::Option(inner) = ty else { return None };
        if numbers[0] == 0.0 { Some(None) } else { T::read_numbers(inner, &numbers[1..]).map(Some) }
    }
}
