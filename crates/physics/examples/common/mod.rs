//! What the examples share: a level with its starts, and a player who presses keys at random.

use std::f64::consts::TAU;
use std::path::Path;

use worldcast::glam::DVec3;
use worldcast::sim::Rng;
use worldcast_physics::{Controls, Level};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The level at `path`, and the points `x,y,z` of the file beside it whose name ends in `-starts.csv`.
pub fn load(path: &Path) -> Result<(Level, Vec<DVec3>)> {
    let name = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let level = Level::load(path.parent().unwrap_or(path), &*name(path.file_name()))?;
    let list = path.with_file_name(name(path.file_stem()) + "-starts.csv");
    let text = std::fs::read_to_string(&list).map_err(|error| format!("{}: {error}", list.display()))?;
    let point = |line: &str| -> Result<DVec3> {
        let parts = line.split(',').map(|part| part.trim().parse()).collect::<std::result::Result<Vec<f64>, _>>()?;
        Ok(<[f64; 3]>::try_from(parts).map_err(|_| format!("`{line}` is not x,y,z"))?.into())
    };
    Ok((level, text.lines().skip(1).map(point).collect::<Result<_>>()?))
}

/// Holds each combination of keys for about a second, turns all the while, and jumps now and then.
pub struct Monkey {
    rng: Rng,
    controls: Controls,
    turn: f64,
}

impl Monkey {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::new(seed), controls: Controls::default(), turn: 0.0 }
    }

    pub fn press(&mut self) -> Controls {
        let Self { rng, controls, turn } = self;
        if rng.chance(1.0 / 30.0) || controls.forward == 0.0 {
            (controls.forward, controls.right) =
                ([1.0, 1.0, 1.0, -1.0, 0.3][rng.below(5) as usize], rng.below(3) as f64 - 1.0);
            (controls.yaw, controls.pitch, controls.sprint) =
                (rng.unit() * TAU, rng.unit() * 0.4 - 0.2, rng.chance(0.4));
            *turn = (rng.unit() - 0.5) * 0.08;
        }
        (controls.yaw, controls.jump, controls.fire) =
            ((controls.yaw + *turn) % TAU, rng.chance(0.03), rng.chance(1.0 / 15.0));
        *controls
    }
}
