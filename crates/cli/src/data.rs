//! Where saves are kept, and `worldcast migrate`, which moves them.

use std::path::{Path, PathBuf};

use worldcast_cluster::Postgres;
use worldcast_systems::saves::{Saves, Sqlite};

use crate::exit::wrong_usage;
use crate::health::Health;
use crate::{Outcome, terminal};

#[derive(clap::Args)]
pub struct MigrateArgs {
    /// The SQLite file that `serve --data` wrote. Stop that server first
    #[arg(value_name = "PATH")]
    from: PathBuf,
    /// The database, such as postgres://user:password@host/database
    #[arg(value_name = "URL")]
    to: String,
}

pub fn is_postgres(data: &str) -> bool {
    ["postgres://", "postgresql://"].iter().any(|scheme| data.trim().starts_with(scheme))
}

/// The database that [`Sqlite::open`] would open, given a file or a folder.
pub fn sqlite_file(path: &Path) -> PathBuf {
    let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
    if is_folder { path.join("saves.db") } else { path.into() }
}

/// The saves that `--data` names, and where they are in words. A URL may hold a password, so none is repeated.
pub fn open(data: &str, health: &Health) -> Outcome<(Saves, String)> {
    if is_postgres(data) {
        let store = Postgres::connect(data)?;
        let place = store.to_string();
        Ok((Saves::start(health.watch(store)?), place))
    } else if ["://", "password=", "postgres:", "postgresql:"].iter().any(|mark| data.contains(mark)) {
        Err("--data takes a file's path or a postgres:// URL".into())
    } else {
        Ok((Saves::start(Sqlite::open(data)?), data.into()))
    }
}

pub fn migrate(MigrateArgs { from, to }: &MigrateArgs) -> Outcome {
    if from.to_string_lossy().contains("://") || !is_postgres(to) {
        return wrong_usage("give the SQLite file first, and then a postgres:// URL");
    }
    let file = sqlite_file(from);
    // Opening would make an empty one.
    if !file.exists() {
        return Err(format!("there are no saves at {}", file.display()).into());
    }
    let (mut source, mut target) = (Sqlite::open(&file)?, Postgres::connect(to)?);
    let players = target.import(&mut source)?;
    terminal::print(&format!(
        "Copied the saves of {players} player{} to {target}",
        if players == 1 { "" } else { "s" }
    ))?;
    Ok(())
}
