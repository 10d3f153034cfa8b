//! One client of a dialer: its connection, and where and when it dials for another.

use std::net::SocketAddr;
use std::time::Duration;

use worldcast::{Cause, Client, Disconnect, Status, Transmit};

use super::attempt::Attempt;
use super::route::Route;
use super::{Line, Wire};
use crate::close;
use crate::quic::{CloseReason, Endpoint, Event, Peer};

/// The least time between two dials for one client.
const REDIAL_PAUSE: Duration = Duration::from_millis(500);
/// A replacement that has brought nothing for this long is itself replaced. QUIC doubles its pause after each lost
/// handshake packet, so a fresh attempt finds a mended link sooner.
const REDIAL_PATIENCE: Duration = Duration::from_secs(4);
/// Takes the place of [`REDIAL_PATIENCE`] while there are other hosts to try.
const FALLBACK_PATIENCE: Duration = Duration::from_secs(2);
/// How long a host that has not answered a handshake is passed over, while there are others to try.
const SHUNNING: Duration = Duration::from_secs(6);
/// Redirects in a row that are followed without a pause.
const PROMPT_REDIRECTS: u32 = 3;

pub(super) struct Caller {
    pub client: Client,
    open: Option<Peer>,
    /// The open connection is kept until this succeeds, in case that revives first.
    attempt: Option<Attempt>,
    dialled_at: Duration,
    /// Where the open connection leads, until a packet has come on it.
    reached: Option<(Route, SocketAddr)>,
    /// The host that was last heard.
    home: (Route, SocketAddr),
    /// Where a host has sent it, until that is dialled.
    redirect: Option<String>,
    /// Redirects and other attempts since a host was last heard.
    redirects: u32,
    attempts: usize,
    /// The addresses of the last host that did not answer a handshake, and until when it is passed over.
    shunned: (Vec<SocketAddr>, Duration),
    /// Whether the session has ended, which the client's status shows only once its events are polled.
    over: bool,
}

impl Caller {
    /// The attempt must have dialled an address.
    pub fn new(client: Client, attempt: Attempt) -> Self {
        Self {
            client,
            open: None,
            dialled_at: attempt.dialled_at,
            reached: None,
            home: (attempt.route.clone(), attempt.tried[0]),
            attempt: Some(attempt),
            redirect: None,
            redirects: 0,
            attempts: 0,
            shunned: (Vec::new(), Duration::ZERO),
            over: false,
        }
    }

    pub fn home_address(&self) -> SocketAddr {
        self.home.1
    }

    /// Takes an event of one of its connections, and adds those that it is done with to `retired`.
    pub fn handle_event(&mut self, now: Duration, event: Event<'_>, retired: &mut Vec<Peer>) {
        match event {
            Event::Connected(peer) => {
                let Some(address) = self.attempt.as_mut().and_then(|attempt| attempt.take(peer)) else { return };
                let attempt = self.attempt.take().expect("it had that handshake");
                (self.reached, self.redirect) = (Some((attempt.route.clone(), address)), None);
                retired.extend(self.open.replace(peer).into_iter().chain(attempt.into_peers()));
                self.client.resume();
            }
            Event::Datagram(peer, bytes) if self.open == Some(peer) => {
                if let Some(reached) = self.reached.take() {
                    self.home = reached;
                }
                (self.redirects, self.attempts) = (0, 0);
                self.client.handle_datagram(now, bytes);
            }
            Event::Datagram(..) => {}
            Event::Closed(peer, reason) if self.open == Some(peer) => self.handle_close(now, reason),
            Event::Closed(peer, reason) => {
                if let Some(attempt) = &mut self.attempt {
                    attempt.handle_close(peer, reason);
                }
            }
        }
    }

    /// Follows the end of the open connection.
    fn handle_close(&mut self, now: Duration, reason: CloseReason) {
        self.open = None;
        match close::received(reason) {
            reason if reason.cause() == Cause::Moved => self.redirect = Some(reason.message().into()),
            reason => self.report(now, reason),
        }
    }

