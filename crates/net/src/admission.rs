//! What stands between a connection's hello and the server.

use std::collections::VecDeque;
use std::collections::hash_map::{Entry, HashMap};
use std::net::{IpAddr, SocketAddr};
use std::time::SystemTime;

use rustc_hash::FxHashMap;
use worldcast::{Cause, Connection, Disconnect, Hello};

use crate::rate::PerAddress;
use crate::token::Gate;
use crate::{Stats, token};

/// Refusals that wait to be polled. The oldest goes first.
const MAX_REFUSALS: usize = 256;

#[derive(Debug)]
pub(crate) struct Admission {
    gate: Gate,
    per_address: PerAddress,
    pub is_draining: bool,
    /// The first hellos that await [`answer`](Self::answer).
    pub pending_hellos: Vec<(Connection, Hello)>,
    admitted: FxHashMap<Connection, Pass>,
    crowds: HashMap<IpAddr, u32>,
    pub refusals: VecDeque<(SocketAddr, Disconnect)>,
    pub stats: Stats,
}

struct Pass {
    hello: Vec<u8>,
    source: Option<IpAddr>,
}

impl Admission {
    pub fn new(gate: Gate, per_address: PerAddress) -> Self {
        Self {
            gate,
            per_address,
            is_draining: false,
            pending_hellos: Vec::new(),
            admitted: FxHashMap::default(),
            crowds: HashMap::new(),
            refusals: VecDeque::new(),
            stats: Stats::default(),
        }
    }

    /// What the server is given now for a datagram. Every later hello reads as the one that was admitted, so a
    /// connection costs one signature check and cannot change its name.
    #[inline]
    pub fn screen<'a>(&'a mut self, connection: Connection, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let Some(hello) = Hello::parse(bytes) else { return Some(bytes) };
        if !self.admitted.contains_key(&connection) {
            self.pending_hellos.push((connection, hello));
        }
        self.admitted.get(&connection).map(|pass| &pass.hello[..])
    }

    /// The datagram that the server is given for a pending hello.
    pub fn answer(&mut self, connection: Connection, from: SocketAddr, hello: &Hello) -> Result<&[u8], Disconnect> {
        if !self.admitted.contains_key(&connection) {
            let pass = self.decide(from.ip(), hello).inspect_err(|reason| {
                if self.refusals.len() == MAX_REFUSALS {
                    self.refusals.pop_front();
                }
                self.refusals.push_back((from, reason.clone()));
            })?;
            pass.source.into_iter().for_each(|source| *self.crowds.entry(source).or_default() += 1);
            self.admitted.insert(connection, pass);
        }
        Ok(&self.admitted[&connection].hello)
    }

    fn decide(&mut self, address: IpAddr, hello: &Hello) -> Result<Pass, Disconnect> {
        let (source, limit) = (self.per_address.source(address), self.per_address.limit);
        if self.is_draining && !hello.is_resume() {
            self.stats.refused_draining += 1;
            return Err(Disconnect::new(Cause::Shutdown, "the server is stopping, and takes no new players"));
        } else if source.is_some_and(|source| self.crowds.get(&source).is_some_and(|&crowd| crowd >= limit)) {
            self.stats.refused_address += 1;
            let problem = format!("the server takes no more than {limit} connections from one address");
            return Err(Disconnect::new(Cause::Limit, &problem));
        }
        let refuse = |refusal: token::Refusal| Disconnect::new(Cause::Kicked, &refusal.to_string());
        let hello = self.gate.admit(hello, SystemTime::now()).inspect_err(|_| self.stats.refused_token += 1);
        Ok(Pass { hello: hello.map_err(refuse)?.to_datagram(), source })
    }

    pub fn forget(&mut self, connection: Connection) {
        if let Some(source) = self.admitted.remove(&connection).and_then(|pass| pass.source)
            && let Entry::Occupied(mut crowd) = self.crowds.entry(source)
        {
            *crowd.get_mut() -= 1;
            if *crowd.get() == 0 {
                crowd.remove();
            }
        }
    }
}

/// The hello is left out, since it holds secrets.
impl std::fmt::Debug for Pass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pass").field("source", &self.source).finish_non_exhaustive()
    }
}
