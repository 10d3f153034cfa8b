//! The way to one of a world's hosts.

use crate::Trust;

/// Where a host is, and how to know it.
#[derive(Debug, Clone)]
pub(super) struct Route {
    /// A DNS name or an IP address, with a port.
    pub host: String,
    pub trust: Trust,
}

impl Route {
    /// Reads what a host has said of another: `host:port`, a space, and the SHA-256 of its certificate. The host
    /// that says so has been trusted already.
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        Some(Self { host: words.next()?.into(), trust: Trust::pinned_hex(words.next()?).ok()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_needs_a_whole_pin() {
        let parse = |text: String| Route::parse(&text).map(|route| route.host);
        assert_eq!(parse(format!("[::1]:7 {} more", "0f".repeat(32))).unwrap(), "[::1]:7");
        let accents = format!("127.0.0.1:7 0{}0", "é".repeat(31));
        for text in ["127.0.0.1:7".into(), "127.0.0.1:7 0f".into(), accents] {
            assert_eq!(parse(text), None);
        }
    }
}
