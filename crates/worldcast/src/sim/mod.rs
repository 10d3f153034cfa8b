//! A network in virtual time, for testing a game under delay, loss and worse. The same seed gives the same run.
//!
//! [`Sim`] runs a server and its clients. [`Link`] is one direction of one connection, for other set-ups.

mod acker;
mod frames;
mod link;
mod rng;

use std::time::Duration;

pub use self::acker::Acker;
pub use self::link::{Conditions, Fate, Link};
pub use self::rng::Rng;
use crate::{Cause, Client, ClientId, Connection, Disconnect, Event, Server, Tick, Transmit};

/// A client of a [`Sim`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Player(usize);

impl Player {
    /// Counts from 0, in the order of joining.
    pub fn index(self) -> usize {
        self.0
    }
}

struct Seat {
    client: Client,
    id: ClientId,
    connection: Connection,
    local: bool,
    down: Link,
    up: Link,
    /// The reason that the server closed with, and when it arrives.
    closing: Option<(Duration, Disconnect)>,
    events: Vec<Event>,
}

/// A server, its clients, and the links between them.
pub struct Sim {
    server: Server,
    seats: Vec<Seat>,
    /// The seat of each connection, by the connection's index.
    routes: Vec<usize>,
    rng: Rng,
    steps: u64,
}

impl Sim {
    /// Starts at time zero, with no clients.
    pub fn new(server: Server, seed: u64) -> Self {
        Self { server, seats: Vec::new(), routes: Vec::new(), rng: Rng::new(seed), steps: 0 }
    }

    /// The time of the next tick.
    pub fn now(&self) -> Duration {
        // Whole microseconds, without an error that grows.
        Duration::from_micros((self.steps as f64 * 1e6 / self.server.tick_rate()).round() as u64)
    }

    /// The server.
    pub fn server(&mut self) -> &mut Server {
        &mut self.server
    }

    /// A player's client.
    pub fn client(&mut self, player: Player) -> &mut Client {
        &mut self.seats[player.0].client
    }

    /// The server and a player's client together, to compare them.
    pub fn both(&self, player: Player) -> (&Server, &Client) {
        (&self.server, &self.seats[player.0].client)
    }

    /// What the server calls a player.
    pub fn id(&self, player: Player) -> ClientId {
        self.seats[player.0].id
    }

    /// The link from the server to a player.
    pub fn downlink(&mut self, player: Player) -> &mut Link {
        &mut self.seats[player.0].down
    }

    /// The link from a player to the server.
    pub fn uplink(&mut self, player: Player) -> &mut Link {
        &mut self.seats[player.0].up
    }

    /// Sets the conditions of both of a player's links.
    pub fn set_conditions(&mut self, player: Player, conditions: Conditions) {
        self.downlink(player).set_conditions(conditions.clone());
        self.uplink(player).set_conditions(conditions);
    }

    /// Connects a client over links with these conditions. Its hello arrives at once, so that it has an
    /// [id](Self::id) to be given a viewpoint by; everything else crosses the links.
    ///
    /// # Panics
    /// If the server is full, or the client is not new.
    pub fn join(&mut self, client: Client, conditions: Conditions) -> Player {
        let connection = self.server.accept(self.now());
        self.seat(client, connection, false, conditions)
    }

    /// The same for a player in the server's process, which has no links.
    pub fn join_local(&mut self, client: Client) -> Player {
        let connection = self.server.accept_local(self.now());
        self.seat(client, connection, true, Conditions::default())
    }

    fn seat(&mut self, mut client: Client, connection: Connection, local: bool, conditions: Conditions) -> Player {
        let now = self.now();
        if let Some(Transmit::Datagram(hello)) = client.poll_transmit(now) {
            self.server.handle_datagram(now, connection, hello);
        }
        let id = self.server.client_on(connection).expect("the server has room, and the client is new");
        let [down, up] = [(); 2].map(|()| Link::new(conditions.clone(), self.rng.next()));
        self.seats.push(Seat { client, id, connection, local, down, up, closing: None, events: Vec::new() });
        self.route(connection, self.seats.len() - 1);
        Player(self.seats.len() - 1)
    }

    fn route(&mut self, connection: Connection, seat: usize) {
        self.routes.resize(self.routes.len().max(connection.index() + 1), 0);
        self.routes[connection.index()] = seat;
    }

    /// Has both sides learn that their transport has lost the player's connection.
    pub fn cut(&mut self, player: Player) {
        let (now, seat) = (self.now(), &mut self.seats[player.0]);
        let reason = Disconnect::new(Cause::Lost, "the connection was cut");
        seat.down.clear();
        seat.up.clear();
        seat.client.handle_close(now, reason.clone());
        self.server.handle_close(now, seat.connection, reason);
    }

