//! How fast a client may send, and how fast an address may start connections.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

use worldcast::{Cause, Disconnect};

/// A rate may be overrun by what it allows in this long, since a stall on either side makes a burst.
const BURST: Duration = Duration::from_secs(5);
/// Addresses whose handshakes are remembered. Each is forgotten within `BURST` of its last.
const MAX_ADDRESSES: usize = 1 << 16;
/// A full table is searched for addresses to forget no more often than this.
const PRUNE_INTERVAL: Duration = Duration::from_secs(1);

/// A token bucket, kept as the time at which it will be full again.
#[derive(Debug, Clone, Copy)]
struct Bucket(Instant);

impl Bucket {
    fn take(&mut self, now: Instant, amount: usize, rate: u32) -> bool {
        let cost = Duration::from_nanos((amount as u64).saturating_mul(1_000_000_000) / u64::from(rate.max(1)));
        let full = self.0.max(now) + cost;
        let has_room = full <= now + BURST;
        if has_room {
            self.0 = full;
        }
        has_room
    }
}

/// What one client may send in a second.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rates {
    pub packets: u32,
    pub bytes: u32,
}

/// Holds one client to its rates.
#[derive(Debug)]
pub(crate) struct Meter {
    packets: Bucket,
    bytes: Bucket,
}

impl Meter {
    pub fn new(now: Instant) -> Self {
        Self { packets: Bucket(now), bytes: Bucket(now) }
    }

    /// Counts a packet of this size.
    pub fn count(&mut self, now: Instant, bytes: usize, rates: Rates) -> Result<(), Disconnect> {
        let (rate, what) = if !self.packets.take(now, 1, rates.packets) {
            (rates.packets, "packets")
        } else if !self.bytes.take(now, bytes, rates.bytes) {
            (rates.bytes, "bytes")
        } else {
            return Ok(());
        };
        Err(Disconnect::new(Cause::Limit, &format!("the client sent more than {rate} {what} a second")))
    }
}

/// A limit on what comes from one address.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PerAddress {
    pub limit: u32,
    /// Bots and proxies on the server's machine stand for many players.
    pub spares_loopback: bool,
}

impl PerAddress {
    /// What the address is counted as, unless it is spared. An IPv6 subscriber has a whole /64 to choose from.
    pub fn source(self, address: IpAddr) -> Option<IpAddr> {
        match address.to_canonical() {
            address if self.spares_loopback && address.is_loopback() => None,
            IpAddr::V6(address) => Some(Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into()),
            address => Some(address),
        }
    }
}

/// Holds each address to a rate of handshakes.
#[derive(Debug)]
pub(crate) struct Throttle {
    rate: PerAddress,
    buckets: HashMap<IpAddr, Bucket>,
    next_prune: Instant,
}

impl Throttle {
    pub fn new(rate: PerAddress) -> Self {
        Self { rate, buckets: HashMap::new(), next_prune: Instant::now() }
    }

    /// Counts a handshake, if the address may start one.
    pub fn allows(&mut self, now: Instant, address: IpAddr) -> bool {
        let Some(source) = self.rate.source(address) else { return true };
        if self.buckets.len() >= MAX_ADDRESSES && now >= self.next_prune {
            self.buckets.retain(|_, bucket| bucket.0 > now);
            self.next_prune = now + PRUNE_INTERVAL;
        }
        (self.buckets.len() < MAX_ADDRESSES || self.buckets.contains_key(&source))
            && self.buckets.entry(source).or_insert(Bucket(now)).take(now, 1, self.rate.limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(throttle: &mut Throttle, now: Instant, address: &str) -> usize {
        (0..100).filter(|_| throttle.allows(now, address.parse().unwrap())).count()
    }

    #[test]
    fn an_address_has_a_burst_and_then_its_rate_and_costs_others_nothing() {
        let (mut throttle, now) = (Throttle::new(PerAddress { limit: 2, spares_loopback: true }), Instant::now());
        let addresses =
            ["192.0.2.1", "::ffff:192.0.2.1", "192.0.2.2", "2001:db8::1", "2001:db8::2", "2001:db8:0:1::1", "::1"];
        assert_eq!(addresses.map(|address| allowed(&mut throttle, now, address)), [10, 0, 10, 10, 0, 10, 100]);
        assert_eq!(allowed(&mut throttle, now + Duration::from_secs(2), "192.0.2.1"), 4);
    }

    #[test]
    fn a_full_table_grows_no_more_and_soon_has_room_again() {
        let (mut throttle, now) = (Throttle::new(PerAddress { limit: 2, spares_loopback: false }), Instant::now());
        let many = (0..MAX_ADDRESSES as u32 + 9).map(|bits| IpAddr::V4(bits.into()));
        assert_eq!(many.filter(|address| throttle.allows(now, *address)).count(), MAX_ADDRESSES);
        assert_eq!(allowed(&mut throttle, now + PRUNE_INTERVAL, "192.0.2.1"), 10);
        assert_eq!(throttle.buckets.len(), 1);
    }

    #[test]
    fn a_client_at_its_rates_is_never_stopped_and_one_past_them_is() {
        let (start, rates) = (Instant::now(), Rates { packets: 100, bytes: 10_000 });
        let run = |gap: u32, bytes: usize| {
            let mut meter = Meter::new(start);
            let sent =
                (0..10_000).try_for_each(|at| meter.count(start + Duration::from_millis(1) * gap * at, bytes, rates));
            sent.map_err(|reason| reason.message().to_owned())
        };
        assert_eq!(run(10, 100), Ok(()));
        assert_eq!(run(9, 1), Err("the client sent more than 100 packets a second".into()));
        assert_eq!(run(10, 110), Err("the client sent more than 10000 bytes a second".into()));
    }
}
