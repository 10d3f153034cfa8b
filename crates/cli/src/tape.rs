//! The file that a recording is written to.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use worldcast::{Playback, RecordingError, Schema};

/// Each write goes straight to the system, so a crash loses at most the turn that it happens in.
pub struct Tape {
    path: PathBuf,
    /// Absent until there is something to keep, so that a failed start costs no earlier recording.
    file: Option<File>,
    /// Why a write failed. Nothing is written after that, so the file plays up to there.
    fault: Option<io::Error>,
}

impl Tape {
    /// Checks that the file can be written, and that it is new, empty or an earlier recording.
    pub fn new(path: &Path) -> io::Result<Self> {
        let tape = Self { path: path.into(), file: None, fault: None };
        let check = || {
            let (mut start, existed) = (Vec::new(), path.exists());
            if existed && !path.is_file() && !path.is_dir() {
                return Ok(());
            }
            File::options().read(true).append(true).create(true).open(path)?.take(64).read_to_end(&mut start)?;
            match Playback::open(io::Cursor::new(start), Schema::default()) {
                Err(RecordingError::Foreign) => {
                    Err(io::Error::other("it exists and is no recording: choose another name"))
                }
                _ if existed => Ok(()),
                _ => std::fs::remove_file(path),
            }
        };
        check().map_err(|error| tape.blame(&error)).map(|()| tape)
    }

    pub fn append(&mut self, bytes: &[u8]) {
        if self.fault.is_none() {
            let file = self.file.take().map_or_else(|| File::create(&self.path), Ok);
            self.fault = file.and_then(|file| self.file.insert(file).write_all(bytes)).err();
        }
    }

    pub fn has_failed(&self) -> bool {
        self.fault.is_some()
    }

    /// Fails if any write did.
    pub fn close(self) -> io::Result<()> {
        self.fault.as_ref().map_or(Ok(()), |fault| Err(self.blame(fault)))
    }

    fn blame(&self, error: &io::Error) -> io::Error {
        io::Error::other(format!("cannot record to {}: {error}", self.path.display()))
    }
}
