//! The server's transport.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use worldcast::{Cause, ClientId, Connection, Server, Tick, Transmit};

use crate::quic::{Endpoint, Event, Peer};
use crate::{Error, Identity, Settings, address, close, now};

/// With more connections than this, waking for each packet costs more than the packets do.
const CROWD: usize = 32;
/// How long a crowd's packets are left to gather into a batch.
const GATHER: Duration = Duration::from_millis(1);

/// Connects one [`Server`] to its clients through one UDP socket.
///
/// A turn of the game's loop calls [`receive_until`](Self::receive_until), polls the server's events, writes to its
/// entities, and calls [`tick`](Self::tick). Dropping a listener tells its clients nothing: call
/// [`shut_down`](Self::shut_down) instead.
#[derive(Debug)]
pub struct Listener {
    endpoint: Endpoint,
    routes: Routes,
}

impl Listener {
    /// Listens at `address`, such as `127.0.0.1:4433`. Port 0 picks a free one, and `[::]` serves IPv4 too.
    pub fn bind(address: &str, identity: &Identity) -> Result<Self, Error> {
        Self::with_settings(address, identity, &Settings::default())
    }

    /// The same with other limits.
    pub fn with_settings(address: &str, identity: &Identity, settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            endpoint: Endpoint::server(address::resolve(address)?, identity, settings)?,
            routes: Routes::default(),
        })
    }

    /// The address of the socket, with the port that the system chose.
    pub fn local_address(&self) -> SocketAddr {
        self.endpoint.local_address()
    }

    /// Where a client's packets come from, while it has a connection. It searches all connections.
    pub fn address_of(&self, server: &Server, client: ClientId) -> Option<SocketAddr> {
        let (_, peer) = self.routes.iter().find(|route| server.client_on(route.0) == Some(client))?;
        self.endpoint.remote_address(peer)
    }

    /// Gives the server what has arrived, without waiting.
    pub fn receive(&mut self, server: &mut Server) {
        let now = now();
        self.endpoint.receive(|event| match event {
            Event::Connected(peer) => self.routes.insert(server.accept(now), peer),
            Event::Datagram(peer, bytes) => {
                if let Some(connection) = self.routes.connection(peer) {
                    server.handle_datagram(now, connection, bytes);
                }
            }
            Event::Closed(peer, reason) => {
                if let Some(connection) = self.routes.remove(peer) {
                    server.handle_close(now, connection, close::received(reason));
                }
            }
        });
    }

    /// Keeps receiving until `deadline`, asleep while there is nothing to do. It receives once even if that has passed.
    pub fn receive_until(&mut self, server: &mut Server, deadline: Instant) {
        loop {
            self.endpoint.wait(deadline);
            let woke = Instant::now();
            self.receive(server);
            if Instant::now() >= deadline {
                return;
            }
            if self.routes.len > CROWD {
                std::thread::sleep(deadline.min(woke + GATHER).saturating_duration_since(Instant::now()));
            }
        }
    }

    /// Tells the server what each link has room for, runs [its tick](Server::tick), and sends the result.
    pub fn tick(&mut self, server: &mut Server) -> Tick {
        // A tick discards the packets that have not been polled.
        self.send(server);
        let interval = server.tick_interval();
        for (connection, peer) in self.routes.iter() {
            server.handle_allowance(connection, self.endpoint.allowance(peer, interval));
        }
        let tick = server.tick(now());
        self.send(server);
        tick
    }

    /// Sends what the server has ready. Only a fast call, or a disconnection that should not wait a tick, needs it.
    pub fn send(&mut self, server: &mut Server) {
        while let Some((connection, transmit)) = server.poll_transmit() {
            let Some(peer) = self.routes.peer(connection) else { continue };
            match transmit {
                // The core takes a datagram that could not go for a lost one.
                Transmit::Datagram(bytes) => _ = self.endpoint.send(peer, bytes),
                Transmit::Close(reason) => {
                    self.routes.remove(peer);
                    close::send(&mut self.endpoint, peer, &reason);
                }
            }
        }
        self.endpoint.flush();
    }

    /// Ends every session and tells each client why. It blocks until they have answered, or for half a second at most.
    pub fn shut_down(mut self, server: &mut Server, reason: &str) {
        server.shut_down(reason);
        self.send(server);
        self.endpoint.shutdown(Cause::Shutdown.code(), reason);
    }
}

/// Pairs the server's connections with QUIC's peers. Both kinds of index are dense, and both are reused.
#[derive(Debug, Default)]
struct Routes {
    by_peer: Vec<Option<(Connection, Peer)>>,
    /// The index of each connection's peer. It may be out of date, so `by_peer` has the last word.
    by_connection: Vec<usize>,
    len: usize,
}

impl Routes {
    fn insert(&mut self, connection: Connection, peer: Peer) {
        self.by_peer.resize(self.by_peer.len().max(peer.index() + 1), None);
        self.by_connection.resize(self.by_connection.len().max(connection.index() + 1), 0);
        self.by_peer[peer.index()] = Some((connection, peer));
        self.by_connection[connection.index()] = peer.index();
        self.len += 1;
    }

    fn remove(&mut self, peer: Peer) -> Option<Connection> {
        let (connection, _) = self.by_peer.get_mut(peer.index())?.take()?;
        self.len -= 1;
        Some(connection)
    }

    fn connection(&self, peer: Peer) -> Option<Connection> {
        self.by_peer.get(peer.index())?.map(|route| route.0)
    }

    fn peer(&self, connection: Connection) -> Option<Peer> {
        let hinted = self.by_peer[*self.by_connection.get(connection.index())?].filter(|route| route.0 == connection);
        // The server may give a closed connection's index to a new one before its close has been polled.
        hinted.or_else(|| self.iter().find(|route| route.0 == connection)).map(|route| route.1)
    }

    fn iter(&self) -> impl Iterator<Item = (Connection, Peer)> {
        self.by_peer.iter().flatten().copied()
    }
}
