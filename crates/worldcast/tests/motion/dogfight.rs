//! A small game that uses all of motion at once, on a lossy link.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::time::Duration;

use worldcast::glam::{Quat, Vec2, Vec3};
use worldcast::sim::{Conditions, Sim};
use worldcast::*;

#[derive(Component, Debug, Clone, Copy, PartialEq)]
struct Ship {
    #[field(position, range = -100..=100, precision = 0.01)]
    at: Vec2,
    facing: Quat,
}

#[derive(Component)]
struct Bolt {
    #[field(position, range = -200..=200, precision = 0.01)]
    at: Vec2,
    #[field(angle)]
    heading: f32,
    age: u8,
}

#[derive(Input)]
struct Controls {
    #[field(range = -1..=1, precision = 0.01)]
    turn: f32,
    launch: bool,
    /// The direction of an instant shot.
    #[field(angle, bits = 14)]
    laser: Option<f32>,
}

impl Ship {
    fn at(x: f32, y: f32) -> Self {
        Self { at: Vec2::new(x, y), facing: Quat::IDENTITY }
    }

    fn ahead(&self) -> Vec2 {
        (self.facing * Vec3::X).truncate()
    }

    fn bolt(&self) -> Bolt {
        Bolt { at: self.at, heading: self.ahead().to_angle(), age: 0 }
    }
}

fn steer(ship: &mut Ship, controls: &Controls) {
    ship.facing *= Quat::from_rotation_z(controls.turn / 10.0);
    ship.at = (ship.at + ship.ahead() / 5.0).clamp(Vec2::splat(-100.0), Vec2::splat(100.0));
}

fn fly(bolt: &mut Bolt, _: &Controls) {
    (bolt.at, bolt.age) = (bolt.at + Vec2::from_angle(bolt.heading), bolt.age.saturating_add(1));
}

/// Runs the game's part of a tick. If the laser fired, returns whether it hit with a rewind and without.
fn serve(server: &mut Server, player: ClientId, [hero, drone]: [Entity; 2]) -> Result<Option<[bool; 2]>> {
    let (controls, seen) = (server.input::<Controls>(player), server.rewind(player)?);
    let shot = controls.as_ref().and_then(|controls| controls.laser).map(|aim| {
        let hits = |(from, to): (Ship, Ship)| Vec2::from_angle(aim).perp_dot(to.at - from.at).abs() < 0.4;
        [seen.get(drone), server.get(drone)].map(|target| seen.get(hero).zip(target).is_some_and(hits))
    });
    server.drive(hero, steer)?;
    for (entity, bolt) in server.iter::<Bolt>().collect::<Vec<_>>() {
        match bolt.age {
            ..20 => _ = server.drive(entity, fly)?,
            _ => server.despawn(entity)?,
        }
    }
    if controls.is_some_and(|controls| controls.launch) {
        let bolt = server.quantised::<Ship>(hero).expect("the hero is a ship").bolt();
        server.spawn_predicted(player, bolt)?;
    }
    // The drone weaves, and jumps to the other side now and then.
    let tick = server.last_tick();
    let side = if (tick / 100).is_multiple_of(2) { 30.0 } else { -30.0 };
    server.set(drone, Ship::at(10.0 * (tick as f32 / 10.0).sin(), side))?;
    if tick.is_multiple_of(100) {
        server.teleport(drone)?;
    }
    Ok(shot)
}

/// Runs the game's part of a frame.
fn play(client: &mut Client, [hero, drone]: [Entity; 2], given: &mut u32, launched: &mut usize) -> Result<()> {
    while client.input_due() {
        *given += 1;
        let ships = client.predicted::<Ship>(hero).zip(client.shown().get::<Ship>(drone));
        let laser = ships.filter(|_| given.is_multiple_of(7)).map(|(hero, drone)| (drone.at - hero.at).to_angle());
        let launch = ships.is_some() && given.is_multiple_of(12) && *given < 550;
        client.input(&Controls { turn: 0.7 + 0.3 * (*given as f32 / 9.0).sin(), launch, laser })?;
        if let Some(ship) = client.predicted::<Ship>(hero).filter(|_| launch) {
            client.predict_spawn(&ship.bolt())?;
            *launched += 1;
        }
    }
    Ok(())
}

fn assert_on_one_side(client: &Client, drone: Entity) {
    assert!(client.shown().get::<Ship>(drone).is_none_or(|ship| ship.at.y.abs() == 30.0));
}

#[test]
fn a_dogfight_predicts_hits_and_replays() -> Result<(), Box<dyn std::error::Error>> {
    let types = Schema::builder().component::<Ship>().component::<Bolt>().input::<Controls>();
    let schema = types.component::<Teleports>().component::<Predicted>().build()?;
    let (mut server, mut client) = (Server::new(schema.clone()), Client::new(schema.clone()));
    server.keep_history(Duration::from_millis(500))?;
    let ships @ [hero, drone] = [server.spawn(Ship::at(0.0, 0.0))?, server.spawn(Ship::at(0.0, 30.0))?];
    client.interpolate(Interpolation::default());
    client.predict(steer);
    client.predict(fly);
    client.record()?;

    let mut sim = Sim::new(server, 1);
    let link = Conditions::default().delay(Duration::from_millis(50)).jitter(Duration::from_millis(20)).loss(0.05);
    let player = sim.join(client, link);
    let id = sim.id(player);
    sim.server().set_owner(hero, id)?;
    sim.server().set_viewpoints(id, [Viewpoint::entity(hero, 150.0)])?;

    let (mut given, mut launched, mut shots, mut truth) = (0, 0, Vec::new(), BTreeMap::new());
    for _ in 0..600 {
        shots.extend(serve(sim.server(), id, ships)?);
        let tick = sim.step_frames(144.0, |_, client| {
            play(client, ships, &mut given, &mut launched).unwrap();
            assert_on_one_side(client, drone);
        });
        truth.insert(tick, sim.server().quantised::<Ship>(hero));
    }
    let matched = sim.events(player).iter().filter(|event| matches!(event, Event::Matched(..))).count();
    let [hits, plain_hits] = [0, 1].map(|kind| shots.iter().filter(|shot| shot[kind]).count());
    assert!(launched > 40 && shots.len() > 75, "{launched} bolts, {} shots", shots.len());
    assert_eq!((matched, sim.client(player).motion_stats().rollbacks), (launched, 0));
    // A shot may miss if the packet of a jump was lost.
    assert!(hits + 3 >= shots.len() && plain_hits < hits / 3, "{hits} and {plain_hits} of {}", shots.len());

    let mut playback = Playback::open(Cursor::new(sim.client(player).finish_recording()), schema)?;
    playback.client_mut().interpolate(Interpolation::default());
    for start in [13, 3, 16, 6].map(Duration::from_secs) {
        playback.seek(start)?;
        for now in (0..100).map(|frame| start + Duration::from_millis(7) * frame) {
            playback.play_to(now);
            while playback.poll_event().is_some() {}
            playback.client_mut().begin_frame(now);
            let client = playback.client();
            let tick = client.tick_of(hero).expect("the hero is held");
            assert!((tick as f64 / 30.0 - now.as_secs_f64()).abs() < 0.5 && client.shown().contains(drone));
            assert_eq!(client.get(hero), truth[&tick]);
            assert_on_one_side(client, drone);
        }
    }
    Ok(())
}
