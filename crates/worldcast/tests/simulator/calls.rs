//! Makes random calls, and checks the guarantee on calls against what ran and what its sender was told.

use std::collections::{BTreeMap, BTreeSet};

use worldcast::{Attach, CallId, Client, Entity, Error, Failure, Incoming, Outcome, Outgoing, Tick, To, Value};

use crate::actions::GROUPS;
use crate::causes::Case;
use crate::history::History;
use crate::model::{Model, Reach};
use crate::network::Seat;
use crate::observer::Observer;
use crate::players::Player;
use crate::run::{Run, log};
use crate::schema::{Kind, length, pick};

pub struct Made {
    pub kind: Kind,
    /// The sender, if it is a client.
    pub from: Option<usize>,
    pub entity: Option<Entity>,
    pub needs: Vec<Entity>,
    pub tick: Tick,
    /// The first tick whose state can decide its fate, and for a fast call the state at the moment that it was made.
    pub judged_from: Tick,
    pub between_ticks: Option<Model>,
    /// The players whose copy of its entity was sure to be current when it was made.
    pub holders: Vec<usize>,
    /// The players that it may reach, or come from.
    audience: Vec<usize>,
    /// The group whose members, once its tick runs, are the audience.
    group: Option<&'static str>,
    addressed: bool,
    ran: Vec<usize>,
    outcomes: BTreeMap<usize, Outcome>,
}

impl Made {
    /// The entity that it is on, and those that it needs.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.entity.into_iter().chain(self.needs.iter().copied())
    }
}

/// The calls, by the number in their arguments.
#[derive(Default)]
pub struct Calls {
    made: Vec<Made>,
    numbers: BTreeMap<(Option<usize>, CallId), usize>,
    /// The last ordered call to run: by player, direction, entity and attachment.
    last: BTreeMap<(usize, bool, Option<Entity>, Attach), usize>,
    /// When each player's rate-limited calls ran.
    limited: BTreeMap<usize, Vec<Tick>>,
    /// The last no-attach or fast call to run on each player's client.
    last_loose: BTreeMap<usize, usize>,
    /// What that was when the first pre call ran: by player, entity and tick.
    loose_before_pre: BTreeMap<(usize, Option<Entity>, Tick), Option<usize>>,
    /// The players, entities and ticks for which a post call has run.
    posted: BTreeSet<(usize, Option<Entity>, Tick)>,
}

impl Run {
    fn outgoing(&mut self, from: Option<usize>, entity: Option<Entity>, known: &[Entity]) -> (Outgoing, Value, Made) {
        let kinds: Vec<_> = Kind::all().filter(|kind| kind.from_client == from.is_some()).collect();
        let kind = pick(&mut self.rng, &kinds).unwrap();
        let [named, listed, hint] =
            [0.4, 0.1, 0.3].map(|chance| pick(&mut self.rng, known).filter(|_| self.rng.chance(chance)));
        let arguments = [
            ("id", Value::Int(self.calls.made.len() as i64)),
            ("named", named.into()),
            ("hint", hint.into()),
            ("padding", "x".repeat(length(&mut self.rng)).into()),
        ];
        let arguments = Value::record(arguments);
        let mut call = Outgoing::new(&kind.name(), arguments.clone());
        call = entity.into_iter().fold(call, Outgoing::on);
        call = listed.into_iter().fold(call, Outgoing::needs);
        let made = Made {
            kind,
            from,
            entity,
            needs: named.into_iter().chain(listed).collect(),
            tick: self.next_tick(),
            judged_from: self.next_tick(),
            between_ticks: None,
            holders: Vec::new(),
            audience: Vec::from_iter(from),
            group: None,
            addressed: true,
            ran: Vec::new(),
            outcomes: BTreeMap::new(),
        };
        (if kind.reliable { call.receipt() } else { call }, arguments, made)
    }

    /// The players that have a copy of the entity, and have had it in view ever since that copy's tick.
    fn holders(&self, entity: Entity) -> Vec<usize> {
        let holder = |(observer, seat): (&Option<Observer>, &Seat)| {
            let (player, tick) = (observer.as_ref()?.player, seat.client.tick_of(entity)?);
            let stayed = self.history.since(tick).all(|model| model.wants(player, entity, Reach::Sure));
            (stayed && seat.client.contains(entity)).then_some(player)
        };
        self.observers.iter().zip(&self.network.seats).filter_map(holder).collect()
    }

