//! One login's data: what is committed, and what is on its way to the store.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::ThreadId;

use crate::batch::Batch;
use crate::section::{Edited, Sections};
use crate::writer::Writer;
use crate::{Error, LedgerEntry, MAX_NOTICES, MAX_PENDING, Result, Row, Status, Write, lock, serial};

pub(crate) struct Account {
    pub serial: u64,
    pub player: String,
    pub is_guest: bool,
    /// Absent if it is never stored.
    pub writer: Option<Arc<Writer>>,
    /// Why its changes are stored no more. One that has only [ended](Self::end) still has its last ones written.
    pub lost: OnceLock<Error>,
    state: Mutex<State>,
}

#[derive(Clone, Default)]
pub(crate) struct Revision {
    pub number: u64,
    /// How many batches have had a part in it.
    batches: u64,
    pub sections: Sections,
}

pub(crate) type Notice = Box<dyn Any + Send>;

struct State {
    status: Status,
    /// Absent until the data has loaded.
    fence: Option<u64>,
    committed: Revision,
    latest: Revision,
    /// The thread whose open batch it is in.
    batch: Option<ThreadId>,
    holds: isize,
    entries_made: u64,
    /// The entries not yet committed, each with its revision.
    ledger: VecDeque<(u64, LedgerEntry)>,
    /// The ids of the letters that are not yet deleted, each with its revision.
    letters: VecDeque<(u64, u64)>,
    /// The ids of all the letters that this login has received. A mailbox may have read one before it was deleted.
    received: HashSet<u64>,
    /// By type, so that those which nobody takes cost the others nothing.
    notices: BTreeMap<TypeId, VecDeque<(u64, Notice)>>,
}

/// Its life, and reading.
impl Account {
    pub fn new(player: &str, is_guest: bool, writer: Option<Arc<Writer>>) -> Self {
        let state = Mutex::new(State {
            status: Status::Loading,
            fence: None,
            committed: Revision::default(),
            latest: Revision::default(),
            batch: None,
            holds: 0,
            entries_made: 0,
            ledger: VecDeque::new(),
            letters: VecDeque::new(),
            received: HashSet::new(),
            notices: BTreeMap::new(),
        });
        Self { serial: serial(), player: player.into(), is_guest, writer, lost: OnceLock::new(), state }
    }

    pub fn status(&self) -> Status {
        lock(&self.state).status.clone()
    }

    fn check(&self, state: &State) -> Result<()> {
        match &state.status {
            Status::Loading => Err(Error::Loading(self.player.clone())),
            Status::Ready => Ok(()),
            Status::Ended(error) => Err(error.clone()),
        }
    }

    pub fn loaded(&self, fence: u64, rows: Vec<Row>) {
        let mut state = lock(&self.state);
        if state.status == Status::Loading {
            state.committed.sections = Sections::load(rows);
            state.latest = state.committed.clone();
            (state.status, state.fence) = (Status::Ready, Some(fence));
        }
    }

    /// Refuses further transactions.
    pub fn end(&self, error: Error) {
        let mut state = lock(&self.state);
        if !matches!(state.status, Status::Ended(_)) {
            state.status = Status::Ended(error);
        }
    }

    pub fn fence(&self) -> u64 {
        lock(&self.state).fence.unwrap_or(0)
    }

    /// The number of the committed revision.
    pub fn revision(&self) -> u64 {
        lock(&self.state).committed.number
    }

    /// It fails only if they have never loaded.
    pub fn committed(&self) -> Result<Sections> {
        let state = lock(&self.state);
        state.fence.map_or_else(|| self.check(&state), |_| Ok(())).map(|()| state.committed.sections.clone())
    }

    pub fn take_notices<T: Any>(&self) -> Vec<T> {
        let state = &mut *lock(&self.state);
        let Some(notices) = state.notices.get_mut(&TypeId::of::<T>()) else { return Vec::new() };
        let due = notices.partition_point(|notice| notice.0 <= state.committed.number);
        notices.drain(..due).filter_map(|notice| notice.1.downcast().ok()).map(|notice| *notice).collect()
    }

    pub fn has_received(&self, letter: u64) -> bool {
        lock(&self.state).received.contains(&letter)
    }
}

/// Changes.
impl Account {
    /// The revision for a transaction to build on.
    pub fn begin(&self) -> Result<Revision> {
        let state = lock(&self.state);
        self.check(&state).map(|()| state.latest.clone())
    }

