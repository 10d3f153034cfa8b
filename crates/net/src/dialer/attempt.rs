//! One attempt to reach a host, at all of its addresses.
//!
//! Each address gets a head start on the next, and the first handshake to finish wins, as in RFC 8305.

use std::net::SocketAddr;
use std::time::Duration;

use worldcast::{Cause, Disconnect};

use super::route::Route;
use super::{Line, Wire};
use crate::Error;
use crate::quic::{CloseReason, Peer};

const HEAD_START: Duration = Duration::from_millis(250);
/// Once one address has refused, how long the last has to answer. Its timeout would keep the reason waiting.
const PATIENCE_AFTER_REFUSAL: Duration = Duration::from_secs(1);

pub(super) struct Attempt {
    pub route: Route,
    /// When the latest handshake began.
    pub dialled_at: Duration,
    /// Every address so far.
    pub tried: Vec<SocketAddr>,
    /// Those under way.
    handshakes: Vec<(Peer, SocketAddr)>,
    /// The most telling end of a handshake: a refusal says more than silence.
    closed: Option<(SocketAddr, CloseReason)>,
    /// Why the first address that could not be dialled could not.
    unsent: Option<Error>,
}

impl Attempt {
    /// Dials what is known of the host at once, and has its name looked up again.
    pub fn start(now: Duration, line: Line, wire: &mut Wire, route: Route) -> Self {
        wire.resolver.refresh(&route.host, now);
        let mut attempt =
            Self { route, dialled_at: now, tried: Vec::new(), handshakes: Vec::new(), closed: None, unsent: None };
        attempt.advance(now, line, wire);
        attempt
    }

    /// Fails if no address could even be dialled.
    pub fn require_handshake(mut self) -> Result<Self, Error> {
        self.unsent.take_if(|_| self.handshakes.is_empty()).map_or(Ok(self), Err)
    }

    /// Dials the next address if its time has come.
    pub fn advance(&mut self, now: Duration, line: Line, wire: &mut Wire) {
        while let Some(address) = self.untried(wire) {
            if let Some(&(latest, _)) = self.handshakes.last() {
                // In a crowd a handshake waits for its turn, and its head start has not begun.
                if !wire.endpoint.has_sent(latest) {
                    self.dialled_at = now;
                }
                if now < self.dialled_at + HEAD_START {
                    return;
                }
            }
            self.tried.push(address);
            match wire.dial(line, address, &self.route.trust) {
                Ok(peer) => {
                    self.handshakes.push((peer, address));
                    self.dialled_at = now;
                }
                Err(error) => _ = self.unsent.get_or_insert(error),
            }
        }
    }

    fn untried(&self, wire: &mut Wire) -> Option<SocketAddr> {
        wire.resolver.get(&self.route.host).addresses().find(|address| !self.tried.contains(address))
    }

    /// Takes one of its handshakes out, and returns where that led.
    pub fn take(&mut self, peer: Peer) -> Option<SocketAddr> {
        let at = self.handshakes.iter().position(|handshake| handshake.0 == peer)?;
        Some(self.handshakes.remove(at).1)
    }

    pub fn handle_close(&mut self, peer: Peer, reason: CloseReason) {
        if let Some(address) = self.take(peer)
            && (self.closed.is_none() || !self.is_refused() && reason != CloseReason::TimedOut)
        {
            self.closed = Some((address, reason));
        }
    }

    fn is_refused(&self) -> bool {
        self.closed.as_ref().is_some_and(|(_, reason)| *reason != CloseReason::TimedOut)
    }

    /// Why it has failed, once nothing is left to wait for.
    pub fn failure(&self, now: Duration, wire: &mut Wire) -> Option<Disconnect> {
        let has_untried = self.untried(wire).is_some();
        let known = wire.resolver.get(&self.route.host);
        let is_waiting = !self.handshakes.is_empty() || known.is_being_looked_up();
        let is_patient = !self.is_refused() || now < self.dialled_at + PATIENCE_AFTER_REFUSAL;
        if has_untried || is_waiting && is_patient {
            return None;
        }
        let host = &self.route.host;
        let (cause, message) = match (&self.closed, &self.unsent, known.failure()) {
            (Some((address, reason)), ..) => {
                let cause = if *reason == CloseReason::Refused { Cause::Full } else { Cause::Lost };
                (cause, format!("cannot connect to {address}: {reason}"))
            }
            (_, Some(error), _) => (Cause::Lost, error.to_string()),
            (.., Some(error)) => (Cause::Lost, format!("cannot look up {host}: {error}")),
            _ => (Cause::Lost, format!("{host} has no address")),
        };
        Some(Disconnect::new(cause, &message))
    }

    /// The handshakes that are still under way, which the caller must close.
    pub fn into_peers(self) -> impl Iterator<Item = Peer> {
        self.handshakes.into_iter().map(|(peer, _)| peer)
    }
}