    /// Gives a remote player a new connection to resume on. Unless it was [cut](Self::cut), the old one still
    /// looks alive to the server. Whatever was on its way is lost.
    pub fn reconnect(&mut self, player: Player) {
        let connection = self.server.accept(self.now());
        self.route(connection, player.0);
        let seat = &mut self.seats[player.0];
        (seat.connection, seat.closing) = (connection, None);
        seat.down.clear();
        seat.up.clear();
        seat.client.resume();
    }

    /// Runs one tick, and then the time until the next. Clients' events are kept for [`events`](Self::events).
    pub fn step(&mut self) -> Tick {
        let mut events = Vec::new();
        let tick = self.step_with(|player, _, event| events.push((player, event)));
        events.into_iter().for_each(|(player, event)| self.seats[player.0].events.push(event));
        tick
    }

    /// Takes this many steps.
    pub fn run(&mut self, ticks: usize) {
        (0..ticks).for_each(|_| _ = self.step());
    }

    /// Takes the events that [`step`](Self::step) has kept for a player.
    pub fn events(&mut self, player: Player) -> Vec<Event> {
        std::mem::take(&mut self.seats[player.0].events)
    }

    /// Like [`step`](Self::step), but gives each event to `handle` while the client's state is as the event says.
    /// A client polls whenever a packet arrives. What it sends reaches the server by the end of the step, link permitting.
    pub fn step_with(&mut self, mut handle: impl FnMut(Player, &mut Client, Event)) -> Tick {
        self.step_seats(|player, seat, server, time| {
            seat.run(server, time, &mut |client, event| handle(player, client, event))
        })
    }

    /// Runs one tick, and has `run` play each seat's part in the time until the next.
    fn step_seats(&mut self, mut run: impl FnMut(Player, &mut Seat, &mut Server, std::ops::Range<Duration>)) -> Tick {
        let now = self.now();
        self.flush();
        let tick = self.server.tick(now);
        self.flush();
        self.steps += 1;
        let end = self.now();
        for (at, seat) in self.seats.iter_mut().enumerate() {
            run(Player(at), seat, &mut self.server, now..end);
        }
        // The server's clock must not run ahead for one seat while another has earlier packets.
        let mut arrivals = Vec::new();
        for seat in &mut self.seats {
            arrivals.extend(
                std::iter::from_fn(|| seat.up.receive(end)).map(|(time, bytes)| (time, seat.connection, bytes)),
            );
        }
        arrivals.sort_by_key(|arrival| arrival.0);
        arrivals.iter().for_each(|(time, connection, bytes)| self.server.handle_datagram(*time, *connection, bytes));
        tick
    }

    /// Puts whatever the server has to send on the links now, as a transport would after a fast call.
    pub fn flush(&mut self) {
        let now = self.now();
        while let Some((connection, transmit)) = self.server.poll_transmit() {
            let seat = self.routes.get(connection.index()).and_then(|&seat| self.seats.get_mut(seat));
            match (seat.filter(|seat| seat.connection == connection), transmit) {
                (Some(seat), Transmit::Datagram(bytes)) => seat.down.send(now, bytes),
                (Some(seat), Transmit::Close(reason)) => seat.closing = Some((now + seat.down.delay(), reason)),
                (None, _) => {}
            }
        }
    }
}

impl Seat {
    fn run(
        &mut self,
        server: &mut Server,
        time: std::ops::Range<Duration>,
        handle: &mut impl FnMut(&mut Client, Event),
    ) {
        if self.local {
            for _ in 0..2 {
                server.exchange(time.start, self.connection, &mut self.client);
                while let Some(event) = self.client.poll_event() {
                    handle(&mut self.client, event);
                }
            }
            return;
        }
        if self.down.next_arrival().is_none_or(|arrival| arrival > time.start) {
            self.poll(server, time.start, time.start, handle);
        }
        while let Some((arrival, bytes)) = self.down.receive(time.end) {
            self.client.handle_datagram(arrival, &bytes);
            if self.down.next_arrival() != Some(arrival) {
                self.poll(server, arrival, time.start, handle);
            }
        }
        if let Some((arrival, reason)) = self.closing.take_if(|closing| closing.0 < time.end) {
            self.client.handle_close(arrival, reason);
            self.poll(server, arrival, time.start, handle);
        }
    }

    fn poll(
        &mut self,
        server: &mut Server,
        now: Duration,
        server_time: Duration,
        handle: &mut impl FnMut(&mut Client, Event),
    ) {
        while let Some(event) = self.client.poll_event() {
            handle(&mut self.client, event);
        }
        self.transmit(server, now, server_time);
    }

    fn transmit(&mut self, server: &mut Server, now: Duration, server_time: Duration) {
        while let Some(transmit) = self.client.poll_transmit(now) {
            match transmit {
                Transmit::Datagram(bytes) => self.up.send(now, bytes),
                Transmit::Close(reason) => server.handle_close(server_time, self.connection, reason),
            }
        }
    }
}
