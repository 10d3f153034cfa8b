//! The handlers that systems have to run for what has happened. Those that a tick has no time for wait for the next.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use worldcast::ClientId;

use super::Runtime;
use crate::fault::Result;
use crate::limits::MAX_WAITING;

struct Job {
    /// The players that it is about, unless it may be about any.
    about: Option<Vec<ClientId>>,
    run: Box<dyn FnOnce(&Runtime) -> Result>,
}

#[derive(Default)]
pub(super) struct Backlog(RefCell<VecDeque<Job>>);

impl Runtime {
    /// Has `job` run once its system's tick has returned and there is time, and in any case before one whom it
    /// is `about` leaves.
    pub fn queue(&self, about: Option<&[ClientId]>, job: impl FnOnce(&Self) -> Result + 'static) {
        self.backlog.0.borrow_mut().push_back(Job { about: about.map(Vec::from), run: Box::new(job) });
    }

    /// Runs jobs until the handlers have used a tick's time `since` then, or longer if too many wait.
    pub(super) fn run_backlog(&self, since: Duration) {
        let next = || {
            let jobs = &mut *self.backlog.0.borrow_mut();
            (self.has_time(since) || jobs.len() > MAX_WAITING).then(|| jobs.pop_front())?
        };
        std::iter::from_fn(next).for_each(|job| self.note((job.run)(self)));
    }

    /// Runs the jobs that may be about a player, or all of them, however long that takes.
    pub(super) fn finish_backlog(&self, of: Option<ClientId>) {
        let is_due = |job: &Job| of.zip(job.about.as_ref()).is_none_or(|(player, about)| about.contains(&player));
        let (due, later): (VecDeque<_>, _) = self.backlog.0.take().into_iter().partition(is_due);
        self.backlog.0.replace(later);
        due.into_iter().for_each(|job| self.note((job.run)(self)));
    }
}
