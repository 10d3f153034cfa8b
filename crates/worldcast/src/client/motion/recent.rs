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
        // The outliers and the sample below them, the highest first.
        let (mut top, outliers) = ([f64::MIN; MOST / OUTLIERS + 1], self.samples.len() / OUTLIERS);
        self.low = value;
        for &(_, sample) in &self.samples {
            self.low = if sample < self.low { sample } else { self.low };
            if sample > top[outliers] {
                top.iter_mut()
                    .fold(sample, |sample, kept| if sample > *kept { std::mem::replace(kept, sample) } else { sample });
            }
        }
        self.high = top[outliers];
    }
}
