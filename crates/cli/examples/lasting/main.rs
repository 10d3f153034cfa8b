//! Measures what persistent entities add to a tick, how long their zone takes to open, and reads of a large board.
//!
//! `cargo run --release -p worldcast-cli --example lasting -- DATA`, with a new SQLite file or an empty PostgreSQL database.

use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use worldcast::sim::Rng;
use worldcast_cluster::Postgres;
use worldcast_host::{Host, HostConfig};
use worldcast_script::World;
use worldcast_systems::saves::{self, Pending, Saves, Sqlite};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type Files = &'static [(&'static str, &'static [u8])];

const SCRIPT: (&str, &[u8]) = ("zones/estate.luau", include_bytes!("estate.luau"));
const PASSING: Files = &[("world.toml", b"[zones.estate]\nsettings = { persist = false }"), SCRIPT];
const LASTING: Files = &[("world.toml", b"[zones.estate]\nsettings = { persist = true }"), SCRIPT];
/// As in the script.
const ENTITIES: usize = 100_000;
/// Enough for the script to build, and for that to be stored.
const BUILDING_TICKS: usize = 210;
const TICKS: usize = 600;
const OPENINGS: usize = 5;
const SCORES: u64 = 1_000_000;
const READS: usize = 1000;

fn open_saves(data: &str) -> Result<Saves> {
    Ok(if data.contains("://") { Saves::start(Postgres::connect(data)?) } else { Saves::start(Sqlite::open(data)?) })
}

fn open_host(files: Files, saves: &Saves) -> Result<Host> {
    let world = World::embedded(files)?.on_report(|report| panic!("{report}"));
    Ok(Host::new(Duration::ZERO, world, HostConfig::default().saves(saves.clone()))?)
}

fn check_entities(host: &Host) -> Result {
    match host.zones().map(|zone| zone.server().entity_count()).sum() {
        ENTITIES => Ok(()),
        count => Err(format!("the zone has {count} entities").into()),
    }
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort();
    let ms = |share: f64| times[((times.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e3;
    let mean = times.iter().sum::<Duration>().as_secs_f64() * 1e3 / times.len() as f64;
    println!("{what:32} mean {mean:.3} ms, median {:.3}, p99 {:.3}, most {:.3}", ms(0.5), ms(0.99), ms(1.0));
}

/// Ticks in real time, beside the saves' thread.
fn run_ticks(what: &str, files: Files, saves: &Saves) -> Result {
    let (mut host, start) = (open_host(files, saves)?, Instant::now());
    let mut tick = || {
        let due = host.next_tick();
        std::thread::sleep(due.saturating_sub(start.elapsed()));
        let began = Instant::now();
        host.tick(due);
        began.elapsed()
    };
    (0..BUILDING_TICKS).for_each(|_| _ = tick());
    saves.flush()?;
    let (process, thread) = (ProcessTime::now(), ThreadTime::now());
    report(what, (0..TICKS).map(|_| tick()).collect());
    let elsewhere = process.elapsed().saturating_sub(thread.elapsed()) / TICKS as u32;
    println!("{:32} {:.3} ms a tick on other threads", "", elsewhere.as_secs_f64() * 1e3);
    check_entities(&host)?;
    host.shut_down("the benchmark is over");
    Ok(saves.flush()?)
}

/// From opening the store to the end of `on_start`.
fn time_opening(data: &str) -> Result<Duration> {
    let began = Instant::now();
    let host = open_host(LASTING, &open_saves(data)?)?;
    let time = began.elapsed();
    check_entities(&host).map(|()| time)
}

/// From asking until a thread that keeps looking has the answer.
fn time_read<T>(ask: impl FnOnce() -> saves::Result<Pending<T>>, is_right: impl Fn(T) -> bool) -> Result<Duration> {
    let began = Instant::now();
    let mut read = ask()?;
    loop {
        match read.take().transpose()?.map(&is_right) {
            None => std::thread::sleep(Duration::from_micros(50)),
            Some(true) => return Ok(began.elapsed()),
            Some(false) => return Err("the board's answer is wrong".into()),
        }
    }
}

fn run_board(saves: &Saves) -> Result {
    // The scores are a shuffle of 0 to 999,999, so each name's rank is known.
    let (board, score_of, began) = (saves.board("benchmark")?, |number: u64| number * 611_953 % SCORES, Instant::now());
    for number in 0..SCORES {
        board.submit(&format!("player{number}"), score_of(number) as f64)?;
        (number % 10_000 == 9999).then(|| saves.flush()).transpose()?;
    }
    println!("{:32} {:.0} a second", "scores submitted", SCORES as f64 / began.elapsed().as_secs_f64());
    let (mut rng, mut ranks, mut ranges) = (Rng::new(1), Vec::new(), Vec::new());
    for number in (0..READS).map(|_| rng.below(SCORES)) {
        let (name, rank) = (format!("player{number}"), SCORES - score_of(number));
        ranks.push(time_read(|| board.standing(&name), |found| found.is_some_and(|found| found.rank == rank))?);
        ranges
            .push(time_read(|| board.range(rank, 10), |found| found.first().is_some_and(|first| first.name == name))?);
    }
    report("one player's rank", ranks);
    report("ten entries from any rank", ranges);
    Ok(())
}

fn main() -> Result {
    let data =
        std::env::args().nth(1).ok_or("give it a new SQLite file, or the URL of an empty PostgreSQL database")?;
    run_ticks("a tick, with no persistence", PASSING, &open_saves(&data)?)?;
    run_ticks("a tick, with persistence", LASTING, &open_saves(&data)?)?;
    report("opening the zone", (0..OPENINGS).map(|_| time_opening(&data)).collect::<Result<_>>()?);
    run_board(&open_saves(&data)?)
}
