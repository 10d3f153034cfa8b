//! Opens zones, runs their code, and ends them.

use std::time::Duration;

use serde_json::Value;
use worldcast::{Cause, ClientId, Disconnect};

use super::Host;
use super::pace::Pace;
use super::ticks::Schedule;
use crate::error::guard;
use crate::limits::{Queue, RESTART_PAUSE, weigh};
use crate::{Address, Context, Error, Fault, HostEvent, Opening, Refusal, Zone};

/// Names one opening of a zone. It is never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ZoneId(u64);

pub(super) struct Running {
    pub context: Context,
    pub code: Box<dyn Zone>,
    /// Once it is set, the code is never run again.
    pub failure: Option<String>,
    pub inbox: Queue<(Address, Value)>,
    pub schedule: Schedule,
    pub pace: Pace,
    /// Whether it is among the host's `woken`.
    pub is_woken: bool,
}

impl Running {
    /// Gives the code a fresh allowance of time, for the next kind of work.
    pub fn renew_allowance(&mut self) {
        self.pace.work_before = self.code.work_done();
    }

    /// Whether work that can wait for the next tick need not.
    pub fn has_time(&self) -> bool {
        self.failure.is_some() || self.code.work_done() - self.pace.work_before < self.code.allowance()
    }
}

pub(super) struct Permanent {
    pub address: Address,
    /// It is not restarted before this.
    rests_until: Duration,
}

impl Permanent {
    pub fn new(name: &str) -> Self {
        Self { address: Address::new(name), rests_until: Duration::ZERO }
    }
}

impl Host {
    pub(super) fn running(&mut self, id: ZoneId) -> &mut Running {
        self.zones.get_mut(&id).expect("the zone is running")
    }

    /// A zone, with its clocks set.
    pub(super) fn wake(&mut self, id: ZoneId) -> &mut Running {
        let clocks = (self.now, self.wall_clock());
        if !std::mem::replace(&mut self.running(id).is_woken, true) {
            self.woken.push(id);
        }
        let zone = self.running(id);
        (zone.context.now, zone.context.wall_clock) = clocks;
        zone
    }

    pub(super) fn clients_of(&self, id: ZoneId) -> Vec<ClientId> {
        self.zones[&id].context.players.keys().copied().collect()
    }

    /// Runs some of a zone's code, unless that has failed. Whatever leads here must [recover](Self::recover) before
    /// it returns to the host's caller.
    pub(super) fn run(&mut self, id: ZoneId, hook: impl FnOnce(&mut dyn Zone, &mut Context) -> Result<(), Fault>) {
        let Running { code, context, failure: failure @ None, .. } = self.wake(id) else { return };
        let before = code.work_done();
        *failure = guard(|| hook(&mut **code, context)).err();
        let (work, has_failed) = (code.work_done() - before, failure.is_some());
        self.work += work;
        self.failed.extend(has_failed.then_some(id));
    }

    /// Whether the name is that of a permanent zone.
    pub(super) fn is_permanent(&self, name: &str) -> bool {
        self.permanent.iter().any(|zone| zone.address.name() == name)
    }

    /// Where the game means by an address. The copies of a permanent zone are open to all, so their keys stay as they are.
    pub(super) fn destination(&self, to: Address) -> Address {
        if self.is_permanent(to.name()) && self.abroad.is_some() { to } else { to.escaped() }
    }

    /// The zone that a journey to `to` ends in.
    pub(super) fn find_or_open(&mut self, to: &Address, settings: Value) -> Result<ZoneId, Error> {
        let (permanent, running) = (self.permanent.iter().any(|zone| zone.address == *to), self.addresses.get(to));
        match running {
            _ if permanent && !settings.is_null() => Err(Error::Permanent(to.clone())),
            Some(&id) => Ok(id),
            None if permanent => Err(Error::NoZone(to.clone())),
            None if self.zones.len() >= self.max_zones => Err(Error::Limit("zones", self.max_zones)),
            None if to.key().is_some() => self.open(to.clone(), settings),
            None => {
                let mut fresh = (self.zones_opened..).map(|number| Address::instance(to.name(), &format!("~{number}")));
                let address = fresh.find(|address| !self.addresses.contains_key(address)).expect("zones are finite");
                self.open(address, settings)
            }
        }
    }

