//! The TCP port, and every connection to it.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::net::TcpListener;
use mio::{Events, Interest, Poll, Token};
use rustc_hash::{FxHashMap, FxHashSet};
use rustix::fd::BorrowedFd;
use socket2::{Domain, Protocol, Socket, Type};
use time::OffsetDateTime;
use worldcast::{PROTOCOL_VERSION, Transmit};

use super::http::{Http, Step};
use super::limits::MAX_HTTP_CONNECTIONS;
use super::stream::Stream;
use super::websocket::{self, Event, WebSocket};
use super::{DIRECTIONS_PATH, Request, Response, WEBSOCKET_PATH, WEBTRANSPORT_PATH, Web};
use crate::quic::Showcase;
use crate::rate::{Rates, Throttle};
use crate::{Error, Settings, Stats};

const LISTENER: Token = Token(0);
const BACKLOG: i32 = 1024;
const ACCEPTS_AT_ONCE: usize = 64;
/// One call spends about this long on HTTP, so that downloads cannot hold up a tick.
const HTTP_TIME: Duration = Duration::from_millis(2);
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);
/// How often the sockets are looked at where they cannot be waited for together with UDP.
const BLIND_PAUSE: Duration = Duration::from_millis(2);
const MAX_LINGER: Duration = Duration::from_millis(500);

/// Names one TCP connection. It is never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SocketId(usize);

/// Connections in the order in which they became ready, each once.
#[derive(Default)]
struct Ready {
    order: VecDeque<SocketId>,
    members: FxHashSet<SocketId>,
}

impl Ready {
    fn push(&mut self, id: SocketId) {
        self.order.extend(self.members.insert(id).then_some(id));
    }

    fn pop(&mut self) -> Option<SocketId> {
        self.order.pop_front().inspect(|id| _ = self.members.remove(id))
    }
}

/// The system says only when a socket *becomes* ready, so one with work left stays in a queue until it would block.
pub(crate) struct Tcp {
    poll: Poll,
    events: Events,
    listener: TcpListener,
    may_accept: bool,
    web: Web,
    showcase: Arc<Showcase>,
    tls: Arc<rustls::ServerConfig>,
    throttle: Throttle,
    client_rates: Rates,
    pub stats: Stats,
    max_players: usize,
    last_id: usize,
    visitors: FxHashMap<SocketId, Http>,
    ready_visitors: Ready,
    /// Those whose upgrade the listener has yet to hear of.
    upgraded: Vec<(SocketId, Http)>,
    players: FxHashMap<SocketId, WebSocket>,
    ready_players: Ready,
    unflushed: Ready,
    next_sweep: Instant,
}

