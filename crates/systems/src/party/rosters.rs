//! What makes a party one thing across zones, hosts and logins.
//!
//! A player's save says which party it is in, and changes at once. The party's record lists its members, and follows a few
//! ticks later: each change only asks for the two to be reconciled, so one that a crash cuts short is made up at the next login.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use worldcast::ClientId;
use worldcast_saves::internal::SaveInternals;

use super::{MAX_MEMBERS, Member};
use crate::saves::{Error, RecordKey, RecordLock, RecordWatch, Records, Result, Save, Saves, Section};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Membership {
    party: Option<String>,
    /// Whether the record has had the player. If that lacks it now, it has been removed.
    is_listed: bool,
    /// The parties whose records may still have it.
    left: BTreeSet<String>,
}

impl Section for Membership {
    const NAME: &'static str = "worldcast.party";
}

/// A party's record, in the order of joining.
#[derive(Default, Serialize, Deserialize)]
struct Roster(Vec<Entry>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    /// Absent while it is offline.
    zone: Option<String>,
    /// The fence of the login that wrote this. An earlier login's news comes too late.
    login: u64,
}

#[derive(Debug)]
enum Task {
    /// The player is in this zone, or has been.
    Reconcile(ClientId, Save),
    LogOut(Save),
    Remove(String),
}

#[derive(Debug)]
pub(super) struct Rosters {
    saves: Saves,
    zone: String,
    players: BTreeMap<ClientId, Save>,
    /// Each with its party, and its lock once that has been asked for.
    tasks: Vec<(String, Task, Option<RecordLock>)>,
    /// For each party that has members here.
    watches: BTreeMap<String, (RecordWatch, Vec<Member>)>,
    /// The latest that trying again would not mend.
    pub failure: Option<Error>,
}

/// What a look at the store has found.
#[derive(Default)]
pub(super) struct News {
    pub changed: Vec<String>,
    /// The players here who have been removed from their parties.
    pub removed: Vec<ClientId>,
}

fn key(party: &str) -> RecordKey {
    RecordKey::zone("#party", party)
}

fn edit(save: &Save, change: impl FnOnce(&mut Membership)) -> Result<()> {
    let mut transaction = save.begin()?;
    let mut membership = Membership::clone(&*transaction.get()?);
    change(&mut membership);
    if membership != *transaction.get()? {
        *transaction.edit()? = membership;
    }
    transaction.commit().map(drop)
}

impl Rosters {
    pub fn new(saves: Saves, zone: &str) -> Self {
        let (players, watches) = (BTreeMap::new(), BTreeMap::new());
        Self { saves, zone: zone.into(), players, tasks: Vec::new(), watches, failure: None }
    }

