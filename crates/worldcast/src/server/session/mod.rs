//! What the server keeps for one client, and the stages of a tick that run for each.
//!
//! The client applies packets in the order of their ticks and drops any that come late. So what it holds only
//! moves forwards, and the server can settle every dependency by itself: something is written only when all
//! that it needs has been acknowledged, or travels in the same packet.

mod blobs;
mod feeds;
mod flights;
mod motion;
mod pack;
mod packet;
mod pins;
mod queues;
mod record;
mod replica;
mod sessions;
mod shared;
mod standing;
mod unit;
mod view;
mod worker;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(super) use self::blobs::Note;
use self::feeds::Feeds;
use self::flights::Flights;
use self::motion::Motion;
use self::pack::Shares;
use self::pins::Pinned;
pub(super) use self::queues::Made;
use self::queues::{Queues, ZONE};
use self::record::Texts;
pub(super) use self::replica::Phase;
use self::replica::Replica;
pub(super) use self::sessions::{Receipt, Sessions, Stage};
pub(super) use self::standing::Standing;
pub(super) use self::worker::Worker;
use super::stats::Meter;
use super::world::{Touch, World};
use crate::ids::Micros;
use crate::interest::{Point, WatchId};
use crate::link::{Inbox, Outbox, Received, Window};
use crate::prefetch::AHEAD;
use crate::wire::handshake::Welcome;
use crate::{Attach, ClientId, Connection, Disconnect, Entity, Hello, Viewpoint, prefetch};

/// A viewpoint, and its entry in the grid once it has had a position.
pub(super) struct Eye {
    pub viewpoint: Viewpoint,
    pub watch: Option<WatchId>,
}

/// What a [calm](sessions) turn reads comes first.
#[repr(C)]
pub(super) struct Session {
    pub id: ClientId,
    /// Absent while the transport has lost the client.
    pub connection: Option<Connection>,
    /// How many zones the client was in before this one.
    pub stay: u32,
    pub heard: Micros,
    pub budget: usize,
    /// What the transport says that the link can carry in a tick.
    pub link_budget: usize,
    /// The bytes that may still be sent before the next tick.
    tokens: usize,
    pub meter: Option<Box<Meter>>,
    shares: Shares,
    pub received: Received,
    pub flights: Flights,
    feeds: Feeds,

    pub hello: Box<Hello>,
    /// Whether state waits until the client says that it is ready.
    pub loading: bool,
    /// When the session ends, unless the client is heard again.
    pub expires: Option<Micros>,
    /// Why the session must end at the close of this tick.
    pub fault: Option<Box<Disconnect>>,

    pub groups: FxHashSet<Arc<str>>,
    pub eyes: SmallVec<[Eye; 1]>,
    /// The viewpoints that moved in this tick, and where from.
    pub searches: SmallVec<[(WatchId, Option<Point>); 1]>,
    touches: Vec<(u32, Touch)>,
    /// Entities whose place in the view must be decided afresh.
    rechecks: Vec<u32>,
    /// The same, together with whatever requires them.
    pub deep_rechecks: Vec<u32>,
    /// Whether the next tick looks at every entity that is always relevant, and at every replica.
    started: bool,
    pub recheck_all: bool,

    pub replicas: FxHashMap<u32, Replica>,
    /// The replicas that have never been sent, with the most urgent last once `entering_sorted`.
    entering: Vec<(u64, u32)>,
    entering_sorted: bool,
    /// The other replicas that have, or may soon have, something to send, with their accumulated priority.
    pending: Vec<(u32, f32)>,
    pending_bulk: VecDeque<u32>,
    /// When each lingering replica's time is up, both ways round.
    pub lingering: FxHashMap<u32, Micros>,
    linger_order: BTreeSet<(Micros, u32)>,
    pub pinned: FxHashMap<u32, Pinned>,
    /// Weak references that were sent as absent, as target and holder, and how many there were at the last sweep.
    masked: (BTreeSet<(u32, u32)>, usize),
    /// How many replicas of the first view are unacknowledged. Absent once the client has been told it is synced.
    pub unsynced: Option<usize>,
    /// Whether replicas made in this tick belong to the first view.
    pub first_view: bool,

    pub calls: Queues,
    texts: Texts,
    pub outbox: Outbox<Note>,
    greeting: Outbox<()>,
    /// The units in the outbox.
    blobs: usize,
    pub inbox: Inbox,
    /// The calls that the client may still make of each type, and when that was worked out.
    pub allowances: FxHashMap<u16, (f64, Micros)>,
    /// The client's number for the last ordered call that ran on each entity, with each attachment.
    pub last_calls: FxHashMap<(Option<Entity>, Attach), u64>,

    pub motion: Option<Box<Motion>>,
    /// Whether the client is sent every entity, whatever the rules say.
    pub sees_all: bool,
}

impl Session {
    const CALM_BYTES: usize = std::mem::offset_of!(Self, hello);

