//! Finds a server that answers, among those that a URL names.
//!
//! tokio-postgres tries them in turn too, but times only TCP's handshake. The system completes that even for a server
//! that has hung, which would then never be passed. As in libpq, each address here has one limit for all of connecting.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::time::Duration;

use tokio::net::lookup_host;
use tokio::time::timeout;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, LoadBalanceHosts};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::link::PATIENCE;
use super::session::{Session, describe};

/// The limit while there are other addresses to try, unless the URL sets one.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// One of the servers of a URL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Server {
    pub host: Host,
    /// From `hostaddr`, in place of looking the host up.
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Server {
    /// Pairs the lists of hosts, addresses and ports. One port may serve for all.
    pub fn all_of(config: &Config) -> Result<Vec<Self>, String> {
        let (hosts, addresses, ports) = (config.get_hosts(), config.get_hostaddrs(), config.get_ports());
        if !addresses.is_empty() && addresses.len() != hosts.len() {
            return Err("the option `hostaddr` needs one address for each host".into());
        } else if ports.len() > 1 && ports.len() != hosts.len() {
            return Err("the option `port` gives more ports than there are hosts: write host:port in its place".into());
        }
        let server = |(at, host): (usize, &Host)| Self {
            host: host.clone(),
            address: addresses.get(at).copied(),
            port: ports.get(at).or(ports.first()).copied().unwrap_or(5432),
        };
        Ok(hosts.iter().enumerate().map(server).collect())
    }

    /// One of these for each address of the server, which are looked up afresh.
    async fn resolve(&self, limit: Duration) -> Result<Vec<Self>, String> {
        match &self.host {
            Host::Tcp(name) if self.address.is_none() => {
                let found = timeout(limit, lookup_host((name.as_str(), self.port))).await;
                let found = found.map_err(|_| "its name could not be looked up in time")?;
                let found = found.map_err(|error| error.to_string())?;
                Ok(found.map(|found| Self { address: Some(found.ip()), ..self.clone() }).collect())
            }
            _ => Ok(vec![self.clone()]),
        }
    }

    /// The settings of `all` for this server alone. A `Config` has no way to forget a host, so each is copied.
    fn config(&self, all: &Config) -> Config {
        let mut config = Config::new();
        match &self.host {
            Host::Tcp(name) => config.host(name),
            #[cfg(unix)]
            Host::Unix(path) => config.host_path(path),
        };
        self.address.map(|address| config.hostaddr(address));
        all.get_user().map(|user| config.user(user));
        all.get_password().map(|password| config.password(password));
        all.get_dbname().map(|name| config.dbname(name));
        all.get_options().map(|options| config.options(options));
        all.get_application_name().map(|name| config.application_name(name));
        all.get_tcp_user_timeout().map(|time| config.tcp_user_timeout(*time));
        all.get_keepalives_interval().map(|time| config.keepalives_interval(time));
        all.get_keepalives_retries().map(|count| config.keepalives_retries(count));
        config
            .port(self.port)
            .connect_timeout(*all.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT))
            .keepalives(all.get_keepalives())
            .keepalives_idle(all.get_keepalives_idle())
            .ssl_mode(all.get_ssl_mode())
            .ssl_negotiation(all.get_ssl_negotiation())
            .channel_binding(all.get_channel_binding())
            .target_session_attrs(all.get_target_session_attrs());
        config
    }
}

impl std::fmt::Display for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.host {
            Host::Tcp(name) => write!(f, "{name}:{}", self.port),
            #[cfg(unix)]
            Host::Unix(path) => write!(f, "{}:{}", path.display(), self.port),
        }
    }
}

/// Connects to the first address that works. An error says what was wrong with each server.
pub(super) async fn connect(servers: &[Server], config: &Config, tls: &MakeRustlsConnect) -> Result<Session, String> {
    let limit = |is_last| *config.get_connect_timeout().unwrap_or(if is_last { &PATIENCE } else { &CONNECT_TIMEOUT });
    let mut problems = Vec::new();
    let mut note = |server: &Server, problem: String| {
        problems.push(if servers.len() > 1 { format!("{server}: {problem}") } else { problem });
    };
    for (server, is_last_server) in in_turn(servers.into(), config) {
        let addresses = server.resolve(limit(is_last_server)).await.unwrap_or_else(|problem| {
            note(&server, problem);
            Vec::new()
        });
        for (address, is_last_address) in in_turn(addresses, config) {
            let limit = limit(is_last_server && is_last_address);
            match timeout(limit, Session::open(&address.config(config), tls.clone())).await {
                Ok(Ok(session)) => return Ok(session),
                Ok(Err(error)) => note(&server, crate::tls::explain(describe(&error))),
                Err(_) => note(&server, format!("it did not answer in {} s", limit.as_secs())),
            }
        }
    }
    problems.dedup();
    Err(problems.join("; "))
}

/// Each in the order that `load_balance_hosts` asks for, and whether it is the last.
fn in_turn(mut servers: Vec<Server>, config: &Config) -> impl Iterator<Item = (Server, bool)> {
    if config.get_load_balance_hosts() == LoadBalanceHosts::Random {
        // Each standard hasher has keys of its own.
        servers.sort_by_cached_key(|_| RandomState::new().hash_one(0));
    }
    let count = servers.len();
    (1..).zip(servers).map(move |(number, server)| (server, number == count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_own_config_loses_no_setting() {
        let url = "postgres://ada:pw@db:1/w?hostaddr=192.0.2.1&options=o&application_name=a&tcp_user_timeout=1&\
            connect_timeout=2&keepalives=0&keepalives_idle=3&keepalives_interval=4&keepalives_retries=5&\
            sslmode=require&sslnegotiation=direct&channel_binding=require&target_session_attrs=read-write";
        let all: Config = url.parse().unwrap();
        assert_eq!(Server::all_of(&all).unwrap()[0].config(&all), all);
    }
}
