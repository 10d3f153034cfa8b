//! The clients' transport, which also replaces connections that fail.

mod attempt;
mod caller;
mod resolver;
mod route;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::{Index, IndexMut};
use std::time::Instant;

use worldcast::{Cause, Client};

use self::attempt::Attempt;
use self::caller::Caller;
use self::resolver::{LookUp, Resolver};
use self::route::Route;
use crate::quic::{Endpoint, Event, Peer};
use crate::{Error, Settings, Trust, address, now};

const REMOVED: &str = "this line's client has been removed, or is another dialer's: ask with Dialer::get";

/// Connects [`Client`]s to one server through one UDP socket, each on a connection of its own.
///
/// It owns the clients: index it with a [`Line`] to reach one, which panics once that is [removed](Self::remove).
/// A frame calls [`receive`](Self::receive) or [`wait`](Self::wait), polls each client's events, and calls
/// [`send`](Self::send).
///
/// When a client is interrupted or loses its connection, the dialer makes a new one and resumes the session, for as
/// long as the server's grace time allows. If the first connection fails, the client's only event is a
/// [`Disconnected`](worldcast::Event::Disconnected) that says why. Dropping a dialer tells the server nothing: call
/// [`shut_down`](Self::shut_down) instead.
///
/// In a world of many hosts it follows each client to the host of its zone, and turns to another when that fails.
///
/// Every address of a name is tried, in IPv4 and IPv6, and the first to answer is used. The name is looked up again for
/// each new connection, on a thread that lasts as long as the lookup.
pub struct Dialer {
    wire: Wire,
    callers: BTreeMap<Line, Box<Caller>>,
    next_line: Line,
    /// Connections to close once the endpoint has finished reporting.
    retired: Vec<Peer>,
}

/// Names one of a [`Dialer`]'s clients. That dialer never gives it to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line(u64);

/// The way to the server.
struct Wire {
    endpoint: Endpoint,
    resolver: Resolver,
    /// The host that every client asks first.
    first: Route,
    /// The caller that dialled each peer, by the peer's index.
    owners: Vec<Line>,
}

impl Dialer {
    /// Opens a socket towards `server`, such as `127.0.0.1:4433`. For a DNS name, it blocks for the first lookup.
    pub fn new(server: &str, trust: Trust) -> Result<Self, Error> {
        Self::with_settings(server, trust, &Settings::default())
    }

    /// A dialer with limits other than the default ones.
    pub fn with_settings(server: &str, trust: Trust, settings: &Settings) -> Result<Self, Error> {
        Self::with_look_up(address::look_up, server, trust, settings)
    }

    fn with_look_up(look_up: LookUp, server: &str, trust: Trust, settings: &Settings) -> Result<Self, Error> {
        let resolver = Resolver::with_host(look_up, server, now());
        let mut resolver = resolver.map_err(|error| Error::Address(server.into(), error))?;
        // One socket reaches both families, except on a system that lacks IPv6 or keeps the two apart.
        let needs_ipv4 = resolver.get(server).addresses().any(|address| address.is_ipv4());
        let endpoint = match Endpoint::client((Ipv6Addr::UNSPECIFIED, 0).into(), settings) {
            Ok(endpoint) if endpoint.is_dual_stack() || !needs_ipv4 => endpoint,
            _ => Endpoint::client((Ipv4Addr::UNSPECIFIED, 0).into(), settings)?,
        };
        let wire = Wire { endpoint, resolver, first: Route { host: server.into(), trust }, owners: Vec::new() };
        Ok(Self { wire, callers: BTreeMap::new(), next_line: Line(0), retired: Vec::new() })
    }

    /// Starts connecting a new client. An error means that nothing was sent.
    pub fn connect(&mut self, client: Client) -> Result<Line, Error> {
        let (line, route) = (self.next_line, self.wire.first.clone());
        let attempt = Attempt::start(now(), line, &mut self.wire, route).require_handshake()?;
        self.callers.insert(line, Box::new(Caller::new(client, attempt)));
        self.next_line.0 += 1;
        Ok(line)
    }

    /// A client, unless it has been removed.
    pub fn get(&self, line: Line) -> Option<&Client> {
        self.callers.get(&line).map(|caller| &caller.client)
    }

    /// The client on a line, to poll it or to send with it.
    pub fn get_mut(&mut self, line: Line) -> Option<&mut Client> {
        self.callers.get_mut(&line).map(|caller| &mut caller.client)
    }

    /// Takes a client out, and disconnects it if its session has not ended. Until then, a dialer keeps every client
    /// with all that it held.
    pub fn remove(&mut self, line: Line) -> Option<Client> {
        let mut caller = self.callers.remove(&line)?;
        caller.client.disconnect("the client has left");
        caller.transmit(now(), &mut self.wire.endpoint);
        caller.hang_up(&mut self.wire);
        self.wire.endpoint.flush();
        Some(caller.client)
    }

    /// The address of the host that a client last heard from. It panics once that client is removed.
    pub fn host_of(&self, line: Line) -> SocketAddr {
        self.callers.get(&line).expect(REMOVED).home_address()
    }

    /// Every client, in the order of [`connect`](Self::connect), disconnected ones included.
    pub fn clients(&mut self) -> impl ExactSizeIterator<Item = &mut Client> {
        self.callers.values_mut().map(|caller| &mut caller.client)
    }

    /// Gives the clients what has arrived, without waiting.
    pub fn receive(&mut self) {
        let (Wire { endpoint, owners, .. }, now) = (&mut self.wire, now());
        // The callers whose handshakes may have ended.
        let mut changed = Vec::new();
        endpoint.receive(|event| {
            let (Event::Connected(peer) | Event::Datagram(peer, _) | Event::Closed(peer, _)) = event;
            let line = owners[peer.index()];
            if !matches!(event, Event::Datagram(..)) {
                changed.push(line);
            }
            let caller = self.callers.get_mut(&line).expect("a removed client has no connection");
            caller.handle_event(now, event, &mut self.retired);
        });
        self.retired.drain(..).for_each(|peer| self.wire.retire(peer));
        for line in changed {
            self.callers.get_mut(&line).expect("it has just had an event").follow_attempt(now, line, &mut self.wire);
        }
    }

    /// Sleeps until a packet arrives, QUIC has work to do or `deadline` passes, and then [receives](Self::receive).
    pub fn wait(&mut self, deadline: Instant) {
        self.wire.endpoint.wait(deadline);
        self.receive();
    }

    /// Sends what the clients have ready, and redials for those that need it. Call it after polling their events.
    pub fn send(&mut self) {
        let now = now();
        for (&line, caller) in &mut self.callers {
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
    fn dial(&mut self, line: Line, address: SocketAddr, trust: &Trust) -> Result<Peer, Error> {
        let peer = self.endpoint.connect(address, trust)?;
        self.owners.resize(self.owners.len().max(peer.index() + 1), line);
        self.owners[peer.index()] = line;
        Ok(peer)
    }

    /// Closes a connection without ending the session on it.
    fn retire(&mut self, peer: Peer) {
        self.endpoint.close(peer, Cause::Lost.code(), "the client has given up on this connection");
    }
}

impl Index<Line> for Dialer {
    type Output = Client;

    fn index(&self, line: Line) -> &Client {
        self.get(line).expect(REMOVED)
    }
}

impl IndexMut<Line> for Dialer {
    fn index_mut(&mut self, line: Line) -> &mut Client {
        self.get_mut(line).expect(REMOVED)
    }
}

impl fmt::Debug for Dialer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = &self.wire.first.host;
        f.debug_struct("Dialer").field("server", server).field("clients", &self.callers.len()).finish()
    }
}