impl Tcp {
    pub fn bind(address: SocketAddr, web: &Web, showcase: &Arc<Showcase>, settings: &Settings) -> Result<Self, Error> {
        let (poll, listener) = listen(address).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => Error::WebAddressInUse(address),
            _ => Error::WebBind(address, error),
        })?;
        let max_players = settings.max_connections;
        let (visitors, ready_visitors, upgraded, players, ready_players, unflushed) = Default::default();
        Ok(Self {
            poll,
            events: Events::with_capacity(max_players.min(8192) + MAX_HTTP_CONNECTIONS),
            listener,
            may_accept: false,
            web: web.clone(),
            showcase: showcase.clone(),
            tls: Arc::new(showcase.tls(&[b"http/1.1"])),
            throttle: Throttle::new(settings.handshakes_per_address),
            client_rates: settings.client_rates,
            stats: Stats::default(),
            max_players,
            last_id: LISTENER.0,
            visitors,
            ready_visitors,
            upgraded,
            players,
            ready_players,
            unflushed,
            next_sweep: Instant::now(),
        })
    }

    /// What becomes readable when any of the sockets is ready.
    pub fn waker(&self) -> Option<BorrowedFd<'_>> {
        #[cfg(unix)]
        return Some(rustix::fd::AsFd::as_fd(self.poll.registry()));
        #[cfg(not(unix))]
        None
    }

    /// How long a sleep on the [waker](Self::waker) may last.
    pub fn wake_by(&self, deadline: Instant) -> Instant {
        if !(self.ready_visitors.order.is_empty() && self.ready_players.order.is_empty() && self.upgraded.is_empty()) {
            Instant::now()
        } else if self.may_accept || self.waker().is_none() {
            deadline.min(Instant::now() + BLIND_PAUSE)
        } else {
            deadline
        }
    }

    pub fn remote_address(&self, id: SocketId) -> Option<SocketAddr> {
        self.players.get(&id).map(|player| player.peer)
    }

    pub fn allowance(&self, id: SocketId) -> usize {
        self.players.get(&id).map_or(0, |player| player.window.allowance())
    }

    /// Accepts connections, and reports what has happened on WebSockets.
    pub fn receive(&mut self, on_event: &mut dyn FnMut(SocketId, Event)) {
        for (id, http) in self.upgraded.drain(..) {
            self.players.insert(id, WebSocket::new(http, self.client_rates));
            self.ready_players.push(id);
            on_event(id, Event::Connected);
        }
        self.note_ready(Duration::ZERO);
        self.accept();
        self.step_players(on_event);
        let now = Instant::now();
        if now >= self.next_sweep {
            self.next_sweep = now + SWEEP_INTERVAL;
            self.visitors.retain(|_, visitor| now < visitor.deadline);
            self.players.retain(|_, player| player.deadline.is_none_or(|deadline| now < deadline));
        }
    }

    fn note_ready(&mut self, timeout: Duration) {
        // It fails only when a signal interrupts it, and then nothing is missed.
        _ = self.poll.poll(&mut self.events, Some(timeout));
        for token in self.events.iter().map(|event| event.token()) {
            match SocketId(token.0) {
                _ if token == LISTENER => self.may_accept = true,
                id if self.players.contains_key(&id) => self.ready_players.push(id),
                id => self.ready_visitors.push(id),
            }
        }
    }

    fn accept(&mut self) {
        for _ in 0..if self.may_accept { ACCEPTS_AT_ONCE } else { 0 } {
            let (mut stream, peer) = match self.listener.accept() {
                Ok(accepted) => accepted,
                // Any other error, such as running out of descriptors, may pass.
                Err(error) => return self.may_accept = error.kind() != ErrorKind::WouldBlock,
            };
            if !self.throttle.allows(Instant::now(), peer.ip()) {
                self.stats.refused_address += 1;
                continue;
            }
            self.last_id += 1;
            let watched = self.poll.registry().register(
                &mut stream,
                Token(self.last_id),
                Interest::READABLE | Interest::WRITABLE,
            );
            if watched.and(stream.set_nodelay(true)).is_ok() {
                let peer = SocketAddr::new(peer.ip().to_canonical(), peer.port());
                self.add_visitor(SocketId(self.last_id), Http::new(Stream::new(stream, self.tls.clone()), peer));
            }
        }
    }

    fn add_visitor(&mut self, id: SocketId, visitor: Http) {
        if self.visitors.len() >= MAX_HTTP_CONNECTIONS {
            let stalest = self.visitors.iter().min_by_key(|(_, visitor)| visitor.deadline).map(|(id, _)| *id);
            stalest.map(|id| self.visitors.remove(&id));
        }
        self.visitors.insert(id, visitor);
        self.ready_visitors.push(id);
    }

    fn step_players(&mut self, on_event: &mut dyn FnMut(SocketId, Event)) {
        for _ in 0..self.ready_players.order.len() {
            let Some(id) = self.ready_players.pop() else { return };
            let Some(player) = self.players.get_mut(&id) else { continue };
            let step = player.step(&mut |event| on_event(id, event));
            self.stats.floods += u64::from(std::mem::take(&mut player.has_flooded));
            match step {
                Step::Again => self.ready_players.push(id),
                Step::Ended => {
                    let player = self.players.remove(&id).expect("it has just taken a step");
                    self.add_visitor(id, player.into_draining());
                }
                _ => {}
            }
        }
    }

    /// Reads HTTP requests and writes responses, for a bounded time.
    pub fn answer(&mut self, route: &mut dyn FnMut(&Request) -> Option<Response>) {
        let end = Instant::now() + HTTP_TIME;
        while let Some(id) = self.ready_visitors.pop() {
            let Some(visitor) = self.visitors.get_mut(&id) else { continue };
            let has_room = self.players.len() + self.upgraded.len() < self.max_players;
            let step = visitor.step(&mut |request| {
                respond(&self.web, request, || match request.path() {
                    DIRECTIONS_PATH => Some(Response::json(directions(&self.showcase)).shared()),
                    WEBSOCKET_PATH if is_exposed(request, &self.showcase) => {
                        Some(Response::text(403, "this server has a certificate: connect with wss://"))
                    }
                    WEBSOCKET_PATH if has_room => Some(websocket::handshake(request)),
                    WEBSOCKET_PATH => {
                        self.stats.refused_full += 1;
                        Some(Response::text(503, "the server is full: try again later"))
                    }
                    _ => route(request),
                })
            });
            match step {
                Step::Blocked => {}
                Step::Again => self.ready_visitors.push(id),
                Step::Upgraded => self.upgraded.extend(self.visitors.remove_entry(&id)),
                Step::Ended => _ = self.visitors.remove(&id),
            }
            if Instant::now() >= end {
                return;
            }
        }
    }

    pub fn send(&mut self, id: SocketId, transmit: Transmit) {
        let Some(player) = self.players.get_mut(&id) else { return };
        match transmit {
            Transmit::Datagram(bytes) => {
                player.send(bytes);
                self.unflushed.push(id);
            }
            Transmit::Close(reason) => {
                player.close(&reason);
                self.ready_players.push(id);
            }
        }
    }

    pub fn flush(&mut self) {
        while let Some(id) = self.unflushed.pop() {
            self.players.get_mut(&id).map(WebSocket::flush);
        }
    }

    /// Waits a moment for closing WebSockets to read why.
    pub fn linger(mut self) {
        self.visitors.retain(|_, visitor| visitor.is_draining());
        let end = Instant::now() + MAX_LINGER;
        while !(self.players.is_empty() && self.visitors.is_empty()) && Instant::now() < end {
            self.note_ready(BLIND_PAUSE);
            self.step_players(&mut |_, _| {});
            self.answer(&mut |_| None);
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<(Poll, TcpListener)> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, Some(Protocol::TCP))?;
    if address.is_ipv6() {
        // A system without dual-stack sockets still serves IPv6.
        _ = socket.set_only_v6(false);
    }
    // A restart need not wait for old connections to time out. On Windows this would let two servers share the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    let (poll, mut listener) = (Poll::new()?, TcpListener::from_std(socket.into()));
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    Ok((poll, listener))
}

