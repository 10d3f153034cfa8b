//! Tells peers for how long this endpoint holds its acks.
//!
//! A peer takes an ack that is later than announced for a longer round trip, and probes for it (RFC 9002, sections 5.3
//! and 6.2.1). quinn always announces 25 ms and has no setting for that, so its transport parameters are amended on
//! their way into the TLS handshake.

use std::{sync::Arc, time::Duration};

use quinn_proto::crypto::{self, Keys, Session, UnsupportedVersion};
use quinn_proto::{ConnectError, ConnectionId, Side, VarInt, coding::Codec, transport_parameters::TransportParameters};

use super::settings::ACK_HOLD;

/// The longest hold, with room for a timer that runs late, as RFC 9000 asks in section 18.2.
const LONGEST_HOLD: Duration = ACK_HOLD.saturating_add(Duration::from_millis(5));

/// The id of the parameter with the longest delay, in milliseconds.
const MAX_ACK_DELAY: u32 = 0x0b;
/// The id of the parameter with the shortest delay that an ACK_FREQUENCY frame may ask for, in microseconds. A peer that
/// asked for less would expect that in place of the longest.
const MIN_ACK_DELAY: u32 = 0xff04_de1b;

/// A client's or a server's TLS configuration, whose handshakes announce the hold.
pub(super) struct Announcing<T>(pub Arc<T>);

/// `reader` is the side that will receive the parameters.
fn amend(parameters: &TransportParameters, reader: Side) -> TransportParameters {
    let mut bytes = Vec::new();
    parameters.write(&mut bytes);
    // quinn leaves out the first, since it has the default value. Of two of the second, it reads the last.
    for (id, value) in [(MAX_ACK_DELAY, LONGEST_HOLD.as_millis()), (MIN_ACK_DELAY, LONGEST_HOLD.as_micros())] {
        let mut encoded = Vec::new();
        VarInt::from_u32(value as u32).encode(&mut encoded);
        VarInt::from_u32(id).encode(&mut bytes);
        VarInt::from_u32(encoded.len() as u32).encode(&mut bytes);
        bytes.extend(encoded);
    }
    // Only a quinn that announces a delay of its own could refuse them.
    TransportParameters::read(reader, &mut &bytes[..]).unwrap_or(*parameters)
}

impl<T: crypto::ClientConfig> crypto::ClientConfig for Announcing<T> {
    fn start_session(
        self: Arc<Self>,
        version: u32,
        server_name: &str,
        parameters: &TransportParameters,
    ) -> Result<Box<dyn Session>, ConnectError> {
        self.0.clone().start_session(version, server_name, &amend(parameters, Side::Server))
    }
}

impl<T: crypto::ServerConfig> crypto::ServerConfig for Announcing<T> {
    fn initial_keys(&self, version: u32, id: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        self.0.initial_keys(version, id)
    }

    fn retry_tag(&self, version: u32, id: &ConnectionId, packet: &[u8]) -> [u8; 16] {
        self.0.retry_tag(version, id, packet)
    }

    fn start_session(self: Arc<Self>, version: u32, parameters: &TransportParameters) -> Box<dyn Session> {
        self.0.clone().start_session(version, &amend(parameters, Side::Client))
    }
}
