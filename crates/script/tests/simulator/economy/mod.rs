//! Bots trade, mail, stash and build while hosts crash and the store fails. The store is audited after every commit.

mod market;
mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use worldcast::Status;
use worldcast::sim::{Conditions, Rng};
use worldcast_host::{Error, Host, HostConfig, HostEvent};
use worldcast_script::{Report, World};
use worldcast_systems::loot::{Inventory, Wallet};
use worldcast_systems::saves::Saves;

use self::store::AuditedStore;
use crate::fleet::Fleet;
use crate::model::Findings;
use crate::network::{LoneHost, Network};
use crate::plan::{Layout, TICK, pick};
use crate::players::lossy_link;
use crate::store::Health;

/// The lines that the script prints once it has done something, and the paths that they stand for.
const DEEDS: [(&str, &str); 5] = [
    ("trade", "a trade"),
    ("build", "a hut that is built"),
    ("demolish", "a hut that is demolished"),
    ("bank", "an update of a record"),
    ("drive", "a vehicle that arrives"),
];
/// Paths, each with the place in the [books](market::Books) that shows it.
const PLACES: [(&str, &str); 7] = [
    ("goods in a stash", "loot.stashes"),
    ("goods that are equipped", "loot.equipment"),
    ("goods that wait for a slot", "loot.overflow"),
    ("goods in a vehicle between zones", "worldcast.convoy"),
    ("goods in a shared chest", "chest/"),
    ("goods in a record", "bank"),
    ("goods in an entity", "entity"),
];
const MISHAPS: [&str; 6] = [
    "a crash of every host",
    "a host that crashes alone",
    "a host that hands over",
    "a commit that was reported as failed",
    "a lock of a host that has ended",
    "a zone that opens as it closed",
];

/// What so many seeds are sure to come across.
pub fn rare_paths(seeds: usize) -> Vec<&'static str> {
    let rarest: &[_] = if seeds >= 1000 { &["a transaction that a fence refuses"] } else { &[] };
    [&DEEDS.map(|deed| deed.1), &PLACES.map(|place| place.0)[..], &MISHAPS, rarest].concat()
}

struct Run {
    layout: Layout,
    rng: Rng,
    names: Vec<String>,
    store: AuditedStore,
    reports: (Sender<Report>, Receiver<Report>),
    /// For each zone that has closed with nothing in the way of its last write, its clock then.
    closed_at: BTreeMap<String, String>,
    /// Those of them that their hosts have not yet said to be closed, and whose last write a mishap may still stop.
    closing: BTreeSet<String>,
    now: Duration,
}

/// The hosts that run together, and each name's latest client.
struct Stage {
    network: Box<dyn Network>,
    seats: BTreeMap<String, usize>,
}

pub fn play(seed: u64) -> Findings {
    let mut run = Run::new(seed);
    let mut stage = run.start_stage();
    for _ in 0..150 + run.rng.below(100) {
        if run.rng.chance(0.012) {
            stage = run.restart(stage);
        }
        run.cause_mishaps(&mut stage);
        run.have_bots_act(&mut stage);
        run.tick(&mut stage);
    }
    run.store.disk().health = Health::Sound;
    run.drain_mail(&mut stage);
    run.kill(|| drop(stage));
    std::mem::take(&mut run.store.disk().findings)
}

impl Run {
    fn new(seed: u64) -> Self {
        let (mut rng, layout) = (Rng::new(seed), [Layout::OneThread, Layout::Threads, Layout::Hosts, Layout::Hosts]);
        let names: Vec<_> = (0..4 + rng.below(4) as usize).map(crate::run::name).collect();
        let store = AuditedStore::new(names.len());
        market::endow(&Saves::manual(store.clone()), &names);
        let (layout, closed_at) = (layout[seed as usize % layout.len()], BTreeMap::new());
        Self { layout, rng, names, store, reports: channel(), closed_at, closing: BTreeSet::new(), now: Duration::ZERO }
    }

    fn log(&self, line: std::fmt::Arguments) {
        if std::env::var_os("WORLDCAST_LOG").is_some() {
            println!("{:6.3} {line}", self.now.as_secs_f64());
        }
    }

