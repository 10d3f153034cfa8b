//! Records, mail and zones in SQLite.

use std::collections::HashSet;

use rusqlite::TransactionBehavior::{Deferred, Immediate};
use rusqlite::{Connection, OptionalExtension, params};

use super::failure::Failure;
use super::{Sqlite, boards, has_fence, write_player};
use crate::hash::fnv1a;
use crate::shared::{ABSENT, BundleWrite, Commit, Lock, NewLetter, RecordWrite, SharedStore, Stale, ZoneWrite};
use crate::{Error, Letter, RecordKey, Result, Standing};

/// A record that has been deleted keeps its row only while that is locked.
const FORGET_RECORD: &str = "DELETE FROM records WHERE zone = ? AND key = ? AND holder IS NULL AND json = 'null'";

/// SQLite checks its own structure, but would not notice a changed digit.
fn checksum(owner: &str, json: &str) -> i64 {
    fnv1a([owner.as_bytes(), json.as_bytes()]) as i64
}

/// Reads the columns `json` and `checksum` of a row that belongs to `owner`.
fn checked_json(row: &rusqlite::Row, owner: &str, what: impl FnOnce() -> String) -> Result<String, Failure> {
    let (json, stored): (String, Option<i64>) = (row.get(0)?, row.get(1)?);
    if stored.is_some_and(|stored| stored != checksum(owner, &json)) {
        Err(Failure::Checksum(what()))
    } else {
        Ok(json)
    }
}

/// A record's JSON and its holder.
fn read_record(connection: &Connection, key: &RecordKey) -> Result<(String, Option<i64>), Failure> {
    let mut select =
        connection.prepare_cached("SELECT json, checksum, holder FROM records WHERE zone = ? AND key = ?")?;
    let read = |row: &rusqlite::Row| Ok((checked_json(row, key.name(), || format!("the record {key}"))?, row.get(2)?));
    select.query_and_then([key.scope(), key.name()], read)?.next().unwrap_or(Ok((ABSENT.into(), None)))
}

fn read_entities(connection: &Connection, zone: &str) -> Result<Vec<(u64, String)>, Failure> {
    let mut select = connection.prepare_cached("SELECT json, checksum, id FROM entities WHERE zone = ? ORDER BY id")?;
    let read = |row: &rusqlite::Row| {
        let id = row.get::<_, i64>(2)? as u64;
        Ok((id, checked_json(row, zone, || format!("the entity {id} of zone `{zone}`"))?))
    };
    select.query_and_then([zone], read)?.collect()
}

/// The players whose fences are old, unless the bundle can be made.
fn find_stale(connection: &Connection, bundle: &BundleWrite) -> Result<Option<Vec<String>>, Failure> {
    let (mut players, mut is_current) = (Vec::new(), true);
    for write in &bundle.players {
        players.extend((!has_fence(connection, write)?).then(|| write.player.clone()));
    }
    for ZoneWrite { zone, fence, .. } in &bundle.zones {
        let mut select = connection.prepare_cached("SELECT 1 FROM zones WHERE name = ? AND fence = ?")?;
        is_current &= select.exists(params![zone, *fence as i64])?;
    }
    for RecordWrite { key, holder, .. } in bundle.records.iter().filter(|record| record.holder.is_some()) {
        let mut select =
            connection.prepare_cached("SELECT 1 FROM records WHERE zone = ? AND key = ? AND holder = ?")?;
        is_current &= select.exists(params![key.scope(), key.name(), holder])?;
    }
    Ok((!is_current || !players.is_empty()).then_some(players))
}

