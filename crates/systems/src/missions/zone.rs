//! The missions of one zone: its players, their deeds, and what they are shown.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::SystemTime;

use worldcast::sim::Rng;
use worldcast::{ClientId, Entity, Incoming, Relevancy, Server};

use super::book::Deed;
use super::journal::{Change, Held, Journal, Notice};
use super::party::Joint;
use super::view::OWN;
use super::{Book, Mission, Reroll};
use crate::calendar::unix_seconds;
use crate::loot::{Error, Progress, Refusal, Replies, Result, require};
use crate::party::{Parties, group};
use crate::saves::Save;

/// A step in the life of a mission.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// It has started.
    Started,
    /// The player has entered the zone with it, or has joined the party that is on it.
    Resumed,
    /// The objective at this index, from 0, is finished.
    Objective(usize),
    /// It is done, and its rewards are given.
    Completed,
    /// It was abandoned, rerolled or reset before it was done, or the player has left the party that is on it.
    Dropped,
    /// Its time ran out.
    Failed,
}

/// What missions tell the game. Whatever is saved has been committed by then.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum MissionEvent {
    /// A mission has reached a stage for a player. A party's mission does so for each member.
    #[non_exhaustive]
    Player {
        /// The player.
        client: ClientId,
        /// The mission's name.
        mission: String,
        /// What it has come to.
        stage: Stage,
    },
    /// A party has completed a mission that it was on together.
    #[non_exhaustive]
    PartyCompleted {
        /// The party's id.
        party: String,
        /// The mission's name.
        mission: String,
    },
    /// The time of a mission that a party was on together has run out.
    #[non_exhaustive]
    PartyFailed {
        /// The party's id.
        party: String,
        /// The mission's name.
        mission: String,
    },
    /// A player's missions could not be shown, supplied or rewarded.
    #[non_exhaustive]
    Failed {
        /// The player.
        client: ClientId,
        /// Why not.
        error: Error,
    },
}

/// The missions of one zone. The server's schema needs [`declare`](super::declare).
///
/// Commands use the time of the last [`update`](Self::update). A game without parties passes [`Parties::new`].
pub struct Missions {
    pub(super) book: Book,
    rng: Rng,
    pub(super) wall: SystemTime,
    condition: AssertUnwindSafe<Box<Condition>>,
    /// Whether a party's mission stays while none of the party is here.
    pub(crate) waits_for_parties: bool,
    pub(super) players: BTreeMap<ClientId, Player>,
    /// By their party's id.
    pub(super) joint: BTreeMap<String, Vec<Joint>>,
    pub(super) events: Vec<MissionEvent>,
}

type Condition = dyn Fn(ClientId, &str) -> bool + Send + Sync;

pub(super) struct Player {
    save: Save,
    level: Option<u32>,
    replies: Replies,
    /// When its pools are next looked at.
    due: i64,
    /// What is shown. The revision is absent until the first update.
    revision: Option<u64>,
    journal: Arc<Journal>,
    earned_level: u32,
    party: Option<String>,
    /// Whether all its missions must be shown afresh, since its party or the data has changed.
    is_outdated: bool,
    entities: BTreeMap<u64, Entity>,
}

impl fmt::Debug for Missions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Missions").field("players", &self.players.len()).finish_non_exhaustive()
    }
}

impl Missions {
    /// Starts with no players. `wall` is the date and time.
    pub fn new(book: Book, rng: Rng, wall: SystemTime) -> Self {
        let condition: Box<Condition> = Box::new(|_, _| false);
        let (condition, players, joint) = (AssertUnwindSafe(condition), BTreeMap::new(), BTreeMap::new());
        Self { book, rng, wall, condition, waits_for_parties: false, players, joint, events: Vec::new() }
    }

    /// Gives the function that says whether a player may start a mission that has `when` in its `start`. Until there is one,
    /// none of those can start.
    pub fn set_condition(&mut self, condition: impl Fn(ClientId, &str) -> bool + Send + Sync + 'static) {
        self.condition.0 = Box::new(condition);
    }

    /// Has the next update try again to fill a player's empty slots, since the [condition](Self::set_condition) may hold now.
    pub fn refresh(&mut self, client: ClientId) -> Result<()> {
        self.players.get_mut(&client).map(|player| player.due = 0).ok_or(Error::NoPlayer(client))
    }

    /// Its data.
    pub fn book(&self) -> &Book {
        &self.book
    }

    /// Swaps in edited data. Players keep their missions and progress, as do parties whose missions it still has.
    pub fn set_book(&mut self, server: &mut Server, book: Book) {
        self.book = book;
        for player in self.players.values_mut() {
            (player.due, player.is_outdated) = (0, true);
        }
        self.review_joint(server);
    }

