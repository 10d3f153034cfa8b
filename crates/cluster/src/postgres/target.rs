//! Reads a PostgreSQL URL.

use std::net::IpAddr;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use super::connect::Server;
use super::options::Options;
use crate::tls::PinnedName;

/// The parser's own words may quote the password.
const UNREADABLE: &str = "cannot read the PostgreSQL URL: write it as postgres://user:password@host:5432/database";
/// Firewalls forget an idle connection within minutes, and TCP's own probes start after two hours.
const KEEPALIVE: Duration = Duration::from_secs(60);

pub(super) struct Target {
    pub servers: Vec<Server>,
    pub config: Config,
    /// The file of root certificates, unless the system's serve.
    pub roots: Option<String>,
    pub pinned_name: PinnedName,
    /// The servers and the database, without the password.
    pub place: String,
}

impl Target {
    pub fn parse(url: &str) -> Result<Self, String> {
        // The rest of a password with an unescaped `@` would be taken for the server, and so be logged.
        if url.matches('@').count() > 1 {
            return Err(format!("{UNREADABLE}, with any other @ as %40"));
        }
        let wrong_option = |problem| format!("cannot read the PostgreSQL URL: {problem}");
        let (start, query) = split_query(url.trim());
        let Options { passed, roots, pinned_name, fallback_application_name } =
            Options::parse(query, start.contains('@')).map_err(wrong_option)?;
        let url = if passed.is_empty() { start.into() } else { format!("{start}?{}", passed.join("&")) };
        let mut config: Config = url.parse().map_err(|_| UNREADABLE)?;
        let servers = Server::all_of(&config).map_err(wrong_option)?;
        if servers.is_empty() {
            return Err(UNREADABLE.into());
        }
        let names: Vec<_> = servers.iter().map(Server::to_string).collect();
        let place = format!("{}/{}", names.join(","), config.get_dbname().unwrap_or_default());
        if config.get_ssl_mode() == SslMode::Prefer {
            let is_local = config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(is_local);
            config.ssl_mode(if is_local && roots.is_none() { SslMode::Disable } else { SslMode::Require });
        }
        fill_in(&mut config, fallback_application_name.as_deref().unwrap_or("worldcast"));
        Ok(Self { servers, config, roots: roots.filter(|path| path != "system"), pinned_name, place })
    }
}

/// Splits a URL at its `?`, which is not one in the password. Settings written as `host=… user=…` are left whole.
fn split_query(url: &str) -> (&str, &str) {
    if !url.starts_with("postgres") {
        return (url, "");
    }
    let server = url.find('@').unwrap_or(0);
    url[server..].find('?').map_or((url, ""), |at| (&url[..server + at], &url[server + at + 1..]))
}

/// Sets what the URL leaves out.
fn fill_in(config: &mut Config, application_name: &str) {
    if config.get_application_name().is_none() {
        config.application_name(application_name);
    }
    config.keepalives_idle(config.get_keepalives_idle().min(KEEPALIVE));
    // Of several servers, the first that answers may be a standby.
    if config.get_hosts().len() > 1 {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(rest: &str) -> Target {
        Target::parse(&format!("postgres://ada:se?cret@{rest}")).unwrap()
    }

    #[test]
    fn tls_is_required_beyond_loopback_unless_the_url_says_otherwise() {
        for rest in [
            "db.example/w",
            "db.example/w?sslmode=allow",
            "localhost,db.example/w",
            "localhost/w?sslmode=verify-full",
            "localhost/w?sslmode=verify-ca",
            "localhost/w?sslrootcert=system",
        ] {
            assert_eq!(target(rest).config.get_ssl_mode(), SslMode::Require, "{rest}");
        }
        for rest in ["localhost/w", "[::1]:1/w", "db.example/w?sslmode=disable"] {
            assert_eq!(target(rest).config.get_ssl_mode(), SslMode::Disable, "{rest}");
        }
    }

    #[test]
    fn a_url_may_name_roots_among_other_options() {
        let Target { config, roots, .. } = target("a/w?connect_timeout=7&sslrootcert=/my%20ca.pem&application_name=x");
        assert_eq!((roots.as_deref(), config.get_password()), (Some("/my ca.pem"), Some(&b"se?cret"[..])));
        assert_eq!(config.get_connect_timeout(), Some(&Duration::from_secs(7)));
        assert_eq!(target("a/w?sslrootcert=system").roots, None);
    }

    #[test]
    fn settings_written_as_pairs_may_have_a_question_mark() {
        assert_eq!(Target::parse("host=a password=b?c").unwrap().config.get_password(), Some(&b"b?c"[..]));
    }

    #[test]
    fn lists_that_do_not_pair_up_are_refused_by_name() {
        for (rest, name) in [("a/w?port=1", "`port`"), ("a,b/w?hostaddr=192.0.2.1", "`hostaddr`")] {
            assert!(Target::parse(&format!("postgres://{rest}")).err().unwrap().contains(name), "{rest}");
        }
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in [
            "postgres://ada:secret@localhost:port/w",
            "postgres://localhost/w?secret=1",
            "postgres://a:b@secret@c/w",
            "secret",
            "",
        ] {
            let error = Target::parse(url).err().unwrap();
            assert!(error.contains("cannot read the PostgreSQL URL") && !error.contains("secret"), "{error}");
        }
    }
}
