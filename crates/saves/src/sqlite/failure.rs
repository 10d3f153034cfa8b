//! What SQLite's errors mean for saves, in words for an operator.

use std::fmt::Display;

use rusqlite::ErrorCode;

use crate::{Error, MAX_MEMORY_BYTES};

/// The place of saves that have no file.
pub(super) const MEMORY: &str = ":memory:";

/// What a step of the work on the database can end in.
pub(super) enum Failure {
    Sqlite(rusqlite::Error),
    Damaged(String),
    /// One row, which this names. The rest of the file is sound.
    Checksum(String),
    Foreign,
    ReadOnly,
    Newer(usize),
    /// The file or its log is no longer under its name.
    Moved,
    Path(std::io::Error),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl Failure {
    pub fn explain(self, place: &str) -> Error {
        const LEFT: &str = "The file is left as it is";
        let damaged = |problem: &dyn Display| {
            Error::Unreadable(format!("the saves in `{place}` are damaged ({problem}). {LEFT}: restore a backup"))
        };
        let unusable =
            |problem: &dyn Display| Error::Unavailable(format!("cannot use the saves in `{place}`: {problem}"));
        match self {
            Self::Damaged(problem) => damaged(&problem),
            Self::Checksum(row) => damaged(&format_args!("{row} fails its checksum")),
            Self::Foreign => {
                Error::Unreadable(format!("`{place}` is a database of something else. {LEFT}: give another path"))
            }
            Self::Newer(format) => Error::Unreadable(format!(
                "the saves in `{place}` have the newer format {format}. {LEFT}: run a newer server"
            )),
            Self::ReadOnly => unusable(&"they are read-only. Let the server's user write to the file"),
            Self::Moved => {
                unusable(&"the file or its -wal file was moved, deleted or replaced. Put it back, or restart")
            }
            Self::Path(error) => unusable(&error),
            Self::Sqlite(error @ (rusqlite::Error::NulError(_) | rusqlite::Error::InvalidPath(_))) => unusable(&error),
            Self::Sqlite(error) => match error.sqlite_error_code() {
                // A statement of ours can be in error, or give the wrong type, only if the tables are not as we made them.
                None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
                    damaged(&error)
                }
                Some(ErrorCode::DiskFull) if place == MEMORY => Error::Unavailable(format!(
                    "the saves in memory have reached their limit of {MAX_MEMORY_BYTES} bytes: keep them in a file"
                )),
                Some(ErrorCode::DiskFull) => unusable(&"the disk is full. Free some space"),
                Some(ErrorCode::DatabaseBusy) => {
                    unusable(&"another program keeps the file locked. End its transaction")
                }
                Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => unusable(
                    &"give a file that may be written, in a folder that exists and may be too, by a path of at most 500 bytes",
                ),
                Some(_) => unusable(&format_args!("{error}. Check that the disk works and has room")),
            },
        }
    }
}
