//! The interface between saves and a database.

use crate::Result;
use crate::shared::SharedStore;

/// A database of saves. Its methods may block, since they run off the tick's thread.
///
/// Each player has a *fence*, a number that every claim raises. A write counts only under the latest fence, which
/// the database checks in the write's own transaction. So a host that was paused or cut off can change nothing.
///
/// After [`Unavailable`](crate::Error::Unavailable) or a panic, the writes are tried again. After
/// [`Unreadable`](crate::Error::Unreadable) from a commit, nothing more is written.
pub trait Store: Send {
    /// In one transaction, raises the player's fence and reads the player's rows. A new player has none.
    fn claim(&mut self, player: &str) -> Result<(u64, Vec<Row>)>;

    /// In one durable transaction, makes each write whose fence is its player's latest, and says which those were.
    ///
    /// After an error the writes come again, perhaps with more. They may already have been made, so a ledger entry
    /// whose player, fence and number are known must be skipped.
    fn commit(&mut self, writes: &[Write]) -> Result<Vec<bool>>;

    /// Every player's name, in the order of their bytes.
    fn players(&mut self) -> Result<Vec<String>>;

    /// A player's rows, without a claim.
    fn rows(&mut self, player: &str) -> Result<Vec<Row>>;

    /// A player's ledger, the oldest entry first.
    fn ledger(&mut self, player: &str) -> Result<Vec<LedgerEntry>>;

    /// The part that keeps records, boards, mail and zones. Only SQLite and PostgreSQL have one.
    #[doc(hidden)]
    fn shared(&mut self) -> Option<&mut dyn SharedStore> {
        None
    }
}

/// One [`Section`](crate::Section) of one player, as it is stored.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The section's name.
    pub section: String,
    /// The version of the section's format.
    pub version: u32,
    /// Its content.
    pub json: String,
}

impl Row {
    /// A row that a store has read.
    pub fn new(section: String, version: u32, json: String) -> Self {
        Self { section, version, json }
    }
}

/// Real money that a player was granted. Worldcast only records it, for the game's backend to act on.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LedgerEntry {
    /// The fence of the login that made it.
    pub fence: u64,
    /// Counts that login's entries, from 1. With the player and the fence, it names the entry.
    pub number: u64,
    /// Seconds since 1970, in UTC.
    pub time: i64,
    /// In the currency's smallest unit.
    pub amount: i64,
    /// What granted it, such as a loot table's name.
    pub reason: String,
}

impl LedgerEntry {
    /// An entry that a store has read.
    pub fn new(fence: u64, number: u64, time: i64, amount: i64, reason: String) -> Self {
        Self { fence, number, time, amount, reason }
    }
}

/// What one or more transactions of one player have changed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Write {
    /// The player.
    pub player: String,
    /// What the writer's claim gave.
    pub fence: u64,
    /// Rows to add or replace.
    pub rows: Vec<Row>,
    /// Entries to add.
    pub ledger: Vec<LedgerEntry>,
}
