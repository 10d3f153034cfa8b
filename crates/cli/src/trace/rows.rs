//! Reading and checking the rows below the header.

use std::collections::HashMap;

use super::Row;
use super::cells::Cells;
use super::error::{Fault, Problem};
use super::header::{Column, Header};
use super::limits::{MAX_COORDINATE_METRES, MAX_ID_BYTES, MAX_TIME_SECONDS};
use super::number::{self, Evidence, Mark};

/// Times are whole microseconds, so that `0.3` and `0.30000000000000004` are one frame.
pub const MICROS_PER_SECOND: f64 = 1e6;

const SUMMARY_LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

/// The rows in the file's order, with tracks numbered in that order.
#[derive(Default)]
pub struct Table {
    pub entries: Vec<Entry>,
    pub tracks: HashMap<String, u32>,
}

pub struct Entry {
    pub micros: i64,
    /// The line of the id's cell.
    pub line: u32,
    pub row: Row,
}

pub fn read(text: &str, header: &Header) -> Result<Table, Fault> {
    let cells = Cells::new(&text[header.offset..], header.line, header.separator);
    let mut reader = Reader { header, cells, table: Table::default(), proven: [false; 2], assumed: [None, None] };
    while reader.cells.advance()? {
        if reader.has_data() && !reader.is_units_row()? {
            reader.read_row()?;
        }
    }
    reader.check_marks()?;
    reader.check_last_row()?;
    if reader.table.entries.is_empty() { Err(Fault::NoRows { line: header.line }) } else { Ok(reader.table) }
}

struct Reader<'a> {
    header: &'a Header,
    cells: Cells<'a>,
    table: Table,
    /// For each [`Mark`], whether some number can only be read with it as the decimal mark.
    proven: [bool; 2],
    /// For each [`Mark`], the fault of the first number that would be misread if it separated thousands.
    assumed: [Option<Fault>; 2],
}

