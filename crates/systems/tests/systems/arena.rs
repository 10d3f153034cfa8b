//! A zone on a lossy link, for the tests of population, dialogs, parties, runs and timers.

use std::time::Duration;

use serde::de::DeserializeOwned;
use worldcast::glam::Vec3;
use worldcast::sim::{Conditions, Player, Sim};
use worldcast::{Client, ClientConfig, Component, Entity, Result, Schema, Server};
use worldcast_systems::population::Spawn;
use worldcast_systems::{dialog, endless, party, timer};

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct At(#[field(position)] pub Vec3);

#[derive(Component, Debug, Clone, PartialEq)]
pub struct Mob(pub String);

pub fn schema() -> Schema {
    let schema = Schema::builder().component::<At>().component::<Mob>();
    timer::declare(party::declare(endless::declare(dialog::declare(schema)))).build().unwrap()
}

pub fn sim(seed: u64) -> Sim {
    Sim::new(Server::new(schema()), seed)
}

pub fn join(sim: &mut Sim, name: &str) -> Player {
    let link = Conditions::default().delay(Duration::from_millis(40)).jitter(Duration::from_millis(40));
    let client = Client::with_config(schema(), ClientConfig::default().name(name)).unwrap();
    sim.join(client, link.loss(0.25).duplication(0.1))
}

pub fn make(server: &mut Server, spawn: Spawn<'_>) -> Result<Entity> {
    server.spawn((At(spawn.position), Mob(spawn.prefab.into())))
}

pub fn mobs(server: &Server) -> Vec<(Entity, Vec3)> {
    let mut mobs: Vec<_> = server.iter::<Mob>().map(|(mob, _)| (mob, server.position(mob).unwrap())).collect();
    mobs.sort_by_key(|mob| mob.0);
    mobs
}

pub fn kill(server: &mut Server, dies: impl Fn(Vec3) -> bool) {
    mobs(server).into_iter().filter(|mob| dies(mob.1)).for_each(|mob| server.despawn(mob.0).unwrap());
}

/// Reads `base` with the keys of `changes` replaced.
pub fn data<T: DeserializeOwned>(mut base: serde_json::Value, changes: serde_json::Value) -> T {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(base).unwrap()
}
