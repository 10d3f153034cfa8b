//! One seed's run: faults and actions, then healing, then the end of the world.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use serde_json::json;
use worldcast::sim::{Conditions, Fate, Player, Rng, Sim};
use worldcast::{
    Cause, Client, ComponentId, Disconnect, Entity, Event, Outgoing, Schema, Server, ServerConfig, ServerEvent, Status,
    Value,
};

use crate::actions::ACTIONS;
use crate::calls::Calls;
use crate::model::{Model, Viewer};
use crate::observer::{History, Observer};
use crate::schema::{Kind, pick, schema};
use crate::tape::Tape;

pub static LOGGING: LazyLock<bool> = LazyLock::new(|| std::env::var_os("WORLDCAST_LOG").is_some());
static SCHEMA: LazyLock<Schema> = LazyLock::new(schema);

macro_rules! log {
    ($($words:tt)*) => {
        if *crate::run::LOGGING {
            println!("{:.400}", format!($($words)*));
        }
    };
}
pub(crate) use log;

/// How often each kind of thing happened.
pub type Totals = BTreeMap<&'static str, u64>;

/// What a thousand runs must have come across, or the simulator has lost its teeth.
pub const EXPECTED: [&str; 24] = [
    "enter",
    "change",
    "edit",
    "remove",
    "owned",
    "stale",
    "revoked",
    "out of view",
    "ended",
    "call",
    "client call",
    "delivered",
    "replied",
    "names a secret",
    "timed out",
    "not the owner",
    "not held",
    "rate limited",
    "rejected",
    "unanswered",
    "unknown",
    "resumed",
    "checksum",
    "stale packet",
];

/// An idle connection sends a packet of at most this many bytes twice a second.
const IDLE_BYTES: u64 = 5;

