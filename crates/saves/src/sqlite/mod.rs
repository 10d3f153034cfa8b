//! The default store: one SQLite file.

mod boards;
mod failure;
mod file;
mod format;
mod shared;

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, params};

use self::failure::{Failure, MEMORY};
use self::file::Files;
use self::format::MIGRATIONS;
use super::{Error, LedgerEntry, MAX_MEMORY_BYTES, Result, Row, Store, Write};
use crate::hash::fnv1a;
use crate::shared::SharedStore;

/// How long to wait for another process that is writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// What the log is cut back to after a long read, such as a backup, has made it grow. It is usually half of this.
const LOG_BYTES: i64 = 8 << 20;
/// More statements than there are, so that each is prepared once.
const STATEMENTS: usize = 64;

/// A [`Store`] in an SQLite database. A commit has reached the disk when it returns.
#[derive(Debug)]
pub struct Sqlite {
    connection: Connection,
    /// Absent in memory.
    files: Option<Files>,
    /// Where it is, as in "the saves in …".
    place: String,
    /// The format that it was brought up to.
    format: usize,
}

impl Sqlite {
    /// Opens the saves in a file, which it makes if there is none, and brings an older format up to date. Given a
    /// folder, it uses `saves.db` in that. The path is never read as a URI.
    ///
    /// A file that is damaged, is something else or has a newer format is refused, and left as it is.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // SQLite would take `absent/` for a file called `absent`.
        let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        Self::open_with(&if is_folder { path.join("saves.db") } else { path.into() }, MIGRATIONS)
    }

    /// Saves that last as long as this value, and take up to [`MAX_MEMORY_BYTES`].
    pub fn in_memory() -> Result<Self> {
        let open = || {
            let connection = Connection::open_in_memory()?;
            let page: u32 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
            connection.pragma_update(None, "max_page_count", MAX_MEMORY_BYTES as i64 / i64::from(page))?;
            Ok(connection)
        };
        let connection = open().map_err(|error| Failure::Sqlite(error).explain(MEMORY))?;
        Self::prepare(connection, None, MEMORY.into(), MIGRATIONS)
    }

    fn open_with(path: &Path, migrations: &[&str]) -> Result<Self> {
        let files = Files::find(path).map_err(|failure| failure.explain(&path.display().to_string()))?;
        let place = if path == Path::new(MEMORY) { files.database.as_path() } else { path }.display().to_string();
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&files.database, flags);
        let connection = connection.map_err(|error| Failure::Sqlite(error).explain(&place))?;
        Self::prepare(connection, Some(files), place, migrations)
    }

    fn prepare(
        mut connection: Connection,
        mut files: Option<Files>,
        place: String,
        migrations: &[&str],
    ) -> Result<Self> {
        set_up(&mut connection, migrations).map_err(|failure| failure.explain(&place))?;
        files.iter_mut().for_each(Files::note_opened);
        Ok(Self { connection, files, place, format: migrations.len() })
    }

    /// Does `work` in one transaction. After an error, either SQLite or dropping the transaction has rolled it back.
    fn transact<T>(
        &mut self,
        behaviour: TransactionBehavior,
        work: impl FnOnce(&Connection) -> Result<T, Failure>,
    ) -> Result<T> {
        let attempt = || -> Result<T, Failure> {
            let transaction = self.connection.transaction_with_behavior(behaviour)?;
            // A newer release may have opened the file since.
            format::read(&transaction, self.format)?;
            let done = work(&transaction)?;
            self.files.iter().try_for_each(Files::check_in_place)?;
            transaction.commit()?;
            Ok(done)
        };
        attempt().map_err(|failure| {
            let spares_the_file = matches!(failure, Failure::Checksum(_));
            let error = failure.explain(&self.place);
            if matches!(error, Error::Unreadable(_)) && !spares_the_file {
                _ = fold_log_on_close(&self.connection, false);
            }
            error
        })
    }
}

fn fold_log_on_close(connection: &Connection, folds: bool) -> rusqlite::Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !folds).map(drop)
}

fn set_up(connection: &mut Connection, migrations: &[&str]) -> Result<(), Failure> {
    // SQLite falls back to reading without a word, and would go on to make a log that cannot be written either.
    if connection.is_readonly(rusqlite::MAIN_DB)? {
        return Err(Failure::ReadOnly);
    }
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // A file that is refused must be left as it is.
    fold_log_on_close(connection, false)?;
    format::read(&*connection.transaction()?, migrations.len())?;
    let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Err(Failure::Damaged(verdict.lines().last().unwrap_or_default().into()));
    }
    // Where WAL cannot be had SQLite keeps its rollback journal, with which only EXTRA outlasts a power cut.
    // With WAL it is the same as FULL.
    connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")?;
    switch_to_wal(connection)?;
    connection.pragma_update(None, "journal_size_limit", LOG_BYTES)?;
    format::migrate(connection, migrations)?;
    // A missing table would otherwise show at the first write to it, and stop all writing then.
    connection
        .prepare("SELECT 1 FROM players, sections, ledger, zones, entities, records, mail, writers, scores, spans")?;
    connection.set_prepared_statement_cache_capacity(STATEMENTS);
    Ok(fold_log_on_close(connection, true)?)
}

