//! Rolling a table.

use worldcast::sim::Rng;

use super::catalog::data::{AffixData, Content, EntryData, ItemData, Pick, TableData};
use super::{Catalog, Cooldowns, Item, MAX_ROLL_STEPS, Refusal, Result, Reward};
use crate::settings::{ensure, find, pick, pick_out, within};
use crate::{Fault, Span};

/// A reward, and how it is to lie on the ground.
pub(super) struct Rolled {
    pub reward: Reward,
    /// Whether anyone may take it.
    pub open: bool,
    /// Whether it cost a price or a cooldown, so that it must not be lost.
    pub paid: bool,
}

/// What decides how good an item is.
#[derive(Clone, Copy)]
pub(super) struct Quality {
    pub level: u32,
    /// In percent.
    pub magic_find: f64,
}

/// Rolls for one player at one moment.
pub(super) struct Roll<'a> {
    pub catalog: &'a Catalog,
    pub rng: &'a mut Rng,
    /// Without one, every entry's level suits.
    pub level: Option<u32>,
    pub quality: Quality,
    pub cooldowns: &'a Cooldowns,
    pub source: &'a str,
    pub now: i64,
    pub started: Cooldowns,
    pub rolled: Vec<Rolled>,
}

impl Catalog {
    /// Rolls a table for nobody in particular: no cooldown is running, and without a `level` every level suits.
    pub fn roll(&self, table: &str, level: Option<u32>, rng: &mut Rng) -> Result<Vec<Reward>, Fault> {
        let (cooldowns, started, rolled) = Default::default();
        let quality = Quality { level: level.unwrap_or(1), magic_find: 0.0 };
        let mut roll =
            Roll { catalog: self, rng, level, quality, cooldowns: &cooldowns, source: "", now: 0, started, rolled };
        roll.table(find("table", table, &self.data.tables)?);
        Ok(roll.rolled.into_iter().map(|rolled| rolled.reward).collect())
    }
}

impl Roll<'_> {
    /// Rolls a table unless a cooldown is running, and then starts that, so that the table may have it too.
    pub fn table_behind(&mut self, table: &TableData, cooldown: &str) -> Result<()> {
        find("cooldown", cooldown, &self.catalog.cooldowns)?;
        super::require(!self.is_running(cooldown), Refusal::CoolingDown)?;
        self.table(table);
        self.restart(cooldown);
        Ok(())
    }

    fn is_running(&self, name: &str) -> bool {
        let key = self.catalog.cooldowns[name].key(name, self.source);
        self.cooldowns.is_running(&key, self.now) || self.started.is_running(&key, self.now)
    }

    fn restart(&mut self, name: &str) {
        let cooldown = &self.catalog.cooldowns[name];
        self.started.until.insert(cooldown.key(name, self.source), cooldown.end(self.now));
    }

    pub fn table(&mut self, table: &TableData) {
        if table.cooldown.as_ref().is_some_and(|name| self.is_running(name)) || self.rng.chance(table.no_drop) {
            return;
        }
        let (first, weighted) = (self.rolled.len(), table.entries.iter().map(|entry| (entry, entry.weight)));
        for _ in 0..self.amount(table.picks) {
            match table.pick {
                Pick::Weight => _ = pick(self.rng, weighted.clone()).map(|entry| self.entry(entry)),
                Pick::UntilSuccess => {
                    let mut untried = weighted.clone().collect();
                    while pick_out(self.rng, &mut untried).is_some_and(|entry| !self.entry(entry)) {}
                }
                Pick::All => weighted.clone().filter(|entry| entry.1 > 0.0).for_each(|entry| _ = self.entry(entry.0)),
            }
        }
        if let Some(name) = table.cooldown.as_ref().filter(|_| self.rolled.len() > first) {
            self.restart(name);
            self.rolled[first..].iter_mut().for_each(|rolled| rolled.paid = true);
        }
    }

    fn amount(&mut self, span: Option<Span>) -> u32 {
        span.map_or(1, |span| span.roll(self.rng))
    }

    fn push(&mut self, reward: Reward) {
        self.rolled.extend((reward.amount() > 0).then_some(Rolled { reward, open: false, paid: false }));
    }

    /// Returns whether anything dropped.
    fn entry(&mut self, entry: &EntryData) -> bool {
        if entry.level.zip(self.level).is_some_and(|(span, level)| !span.contains(level)) {
            return false;
        }
        let (data, first, amount) = (&self.catalog.data, self.rolled.len(), self.amount(entry.amount));
        let money = |currency: &str, prototype: Option<&str>| Reward::Currency {
            currency: currency.into(),
            amount,
            prototype: prototype.map(Into::into),
        };
        match entry.content().expect("the catalog was checked").1 {
            Content::Table(name) => self.table(&data.tables[name]),
            Content::Item(name) => match &data.items[name] {
                ItemData { currency: Some(currency), .. } => self.push(money(currency, Some(name))),
                prototype => {
                    let items = self.catalog.roll_items(name, prototype, amount, self.quality, self.rng);
                    items.into_iter().for_each(|item| self.push(Reward::Item(item)));
                }
            },
            Content::Agent(name) => match &data.agents[name].currency {
                Some(currency) => self.push(money(currency, Some(name))),
                None => (0..amount).for_each(|_| self.push(Reward::Agent(name.into()))),
            },
            Content::Amount(span, reward) => {
                let amount = span.roll(self.rng);
                self.push(reward(amount));
            }
            Content::Callback(name) => self.push(Reward::Callback(name.into())),
            Content::Title(name) => self.push(Reward::Title(name.into())),
            Content::Vendor(name) => self.push(Reward::VendorExperience { vendor: name.into(), amount }),
            Content::Currency(name) => self.push(money(name, None)),
        }
        self.rolled[first..].iter_mut().for_each(|rolled| rolled.open |= entry.open);
        self.rolled.len() > first
    }
}

