//! Checks of the rewards that a game works out for itself.

use super::Catalog;
use super::check::{listed, money};
use crate::Fault;
use crate::loot::{CREDITS, Item, MAX_AFFIXES, MAX_ROLL_STEPS, MAX_STACK, Reward};
use crate::settings::{Checked, count, each_named, ensure, find, name, within};

impl Catalog {
    /// Fails unless the data has all that these rewards name. An item that a player has had may be of any prototype, so that
    /// it can always be put back.
    pub fn check_rewards(&self, rewards: &[Reward]) -> Result<(), Fault> {
        let drops = |reward: &Reward| match reward {
            Reward::Item(item) => u64::from(item.count.div_ceil(self.stack_size(item))),
            _ => 1,
        };
        let fits = rewards.iter().map(drops).sum::<u64>() <= MAX_ROLL_STEPS;
        ensure(fits, format_args!("these come to more than {MAX_ROLL_STEPS} rewards and stacks"))?;
        rewards.iter().enumerate().try_for_each(|(at, reward)| self.check_reward(reward).map_err(|fault| fault.at(at)))
    }

    fn check_reward(&self, reward: &Reward) -> Checked {
        let data = &self.data;
        match reward {
            Reward::Item(item) => self.check_item(item).map_err(|fault| fault.inside("item")),
            Reward::Agent(name) => find("agent", name, &data.agents).map(drop),
            Reward::Callback(name) => listed("callback", name, &data.callbacks),
            Reward::Title(name) => listed("title", name, &data.titles),
            Reward::VendorExperience { vendor, .. } => find("vendor", vendor, &data.vendors).map(drop),
            Reward::Currency { currency, .. } => {
                ensure(currency != CREDITS, "credits are a kind of their own").and(money(data, currency))
            }
            _ => Ok(()),
        }
    }

    /// An item that no client could be shown must never reach a save.
    fn check_item(&self, item: &Item) -> Checked {
        name("name", &item.name).and(within("count", item.count, 1..=MAX_STACK))?;
        within("uid", item.uid, 0..=worldcast::limits::MAX_INT as u64)?;
        count("affixes", item.affixes.len(), 0..=MAX_AFFIXES)?;
        let is_new = item.uid == 0 && item.id == 0;
        each_named("affixes", &item.affixes, |affix, _| match is_new {
            true => find("affix", affix, &self.data.affixes).map(drop),
            false => Ok(()),
        })?;
        match item.rarity.as_str() {
            "" => {}
            rarity if is_new => _ = find("rarity", rarity, &self.data.rarities)?,
            rarity => name("rarity", rarity)?,
        }
        ensure(item.uid == 0 || item.count == 1, "an item with a `uid` is one of a kind, so its `count` is 1")?;
        if is_new { find("item", &item.name, &self.data.items).map(drop) } else { Ok(()) }
    }
}
