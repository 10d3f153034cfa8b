//! When each zone ticks, and what happens when it does.

use std::time::Duration;

use super::{Host, ZoneId};
use crate::limits::MAX_CATCH_UP;

/// How often a host whose zones are all down looks after its connections.
const IDLE_PAUSE: Duration = Duration::from_millis(100);

/// A zone's ticks fall on whole multiples of its interval, so that zones of one rate wake the host only once.
pub(super) struct Schedule {
    rate: f64,
    next: u64,
}

impl Schedule {
    pub fn new(rate: f64, now: Duration) -> Self {
        Self { rate, next: (now.as_secs_f64() * rate).ceil() as u64 }
    }

    fn time_of(&self, tick: u64) -> Duration {
        Duration::from_micros((tick as f64 * 1e6 / self.rate).round() as u64)
    }

    pub fn due(&self) -> Duration {
        self.time_of(self.next)
    }

    /// Returns whether the tick that is being run is late by a whole interval.
    fn advance(&mut self, now: Duration) -> bool {
        self.next += 1;
        let late = now >= self.due();
        if now > self.time_of(self.next + MAX_CATCH_UP) {
            *self = Self::new(self.rate, now);
        }
        late
    }
}

/// Ticks.
impl Host {
    /// When a zone is next due to tick. It may have passed.
    pub fn next_tick(&self) -> Duration {
        self.zones.values().map(|zone| zone.schedule.due()).min().unwrap_or(self.now + IDLE_PAUSE)
    }

    /// How many ticks, of all zones together, have started when the one after was already due.
    pub fn late_ticks(&self) -> u64 {
        self.late_ticks
    }

    /// Runs one tick of each zone that is due. An instance that is then empty closes.
    pub fn tick(&mut self, now: Duration) {
        self.set_time(now);
        self.connections.close_overdue(self.now, "the login took too long");
        match self.abroad {
            Some(_) => self.tick_cluster(),
            None => (0..self.permanent.len()).for_each(|at| self.restart(at)),
        }
        self.finish_logins();
        let due = self.zones.iter().filter(|(_, zone)| zone.schedule.due() <= self.now);
        for id in due.map(|(id, _)| *id).collect::<Vec<_>>() {
            if self.zones.contains_key(&id) {
                self.tick_zone(id);
                self.recover();
            }
        }
    }

    fn tick_zone(&mut self, id: ZoneId) {
        let now = self.now;
        self.late_ticks += u64::from(self.running(id).schedule.advance(now));
        self.running(id).context.server.begin_stage("game");
        self.running(id).pace.login_work = Duration::ZERO;
        self.dispatch_for_tick(id);
        self.evict_unsaved(id);
        self.running(id).renew_allowance();
        while self.zones[&id].has_time() && self.deliver_message(id) {}
        let has_backlog = self.zones[&id].inbox.len() > 0;
        self.run(id, |code, context| code.tick(context));
        // The server's tick would discard the packets of fast calls.
        self.collect(id);
        self.run(id, |code, context| {
            context.server.tick(now);
            context.server.begin_stage("game");
            code.ticked(context)
        });
        self.collect(id);
        self.running(id).context.server.end_stage();
        self.running(id).renew_allowance();
        self.carry_out_orders(id);
        self.set_out(id);
        let zone = self.running(id);
        zone.renew_allowance();
        if zone.failure.is_some() {
            return;
        }
        if zone.context.address().key().is_some() && zone.context.is_deserted(now) && !has_backlog {
            self.retire(id);
        } else if std::mem::take(&mut zone.context.reopen) {
            self.reopen(id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_stall_is_made_up_and_a_long_one_is_given_up() {
        let mut schedule = Schedule::new(100.0, Duration::from_millis(3));
        let steps =
            [10, 45, 45, 45, 505].map(|ms| (schedule.advance(Duration::from_millis(ms)), schedule.due().as_millis()));
        assert_eq!(steps, [(false, 20), (true, 30), (true, 40), (false, 50), (true, 510)]);
    }
}
