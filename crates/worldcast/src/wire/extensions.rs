//! Room for later releases: a list that may follow a hello, a welcome, and the end of any packet or unit.
//!
//! Each entry has a kind and a length, so a reader passes over the kinds that it does not know. The zeros that pad a
//! byte read as the list's end, so an empty list costs nothing.

use crate::bits::{BitReader, BitWriter, Malformed, Parsed};

/// Appends one entry to a list, after which only padding or another entry may be written.
pub(crate) fn write(writer: &mut BitWriter, kind: u64, body: BitWriter) {
    let len = body.len();
    writer.bit(true);
    writer.number(kind, 2);
    writer.number(len as u64, 3);
    writer.append(&body.finish(), len);
}

/// Reads a list, and gives each entry's kind and body to `visit`, which need not read all of the body.
pub(crate) fn read(reader: &mut BitReader, mut visit: impl FnMut(u64, &mut BitReader)) -> Parsed<()> {
    while follows(reader) {
        reader.skip(1);
        let kind = reader.number(2);
        let len = reader.below(3, u32::MAX as usize, "an extension is too long")?;
        let mut body = *reader;
        if len > reader.remaining() {
            return Err(Malformed("an extension is cut short"));
        }
        reader.skip(len as u32);
        visit(kind, &mut body);
        if body.position() > reader.position() {
            return Err(Malformed("an extension is too short for its kind"));
        }
    }
    Ok(())
}

/// Whether an entry comes next.
#[inline]
pub(crate) fn follows(reader: &BitReader) -> bool {
    reader.peek() & 1 == 1
}
