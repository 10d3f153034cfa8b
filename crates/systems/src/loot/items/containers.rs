//! Containers: a stash, whose contents are each player's own, and a shared chest, whose contents are a record.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use worldcast::{ClientId, Component, Entity, Incoming, Server};
use worldcast_saves::internal::SaveInternals;

use super::chests::Chests;
use super::{Items, Job, MAX_STASHED, Progress};
use crate::loot::bag::Slots;
use crate::loot::catalog::data::ContainerData;
use crate::loot::grant::Grant;
use crate::loot::{Catalog, Item, Loot, Refusal, Result, require};
use crate::saves::{RecordKey, Records};
use crate::settings::{self, ensure, find};

/// An entity that players can [open](super::OpenContainer). All with one name and label have the same contents, in every
/// zone, and those outlast the entities.
#[derive(Debug, Clone, PartialEq, Component)]
#[non_exhaustive]
pub struct Container {
    /// Its name in the data.
    #[field(interned)]
    pub name: String,
    /// Tells it from others of that name.
    #[field(max_len = 128)]
    pub label: String,
    /// Whether all players have the same contents.
    pub shared: bool,
    /// How near an avatar must be.
    pub range: f32,
}

/// What is in the container that a player has open. A stash's is on the profile, and a shared one's on an entity of its own.
#[derive(Debug, Clone, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Contents {
    /// The container.
    pub container: Entity,
    /// How many items it holds.
    pub slots: u32,
    /// The oldest first.
    pub items: Vec<Item>,
}

/// The contents of one container, as they are stored. A later release's fields must not be dropped.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Shelf {
    last_id: u64,
    pub items: Vec<Item>,
}

/// A player's own containers, by `name/label`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::loot) struct Stashes {
    last_id: u64,
    items: BTreeMap<String, Vec<Item>>,
}

/// The container that a player has open.
pub(super) struct Viewing {
    pub entity: Entity,
    key: String,
    is_shared: bool,
    /// The request that has opened it, which is answered once the contents are shown.
    pub call: Option<Incoming>,
}

pub(super) struct Move {
    pub container: Entity,
    pub item: u64,
    pub count: Option<u32>,
    pub is_put: bool,
}

fn record_key(key: &str) -> RecordKey {
    RecordKey::zone("#container", key)
}

/// A container's data and the key of its contents, if the player can reach it.
fn reach<'a>(loot: &'a Loot, server: &Server, client: ClientId, entity: Entity) -> Result<(&'a ContainerData, String)> {
    let (container, at) = server.get::<Container>(entity).zip(server.position(entity)).ok_or(Refusal::Gone)?;
    loot.check_range(server, client, at, container.range)?;
    Ok((
        find("container", &container.name, &loot.catalog.data.containers)?,
        format!("{}/{}", container.name, container.label),
    ))
}

impl Catalog {
    /// Fails unless it has this container.
    #[doc(hidden)]
    pub fn check_container(&self, name: &str) -> Result<()> {
        Ok(find("container", name, &self.data.containers).map(drop)?)
    }
}

/// Containers.
impl Items {
    /// Makes an entity with a position a container. The label is empty unless there are several of its name.
    pub fn make_container(
        &self,
        loot: &Loot,
        server: &mut Server,
        entity: Entity,
        name: &str,
        label: &str,
    ) -> Result<()> {
        let &ContainerData { shared, range, .. } = find("container", name, &loot.catalog.data.containers)?;
        ensure(
            server.position(entity).is_some(),
            format_args!("the entity {entity} needs a position to be a container"),
        )?;
        settings::require(!label.contains('\0'), "label", "must have no NUL")?;
        Ok(server.insert(entity, Container { name: name.into(), label: label.into(), shared, range })?)
    }

    /// Does [`OpenContainer`](super::OpenContainer).
    pub fn open(&mut self, loot: &Loot, server: &mut Server, client: ClientId, entity: Entity) -> Result<()> {
        let (data, key) = reach(loot, server, client, entity)?;
        let watch = data.shared.then(|| Ok(self.saves()?.watch_record(record_key(&key))?) as Result<_>).transpose()?;
        self.close(loot, server, client);
        watch.map(|watch| self.chests.open(server, (entity, data.slots), watch, client)).transpose()?;
        let player = self.players.entry(client).or_default();
        (player.viewing, player.shown) = (Some(Viewing { entity, key, is_shared: data.shared, call: None }), None);
        Ok(())
    }

