//! Who is where: one leave for each join, and one close for each start.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use worldcast::Cause;
use worldcast_host::{Address, HostEvent};

use super::judge::{Ending, Judge};
use crate::plan::{GRACE, TICK};

const ONE_LEAVE: &str = "each join has one leave";
const ONE_CLOSE: &str = "each start has one close";

pub struct Opening {
    pub address: Address,
    /// The journey that made it, for an instance.
    pub journey: String,
    pub closed: Option<Duration>,
    players: BTreeSet<u64>,
    /// When it started, or someone last left.
    last_used: Duration,
}

pub struct Stay {
    pub opening: u32,
    pub joined: Duration,
    pub left: Option<Duration>,
}

#[derive(Default)]
pub struct Login {
    /// A guest has none.
    name: Option<String>,
    pub stays: Vec<Stay>,
    pub logged_out: Option<Duration>,
    /// How often the host says that it has entered a zone.
    arrivals: usize,
    pub is_kicked: bool,
}

#[derive(Default)]
pub struct Stays {
    pub openings: BTreeMap<u32, Opening>,
    pub logins: BTreeMap<u64, Login>,
    /// The instances that wait for a player who was replaced there, by its name, and until when.
    held: BTreeMap<(Address, String), Duration>,
}

impl Stays {
    pub fn name(&self, login: u64) -> Option<&str> {
        self.logins.get(&login)?.name.as_deref()
    }

    /// When a player of this name, or a guest, was kicked.
    pub fn kicks_of(&self, name: &str) -> impl Iterator<Item = Duration> {
        let kicked = self.logins.values().filter(|login| login.is_kicked);
        kicked
            .filter(move |login| login.name.as_ref().is_none_or(|its| its == name))
            .filter_map(|login| login.logged_out)
    }

    /// Whether the last zone that this player joined has no handlers for loot's callbacks.
    pub fn lacks_callbacks(&self, name: &str) -> bool {
        let login = self.logins.values().rfind(|login| login.name.as_deref() == Some(name));
        let stay = login.and_then(|login| login.stays.last());
        stay.is_some_and(|stay| matches!(self.openings[&stay.opening].address.name(), "inn" | "crypt"))
    }

    pub fn start(&mut self, judge: &mut Judge, opening: u32, address: &Address, journey: &str) {
        let (address, journey) = (address.clone(), journey.into());
        let started = Opening { address, journey, closed: None, players: BTreeSet::new(), last_used: judge.now };
        judge.require(self.openings.insert(opening, started).is_none(), ONE_CLOSE, format_args!("it started twice"));
    }

    pub fn close(&mut self, judge: &mut Judge, opening: u32) {
        let Opening { address, closed, players, .. } = self.openings.get_mut(&opening).expect("it has started");
        judge.require(closed.replace(judge.now).is_none(), ONE_CLOSE, format_args!("{address} closed twice"));
        judge.require(players.is_empty(), ONE_LEAVE, format_args!("{address} closed before {players:?} left"));
    }

    /// `carried` is how many leaves the player's state has counted.
    pub fn join(&mut self, judge: &mut Judge, opening: u32, id: u64, name: Option<&str>, carried: usize) {
        let is_here = |login: &Login| login.stays.last().is_some_and(|stay| stay.left.is_none());
        let is_same = |other: u64, login: &Login| other == id || name.is_some() && login.name.as_deref() == name;
        let is_elsewhere = self.logins.iter().any(|(&other, login)| is_same(other, login) && is_here(login));
        judge.require(!is_elsewhere, ONE_LEAVE, format_args!("{id} joined before its player had left"));
        judge.reach_if(name.is_none(), "a guest");

        let login = self.logins.entry(id).or_default();
        let leaves = login.stays.iter().filter(|stay| stay.left.is_some()).count();
        let rule = "state travels with its player";
        judge.require(carried == leaves, rule, format_args!("{id} counted {carried} of {leaves} leaves"));
        login.name = name.map(Into::into);
        login.stays.push(Stay { opening, joined: judge.now, left: None });

        let zone = self.openings.get_mut(&opening).expect("it has started");
        zone.players.insert(id);
        let hold = name.and_then(|name| self.held.remove(&(zone.address.clone(), name.into())));
        judge.reach_if(hold.is_some(), "a return to an instance after a second login");
    }