    fn reach(&self, path: &'static str) {
        self.log(format_args!("{path}"));
        self.store.disk().findings.reach(path);
    }

    fn require(&self, holds: bool, rule: &'static str, example: std::fmt::Arguments) {
        if !holds {
            self.log(format_args!("BROKEN: {rule}: {example}"));
            self.store.disk().findings.break_rule(rule, example.to_string());
        }
    }

    fn start_host(&mut self, start: impl FnOnce(World, HostConfig) -> Result<Host, Error>) -> Host {
        let (reports, config) = (self.reports.0.clone(), HostConfig::default().seed(self.rng.next()));
        let world = World::open(market::WORLD).unwrap().on_report(move |report| reports.send(report).unwrap());
        let mut host = start(world, config.saves(Saves::manual(self.store.clone()))).unwrap();
        if self.layout != Layout::OneThread {
            host.simulate_threads(self.rng.next());
        }
        host
    }

    fn start_stage(&mut self) -> Stage {
        self.store.disk().health = Health::Sound;
        let network: Box<dyn Network> = match self.layout {
            Layout::Hosts => Box::new(Fleet::new(self.rng.next())),
            _ => {
                let host = self.start_host(|world, config| Host::new(Duration::ZERO, world, config));
                Box::new(LoneHost::new(host, self.rng.next()))
            }
        };
        let mut stage = Stage { network, seats: BTreeMap::new() };
        self.fill_fleet(&mut stage);
        stage
    }

    fn fill_fleet(&mut self, stage: &mut Stage) {
        while let Some(fleet) = stage.network.fleet().filter(|fleet| fleet.serving().len() < 2) {
            let ((id, cluster), now) = (fleet.directory.join(), fleet.now());
            fleet.add(id, self.start_host(|world, config| Host::clustered(now, world, config, cluster)));
        }
    }

    /// Drops hosts as if their processes were killed. Saves would write what is left when they are dropped.
    fn kill(&mut self, drop_hosts: impl FnOnce()) {
        let health = std::mem::replace(&mut self.store.disk().health, Health::Down);
        drop_hosts();
        self.store.disk().health = health;
        self.reports.1.try_iter().for_each(drop);
        self.excuse_closing_zones();
    }

    fn excuse_closing_zones(&mut self) {
        std::mem::take(&mut self.closing).iter().for_each(|zone| _ = self.closed_at.remove(zone));
    }

    fn restart(&mut self, mut stage: Stage) -> Stage {
        if self.rng.chance(0.25) {
            self.log(format_args!("a shutdown"));
            stage.network.hosts().into_iter().for_each(|host| host.shut_down("the server is restarting"));
            self.observe(&mut stage);
        } else {
            self.reach("a crash of every host");
        }
        self.kill(|| drop(stage));
        self.start_stage()
    }

    fn cause_mishaps(&mut self, stage: &mut Stage) {
        let is_sound = self.store.disk().health == Health::Sound;
        if self.rng.chance(if is_sound { 0.015 } else { 0.3 }) {
            let health = if is_sound { pick(&mut self.rng, [Health::Down, Health::Late]) } else { None };
            self.log(format_args!("the store's trouble is {health:?}"));
            self.store.disk().health = health.unwrap_or_default();
            self.excuse_closing_zones();
        }
        let Some(fleet) = stage.network.fleet() else { return };
        let host = pick(&mut self.rng, fleet.serving()).expect("the fleet is kept full");
        match self.rng.below(150) {
            0 | 1 => {
                self.reach("a host that crashes alone");
                self.kill(|| fleet.crash(host));
            }
            2 if fleet.hand_over(host) => self.reach("a host that hands over"),
            3..8 => fleet.lag(4 * TICK),
            _ => {}
        }
        self.fill_fleet(stage);
    }

