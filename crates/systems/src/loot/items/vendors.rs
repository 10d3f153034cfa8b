//! Vendors: their wares and stock, selling to them, and buying back.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use worldcast::limits::MAX_INT;
use worldcast::systems::Feed;
use worldcast::{ClientId, Component, Data, Entity, Server};

use super::{Items, Job, MAX_BUY_BACKS, Progress};
use crate::calendar::unix_seconds;
use crate::loot::catalog::data::VendorData;
use crate::loot::grant::Grant;
use crate::loot::{self, CREDITS, Catalog, Inventory, Item, Loot, MAX_SLOTS, Refusal, Result, Reward, require};
use crate::saves::{RecordKey, RecordWatch, Records, Saves};
use crate::settings::{ensure, find};
use crate::state::feed;

/// An entity that deals for a vendor. All those of one vendor have the same stock, in every zone. The system fills in all but
/// the vendor's name.
#[derive(Debug, Clone, Default, PartialEq, Component)]
#[non_exhaustive]
pub struct Shop {
    /// Its name in the data.
    #[field(interned)]
    pub vendor: String,
    /// How near an avatar must be.
    pub range: f32,
    /// The share of an item's [value](Appraisal) that it pays, rounded down.
    pub pays: f32,
    /// What it sells.
    pub wares: Vec<Ware>,
}

/// One thing that a vendor sells.
#[derive(Debug, Clone, PartialEq, Eq, Data)]
#[non_exhaustive]
pub struct Ware {
    /// Its prototype. Each that is bought is rolled afresh, at the buyer's level.
    #[field(interned)]
    pub item: String,
    /// For one, in credits and currencies.
    pub price: BTreeMap<String, u32>,
    /// How many are left, if there is a limit.
    pub stock: Option<u32>,
    /// The level that a buyer needs with the vendor.
    pub level: u32,
}

/// What the items in a player's bag are worth, on its profile.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Appraisal {
    /// The credits for one, by prototype.
    pub values: BTreeMap<String, u32>,
}

/// A player's latest sales, on its profile.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BuyBacks {
    /// The oldest first.
    pub sold: Vec<Sold>,
}

/// One sale.
#[derive(Debug, Clone, PartialEq, Eq, Data, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sold {
    /// The item, as it was.
    pub item: Item,
    /// The credits that it brought, and that it costs.
    pub price: u64,
}

/// A vendor's record.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sales {
    /// When it next restocks, in seconds since 1970. It only ever rises, so a clock set back brings no second stock.
    restocks: Option<i64>,
    sold: BTreeMap<String, u32>,
}

impl Sales {
    fn restock_if_due(&mut self, vendor: &VendorData, now: i64) {
        let next = vendor.restock.map(i64::from).map(|period| (now / period + 1) * period);
        if self.restocks.map_or(next.is_some(), |due| now >= due) {
            *self = Self { restocks: next, sold: BTreeMap::new() };
        }
    }

    fn left(&self, item: &str, stock: u32) -> u32 {
        stock.saturating_sub(self.sold.get(item).copied().unwrap_or(0))
    }
}

fn record_key(vendor: &str) -> RecordKey {
    RecordKey::zone("#vendor", vendor)
}

/// A shop's vendor and its data, if the player can reach it.
fn reach<'a>(loot: &'a Loot, server: &Server, client: ClientId, shop: Entity) -> Result<(String, &'a VendorData)> {
    let (Shop { vendor, .. }, at) = server.get(shop).zip(server.position(shop)).ok_or(Refusal::Gone)?;
    let data = find("vendor", &vendor, &loot.catalog.data.vendors)?;
    loot.check_range(server, client, at, data.range).map(|()| (vendor, data))
}

impl Catalog {
    /// Fails unless it has this vendor.
    #[doc(hidden)]
    pub fn check_vendor(&self, name: &str) -> Result<()> {
        Ok(find("vendor", name, &self.data.vendors).map(drop)?)
    }
}

