//! Entities that come back when their zone opens again.
//!
//! A [`Persistence`] follows what is written to the entities that it [keeps](Persistence::keep). Every two seconds it hands
//! those that have changed to the zone's save, all in one transaction, so a crash leaves them as they were at one moment.

mod changes;
mod owners;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use worldcast::systems::Feed;
use worldcast::{ClientId, Entity, Server};
use worldcast_saves::internal::has_saved;

use self::changes::Changes;
use self::owners::Owners;
use crate::loot::Result;
use crate::saves::{self, OpenedZone, Receipt, ZoneSave, together};
pub use crate::snapshot::{Defaults, Misfit};
use crate::snapshot::{Live, Restored, Snapshot, restore};

/// How long a change waits for others before it is handed to the store.
pub const INTERVAL: Duration = Duration::from_secs(2);
/// The entities that a tick turns into JSON ahead of time, so that no one tick has all to do.
const PREPARED_PER_TICK: usize = 128;

/// The id of the row that is the [`Header`].
const HEADER: u64 = 0;
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    /// No id is used twice, or a stored reference to an entity that has gone would lead to another.
    last_id: u64,
}

/// The persistent entities of one zone.
pub struct Persistence {
    save: ZoneSave,
    written: Feed,
    ids: FxHashMap<Entity, u64>,
    /// The ids that living entities have had. Stored references lead to one again if it is kept again.
    released: FxHashMap<Entity, u64>,
    last_id: u64,
    changes: Changes,
    owners: Owners,
    misfits: BTreeMap<Entity, Vec<Misfit>>,
    /// For an entity that is not kept, those that were stored with a reference to it.
    referrers: FxHashMap<Entity, FxHashSet<Entity>>,
    /// When the oldest change that has not been handed over was first seen.
    waiting_since: Option<Duration>,
}

impl fmt::Debug for Persistence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Persistence").field("save", &self.save).field("entities", &self.ids.len()).finish()
    }
}

impl Persistence {
    /// Spawns the entities of a zone's save, as `Context::take_save` or [`Saves::open_zone`](saves::Saves::open_zone) gave
    /// it. After an error, which is a row that cannot be read, do not run the zone: the save is as it was.
    pub fn open(server: &mut Server, (save, mut rows): OpenedZone, defaults: &Defaults) -> Result<Self> {
        let unreadable = |problem: String| saves::Error::Unreadable(format!("cannot read the zone's save: {problem}"));
        let header = rows.extract_if(..rows.len().min(1), |row| row.0 == HEADER).next();
        let header = header.map(|row| serde_json::from_str::<Header>(&row.1)).transpose();
        let header = header.map_err(|error| unreadable(error.to_string()))?;
        if let Some(Header { format, .. }) = header.as_ref().filter(|header| header.format > FORMAT) {
            return Err(unreadable(format!("it has the newer format {format}: run a newer server")).into());
        }
        let last_id = header.map_or(0, |header| header.last_id).max(rows.last().map_or(0, |row| row.0));
        let snapshots = rows.into_iter().map(|(id, json)| -> Result<_> {
            Ok((
                id,
                serde_json::from_str::<Snapshot>(&json).map_err(|error| unreadable(format!("entity {id}: {error}")))?,
            ))
        });
        let restored = restore(server, snapshots, defaults)?;
        let mut persistence = Self {
            save,
            written: server.feed_everything(),
            ids: restored.iter().map(|it| (it.entity, it.id)).collect(),
            released: FxHashMap::default(),
            last_id,
            changes: Changes::default(),
            owners: Owners::default(),
            misfits: BTreeMap::new(),
            referrers: FxHashMap::default(),
            waiting_since: None,
        };
        for it in restored {
            persistence.owners.set(it.entity, it.owner.as_deref());
            persistence.misfits.extend((!it.misfits.is_empty()).then_some((it.entity, it.misfits)));
        }
        Ok(persistence)
    }

    /// Whether a store keeps its entities. None does in an instance without a key.
    pub fn is_stored(&self) -> bool {
        self.save.is_stored()
    }

    /// Makes an entity persistent, until it despawns.
    pub fn keep(&mut self, server: &Server, entity: Entity) -> Result<()> {
        server.settings(entity)?;
        if self.id(entity).is_none() {
            let id = self.released.remove(&entity).unwrap_or(self.last_id + 1);
            self.last_id = self.last_id.max(id);
            self.ids.insert(entity, id);
            self.owners.follow(server, entity);
            let header = Header { format: FORMAT, last_id: self.last_id };
            self.changes.set(HEADER, serde_json::to_string(&header).ok());
            self.referrers.remove(&entity).into_iter().flatten().chain([entity]).for_each(|it| self.changes.touch(it));
        }
        Ok(())
    }

    /// Keeps an entity that has come from another zone.
    pub(crate) fn adopt(&mut self, server: &mut Server, Restored { entity, owner, misfits, .. }: &Restored) {
        // It has just been spawned, and its owner's name has been stored before.
        _ = self.keep(server, *entity).and(self.set_owner(server, *entity, owner.as_deref()));
        self.misfits.extend((!misfits.is_empty()).then(|| (*entity, misfits.clone())));
    }

    /// Deletes an entity from the save, and leaves it in the zone.
    pub fn release(&mut self, server: &Server, entity: Entity) {
        if let Some(id) = self.ids.remove(&entity) {
            self.changes.set(id, None);
            self.released.extend(server.contains(entity).then_some((entity, id)));
            self.owners.set(entity, None);
            self.misfits.remove(&entity);
            // What is attached to it is stored by its place in the world from now on.
            server.children(entity).for_each(|child| self.changes.touch(child));
        }
    }

