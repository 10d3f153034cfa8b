//! The default store: one SQLite file.

use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, TransactionBehavior, params};

use super::{Error, LedgerEntry, Result, Row, Store, Write};
use crate::hash::fnv1a;

/// "WCST", which marks a database as ours.
const APPLICATION_ID: i32 = 0x5743_5354;
/// No database is smaller than SQLite's least page, but SQLite would take a file of one byte for an empty one.
const LEAST_BYTES: u64 = 512;
/// How long to wait for another process that is writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// Step `n` turns format `n` into format `n + 1`. A step that has been released never changes.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE players (name TEXT PRIMARY KEY, fence INTEGER NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE sections (
        player TEXT NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL, checksum INTEGER, json TEXT NOT NULL,
        PRIMARY KEY (player, name)
    ) STRICT;
    CREATE TABLE ledger (
        player TEXT NOT NULL, fence INTEGER NOT NULL, number INTEGER NOT NULL,
        time INTEGER NOT NULL, amount INTEGER NOT NULL, reason TEXT NOT NULL,
        PRIMARY KEY (player, fence, number)
    ) STRICT, WITHOUT ROWID;
"];

/// A [`Store`] in an SQLite database. A commit has reached the disk when it returns.
#[derive(Debug)]
pub struct Sqlite {
    connection: Connection,
    /// Where it is, as in "the saves in …".
    place: String,
}

/// What a step of the work on the database can end in.
enum Failure {
    Sqlite(rusqlite::Error),
    Damaged(String),
    Foreign,
    ReadOnly,
    Newer(usize),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl Sqlite {
    /// Opens the saves in a file, which it makes if there is none, and brings an older format up to date.
    /// Given a folder, it uses `saves.db` in that. A file that is damaged, is something else or has a newer format is refused, and left as it is.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // SQLite would take `absent/` for a file called `absent`.
        let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        Self::open_with(&if is_folder { path.join("saves.db") } else { path.into() }, MIGRATIONS)
    }

    /// Saves that last as long as this value.
    pub fn in_memory() -> Result<Self> {
        let connection = Connection::open_in_memory().map_err(|error| explain(error.into(), "memory"))?;
        Self { connection, place: "memory".into() }.prepared(MIGRATIONS)
    }

    fn open_with(path: &Path, migrations: &[&str]) -> Result<Self> {
        let place = path.display().to_string();
        // An absolute path cannot be one of SQLite's special names, such as `:memory:`.
        let path = std::path::absolute(path)
            .map_err(|error| Error::Unavailable(format!("cannot use the saves in `{place}`: {error}")))?;
        let mut log = path.clone().into_os_string();
        log.push("-wal");
        let [bytes, logged] = [path.as_path(), log.as_ref()].map(|file| file.metadata().map_or(0, |file| file.len()));
        // SQLite would delete the log of a database that is empty or gone.
        if bytes < LEAST_BYTES && bytes + logged > 0 && !path.is_dir() {
            let problem = if logged > 0 { "only its -wal file is left" } else { "it is too short for a database" };
            return Err(explain(Failure::Damaged(problem.into()), &place));
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags).map_err(|error| explain(error.into(), &place))?;
        Self { connection, place }.prepared(migrations)
    }

    fn prepared(mut self, migrations: &[&str]) -> Result<Self> {
        self.attempt(|connection| {
            // SQLite falls back to reading without a word, and would go on to make a log that cannot be written either.
            if connection.is_readonly(rusqlite::MAIN_DB)? {
                return Err(Failure::ReadOnly);
            }
            connection.busy_timeout(BUSY_TIMEOUT)?;
            // Closing would otherwise fold the log into a file that is then refused.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            format_of(connection, migrations.len())?;
            let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
            if verdict != "ok" {
                return Err(Failure::Damaged(verdict.lines().last().unwrap_or_default().into()));
            }
            connection.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(()))?;
            connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
            migrate(connection, migrations)?;
            // A missing table would otherwise show at the first write to it, and stop all writing then.
            connection.prepare("SELECT 1 FROM players, sections, ledger")?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
            Ok(())
        })?;
        Ok(self)
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&mut Connection) -> Result<T, Failure>) -> Result<T> {
        let outcome = work(&mut self.connection).map_err(|failure| explain(failure, &self.place));
        if let Err(Error::Unreadable(_)) = outcome {
            _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
        outcome
    }
}

