//! The interface to a database that also keeps what belongs to no single player: records, boards, mail and zones.

#![allow(missing_docs, reason = "only Worldcast's own stores see it")]

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, Letter, RecordKey, Result, Standing, Write};

/// The JSON of a record that does not exist.
pub const ABSENT: &str = "null";

/// The part of a [`Store`](crate::Store) that SQLite and PostgreSQL have. Each method is one transaction.
pub trait SharedStore {
    /// Makes each bundle of a commit, unless one of its fences or locks has passed to someone else, and then unlocks.
    ///
    /// After an error the very same commit comes again. If its number is its writer's latest, it was made, and the answer
    /// is what it was then. One with an older number does nothing.
    fn commit_bundles(&mut self, commit: &Commit) -> Result<Vec<Stale>>;

    /// Raises a zone's fence, and reads its entities in the order of their ids.
    fn claim_zone(&mut self, zone: &str) -> Result<(u64, Vec<(u64, String)>)>;

    /// Locks for `holder` each record that is free, or whose holder is the one given with it.
    fn lock_records(&mut self, holder: i64, records: &[(RecordKey, Option<i64>)]) -> Result<Vec<Lock>>;

    /// The JSON of each record, unless that one is damaged.
    fn read_records(&mut self, keys: &[RecordKey]) -> Result<Vec<Result<String>>>;

    /// For each player and topic, the oldest letters: at most `most`, and none of those to `skip`.
    fn read_mail(&mut self, mailboxes: &[(String, String)], skip: &[u64], most: u32) -> Result<Vec<Vec<Letter>>>;

    /// At most `count` of a board's entries, from the rank `first` on.
    fn read_standings(&mut self, board: &str, first: u64, count: u32) -> Result<Vec<Standing>>;

    /// One entry of a board.
    fn read_standing(&mut self, board: &str, name: &str) -> Result<Option<Standing>>;

    /// All that it holds, as one bundle that would make it again. The fences in that are 0.
    fn export(&mut self) -> Result<BundleWrite>;
}

#[derive(Debug, Clone, Default)]
pub struct Commit {
    /// Names one [`Saves`](crate::Saves), among all that have ever used the store.
    pub writer: i64,
    /// It rises with each of that writer's commits.
    pub number: i64,
    pub bundles: Vec<BundleWrite>,
    /// The records to free, unless they have passed from these holders.
    pub unlock: Vec<(RecordKey, i64)>,
}

/// Writes that are made together or not at all.
#[derive(Debug, Clone, Default)]
pub struct BundleWrite {
    pub players: Vec<Write>,
    /// The ids of the letters that those players have received.
    pub received: Vec<u64>,
    pub zones: Vec<ZoneWrite>,
    pub records: Vec<RecordWrite>,
    pub letters: Vec<NewLetter>,
    pub scores: Vec<ScoreChange>,
}

impl BundleWrite {
    /// About how many bytes it takes to send.
    pub fn weight(&self) -> usize {
        /// What a row weighs beside its text.
        const ROW_BYTES: usize = 128;
        let sections = self.players.iter().flat_map(|write| &write.rows).map(|row| row.json.len());
        let entries = self.players.iter().flat_map(|write| &write.ledger).map(|entry| entry.reason.len());
        let entities = self.zones.iter().flat_map(|zone| &zone.entities).map(|it| it.1.as_ref().map_or(0, String::len));
        let records = self.records.iter().map(|record| record.json.as_deref().map_or(0, str::len));
        let letters = self.letters.iter().map(|letter| letter.json.len());
        let texts: usize =
            sections.chain(entries).chain(entities).chain(records).chain(letters).map(|it| it + ROW_BYTES).sum();
        texts + ROW_BYTES * (self.players.len() + self.scores.len())
    }
}

#[derive(Debug, Clone)]
pub struct ZoneWrite {
    pub zone: String,
    pub fence: u64,
    /// JSON by id. `None` deletes an entity.
    pub entities: Vec<(u64, Option<String>)>,
}

#[derive(Debug, Clone)]
pub struct RecordWrite {
    pub key: RecordKey,
    /// Absent for a write that needs no lock. That counts as later than all that a present holder writes, so those writes
    /// succeed and have no effect.
    pub holder: Option<i64>,
    /// Absent if the record was only read.
    pub json: Option<Arc<str>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct NewLetter {
    pub player: String,
    pub topic: String,
    pub json: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct ScoreChange {
    pub board: String,
    pub name: String,
    pub action: ScoreAction,
    pub score: f64,
    /// 1 if the lowest score comes first, and otherwise -1. Entries are in the order of their scores times this.
    pub sign: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ScoreAction {
    KeepBest,
    Set,
    Add,
    Remove,
}

/// A bundle that was not made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stale {
    /// Its place in the commit, from 0.
    pub bundle: usize,
    /// Those of its players whose fences are old. If there is none, it was a zone's fence or a record's lock.
    pub players: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lock {
    /// With the record's JSON.
    Granted(String),
    HeldBy(i64),
    Damaged(Error),
}
