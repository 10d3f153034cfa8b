//! What a zone's code works with.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use serde_json::Value;
use worldcast::{ClientId, Connection, Server};
use worldcast_saves::{OpenedZone, Saves, ZoneSave};

use crate::clock::Clock;
use crate::cluster::Session;
use crate::limits::weigh;
use crate::orders::{Orders, Wish};
use crate::{Address, Error, Opening, Player, PlayerId};

/// One running zone: its server, its players, and its way to other zones.
pub struct Context {
    pub(crate) opening: Opening,
    pub(crate) server: Server,
    pub(crate) players: BTreeMap<ClientId, Player>,
    pub(crate) clients: FxHashMap<PlayerId, ClientId>,
    /// Those on their way here, each with the time until which its seat is kept.
    pub(crate) expected: BTreeMap<Session, Duration>,
    /// Those who have logged in again, by name, each with the time until which an instance stays open for it.
    pub(crate) returning: BTreeMap<String, Duration>,
    /// How many have left on a journey that may yet be refused.
    pub(crate) kept_seats: usize,
    pub(crate) waits_for_every_return: bool,
    open_until: Duration,
    /// Where clients have gone on journeys, for as long as an order names them.
    pub(crate) destinations: BTreeMap<ClientId, Address>,
    /// The client whose [`leave`](crate::Zone::leave) is running.
    pub(crate) leaving: Option<ClientId>,
    pub(crate) orders: Orders,
    pub(crate) reopen: bool,
    /// It stores nothing unless the zone [has a save](crate::Zone::has_save).
    pub(crate) save: ZoneSave,
    pub(crate) stored_entities: Vec<(u64, String)>,
    pub(crate) now: Duration,
    pub(crate) wall_clock: SystemTime,
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("address", self.address())
            .field("players", &self.players.len())
            .finish_non_exhaustive()
    }
}

impl Context {
    pub(crate) fn new(opening: Opening, mut server: Server, now: Duration) -> Self {
        server.keep_ended_sessions();
        Self {
            wall_clock: opening.wall_clock,
            opening,
            server,
            players: BTreeMap::new(),
            clients: FxHashMap::default(),
            expected: BTreeMap::new(),
            returning: BTreeMap::new(),
            kept_seats: 0,
            waits_for_every_return: false,
            open_until: Duration::ZERO,
            destinations: BTreeMap::new(),
            leaving: None,
            orders: Orders::default(),
            reopen: false,
            save: ZoneSave::default(),
            stored_entities: Vec::new(),
            now,
        }
    }

    pub(crate) fn set_clock(&mut self, clock: &Clock) {
        (self.now, self.wall_clock) = (clock.now(), clock.wall_clock());
    }

    /// The zone's server, to read.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The zone's server, to write to. The host runs its ticks, polls it and looks after its connections.
    pub fn server_mut(&mut self) -> &mut Server {
        &mut self.server
    }

    /// The zone's name, and its key if it is an instance.
    pub fn address(&self) -> &Address {
        &self.opening.address
    }

    /// The [settings](Opening::settings) that it was opened with.
    pub fn settings(&self) -> &Value {
        &self.opening.settings
    }

    /// The [seed](Opening::seed) that it was opened with.
    pub fn seed(&self) -> u64 {
        self.opening.seed
    }

    /// The host's time, which is the same in all its zones and never goes back.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// The date and time, which may [jump](crate::Host::set_wall_clock) either way.
    pub fn wall_clock(&self) -> SystemTime {
        self.wall_clock
    }

    /// The host's [saves](crate::HostConfig::saves), for records, boards and mail.
    pub fn saves(&self) -> Option<&Saves> {
        self.opening.saves.as_ref()
    }

    /// Gives a zone that [has a save](crate::Zone::has_save) what is stored under its address. Call it once, in
    /// [`start`](crate::Zone::start).
    ///
    /// Nothing is stored for an instance without a key, for a copy of a full zone, or by a host without saves. If a write is
    /// ever given up, the zone fails.
    pub fn take_save(&mut self) -> OpenedZone {
        (self.save.clone(), std::mem::take(&mut self.stored_entities))
    }

    /// A client's player, from the start of its [`join`](crate::Zone::join) to the end of its
    /// [`leave`](crate::Zone::leave).
    pub fn player(&self, client: ClientId) -> Option<&Player> {
        self.players.get(&client)
    }