    pub fn new(id: ClientId, hello: Hello, stay: u32, sequence: u64, world: &World) -> Self {
        let config = &world.config;
        let welcome = Welcome {
            client: id,
            zone: config.name.clone(),
            tick_rate: config.tick_rate,
            packet_bytes: config.packet_bytes,
            timeout: crate::ids::micros(config.timeout),
            grace: crate::ids::micros(config.grace),
            schema: world.store.schema.clone(),
            table: (*world.table).clone(),
            protocol: hello.agreed(),
        };
        let mut greeting = Outbox::new(Window::TO_CLIENT, config.packet_bytes, 0);
        greeting.push(welcome.to_bytes(), None, ());
        Self {
            id,
            stay,
            loading: stay > 0 || hello.loads,
            hello: Box::new(hello),
            connection: None,
            heard: world.now,
            expires: None,
            fault: None,
            groups: FxHashSet::default(),
            eyes: SmallVec::new(),
            searches: SmallVec::new(),
            touches: Vec::new(),
            rechecks: Vec::new(),
            deep_rechecks: Vec::new(),
            started: false,
            recheck_all: false,
            replicas: FxHashMap::default(),
            entering: Vec::new(),
            entering_sorted: true,
            pending: Vec::new(),
            pending_bulk: VecDeque::new(),
            lingering: FxHashMap::default(),
            linger_order: BTreeSet::new(),
            pinned: FxHashMap::default(),
            masked: Default::default(),
            unsynced: Some(0),
            first_view: true,
            feeds: Feeds::new(world.table.clone()),
            calls: Queues::new(config.first_counter),
            texts: Texts::default(),
            flights: Flights::new(sequence),
            outbox: Outbox::new(Window::TO_CLIENT, config.packet_bytes, config.first_counter),
            greeting,
            blobs: 0,
            inbox: Inbox::new(Window::TO_SERVER),
            received: Received::default(),
            allowances: FxHashMap::default(),
            last_calls: FxHashMap::default(),
            budget: config.budget,
            link_budget: usize::MAX,
            tokens: 0,
            shares: Shares::default(),
            meter: None,
            motion: None,
            sees_all: false,
        }
    }

    /// Until when nothing but its pages can give it work, or 0 if something else has.
    fn calm_until(&self) -> Micros {
        let view = [self.touches.len(), self.rechecks.len(), self.deep_rechecks.len(), self.searches.len()];
        let unsent = [self.entering.len(), self.pending.len(), self.pending_bulk.len(), self.outbox.len()];
        let settled = view.into_iter().chain(unsent).all(|len| len == 0)
            && self.started
            && !(self.first_view || self.recheck_all || self.loading || self.received.owed)
            && self.connection.is_some()
            && self.expires.is_none()
            && self.fault.is_none()
            && self.unsynced.is_none()
            && self.motion.is_none()
            && self.greeting.len() == 0
            && self.calls.is_idle()
            && self.flights.carry_only_pages();
        if settled { self.linger_order.first().map_or(Micros::MAX, |first| first.0) } else { 0 }
    }

    #[inline]
    fn prefetch_lists(&self, calm: bool) {
        self.flights.prefetch();
        self.feeds.prefetch();
        if !calm {
            prefetch::all(&self.rechecks[..]);
            prefetch::all(&self.touches[..]);
            prefetch::at(&self.pending, 0);
            prefetch::at(&self.entering, 0);
        }
    }

    #[inline]
    fn prefetch_contents(&self, world: &World, calm: bool) {
        self.feeds.prefetch_members();
        if !calm {
            let touched = self.touches.iter().map(|touch| touch.0);
            self.rechecks.iter().copied().chain(touched).take(AHEAD).for_each(|index| world.prefetch(index));
        }
    }

    /// Whether the client would take a data packet for one of its last zone.
    #[inline]
    fn is_between_zones(&self) -> bool {
        self.stay > 0 && self.greeting.len() > 0
    }

    #[inline]
    pub fn touch(&mut self, index: u32, touch: Touch) {
        self.touches.push((index, touch));
    }

    #[inline]
    pub fn recheck(&mut self, index: u32) {
        self.rechecks.push(index);
    }

    pub fn turn<'a>(&'a mut self, world: &'a World, worker: &'a mut Worker) -> Turn<'a> {
        Turn { session: self, world, worker, tick: world.tick() }
    }
}

/// One session's use of the world and of a worker.
pub(super) struct Turn<'a> {
    session: &'a mut Session,
    world: &'a World,
    worker: &'a mut Worker,
    tick: crate::Tick,
}

impl Turn<'_> {
    /// Notes that the client has been heard.
    #[inline]
    pub fn hear(&mut self) -> &mut Session {
        self.session.heard = self.world.now;
        if self.session.expires.take().is_some() {
            self.worker.events.push(crate::ServerEvent::Resumed(self.session.id));
        }
        self.session
    }
}