    pub fn server_call(&mut self, entity: Entity) {
        let entity = Some(entity).filter(|_| self.rng.chance(0.85));
        for _ in 0..=self.rng.below(3) {
            let Some(player) = self.player() else { return };
            let (call, _, mut made) = self.outgoing(None, entity, &self.model.alive());
            let (id, all) = (self.players[player].id, self.present().into_iter());
            let is_remote = |&other: &usize| !self.network.seats[self.players[other].seat].is_local;
            let (to, audience) = match (self.rng.below(6), entity) {
                (0, _) => (To::Client(id), vec![player]),
                (1, _) => (To::AllBut(id), all.filter(|&other| other != player).collect()),
                (2, Some(entity)) => (To::Owner, Vec::from_iter(self.model.things[&entity].owner)),
                (3, _) => (To::Remote, all.filter(is_remote).collect()),
                (4, _) if made.kind.attach != Attach::Fast => {
                    made.group = pick(&mut self.rng, &GROUPS);
                    (To::Group(made.group.unwrap().into()), Vec::new())
                }
                _ => (To::All, all.collect()),
            };
            if to == To::Owner && audience.is_empty() && made.kind.reliable {
                assert!(self.server().call(to, call).is_err(), "a receipt was promised from no owner");
                continue;
            }
            (made.addressed, made.audience) = (matches!(to, To::Client(_) | To::Owner), audience);
            made.holders = entity.map(|entity| self.holders(entity)).unwrap_or_default();
            made.entities().for_each(|entity| self.model.edit(entity).may_wait = true);
            if made.kind.attach == Attach::Fast {
                (made.judged_from, made.between_ticks) = (made.tick - 1, Some(self.model.clone()));
            }
            log!("call {} to {to:?} on {entity:?} needs {:?}: {:?}", self.calls.made.len(), made.needs, made.kind);
            let id = self.server().call(to, call).unwrap();
            self.calls.add(id, made);
        }
    }

    /// The client calls on what it holds, even if its session has moved on without its knowing.
    pub fn client_call(&mut self, _: Entity) {
        let Some(at) = self.player().map(|player| self.players[player].seat) else { return };
        let Some(player) = self.observers[at].as_ref().map(|observer| observer.player) else { return };
        let held: Vec<_> = self.network.seats[at].client.entities().collect();
        let entity = pick(&mut self.rng, &held).filter(|_| self.rng.chance(0.6));
        for _ in 0..=self.rng.below(3) {
            let (call, arguments, mut made) = self.outgoing(Some(player), entity, &held);
            log!("call {} from {player} on {entity:?} needs {:?}: {:?}", self.calls.made.len(), made.needs, made.kind);
            let Seat { client, tape, .. } = &mut self.network.seats[at];
            let id = match client.call(call) {
                Err(Error::NotConnected) if self.players[player].gone.is_some() => return,
                id => id.unwrap(),
            };
            tape.note_call(&made.kind.name(), entity, &arguments, made.kind.reliable);
            made.judged_from = made.entities().filter_map(|entity| client.tick_of(entity)).fold(made.tick, Tick::min);
            self.calls.add(id, made);
        }
    }
}

impl Calls {
    fn add(&mut self, id: CallId, made: Made) {
        self.numbers.insert((made.from, id), self.made.len());
        self.made.push(made);
    }

    /// Works out the audiences of the calls to groups, for the tick that is about to run.
    pub fn route(&mut self, model: &Model) {
        for made in &mut self.made {
            if let Some(group) = made.group.take() {
                made.audience.extend((0..model.viewers.len()).filter(|&at| model.viewers[at].groups.contains(group)));
            }
        }
    }

    /// Checks that the player was allowed to make its call `number`, which ran after `tick`.
    pub fn check_trust(&mut self, number: u32, player: usize, model: &Model, tick: Tick) {
        let made = &self.made[number as usize];
        if made.kind.is_limited() {
            let ticks = self.limited.entry(player).or_default();
            ticks.push(tick);
            // Two may come at once, and two more take a second.
            assert!(ticks.iter().rev().nth(3).is_none_or(|first| tick - first >= 29), "call {number} came too soon");
        } else {
            let owns = made.entity.is_none_or(|entity| model.things[&entity].owner == Some(player));
            assert!(owns, "call {number} is not from the owner");
        }
    }

    /// Notes that a call ran, on the player's client or from it. Returns its number.
    pub fn ran(&mut self, player: usize, call: &Incoming) -> u32 {
        let number: u32 = call.arguments().member("id").and_then(Value::get).unwrap();
        let made = &mut self.made[number as usize];
        assert_eq!((call.name(), call.entity()), (&*made.kind.name(), made.entity));
        assert!(made.audience.contains(&player), "call {number} is not for player {player}");
        assert!(!made.ran.contains(&player), "call {number} ran twice");
        assert!(
            !matches!(made.outcomes.get(&player), Some(Outcome::NotDelivered(_))),
            "call {number} ran after failing"
        );
        made.ran.push(player);
        if made.kind.ordered {
            let last = self.last.insert((player, made.from.is_some(), made.entity, made.kind.attach), number as usize);
            assert!(last < Some(number as usize), "call {number} ran after call {last:?}");
        }
        if made.from.is_none() {
            self.check_attachment(player, number as usize);
        }
        number
    }

