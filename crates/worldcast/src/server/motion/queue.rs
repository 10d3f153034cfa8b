//! One client's inputs as they wait and apply, and the report that tells it of them.

use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;

use super::InputStats;
use crate::bits::{BitReader, Parsed};
use crate::ids::Micros;
use crate::server::config::MIN_BUDGET;
use crate::wire::inputs::{Encoded, Report, View, read_run, window};
use crate::{Entity, Error, Missing, Moment, Predicted, Result, Schema, Tick};

/// Reports go on for this long after an input was last heard of.
const REPORT_TIME: Micros = 1_000_000;
/// The seconds for which [`Missing::Repeat`] repeats.
const REPEAT_TIME: f64 = 0.25;
/// The bytes of a [`Record`] before its input.
const HEAD: usize = 17;

/// A view of the bytes of one queued input: its view, when it arrived, its length in bytes, and its bits from the wire.
#[derive(Clone, Copy)]
struct Record<'a>(&'a [u8]);

impl Record<'_> {
    fn word(self, at: usize) -> u64 {
        u64::from_le_bytes(*self.0[at..].first_chunk().expect("a record has a head"))
    }

    fn view(self) -> View {
        View(self.word(0))
    }

    fn arrived(self) -> Micros {
        self.word(8)
    }

    fn len(self) -> usize {
        HEAD + usize::from(self.0[HEAD - 1])
    }
}

/// The inputs of one client. A tick [spends](Self::spend) one, [drafts](Self::draft_report) a report, and sends that.
///
/// A few small inputs and two predicted entities fit inside it, so the usual tick follows no pointer.
#[derive(Default)]
pub(crate) struct InputQueue {
    /// [`Record`]s: that of the last input applied, if any has been, and then those that wait.
    records: SmallVec<[u8; 112]>,
    /// The input tick of the last one applied, and how many wait.
    applied: u64,
    waiting: u16,
    /// The ticks without an input since the last one applied, and since the first.
    dry: Tick,
    missing: u64,
    /// Set once the game has been told that this tick has no input, so that none is spent behind its back.
    found_none: AtomicBool,
    /// The predicted spawns of this tick's input.
    spawned: u8,
    interpolates: bool,
    predicted: SmallVec<[Entity; 2]>,
    /// On the last tick that was spent. It is sent only while it `is_due`.
    report: Report,
    is_due: bool,
    report_until: Micros,
}

/// What the client sends.
impl InputQueue {
    /// Reads an `Inputs` item after its tag, and takes the inputs that come next as far as there is room. The client
    /// sends the others again. After an error, the session must end.
    pub fn accept(&mut self, reader: &mut BitReader, schema: &Schema, tick_rate: f64, now: Micros) -> Parsed<()> {
        let take = |tick, view: View, mut input: BitReader, bits: usize| {
            // The message that says so may be lost, or still on its way.
            self.interpolates |= view.fraction() > 0;
            if tick == self.applied + u64::from(self.waiting) + 1 && usize::from(self.waiting) < window(tick_rate) {
                let len = bits.div_ceil(8);
                self.records.extend_from_slice(&view.0.to_le_bytes());
                self.records.extend_from_slice(&now.to_le_bytes());
                self.records.push(len as u8);
                (0..len).for_each(|_| self.records.push(input.bits(8) as u8));
                self.waiting += 1;
            }
        };
        self.report_until = now + REPORT_TIME;
        read_run(reader, schema, take, &mut self.predicted)
    }

    /// Notes that the client has said that it interpolates.
    pub fn set_interpolates(&mut self) {
        self.interpolates = true;
    }

    pub fn interpolates(&self) -> bool {
        self.interpolates
    }

    /// The entities that the client says that it predicts.
    pub fn predicted(&self) -> &[Entity] {
        &self.predicted
    }

    /// Reports for a while, so that the first state on a new connection says which inputs it includes.
    pub fn resume(&mut self, now: Micros) {
        self.report_until = now + REPORT_TIME;
    }
}

/// What the game reads. Each answer holds until the tick has run.
impl InputQueue {
    /// The input tick of the coming tick's input, if there is one.
    #[inline]
    fn input_tick(&self) -> Option<u64> {
        if self.waiting == 0 {
            self.found_none.store(true, Ordering::Relaxed);
        }
        (!self.found_none.load(Ordering::Relaxed)).then_some(self.applied + 1)
    }