/// The body of `/worldcast.json`.
fn directions(showcase: &Showcase) -> String {
    let identity = showcase.for_browsers(OffsetDateTime::now_utc());
    let hash = if identity.is_development() { format!("\"{}\"", identity.sha256_hex()) } else { "null".into() };
    let paths = format!(r#""websocket":"{WEBSOCKET_PATH}","webtransport":"{WEBTRANSPORT_PATH}""#);
    format!(r#"{{"protocol":{PROTOCOL_VERSION},{paths},"certificateHash":{hash}}}"#)
}

/// Whether a WebSocket would carry its token over a network in the clear, though it could have had TLS.
fn is_exposed(request: &Request, showcase: &Showcase) -> bool {
    let is_safe = request.is_secure() || request.peer().ip().is_loopback();
    !is_safe && !showcase.for_browsers(OffsetDateTime::now_utc()).is_development()
}

/// Checks where a request comes from, before `route` sees it.
fn respond(web: &Web, request: &Request, route: impl FnOnce() -> Option<Response>) -> Response {
    let origin = request.header("origin");
    if let Err(reason) = web.check(request.host(), origin) {
        return Response::text(403, &reason);
    } else if request.is_cross_origin() && request.method() != "GET" {
        return Response::text(403, "pages from other origins may only GET");
    }
    let response = route().unwrap_or_else(|| Response::text(404, "there is nothing at this path").shared());
    match origin.filter(|_| response.shared) {
        Some(origin) => response.header("Access-Control-Allow-Origin", origin).header("Vary", "Origin"),
        None => response,
    }
}

impl fmt::Debug for Tcp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tcp").field("visitors", &self.visitors.len()).field("players", &self.players.len()).finish()
    }
}
