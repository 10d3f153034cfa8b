//! Arithmetic on values, by their types.

use std::f64::consts::{PI, TAU};

use glam::DQuat;

use crate::schema::{Access, lanes};
use crate::{ComponentType, Scale, Type, Value};

/// Adds `share` of the way from `from` to `to` onto `base`, which are the numbers of a plain type. With `base` equal
/// to `from`, that interpolates.
///
/// Floats and vectors go in a straight line and stay within their range. Angles and rotations go the shortest way.
/// Structs and options pass it on, and any other value stays as it is.
fn shift(ty: &Type, base: &mut [f64], (from, to): (&[f64], &[f64]), share: f64) {
    let wrap = |angle: f64| if (-PI..PI).contains(&angle) { angle } else { (angle + PI).rem_euclid(TAU) - PI };
    match ty {
        Type::Angle(_) => base[0] = wrap(base[0] + wrap(to[0] - from[0]) * share),
        Type::Rotation(_) if from[..4] != to[..4] => {
            let turn = (DQuat::from_slice(to) * DQuat::from_slice(from).conjugate()).normalize();
            let turn = if turn.w < 0.0 { -turn } else { turn };
            let turned = DQuat::from_scaled_axis(turn.to_scaled_axis() * share) * DQuat::from_slice(base);
            turned.normalize().write_to_slice(base);
        }
        Type::Option(inner) if base[0] * from[0] * to[0] != 0.0 => {
            shift(inner, &mut base[1..], (&from[1..], &to[1..]), share);
        }
        Type::Struct(members) => {
            let mut at = 0;
            for member in members {
                shift(&member.ty, &mut base[at..], (&from[at..], &to[at..]), share);
                at += lanes::len(&member.ty);
            }
        }
        _ => {
            for (((base, from), to), Scale { min, max, .. }) in base.iter_mut().zip(from).zip(to).zip(ty.scales()) {
                // A quantised value can lie up to half a step outside.
                let (low, high) = (min.min(*base).min(*to), max.max(*base).max(*to));
                *base = (*base + (to - from) * share).max(low).min(high);
            }
        }
    }
}

/// [Shifts](shift) the numbers of a component by the change between two rows of its lanes. If `access` is given, it
/// leaves the fields of other audiences alone.
pub(crate) fn shift_component(
    component: &ComponentType,
    access: Option<Access>,
    base: &mut [f64],
    (from, to): (&[u32], &[u32]),
    share: f64,
) {
    let plan = &component.plan.0[..];
    if share == 0.0 || from.iter().zip(to).take(plan.len()).all(|(from, to)| from == to) {
        return;
    }
    lanes::with_numbers(plan, from, |from| {
        lanes::with_numbers(plan, to, |to| {
            for (field, plan) in component.fields.iter().zip(&component.plans) {
                if plan.packed.is_none() && plan.is_within(access) {
                    let at = plan.lanes.start;
                    shift(&field.ty, &mut base[at..], (&from[at..], &to[at..]), share);
                }
            }
        });
    });
}

/// [Shifts](shift) a value of any type, such as a struct that has both a string and a float.
pub(crate) fn shift_value(ty: &Type, base: &mut Value, (from, to): (&Value, &Value), share: f64) {
    match (ty, base, from, to) {
        (_, _, Value::None, _) | (_, _, _, Value::None) | (_, Value::None, ..) => {}
        _ if share == 0.0 || from == to => {}
        (Type::Option(inner), base, ..) => shift_value(inner, base, (from, to), share),
        (Type::Struct(members), Value::Struct(base), Value::Struct(from), Value::Struct(to)) => {
            for (((member, base), from), to) in members.iter().zip(base).zip(from).zip(to) {
                shift_value(&member.ty, &mut base.1, (&from.1, &to.1), share);
            }
        }
        _ if !ty.is_plain() => {}
        (_, base, ..) => {
            let mut numbers = [0.0; 4];
            if lanes::flatten(ty, base, &mut numbers).is_ok() {
                shift_by_values(ty, &mut numbers, (from, to), share);
                *base = lanes::inflate(ty, &numbers);
            }
        }
    }
}

/// [Shifts](shift) the numbers of a plain type by the change between two of its values.
pub(crate) fn shift_by_values(ty: &Type, base: &mut [f64], values: (&Value, &Value), share: f64) {
    lanes::with_scratch(base.len(), |from| {
        lanes::with_scratch(base.len(), |to| {
            if lanes::flatten(ty, values.0, from).is_ok() && lanes::flatten(ty, values.1, to).is_ok() {
                shift(ty, base, (from, to), share);
            }
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Field;

    /// The value `share` of the way from one to another. A plain type's must be the same by its numbers.
    fn between(ty: &Type, from: Value, to: Value, share: f64) -> Value {
        let mut value = from.clone();
        shift_value(ty, &mut value, (&from, &to), share);
        if ty.is_plain() {
            let [mut base, from, to] = [&from, &from, &to].map(|value| {
                let mut numbers = [0.0; 4];
                lanes::flatten(ty, value, &mut numbers).map(|()| numbers).unwrap()
            });
            shift(ty, &mut base, (&from, &to), share);
            assert_eq!(lanes::inflate(ty, &base), value);
        }
        value
    }

    fn halfway(ty: &Type, from: impl Into<Value>, to: impl Into<Value>) -> Value {
        between(ty, from.into(), to.into(), 0.5)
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
            let quarter = between(&Type::ROTATION, from.into(), to.into(), 0.25).get::<DQuat>().unwrap();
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
        assert_eq!(between(field.ty(), 10.0.into(), 2.0.into(), 3.0), Value::Float(0.0));
    }
}
