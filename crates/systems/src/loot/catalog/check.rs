//! Checks of names, weights and ranges in the data.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use worldcast::limits::MAX_NAME_BYTES;

use super::data::{
    AgentData, Content, CooldownData, EntryData, ItemData, LootData, Named, SourceData, TableData, VendorData,
};
use crate::Fault;
use crate::calendar::Rollover;
use crate::loot::cooldown::{Cooldown, Length};
use crate::loot::{CREDITS, MAX_ENTRIES, MAX_EQUIPMENT_SLOTS, MAX_SLOTS, MAX_STACK, MAX_WARES};
use crate::settings::{
    Checked, WEIGHTS, any_weight, count, distance, each, each_name, each_named, ensure, field, find, require, seconds,
    weight, within,
};

const ANY_LENGTH: RangeInclusive<usize> = 0..=MAX_ENTRIES;
const FACTORS: RangeInclusive<f64> = 0.0..=1000.0;

/// Checks all but the nesting of tables, and gives the cooldowns.
pub(super) fn all(data: &LootData) -> Result<Named<Cooldown>, Fault> {
    within("slots", data.slots, 1..=MAX_SLOTS)?;
    distance("scatter", data.scatter).and(distance("trade_range", data.trade_range))?;
    levels(&data.levels)?;
    for (key, names) in [("currencies", &data.currencies), ("titles", &data.titles), ("callbacks", &data.callbacks)] {
        each_name(key, names, ANY_LENGTH, |name| {
            ensure((1..=MAX_NAME_BYTES).contains(&name.len()), format_args!("must have 1 to {MAX_NAME_BYTES} bytes"))?;
            ensure((key, name) != ("currencies", CREDITS), "credits are a kind of their own, and need no declaring")
        })?;
    }
    each_named("powers", &data.powers, |_, _| Ok(()))?;
    each_named("vendors", &data.vendors, |_, each| vendor(data, each))?;
    count("equipment", data.equipment.len(), 0..=MAX_EQUIPMENT_SLOTS)?;
    each_named("equipment", &data.equipment, |_, _| Ok(()))?;
    each_named("containers", &data.containers, |name, container| {
        ensure(!name.contains('/'), "a container's name cannot have a `/`, which stands before its label")?;
        within("slots", container.slots, 1..=MAX_SLOTS).and(distance("range", container.range))
    })?;
    each_named("boons", &data.boons, |_, boon| {
        within("experience", boon.experience, FACTORS).and(within("credits", boon.credits, FACTORS))
    })?;
    each_named("rarities", &data.rarities, |_, rarity| {
        weight(rarity.weight).and(within("magic_find", rarity.magic_find(), FACTORS))
    })?;
    if !data.rarities.is_empty() {
        any_weight("rarities", data.rarities.values().map(|rarity| rarity.weight))?;
    }
    each_named("affixes", &data.affixes, |_, affix| {
        optional("stat", &affix.stat, |stat| {
            ensure((1..=MAX_NAME_BYTES).contains(&stat.len()), format_args!("must have 1 to {MAX_NAME_BYTES} bytes"))
        })?;
        weight(affix.weight).and(within("per_level", affix.per_level, 0.0..=1e6))
    })?;
    each_named("items", &data.items, |_, each| item(data, each))?;
    each_named("agents", &data.agents, |name, each| agent(data, name, each))?;
    let mut cooldowns = Named::new();
    each_named("cooldowns", &data.cooldowns, |name, each| {
        cooldown(name, each).map(|cooldown| _ = cooldowns.insert(name.into(), cooldown))
    })?;
    each_named("tables", &data.tables, |_, each| table(data, each))?;
    each_named("sources", &data.sources, |_, each| source(data, each))?;
    Ok(cooldowns)
}

fn levels(levels: &[u64]) -> Checked {
    let mut last = 0;
    each("levels", levels, ANY_LENGTH, |&next| {
        let earlier = std::mem::replace(&mut last, next);
        ensure(next > earlier, format_args!("must be above {earlier}: each is the experience needed in all"))
    })
}

pub(super) fn listed(what: &str, name: &str, known: &[String]) -> Checked {
    if known.iter().any(|other| other == name) { Ok(()) } else { Err(Fault::unknown(what, name, known)) }
}

/// Checks the name under `key`, if there is one.
fn optional(key: &str, name: &Option<String>, check: impl FnOnce(&str) -> Checked) -> Checked {
    field(key, name.as_deref().map_or(Ok(()), check))
}

fn item(data: &LootData, item: &ItemData) -> Checked {
    optional("currency", &item.currency, |name| listed("currency", name, &data.currencies))?;
    optional("callback", &item.callback, |name| listed("callback", name, &data.callbacks))?;
    if let Some(rarities) = &item.rarities {
        each_named("rarities", rarities, |name, _| find("rarity", name, &data.rarities).map(drop))?;
        field("rarities", rarities.iter().try_for_each(|(name, &weight)| within(name, weight, WEIGHTS)))?;
        any_weight("rarities", rarities.values().copied())?;
    }
    each_name("affixes", &item.affixes, ANY_LENGTH, |name| find("affix", name, &data.affixes).map(drop))?;
    if !item.affixes.is_empty() {
        any_weight("affixes", item.affixes.iter().map(|name| data.affixes[name].weight))?;
    }
    within("stack", item.stack, 1..=MAX_STACK)?;
    let is_plain = item.affixes.is_empty() && item.slot.is_none();
    require(
        item.stack == 1 || is_plain,
        "stack",
        "an item with `affixes` or a `slot` is one of a kind, and cannot stack",
    )?;
    let kinds: Vec<_> = data.equipment.values().cloned().collect();
    optional("slot", &item.slot, |kind| listed("slot in `equipment` that takes", kind, &kinds))?;
    count("stats", item.stats.len(), 0..=MAX_EQUIPMENT_SLOTS).and(each_named("stats", &item.stats, |_, _| Ok(())))?;
    distance("range", item.range).and(seconds("seconds", item.seconds))
}

