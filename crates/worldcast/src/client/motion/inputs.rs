//! The inputs that a client gives: when they are due, and sending them until they have arrived.

use std::collections::VecDeque;

use super::predict::Prediction;
use super::recent::Recent;
use super::tick_length::TickLength;
use crate::bits::BitWriter;
use crate::client::Client;
use crate::client::send::Uplink;
use crate::ids::Micros;
use crate::wire::inputs::{Encoded, Entry, Report, window, write_run};
use crate::{Error, Input, Moment, Result, Schema, Tick, Value};

/// The reports that are kept, for state that is applied after later ones have come.
const REPORTS: usize = 64;
/// The length of a tick is measured over this many reports.
const BASELINE: usize = 32;
/// A game that falls further behind than this gives those ticks up.
const CATCH_UP: f64 = 250_000.0;
/// The most that inputs are sent early by, for the sake of a few slow packets.
const MAX_CUSHION: f64 = 250_000.0;
/// An input aims to arrive this long before its tick, plus an eighth of a tick.
const MARGIN: f64 = 2_000.0;
/// Each input makes up this share of the distance from its ideal time, but at most runs a tenth fast or at half speed.
const GAIN: f64 = 0.05;
const STRETCH: (f64, f64) = (-0.1, 1.0);

#[derive(Default)]
pub(super) struct Inputs {
    /// The latest inputs, each with when it was given and when it was due. The last has the input tick `given`.
    log: VecDeque<(Entry, Micros, f64)>,
    pub given: u64,
    received: u64,
    /// The last input that the server had applied at each of some ticks, and when that was heard. The oldest is first.
    applied: VecDeque<(Tick, u64, Micros)>,
    /// The last report, and its tick.
    pub report: (Tick, Report),
    /// When inputs were last sent. Absent while one has never been.
    sent: Option<Micros>,
    /// When the last input was due, and when the next is.
    due: Option<(f64, f64)>,
    /// The server's time at each input's arrival, less the client's when it was due.
    transits: Recent,
    /// The server's time at the last report. It counts each tick as long as the client's clock finds it, so that
    /// transits do not drift.
    server_time: f64,
    tick_length: TickLength,
    pub round_trip: Option<Micros>,
    scratch: BitWriter,
}

impl Inputs {
    /// The last input that the server is known to have applied.
    pub fn confirmed(&self) -> u64 {
        self.report.1.applied
    }

    /// The input before the oldest that is kept.
    pub fn forgotten(&self) -> u64 {
        self.given - self.log.len() as u64
    }

    /// The last input that the state of `tick` includes, if that is known.
    pub fn applied_at(&self, tick: Tick) -> Option<u64> {
        let exact = self.applied.iter().rev().find(|entry| entry.0 == tick).map(|entry| entry.1);
        exact.or((tick > self.report.0 && self.confirmed() == self.given).then_some(self.given))
    }

    /// The input with this input tick, which must be kept.
    pub fn get<'a>(&'a self, tick: u64, schema: &'a Schema) -> Encoded<'a> {
        self.log[(tick - self.forgotten() - 1) as usize].0.encoded(schema)
    }

    /// How far `now` is from the last input's time to the next one's.
    pub fn phase(&self, now: Micros) -> f64 {
        self.due.map_or(1.0, |(last, next)| ((now as f64 - last) / (next - last)).clamp(0.0, 1.0))
    }

    fn has_room(&self, rate: f64) -> bool {
        self.given - self.confirmed() < window(rate) as u64
    }

    fn push(&mut self, entry: Entry, now: Micros, rate: f64) {
        (self.given, self.sent) = (self.given + 1, None);
        let (interval, given, now) = (self.tick_length.get(rate), now, now as f64);
        // The first two go together, so that the server has one in hand until the link has been measured.
        let due = self.due.map_or(now - interval, |due| due.1);
        let due = if due < now - CATCH_UP.max(interval) { now } else { due.min(now + interval) };
        self.log.push_back((entry, given, due));
        let applies = self.server_time + (self.given + 1 - self.confirmed()) as f64 * interval;
        let transit = self.transits.high.min(self.transits.low + MAX_CUSHION);
        let ideal = applies - transit - MARGIN - interval / 8.0;
        let error = if self.transits.is_empty() { 0.0 } else { ideal - (due + interval) };
        self.due = Some((due, due + interval * (1.0 + (GAIN * error / interval).clamp(STRETCH.0, STRETCH.1))));
    }