    /// Everyone in the zone, interrupted players included.
    pub fn players(&self) -> impl ExactSizeIterator<Item = (ClientId, &Player)> {
        self.players.iter().map(|(client, player)| (*client, player))
    }

    /// What the host's transport calls the connection that a client is on, unless it has lost it.
    pub fn connection_of(&self, client: ClientId) -> Option<Connection> {
        self.server.connection_of(client).and(self.player(client)?.connection)
    }

    pub(crate) fn client_of(&self, player: PlayerId) -> Option<ClientId> {
        self.clients.get(&player).copied()
    }

    /// Whether nobody in the zone is still loading it, or on the way there. This tells when a party can begin.
    pub fn all_loaded(&self) -> bool {
        self.expected.is_empty() && self.players.values().all(Player::is_loaded)
    }

    /// How many more players fit, beside those who are expected.
    pub(crate) fn room(&self) -> usize {
        self.server.vacancies().saturating_sub(self.expected.len() + self.kept_seats)
    }

    /// Keeps an instance open for the grace time whenever a second login replaces one of its players, so that the player
    /// can travel back. Without this it waits only for a player who was interrupted, and a game that has just crashed
    /// may not look so yet.
    pub fn wait_for_every_return(&mut self) {
        self.waits_for_every_return = true;
    }

    /// Keeps an instance open until this [time](Self::now), even with nobody in it. It takes the place of any earlier time.
    pub fn keep_open_until(&mut self, time: Duration) {
        self.open_until = time;
    }

    /// Whether nobody is in the zone, or is waited for.
    pub(crate) fn is_deserted(&mut self, now: Duration) -> bool {
        self.returning.retain(|_, until| now < *until);
        self.expected.retain(|_, until| now < *until);
        self.players.is_empty() && self.expected.is_empty() && self.returning.is_empty() && now >= self.open_until
    }

    /// Forgets where those have gone whom no order names.
    pub(crate) fn forget_travellers(&mut self) {
        let named: BTreeSet<_> = self.orders.travellers().collect();
        self.destinations.retain(|client, _| named.contains(client));
    }

    /// Replaces the [state](Player::state) that a player carries.
    pub fn set_state(&mut self, client: ClientId, state: Value) -> Result<(), Error> {
        weigh(&state)?;
        self.players.get_mut(&client).ok_or(Error::NoClient(client))?.state = state;
        Ok(())
    }

    /// Moves these players to another zone at the end of the tick: all of them, or else none, and the zone is
    /// [told why](crate::Zone::refused). Whoever has logged out by then is passed over. If an earlier journey has taken
    /// one of them somewhere else, this one is refused.
    ///
    /// An instance that is not running is opened with `settings`. They must be null for a permanent zone.
    ///
    /// In a [`ThreadedHost`](crate::ThreadedHost) they leave before this zone's next tick, even if the other zone has
    /// not answered by then. Should it refuse them after that, they join this one again before it is told why.
    pub fn travel(
        &mut self,
        clients: impl IntoIterator<Item = ClientId>,
        to: impl Into<Address>,
        settings: Value,
    ) -> Result<(), Error> {
        let clients: Vec<_> = clients.into_iter().filter(|&client| Some(client) != self.leaving).collect();
        if let Some(stranger) = clients.iter().find(|client| !self.players.contains_key(client)) {
            return Err(Error::NoClient(*stranger));
        }
        let to = to.into();
        let bytes = to.weigh()? + weigh(&settings)? + size_of_val(&clients[..]);
        self.orders.push(to, Wish::Travel(clients, settings), bytes)
    }

    /// Sends a message at the end of the tick, for a running zone to get in its next. Messages from one zone to
    /// another keep their order. One that cannot be queued there [comes back](crate::Zone::refused).
    pub fn send(&mut self, to: impl Into<Address>, message: Value) -> Result<(), Error> {
        let to = to.into();
        let (address_bytes, bytes) = (to.weigh()?, weigh(&message)?);
        self.orders.push(to, Wish::Send(message, bytes), address_bytes + bytes)
    }

    /// At the end of the tick, has the world open this zone afresh and moves everyone there. This is how a zone
    /// changes its schema while players stay connected. If it fails, this zone runs on and is
    /// [told why](crate::Zone::refused). A zone that has [a save](crate::Zone::has_save) closes before its copy opens, and so
    /// fails instead.
    pub fn reopen(&mut self) {
        self.reopen = true;
    }
}