fn write_bundle(connection: &Connection, bundle: &BundleWrite) -> rusqlite::Result<()> {
    let run = |statement: &str, values: &[&dyn rusqlite::ToSql]| connection.prepare_cached(statement)?.execute(values);
    bundle.players.iter().try_for_each(|write| write_player(connection, write))?;
    for &id in &bundle.received {
        run("DELETE FROM mail WHERE id = ?", params![id as i64])?;
    }
    for ZoneWrite { zone, entities, .. } in &bundle.zones {
        for (id, json) in entities {
            let replace = "INSERT OR REPLACE INTO entities VALUES (?, ?, ?, ?)";
            match json {
                Some(json) => run(replace, params![zone, *id as i64, checksum(zone, json), json])?,
                None => run("DELETE FROM entities WHERE zone = ? AND id = ?", params![zone, *id as i64])?,
            };
        }
    }
    for RecordWrite { key, holder, json } in &bundle.records {
        let Some(json) = json else { continue };
        let statement = match holder {
            Some(_) => "UPDATE records SET checksum = ?3, json = ?4 WHERE zone = ?1 AND key = ?2 AND NOT overwritten",
            None => {
                "INSERT INTO records VALUES (?1, ?2, NULL, 1, ?3, ?4)
                 ON CONFLICT DO UPDATE SET overwritten = 1, checksum = ?3, json = ?4"
            }
        };
        run(statement, params![key.scope(), key.name(), checksum(key.name(), json), json])?;
        run(FORGET_RECORD, params![key.scope(), key.name()])?;
    }
    for NewLetter { player, topic, json } in &bundle.letters {
        run("INSERT INTO mail VALUES (NULL, ?, ?, ?, ?)", params![player, topic, checksum(player, json), json])?;
    }
    bundle.scores.iter().try_for_each(|change| boards::change(connection, change))
}

fn commit(connection: &Connection, commit: &Commit) -> Result<Vec<Stale>, Failure> {
    let mut select = connection.prepare_cached("SELECT stale FROM writers WHERE id = ? AND number >= ?")?;
    if let Some(stale) = select.query_one([commit.writer, commit.number], |row| row.get::<_, String>(0)).optional()? {
        return serde_json::from_str(&stale).map_err(|error| Failure::Damaged(error.to_string()));
    }
    let mut stale = Vec::new();
    for (at, bundle) in commit.bundles.iter().enumerate() {
        match find_stale(connection, bundle)? {
            Some(players) => stale.push(Stale { bundle: at, players }),
            None => write_bundle(connection, bundle)?,
        }
    }
    for (key, holder) in &commit.unlock {
        let unlock = "UPDATE records SET holder = NULL WHERE zone = ? AND key = ? AND holder = ?";
        connection.prepare_cached(unlock)?.execute(params![key.scope(), key.name(), holder])?;
        connection.prepare_cached(FORGET_RECORD)?.execute([key.scope(), key.name()])?;
    }
    let answer = serde_json::to_string(&stale).expect("it is names and numbers");
    let mut note = connection.prepare_cached("INSERT OR REPLACE INTO writers VALUES (?, ?, ?)")?;
    note.execute(params![commit.writer, commit.number, answer])?;
    Ok(stale)
}

fn lock_record(connection: &Connection, holder: i64, key: &RecordKey, dead: Option<i64>) -> Result<Lock, Failure> {
    let (json, held_by) = read_record(connection, key)?;
    if let Some(other) = held_by.filter(|_| held_by != dead) {
        return Ok(Lock::HeldBy(other));
    }
    let take = "INSERT INTO records VALUES (?1, ?2, ?3, 0, NULL, 'null') ON CONFLICT DO UPDATE SET holder = ?3, overwritten = 0";
    connection.prepare_cached(take)?.execute(params![key.scope(), key.name(), holder])?;
    Ok(Lock::Granted(json))
}

