//! Makes random calls, and checks the guarantee on calls against what ran and what its sender was told.

use std::collections::BTreeMap;

use worldcast::{Attach, CallId, Client, Entity, Failure, Incoming, Outcome, Outgoing, Tick, To, Value};

use crate::actions::GROUPS;
use crate::model::Model;
use crate::observer::{History, Observer};
use crate::run::{Run, log};
use crate::schema::{Kind, length, pick};

#[derive(Debug)]
pub struct Made {
    kind: Kind,
    /// The sender, if it is a client.
    from: Option<usize>,
    entity: Option<Entity>,
    needs: Vec<Entity>,
    tick: Tick,
    /// The players that it may reach, or come from.
    audience: Vec<usize>,
    /// The group whose members, once its tick runs, are the audience.
    group: Option<&'static str>,
    addressed: bool,
    ran: Vec<usize>,
    outcomes: BTreeMap<usize, Outcome>,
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
}

impl Run {
    fn outgoing(&mut self, from: Option<usize>, entity: Option<Entity>, known: &[Entity]) -> (Outgoing, Made) {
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
        from.into_iter()
            .for_each(|player| self.tapes[player].note_call(&kind.name(), entity, &arguments, kind.reliable));
        let mut call = Outgoing::new(&kind.name(), arguments);
        call = entity.into_iter().fold(call, Outgoing::on);
        call = listed.into_iter().fold(call, Outgoing::needs);
        let (needs, tick) = (named.into_iter().chain(listed).collect(), self.sim.server().last_tick() + 1);
        let ((group, ran, outcomes), audience) = (Default::default(), Vec::from_iter(from));
        let made = Made { kind, from, entity, needs, tick, audience, group, addressed: true, ran, outcomes };
        (if kind.reliable { call.receipt() } else { call }, made)
    }

    pub fn server_call(&mut self, entity: Entity) {
        let entity = Some(entity).filter(|_| self.rng.chance(0.85));
        for _ in 0..=self.rng.below(3) {
            let ((call, mut made), player) = (self.outgoing(None, entity, &self.model.alive()), self.player());
            let (id, all) = (self.sim.id(self.players[player]), 0..self.players.len());
            let (to, audience) = match (self.rng.below(6), entity) {
                (0, _) => (To::Client(id), vec![player]),
                (1, _) => (To::AllBut(id), all.filter(|&other| other != player).collect()),
                (2, Some(entity)) => (To::Owner, Vec::from_iter(self.model.things[&entity].owner)),
                (3, _) => (To::Remote, all.filter(|&other| !self.observers[other].local).collect()),
                (4, _) if made.kind.attach != Attach::Fast => {
                    made.group = pick(&mut self.rng, &GROUPS);
                    (To::Group(made.group.unwrap().into()), Vec::new())
                }
                _ => (To::All, all.collect()),
            };
            if to == To::Owner && audience.is_empty() && made.kind.reliable {
                assert!(self.sim.server().call(to, call).is_err(), "a receipt was promised from no owner");
                continue;
            }
            (made.addressed, made.audience) = (matches!(to, To::Client(_) | To::Owner), audience);
            log!("call {} to {to:?}: {made:?}", self.calls.made.len());
            self.calls.numbers.insert((None, self.sim.server().call(to, call).unwrap()), self.calls.made.len());
            self.calls.made.push(made);
        }
    }

    pub fn client_call(&mut self, _: Entity) {
        let player = self.player();
        let held: Vec<_> = self.sim.client(self.players[player]).entities().collect();
        let entity = pick(&mut self.rng, &held).filter(|_| self.rng.chance(0.6));
        for _ in (0..=self.rng.below(3)).filter(|_| self.observers[player].connected).collect::<Vec<_>>() {
            let (call, made) = self.outgoing(Some(player), entity, &held);
            log!("call {}: {made:?}", self.calls.made.len());
            let id = self.sim.client(self.players[player]).call(call).unwrap();
            self.calls.numbers.insert((Some(player), id), self.calls.made.len());
            self.calls.made.push(made);
        }
    }
}

impl Calls {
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
        number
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

    /// Returns a word for the outcome.
    pub fn concluded(&mut self, from: Option<usize>, player: usize, id: CallId, outcome: Outcome) -> &'static str {
        let number = self.numbers[&(from, id)];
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
                    Failure::RateLimited if made.kind.is_limited() => "rate limited",
                    Failure::NotHeld => "not held",
                    other => panic!("call {number} failed without cause: {other}"),
                }
            }
            Outcome::Delivered => "delivered",
            Outcome::Unanswered => "unanswered",
            _ => "unknown",
        }
    }

    /// Once all is quiet, every receiver that was sure to hold a call's entity has an outcome, and it is true.
    pub fn check_outcomes(&self, history: &History) {
        for (number, made) in self.made.iter().enumerate().filter(|made| made.1.kind.reliable) {
            for &player in &made.audience {
                let outcome = made.outcomes.get(&player);
                let in_view = |entity| {
                    let wants =
                        |tick| history.at(tick).viewers.len() > player && history.at(tick).wants(player, entity, 0.0);
                    wants(made.tick) && (made.kind.attach != Attach::Fast || wants(made.tick - 1))
                };
                let owed = made.addressed || made.entity.is_none_or(in_view) || made.ran.contains(&player);
                assert!(outcome.is_some() || !owed, "call {number} has no outcome for player {player}");
                let delivered = matches!(outcome, Some(Outcome::Delivered | Outcome::Replied(_)));
                assert!(!delivered || made.ran.contains(&player), "call {number} was delivered, but did not run");
            }
        }
    }
}