    /// Does [`CloseContainer`](super::CloseContainer).
    pub fn close(&mut self, loot: &Loot, server: &mut Server, client: ClientId) {
        let viewing = self.players.get_mut(&client).and_then(|player| player.viewing.take());
        if let Some(mut viewing) = viewing {
            viewing.answer(server, client, Some(Refusal::Gone));
            self.chests.close(server, viewing.entity, client);
        }
        loot.profile(client).into_iter().for_each(|profile| _ = server.as_system(|it| it.remove::<Contents>(profile)));
    }

    pub(super) fn begin_move(&self, loot: &Loot, server: &Server, client: ClientId, change: Move) -> Result<Progress> {
        let (data, key) = reach(loot, server, client, change.container)?;
        let viewing = self.players.get(&client).and_then(|player| player.viewing.as_ref());
        require(viewing.is_some_and(|it| it.entity == change.container && it.key == key), Refusal::NotAllowed)?;
        if data.shared {
            // A guest's save may go back to an earlier state, and is gone at its logout.
            require(loot.player(client)?.save.is_stored(), Refusal::NotAllowed).and(loot.check_store(client))?;
            return Ok(Progress::Needs(record_key(&key), Job::Move(change)));
        }
        let revision = loot.request(client, |grant| {
            let stashes = grant.transaction.edit::<Stashes>()?;
            let mut shelf = Shelf { last_id: stashes.last_id, items: stashes.items.remove(&key).unwrap_or_default() };
            let elsewhere: usize = stashes.items.values().map(Vec::len).sum();
            change.apply(grant, data, &mut shelf)?;
            require(!change.is_put || elsewhere + shelf.items.len() <= MAX_STASHED, Refusal::InventoryFull)?;
            let stashes = grant.transaction.edit::<Stashes>()?;
            stashes.last_id = shelf.last_id;
            stashes.items.extend((!shelf.items.is_empty()).then_some((key, shelf.items)));
            Ok(())
        });
        revision.map(Progress::Done)
    }
}

impl Move {
    fn apply(&self, grant: &mut Grant, data: &ContainerData, Shelf { last_id, items }: &mut Shelf) -> Result<()> {
        let mut slots = Slots { catalog: grant.catalog, items, last_id, capacity: data.slots };
        if !self.is_put {
            return grant.receive(slots.take(self.item, self.count)?);
        }
        let mut item = grant.take(self.item, self.count)?;
        require(!(data.shared && grant.catalog.is_bound(&item)), Refusal::NotAllowed)?;
        require(slots.add(&mut item, |_| {}).is_empty(), Refusal::InventoryFull)
    }

    /// Makes a move in a shared container, whose record has been locked.
    pub fn finish(
        &self,
        loot: &Loot,
        server: &Server,
        client: ClientId,
        record: (&mut Records, &RecordKey),
    ) -> Result<u64> {
        let ((data, now), (records, key)) = (reach(loot, server, client, self.container)?, record);
        require(data.shared && now == key.name(), Refusal::Gone)?;
        let mut shelf: Shelf = records.get(key)?.unwrap_or_default();
        let mut transaction = loot.player(client)?.save.begin()?;
        self.apply(&mut Grant::new(&loot.catalog, &mut transaction, loot.wall), data, &mut shelf)?;
        Ok(records.commit_with(key, &shelf, transaction)?)
    }
}

/// Shows a stash's contents if they may have changed, and closes a container that is out of reach.
pub(super) fn show(
    open: &mut Option<Viewing>,
    chests: &mut Chests,
    (loot, server): (&Loot, &mut Server),
    client: ClientId,
    is_stale: bool,
) -> Result<()> {
    let (Some(viewing), player) = (open.as_mut(), loot.player(client)?) else { return Ok(()) };
    let found = reach(loot, server, client, viewing.entity).ok();
    let Some((data, _)) = found.filter(|found| found.1 == viewing.key && found.0.shared == viewing.is_shared) else {
        viewing.answer(server, client, Some(Refusal::OutOfRange));
        chests.close(server, viewing.entity, client);
        *open = None;
        return Ok(server.remove::<Contents>(player.profile).map(drop)?);
    };
    if !viewing.is_shared && is_stale {
        let items = player.save.get::<Stashes>()?.items.get(&viewing.key).cloned().unwrap_or_default();
        server.insert(player.profile, Contents { container: viewing.entity, slots: data.slots, items })?;
    }
    if !viewing.is_shared || chests.is_shown(viewing.entity) {
        viewing.answer(server, client, None);
    }
    Ok(())
}

impl Viewing {
    fn answer(&mut self, server: &mut Server, client: ClientId, refusal: Option<Refusal>) {
        // It fails only for a client that has gone.
        _ = self.call.take().map(|call| server.reply(client, &call, refusal));
    }
}