fn explain(failure: Failure, place: &str) -> Error {
    const LEFT: &str = "The file is left as it is";
    let damaged = |problem: &dyn std::fmt::Display| {
        Error::Unreadable(format!("the saves in `{place}` are damaged ({problem}). {LEFT}: restore a backup"))
    };
    match failure {
        Failure::Damaged(problem) => damaged(&problem),
        Failure::Foreign => {
            Error::Unreadable(format!("`{place}` is a database of something else. {LEFT}: give another path"))
        }
        Failure::ReadOnly => {
            Error::Unavailable(format!("the saves in `{place}` are read-only: let the server's user write to the file"))
        }
        Failure::Newer(format) => Error::Unreadable(format!(
            "the saves in `{place}` have the newer format {format}. {LEFT}: run a newer server"
        )),
        Failure::Sqlite(error) => match error.sqlite_error_code() {
            None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => damaged(&error),
            Some(ErrorCode::DiskFull) => {
                Error::Unavailable(format!("cannot write the saves in `{place}`: the disk is full. Free some space"))
            }
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => Error::Unavailable(format!(
                "cannot open the saves in `{place}`: give a file that may be written, in a folder that exists"
            )),
            Some(_) => Error::Unavailable(format!(
                "cannot use the saves in `{place}` ({error}): check that the disk has room, and that nothing locks the file"
            )),
        },
    }
}

/// The database's format, which is 0 for an empty one.
fn format_of(connection: &Connection, newest: usize) -> Result<usize, Failure> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    let header: (i32, i32, i64) = connection.query_row(query, [], |row| row.try_into())?;
    match header {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, format @ 1.., _) if format as usize > newest => Err(Failure::Newer(format as usize)),
        (APPLICATION_ID, format @ 1.., _) => Ok(format as usize),
        _ => Err(Failure::Foreign),
    }
}

/// All steps are one transaction, so a crash or a failure leaves the old format whole.
fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<(), Failure> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let format = format_of(&transaction, migrations.len())?;
    if format < migrations.len() {
        migrations[format..].iter().try_for_each(|step| transaction.execute_batch(step))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", migrations.len() as i32)?;
    }
    Ok(transaction.commit()?)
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
            return Err(Failure::Damaged(format!("`{}` of the player `{player}` fails its checksum", row.section)));
        }
        Ok(row)
    })?;
    rows.collect()
}

fn write(connection: &Connection, write: &Write) -> rusqlite::Result<bool> {
    let Write { player, fence, rows, ledger } = write;
    let mut select = connection.prepare_cached("SELECT fence FROM players WHERE name = ?")?;
    if select.query_row([player], |row| row.get::<_, i64>(0)).optional()? != Some(*fence as i64) {
        return Ok(false);
    }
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
    Ok(true)
}

impl Store for Sqlite {
    fn claim(&mut self, player: &str) -> Result<(u64, Vec<Row>)> {
        self.attempt(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let rows = read_rows(&transaction, player)?;
            let raise =
                "INSERT INTO players VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET fence = fence + 1 RETURNING fence";
            let fence: i64 = transaction.query_one(raise, [player], |row| row.get(0))?;
            transaction.commit()?;
            Ok((fence as u64, rows))
        })
    }

    fn commit(&mut self, writes: &[Write]) -> Result<Vec<bool>> {
        self.attempt(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let made = writes.iter().map(|each| write(&transaction, each)).collect::<Result<_, _>>()?;
            transaction.commit()?;
            Ok(made)
        })
    }

    fn players(&mut self) -> Result<Vec<String>> {
        self.attempt(|connection| {
            let mut select = connection.prepare("SELECT name FROM players ORDER BY name")?;
            Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    fn rows(&mut self, player: &str) -> Result<Vec<Row>> {
        self.attempt(|connection| read_rows(connection, player))
    }

    fn ledger(&mut self, player: &str) -> Result<Vec<LedgerEntry>> {
        self.attempt(|connection| {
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
