//! The limit on what waits for the store, beside players' and zones' own changes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, MAX_WAITING, MAX_WAITING_BYTES, Result};

#[derive(Default)]
pub(super) struct Load {
    count: AtomicUsize,
    bytes: AtomicUsize,
}

/// Counts one letter, score, read, watch or lock until it is dropped.
pub(crate) struct Ticket(Arc<Load>, usize);

impl Ticket {
    pub(super) fn new(load: &Arc<Load>, bytes: usize) -> Result<Self> {
        let ticket = Self(load.clone(), bytes);
        let (count, total) =
            (load.count.fetch_add(1, Ordering::Relaxed), load.bytes.fetch_add(bytes, Ordering::Relaxed));
        if count >= MAX_WAITING {
            Err(Error::Limit("letters, scores, reads, watches and updates that await the store", MAX_WAITING))
        } else if total + bytes > MAX_WAITING_BYTES {
            Err(Error::Limit("bytes of letters and records that await the store", MAX_WAITING_BYTES))
        } else {
            Ok(ticket)
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.count.fetch_sub(1, Ordering::Relaxed);
        self.0.bytes.fetch_sub(self.1, Ordering::Relaxed);
    }
}
