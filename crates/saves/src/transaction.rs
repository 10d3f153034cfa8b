//! Changes to one player's data that are stored together or not at all.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use crate::account::{Notice, Revision};
use crate::section::Edited;
use crate::time::unix_seconds;
use crate::{Error, LedgerEntry, MAX_REASON_BYTES, Result, Save, Section, together};

/// Changes to one player's data. Dropping it without a [`commit`](Self::commit) changes nothing.
#[must_use = "commit it"]
pub struct Transaction {
    save: Save,
    base: Revision,
    edits: BTreeMap<&'static str, Edited>,
    ledger: Vec<LedgerEntry>,
    notices: Vec<Notice>,
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction")
            .field("save", &self.save)
            .field("edits", &self.edits.keys())
            .finish_non_exhaustive()
    }
}

impl Transaction {
    pub(crate) fn new(save: Save, base: Revision) -> Self {
        Self { save, base, edits: BTreeMap::new(), ledger: Vec::new(), notices: Vec::new() }
    }

    /// The name of its player.
    pub fn player(&self) -> &str {
        self.save.player()
    }

    /// A section, with the changes so far.
    pub fn get<S: Section>(&self) -> Result<Arc<S>> {
        self.edits.get(S::NAME).map_or_else(|| self.base.sections.get(), Edited::get)
    }

    /// A section to change.
    pub fn edit<S: Section>(&mut self) -> Result<&mut S> {
        if self.edits.get_mut(S::NAME).and_then(Edited::get_mut::<S>).is_none() {
            self.edits.insert(S::NAME, Edited::new(S::clone(&*self.get()?)));
        }
        Ok(self.edits.get_mut(S::NAME).and_then(Edited::get_mut).expect("a fresh copy has no reader"))
    }

    /// Adds an entry to the player's ledger of real money. A guest has no ledger.
    pub fn add_to_ledger(&mut self, time: SystemTime, amount: i64, reason: &str) {
        self.ledger.push(LedgerEntry::new(0, 0, unix_seconds(time), amount, reason.into()));
    }

    /// Leaves a value that [`Save::take_notices`] gives once this is committed, in whichever zone the player is by
    /// then. Notices are not stored, so one is taken at most once.
    pub fn notify(&mut self, notice: impl Any + Send) {
        self.notices.push(Box::new(notice));
    }

    /// Hands the changes to the store, without waiting. They are committed once [`Save::revision`] has reached the
    /// number that this returns.
    pub fn commit(self) -> Result<u64> {
        Self::commit_all([self]).map(|[revision]| revision)
    }

    /// Commits several players' transactions as one: all of them, through any crash, or after an error none. It returns
    /// each one's revision.
    pub fn commit_all<const N: usize>(transactions: [Self; N]) -> Result<[u64; N]> {
        together(|| {
            for (at, transaction) in transactions.iter().enumerate().filter(|(_, it)| !it.is_empty()) {
                let Self { save, base, ledger, .. } = transaction;
                if ledger.iter().any(|entry| entry.reason.len() > MAX_REASON_BYTES) {
                    // An entry that the store could never take would hold up every player's writes.
                    return Err(Error::Limit("bytes in the reason for a ledger entry", MAX_REASON_BYTES));
                } else if transactions[..at].iter().any(|other| Arc::ptr_eq(&other.save.0, &save.0)) {
                    return Err(Error::Conflict(save.player().into()));
                }
                save.0.enter_batch(Some(base.number))?;
            }
            Ok(transactions.map(Self::apply))
        })
    }

    fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.ledger.is_empty() && self.notices.is_empty()
    }

    fn apply(self) -> u64 {
        if self.is_empty() {
            return self.base.number;
        }
        self.save.0.advance(self.edits, self.ledger, self.notices)
    }
}
