//! A zone after its last tick, while the store takes what it has left to save.

use worldcast_saves::Receipt;

use super::{RunningZone, Surroundings};
use crate::error::guard;
use crate::mail::{Command, Migrant, Report};

/// How far a zone has come with closing.
pub(super) enum Ending {
    NotBegun,
    /// Its code has been told, and may still await the store.
    Finishing,
    /// Another host may open the zone as soon as it is said to be closed, so that waits for its last write.
    Saving {
        last_write: Receipt,
        failures_before: u64,
    },
    Over,
}

impl RunningZone {
    /// Takes closing as far as it can go, and returns whether it is over. If it `blocks`, it waits on this thread until it is.
    pub(super) fn wind_up(&mut self, blocks: bool, outside: &mut Surroundings) -> bool {
        loop {
            self.ending = match &self.ending {
                Ending::NotBegun => {
                    self.run(outside, |code, context| code.close(context));
                    Ending::Finishing
                }
                Ending::Finishing => {
                    let mut is_done = true;
                    self.run(outside, |code, context| code.finish(context, blocks).map(|done| is_done = done));
                    if !is_done && !blocks {
                        return false;
                    }
                    let failures_before = self.context.saves().map_or(0, |saves| saves.delay().failures);
                    Ending::Saving { last_write: self.context.save.write([]), failures_before }
                }
                Ending::Saving { last_write, failures_before } => {
                    // A write that has failed is tried again, with no zone waiting for it.
                    match self.context.saves().filter(|_| last_write.outcome().is_none()) {
                        Some(saves) if blocks => _ = saves.flush(),
                        Some(saves) if saves.delay().failures == *failures_before => return false,
                        _ => {}
                    }
                    Ending::Over
                }
                Ending::Over => return true,
            };
        }
    }

    /// Ends a zone that has been wound up. The coordinator finds a place for the `players` who were still in it.
    pub(super) fn close(mut self, players: Vec<Migrant>, outside: &mut Surroundings) {
        let (id, unread) = (self.id, std::mem::take(&mut self.inbox).into_iter());
        let (own, others): (Vec<_>, _) = unread.partition(|message| message.from == message.to);
        let errands = self.take_ripe_errands().into_iter().map(|(player, errand)| Command::Errand(player, errand));
        let failure = self.finish(outside);
        let returned = |message| (id, Report::Undelivered(Command::Deliver(message)));
        outside.reports.extend(others.into_iter().map(returned));
        outside.reports.push_back((id, Report::Closed(failure, players)));
        // Those that it sent itself go back to its successor, if it has one by then.
        outside.reports.extend(own.into_iter().map(returned));
        outside.reports.extend(errands.map(|errand| (id, Report::Undelivered(errand))));
    }

    /// Drops a zone that has been wound up, and returns its failure, if any.
    pub(super) fn finish(mut self, outside: &mut Surroundings) -> Option<String> {
        self.post_last_messages(outside);
        self.fail_if_unsaved();
        let failure = self.failure.take();
        let dropped = guard(|| {
            drop(self);
            Ok(())
        });
        failure.or(dropped.err())
    }
}
