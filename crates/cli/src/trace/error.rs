//! Why a trace was refused. Lines and columns count from 1, as an editor or a spreadsheet shows them.

use std::path::PathBuf;
use std::{fmt, io};

use thiserror::Error;

use super::limits::*;

const COLUMNS: &str = "a trace has the columns time,id,x,y and optionally z and qx,qy,qz,qw";

/// A fault and the file that has it.
#[derive(Debug, Error)]
#[error("{}: {fault}", path.display())]
pub struct TraceError {
    pub path: PathBuf,
    pub fault: Fault,
}

/// What is wrong with a trace.
#[derive(Debug, Error)]
pub enum Fault {
    #[error("cannot read the file: {0}")]
    Io(io::Error),
    #[error("this is a folder; name a CSV file")]
    Folder,
    #[error("the file is empty; {COLUMNS}")]
    Empty,
    #[error("this is {0}, not CSV text; save it as CSV in UTF-8")]
    NotText(&'static str),
    #[error("line {line} has a zero byte, so this is a binary or damaged file; save it as CSV in UTF-8")]
    ZeroByte { line: u32 },
    #[error("the file is over the limit of {} MiB; cut it into shorter traces", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("the file is over the limit of {MAX_LINES} lines; cut it into shorter traces")]
    TooManyLines,
    #[error("line {line} is over the limit of {} MiB; a trace has one row on each line", MAX_LINE_BYTES >> 20)]
    LineTooLong { line: u32 },
    #[error("no header in the first {MAX_HEADER_LINE} lines; {COLUMNS}, separated by commas, semicolons or tabs")]
    NoHeader,
    #[error("line {line}: the header {header} lacks {}; {COLUMNS}", missing.join(", "))]
    MissingColumns { line: u32, header: Excerpt, missing: Vec<&'static str> },
    #[error("line {line}: columns {first} and {second} are both named {name}; rename or remove one")]
    DoubledColumn { line: u32, name: &'static str, first: usize, second: usize },
    #[error("line {line}: there are no rows below the header")]
    NoRows { line: u32 },
    #[error("line {line}: a quote opens a cell and is not closed at its end; close or remove it")]
    UnclosedQuote { line: u32 },
    #[error(
        "line {line}: the row has {cells} cells but the header has {columns}; \
         if a number or an id contains {separator:?}, put it in quotes"
    )]
    ExtraCells { line: u32, cells: usize, columns: usize, separator: char },
    #[error("line {line}, column {column} ({name}): {problem}")]
    Cell { line: u32, column: usize, name: &'static str, problem: Problem },
}

/// What is wrong with one cell.
#[derive(Debug, Error, PartialEq)]
pub enum Problem {
    #[error("the cell is empty; fill it in or remove the row")]
    Empty,
    #[error("{0} is not a number")]
    NotANumber(Excerpt),
    #[error("{0} is not a finite number; correct it or remove the row")]
    NotFinite(Excerpt),
    #[error(
        "{0} could have decimals or thousands, and the file's other numbers do not settle it; \
         use one decimal mark throughout and no thousands separators"
    )]
    AmbiguousNumber(Excerpt),
    #[error("the unit is {found}; convert the column to {expected}")]
    WrongUnit { found: Excerpt, expected: &'static str },
    #[error("{0} is over the limit of {km} km from the origin; positions are in metres", km = MAX_COORDINATE_METRES / 1e3)]
    TooFar(Excerpt),
    #[error("{0} is over the limit of {MAX_TIME_SECONDS} from zero; times are in seconds")]
    TimeOutOfRange(Excerpt),
    #[error("the id has {0} bytes, over the limit of {MAX_ID_BYTES}; shorten it")]
    IdTooLong(usize),
    #[error("qx,qy,qz,qw are all zero, which is no rotation; write 0,0,0,1 for an unrotated body")]
    ZeroQuaternion,
    #[error("{0} looks like a summary of the rows above; remove the row, or rename the id if it is an entity")]
    SummaryRow(Excerpt),
    #[error("{id} already has a row at time {time}, on line {first_line}; remove one of them")]
    RepeatedId { id: Excerpt, time: f64, first_line: u32 },
}

/// Text from the file, shortened and escaped so that it is safe to print on one line.
#[derive(Debug, PartialEq)]
pub struct Excerpt(String);

impl From<&str> for Excerpt {
    fn from(text: &str) -> Self {
        const MAX_CHARS: usize = 60;
        Self(match text.char_indices().nth(MAX_CHARS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.to_owned(),
        })
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.0)
    }
}
