//! Has zones opened, and deals with their ends.

use std::time::Duration;

use serde_json::Value;
use worldcast::Disconnect;

use super::Coordinator;
use super::directory::{Asker, ZoneRecord};
use crate::cluster::Session;
use crate::limits::{JOURNEY_TIMEOUT, MAX_QUEUED, weigh};
use crate::mail::{Command, Migrant, ZoneId};
use crate::{Address, Error, HostEvent, Opening, reasons};

impl Coordinator {
    /// The addresses of the world's permanent zones.
    pub fn permanent_zones(&self) -> Vec<Address> {
        self.zones.permanent().to_vec()
    }

    /// Opens a permanent zone unless it is running.
    pub fn open_permanent(&mut self, address: Address) -> Result<(), Error> {
        match self.zones.find(&address) {
            Some(_) => Ok(()),
            None => self.open(address, Value::Null).map(drop),
        }
    }

    /// Whether every zone that was asked for has started. It fails if a permanent one could not.
    pub fn has_started(&self) -> Result<bool, Error> {
        self.start_failure.clone().map_or_else(|| Ok(self.zones.iter().all(|(_, zone)| zone.has_opened)), Err)
    }

    /// Where the game means by an address. The copies of a permanent zone are open to all, so their keys stay as they are.
    pub(super) fn destination(&self, to: Address) -> Address {
        if self.zones.has_permanent_name(&to) && self.abroad.is_some() { to } else { to.escaped() }
    }

    /// The zone that a journey to `to` ends in.
    pub(super) fn find_or_open(&mut self, to: &Address, settings: &Value) -> Result<ZoneId, Error> {
        match (self.zones.find(to), self.zones.is_permanent(to)) {
            (_, true) if !settings.is_null() => Err(Error::Permanent(to.clone())),
            (Some(id), _) => Ok(id),
            (None, true) => Err(Error::NoZone(to.clone())),
            (None, false) => self.open(self.zones.name_instance(to)?, settings.clone()),
        }
    }

    fn open(&mut self, address: Address, settings: Value) -> Result<ZoneId, Error> {
        address.weigh().and(weigh(&settings))?;
        let id = self.zones.insert(address.of_running_zone(), settings);
        let opening = self.opening(id);
        self.command(id, Command::Open(opening));
        self.tell_fallbacks(id);
        Ok(id)
    }

    pub(super) fn reopen(&mut self, id: ZoneId) {
        let opening = self.opening(id);
        self.command(id, Command::Reopen(opening));
    }

    fn opening(&mut self, id: ZoneId) -> Opening {
        self.zones.count_opening();
        let (address, settings) = (self.zones[id].address.clone(), self.zones[id].settings.clone());
        Opening {
            address,
            settings,
            seed: self.seeds.next(),
            wall_clock: self.clock.wall_clock(),
            saves: self.saves.clone(),
        }
    }

    /// Opens a permanent zone that is down, unless that was tried a moment ago.
    pub(super) fn restart(&mut self, address: &Address) {
        if self.shutdown.is_none() && self.zones.may_restart(address, self.clock.now()) {
            // Its address was found sound at the start, or else the cluster is told when it asks for seats.
            _ = self.open(address.clone(), Value::Null);
        }
    }

    /// Asks a zone to keep seats for a party until some time, or without one, whether it has a seat.
    pub(super) fn ask_for_seats(
        &mut self,
        id: ZoneId,
        asker: Asker,
        party: Option<(Vec<Session>, Duration)>,
    ) -> Result<(), Error> {
        let zone = &mut self.zones[id];
        if zone.askers.len() >= MAX_QUEUED {
            return Err(Error::Limit("journeys and logins that wait for one zone", MAX_QUEUED));
        } else if zone.askers.is_empty() {
            zone.silent_since = self.clock.now();
        }
        zone.askers.push_back(asker);
        zone.room = zone.room.saturating_sub(party.as_ref().map_or(0, |party| party.0.len()));
        self.command(id, party.map_or(Command::CountSeats, |(party, until)| Command::Reserve(party, until)));
        Ok(())
    }

    pub(super) fn seats_counted(&mut self, id: ZoneId, has_room: bool) {
        let zone = &mut self.zones[id];
        let asker = zone.askers.pop_front().expect("a zone counts its seats only when it is asked to");
        zone.silent_since = self.clock.now();
        let outcome = match has_room {
            _ if zone.is_abandoned => Err(Error::NoZone(zone.address.clone())),
            true => Ok(id),
            false => Err(Error::Full(zone.address.clone())),
        };
        self.answer(asker, outcome);
    }

