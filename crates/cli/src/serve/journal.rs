//! What `serve` logs: who comes and goes, and what ticks cost.

use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use worldcast::{Cause, Disconnect};
use worldcast_host::{Host, HostEvent};
use worldcast_systems::saves;

use crate::terminal::{Inert, log};

/// With more clients than this, a periodic line takes the place of one for each event.
const CROWD: usize = 16;
const PERIOD: Duration = Duration::from_secs(5);
const REFUSAL_PAUSE: Duration = Duration::from_secs(1);

pub struct Journal {
    present: usize,
    joined: u64,
    /// Sessions that ended other than by the client's choice.
    dropped: u64,
    last_drop: Option<Disconnect>,
    trouble: Option<saves::Error>,
    /// When a refusal was last logged. Anyone can cause those, so they are rationed.
    last_refusal: Option<Instant>,
    /// Turns in which any zone ticked.
    ticks: u64,
    late: u64,
    start: Mark,
    period: Mark,
}

/// The start of a stretch of ticks.
#[derive(Clone, Copy)]
struct Mark {
    time: Instant,
    cpu: ProcessTime,
    ticks: u64,
    late: u64,
}

impl Mark {
    fn new(ticks: u64, late: u64) -> Self {
        Self { time: Instant::now(), cpu: ProcessTime::now(), ticks, late }
    }
}

impl Journal {
    pub fn new() -> Self {
        let start = Mark::new(0, 0);
        let (present, joined, dropped, last_drop, trouble, last_refusal, ticks, late) = Default::default();
        Self { present, joined, dropped, last_drop, trouble, last_refusal, ticks, late, start, period: start }
    }

    fn note(&mut self, event: &HostEvent) {
        match event {
            HostEvent::Joined(..) => (self.present, self.joined) = (self.present + 1, self.joined + 1),
            HostEvent::Left(_, reason) => {
                self.present = self.present.saturating_sub(1);
                if reason.cause() != Cause::Left {
                    (self.dropped, self.last_drop) = (self.dropped + 1, Some(reason.clone()));
                }
            }
            _ => {}
        }
        match event {
            HostEvent::Failed(zone, reason) => log!("error: {}", Inert(&format!("zone {zone} failed: {reason}"))),
            HostEvent::Refused(reason) if self.last_refusal.is_none_or(|last| last.elapsed() >= REFUSAL_PAUSE) => {
                self.last_refusal = Some(Instant::now());
                log!("A client was turned away: {}", Inert(&reason.to_string()));
            }
            _ if self.present > CROWD => {}
            HostEvent::Joined(player, name, zone) => log!("{player} joined {}", Inert(&format!("{zone} as {name}"))),
            HostEvent::Moved(player, zone) => log!("{player} moved to {}", Inert(&zone.to_string())),
            HostEvent::Interrupted(player) => log!("{player} was interrupted"),
            HostEvent::Resumed(player) => log!("{player} resumed"),
            HostEvent::Left(player, reason) => log!("{player} left: {}", Inert(&reason.to_string())),
            _ => {}
        }
    }

    /// Passes over the host's other events.
    pub fn note_failures(&mut self, host: &mut Host) {
        let events = std::iter::from_fn(|| host.poll_event());
        events.filter(|event| matches!(event, HostEvent::Failed(..))).for_each(|event| self.note(&event));
    }

    /// Counts a tick, and logs what has happened since the last.
    pub fn ticked(&mut self, host: &mut Host) {
        std::iter::from_fn(|| host.poll_event()).for_each(|event| self.note(&event));
        let trouble = host.saves().and_then(|saves| saves.trouble());
        match &trouble {
            _ if trouble == self.trouble => {}
            Some(error) => log!("error: {error}"),
            None => log!("Saves are being written again"),
        }
        (self.trouble, self.ticks, self.late) = (trouble, self.ticks + 1, host.late_ticks());
        if self.period.time.elapsed() >= PERIOD {
            if self.present > CROWD {
                log!("{} clients, {} dropped; {}", self.present, self.dropped, self.since(self.period));
            }
            self.period = Mark::new(self.ticks, self.late);
        }
    }

    pub fn summarise(&self) {
        log!("Ran {}; clients: {} joined, {} dropped", self.since(self.start), self.joined, self.dropped);
        if let Some(reason) = &self.last_drop {
            log!("The last was dropped because: {}", Inert(&reason.to_string()));
        }
    }

    fn since(&self, mark: Mark) -> String {
        let (ticks, late, seconds) =
            (self.ticks - mark.ticks, self.late - mark.late, mark.time.elapsed().as_secs_f64());
        let cpu = mark.cpu.elapsed().as_secs_f64() * 1000.0 / ticks.max(1) as f64;
        format!("{ticks} ticks in {seconds:.1} s, {late} late, {cpu:.2} ms of CPU a tick")
    }
}
