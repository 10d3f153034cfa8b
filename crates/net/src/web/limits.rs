//! Every fixed size and time that a listener holds browsers to.

use std::time::Duration;

/// Bytes in a request's first line and headers.
pub const MAX_HEAD_BYTES: usize = 32 << 10;
/// Headers in a request.
pub const MAX_HEADERS: usize = 100;
/// Bytes in a request's body.
pub const MAX_BODY_BYTES: usize = 64 << 10;
/// TCP connections that are not yet, or no longer, a player's. One more closes the one that is nearest its timeout.
pub const MAX_HTTP_CONNECTIONS: usize = 512;
/// How long a connection may take to send a whole request, or go without reading any of a response.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a browser is given to read why its connection is closing.
pub const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// Bytes that a WebSocket may have been sent beyond what it is known to have read.
pub const MAX_WINDOW_BYTES: usize = 512 << 10;
