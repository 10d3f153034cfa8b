//! Copies another store's saves into PostgreSQL.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio_postgres::Transaction;
use worldcast_saves::internal::{BundleWrite, ZoneWrite};
use worldcast_saves::{Error, LedgerEntry, Result, Row, Store};

use super::{Answer, Postgres, bundle, check_name, storable};

/// It is one transaction, however many players there are.
const PATIENCE: Duration = Duration::from_secs(24 * 3600);
/// Entities, records, letters or scores in one statement.
const ROWS: usize = 256;

impl Postgres {
    /// Copies all that `source` holds, which no server may be writing, and returns how many players that was. It copies all
    /// or nothing, and nothing if one of its players, zones, records or boards is already here.
    pub fn import(&mut self, source: &mut impl Store) -> Result<usize> {
        let players = source.players()?;
        players.iter().try_for_each(|player| check_name(player))?;
        let shared = source.shared().map(|shared| shared.export()).transpose()?.unwrap_or_default();
        let place = self.to_string();
        self.link.run(PATIENCE, async |client| {
            let transaction = client.transaction().await?;
            for player in &players {
                let (rows, ledger) = match source.rows(player).and_then(|rows| Ok((rows, source.ledger(player)?))) {
                    Ok(save) => save,
                    Err(error) => return transaction.rollback().await.map(|()| Err(error)),
                };
                if !insert(&transaction, player, &rows, &ledger).await? {
                    let problem = format!("{player:?} already has a save in {place}, so nothing was copied");
                    return transaction.rollback().await.map(|()| Err(Error::Invalid(problem)));
                }
            }
            if let Some(taken) = insert_shared(&transaction, &shared).await? {
                let problem = format!("{place} already has {taken}, so nothing was copied");
                return transaction.rollback().await.map(|()| Err(Error::Invalid(problem)));
            }
            transaction.commit().await.map(|()| Ok(players.len()))
        })?
    }
}

/// Returns whether the player was new.
async fn insert(transaction: &Transaction<'_>, player: &str, rows: &[Row], ledger: &[LedgerEntry]) -> Answer<bool> {
    // A later login must not reuse the fence that names an entry.
    let fence = ledger.iter().map(|entry| entry.fence as i64).max().unwrap_or(0);
    let add = "INSERT INTO worldcast.players VALUES ($1, $2) ON CONFLICT DO NOTHING";
    if transaction.execute(add, &[&player, &fence]).await? == 0 {
        return Ok(false);
    }
    for Row { section, version, json, .. } in rows {
        let add = "INSERT INTO worldcast.sections VALUES ($1, $2, $3, $4)";
        transaction.execute(add, &[&player, section, &i64::from(*version), json]).await?;
    }
    for LedgerEntry { fence, number, time, amount, reason, .. } in ledger {
        let add = "INSERT INTO worldcast.ledger VALUES ($1, $2, $3, $4, $5, $6)";
        let (fence, number) = (*fence as i64, *number as i64);
        transaction.execute(add, &[&player, &fence, &number, time, amount, &storable(reason)]).await?;
    }
    Ok(true)
}

/// Names the first zone, record or board that is there already, if one is.
async fn insert_shared(transaction: &Transaction<'_>, all: &BundleWrite) -> Answer<Option<String>> {
    for ZoneWrite { zone, .. } in &all.zones {
        if transaction.execute("INSERT INTO worldcast.zones VALUES ($1, 0) ON CONFLICT DO NOTHING", &[zone]).await? == 0
        {
            return Ok(Some(format!("the zone `{zone}`")));
        }
    }
    for key in all.records.iter().map(|record| &record.key) {
        let find = "SELECT FROM worldcast.records WHERE zone = $1 AND key = $2";
        if transaction.execute(find, &[&key.scope(), &key.name()]).await? > 0 {
            return Ok(Some(format!("the record {key}")));
        }
    }
    for board in all.scores.iter().map(|score| &score.board).collect::<BTreeSet<_>>() {
        if transaction.execute("SELECT FROM worldcast.scores WHERE board = $1 LIMIT 1", &[board]).await? > 0 {
            return Ok(Some(format!("the board `{board}`")));
        }
    }
    let empty = BundleWrite::default;
    let entities = all.zones.iter().flat_map(|write| {
        write.entities.chunks(ROWS).map(|it| ZoneWrite { zone: write.zone.clone(), fence: 0, entities: it.into() })
    });
    let parts = (entities.map(|zone| BundleWrite { zones: vec![zone], ..empty() }))
        .chain(all.records.chunks(ROWS).map(|records| BundleWrite { records: records.into(), ..empty() }))
        .chain(all.letters.chunks(ROWS).map(|letters| BundleWrite { letters: letters.into(), ..empty() }))
        .chain(all.scores.chunks(ROWS).map(|scores| BundleWrite { scores: scores.into(), ..empty() }));
    for part in parts {
        transaction
            .execute("SELECT worldcast.write_bundle($1::text::jsonb)", &[&bundle::to_json(&part).to_string()])
            .await?;
    }
    Ok(None)
}