    /// Starts a zone, which takes the address over from any that has it.
    pub(super) fn open(&mut self, address: Address, settings: Value) -> Result<ZoneId, Error> {
        address.weigh().and(weigh(&settings))?;
        let address = address.of_running_zone();
        let opening =
            Opening { address: address.clone(), settings, seed: self.seeds.next(), wall_clock: self.wall_clock() };
        let started = guard(|| {
            let (server, mut code) = self.world.open(&opening)?;
            let mut context = Context::new(opening, server, self.now);
            code.start(&mut context)?;
            Ok((context, code))
        });
        let (context, code) = started.map_err(|reason| {
            self.notify(HostEvent::Failed { zone: address.clone(), reason: reason.clone() });
            Error::Open(address.clone(), reason)
        })?;
        let (id, schedule) = (ZoneId(self.zones_opened), Schedule::new(context.server.tick_rate(), self.now));
        self.zones_opened += 1;
        let (inbox, mut pace) = (Queue::default(), Pace::default());
        pace.work_before = code.work_done();
        self.work += code.work_done();
        self.zones.insert(id, Running { context, code, failure: None, inbox, schedule, pace, is_woken: false });
        self.addresses.insert(address.clone(), id);
        self.report_zone(&address);
        self.notify(HostEvent::Opened { zone: address });
        Ok(id)
    }

    pub(super) fn reopen(&mut self, id: ZoneId) {
        let Opening { address, settings, .. } = &self.zones[&id].context.opening;
        match self.open(address.clone(), settings.clone()) {
            Ok(successor) => {
                self.running(successor).inbox = std::mem::take(&mut self.running(id).inbox);
                self.running(successor).context.expected = std::mem::take(&mut self.running(id).context.expected);
                self.running(successor).context.returning = std::mem::take(&mut self.running(id).context.returning);
                self.pass_on_journeys(id, successor);
                let players = self.zones[&id].context.players().map(|(client, player)| (client, player.id)).collect();
                self.empty_into(id, Some(successor));
                self.pass_on_orders(id, successor, &players);
                self.retire(id);
            }
            Err(error) => self.run(id, |code, context| code.refused(context, Refusal::Reopening(error))),
        }
    }

    /// Opens a permanent zone that is down, unless that was tried a moment ago.
    pub(super) fn restart(&mut self, at: usize) {
        let Permanent { address, rests_until } = &mut self.permanent[at];
        if self.now >= *rests_until && !self.addresses.contains_key(address) {
            *rests_until = self.now + RESTART_PAUSE;
            let address = address.clone();
            // The operator has been told of a failure, and there will be another try.
            _ = self.open(address, Value::Null);
        }
    }

    /// Ends the zones that have failed. Their players go to a fresh copy of a permanent zone, or else to the zone that
    /// players land in.
    pub(super) fn recover(&mut self) {
        while let Some(id) = self.failed.pop() {
            let address = self.release_address(id);
            if let Some(at) = self.permanent.iter().position(|zone| zone.address == address) {
                self.restart(at);
            }
            let entry = self.permanent.first().map(|zone| &zone.address);
            let refuges = [Some(&address), entry].into_iter().flat_map(|address| self.addresses.get(address?));
            let refuge = refuges.copied().find(|id| self.zones[id].failure.is_none());
            self.empty_into(id, refuge);
            self.retire(id);
        }
    }

    fn release_address(&mut self, id: ZoneId) -> Address {
        let address = self.zones[&id].context.address().clone();
        if self.addresses.get(&address) == Some(&id) {
            self.addresses.remove(&address);
        }
        address
    }

    fn empty_into(&mut self, id: ZoneId, refuge: Option<ZoneId>) {
        self.dispatch_all(id);
        let party: Vec<_> = self.clients_of(id).into_iter().map(|client| (id, client)).collect();
        let reason = Disconnect::new(Cause::Shutdown, "the zone has failed");
        match refuge {
            Some(refuge) => self.transfer(&party, refuge),
            None if self.abroad.is_some() => self.send_to_entry(id),
            None => party.into_iter().for_each(|(id, client)| self.evict(id, client, &reason)),
        }
    }

    /// Ends a zone that has no players.
    pub(super) fn retire(&mut self, id: ZoneId) {
        let address = self.release_address(id);
        self.run(id, |code, context| code.close(context));
        self.failed.retain(|failed| *failed != id);
        let mut zone = self.zones.remove(&id).expect("the zone is running");
        let reason = Disconnect::new(Cause::Shutdown, "the zone has closed");
        self.connections.close_if(|route| route.is_some_and(|route| route.0 == id), &reason);
        if zone.failure.is_none() {
            self.post_last_messages(&address, zone.context.orders.take());
        }
        zone.inbox.take().for_each(|(from, message)| self.bounce(&from, &address, message));
        self.report_zone(&address);
        let failure = zone.failure.take();
        let dropped = guard(|| {
            drop(zone);
            Ok(())
        });
        self.notify(match failure.or(dropped.err()) {
            Some(reason) => HostEvent::Failed { zone: address, reason },
            None => HostEvent::Closed { zone: address },
        });
    }
}
