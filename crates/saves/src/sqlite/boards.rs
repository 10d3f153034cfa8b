//! Boards in SQLite. Triggers keep each board cut into counted `spans`, so that a rank is a short sum and a short count.

use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::shared::{ScoreAction, ScoreChange};
use crate::{MAX_SCORE, Standing};

pub(super) fn change(connection: &Connection, change: &ScoreChange) -> Result<()> {
    let &ScoreChange { ref board, ref name, action, score, sign } = change;
    let mut select = connection.prepare_cached("SELECT score FROM scores WHERE board = ? AND name = ?")?;
    let old: Option<f64> = select.query_one([board, name], |row| row.get(0)).optional()?;
    let new = match action {
        ScoreAction::KeepBest => Some(old.filter(|old| old * sign <= score * sign).unwrap_or(score)),
        ScoreAction::Set => Some(score),
        ScoreAction::Add => Some((old.unwrap_or(0.0) + score).clamp(-MAX_SCORE, MAX_SCORE)),
        ScoreAction::Remove => None,
    };
    if new != old {
        connection.prepare_cached("DELETE FROM scores WHERE board = ? AND name = ?")?.execute([board, name])?;
        let mut insert = connection.prepare_cached("INSERT INTO scores VALUES (NULL, ?, ?, ?, ?)")?;
        new.map(|new| insert.execute(params![board, name, new, new * sign])).transpose()?;
    }
    Ok(())
}

pub(super) fn standing(connection: &Connection, board: &str, name: &str) -> Result<Option<Standing>> {
    let mut select =
        connection.prepare_cached("SELECT score, sort, number FROM scores WHERE board = ? AND name = ?")?;
    let found = select.query_one([board, name], |row| <(f64, f64, i64)>::try_from(row)).optional()?;
    let Some((score, sort, number)) = found else { return Ok(None) };
    let span = spans(connection, board)?.into_iter().take_while(|span| span.start <= (sort, number)).last();
    let Span { start, before, .. } = span.ok_or(rusqlite::Error::QueryReturnedNoRows)?;
    let ahead = scan(connection, board, start, |mut rows| {
        let mut ahead = 0;
        while rows.next()?.map(<(f64, i64)>::try_from).transpose()?.is_some_and(|other| other < (sort, number)) {
            ahead += 1;
        }
        Ok(ahead)
    })?;
    Ok(Some(Standing::new(before + ahead + 1, name.into(), score)))
}

pub(super) fn range(connection: &Connection, board: &str, first: u64, count: u32) -> Result<Vec<Standing>> {
    let span = spans(connection, board)?.into_iter().find(|span| first <= span.before + span.count);
    let Some(Span { start, before, .. }) = span else { return Ok(Vec::new()) };
    let numbers: Vec<i64> = scan(connection, board, start, |rows| {
        rows.mapped(|row| row.get(1)).skip((first - before - 1) as usize).take(count as usize).collect()
    })?;
    let mut select = connection.prepare_cached("SELECT name, score FROM scores WHERE number = ?")?;
    let standing = |(rank, number)| select.query_one([number], |row| Ok(Standing::new(rank, row.get(0)?, row.get(1)?)));
    (first..).zip(numbers).map(standing).collect()
}

struct Span {
    /// The least `sort` and `number` that it may have.
    start: (f64, i64),
    /// How many entries the earlier spans have.
    before: u64,
    count: u64,
}

fn spans(connection: &Connection, board: &str) -> Result<Vec<Span>> {
    let mut select =
        connection.prepare_cached("SELECT sort, number, count FROM spans WHERE board = ? ORDER BY 1, 2")?;
    let mut total = 0;
    let span = |row: &rusqlite::Row| {
        let count = row.get::<_, i64>(2)? as u64;
        total += count;
        Ok(Span { start: (row.get(0)?, row.get(1)?), before: total - count, count })
    };
    select.query_map([board], span)?.collect()
}

/// Reads the `sort` and `number` of a board's entries in order, from `start` on.
fn scan<T>(
    connection: &Connection,
    board: &str,
    (sort, number): (f64, i64),
    read: impl FnOnce(rusqlite::Rows) -> Result<T>,
) -> Result<T> {
    // Given the pair as one condition, SQLite would seek by `sort` alone and step through all that tie.
    let mut select = connection.prepare_cached(
        "SELECT sort, number FROM scores WHERE board = ?1 AND sort = ?2 AND number >= ?3
         UNION ALL SELECT sort, number FROM scores WHERE board = ?1 AND sort > ?2 ORDER BY 1, 2",
    )?;
    read(select.query(params![board, sort, number])?)
}

/// The changes that would make every board again.
pub(super) fn export(connection: &Connection) -> Result<Vec<ScoreChange>> {
    let change = |row: &rusqlite::Row| {
        let (board, name, score, sort): (_, _, f64, f64) = row.try_into()?;
        Ok(ScoreChange { board, name, action: ScoreAction::Set, score, sign: if sort == score { 1.0 } else { -1.0 } })
    };
    connection.prepare("SELECT board, name, score, sort FROM scores ORDER BY number")?.query_map([], change)?.collect()
}
