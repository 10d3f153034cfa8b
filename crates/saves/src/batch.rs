//! Gathers what one thread saves, so that it reaches the writer in one piece.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, OnceLock};
use std::thread::ThreadId;

use crate::Result;
use crate::account::Account;
use crate::bundle::Bundle;
use crate::writer::{Read, Writer};

thread_local! {
    /// How many calls of [`together`] are running.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// One batch for each [`Saves`](crate::Saves) that has been used in them, and one for saves that are never stored.
    static OPEN: RefCell<Vec<Batch>> = const { RefCell::new(Vec::new()) };
    static COUNTS_AS_SAVED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `job`, and commits all that it saves on this thread as one transaction: players' sections, records, mail, scores
/// and zones' entities. A crash leaves all of that or none. Calls may nest, and the outermost one counts.
///
/// It does not undo anything. If `job` fails half way, what it has saved by then is committed, so check before you write.
///
/// ```
/// # use worldcast_saves::{PlayerData, Saves, Sqlite, together};
/// let saves = Saves::manual(Sqlite::in_memory()?);
/// let (ann, wins) = (saves.login("ann"), saves.board("wins")?);
/// saves.flush()?;
/// let receipt = together(|| {
///     let mut transaction = ann.begin()?;
///     transaction.edit::<PlayerData>()?.set("champion", true.into())?;
///     transaction.commit()?;
///     wins.add("ann", 1.0)
/// })?;
/// saves.flush()?;
/// assert_eq!((receipt.outcome(), ann.revision()), (Some(Ok(())), 1));
/// # Ok::<(), worldcast_saves::Error>(())
/// ```
pub fn together<T>(job: impl FnOnce() -> T) -> T {
    /// Seals the batches even if `job` panics.
    struct Scope;

    impl Drop for Scope {
        fn drop(&mut self) {
            if DEPTH.replace(DEPTH.get() - 1) == 1 {
                COUNTS_AS_SAVED.set(false);
                OPEN.take().into_iter().for_each(Batch::seal);
            }
        }
    }

    DEPTH.set(DEPTH.get() + 1);
    let _scope = Scope;
    job()
}

/// Whether the [`together`] that is running on this thread has anything to store so far.
pub fn has_saved() -> bool {
    COUNTS_AS_SAVED.get() || OPEN.with_borrow(|open| open.iter().any(|it| it.writer.is_some() && it.has_changes()))
}

/// Has [`has_saved`] hold for the rest of this [`together`], which has made something that may be saved at any moment.
pub fn count_as_saved() {
    COUNTS_AS_SAVED.set(DEPTH.get() > 0);
}

/// Tells whether a change has been committed, along with all that was saved [together] with it.
#[derive(Debug, Clone, Default)]
pub struct Receipt(Arc<OnceLock<Result<()>>>);

impl Receipt {
    /// The receipt of a change that no store keeps.
    pub(crate) fn of_nothing() -> Self {
        Self(Arc::new(Ok(()).into()))
    }

    /// `None` while the change waits for the store. An error means that it has been given up.
    pub fn outcome(&self) -> Option<Result<()>> {
        self.0.get().cloned()
    }

    pub(crate) fn settle(&self, outcome: Result<()>) {
        _ = self.0.set(outcome);
    }

    /// Whether anyone can still ask for the outcome.
    pub(crate) fn is_awaited(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

/// What one outermost [`together`] has for one writer.
#[derive(Default)]
pub(crate) struct Batch {
    writer: Option<Arc<Writer>>,
    /// No other thread can change these until the batch is sealed.
    pub accounts: Vec<Arc<Account>>,
    pub bundle: Bundle,
    /// They wait for the batch, so that they see what it writes.
    pub reads: Vec<Read>,
    receipt: Option<Receipt>,
}

impl Batch {
    /// Adds to this thread's batch for `writer`. Outside [`together`], that is sealed at once. `add` must run none of
    /// the game's code.
    pub fn with<T>(writer: Option<&Arc<Writer>>, add: impl FnOnce(&mut Self) -> T) -> T {
        together(|| {
            OPEN.with_borrow_mut(|open| {
                let is_its = |batch: &Self| batch.writer.as_ref().map(Arc::as_ptr) == writer.map(Arc::as_ptr);
                let at = open.iter().position(is_its).unwrap_or_else(|| {
                    open.push(Self { writer: writer.cloned(), ..Self::default() });
                    open.len() - 1
                });
                add(&mut open[at])
            })
        })
    }

    /// Names the batches of this thread.
    pub fn owner() -> ThreadId {
        std::thread::current().id()
    }

    pub fn receipt(&mut self) -> Receipt {
        self.receipt.get_or_insert_default().clone()
    }

    fn has_changes(&self) -> bool {
        !self.accounts.is_empty() || !self.bundle.is_empty()
    }

    pub fn has_only_records(&self) -> bool {
        self.accounts.is_empty() && self.bundle.len() == self.bundle.records.len()
    }

    fn seal(self) {
        let Self { writer, accounts, mut bundle, reads, receipt } = self;
        if let Some(writer) = writer {
            accounts.iter().for_each(|account| bundle.add_player(account.clone(), account.latest()));
            bundle.receipts.extend(receipt.filter(Receipt::is_awaited));
            writer.submit(bundle, reads);
        }
        // Only now, or another thread's later change could reach the store with a part of this one.
        accounts.iter().for_each(|account| account.leave_batch());
    }
}
