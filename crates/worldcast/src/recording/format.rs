//! The file: a header, and then chunks that each carry their own checksum. `docs/recordings.md` specifies it.

use std::io::{self, Read};

use super::RecordingError;
use crate::ids::Micros;
use crate::limits::MAX_PACKET_BYTES;
use crate::wire::protocol::Protocol;
use crate::{Cause, Disconnect};

/// The line ends and the high bit show up a transfer that took the file for text.
const MAGIC: &[u8; 12] = b"\x89Worldcast\r\n";
pub(super) const VERSION: u16 = 1;
pub(super) const HEADER_BYTES: u64 = 16;

const PACKET: u8 = 1;
const END: u8 = 2;
/// A chunk's kind, length and time, and its checksum.
const HEAD_BYTES: usize = 7;
const SUM_BYTES: usize = 4;

/// FNV-1a.
fn checksum(bytes: &[u8]) -> [u8; SUM_BYTES] {
    bytes.iter().fold(0x811C_9DC5u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)).to_le_bytes()
}

/// Turns what a client reads into a file's bytes.
pub(crate) struct Writer {
    /// Those that have not been taken.
    pub bytes: Vec<u8>,
    last: Option<Micros>,
}

impl Writer {
    pub fn new() -> Self {
        Self {
            bytes: [&MAGIC[..], &VERSION.to_le_bytes(), &Protocol::NEWEST.version.to_le_bytes()].concat(),
            last: None,
        }
    }

    fn chunk(&mut self, kind: u8, now: Micros, payload: &[u8]) {
        let (start, pause) = (self.bytes.len(), now - self.last.replace(now).unwrap_or(now));
        self.bytes.push(kind);
        self.bytes.extend((payload.len() as u16).to_le_bytes());
        self.bytes.extend(u32::try_from(pause).unwrap_or(u32::MAX).to_le_bytes());
        self.bytes.extend(payload);
        self.bytes.extend(checksum(&self.bytes[start..]));
    }

    pub fn packet(&mut self, now: Micros, bytes: &[u8]) {
        self.chunk(PACKET, now, bytes);
    }

    /// `reason` is why the session ended, if it did.
    pub fn finish(mut self, now: Micros, reason: Option<&Disconnect>) -> Vec<u8> {
        let payload = reason.map(|reason| [&[reason.cause().code() as u8], reason.message().as_bytes()].concat());
        self.chunk(END, now, &payload.unwrap_or_default());
        self.bytes
    }
}

/// Reads until `buffer` is full or the file ends, and returns how much that was.
fn fill(reader: &mut impl Read, mut buffer: &mut [u8]) -> io::Result<usize> {
    io::copy(&mut reader.take(buffer.len() as u64), &mut buffer).map(|len| len as usize)
}

pub(super) fn read_header(reader: &mut impl Read) -> Result<(), RecordingError> {
    let mut header = [0; HEADER_BYTES as usize];
    let len = fill(reader, &mut header)?;
    let [format, protocol] = [12, 14].map(|at| u16::from_le_bytes([header[at], header[at + 1]]));
    let known = len.min(MAGIC.len());
    match () {
        () if header[..known] != MAGIC[..known] => Err(RecordingError::Foreign),
        () if len < header.len() => Err(RecordingError::Empty),
        () if format == 0 || protocol == 0 => Err(RecordingError::Foreign),
        () if format > VERSION || protocol > Protocol::NEWEST.version => {
            Err(RecordingError::Newer { format, protocol })
        }
        () => Ok(()),
    }
}

pub(super) enum Content {
    Packet(Vec<u8>),
    End(Option<Disconnect>),
    /// A kind that a later version added, and that can be passed over.
    Other,
}

pub(super) struct Chunk {
    /// The time since the chunk before, and the bytes that it takes in the file.
    pub pause: Micros,
    pub len: u64,
    pub content: Content,
}

/// Why there is no next chunk.
pub(super) enum Break {
    Cut,
    Damaged,
}

pub(super) fn read_chunk(reader: &mut impl Read) -> io::Result<Result<Chunk, Break>> {
    let mut bytes = vec![0; HEAD_BYTES];
    if fill(reader, &mut bytes)? < HEAD_BYTES {
        return Ok(Err(Break::Cut));
    }
    let len = usize::from(u16::from_le_bytes([bytes[1], bytes[2]]));
    // A client keeps one byte too many of a packet that is too large.
    if len > MAX_PACKET_BYTES + 1 {
        return Ok(Err(Break::Damaged));
    }
    bytes.resize(HEAD_BYTES + len + SUM_BYTES, 0);
    if fill(reader, &mut bytes[HEAD_BYTES..])? < len + SUM_BYTES {
        return Ok(Err(Break::Cut));
    }
    let (body, sum) = bytes.split_at(HEAD_BYTES + len);
    if checksum(body) != sum {
        return Ok(Err(Break::Damaged));
    }
    let reason =
        |(&cause, text): (&u8, &[u8])| Disconnect::new(Cause::from_code(cause.into()), &String::from_utf8_lossy(text));
    let content = match body[0] {
        PACKET => Content::Packet(body[HEAD_BYTES..].to_vec()),
        END => Content::End(body[HEAD_BYTES..].split_first().map(reason)),
        _ => Content::Other,
    };
    let pause = u32::from_le_bytes([body[3], body[4], body[5], body[6]]).into();
    Ok(Ok(Chunk { pause, len: bytes.len() as u64, content }))
}
