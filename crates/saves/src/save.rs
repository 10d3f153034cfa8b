//! A player's save, as a game holds it.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::account::Account;
use crate::internal::SaveInternals;
use crate::{Error, Result, Row, Section, Transaction};

/// Whether a [`Save`] can be used.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Its data has not arrived. Keep the player out of the zone.
    Loading,
    /// It can be read and changed.
    Ready,
    /// It takes no more transactions. Disconnect the player with this reason.
    Ended(Error),
}

/// One login of one player. Clones share it, and with it the commits in flight, so a player who changes zone takes
/// a clone along. To log out, drop them all.
#[derive(Clone)]
pub struct Save(pub(crate) Arc<Account>);

/// Keeps the saves' thread from writing a save, so that the transactions made meanwhile are stored together.
pub struct Hold(Arc<Account>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.change_holds(-1);
    }
}

impl Save {
    /// A save that is never stored, under a name that is only for show. It is ready at once, and its transactions
    /// commit at once.
    pub fn guest(name: &str) -> Self {
        Self::unstored(name, true, Vec::new())
    }

    /// The player's name.
    pub fn player(&self) -> &str {
        &self.0.player
    }

    /// Whether it is a guest's, so that another save of the same name is not the same player's.
    pub fn is_guest(&self) -> bool {
        self.0.is_guest
    }

    /// Whether it can be used.
    pub fn status(&self) -> Status {
        self.0.status()
    }

    /// Why the store's last write failed, until one succeeds. Meanwhile, refuse what the player can try again.
    pub fn trouble(&self) -> Option<Error> {
        self.0.writer.as_ref()?.trouble()
    }

    /// How many of this login's transactions have been committed.
    pub fn revision(&self) -> u64 {
        self.0.revision()
    }

    /// A section as it is committed. This is what a client may be shown.
    pub fn get<S: Section>(&self) -> Result<Arc<S>> {
        self.0.committed()?.get()
    }

    /// Starts a transaction, which sees every earlier one, committed or not.
    pub fn begin(&self) -> Result<Transaction> {
        Ok(Transaction::new(self.clone(), self.0.begin()?))
    }

    /// Takes the [notices](Transaction::notify) of this type whose transactions have been committed, in order.
    pub fn take_notices<T: Any>(&self) -> Vec<T> {
        self.0.take_notices()
    }
}

impl SaveInternals for Save {
    fn unstored(name: &str, is_guest: bool, rows: Vec<Row>) -> Self {
        let account = Account::new(name, is_guest, None);
        account.loaded(0, rows);
        Self(Arc::new(account))
    }

    fn to_rows(&self) -> Vec<Row> {
        self.0.committed().map_or_else(|_| Vec::new(), |sections| sections.rows())
    }

    fn is_written(&self) -> bool {
        matches!(self.status(), Status::Ended(_)) || !self.0.has_changes_under_way()
    }

    fn hold(&self) -> Hold {
        self.0.change_holds(1);
        Hold(self.0.clone())
    }

    fn is_lost(&self) -> bool {
        self.0.lost.get().is_some()
    }

    fn fence(&self) -> u64 {
        self.0.fence()
    }

    fn is_stored(&self) -> bool {
        self.0.writer.is_some()
    }
}

impl fmt::Debug for Save {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Save").field("player", &self.player()).field("status", &self.status()).finish()
    }
}
