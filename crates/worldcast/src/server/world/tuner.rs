//! Finds each lane's code parameters, from a small running sample of the residuals that pages really have.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Baselines, World};
use crate::Tick;
use crate::bits::width;
use crate::wire::code::{AGE_CLASSES, Code, GAINS, Param, Table, Trend, age_class, predict, residual};
use crate::wire::page::HISTORY;

/// Entities sampled in a tick for each class of ages, at first and once the table has settled.
const SAMPLES: [usize; 2] = [64, 12];
/// A lane is first fitted after this many samples, and then each time they have doubled.
const FIRST_FIT: u32 = 16;
/// At this many, old samples start to fade.
const MEMORY: u32 = 1024;
/// What it costs to name a member and a lane in the list of rare changes.
const RARE_BITS: f32 = 10.0;
/// Residuals below 16 have a bin each, and each doubling after that has four.
const BINS: usize = 16 + 4 * 28;

/// The spans are chosen afresh once in this many ticks.
const SPAN_TICKS: Tick = 32;

/// For each age, how many ticks before the newer baseline the older one should be.
pub(crate) type Spans = [u8; HISTORY as usize];

/// The two spans to choose from. A long one evens out noise, as in a crowd's steps; a short one lags less behind
/// a smooth curve, as in a ball's flight.
pub(super) fn spans(age: u8) -> [u8; 2] {
    [2, 4].map(|share| age.div_ceil(share).clamp(1, 16))
}

fn bin(residual: u32) -> usize {
    let shift = width(residual.into()).saturating_sub(3);
    (if residual < 16 { residual } else { 4 * (shift + 1) + (residual >> shift) }) as usize
}

fn middle(bin: usize) -> u32 {
    if bin < 16 { bin as u32 } else { (9 + 2 * (bin as u32 % 4)) << (bin / 4 - 3) }
}

/// For each class of ages, baselines that a page used in this tick.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Ages([Baselines; AGE_CLASSES.len()]);

impl Ages {
    /// Keeping the largest makes the result independent of the order of clients.
    #[inline]
    pub fn note(&mut self, baselines: Baselines) {
        let known = &mut self.0[age_class(baselines.age.into())];
        *known = baselines.max(*known);
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|baselines| self.note(baselines));
    }
}

/// How often each size of residual came up, for each gain. Gain 0 is the plain delta.
struct Sample {
    counts: [[u16; BINS]; GAINS.len()],
    /// For each of the two [`spans`] and each gain, the sum of the residuals' logarithms.
    sizes: [[u32; GAINS.len()]; 2],
    total: u32,
    next_fit: u32,
}

/// The bits that `code` takes for the residuals in `counts`, each less `offset`.
fn cost(counts: &[(u32, f32)], code: Code, offset: u32, bits: u8) -> f32 {
    let coded = counts.iter().filter(|count| count.0 >= offset);
    coded.map(|&(residual, count)| count * code.encode(residual - offset, bits).1 as f32).sum()
}

impl Sample {
    /// The parameters that suit the sample, unless `current` are nearly as good.
    fn fit(&self, current: Param, bits: u8) -> Option<Param> {
        let used = |counts: &[u16; BINS]| -> SmallVec<[(u32, f32); BINS]> {
            (0..BINS).filter(|&bin| counts[bin] > 0).map(|bin| (middle(bin), counts[bin].into())).collect()
        };
        let counts = self.counts.each_ref().map(used);
        let best = |counts: &[(u32, f32)], offset| {
            let codes = (0..bits).flat_map(|order| [false, true].map(|rice| Code { order, rice }));
            let costs = codes.map(|code| (cost(counts, code, offset, bits), code));
            costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a lane has a bit")
        };
        let changes: f32 = counts[0].iter().filter(|count| count.0 > 0).map(|count| count.1).sum();
        let total = |param: Param| match param.rare {
            true => cost(&counts[0], param.delta, 1, bits) + RARE_BITS * changes,
            // Few members are so new as to need the delta code.
            false => {
                0.9 * cost(&counts[usize::from(param.gain)], param.trend, 0, bits)
                    + 0.1 * cost(&counts[0], param.delta, 0, bits)
            }
        };

        let trends = (0..).zip(&counts).map(|(gain, counts)| (best(counts, 0), gain));
        let ((_, trend), gain) = trends.min_by(|a, b| a.0.0.total_cmp(&b.0.0)).expect("there are gains");
        let dense = Param { delta: best(&counts[0], 0).1, trend, gain, rare: false };
        let delta = if changes > 0.0 { best(&counts[0], 1).1 } else { Code { order: bits / 2, rice: false } };
        let rare = Param { delta, trend: delta, gain: 0, rare: true };
        let fitted = if total(rare) < total(dense) { rare } else { dense };
        (total(fitted) + 0.03 * (self.total as f32) < 0.985 * total(current)).then_some(fitted)
    }
}

