//! The clients' transport, which also replaces connections that fail.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::{Index, IndexMut};
use std::time::{Duration, Instant};

use worldcast::{Cause, Client, Disconnect, Status, Transmit};

use crate::quic::{CloseReason, Endpoint, Event, Peer};
use crate::{Error, Settings, Trust, address, close, now};

/// The least time between two dials for one client.
const REDIAL_PAUSE: Duration = Duration::from_millis(500);
/// A replacement that has brought nothing for this long is itself replaced. QUIC doubles its pause after each lost
/// handshake packet, so a fresh attempt finds a mended link sooner.
const REDIAL_PATIENCE: Duration = Duration::from_secs(4);

/// Connects [`Client`]s to one server through one UDP socket, each on a connection of its own.
///
/// It owns the clients: index it with a [`Line`] to reach one. A frame calls [`receive`](Self::receive) or
/// [`wait`](Self::wait), polls each client's events, and calls [`send`](Self::send).
///
/// When a client is interrupted or loses its connection, the dialer makes a new one and resumes the session, for as
/// long as the server's grace time allows. If the first connection fails, the client's only event is a
/// [`Disconnected`](worldcast::Event::Disconnected) that says why. Dropping a dialer tells the server nothing: call
/// [`shut_down`](Self::shut_down) instead.
pub struct Dialer {
    wire: Wire,
    callers: Vec<Caller>,
    /// Connections to close once the endpoint has finished reporting.
    retired: Vec<Peer>,
}

/// Names one of a [`Dialer`]'s clients.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line(usize);

/// The way to the server.
struct Wire {
    endpoint: Endpoint,
    server: SocketAddr,
    trust: Trust,
    /// The caller that dialled each peer, by the peer's index.
    owners: Vec<usize>,
}

/// A client and its connections.
struct Caller {
    client: Client,
    open: Option<Peer>,
    /// A handshake under way. The open connection is kept until it succeeds, in case that revives first.
    dialling: Option<Peer>,
    dialled_at: Duration,
    /// Whether the session has ended, which the client's status shows only once its events are polled.
    over: bool,
}

impl Dialer {
    /// Opens a socket towards `server`, such as `127.0.0.1:4433`. Looking up a host's name blocks.
    pub fn new(server: &str, trust: Trust) -> Result<Self, Error> {
        Self::with_settings(server, trust, &Settings::default())
    }

    /// The same with other limits.
    pub fn with_settings(server: &str, trust: Trust, settings: &Settings) -> Result<Self, Error> {
        let server = address::resolve(server)?;
        let local: IpAddr = match server.ip() {
            IpAddr::V4(ip) if ip.is_loopback() => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(ip) if ip.is_loopback() => ip.into(),
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let wire = Wire { endpoint: Endpoint::client((local, 0).into(), settings)?, server, trust, owners: Vec::new() };
        Ok(Self { wire, callers: Vec::new(), retired: Vec::new() })
    }

    /// Starts connecting a new client. An error means that nothing was sent.
    pub fn connect(&mut self, client: Client) -> Result<Line, Error> {
        let line = self.callers.len();
        let dialling = Some(self.wire.dial(line)?);
        self.callers.push(Caller { client, open: None, dialling, dialled_at: now(), over: false });
        Ok(Line(line))
    }

    /// Every client, in the order of [`connect`](Self::connect), disconnected ones included.
    pub fn clients(&mut self) -> impl ExactSizeIterator<Item = &mut Client> {
        self.callers.iter_mut().map(|caller| &mut caller.client)
    }

    /// Gives the clients what has arrived, without waiting.
    pub fn receive(&mut self) {
        let (Wire { endpoint, server, owners, .. }, now) = (&mut self.wire, now());
        endpoint.receive(|event| {
            let (Event::Connected(peer) | Event::Datagram(peer, _) | Event::Closed(peer, _)) = event;
            let caller = &mut self.callers[owners[peer.index()]];
            match event {
                Event::Connected(_) if caller.dialling.take_if(|dialling| *dialling == peer).is_some() => {
                    self.retired.extend(caller.open.replace(peer));
                    caller.client.resume();
                }
                Event::Datagram(_, bytes) if caller.open == Some(peer) => caller.client.handle_datagram(now, bytes),
                Event::Closed(_, reason) => caller.handle_close(now, peer, reason, *server),
                _ => {}
            }
        });
        self.retired.drain(..).for_each(|peer| self.wire.retire(peer));
    }

    /// Sleeps until a packet arrives, QUIC has work to do or `deadline` passes, and then [receives](Self::receive).
    pub fn wait(&mut self, deadline: Instant) {
        self.wire.endpoint.wait(deadline);
        self.receive();
    }

    /// Sends what the clients have ready, and redials for those that need it. Call it after polling their events.
    pub fn send(&mut self) {
        let now = now();
        for (line, caller) in self.callers.iter_mut().enumerate() {
            caller.transmit(now, &mut self.wire.endpoint);
            caller.mend(now, line, &mut self.wire);
        }
        self.wire.endpoint.flush();
    }

    /// Disconnects every client and tells the server why. It blocks until the server has answered, or for half a
    /// second at most. What the clients held can still be read.
    pub fn shut_down(&mut self, reason: &str) {
        self.clients().for_each(|client| client.disconnect(reason));
        self.send();
        self.wire.endpoint.shutdown(Cause::Left.code(), reason);
    }
}

impl Wire {
    fn dial(&mut self, line: usize) -> Result<Peer, Error> {
        let peer = self.endpoint.connect(self.server, &self.trust)?;
        self.owners.resize(self.owners.len().max(peer.index() + 1), 0);
        self.owners[peer.index()] = line;
        Ok(peer)
    }

