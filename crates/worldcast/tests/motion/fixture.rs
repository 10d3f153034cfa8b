//! A game with one player, whose client runs 144 frames a second.

pub use std::time::Duration;

pub use worldcast::glam::{DVec2, Quat};
pub use worldcast::sim::{Conditions, Fate, Link, Player, Sim};
pub use worldcast::*;

pub const FRAME_RATE: f64 = 144.0;

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Spot(#[field(range = -5000..=5000, precision = 0.01)] pub DVec2);

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Pose {
    #[field(angle)]
    pub yaw: f64,
    pub turn: Quat,
    pub gear: u8,
}

/// Flies by itself, a step for each input.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Rocket(#[field(range = 0..=5000, precision = 0.01)] pub f64);

#[derive(Component, Debug, Clone, PartialEq)]
pub struct Secret(#[field(group = "spies")] pub String);

#[derive(Input, Debug, Clone, Copy, Default, PartialEq)]
pub struct Walk {
    #[field(range = -1..=1, precision = 0.001)]
    pub by: f64,
    pub number: u32,
}

#[derive(Input, Debug, Clone, Copy, PartialEq)]
#[input(missing = repeat)]
pub struct Hold(pub u8);

#[derive(Input, Debug, Clone, Copy, PartialEq)]
#[input(missing = zero)]
pub struct Tap(pub u8);

#[derive(Input, Debug, Clone, PartialEq)]
pub struct Say {
    pub text: String,
    pub to: Option<Entity>,
}

#[derive(Call, Debug, PartialEq)]
pub struct Bang;

pub fn schema() -> Schema {
    let own = Schema::builder().component::<Spot>().component::<Pose>().component::<Rocket>().component::<Secret>();
    let inputs = own.input::<Walk>().input::<Hold>().input::<Tap>().input::<Say>();
    inputs.component::<Teleports>().component::<Predicted>().call::<Bang>().build().unwrap()
}

/// A step that is no multiple of the position's precision.
pub fn walk(spot: &mut Spot, input: &Walk) {
    spot.0.x += input.by / 3.0;
}

pub fn at(x: f64) -> Spot {
    Spot(DVec2::new(x, 0.0))
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A link with this round trip.
pub fn away(millis: u64) -> Conditions {
    Conditions::default().delay(ms(millis) / 2)
}

pub fn rough(millis: u64) -> Conditions {
    away(millis).jitter(ms(20)).loss(0.05)
}

pub struct Game {
    pub sim: Sim,
    pub player: Player,
    pub id: ClientId,
}

impl Game {
    pub fn new(conditions: Conditions) -> Self {
        Self::with(ServerConfig::default(), Interpolation::default(), conditions, 1)
    }

    /// The client has connected, and interpolates.
    pub fn with(config: ServerConfig, interpolation: Interpolation, conditions: Conditions, seed: u64) -> Self {
        let (mut sim, mut client) =
            (Sim::new(Server::with_config(schema(), config).unwrap(), seed), Client::new(schema()));
        client.interpolate(interpolation);
        let player = sim.join(client, conditions);
        let mut game = Self { id: sim.id(player), sim, player };
        game.idle(60);
        assert!(game.client().is_synced());
        game
    }

    pub fn server(&mut self) -> &mut Server {
        self.sim.server()
    }

    pub fn client(&mut self) -> &mut Client {
        self.sim.client(self.player)
    }

    pub fn spawn(&mut self, components: impl Bundle) -> Entity {
        self.server().spawn(components).unwrap()
    }

    /// An entity that the client owns, holds and predicts.
    pub fn hero(&mut self) -> Entity {
        let hero = self.spawn(at(0.0));
        self.sim.server().set_owner(hero, self.id).unwrap();
        self.client().predict(walk);
        self.idle(30);
        hero
    }

    pub fn step(&mut self, mut frame: impl FnMut(&mut Client)) -> Tick {
        self.sim.step_frames(FRAME_RATE, |_, client| frame(client))
    }

    pub fn idle(&mut self, ticks: usize) {
        (0..ticks).for_each(|_| _ = self.step(|_| {}));
    }

    /// Runs a tick, and adds the time and the place at which each frame shows the entity.
    pub fn film(&mut self, entity: Entity, film: &mut Vec<(f64, f64)>) -> Tick {
        self.step(|client| film.extend(shot(client, entity)))
    }

    pub fn plan(&mut self, fates: impl IntoIterator<Item = Fate>) {
        self.sim.downlink(self.player).plan(fates);
    }

    pub fn link(&mut self, conditions: Conditions) {
        self.sim.set_conditions(self.player, conditions);
    }

    pub fn events(&mut self) -> Vec<Event> {
        self.sim.events(self.player)
    }

    pub fn input_stats(&mut self) -> InputStats {
        self.sim.server().input_stats(self.id).unwrap()
    }
}

pub fn shot(client: &Client, entity: Entity) -> Option<(f64, f64)> {
    Some((client.shown().time()?.since(0), client.shown().get::<Spot>(entity)?.0.x))
}

/// Gives the inputs that are due, numbered on from `given`.
pub fn give(client: &mut Client, given: &mut u32, by: f64) {
    while client.input_due() {
        *given += 1;
        client.input(&Walk { by, number: *given }).unwrap();
    }
}

/// The least and the most that a series grows by from one frame to the next.
pub fn strides(series: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let series: Vec<_> = series.into_iter().collect();
    assert!(series.len() > 1);
    series
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .fold((f64::MAX, f64::MIN), |(least, most), step| (least.min(step), most.max(step)))
}

/// A server and a client whose clocks are their own.
pub struct Pair {
    pub server: Server,
    pub client: Client,
    pub connection: Connection,
    pub links: [Link; 2],
}

impl Pair {
    pub fn new(mut server: Server, client: Client, conditions: Conditions) -> Self {
        let (connection, links) =
            (server.accept(Duration::ZERO), [1, 2].map(|seed| Link::new(conditions.clone(), seed)));
        Self { server, client, connection, links }
    }

    pub fn tick(&mut self, now: Duration) {
        while let Some((arrival, bytes)) = self.links[1].receive(now) {
            self.server.handle_datagram(arrival, self.connection, &bytes);
        }
        self.server.tick(now);
        while let Some((_, Transmit::Datagram(bytes))) = self.server.poll_transmit() {
            self.links[0].send(now, bytes);
        }
    }

    /// Runs a frame at `now`, which the client's own clock takes for `local`.
    pub fn frame(&mut self, now: Duration, local: Duration, frame: impl FnOnce(&mut Client)) -> Vec<Event> {
        while let Some((_, bytes)) = self.links[0].receive(now) {
            self.client.handle_datagram(local, &bytes);
        }
        let events = std::iter::from_fn(|| self.client.poll_event()).collect();
        self.client.begin_frame(local);
        frame(&mut self.client);
        while let Some(Transmit::Datagram(bytes)) = self.client.poll_transmit(local) {
            self.links[1].send(now, bytes);
        }
        events
    }
}