    /// Puts it in this thread's batch, if it can take a change that builds on the revision `base`. Until that batch is sealed,
    /// no such change can fail.
    pub fn enter_batch(self: &Arc<Self>, base: Option<u64>) -> Result<()> {
        let mut state = lock(&self.state);
        let is_in_batch = state.batch == Some(Batch::owner());
        // A login that ends in the middle of a batch still has all of that written.
        if !is_in_batch {
            self.check(&state)?;
        }
        if (state.batch.is_some() && !is_in_batch) || base.is_some_and(|base| base != state.latest.number) {
            return Err(Error::Conflict(self.player.clone()));
        } else if is_in_batch {
            return Ok(());
        } else if let Some(writer) = &self.writer {
            writer.check_open()?;
            if state.latest.batches - state.committed.batches >= MAX_PENDING {
                let limit = Error::Limit("transactions that await the store", MAX_PENDING as usize);
                return Err(writer.trouble().unwrap_or(limit));
            }
        }
        state.batch = Some(Batch::owner());
        state.latest.batches += 1;
        drop(state);
        Batch::with(self.writer.as_ref(), |batch| batch.accounts.push(self.clone()));
        Ok(())
    }

    pub fn leave_batch(&self) {
        lock(&self.state).batch = None;
    }

    /// Makes the next revision of an account that has [entered](Self::enter_batch) this thread's batch, and returns its number.
    pub fn advance(
        &self,
        edits: BTreeMap<&'static str, Edited>,
        ledger: Vec<LedgerEntry>,
        notices: Vec<Notice>,
    ) -> u64 {
        let state = &mut *lock(&self.state);
        state.latest.number += 1;
        state.latest.sections.apply(edits);
        let number = state.latest.number;
        if self.writer.is_none() {
            state.committed = state.latest.clone();
        }
        for entry in ledger.into_iter().filter(|_| self.writer.is_some()) {
            state.entries_made += 1;
            let entry = LedgerEntry { fence: state.fence.unwrap_or(0), number: state.entries_made, ..entry };
            state.ledger.push_back((number, entry));
        }
        for notice in notices {
            let alike = state.notices.entry((*notice).type_id()).or_default();
            alike.push_back((number, notice));
            alike.drain(..alike.len().saturating_sub(MAX_NOTICES));
        }
        number
    }

    /// Makes a revision that deletes a letter. As for any other, it must be in this thread's batch.
    pub fn receive(&self, letter: u64) {
        let number = self.advance(BTreeMap::new(), Vec::new(), Vec::new());
        let mut state = lock(&self.state);
        state.letters.push_back((number, letter));
        state.received.insert(letter);
    }

    pub fn latest(&self) -> Revision {
        lock(&self.state).latest.clone()
    }

    pub fn change_holds(&self, by: isize) {
        lock(&self.state).holds += by;
    }
}

/// For the writer.
impl Account {
    /// A login that has replaced it must not wait for a hold.
    pub fn is_held(&self) -> bool {
        let state = lock(&self.state);
        state.holds > 0 && state.status == Status::Ready
    }

    pub fn has_changes_under_way(&self) -> bool {
        let state = lock(&self.state);
        self.writer.is_some() && self.lost.get().is_none() && state.committed.batches != state.latest.batches
    }

    /// The write that brings the store up to a revision, and the letters to delete with it.
    pub fn write_up_to(&self, revision: &Revision) -> Result<(Write, Vec<u64>)> {
        fn due<T: Clone>(items: &VecDeque<(u64, T)>, revision: &Revision) -> Vec<T> {
            items.iter().take_while(|item| item.0 <= revision.number).map(|item| item.1.clone()).collect()
        }
        let state = lock(&self.state);
        let (fence, committed) = (state.fence.unwrap_or(0), state.committed.sections.clone());
        let (ledger, letters) = (due(&state.ledger, revision), due(&state.letters, revision));
        // Making JSON takes time that a tick must not wait for.
        drop(state);
        let rows = revision.sections.rows_since(&committed)?;
        Ok((Write { player: self.player.clone(), fence, rows, ledger }, letters))
    }

    pub fn written(&self, revision: Revision) {
        let mut state = lock(&self.state);
        state.ledger.retain(|entry| entry.0 > revision.number);
        state.letters.retain(|letter| letter.0 > revision.number);
        state.committed = revision;
    }
}
