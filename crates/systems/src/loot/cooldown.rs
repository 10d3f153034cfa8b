//! Cooldowns: when a player may next have a drop.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use worldcast::Component;

use super::{MAX_COOLDOWNS, Result};
use crate::calendar::Rollover;
use crate::saves;

/// Ended cooldowns are kept until there are this many, so that a clock set back finds them still running.
const KEPT: usize = 256;

/// A player's cooldowns.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cooldowns {
    /// When each ends, in seconds since 1970. One that is tied to a source is under `cooldown/source`.
    pub until: BTreeMap<String, i64>,
}

impl Cooldowns {
    pub(super) fn is_running(&self, key: &str, now: i64) -> bool {
        self.until.get(key).is_some_and(|&until| now < until)
    }

    pub(super) fn start(&mut self, started: Self, now: i64) -> Result<()> {
        if self.until.len() >= KEPT {
            self.until.retain(|_, until| now < *until);
        }
        self.until.extend(started.until);
        if self.until.len() > MAX_COOLDOWNS {
            return Err(saves::Error::Limit("running cooldowns", MAX_COOLDOWNS).into());
        }
        Ok(())
    }
}

/// A checked cooldown.
#[derive(Debug)]
pub(super) struct Cooldown {
    pub length: Length,
    pub per_source: bool,
}

#[derive(Debug)]
pub(super) enum Length {
    Seconds(u32),
    Until(Rollover),
}

impl Cooldown {
    pub fn key(&self, name: &str, source: &str) -> String {
        if self.per_source { format!("{name}/{source}") } else { name.into() }
    }

    /// When it ends if it starts `now`.
    pub fn end(&self, now: i64) -> i64 {
        match &self.length {
            Length::Seconds(seconds) => now + i64::from(*seconds),
            Length::Until(rollover) => rollover.period(now).end,
        }
    }
}
