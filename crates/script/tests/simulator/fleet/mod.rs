//! Many hosts, their cluster and their clients, in virtual time.

mod line;

use std::collections::BTreeMap;
use std::time::Duration;

use worldcast::sim::{Conditions, Rng};
use worldcast::{Cause, Client, Disconnect, Event};
use worldcast_host::cluster::HostId;
use worldcast_host::{Host, PlayerId};

use self::line::Line;
use crate::cluster::Directory;
use crate::network::Network;
use crate::plan::FLEET_STEP;

/// The chance that a host's saves reach the store in a step, so that other hosts' claims and commits can overtake them.
const COMMIT_CHANCE: f64 = 0.5;

/// The hosts that are running.
type Hosts = BTreeMap<HostId, Host>;

pub struct Fleet {
    pub directory: Directory,
    hosts: Hosts,
    /// Those that have begun to hand over. The directory hears of it only once their zones have closed.
    leaving: Vec<HostId>,
    lines: Vec<Line>,
    rng: Rng,
    now: Duration,
    /// Saves are not flushed before this time.
    lags_until: Duration,
}

impl Fleet {
    pub fn new(seed: u64) -> Self {
        let (mut rng, now) = (Rng::new(seed), Duration::ZERO);
        Self {
            directory: Directory::new(rng.next()),
            hosts: Hosts::new(),
            leaving: Vec::new(),
            lines: Vec::new(),
            rng,
            now,
            lags_until: now,
        }
    }

    pub fn add(&mut self, id: HostId, host: Host) {
        self.hosts.insert(id, host);
    }

    /// The hosts that are running, and are not handing over.
    pub fn serving(&self) -> Vec<HostId> {
        self.hosts.keys().copied().filter(|&id| self.directory.keeps_zones(id) && !self.leaving.contains(&id)).collect()
    }

    /// Returns whether the host has begun to hand over.
    pub fn hand_over(&mut self, id: HostId) -> bool {
        let has_begun = self.hosts.get_mut(&id).is_some_and(Host::hand_over);
        self.leaving.extend(has_begun.then_some(id));
        self.directory.run(self.now);
        has_begun
    }

    /// Drops a host, and tells nobody.
    pub fn crash(&mut self, id: HostId) {
        self.directory.crash(id);
        self.hosts.remove(&id);
    }

    /// Has no host commit anything for a time.
    pub fn lag(&mut self, time: Duration) {
        self.lags_until = self.now + time;
    }

    /// How often clients have turned to a host that another had named as its fallback.
    pub fn fallbacks_taken(&self) -> u64 {
        self.lines.iter().map(|line| line.fallbacks_taken).sum()
    }

    /// Stops the hosts that have finished handing over. Their events were polled after the last step.
    fn stop_settled_hosts(&mut self) {
        let is_done = |id: &HostId, host: &mut Host| {
            host.is_settled() && host.zones().len() == 0 && self.directory.has_drained(*id)
        };
        for (id, _) in self.hosts.extract_if(.., is_done) {
            self.directory.say_goodbye(id);
            for line in self.lines.iter_mut().filter(|line| line.host() == Some(id)) {
                line.close_from_host(self.now, Disconnect::new(Cause::Lost, "the host has stopped"));
            }
        }
    }

    fn send_to_clients(&mut self) {
        for (&id, host) in &mut self.hosts {
            while let Some((connection, transmit)) = host.poll_transmit() {
                let line = self.lines.iter_mut().find(|line| line.open == Some((id, connection)));
                line.into_iter().zip([transmit]).for_each(|(line, transmit)| line.send_down(self.now, transmit));
            }
        }
    }

    fn run_clients(&mut self, end: Duration) {
        // A host's clock must not run ahead for one client while another has earlier packets.
        let mut arrivals = Vec::new();
        for line in self.lines.iter_mut().filter(|line| !line.is_over()) {
            line.run(self.now..end, &mut self.hosts, &mut self.rng);
            arrivals.extend(std::iter::from_fn(|| line.receive_up(end)));
        }
        arrivals.sort_by_key(|arrival| arrival.0);
        for (time, (id, connection), bytes) in arrivals {
            self.hosts.get_mut(&id).into_iter().for_each(|host| host.handle_datagram(time, connection, &bytes));
        }
    }
}

impl Network for Fleet {
    fn now(&self) -> Duration {
        self.now
    }

    fn step(&mut self) {
        self.directory.run(self.now);
        self.stop_settled_hosts();
        for host in self.hosts.values_mut() {
            // The saves keep a failure, as their trouble, and try again at the next step.
            let commits = self.now >= self.lags_until && self.rng.chance(COMMIT_CHANCE);
            _ = host.saves().filter(|_| commits).map(|saves| saves.flush());
            host.tick(self.now);
        }
        self.send_to_clients();
        self.run_clients(self.now + FLEET_STEP);
        self.now += FLEET_STEP;
    }

    fn join(&mut self, client: Client, link: Conditions) -> usize {
        self.lines.push(Line::new(self.now, client, link, &self.hosts, &mut self.rng));
        self.lines.len() - 1
    }

    fn client(&self, seat: usize) -> &Client {
        &self.lines[seat].client
    }

    fn client_mut(&mut self, seat: usize) -> &mut Client {
        &mut self.lines[seat].client
    }

    fn player(&self, seat: usize) -> Option<PlayerId> {
        self.lines[seat].player
    }

    fn events(&mut self, seat: usize) -> Vec<Event> {
        std::mem::take(&mut self.lines[seat].events)
    }

    fn set_conditions(&mut self, seat: usize, link: Conditions) {
        self.lines[seat].set_conditions(link);
    }

    fn cut(&mut self, seat: usize) {
        self.lines[seat].cut(self.now, &mut self.hosts);
    }

    fn reconnect(&mut self, seat: usize) {
        self.lines[seat].is_cut = false;
    }

    fn hosts(&mut self) -> Vec<&mut Host> {
        self.hosts.values_mut().collect()
    }

    fn fleet(&mut self) -> Option<&mut Fleet> {
        Some(self)
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        self.directory.stop();
    }
}
