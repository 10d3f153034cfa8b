//! What `serve` logs: who comes and goes, and what ticks cost.

use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use worldcast::{Cause, Disconnect, Server, ServerEvent};

use crate::terminal::{Inert, log};

/// With more clients than this, a periodic line takes the place of one for each event.
const CROWD: usize = 16;
const PERIOD: Duration = Duration::from_secs(5);

pub struct Journal {
    present: usize,
    joined: u64,
    /// Sessions that ended other than by the client's choice.
    dropped: u64,
    last_drop: Option<Disconnect>,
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
        Self { present: 0, joined: 0, dropped: 0, last_drop: None, ticks: 0, late: 0, start, period: start }
    }

    pub fn note(&mut self, server: &Server, event: &ServerEvent) {
        match event {
            ServerEvent::Connected(_) => (self.present, self.joined) = (self.present + 1, self.joined + 1),
            ServerEvent::Disconnected(_, reason) => {
                self.present -= 1;
                if reason.cause() != Cause::Left {
                    (self.dropped, self.last_drop) = (self.dropped + 1, Some(reason.clone()));
                }
            }
            _ => {}
        }
        match event {
            _ if self.present > CROWD => {}
            ServerEvent::Connected(client) => match server.hello(*client).filter(|hello| !hello.name().is_empty()) {
                Some(hello) => log!("{client} joined as {}", Inert(hello.name())),
                None => log!("{client} joined"),
            },
            ServerEvent::Interrupted(client) => log!("{client} was interrupted"),
            ServerEvent::Resumed(client) => log!("{client} resumed"),
            ServerEvent::Disconnected(client, reason) => log!("{client} left: {}", Inert(&reason.to_string())),
            _ => {}
        }
    }

    /// Counts a tick. `late` is the total so far.
    pub fn ticked(&mut self, late: u64) {
        (self.ticks, self.late) = (self.ticks + 1, late);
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
