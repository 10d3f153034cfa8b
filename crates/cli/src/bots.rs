//! `worldcast bots`: many real clients on one socket, which decode everything and verify the state checksums.

use std::time::{Duration, Instant};

use worldcast::{Client, ClientConfig, ClientStats, Disconnect, Event, Schema};
use worldcast_net::Dialer;

use crate::Outcome;
use crate::options::{self, Target};
use crate::terminal::{self, Inert, Stop, log};
use crate::tokens::Keys;

/// A turn visits every bot, so packets are left this long to gather between turns.
const SHORTEST_TURN: Duration = Duration::from_millis(2);
const LONGEST_TURN: Duration = Duration::from_millis(20);
/// Measuring starts after this long even if some bots are still joining.
const JOIN_PATIENCE: Duration = Duration::from_secs(30);
const PROGRESS_PERIOD: Duration = Duration::from_secs(5);
const TOKEN_LIFETIME: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// How many clients to run
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    count: u16,
    /// Measure for this long once all have joined, rather than until Ctrl-C
    #[arg(long, value_name = "N", value_parser = options::seconds)]
    seconds: Option<Duration>,
    /// Print the figures as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    keys: Keys,
}

pub fn run(args: &Args) -> Outcome {
    let stop = Stop::on_signals()?;
    let mut crowd = Crowd::dial(&args.target, &args.keys, args.count.into())?;
    let start = crowd.start;
    crowd.run_while(&stop, |crowd| crowd.settled < crowd.count && start.elapsed() < JOIN_PATIENCE);
    let join_time = (crowd.synced == crowd.count).then(|| start.elapsed());
    if let Some(time) = join_time {
        log!("All {} joined in {:.2} s", crowd.count, time.as_secs_f64());
    }

    let (start, before) = (Instant::now(), crowd.stats());
    crowd.run_while(&stop, |_| args.seconds.is_none_or(|seconds| start.elapsed() < seconds));
    let figures = Figures::new(&before, &crowd.stats(), start.elapsed());
    crowd.dialer.shut_down("the bots have finished");
    terminal::print(&if args.json { figures.json(&crowd, join_time) } else { figures.text(&crowd, join_time) })?;
    Ok(crowd.verdict(figures.mismatches)?)
}

/// The bots, and how many have reached each stage.
struct Crowd {
    dialer: Dialer,
    count: usize,
    connected: usize,
    synced: usize,
    /// Those that have synced, or never will.
    settled: usize,
    /// Those whose session ended after they had connected.
    disconnected: usize,
    /// The same, with those that never connected.
    ended: usize,
    first_failure: Option<Disconnect>,
    /// Whether each has been synced. It is again in each zone that it is moved to.
    joined: Vec<bool>,
    start: Instant,
}

impl Crowd {
    fn dial(target: &Target, keys: &Keys, count: usize) -> Outcome<Self> {
        let (start, mut dialer) = (Instant::now(), target.dialer()?);
        let signer = keys.signer()?;
        for number in 1..=count {
            let name = format!("bot {}-{number}", std::process::id());
            let token = signer.as_ref().map(|key| key.sign(&keys.claims(&name, TOKEN_LIFETIME))).transpose()?;
            let config = ClientConfig::default().name(&name).token(&token.unwrap_or_default());
            options::connect(&mut dialer, Client::with_config(Schema::default(), config)?)?;
        }
        let (connected, synced, settled, disconnected, ended, first_failure) = Default::default();
        let joined = vec![false; count];
        Ok(Self { dialer, count, connected, synced, settled, disconnected, ended, first_failure, joined, start })
    }

    fn run_while(&mut self, stop: &Stop, go_on: impl Fn(&Self) -> bool) {
        let mut reported = Instant::now();
        while go_on(self) && self.ended < self.count && !stop.is_asked() {
            self.dialer.wait(Instant::now() + LONGEST_TURN);
            let woke = Instant::now();
            self.poll();
            self.dialer.send();
            if woke - reported >= PROGRESS_PERIOD {
                let seconds = self.start.elapsed().as_secs();
                log!("{seconds} s: {} of {} joined, {} disconnected", self.synced, self.count, self.disconnected);
                reported = woke;
            }
            std::thread::sleep(SHORTEST_TURN.saturating_sub(woke.elapsed()));
        }
    }

