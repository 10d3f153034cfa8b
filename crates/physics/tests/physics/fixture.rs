//! Levels that are drawn in code, and a zone to try them in.

use std::fmt::Write;
use std::time::Duration;

use worldcast::glam::DVec3;
use worldcast::sim::{Conditions, Player, Sim};
use worldcast::{Client, Entity, Interpolation, Schema, Server, Up, Viewpoint};
use worldcast_physics::{self as physics, Character, Controls, Event, Level, Levels, navigation};
use worldcast_systems::bodies::{self, Transform};
use worldcast_systems::{safe_zones, seats};

pub trait Apart {
    fn apart(self, other: Self) -> f64;
}

impl Apart for f64 {
    fn apart(self, other: Self) -> f64 {
        (self - other).abs()
    }
}

impl Apart for DVec3 {
    fn apart(self, other: Self) -> f64 {
        self.distance(other)
    }
}

/// The text of an OBJ file.
#[derive(Clone, Default)]
pub struct Plan {
    pub text: String,
    origin: DVec3,
}

impl Plan {
    pub fn about(origin: impl Into<DVec3>) -> Self {
        Self { origin: origin.into(), ..Self::default() }
    }

    pub fn named(mut self, name: &str) -> Self {
        writeln!(self.text, "o {name}").unwrap();
        self
    }

    pub fn face(mut self, corners: &[[f64; 3]]) -> Self {
        for DVec3 { x, y, z } in corners.iter().map(|&corner| self.origin + DVec3::from(corner)) {
            writeln!(self.text, "v {x} {y} {z}").unwrap();
        }
        let numbers: Vec<_> = (1..=corners.len()).rev().map(|back| format!("-{back}")).collect();
        writeln!(self.text, "f {}", numbers.join(" ")).unwrap();
        self
    }

    /// A square at height 0.
    pub fn floor(self, half: f64) -> Self {
        self.ramp([-half, 0.0, -half], [half, 0.0, half])
    }

    /// It rises along x.
    pub fn ramp(self, [x, y, z]: [f64; 3], [to_x, to_y, to_z]: [f64; 3]) -> Self {
        self.face(&[[x, y, z], [x, y, to_z], [to_x, to_y, to_z], [to_x, to_y, z]])
    }

    /// One with no thickness, across x.
    pub fn wall(self, x: f64, height: f64, [z, to_z]: [f64; 2]) -> Self {
        self.face(&[[x, 0.0, z], [x, height, z], [x, height, to_z], [x, 0.0, to_z]])
    }

    pub fn block(self, [x, y, z]: [f64; 3], [to_x, to_y, to_z]: [f64; 3]) -> Self {
        let around = [[x, z], [x, to_z], [to_x, to_z], [to_x, z], [x, z]];
        let side = |plan: Self, ends: &[[f64; 2]]| {
            let [[a, b], [c, d]] = [ends[0], ends[1]];
            plan.face(&[[a, y, b], [c, y, d], [c, to_y, d], [a, to_y, b]])
        };
        let sides = around.windows(2).fold(self, side).ramp([x, to_y, z], [to_x, to_y, to_z]);
        sides.face(&[[x, y, z], [to_x, y, z], [to_x, y, to_z], [x, y, to_z]])
    }

    /// A walled yard with stairs, ramps, a storey, pillars, a low roof, a wedge and slivers.
    pub fn yard(self) -> Self {
        let mut plan = self.floor(15.0);
        for side in [-15.0, 15.0] {
            plan = plan.wall(side, 9.0, [-15.0, 15.0]).block([-15.0, 0.0, side], [15.0, 9.0, side * 1.01]);
        }
        for step in (0..8).map(f64::from) {
            plan = plan.block([step * 0.5, 0.0, -15.0], [4.0, 0.4 * (step + 1.0), -11.0]);
        }
        for x in [-9.0, -6.0, -3.0] {
            plan = plan.block([x, 0.0, 2.0], [x + 1.0, 6.0, 3.0]);
        }
        plan.block([4.0, 3.0, -15.0], [15.0, 3.2, 0.0])
            .ramp([-14.0, 2.5, 8.0], [-8.0, 0.0, 12.0])
            .ramp([10.0, 0.0, 9.0], [12.0, 4.0, 14.0])
            .ramp([-12.0, 2.5, -12.0], [-6.0, 0.5, -8.0])
            .face(&[[0.0, 0.0, 8.0], [6.0, 0.0, 9.0], [6.0, 3.0, 9.0]])
            .face(&[[0.0, 0.0, 10.0], [6.0, 0.0, 9.0], [6.0, 3.0, 9.0]])
            .face(&[[-5.0, 0.2, -4.0], [3.0, 0.2, -4.0], [-1.0, 0.2002, -4.0]])
            .face(&[[1.0, 1.0, 1.0], [2.0, 2.0, 2.0], [3.0, 3.0, 3.0]])
    }

