//! A predicted mover shoots at a fast target, with lag compensation, 150 ms from its server on a lossy link.
//!
//! Run it with `cargo run -p worldcast --example shooter`.

use std::time::Duration;

use worldcast::glam::Vec2;
use worldcast::sim::{Conditions, Sim};
use worldcast::{Client, Component, Entity, Input, Interpolation, Result, Schema, Server};

const SPEED: f32 = 5.0;
const TICK: f32 = 1.0 / 30.0;
const TARGET_RADIUS: f32 = 0.4;

#[derive(Component)]
struct Body {
    #[field(position, range = -100..=100, precision = 0.01)]
    at: Vec2,
}

#[derive(Input)]
struct Controls {
    #[field(range = -1..=1, precision = 0.01)]
    walk: Vec2,
    /// The direction of a shot.
    #[field(angle, bits = 14)]
    fire: Option<f32>,
}

/// Both sides run this, on the same quantised values. It stops at the edge, since a value out of range is an error.
fn walk(body: &mut Body, controls: &Controls) {
    body.at += controls.walk.clamp_length_max(1.0) * SPEED * TICK;
    body.at = body.at.clamp(Vec2::splat(-100.0), Vec2::splat(100.0));
}

fn hits(from: Vec2, aim: f32, target: Vec2) -> bool {
    let (ray, to_target) = (Vec2::from_angle(aim), target - from);
    ray.dot(to_target) > 0.0 && ray.perp_dot(to_target).abs() < TARGET_RADIUS
}

#[derive(Default)]
struct Score {
    shots: u32,
    hits: u32,
    hits_without_rewind: u32,
}

/// The game's part of a server tick.
fn serve(server: &mut Server, [hero, target]: [Entity; 2], score: &mut Score) -> Result<()> {
    let player = server.owner(hero).expect("the hero has a player");
    if let Some(Controls { fire: Some(aim), .. }) = server.input(player) {
        let seen = server.rewind(player)?;
        let [from, then, now] =
            [seen.get(hero), seen.get(target), server.get(target)].map(|body| body.map(|Body { at }| at));
        let hit =
            |target: Option<Vec2>| u32::from(from.zip(target).is_some_and(|(from, target)| hits(from, aim, target)));
        score.shots += 1;
        score.hits += hit(then);
        score.hits_without_rewind += hit(now);
    }
    server.drive(hero, walk)?;
    let seconds = server.last_tick() as f32 * TICK;
    server.set(target, Body { at: Vec2::new(12.0 * seconds.sin(), 20.0) })
}

/// The game's part of a client frame. A real one would go on to draw `client.shown().iter::<Body>()`.
fn play(client: &mut Client, [hero, target]: [Entity; 2], inputs: &mut u32) {
    while client.input_due() {
        *inputs += 1;
        let bodies = client.predicted::<Body>(hero).zip(client.shown().get::<Body>(target));
        let fire = bodies.filter(|_| inputs.is_multiple_of(15)).map(|(hero, target)| (target.at - hero.at).to_angle());
        let walk = Vec2::from_angle(*inputs as f32 / 20.0);
        client.input(&Controls { walk, fire }).expect("an input is due, and its values are in range");
    }
}

fn main() -> Result<()> {
    let schema = Schema::builder().component::<Body>().input::<Controls>().build()?;
    let mut server = Server::new(schema.clone());
    server.keep_history(Duration::from_millis(500))?;
    let (hero, target) = (server.spawn(Body { at: Vec2::ZERO })?, server.spawn(Body { at: Vec2::Y * 20.0 })?);

    let mut client = Client::new(schema);
    client.interpolate(Interpolation::default());
    client.predict(walk);

    let mut sim = Sim::new(server, 1);
    let link = Conditions::default().delay(Duration::from_millis(75)).jitter(Duration::from_millis(20)).loss(0.05);
    let player = sim.join(client, link);
    let id = sim.id(player);
    sim.server().set_owner(hero, id)?;
    sim.server().set_viewpoints(id, [worldcast::Viewpoint::entity(hero, 100.0)])?;

    let (mut score, mut inputs) = (Score::default(), 0);
    for _ in 0..30 * 60 {
        serve(sim.server(), [hero, target], &mut score)?;
        sim.step_frames(144.0, |_, client| play(client, [hero, target], &mut inputs));
    }

    let (Score { shots, hits, hits_without_rewind }, rollbacks) = (score, sim.client(player).motion_stats().rollbacks);
    println!("{hits} of {shots} shots hit; without lag compensation {hits_without_rewind} would have");
    println!("{inputs} inputs were predicted, with {rollbacks} rollbacks");
    assert!(hits == shots && hits_without_rewind < shots / 2 && rollbacks == 0);
    Ok(())
}

#[test]
fn every_shot_hits_and_nothing_rolls_back() -> Result<()> {
    main()
}
