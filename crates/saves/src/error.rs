//! What can go wrong with saves.

/// Why saves could not be opened, read or changed. Nothing has changed when one is returned.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store cannot be used for now: its disk is full, say. Writes are tried again.
    #[error("{0}")]
    Unavailable(String),
    /// The store or a section is damaged, is something else, or is from a newer release. It is never written to.
    #[error("{0}")]
    Unreadable(String),
    /// This player has logged in again, and that login is the writer now.
    #[error("`{0}` has logged in elsewhere")]
    Replaced(String),
    /// A transaction across players, records or zones could not be stored, because of one of its other parts. None of it
    /// was, and whoever had a part in it must be loaded again.
    #[error("a transaction was undone, because {0}")]
    Undone(String),
    /// This player's data has not arrived yet.
    #[error("the save of `{0}` is still loading")]
    Loading(String),
    /// Another transaction of this player was committed after this one began.
    #[error("the save of `{0}` changed during the transaction: begin it again")]
    Conflict(String),
    /// The [`Saves`](crate::Saves) have been dropped.
    #[error("the saves are closed")]
    Closed,
    /// A limit would be passed.
    #[error("too many {0}: the limit is {1}")]
    Limit(&'static str, usize),
    /// A section cannot be stored as it is.
    #[error("{0}")]
    Invalid(String),
}

/// The result of work on saves.
pub type Result<T, E = Error> = std::result::Result<T, E>;