    pub fn is_busy(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// Returns the party that the player is in.
    pub fn enter(&mut self, client: ClientId, save: Save) -> Result<Option<String>> {
        let membership = save.begin()?.get::<Membership>()?;
        self.players.insert(client, save);
        membership.left.iter().for_each(|party| self.reconcile(party, client));
        Ok(membership.party.clone())
    }

    pub fn exit(&mut self, client: ClientId, party: Option<&str>, has_logged_out: bool) {
        if let Some((save, party)) = self.players.remove(&client).zip(party.filter(|_| has_logged_out)) {
            self.tasks.push((party.into(), Task::LogOut(save), None));
        }
    }

    /// Saves that a player is in this party, or in none.
    pub fn set_party(&mut self, client: ClientId, party: Option<&str>) -> Result<()> {
        let Some(save) = self.players.get(&client) else { return Ok(()) };
        let mut former = None;
        edit(save, |membership| {
            if membership.party.as_deref() != party {
                (former, membership.is_listed) =
                    (std::mem::replace(&mut membership.party, party.map(Into::into)), false);
                membership.left.retain(|left| Some(&**left) != party);
                membership.left.extend(former.clone());
            }
        })?;
        former.as_deref().into_iter().chain(party).for_each(|party| self.reconcile(party, client));
        Ok(())
    }

    fn reconcile(&mut self, party: &str, client: ClientId) {
        let is_asked =
            self.tasks.iter().any(|it| matches!(it.1, Task::Reconcile(other, _) if other == client) && it.0 == party);
        let save = self.players.get(&client).filter(|_| !is_asked);
        self.tasks.extend(save.map(|save| (party.into(), Task::Reconcile(client, save.clone()), None)));
    }

    pub fn remove(&mut self, party: &str, name: &str) {
        self.tasks.push((party.into(), Task::Remove(name.into()), None));
    }

    pub fn follow(&mut self, party: &str) {
        // Without a watch, the party is shown as far as this zone knows it.
        let watch = (!self.watches.contains_key(party)).then(|| self.saves.watch_record(key(party)).ok()).flatten();
        self.watches.extend(watch.map(|watch| (party.into(), (watch, Vec::new()))));
    }

    pub fn unfollow(&mut self, party: &str) {
        self.watches.remove(party);
    }

    pub fn zone(&self) -> &str {
        &self.zone
    }

    /// The members as the record last had them.
    pub fn listed(&self, party: &str) -> &[Member] {
        self.watches.get(party).map_or(&[], |watch| &watch.1)
    }

    /// `members` gives those of a party who are here. A zone that is closing `waits` for the store.
    pub fn update<'a>(&mut self, members: impl Fn(&str) -> &'a [ClientId], waits: bool) -> News {
        let (mut news, mut tasks) = (News::default(), std::mem::take(&mut self.tasks));
        tasks.retain_mut(|(party, _, lock)| match lock {
            Some(_) => true,
            // A store that keeps only players has no rosters.
            None => {
                !matches!(self.saves.lock_records([key(party)]).map(|new| *lock = Some(new)), Err(Error::Invalid(_)))
            }
        });
        tasks.retain_mut(|(party, task, lock)| {
            lock.iter().filter(|_| waits && self.saves.trouble().is_none()).for_each(RecordLock::wait);
            let outcome =
                lock.as_mut().and_then(|lock| lock.try_update(|records| self.run(records, party, task, &mut news)));
            lock.take_if(|_| outcome.is_some());
            if let Some(Ok(Err(error @ Error::Unreadable(_))) | Err(error @ Error::Unreadable(_))) = &outcome {
                self.failure = Some(error.clone());
            }
            matches!(outcome, None | Some(Err(Error::Unavailable(_) | Error::Undone(_))))
        });
        self.tasks = tasks;
        for (party, (watch, listed)) in &mut self.watches {
            let Some(Ok(roster)) = watch.take_change::<Roster>() else { continue };
            *listed = roster
                .unwrap_or_default()
                .0
                .into_iter()
                .map(|Entry { name, zone, .. }| Member { name, zone })
                .collect();
            news.changed.push(party.clone());
        }
        for party in &news.changed {
            let is_missing = |client: &&ClientId| {
                self.players
                    .get(client)
                    .is_some_and(|save| self.listed(party).iter().all(|it| it.name != save.player()))
            };
            let missing: Vec<_> = members(party).iter().filter(is_missing).collect();
            missing.into_iter().for_each(|&client| self.reconcile(party, client));
        }
        news
    }

    fn run(&self, records: &mut Records, party: &str, task: &Task, news: &mut News) -> Result<()> {
        let mut roster: Roster = records.get(&key(party))?.unwrap_or_default();
        let is_of = |entry: &Entry, save: &Save| entry.name == save.player() && entry.login <= save.fence();
        match task {
            Task::Remove(name) => roster.0.retain(|entry| entry.name != *name),
            Task::LogOut(save) if save.is_guest() => roster.0.retain(|entry| !is_of(entry, save)),
            Task::LogOut(save) => {
                roster.0.iter_mut().filter(|entry| is_of(entry, save)).for_each(|entry| entry.zone = None)
            }
            Task::Reconcile(client, save) => {
                let membership = save.begin().map_or_else(|_| save.get::<Membership>(), |latest| latest.get())?;
                // Another zone writes the save of a player who has gone.
                let is_here = self.players.contains_key(client);
                if membership.party.as_deref() != Some(party) {
                    roster.0.retain(|entry| !is_of(entry, save));
                    is_here.then(|| edit(save, |membership| _ = membership.left.remove(party))).transpose()?;
                } else if is_here && membership.is_listed && roster.0.iter().all(|entry| entry.name != save.player()) {
                    news.removed.push(*client);
                } else if is_here && roster.list(save, &self.zone) {
                    edit(save, |membership| membership.is_listed = true)?;
                }
            }
        }
        records.set(&key(party), &Some(roster).filter(|roster| !roster.0.is_empty()))
    }
}

impl Roster {
    /// Returns whether there was room. In a full party, the first member who is offline makes way.
    fn list(&mut self, save: &Save, zone: &str) -> bool {
        let entry = Entry { name: save.player().into(), zone: Some(zone.into()), login: save.fence() };
        if let Some(old) = self.0.iter_mut().find(|old| old.name == entry.name) {
            *old = entry;
            return true;
        }
        let offline = self.0.iter().position(|entry| entry.zone.is_none());
        offline.filter(|_| self.0.len() >= MAX_MEMBERS).into_iter().for_each(|at| _ = self.0.remove(at));
        (self.0.len() < MAX_MEMBERS).then(|| self.0.push(entry)).is_some()
    }
}
