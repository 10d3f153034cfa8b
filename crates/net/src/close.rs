//! Translates between QUIC's closes and the core's reasons.

use worldcast::{Cause, Disconnect};

use crate::quic::{CloseReason, Endpoint, Peer};

pub(crate) fn send(endpoint: &mut Endpoint, peer: Peer, reason: &Disconnect) {
    endpoint.close(peer, reason.cause().code(), reason.message());
}

/// Whatever the other side did not choose is [`Cause::Lost`], which leaves the session free to resume.
pub(crate) fn received(reason: CloseReason) -> Disconnect {
    match reason {
        CloseReason::Application { code, text } => Disconnect::new(Cause::from_code(code), &text),
        reason => Disconnect::new(Cause::Lost, &reason.to_string()),
    }
}