    /// Checks that the pre calls of an entity and a tick run before its post calls, with no no-attach call between.
    fn check_attachment(&mut self, player: usize, number: usize) {
        let made = &self.made[number];
        let (key, loose) = ((player, made.entity, made.tick), self.last_loose.get(&player).copied());
        match made.kind.attach {
            Attach::Pre => {
                assert!(!self.posted.contains(&key), "pre call {number} ran after its post call");
                self.loose_before_pre.entry(key).or_insert(loose);
            }
            Attach::Post => {
                let is_adjacent = self.loose_before_pre.get(&key).is_none_or(|&before| before == loose);
                assert!(is_adjacent, "call {loose:?} ran between post call {number} and its pre call");
                self.posted.insert(key);
            }
            _ => _ = self.last_loose.insert(player, number),
        }
    }

    /// Checks what a handler of the server's call `number` sees.
    pub fn check_state(&self, number: u32, observer: &Observer, client: &Client, history: &History) {
        let made = &self.made[number as usize];
        for &entity in made.entity.iter().chain(&made.needs) {
            assert!(client.contains(entity), "call {number} ran without {entity}");
            let (held, own) = (client.tick_of(entity).unwrap(), Some(entity) == made.entity);
            match made.kind.attach {
                Attach::Pre if own => {
                    assert!(held < made.tick || held == observer.entered(entity), "pre call {number} is late")
                }
                Attach::Pre => {}
                Attach::None | Attach::Fast if own => {}
                // A fast call that goes at once is made before its tick has any state.
                attach => {
                    let tick = made.tick - u64::from(attach == Attach::Fast);
                    assert!(
                        held >= tick || observer.matches(client, history.at(tick), entity),
                        "call {number} saw an old {entity}"
                    );
                }
            }
        }
    }

    /// Checks the outcome for `player` of the call with this sender and id, and returns a word for it.
    pub fn concluded(
        &mut self,
        call: (Option<usize>, CallId),
        player: usize,
        outcome: Outcome,
        history: &History,
        players: &[Player],
    ) -> &'static str {
        let number = self.numbers[&call];
        let made = &self.made[number];
        assert!(made.audience.contains(&player), "call {number} is not for player {player}");
        let alike = self.made.iter().filter(|other| (other.from, other.kind) == (made.from, made.kind)).count();
        let case = Case { made, player, session: &players[player], history, alike };
        assert!(case.explains(&outcome), "call {number} ended as {outcome:?} for player {player} without cause");
        let made = &mut self.made[number];
        assert!(made.kind.reliable);
        assert_eq!(made.outcomes.insert(player, outcome.clone()), None, "call {number} has two outcomes");
        match outcome {
            Outcome::Replied(value) => {
                assert_eq!(value, Value::Int(number as i64));
                "replied"
            }
            Outcome::NotDelivered(failure) => {
                assert!(!made.ran.contains(&player), "call {number} failed after running");
                match failure {
                    Failure::Secret(_) => "names a secret",
                    Failure::TimedOut => "timed out",
                    Failure::NotOwner => "not the owner",
                    Failure::RateLimited => "rate limited",
                    Failure::NotHeld => "not held",
                    _ => "disconnected",
                }
            }
            Outcome::Delivered => "delivered",
            Outcome::Unanswered => "unanswered",
            _ => "unknown",
        }
    }

    /// Once all is quiet, every receiver that was sure to hold a call's entity has an outcome, and it is true.
    pub fn check_outcomes(&self, history: &History, players: &[Player], seats: &[Seat]) {
        for (number, made) in self.made.iter().enumerate().filter(|made| made.1.kind.reliable) {
            for &player in &made.audience {
                let outcome = made.outcomes.get(&player);
                let in_view = |entity| {
                    let wants = |tick| history.at(tick).wants(player, entity, Reach::Sure);
                    wants(made.tick) && (made.kind.attach != Attach::Fast || wants(made.tick - 1))
                };
                let was_there = players[player].gone.is_none_or(|gone| gone > made.tick);
                let reached = made.addressed || (was_there && made.entity.is_none_or(in_view));
                let sender_left = made.from.is_some() && seats[players[player].seat].has_left();
                let owed = (reached || made.ran.contains(&player)) && !sender_left;
                assert!(outcome.is_some() || !owed, "call {number} has no outcome for player {player}");
                let delivered = matches!(outcome, Some(Outcome::Delivered | Outcome::Replied(_)));
                assert!(!delivered || made.ran.contains(&player), "call {number} was delivered, but did not run");
            }
        }
    }
}