    pub fn level_at(&self, path: &str) -> Level {
        Level::read(path, |_| Ok(self.text.clone().into())).unwrap()
    }

    pub fn level(&self) -> Level {
        self.level_at("level.obj")
    }
}

pub fn schema() -> Schema {
    safe_zones::declare(seats::declare(physics::declare(Schema::builder()))).build().unwrap()
}

/// At full tilt along the ground, with y up.
pub fn towards(x: f64, z: f64) -> Controls {
    let mut controls = Controls::default();
    (controls.forward, controls.yaw) = (1.0, f64::atan2(-x, -z));
    controls
}

/// A round trip of 150 ms, which loses 5% each way.
pub fn poor_link() -> Conditions {
    Conditions::default().delay(Duration::from_millis(75)).loss(0.05)
}

pub struct Zone {
    pub sim: Sim,
    pub levels: Levels,
    /// Those of every update so far.
    pub events: Vec<Event>,
}

impl Zone {
    pub fn new(plan: Plan) -> Self {
        Self::with_up(plan, Up::Y)
    }

    pub fn with_up(plan: Plan, up: Up) -> Self {
        let mut server = Server::with_config(schema(), worldcast::ServerConfig::default().up(up)).unwrap();
        server.keep_history(Duration::from_millis(500)).unwrap();
        physics::set_level(&mut server, plan.level()).unwrap();
        navigation::wait_for_bakes(&mut server).unwrap();
        let levels = Levels::new(move |_| Ok(plan.text.clone().into()));
        Self { sim: Sim::new(server, 1), levels, events: Vec::new() }
    }

    pub fn server(&mut self) -> &mut Server {
        self.sim.server()
    }

    pub fn spawn(&mut self, at: impl Into<DVec3>, component: impl worldcast::Component) -> Entity {
        self.server().spawn((Transform::at(at.into()), component)).unwrap()
    }

    /// Returns a player who predicts, and its character.
    pub fn join(&mut self, at: impl Into<DVec3>, link: Conditions) -> (Player, Entity) {
        let mut client = Client::new(schema());
        client.interpolate(Interpolation::default());
        physics::predict(&mut client, &self.levels);
        let (player, avatar) = (self.sim.join(client, link), self.spawn(at, Character::default()));
        let id = self.sim.id(player);
        self.server().set_owner(avatar, id).unwrap();
        self.server().set_viewpoints(id, [Viewpoint::entity(avatar, 100.0)]).unwrap();
        (player, avatar)
    }

    /// One tick, after which each player who is due to give an input gives what `press` returns.
    pub fn step(&mut self, mut press: impl FnMut(Player, &Client) -> Option<Controls>) {
        seats::update(self.server()).unwrap();
        bodies::update(self.server()).unwrap();
        physics::update(self.server()).unwrap();
        self.events.extend(physics::events(self.sim.server()));
        self.sim.step_frames(60.0, |player, client| {
            while client.input_due() {
                let Some(controls) = press(player, client) else { break };
                client.input(&controls).unwrap();
            }
        });
    }

    /// Every player holds the same controls.
    pub fn hold(&mut self, controls: Controls, ticks: usize) {
        (0..ticks).for_each(|_| self.step(|_, _| Some(controls)));
    }

    pub fn run(&mut self, ticks: usize) {
        self.hold(Controls::default(), ticks);
    }

    pub fn position(&mut self, entity: Entity) -> DVec3 {
        bodies::pose(self.server(), entity).unwrap().position
    }

    pub fn rollbacks(&mut self, player: Player) -> u64 {
        self.sim.client(player).motion_stats().rollbacks
    }
}
