//! What a designer writes to populate an area.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{MAX_ENTRIES, Member, group};
use crate::Fault;
use crate::settings::{self, Checked, MAX_DISTANCE, count, distance, each, point, require, seconds, within};

/// A rectangle of ground and what lives on it. Times are in seconds, and the default distances suit metres.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Area {
    /// The corner with the lowest coordinates. Clusters land at its height, unless they are
    /// [on floors](super::Population::on_floors).
    pub min: [f32; 3],
    /// The opposite corner. If it is higher, only the floors between the two count.
    pub max: [f32; 3],
    /// Heat for each square unit of walkable ground. The default, 0.1, is a cluster for every 1,000.
    pub density: f64,
    /// Parts with a density of their own. Where they overlap, the last counts.
    pub regions: Vec<Region>,
    /// Further heat, which starts in the pool.
    pub reserve: u32,
    /// Polygons of walkable ground. Without any, all of it is.
    pub walkable: Vec<Vec<[f32; 3]>>,
    /// Polygons that are not walkable.
    pub blocked: Vec<Vec<[f32; 3]>>,
    /// What may spawn, by name.
    pub clusters: BTreeMap<String, Cluster>,
    /// How far from a player clusters spawn, along each axis. Set it beyond the players' views, or they appear in
    /// plain sight. The default is 60, and in a script it follows the zone's view.
    pub horizon: f32,
    /// How far a player moves before new ground is checked. The default is 8.
    pub slack: f32,
    /// No member lands this near to a player, or to the path ahead of one. The default is 15.
    pub clearance: f32,
    /// How far ahead, in time, a player's velocity is followed. The default is 1.5.
    pub look_ahead: f64,
    /// The time between a cluster's taking its heat and its landing. The default is 0.5.
    pub delay: f64,
    /// How often the pool returns heat to the map. The default is 5.
    pub refill_every: f64,
    /// The share of the pool that it then returns. The default is 0.25.
    pub refill_share: f64,
    /// How often a cluster is looked at, and taken away if no player is near. The default is 30.
    pub abandon: f64,
    /// On floors, whether clusters land only where a player could walk to them.
    pub reachable: bool,
}

impl Default for Area {
    fn default() -> Self {
        Self {
            min: [0.0; 3],
            max: [0.0; 3],
            density: 0.1,
            regions: Vec::new(),
            reserve: 0,
            walkable: Vec::new(),
            blocked: Vec::new(),
            clusters: BTreeMap::new(),
            horizon: 60.0,
            slack: 8.0,
            clearance: 15.0,
            look_ahead: 1.5,
            delay: 0.5,
            refill_every: 5.0,
            refill_share: 0.25,
            abandon: 30.0,
            reachable: false,
        }
    }
}

/// A part of an [`Area`].
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Region {
    /// Its corners.
    pub polygon: Vec<[f32; 3]>,
    /// Its heat for each square unit.
    pub density: f64,
}

/// A kind of cluster: entities that spawn together.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Cluster {
    /// Who is in it.
    pub spawn: Vec<Member>,
    /// How often it is picked, against the others. The default is 1.
    pub weight: f64,
    /// The heat that it holds while it lives. The default is 100.
    pub heat: u32,
    /// How far from its centre members stand. The default is 3.
    pub spread: f32,
    /// The radius of a blackout that lasts as long as it does.
    pub blackout: Option<f32>,
}

impl Default for Cluster {
    fn default() -> Self {
        Self { spawn: Vec::new(), weight: 1.0, heat: 100, spread: group::SPREAD, blackout: None }
    }
}

pub(super) fn check_polygon(corners: &[[f32; 3]]) -> Checked {
    if !(3..=MAX_ENTRIES).contains(&corners.len()) {
        return Err(Fault::new(format!("a polygon has from 3 to {MAX_ENTRIES} corners, not {}", corners.len())));
    }
    corners.iter().try_for_each(point)
}

fn check_density(density: f64) -> Checked {
    within("density", density, 0.0..=1e6)
}

impl Area {
    pub(super) fn check(&self) -> Checked {
        point(&self.min).map_err(|fault| fault.inside("min"))?;
        point(&self.max).map_err(|fault| fault.inside("max"))?;
        check_density(self.density)?;
        each("regions", &self.regions, 0..=MAX_ENTRIES, |region| {
            check_polygon(&region.polygon).map_err(|fault| fault.inside("polygon")).and(check_density(region.density))
        })?;
        each("walkable", &self.walkable, 0..=MAX_ENTRIES, |polygon| check_polygon(polygon))?;
        each("blocked", &self.blocked, 0..=MAX_ENTRIES, |polygon| check_polygon(polygon))?;
        within("horizon", self.horizon, 0.001..=MAX_DISTANCE)?;
        within("slack", self.slack, 0.0..=self.horizon)?;
        distance("clearance", self.clearance)?;
        seconds("look_ahead", self.look_ahead).and(seconds("delay", self.delay))?;
        seconds("refill_every", self.refill_every).and(seconds("abandon", self.abandon))?;
        within("refill_share", self.refill_share, 0.001..=1.0)?;
        count("clusters", self.clusters.len(), 1..=MAX_ENTRIES)?;
        for (name, cluster) in &self.clusters {
            cluster.check(self.horizon - self.clearance).map_err(|fault| fault.inside(name).inside("clusters"))?;
        }
        settings::any_weight("clusters", self.clusters.values().map(|cluster| cluster.weight))
    }
}

impl Cluster {
    fn check(&self, room: f32) -> Checked {
        group::check(&self.spawn).and(settings::weight(self.weight))?;
        within("heat", self.heat, 1..=1_000_000)?;
        distance("spread", self.spread).and(distance("blackout", self.blackout))?;
        require(self.spread < room, "spread", "with `clearance`, it must be less than `horizon`")
    }
}
