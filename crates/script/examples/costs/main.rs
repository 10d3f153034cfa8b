//! Measures what resting things cost in each system, and how the cost of some jobs grows with their size.
//!
//! `cargo run --release -p worldcast-script --example costs`, and after `--` the names of the cases to run, if not all.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use cpu_time::ProcessTime;
use worldcast::{Client, ClientConfig, Schema};
use worldcast_host::{Host, HostConfig, Rig};
use worldcast_script::{Report, World};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const FILES: &[(&str, &[u8])] = &[
    ("world.toml", include_bytes!("world/world.toml")),
    ("main.luau", include_bytes!("world/main.luau")),
    ("rest.luau", include_bytes!("world/rest.luau")),
    ("jobs.luau", include_bytes!("world/jobs.luau")),
];
const RESTING: [&str; 7] = ["nothing", "bodies", "attachments", "riders", "safe_zones", "orbs", "waiting_children"];
const RESTING_COUNT: u32 = 100_000;
/// Each with the smaller of its two sizes.
const JOBS: [(&str, u32); 6] = [
    ("edit_structs", 1000),
    ("attach_by_name", 500),
    ("pose_chains", 25),
    ("save_keys", 400),
    ("despawn_listed", 1000),
    ("read_list", 1000),
];
/// Long enough for things to come to rest, and for a waiting child to be logged.
const SETTLING: Duration = Duration::from_secs(15);
const RESTING_TICKS: u32 = 600;
/// A job's own tick, and the next, in which the client acknowledges it.
const JOB_TICKS: u32 = 2;
const TRIES: usize = 15;

/// A host with one player, whose name tells the script what to prepare.
struct Trial {
    rig: Rig,
    /// The processor's time when the script said that its job begins.
    began: Rc<Cell<Option<ProcessTime>>>,
}

impl Trial {
    fn new(case: &str, size: u32) -> Result<Self> {
        let began = Rc::<Cell<_>>::default();
        let heard = began.clone();
        let world = World::embedded(FILES)?.on_report(move |report| match &report {
            Report::Print { line, .. } if line == "begin" => heard.set(Some(ProcessTime::now())),
            Report::Print { .. } => {}
            _ => panic!("{report}"),
        });
        let mut rig = Rig::new(Host::new(Duration::ZERO, world, HostConfig::default())?, 1);
        let name = format!("{case} {size}");
        rig.join_local(Client::with_config(Schema::default(), ClientConfig::default().name(&name))?);
        Ok(Self { rig, began })
    }

    fn step(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| self.rig.step_with(|_, _, _| {}));
    }
}

fn rest(kind: &str) -> Result<Duration> {
    let mut trial = Trial::new(kind, RESTING_COUNT)?;
    while trial.rig.now() < SETTLING {
        trial.step(1);
    }
    let began = ProcessTime::now();
    trial.step(RESTING_TICKS);
    let time = began.elapsed() / RESTING_TICKS;
    let entities: usize = trial.rig.host().zones().map(|zone| zone.server().entity_count()).sum();
    if entities < RESTING_COUNT as usize && kind != "nothing" {
        return Err(format!("only {entities} entities are left of the {kind}").into());
    }
    Ok(time)
}

fn run_job(job: &str, size: u32) -> Result<Duration> {
    let mut trial = Trial::new(job, size)?;
    while trial.rig.now() < SETTLING {
        trial.step(1);
        if let Some(began) = trial.began.get() {
            trial.step(JOB_TICKS - 1);
            return Ok(began.elapsed());
        }
    }
    Err(format!("`{job}` never began").into())
}

fn median_ms(job: &str, size: u32) -> Result<f64> {
    let mut times = (0..TRIES).map(|_| run_job(job, size)).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[TRIES / 2].as_secs_f64() * 1e3)
}

fn main() -> Result {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    let cases: Vec<_> = RESTING.into_iter().chain(JOBS.map(|job| job.0)).collect();
    if let Some(stray) = chosen.iter().find(|name| !cases.contains(&name.as_str())) {
        return Err(format!("there is no case `{stray}`: choose from {}", cases.join(", ")).into());
    }
    let is_chosen = |case: &str| chosen.is_empty() || chosen.iter().any(|name| name == case);
    for kind in RESTING.into_iter().filter(|kind| is_chosen(kind)) {
        println!("{kind:18}{RESTING_COUNT} at rest: {:.3} ms a tick", rest(kind)?.as_secs_f64() * 1e3);
    }
    for (job, size) in JOBS.into_iter().filter(|job| is_chosen(job.0)) {
        let (small, large) = (median_ms(job, size)?, median_ms(job, size * 10)?);
        println!("{job:18}{small:.2} ms for {size}, {large:.2} ms for {}: {:.1} times", size * 10, large / small);
    }
    Ok(())
}