#[derive(Default)]
pub(crate) struct Tuner {
    /// By class of ages and lane.
    samples: FxHashMap<(u8, u16), Box<Sample>>,
    cursor: usize,
    /// The next table, if it differs from the published one.
    draft: Option<Table>,
    published: Tick,
}

impl Tuner {
    /// Samples this tick, and now and then gives the world a better table.
    pub fn observe(&mut self, world: &mut World, ages: Ages) {
        let tick = world.tick();
        for (class, baselines) in ages.0.into_iter().enumerate().filter(|(_, baselines)| baselines.span > 0) {
            self.sample(world, class, baselines);
            if tick.is_multiple_of(SPAN_TICKS) {
                self.choose_span(world, class);
            }
        }
        // Each new table costs every client a few bytes, so they come ever less often.
        let pause = (2 * Tick::from(world.table.version)).min(64);
        if let Some(mut table) = self.draft.take_if(|_| tick >= self.published + pause) {
            table.version = table.version.wrapping_add(1);
            (world.table, self.published) = (Arc::new(table), tick);
        }
    }

    /// Takes the span with smaller residuals, if they are clearly so.
    fn choose_span(&mut self, world: &mut World, class: usize) {
        let mut totals = [0, 0];
        for (_, sample) in self.samples.iter_mut().filter(|(key, _)| usize::from(key.0) == class) {
            for (total, sizes) in totals.iter_mut().zip(&mut sample.sizes) {
                *total += u64::from(*sizes.iter().min().expect("there are gains"));
                *sizes = sizes.map(|size| size - size / 4);
            }
        }
        if let Some(best) = (0..2).find(|&best| 50 * totals[best] < 49 * totals[1 - best]) {
            let ages = (0..).zip(&mut world.spans).filter(|(age, _)| age_class(u32::from(*age)) == class);
            ages.for_each(|(age, span)| *span = spans(age)[best]);
        }
    }

    fn sample(&mut self, world: &World, class: usize, Baselines { age, span }: Baselines) {
        let (tick, all, trend) = (world.tick(), world.history.all(), Trend::new(age.into(), span.into()));
        let [now, newer, older] = [0, age, age + span].map(|back| world.history.frame(tick - Tick::from(back)));
        let choices = spans(age).map(|span| {
            (Trend::new(age.into(), span.into()), world.history.frame(tick.saturating_sub((age + span).into())))
        });
        let reach = Tick::from(age + span.max(spans(age)[0]));
        let compares = spans(age)[0] != spans(age)[1] && reach < HISTORY;
        let settled = world.table.version > 4 || (self.published > 0 && tick > self.published + 64);
        for _ in 0..SAMPLES[usize::from(settled)].min(all.len()) {
            self.cursor = (self.cursor + 1) % all.len();
            let hot = &all[self.cursor];
            if hot.since + reach > tick {
                continue;
            }
            for (at, lane) in (hot.offset as usize..).zip(&world.store.layouts[hot.layout].paged) {
                let empty = || {
                    Box::new(Sample {
                        counts: [[0; BINS]; GAINS.len()],
                        sizes: Default::default(),
                        total: 0,
                        next_fit: FIRST_FIT,
                    })
                };
                let sample = self.samples.entry((class as u8, lane.id)).or_insert_with(empty);
                for (gain, counts) in (0..).zip(&mut sample.counts) {
                    counts[bin(residual(
                        now[at],
                        predict(trend.weight(gain), newer[at], older[at], lane.bits),
                        lane.bits,
                    ))] += 1;
                }
                for (sizes, (trend, older)) in sample.sizes.iter_mut().zip(choices).filter(|_| compares) {
                    for (gain, size) in (0..).zip(sizes) {
                        let residual =
                            residual(now[at], predict(trend.weight(gain), newer[at], older[at], lane.bits), lane.bits);
                        // The first bits of a float are its logarithm, here in sixteenths.
                        *size = size.saturating_add(((residual as f32 + 1.0).to_bits() >> 19) - (127 << 4));
                    }
                }
                sample.total += 1;
                if sample.total < sample.next_fit {
                    continue;
                }
                let current = self.draft.as_ref().unwrap_or(&world.table).class(class)[usize::from(lane.id)];
                if let Some(param) = sample.fit(current, lane.bits) {
                    self.draft.get_or_insert_with(|| Table::clone(&world.table)).set(class, lane.id.into(), param);
                }
                sample.next_fit = (2 * sample.total).min(MEMORY);
                if sample.total >= MEMORY {
                    sample.counts.as_flattened_mut().iter_mut().for_each(|count| *count /= 2);
                    sample.total /= 2;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bin_holds_its_own_middle() {
        assert_eq!(bin(u32::MAX), BINS - 1);
        (0..BINS).for_each(|at| assert_eq!(bin(middle(at)), at));
    }
}
