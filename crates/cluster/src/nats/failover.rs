//! Leaves a NATS server that has gone silent for one that answers, before the other hosts give this one up.
//!
//! A server that is frozen or cut off closes no connection, and its system may still accept new ones. Left to itself,
//! the client might choose that server again, and wait there for longer than a host may be silent.

use std::io;
use std::time::Duration;

use async_nats::{ConnectOptions, ReconnectToServer, Server, ServerInfo};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::peers::{BEAT_INTERVAL, GAP};

/// The client pings after this much silence, and drops the connection in place of a third ping.
const PING_INTERVAL: Duration = Duration::from_millis(500);
/// How long servers have to greet, when one is being chosen.
const GREETING_TIME: Duration = Duration::from_millis(500);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

const _: () = assert!(
    3 * PING_INTERVAL.as_millis() + GREETING_TIME.as_millis() + BEAT_INTERVAL.as_millis() < GAP.as_millis(),
    "a host must notice the silence, choose a server and beat again before it is out of touch"
);

pub(super) fn configure(options: ConnectOptions) -> ConnectOptions {
    options
        .ping_interval(PING_INTERVAL)
        .reconnect_delay_callback(|tries| RECONNECT_PAUSE * u32::from(tries > 1))
        .reconnect_to_server_callback(choose)
}

/// The first server to greet, of those that have failed least. With none, the client tries each in turn.
async fn choose(servers: Vec<Server>, last: ServerInfo) -> Option<ReconnectToServer> {
    // At the start, the client would give up if the chosen one failed.
    if last.server_id.is_empty() || servers.len() == 1 {
        return None;
    }
    let mut greetings: FuturesUnordered<_> = servers.into_iter().map(hear_greeting).collect();
    let mut awake = Vec::new();
    while let Some(greeting) = greetings.next().await {
        awake.extend(greeting.ok());
        if awake.last().is_some_and(|server| server.failed_attempts == 0) {
            break;
        }
    }
    let server = awake.into_iter().min_by_key(|server| server.failed_attempts)?;
    Some(ReconnectToServer { addr: server.addr, delay: None })
}

/// A server speaks first, even before TLS.
async fn hear_greeting(server: Server) -> io::Result<Server> {
    let listen = async {
        let addresses: Vec<_> = server.addr.socket_addrs().await?.collect();
        TcpStream::connect(&addresses[..]).await?.peek(&mut [0]).await
    };
    match timeout(GREETING_TIME, listen).await?? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(server),
    }
}
