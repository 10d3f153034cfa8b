//! Who may join, and how much each may ask of the server.

use std::net::{IpAddr, ToSocketAddrs};

use clap::value_parser;
use worldcast_net::Settings;
use worldcast_net::token::Gate;

use crate::Outcome;
use crate::tokens::Keys;

type Setter = fn(Settings, u32) -> Settings;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    keys: Keys,
    /// Let clients with no join token in, with no name and no save
    #[arg(long)]
    guests: bool,
    /// The most QUIC connections, and likewise WebSockets [default: 4096]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_connections: Option<u32>,
    /// The most clients at one address [default: 256, and any number at loopback]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    connections_per_address: Option<u32>,
    /// Connections that one address may start in a second [default: 20, and any number at loopback]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    handshakes_per_address: Option<u32>,
    /// Packets that a client may send in a second [default: 2000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    packets_per_client: Option<u32>,
    /// Bytes that a client may send in a second [default: 1048576]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1024..))]
    bytes_per_client: Option<u32>,
}

impl Args {
    /// `hosts` are the server's DNS names. One means that it is public, if only through a proxy.
    pub fn settings(&self, listen: &str, hosts: &[String]) -> Outcome<Settings> {
        let gate = if self.guests || !self.keys.is_empty() {
            self.keys.gate()?.guests(self.guests)
        } else if is_loopback(listen)? && hosts.iter().all(|host| is_local_name(host)) {
            Gate::open()
        } else {
            return Err("other machines could reach this server, so players need join tokens: set `token_secret` \
                        (WORLDCAST_TOKEN_SECRET) or `token_key` (--token-key FILE), or let anyone in with --guests"
                .into());
        };
        let limits: [(_, Setter); 5] = [
            (self.max_connections, |settings, limit| settings.max_connections(limit as usize)),
            (self.connections_per_address, Settings::connections_per_address),
            (self.handshakes_per_address, Settings::handshakes_per_address),
            (self.packets_per_client, Settings::packets_per_client),
            (self.bytes_per_client, Settings::bytes_per_client),
        ];
        let settings = Settings::default().gate(gate);
        Ok(limits.into_iter().fold(settings, |settings, (limit, set)| limit.into_iter().fold(settings, set)))
    }

    /// The rule in words, for the log.
    pub fn describe(&self) -> &'static str {
        match (self.keys.is_empty(), self.guests) {
            (false, false) => "Players need a join token",
            (false, true) => "Players need a join token, and anyone else may join as a guest",
            (true, true) => "Anyone may join as a guest, with no name and no save",
            (true, false) => "Anyone on this machine may join, under any name",
        }
    }
}

fn is_loopback(address: &str) -> Result<bool, String> {
    let found = address.to_socket_addrs();
    let mut found =
        found.map_err(|error| crate::settings::blame("listen", format!("cannot use {address}: {error}")))?;
    Ok(found.all(|address| address.ip().to_canonical().is_loopback()))
}

fn is_local_name(name: &str) -> bool {
    let name = name.trim_matches(['[', ']']).to_ascii_lowercase();
    name == "localhost" || name.ends_with(".localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
