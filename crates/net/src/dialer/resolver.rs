//! The addresses of the hosts that a dialer has been given.
//!
//! Names are looked up again while the network is failing, when an answer can take many seconds. So each lookup has a
//! thread of its own, and the last answer serves meanwhile.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// The least time between two lookups of one name, so that a crowd of clients shares one.
const LOOKUP_INTERVAL: Duration = Duration::from_millis(500);

/// Gives all the addresses of a `host:port`, and may block.
pub(super) type LookUp = fn(&str) -> io::Result<Vec<SocketAddr>>;

pub(super) struct Resolver {
    look_up: LookUp,
    hosts: HashMap<String, Known>,
}

/// What is known of one `host:port`.
#[derive(Default)]
pub(super) struct Known {
    /// In the order to try them.
    addresses: Vec<SocketAddr>,
    /// The address that last completed a handshake.
    answered: Option<SocketAddr>,
    lookup: Option<JoinHandle<io::Result<Vec<SocketAddr>>>>,
    next_lookup: Duration,
    /// Why the last lookup failed.
    failure: Option<io::Error>,
}

impl Resolver {
    /// Starts with one host, which it looks up on this thread.
    pub fn with_host(look_up: LookUp, host: &str, now: Duration) -> io::Result<Self> {
        let addresses = in_dialling_order(look_up(host)?);
        let known = Known { addresses, next_lookup: now + LOOKUP_INTERVAL, ..Known::default() };
        Ok(Self { look_up, hosts: HashMap::from([(host.into(), known)]) })
    }

    /// Starts to look a host up, unless that is under way or has just been done.
    pub fn refresh(&mut self, host: &str, now: Duration) {
        let look_up = self.look_up;
        let known = self.get(host);
        if let Ok(address) = host.parse() {
            known.addresses = vec![address];
        } else if known.lookup.is_none() && now >= known.next_lookup {
            known.next_lookup = now + LOOKUP_INTERVAL;
            let host = host.to_owned();
            match thread::Builder::new().name("lookup".into()).spawn(move || look_up(&host)) {
                Ok(lookup) => known.lookup = Some(lookup),
                Err(error) => known.failure = Some(error),
            }
        }
    }

    /// What is known of a host by now.
    pub fn get(&mut self, host: &str) -> &mut Known {
        let known = self.hosts.entry(host.into()).or_default();
        if let Some(lookup) = known.lookup.take_if(|lookup| lookup.is_finished()) {
            match lookup.join().expect("a lookup does not panic") {
                Ok(found) => (known.addresses, known.failure) = (in_dialling_order(found), None),
                Err(error) => known.failure = Some(error),
            }
        }
        known
    }
}

impl Known {
    /// The addresses in the order to try them, from the one that answered last.
    pub fn addresses(&self) -> impl Iterator<Item = SocketAddr> {
        let all = self.addresses.iter().copied();
        let is_favourite = |address: &SocketAddr| Some(*address) == self.answered;
        all.clone().filter(is_favourite).chain(all.filter(move |address| !is_favourite(address)))
    }

    pub fn note_answer(&mut self, address: SocketAddr) {
        self.answered = Some(address);
    }

    pub fn is_being_looked_up(&self) -> bool {
        self.lookup.is_some()
    }

    pub fn failure(&self) -> Option<&io::Error> {
        self.failure.as_ref()
    }
}

/// Keeps the system's order but has the two families take turns, so that a broken one costs one step (RFC 8305).
fn in_dialling_order(mut found: Vec<SocketAddr>) -> Vec<SocketAddr> {
    // A server at `localhost` listens in IPv4.
    found.sort_by_key(|address| address.is_ipv6() && address.ip().is_loopback());
    let mut counts = [0, 0];
    let turn = |address: SocketAddr| {
        let count = &mut counts[usize::from(address.is_ipv6())];
        *count += 1;
        (*count, address)
    };
    let mut turns: Vec<_> = found.into_iter().map(turn).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, address)| address).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(text: &str) -> Vec<SocketAddr> {
        text.split(' ').map(|ip| SocketAddr::new(ip.parse().unwrap(), 1)).collect()
    }

    #[test]
    fn the_families_take_turns_from_the_systems_first_choice_except_at_loopback() {
        let order = |text| in_dialling_order(addresses(text));
        assert_eq!(order("2001:db8::1 2001:db8::2 192.0.2.1"), addresses("2001:db8::1 192.0.2.1 2001:db8::2"));
        assert_eq!(order("192.0.2.2 192.0.2.1 2001:db8::1"), addresses("192.0.2.2 2001:db8::1 192.0.2.1"));
        assert_eq!(order("::1 127.0.0.1"), addresses("127.0.0.1 ::1"));
    }

    #[test]
    fn the_address_that_answered_last_comes_first_while_the_name_has_it() {
        let mut known = Known { addresses: addresses("192.0.2.1 192.0.2.2"), ..Known::default() };
        for (answered, order) in [("192.0.2.2", "192.0.2.2 192.0.2.1"), ("192.0.2.3", "192.0.2.1 192.0.2.2")] {
            known.note_answer(addresses(answered)[0]);
            assert_eq!(known.addresses().collect::<Vec<_>>(), addresses(order));
        }
    }
}