/// Vendors.
impl Items {
    /// Makes an entity with a position a vendor's [`Shop`].
    pub fn make_shop(&self, loot: &Loot, server: &mut Server, entity: Entity, vendor: &str) -> Result<()> {
        loot.catalog.check_vendor(vendor)?;
        ensure(server.position(entity).is_some(), format_args!("the entity {entity} needs a position to be a vendor"))?;
        Ok(server.insert(entity, Shop { vendor: vendor.into(), ..Shop::default() })?)
    }
}

pub(super) struct Purchase {
    pub shop: Entity,
    pub item: String,
    pub count: u32,
}

impl Purchase {
    pub fn begin(self, loot: &mut Loot, server: &Server, client: ClientId) -> Result<Progress> {
        let (vendor, data) = reach(loot, server, client, self.shop)?;
        loot.check_store(client)?;
        match data.wares.iter().any(|ware| ware.item == self.item && ware.stock.is_some()) {
            true => Ok(Progress::Needs(record_key(&vendor), Job::Buy(self))),
            false => self.finish(loot, server, client, None).map(Progress::Done),
        }
    }

    /// A ware with a stock needs its vendor's record.
    pub fn finish(
        &self,
        loot: &mut Loot,
        server: &Server,
        client: ClientId,
        record: Option<(&mut Records, &RecordKey)>,
    ) -> Result<u64> {
        let mut rng = loot.rng.clone();
        let ((vendor, data), catalog) = (reach(loot, server, client, self.shop)?, &loot.catalog);
        let ware = data.wares.iter().find(|ware| ware.item == self.item).ok_or(Refusal::Gone)?;
        let mut transaction = loot.player(client)?.save.begin()?;
        let progress = transaction.get::<loot::Progress>()?;
        let standing = progress.vendors.get(&vendor).map_or(1, |standing| standing.level);
        require(self.count > 0 && standing >= ware.level, Refusal::NotAllowed)?;
        require(self.count.div_ceil(catalog.data.items[&ware.item].stack) <= MAX_SLOTS, Refusal::InventoryFull)?;
        let mut sales = Sales::default();
        if let Some(stock) = ware.stock {
            let (records, key) = record.as_ref().filter(|record| record.1.name() == vendor).ok_or(Refusal::Gone)?;
            sales = records.get(key)?.unwrap_or_default();
            sales.restock_if_due(data, unix_seconds(loot.wall));
            require(sales.left(&ware.item, stock) >= self.count, Refusal::Gone)?;
            *sales.sold.entry(ware.item.clone()).or_default() += self.count;
        }
        for (currency, &price) in &ware.price {
            catalog.withdraw(&mut transaction, currency, u64::from(price) * u64::from(self.count))?;
        }
        let grant = &mut Grant::new(catalog, &mut transaction, loot.wall);
        for item in catalog.make_items(&ware.item, self.count, progress.level, &mut rng)? {
            grant.require_room(&item)?;
            grant.give(Reward::Item(item), "")?;
        }
        let revision = match record.filter(|_| ware.stock.is_some()) {
            Some((records, key)) => records.commit_with(key, &sales, transaction)?,
            None => transaction.commit()?,
        };
        loot.rng = rng;
        Ok(revision)
    }
}

pub(super) fn sell(
    loot: &Loot,
    server: &Server,
    client: ClientId,
    shop: Entity,
    item: u64,
    count: Option<u32>,
) -> Result<u64> {
    let pays = reach(loot, server, client, shop)?.1.pays;
    loot.request(client, |grant| {
        let item = grant.take(item, count)?;
        // Rounded for each one, so that it makes no difference how a stack is sold.
        let each = (grant.catalog.value(&Item { count: 1, ..item.clone() }) as f64 * pays + 1e-9) as u64;
        let price = (each * u64::from(item.count)).min(MAX_INT as u64);
        require(price > 0, Refusal::NotAllowed)?;
        grant.earn_credits(price)?;
        let sold = &mut grant.transaction.edit::<BuyBacks>()?.sold;
        sold.push(Sold { item, price });
        sold.drain(..sold.len().saturating_sub(MAX_BUY_BACKS));
        Ok(())
    })
}