impl Catalog {
    /// Rolls `count` items of one prototype at a level, in as few stacks as they fit. It gives them to nobody.
    pub fn make_items(&self, name: &str, count: u32, level: u32, rng: &mut Rng) -> Result<Vec<Item>, Fault> {
        let prototype = find("item", name, &self.data.items)?;
        ensure(prototype.currency.is_none(), format_args!("`{name}` stands for a currency: give that instead"))?;
        within("amount", count, 0..=prototype.stack.saturating_mul(MAX_ROLL_STEPS as u32))?;
        Ok(self.roll_items(name, prototype, count, Quality { level, magic_find: 0.0 }, rng))
    }

    fn roll_items(&self, name: &str, prototype: &ItemData, count: u32, quality: Quality, rng: &mut Rng) -> Vec<Item> {
        let stacks = (0..count).step_by(prototype.stack as usize).map(|before| prototype.stack.min(count - before));
        stacks.map(|count| Item { count, ..self.roll_item(name, prototype, quality, rng) }).collect()
    }

    fn roll_item(
        &self,
        name: &str,
        prototype: &ItemData,
        Quality { level, magic_find }: Quality,
        rng: &mut Rng,
    ) -> Item {
        let data = &self.data;
        let boosted =
            |name: &String, weight: f64| weight * (1.0 + magic_find / 100.0 * data.rarities[name].magic_find());
        let rarity = match &prototype.rarities {
            Some(weights) => pick(rng, weights.iter().map(|(name, &weight)| (name, boosted(name, weight)))),
            // Stacks that differ in their rarity would not merge.
            None if prototype.stack > 1 => None,
            None => pick(rng, data.rarities.iter().map(|(name, rarity)| (name, boosted(name, rarity.weight)))),
        };
        let count = rarity.and_then(|name| data.rarities[name].affixes).map_or(0, |span| span.roll(rng));
        let fitting =
            prototype.affixes.iter().filter(|name| data.affixes[*name].level.is_none_or(|it| it.contains(level)));
        let mut unused = fitting.map(|name| (name, data.affixes[name].weight)).collect();
        let affixes = (0..count).map_while(|_| {
            let name = pick_out(rng, &mut unused)?;
            let AffixData { value, per_level, .. } = &data.affixes[name];
            let bonus = (per_level * f64::from(level.saturating_sub(1))).round() as u32;
            Some((name.clone(), value.map_or(1, |span| span.roll(rng)).saturating_add(bonus)))
        });
        let (affixes, tier, seed) = (affixes.collect(), prototype.tier.roll(rng), rng.next() as u32);
        let (rarity, level) = (rarity.cloned().unwrap_or_default(), if prototype.stack > 1 { 1 } else { level });
        Item { rarity, affixes, tier, seed, level, ..Item::new(name) }
    }
}
