//! The `worldcast` command.

mod bench;
mod bots;
mod data;
mod logs;
mod options;
mod replay;
mod roll;
mod serve;
mod settings;
#[allow(dead_code, reason = "some accessors serve only tests")]
mod stage;
mod swarm;
mod tape;
mod terminal;
mod tokens;
#[allow(dead_code, reason = "some accessors serve only tests")]
mod trace;
mod types;
mod watch;
mod workload;
mod worlds;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::stage::StageError;
use crate::terminal::log;

/// The exit status that clap also gives.
const WRONG_USAGE: u8 = 2;

/// An error is printed as it is.
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Keeps every player's view of a multiplayer game world right.
#[derive(Parser)]
#[command(name = "worldcast", version)]
enum Command {
    /// Run a world for native clients and browsers
    Serve(Box<serve::Args>),
    /// Connect to a server and print what it tells a client
    Watch(watch::Args),
    /// Measure a server and real clients over a simulated link, in virtual time
    Bench(bench::Args),
    /// Load a server with real clients that verify its state checksums
    Bots(bots::Args),
    /// Mint a join token
    Token(tokens::Args),
    /// Write a small world that runs, with one test
    New(worlds::NewArgs),
    /// Load a world and report its faults with file and line
    Check(worlds::CheckArgs),
    /// Run a world's *.test.luau with simulated players in virtual time
    Test(worlds::TestArgs),
    /// Print TypeScript or Rust types for a world's schema
    Types(types::Args),
    /// Roll a loot table and print its distribution
    Roll(roll::Args),
    /// Copy the saves in an SQLite file into PostgreSQL
    Migrate(data::MigrateArgs),
    /// Print a recording as `watch` printed it
    Replay(replay::Args),
}

fn main() -> ExitCode {
    let command = match settings::parse(Command::command()) {
        Ok(matches) => Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()),
        Err(error) => {
            log!("error: {error}");
            return WRONG_USAGE.into();
        }
    };
    let outcome = match command {
        Command::Serve(args) => serve::run(&args),
        Command::Watch(args) => watch::run(&args),
        Command::Bench(args) if args.world == swarm::NAME => return swarm::run(&args),
        Command::Bench(args) => return bench::run(args),
        Command::Replay(args) => replay::run(&args),
        Command::Bots(args) => bots::run(&args),
        Command::Token(args) => tokens::run(&args),
        Command::New(args) => worlds::new(&args),
        Command::Types(args) => types::run(&args),
        Command::Check(args) => worlds::check(&args),
        Command::Test(args) => return worlds::test(&args),
        Command::Roll(args) => roll::run(&args),
        Command::Migrate(args) => data::migrate(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log!("error: {error}");
            if matches!(error.downcast_ref(), Some(StageError::Unknown(_))) {
                WRONG_USAGE.into()
            } else {
                ExitCode::FAILURE
            }
        }
    }
}
