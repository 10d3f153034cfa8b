//! The limit on how long a script runs.

use std::cell::Cell;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

/// The limit is on processor time, so that a busy machine stops no script. That clock costs a system call, so it is
/// read only once a run has lasted this long.
pub(crate) const SHORT_RUN: Duration = Duration::from_millis(1);
/// Luau asks at every call and every turn of a loop. The clock is read once in this many times.
const STRIDE: u32 = 16;

#[derive(Clone, Copy)]
struct Run {
    began: Instant,
    allowance: Duration,
    /// The processor's clock when the run stopped being short.
    mark: Option<ThreadTime>,
}

#[derive(Default)]
pub(crate) struct Budget {
    run: Cell<Option<Run>>,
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
        self.run.set(Some(Run { began, allowance, mark: None }));
        let done = job();
        let time = match self.run.take().and_then(|run| run.mark) {
            Some(mark) => SHORT_RUN + mark.elapsed(),
            None => began.elapsed().min(SHORT_RUN),
        };
        (done, Cost { time, exceeded: self.exceeded.take() || time > allowance })
    }

    /// Whether the run must stop. It stays so, so that `pcall` cannot carry on.
    #[inline]
    pub fn is_exceeded(&self) -> bool {
        self.asked.set(self.asked.get().wrapping_add(1));
        if self.asked.get().is_multiple_of(STRIDE) {
            self.read_clocks();
        }
        self.exceeded.get()
    }

    fn read_clocks(&self) {
        let Some(run) = self.run.get() else { return };
        let elapsed = run.began.elapsed();
        match run.mark {
            None if elapsed > SHORT_RUN => self.run.set(Some(Run { mark: Some(ThreadTime::now()), ..run })),
            Some(mark) if elapsed > run.allowance && SHORT_RUN + mark.elapsed() > run.allowance => {
                self.exceeded.set(true)
            }
            _ => {}
        }
    }
}
