//! Queues that match players and parties into instances, from every zone and host.
//!
//! A queue is a record of tickets. Once a second, each zone that has tickets in it renews those, tries to match them with any
//! others, and takes out the ones that have been matched. So no zone is in charge, and one that fails only loses its own.

mod matching;

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use worldcast::sim::Rng;
use worldcast::systems::Claim;
use worldcast::{ClientId, Component, Entity, Relevancy, SchemaBuilder, Server};

use self::matching::Line;
use crate::Fault;
use crate::calendar::unix_seconds;
use crate::loot::{Error, Refusal, Result, require};
use crate::party::{MAX_MEMBERS, Parties};
use crate::runs::{Destination, Journey};
use crate::saves::{Receipt, RecordKey, RecordLock, Records, Saves};
use crate::settings::{self, ensure, find, within};

/// Players in one queue. Further ones wait in their zones until there is room.
pub const MAX_PLAYERS: usize = 1000;
/// Bytes of JSON in a ticket's data.
pub const MAX_DATA_BYTES: usize = 256;
/// How often a zone asks a queue's rule in one round.
pub const MAX_QUESTIONS: usize = 4096;
const ROUND: Duration = Duration::from_secs(1);

static SHOWN: Claim = Claim {
    life: true,
    audience: true,
    ..Claim::on(&[Queued::NAME], "it shows a ticket: end that with `queue.leave`")
};

/// Declares [`Queued`], and the component of [parties](crate::party).
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    crate::party::declare(schema).component::<Queued>()
}

/// A place in a queue, on an entity that only its players are sent.
#[derive(Debug, Clone, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Queued {
    /// The queue's name.
    pub queue: String,
    /// When they joined it, in seconds since 1970.
    pub since: i64,
    /// How many players wait in it, in all zones.
    pub waiting: u32,
}

/// What a designer writes for one queue.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rules {
    /// The zone that a match is an instance of.
    pub zone: String,
    /// The players in a match.
    pub size: usize,
    /// How few will do, once one of them has waited.
    pub min_size: Option<usize>,
    /// That wait, in seconds.
    #[serde(default)]
    pub wait: f64,
}

impl Rules {
    /// Matches of exactly `size` players.
    pub fn new(zone: &str, size: usize) -> Self {
        Self { zone: zone.into(), size, min_size: None, wait: 0.0 }
    }

    /// Fails if a setting is unsound.
    pub fn check(&self) -> Result<(), Fault> {
        settings::name("zone", &self.zone).and(within("size", self.size, 1..=4 * MAX_MEMBERS))?;
        within("min_size", self.min_size.unwrap_or(self.size), 1..=self.size).and(settings::seconds("wait", self.wait))
    }
}

/// A player or a party in a queue. A match's instance has its tickets in its settings, under `match`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ticket {
    /// Their names.
    pub players: Vec<String>,
    /// The id of their party.
    pub party: Option<String>,
    /// What the game gave, such as a rating or a role.
    pub data: Value,
    /// When they joined, in seconds since 1970.
    pub since: i64,
}

/// The tickets of one zone. The server's schema needs [`declare`].
#[derive(Debug)]
pub struct Queues {
    saves: Saves,
    rng: Rng,
    queues: BTreeMap<String, Queue>,
    /// The matches that this zone has taken out, until that is committed.
    departing: Vec<(Receipt, Local, Destination)>,
    /// It waits for an update that has no journeys to give.
    failure: Option<Error>,
}

#[derive(Debug)]
struct Queue {
    rules: Rules,
    /// By their ids.
    tickets: BTreeMap<u64, Local>,
    /// The ids of those that the record may still have.
    withdrawn: Vec<u64>,
    lock: Option<RecordLock>,
    due: Duration,
}

#[derive(Debug)]
struct Local {
    ticket: Ticket,
    clients: Vec<ClientId>,
    entity: Entity,
    /// When a match was last looked for.
    tried: Option<Duration>,
}

fn key(queue: &str) -> RecordKey {
    RecordKey::zone("#queue", queue)
}

impl Queues {
    /// Starts with no queue. No two zones may have the same `rng`.
    pub fn new(saves: Saves, rng: Rng) -> Self {
        Self { saves, rng, queues: BTreeMap::new(), departing: Vec::new(), failure: None }
    }

    /// Adds a queue, or changes its rules. Every zone must give one name the same.
    pub fn define(&mut self, name: &str, rules: Rules) -> Result<(), Fault> {
        settings::name("name", name).and(rules.check())?;
        let (tickets, withdrawn) = (BTreeMap::new(), Vec::new());
        let fresh = Queue { rules: rules.clone(), tickets, withdrawn, lock: None, due: Duration::ZERO };
        self.queues.entry(name.into()).or_insert(fresh).rules = rules;
        Ok(())
    }

    /// Puts a player in a queue with the members of its party who are in this zone, in place of any ticket that they had.
    /// It is refused if they are more than a match.
    pub fn join(
        &mut self,
        server: &mut Server,
        parties: &Parties,
        client: ClientId,
        (queue, data): (&str, Value),
        wall: SystemTime,
    ) -> Result<()> {
        let (size, party) = (find("queue", queue, &self.queues)?.rules.size, parties.of(client));
        let clients = party.map_or(vec![client], |party| parties.members(party).into());
        let fits = data.to_string().len() <= MAX_DATA_BYTES;
        ensure(fits, format_args!("a ticket's data has at most {MAX_DATA_BYTES} bytes"))?;
        let is_departing = self.departing.iter().any(|it| it.1.clients.iter().any(|other| clients.contains(other)));
        require(clients.len() <= size && !is_departing, Refusal::NotAllowed)?;
        let name =
            |&client: &ClientId| server.hello(client).map(|hello| hello.name().into()).ok_or(Error::NoPlayer(client));
        let ticket = Ticket {
            players: clients.iter().map(name).collect::<Result<_>>()?,
            party: party.map(Into::into),
            data,
            since: unix_seconds(wall),
        };
        clients.iter().for_each(|&client| _ = self.leave(server, client));
        let entity =
            server.spawn(Queued { queue: queue.into(), since: ticket.since, waiting: clients.len() as u32 })?;
        server.set_relevancy(entity, Relevancy::clients(clients.iter().copied())).and(server.claim(entity, &SHOWN))?;
        // A zone that reopens may draw the same numbers again.
        let id = (self.rng.next() ^ ticket.since as u64) >> 12;
        self.queues
            .entry(queue.into())
            .and_modify(|queue| _ = queue.tickets.insert(id, Local { ticket, clients, entity, tried: None }));
        Ok(())
    }

