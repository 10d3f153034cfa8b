//! Checks of the values that a designer writes, each under its key.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use worldcast::limits::MAX_NAME_BYTES;
use worldcast::sim::Rng;

use crate::Fault;

/// The longest time in a setting: a year.
const MAX_SECONDS: f64 = 366.0 * 86_400.0;
/// The largest distance or coordinate in a setting.
pub(crate) const MAX_DISTANCE: f32 = 1e7;
pub(crate) const WEIGHTS: RangeInclusive<f64> = 0.0..=1e9;

pub(crate) type Checked = Result<(), Fault>;

pub(crate) fn require(holds: bool, key: &str, problem: impl Display) -> Checked {
    field(key, ensure(holds, problem))
}

pub(crate) fn within<T: PartialOrd + Display>(key: &str, value: T, range: RangeInclusive<T>) -> Checked {
    require(range.contains(&value), key, format_args!("must be from {} to {}, not {value}", range.start(), range.end()))
}

/// Checks the length of a list or a map.
pub(crate) fn count(key: &str, len: usize, range: RangeInclusive<usize>) -> Checked {
    let (min, max) = (range.start(), range.end());
    require(range.contains(&len), key, format_args!("must have from {min} to {max} entries, not {len}"))
}

/// Checks the length of a list, and then each entry.
pub(crate) fn each<T>(
    key: &str,
    list: &[T],
    len: RangeInclusive<usize>,
    mut check: impl FnMut(&T) -> Checked,
) -> Checked {
    count(key, list.len(), len)?;
    list.iter().enumerate().try_for_each(|(at, entry)| check(entry).map_err(|fault| fault.at(at).inside(key)))
}

/// Checks each name in a map, and its value.
pub(crate) fn each_named<T>(
    key: &str,
    map: &BTreeMap<String, T>,
    mut check: impl FnMut(&str, &T) -> Checked,
) -> Checked {
    field(key, map.iter().try_for_each(|(key, value)| name(key, key).and_then(|()| field(key, check(key, value)))))
}

/// Checks a list of different names, and then each of them.
pub(crate) fn each_name(
    key: &str,
    names: &[String],
    len: RangeInclusive<usize>,
    check: impl Fn(&str) -> Checked,
) -> Checked {
    let mut seen = BTreeSet::new();
    each(key, names, len, |name| {
        ensure(seen.insert(name.clone()), format_args!("`{name}` is listed twice")).and_then(|()| check(name))
    })
}

/// Like [`require`], for a fault in the value at hand.
pub(crate) fn ensure(holds: bool, problem: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(Fault::new(problem.to_string())) }
}

/// Says which key a fault is under.
pub(crate) fn field<T>(key: &str, checked: Result<T, Fault>) -> Result<T, Fault> {
    checked.map_err(|fault| fault.inside(key))
}

/// The `what` with this name.
pub(crate) fn find<'a, T>(what: &str, name: &str, known: &'a BTreeMap<String, T>) -> Result<&'a T, Fault> {
    known.get(name).ok_or_else(|| Fault::unknown(what, name, known.keys()))
}

/// The default of a weight or a count.
pub(crate) fn one<T: From<u8>>() -> T {
    T::from(1)
}

pub(crate) fn seconds(key: &str, seconds: impl Into<Option<f64>>) -> Checked {
    within(key, seconds.into().unwrap_or(0.0), 0.0..=MAX_SECONDS)
}

/// The time some [checked](seconds) seconds after `now`.
pub(crate) fn after(now: Duration, seconds: f64) -> Duration {
    now.saturating_add(Duration::from_secs_f64(seconds))
}

pub(crate) fn distance(key: &str, distance: impl Into<Option<f32>>) -> Checked {
    within(key, distance.into().unwrap_or(0.0), 0.0..=MAX_DISTANCE)
}

pub(crate) fn point(point: &[f32; 3]) -> Checked {
    let fits = point.iter().all(|part| part.abs() <= MAX_DISTANCE);
    fits.then_some(()).ok_or_else(|| Fault::new(format!("{point:?} is not within {MAX_DISTANCE} of the origin")))
}

pub(crate) fn name(key: &str, name: &str) -> Checked {
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len());
    require(fits, key, format_args!("must have from 1 to {MAX_NAME_BYTES} bytes, not {}", name.len()))
}

pub(crate) fn weight(weight: f64) -> Checked {
    within("weight", weight, WEIGHTS)
}

/// Checks that there is something to [`pick`].
pub(crate) fn any_weight(key: &str, mut weights: impl Iterator<Item = f64>) -> Checked {
    require(weights.any(|weight| weight > 0.0), key, "needs an entry whose weight is above 0")
}

/// Draws one of `choices` by weight, unless none has any.
pub(crate) fn pick<T>(rng: &mut Rng, choices: impl Iterator<Item = (T, f64)> + Clone) -> Option<T> {
    let mut left = rng.unit() * choices.clone().map(|choice| choice.1).sum::<f64>();
    let mut picked = None;
    for (choice, weight) in choices.filter(|choice| choice.1 > 0.0) {
        (picked, left) = (Some(choice), left - weight);
        if left < 0.0 {
            break;
        }
    }
    picked
}

/// Like [`pick`], and takes the choice out.
pub(crate) fn pick_out<T>(rng: &mut Rng, choices: &mut Vec<(T, f64)>) -> Option<T> {
    let at = pick(rng, choices.iter().map(|choice| choice.1).enumerate())?;
    Some(choices.swap_remove(at).0)
}

/// For a command that is given unsound data.
pub(crate) fn invalid(fault: Fault) -> worldcast::Error {
    worldcast::Error::Invalid(fault.to_string())
}
