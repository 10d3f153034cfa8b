//! Tries a level: `cargo run --release -p worldcast-physics --example roam -- LEVEL [STEPS]`.
//!
//! From each start, a player predicts over a poor link, a character runs with random inputs, and a car for a tenth as
//! long. Then agents walk between each two starts. It fails at a rollback, or if a mover passes through a triangle, a
//! character gets stuck, or an agent does not get there.

mod checks;
#[path = "../common/mod.rs"]
mod common;
mod prediction;

use std::time::Instant;

use self::common::Result;

fn main() -> Result {
    let mut arguments = std::env::args().skip(1);
    let (level, starts) = common::load(arguments.next().ok_or("usage: roam LEVEL [STEPS]")?.as_ref())?;
    let (steps, mut faults) = (arguments.next().map_or(Ok(1_000_000), |steps| steps.parse())?, 0);
    for (seed, &start) in (0..).zip(&starts) {
        let (rollbacks, falls) = prediction::play(&level, start, seed)?;
        println!(
            "a player from {start}: {rollbacks} rollbacks in {} inputs, fell out {falls} times",
            prediction::INPUTS
        );
        faults += rollbacks.saturating_sub(2 * falls) as usize;
        for (name, steps, is_car) in [("character", steps, false), ("car", steps / 10, true)] {
            let checks::Roamed { distance, falls, crossings, overlaps, stuck } =
                checks::roam(&level, start, steps, seed, is_car)?;
            println!("{name} from {start}: {steps} steps, {:.0} km, fell out {falls} times", distance / 1000.0);
            for (what, places) in [
                ("passed through a triangle", &crossings),
                ("was deep in a triangle", &overlaps),
                ("was stuck", &stuck),
            ] {
                places.first().inspect(|first| println!("  {what} {} times, first at {first:.2}", places.len()));
            }
            // A car cannot jump, so a pit holds it.
            faults += crossings.len() + overlaps.len() + if is_car { 0 } else { stuck.len() };
        }
    }
    for (name, together) in [("one at a time", false), ("all at once", true)] {
        let began = Instant::now();
        let checks::Crossed { polygons, connected, lost, slowest } = checks::cross(&level, &starts, together)?;
        let (pairs, arrived) = (starts.len() * (starts.len() - 1), connected - lost.len());
        println!(
            "agents, {name}: {polygons} polygons connect {connected} of {pairs} pairs of starts, and {arrived} got there"
        );
        println!("  the slowest took {slowest:.2} times as long as its path; this ran for {:.1?}", began.elapsed());
        lost.iter().for_each(|[at, end]| println!("  one that was going to {end:.2} ended at {at:.2}"));
        faults += lost.len();
    }
    if faults == 0 { Ok(()) } else { Err(format!("{faults} faults").into()) }
}
