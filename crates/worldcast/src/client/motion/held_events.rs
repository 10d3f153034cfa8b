//! Events that wait for the picture to reach their tick.

use std::collections::VecDeque;

use crate::limits::MAX_EVENTS;
use crate::{Event, Tick};

/// The emptied queues that are kept for their memory.
const SPARE_QUEUES: usize = 8;

#[derive(Default)]
pub(super) struct HeldEvents {
    /// The events of each tick that has some, the earliest tick first.
    ticks: VecDeque<(Tick, VecDeque<Event>)>,
    len: usize,
    spare: Vec<VecDeque<Event>>,
}

impl HeldEvents {
    pub fn hold(&mut self, until: Tick, event: Event) {
        let at = self.ticks.partition_point(|queue| queue.0 < until);
        if self.ticks.get(at).is_none_or(|queue| queue.0 != until) {
            self.ticks.insert(at, (until, self.spare.pop().unwrap_or_default()));
        }
        self.ticks[at].1.push_back(event);
        self.len += 1;
        if self.len > MAX_EVENTS {
            self.poll(Tick::MAX);
        }
    }

    /// The next event that is due at `time`.
    pub fn poll(&mut self, time: Tick) -> Option<Event> {
        let event = self.ticks.front_mut().filter(|queue| queue.0 <= time)?.1.pop_front();
        let emptied = self.ticks.pop_front_if(|queue| queue.1.is_empty());
        self.spare.extend(emptied.map(|queue| queue.1).filter(|_| self.spare.len() < SPARE_QUEUES));
        self.len -= 1;
        event
    }

    /// Makes every event due at once. Those about fields go, as their values have.
    pub fn restart(&mut self) {
        let all = std::mem::take(self).ticks.into_iter().flat_map(|queue| queue.1);
        all.filter(|event| !matches!(event, Event::Change(_) | Event::Edit(_) | Event::Remove(..)))
            .for_each(|event| self.hold(0, event));
    }
}