    /// Where the record of the first input that waits would start.
    #[inline]
    fn first_waiting(&self) -> usize {
        if self.applied == 0 { 0 } else { Record(&self.records).len() }
    }

    /// The coming tick's input with its input tick, or else the last one applied.
    #[inline]
    fn latest(&self) -> Option<(Record<'_>, Option<u64>)> {
        match self.input_tick() {
            Some(tick) => Some((Record(&self.records[self.first_waiting()..]), Some(tick))),
            None => (self.applied > 0).then(|| (Record(&self.records), None)),
        }
    }

    /// The coming tick's input with its input tick, or else what stands in for it.
    #[inline]
    pub fn current<'a>(&'a self, schema: &'a Schema, tick_rate: f64) -> Option<(Encoded<'a>, Option<u64>)> {
        let (record, tick) = self.latest()?;
        let input = Encoded::new(schema, &record.0[HEAD..]);
        match (tick, input.declared().missing) {
            (Some(_), _) => Some((input, tick)),
            (None, Missing::Skip) => None,
            (None, Missing::Repeat) if (self.dry as f64) < REPEAT_TIME * tick_rate => Some((input, None)),
            (None, _) => Some((input.zeroed(), None)),
        }
    }

    /// What the client showed when it gave the coming tick's input, or else its last.
    pub fn view(&self) -> Option<Moment> {
        self.latest().map(|(record, _)| record.view().moment())
    }

    /// The mark for the next predicted spawn of the coming tick's input, if there is such an input.
    pub fn next_spawn(&self) -> Result<Option<Predicted>> {
        match self.input_tick() {
            Some(_) if self.spawned == u8::MAX => Err(Error::Limit("predicted spawns of one input", u8::MAX.into())),
            tick => Ok(tick.map(|tick| Predicted { input: tick as u32, nth: self.spawned })),
        }
    }

    /// Notes that the [next spawn](Self::next_spawn) has been made.
    pub fn count_spawn(&mut self) {
        self.spawned += 1;
    }

    pub fn stats(&self) -> InputStats {
        InputStats { applied: self.applied, missing: self.missing, waiting: self.waiting.into() }
    }
}

/// What a tick does.
impl InputQueue {
    /// Spends the tick's input. It must be called once in every tick, since it also counts those that have none.
    /// Returns whether a report is due, which must then be [drafted](Self::draft_report).
    #[inline]
    pub fn spend(&mut self, now: Micros) -> bool {
        self.report.waited = None;
        if !std::mem::take(self.found_none.get_mut()) && self.waiting > 0 {
            let (start, len) = (self.first_waiting(), self.records.len());
            self.records.copy_within(start.., 0);
            self.records.truncate(len - start);
            self.report.waited = Some(now - Record(&self.records).arrived());
            self.report.spawns = self.report.spawns << 1 | u16::from(std::mem::take(&mut self.spawned) > 0);
            (self.applied, self.waiting, self.dry) = (self.applied + 1, self.waiting - 1, 0);
            self.report_until = now + REPORT_TIME;
        } else {
            self.dry += 1;
            self.missing += u64::from(self.applied > 0);
        }
        self.is_due = now < self.report_until;
        self.is_due
    }

    /// Drafts the report on `tick`, for a client that can be sent `budget` bytes in one packet. `changed_at` gives
    /// the last tick that changed what the client is sent of an entity, if the client holds and owns that.
    #[inline]
    pub fn draft_report(&mut self, tick: Tick, budget: usize, changed_at: impl Fn(Entity) -> Option<Tick>) {
        (self.report.applied, self.report.waiting) = (self.applied, self.waiting.into());
        let resting = &mut self.report.resting;
        resting.clear();
        for &entity in &self.predicted {
            if let Some(changed) = changed_at(entity).filter(|&changed| changed < tick) {
                resting.push((entity, tick - changed));
            }
        }
        // They take turns, so as to leave most of the packet and of the budget to state.
        let (room, len) = ((budget / MIN_BUDGET).max(1), resting.len());
        if len > room {
            resting.rotate_left(tick as usize % len);
            resting.truncate(room);
        }
    }

    /// The report that has yet to be [sent](Self::report_sent).
    #[inline]
    pub fn report(&self) -> Option<&Report> {
        self.is_due.then_some(&self.report)
    }

    #[inline]
    pub fn report_sent(&mut self) {
        self.is_due = false;
    }
}
