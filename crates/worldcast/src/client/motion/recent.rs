//! The low and the high end of a measurement that keeps changing.

use std::collections::VecDeque;

use crate::ids::Micros;

const WINDOW: Micros = 4_000_000;
/// A quiet link gives few samples, so some stay whatever their age.
const LEAST: usize = 8;
const MOST: usize = 256;
/// One sample in this many counts as an outlier.
const OUTLIERS: usize = 50;

#[derive(Default)]
pub(super) struct Recent {
    samples: VecDeque<(Micros, f64)>,
    /// The lowest sample, and the highest that is no outlier.
    pub low: f64,
    pub high: f64,
}

impl Recent {
    pub fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    /// Takes back the last sample, if it is from `now`.
    pub fn retract(&mut self, now: Micros) -> Option<f64> {
        self.samples.pop_back_if(|last| last.0 == now).map(|last| last.1)
    }

    pub fn push(&mut self, now: Micros, value: f64) {
        self.samples.push_back((now, value));
        while self.samples.len() > MOST || (self.samples.len() > LEAST && now - self.samples[0].0 > WINDOW) {
            self.samples.pop_front();
        }
        let (mut values, len) = ([0.0; MOST], self.samples.len());
        values.iter_mut().zip(&self.samples).for_each(|(value, sample)| *value = sample.1);
        let (lower, &mut high, _) = values[..len].select_nth_unstable_by(len - 1 - len / OUTLIERS, f64::total_cmp);
        (self.low, self.high) = (lower.iter().copied().fold(high, f64::min), high);
    }
}
