//! A benchmark: `cargo run --release -p worldcast-physics --example chase -- LEVEL [PLAYERS AGENTS BODIES SECONDS RULE]`.
//!
//! Players run, jump and shoot at random, and each agent chases one of them, and then another. All of them are sent by
//! line of sight. The bodies are crates that have been dropped away from the chase, and have fallen asleep. Their rule
//! is `near`, so they enter and leave views as players run, or else `always` or `owner`, which sends them to nobody.

#[path = "../common/mod.rs"]
mod common;
mod players;

use std::path::Path;
use std::time::Duration;

use cpu_time::ThreadTime;
use worldcast::glam::DVec3;
use worldcast::sim::Rng;
use worldcast::{Entity, Relevancy, Schema, Server, Transmit, Viewpoint};
use worldcast_physics::navigation::{self, Navmesh};
use worldcast_physics::{
    self as physics, Agent, Character, Collider, Controls, Event, Filter, Level, Levels, RigidBody, Shot,
};
use worldcast_systems::bodies::{self, Transform};

use self::common::Result;
use self::players::{Audit, Player};

const VIEW: f32 = 100.0;
const WARM_UP_TICKS: u32 = 300;
/// A layer for the crates, so that the audit's rays pass through them as lines of sight do.
const CRATES: u8 = 2;

struct Game {
    server: Server,
    players: Vec<Player>,
    /// The characters, and after them the agents.
    actors: Vec<Entity>,
    /// Places all over the part of the level that the starts lead to.
    places: Vec<DVec3>,
    rng: Rng,
    hits: u64,
}

/// The server's processor time in one tick: for the game and `physics::update`, and for lines of sight and replication.
type Costs = [Duration; 2];

impl Game {
    fn new(path: &Path, players: usize) -> Result<Self> {
        let (level, starts) = common::load(path)?;
        let mut server = Server::new(physics::declare(Schema::builder()).build()?);
        server.keep_history(Duration::from_millis(400))?;
        physics::set_level(&mut server, level)?;
        navigation::wait_for_bakes(&mut server)?;
        navigation::bake(&mut server, navigation::Settings::default())?;
        let began = std::time::Instant::now();
        physics::update(&mut server)?;
        println!("the navmesh took {:.2?}", began.elapsed());
        let (levels, mut rng) = (Levels::in_folder(path.parent().unwrap_or(path)), Rng::new(1));
        let places = scatter(&navigation::navmesh(&server).ok_or("there is no navmesh")?, &starts, &mut rng);
        let round_trip = |index: usize| Duration::from_millis(20 + 180 * index as u64 / players as u64);
        let players =
            (0..players).map(|index| Player::new(&mut server, &levels, round_trip(index), index as u64)).collect();
        Ok(Self { server, players, actors: Vec::new(), places, rng, hits: 0 })
    }

    fn place(&mut self) -> Transform {
        Transform::at(self.places[self.rng.below(self.places.len() as u64) as usize])
    }

    fn prey(&mut self) -> Option<Entity> {
        self.players[self.rng.below(self.players.len() as u64) as usize].avatar
    }

    /// Every client has connected by now.
    fn populate(&mut self, agents: usize) -> Result {
        for index in 0..self.players.len() + agents {
            let place = self.place();
            let actor = self.server.spawn(place)?;
            self.server.set_relevancy(actor, physics::in_sight())?;
            self.actors.push(actor);
            if let Some(player) = self.players.get_mut(index) {
                let client = self.server.client_on(player.connection).ok_or("a client has not connected")?;
                self.server.insert(actor, Character::default())?;
                self.server.set_owner(actor, client)?;
                self.server.set_viewpoints(client, [Viewpoint::entity(actor, VIEW)])?;
                player.avatar = Some(actor);
            } else {
                let mut agent = Agent::default();
                (agent.speed, agent.target) = (4.5, self.prey());
                self.server.insert(actor, agent)?;
            }
        }
        Ok(())
    }

    /// Stacks of two, on a deck above the level. They are in every client's view, but in nobody's way.
    fn drop_crates(&mut self, level: &Level, count: usize, rule: &Relevancy) -> Result {
        let (min, max) =
            level.triangles().flatten().fold((DVec3::MAX, DVec3::MIN), |(min, max), it| (min.min(it), max.max(it)));
        let deck = min.midpoint(max).with_y(max.y + 5.0);
        self.server
            .spawn((Transform::at(deck), Collider::cuboid((max - min).with_y(1.0)).layer(CRATES).obstacle(false)))?;
        let side = count.div_ceil(2).isqrt() + 1;
        for index in 0..count {
            let shares =
                DVec3::new((index / 2 % side) as f64 + 0.5, 0.0, (index / 2 / side) as f64 + 0.5) / side as f64;
            let position = (min + (max - min) * shares).with_y(deck.y + 0.8 + 0.45 * (index % 2) as f64);
            let body = self.server.spawn((
                Transform::at(position),
                Collider::cuboid([0.4; 3]).layer(CRATES),
                RigidBody::new(5.0),
            ))?;
            self.server.set_relevancy(body, rule.clone())?;
        }
        Ok(())
    }

