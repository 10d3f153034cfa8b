//! The server's transport.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use worldcast::sim::Conditions;
use worldcast::{Cause, ClientId, Connection, Disconnect, Server, Transmit};

use crate::admission::Admission;
use crate::detour::{Detours, Way};
use crate::quic::{self, Endpoint, Peer};
use crate::token::Gate;
use crate::web::{self, Request, Response, SocketId, Tcp};
use crate::{Error, Identity, Service, Settings, Stats, address, close, instant, now};

/// With more connections than this, waking for each packet costs more than the packets do.
const CROWD: usize = 32;
/// How long a crowd's packets are left to gather into a batch.
const GATHER: Duration = Duration::from_millis(1);
/// How many of the system's free UDP ports are tried for one that is also free in TCP.
const PORT_TRIES: usize = 32;

/// Connects one [`Server`], or any other [`Service`], to its clients through one UDP socket. With
/// [`Settings::web`] it also serves browsers, there and at the TCP port of the same number.
///
/// A turn of the game's loop calls [`receive_until`](Self::receive_until), polls the server's events, writes to its
/// entities, and calls [`tick`](Self::tick). Dropping a listener tells its clients nothing: call
/// [`shut_down`](Self::shut_down) instead.
#[derive(Debug)]
pub struct Listener {
    endpoint: Endpoint,
    tcp: Option<Tcp>,
    routes: Routes,
    sending: Duration,
}

/// What carries one connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Carrier {
    /// Native QUIC or WebTransport.
    Quic(Peer),
    WebSocket(SocketId),
}

impl Listener {
    /// Listens at `address`, such as `127.0.0.1:4433`. Port 0 picks a free one. An address beyond loopback, such as
    /// `[::]`, which serves IPv4 too, needs [settings](Self::with_settings) with a [gate](Settings::gate).
    pub fn bind(address: &str, identity: &Identity) -> Result<Self, Error> {
        Self::with_settings(address, identity, &Settings::default())
    }

    /// The same with other settings.
    pub fn with_settings(address: &str, identity: &Identity, settings: &Settings) -> Result<Self, Error> {
        let address = address::resolve(address)?;
        let gate = settings.gate.clone().or_else(|| address.ip().to_canonical().is_loopback().then(Gate::open));
        let routes =
            Routes::new(Admission::new(gate.ok_or(Error::Ungated(address))?, settings.connections_per_address));
        let mut tries = if address.port() == 0 { PORT_TRIES } else { 1 };
        loop {
            let endpoint = Endpoint::server(address, identity, settings)?;
            let bind = |web| Tcp::bind(endpoint.local_address(), web, endpoint.showcase(), settings);
            match settings.web.as_ref().map(bind).transpose() {
                // Windows keeps some ranges of TCP ports for itself, and denies them rather than call them in use.
                Err(Error::WebAddressInUse(_) | Error::WebBind(..)) if tries > 1 => tries -= 1,
                tcp => return Ok(Self { tcp: tcp?, endpoint, routes, sending: Duration::ZERO }),
            }
        }
    }

    /// The address of the socket, with the port that the system chose.
    pub fn local_address(&self) -> SocketAddr {
        self.endpoint.local_address()
    }

    /// Where a client's packets come from, while it has a connection. It searches all connections.
    pub fn address_of(&self, server: &Server, client: ClientId) -> Option<SocketAddr> {
        self.remote_address(*self.routes.carriers.iter().find(|route| server.client_on(*route.0) == Some(client))?.1)
    }

    fn remote_address(&self, carrier: Carrier) -> Option<SocketAddr> {
        match carrier {
            Carrier::Quic(peer) => self.endpoint.remote_address(peer),
            Carrier::WebSocket(socket) => self.tcp.as_ref()?.remote_address(socket),
        }
    }

    /// Shows another certificate to those who connect from now on. Open connections are not disturbed.
    pub fn set_identity(&mut self, identity: &Identity) {
        self.endpoint.showcase().replace(identity);
    }

    /// Turns new players away from now on, with [`Cause::Shutdown`]. Sessions go on, and may still resume.
    pub fn drain(&mut self) {
        self.routes.admission.is_draining = true;
    }

    /// The next hello that was turned away before the server heard it: where it came from, and why. The last 256
    /// are kept.
    pub fn poll_refusal(&mut self) -> Option<(SocketAddr, Disconnect)> {
        self.routes.admission.refusals.pop_front()
    }

