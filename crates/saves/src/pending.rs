//! The answer to a read, which the saves' thread gives later.

use std::sync::{Arc, Mutex};

use crate::batch::Batch;
use crate::shared::SharedStore;
use crate::writer::Writer;
use crate::{Result, lock};

/// A read that is under way. It sees all that this host had saved when it was asked for. Dropping it calls it off.
#[derive(Debug)]
#[must_use = "poll it with `take`"]
pub struct Pending<T>(Arc<Mutex<Option<Result<T>>>>);

impl<T: Send + 'static> Pending<T> {
    pub(crate) fn start(
        writer: &Arc<Writer>,
        read: impl FnOnce(&mut dyn SharedStore) -> Result<T> + Send + 'static,
    ) -> Result<Self> {
        let (answer, ticket) = (Arc::new(Mutex::new(None)), writer.admit(0)?);
        let asker = Arc::downgrade(&answer);
        let read = move |store: Result<&mut dyn SharedStore>| {
            let (Some(answer), _ticket) = (asker.upgrade(), ticket) else { return Ok(()) };
            let outcome = store.and_then(|store| crate::writer::guard_store(|| read(store)));
            let told = outcome.as_ref().map(drop).map_err(Clone::clone);
            *lock(&answer) = Some(outcome);
            told
        };
        Batch::with(Some(writer), |batch| batch.reads.push(Box::new(read)));
        Ok(Self(answer))
    }
}

impl<T> Pending<T> {
    /// Gives the answer once it has come, and only once. It never waits.
    pub fn take(&mut self) -> Option<Result<T>> {
        lock(&self.0).take()
    }
}
