//! What a trace may hold. `docs/traces.md` lists the same values.

/// A trace is held in memory whole. This is about nine hours of 22 players at 25 Hz.
pub const MAX_FILE_BYTES: u64 = 512 << 20;

/// Bounds the memory that a file of very short rows takes, and keeps line and track numbers within 32 bits.
pub const MAX_LINES: usize = 20_000_000;

/// Far above any row, so a longer line means that the file is something else.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// The header is one of this many first lines, not counting blank ones.
pub const MAX_HEADER_LINE: usize = 100;

/// An id is sent to every client, as UTF-8.
pub const MAX_ID_BYTES: usize = 256;

/// On each axis, either side of the origin. The whole span in steps of 1 cm fits in 32 bits.
pub const MAX_COORDINATE_METRES: f64 = 10_000_000.0;

/// Either side of zero. It admits Unix time in seconds and refuses it in milliseconds.
pub const MAX_TIME_SECONDS: f64 = 10_000_000_000.0;
