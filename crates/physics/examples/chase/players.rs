//! The clients, each of which predicts, interpolates and gives inputs over a link of its own.

use std::collections::VecDeque;
use std::time::Duration;

use rustc_hash::FxHashMap;
use worldcast::glam::DVec3;
use worldcast::sim::{Conditions, Link};
use worldcast::{Client, Connection, Entity, Interpolation, Server, Tick, Transmit};
use worldcast_physics::{self as physics, Filter, Levels};
use worldcast_systems::bodies;

use crate::common::{Monkey, Result};

pub struct Player {
    pub client: Client,
    pub connection: Connection,
    pub avatar: Option<Entity>,
    pub down: Link,
    pub up: Link,
    monkey: Monkey,
}

impl Player {
    pub fn new(server: &mut Server, levels: &Levels, round_trip: Duration, seed: u64) -> Self {
        let mut client = Client::new(server.schema().clone());
        client.interpolate(Interpolation::default());
        physics::predict(&mut client, levels);
        let [down, up] =
            [0, 1].map(|way| Link::new(Conditions::default().delay(round_trip / 2).loss(0.02), 2 * seed + way));
        Self { client, connection: server.accept(Duration::ZERO), avatar: None, down, up, monkey: Monkey::new(seed) }
    }

    pub fn frame(&mut self, now: Duration) -> Result {
        while let Some((_, bytes)) = self.down.receive(now) {
            self.client.handle_datagram(now, &bytes);
        }
        while self.client.poll_event().is_some() {}
        self.client.begin_frame(now);
        while self.client.input_due() {
            self.client.input(&self.monkey.press())?;
        }
        while let Some(Transmit::Datagram(bytes)) = self.client.poll_transmit(now) {
            self.up.send(now, bytes);
        }
        Ok(())
    }
}

/// Compares what clients show with what they could see, by rays of its own.
#[derive(Default)]
pub struct Audit {
    /// Where each character and agent was in the last ticks.
    past: VecDeque<(Tick, FxHashMap<Entity, DVec3>)>,
    /// Over all that it has looked at: entities in range, those that were shown, those in plain view, and those of
    /// them that were missing.
    pub in_range: u64,
    pub shown: u64,
    pub visible: u64,
    pub missing: u64,
}

impl Audit {
    const TICKS: usize = 30;
    const EYES: DVec3 = DVec3::new(0.0, 1.62, 0.0);
    const CHEST: DVec3 = DVec3::new(0.0, 1.2, 0.0);

    pub fn note(&mut self, server: &Server, entities: &[Entity]) {
        let places = entities.iter().filter_map(|&entity| Some((entity, bodies::pose(server, entity)?.position)));
        self.past.push_front((server.last_tick(), places.collect()));
        self.past.truncate(Self::TICKS);
    }

    /// Looks from where the player has predicted itself to be, at the others as they were at the time that it shows.
    pub fn look(&mut self, server: &Server, player: &Player, range: f64) -> Result {
        let shown = player.client.shown();
        let own = player.avatar.and_then(|avatar| bodies::pose(&shown, avatar));
        let then = shown.time().and_then(|time| self.past.iter().find(|past| past.0 == time.tick()));
        let Some((own, (_, places))) = own.zip(then) else { return Ok(()) };
        let (eyes, walls) = (own.position + Self::EYES, Filter::default().layers(1 << physics::DEFAULT_LAYER));
        for (&entity, &feet) in
            places.iter().filter(|place| Some(*place.0) != player.avatar && place.1.distance(eyes) < range)
        {
            let way = feet + Self::CHEST - eyes;
            let is_visible = physics::raycast(server, eyes, way, way.length(), &walls)?.is_none();
            self.in_range += 1;
            self.shown += u64::from(shown.contains(entity));
            self.visible += u64::from(is_visible);
            self.missing += u64::from(is_visible && !shown.contains(entity));
        }
        Ok(())
    }
}
