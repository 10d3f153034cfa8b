//! Loot.

mod bad_data;
mod cooldowns;
mod drops;
mod durability;
pub mod fixture;
mod kinds;
mod orbs;
mod tables;
mod upgrade;

use serde_json::{Value, json};
use worldcast::Call;
use worldcast::glam::Vec3;
use worldcast_systems::loot::*;

use self::fixture::*;
