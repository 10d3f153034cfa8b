//! Turns what a person typed into a socket address.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use crate::Error;

/// IPv4 comes first, so that `localhost` means the same to a server and its clients on every system.
pub(crate) fn resolve(address: &str) -> Result<SocketAddr, Error> {
    let first = |found: std::vec::IntoIter<SocketAddr>| found.min_by_key(SocketAddr::is_ipv6);
    let found = address.to_socket_addrs().and_then(|found| first(found).ok_or(io::ErrorKind::NotFound.into()));
    found.map_err(|error| Error::Address(address.into(), error))
}
