//! Seeded random runs of one host or many, with a scripted world, many players, bad links and a store that fails.
//!
//! The [run](run) plays the players and the operator. The script in `world/` prints what it does, and the
//! [model](model) holds that, what clients are told and what the store commits against the rules.
//!
//! The [economy] is a second kind of run, on SQLite, in which goods only change hands.
//!
//! `WORLDCAST_SEEDS=7` replays one seed, and `WORLDCAST_SEEDS=0..10000` runs a range. With `WORLDCAST_LOG=1` it prints
//! each action and each entry of the journal.

mod actions;
mod cluster;
mod economy;
mod fleet;
mod folder;
mod journal;
mod model;
mod network;
mod plan;
mod players;
mod run;
mod store;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::model::Findings;
use crate::plan::Layout;

const DEFAULT_SEEDS: Range<u64> = 0..40;

/// What a batch of seeds must have come across, for its passing to mean anything.
const RARE_PATHS: &[&str] = &[
    "a guest",
    "a second login",
    "a second login from an instance",
    "a return to an instance after a second login",
    "a logout",
    "an `on_leave` that fails",
    "many who leave at once",
    "a resume",
    "a time-out",
    "a kick",
    "a group that moves",
    "a group that a member has left",
    "a member who goes ahead to its group's zone",
    "a group that passes over a logout",
    "a journey to a full zone",
    "a message that comes back",
    "a message during a shutdown",
    "a reload that keeps the entities",
    "a reload that restarts the zone",
    "a crash",
    "a write that a crash loses",
    "a commit that was reported as failed",
    "a commit function",
    "a pick-up",
    "a sale",
    "a full bag",
    "an item that has its effect",
    "a callback that fails before it saves",
    "a callback that fails after it saves",
    "a reward in a zone without its handler",
    "a reward whose handler fails",
    "a rider whose vehicle ends",
    "a dialog that is confirmed",
    "a dialog that is refused",
    "a dialog that times out",
    "a dialog that is replaced",
    "a dialog that is deserted",
    "a dialog that is cancelled",
    "a request whose handler fails",
    "slow runs that fill a tick",
    "a runaway that is switched off",
    "a runaway that is never switched off",
];

/// What only a batch of a thousand is sure to come across.
const RAREST_PATHS: &[&str] = &["a crash between a use and its effect", "a used item that returns to the bag"];

/// What a thousand seeds come across only with one host. Many hosts open a copy of a full zone.
const PATHS_OF_ONE_HOST: &[&str] = &["a login to a full zone"];

/// What a batch with many hosts must have come across too.
const PATHS_BETWEEN_HOSTS: &[&str] = &[
    "a journey to another host",
    "a group that moves to another host",
    "a guest who moves to another host",
    "a journey that a failing store holds back",
    "a message from another host",
    "a message that comes back from a host that has ended",
    "a second login on another host",
    "a copy of a full zone",
    "a player who is handed over",
    "a host that crashes alone",
    "a client that turns to a fallback",
    "a player who outlives its host",
    "an instance that outlives its host",
];

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("WORLDCAST_SEEDS") else { return DEFAULT_SEEDS };
    let number = |text: &str| text.parse::<u64>().expect("WORLDCAST_SEEDS is a number or FIRST..END");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(first, end)| number(first)..number(end))
}

fn catching_panics(play: impl FnOnce() -> Findings) -> Findings {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(play)).unwrap_or_else(|_| Findings {
        broken: BTreeMap::from([("nothing panics", "see the message above".into())]),
        reached: BTreeMap::new(),
    })
}

#[test]
fn the_host_and_the_systems_keep_their_promises_on_one_thread() {
    play_layout(Layout::OneThread);
}

#[test]
fn the_host_and_the_systems_keep_their_promises_on_many_threads() {
    play_layout(Layout::Threads);
}

#[test]
fn the_host_and_the_systems_keep_their_promises_on_many_hosts() {
    play_layout(Layout::Hosts);
}

#[test]
fn rare_meetings_between_hosts_keep_the_promises_too() {
    let stories = [
        (1047, "a client is redirected with only part of a welcome"),
        (5955, "a reload leaves of a group only a player who is already on the same journey"),
        (6286, "a member of a party reconnects while it loads"),
    ];
    for (seed, story) in stories {
        let broken = run::play(seed, Layout::Hosts).broken;
        assert!(broken.is_empty(), "{story}: {broken:?}");
    }
}

#[test]
fn the_economy_conserves_every_item_and_coin() {
    let is_batch = seeds() == DEFAULT_SEEDS || seeds().count() >= 1000;
    play_every_seed(economy::play, if is_batch { economy::rare_paths(seeds().count()) } else { Vec::new() });
}

fn play_layout(layout: Layout) {
    let of_layout = if layout == Layout::Hosts { PATHS_BETWEEN_HOSTS } else { PATHS_OF_ONE_HOST };
    let of_threads: &[_] = if layout == Layout::Threads { &["a party that comes back from the lounge"] } else { &[] };
    let expected = match seeds().count() {
        1000.. => [RARE_PATHS, RAREST_PATHS, of_layout, of_threads].concat(),
        _ if seeds() == DEFAULT_SEEDS && layout == Layout::Hosts => [RARE_PATHS, of_layout].concat(),
        _ if seeds() == DEFAULT_SEEDS => [RARE_PATHS, of_threads].concat(),
        _ => Vec::new(),
    };
    play_every_seed(|seed| run::play(seed, layout), expected);
}

/// It also fails unless the seeds come across all the `expected` paths.
fn play_every_seed(play: impl Fn(u64) -> Findings, expected: Vec<&str>) {
    let mut reached = BTreeMap::<&str, u64>::new();
    let mut seeds_by_rule = BTreeMap::<&str, Vec<u64>>::new();
    let mut failures = 0;
    for seed in seeds() {
        let findings = catching_panics(|| play(seed));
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
    let missed: Vec<_> = expected.into_iter().filter(|path| !reached.contains_key(path)).collect();
    assert!(missed.is_empty(), "no run came across {missed:?}");
}
