//! A host and its clients in virtual time.

use std::time::Duration;

use rustc_hash::FxHashMap;
use worldcast::sim::{Conditions, Link, Rng};
use worldcast::{Cause, Client, ClientId, Connection, Disconnect, Event, Transmit};

use crate::{Context, Host, PlayerId};

/// A client of a [`Rig`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seat(usize);

impl Seat {
    /// Counts from 0, in the order of joining.
    pub fn index(self) -> usize {
        self.0
    }
}

struct Sitter {
    client: Client,
    player: Option<PlayerId>,
    connection: Connection,
    local: bool,
    down: Link,
    up: Link,
    /// The reason that the host closed with, and when it arrives.
    closing: Option<(Duration, Disconnect)>,
    events: Vec<Event>,
}

/// A host, real clients, and simulated links between them, for testing a world. The same seeds give the same run.
///
/// Each step first flushes the host's saves, so give it [manual](worldcast_systems::saves::Saves::manual) ones.
pub struct Rig {
    host: Host,
    sitters: Vec<Sitter>,
    seats: FxHashMap<Connection, Seat>,
    rng: Rng,
    now: Duration,
}

impl Rig {
    /// Starts at the host's time, with no clients. The seed decides each packet's luck.
    pub fn new(host: Host, seed: u64) -> Self {
        Self { now: host.now(), host, sitters: Vec::new(), seats: FxHashMap::default(), rng: Rng::new(seed) }
    }

    /// The time at which the next step starts.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// The host, to read.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The host, to change.
    pub fn host_mut(&mut self) -> &mut Host {
        &mut self.host
    }

    /// A seat's client, to read.
    pub fn client(&self, seat: Seat) -> &Client {
        &self.sitters[seat.0].client
    }

    /// A seat's client, to change.
    pub fn client_mut(&mut self, seat: Seat) -> &mut Client {
        &mut self.sitters[seat.0].client
    }

    /// What the host calls a seat's player, once that has logged in.
    pub fn player(&self, seat: Seat) -> Option<PlayerId> {
        self.sitters[seat.0].player
    }

    /// The zone that a seat's player is in, and what that calls its client. The client may not have heard yet.
    pub fn locate(&self, seat: Seat) -> Option<(&Context, ClientId)> {
        self.host.locate(self.player(seat)?)
    }

    /// The link from the host to a seat.
    pub fn downlink(&mut self, seat: Seat) -> &mut Link {
        &mut self.sitters[seat.0].down
    }

    /// The link from a seat to the host.
    pub fn uplink(&mut self, seat: Seat) -> &mut Link {
        &mut self.sitters[seat.0].up
    }

    /// Sets the conditions of both of a seat's links.
    pub fn set_conditions(&mut self, seat: Seat, conditions: Conditions) {
        self.downlink(seat).set_conditions(conditions.clone());
        self.uplink(seat).set_conditions(conditions);
    }

    /// Connects a new client over links with these conditions. Its hello arrives at once, so that it can be
    /// [located](Self::locate) unless the world turns it away; everything else crosses the links.
    pub fn join(&mut self, client: Client, conditions: Conditions) -> Seat {
        let connection = self.host.accept(self.now);
        self.seat(client, connection, false, conditions)
    }

    /// The same for a player in the host's process, which has no links.
    pub fn join_local(&mut self, client: Client) -> Seat {
        let connection = self.host.accept_local(self.now);
        self.seat(client, connection, true, Conditions::default())
    }

    fn seat(&mut self, mut client: Client, connection: Connection, local: bool, conditions: Conditions) -> Seat {
        if let Some(Transmit::Datagram(hello)) = client.poll_transmit(self.now) {
            self.host.handle_datagram(self.now, connection, hello);
        }
        self.flush_saves();
        self.host.finish_logins();
        let (seat, player) = (Seat(self.sitters.len()), self.host.player_on(connection));
        let [down, up] = [(); 2].map(|()| Link::new(conditions.clone(), self.rng.next()));
        self.sitters.push(Sitter { client, player, connection, local, down, up, closing: None, events: Vec::new() });
        self.seats.insert(connection, seat);
        seat
    }

    /// Has both sides learn that their transport has lost a seat's connection.
    pub fn cut(&mut self, seat: Seat) {
        let (connection, reason) = (self.unplug(seat), Disconnect::new(Cause::Lost, "the connection was cut"));
        self.sitters[seat.0].client.handle_close(self.now, reason.clone());
        self.host.handle_close(self.now, connection, reason);
    }

    /// Gives a seat a new connection to resume on. Unless it was [cut](Self::cut), the old one still looks alive to
    /// the host. Whatever was on its way is lost.
    pub fn reconnect(&mut self, seat: Seat) {
        self.unplug(seat);
        let sitter = &mut self.sitters[seat.0];
        sitter.connection = if sitter.local { self.host.accept_local(self.now) } else { self.host.accept(self.now) };
        sitter.client.resume();
        self.seats.insert(sitter.connection, seat);
    }

