//! The connection to PostgreSQL: made when it is needed, and never waited on for long.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use worldcast_systems::saves::{Error, Result};

/// How long an ordinary piece of work may take, connecting included.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// After a failure to connect, work fails at once for this long, so that a queue of logins does not wait in turn.
const REST: Duration = Duration::from_millis(200);
/// A commit must have reached the disk when it returns, whatever the server's default. A stricter setting stays.
const SESSION: &str =
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET default_transaction_isolation = 'read committed'";

pub(super) struct Link {
    runtime: Runtime,
    config: Config,
    tls: MakeRustlsConnect,
    open: Option<(Client, JoinHandle<()>)>,
    failure: Option<(Instant, Error)>,
    /// The server and the database, without the password.
    pub place: String,
}

impl Link {
    pub fn new(url: &str) -> Result<Self> {
        // The parser's own words may quote the password.
        let unreadable = "cannot read the PostgreSQL URL: write it as postgres://user:password@host:5432/database";
        let config = url.trim().replace("sslmode=verify-full", "sslmode=require").parse::<Config>().ok();
        let mut config = config.ok_or_else(|| Error::Invalid(unreadable.into()))?;
        let server = match config.get_hosts().first().ok_or_else(|| Error::Invalid(unreadable.into()))? {
            Host::Tcp(name) => name.clone(),
            #[cfg(unix)]
            Host::Unix(path) => path.display().to_string(),
        };
        // The rest of a password with an unescaped `@` would be taken for the server, and so be logged.
        if url.matches('@').count() > 1 {
            return Err(Error::Invalid(format!("{unreadable}, with any other @ as %40")));
        }
        let (port, database) = (config.get_ports().first().unwrap_or(&5432), config.get_dbname().unwrap_or_default());
        let place = format!("{server}:{port}/{database}");
        if config.get_ssl_mode() == SslMode::Prefer {
            let is_local = config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(is_local);
            config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
        }
        if config.get_application_name().is_none() {
            config.application_name("worldcast");
        }
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::Unavailable(format!("cannot use PostgreSQL: {error}")))?;
        Ok(Self { runtime, tls: tls(&config), config, open: None, failure: None, place })
    }

    /// Does `work`, and again on a new connection if an old one turns out to have closed.
    pub fn run<T>(
        &mut self,
        patience: Duration,
        mut work: impl AsyncFnMut(&mut Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T> {
        if let Some((_, error)) = self.failure.as_ref().filter(|failure| failure.0.elapsed() < REST) {
            return Err(error.clone());
        }
        let Self { runtime, config, tls, open, place, .. } = self;
        let attempt = async {
            if let Some((client, _)) = open {
                match work(client).await {
                    Err(error) if is_closed(&error) => close(open),
                    outcome => return outcome,
                }
            }
            let (client, connection) = config.connect(tls.clone()).await?;
            let driver = tokio::spawn(async move { _ = connection.await });
            let (client, _) = open.insert((client, driver));
            client.batch_execute(SESSION).await?;
            work(client).await
        };
        let problem = match runtime.block_on(async { tokio::time::timeout(patience, attempt).await }) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => describe(&error),
            Err(_) => "it did not answer in time".into(),
        };
        close(open);
        // The socket closes, and with it any transaction, only when the runtime drops the aborted task.
        runtime.block_on(tokio::task::yield_now());
        let error = Error::Unavailable(format!("cannot use the saves in PostgreSQL at {place}: {problem}"));
        self.failure = Some((Instant::now(), error.clone()));
        Err(error)
    }
}

fn close(open: &mut Option<(Client, JoinHandle<()>)>) {
    open.take().into_iter().for_each(|(_, driver)| driver.abort());
}

/// Class 57P is a server that has been stopped, or has ended this session.
fn is_closed(error: &tokio_postgres::Error) -> bool {
    error.is_closed() || error.code().is_some_and(|state| state.code().starts_with("57P"))
}

fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

/// Verifies the server's name and certificate against the system's roots.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but is what the transport builds already")]
fn tls(config: &Config) -> MakeRustlsConnect {
    let mut roots = rustls::RootCertStore::empty();
    if config.get_ssl_mode() != SslMode::Disable {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().expect("ring supports them");
    MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_beyond_loopback_unless_the_url_says_otherwise() {
        let mode = |rest| Link::new(&format!("postgres://ada:secret@{rest}")).unwrap().config.get_ssl_mode();
        for rest in ["db.example/w", "localhost,db.example/w", "localhost/w?sslmode=verify-full"] {
            assert_eq!(mode(rest), SslMode::Require, "{rest}");
        }
        for rest in ["localhost/w", "[::1]:1/w", "db.example/w?sslmode=disable"] {
            assert_eq!(mode(rest), SslMode::Disable, "{rest}");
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
            let error = Link::new(url).err().unwrap().to_string();
            assert!(error.contains("cannot read the PostgreSQL URL") && !error.contains("secret"), "{error}");
        }
    }
}
