//! The rate at which a trace was recorded, from times that have gaps and were rounded.

use super::DEFAULT_RATE_HZ;
use super::rows::MICROS_PER_SECOND;

/// The least that a rate may be moved to make it round, as a share of it. It keeps 29.97 apart from 30.
const MIN_TOLERANCE: f64 = 0.0005;
/// The most, however short the trace and coarse its times.
const MAX_TOLERANCE: f64 = 0.05;
/// Rates are tried as multiples of these, in hundredths of a hertz, roundest first.
const GRIDS: [f64; 5] = [1000.0, 500.0, 100.0, 10.0, 1.0];

/// `times` are distinct, ascending microseconds.
pub fn estimate(times: &[i64]) -> f64 {
    let steps: Vec<i64> = times.array_windows().map(|[earlier, later]| later - earlier).collect();
    if steps.is_empty() {
        return DEFAULT_RATE_HZ;
    }
    let median = *steps.clone().select_nth_unstable((steps.len() - 1) / 2).1;
    // Rounding moves a step by up to half, as in 0.02, 0.01, 0.02 for 60 Hz. A missing frame doubles it.
    let is_regular = |step: &i64| (median..=3 * median).contains(&(2 * step));
    let regular = || steps.iter().copied().filter(is_regular);
    let span = regular().sum::<i64>() as f64;
    let measured = regular().count() as f64 * MICROS_PER_SECOND / span;

    // Equal steps that divide 100 s evenly, such as 0.08, were not rounded.
    if regular().all(|step| step == median) && 100 * MICROS_PER_SECOND as i64 % median == 0 {
        return measured;
    }
    // Rounding errors cancel within a run of regular steps, leaving those of its two ends.
    let runs = steps.split(|step| !is_regular(step)).filter(|run| !run.is_empty()).count();
    let tolerance = (last_digit(&steps) as f64 * (runs as f64).sqrt() / span).clamp(MIN_TOLERANCE, MAX_TOLERANCE);
    GRIDS
        .into_iter()
        .map(|grid| (measured * 100.0 / grid).round() * grid / 100.0)
        .find(|round| (round - measured).abs() <= tolerance * measured)
        .unwrap_or(measured)
}

/// The microseconds in one unit of the last decimal that the steps use.
fn last_digit(steps: &[i64]) -> i64 {
    [100_000, 10_000, 1_000, 100, 10].into_iter().find(|unit| steps.iter().all(|step| step % unit == 0)).unwrap_or(1)
}
