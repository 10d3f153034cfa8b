//! `worldcast serve`: runs a world for native clients and browsers.

mod draft;
mod inspect;
mod journal;
mod recorder;
mod site;
mod staged;
mod start;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use worldcast::ServerConfig;
use worldcast_host::Host;
use worldcast_net::web::Web;
use worldcast_net::{Identity, Listener, Settings, instant, now};

use self::draft::Draft;
use self::journal::Journal;
use self::recorder::Recorder;
use self::site::Site;
use crate::terminal::{self, Stop, log};
use crate::{Outcome, options};

#[derive(clap::Args)]
pub struct Args {
    /// A folder of scripts, a .csv trace or a workload's name. Left out, it is the built-in demo
    world: Option<String>,
    /// The address to listen at, in UDP and TCP. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:4433", value_parser = options::address)]
    listen: String,
    /// Ticks a second, in place of the world's own rate
    #[arg(long, value_name = "HZ", value_parser = rate)]
    rate: Option<f64>,
    /// The file that keeps players' saves. Without it they last until the server stops
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// Seeds the world's random numbers, in place of a seed drawn at each start
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// A DNS name that browsers may reach this server by. IP addresses and localhost always work
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
    /// Another site whose pages may connect, such as https://example.com, or * for any
    #[arg(long, value_name = "URL", value_parser = origin)]
    origin: Vec<String>,
    /// Write all of one zone to this file, for `replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// The zone to record, in place of the first
    #[arg(long, value_name = "NAME", requires = "record")]
    record_zone: Option<String>,
    /// Play this recording in the inspector
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// Opens the inspector to whoever has this token, in place of this machine. Also read from WORLDCAST_ADMIN_TOKEN
    #[arg(long, value_name = "TOKEN")]
    admin_token: Option<String>,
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
    /// Print the addresses as a line of JSON
    #[arg(long)]
    json: bool,
}

fn rate(text: &str) -> Result<f64, String> {
    let rates = ServerConfig::TICK_RATES;
    let rate = text.parse().ok().filter(|rate| rates.contains(rate));
    rate.ok_or_else(|| format!("give from {} to {} ticks a second", rates.start(), rates.end()))
}

fn origin(text: &str) -> Result<String, &'static str> {
    let site = text.trim().trim_end_matches('/').split_once("://");
    let sound = text == "*" || site.is_some_and(|(scheme, site)| !scheme.is_empty() && !site.contains(['/', '*']));
    sound.then(|| text.into()).ok_or("give a scheme and a host with no path, such as https://example.com, or *")
}

pub fn run(args: &Args) -> Outcome {
    let identity = match args.cert.as_deref().zip(args.key.as_deref()) {
        Some((certificates, key)) => Identity::from_pem(read(certificates)?, read(key)?)?,
        None => Identity::development()?,
    };
    let (mut inspector, draft) = (inspect::open(args)?, Draft::from_environment());
    let (mut host, assets) = start::start(args)?;
    let web = args.host.iter().fold(Web::default(), |web, name| web.host(name));
    let web = args.origin.iter().fold(web, |web, origin| web.origin(origin));
    let mut listener = Listener::with_settings(&args.listen, &identity, &Settings::default().web(web))?;
    let stop = Stop::on_signals()?;
    let record = |path| Recorder::start(path, args.record_zone.as_deref(), &mut host);
    let mut recorder = args.record.as_deref().map(record).transpose()?;
    announce(args, &host, listener.local_address(), &identity)?;

    let end = args.seconds.map(|seconds| Instant::now() + seconds);
    let (site, mut journal) = (Site::new(assets), Journal::new());
    let ending = loop {
        let deadline = instant(host.next_tick());
        listener.serve_until(&mut host, deadline, |request, host| {
            draft.route(request).or_else(|| inspector.route(request, host)).or_else(|| site.route(request, host))
        });
        if stop.is_asked() {
            break "the server was stopped";
        } else if end.is_some_and(|end| Instant::now() >= end) {
            break "the server has run for its time";
        }
        host.set_wall_clock(now(), SystemTime::now());
        listener.tick(&mut host);
        inspector.ticked(&mut listener, &mut host);
        journal.ticked(&mut host);
        recorder.iter_mut().for_each(|recorder| recorder.ticked(&mut host));
    };
    journal.summarise();
    let recorded = recorder.map_or(Ok(()), |recorder| recorder.finish(&mut host));
    listener.shut_down(&mut host, ending);
    journal.note_failures(&mut host);
    host.saves().map_or(Ok(()), |saves| saves.flush())?;
    recorded
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

fn announce(args: &Args, host: &Host, address: SocketAddr, identity: &Identity) -> Outcome {
    let reachable = if address.ip().is_unspecified() { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address };
    let zones = host
        .zones()
        .map(|zone| format!("{} at {} Hz", zone.address(), (zone.server().tick_rate() * 100.0).round() / 100.0));
    terminal::print(&match args.json {
        true => format!(r#"{{"listen":"{address}","web":"http://{reachable}/"}}"#),
        false => format!("Serving {} at http://{reachable}/", args.world.as_deref().unwrap_or("the demo")),
    })?;
    log!("Inspector: http://{reachable}/inspect");
    log!("Zones: {}", zones.collect::<Vec<_>>().join(", "));
    let pin = identity.sha256_hex();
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
