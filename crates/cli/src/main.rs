//! The `worldcast` command.

#![allow(dead_code)]

mod bench;
mod stage;
mod trace;
mod workload;

use clap::Parser;

#[derive(Parser)]
enum Command {
    Bench(bench::Args),
}

fn main() -> std::process::ExitCode {
    let Command::Bench(args) = Command::parse();
    bench::run(args)
}
