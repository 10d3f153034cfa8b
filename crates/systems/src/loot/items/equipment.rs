//! Slots of equipment, and the stats that their items add up to.

use std::collections::BTreeMap;

use worldcast::{ClientId, Component, Entity, Server};

use super::Items;
use crate::loot::holdings::Equipped;
use crate::loot::{Error, Item, Loot, Progress, Refusal, Result, require};
use crate::settings::find;

/// The stat that raises an avatar's most health.
pub const MAX_HEALTH: &str = "max_health";
/// The stat that raises an avatar's most spirit.
pub const MAX_SPIRIT: &str = "max_spirit";

/// What a player has equipped, on its profile.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Equipment {
    /// For each slot, the kind of item that it takes.
    pub slots: BTreeMap<String, String>,
    /// The items, by slot.
    pub items: BTreeMap<String, Item>,
    /// The sums of their stats.
    pub stats: BTreeMap<String, i64>,
}

/// What everyone sees of a player's equipment, on its avatar.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Worn {
    /// The prototypes, by slot.
    pub items: BTreeMap<String, String>,
}

/// Equipment.
impl Items {
    /// Does [`Equip`](super::Equip), and returns the revision that commits it.
    pub fn equip(&mut self, loot: &mut Loot, client: ClientId, item: u64, slot: Option<&str>) -> Result<u64> {
        slot.map(|slot| find("slot", slot, &loot.catalog.data.equipment)).transpose()?;
        loot.request(client, |grant| {
            let (data, level) = (&grant.catalog.data, grant.transaction.get::<Progress>()?.level);
            let mut equipped = Equipped::clone(&*grant.transaction.get()?);
            grant.exchange(item, None, |bag, item| {
                let prototype = data.items.get(&item.name).filter(|it| it.required_level <= level && item.count == 1);
                let kind = prototype.and_then(|prototype| prototype.slot.as_ref());
                let fitting =
                    data.equipment.iter().filter(|it| Some(it.1) == kind && slot.is_none_or(|slot| slot == it.0));
                let (slot, _) = fitting.min_by_key(|it| equipped.0.contains_key(it.0)).ok_or(Refusal::NotAllowed)?;
                let former = equipped.0.insert(slot.clone(), item);
                require(former.is_none_or(|mut former| bag.add(&mut former, |_| {}).is_empty()), Refusal::InventoryFull)
            })?;
            *grant.transaction.edit()? = equipped;
            Ok(())
        })
    }

    /// Does [`Unequip`](super::Unequip), and returns the revision that commits it.
    pub fn unequip(&mut self, loot: &mut Loot, client: ClientId, slot: &str) -> Result<u64> {
        loot.request(client, |grant| match grant.transaction.edit::<Equipped>()?.0.remove(slot) {
            Some(item) => grant.receive(item),
            None => {
                Err(find("slot", slot, &grant.catalog.data.equipment)
                    .map_or_else(Error::from, |_| Refusal::Gone.into()))
            }
        })
    }

    /// The sums of the stats of what a player has equipped, as that is committed.
    pub fn stats(&self, loot: &Loot, client: ClientId) -> Result<BTreeMap<String, i64>> {
        Ok(loot.catalog.stats(loot.player(client)?.save.get::<Equipped>()?.0.values()))
    }
}

/// Returns the stats, if the equipment has changed.
pub(super) fn show(
    loot: &mut Loot,
    server: &mut Server,
    client: ClientId,
    avatar: Option<Entity>,
) -> Result<Option<BTreeMap<String, i64>>> {
    let (catalog, player) = (&loot.catalog, loot.players.get_mut(&client).ok_or(Error::NoPlayer(client))?);
    let items = player.save.get::<Equipped>()?.0.clone();
    let worn = Worn { items: items.iter().map(|(slot, item)| (slot.clone(), item.name.clone())).collect() };
    avatar.map(|avatar| server.insert(avatar, worn)).transpose()?;
    let equipment = Equipment { slots: catalog.data.equipment.clone(), stats: catalog.stats(items.values()), items };
    if server.get(player.profile).as_ref() == Some(&equipment) {
        return Ok(None);
    }
    let stats = equipment.stats.clone();
    server.insert(player.profile, equipment)?;
    player.set_gear(server, catalog, [MAX_HEALTH, MAX_SPIRIT].map(|stat| stats.get(stat).copied().unwrap_or(0)))?;
    Ok(Some(stats))
}
