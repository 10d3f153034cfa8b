//! What players do with their items: equip, split and drop them, keep them in containers, and deal with vendors.
//!
//! An [`Items`] works on a zone's [`Loot`], whose data also has the slots, the containers and the vendors' wares.

mod calls;
mod chests;
mod containers;
mod equipment;
mod vendors;

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use worldcast::systems::Claim;
use worldcast::{ClientId, Component, Entity, Incoming, SchemaBuilder, Server};
use worldcast_saves::internal::SaveInternals;

pub use self::calls::{
    Buy, BuyBack, CloseContainer, DropItem, Equip, MergeStack, OpenContainer, PutItem, Sell, SplitStack, TakeItem,
    Unequip,
};
use self::chests::Chests;
pub(super) use self::containers::Stashes;
pub use self::containers::{Container, Contents};
use self::containers::{Move, Viewing};
pub use self::equipment::{Equipment, MAX_HEALTH, MAX_SPIRIT, Worn};
pub use self::vendors::{Appraisal, BuyBacks, Shop, Sold, Ware};
use self::vendors::{Purchase, Shops};
use super::pickups::Lying;
use super::{Catalog, Error, Loot, MAX_PICKUPS, Refusal, Replies, Result, Reward, require};
use crate::saves::Error::{Unavailable, Undone};
use crate::saves::{RecordKey, RecordLock, Save, Saves};

/// One player's requests that wait for a shared container or a vendor's stock. Any more are refused as `Unavailable`.
pub const MAX_WAITING: usize = 32;
/// Items in all of one player's own containers.
pub const MAX_STASHED: usize = 10_000;
/// The latest sales that a player can buy back.
pub const MAX_BUY_BACKS: usize = 12;

static SHOWN: Claim = Claim::on(
    &[Equipment::NAME, Worn::NAME, Contents::NAME, BuyBacks::NAME, Appraisal::NAME],
    "it shows what is saved: change that with `items.equip`, `loot.give` or a player's request",
);

/// Declares the components and calls of items, and those of [loot](super::declare).
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    let bag = super::declare(schema).call::<SplitStack>().call::<MergeStack>().call::<DropItem>();
    let equipment = bag.component::<Equipment>().component::<Worn>().call::<Equip>().call::<Unequip>();
    let containers = equipment.component::<Container>().component::<Contents>().call::<OpenContainer>();
    let containers = containers.call::<CloseContainer>().call::<PutItem>().call::<TakeItem>();
    let vendors = containers.component::<Shop>().component::<BuyBacks>().component::<Appraisal>();
    vendors.call::<Buy>().call::<Sell>().call::<BuyBack>()
}

/// What items tell the game.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ItemEvent {
    /// A player's committed [`Equipment`] has changed, or is shown for the first time in this zone.
    #[non_exhaustive]
    Equipped {
        /// The player.
        client: ClientId,
        /// The sums of its items' stats.
        stats: BTreeMap<String, i64>,
    },
    /// Something could not be shown, or read from the store.
    Failed(Error),
}

/// The items of one zone. The server's schema needs [`declare`].
pub struct Items {
    /// Without them there are no shared containers, and no wares with a stock.
    saves: Option<Saves>,
    players: BTreeMap<ClientId, Player>,
    chests: Chests,
    shops: Shops,
    /// The drops that land once their players' saves have reached these revisions.
    falling: Vec<(Save, u64, Lying)>,
    /// The data that all is shown by.
    catalog: Catalog,
}

#[derive(Default)]
struct Player {
    /// The profile that is shown on, and the revision that is shown there.
    shown: Option<(Entity, u64)>,
    /// The avatar that has been given [`Worn`].
    wearer: Option<Entity>,
    viewing: Option<Viewing>,
    waiting: VecDeque<Waiting>,
}

/// A request that waits for a record.
struct Waiting {
    lock: RecordLock,
    key: RecordKey,
    job: Job,
    call: Incoming,
}

enum Job {
    Move(Move),
    Buy(Purchase),
}

/// How far a request has got.
enum Progress {
    /// This revision commits it.
    Done(u64),
    Needs(RecordKey, Job),
    /// Its container has yet to be shown.
    Opening,
}

impl fmt::Debug for Items {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Items").field("players", &self.players.len()).finish_non_exhaustive()
    }
}