pub struct Run {
    pub rng: Rng,
    pub sim: Sim,
    pub model: Model,
    pub players: Vec<Player>,
    pub observers: Vec<Observer>,
    pub calls: Calls,
    pub tapes: Vec<Tape>,
    seed: u64,
    /// The components that this run uses.
    pub components: Vec<ComponentId>,
    pub movers: BTreeSet<Entity>,
    pub new_eyes: BTreeSet<usize>,
    /// The players whose new connection may have timed out before it carried anything.
    reconnected: BTreeSet<usize>,
    history: History,
    packet_bytes: usize,
    budget: usize,
    /// What each player had been sent before the last tick.
    sent: Vec<u64>,
    totals: Totals,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let [packet_bytes, budget] =
            [[128, 300, 1150, 1150], [60, 200, 1150, 8000]].map(|sizes| pick(&mut rng, &sizes).unwrap());
        let first = pick(&mut rng, &[1, 1, 65_500, u64::from(u32::MAX) - 1, 1 << 52]).unwrap();
        let mut config = ServerConfig::default()
            .packet_bytes(packet_bytes)
            .budget(budget)
            .linger(Duration::from_millis(rng.below(3) * 150))
            .timeout(Duration::from_secs(2))
            .grace(Duration::from_secs(3600))
            .cell_size(pick(&mut rng, &[1.0, 16.0, 50.0, 50.0]).unwrap())
            .threads(if rng.chance(0.01) { 2 } else { 1 })
            .first_counter(first);
        if rng.chance(0.2) {
            config = config.tier(10.0, 2).tier(25.0, 5);
        }
        log!("{config:?}");
        let components = SCHEMA.components()[1..].iter().map(|component| component.id());
        let components =
            components.filter(|&id| rng.chance(if SCHEMA[id].name() == "Place" { 0.9 } else { 0.6 })).collect();
        let (players, observers, calls, movers, new_eyes, sent, totals) = Default::default();
        Self {
            sim: Sim::new(Server::with_config(SCHEMA.clone(), config).unwrap(), rng.next()),
            model: Model { schema: SCHEMA.clone(), things: BTreeMap::new(), viewers: Vec::new() },
            history: History { first, models: Vec::new() },
            tapes: Vec::new(),
            seed,
            rng,
            players,
            observers,
            calls,
            components,
            movers,
            new_eyes,
            reconnected: BTreeSet::new(),
            packet_bytes,
            budget,
            sent,
            totals,
        }
    }

    pub fn play(mut self) -> Totals {
        let actions: Vec<_> = ACTIONS.into_iter().filter(|_| self.rng.chance(0.7)).collect();
        let (pace, faults) = (1 + self.rng.below(6), self.rng.unit() * 0.15);
        (0..self.rng.below(10)).for_each(|_| self.spawn());
        self.join();
        for _ in 0..20 + self.rng.below(80) {
            if self.players.len() < 3 && self.rng.chance(0.05) {
                self.join();
            }
            if self.rng.chance(0.2) {
                self.spawn();
            }
            if self.rng.chance(faults) {
                self.fault();
            }
            self.walk();
            for _ in 0..self.rng.below(pace + 1) {
                if let Some((action, entity)) =
                    pick(&mut self.rng, &actions).zip(pick(&mut self.rng, &self.model.alive()))
                {
                    action(&mut self, entity);
                }
            }
            self.step();
        }
        if self.rng.chance(0.1) {
            self.reject_a_visitor();
        }
        self.settle();
        self.calls.check_outcomes(&self.history);
        while let Some(&entity) = self.model.alive().first() {
            self.end(entity);
        }
        self.settle();
        for &player in &self.players {
            let id = self.sim.id(player);
            let (stats, client) = (self.sim.server().stats(id).unwrap(), self.sim.client(player).stats().clone());
            assert_eq!((stats.entities, stats.queued_calls, stats.queued_bytes, client.mismatches), (0, 0, 0, 0));
            for (what, count) in [("checksum", client.checksums), ("stale packet", client.stale_packets)] {
                *self.totals.entry(what).or_default() += count;
            }
        }
        self.tapes.iter().enumerate().for_each(|(player, tape)| tape.save(self.seed, player));
        self.totals.retain(|_, count| *count > 0);
        self.totals
    }

    fn conditions(&mut self) -> Conditions {
        let mut millis = |choices: &[u64]| Duration::from_millis(pick(&mut self.rng, choices).unwrap());
        let mut conditions = Conditions::default().delay(millis(&[0, 10, 50, 200])).jitter(millis(&[0, 0, 20, 100]));
        conditions = conditions.reordering(0.1, millis(&[0, 0, 100, 1000])).duplication(self.rng.unit() * 0.2);
        conditions =
            conditions.loss(pick(&mut self.rng, &[0.0, 0.05, 0.2, 0.5]).unwrap()).bursts(self.rng.unit() * 0.03, 12);
        if self.rng.chance(0.1) { conditions.bandwidth(3000) } else { conditions }
    }

    fn join(&mut self) {
        let (local, conditions, client) = (self.rng.chance(0.15), self.conditions(), Client::new(SCHEMA.clone()));
        log!("player {} joins, local {local}, {conditions:?}", self.players.len());
        let player = if local { self.sim.join_local(client) } else { self.sim.join(client, conditions) };
        let most = self.packet_bytes;
        self.sim.downlink(player).set_filter(move |packet| {
            assert!(packet.len() <= most, "a packet has {} bytes", packet.len());
            Fate::Pass
        });
        self.tapes.push(if local { Tape::default() } else { Tape::of(self.sim.downlink(player)) });
        self.observers.push(Observer::new(self.players.len(), local));
        self.model.viewers.push(Viewer::default());
        self.give_eyes(self.players.len());
        self.players.push(player);
        self.sent.push(0);
    }

    /// One more client joins, and makes a call that the game rejects. The model knows nothing of it, since the
    /// others must not notice.
    fn reject_a_visitor(&mut self) {
        let visitor = self.sim.join(Client::new(SCHEMA.clone()), Conditions::default());
        let name = Kind::all().find(|kind| kind.from_client).unwrap().name();
        for _ in 0..500 {
            self.walk();
            self.step();
            match self.sim.client(visitor).status().clone() {
                Status::Connected => {
                    _ = self.sim.client(visitor).call(Outgoing::new(&name, Value::record([]))).unwrap()
                }
                Status::Disconnected(reason) => return assert_eq!(reason, Disconnect::new(Cause::Kicked, "rejected")),
                _ => {}
            }
        }
        panic!("the visitor was never dropped");
    }

    fn fault(&mut self) {
        let (at, conditions, choice) = (self.player(), self.conditions(), self.rng.below(8));
        let player = self.players[at];
        log!("fault {choice} for player {at}: {conditions:?}");
        match choice {
            _ if self.observers[at].local => {}
            0 => self.sim.downlink(player).set_conditions(conditions.loss(1.0)),
            1 => self.sim.uplink(player).set_conditions(conditions.loss(1.0)),
            2 | 3 if self.observers[at].connected => {
                if choice == 2 {
                    self.tapes[at].note(|| json!({ "cut": self.sim.now().as_micros() as u64 }));
                    self.sim.cut(player);
                }
                self.tapes[at].note(|| json!({ "resume": true }));
                self.sim.reconnect(player);
                self.reconnected.insert(at);
            }
            _ => self.sim.set_conditions(player, conditions),
        }
    }

    fn step(&mut self) {
        std::mem::take(&mut self.new_eyes).into_iter().for_each(|player| self.set_eyes(player));
        self.model.follow_eyes();
        self.calls.route(&self.model);
        self.history.models.push(Rc::new(self.model.clone()));
        self.advance();
    }

    /// Runs the tick whose model is the last of the history.
    fn advance(&mut self) {
        log!("--- tick {}", self.sim.server().last_tick() + 1);
        self.check_budgets();
        let Self { sim, observers, calls, history, totals, tapes, .. } = self;
        tapes.iter().for_each(|tape| tape.note(|| json!({ "step": sim.now().as_micros() as u64 })));
        sim.step_with(|player, client, event| {
            let at = player.index();
            let Some(observer) = observers.get_mut(at) else { return };
            log!("  player {at} at {}: {event:?}", client.last_tick());
            tapes[at].note_event(client, &event);
            let word = match event {
                Event::Connected | Event::Synced => {
                    let seen = if event == Event::Synced { &mut observer.synced } else { &mut observer.connected };
                    assert!(!std::mem::replace(seen, true), "{event:?} came twice");
                    return;
                }
                Event::Interrupted | Event::Resumed => return,
                Event::Disconnected(reason) => panic!("player {at} was disconnected: {reason}"),
                Event::Outcome(id, outcome) => calls.concluded(Some(at), at, id, outcome),
                Event::Call(call) => {
                    let number = calls.ran(at, &call);
                    calls.check_state(number, observer, client, history);
                    assert_eq!(client.reply(&call, number).is_ok(), call.is_request());
                    "call"
                }
                _ => observer.observe(client, history, &event),
            };
            *totals.entry(word).or_default() += 1;
        });
        for (observer, &player) in self.observers.iter_mut().zip(&self.players) {
            observer.check_all(self.sim.client(player), &self.history);
        }
        while let Some(event) = self.sim.server().poll_event() {
            log!("  server: {event:?}");
            let word = self.server_event(event);
            *self.totals.entry(word).or_default() += 1;
        }
    }

    fn server_event(&mut self, event: ServerEvent) -> &'static str {
        match event {
            ServerEvent::Call(visitor, _) if visitor.index() == self.players.len() => {
                self.sim.server().disconnect(visitor, "rejected").unwrap();
                "connection"
            }
            ServerEvent::Disconnected(visitor, _) if visitor.index() == self.players.len() => "rejected",
            ServerEvent::Outcome(client, id, outcome) => self.calls.concluded(None, client.index(), id, outcome),
            ServerEvent::Call(client, call) => {
                let number = self.calls.ran(client.index(), &call);
                self.calls.check_trust(number, client.index(), &self.model, call.tick());
                assert_eq!(self.sim.server().reply(client, &call, number).is_ok(), call.is_request());
                "client call"
            }
            ServerEvent::Disconnected(client, reason) => panic!("{client} was disconnected: {reason}"),
            ServerEvent::Resumed(_) => "resumed",
            _ => "connection",
        }
    }

    /// Checks what each player was sent since the last tick began, and returns the most.
    fn check_budgets(&mut self) -> u64 {
        let mut most = 0;
        for (&player, sent) in self.players.iter().zip(&mut self.sent) {
            let id = self.sim.id(player);
            let total = self.sim.server().stats(id).unwrap().bytes;
            most = most.max(total - std::mem::replace(sent, total));
        }
        assert!(most as usize <= self.budget.max(self.packet_bytes), "a tick had {most} bytes");
        most
    }

    /// Heals the links, waits for silence, and checks that every client has converged.
    fn settle(&mut self) {
        log!("the links heal");
        for (&player, observer) in self.players.iter().zip(&self.observers) {
            self.sim.set_conditions(player, Conditions::default());
            if self.reconnected.remove(&observer.player) {
                self.tapes[observer.player].note(|| json!({ "resume": true }));
                self.sim.reconnect(player);
            }
        }
        self.step();
        // Longer than a call's timeout, which is the longest that anything waits.
        let (mut quiet, mut idle_bytes) = (0, 0);
        for _ in 0..5000 {
            let most = self.check_budgets();
            quiet = if most <= IDLE_BYTES { quiet + 1 } else { 0 };
            // The first second may have the probes of a stalled client in it.
            idle_bytes = if quiet > 32 { idle_bytes + most } else { 0 };
            if quiet == 64 {
                assert!(
                    idle_bytes <= 3 * IDLE_BYTES * self.players.len() as u64,
                    "an idle second took {idle_bytes} bytes"
                );
                for (observer, &player) in self.observers.iter_mut().zip(&self.players) {
                    assert!(observer.synced, "player {} never synced", observer.player);
                    observer.check_settled(self.sim.client(player), &self.history);
                }
                return;
            }
            self.history.models.push(self.history.models.last().unwrap().clone());
            self.advance();
        }
        panic!("the server never fell silent");
    }
}