    /// Closes a connection without ending the session on it.
    fn retire(&mut self, peer: Peer) {
        self.endpoint.close(peer, Cause::Lost.code(), "the client has given up on this connection");
    }
}

impl Caller {
    fn handle_close(&mut self, now: Duration, peer: Peer, reason: CloseReason, server: SocketAddr) {
        let welcomed = self.client.id().is_some();
        let reason = if self.open.take_if(|open| *open == peer).is_some() {
            close::received(reason)
        } else if self.dialling.take_if(|dialling| *dialling == peer).is_some() && !welcomed {
            let cause = if reason == CloseReason::Refused { Cause::Full } else { Cause::Lost };
            Disconnect::new(cause, &format!("cannot connect to {server}: {reason}"))
        } else {
            return;
        };
        self.over |= reason.cause() != Cause::Lost || !welcomed;
        self.client.handle_close(now, reason);
    }

    /// A client with no connection is polled too, since that is how it learns the time.
    fn transmit(&mut self, now: Duration, endpoint: &mut Endpoint) {
        while let Some(transmit) = self.client.poll_transmit(now) {
            match transmit {
                Transmit::Datagram(bytes) => self.open.into_iter().for_each(|peer| _ = endpoint.send(peer, bytes)),
                Transmit::Close(reason) => {
                    self.open.take().into_iter().for_each(|peer| close::send(endpoint, peer, &reason));
                    self.over = true;
                }
            }
        }
    }

    /// Keeps a handshake under way for just as long as the session needs a new connection.
    fn mend(&mut self, now: Duration, line: usize, wire: &mut Wire) {
        let healthy = self.open.is_some() && *self.client.status() != Status::Interrupted;
        if self.over || healthy {
            self.dialling.take().into_iter().for_each(|peer| wire.retire(peer));
            return;
        }
        let pause = if self.open.or(self.dialling).is_some() { REDIAL_PATIENCE } else { REDIAL_PAUSE };
        if self.client.id().is_some() && now >= self.dialled_at + pause {
            self.dialling.into_iter().for_each(|peer| wire.retire(peer));
            (self.dialling, self.dialled_at) = (wire.dial(line).ok(), now);
        }
    }
}

impl Index<Line> for Dialer {
    type Output = Client;

    fn index(&self, line: Line) -> &Client {
        &self.callers[line.0].client
    }
}

impl IndexMut<Line> for Dialer {
    fn index_mut(&mut self, line: Line) -> &mut Client {
        &mut self.callers[line.0].client
    }
}

impl fmt::Debug for Dialer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dialer").field("server", &self.wire.server).field("clients", &self.callers.len()).finish()
    }
}
