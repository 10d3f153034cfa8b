//! Loot as a designer writes it.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::calendar::RolloverData;
use crate::loot::Reward;
use crate::settings::one;
use crate::{Fault, Span};

pub type Named<T> = BTreeMap<String, T>;

/// How near an avatar must be to use something, unless the data says.
const REACH: f32 = 3.0;

/// A game's loot, to be read with serde from any format and checked by [`Catalog::new`](super::Catalog::new).
/// `docs/loot.md` describes its fields.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LootData {
    pub(in crate::loot) slots: u32,
    pub(in crate::loot) health: u32,
    pub(in crate::loot) spirit: u32,
    pub(in crate::loot) scatter: f32,
    pub(in crate::loot) sell_anywhere: bool,
    pub(in crate::loot) trade_range: f32,
    pub(in crate::loot) levels: Vec<u64>,
    pub(in crate::loot) currencies: Vec<String>,
    pub(in crate::loot) titles: Vec<String>,
    pub(in crate::loot) callbacks: Vec<String>,
    /// The highest rank of each.
    pub(in crate::loot) powers: Named<u32>,
    pub(in crate::loot) vendors: Named<VendorData>,
    pub(in crate::loot) boons: Named<BoonData>,
    pub(in crate::loot) rarities: Named<RarityData>,
    pub(in crate::loot) affixes: Named<AffixData>,
    pub(in crate::loot) items: Named<ItemData>,
    pub(in crate::loot) agents: Named<AgentData>,
    pub(in crate::loot) cooldowns: Named<CooldownData>,
    pub(in crate::loot) tables: Named<TableData>,
    pub(in crate::loot) sources: Named<SourceData>,
    /// For each slot, the kind of item that it takes.
    pub(in crate::loot) equipment: Named<String>,
    pub(in crate::loot) containers: Named<ContainerData>,
}