    /// Tells an asker which zone has seats. [`Error::NoZone`] means that the zone has closed meanwhile.
    fn answer(&mut self, asker: Asker, outcome: Result<ZoneId, Error>) {
        match asker {
            Asker::Login(number) => self.login_answered(number, outcome),
            Asker::Journey(number) => self.journey_answered(number, outcome),
            Asker::Cluster(number) => self.answer_cluster(number, outcome.map(drop)),
            Asker::Nobody(party) => {
                outcome.into_iter().for_each(|id| self.command(id, Command::Release(party.clone())))
            }
        }
    }

    /// Refuses the journeys to zones that have not answered for a long time, so that their players can go elsewhere.
    pub(super) fn give_up_on_stuck_zones(&mut self) {
        if self.journeys.is_empty() || self.clock.now() < self.next_stuck_check {
            return;
        }
        self.next_stuck_check = self.clock.now() + Duration::from_secs(1);
        for id in self.zones.ids() {
            let zone = &mut self.zones[id];
            if self.clock.now() < zone.silent_since + JOURNEY_TIMEOUT {
                continue;
            }
            let mut given_up = Vec::new();
            for asker in &mut zone.askers {
                if let Asker::Journey(number) = *asker {
                    *asker = Asker::Nobody(self.journeys[&number].sessions.clone());
                    given_up.push(number);
                }
            }
            let error = Error::Unanswered(zone.address.clone(), "its thread is busy".into());
            given_up.into_iter().for_each(|number| self.end_journey(number, Err(error.clone())));
        }
    }

    pub(super) fn zone_opened(&mut self, id: ZoneId, outcome: Result<(), String>) {
        let address = self.zones[id].address.clone();
        let Err(reason) = outcome else {
            self.zones[id].has_opened = true;
            self.report_zone(&address);
            return self.notify(HostEvent::Opened { zone: address });
        };
        self.notify(HostEvent::Failed { zone: address.clone(), reason: reason.clone() });
        // A zone that could not reopen runs on as it was.
        if !self.zones[id].has_opened {
            self.zones.discount_opening(id);
            let (zone, error) = (self.zones.remove(id), Error::Open(address, reason));
            if zone.address.key().is_none() {
                self.start_failure.get_or_insert_with(|| error.clone());
            }
            self.forget_zone(id, zone, &error);
        }
    }

    /// A failed zone's players go to a fresh copy of a permanent zone, or else to the zone that players land in.
    pub(super) fn zone_closed(&mut self, id: ZoneId, failure: Option<String>, players: Vec<Migrant>) {
        let zone = self.zones.remove(id);
        let address = zone.address.clone();
        if zone.is_abandoned {
            self.yield_zones_once_closed();
            players.into_iter().for_each(|migrant| self.send_abroad(migrant, &address, &zone.settings, None));
        } else {
            self.restart(&address);
            self.rehouse(players, &address);
        }
        self.notify(match failure {
            Some(reason) => HostEvent::Failed { zone: address.clone(), reason },
            None => HostEvent::Closed { zone: address.clone() },
        });
        self.forget_zone(id, zone, &Error::NoZone(address));
    }

    pub(super) fn zone_lost(&mut self, id: ZoneId, reason: String) {
        let players = self.players.in_zone(id);
        self.close_connections_of(&players, &reasons::zone_failed());
        players.into_iter().for_each(|player| self.log_out(player, None, &reasons::zone_failed()));
        match self.zones[id].has_opened {
            true => self.zone_closed(id, Some(reason), Vec::new()),
            false => self.zone_opened(id, Err(reason)),
        }
    }

    /// Tells all that waited for a zone that it has ended.
    fn forget_zone(&mut self, id: ZoneId, zone: ZoneRecord, error: &Error) {
        self.report_zone(&zone.address);
        zone.askers.into_iter().for_each(|asker| self.answer(asker, Err(error.clone())));
        self.drop_journeys_from(id);
        self.continue_shutdown(id);
    }

    /// Finds a place for players who were in the zone with this address, or on their way to it, when it ended.
    pub(super) fn rehouse(&mut self, party: Vec<Migrant>, address: &Address) {
        let entry = self.zones.entry().clone();
        let refuge = self.zones.find(address).or(self.zones.find(&entry)).filter(|_| self.shutdown.is_none());
        match refuge {
            Some(refuge) => self.send_to(refuge, party),
            None if self.abroad.is_some() && self.shutdown.is_none() => {
                party.into_iter().for_each(|migrant| self.send_abroad(migrant, &entry, &Value::Null, None));
            }
            None => party.into_iter().for_each(|Migrant { player, .. }| {
                self.log_out(player.id, player.connection, &self.ending().unwrap_or_else(reasons::zone_failed));
            }),
        }
    }

    /// Why a login is turned away, whose zone ended after it had kept a seat.
    pub(super) fn zone_is_gone(&self) -> Disconnect {
        self.ending().unwrap_or_else(|| Disconnect::new(worldcast::Cause::Lost, "the zone has closed"))
    }
}
