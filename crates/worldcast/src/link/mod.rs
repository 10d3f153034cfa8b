//! Reliability over datagrams, the same in both directions: acknowledgements, round trips and messages.

mod acks;
mod inbox;
mod outbox;

pub(crate) use self::acks::{Acked, Received, RoundTrip};
pub(crate) use self::inbox::Inbox;
pub(crate) use self::outbox::{Fragment, Outbox};
use crate::ids::Micros;

/// Each side sends something at least this often.
pub(crate) const KEEP_ALIVE: Micros = 500_000;

/// How far past the oldest unfinished message a sender may go.
const WINDOW_MESSAGES: u64 = 4096;

/// The sizes that both ends of one direction agree on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Window {
    /// No message is started while this many bytes have been, counting from the oldest unfinished one.
    bytes: usize,
    /// The largest message.
    message: usize,
}

impl Window {
    pub const TO_CLIENT: Self = Self { bytes: 16 << 20, message: crate::limits::MAX_UNIT_BYTES };
    /// A value's code is less than four times its size.
    pub const TO_SERVER: Self = Self { bytes: 256 << 10, message: 4 * crate::limits::MAX_CALL_BYTES };
}
