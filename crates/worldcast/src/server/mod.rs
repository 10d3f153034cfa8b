//! The server: the one writer of a zone's state.

mod calls;
mod changes;
mod config;
mod connections;
mod coverage;
mod entities;
mod explain;
mod motion;
mod relevancy;
mod session;
mod stages;
mod stats;
mod travel;
mod world;

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::config::ServerConfig;
pub use self::explain::{Explanation, Presence};
pub use self::motion::{InputStats, Rewind};
use self::motion::{Recorder, RewindHistory};
use self::session::{Made, Session, Sessions, Stage, Turn, Worker};
use self::stages::Stopwatch;
pub use self::stats::Stats;
pub use self::travel::Traveller;
use self::world::{Ages, Tuner, World};
use crate::connection::Connections;
use crate::ids::micros;
use crate::interest::Source;
use crate::limits::MAX_EVENTS;
use crate::prefetch::AHEAD;
use crate::{
    CallId, ClientId, Connection, Disconnect, Error, Incoming, Outcome, Result, Schema, Tick, To, Transmit, prefetch,
};

/// What a server tells the game.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// A client has said [hello](Server::hello). It is sent nothing before the next tick, so there is time to
    /// give it a viewpoint, or to [turn it away](Server::disconnect).
    Connected(ClientId),
    /// A client that was [loading](Server::is_loading) is ready, and is sent state from the next tick on.
    Loaded(ClientId),
    /// A client has gone silent, or its transport has lost it. It may yet resume.
    Interrupted(ClientId),
    /// An interrupted client is heard again.
    Resumed(ClientId),
    /// A client's session is over. Its entities stay until the game despawns them.
    Disconnected(ClientId, Disconnect),
    /// A client has made a call. Its arguments suit the schema, and it was allowed to make it.
    Call(ClientId, Box<Incoming>),
    /// What became of a call to one client.
    Outcome(ClientId, CallId, Outcome),
}

/// Keeps each client's view of one zone right.
///
/// It does no I/O and reads no clock. Times are measured from any origin that the caller likes. A turn of the
/// game's loop gives it what has arrived (`handle_*`), polls its [events](Self::poll_event), writes to entities,
/// runs a [tick](Self::tick), and sends what [`poll_transmit`](Self::poll_transmit) gives.
pub struct Server {
    world: World,
    sessions: Sessions,
    /// The clients with a viewpoint that has just been set, or that has never had a position.
    new_viewpoints: BTreeSet<ClientId>,
    /// The sessions by the secret that resumes them.
    keys: FxHashMap<u128, ClientId>,
    connections: Connections<ClientId>,
    /// The clients whose latest connection was local. They stay so while they are interrupted.
    local_clients: FxHashSet<ClientId>,
    /// One for each thread of a tick.
    workers: Vec<Worker>,
    /// The worker for whatever happens between ticks.
    between: Worker,
    tuner: Tuner,
    /// The calls made since the last tick, whose receivers it will work out.
    calls: Vec<(To, Arc<Made>)>,
    next_call: u64,
    events: VecDeque<ServerEvent>,
    /// Absent unless the game rewinds.
    past: Option<Box<RewindHistory>>,
    recorder: Option<Box<Recorder>>,
    stopwatch: Option<Box<Stopwatch>>,
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("name", &self.name())
            .field("last_tick", &self.last_tick())
            .field("entities", &self.entity_count())
            .field("clients", &self.clients().count())
            .finish_non_exhaustive()
    }
}

impl Server {
    /// A server with the default settings.
    pub fn new(schema: Schema) -> Self {
        Self::with_config(schema, ServerConfig::default()).expect("the default settings are sound")
    }

    /// Fails if a setting is out of range.
    pub fn with_config(schema: Schema, config: ServerConfig) -> Result<Self> {
        config.check()?;
        Ok(Self {
            workers: (0..config.threads).map(|_| Worker::default()).collect(),
            next_call: config.first_counter,
            world: World::new(schema, config),
            sessions: Sessions::default(),
            new_viewpoints: BTreeSet::new(),
            keys: FxHashMap::default(),
            connections: Connections::default(),
            local_clients: FxHashSet::default(),
            between: Worker::default(),
            tuner: Tuner::default(),
            calls: Vec::new(),
            events: VecDeque::new(),
            past: None,
            recorder: None,
            stopwatch: None,
        })
    }

    /// Its schema.
    pub fn schema(&self) -> &Schema {
        &self.world.store.schema
    }

    /// The zone's [name](ServerConfig::name).
    pub fn name(&self) -> &str {
        &self.world.config.name
    }

    /// The ticks in a second that it was told to expect.
    pub fn tick_rate(&self) -> f64 {
        self.world.config.tick_rate
    }

    /// The time between two of them.
    pub fn tick_interval(&self) -> Duration {
        Duration::from_secs_f64(1.0 / self.world.config.tick_rate)
    }

    /// The last tick that ran, or 0.
    pub fn last_tick(&self) -> Tick {
        self.world.tick() - 1
    }