    /// A persistent entity's number, which is its own in this zone for good.
    pub fn id(&self, entity: Entity) -> Option<u64> {
        self.ids.get(&entity).copied()
    }

    /// Every persistent entity, the oldest first.
    pub fn entities(&self) -> Vec<Entity> {
        let mut all: Vec<_> = self.ids.iter().map(|(entity, id)| (*id, *entity)).collect();
        all.sort_unstable();
        all.into_iter().map(|it| it.1).collect()
    }

    /// The entities that have stored values which the schema has no place for. Log them. They stay in the save, and come
    /// back if they fit a later schema.
    pub fn misfits(&self) -> &BTreeMap<Entity, Vec<Misfit>> {
        &self.misfits
    }

    /// Deletes an entity's misfits from the save, and returns them.
    pub fn take_misfits(&mut self, entity: Entity) -> Vec<Misfit> {
        self.misfits.remove(&entity).inspect(|_| self.changes.touch(entity)).unwrap_or_default()
    }
}

/// Owners.
impl Persistence {
    /// Gives a player who has joined the entities that are stored under its name. A guest has none, so leave it out.
    pub fn enter(&mut self, server: &mut Server, client: ClientId, name: &str) {
        self.follow(server);
        self.owners.enter(server, client, name);
        // Nothing that is stored has changed.
        server.take_written(self.written);
    }

    /// Learns that a player is leaving. Its entities keep its name.
    pub fn leave(&mut self, server: &mut Server, client: ClientId) {
        self.follow(server);
        self.owners.leave(server, client);
        server.take_written(self.written);
    }

    /// The name of a persistent entity's owner, who may be away.
    pub fn owner(&mut self, server: &Server, entity: Entity) -> Option<&str> {
        self.follow(server);
        self.owners.name(entity)
    }

    /// Gives a persistent entity to a player who may be away, or to nobody.
    pub fn set_owner(&mut self, server: &mut Server, entity: Entity, name: Option<&str>) -> Result<()> {
        crate::settings::ensure(self.id(entity).is_some(), format_args!("the entity {entity} is not persistent"))?;
        name.map(|name| crate::settings::name("owner", name)).transpose()?;
        server.set_owner(entity, name.and_then(|name| self.owners.client(name)))?;
        self.owners.set(entity, name);
        self.changes.touch(entity);
        Ok(())
    }
}

/// Saving.
impl Persistence {
    /// Runs after each of the server's ticks.
    pub fn update(&mut self, server: &Server, now: Duration) {
        self.follow(server);
        if !self.changes.is_empty() && now >= *self.waiting_since.get_or_insert(now) + INTERVAL {
            self.commit(server);
        }
        for _ in 0..PREPARED_PER_TICK {
            let Some(entity) = self.changes.next_unprepared() else { break };
            self.prepare(server, entity);
        }
    }

    /// Hands every change so far to the store. Call it as the zone closes.
    pub fn commit(&mut self, server: &Server) -> Receipt {
        self.follow(server);
        self.changes.take_stale().into_iter().for_each(|entity| self.prepare(server, entity));
        self.waiting_since = None;
        self.save.write(self.changes.take_rows())
    }

    /// Runs `job` [together]. If it both saves something and changes a persistent entity, then the entities are part of its
    /// transaction: a crash leaves the price and the building, or neither.
    pub fn transact<T>(&mut self, server: &mut Server, job: impl FnOnce(&mut Self, &mut Server) -> T) -> T {
        together(|| {
            let mark = self.mark(server);
            let done = job(self, server);
            self.join_transaction(server, mark);
            done
        })
    }

    /// The first half of [`transact`](Self::transact), for a caller that cannot lend it.
    #[doc(hidden)]
    pub fn mark(&mut self, server: &Server) -> u64 {
        self.follow(server);
        self.changes.count()
    }

    /// The second half.
    #[doc(hidden)]
    pub fn join_transaction(&mut self, server: &Server, mark: u64) {
        // Earlier changes go along, since these may build on them.
        if has_saved() && self.mark(server) != mark {
            self.commit(server);
        }
    }

    /// Takes in what has been written since the last look.
    fn follow(&mut self, server: &Server) {
        for entity in server.take_written(self.written) {
            match (server.contains(entity), self.ids.contains_key(&entity)) {
                (true, true) => {
                    self.owners.follow(server, entity);
                    self.changes.touch(entity);
                }
                (true, false) => {}
                (false, _) => {
                    self.release(server, entity);
                    self.released.remove(&entity);
                    self.referrers.remove(&entity);
                }
            }
        }
    }

    /// Turns an entity into its row, unless it is persistent no more.
    fn prepare(&mut self, server: &Server, entity: Entity) {
        let Some(id) = self.id(entity).filter(|_| self.is_stored()) else { return };
        let passing = RefCell::new(Vec::new());
        let id_of = |target| {
            let id = self.id(target);
            passing.borrow_mut().extend((id.is_none() && server.contains(target)).then_some(target));
            id
        };
        let mut snapshot = Live::of(server, entity, &id_of);
        snapshot.owner = self.owners.name(entity).map(Into::into);
        let json = match self.misfits.get(&entity) {
            None => serde_json::to_string(&snapshot),
            Some(misfits) => serde_json::to_string(&snapshot.with_misfits(misfits)),
        };
        self.changes.set(id, Some(json.expect("its keys are strings")));
        for target in passing.into_inner() {
            let referrers = self.referrers.entry(target).or_default();
            if referrers.len() == referrers.capacity() {
                referrers.retain(|&referrer| server.contains(referrer));
                referrers.reserve(referrers.len());
            }
            referrers.insert(entity);
        }
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/persistence.md")]
struct Manual;
