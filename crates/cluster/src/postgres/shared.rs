//! Records, boards, mail and zones in PostgreSQL. The writes are functions in the database, which `format2.sql` makes.

use std::time::Duration;

use serde_json::Value;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};
use worldcast_saves::internal::{
    ABSENT, BundleWrite, Commit, Lock, NewLetter, RecordWrite, ScoreAction, ScoreChange, SharedStore, Stale, ZoneWrite,
};
use worldcast_saves::{Error, Letter, RecordKey, Result, Standing};

use super::link::PATIENCE;
use super::{Answer, Postgres, bundle};

/// A bundle cannot be split, so a heavy commit gets a second more for each of this many bytes.
const BYTES_PER_SECOND: usize = 256 << 10;
/// The time for reading a whole zone, or the whole store.
const LONG_READ: Duration = Duration::from_secs(120);

const STANDING: &str = "
    SELECT e.name, e.score, 1 + (
        SELECT coalesce(sum(s.count), 0)::bigint FROM worldcast.spans s
        WHERE s.board = $1 AND (s.sort, s.number) < (span.sort, span.number)
    ) + (
        SELECT count(*) FILTER (WHERE (o.sort, o.number) < (e.sort, e.number)) FROM (
            SELECT sort, number FROM worldcast.scores WHERE board = $1 AND (sort, number) >= (span.sort, span.number)
            ORDER BY sort, number LIMIT span.count
        ) o
    )
    FROM worldcast.scores e, LATERAL (
        SELECT * FROM worldcast.spans WHERE board = $1 AND (sort, number) <= (e.sort, e.number)
        ORDER BY sort DESC, number DESC LIMIT 1
    ) span
    WHERE e.board = $1 AND e.name = $2";

const RANGE: &str = "
    SELECT e.name, e.score, $2 - 1 + row_number() OVER (ORDER BY e.sort, e.number) FROM (
        SELECT * FROM (
            SELECT *, sum(count) OVER (ORDER BY sort, number)::bigint AS total FROM worldcast.spans WHERE board = $1
        ) s WHERE total >= $2 ORDER BY sort, number LIMIT 1
    ) span, LATERAL (
        SELECT * FROM worldcast.scores WHERE board = $1 AND (sort, number) >= (span.sort, span.number)
        ORDER BY sort, number LIMIT $3 OFFSET $2 - 1 - (span.total - span.count)
    ) e ORDER BY 3";

const MAIL: &str = "
    SELECT b.place, l.id, l.json FROM unnest($1, $2) WITH ORDINALITY b (player, topic, place), LATERAL (
        SELECT id, json FROM worldcast.mail WHERE player = b.player AND topic = b.topic AND id <> ALL ($3) ORDER BY id LIMIT $4
    ) l ORDER BY 1, 2";

type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

impl Postgres {
    /// Runs one statement, and reads each of its rows.
    fn select<T>(
        &mut self,
        patience: Duration,
        statement: &str,
        parameters: &[Parameter],
        read: impl Fn(&Row) -> Answer<T>,
    ) -> Result<Vec<T>> {
        let limit = |time: Duration| format!("SET statement_timeout = {}", time.as_millis());
        // After an error the connection is dropped, and its setting with it.
        self.link.run(patience, async |client: &mut Client| {
            if patience != PATIENCE {
                client.batch_execute(&limit(patience)).await?;
            }
            let rows = client.query_typed(statement, parameters).await?;
            if patience != PATIENCE {
                client.batch_execute(&limit(PATIENCE)).await?;
            }
            rows.iter().map(&read).collect()
        })
    }

    fn entities(&mut self, zone: &str) -> Result<Vec<(u64, String)>> {
        let query = "SELECT id, json FROM worldcast.entities WHERE zone = $1 ORDER BY id";
        self.select(LONG_READ, query, &[(&zone, Type::TEXT)], |row| {
            Ok((row.try_get::<_, i64>(0)? as u64, row.try_get(1)?))
        })
    }
}

fn standing(row: &Row) -> Answer<Standing> {
    Ok(Standing::new(row.try_get::<_, i64>(2)? as u64, row.try_get(0)?, row.try_get(1)?))
}

fn columns<'a>(keys: impl Iterator<Item = &'a RecordKey>) -> (Vec<&'a str>, Vec<&'a str>) {
    keys.map(|key| (key.scope(), key.name())).unzip()
}

impl SharedStore for Postgres {
    fn commit_bundles(&mut self, commit: &Commit) -> Result<Vec<Stale>> {
        self.commits += 1;
        let bundles = commit.bundles.iter().map(bundle::to_json).collect::<Value>().to_string();
        let unlock =
            commit.unlock.iter().map(|(key, holder)| bundle::lock(key, Some(*holder), None)).collect::<Value>();
        let patience = PATIENCE + Duration::from_secs((bundles.len() / BYTES_PER_SECOND) as u64);
        let parameters: [Parameter; 5] = [
            (&commit.writer, Type::INT8),
            (&commit.number, Type::INT8),
            (&{ self.commits }, Type::INT8),
            (&bundles, Type::TEXT),
            (&unlock.to_string(), Type::TEXT),
        ];
        let call = "SELECT worldcast.commit_bundles($1, $2, $3, $4::jsonb, $5::jsonb)";
        let answer: Vec<String> = self.select(patience, call, &parameters, |row| row.try_get(0))?;
        serde_json::from_str(&answer.concat()).map_err(|error| Error::Unreadable(format!("{self} is damaged: {error}")))
    }

