//! Arithmetic on values, by their types.

use std::f64::consts::{PI, TAU};

use glam::DQuat;

use crate::{Scale, Type, Value};

/// Adds `share` of the way from `from` to `to` onto `base`. With `base` equal to `from`, that interpolates.
///
/// Floats and vectors go in a straight line and stay within their range. Angles and rotations go the shortest way.
/// Structs and options pass it on, and any other value stays as it is.
pub(crate) fn shift(ty: &Type, base: &mut Value, (from, to): (&Value, &Value), share: f64) {
    if share == 0.0 || from == to {
        return;
    }
    let line = |base: &mut [f64], from: &[f64], to: &[f64]| {
        for (((base, from), to), Scale { min, max, .. }) in base.iter_mut().zip(from).zip(to).zip(ty.scales()) {
            // A quantised value can lie up to half a step outside.
            *base = (*base + (to - from) * share).clamp(min.min(*base).min(*to), max.max(*base).max(*to));
        }
    };
    let wrap = |angle: f64| (angle + PI).rem_euclid(TAU) - PI;
    match (ty, base, from, to) {
        (Type::Option(inner), base, ..) => shift(inner, base, (from, to), share),
        (Type::Float(_), Value::Float(base), &Value::Float(from), &Value::Float(to)) => {
            line(std::slice::from_mut(base), &[from], &[to]);
        }
        (_, Value::Vec2(base), Value::Vec2(from), Value::Vec2(to)) => line(base, from, to),
        (_, Value::Vec3(base), Value::Vec3(from), Value::Vec3(to)) => line(base, from, to),
        (Type::Angle(_), Value::Float(base), Value::Float(from), Value::Float(to)) => {
            *base = wrap(*base + wrap(to - from) * share);
        }
        (_, Value::Rotation(base), &Value::Rotation(from), &Value::Rotation(to)) => {
            let turn = (DQuat::from_array(to) * DQuat::from_array(from).conjugate()).normalize();
            let turn = if turn.w < 0.0 { -turn } else { turn };
            *base =
                (DQuat::from_scaled_axis(turn.to_scaled_axis() * share) * DQuat::from_array(*base)).normalize().into();
        }
        (Type::Struct(members), Value::Struct(base), Value::Struct(from), Value::Struct(to)) => {
            for (((member, base), from), to) in members.iter().zip(base).zip(from).zip(to) {
                shift(&member.ty, &mut base.1, (&from.1, &to.1), share);
            }
        }
        _ => {}
    }
}

/// The value `share` of the way from one to another, or past the second if that is above 1. What cannot be blended
/// is that of `from` until then. A field that only `from` has stays as it is.
pub(crate) fn between(ty: &Type, from: Value, to: Option<Value>, share: f64) -> Value {
    let Some(to) = to else { return from };
    let (mut value, share) = if share < 1.0 { (from.clone(), share) } else { (to.clone(), share - 1.0) };
    shift(ty, &mut value, (&from, &to), share);
    value
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Field;

    fn halfway(ty: &Type, from: impl Into<Value>, to: impl Into<Value>) -> Value {
        between(ty, from.into(), Some(to.into()), 0.5)
    }

    #[test]
    fn an_angle_takes_the_shortest_arc() {
        let angle = halfway(&Type::ANGLE, 3.0, -2.8).get::<f64>().unwrap();
        assert!((angle - (0.1 - PI)).abs() < 1e-9, "{angle}");
    }

    #[test]
    fn a_rotation_turns_evenly_whichever_sign_it_has() {
        let (from, to) = (DQuat::from_rotation_y(0.2), DQuat::from_rotation_x(2.0));
        for to in [to, -to] {
            let quarter = between(&Type::ROTATION, from.into(), Some(to.into()), 0.25).get::<DQuat>().unwrap();
            assert!(quarter.angle_between(from.slerp(to, 0.25)) < 1e-6);
        }
    }

    #[test]
    fn what_has_no_in_between_steps() {
        assert_eq!(halfway(&Type::INT, 2, 4), Value::Int(2));
        assert_eq!(halfway(&Type::TEXT, "a", "b"), Value::from("a"));
        let optional = Type::Option(Type::FLOAT.into());
        assert_eq!(halfway(&optional, None::<f64>, 4.0), Value::None);
        assert_eq!(halfway(&optional, 2.0, 4.0), Value::Float(3.0));
    }

    #[test]
    fn extrapolation_stays_within_the_range() {
        let field = Field::of::<f64>("health").range(0.0, 100.0);
        assert_eq!(between(field.ty(), 10.0.into(), Some(2.0.into()), 3.0), Value::Float(0.0));
    }
}
