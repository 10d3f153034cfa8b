//! Saves in PostgreSQL.
//!
//! A host's every write is a single statement that commits by itself. So a host that is paused or cut off never holds a
//! lock that another needs.

mod bundle;
mod commit;
mod connect;
mod import;
mod link;
mod options;
mod session;
mod shared;
mod target;

use std::fmt;

use tokio_postgres::Client;
use tokio_postgres::types::Type;
use worldcast_saves::internal::SharedStore;
use worldcast_saves::{Error, LedgerEntry, Result, Row, Store, Write};

use self::link::{Link, PATIENCE};

/// An entry of an index may have 2,704 bytes, and a section's has the player's name and its own.
const MAX_NAME_BYTES: usize = 1024;

/// Step `n` turns format `n` into format `n + 1`. A step that has been released never changes.
const MIGRATIONS: &[&str] = &[FORMAT_1, include_str!("format2.sql")];

const FORMAT_1: &str = r#"
    CREATE TABLE worldcast.format (format integer NOT NULL);
    INSERT INTO worldcast.format VALUES (0);
    CREATE TABLE worldcast.players (
        name text COLLATE "C" PRIMARY KEY, fence bigint NOT NULL, stamp bigint NOT NULL DEFAULT 0
    );
    CREATE TABLE worldcast.sections (
        player text COLLATE "C", name text COLLATE "C", version bigint NOT NULL, json text NOT NULL,
        PRIMARY KEY (player, name)
    );
    CREATE TABLE worldcast.ledger (
        player text COLLATE "C", fence bigint, number bigint,
        time bigint NOT NULL, amount bigint NOT NULL, reason text NOT NULL,
        PRIMARY KEY (player, fence, number)
    );
"#;

/// Hosts that start together take turns, under a lock whose number spells "WCST".
const SURVEY: &str = "SET LOCAL idle_in_transaction_session_timeout = '5s'; SELECT pg_advisory_xact_lock(1464030036)";

const CLAIM: &str = "INSERT INTO worldcast.players AS p VALUES ($1, 1)
    ON CONFLICT (name) DO UPDATE SET fence = p.fence + 1, stamp = 0 RETURNING fence";

/// The commit has something in the log, and so waits for the disk and for standbys as a player's does.
const TRIAL_WRITE: &str = "BEGIN; SAVEPOINT trial;
    INSERT INTO worldcast.players VALUES ('worldcast.trial.' || pg_backend_pid(), 0) ON CONFLICT DO NOTHING;
    ROLLBACK TO trial; COMMIT";

/// A [`Store`] in the schema `worldcast` of a PostgreSQL database, which any number of hosts may share.
///
/// It has one connection, and makes another when that fails. Its methods block, so keep them off async tasks.
pub struct Postgres {
    link: Link,
    commits: i64,
}

type Answer<T> = Result<T, tokio_postgres::Error>;

impl Postgres {
    /// Connects to a URL such as `postgres://user:password@host/database`, and makes the tables or brings them up to
    /// date. Tables of a newer format or of something else are refused, and left as they are.
    ///
    /// Beyond loopback it needs TLS, unless the URL has `sslmode=disable`. The certificate must lead to one of the
    /// system's roots, or be in or lead to one in the file that `sslrootcert` names.
    pub fn connect(url: &str) -> Result<Self> {
        let mut link = Link::new(url)?;
        match link.run(PATIENCE, prepare)? {
            None => Ok(Self { link, commits: 0 }),
            Some(problem) => Err(Error::Unreadable(format!("the PostgreSQL database at {} {problem}", link.place))),
        }
    }

    /// Makes a commit that changes nothing, to learn whether one would succeed now. It suits a readiness probe.
    pub fn check_writable(&mut self) -> Result<()> {
        self.link.run(PATIENCE, async |client| client.batch_execute(TRIAL_WRITE).await)
    }
}