    fn claim_zone(&mut self, zone: &str) -> Result<(u64, Vec<(u64, String)>)> {
        let raise = "INSERT INTO worldcast.zones AS z VALUES ($1, 1)
            ON CONFLICT (name) DO UPDATE SET fence = z.fence + 1 RETURNING fence";
        let fence: Vec<i64> = self.select(PATIENCE, raise, &[(&zone, Type::TEXT)], |row| row.try_get(0))?;
        // As for a player, a statement of its own sees the commit that the claim may have waited for.
        Ok((fence[0] as u64, self.entities(zone)?))
    }

    fn lock_records(&mut self, holder: i64, records: &[(RecordKey, Option<i64>)]) -> Result<Vec<Lock>> {
        let (zones, keys) = columns(records.iter().map(|record| &record.0));
        let dead: Vec<_> = records.iter().map(|record| record.1).collect();
        let call = "SELECT l.has, l.body FROM unnest($1, $2, $3) WITH ORDINALITY w (zone, key, dead, place),
            worldcast.lock_record(w.zone, w.key, $4, w.dead) l ORDER BY w.place";
        let parameters: [Parameter; 4] =
            [(&zones, Type::TEXT_ARRAY), (&keys, Type::TEXT_ARRAY), (&dead, Type::INT8_ARRAY), (&holder, Type::INT8)];
        self.select(PATIENCE, call, &parameters, |row| match row.try_get(0)? {
            has if has == holder => row.try_get(1).map(Lock::Granted),
            other => Ok(Lock::HeldBy(other)),
        })
    }

    fn read_records(&mut self, keys: &[RecordKey]) -> Result<Vec<Result<String>>> {
        let (zones, keys) = columns(keys.iter());
        let query = "SELECT (SELECT json FROM worldcast.records r WHERE r.zone = w.zone AND r.key = w.key)
            FROM unnest($1, $2) WITH ORDINALITY w (zone, key, place) ORDER BY w.place";
        self.select(PATIENCE, query, &[(&zones, Type::TEXT_ARRAY), (&keys, Type::TEXT_ARRAY)], |row| {
            Ok(Ok(row.try_get::<_, Option<_>>(0)?.unwrap_or_else(|| ABSENT.to_owned())))
        })
    }

    fn read_mail(&mut self, mailboxes: &[(String, String)], skip: &[u64], most: u32) -> Result<Vec<Vec<Letter>>> {
        let (players, topics): (Vec<_>, Vec<_>) = mailboxes.iter().map(|it| (&it.0, &it.1)).unzip();
        let parameters: [Parameter; 4] = [
            (&players, Type::TEXT_ARRAY),
            (&topics, Type::TEXT_ARRAY),
            (&skip.iter().map(|&id| id as i64).collect::<Vec<_>>(), Type::INT8_ARRAY),
            (&i64::from(most), Type::INT8),
        ];
        let read =
            |row: &Row| Ok((row.try_get(0)?, Letter::new(row.try_get::<_, i64>(1)? as u64, Ok(row.try_get(2)?))));
        let found: Vec<(i64, _)> = self.select(PATIENCE, MAIL, &parameters, read)?;
        let mut letters: Vec<_> = mailboxes.iter().map(|_| Vec::new()).collect();
        found.into_iter().for_each(|(place, letter)| letters[place as usize - 1].push(letter));
        Ok(letters)
    }

    fn read_standings(&mut self, board: &str, first: u64, count: u32) -> Result<Vec<Standing>> {
        let parameters: [Parameter; 3] =
            [(&board, Type::TEXT), (&(first as i64), Type::INT8), (&i64::from(count), Type::INT8)];
        self.select(PATIENCE, RANGE, &parameters, standing)
    }

    fn read_standing(&mut self, board: &str, name: &str) -> Result<Option<Standing>> {
        Ok(self.select(PATIENCE, STANDING, &[(&board, Type::TEXT), (&name, Type::TEXT)], standing)?.pop())
    }

    fn export(&mut self) -> Result<BundleWrite> {
        let mut zones = Vec::new();
        for zone in self.select::<String>(LONG_READ, "SELECT name FROM worldcast.zones", &[], |row| row.try_get(0))? {
            let entities = self.entities(&zone)?.into_iter().map(|(id, json)| (id, Some(json))).collect();
            zones.push(ZoneWrite { zone, fence: 0, entities });
        }
        let query = "SELECT zone, key, json FROM worldcast.records WHERE json <> 'null'";
        let records = self.select(LONG_READ, query, &[], |row| {
            let (key, json) = (RecordKey::zone(row.try_get(0)?, row.try_get(1)?), row.try_get::<_, &str>(2)?);
            Ok(RecordWrite { key, holder: None, json: Some(json.into()) })
        })?;
        let letters =
            self.select(LONG_READ, "SELECT player, topic, json FROM worldcast.mail ORDER BY id", &[], |row| {
                Ok(NewLetter { player: row.try_get(0)?, topic: row.try_get(1)?, json: row.try_get(2)? })
            })?;
        let query = "SELECT board, name, score, sort = score FROM worldcast.scores ORDER BY number";
        let scores = self.select(LONG_READ, query, &[], |row| {
            let (board, name, score) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
            Ok(ScoreChange {
                board,
                name,
                action: ScoreAction::Set,
                score,
                sign: if row.try_get(3)? { 1.0 } else { -1.0 },
            })
        })?;
        Ok(BundleWrite { zones, records, letters, scores, ..BundleWrite::default() })
    }
}
