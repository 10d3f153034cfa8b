//! The limit on how long a script runs.

use std::cell::Cell;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

/// The limit is on processor time, so that a busy machine stops no script. That clock costs a system call, so runs
/// that begin within this time share one reading of it, and a run that is no longer needs no other.
const SHORT_RUN: Duration = Duration::from_millis(1);
/// Luau asks at every call and every turn of a loop, but never inside most of its library's functions, each of which
/// may take long. The clock is read once in this many times.
const STRIDE: u32 = 4;

#[derive(Clone, Copy)]
struct Run {
    began: Instant,
    allowance: Duration,
    /// The processor's clock, at most a short run before it began.
    mark: ThreadTime,
}

impl Run {
    /// The processor time that it has used. Up to `short`, the wall clock's time will do.
    fn time(&self, short: Duration) -> Duration {
        let elapsed = self.began.elapsed();
        if elapsed > short { elapsed.min(self.mark.elapsed()) } else { elapsed }
    }
}

#[derive(Default)]
pub(crate) struct Budget {
    run: Cell<Option<Run>>,
    /// The latest reading of both clocks.
    reading: Cell<Option<(Instant, ThreadTime)>>,
    asked: Cell<u32>,
    exceeded: Cell<bool>,
}

/// What a run cost.
#[derive(Default)]
pub(crate) struct Cost {
    pub time: Duration,
    pub exceeded: bool,
}

impl Budget {
    /// Runs `job` within `allowance`. A run inside another is part of that one, and costs nothing of its own.
    pub fn run<T>(&self, allowance: Duration, job: impl FnOnce() -> T) -> (T, Cost) {
        if self.run.get().is_some() {
            return (job(), Cost::default());
        }
        let began = Instant::now();
        let recent = self.reading.get().filter(|reading| began - reading.0 < SHORT_RUN);
        let reading = recent.unwrap_or_else(|| (began, ThreadTime::now()));
        let run = Run { began, allowance, mark: reading.1 };
        self.reading.set(Some(reading));
        self.run.set(Some(run));
        let done = job();
        self.run.take();
        let time = run.time(SHORT_RUN.min(allowance));
        (done, Cost { time, exceeded: self.exceeded.take() || time > allowance })
    }

    /// Whether the run must stop. It stays so, so that `pcall` cannot carry on.
    #[inline]
    pub fn is_exceeded(&self) -> bool {
        self.asked.set(self.asked.get().wrapping_add(1));
        if self.asked.get().is_multiple_of(STRIDE)
            && self.run.get().is_some_and(|run| run.time(run.allowance) > run.allowance.max(SHORT_RUN))
        {
            self.exceeded.set(true);
        }
        self.exceeded.get()
    }
}
