//! A field that is no row of numbers, with the recent edits of a list or a map.

use std::collections::VecDeque;

use crate::schema::Packed;
use crate::schema::diff::diff;
use crate::{Tick, Type, Value};

/// The most ticks with edits that a log keeps.
const LOG_TICKS: usize = 512;

/// Replaces `removed` with `inserted` at `at`.
pub(crate) struct Edit {
    pub at: usize,
    pub removed: Vec<Packed>,
    pub inserted: Vec<Packed>,
}

/// The edits of one tick.
pub(crate) struct Edits {
    pub tick: Tick,
    pub edits: Vec<Edit>,
    size: usize,
}

struct Log {
    /// It has every edit after this tick.
    after: Tick,
    ticks: VecDeque<Edits>,
    size: usize,
    /// Whether the edits are smaller than the value.
    worthwhile: bool,
}

#[derive(Default)]
pub(crate) struct Stored {
    pub written: Value,
    pub committed: Packed,
    staged: Option<Packed>,
    log: Option<Box<Log>>,
}

impl Stored {
    /// Returns whether there is anything to commit.
    pub fn stage(&mut self, written: Value, packed: Packed) -> bool {
        self.written = written;
        self.staged = (packed != self.committed).then_some(packed);
        self.staged.is_some()
    }

    /// The value that the next tick will send.
    pub fn latest(&self) -> &Packed {
        self.staged.as_ref().unwrap_or(&self.committed)
    }

    /// Returns whether the value changed. It last did in `stamp`, which is `tick` if the field is new.
    pub fn commit(&mut self, ty: &Type, stamp: Tick, tick: Tick) -> bool {
        let Some(staged) = self.staged.take() else { return false };
        let old = std::mem::replace(&mut self.committed, staged);
        if stamp == tick || !matches!(ty, Type::List(_) | Type::Map(..)) {
            return true;
        }
        let (old, new) = (old.items(), self.committed.items());
        let edits: Vec<_> = diff(ty, old, new)
            .into_iter()
            .map(|splice| Edit {
                at: splice.inserted.start,
                removed: old[splice.removed].to_vec(),
                inserted: new[splice.inserted].to_vec(),
            })
            .collect();
        let size = edits.iter().map(|edit| 4 + edit.inserted.iter().map(Packed::size).sum::<usize>()).sum();
        let empty = || Box::new(Log { after: stamp, ticks: VecDeque::new(), size: 0, worthwhile: true });
        let (log, whole) = (self.log.get_or_insert_with(empty), self.committed.size());
        log.ticks.push_back(Edits { tick, edits, size });
        log.size += size;
        // The last tick stays in any case, for the server's own notifications.
        while log.ticks.len() > LOG_TICKS || (log.size > whole && log.ticks.len() > 1) {
            let oldest = log.ticks.pop_front().expect("the log has two ticks");
            (log.after, log.size) = (oldest.tick, log.size - oldest.size);
        }
        log.worthwhile = log.size <= whole;
        true
    }

    /// The edits after `tick`, unless the whole value must be sent.
    pub fn edits_after(&self, tick: Tick) -> Option<impl ExactSizeIterator<Item = &Edits>> {
        let log = self.log.as_ref().filter(|log| log.worthwhile && log.after <= tick)?;
        Some(log.ticks.range(log.ticks.partition_point(|edits| edits.tick <= tick)..))
    }

    pub fn edits_in(&self, tick: Tick) -> &[Edit] {
        let last = self.log.as_ref().and_then(|log| log.ticks.back());
        last.filter(|last| last.tick == tick).map_or(&[], |last| &last.edits)
    }
}
