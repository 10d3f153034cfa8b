//! Hunters in a populated zone, with loot, missions and saves on disk, for hours of virtual time.
//!
//! `cargo run --release -p worldcast-systems --example hunt -- [--minutes 120] [--players 200]`

mod crowd;
mod game;

use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use cpu_time::{ProcessTime, ThreadTime};
use worldcast_systems::loot::{Inventory, Wallet};
use worldcast_systems::saves::{Save, Saves, Sqlite};

use self::crowd::Crowd;
use self::game::{Game, Tally};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: hunt [--minutes 1..=100000] [--players 1..=4096]";
const TICKS_PER_SECOND: u32 = 30;
/// Noon on Thursday 5 March 2026 in Los Angeles, three days before its clocks change.
const START: Duration = Duration::from_secs(1_772_740_800);
/// The days that the wall clock jumps by before each part of the run.
const JUMPS: [i64; 12] = [0, 1, 1, 1, 1, 1, -2, 3, 1, 9, 1, 1];

struct Run {
    game: Game,
    crowd: Crowd,
    ticks: u32,
    /// The wall clock at tick 0, as it has jumped since.
    origin: SystemTime,
    /// The CPU time of the server's part of each tick, since it was last taken.
    costs: Vec<Duration>,
    bytes: usize,
}

impl Run {
    fn tick(&mut self) -> Result {
        let now = Duration::from_secs(self.ticks.into()) / TICKS_PER_SECOND;
        self.crowd.run(now);
        let clock = ThreadTime::now();
        self.crowd.deliver(&mut self.game.server, now);
        self.game.tick(now, self.origin + now)?;
        self.bytes += self.crowd.collect(&mut self.game.server, now);
        self.costs.push(clock.elapsed());
        self.ticks += 1;
        Ok(())
    }

    /// Prints a row for the ticks since the last, and returns their CPU time.
    fn report(&mut self, jump: i64) -> Result<Duration> {
        let census = self.game.population.census();
        if census.on_map + census.pool + census.held != self.game.population.map().total() {
            return Err(format!("heat was not conserved: {census:?}").into());
        }
        let Tally { kills, rewards, missions, dailies, weeklies } = std::mem::take(&mut self.game.tally);
        self.costs.sort_unstable();
        let (ticks, total) = (self.costs.len(), self.costs.iter().sum::<Duration>());
        let [mean, slow] = [total / ticks as u32, self.costs[ticks * 99 / 100]].map(|time| time.as_secs_f64() * 1e3);
        println!(
            "{:6.1} {jump:+5} {:9} {:9} {kills:7} {rewards:8} {missions:9} {dailies:8} {weeklies:9} {mean:6.2} {slow:7.2} {:6} {:>5}",
            f64::from(self.ticks) / f64::from(60 * TICKS_PER_SECOND),
            census.clusters,
            self.game.server.entity_count(),
            std::mem::take(&mut self.bytes) / ticks / self.game.hunters.len(),
            resident_megabytes().map_or("?".into(), |megabytes| format!("{megabytes:.1}")),
        );
        self.costs.clear();
        Ok(total)
    }

    /// Lets all settle, and returns each save's holdings once the clients that decode are seen to have the same.
    fn settle(mut self, saves: &Saves) -> Result<Vec<(Wallet, Inventory)>> {
        self.game.resting = true;
        // Long enough for every orb to be taken or to vanish.
        for _ in 0..40 * TICKS_PER_SECOND {
            saves.flush()?;
            self.tick()?;
        }
        let held = self.game.hunters.iter().map(|hunter| holdings(&hunter.save)).collect::<Result<Vec<_>>>()?;
        for (client, (wallet, inventory)) in self.crowd.decoders().zip(&held) {
            let (profile, shown) = client.iter::<Wallet>().next().ok_or("a client has no wallet")?;
            if shown != *wallet || client.get::<Inventory>(profile).is_none_or(|shown| shown.items != inventory.items) {
                return Err("a client's wallet or inventory differs from its save".into());
            }
        }
        Ok(held)
    }
}

fn holdings(save: &Save) -> Result<(Wallet, Inventory)> {
    Ok((Wallet::clone(&*save.get()?), Inventory::clone(&*save.get()?)))
}

/// It is known on Linux only.
fn resident_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

fn log_in(saves: &Saves, players: u32) -> Result<Vec<Save>> {
    let logins = (0..players).map(|number| saves.login(&format!("hunter{number}"))).collect();
    saves.flush()?;
    Ok(logins)
}

fn hunt(minutes: u32, players: u32) -> Result {
    let folder = tempfile::tempdir()?;
    let (path, origin) = (folder.path().join("saves.db"), SystemTime::UNIX_EPOCH + START);
    let saves = Saves::start(Sqlite::open(&path)?);
    let mut run =
        Run { game: Game::new(origin)?, crowd: Crowd::default(), ticks: 0, origin, costs: Vec::new(), bytes: 0 };
    for save in log_in(&saves, players)? {
        let client = run.crowd.connect(&mut run.game.server);
        run.game.admit(client, save)?;
    }
    println!(
        "minute  days  clusters  entities   kills  rewards  missions  dailies  weeklies     ms  p99 ms  bytes    MB"
    );
    let (process, thread, mut server) = (ProcessTime::now(), ThreadTime::now(), Duration::ZERO);
    for jump in JUMPS {
        let days = Duration::from_secs(86_400 * jump.unsigned_abs());
        run.origin = if jump < 0 { run.origin - days } else { run.origin + days };
        (0..minutes * 60 * TICKS_PER_SECOND / JUMPS.len() as u32).try_for_each(|_| run.tick())?;
        server += run.report(jump)?;
    }
    let writer = process.elapsed().saturating_sub(thread.elapsed());
    let [server, writer] = [server, writer].map(|time| (time / run.ticks).as_secs_f64() * 1e3);
    println!("{server:.2} ms a tick on the zone's thread, and {writer:.2} ms on the thread that writes saves");
    let held = run.settle(&saves)?;
    drop(saves);
    let reopened = Saves::manual(Sqlite::open(&path)?);
    if log_in(&reopened, players)?.iter().map(holdings).collect::<Result<Vec<_>>>()? != held {
        return Err("the saves on disk differ from what the players held".into());
    }
    println!("heat was conserved, and clients, saves and the file on disk agree");
    Ok(())
}

/// The minutes and the players.
fn options() -> Option<(u32, u32)> {
    let (mut words, mut minutes, mut players) = (std::env::args_os().skip(1), 120, 200);
    while let Some(flag) = words.next() {
        match (flag.to_str()?, words.next()?.to_str()?.parse().ok()?) {
            ("--minutes", value @ 1..=100_000) => minutes = value,
            ("--players", value @ 1..=4096) => players = value,
            _ => return None,
        }
    }
    Some((minutes, players))
}

fn main() -> ExitCode {
    match options().map(|(minutes, players)| hunt(minutes, players)) {
        Some(Ok(())) => ExitCode::SUCCESS,
        Some(Err(error)) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        None => {
            eprintln!("{USAGE}");
            ExitCode::from(2)
        }
    }
}
