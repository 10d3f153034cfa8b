//! `test.equal` and `test.near`.

use mlua::Value;
use worldcast::glam::Vec3;
use worldcast_systems::Fault as DataFault;

use crate::data::{Rotation, entries};
use crate::fault::Result;
use crate::limits::MAX_NESTING;

/// Fails with the first difference that is larger than `within`.
pub(super) fn require(actual: &Value, wanted: &Value, within: f64) -> Result {
    Ok(compare(actual, wanted, within, MAX_NESTING)?)
}

pub(super) fn compare(actual: &Value, wanted: &Value, within: f64, levels: usize) -> Result<(), DataFault> {
    if let (Value::Table(got), Value::Table(want)) = (actual, wanted) {
        let levels = levels.checked_sub(1).ok_or_else(|| DataFault::new("the tables nest too deeply to compare"))?;
        let extra =
            entries(got)?.into_iter().filter(|entry| want.raw_get(&entry.0).is_ok_and(|value: Value| value.is_nil()));
        for (key, _) in entries(want)?.into_iter().chain(extra) {
            let [got, want] = [got, want].map(|table| table.raw_get(&key).unwrap_or_default());
            compare(&got, &want, within, levels).map_err(|fault| match key.as_usize() {
                Some(index @ 1..) => fault.at(index - 1),
                _ => fault.inside(&key.to_string().unwrap_or_default()),
            })?;
        }
        return Ok(());
    }
    match actual.equals(wanted).unwrap_or(false) || distance(actual, wanted).is_some_and(|distance| distance <= within)
    {
        true => Ok(()),
        false if within > 0.0 => {
            Err(DataFault::new(format!("expected {} within {within}, but got {}", show(wanted), show(actual))))
        }
        false => Err(DataFault::new(format!("expected {}, but got {}", show(wanted), show(actual)))),
    }
}

fn distance(a: &Value, b: &Value) -> Option<f64> {
    let number = |value: &Value| value.as_f64().or(value.as_i64().map(|whole| whole as f64));
    let vector = |value: &Value| value.as_vector().map(|v| Vec3::new(v.x(), v.y(), v.z()));
    match (a, b) {
        (Value::Vector(_), _) => Some(vector(a)?.distance(vector(b)?).into()),
        (Value::UserData(_), _) => Some(Rotation::of(a)?.0.angle_between(Rotation::of(b)?.0).into()),
        (Value::Buffer(a), Value::Buffer(b)) => (a.to_vec() == b.to_vec()).then_some(0.0),
        _ => Some((number(a)? - number(b)?).abs()),
    }
}

fn show(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{:?}", text.to_string_lossy()),
        Value::Table(_) => "a table".into(),
        other => other.to_string().unwrap_or_default(),
    }
}
