//! Joins hosts through NATS.
//!
//! Each host runs a [`Node`] on a thread of its own. No node leads: heartbeats say who is alive (`peers`), and
//! JetStream's compare-and-set decides who holds each zone and session (`directory`). A mistake in either costs a
//! restart of a zone at worst, since the database's fence alone guards the saves.

mod calls;
mod directory;
mod mail;
mod node;
mod peers;
mod sessions;
mod zones;

use std::thread::JoinHandle;
use std::time::Duration;

use async_nats::{ConnectOptions, ServerAddr};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use worldcast_host::cluster::{Cluster, Notice, Request};

use self::directory::Directory;
use self::node::Node;

/// Names the format of the records and of what hosts say. Hosts of different formats do not see each other.
const FORMAT: &str = "worldcast1";
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// How often the connection is tested, so that one which has gone silent is replaced.
const PING_INTERVAL: Duration = Duration::from_secs(2);

/// Why a host could not join its cluster. It never has a password in it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NatsError(String);

/// One host's membership of a cluster, for [`Host::clustered`](worldcast_host::Host::clustered). Dropping it tells the
/// other hosts to take its zones over.
pub struct Nats {
    requests: Option<UnboundedSender<Request>>,
    notices: UnboundedReceiver<Notice>,
    thread: Option<JoinHandle<()>>,
}

impl Nats {
    /// Connects to a server with JetStream at `nats://[user:password@ or token@]host[:port][/world]`, or at `tls://…`.
    /// Commas separate several servers of one NATS cluster. Hosts that give the same `world`, or none, run one world.
    pub fn connect(url: &str) -> Result<Self, NatsError> {
        let target = Target::parse(url)?;
        let ((requests, asked), (told, notices)) = (unbounded_channel(), unbounded_channel());
        let (joined, outcome) = std::sync::mpsc::channel();
        let failed = |error: std::io::Error| NatsError(format!("cannot start the cluster's thread: {error}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let work = async move || match target.join(told).await {
            Ok((node, inbox)) => {
                _ = joined.send(Ok(()));
                node.run(asked, inbox).await;
            }
            Err(error) => _ = joined.send(Err(error)),
        };
        let run = move || tokio::task::LocalSet::new().block_on(&runtime, work());
        let thread = std::thread::Builder::new().name("cluster".into()).spawn(run).map_err(failed)?;
        outcome.recv().map_err(|_| NatsError("the cluster's thread has failed".into()))??;
        Ok(Self { requests: Some(requests), notices, thread: Some(thread) })
    }
}

impl Cluster for Nats {
    fn ask(&mut self, request: Request) {
        self.requests.iter().zip([request]).for_each(|(requests, request)| _ = requests.send(request));
    }

    fn poll(&mut self) -> Option<Notice> {
        self.notices.try_recv().ok()
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.requests = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

struct Target {
    servers: Vec<ServerAddr>,
    world: String,
}

impl Target {
    fn parse(url: &str) -> Result<Self, NatsError> {
        let server = |text: &str| text.trim().parse::<ServerAddr>().ok().filter(|server| !server.is_websocket());
        let servers = url.split(',').map(|text| server(text).filter(|server| server.clone().into_inner().has_host()));
        let unreadable = || NatsError("cannot read the NATS URL: write it as nats://user:password@host:4222".into());
        let servers: Vec<_> = servers.collect::<Option<_>>().ok_or_else(unreadable)?;
        let mut paths = servers.iter().map(|server| server.clone().into_inner().path().trim_matches('/').to_owned());
        let world = paths.find(|path| !path.is_empty()).unwrap_or("world".into());
        if world.len() > 64 || !world.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
            return Err(NatsError(
                "the NATS URL's path names the world: give up to 64 letters, digits, - and _".into(),
            ));
        }
        Ok(Self { servers, world })
    }

    async fn join(self, notices: UnboundedSender<Notice>) -> Result<(Node, node::Inbox), NatsError> {
        let first = &self.servers[0];
        let place = format!("{}:{}", first.host(), first.port());
        let options = ConnectOptions::new().name("worldcast").ping_interval(PING_INTERVAL);
        let options = options.reconnect_delay_callback(|tries| RECONNECT_PAUSE * u32::from(tries > 1));
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let options = match (first.username().map(decode), first.password().map(decode)) {
            (Some(user), Some(password)) => options.user_and_password(user, password),
            (Some(token), None) => options.token(token),
            (None, _) => options,
        };
        let failed = |error: &dyn std::fmt::Display| NatsError(format!("cannot connect to NATS at {place}: {error}"));
        let client = options.connect(&self.servers[..]).await.map_err(|error| failed(&error))?;
        let directory = Directory::open(client.clone(), format!("{FORMAT}_{}", self.world)).await.map_err(|error| {
            NatsError(format!("cannot keep the directory in NATS at {place} ({error}): start it with --jetstream"))
        })?;
        let subjects = format!("{FORMAT}.{}", self.world);
        Node::new(client, directory, subjects, place.clone(), notices).await.map_err(|error| failed(&error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_names_servers_and_a_world() {
        let target = Target::parse("nats://ada:secret@a:1/eu-1/, tls://b").unwrap();
        assert_eq!((target.servers.len(), &*target.world), (2, "eu-1"));
        for url in ["", "http://ada:secret@a", "nats://ada:secret@a:port", "nats://a,", "nats://ada:secret@a/b.c"] {
            let error = Target::parse(url).err().unwrap().to_string();
            assert!(error.contains("NATS URL") && !error.contains("secret"), "{error}");
        }
    }
}