    fn play(&mut self) -> Result {
        for (client, avatar) in
            self.players.iter().filter_map(|player| self.server.client_on(player.connection).zip(player.avatar))
        {
            if let Some(controls) = self.server.input::<Controls>(client).filter(|controls| controls.fire) {
                let shot = physics::shoot(
                    &self.server,
                    avatar,
                    controls.aim(self.server.up()),
                    VIEW.into(),
                    &Filter::default(),
                )?;
                self.hits += u64::from(matches!(shot, Shot::Hit(hit) if hit.entity.is_some()));
            }
        }
        bodies::update(&mut self.server)?;
        physics::update(&mut self.server)?;
        for event in physics::events(&self.server) {
            match event {
                Event::Stopped(agent, _) => {
                    let target = self.prey();
                    self.server.update(agent, |agent: &mut Agent| agent.target = target)?;
                }
                Event::Fell(entity) => {
                    let place = self.place();
                    self.server.set(entity, place)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns its costs, and the bytes that it sent.
    fn tick(&mut self) -> Result<(Costs, usize)> {
        let now = self.server.tick_interval() * (self.server.last_tick() as u32 + 1);
        let arrivals = |player: &mut Player| {
            Vec::from_iter(std::iter::from_fn(|| Some((player.connection, player.up.receive(now)?))))
        };
        let (arrived, mut sent): (Vec<_>, _) = (self.players.iter_mut().flat_map(arrivals).collect(), Vec::new());
        let began = ThreadTime::now();
        arrived.iter().for_each(|(connection, (_, bytes))| self.server.handle_datagram(now, *connection, bytes));
        while self.server.poll_event().is_some() {}
        let received = began.elapsed();
        self.play()?;
        let played = began.elapsed() - received;
        self.server.tick(now);
        while let Some((connection, Transmit::Datagram(bytes))) = self.server.poll_transmit() {
            sent.push((connection, bytes.to_vec()));
        }
        let costs = [played, began.elapsed() - played];
        sent.iter().for_each(|(connection, bytes)| self.players[connection.index()].down.send(now, bytes));
        for half in 0..2 {
            self.players
                .iter_mut()
                .try_for_each(|player| player.frame(now + self.server.tick_interval() / 2 * half))?;
        }
        Ok((costs, sent.iter().map(|packet| packet.1.len()).sum()))
    }
}

/// Random places that a start leads to, spread evenly over the ground.
fn scatter(navmesh: &Navmesh, starts: &[DVec3], rng: &mut Rng) -> Vec<DVec3> {
    let mut places = Vec::new();
    for corners in navmesh.polygons() {
        let centre = corners.iter().sum::<DVec3>() / corners.len() as f64;
        if starts.iter().any(|&start| navmesh.path(start, centre).is_some_and(|path| path.is_complete)) {
            for pair in corners[1..].windows(2) {
                let area = (pair[0] - corners[0]).cross(pair[1] - corners[0]).length() / 2.0;
                let points = (0..(area + rng.unit()) as usize)
                    .map(|_| corners[0].lerp(pair[0].lerp(pair[1], rng.unit()), rng.unit().sqrt()));
                places.extend(points.filter_map(|point| navmesh.nearest(point)));
            }
        }
    }
    places
}

fn main() -> Result {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: chase LEVEL [PLAYERS AGENTS BODIES SECONDS RULE]")?;
    let [players, agents, crates, seconds] =
        [100, 500, 0, 60].map(|usual| arguments.next().map_or(Ok(usual), |it| it.parse::<usize>()));
    let rule = match arguments.next().as_deref() {
        None | Some("near") => Relevancy::near(),
        Some("always") => Relevancy::always(),
        Some("owner") => Relevancy::owner(),
        Some(other) => return Err(format!("the rule is near, always or owner, not {other}").into()),
    };
    let (mut game, mut audit, ticks) =
        (Game::new(path.as_ref(), players?.max(1))?, Audit::default(), 30 * seconds?.max(1));
    if let (crates @ 1.., Some(level)) = (crates?, physics::level(&game.server)) {
        game.drop_crates(&level, crates, &rule)?;
    }
    (0..60).try_for_each(|_| game.tick().map(drop))?;
    game.populate(agents?)?;
    (0..WARM_UP_TICKS).try_for_each(|_| game.tick().map(drop))?;
    let rollbacks = |game: &Game| game.players.iter().map(|player| player.client.motion_stats().rollbacks).sum::<u64>();
    let (mut times, mut bytes, earlier_rollbacks) = (Vec::new(), 0, rollbacks(&game));
    for tick in 0..ticks {
        let (costs, sent) = game.tick()?;
        (_, bytes) = (times.push(costs.map(|cost| cost.as_secs_f64() * 1e3)), bytes + sent);
        audit.note(&game.server, &game.actors);
        audit.look(&game.server, &game.players[tick % game.players.len()], VIEW.into())?;
    }
    let mean = |part: usize| times.iter().map(|costs| costs[part]).sum::<f64>() / ticks as f64;
    let mut totals: Vec<_> = times.iter().map(|costs| costs[0] + costs[1]).collect();
    totals.sort_by(f64::total_cmp);
    let awake = game.server.iter::<RigidBody>().filter(|body| !body.1.asleep).count();
    let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole.max(1) as f64;
    println!(
        "a tick: {:.2} ms, of which the game and the update {:.2}; 99th percentile {:.2}",
        mean(0) + mean(1),
        mean(0),
        totals[ticks * 99 / 100]
    );
    println!("bytes to a client in a tick: {:.0}", bytes as f64 / (ticks * game.players.len()) as f64);
    println!(
        "of those in range, {:.1}% were in plain view and {:.1}% were shown",
        percent(audit.visible, audit.in_range),
        percent(audit.shown, audit.in_range)
    );
    println!("of those in plain view, {:.3}% were missing", percent(audit.missing, audit.visible));
    println!(
        "rollbacks: {}; shots that hit: {}; bodies awake: {awake}",
        rollbacks(&game) - earlier_rollbacks,
        game.hits
    );
    Ok(())
}
