//! A host and its clients in virtual time.

use std::fmt;
use std::time::Duration;

use worldcast::sim::seats::Seats;
use worldcast::sim::{Conditions, Link};
use worldcast::{Attach, Cause, Client, ClientId, Disconnect, Event};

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

/// A host, real clients, and simulated links between them, for testing a world. The same seeds give the same run.
///
/// Each step first flushes the host's saves, so give it [manual](worldcast_saves::Saves::manual) ones.
pub struct Rig {
    host: Host,
    seats: Seats,
    /// By seat, once each has logged in.
    players: Vec<Option<PlayerId>>,
    now: Duration,
    /// When the step that is under way ends.
    step_end: Option<Duration>,
}

/// In a world with fast calls, a step runs in slices this long, so that a call and its answer can cross within it.
const SLICE: Duration = Duration::from_millis(5);

impl Rig {
    /// Starts at the host's time, with no clients. The seed decides each packet's luck.
    pub fn new(host: Host, seed: u64) -> Self {
        Self { now: host.now(), host, seats: Seats::new(seed), players: Vec::new(), step_end: None }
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
        &self.seats[seat.0].client
    }

    /// A seat's client, to change.
    pub fn client_mut(&mut self, seat: Seat) -> &mut Client {
        &mut self.seats[seat.0].client
    }

    /// What the host calls a seat's player, once that has logged in.
    pub fn player(&self, seat: Seat) -> Option<PlayerId> {
        self.players[seat.0]
    }

    /// The zone that a seat's player is in, and what that calls its client. The client may not have heard yet.
    pub fn locate(&self, seat: Seat) -> Option<(&Context, ClientId)> {
        self.host.locate(self.player(seat)?)
    }

    /// The link from the host to a seat.
    pub fn downlink(&mut self, seat: Seat) -> &mut Link {
        &mut self.seats[seat.0].down
    }

    /// The link from a seat to the host.
    pub fn uplink(&mut self, seat: Seat) -> &mut Link {
        &mut self.seats[seat.0].up
    }

    /// Sets the conditions of both of a seat's links.
    pub fn set_conditions(&mut self, seat: Seat, conditions: Conditions) {
        self.seats[seat.0].set_conditions(conditions);
    }

    /// Connects a new client over links with these conditions. Its hello arrives at once, so that it can be
    /// [located](Self::locate) unless the world turns it away; everything else crosses the links.
    pub fn join(&mut self, client: Client, conditions: Conditions) -> Seat {
        self.seat(client, Some(conditions))
    }

    /// The same for a player in the host's process, which has no links.
    pub fn join_local(&mut self, client: Client) -> Seat {
        self.seat(client, None)
    }

    fn seat(&mut self, client: Client, link: Option<Conditions>) -> Seat {
        let at = self.seats.join(&mut self.host, self.now, client, link);
        self.flush_saves();
        self.host.finish_logins();
        self.players.push(self.host.player_on(self.seats[at].connection));
        Seat(at)
    }

    /// Has both sides learn that their transport has lost a seat's connection.
    pub fn cut(&mut self, seat: Seat) {
        self.seats.cut(&mut self.host, self.now, seat.0);
    }

    /// Gives a seat a new connection to resume on. Unless it was [cut](Self::cut), the old one still looks alive to
    /// the host. Whatever was on its way is lost.
    pub fn reconnect(&mut self, seat: Seat) {
        self.seats.reconnect(&mut self.host, self.now, seat.0);
    }

    /// Goes on with another host, which should start at [`now`](Self::now), and returns the old one. Every client so far is
    /// disconnected. Unless the old host has [shut down](Host::shut_down), this is how a crash looks.
    pub fn replace_host(&mut self, host: Host) -> Host {
        self.seats.strand_all(self.now, &Disconnect::new(Cause::Shutdown, "the server has stopped"));
        self.players.fill(None);
        (self.now, self.step_end) = (self.now.max(host.now()), None);
        std::mem::replace(&mut self.host, host)
    }

    /// Ticks the zones that are due, and then runs the time until one is again. Clients' events are kept for
    /// [`events`](Self::events).
    pub fn step(&mut self) {
        let mut events = Vec::new();
        self.step_with(|seat, _, event| events.push((seat, event)));
        events.into_iter().for_each(|(seat, event)| self.seats[seat.0].events.push(event));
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
        std::mem::take(&mut self.seats[seat.0].events)
    }

    /// Like [`step`](Self::step), but gives each event to `handle` while the client's state is as the event says.
    /// A client polls whenever a packet arrives. What it sends reaches the host by the end of the step, link permitting.
    pub fn step_with(&mut self, mut handle: impl FnMut(Seat, &mut Client, Event)) {
        while !self.run_slice(&mut handle) {}
    }

    /// Whether a step has begun and not ended.
    #[doc(hidden)]
    pub fn is_mid_step(&self) -> bool {
        self.step_end.is_some()
    }

    /// Runs the next part of a step, and returns whether that was its last.
    #[doc(hidden)]
    pub fn run_slice(&mut self, mut handle: impl FnMut(Seat, &mut Client, Event)) -> bool {
        let start = self.now;
        let end = self.step_end.unwrap_or_else(|| {
            self.flush_saves();
            self.host.tick(start);
            self.host.next_tick().max(start)
        });
        self.seats.flush(&mut self.host, start);
        let mut calls = self.host.zones().flat_map(|zone| zone.server().schema().calls());
        self.now = if calls.any(|call| call.attachment() == Attach::Fast) { end.min(start + SLICE) } else { end };
        drop(calls);
        self.step_end = Some(end).filter(|&end| self.now < end);
        self.seats.run(&mut self.host, start..self.now, |at, client, event| handle(Seat(at), client, event));
        for (at, player) in
            self.players.iter_mut().enumerate().filter(|it| it.1.is_none() && !self.seats.is_stranded(it.0))
        {
            *player = self.host.player_on(self.seats[at].connection);
        }
        self.step_end.is_none()
    }

    fn flush_saves(&self) {
        // The saves keep a failure, as their trouble, and try again at the next step.
        _ = self.host.saves().map(|saves| saves.flush());
    }
}

impl fmt::Debug for Rig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rig").field("host", &self.host).field("seats", &self.players.len()).finish_non_exhaustive()
    }
}
