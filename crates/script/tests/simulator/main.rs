//! Seeded random runs of a host with a scripted world, many players, bad links and a store that fails.
//!
//! The [run](run) plays the players and the operator. The script in `world/` prints what it does, and the
//! [model](model) holds that, what clients are told and what the store commits against the rules.
//!
//! `WORLDCAST_SEEDS=7` replays one seed, and `WORLDCAST_SEEDS=0..10000` runs a range. With `WORLDCAST_LOG=1` it prints
//! each action and each entry of the journal.

mod actions;
mod folder;
mod journal;
mod model;
mod plan;
mod players;
mod run;
mod store;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::model::Findings;

const DEFAULT_SEEDS: Range<u64> = 0..40;

/// What a batch of seeds must have come across, for its passing to mean anything.
const RARE_PATHS: &[&str] = &[];

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("WORLDCAST_SEEDS") else { return DEFAULT_SEEDS };
    let number = |text: &str| text.parse::<u64>().expect("WORLDCAST_SEEDS is a number or FIRST..END");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(first, end)| number(first)..number(end))
}

fn play(seed: u64) -> Findings {
    std::panic::catch_unwind(|| run::play(seed)).unwrap_or_else(|_| Findings {
        broken: BTreeMap::from([("nothing panics", "see the message above".into())]),
        reached: BTreeMap::new(),
    })
}

#[test]
fn the_host_and_the_systems_keep_their_promises_for_every_seed() {
    let mut reached = BTreeMap::<&str, u64>::new();
    let mut seeds_by_rule = BTreeMap::<&str, Vec<u64>>::new();
    let mut failures = 0;
    for seed in seeds() {
        let findings = play(seed);
        for (path, count) in findings.reached {
            *reached.entry(path).or_default() += count;
        }
        if !findings.broken.is_empty() {
            println!("seed {seed} failed: replay it with WORLDCAST_SEEDS={seed} WORLDCAST_LOG=1");
            failures += 1;
        }
        for (rule, example) in findings.broken {
            println!("    {rule}: {example}");
            seeds_by_rule.entry(rule).or_default().push(seed);
        }
    }
    println!("{reached:#?}");
    for (rule, seeds) in seeds_by_rule {
        println!("{} seeds break \"{rule}\", first {:?}", seeds.len(), &seeds[..seeds.len().min(5)]);
    }
    assert!(failures == 0, "{failures} of {} seeds failed", seeds().count());
    if seeds() == DEFAULT_SEEDS || seeds().count() >= 1000 {
        let missed: Vec<_> = RARE_PATHS.iter().filter(|path| !reached.contains_key(*path)).collect();
        assert!(missed.is_empty(), "no run came across {missed:?}");
    }
}
