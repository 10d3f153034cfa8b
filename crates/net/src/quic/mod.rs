//! Unreliable QUIC datagrams for many peers on one UDP socket, driven from a synchronous loop.
//!
//! ```
//! use std::time::{Duration, Instant};
//! use worldcast_net::quic::{Endpoint, Event, Identity, Settings, Trust};
//!
//! let any_port = "127.0.0.1:0".parse()?;
//! let mut server = Endpoint::server(any_port, &Identity::development()?, &Settings::default())?;
//! let mut client = Endpoint::client(any_port, &Settings::default())?;
//! let peer = client.connect(server.local_address(), &Trust::default())?;
//!
//! let mut heard = false;
//! while !heard {
//!     client.wait(Instant::now() + Duration::from_millis(1));
//!     let mut connected = false;
//!     client.receive(|event| connected |= matches!(event, Event::Connected(..)));
//!     if connected {
//!         client.send(peer, b"hello")?;
//!         client.flush();
//!     }
//!     server.receive(|event| heard |= matches!(event, Event::Datagram(_, b"hello")));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod congestion;
mod connection;
mod endpoint;
mod error;
mod event;
mod identity;
mod settings;
mod socket;
mod table;
#[cfg(test)]
mod tests;
mod trust;

pub use endpoint::Endpoint;
pub use error::Error;
pub use event::{CloseReason, Event, Peer};
pub use identity::Identity;
pub use settings::Settings;
pub use trust::Trust;

/// The largest payload of a datagram. It fits QUIC's smallest packet, so it never depends on the path.
pub const MAX_PAYLOAD: usize = 1150;

const ALPN: &[u8] = b"worldcast/1";
