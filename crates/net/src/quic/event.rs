//! What an endpoint tells its caller.

use quinn_proto::{ConnectionError, TransportErrorCode};
use rustls::AlertDescription;

/// One connection of an endpoint. The id of a closed connection never refers to a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Peer {
    pub(super) index: u32,
    pub(super) generation: u32,
}

impl Peer {
    /// A dense index for the caller's own tables. It is reused only after the peer has closed.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// Something that happened to a peer, in the order `Connected`, any number of `Datagram`, `Closed`.
#[derive(Debug)]
pub enum Event<'a> {
    /// The handshake with the peer is done.
    Connected(Peer),
    /// A payload arrived. Payloads may be lost or reordered, but never duplicated or changed.
    Datagram(Peer, &'a [u8]),
    /// The connection ended, other than by this endpoint's `close` or `shutdown`.
    ///
    /// An outgoing attempt that fails gives this with no `Connected` before it; an incoming one gives no event.
    Closed(Peer, CloseReason),
}

/// Why a datagram was not queued.
#[derive(Debug, PartialEq, Eq)]
pub enum Unsent {
    /// It is over [`MAX_PAYLOAD`](super::MAX_PAYLOAD).
    TooLarge,
    /// The peer is still connecting, or is closed.
    NotConnected,
}

/// Why a connection ended.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CloseReason {
    /// The other side's application closed it.
    #[error("closed by the other side with code {code}: {text}")]
    Application {
        /// The code it gave.
        code: u64,
        /// The text it gave.
        text: String,
    },
    /// Nothing arrived for the idle timeout.
    #[error("timed out: check that the other side is running, and that no firewall blocks its UDP port")]
    TimedOut,
    /// The other side forgot the connection or broke the protocol.
    #[error("connection lost: {0}")]
    Lost(String),
    /// The server is at its connection limit, or at that of this address, or is shutting down.
    #[error("the server is full or shutting down, or this address connects too often: try again later")]
    Refused,
    /// The handshake failed, such as over a certificate that is not trusted.
    #[error("handshake failed: {0}")]
    Handshake(String),
}

impl CloseReason {
    pub(super) fn new(error: ConnectionError, was_open: bool) -> Self {
        let alert = |alert: AlertDescription| TransportErrorCode::crypto(alert.into());
        match error {
            ConnectionError::ApplicationClosed(close) => Self::Application {
                code: close.error_code.into_inner(),
                text: String::from_utf8_lossy(&close.reason).into_owned(),
            },
            ConnectionError::TimedOut => Self::TimedOut,
            ConnectionError::ConnectionClosed(close) if close.error_code == TransportErrorCode::CONNECTION_REFUSED => {
                Self::Refused
            }
            error if was_open => Self::Lost(error.to_string()),
            ConnectionError::ConnectionClosed(close)
                if close.error_code == alert(AlertDescription::NoApplicationProtocol) =>
            {
                Self::Handshake("the server does not speak worldcast/1: check its address and version".into())
            }
            // rustls turns the pin verifier's refusal, and nothing else on a client, into this alert.
            ConnectionError::TransportError(error) if error.code == alert(AlertDescription::AccessDenied) => {
                Self::Handshake("the server's certificate does not have the pinned SHA-256: pin its current one".into())
            }
            ConnectionError::TransportError(error) if error.reason.contains("certificate") => {
                Self::Handshake(format!("{}: check the root certificates, the server name and the clock", error.reason))
            }
            error => Self::Handshake(error.to_string()),
        }
    }
}