    fn unplug(&mut self, seat: Seat) -> Connection {
        let sitter = &mut self.sitters[seat.0];
        sitter.down.clear();
        sitter.up.clear();
        sitter.closing = None;
        self.seats.remove(&sitter.connection);
        sitter.connection
    }

    /// Ticks the zones that are due, and then runs the time until one is again. Clients' events are kept for
    /// [`events`](Self::events).
    pub fn step(&mut self) {
        let mut events = Vec::new();
        self.step_with(|seat, _, event| events.push((seat, event)));
        events.into_iter().for_each(|(seat, event)| self.sitters[seat.0].events.push(event));
    }

    /// Steps until this much time has passed.
    pub fn run(&mut self, time: Duration) {
        self.run_until(time, |_| false);
    }

    /// Steps until `done` holds or `limit` has passed, and returns whether it holds.
    pub fn run_until(&mut self, limit: Duration, mut done: impl FnMut(&mut Self) -> bool) -> bool {
        let end = self.now.saturating_add(limit);
        while !done(self) {
            if self.now >= end {
                return false;
            }
            self.step();
        }
        true
    }

    /// Takes the events that [`step`](Self::step) has kept for a seat.
    pub fn events(&mut self, seat: Seat) -> Vec<Event> {
        std::mem::take(&mut self.sitters[seat.0].events)
    }

    /// Like [`step`](Self::step), but gives each event to `handle` while the client's state is as the event says.
    /// A client polls whenever a packet arrives. What it sends reaches the host by the end of the step, link permitting.
    pub fn step_with(&mut self, mut handle: impl FnMut(Seat, &mut Client, Event)) {
        let start = self.now;
        self.flush_saves();
        self.host.tick(start);
        self.flush();
        self.now = self.host.next_tick().max(start);
        // The host's clock must not run ahead for one seat while another has earlier packets.
        let mut arrivals = Vec::new();
        for (at, sitter) in self.sitters.iter_mut().enumerate() {
            sitter.run(&mut self.host, start, self.now, &mut |client, event| handle(Seat(at), client, event));
            let arrived = std::iter::from_fn(|| sitter.up.receive(self.now));
            arrivals.extend(arrived.map(|(time, bytes)| (time, sitter.connection, bytes)));
        }
        arrivals.sort_by_key(|arrival| arrival.0);
        arrivals.iter().for_each(|(time, connection, bytes)| self.host.handle_datagram(*time, *connection, bytes));
        for sitter in self.sitters.iter_mut().filter(|sitter| sitter.player.is_none()) {
            sitter.player = self.host.player_on(sitter.connection);
        }
    }

    fn flush_saves(&self) {
        // The saves keep a failure, as their trouble, and try again at the next step.
        _ = self.host.saves().map(|saves| saves.flush());
    }

    fn flush(&mut self) {
        while let Some((connection, transmit)) = self.host.poll_transmit() {
            let Some(sitter) = self.seats.get(&connection).map(|seat| &mut self.sitters[seat.0]) else { continue };
            match transmit {
                Transmit::Datagram(bytes) => sitter.down.send(self.now, bytes),
                Transmit::Close(reason) => sitter.closing = Some((self.now + sitter.down.delay(), reason)),
            }
        }
    }
}

impl Sitter {
    fn run(&mut self, host: &mut Host, start: Duration, end: Duration, handle: &mut dyn FnMut(&mut Client, Event)) {
        if self.local {
            // The second exchange carries the answers to the first.
            for _ in 0..2 {
                host.exchange(start, self.connection, &mut self.client);
                self.poll_events(handle);
            }
            return;
        }
        let mut now = start;
        loop {
            while let Some((_, bytes)) = self.down.receive(now + Duration::from_nanos(1)) {
                self.client.handle_datagram(now, &bytes);
            }
            if let Some((_, reason)) = self.closing.take_if(|closing| closing.0 <= now) {
                self.client.handle_close(now, reason);
            }
            self.poll_events(handle);
            while let Some(transmit) = self.client.poll_transmit(now) {
                match transmit {
                    Transmit::Datagram(bytes) => self.up.send(now, bytes),
                    Transmit::Close(reason) => host.handle_close(start, self.connection, reason),
                }
            }
            let next = self.down.next_arrival().into_iter().chain(self.closing.as_ref().map(|closing| closing.0));
            let Some(next) = next.min().filter(|next| *next < end) else { return };
            now = next;
        }
    }

    fn poll_events(&mut self, handle: &mut dyn FnMut(&mut Client, Event)) {
        while let Some(event) = self.client.poll_event() {
            handle(&mut self.client, event);
        }
    }
}
