//! `worldcast new`, `check` and `test`: the commands for writing a world.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use worldcast_script::{Fault, TestOptions, Verdict, World};

use crate::Outcome;
use crate::stage::{Stage, StageError};
use crate::terminal::{Inert, log, print};

#[derive(clap::Args)]
pub struct NewArgs {
    /// The folder to make
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Only write this version's types for editors, into a world that exists
    #[arg(long)]
    types_only: bool,
}

#[derive(clap::Args)]
pub struct CheckArgs {
    /// A world's folder, a .csv trace or a workload's name [default: the demo]
    world: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct TestArgs {
    /// A world's folder [default: the demo]
    world: Option<PathBuf>,
    /// Run only the tests whose file or name contains this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Decides which packets are lost, and every zone's random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// The world in a folder, or else the demo.
pub fn open(folder: Option<&Path>) -> Result<World, Fault> {
    folder.map_or_else(|| Ok(World::demo()), World::open)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn new(args: &NewArgs) -> Outcome {
    let folder = args.folder.display();
    if args.types_only {
        drop(World::open(&args.folder)?);
        worldcast_script::write_types(&args.folder)?;
        return Ok(print(&format!("Wrote the types for editors in {folder}"))?);
    }
    worldcast_script::create(&args.folder)?;
    Ok(print(&format!(
        "Wrote a world in {folder}. Next:\n  worldcast test {folder}\n  worldcast serve {folder}\n\
         Then edit zones/meadow.luau: saving it reloads the zone."
    ))?)
}

pub fn check(args: &CheckArgs) -> Outcome {
    if let Some(name) = args.world.as_deref().filter(|path| !path.is_dir() && !path.ends_with("world.toml")) {
        match Stage::open_at(&name.to_string_lossy(), None) {
            Ok(_) => return Ok(print("No faults")?),
            // It was probably meant to be a folder, and opening that says what is wrong.
            Err(StageError::Unknown(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let faults = match open(args.world.as_deref()) {
        Ok(world) => match world.check() {
            faults if faults.is_empty() => {
                return Ok(print(&format!("No faults in {}", count(world.zones().count(), "zone")))?);
            }
            faults => faults,
        },
        Err(fault) => vec![fault],
    };
    faults.iter().try_for_each(|fault| print_fault("", args.world.as_deref(), fault))?;
    Err(format!("the world has {}", count(faults.len(), "fault")).into())
}

/// Prints a fault with its path from the current folder, which editors and terminals can open.
fn print_fault(indent: &str, world: Option<&Path>, fault: &Fault) -> std::io::Result<()> {
    let folder = world.filter(|folder| folder.join(fault.file()).is_file() && Path::new(fault.file()).is_relative());
    let folder = folder.map(|folder| folder.join("").display().to_string()).unwrap_or_default();
    format!("{folder}{fault}").lines().try_for_each(|line| print(&format!("{indent}{}", Inert(line))))
}

fn print_verdict(world: Option<&Path>, verdict: &Verdict) -> std::io::Result<()> {
    let word = if verdict.faults().is_empty() { "ok  " } else { "FAIL" };
    print(&format!("{word} {}: {}", Inert(verdict.file()), Inert(verdict.name())))?;
    let output = verdict.output().iter().filter(|_| !verdict.faults().is_empty());
    output.into_iter().try_for_each(|line| print(&format!("     | {}", Inert(&line.replace('\t', " ")))))?;
    verdict.faults().iter().try_for_each(|fault| print_fault("     ", world, fault))
}

pub fn test(args: &TestArgs) -> ExitCode {
    match run_tests(args) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => log!("error: {error}"),
    }
    ExitCode::FAILURE
}

/// Returns whether they all passed.
fn run_tests(args: &TestArgs) -> Outcome<bool> {
    let (folder, filter) = (args.world.as_deref(), args.filter.as_deref());
    let (mut passed, mut failed, mut printed) = (0, 0, Ok(()));
    open(folder)?.test(&TestOptions::default().filter(filter.unwrap_or_default()).seed(args.seed), |verdict| {
        *(if verdict.faults().is_empty() { &mut passed } else { &mut failed }) += 1;
        if printed.is_ok() {
            printed = print_verdict(folder, &verdict);
        }
    });
    printed?;
    match filter {
        _ if passed + failed > 0 => {}
        Some(filter) => return Err(format!("no test's file or name contains \"{filter}\"").into()),
        None => log!("The world has no tests: put `test.case` in a file whose name ends in .test.luau"),
    }
    print(&format!("{passed} passed, {failed} failed"))?;
    Ok(failed == 0)
}