impl Default for LootData {
    fn default() -> Self {
        Self {
            slots: 40,
            health: 100,
            spirit: 100,
            scatter: 1.5,
            sell_anywhere: true,
            trade_range: 10.0,
            levels: Vec::new(),
            currencies: Vec::new(),
            titles: Vec::new(),
            callbacks: Vec::new(),
            powers: Named::new(),
            vendors: Named::new(),
            boons: Named::new(),
            rarities: Named::new(),
            affixes: Named::new(),
            items: Named::new(),
            agents: Named::new(),
            cooldowns: Named::new(),
            tables: Named::new(),
            sources: Named::new(),
            equipment: Named::new(),
            containers: Named::new(),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VendorData {
    pub levels: Vec<u64>,
    pub range: f32,
    /// The share of an item's value that it pays.
    pub pays: f64,
    /// Seconds from one restocking to the next.
    pub restock: Option<u32>,
    pub wares: Vec<WareData>,
}

impl Default for VendorData {
    fn default() -> Self {
        Self { levels: Vec::new(), range: REACH, pays: 1.0, restock: None, wares: Vec::new() }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WareData {
    pub item: String,
    pub price: Named<u32>,
    pub stock: Option<u32>,
    /// The player's level with the vendor.
    #[serde(default = "one")]
    pub level: u32,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContainerData {
    pub slots: u32,
    pub shared: bool,
    pub range: f32,
}

impl Default for ContainerData {
    fn default() -> Self {
        Self { slots: 40, shared: false, range: REACH }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BoonData {
    pub seconds: u32,
    #[serde(default = "one")]
    pub experience: f64,
    #[serde(default = "one")]
    pub credits: f64,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RarityData {
    #[serde(default = "one")]
    pub weight: f64,
    pub affixes: Option<Span>,
    magic_find: Option<f64>,
}

impl RarityData {
    /// How strongly magic find raises its weight. Unless the data says, it does so for a rarity that has affixes.
    pub fn magic_find(&self) -> f64 {
        self.magic_find.unwrap_or(if self.affixes.is_some_and(|span| span.most() > 0) { 1.0 } else { 0.0 })
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AffixData {
    #[serde(default = "one")]
    pub weight: f64,
    pub value: Option<Span>,
    /// The levels of the items that may have it.
    pub level: Option<Span>,
    /// Added to its value for each level of the item above the first.
    #[serde(default)]
    pub per_level: f64,
    /// The stat that it adds to, unless that has the affix's own name.
    pub stat: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ItemData {
    pub currency: Option<String>,
    /// Weights, in place of the rarities' own.
    pub rarities: Option<Named<f64>>,
    pub affixes: Vec<String>,
    pub tier: Span,
    pub value: u32,
    pub callback: Option<String>,
    pub range: f32,
    pub seconds: f64,
    /// How many fit in one slot.
    pub stack: u32,
    /// Whether it can never pass to another player.
    pub bound: bool,
    pub slot: Option<String>,
    pub stats: Named<i32>,
    pub required_level: u32,
}

impl Default for ItemData {
    fn default() -> Self {
        Self {
            currency: None,
            rarities: None,
            affixes: Vec::new(),
            tier: Span::of(1),
            value: 0,
            callback: None,
            range: REACH,
            seconds: 120.0,
            stack: 1,
            bound: false,
            slot: None,
            stats: Named::new(),
            required_level: 1,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentData {
    pub currency: Option<String>,
    pub experience: u32,
    pub health: u32,
    pub spirit: u32,
    pub boon: Option<String>,
    pub think: f64,
    pub radius: f32,
    pub shrink_after: f64,
    pub shrink_for: f64,
    pub follow: Option<f32>,
    pub speed: f32,
}

impl AgentData {
    /// The orb of credits or a currency that names no agent.
    pub const PLAIN: Self = Self {
        currency: None,
        experience: 0,
        health: 0,
        spirit: 0,
        boon: None,
        think: 0.1,
        radius: 1.5,
        shrink_after: 20.0,
        shrink_for: 5.0,
        follow: None,
        speed: 6.0,
    };

    pub fn restores(&self) -> bool {
        self.health > 0 || self.spirit > 0
    }

    /// Whether it has an effect that is saved.
    pub fn lasts(&self) -> bool {
        self.experience > 0 || self.boon.is_some()
    }

    /// How near an avatar must be for it to follow.
    pub fn follows_within(&self) -> f32 {
        self.follow.unwrap_or(if self.restores() { 8.0 } else { 0.0 })
    }
}

impl Default for AgentData {
    fn default() -> Self {
        Self::PLAIN
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CooldownData {
    pub seconds: Option<u32>,
    pub reset: Option<RolloverData>,
    pub per_source: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pick {
    #[default]
    Weight,
    UntilSuccess,
    All,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableData {
    #[serde(default)]
    pub pick: Pick,
    #[serde(default)]
    pub no_drop: f64,
    pub picks: Option<Span>,
    pub cooldown: Option<String>,
    pub entries: Vec<EntryData>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntryData {
    #[serde(default = "one")]
    pub weight: f64,
    pub level: Option<Span>,
    #[serde(default)]
    pub open: bool,
    pub amount: Option<Span>,
    table: Option<String>,
    item: Option<String>,
    agent: Option<String>,
    credits: Option<Span>,
    experience: Option<Span>,
    power_points: Option<Span>,
    health_bonus: Option<Span>,
    endurance_bonus: Option<Span>,
    real_money: Option<Span>,
    callback: Option<String>,
    title: Option<String>,
    vendor: Option<String>,
    currency: Option<String>,
}

/// What an entry holds.
#[derive(Clone, Copy)]
pub enum Content<'a> {
    Table(&'a str),
    Item(&'a str),
    Agent(&'a str),
    /// A kind that is only an amount.
    Amount(Span, fn(u32) -> Reward),
    Callback(&'a str),
    Title(&'a str),
    Vendor(&'a str),
    Currency(&'a str),
}

impl EntryData {
    /// Its one content, and the field that holds it.
    pub fn content(&self) -> Result<(&'static str, Content<'_>), Fault> {
        let amount = |span: Option<Span>, reward| span.map(|span| Content::Amount(span, reward));
        let fields = [
            ("table", self.table.as_deref().map(Content::Table)),
            ("item", self.item.as_deref().map(Content::Item)),
            ("agent", self.agent.as_deref().map(Content::Agent)),
            ("credits", amount(self.credits, Reward::Credits)),
            ("experience", amount(self.experience, Reward::Experience)),
            ("power_points", amount(self.power_points, Reward::PowerPoints)),
            ("health_bonus", amount(self.health_bonus, Reward::HealthBonus)),
            ("endurance_bonus", amount(self.endurance_bonus, Reward::EnduranceBonus)),
            ("real_money", amount(self.real_money, Reward::RealMoney)),
            ("callback", self.callback.as_deref().map(Content::Callback)),
            ("title", self.title.as_deref().map(Content::Title)),
            ("vendor", self.vendor.as_deref().map(Content::Vendor)),
            ("currency", self.currency.as_deref().map(Content::Currency)),
        ];
        let mut given = fields.iter().filter_map(|&(field, content)| Some((field, content?)));
        match (given.next(), given.next()) {
            (Some(only), None) => Ok(only),
            (Some((first, _)), Some((second, _))) => {
                Err(Fault::new(format!("it has both `{first}` and `{second}`: give each an entry of its own")))
            }
            (None, _) => Err(Fault::new(format!("an entry needs one of {}", fields.map(|field| field.0).join(", ")))),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Spawn,
    Give,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceData {
    pub killed: Option<String>,
    pub champion: Option<String>,
    pub elite: Option<String>,
    pub mini_boss: Option<String>,
    pub interacted: Option<String>,
    pub action: Action,
    pub range: Option<f32>,
    pub price: Named<u32>,
    pub cooldown: Option<String>,
}

impl SourceData {
    pub fn kill_range(&self) -> f32 {
        self.range.unwrap_or(60.0)
    }

    pub fn interact_range(&self) -> f32 {
        self.range.unwrap_or(REACH)
    }
}
