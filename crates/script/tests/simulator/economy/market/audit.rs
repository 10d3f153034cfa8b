//! Counts all the goods in a store. It knows no section or record: whatever looks like an item or like credits is counted.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use worldcast_systems::loot::{Catalog, Item, Reward};
use worldcast_systems::saves::{Saves, Store};

const SWORDS: u32 = 3;
const ARROWS: u32 = 30;
const CREDITS: u32 = 100;
/// As in `main.luau`.
const PEARL_PRICE: u64 = 7;
const PEARL_STOCK: u64 = 9;

/// Mails each player its goods. Each sword has a seed of its own.
pub fn endow(saves: &Saves, names: &[String]) {
    let data = json!({ "items": { "sword": {}, "arrow": { "stack": 20 } } });
    let catalog = Catalog::new(serde_json::from_value(data).unwrap()).unwrap();
    let item = |name, seed, count| {
        let mut item = Item::new(name);
        (item.seed, item.count) = (seed, count);
        Reward::Item(item)
    };
    for (name, first) in names.iter().zip((0..).step_by(SWORDS as usize)) {
        let swords = (first..first + SWORDS).map(|seed| item("sword", seed, 1));
        catalog
            .send(saves, name, swords.chain([item("arrow", 0, ARROWS), Reward::Credits(CREDITS)]).collect())
            .unwrap();
    }
    saves.flush().unwrap();
}

#[derive(Debug, Default, PartialEq)]
pub struct Books {
    /// The uid of each sword that was found, by its seed.
    pub swords: BTreeMap<u64, Vec<u64>>,
    /// What stacks, and credits.
    amounts: BTreeMap<String, u64>,
    pearls_sold: u64,
    pub letters: usize,
    /// Each player's sections, by name.
    pub players: BTreeMap<String, Value>,
    /// How many goods are in each kind of place.
    pub places: BTreeMap<String, u64>,
}

impl Books {
    pub fn read(store: &mut dyn Store) -> Self {
        let (mut books, parse) = (Self::default(), |json: &str| serde_json::from_str::<Value>(json).unwrap());
        for player in store.players().unwrap() {
            let save: Value = store.rows(&player).unwrap().iter().map(|row| (&row.section, parse(&row.json))).collect();
            save.as_object().into_iter().flatten().for_each(|(section, json)| books.count(section, json));
            books.players.insert(player, save);
        }
        let shared = store.shared().unwrap().export().unwrap();
        let entities = shared.zones.iter().flat_map(|zone| &zone.entities).flat_map(|entity| &entity.1);
        entities.for_each(|json| books.count("entity", &parse(json)));
        shared.letters.iter().for_each(|letter| books.count("letter", &parse(&letter.json)));
        for record in &shared.records {
            let json = parse(record.json.as_ref().unwrap());
            books.pearls_sold += json["sold"]["pearl"].as_u64().unwrap_or(0);
            books.count(record.key.name(), &json);
        }
        Self { letters: shared.letters.len(), ..books }
    }

    fn count(&mut self, place: &str, json: &Value) {
        let (name, number) = (json["name"].as_str(), |key| json[key].as_u64());
        let goods = [name.zip(number("count")), Some("credits").zip(number("credits"))];
        for (name, amount) in goods.into_iter().flatten() {
            *self.places.entry(place.into()).or_default() += amount;
            match name {
                "sword" => self.swords.entry(number("seed").unwrap()).or_default().push(number("uid").unwrap()),
                _ => *self.amounts.entry(name.into()).or_default() += amount,
            }
        }
        let members = json.as_object().into_iter().flat_map(|object| object.values());
        members.chain(json.as_array().into_iter().flatten()).for_each(|part| self.count(place, part));
    }

    /// Fails unless it has exactly what so many players were [endowed](endow) with.
    pub fn check(&self, players: usize) -> Result<(), String> {
        let (players, amount) = (players as u64, |name| self.amounts.get(name).copied().unwrap_or(0));
        let swords = (0..players * u64::from(SWORDS))
            .map(|seed| ("of a sword", self.swords.get(&seed).map_or(0, Vec::len) as u64, 1));
        let totals = [
            ("arrows", amount("arrow"), players * u64::from(ARROWS)),
            ("credits", amount("credits") + PEARL_PRICE * self.pearls_sold, players * u64::from(CREDITS)),
            ("pearls", amount("pearl"), self.pearls_sold.min(PEARL_STOCK)),
        ];
        match swords.chain(totals).find(|(_, found, due)| found != due) {
            Some((what, found, due)) => Err(format!("there are {found} {what}, not {due}: {:?}", self.places)),
            None => Ok(()),
        }
    }
}
