//! Keeps track of whether PostgreSQL takes writes, for `/readyz`.
//!
//! The saves report only a failed write of a player's. A host with no players makes none, and one whose logins all
//! fail gets no players, so it would stay ready for ever.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

use worldcast_cluster::Postgres;
use worldcast_systems::saves::internal::{BundleWrite, Commit, Lock, SharedStore, Stale};
use worldcast_systems::saves::{Error, LedgerEntry, Letter, RecordKey, Result, Row, Standing, Store, Write};

/// After this long with no write, one is made as a test.
const IDLE_TIME: Duration = Duration::from_secs(5);
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// Whether the last write to the database failed, whatever it was for.
#[derive(Clone, Default)]
pub struct Health(Arc<AtomicBool>);

impl Health {
    pub fn is_failing(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Wraps the store, and tests it on a thread until the wrapper is dropped.
    pub fn watch(&self, store: Postgres) -> io::Result<Watched> {
        let database = Arc::new(Mutex::new(Database { store, health: self.clone(), last_write: Instant::now() }));
        let weak = Arc::downgrade(&database);
        thread::Builder::new().name("health".into()).spawn(move || test_while_idle(&weak))?;
        Ok(Watched(database))
    }
}

struct Database {
    store: Postgres,
    health: Health,
    last_write: Instant,
}

impl Database {
    fn write<T>(&mut self, write: impl FnOnce(&mut Postgres) -> Result<T>) -> Result<T> {
        let outcome = write(&mut self.store);
        // Any other error is about one player, and says nothing of the database.
        if let Ok(_) | Err(Error::Unavailable(_)) = outcome {
            self.health.0.store(outcome.is_err(), Ordering::SeqCst);
            self.last_write = Instant::now();
        }
        outcome
    }
}

fn test_while_idle(database: &Weak<Mutex<Database>>) {
    let mut last_failure = None;
    loop {
        thread::sleep(LOOK_INTERVAL);
        let Some(database) = database.upgrade() else { return };
        if let Ok(mut database) = database.try_lock()
            && database.last_write.elapsed() >= IDLE_TIME
        {
            let failure = database.write(Postgres::check_writable).err();
            match &failure {
                _ if failure == last_failure => {}
                Some(error) => tracing::error!("{error}"),
                None => tracing::info!("{} takes writes again", database.store),
            }
            last_failure = failure;
        }
    }
}

/// A store whose writes are noted in a [`Health`].
pub struct Watched(Arc<Mutex<Database>>);

impl Watched {
    fn with<T>(&self, work: impl FnOnce(&mut Database) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Store for Watched {
    fn claim(&mut self, player: &str) -> Result<(u64, Vec<Row>)> {
        self.with(|database| database.write(|store| store.claim(player)))
    }

    fn commit(&mut self, writes: &[Write]) -> Result<Vec<bool>> {
        self.with(|database| database.write(|store| store.commit(writes)))
    }

    fn players(&mut self) -> Result<Vec<String>> {
        self.with(|database| database.store.players())
    }

    fn rows(&mut self, player: &str) -> Result<Vec<Row>> {
        self.with(|database| database.store.rows(player))
    }

    fn ledger(&mut self, player: &str) -> Result<Vec<LedgerEntry>> {
        self.with(|database| database.store.ledger(player))
    }

    fn shared(&mut self) -> Option<&mut dyn SharedStore> {
        Some(self)
    }
}

impl SharedStore for Watched {
    fn commit_bundles(&mut self, commit: &Commit) -> Result<Vec<Stale>> {
        self.with(|database| database.write(|store| store.commit_bundles(commit)))
    }

    fn claim_zone(&mut self, zone: &str) -> Result<(u64, Vec<(u64, String)>)> {
        self.with(|database| database.write(|store| store.claim_zone(zone)))
    }

    fn lock_records(&mut self, holder: i64, records: &[(RecordKey, Option<i64>)]) -> Result<Vec<Lock>> {
        self.with(|database| database.store.lock_records(holder, records))
    }

    fn read_records(&mut self, keys: &[RecordKey]) -> Result<Vec<Result<String>>> {
        self.with(|database| database.store.read_records(keys))
    }

    fn read_mail(&mut self, mailboxes: &[(String, String)], skip: &[u64], most: u32) -> Result<Vec<Vec<Letter>>> {
        self.with(|database| database.store.read_mail(mailboxes, skip, most))
    }

    fn read_standings(&mut self, board: &str, first: u64, count: u32) -> Result<Vec<Standing>> {
        self.with(|database| database.store.read_standings(board, first, count))
    }

    fn read_standing(&mut self, board: &str, name: &str) -> Result<Option<Standing>> {
        self.with(|database| database.store.read_standing(board, name))
    }

    fn export(&mut self) -> Result<BundleWrite> {
        self.with(|database| database.store.export())
    }
}
