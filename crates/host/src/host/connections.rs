//! The transport's side of a host.

use std::time::Duration;

use worldcast::connection::{Carrier, LocalService, session_ended};
use worldcast::{Client, ClientId, Connection, Disconnect, Hello, Transmit};

use super::{Host, ZoneId};
use crate::limits::LOGIN_TIMEOUT;
use crate::{HostEvent, PlayerId};

/// Connections. These mirror [the server's](worldcast::Server::accept).
impl Host {
    /// Registers a transport's new connection. It becomes a player once it says hello.
    pub fn accept(&mut self, now: Duration) -> Connection {
        self.set_time(now);
        self.connections.open(Carrier::Transport, self.now + LOGIN_TIMEOUT)
    }

    /// Registers a player in the host's own process. [`exchange`](Self::exchange) carries its packets.
    pub fn accept_local(&mut self, now: Duration) -> Connection {
        self.set_time(now);
        self.connections.open(Carrier::local(), self.now + LOGIN_TIMEOUT)
    }

    /// Passes packets both ways between the host and a local player. Call it after each tick, and then poll the
    /// client's events.
    pub fn exchange(&mut self, now: Duration, local: Connection, client: &mut Client) {
        LocalService::exchange(self, now, local, client);
    }

    /// The player who is on a connection.
    pub fn player_on(&self, connection: Connection) -> Option<PlayerId> {
        let (id, inner) = self.connections.route(connection)?;
        let context = &self.zones[&id].context;
        Some(context.player(context.server.client_on(inner)?)?.id)
    }

    /// The connection that a player is on, unless it has lost it.
    pub fn connection_of(&self, player: PlayerId) -> Option<Connection> {
        let (context, client) = self.locate(player)?;
        context.server.connection_of(client).and(context.player(client)?.connection)
    }

    /// Takes a datagram from a connection. A bad one ends that connection, and its player's session, with a reason.
    /// A fast call in it is given to its zone at once.
    pub fn handle_datagram(&mut self, now: Duration, connection: Connection, bytes: &[u8]) {
        self.set_time(now);
        if let Some((id, inner)) = self.connections.route(connection) {
            let server = &mut self.running(id).context.server;
            let (client, known) = (server.client_on(inner), server.event_count());
            server.handle_datagram(now, inner, bytes);
            let hurried =
                client.filter(|&client| server.has_fast_call(client, server.event_count().saturating_sub(known)));
            self.collect(id);
            if let Some(client) = hurried.filter(|_| self.zones[&id].has_time()) {
                self.fast_calls += 1;
                self.dispatch_from(id, client);
                self.recover();
            }
        } else if self.connections.is_open(connection) && !self.waiting.contains_key(&connection) {
            self.greet(connection, bytes);
        }
    }

    /// Learns that a connection has ended. After [`Lost`](worldcast::Cause::Lost), its player may still resume on another.
    pub fn handle_close(&mut self, now: Duration, connection: Connection, reason: Disconnect) {
        self.set_time(now);
        if let Some((id, inner)) = self.connections.route(connection) {
            self.running(id).context.server.handle_close(now, inner, reason);
        }
        self.connections.remove(connection);
    }

    /// Learns how many bytes a connection's link can carry in its zone's next tick.
    pub fn handle_allowance(&mut self, connection: Connection, bytes: usize) {
        if let Some((id, inner)) = self.connections.route(connection) {
            self.running(id).context.server.handle_allowance(inner, bytes);
        }
    }

    /// The next thing for the transport to do. Poll until there is none after each tick, and after handling datagrams.
    pub fn poll_transmit(&mut self) -> Option<(Connection, Transmit<'_>)> {
        self.collect_woken();
        self.connections.poll_transmit()
    }

    /// Collects the fast calls that zones have made between ticks.
    pub(super) fn collect_woken(&mut self) {
        while let Some(id) = self.woken.pop() {
            if let Some(zone) = self.zones.get_mut(&id) {
                zone.is_woken = false;
                self.collect(id);
            }
        }
    }

    /// How many times a zone has been given fast calls between its ticks.
    #[doc(hidden)]
    pub fn fast_call_count(&self) -> u64 {
        self.fast_calls
    }

    /// Finds the zone for a connection that has none yet.
    fn greet(&mut self, connection: Connection, bytes: &[u8]) {
        let hello = match self.ended.clone().map_or_else(|| Hello::from_datagram(bytes), Err) {
            Ok(Some(hello)) => hello,
            Ok(None) => return,
            Err(reason) => return self.refuse(connection, reason),
        };
        self.send_off_if_strayed(&hello);
        match self.zone_of(&hello) {
            Some(id) => _ = self.introduce(id, connection, hello),
            None if self.abroad.is_some() => self.look_up(connection, hello),
            None if hello.is_resume() => self.refuse(connection, session_ended()),
            None => self.begin_login(connection, hello),
        }
        self.recover();
    }

    /// The zone that holds the session that a hello belongs to.
    pub(super) fn zone_of(&self, hello: &Hello) -> Option<ZoneId> {
        self.zones.iter().find(|(_, zone)| zone.context.server.client_of(hello).is_some()).map(|(id, _)| *id)
    }

    pub(super) fn refuse(&mut self, connection: Connection, reason: Disconnect) {
        self.connections.close(connection, reason.clone());
        self.notify(HostEvent::Refused { reason });
    }

    /// Leads a connection to a zone and gives that its hello. Returns the client, unless the zone refuses it.
    pub(super) fn introduce(&mut self, id: ZoneId, connection: Connection, hello: Hello) -> Option<ClientId> {
        let (now, carrier) = (self.now, self.carrier(connection));
        let context = &mut self.running(id).context;
        let inner = context.server.accept_hello(now, carrier, hello);
        let client = context.server.client_on(inner);
        if let Some(player) = client.and_then(|client| context.players.get_mut(&client)) {
            player.connection = Some(connection);
        }
        self.connections.set_route(connection, Some((id, inner)));
        self.collect(id);
        client
    }

    /// What a zone's server is told of one of the host's connections.
    pub(super) fn carrier(&self, connection: Connection) -> Carrier {
        Carrier::Host { connection, is_local: self.connections.is_local(connection) }
    }

    /// Copies what a zone's server has to send, so that the zone may close before the transport polls.
    pub(super) fn collect(&mut self, id: ZoneId) {
        let zone = self.zones.get_mut(&id).expect("the zone is running");
        zone.context.server.relay(|connection, transmit| match transmit {
            Transmit::Datagram(bytes) => self.connections.send(connection, bytes),
            Transmit::Close(reason) => self.connections.close(connection, reason),
        });
    }
}
