//! What a designer writes for a spawner.

use serde::Deserialize;

use super::area::check_polygon;
use super::{MAX_ENTRIES, Member, group};
use crate::settings::{self, Checked, distance, each, point, require, seconds, within};

/// What sets a [`Spawner`] off. While it runs, nothing does.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trigger {
    /// The first tick.
    #[default]
    Start,
    /// A timer, each time that these seconds have passed.
    Every(f64),
    /// A player's coming this near to a marker, when no player was.
    Radius(f32),
    /// The [signal](super::Spawners::signal) of this name.
    Signal(String),
    /// The start of the mission of this name. It stops when nobody is on that mission.
    Mission(String),
}

/// One of a spawner's waves.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Wave {
    /// Who is in each of its groups.
    pub spawn: Vec<Member>,
    /// Seconds before it lands, from when its turn comes.
    pub delay: f64,
    /// Seconds after its landing at which the next wave's turn comes, even if this one is not destroyed.
    pub limit: Option<f64>,
}

/// Groups of entities, where they go, and when. Times are in seconds.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Spawner {
    /// What sets it off.
    pub on: Trigger,
    /// Markers. Each gets one group.
    pub at: Vec<[f32; 3]>,
    /// Instead of markers, a polygon to scatter groups in, at the height of its first corner.
    pub area: Vec<[f32; 3]>,
    /// How many groups the area gets.
    pub groups: usize,
    /// Who is in each group.
    pub spawn: Vec<Member>,
    /// Instead of `spawn`, several in turn. Each follows when all before it are destroyed.
    pub waves: Vec<Wave>,
    /// How far from its group's centre a member stands.
    pub spread: f32,
    /// Brings each destroyed group back after this long.
    pub respawn: Option<f64>,
    /// Stops it this long after it was set off.
    pub lasts: Option<f64>,
    /// How long after it ends nothing sets it off.
    pub cooldown: f64,
    /// Whether it runs only once.
    pub once: bool,
    /// A signal to give when all of it is destroyed.
    pub signal: Option<String>,
}

impl Spawner {
    /// The groups in each wave.
    pub(super) fn sites(&self) -> usize {
        self.at.len().max(self.groups)
    }

    pub(super) fn check(&self) -> Checked {
        require(self.at.is_empty() != self.area.is_empty(), "at", "give either `at` or `area`")?;
        each("at", &self.at, 0..=MAX_ENTRIES, point)?;
        if self.area.is_empty() {
            require(self.groups == 0, "groups", "is for an `area`: each marker gets one group")?;
        } else {
            check_polygon(&self.area).map_err(|fault| fault.inside("area"))?;
            within("groups", self.groups, 1..=MAX_ENTRIES)?;
        }
        require(self.spawn.is_empty() != self.waves.is_empty(), "spawn", "give either `spawn` or `waves`")?;
        if self.waves.is_empty() {
            group::check(&self.spawn)?;
        }
        each("waves", &self.waves, 0..=MAX_ENTRIES, |wave| {
            group::check(&wave.spawn).and(seconds("delay", wave.delay)).and(seconds("limit", wave.limit))
        })?;
        let ends = !self.waves.is_empty() || self.signal.is_some();
        require(self.respawn.is_none() || !ends, "respawn", "never ends, so it suits neither `waves` nor `signal`")?;
        distance("spread", self.spread)?;
        seconds("respawn", self.respawn).and(seconds("lasts", self.lasts)).and(seconds("cooldown", self.cooldown))?;
        let trigger = match &self.on {
            Trigger::Start => Ok(()),
            Trigger::Every(period) => seconds("every", *period),
            Trigger::Radius(radius) => distance("radius", *radius).and(require(
                self.area.is_empty(),
                "radius",
                "is measured from markers, so give `at`",
            )),
            Trigger::Signal(name) => settings::name("signal", name),
            Trigger::Mission(name) => settings::name("mission", name),
        };
        trigger.map_err(|fault| fault.inside("on"))
    }
}