fn vendor(data: &LootData, vendor: &VendorData) -> Checked {
    levels(&vendor.levels).and(distance("range", vendor.range)).and(within("pays", vendor.pays, FACTORS))?;
    vendor.restock.map_or(Ok(()), |seconds| within("restock", seconds, 1..=u32::MAX))?;
    let mut seen = BTreeSet::new();
    each("wares", &vendor.wares, 0..=MAX_WARES, |ware| {
        let item = field("item", find("item", &ware.item, &data.items))?;
        require(item.currency.is_none(), "item", "it stands for a currency, and never goes into a bag")?;
        require(seen.insert(ware.item.clone()), "item", "the vendor already sells this")?;
        each_named("price", &ware.price, |name, _| money(data, name))
    })
}

fn agent(data: &LootData, name: &str, agent: &AgentData) -> Checked {
    ensure(!data.items.contains_key(name), format_args!("there is also an item `{name}`: rename one of them"))?;
    optional("currency", &agent.currency, |name| listed("currency", name, &data.currencies))?;
    optional("boon", &agent.boon, |name| find("boon", name, &data.boons).map(drop))?;
    let roles = [name == CREDITS, agent.currency.is_some(), agent.restores() || agent.lasts()];
    let roles = roles.into_iter().filter(|&role| role).count();
    ensure(roles < 2, "an agent that stands for credits or a currency can have no other effect")?;
    within("think", agent.think, 0.001..=3600.0)?;
    seconds("shrink_after", agent.shrink_after).and(seconds("shrink_for", agent.shrink_for))?;
    distance("radius", agent.radius).and(distance("follow", agent.follow)).and(distance("speed", agent.speed))
}

fn cooldown(name: &str, cooldown: &CooldownData) -> Result<Cooldown, Fault> {
    ensure(!name.contains('/'), "a cooldown's name cannot have a `/`, which stands before its source")?;
    let length = match (cooldown.seconds, &cooldown.reset) {
        (Some(seconds), None) => Length::Seconds(seconds),
        (None, Some(reset)) => Length::Until(field("reset", Rollover::new(reset))?),
        _ => return Err(Fault::new("a cooldown has either `seconds` or `reset`")),
    };
    Ok(Cooldown { length, per_source: cooldown.per_source })
}

fn table(data: &LootData, table: &TableData) -> Checked {
    within("no_drop", table.no_drop, 0.0..=1.0)?;
    optional("cooldown", &table.cooldown, |name| find("cooldown", name, &data.cooldowns).map(drop))?;
    each("entries", &table.entries, 1..=MAX_ENTRIES, |each| entry(data, each))?;
    any_weight("entries", table.entries.iter().map(|entry| entry.weight))
}

fn entry(data: &LootData, entry: &EntryData) -> Checked {
    weight(entry.weight)?;
    let (key, content) = entry.content()?;
    let (known, counts) = match content {
        Content::Table(name) => (find("table", name, &data.tables).map(drop), false),
        Content::Item(name) => (find("item", name, &data.items).map(drop), true),
        Content::Agent(CREDITS) => (Err(Fault::new("this agent only stands for credits: write `credits = 10`")), true),
        Content::Agent(name) => (find("agent", name, &data.agents).map(drop), true),
        Content::Amount(..) => (Ok(()), false),
        Content::Callback(name) => (listed("callback", name, &data.callbacks), false),
        Content::Title(name) => (listed("title", name, &data.titles), false),
        Content::Vendor(name) => (find("vendor", name, &data.vendors).map(drop), true),
        Content::Currency(name) => (listed("currency", name, &data.currencies), true),
    };
    field(key, known)?;
    let problem = format_args!("`{key}` takes no amount: only an item, an agent, a vendor or a currency does");
    require(counts || entry.amount.is_none(), "amount", problem)
}

/// Fails unless a price can be in `name`.
pub(in crate::loot) fn money(data: &LootData, name: &str) -> Checked {
    if name == CREDITS { Ok(()) } else { listed("currency", name, &data.currencies) }
}

fn source(data: &LootData, source: &SourceData) -> Checked {
    let SourceData { killed, champion, elite, mini_boss, interacted, .. } = source;
    let events = [
        ("killed", killed),
        ("champion", champion),
        ("elite", elite),
        ("mini_boss", mini_boss),
        ("interacted", interacted),
    ];
    let names = events.map(|event| event.0).join(", ");
    ensure(events.iter().any(|event| event.1.is_some()), format_args!("a source needs a table for one of {names}"))?;
    for (event, table) in events {
        optional(event, table, |name| find("table", name, &data.tables).map(drop))?;
    }
    optional("cooldown", &source.cooldown, |name| find("cooldown", name, &data.cooldowns).map(drop))?;
    each_named("price", &source.price, |name, _| money(data, name))?;
    require(source.price.is_empty() || interacted.is_some(), "price", "only a source with `interacted` has a price")?;
    distance("range", source.range)
}