/// Says why the database must be left alone, if it must.
async fn prepare(client: &mut Client) -> Answer<Option<String>> {
    let transaction = client.transaction().await?;
    transaction.batch_execute(SURVEY).await?;
    let survey = "SELECT current_setting('server_encoding'), to_regnamespace('worldcast') IS NOT NULL,
        count(*) > 0, count(*) FILTER (WHERE tablename = 'format') > 0 FROM pg_tables WHERE schemaname = 'worldcast'";
    let found = transaction.query_one(survey, &[]).await?;
    let format = match (found.try_get(0)?, found.try_get(2)?, found.try_get(3)?) {
        ("UTF8", false, _) => 0,
        ("UTF8", _, true) => transaction.query_one("SELECT format FROM worldcast.format", &[]).await?.try_get(0)?,
        ("UTF8", _, false) => return Ok(Some("has other tables in its schema `worldcast`: give another".into())),
        (encoding, ..) => return Ok(Some(format!("has the encoding {encoding}: make one with UTF8"))),
    };
    let Some(steps) = usize::try_from(format as i32).ok().and_then(|format| MIGRATIONS.get(format..)) else {
        return Ok(Some(format!("has saves of the newer format {format}: run a newer server")));
    };
    if !found.try_get::<_, bool>(1)? {
        transaction.batch_execute("CREATE SCHEMA worldcast").await?;
    }
    for step in steps {
        transaction.batch_execute(&format!("{step}; UPDATE worldcast.format SET format = format + 1")).await?;
    }
    transaction.commit().await.map(|()| None)
}

/// A name that PostgreSQL refuses in a commit would hold up every player's writes.
fn check_name(player: &str) -> Result<()> {
    if player.len() > MAX_NAME_BYTES {
        return Err(Error::Invalid(format!("PostgreSQL cannot store a name of over {MAX_NAME_BYTES} bytes")));
    } else if player.contains('\0') {
        return Err(Error::Invalid(format!("PostgreSQL cannot store the name {player:?}, which has a NUL")));
    }
    Ok(())
}

/// One odd reason must not hold up every player's writes.
fn storable(reason: &str) -> String {
    reason.replace('\0', "\u{fffd}")
}

async fn read_rows(client: &Client, player: &str) -> Answer<Vec<Row>> {
    let query = "SELECT name, version, json FROM worldcast.sections WHERE player = $1 ORDER BY name";
    let rows = client.query_typed(query, &[(&player, Type::TEXT)]).await?;
    rows.iter().map(|row| Ok(Row::new(row.try_get(0)?, row.try_get::<_, i64>(1)? as u32, row.try_get(2)?))).collect()
}

impl Store for Postgres {
    fn claim(&mut self, player: &str) -> Result<(u64, Vec<Row>)> {
        check_name(player)?;
        self.link.run(PATIENCE, async |client| {
            let fence: i64 = client.query_typed_one(CLAIM, &[(&player, Type::TEXT)]).await?.try_get(0)?;
            // A statement of its own sees the commit that the claim may have waited for. No earlier writer comes
            // after that, and a later one has fenced this one off.
            Ok((fence as u64, read_rows(client, player).await?))
        })
    }

    fn commit(&mut self, writes: &[Write]) -> Result<Vec<bool>> {
        self.commits += 1;
        let mut made = Vec::new();
        for batch in commit::batches(writes) {
            made.extend(commit::make(&mut self.link, self.commits, batch)?);
        }
        Ok(made)
    }

    fn shared(&mut self) -> Option<&mut dyn SharedStore> {
        Some(self)
    }

    fn players(&mut self) -> Result<Vec<String>> {
        self.link.run(PATIENCE, async |client| {
            let rows = client.query_typed("SELECT name FROM worldcast.players ORDER BY name", &[]).await?;
            rows.iter().map(|row| row.try_get(0)).collect()
        })
    }

    fn rows(&mut self, player: &str) -> Result<Vec<Row>> {
        check_name(player)?;
        self.link.run(PATIENCE, async |client| read_rows(client, player).await)
    }

    fn ledger(&mut self, player: &str) -> Result<Vec<LedgerEntry>> {
        check_name(player)?;
        let query = "SELECT fence, number, time, amount, reason FROM worldcast.ledger WHERE player = $1 ORDER BY 1, 2";
        self.link.run(PATIENCE, async |client| {
            let rows = client.query_typed(query, &[(&player, Type::TEXT)]).await?;
            let entry = |row: &tokio_postgres::Row| {
                let (fence, number): (i64, i64) = (row.try_get(0)?, row.try_get(1)?);
                Ok(LedgerEntry::new(fence as u64, number as u64, row.try_get(2)?, row.try_get(3)?, row.try_get(4)?))
            };
            rows.iter().map(entry).collect()
        })
    }
}

/// The server and the database, without the password.
impl fmt::Display for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PostgreSQL at {}", self.link.place)
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Postgres").field(&self.link.place).finish()
    }
}
