//! The tables, and the way from each earlier format to the newest.

use rusqlite::{Connection, TransactionBehavior};

use super::failure::Failure;

/// "WCST", which marks a database as ours.
const APPLICATION_ID: i32 = 0x5743_5354;

/// Step `n` turns format `n` into format `n + 1`. A step that has been released never changes. One that
/// rewrites a section sets its checksum to `NULL`.
pub(super) const MIGRATIONS: &[&str] = &[FORMAT_1, include_str!("format2.sql")];

const FORMAT_1: &str = "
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
";

/// The database's format, which is 0 for an empty one. Call it in a transaction, since it reads more than once.
pub(super) fn read(connection: &Connection, newest: usize) -> Result<usize, Failure> {
    // These two need no schema, which a newer SQLite may have written in words that this one cannot parse.
    let header = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    let is_empty = || connection.query_one("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get::<_, bool>(0));
    match (header("application_id")?, header("user_version")?) {
        (0, 0) if is_empty()? => Ok(0),
        (APPLICATION_ID, format @ 1..) if format as usize > newest => Err(Failure::Newer(format as usize)),
        (APPLICATION_ID, format @ 1..) => Ok(format as usize),
        _ => Err(Failure::Foreign),
    }
}

/// All steps are one transaction, so a crash or a failure leaves the old format whole.
pub(super) fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<(), Failure> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let format = read(&transaction, migrations.len())?;
    if format < migrations.len() {
        migrations[format..].iter().try_for_each(|step| transaction.execute_batch(step))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", migrations.len() as i32)?;
    }
    Ok(transaction.commit()?)
}