fn export(connection: &Connection) -> Result<BundleWrite, Failure> {
    let mut all = BundleWrite { scores: boards::export(connection)?, ..BundleWrite::default() };
    for zone in connection.prepare("SELECT name FROM zones ORDER BY name")?.query_map([], |row| row.get(0))? {
        let zone: String = zone?;
        let entities = read_entities(connection, &zone)?.into_iter().map(|(id, json)| (id, Some(json))).collect();
        all.zones.push(ZoneWrite { zone, fence: 0, entities });
    }
    let mut select = connection.prepare("SELECT zone, key FROM records WHERE json <> 'null' ORDER BY zone, key")?;
    for key in select.query_map([], |row| <(String, String)>::try_from(row))? {
        let key = key.map(|(zone, name)| RecordKey::zone(&zone, &name))?;
        all.records.push(RecordWrite { json: Some(read_record(connection, &key)?.0.into()), key, holder: None });
    }
    let letter = |row: &rusqlite::Row| -> Result<_, Failure> {
        let player: String = row.get(2)?;
        let json = checked_json(row, &player, || format!("a letter to `{player}`"))?;
        Ok(NewLetter { player, topic: row.get(3)?, json })
    };
    let mut select = connection.prepare("SELECT json, checksum, player, topic FROM mail ORDER BY id")?;
    all.letters = select.query_and_then([], letter)?.collect::<Result<_, _>>()?;
    Ok(all)
}

impl SharedStore for Sqlite {
    fn commit_bundles(&mut self, bundles: &Commit) -> Result<Vec<Stale>> {
        self.transact(Immediate, |connection| commit(connection, bundles))
    }

    fn claim_zone(&mut self, zone: &str) -> Result<(u64, Vec<(u64, String)>)> {
        self.transact(Immediate, |connection| {
            let raise = "INSERT INTO zones VALUES (?, 1) ON CONFLICT DO UPDATE SET fence = fence + 1 RETURNING fence";
            let fence: i64 = connection.query_one(raise, [zone], |row| row.get(0))?;
            Ok((fence as u64, read_entities(connection, zone)?))
        })
    }

    fn lock_records(&mut self, holder: i64, records: &[(RecordKey, Option<i64>)]) -> Result<Vec<Lock>> {
        self.transact(Immediate, |connection| {
            records
                .iter()
                .map(|(key, dead)| spare_others(lock_record(connection, holder, key, *dead), Lock::Damaged))
                .collect()
        })
    }

    fn read_records(&mut self, keys: &[RecordKey]) -> Result<Vec<Result<String>>> {
        self.transact(Deferred, |connection| {
            keys.iter().map(|key| spare_others(read_record(connection, key).map(|record| Ok(record.0)), Err)).collect()
        })
    }

    fn read_mail(&mut self, mailboxes: &[(String, String)], skip: &[u64], most: u32) -> Result<Vec<Vec<Letter>>> {
        let skip: HashSet<_> = skip.iter().collect();
        self.transact(Deferred, |connection| {
            let query = "SELECT json, checksum, id FROM mail WHERE player = ? AND topic = ? ORDER BY id";
            let mut select = connection.prepare_cached(query)?;
            let letters = mailboxes.iter().map(|(player, topic)| {
                let (mut rows, mut letters) = (select.query([player, topic])?, Vec::new());
                while let Some(row) = rows.next()?.filter(|_| letters.len() < most as usize) {
                    let id = row.get::<_, i64>(2)? as u64;
                    if !skip.contains(&id) {
                        let json = checked_json(row, player, || format!("the letter {id} to `{player}`"));
                        letters.push(Letter::new(id, spare_others(json.map(Ok), Err)?));
                    }
                }
                Ok(letters)
            });
            letters.collect()
        })
    }

    fn read_standings(&mut self, board: &str, first: u64, count: u32) -> Result<Vec<Standing>> {
        self.transact(Deferred, |connection| Ok(boards::range(connection, board, first, count)?))
    }

    fn read_standing(&mut self, board: &str, name: &str) -> Result<Option<Standing>> {
        self.transact(Deferred, |connection| Ok(boards::standing(connection, board, name)?))
    }

    fn export(&mut self) -> Result<BundleWrite> {
        self.transact(Deferred, export)
    }
}

/// Makes one row's damage an answer about that row, so that the others of the same read are not held up by it.
fn spare_others<T>(read: Result<T, Failure>, answer: impl FnOnce(Error) -> T) -> Result<T, Failure> {
    match read {
        Err(Failure::Checksum(what)) => Ok(answer(Error::Unreadable(format!("{what} fails its checksum")))),
        other => other,
    }
}
