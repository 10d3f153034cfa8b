//! A player who predicts, alone in a level, at a round trip of 150 ms and 5% loss each way.

use std::time::Duration;

use worldcast::glam::DVec3;
use worldcast::sim::{Conditions, Sim};
use worldcast::{Client, Interpolation, Schema, Server, Viewpoint};
use worldcast_physics::{self as physics, Character, Controls, Event, Level, Levels};
use worldcast_systems::bodies::Transform;

use crate::common::{Monkey, Result};

pub const INPUTS: usize = 10_000;
const SETTLING_TICKS: usize = 90;

/// Returns its rollbacks, and how often it fell out of the level. The server then puts it back, which costs two.
pub fn play(level: &Level, start: DVec3, seed: u64) -> Result<(u64, u64)> {
    let (schema, bytes) = (physics::declare(Schema::builder()).build()?, level.to_bytes());
    let (mut client, mut sim) = (Client::new(schema.clone()), Sim::new(Server::new(schema), seed));
    client.interpolate(Interpolation::default());
    physics::predict(&mut client, &Levels::new(move |_| Ok(bytes.clone())));
    let player = sim.join(client, Conditions::default().delay(Duration::from_millis(75)).loss(0.05));
    let (id, server) = (sim.id(player), sim.server());
    physics::set_level(server, level.clone())?;
    let avatar = server.spawn((Transform::at(start), Character::default()))?;
    server.set_owner(avatar, id)?;
    server.set_viewpoints(id, [Viewpoint::entity(avatar, 100.0)])?;

    let (mut monkey, mut earlier, mut falls) = (Monkey::new(seed), 0, 0);
    for tick in 0..SETTLING_TICKS + INPUTS {
        physics::update(sim.server())?;
        if physics::events(sim.server()).contains(&Event::Fell(avatar)) {
            sim.server().set(avatar, Transform::at(start))?;
            falls += 1;
        }
        sim.step_frames(60.0, |_, client| {
            while client.input_due() {
                let controls = if tick < SETTLING_TICKS { Controls::default() } else { monkey.press() };
                client.input(&controls).expect("it is due, and within range");
            }
        });
        if tick + 1 == SETTLING_TICKS {
            earlier = sim.client(player).motion_stats().rollbacks;
        }
    }
    Ok((sim.client(player).motion_stats().rollbacks - earlier, falls))
}
