//! The demo's hangar, flight and town, as a client that follows the demo's README meets them.

use std::fs;
use std::time::Duration;

use worldcast::glam::DVec3;
use worldcast::sim::{Conditions, Rng};
use worldcast::{Client, ClientConfig, Component, Input, Outgoing, Schema, Step, Tick, Value};
use worldcast_host::{Host, HostConfig, Rig, Seat};
use worldcast_physics::{Car, Controls, Levels};
use worldcast_script::World;
use worldcast_systems::bodies::{Body, Forces, Transform};

use crate::fixture::{Folder, Running};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../worlds/demo");

#[derive(Input)]
struct Fly {
    throttle: i32,
    pitch: i32,
    yaw: i32,
    roll: i32,
}

#[derive(Component)]
struct Ship {
    thrust: f64,
    torque: f64,
    drag: f64,
    angular_drag: f64,
}

fn fly(step: &mut Step) -> Option<()> {
    let (fly, ship) = (step.input().get::<Fly>()?, step.get::<Ship>()?);
    let (mut body, mut transform) = (step.get::<Body>()?, step.get::<Transform>()?);
    let turn = DVec3::from([fly.pitch, fly.yaw, fly.roll].map(f64::from));
    if fly.throttle == 0 && body.velocity.length() < 0.6 {
        body.velocity = DVec3::ZERO;
    }
    if turn == DVec3::ZERO && body.angular_velocity.length() < 0.01 {
        body.angular_velocity = DVec3::ZERO;
    }
    let (thrust, torque) = (DVec3::NEG_Z * f64::from(fly.throttle) * ship.thrust, turn * ship.torque);
    let forces = Forces { thrust, torque, drag: ship.drag, angular_drag: ship.angular_drag, ..Forces::default() };
    body.advance(&mut transform, &forces, 1.0 / 30.0);
    step.set(&body).and(step.set(&transform)).ok()
}

struct Playing {
    rig: Rig,
    seat: Seat,
}

impl Playing {
    fn new(zone: &str) -> Self {
        let mut client = Client::with_config(Schema::default(), ClientConfig::default().zone(zone)).unwrap();
        worldcast_physics::predict(&mut client, &Levels::in_folder(FOLDER));
        client.predict_with(&["Transform", "Body", "Ship"], |step| _ = fly(step));
        let mut rig = Rig::new(Host::new(Duration::ZERO, World::demo(), HostConfig::default()).unwrap(), 1);
        let seat = rig.join(client, Conditions::default().delay(Duration::from_millis(50)));
        assert!(rig.run_until(Duration::from_secs(5), |rig| rig.client(seat).is_synced()));
        Self { rig, seat }
    }

    fn tick(&self) -> Tick {
        self.rig.locate(self.seat).unwrap().0.server().last_tick()
    }

    /// Gives random inputs, each for ten ticks, and returns the rollbacks after the first hundred ticks.
    fn rollbacks<I: Input>(&mut self, choose: impl Fn(&mut dyn FnMut(i32) -> i32) -> I) -> u64 {
        let (mut rng, mut before) = (Rng::new(7), 0);
        for turn in 0..100 {
            let input = choose(&mut |most| rng.below(2 * most as u64 + 1) as i32 - most).to_value();
            for _ in 0..10 {
                self.rig.client_mut(self.seat).dynamic_input(I::NAME, input.clone()).unwrap();
                let tick = self.tick();
                while self.tick() == tick {
                    self.rig.step();
                }
            }
            if turn == 9 {
                before = self.rig.client(self.seat).motion_stats().rollbacks;
            }
        }
        let client = self.rig.client(self.seat);
        let mut owned = client.entities().filter_map(|entity| client.predicted::<Transform>(entity));
        assert!(owned.next().is_some_and(|predicted| predicted.position.length() > 5.0), "nothing was predicted");
        client.motion_stats().rollbacks - before
    }
}

fn stick(draw: &mut dyn FnMut(i32) -> i32) -> Controls {
    let mut controls = Controls::default();
    [controls.forward, controls.right, controls.yaw] = [100, 100, 300].map(|most| f64::from(draw(most)) / 100.0);
    controls
}

#[test]
fn walking_and_driving_are_predicted_without_a_rollback() {
    assert_eq!(Playing::new("town").rollbacks(stick), 0);
    let mut driver = Playing::new("town");
    let client = driver.rig.client_mut(driver.seat);
    let is_near = |truck| client.get::<Transform>(truck).is_some_and(|at| at.position.length() < 6.0);
    let truck = client.iter::<Car>().map(|found| found.0).find(|&truck| is_near(truck)).unwrap();
    client.call(Outgoing::new("Board", Value::record([])).on(truck)).unwrap();
    assert_eq!(driver.rollbacks(stick), 0);
    assert!(driver.rig.client(driver.seat).predicted::<Car>(truck).is_some());
}

#[test]
fn the_documented_step_predicts_flight_without_a_rollback() {
    let levers =
        |draw: &mut dyn FnMut(i32) -> i32| Fly { throttle: draw(1), pitch: draw(1), yaw: draw(1), roll: draw(1) };
    assert_eq!(Playing::new("flight").rollbacks(levers), 0);
}

#[test]
fn editing_the_script_changes_the_list_of_ships_for_players_in_the_hangar() {
    let read = |name| fs::read_to_string(format!("{FOLDER}/{name}")).unwrap();
    let folder = Folder::new(&[("world.toml", "[zones.hangar]")]);
    ["zones/hangar.luau", "lib/fleet.luau", "lib/travel.luau"]
        .into_iter()
        .for_each(|name| folder.write(name, read(name)));
    let mut world = Running::new(&folder);
    let seats = ["Ann", "Bo"].map(|name| world.join(name, "hangar"));
    let lists = |world: &Running, ship: &str| seats.map(|seat| world.read(seat, "Name", "text").contains(&ship.into()));
    assert_eq!((lists(&world, "Destroyer"), lists(&world, "Frigate")), ([true; 2], [false; 2]));
    folder.write("lib/fleet.luau", read("lib/fleet.luau").replace("Destroyer", "Frigate"));
    world.run(3);
    assert_eq!((lists(&world, "Destroyer"), lists(&world, "Frigate")), ([false; 2], [true; 2]));
}