    fn report(&mut self, now: Duration, reason: Disconnect) {
        self.over |= reason.cause() != Cause::Lost || self.client.id().is_none();
        self.client.handle_close(now, reason);
    }

    /// Acts on the handshakes that have just ended or run out of their head start.
    pub fn follow_attempt(&mut self, now: Duration, line: Line, wire: &mut Wire) {
        if let Some((route, address)) = &self.reached {
            wire.resolver.get(&route.host).note_answer(*address);
        }
        let Some(attempt) = &mut self.attempt else { return };
        attempt.advance(now, line, wire);
        self.dialled_at = attempt.dialled_at;
        if let Some(reason) = attempt.failure(now, wire) {
            self.abandon_attempt(wire);
            // A client with a session tries again for as long as its grace time lasts.
            if self.client.id().is_none() {
                self.report(now, reason);
            }
        }
    }

    fn abandon_attempt(&mut self, wire: &mut Wire) {
        self.attempt.take().into_iter().flat_map(Attempt::into_peers).for_each(|peer| wire.retire(peer));
    }

    /// Closes all its connections.
    pub fn hang_up(&mut self, wire: &mut Wire) {
        self.open.take().into_iter().for_each(|peer| wire.retire(peer));
        self.abandon_attempt(wire);
    }

    /// A client with no connection is polled too, since that is how it learns the time.
    pub fn transmit(&mut self, now: Duration, endpoint: &mut Endpoint) {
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

    /// Keeps an attempt under way for just as long as the session needs a new connection.
    pub fn mend(&mut self, now: Duration, line: Line, wire: &mut Wire) {
        let healthy = self.open.is_some() && *self.client.status() != Status::Interrupted;
        if self.over || healthy {
            return self.abandon_attempt(wire);
        }
        self.follow_attempt(now, line, wire);
        let pause = match self.redirect {
            Some(_) if self.redirects < PROMPT_REDIRECTS => Duration::ZERO,
            None if self.client.id().is_none() => return,
            None if self.attempt.is_some() && !self.client.fallbacks().is_empty() => FALLBACK_PATIENCE,
            None if self.open.is_some() || self.attempt.is_some() => REDIAL_PATIENCE,
            _ => REDIAL_PAUSE,
        };
        if now < self.dialled_at + pause {
            return;
        }
        if let Some(attempt) = &self.attempt {
            self.shunned = (attempt.tried.clone(), now + SHUNNING);
            self.abandon_attempt(wire);
        }
        self.attempt = self.next_route(now, wire).map(|route| Attempt::start(now, line, wire, route));
        self.dialled_at = now;
        if self.attempt.is_none() && self.client.id().is_none() {
            self.report(now, Disconnect::new(Cause::Lost, "the server sent this client on by a malformed route"));
        }
    }

    /// Other hosts come before the silent one, since any of them knows whether that is alive, and sends the client
    /// back if so.
    fn next_route(&mut self, now: Duration, wire: &mut Wire) -> Option<Route> {
        if let Some(text) = self.redirect.take() {
            self.redirects = self.redirects.saturating_add(1);
            return Route::parse(&text);
        }
        let fallbacks = self.client.fallbacks();
        let shunned = if now < self.shunned.1 && !fallbacks.is_empty() { &self.shunned.0[..] } else { &[] };
        let turns = fallbacks.len() + 2;
        (0..turns).find_map(|_| {
            let turn = self.attempts % turns;
            self.attempts += 1;
            let route = match fallbacks.get(turn) {
                Some(text) => Route::parse(text)?,
                None => if turn == fallbacks.len() { &wire.first } else { &self.home.0 }.clone(),
            };
            wire.resolver.refresh(&route.host, now);
            let mut addresses = wire.resolver.get(&route.host).addresses().peekable();
            let is_shunned = addresses.peek().is_some() && addresses.all(|address| shunned.contains(&address));
            (!is_shunned).then_some(route)
        })
    }
}