impl Items {
    /// Starts with no containers or vendors. Shared containers and limited stock are kept in `saves`.
    pub fn new(server: &mut Server, saves: Option<Saves>) -> Self {
        server.claim_all(None, &SHOWN);
        let (players, shops) = (BTreeMap::new(), Shops::new(server));
        Self { saves, players, chests: Chests::default(), shops, falling: Vec::new(), catalog: Catalog::default() }
    }

    /// Answers a client's call, and returns whether it was one of those of items.
    pub fn handle_call(&mut self, loot: &mut Loot, server: &mut Server, client: ClientId, call: &Incoming) -> bool {
        let Some(progress) = self.begin(loot, server, client, call) else { return false };
        let outcome = progress.and_then(|progress| match progress {
            Progress::Done(revision) => Ok(Some(revision)),
            Progress::Needs(key, job) => self.wait(client, key, job, call).map(|()| None),
            Progress::Opening => {
                let viewing = self.players.get_mut(&client).and_then(|player| player.viewing.as_mut());
                viewing.into_iter().for_each(|viewing| viewing.call = Some(call.clone()));
                Ok(None)
            }
        });
        outcome.transpose().into_iter().for_each(|outcome| reply(loot, server, client, call, outcome));
        true
    }

    fn begin(
        &mut self,
        loot: &mut Loot,
        server: &mut Server,
        client: ClientId,
        call: &Incoming,
    ) -> Option<Result<Progress>> {
        let (on, done) = (call.entity().unwrap_or(Entity::ABSENT), |outcome: Result<u64>| outcome.map(Progress::Done));
        Some(if let Some(SplitStack { item, count }) = call.get() {
            done(loot.request(client, |grant| grant.split(item, count)))
        } else if let Some(MergeStack { item }) = call.get() {
            done(loot.request(client, |grant| grant.merge(item)))
        } else if let Some(DropItem { item, count }) = call.get() {
            done(self.drop_item(loot, server, client, item, count))
        } else if let Some(Equip { item, slot }) = call.get() {
            done(self.equip(loot, client, item, slot.as_deref()))
        } else if let Some(Unequip { slot }) = call.get() {
            done(self.unequip(loot, client, &slot))
        } else if let Some(OpenContainer {}) = call.get() {
            self.open(loot, server, client, on).map(|()| Progress::Opening)
        } else if let Some(CloseContainer {}) = call.get() {
            self.close(loot, server, client);
            done(Ok(0))
        } else if let Some(PutItem { item, count }) = call.get() {
            self.begin_move(loot, server, client, Move { container: on, item, count, is_put: true })
        } else if let Some(TakeItem { item, count }) = call.get() {
            self.begin_move(loot, server, client, Move { container: on, item, count, is_put: false })
        } else if let Some(Buy { item, count }) = call.get() {
            Purchase { shop: on, item, count: count.unwrap_or(1) }.begin(loot, server, client)
        } else if let Some(Sell { item, count }) = call.get() {
            done(vendors::sell(loot, server, client, on, item, count))
        } else {
            done(vendors::buy_back(loot, server, client, on, call.get::<BuyBack>()?.item))
        })
    }

    fn saves(&self) -> Result<&Saves> {
        Ok(self.saves.as_ref().ok_or(Refusal::Unavailable)?)
    }

    fn wait(&mut self, client: ClientId, key: RecordKey, job: Job, call: &Incoming) -> Result<()> {
        require(self.players.entry(client).or_default().waiting.len() < MAX_WAITING, Refusal::Unavailable)?;
        let lock = self.saves()?.lock_records([key.clone()])?;
        self.players.entry(client).or_default().waiting.push_back(Waiting { lock, key, job, call: call.clone() });
        Ok(())
    }

    /// Does [`DropItem`], and returns the revision that commits it. The item lands after that, for anyone to take.
    pub fn drop_item(
        &mut self,
        loot: &mut Loot,
        server: &Server,
        client: ClientId,
        item: u64,
        count: Option<u32>,
    ) -> Result<u64> {
        let (player, catalog) = (loot.player(client)?, loot.catalog.clone());
        let (save, at) =
            (player.save.clone(), player.avatar.and_then(|it| server.position(it)).ok_or(Refusal::OutOfRange)?);
        require(loot.ground.len() + self.falling.len() < MAX_PICKUPS, Refusal::NotAllowed)
            .and(loot.check_store(client))?;
        let (item, revision) = loot.transact(client, |grant| {
            let item = grant.take(item, count)?;
            require(catalog.data.items.contains_key(&item.name), Refusal::NotAllowed).map(|()| item)
        })?;
        // A guest's save may go back to an earlier state, so nothing of a guest's must reach anyone who is saved.
        let only_for = (catalog.is_bound(&item) || (self.saves.is_some() && !save.is_stored())).then_some(client);
        let (reward, at) = (Reward::Item(item), loot.scatter(server, at));
        self.falling.push((
            save,
            revision,
            Lying { reward, at, only_for, owed: None, group: None, heeds_boons: false },
        ));
        Ok(revision)
    }

