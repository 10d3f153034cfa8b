//! Turns what a person typed into socket addresses.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use crate::Error;

/// All the addresses of a `host:port` in the system's order, and one at least. For a name it blocks.
pub(crate) fn look_up(address: &str) -> io::Result<Vec<SocketAddr>> {
    let found: Vec<_> = address.to_socket_addrs()?.collect();
    if found.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(found) }
}

/// The address to listen at. IPv4 comes first, so that `localhost` means the same on every system.
pub(crate) fn resolve(address: &str) -> Result<SocketAddr, Error> {
    let found = look_up(address).map_err(|error| Error::Address(address.into(), error))?;
    Ok(found.into_iter().min_by_key(SocketAddr::is_ipv6).expect("there is one at least"))
}
