//! Putting rows in time order and grouping them into frames.

use super::error::{Fault, Problem};
use super::header::{Column, Header};
use super::rows::{Entry, MICROS_PER_SECOND, Table};
use super::{Bounds, Row, Trace, rate};

pub fn assemble(table: Table, header: &Header) -> Result<Trace, Fault> {
    let (mut entries, ids) = renumber(table);
    entries.sort_unstable_by_key(|entry| (entry.micros, entry.row.track, entry.line));

    let repeats = entries.array_windows().filter(|[a, b]| (a.micros, a.row.track) == (b.micros, b.row.track));
    if let Some([first, second]) = repeats.min_by_key(|[_, second]| second.line) {
        let id = ids[first.row.track as usize].as_str().into();
        let problem = Problem::RepeatedId { id, time: seconds(first.micros), first_line: first.line };
        return Err(header.fault(second.line, Column::Id, problem));
    }

    let (mut frames, mut times, mut start) = (Vec::new(), Vec::new(), 0);
    for frame in entries.chunk_by(|a, b| a.micros == b.micros) {
        times.push(frame[0].micros);
        frames.push((seconds(frame[0].micros), start..start + frame.len()));
        start += frame.len();
    }
    let mut rows: Vec<Row> = entries.into_iter().map(|entry| entry.row).collect();
    rows.shrink_to_fit();
    Ok(Trace { bounds: bounds(&rows), rate_hz: rate::estimate(&times), rows, frames, ids })
}

/// Numbers the tracks by their first time and then by id, so that the order of the file's rows does not matter.
fn renumber(Table { mut entries, tracks }: Table) -> (Vec<Entry>, Vec<String>) {
    let mut first_micros = vec![i64::MAX; tracks.len()];
    for entry in &entries {
        let first = &mut first_micros[entry.row.track as usize];
        *first = entry.micros.min(*first);
    }
    // Shorter ids go first, which keeps numbers in numeric order.
    let mut order: Vec<_> =
        tracks.into_iter().map(|(id, old)| (first_micros[old as usize], id.len(), id, old)).collect();
    order.sort_unstable();
    let mut new_numbers = vec![0; order.len()];
    for (new, &(.., old)) in (0..).zip(&order) {
        new_numbers[old as usize] = new;
    }
    for entry in &mut entries {
        entry.row.track = new_numbers[entry.row.track as usize];
    }
    (entries, order.into_iter().map(|(_, _, id, _)| id).collect())
}

fn bounds(rows: &[Row]) -> Bounds {
    let along = |axis: usize| rows.iter().map(move |row| row.position[axis]);
    Bounds {
        min: [0, 1, 2].map(|axis| along(axis).fold(f64::INFINITY, f64::min)),
        max: [0, 1, 2].map(|axis| along(axis).fold(f64::NEG_INFINITY, f64::max)),
    }
}

fn seconds(micros: i64) -> f64 {
    micros as f64 / MICROS_PER_SECOND
}