pub(super) fn buy_back(loot: &Loot, server: &Server, client: ClientId, shop: Entity, item: u64) -> Result<u64> {
    reach(loot, server, client, shop)?;
    loot.request(client, |grant| {
        let sold = &mut grant.transaction.edit::<BuyBacks>()?.sold;
        let Sold { item, price } = sold.remove(sold.iter().position(|it| it.item.id == item).ok_or(Refusal::Gone)?);
        grant.catalog.withdraw(grant.transaction, CREDITS, price)?;
        grant.receive(item)
    })
}

/// Shows a player what it can sell and buy back.
pub(super) fn show(loot: &Loot, server: &mut Server, client: ClientId) -> Result<()> {
    let player = loot.player(client)?;
    let value = |item: &Item| Some((item.name.clone(), loot.catalog.data.items.get(&item.name)?.value));
    let values = player.save.get::<Inventory>()?.items.iter().filter_map(value).collect();
    Ok(server.insert(player.profile, (Appraisal { values }, BuyBacks::clone(&*player.save.get()?)))?)
}

/// Keeps the shops of a zone up to date.
pub(super) struct Shops {
    written: Feed,
    vendors: BTreeMap<String, Counter>,
}

#[derive(Default)]
struct Counter {
    shops: BTreeSet<Entity>,
    /// Absent unless a ware has a stock.
    watch: Option<RecordWatch>,
    sales: Sales,
    is_shown: bool,
}

impl Shops {
    pub fn new(server: &mut Server) -> Self {
        Self { written: feed(server, &[Shop::NAME]), vendors: BTreeMap::new() }
    }

    pub fn update(&mut self, loot: &Loot, server: &mut Server, saves: Option<&Saves>, is_edited: bool) -> Result<()> {
        for entity in server.take_written(self.written) {
            self.vendors.values_mut().for_each(|counter| _ = counter.shops.remove(&entity));
            if let Some(Shop { vendor, .. }) = server.get(entity) {
                let counter = self.vendors.entry(vendor).or_default();
                counter.shops.insert(entity);
                counter.is_shown = false;
            }
        }
        self.vendors.retain(|_, counter| !counter.shops.is_empty());
        let mut outcome = Ok(());
        for (vendor, counter) in &mut self.vendors {
            counter.is_shown &= !is_edited;
            outcome = outcome.and(counter.show(vendor, loot, server, saves));
        }
        // Only its own writes are there.
        server.take_written(self.written);
        outcome
    }
}

impl Counter {
    fn show(&mut self, vendor: &str, loot: &Loot, server: &mut Server, saves: Option<&Saves>) -> Result<()> {
        let (now, change) = (unix_seconds(loot.wall), self.watch.as_mut().and_then(RecordWatch::take_change));
        let is_due = change.is_some() || self.sales.restocks.is_some_and(|due| now >= due);
        if std::mem::replace(&mut self.is_shown, true) && !is_due {
            return Ok(());
        } else if let Some(sales) = change {
            self.sales = sales?.unwrap_or_default();
        }
        let data = find("vendor", vendor, &loot.catalog.data.vendors).inspect_err(|_| self.sales.restocks = None)?;
        if self.watch.is_none() && data.wares.iter().any(|ware| ware.stock.is_some()) {
            self.watch = saves.map(|saves| saves.watch_record(record_key(vendor))).transpose()?;
        }
        self.sales.restock_if_due(data, now);
        let wares = data.wares.iter().map(|ware| Ware {
            item: ware.item.clone(),
            price: ware.price.clone(),
            stock: ware.stock.map(|stock| self.sales.left(&ware.item, stock)),
            level: ware.level,
        });
        let shop = Shop { vendor: vendor.into(), range: data.range, pays: data.pays as f32, wares: wares.collect() };
        Ok(self.shops.iter().try_for_each(|&entity| server.set(entity, shop.clone()))?)
    }
}
