//! Recordings: the packets that a client read, with their times, to be played through another.

mod format;

use std::fmt;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::time::Duration;

pub(crate) use self::format::Writer;
use self::format::{Break, Chunk, Content, HEADER_BYTES, VERSION, read_chunk, read_header};
use crate::ids::{Micros, micros};
use crate::wire::protocol::Protocol;
use crate::{Client, Event, Schema};

/// Why a file cannot be played.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecordingError {
    /// It does not start as a recording does.
    #[error("it is not a Worldcast recording")]
    Foreign,
    /// It ends within the header.
    #[error("it is empty, or was cut short before anything was recorded")]
    Empty,
    /// A later version made it.
    #[error(
        "it has format {format} and protocol {protocol}, but this version reads up to format {VERSION} and protocol \
         {}: play it with a newer Worldcast",
        Protocol::NEWEST.version
    )]
    #[non_exhaustive]
    Newer {
        /// The version of its format.
        format: u16,
        /// The version of the protocol that its packets are in.
        protocol: u16,
    },
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// How a recording ends. Each plays up to that point.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// It was finished.
    Complete,
    /// The file stops after this many sound bytes, as when its writer crashed or is still at work.
    Cut(u64),
    /// What follows this many sound bytes is damaged, or cannot be read.
    Damaged(u64),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Complete => f.write_str("complete"),
            Self::Cut(bytes) => write!(f, "cut short after byte {bytes}"),
            Self::Damaged(bytes) => write!(f, "damaged after byte {bytes}"),
        }
    }
}

/// Reads a file's chunks in order.
struct Cursor<R> {
    reader: BufReader<R>,
    /// Where the header starts, and the bytes and the time since then.
    start: u64,
    offset: u64,
    time: Micros,
}

impl<R: Read + Seek> Cursor<R> {
    fn next(&mut self) -> io::Result<Result<Content, Ending>> {
        Ok(match read_chunk(&mut self.reader)? {
            Ok(Chunk { pause, len, content }) => {
                (self.offset, self.time) = (self.offset + len, self.time.saturating_add(pause));
                Ok(content)
            }
            Err(Break::Cut) => Err(Ending::Cut(self.offset)),
            Err(Break::Damaged) => Err(Ending::Damaged(self.offset)),
        })
    }

    fn rewind(&mut self) -> io::Result<()> {
        self.reader.seek(SeekFrom::Start(self.start + HEADER_BYTES))?;
        (self.offset, self.time) = (HEADER_BYTES, 0);
        Ok(())
    }
}

/// Plays a recording through an ordinary [`Client`]. Times count from the recording's start.
///
/// A frame calls [`play_to`](Self::play_to), [polls](Self::poll_event) until there is no event, and reads the
/// [client](Self::client). It keeps one chunk of the file in memory.
pub struct Playback<R> {
    cursor: Cursor<R>,
    expected: Schema,
    client: Client,
    /// The chunk that has been read, and whose time has not come.
    next: Option<Content>,
    position: Micros,
    duration: Micros,
    /// The bytes that are played.
    len: u64,
    ending: Ending,
}

impl<R> fmt::Debug for Playback<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Playback")
            .field("position", &Duration::from_micros(self.position))
            .field("ending", &self.ending)
            .finish_non_exhaustive()
    }
}

impl<R: Read + Seek> Playback<R> {
    /// Reads the recording through once, to find its end. The client expects the types in `schema`, as in
    /// [`Client::new`]; the recording has its own.
    pub fn open(mut reader: R, schema: Schema) -> Result<Self, RecordingError> {
        let start = reader.stream_position()?;
        let mut cursor = Cursor { reader: BufReader::new(reader), start, offset: HEADER_BYTES, time: 0 };
        read_header(&mut cursor.reader)?;
        let ending = loop {
            match cursor.next()? {
                Ok(Content::End(_)) => break Ending::Complete,
                Ok(_) => {}
                Err(ending) => break ending,
            }
        };
        let (duration, len, client) = (cursor.time, cursor.offset, Client::new(schema.clone()));
        cursor.rewind()?;
        Ok(Self { cursor, expected: schema, client, next: None, position: 0, duration, len, ending })
    }

    /// How long it plays for.
    pub fn duration(&self) -> Duration {
        Duration::from_micros(self.duration)
    }

    /// How it ends.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// The time that it has been told to play to.
    pub fn position(&self) -> Duration {
        Duration::from_micros(self.position)
    }

    /// The client that it plays through.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The same, to [interpolate](Client::interpolate) and to [begin a frame](Client::begin_frame) at the
    /// [position](Self::position).
    pub fn client_mut(&mut self) -> &mut Client {
        &mut self.client
    }

    /// Lets events be polled up to `time`, or to the end. It never goes back.
    pub fn play_to(&mut self, time: Duration) {
        self.position = micros(time).clamp(self.position, self.duration);
    }

    /// The next event up to the position, as [`Client::poll_event`] gave it when the recording was made.
    pub fn poll_event(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.client.poll_recorded() {
                return Some(event);
            } else if self.next.is_none() && self.cursor.offset < self.len {
                self.next = self.cursor.next().ok().and_then(Result::ok);
                if self.next.is_none() {
                    // The file has changed since it was opened, or its disk has failed.
                    (self.len, self.ending) = (self.cursor.offset, Ending::Damaged(self.cursor.offset));
                }
            }
            let now = Duration::from_micros(self.cursor.time);
            match self.next.take_if(|_| self.cursor.time <= self.position)? {
                Content::Packet(bytes) => self.client.handle_datagram(now, &bytes),
                Content::End(Some(reason)) => self.client.end_recorded(now, reason),
                Content::End(None) | Content::Other => {}
            }
        }
    }

    /// Jumps to `time`, back or forth. The events that follow are only the difference from what has been polled:
    /// leaves, whose entities can no longer be read, and then enters and changes. Calls in between are passed over.
    ///
    /// It takes as long as decoding the packets in between, or those from the start if it goes back.
    pub fn seek(&mut self, time: Duration) -> Result<(), RecordingError> {
        let goes_back = micros(time) < self.position;
        if goes_back {
            self.cursor.rewind()?;
        }
        let bookmark = self.client.begin_seek();
        if goes_back {
            (self.client, self.next, self.position) = (Client::new(self.expected.clone()), None, 0);
        }
        self.play_to(time);
        while self.poll_event().is_some() {}
        self.client.finish_seek(bookmark);
        Ok(())
    }
}