    /// Takes in a player whose save is ready. Whatever it lacks is rolled at the next update, or at its first deed.
    pub fn enter(&mut self, server: &mut Server, client: ClientId, save: Save) -> Result<()> {
        save.get::<Journal>()?;
        let earned_level = save.get::<Progress>()?.level;
        self.leave(server, client);
        let (level, replies, due, revision, journal, party, is_outdated, entities) = Default::default();
        self.players.insert(
            client,
            Player { save, level, replies, due, revision, journal, earned_level, party, is_outdated, entities },
        );
        Ok(())
    }

    /// Forgets a player, and despawns its missions' entities. Its commits in flight go on.
    pub fn leave(&mut self, server: &mut Server, client: ClientId) {
        let entities = self.players.remove(&client).into_iter().flat_map(|player| player.entities.into_values());
        server.as_system(|server| entities.for_each(|entity| _ = server.despawn(entity)));
    }

    /// Gives start conditions the game's own level for a player, in place of the one that it has from loot.
    pub fn set_level(&mut self, client: ClientId, level: u32) -> Result<()> {
        let player = self.players.get_mut(&client).ok_or(Error::NoPlayer(client))?;
        if player.level.replace(level) != Some(level) {
            player.due = 0;
        }
        Ok(())
    }

    /// Starts a mission for a player, outside any pool. It is refused unless its start condition holds.
    pub fn start(&mut self, client: ClientId, mission: &str) -> Result<()> {
        self.change(client, |change| change.start(mission)).map(drop)
    }

    /// Drops a mission that was [started](Self::start) for a player.
    pub fn abandon(&mut self, client: ClientId, mission: &str) -> Result<()> {
        self.book.check_mission(mission)?;
        let is_it = |held: &Held| held.mission == mission && held.from.is_none();
        self.change(client, |change| require(change.drop_those(is_it)?, Refusal::Gone)).map(drop)
    }

    /// Says that a player did `deed` to `target`, `count` times. It counts for the player's missions, for its
    /// party's, and for those of the other members that are marked `party`.
    pub fn report(&mut self, parties: &Parties, client: ClientId, deed: &str, target: &str, count: u32) -> Result<()> {
        let (deed, party) = (Deed { name: deed, target, count }, parties.of(client));
        self.count(client, &deed, true)?;
        for &member in party.map_or(&[][..], |party| parties.members(party)) {
            if member != client && self.players.contains_key(&member) {
                let counted = self.count(member, &deed, false);
                self.note(member, counted);
            }
        }
        party.into_iter().for_each(|party| self.count_for_party(parties, party, &deed));
        Ok(())
    }

    fn count(&mut self, client: ClientId, deed: &Deed, is_own: bool) -> Result<()> {
        // A deed that comes before the first update counts for what the player is about to be given.
        self.supply(client)?;
        self.change(client, |change| change.count(deed, is_own)).map(drop)
    }

    pub(super) fn note(&mut self, client: ClientId, outcome: Result<()>) {
        self.events.extend(outcome.err().map(|error| MissionEvent::Failed { client, error }));
    }

    /// The entities of a player's own missions, the oldest first.
    pub fn of(&self, client: ClientId) -> impl Iterator<Item = Entity> {
        self.players.get(&client).into_iter().flat_map(|player| player.entities.values().copied())
    }

    /// Does [`Reroll`], and returns the [revision](Save::revision) that commits it.
    pub fn reroll(&mut self, client: ClientId, mission: Entity) -> Result<u64> {
        let player = self.players.get(&client).ok_or(Error::NoPlayer(client))?;
        let id = *player.entities.iter().find(|shown| *shown.1 == mission).ok_or(Refusal::Gone)?.0;
        require(player.save.trouble().is_none(), Refusal::Unavailable)?;
        self.change(client, |change| change.reroll(id)).map(|done| done.1)
    }

    /// Answers a client's call, and returns whether it was a [`Reroll`].
    pub fn handle_call(&mut self, server: &mut Server, client: ClientId, call: &Incoming) -> bool {
        let Some(Reroll {}) = call.get() else { return false };
        let outcome = self.reroll(client, call.entity().unwrap_or(Entity::ABSENT));
        self.reply(server, client, call, outcome);
        true
    }

    /// The second half of [`handle_call`](Self::handle_call), for a caller whose condition needs the server.
    #[doc(hidden)]
    pub fn reply(&mut self, server: &mut Server, client: ClientId, call: &Incoming, outcome: Result<u64>) {
        Replies::add(self.players.get_mut(&client).map(|player| &mut player.replies), server, client, call, outcome);
    }

    /// The part of an [`update`](Self::update) that may ask the condition, for the same caller.
    #[doc(hidden)]
    pub fn supply_all(&mut self, wall: SystemTime) {
        self.wall = wall;
        for client in Vec::from_iter(self.players.keys().copied()) {
            let outcome = self.supply(client);
            self.note(client, outcome);
        }
    }

