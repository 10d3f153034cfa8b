//! The form of what goes to stderr: lines for people, or lines of JSON for a collector.

use std::io::{self, Write};
use std::sync::OnceLock;

use serde_json::Value;

static CHOSEN: OnceLock<Args> = OnceLock::new();

#[derive(clap::Args, Clone, Copy)]
#[group(skip)]
pub struct Args {
    /// The form of the log on stderr
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: Format,
    /// The least grave lines to log
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    log_level: Level,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Format {
    Text,
    Json,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Info,
    #[value(alias = "warn")]
    Warning,
    Error,
}

impl Level {
    fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl Args {
    pub fn install(self) {
        _ = CHOSEN.set(self);
    }
}

pub fn is_json() -> bool {
    CHOSEN.get().is_some_and(|chosen| chosen.log_format == Format::Json)
}

/// Logs a line whose level is its first word, as in `error: …`.
pub fn line(text: &str) {
    let marked = |level: Level| Some((level, text.strip_prefix(level.name())?.strip_prefix(": ")?));
    let (level, message) = marked(Level::Error).or(marked(Level::Warning)).unwrap_or((Level::Info, text));
    event(level, "message", &[], message);
}

/// Logs something that a program may look for by `name`. `message` says for people what `fields` say for it.
pub fn event(level: Level, name: &str, fields: &[(&str, Value)], message: &str) {
    let line = if CHOSEN.get().is_some_and(|chosen| level < chosen.log_level) {
        return;
    } else if is_json() {
        let time = format!("{:.3}", jiff::Timestamp::now());
        let head = [("time", &*time), ("level", level.name()), ("event", name), ("message", message)];
        let head = head.map(|(key, text)| (key, Value::from(text)));
        let pairs: Vec<_> = head.iter().chain(fields).map(|(key, value)| format!("\"{key}\":{value}")).collect();
        format!("{{{}}}\n", pairs.join(","))
    } else if level == Level::Info {
        format!("{message}\n")
    } else {
        format!("{}: {message}\n", level.name())
    };
    // One write keeps the line whole beside another process's, and a closed stderr is no reason to stop.
    _ = io::stderr().write_all(line.as_bytes());
}
