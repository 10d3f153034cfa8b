//! Rewards that a script works out, as in `{ { experience = 137 }, { item = sword } }`.

use std::collections::BTreeMap;

use mlua::Value;
use serde::Deserialize;
use worldcast::sim::Rng;
use worldcast_systems::Fault as DataFault;
use worldcast_systems::loot::{Catalog, Item, Reward};

use crate::data::{Short, read};

/// It has the keys of a table's entry, with numbers in place of spans.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    amount: Option<u32>,
    /// A name is rolled afresh, and a table is that very item.
    item: Option<Short<ItemSpec>>,
    agent: Option<String>,
    credits: Option<u32>,
    experience: Option<u32>,
    power_points: Option<u32>,
    health_bonus: Option<u32>,
    endurance_bonus: Option<u32>,
    real_money: Option<u32>,
    callback: Option<String>,
    title: Option<String>,
    vendor: Option<String>,
    currency: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ItemSpec {
    name: String,
    #[serde(default)]
    id: u64,
    #[serde(default)]
    uid: u64,
    #[serde(default)]
    rarity: String,
    #[serde(default)]
    affixes: BTreeMap<String, u32>,
    #[serde(default)]
    seed: u32,
    tier: Option<u32>,
    count: Option<u32>,
    level: Option<u32>,
}

impl ItemSpec {
    fn into_item(self) -> Item {
        let mut item = Item::new(&self.name);
        (item.id, item.uid, item.rarity, item.affixes, item.seed) =
            (self.id, self.uid, self.rarity, self.affixes, self.seed);
        (item.tier, item.count, item.level) =
            (self.tier.unwrap_or(1), self.count.unwrap_or(1), self.level.unwrap_or(1));
        item
    }
}

impl Entry {
    fn into_rewards(self, catalog: &Catalog, level: u32, rng: &mut Rng) -> Result<Vec<Reward>, DataFault> {
        let takes_amount =
            matches!(self.item, Some(Short::Word(_))) || self.vendor.is_some() || self.currency.is_some();
        if self.amount.is_some() && !takes_amount {
            return Err(DataFault::new("only an item's name, a vendor or a currency takes one").inside("amount"));
        }
        let amount = self.amount.unwrap_or(1);
        let plain = [
            self.agent.map(Reward::Agent),
            self.credits.map(Reward::Credits),
            self.experience.map(Reward::Experience),
            self.power_points.map(Reward::PowerPoints),
            self.health_bonus.map(Reward::HealthBonus),
            self.endurance_bonus.map(Reward::EnduranceBonus),
            self.real_money.map(Reward::RealMoney),
            self.callback.map(Reward::Callback),
            self.title.map(Reward::Title),
            self.vendor.map(|vendor| Reward::VendorExperience { vendor, amount }),
            self.currency.map(|currency| Reward::Currency { currency, amount, prototype: None }),
        ];
        let plain: Vec<_> = plain.into_iter().flatten().collect();
        match (self.item, plain.len()) {
            (None, 1) => Ok(plain.into_iter().filter(|reward| reward.amount() > 0).collect()),
            (Some(Short::Table(item)), 0) => Ok(vec![Reward::Item(item.into_item())]),
            (Some(Short::Word(name)), 0) => {
                Ok(catalog.make_items(&name, amount, level, rng)?.into_iter().map(Reward::Item).collect())
            }
            _ => Err(DataFault::new("each reward has exactly one kind, such as `item` or `credits`")),
        }
    }
}

/// Items that are given by name are rolled at `level`.
pub(super) fn read_rewards(
    list: &Value,
    catalog: &Catalog,
    level: u32,
    rng: &mut Rng,
) -> Result<Vec<Reward>, DataFault> {
    let mut rewards = Vec::new();
    for (at, entry) in read::<Vec<Entry>>(list)?.into_iter().enumerate() {
        rewards.extend(entry.into_rewards(catalog, level, rng).map_err(|fault| fault.at(at))?);
        // The catalog refuses so many, before a long list has been rolled to its end.
        if rewards.len() as u64 > worldcast_systems::loot::MAX_ROLL_STEPS {
            break;
        }
    }
    Ok(rewards)
}
