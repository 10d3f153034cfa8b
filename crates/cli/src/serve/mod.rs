//! `worldcast serve`: runs a world for clients over QUIC.

mod journal;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use worldcast::{Server, ServerConfig, ServerEvent};
use worldcast_net::{Identity, Listener, Pacer};

use self::journal::Journal;
use crate::stage::Stage;
use crate::terminal::{self, Stop, log};
use crate::{Outcome, options};

#[derive(clap::Args)]
pub struct Args {
    /// A .csv trace or a workload's name
    #[arg(default_value = "arena")]
    world: String,
    /// The UDP address to listen at. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:4433", value_parser = options::address)]
    listen: String,
    /// Ticks a second, in place of the world's own rate
    #[arg(long, value_name = "HZ", value_parser = rate)]
    rate: Option<f64>,
    /// Stop after this long
    #[arg(long, value_name = "N", value_parser = options::seconds)]
    seconds: Option<Duration>,
    /// Threads that work out views and pack packets
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: u16,
    /// A PEM certificate chain, in place of a certificate made afresh at each start
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Print the address as a line of JSON
    #[arg(long)]
    json: bool,
}

fn rate(text: &str) -> Result<f64, String> {
    let rates = ServerConfig::TICK_RATES;
    let rate = text.parse().ok().filter(|rate| rates.contains(rate));
    rate.ok_or_else(|| format!("give from {} to {} ticks a second", rates.start(), rates.end()))
}

pub fn run(args: &Args) -> Outcome {
    let mut stage = Stage::open_at(&args.world, args.rate)?;
    let mut server = Server::with_config(stage.schema(), stage.config().threads(args.threads.into()))?;
    stage.populate(&mut server)?;
    let identity = match args.cert.as_deref().zip(args.key.as_deref()) {
        Some((certificates, key)) => Identity::from_pem(read(certificates)?, read(key)?)?,
        None => Identity::development()?,
    };
    let mut listener = Listener::bind(&args.listen, &identity)?;
    let stop = Stop::on_signals()?;
    announce(args, &server, listener.local_address(), &identity)?;

    let end = args.seconds.map(|seconds| Instant::now() + seconds);
    let (mut pacer, mut journal) = (Pacer::new(server.tick_interval()), Journal::new());
    let ending = loop {
        listener.receive_until(&mut server, pacer.next_deadline());
        seat_clients(&mut server, &mut stage, &mut journal);
        if stop.is_asked() {
            break Ok("the server was stopped");
        } else if end.is_some_and(|end| Instant::now() >= end) {
            break Ok("the server has run for its time");
        } else if let Err(error) = stage.advance(&mut server) {
            break Err(error);
        }
        listener.tick(&mut server);
        journal.ticked(pacer.late());
    };
    journal.summarise();
    listener.shut_down(&mut server, ending.as_ref().map_or("the server failed", |reason| reason));
    Ok(ending.map(drop)?)
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

fn announce(args: &Args, server: &Server, address: SocketAddr, identity: &Identity) -> Outcome {
    let rate = (server.tick_rate() * 100.0).round() / 100.0;
    terminal::print(&match args.json {
        true => format!(r#"{{"listen":"{address}"}}"#),
        false => format!("Serving {} at {address}, {rate} ticks a second", args.world),
    })?;
    let pin: String = identity.sha256().iter().map(|byte| format!("{byte:02x}")).collect();
    let port = address.port();
    log!("Certificate SHA-256: {pin}{}", if args.cert.is_none() { " (new at each start)" } else { "" });
    if address.ip().is_loopback() {
        log!("Watch it with: worldcast watch {address}");
        log!("Other machines need --listen 0.0.0.0:{port} here, and --pin with the SHA-256 there.");
    } else if address.ip().is_unspecified() {
        log!("On this machine: worldcast watch 127.0.0.1:{port}");
        log!("On others, which must pin the certificate: worldcast watch HOST:{port} --pin {pin}");
    } else {
        log!("Clients must pin the certificate: worldcast watch {address} --pin {pin}");
    }
    Ok(())
}

fn seat_clients(server: &mut Server, stage: &mut Stage, journal: &mut Journal) {
    while let Some(event) = server.poll_event() {
        journal.note(server, &event);
        match event {
            ServerEvent::Connected(client) => {
                if let Err(error) = stage.admit(server, client) {
                    // This fails only for a client that has already gone.
                    _ = server.disconnect(client, &error.to_string());
                }
            }
            ServerEvent::Disconnected(client, _) => stage.release(client),
            _ => {}
        }
    }
}