/// The switch reads and then writes, so SQLite does not wait for another writer: that could be a deadlock.
fn switch_to_wal(connection: &Connection) -> rusqlite::Result<()> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        match connection.query_one("PRAGMA journal_mode = WAL", [], |_| Ok(())) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}

/// SQLite checks its own structure, but would not notice a changed digit.
fn checksum(player: &str, row: &Row) -> i64 {
    fnv1a([player.as_bytes(), row.section.as_bytes(), row.json.as_bytes()]) as i64
}

fn read_rows(connection: &Connection, player: &str) -> Result<Vec<Row>, Failure> {
    let query = "SELECT name, version, json, checksum FROM sections WHERE player = ? ORDER BY name";
    let mut select = connection.prepare_cached(query)?;
    let rows = select.query_and_then([player], |found| {
        let row = Row::new(found.get(0)?, found.get(1)?, found.get(2)?);
        if found.get::<_, Option<i64>>(3)?.is_some_and(|stored| stored != checksum(player, &row)) {
            return Err(Failure::Checksum(format!("`{}` of the player `{player}`", row.section)));
        }
        Ok(row)
    })?;
    rows.collect()
}

fn has_fence(connection: &Connection, Write { player, fence, .. }: &Write) -> rusqlite::Result<bool> {
    let mut select = connection.prepare_cached("SELECT 1 FROM players WHERE name = ? AND fence = ?")?;
    select.exists(params![player, *fence as i64])
}

fn write_player(connection: &Connection, Write { player, rows, ledger, .. }: &Write) -> rusqlite::Result<()> {
    let mut upsert = connection.prepare_cached(
        "INSERT INTO sections VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (player, name) DO UPDATE SET version = ?3, checksum = ?4, json = ?5",
    )?;
    for row in rows {
        upsert.execute(params![player, row.section, row.version, checksum(player, row), row.json])?;
    }
    let mut insert =
        connection.prepare_cached("INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING")?;
    for LedgerEntry { fence, number, time, amount, reason } in ledger {
        insert.execute(params![player, *fence as i64, *number as i64, time, amount, reason])?;
    }
    Ok(())
}

impl Store for Sqlite {
    fn claim(&mut self, player: &str) -> Result<(u64, Vec<Row>)> {
        self.transact(TransactionBehavior::Immediate, |connection| {
            let rows = read_rows(connection, player)?;
            let raise =
                "INSERT INTO players VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET fence = fence + 1 RETURNING fence";
            let fence: i64 = connection.query_one(raise, [player], |row| row.get(0))?;
            Ok((fence as u64, rows))
        })
    }

    fn commit(&mut self, writes: &[Write]) -> Result<Vec<bool>> {
        self.transact(TransactionBehavior::Immediate, |connection| {
            let make = |write| {
                let is_current = has_fence(connection, write)?;
                is_current.then(|| write_player(connection, write)).transpose()?;
                Ok(is_current)
            };
            writes.iter().map(make).collect()
        })
    }

    fn shared(&mut self) -> Option<&mut dyn SharedStore> {
        Some(self)
    }

    fn players(&mut self) -> Result<Vec<String>> {
        self.transact(TransactionBehavior::Deferred, |connection| {
            let mut select = connection.prepare("SELECT name FROM players ORDER BY name")?;
            Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    fn rows(&mut self, player: &str) -> Result<Vec<Row>> {
        self.transact(TransactionBehavior::Deferred, |connection| read_rows(connection, player))
    }

    fn ledger(&mut self, player: &str) -> Result<Vec<LedgerEntry>> {
        self.transact(TransactionBehavior::Deferred, |connection| {
            let query =
                "SELECT fence, number, time, amount, reason FROM ledger WHERE player = ? ORDER BY fence, number";
            let mut select = connection.prepare(query)?;
            let entries = select.query_map([player], |row| {
                let (fence, number, time, amount, reason): (i64, i64, _, _, _) = row.try_into()?;
                Ok(LedgerEntry::new(fence as u64, number as u64, time, amount, reason))
            })?;
            Ok(entries.collect::<Result<_, _>>()?)
        })
    }
}

#[cfg(test)]
mod tests;
