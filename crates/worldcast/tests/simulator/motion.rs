//! One seed's run of inputs, prediction, interpolation and rewinding, through faults and then healing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use worldcast::sim::{Conditions, Player, Rng, Sim};
use worldcast::{
    Client, Component, Entity, Event, Field, Input, InputType, Interpolation, Missing, Predicted, Schema, Server,
    ServerConfig, ServerEvent, Teleports, Tick,
};

use crate::run::{Totals, log};
use crate::schema::pick;

/// What a thousand runs must have come across.
pub const EXPECTED: &[&str] =
    &["input", "stand-in", "rollback", "run without rollback", "matched", "withdrawn", "extrapolated", "clamped"];

#[derive(Component, Debug, Clone, Copy, PartialEq)]
struct Mover {
    #[field(range = -1e4..=1e4, precision = 0.01)]
    at: f64,
    #[field(owner, range = -10..=10, precision = 0.03)]
    speed: f64,
}

/// Always the number of the tick that wrote it, counted from the first.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
struct Hand(#[field(range = 0..=1e5, precision = 0.01)] f64);

#[derive(Input, Debug, Clone, Copy, PartialEq)]
struct Push {
    force: i8,
    fires: bool,
}

fn push(mover: &mut Mover, input: &Push) {
    mover.speed = if mover.speed.abs() < 0.1 { 0.0 } else { mover.speed * 0.7 } + f64::from(input.force) / 77.0;
    mover.at += mover.speed / 3.0;
}

/// Holds each rollback of one client to a cause of its own.
#[derive(Default)]
struct Audit {
    /// The stand-ins and shoves that the client has not yet taken into account, as the entity changed and the tick.
    causes: BTreeSet<(Entity, Tick)>,
    /// What it predicted at the end of its last frame, and how often it had rolled back.
    predicted: BTreeMap<Entity, Mover>,
    rollbacks: u64,
    /// The entities whose inputs it has replayed in this frame.
    replayed: Arc<Mutex<BTreeSet<Entity>>>,
}

impl Audit {
    fn of(client: &mut Client) -> Self {
        let audit = Self::default();
        let replayed = Arc::clone(&audit.replayed);
        client.predict_with(&[Mover::NAME], move |step| {
            replayed.lock().unwrap().extend(step.is_replay().then_some(step.entity()));
        });
        audit
    }

    /// Spends the causes that the client's copy of the entity includes. Returns whether there were any.
    fn spend(&mut self, client: &Client, entity: Entity) -> bool {
        let tick = client.tick_of(entity).unwrap();
        self.causes.extract_if((entity, 0)..=(entity, tick), |_| true).count() > 0
    }

    /// Runs between a frame's packets and its inputs, when only a rollback can have changed a prediction.
    fn check(&mut self, client: &Client, spawned: &BTreeMap<Entity, u64>, spawns: &BTreeMap<Entity, u64>) {
        let rollbacks = client.motion_stats().rollbacks;
        let mut unexplained = rollbacks - std::mem::replace(&mut self.rollbacks, rollbacks);
        let replayed = std::mem::take(&mut *self.replayed.lock().unwrap());
        for entity in client.entities() {
            let Some(now) = client.predicted::<Mover>(entity) else { continue };
            let handle = spawns.iter().find(|spawn| spawned.get(&entity) == Some(spawn.1)).map(|spawn| spawn.0);
            match self.predicted.get(&entity).or(handle.and_then(|handle| self.predicted.get(handle))) {
                // A replay can end where the prediction did, if two causes cancel or a difference is rounded away.
                Some(&before) if before == now && !replayed.contains(&entity) => {}
                Some(_) => {
                    assert!(self.spend(client, entity), "{entity} rolled back without cause");
                    unexplained = unexplained.checked_sub(1).expect("a prediction changes only by a rollback");
                }
                // It starts from the server's state.
                None => _ = self.spend(client, entity),
            }
        }
        assert_eq!(unexplained, 0, "the client rolled back without cause");
    }

    fn remember(&mut self, client: &Client, spawns: &BTreeMap<Entity, u64>) {
        let entities = client.entities().chain(spawns.keys().copied());
        self.predicted = entities.filter_map(|entity| Some((entity, client.predicted(entity)?))).collect();
    }
}

struct Seat {
    player: Player,
    hero: Entity,
    local: bool,
    frame_rate: f64,
    given: Vec<Push>,
    applied: usize,
    /// The predicted spawns that have been neither matched nor withdrawn, with their input ticks.
    spawns: BTreeMap<Entity, u64>,
    shown: f64,
    audit: Audit,
}

struct Run {
    rng: Rng,
    sim: Sim,
    seats: Vec<Seat>,
    hand: Entity,
    first: u64,
    /// The input tick of each entity that the server spawned for one.
    spawned: BTreeMap<Entity, u64>,
    /// The players whose new connection may have timed out before it carried anything.
    reconnected: BTreeSet<Player>,
    totals: Totals,
}

fn conditions(rng: &mut Rng) -> Conditions {
    let mut millis = |choices: &[u64]| Duration::from_millis(pick(rng, choices).unwrap());
    let link = Conditions::default().delay(millis(&[0, 10, 50, 200])).jitter(millis(&[0, 20, 100]));
    let link = link.reordering(0.1, millis(&[0, 0, 500])).duplication(0.1).bursts(rng.unit() * 0.02, 12);
    link.loss(pick(rng, &[0.0, 0.05, 0.3, 1.0]).unwrap())
}

pub fn play(seed: u64) -> Totals {
    let mut run = Run::new(seed);
    let (shoves, faults) = (run.rng.below(2) as f64 * 0.05, run.rng.unit() * 0.1);
    for _ in 0..30 + run.rng.below(90) {
        let at = run.rng.below(run.seats.len() as u64) as usize;
        if run.rng.chance(faults) {
            run.fault(at);
        }
        if run.rng.chance(shoves) {
            run.shove(at);
        }
        run.step(true);
    }
    run.settle()
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let missing = pick(&mut rng, &[Missing::Skip, Missing::Skip, Missing::Repeat, Missing::Zero]).unwrap();
        let input = InputType::new("Push", [Field::of::<i8>("force"), Field::of::<bool>("fires")]).missing(missing);
        let types = Schema::builder().component::<Mover>().component::<Hand>().dynamic_input(input);
        let schema = types.component::<Teleports>().component::<Predicted>().build().unwrap();
        let first = pick(&mut rng, &[1, 65_500, 1 << 52]).unwrap();
        let config =
            ServerConfig::default().first_counter(first).tick_rate(pick(&mut rng, &[10.0, 30.0, 60.0]).unwrap());
        let config =
            config.packet_bytes(pick(&mut rng, &[128, 1150]).unwrap()).budget(pick(&mut rng, &[100, 8000]).unwrap());
        log!("{config:?} {missing:?}");
        let mut sim = Sim::new(Server::with_config(schema.clone(), config).unwrap(), rng.next());
        sim.server().keep_history(Duration::from_millis(400)).unwrap();
        let hand = sim.server().spawn(Hand(0.0)).unwrap();
        let seat = |_| {
            let (mut client, local) = (Client::new(schema.clone()), rng.chance(0.1));
            client.interpolate(Interpolation::default());
            client.predict(push);
            let audit = Audit::of(&mut client);
            let player = if local { sim.join_local(client) } else { sim.join(client, conditions(&mut rng).loss(0.05)) };
            let (hero, id) = (sim.server().spawn(Mover { at: 0.0, speed: 0.0 }).unwrap(), sim.id(player));
            sim.server().set_owner(hero, id).unwrap();
            Seat {
                player,
                hero,
                local,
                frame_rate: pick(&mut rng, &[20.0, 60.0]).unwrap(),
                given: Vec::new(),
                applied: 0,
                spawns: BTreeMap::new(),
                shown: f64::MIN,
                audit,
            }
        };
        let seats = (0..1 + seed % 2).map(seat).collect();
        Self {
            rng,
            sim,
            seats,
            hand,
            first,
            spawned: BTreeMap::new(),
            reconnected: BTreeSet::new(),
            totals: Totals::default(),
        }
    }

    fn fault(&mut self, at: usize) {
        let (Seat { player, local, .. }, conditions) = (&self.seats[at], conditions(&mut self.rng));
        log!("fault for player {at}: {conditions:?}");
        match self.rng.below(4) {
            _ if *local => {}
            0 => self.sim.uplink(*player).set_conditions(conditions),
            1 if self.sim.client(*player).id().is_some() => {
                log!("  it reconnects");
                self.sim.reconnect(*player);
                self.reconnected.insert(*player);
            }
            _ => self.sim.set_conditions(*player, conditions),
        }
    }

    fn shove(&mut self, at: usize) {
        let (hero, by) = (self.seats[at].hero, self.rng.unit() * 9.0);
        log!("player {at} is shoved by {by}");
        self.change(at, hero, true, |server| server.update::<Mover>(hero, |mover| mover.at += by).unwrap());
        if self.rng.chance(0.3) {
            self.sim.server().teleport(hero).unwrap();
        }
    }

    /// Runs `write`. If the player could not foresee it and it changes the entity, that is cause for one rollback.
    fn change(&mut self, at: usize, entity: Entity, is_unforeseen: bool, write: impl FnOnce(&mut Server)) {
        let server = self.sim.server();
        let before = server.quantised::<Mover>(entity);
        write(server);
        if is_unforeseen && server.quantised(entity) != before {
            self.seats[at].audit.causes.insert((entity, server.last_tick() + 1));
        }
    }

    /// The game's part of a tick for one player.
    fn serve(&mut self, at: usize) {
        let (id, last) = (self.sim.id(self.seats[at].player), self.sim.server().last_tick());
        let server = self.sim.server();
        let owned: Vec<_> = server.entities().filter(|&entity| server.owner(entity) == Some(id)).collect();
        let input = server.applied(id);
        let stands_in = input.as_ref().is_some_and(|input| input.tick().is_none());
        for entity in owned {
            self.change(at, entity, stands_in, |server| _ = server.drive(entity, push).unwrap());
        }
        let (server, Some(input)) = (self.sim.server(), input) else { return };
        let Some(tick) = input.tick() else {
            return self.totals.add("stand-in", 1);
        };
        let seat = &mut self.seats[at];
        assert_eq!(
            (tick, input.get()),
            (seat.applied as u64 + 1, Some(seat.given[seat.applied])),
            "inputs apply once, in order"
        );
        if seat.given[seat.applied].fires && self.rng.chance(0.7) {
            self.spawned.insert(server.spawn_predicted(id, Mover { at: 1.0, speed: 9.0 }).unwrap(), tick);
        }
        seat.applied += 1;
        let rewind = server.rewind(id).unwrap();
        assert!((-0.4 * server.tick_rate() - 1e-6..=0.0).contains(&rewind.time().since(last)));
        if let Some(Hand(hand)) = rewind.get(self.hand) {
            assert!((hand - rewind.time().since(self.first)).abs() < 1e-6, "{hand} at {}", rewind.time());
        }
        let clamped = rewind.is_clamped();
        self.totals.add("clamped", clamped.into());
        self.totals.add("input", 1);
    }

    fn step(&mut self, playing: bool) {
        (0..self.seats.len()).for_each(|at| self.serve(at));
        let Self { sim, seats, rng, hand, first, spawned, .. } = self;
        let (tick, mut extrapolated) = ((sim.server().last_tick() + 1 - *first) as f64, 0);
        if playing {
            sim.server().set(*hand, Hand(tick)).unwrap();
        } else {
            // Its time is no longer its value.
            _ = sim.server().despawn(*hand);
        }
        let reach = 0.1 * sim.server().tick_rate();
        sim.step_frames(seats[0].frame_rate, |player, client| {
            let seat = &mut seats[player.index()];
            seat.audit.check(client, spawned, &seat.spawns);
            while playing && client.input_due() {
                let input = Push {
                    force: if seat.given.len() % 40 < 25 { rng.next() as i8 } else { 0 },
                    fires: rng.chance(0.03),
                };
                let tick = client.input(&input).unwrap();
                seat.given.push(input);
                seat.spawns
                    .extend(input.fires.then(|| (client.predict_spawn(&Mover { at: 1.0, speed: 9.0 }).unwrap(), tick)));
            }
            seat.audit.remember(client, &seat.spawns);
            let Some(time) = client.shown().time().map(|time| time.since(*first)) else { return };
            assert!(time >= std::mem::replace(&mut seat.shown, time), "the picture went back");
            if let Some((Hand(shown), Hand(held))) = client.shown().get(*hand).zip(client.get(*hand)) {
                assert!(shown <= held + reach + 1e-6, "{shown} is too far past {held}");
                extrapolated += u64::from(client.shown().is_extrapolated(*hand));
            }
        });
        self.totals.add("extrapolated", extrapolated);
        (0..self.seats.len()).for_each(|at| self.check_events(at));
        while let Some(event) = self.sim.server().poll_event() {
            assert!(!matches!(event, ServerEvent::Disconnected(..)), "{event:?}");
        }
    }

    fn check_events(&mut self, at: usize) {
        for event in self.sim.events(self.seats[at].player) {
            let spawns = &mut self.seats[at].spawns;
            match event {
                Event::Matched(handle, entity) => {
                    assert_eq!(
                        spawns.remove(&handle),
                        Some(self.spawned[&entity]),
                        "a spawn is matched to its own entity"
                    );
                    self.totals.add("matched", 1);
                }
                Event::Withdrawn(handle) => {
                    assert!(spawns.remove(&handle).is_some(), "a spawn ends once");
                    self.totals.add("withdrawn", 1);
                }
                Event::Disconnected(reason) => panic!("player {at} was disconnected: {reason}"),
                _ => {}
            }
        }
    }

    /// Heals the links, stops giving inputs, and checks that every picture is the server's state.
    fn settle(mut self) -> Totals {
        for seat in self.seats.iter().filter(|seat| !seat.local) {
            self.sim.set_conditions(seat.player, Conditions::default());
        }
        self.reconnected.iter().for_each(|&player| self.sim.reconnect(player));
        // A stand-in of zeros takes a while to bring a mover to rest.
        (0..(5.0 * self.sim.server().tick_rate()) as usize).for_each(|_| self.step(false));
        for at in 0..self.seats.len() {
            let Seat { player, given, applied, spawns, .. } = &self.seats[at];
            let (server, client) = self.sim.both(*player);
            assert!(
                given.len() == *applied && spawns.is_empty(),
                "{} inputs, {applied} applied, {spawns:?}",
                given.len()
            );
            let shown: BTreeMap<_, _> =
                client.shown().iter::<Mover>().map(|(entity, mover)| (entity, mover.at)).collect();
            let state = |(entity, _): (Entity, Mover)| (entity, server.quantised::<Mover>(entity).unwrap().at);
            assert_eq!(shown, server.iter().map(state).collect());
            for entity in server.entities().filter(|&entity| client.owns(entity)) {
                assert_eq!(client.predicted::<Mover>(entity), server.quantised(entity));
            }
            let rollbacks = client.motion_stats().rollbacks;
            self.totals.add("rollback", rollbacks);
            self.totals.add("run without rollback", (rollbacks == 0).into());
        }
        self.totals
    }
}