    /// Logs a player in if it is out, and at times if it is not.
    fn log_in(&mut self, stage: &mut Stage, name: &str, again: f64, link: Conditions) -> usize {
        let is_in = |seat: &usize| !matches!(stage.network.client(*seat).status(), Status::Disconnected(_));
        let seat = stage.seats.get(name).copied().filter(is_in).filter(|_| !self.rng.chance(again));
        let seat = seat.unwrap_or_else(|| stage.network.join(market::client(name), link));
        stage.seats.insert(name.into(), seat);
        seat
    }

    fn have_bots_act(&mut self, stage: &mut Stage) {
        for name in self.names.clone() {
            let link = if self.rng.chance(0.25) { lossy_link(&mut self.rng) } else { Conditions::default() };
            let seat = self.log_in(stage, &name, 0.015, link);
            let client = stage.network.client_mut(seat);
            for _ in 0..self.rng.below(3) {
                // It fails between zones.
                _ = market::act(client, &self.names, &mut self.rng).map(|call| client.call(call));
            }
        }
    }

    fn tick(&mut self, stage: &mut Stage) {
        let end = stage.network.now() + TICK;
        while stage.network.now() < end {
            stage.network.step();
            self.observe(stage);
        }
        self.now += TICK;
        for (name, &seat) in &stage.seats {
            stage.network.events(seat);
            let (client, rule) = (stage.network.client(seat), "a client is shown only what has been committed");
            for (_, Wallet { credits, .. }) in client.iter().filter(|it: &(_, Wallet)| it.1.credits > 0) {
                let is_stored = self.store.disk().wallets.contains(&(name.clone(), credits));
                self.require(is_stored, rule, format_args!("{name} has {credits} credits"));
            }
            for (_, Inventory { items, .. }) in client.iter().filter(|it: &(_, Inventory)| !it.1.items.is_empty()) {
                let is_stored =
                    self.store.disk().bags.get(name).is_some_and(|bags| bags.iter().any(|bag| bag.items == items));
                self.require(is_stored, rule, format_args!("{name} has {items:?}"));
            }
        }
    }

    fn observe(&mut self, stage: &mut Stage) {
        for report in Vec::from_iter(self.reports.1.try_iter()) {
            self.log(format_args!("{report}"));
            match report {
                Report::Print { zone, line, .. } => self.read(zone.to_string(), &line),
                // A zone that shuts down waits for a lock while no other host runs, and so may take it from a live one.
                Report::Fault { fault, .. } if fault.to_string().contains("was undone") => self.reach("an undoing"),
                other => self.require(false, "the script has no fault", format_args!("{other}")),
            }
        }
        for host in stage.network.hosts() {
            while let Some(event) = host.poll_event() {
                self.log(format_args!("{event:?}"));
                match event {
                    HostEvent::Failed { zone, .. } => {
                        self.reach("a zone that fails");
                        self.closed_at.remove(&zone.to_string());
                    }
                    HostEvent::Closed { zone, .. } => _ = self.closing.remove(&zone.to_string()),
                    _ => {}
                }
            }
        }
    }

    fn read(&mut self, zone: String, line: &str) {
        match line.split_once(' ') {
            Some(("close", ticks)) if self.store.disk().health == Health::Sound => {
                self.closing.insert(zone.clone());
                self.closed_at.insert(zone, ticks.into());
            }
            Some(("start", ticks)) => {
                let Some(closed_at) = self.closed_at.remove(&zone) else { return };
                self.require(
                    ticks == closed_at,
                    "a zone that closes loses nothing",
                    format_args!("{zone}: {ticks}, not {closed_at}"),
                );
                self.reach("a zone that opens as it closed");
            }
            _ => DEEDS.iter().filter(|deed| deed.0 == line).for_each(|deed| self.reach(deed.1)),
        }
    }

    /// Has everyone log in afresh, and wait for its mail.
    fn drain_mail(&mut self, stage: &mut Stage) {
        for ticks in 0..150 {
            for name in self.names.clone() {
                self.log_in(stage, &name, if ticks == 0 { 1.0 } else { 0.0 }, Conditions::default());
            }
            self.tick(stage);
            if ticks > 5 && self.store.disk().letters == 0 {
                return;
            }
        }
        self.require(false, "all mail arrives", format_args!("letters are left"));
    }
}
