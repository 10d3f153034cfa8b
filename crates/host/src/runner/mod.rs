//! The zones of one thread: it opens them, ticks them, and carries out the coordinator's commands.

mod closing;
mod dispatch;
mod journeys;
mod lounge;
mod opening;
mod orders;
mod pace;
mod players;
mod reopening;
mod schedule;
mod waits;
mod zone;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rustc_hash::FxHashMap;
use worldcast::Connection;

use self::opening::NewZone;
pub(crate) use self::orders::Round;
use self::waits::Wait;
pub(crate) use self::zone::RunningZone;
use crate::clock::Clock;
use crate::mail::{Command, Report, ZoneId};
use crate::world::SharedWorld;

/// Where zones' packets go.
pub(crate) trait Wire {
    fn send(&mut self, connection: Connection, bytes: &[u8]);

    /// Learns that a connection now leads to one of this runner's zones, which has this tick rate.
    fn claim(&mut self, connection: Connection, tick_rate: f64);
}

/// All that a zone works with beside its own state.
pub(crate) struct Surroundings<W: ?Sized = dyn Wire> {
    pub clock: Clock,
    is_clustered: bool,
    /// The zone that each connection leads to, and its server's own name for the connection.
    routes: FxHashMap<Connection, (ZoneId, Connection)>,
    reports: VecDeque<(ZoneId, Report)>,
    /// The work of all zones so far, but for that on events, which is paced apart.
    work: Duration,
    pub wire: W,
}

pub(crate) struct Runner<W> {
    world: SharedWorld,
    /// In the order of opening, which is the order of ticks.
    zones: BTreeMap<ZoneId, RunningZone>,
    /// The zones that await the store, each with the commands that have come for it meanwhile.
    waits: BTreeMap<ZoneId, (Wait, Vec<Command>)>,
    fast_calls: u64,
    pub outside: Surroundings<W>,
}

impl<W: Wire + 'static> Runner<W> {
    pub fn new(world: SharedWorld, clock: Clock, is_clustered: bool, wire: W) -> Self {
        let (routes, reports) = (FxHashMap::default(), VecDeque::new());
        let outside = Surroundings { clock, is_clustered, routes, reports, work: Duration::ZERO, wire };
        Self { world, zones: BTreeMap::new(), waits: BTreeMap::new(), fast_calls: 0, outside }
    }

    pub fn zones(&self) -> impl ExactSizeIterator<Item = &RunningZone> {
        self.zones.values()
    }

    pub fn zone(&self, id: ZoneId) -> Option<&RunningZone> {
        self.zones.get(&id)
    }

    /// Mutable access to a zone, with its clocks set. Call [`collect`](Self::collect) for what it then has to send.
    pub fn zone_mut(&mut self, id: ZoneId) -> Option<&mut RunningZone> {
        let zone = self.zones.get_mut(&id)?;
        zone.context.set_clock(&self.outside.clock);
        Some(zone)
    }

    /// The zone that a connection leads to, and its server's own name for the connection.
    pub fn route(&self, connection: Connection) -> Option<(&RunningZone, Connection)> {
        self.outside.routes.get(&connection).map(|(id, inner)| (&self.zones[id], *inner))
    }

    /// When a zone is next due to tick.
    pub fn next_tick(&self) -> Option<Duration> {
        self.zones().filter_map(RunningZone::next_tick).min()
    }

    pub fn due_zones(&self) -> Vec<ZoneId> {
        let is_due = |zone: &&RunningZone| zone.next_tick().is_some_and(|due| due <= self.outside.clock.now());
        self.zones().filter(is_due).map(RunningZone::id).collect()
    }

    /// How many times a zone has been given fast calls between its ticks.
    pub fn fast_call_count(&self) -> u64 {
        self.fast_calls
    }

    pub fn poll_report(&mut self) -> Option<(ZoneId, Report)> {
        self.outside.reports.pop_front()
    }

    pub fn has_reports(&self) -> bool {
        !self.outside.reports.is_empty()
    }

    pub fn handle_command(&mut self, id: ZoneId, command: Command) {
        match (self.waits.get_mut(&id), &command) {
            // The visitor learns at once that the zone is gone.
            (Some((Wait::Closing(..), _)), Command::Visit(_)) => return,
            (Some((_, commands)), _) => return commands.push(command),
            (None, _) => {}
        }
        match (self.zones.get_mut(&id), command) {
            (None, Command::Open(opening)) => {
                let zone = NewZone::new(&self.world, opening, &self.outside);
                return self.advance(id, Wait::Opening(zone.into()), Vec::new(), false);
            }
            (None, command) => self.outside.reports.push_back((id, Report::Undelivered(command))),
            (Some(zone), Command::Reopen(opening)) => zone.reopen(&self.world, opening, &mut self.outside),
            (Some(zone), command) => zone.handle_command(command, &mut self.outside),
        }
        self.collect(id);
    }

    /// Takes a datagram, and returns whether its connection leads to a zone here.
    pub fn handle_datagram(&mut self, connection: Connection, bytes: &[u8]) -> bool {
        let Some(&(id, inner)) = self.outside.routes.get(&connection) else { return false };
        let hurried = self.with_zone(id, |zone, outside| zone.handle_datagram(inner, bytes, outside));
        self.fast_calls += u64::from(hurried == Some(true));
        true
    }

    pub fn handle_allowance(&mut self, connection: Connection, bytes: usize) {
        let Some((id, inner)) = self.outside.routes.get(&connection) else { return };
        self.zones.get_mut(id).expect("a route leads to a zone").context.server.handle_allowance(*inner, bytes);
    }

    /// Runs a zone's tick up to its journeys and messages. Returns those, and whether the tick was late.
    pub fn begin_tick(&mut self, id: ZoneId) -> Option<(Round, bool)> {
        self.with_zone(id, |zone, outside| {
            let is_late = zone.tick(outside);
            (zone.begin_orders(outside), is_late)
        })
    }

    /// Reports the next of a tick's journeys and messages, and returns whether there was one.
    pub fn send_order(&mut self, id: ZoneId, round: &mut Round) -> bool {
        self.with_zone(id, |zone, outside| zone.send_order(round, outside)) == Some(true)
    }

    /// Finishes a tick. The orders that have not been sent wait for the next.
    pub fn end_tick(&mut self, id: ZoneId, round: Round) {
        self.with_zone(id, |zone, outside| {
            zone.end_orders(round);
            zone.end_tick(outside);
        });
    }

    /// Reports the orders that a zone has held for journeys that have since ended.
    pub fn send_held_orders(&mut self, id: ZoneId) {
        self.with_zone(id, RunningZone::send_held_orders);
    }

    /// Sends what a zone's server has ready, and ends the zone if it is over.
    pub fn collect(&mut self, id: ZoneId) {
        self.with_zone(id, |_, _| {});
    }

    fn with_zone<T>(&mut self, id: ZoneId, job: impl FnOnce(&mut RunningZone, &mut Surroundings) -> T) -> Option<T> {
        let zone = self.zones.get_mut(&id)?;
        let done = job(zone, &mut self.outside);
        if zone.is_over() {
            let mut zone = self.zones.remove(&id).expect("it has just run");
            let players = zone.evacuate(&mut self.outside);
            self.advance(id, Wait::Closing(zone.into(), players), Vec::new(), false);
        } else {
            zone.collect(&mut self.outside);
        }
        Some(done)
    }
}