    fn poll(&mut self) {
        for (bot, joined) in self.dialer.clients().zip(&mut self.joined) {
            while let Some(event) = bot.poll_event() {
                match event {
                    Event::Connected => self.connected += 1,
                    Event::Synced if !*joined => {
                        (*joined, self.synced, self.settled) = (true, self.synced + 1, self.settled + 1)
                    }
                    Event::Disconnected(reason) => {
                        self.ended += 1;
                        self.settled += usize::from(!*joined);
                        self.disconnected += usize::from(bot.id().is_some());
                        self.first_failure.get_or_insert(reason);
                    }
                    _ => {}
                }
            }
        }
    }

    /// The figures of each bot, or none for one that has not connected.
    fn stats(&mut self) -> Vec<Option<ClientStats>> {
        self.dialer.clients().map(|bot| bot.id().map(|_| bot.stats().clone())).collect()
    }

    fn verdict(&self, mismatches: u64) -> Result<(), String> {
        let count = self.count;
        if mismatches > 0 {
            Err(format!("the bots' state differed from the server's {mismatches} times: this is a bug in Worldcast"))
        } else if let Some(reason) = &self.first_failure {
            Err(format!("{} of {count} bots failed; the first: {}", self.ended, Inert(&reason.to_string())))
        } else if self.synced < count {
            Err(format!("only {} of {count} bots joined: check the server's load, or run fewer", self.synced))
        } else {
            Ok(())
        }
    }
}

/// Rates cover the time after the joins. Totals cover the whole run.
struct Figures {
    seconds: f64,
    updates_per_second: f64,
    bytes_per_client_second: f64,
    checksums: u64,
    mismatches: u64,
}

impl Figures {
    fn new(before: &[Option<ClientStats>], after: &[Option<ClientStats>], time: Duration) -> Self {
        let gains = |figure: fn(&ClientStats) -> u64| -> Vec<u64> {
            let pairs = before.iter().zip(after);
            pairs
                .filter_map(|(before, after)| Some(figure(after.as_ref()?) - before.as_ref().map_or(0, figure)))
                .collect()
        };
        let (mut ticks, bytes) = (gains(|stats| stats.ticks), gains(|stats| stats.bytes));
        ticks.sort_unstable();
        let seconds = time.as_secs_f64().max(f64::EPSILON);
        Self {
            seconds,
            updates_per_second: ticks.get(ticks.len() / 2).map_or(0.0, |&median| median as f64 / seconds),
            bytes_per_client_second: bytes.iter().sum::<u64>() as f64 / bytes.len().max(1) as f64 / seconds,
            checksums: after.iter().flatten().map(|stats| stats.checksums).sum(),
            mismatches: after.iter().flatten().map(|stats| stats.mismatches).sum(),
        }
    }

    fn json(&self, crowd: &Crowd, join_time: Option<Duration>) -> String {
        let members = [
            ("connected", crowd.connected.to_string()),
            ("disconnected", crowd.disconnected.to_string()),
            ("updates_per_second", format!("{:.2}", self.updates_per_second)),
            ("bytes_per_client_second", format!("{:.0}", self.bytes_per_client_second)),
            ("join_seconds", join_time.map_or("null".into(), |time| format!("{:.2}", time.as_secs_f64()))),
            ("seconds", format!("{:.2}", self.seconds)),
            ("checksums", self.checksums.to_string()),
            ("mismatches", self.mismatches.to_string()),
        ];
        format!("{{{}}}", members.map(|(key, value)| format!("\"{key}\":{value}")).join(","))
    }

    fn text(&self, crowd: &Crowd, join_time: Option<Duration>) -> String {
        let rows = [
            ("connected", format!("{} of {}", crowd.connected, crowd.count)),
            ("disconnected", crowd.disconnected.to_string()),
            ("all joined in", join_time.map_or("not all did".into(), |time| format!("{:.2} s", time.as_secs_f64()))),
            ("measured for", format!("{:.1} s", self.seconds)),
            ("updates", format!("{:.1} a second (median)", self.updates_per_second)),
            ("bytes", format!("{:.0} a second for each bot", self.bytes_per_client_second)),
            ("checksums", format!("{} matched, {} did not", self.checksums, self.mismatches)),
        ];
        rows.map(|(name, value)| format!("{name:<15}{value}")).join("\n")
    }
}
