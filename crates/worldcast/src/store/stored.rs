//! A field that is no row of numbers, with the recent edits of a list or a map.

use std::collections::VecDeque;

use super::working::{Run, Working};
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
    /// Changes with every write.
    pub version: u64,
    staged: Option<Packed>,
    /// Takes the place of `staged` from the first edit of one element to the next write of the whole.
    working: Option<Box<Working>>,
    log: Option<Box<Log>>,
}

/// The edits that turn `old` into `new`, which starts at `offset` in its collection.
fn edits_between(ty: &Type, old: &[Packed], new: &[Packed], offset: usize) -> impl Iterator<Item = Edit> {
    diff(ty, old, new).into_iter().map(move |splice| Edit {
        at: offset + splice.inserted.start,
        removed: old[splice.removed].to_vec(),
        inserted: new[splice.inserted].to_vec(),
    })
}

impl Stored {
    /// Returns whether there is anything to commit.
    pub fn stage(&mut self, written: Value, packed: Packed) -> bool {
        (self.written, self.working) = (written, None);
        self.staged = (packed != self.committed).then_some(packed);
        self.staged.is_some()
    }

    /// The value that the next tick will send.
    pub fn latest(&self) -> &Packed {
        self.working.as_ref().map(|working| &working.value).or(self.staged.as_ref()).unwrap_or(&self.committed)
    }

    /// Makes a list or a map ready for [splices](Self::splice), and returns its size.
    pub fn begin_edits(&mut self, ty: &Type) -> usize {
        let begin = || {
            if let (Value::Map(entries), Type::Map(keys, _)) = (&mut self.written, ty) {
                entries.sort_by_cached_key(|entry| Packed::new(keys, &entry.0, usize::MAX).ok());
            }
            let runs = self.staged.is_none().then(Vec::new);
            let value = self.staged.take().unwrap_or_else(|| self.committed.clone());
            Box::new(Working { size: value.size(), value, runs })
        };
        self.working.get_or_insert_with(begin).size
    }

    /// Removes the element at `at` if `removes`, and puts `inserted` there, under `key` in a map. Returns the value
    /// that it removed.
    pub fn splice(
        &mut self,
        (at, removes): (usize, bool),
        key: Value,
        inserted: Option<(Value, Packed)>,
    ) -> Option<Value> {
        let ((value, packed), removed) = (inserted.unzip(), at..at + usize::from(removes));
        self.working.as_mut().expect("edits have begun").splice(at, removes, packed);
        match &mut self.written {
            Value::List(elements) => elements.splice(removed, value).next(),
            Value::Map(entries) => entries.splice(removed, value.map(|value| (key, value))).next().map(|entry| entry.1),
            _ => unreachable!("only a collection is edited"),
        }
    }

    /// Returns whether the value changed. It last did in `stamp`, which is `tick` if the field is new.
    pub fn commit(&mut self, ty: &Type, stamp: Tick, tick: Tick) -> bool {
        let is_logged = stamp != tick && matches!(ty, Type::List(_) | Type::Map(..));
        if let Some(working) = &mut self.working {
            match working.runs.replace(Vec::new()) {
                Some(runs) => {
                    return !runs.is_empty() && self.commit_runs(ty, &runs, is_logged.then_some((stamp, tick)));
                }
                None => self.staged = (working.value != self.committed).then(|| working.value.clone()),
            }
        }
        let Some(staged) = self.staged.take() else { return false };
        let old = std::mem::replace(&mut self.committed, staged);
        if is_logged {
            let edits = edits_between(ty, old.items(), self.committed.items(), 0).collect();
            self.log_edits(edits, self.committed.size(), (stamp, tick));
        }
        true
    }

    /// Copies the edited runs to what is committed, and returns whether that changed it.
    fn commit_runs(&mut self, ty: &Type, runs: &[Run], logged: Option<(Tick, Tick)>) -> bool {
        let (Some(working), Packed::Seq(old)) = (&self.working, &mut self.committed) else {
            unreachable!("only a collection is edited")
        };
        let (new, mut edits) = (working.value.items(), Vec::new());
        // Edits in different places can cancel out, as when the first of equal elements goes and another is appended.
        let edited = runs[0].elements.start..runs[runs.len() - 1].elements.end;
        let shifts = runs.iter().any(|run| run.elements.len() != run.replaced);
        if shifts && old.len() == new.len() && old[edited.clone()] == new[edited] {
            return false;
        }
        for Run { elements, replaced } in runs {
            let replaced = elements.start..elements.start + replaced;
            edits.extend(edits_between(ty, &old[replaced.clone()], &new[elements.clone()], elements.start));
            old.splice(replaced, new[elements.clone()].iter().cloned());
        }
        let (has_changed, size) = (!edits.is_empty(), working.size);
        if let Some(ticks) = logged.filter(|_| has_changed) {
            self.log_edits(edits, size, ticks);
        }
        has_changed
    }

    /// `whole` is the size of the value, which last changed in `stamp`.
    fn log_edits(&mut self, edits: Vec<Edit>, whole: usize, (stamp, tick): (Tick, Tick)) {
        let size = edits.iter().map(|edit| 4 + edit.inserted.iter().map(Packed::size).sum::<usize>()).sum();
        let empty = || Box::new(Log { after: stamp, ticks: VecDeque::new(), size: 0, worthwhile: true });
        let log = self.log.get_or_insert_with(empty);
        log.ticks.push_back(Edits { tick, edits, size });
        log.size += size;
        // The last tick stays in any case, for the server's own notifications.
        while log.ticks.len() > LOG_TICKS || (log.size > whole && log.ticks.len() > 1) {
            let oldest = log.ticks.pop_front().expect("the log has two ticks");
            (log.after, log.size) = (oldest.tick, log.size - oldest.size);
        }
        log.worthwhile = log.size <= whole;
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
