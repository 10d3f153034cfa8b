//! Reads a NATS URL.

use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use crate::tls::{self, PinnedName};

const UNREADABLE: &str = "cannot read the NATS URL: write it as nats://user:password@host:4222";
const MAX_WORLD_BYTES: usize = 64;

pub(super) struct Target {
    pub servers: Vec<ServerAddr>,
    pub world: String,
    /// The file of root certificates, unless the system's serve.
    roots: Option<String>,
}

impl Target {
    pub fn parse(url: &str) -> Result<Self, String> {
        // What comes before an unescaped one of these in a password would be taken for a server, and so be logged.
        let secret = url.rsplit_once('@').map_or("", |parts| parts.0);
        let first = secret.split(',').next().unwrap_or_default();
        if secret.contains(['?', '#']) || first.len() < secret.len() && !first.contains('@') {
            return Err(format!("{UNREADABLE}, with the password on the first server and percent-encoded"));
        }
        let (url, roots) = match url.trim().split_once('?') {
            Some((url, option)) => (url, Some(option.strip_prefix("ca=").ok_or(format!("{UNREADABLE}[?ca=FILE]"))?)),
            None => (url, None),
        };
        let server = |text: &str| text.trim().parse::<ServerAddr>().ok().filter(|server| !server.is_websocket());
        let servers = url.split(',').map(|text| server(text).filter(|server| !server.host().is_empty()));
        let servers: Vec<_> = servers.collect::<Option<_>>().ok_or(UNREADABLE)?;
        let mut paths = servers.iter().map(|server| server.clone().into_inner().path().trim_matches('/').to_owned());
        let world = paths.find(|path| !path.is_empty()).unwrap_or("world".into());
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if world.len() > MAX_WORLD_BYTES || !world.bytes().all(is_plain) {
            return Err(format!(
                "the NATS URL's path names the world: give up to {MAX_WORLD_BYTES} letters, digits, - and _"
            ));
        }
        Ok(Self { servers, world, roots: roots.map(decode) })
    }

    /// The first server, without its password.
    pub fn place(&self) -> String {
        format!("{}:{}", self.servers[0].host(), self.servers[0].port())
    }

    /// How the host and the servers know each other.
    pub fn options(&self) -> Result<ConnectOptions, String> {
        let options = ConnectOptions::new().tls_client_config(tls::config(self.roots.as_deref(), PinnedName::Checked)?);
        let needs_tls = self.roots.is_some() || self.servers.iter().any(ServerAddr::tls_required);
        let options = if needs_tls { options } else { options.tls_optional() };
        Ok(match (self.servers[0].username().map(decode), self.servers[0].password().map(decode)) {
            (Some(user), Some(password)) => options.user_and_password(user, password),
            (Some(token), None) => options.token(token),
            (None, _) => options,
        })
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_names_servers_a_world_and_roots() {
        let target = Target::parse("nats://ada:secret@a:1/eu-1/, tls://ada:secret@b?ca=my%20ca.pem").unwrap();
        assert_eq!((target.servers.len(), &*target.world, target.roots.as_deref()), (2, "eu-1", Some("my ca.pem")));
        let world = |bytes| Target::parse(&format!("a/{}", "w".repeat(bytes))).is_ok();
        assert!(world(MAX_WORLD_BYTES) && !world(MAX_WORLD_BYTES + 1));
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in [
            "",
            "http://ada:secret@a",
            "nats://ada:secret@a:port",
            "nats://a,",
            "nats://ada:secret@a/b.c",
            "nats://secret#1@a",
            "nats://secret?1@a",
            "nats://secret,1@a",
            "nats://secret/1@a",
            "nats://a?secret=1",
        ] {
            let error = Target::parse(url).err().unwrap();
            assert!(error.contains("NATS URL") && !error.contains("secret"), "{url}: {error}");
        }
    }
}