    /// What it has carried and refused.
    pub fn stats(&self) -> Stats {
        let own = Stats { connections: self.routes.carriers.len(), ..self.routes.admission.stats };
        self.tcp.iter().fold(own.with_transport(&self.endpoint.stats), |stats, tcp| stats.with_transport(&tcp.stats))
    }

    /// Has a connection's datagrams pass through a simulated link too, each way, for as long as it is open. Returns
    /// whether it is.
    pub fn impair(&mut self, connection: Connection, conditions: &Conditions) -> bool {
        let is_open = self.routes.carriers.contains_key(&connection);
        if is_open {
            self.routes.detours.set(connection, conditions);
        }
        is_open
    }

    /// The time that it has spent in [sending](Self::send), ticks' packets included.
    #[doc(hidden)]
    pub fn sending_time(&self) -> Duration {
        self.sending
    }

    /// Gives the server what has arrived, without waiting.
    pub fn receive(&mut self, server: &mut impl Service) {
        self.receive_until(server, Instant::now());
    }

    /// Keeps receiving until `deadline`, asleep while there is nothing to do. It receives once even if that has passed.
    pub fn receive_until(&mut self, server: &mut impl Service, deadline: Instant) {
        self.serve_until(server, deadline, |_, _| None);
    }

    /// The same, and has `route` answer HTTP requests. It runs between ticks, so it may read and change the server,
    /// and should be quick. It sees only requests whose `Host` and `Origin` are [allowed](web::Web), and none for the
    /// listener's [own paths](web). `None` is a 404.
    pub fn serve_until<S: Service>(
        &mut self,
        server: &mut S,
        deadline: Instant,
        mut route: impl FnMut(&Request, &mut S) -> Option<Response>,
    ) {
        loop {
            let until = self.tcp.as_ref().map_or(deadline, |tcp| tcp.wake_by(deadline));
            let until = self.routes.detours.next_arrival().map_or(until, |arrival| until.min(instant(arrival)));
            self.endpoint.wait_beside(until, self.tcp.as_ref().and_then(Tcp::waker));
            let woke = Instant::now();
            self.deliver(server);
            self.answer_hellos(server);
            self.end_detours(server);
            self.send(server);
            self.tcp.iter_mut().for_each(|tcp| tcp.answer(&mut |request| route(request, server)));
            if Instant::now() >= deadline {
                return;
            }
            if self.routes.carriers.len() > CROWD {
                std::thread::sleep(deadline.min(woke + GATHER).saturating_duration_since(Instant::now()));
            }
        }
    }

    fn deliver(&mut self, server: &mut impl Service) {
        let (routes, now) = (&mut self.routes, now());
        self.endpoint.receive(|event| match event {
            quic::Event::Connected(peer) => routes.open(server, now, Carrier::Quic(peer)),
            quic::Event::Datagram(peer, bytes) => routes.deliver(server, now, Carrier::Quic(peer), bytes),
            quic::Event::Closed(peer, reason) => routes.end(server, now, Carrier::Quic(peer), close::received(reason)),
        });
        let Some(tcp) = &mut self.tcp else { return };
        tcp.receive(&mut |socket, event| match event {
            web::Event::Connected => routes.open(server, now, Carrier::WebSocket(socket)),
            web::Event::Datagram(bytes) => routes.deliver(server, now, Carrier::WebSocket(socket), bytes),
            web::Event::Closed(reason) => routes.end(server, now, Carrier::WebSocket(socket), reason),
        });
    }

    fn answer_hellos(&mut self, server: &mut impl Service) {
        for (connection, hello) in std::mem::take(&mut self.routes.admission.pending_hellos) {
            let Some(from) = self.routes.carriers.get(&connection).and_then(|carrier| self.remote_address(*carrier))
            else {
                continue;
            };
            match self.routes.admission.answer(connection, from, &hello) {
                Ok(hello) => server.handle_datagram(now(), connection, hello),
                Err(reason) => {
                    self.transmit(connection, Transmit::Close(reason.clone()));
                    server.handle_close(now(), connection, reason);
                }
            }
        }
    }

    fn end_detours(&mut self, server: &mut impl Service) {
        let now = now();
        for (connection, bytes) in self.routes.detours.arrivals(Way::In, now) {
            server.handle_datagram(now, connection, &bytes);
        }
        for (connection, bytes) in self.routes.detours.arrivals(Way::Out, now) {
            self.transmit(connection, Transmit::Datagram(&bytes));
            self.flush();
        }
    }