    /// Withdraws the ticket that a player is on, and returns whether there was one. Call it as a player leaves the zone too.
    pub fn leave(&mut self, server: &mut Server, client: ClientId) -> bool {
        self.departing.iter_mut().for_each(|departing| departing.1.clients.retain(|&other| other != client));
        self.queues.values_mut().any(|queue| queue.withdraw(server, |local| local.clients.contains(&client)))
    }

    /// The name of the queue that a player waits in.
    pub fn of(&self, client: ClientId) -> Option<&str> {
        let has_it = |queue: &Queue| queue.tickets.values().any(|local| local.clients.contains(&client));
        self.queues.iter().find(|(_, queue)| has_it(queue)).map(|(name, _)| name.as_str())
    }

    /// Runs in each tick, and returns the journeys of those who have been matched.
    ///
    /// `rule` is given a queue's name and some tickets, and says whether they may play together. It is asked as a group grows,
    /// and its last argument is whether the group would then be a whole match.
    pub fn update(
        &mut self,
        server: &mut Server,
        parties: &Parties,
        (now, wall): (Duration, SystemTime),
        mut rule: impl FnMut(&mut Server, &str, &[&Ticket], bool) -> bool,
    ) -> Result<Vec<Journey>> {
        for (name, queue) in &mut self.queues {
            if queue.lock.is_none() && now >= queue.due && !(queue.tickets.is_empty() && queue.withdrawn.is_empty()) {
                (queue.due, queue.lock) = (now + ROUND, Some(self.saves.lock_records([key(name)])?));
            }
            let Some(mut lock) = queue.lock.take() else { continue };
            let round = |records: &mut Records| {
                // A ticket is for the party as it was.
                queue.withdraw(server, |local| match parties.of(local.clients[0]) {
                    Some(party) => parties.members(party) != local.clients,
                    None => local.clients.len() > 1,
                });
                let matched = queue.run_round(server, records, name, unix_seconds(wall), &mut rule)?;
                self.departing.extend(matched.into_iter().map(|(local, to)| (records.receipt(), local, to)));
                Ok(())
            };
            match lock.try_update(round) {
                None => queue.lock = Some(lock),
                // While the store is away the players wait on, and the host's log says why.
                Some(round) => self.failure = self.failure.take().or(round.ok().and_then(Result::err)),
            }
        }
        let mut journeys = Vec::new();
        for (receipt, Local { clients, entity, .. }, to) in self.departing.extract_if(.., |it| it.0.outcome().is_some())
        {
            _ = server.as_system(|server| server.despawn(entity));
            match receipt.outcome() {
                Some(Err(error)) => self.failure = Some(error.into()),
                _ => journeys.push(Journey { clients, to }),
            }
        }
        self.failure.take_if(|_| journeys.is_empty()).map_or(Ok(journeys), Err)
    }
}

impl Queue {
    /// Returns whether there was any such ticket.
    fn withdraw(&mut self, server: &mut Server, which: impl Fn(&Local) -> bool) -> bool {
        let before = self.withdrawn.len();
        for (id, local) in self.tickets.extract_if(.., |_, local| which(local)) {
            _ = server.as_system(|server| server.despawn(local.entity));
            self.withdrawn.push(id);
        }
        self.withdrawn.len() > before
    }

    /// Returns those of this zone's tickets that have been matched.
    fn run_round(
        &mut self,
        server: &mut Server,
        records: &mut Records,
        name: &str,
        now: i64,
        rule: &mut impl FnMut(&mut Server, &str, &[&Ticket], bool) -> bool,
    ) -> Result<Vec<(Local, Destination)>> {
        let mut line: Line = records.get(&key(name))?.unwrap_or_default();
        line.renew(self.tickets.iter().map(|(id, local)| (*id, &local.ticket)), &self.withdrawn, now);
        // New tickets come first, and then those that earlier rounds had no questions left for.
        let mut ids: Vec<_> = line.ids().filter(|id| self.tickets.contains_key(id)).collect();
        ids.sort_by_key(|id| self.tickets[id].tried);
        let tried = line
            .make_matches((name, &self.rules), &ids, now, &mut |group, is_whole| rule(server, name, group, is_whole));
        ids[..tried].iter().for_each(|&id| _ = self.tickets.entry(id).and_modify(|local| local.tried = Some(self.due)));
        let matched = line.take_matched(|id| self.tickets.contains_key(&id));
        let waiting = line.waiting();
        records.set(&key(name), &Some(line).filter(|line| !line.is_empty()))?;
        self.withdrawn.clear();
        let matched = matched.into_iter().filter_map(|(id, to)| Some((self.tickets.remove(&id)?, to))).collect();
        for Local { entity, .. } in self.tickets.values() {
            server.as_system(|server| server.update(*entity, |shown: &mut Queued| shown.waiting = waiting))?;
        }
        Ok(matched)
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/parties.md")]
struct Manual;