    pub fn leave(&mut self, judge: &mut Judge, opening: u32, id: u64) {
        let zone = self.openings.get_mut(&opening).expect("it has started");
        zone.last_used = judge.now;
        judge.require(zone.players.remove(&id), ONE_LEAVE, format_args!("{id} left {} without a join", zone.address));
        let stay = self.logins.get_mut(&id).and_then(|login| login.stays.last_mut());
        if let Some(stay) = stay.filter(|stay| stay.opening == opening) {
            stay.left = Some(judge.now);
        }
    }

    pub fn kick(&mut self, id: u64) {
        self.logins.entry(id).or_default().is_kicked = true;
    }

    pub fn hear_host(&mut self, judge: &mut Judge, event: &HostEvent) {
        match event {
            HostEvent::Joined { player, .. } | HostEvent::Moved { player, .. } => {
                self.logins.entry(player.to_bits()).or_default().arrivals += 1;
            }
            HostEvent::Left { player, reason, .. } => self.log_out(judge, player.to_bits(), reason.cause()),
            HostEvent::Resumed { .. } => judge.reach("a resume"),
            HostEvent::Refused { reason, .. } => {
                judge.reach_if(reason.cause() == Cause::Full, "a login to a full zone")
            }
            HostEvent::Failed { zone, reason, .. } => judge.fail("no zone fails", format_args!("{zone}: {reason}")),
            _ => {}
        }
    }

    fn log_out(&mut self, judge: &mut Judge, id: u64, cause: Cause) {
        let others = self.logins.values().filter(|login| login.logged_out == Some(judge.now)).count();
        judge.reach_if(cause == Cause::Left && others == 5, "many who leave at once");
        let login = self.logins.entry(id).or_default();
        login.logged_out = Some(judge.now);
        match cause {
            Cause::Left => judge.reach("a logout"),
            Cause::TimedOut => judge.reach("a time-out"),
            Cause::Replaced => judge.reach("a second login"),
            Cause::Kicked if login.is_kicked => judge.reach("a kick"),
            Cause::Shutdown if judge.ending.is_some() => {}
            _ => judge.fail("nobody is sent away without cause", format_args!("{id} went as {cause:?}")),
        }
        if let (Cause::Replaced, Some(name), Some(stay)) = (cause, &login.name, login.stays.last()) {
            let address = &self.openings[&stay.opening].address;
            if address.key().is_some() {
                judge.reach("a second login from an instance");
                self.held.insert((address.clone(), name.clone()), judge.now + GRACE);
            }
        }
    }

    /// After each tick: an instance is open while it is waited for, and not for much longer.
    pub fn check_instances(&mut self, judge: &mut Judge) {
        let open = || self.openings.values().filter(|zone| zone.closed.is_none());
        self.held.retain(|_, until| judge.now + 2 * TICK < *until);
        for (address, name) in self.held.keys() {
            let (is_open, rule) = (open().any(|zone| zone.address == *address), "an instance waits for a second login");
            judge.require(is_open, rule, format_args!("{address} did not wait for {name}"));
        }
        for zone in open().filter(|zone| zone.address.key().is_some() && zone.players.is_empty()) {
            let may_wait = judge.now <= zone.last_used + GRACE + judge.patience;
            judge.require(may_wait, "an empty instance closes", format_args!("{} is still open", zone.address));
        }
    }

    pub fn finish(&self, judge: &mut Judge) {
        if judge.ending == Some(Ending::Shutdown) {
            for zone in self.openings.values() {
                judge.require(zone.closed.is_some(), ONE_CLOSE, format_args!("{} never closed", zone.address));
            }
            for (id, Login { stays, arrivals, .. }) in &self.logins {
                let (joins, rule) = (stays.len(), "each arrival has one join");
                judge.require(joins == *arrivals, rule, format_args!("{id} had {joins} joins for {arrivals} arrivals"));
            }
        }
        for (id, login) in &self.logins {
            if login.logged_out.is_some_and(|time| judge.is_overdue(time)) {
                let has_left = login.stays.iter().all(|stay| stay.left.is_some());
                judge.require(has_left, ONE_LEAVE, format_args!("{id} logged out without a leave"));
            }
        }
    }
}