    pub fn take_report(&mut self, tick: Tick, report: Report, now: Micros, rate: f64) {
        // A recording has reports on inputs that this client never gave.
        if tick <= self.report.0 || report.applied < self.confirmed() || report.applied + report.waiting > self.given {
            return;
        }
        if let Some(&(earlier, _, heard)) = self.applied.iter().nth_back(BASELINE - 1) {
            self.tick_length.measure(tick - earlier, now - heard, rate);
        }
        if !self.applied.is_empty() {
            self.server_time += (tick - self.report.0) as f64 * self.tick_length.get(rate);
        }
        let given = report.applied.checked_sub(self.forgotten() + 1).map(|at| &self.log[at as usize]);
        if let Some((&(_, given, due), waited)) = given.zip(report.waited) {
            self.transits.push(now, self.server_time - waited as f64 - due);
            let sample = (now - given).saturating_sub(waited);
            self.round_trip =
                Some(self.round_trip.map_or(sample, |old| (15 * old + sample.min(2 * old + 50_000)) / 16));
        }
        self.received = self.received.max(report.applied + report.waiting);
        self.applied.push_back((tick, report.applied, now));
        if self.applied.len() > REPORTS {
            self.applied.pop_front();
            self.log.drain(..(self.applied[0].1 - self.forgotten()) as usize);
        }
        self.report = (tick, report);
    }

    /// Queues every input that is not known to have arrived, if it is time to send them. While some are only not known
    /// to be applied, or while the prediction awaits a report, an item without any asks for one.
    pub fn send(&mut self, now: Micros, rate: f64, prediction: &Prediction, uplink: &mut Uplink) {
        let waited = self.sent.is_none_or(|sent| (now - sent) as f64 >= 1.5e6 / rate);
        let (mut sent, mut more) =
            (self.received, waited && (prediction.awaits_report() || self.confirmed() < self.given));
        while more {
            let entries = self.log.range((sent - self.forgotten()) as usize..).map(|entry| &entry.0);
            let mut item = uplink.item();
            sent += write_run(&mut item, uplink.room(), (sent + 1, entries), prediction.named()) as u64;
            uplink.send_once(item, false);
            (self.sent, more) = (Some(now), sent < self.given);
        }
    }
}

/// Inputs. The server applies them in order, one a tick, each exactly once.
impl Client {
    /// Whether it is time for the next input, as of the last [`begin_frame`](Self::begin_frame). Give inputs while it is.
    ///
    /// They come due at the server's tick rate, a little faster or slower so that each arrives just in time. None is
    /// due while a second's worth is waiting to be applied.
    pub fn input_due(&self) -> bool {
        let Some(motion) = self.motion.as_ref().filter(|_| self.takes_inputs()) else { return false };
        let is_time = |frame: Micros| motion.inputs.due.is_none_or(|due| frame as f64 >= due.1);
        motion.inputs.has_room(motion.clock.rate) && motion.clock.frame.is_some_and(is_time)
    }

    fn takes_inputs(&self) -> bool {
        self.welcomed && !self.is_over()
    }

    /// Gives the next input, steps what is [predicted](Self::predict) with it, and returns its input tick.
    /// It carries the time that is [shown](Self::shown), for the server to [rewind](crate::Server::rewind) to.
    ///
    /// It fails for a value outside its field's range, and an input is then still [due](Self::input_due).
    pub fn input<T: Input>(&mut self, input: &T) -> Result<u64> {
        self.give(|schema, view, scratch| Entry::typed(schema, input, view, scratch))
    }

    /// Gives an [input](Self::input) of the type with this name. Fields that are left out of the [`Value::Struct`] are
    /// zero, and those that the server lacks are dropped.
    pub fn dynamic_input(&mut self, name: &str, value: Value) -> Result<u64> {
        self.give(|schema, view, scratch| Entry::dynamic(schema, name, value, view, scratch))
    }

    fn give(&mut self, encode: impl FnOnce(&Schema, Moment, &mut BitWriter) -> Result<Entry>) -> Result<u64> {
        if !self.takes_inputs() {
            return Err(Error::NotConnected);
        }
        let view = self.shown().time().unwrap_or(Moment::from(self.last_tick()));
        self.with_motion(|motion, client| {
            let (entry, rate) = (encode(client.schema(), view, &mut motion.inputs.scratch)?, motion.clock.rate);
            if !motion.inputs.has_room(rate) {
                return Err(Error::Limit("inputs that the server has yet to apply", window(rate)));
            }
            motion.inputs.push(entry, client.now, rate);
            motion.prediction.step(client, &motion.inputs);
            motion.handovers.retain(|entity, _| motion.prediction.bodies.get(entity).is_none_or(|body| !body.jumped));
            Ok(motion.inputs.given)
        })
    }
}