impl Reader<'_> {
    /// False for a blank row, the fence around a pasted block, and the header, which recurs where files were joined.
    fn has_data(&self) -> bool {
        let is_heading = |column| Column::from_heading(self.cell(column)).is_some_and(|(named, _)| named == column);
        let is_header = [Column::Time, Column::X, Column::Y].into_iter().all(is_heading);
        !is_header && self.cells.iter().any(|cell| !matches!(cell, "" | "```"))
    }

    /// Whether this is a row such as `s,-,m,m` above the data. Units other than a trace's are a fault.
    fn is_units_row(&self) -> Result<bool, Fault> {
        let columns =
            || [Column::Time, Column::X, Column::Y, Column::Z].into_iter().filter(|&each| self.header.has(each));
        let check = |column: Column| column.check_unit(self.cell(column));
        let is_units = self.table.entries.is_empty()
            && columns().all(|column| !self.cell(column).contains(char::is_numeric))
            && columns().any(|column| !self.cell(column).is_empty() && check(column).is_ok());
        if is_units {
            columns().try_for_each(|column| check(column).map_err(|problem| self.fault(column, problem)))?;
        }
        Ok(is_units)
    }

    fn read_row(&mut self) -> Result<(), Fault> {
        // An unquoted separator shifts the cells after it, and they may all still be numbers.
        if self.cells.iter().skip(self.header.width).any(|cell| !cell.is_empty()) {
            return Err(Fault::ExtraCells {
                line: self.cells.line_of(0),
                cells: self.cells.iter().count(),
                columns: self.header.width,
                separator: self.header.separator.into(),
            });
        }
        let micros = self.time()?;
        let track = self.track()?;
        let position = [self.coordinate(Column::X)?, self.coordinate(Column::Y)?, self.coordinate(Column::Z)?];
        let rotation = self.header.has(Column::Qw).then(|| self.rotation()).transpose()?;
        self.table.entries.push(Entry { micros, line: self.line(Column::Id), row: Row { track, position, rotation } });
        Ok(())
    }

    fn time(&mut self) -> Result<i64, Fault> {
        let seconds = self.number(Column::Time)?;
        if seconds.abs() > MAX_TIME_SECONDS {
            return Err(self.fault(Column::Time, Problem::TimeOutOfRange(self.cell(Column::Time).into())));
        }
        Ok((seconds * MICROS_PER_SECOND).round() as i64)
    }

    fn track(&mut self) -> Result<u32, Fault> {
        let id = self.cell(Column::Id);
        if id.is_empty() {
            return Err(self.fault(Column::Id, Problem::Empty));
        }
        if id.len() > MAX_ID_BYTES {
            return Err(self.fault(Column::Id, Problem::IdTooLong(id.len())));
        }
        if let Some(&track) = self.table.tracks.get(id) {
            return Ok(track);
        }
        let track = self.table.tracks.len() as u32;
        self.table.tracks.insert(id.to_owned(), track);
        Ok(track)
    }

    fn coordinate(&mut self, column: Column) -> Result<f64, Fault> {
        let metres = if self.header.has(column) { self.number(column)? } else { 0.0 };
        if metres.abs() > MAX_COORDINATE_METRES {
            return Err(self.fault(column, Problem::TooFar(self.cell(column).into())));
        }
        Ok(metres)
    }

    fn rotation(&mut self) -> Result<[f32; 4], Fault> {
        let mut parts = [0.0; 4];
        for (part, column) in parts.iter_mut().zip(Column::ROTATION) {
            *part = self.number(column)?;
        }
        let largest = parts.into_iter().map(f64::abs).fold(0.0, f64::max);
        if largest == 0.0 {
            return Err(self.fault(Column::Qx, Problem::ZeroQuaternion));
        }
        // Scaled first, so that the squares neither overflow nor vanish.
        let parts = parts.map(|part| part / largest);
        let length = parts.iter().map(|part| part * part).sum::<f64>().sqrt();
        Ok(parts.map(|part| (part / length) as f32))
    }

    fn number(&mut self, column: Column) -> Result<f64, Fault> {
        let (value, evidence) = number::parse(self.cell(column)).map_err(|problem| self.fault(column, problem))?;
        match evidence {
            Evidence::Proves(mark) => self.proven[mark as usize] = true,
            Evidence::Assumes(mark) if self.assumed[mark as usize].is_none() => {
                let problem = Problem::AmbiguousNumber(self.cell(column).into());
                self.assumed[mark as usize] = Some(self.fault(column, problem));
            }
            Evidence::Assumes(_) | Evidence::None => {}
        }
        Ok(value)
    }

    /// `1,234` has decimals if no number proves the other mark, and a number or the separator speaks for this one.
    fn check_marks(&mut self) -> Result<(), Fault> {
        let customary = if self.header.separator == b';' { Mark::Comma } else { Mark::Point };
        for mark in [Mark::Point, Mark::Comma] {
            let settled = !self.proven[mark.other() as usize] && (self.proven[mark as usize] || mark == customary);
            if !settled && let Some(fault) = self.assumed[mark as usize].take() {
                return Err(fault);
            }
        }
        Ok(())
    }

    /// A spreadsheet's row of sums is a valid row, which would add a frame far from the others.
    fn check_last_row(&self) -> Result<(), Fault> {
        let Some((last, earlier)) = self.table.entries.split_last() else { return Ok(()) };
        let id = self.table.tracks.iter().find_map(|(id, &track)| (track == last.row.track).then_some(id));
        if let Some(id) = id
            && SUMMARY_LABELS.iter().any(|label| label.eq_ignore_ascii_case(id.trim_end_matches(':')))
            && earlier.iter().all(|entry| entry.row.track != last.row.track)
        {
            return Err(self.header.fault(last.line, Column::Id, Problem::SummaryRow(id.as_str().into())));
        }
        Ok(())
    }

    fn cell(&self, column: Column) -> &str {
        self.cells.get(self.header.index(column))
    }

    fn line(&self, column: Column) -> u32 {
        self.cells.line_of(self.header.index(column))
    }

    fn fault(&self, column: Column, problem: Problem) -> Fault {
        self.header.fault(self.line(column), column, problem)
    }
}