    /// Finishes the requests whose records have come, and shows what has been committed. Call it after each
    /// [`Loot::update`].
    pub fn update(&mut self, loot: &mut Loot, server: &mut Server) -> Vec<ItemEvent> {
        let mut events = Vec::new();
        let is_edited = !std::sync::Arc::ptr_eq(&self.catalog.data, &loot.catalog.data);
        self.catalog = loot.catalog.clone();
        for (client, player) in self.players.extract_if(.., |client, _| !loot.players.contains_key(client)) {
            player.viewing.into_iter().for_each(|viewing| self.chests.close(server, viewing.entity, client));
        }
        for client in Vec::from_iter(loot.players.keys().copied()) {
            let player = self.players.entry(client).or_default();
            player.shown.take_if(|_| is_edited);
            player.finish_waiting(loot, server, client, &mut events);
            let shown = server.as_system(|server| player.show(&mut self.chests, loot, server, client, &mut events));
            events.extend(shown.err().map(ItemEvent::Failed));
        }
        events.extend(self.chests.update(server).err().map(ItemEvent::Failed));
        let landed = self.falling.extract_if(.., |(save, revision, _)| save.revision() >= *revision || save.is_lost());
        for (_, _, lying) in landed.filter(|(save, revision, _)| save.revision() >= *revision) {
            let is_wanted = lying.only_for.is_none_or(|client| loot.players.contains_key(&client));
            let added = is_wanted.then(|| loot.ground.add(server, &loot.catalog, lying, loot.now));
            events.extend(added.and_then(Result::err).map(ItemEvent::Failed));
        }
        events.extend(self.shops.update(loot, server, self.saves.as_ref(), is_edited).err().map(ItemEvent::Failed));
        events
    }
}

fn reply(loot: &mut Loot, server: &mut Server, client: ClientId, call: &Incoming, outcome: Result<u64>) {
    Replies::add(loot.players.get_mut(&client).map(|player| &mut player.replies), server, client, call, outcome);
}

impl Player {
    fn finish_waiting(&mut self, loot: &mut Loot, server: &mut Server, client: ClientId, events: &mut Vec<ItemEvent>) {
        self.waiting.retain_mut(|Waiting { lock, key, job, call }| {
            let outcome = lock.try_update(|records| match job {
                Job::Move(change) => change.finish(loot, server, client, (records, key)),
                Job::Buy(purchase) => purchase.finish(loot, server, client, Some((records, key))),
            });
            let Some(outcome) = outcome.map(|outcome| outcome?) else { return true };
            // The host's log tells of a store that is away.
            let is_news =
                |error: &Error| matches!(error, Error::Saves(it) if !matches!(it, Unavailable(_) | Undone(_)));
            events.extend(outcome.clone().err().filter(is_news).map(ItemEvent::Failed));
            reply(loot, server, client, call, outcome);
            false
        });
    }

    fn show(
        &mut self,
        chests: &mut Chests,
        loot: &mut Loot,
        server: &mut Server,
        client: ClientId,
        events: &mut Vec<ItemEvent>,
    ) -> Result<()> {
        let player = loot.player(client)?;
        let (now, avatar) = ((player.profile, player.save.revision()), player.avatar.filter(|&it| server.contains(it)));
        let is_stale = self.shown.replace(now) != Some(now);
        let former = std::mem::replace(&mut self.wearer, avatar);
        if is_stale || former != avatar {
            former.filter(|_| former != avatar).into_iter().for_each(|former| _ = server.remove::<Worn>(former));
            events.extend(
                equipment::show(loot, server, client, avatar)?.map(|stats| ItemEvent::Equipped { client, stats }),
            );
            vendors::show(loot, server, client)?;
        }
        containers::show(&mut self.viewing, chests, (loot, server), client, is_stale)
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../../docs/items.md")]
struct Manual;
