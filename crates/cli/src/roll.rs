//! `worldcast roll`: rolls a loot table and prints its distribution.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;
use worldcast::sim::Rng;
use worldcast_script::World;
use worldcast_systems::Fault;
use worldcast_systems::loot::{Catalog, Kind, Reward};

use crate::terminal::{Inert, print};
use crate::{Outcome, worlds};

const MAX_ROLLS: u64 = 1_000_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// A world's folder [default: the demo]
    world: Option<PathBuf>,
    /// The loot table
    #[arg(long, value_name = "NAME")]
    table: String,
    /// How many times to roll it, each for a player with no cooldown running
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(1..=MAX_ROLLS))]
    count: u64,
    /// The player's level [default: one that suits every entry]
    #[arg(long, value_name = "N")]
    level: Option<u32>,
    /// The zone whose loot to use [default: the first, by name, that has the table]
    #[arg(long, value_name = "NAME")]
    zone: Option<String>,
    /// Decides the rolls
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

/// How one sort of reward came up.
#[derive(Default)]
struct Tally {
    /// The rolls that had any.
    rolls: u64,
    last_roll: Option<u64>,
    count: u64,
    amount: u64,
}

#[derive(Default)]
struct Distribution {
    /// By kind, name and rarity.
    tallies: BTreeMap<(Kind, String, String), Tally>,
    empty: u64,
}

impl Distribution {
    fn add(&mut self, roll: u64, rewards: &[Reward]) {
        self.empty += u64::from(rewards.is_empty());
        for reward in rewards {
            let rarity = if let Reward::Item(item) = reward { item.rarity.clone() } else { String::new() };
            let tally = self.tallies.entry((reward.kind(), reward.name().into(), rarity)).or_default();
            tally.rolls += u64::from(tally.last_roll.replace(roll) != Some(roll));
            tally.count += 1;
            tally.amount = tally.amount.saturating_add(reward.amount().into());
        }
    }
}

pub fn run(args: &Args) -> Outcome {
    let catalog = catalog(&worlds::open(args.world.as_deref())?, args)?;
    let (mut distribution, mut rng) = (Distribution::default(), Rng::new(args.seed));
    for roll in 0..args.count {
        distribution.add(roll, &catalog.roll(&args.table, args.level, &mut rng)?);
    }
    Ok(if args.json { print(&to_json(args, &distribution)) } else { print_table(args, &distribution) }?)
}

fn catalog(world: &World, args: &Args) -> Outcome<Catalog> {
    let mut tables = Vec::new();
    for zone in args.zone.as_deref().map_or_else(|| world.zones().collect(), |zone| vec![zone]) {
        let catalog = world.loot(zone)?;
        if catalog.check_table(&args.table).is_ok() {
            return Ok(catalog);
        }
        tables.extend(catalog.tables().map(String::from));
    }
    tables.sort();
    tables.dedup();
    let advice = match tables.is_empty() {
        true => "No loot tables are defined: put some in `loot.define`".into(),
        false => format!("The tables are {}", Inert(&tables.join(", "))),
    };
    Err(format!("{}\n{advice}", Inert(Fault::unknown("table", &args.table, &tables).problem())).into())
}

fn to_json(args: &Args, distribution: &Distribution) -> String {
    let drops = distribution.tallies.iter().map(|((kind, name, rarity), tally)| {
        let (kind, chance) = (kind.name(), tally.rolls as f64 / args.count as f64);
        json!({ "kind": kind, "name": name, "rarity": rarity, "chance": chance, "count": tally.count, "amount": tally.amount })
    });
    let (drops, Args { table, count, seed, .. }) = (drops.collect::<Vec<_>>(), args);
    json!({ "table": table, "count": count, "seed": seed, "empty": distribution.empty, "drops": drops }).to_string()
}

fn print_table(args: &Args, distribution: &Distribution) -> std::io::Result<()> {
    let each = |number: u64| number as f64 / args.count as f64;
    print(&format!("{} rolls of {}, with seed {}\n", args.count, Inert(&args.table), args.seed))?;
    print(&format!("{:>9} {:>11} {:>12}  drop", "chance", "count", "mean amount"))?;
    for ((kind, name, rarity), tally) in &distribution.tallies {
        let rarity = if rarity.is_empty() { String::new() } else { format!(" ({rarity})") };
        let (label, mean) = (format!("{} {name}{rarity}", kind.name()), tally.amount as f64 / tally.count as f64);
        print(&format!(
            "{:>8.3}% {:>11} {mean:>12.2}  {}",
            100.0 * each(tally.rolls),
            tally.count,
            Inert(label.trim_end())
        ))?;
    }
    print(&format!("{:>8.3}% {:>11} {:>12}  nothing", 100.0 * each(distribution.empty), distribution.empty, ""))
}