    /// Makes all writes since the last tick the state of a new one, and packs each client's share of it.
    /// Packets of the last tick that were never polled count as lost.
    pub fn tick(&mut self, now: Duration) -> Tick {
        self.begin_stage("commit");
        self.set_time(now);
        self.connections.close_overdue(Duration::from_micros(self.world.now), "the client never said hello");
        self.workers.iter_mut().for_each(Worker::reset);
        self.world.release_unheld();
        self.note_history();
        self.world.commit(&mut self.sessions);
        self.show_recorder_spawns();
        self.begin_stage("views");
        self.follow_viewpoints();
        if self.calls.is_empty() && self.stopwatch.is_none() {
            self.serve(Stage::Both);
        } else {
            // A call on an entity goes to those that hold it once their views are up to date.
            self.serve(Stage::View);
            self.begin_stage("packing");
            self.route_calls();
            self.serve(Stage::Send);
        }
        self.fill_mailboxes();
        if let Some(worker) = self.workers.iter_mut().filter(|worker| worker.unpolled() > 0).nth(1) {
            worker.coverage.parallel_ticks += 1;
        }
        let mut ages = Ages::default();
        self.workers.iter_mut().for_each(|worker| ages.take_from(&mut worker.ages));
        self.tuner.observe(&mut self.world, ages);
        self.world.store.tick += 1;
        for at in 0..self.workers.len() {
            for client in std::mem::take(&mut self.workers[at].ended) {
                if let Some(reason) = self.session_mut(client).ok().and_then(|session| session.fault.take()) {
                    self.end_session(client, *reason);
                }
            }
        }
        self.feed_recorder();
        self.end_stage();
        self.last_tick()
    }

    /// The next thing for the transport to do. Poll until there is none after each tick, and after a fast call.
    #[inline]
    pub fn poll_transmit(&mut self) -> Option<(Connection, Transmit<'_>)> {
        if let Some(close) = self.connections.poll_transmit() {
            return Some(close);
        }
        let worker =
            std::iter::once(&mut self.between).chain(&mut self.workers).find(|worker| worker.unpolled() > 0)?;
        worker.poll().map(|(connection, bytes)| (connection, Transmit::Datagram(bytes)))
    }

    /// The next event. Poll until there is none before each tick.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        let is_hidden =
            |event: &ServerEvent| self.recorder.as_ref().is_some_and(|recorder| recorder.is_subject_of(event));
        std::iter::from_fn(|| self.events.pop_front()).find(|event| !is_hidden(event))
    }

    /// Time never goes back.
    fn set_time(&mut self, now: Duration) {
        self.world.now = self.world.now.max(micros(now));
    }

    fn session(&self, client: ClientId) -> Result<&Session> {
        self.sessions.get(client.index, client.generation).ok_or(Error::NoClient(client))
    }

    fn session_mut(&mut self, client: ClientId) -> Result<&mut Session> {
        self.sessions.get_mut(client.index, client.generation).ok_or(Error::NoClient(client))
    }

    fn follow_viewpoints(&mut self) {
        let (World { grid, store, config, .. }, sessions) = (&mut self.world, &mut self.sessions);
        let mut strayed = Vec::new();
        self.new_viewpoints.retain(|client| {
            let Some(session) = sessions.get_mut(client.index, client.generation) else { return false };
            for eye in &mut session.eyes {
                let (subject, at) = match &eye.viewpoint.source {
                    &Source::Entity(entity) => {
                        (Some(entity), grid.position(entity.index).filter(|_| store.is_alive(entity)))
                    }
                    Source::Point(point) => (None, config.up.point_of(point)),
                };
                match (at, eye.watch) {
                    (None, _) => {}
                    (Some(at), Some(watch)) => strayed.extend(grid.watch(watch).has_strayed(at).then_some((watch, at))),
                    (Some(at), None) => {
                        let watch = grid.add_watch(client.index as u16, at, eye.viewpoint.radius, eye.viewpoint.margin);
                        session.searches.push((*eye.watch.insert(watch), None));
                    }
                }
                if let Some(watch) = eye.watch {
                    grid.set_subject(watch, subject);
                }
            }
            session.eyes.iter().any(|eye| eye.watch.is_none())
        });
        // A new, narrower margin moves entities' anchors. Their crossings count only from where viewpoints still are.
        grid.drain_moves(|client, index| sessions.at(client.into()).into_iter().for_each(|seer| seer.recheck(index)));
        let mut search = |client: u16, watch, from| {
            sessions.at(client.into()).expect("a viewpoint has a session").searches.push((watch, Some(from)));
        };
        for (watch, at) in strayed {
            if let Some(from) = grid.follow(watch, at) {
                search(grid.watch(watch).client, watch, from);
            }
        }
        grid.follow_subjects(|subject| store.is_alive(subject), search);
    }

    fn serve(&mut self, stage: Stage) {
        self.sessions.serve(&self.world, &mut self.workers, stage);
        self.workers.iter_mut().for_each(|worker| merge(&mut self.world, &mut self.events, worker));
    }

    /// Gives one session a turn between ticks.
    #[inline]
    fn with_turn<T>(&mut self, client: ClientId, job: impl FnOnce(&mut Turn) -> T) -> Option<T> {
        let session = self.sessions.get_mut(client.index, client.generation)?;
        let done = job(&mut session.turn(&self.world, &mut self.between));
        merge(&mut self.world, &mut self.events, &mut self.between);
        Some(done)
    }

    fn notify(&mut self, event: ServerEvent) {
        self.between.events.push(event);
        merge(&mut self.world, &mut self.events, &mut self.between);
    }
}

/// Takes over what a worker's sessions have to tell the world and the game.
#[inline]
fn merge(world: &mut World, events: &mut VecDeque<ServerEvent>, worker: &mut Worker) {
    if !worker.holdings.is_empty() {
        for (at, &(index, client, holds)) in worker.holdings.iter().enumerate() {
            if let Some(soon) = worker.holdings.get(at + AHEAD) {
                prefetch::at(&world.policies, soon.0);
            }
            world.set_holder(index, client, holds);
        }
        worker.holdings.clear();
    }
    if !worker.events.is_empty() {
        events.extend(worker.events.drain(..));
        events.drain(..events.len().saturating_sub(MAX_EVENTS));
    }
}