    /// Resets and fills pools, shows what has been committed, and returns what has happened. Call it before each tick.
    pub fn update(&mut self, server: &mut Server, parties: &Parties, wall: SystemTime) -> Vec<MissionEvent> {
        self.supply_all(wall);
        for client in Vec::from_iter(self.players.keys().copied()) {
            let outcome = self.catch_up(server, client, parties.of(client));
            self.note(client, outcome);
        }
        self.show_joint(server, parties);
        std::mem::take(&mut self.events)
    }

    fn supply(&mut self, client: ClientId) -> Result<()> {
        let now = unix_seconds(self.wall);
        if self.players.get(&client).ok_or(Error::NoPlayer(client))?.due > now {
            return Ok(());
        }
        let due = self
            .change(client, |change| Ok(change.supply()?.min(change.transaction.get::<Journal>()?.next_deadline())));
        let due = due.map(|done| done.0);
        self.players.entry(client).and_modify(|player| player.due = *due.as_ref().unwrap_or(&(now + 1)));
        due.map(drop)
    }

    fn catch_up(&mut self, server: &mut Server, client: ClientId, party: Option<&str>) -> Result<()> {
        let player = self.players.get_mut(&client).ok_or(Error::NoPlayer(client))?;
        // In this order, what is shown is never older than a notice or a reply.
        let (notices, revision) = (player.save.take_notices::<Notice>(), player.save.revision());
        let (before, mut outcome) = (player.revision.replace(revision), Ok(()));
        player.is_outdated |= player.party.as_deref() != party;
        if before != Some(revision) || player.is_outdated {
            player.party = party.map(Into::into);
            outcome = server.as_system(|server| player.show(server, client, &self.book));
        }
        player.replies.send(server, client, revision);
        let event = |mission: &str, stage| MissionEvent::Player { client, mission: mission.into(), stage };
        if before.is_none() {
            let is_new =
                |held: &Held| notices.iter().any(|new| new.stage == Stage::Started && new.mission == held.mission);
            let brought = player.journal.held.iter().filter(|held| !held.done && !is_new(held));
            self.events.extend(brought.map(|held| event(&held.mission, Stage::Resumed)));
        }
        self.events.extend(notices.iter().map(|notice| event(&notice.mission, notice.stage)));
        outcome
    }

    /// Does `work` as one transaction, and returns its result and its revision.
    pub(super) fn change<T>(
        &mut self,
        client: ClientId,
        work: impl FnOnce(&mut Change) -> Result<T>,
    ) -> Result<(T, u64)> {
        let player = self.players.get_mut(&client).ok_or(Error::NoPlayer(client))?;
        let (mut transaction, book, rng) = (player.save.begin()?, &self.book, &mut self.rng);
        let when = &|mission: &str| (self.condition.0)(client, mission);
        let done =
            work(&mut Change { book, transaction: &mut transaction, rng, wall: self.wall, level: player.level, when })?;
        player.due = player.due.min(transaction.get::<Journal>()?.next_deadline());
        Ok((done, transaction.commit()?))
    }
}

impl Player {
    fn show(&mut self, server: &mut Server, client: ClientId, book: &Book) -> Result<()> {
        let afresh = std::mem::take(&mut self.is_outdated);
        let (level, journal) = (self.save.get::<Progress>()?.level, self.save.get::<Journal>()?);
        let before = std::mem::replace(&mut self.journal, journal.clone());
        if std::mem::replace(&mut self.earned_level, level) != level
            || before.completed.len() != journal.completed.len()
        {
            self.due = 0;
        }
        let gone = self.entities.extract_if(.., |id, _| journal.held.iter().all(|held| held.id != *id));
        gone.for_each(|(_, entity)| _ = server.despawn(entity));
        for held in &journal.held {
            let entity = self.entities.get(&held.id).copied().filter(|&entity| server.contains(entity));
            let is_shown = entity.is_some() && !afresh && before.held.contains(held);
            let Some(rule) = book.data.missions.get(&held.mission).filter(|_| !is_shown) else { continue };
            let pool = held.pool().unwrap_or_default();
            let mission = Mission {
                pool: pool.into(),
                player: self.save.player().into(),
                reroll: book.data.pools.get(pool).and_then(|pool| pool.reroll).filter(|_| !held.done),
                ends: journal.pools.get(pool).map(|state| state.ends).filter(|_| book.rollovers.contains_key(pool)),
                deadline: held.deadline.filter(|_| !held.done),
                ..Mission::of(&held.mission, rule, &held.progress, held.done)
            };
            let shown = match entity {
                Some(entity) => server.insert(entity, mission).map(|()| entity),
                None => server.spawn(mission),
            }?;
            if entity.is_none() || afresh {
                self.entities.insert(held.id, shown);
                server.claim(shown, &OWN)?;
                let party = self.party.as_deref().filter(|_| rule.party);
                server
                    .set_relevancy(shown, party.map_or(Relevancy::owner(), |party| Relevancy::group(&group(party))))?;
                server.set_owner(shown, client)?;
            }
        }
        Ok(())
    }
}
