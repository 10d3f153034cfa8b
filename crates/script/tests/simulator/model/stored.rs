//! What the store holds of one player, read from the sections that `docs/saves.md` describes.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;
use worldcast_systems::loot::{Inventory, Item, Wallet};
use worldcast_systems::saves::Row;

/// What names an item wherever it is, as in `items.luau`.
pub fn mark_of(item: &Item) -> String {
    format!("{}-{}", item.tier, item.seed)
}

#[derive(Default)]
pub struct Stored {
    /// The marks of the items in slots, and of those that wait for one.
    slots: Vec<String>,
    pub overflow: Vec<String>,
    /// Each sale earns one.
    pub credits: u64,
    /// Each effect earns one.
    pub coins: u64,
    data: BTreeMap<String, Value>,
}

impl Stored {
    pub fn update(&mut self, rows: &[Row]) {
        let marks = |items: Vec<Item>| items.iter().map(mark_of).collect();
        for Row { section, json, .. } in rows {
            match section.as_str() {
                "data" => self.data = serde_json::from_str(json).unwrap(),
                "loot.inventory" => self.slots = marks(serde_json::from_str::<Inventory>(json).unwrap().items),
                "loot.overflow" => self.overflow = marks(serde_json::from_str(json).unwrap()),
                "loot.wallet" => {
                    let wallet: Wallet = serde_json::from_str(json).unwrap();
                    (self.credits, self.coins) = (wallet.credits, wallet.currencies.values().sum());
                }
                _ => {}
            }
        }
    }

    /// The marks of all its items.
    pub fn bag(&self) -> impl Iterator<Item = &str> {
        self.slots.iter().chain(&self.overflow).map(String::as_str)
    }

    /// How often this item is in its bag.
    pub fn copies(&self, mark: &str) -> u64 {
        self.bag().filter(|held| *held == mark).count() as u64
    }

    /// Whether the script has saved anything under this key.
    pub fn has(&self, key: &str) -> bool {
        self.data.contains_key(key)
    }

    /// The number under one of the script's keys, or 0.
    pub fn count(&self, key: &str) -> u64 {
        self.data.get(key).and_then(Value::as_f64).unwrap_or(0.0) as u64
    }

    /// How often each item's mark, or `blessing`, has had its effect.
    pub fn effects(&self) -> impl Iterator<Item = (&str, u64)> {
        self.data.keys().filter_map(|key| Some((key.strip_prefix("effect ")?, self.count(key))))
    }
}

impl fmt::Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bag, effects) = (Vec::from_iter(self.bag()), Vec::from_iter(self.effects()));
        write!(f, "bag {bag:?}, effects {effects:?}, {} credits, {} coins", self.credits, self.coins)
    }
}
