//! The recent states of one entity, and where a time falls among them.

use std::collections::VecDeque;

use super::clock::Clock;
use crate::client::copies::Copy;
use crate::{Moment, Tick};

/// The gaps between states from which an entity's period is judged.
const GAPS: usize = 5;
/// The share by which an entity's time may run slow or fast while its lag changes.
const SLEW: f64 = 0.5;

struct Frame {
    copy: Copy,
    tick: Tick,
    /// When the movement from the frame before begins. It is `tick` if there is none, but a jump.
    start: Tick,
    /// Whether the entity has left.
    gone: bool,
}

/// What a new state says about the entity's movement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum News {
    /// It has entered, teleported or changed parents.
    Jump,
    Moved,
    /// Something else changed.
    Other,
}

/// An entity at one time: a state, with a share of the change from one to another on top.
pub(super) struct Sample<'a> {
    pub copy: &'a Copy,
    pub change: Option<(&'a Copy, &'a Copy, f64)>,
    pub gone: bool,
    pub extrapolated: bool,
}

pub(super) struct Track {
    /// The oldest first, and never empty.
    frames: VecDeque<Frame>,
    /// The tick of its newest state, changed or not, and the packets lost until then.
    seen: Tick,
    lost: u64,
    /// When it last moved, or was seen not to.
    measured: Tick,
    gaps: [u16; GAPS],
    /// How often its states come, in ticks.
    period: Tick,
    /// How far it is shown behind everything else, so that it has a state to move towards.
    lag: f64,
    /// When its last event is shown.
    pub last_event: Tick,
    /// Whether it is among those that are swept.
    pub active: bool,
}

impl Track {
    /// A track that is shown from `tick` on.
    pub fn new(copy: &Copy, tick: Tick, clock: &Clock) -> Self {
        Self {
            frames: [Frame { copy: copy.clone(), tick, start: tick, gone: false }].into(),
            seen: copy.tick,
            lost: clock.lost,
            measured: copy.tick,
            gaps: [1; GAPS],
            period: 1,
            lag: 0.0,
            last_event: 0,
            active: false,
        }
    }

    fn last(&self) -> &Frame {
        self.frames.back().expect("a track has a frame")
    }

    pub fn newest(&self) -> &Copy {
        &self.last().copy
    }

    /// When something that happened to it at `tick` is shown.
    pub fn shown_at(&self, tick: Tick) -> Tick {
        tick + self.period - 1
    }

    /// Notes the gap since the last state, for the period.
    fn measure(&mut self, tick: Tick, clock: &Clock) {
        let gap = tick.saturating_sub(std::mem::replace(&mut self.measured, tick));
        // No entity is sent less than once a second unless it rests.
        if gap > 0 && gap as f64 <= clock.rate.ceil() {
            let explained = gap.is_multiple_of(self.period) && gap / self.period <= 1 + clock.lost - self.lost;
            self.gaps.rotate_left(1);
            self.gaps[GAPS - 1] = if explained { self.period } else { gap } as u16;
            let mut sorted = self.gaps;
            self.period = (*sorted.select_nth_unstable(GAPS / 2).1).into();
        }
    }

    /// Notes that the client's copy, which has not changed, is now that of `tick`.
    pub fn repeat(&mut self, tick: Tick, clock: &Clock) {
        if tick > self.seen {
            self.measure(tick, clock);
            (self.seen, self.lost) = (tick, clock.lost);
        }
    }

    pub fn push(&mut self, copy: &Copy, news: News, clock: &Clock) {
        let (last, tick) = (self.last(), copy.tick.max(self.last().tick));
        if tick == last.tick && !last.gone {
            // A reference has resolved, or a bulk field has come.
            return self.frames.back_mut().expect("a track has a frame").copy.clone_from(copy);
        }
        // A long gap is a rest, unless the entity was moving and packets were lost in it.
        let (gap, was_moving) = (tick.saturating_sub(self.seen), self.seen == last.tick && last.start < last.tick);
        let missed = if was_moving && gap as f64 <= clock.rate { clock.lost - self.lost } else { 0 };
        if news == News::Moved {
            self.measure(tick, clock);
        }
        let span = if gap < self.period.saturating_mul(2 + missed) { gap } else { gap.min(self.period + clock.missed) };
        let start = if news == News::Jump { tick } else { tick - span };
        self.frames.push_back(Frame { copy: copy.clone(), tick, start, gone: false });
        (self.seen, self.lost) = (tick, clock.lost);
    }

    pub fn leave(&mut self, tick: Tick) {
        let (copy, tick) = (self.newest().clone(), tick.max(self.last().tick));
        self.frames.push_back(Frame { copy, tick, start: tick, gone: true });
    }

    /// Moves its lag on by `elapsed` ticks, and forgets what comes before `time`. `reach` is the limit on
    /// extrapolation. Returns whether anything is left to show of it.
    pub fn sweep(&mut self, time: Moment, elapsed: f64, reach: f64, clock: &Clock) -> bool {
        let wanted = (self.period - 1) as f64;
        self.lag += (wanted - self.lag).clamp(-SLEW * elapsed, SLEW * elapsed);
        let time = time.plus(-self.lag.max(wanted));
        while self.frames.get(2).is_some_and(|frame| frame.tick <= time.tick()) {
            self.frames.pop_front();
        }
        let (last, period) = (self.last(), self.period as f64);
        // One that has left stays readable for a while, for the game to poll its leave.
        let lasts = if last.gone { clock.rate } else { 2.0 * (reach + period) };
        let (gone, settled) =
            (last.gone, time.since(last.tick).min(clock.newest.saturating_sub(last.tick) as f64) > lasts);
        if settled {
            self.frames.drain(..self.frames.len() - 1);
            self.frames.shrink_to_fit();
            (self.lag, self.active) = (wanted, false);
        }
        !(settled && gone)
    }

    /// Absent before the entity has entered.
    pub fn sample(&self, time: Moment, reach: f64, clock: &Clock) -> Option<Sample<'_>> {
        let time = time.plus(-self.lag);
        let at = self.frames.partition_point(|frame| frame.tick <= time.tick()).checked_sub(1)?;
        let (frame, next) = (&self.frames[at], self.frames.get(at + 1));
        let span = |frame: &Frame| (frame.tick - frame.start) as f64;
        let change = match next {
            Some(next) if time.since(next.start) > 0.0 => {
                Some((&frame.copy, &next.copy, time.since(next.start) / span(next)))
            }
            None if at > 0 && frame.start < frame.tick => {
                let ahead = self.extrapolation(time.since(frame.tick), reach, clock);
                // The movement may have begun before `start`, so only the whole gap gives a speed that is never too high.
                let before = &self.frames[at - 1];
                (ahead > 0.0).then(|| (&before.copy, &frame.copy, ahead / (frame.tick - before.tick) as f64))
            }
            _ => None,
        };
        Some(Sample { copy: &frame.copy, change, gone: frame.gone, extrapolated: next.is_none() && change.is_some() })
    }

    /// The ticks by which to carry the last movement on, `past` ticks after it.
    fn extrapolation(&self, past: f64, reach: f64, clock: &Clock) -> f64 {
        let (tick, period) = (self.last().tick, self.period as f64);
        let heard = clock.newest.saturating_sub(tick) as f64;
        if self.seen > tick || (heard >= period && clock.lost == self.lost) {
            return 0.0;
        }
        // While the server is heard and says nothing of it, it has probably stopped, and goes back.
        past.min(reach) - (past.min(heard) - reach - period).max(0.0)
    }
}