    /// Tells the server what each link has room for, runs [its tick](Server::tick), and sends the result.
    pub fn tick<S: Service>(&mut self, server: &mut S) -> S::Ticked {
        // A tick discards the packets that have not been polled.
        self.send(server);
        let now = now();
        for (&connection, &carrier) in &self.routes.carriers {
            let Some(interval) = server.due_interval(now, connection) else { continue };
            let bytes = match carrier {
                Carrier::Quic(peer) => self.endpoint.allowance(peer, interval),
                Carrier::WebSocket(socket) => self.tcp.as_ref().map_or(0, |tcp| tcp.allowance(socket)),
            };
            server.handle_allowance(connection, bytes);
        }
        let ticked = server.tick(now);
        self.send(server);
        ticked
    }

    /// Sends what the server has ready. Ticks and receiving do so too, so only a fast call that the game makes between
    /// them needs it.
    pub fn send(&mut self, server: &mut impl Service) {
        let start = Instant::now();
        while let Some((connection, transmit)) = server.poll_transmit() {
            match transmit {
                Transmit::Datagram(bytes) if self.routes.detours.divert(Way::Out, connection, bytes) => {}
                transmit => self.transmit(connection, transmit),
            }
        }
        self.flush();
        self.sending += start.elapsed();
    }

    fn flush(&mut self) {
        self.endpoint.flush();
        self.tcp.iter_mut().for_each(Tcp::flush);
    }

    fn transmit(&mut self, connection: Connection, transmit: Transmit) {
        let Some(&carrier) = self.routes.carriers.get(&connection) else { return };
        match &transmit {
            Transmit::Datagram(bytes) => {
                self.routes.admission.stats.sent_packets += 1;
                self.routes.admission.stats.sent_bytes += bytes.len() as u64;
            }
            Transmit::Close(_) => _ = self.routes.remove(carrier),
        }
        match (carrier, transmit) {
            // The core takes a datagram that could not go for a lost one.
            (Carrier::Quic(peer), Transmit::Datagram(bytes)) => _ = self.endpoint.send(peer, bytes),
            (Carrier::Quic(peer), Transmit::Close(reason)) => close::send(&mut self.endpoint, peer, &reason),
            (Carrier::WebSocket(socket), transmit) => {
                self.tcp.as_mut().expect("it has a socket").send(socket, transmit)
            }
        }
    }

    /// Ends every session and tells each client why. It blocks until they have answered, or for a second at most.
    pub fn shut_down(mut self, server: &mut impl Service, reason: &str) {
        server.shut_down(reason);
        self.send(server);
        self.endpoint.shutdown(Cause::Shutdown.code(), reason);
        self.tcp.into_iter().for_each(Tcp::linger);
    }
}

/// Pairs the server's connections with what carries them.
#[derive(Debug)]
struct Routes {
    carriers: FxHashMap<Connection, Carrier>,
    connections: FxHashMap<Carrier, Connection>,
    detours: Detours,
    admission: Admission,
}

impl Routes {
    fn new(admission: Admission) -> Self {
        Self {
            carriers: FxHashMap::default(),
            connections: FxHashMap::default(),
            detours: Detours::default(),
            admission,
        }
    }

    fn open(&mut self, server: &mut impl Service, now: Duration, carrier: Carrier) {
        let connection = server.accept(now);
        self.carriers.insert(connection, carrier);
        self.connections.insert(carrier, connection);
    }

    fn deliver(&mut self, server: &mut impl Service, now: Duration, carrier: Carrier, bytes: &[u8]) {
        self.admission.stats.received_packets += 1;
        self.admission.stats.received_bytes += bytes.len() as u64;
        if let Some(&connection) = self.connections.get(&carrier)
            && let Some(bytes) = self.admission.screen(connection, bytes)
            && !self.detours.divert(Way::In, connection, bytes)
        {
            server.handle_datagram(now, connection, bytes);
        }
    }

    fn end(&mut self, server: &mut impl Service, now: Duration, carrier: Carrier, reason: Disconnect) {
        if let Some(connection) = self.remove(carrier) {
            server.handle_close(now, connection, reason);
        }
    }

    fn remove(&mut self, carrier: Carrier) -> Option<Connection> {
        let connection = self.connections.remove(&carrier)?;
        self.carriers.remove(&connection);
        self.detours.remove(connection);
        self.admission.forget(connection);
        Some(connection)
    }
}
