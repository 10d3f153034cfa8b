//! Rotations as Luau values, and `@worldcast/rotation`.

use mlua::{FromLua, IntoLua, Lua, MetaMethod, Table, UserData, UserDataFields, UserDataMethods, Value};
use serde::{Deserialize, Deserializer};
use worldcast::glam::{EulerRot, Quat, Vec3};

use super::{Luau, Plain, Vector, expected};
use crate::fault::{Result, raise, unknown};
use crate::sandbox::Exports;
use crate::world::Axis;

/// A unit quaternion.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Rotation(pub Quat);

impl Rotation {
    pub fn of(value: &Value) -> Option<Self> {
        value.as_userdata()?.borrow().ok().map(|rotation| *rotation)
    }

    fn checked(quaternion: Quat) -> Result<Self> {
        let unit = quaternion.normalize();
        if unit.is_finite() { Ok(Self(unit)) } else { Err("a rotation needs finite numbers, not all zero".into()) }
    }
}

impl FromLua for Rotation {
    fn from_lua(value: Value, _: &Lua) -> mlua::Result<Self> {
        Self::of(&value).ok_or_else(|| raise(expected("a rotation", &value)))
    }
}

impl<'de> Deserialize<'de> for Rotation {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        Luau::pick(reader, "a rotation", Self::of)
    }
}

impl UserData for Rotation {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        for (at, name) in ["x", "y", "z", "w"].into_iter().enumerate() {
            fields.add_field_method_get(name, move |_, this| Ok(this.0.to_array()[at]));
        }
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("inverse", |_, this, ()| Ok(Self(this.0.inverse())));
        methods.add_method("angle_to", |_, this, other: Self| Ok(this.0.angle_between(other.0)));
        methods.add_method("slerp", |_, this, (to, share): (Self, f32)| {
            Self::checked(this.0.slerp(to.0, share)).map_err(raise)
        });
        methods.add_meta_function(MetaMethod::Mul, |lua, (this, other): (Self, Value)| match Self::of(&other) {
            Some(other) => Self((this.0 * other.0).normalize()).into_lua(lua),
            None => Vector(this.0 * Vector::from_lua(other, lua)?.0).into_lua(lua),
        });
        methods.add_meta_method(MetaMethod::Eq, |_, this, other: Self| Ok(this.0 == other.0 || this.0 == -other.0));
        methods.add_meta_method(MetaMethod::ToString, |_, Self(q), ()| {
            Ok(format!("rotation({}, {}, {}, {})", q.x, q.y, q.z, q.w))
        });
        methods.add_meta_method(MetaMethod::Index, |_, _, name: String| -> mlua::Result<()> {
            Err(raise(unknown("member", &name, ["x", "y", "z", "w", "inverse", "angle_to", "slerp"])))
        });
    }
}

fn direction(vector: Vector) -> Result<Vec3> {
    Ok(vector.0.try_normalize().ok_or("a direction needs a finite vector that is not zero")?)
}

pub(crate) fn module(lua: &Lua) -> Result<Table> {
    let exports = Exports::new(lua)?;
    exports.value("identity", Rotation(Quat::IDENTITY))?;
    exports.function("create", |_, (x, y, z, w)| Rotation::checked(Quat::from_xyzw(x, y, z, w)))?;
    exports.function("about", |_, (axis, angle)| Rotation::checked(Quat::from_axis_angle(direction(axis)?, angle)))?;
    exports.function(
        "from_angles",
        |_, (yaw, pitch, roll, Plain(up)): (f32, Option<f32>, Option<f32>, Plain<Option<Axis>>)| {
            let order = if up == Some(Axis::Z) { EulerRot::ZXY } else { EulerRot::YXZ };
            // Forwards is -z where y is up, and y where z is. A roll turns about the axis that points backwards.
            let roll = roll.unwrap_or(0.0) * if up == Some(Axis::Z) { -1.0 } else { 1.0 };
            Rotation::checked(Quat::from_euler(order, yaw, pitch.unwrap_or(0.0), roll))
        },
    )?;
    exports.function("between", |_, (from, to)| {
        Rotation::checked(Quat::from_rotation_arc(direction(from)?, direction(to)?))
    })?;
    exports.finish("rotation", &[])
}
