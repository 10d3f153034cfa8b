//! What becomes of the items that release 0.1 stored.

use std::collections::BTreeSet;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;
use worldcast::sim::{Conditions, Rng, Sim};
use worldcast::{Client, Schema, Server};
use worldcast_systems::loot::{self, Award, Catalog, Inventory, Item, Loot, Reward};
use worldcast_systems::saves::{Saves, Sqlite};

#[test]
fn the_items_of_0_1_get_identities_that_last() {
    let folder = tempfile::tempdir().unwrap();
    let kept = concat!(env!("CARGO_MANIFEST_DIR"), "/../../compat/0.1/saves/sqlite.db");
    std::fs::copy(kept, folder.path().join("saves.db")).unwrap();
    let data = json!({ "slots": 9, "items": { "sword": {} } });
    let log_in = || -> Vec<Item> {
        let saves = Saves::manual(Sqlite::open(folder.path()).unwrap());
        let save = saves.login("Ada O'Brien 玩家");
        saves.flush().unwrap();
        let schema = loot::declare(Schema::builder()).build().unwrap();
        let mut sim = Sim::new(Server::new(schema.clone()), 1);
        let player = sim.join(Client::new(schema), Conditions::default());
        let (client, catalog) = (sim.id(player), Catalog::new(serde_json::from_value(data.clone()).unwrap()).unwrap());
        let mut loot = Loot::new(catalog, Rng::new(1), Duration::ZERO, UNIX_EPOCH);
        loot.enter(sim.server(), client, save.clone()).unwrap();
        saves.flush().unwrap();
        let last = loot.take_item(client, save.get::<Inventory>().unwrap().items.last().unwrap().id).unwrap();
        loot.award(sim.server(), client, Award::exactly([Reward::Item(last)])).unwrap();
        saves.flush().unwrap();
        save.get::<Inventory>().unwrap().items.clone()
    };
    let (first, second) = (log_in(), log_in());
    let uids = |items: &[Item]| BTreeSet::from_iter(items.iter().map(|item| item.uid).filter(|&uid| uid > 0));
    assert!(first.iter().all(|item| (item.count, item.level, item.affixes["keen"]) == (1, 1, 7)), "{first:?}");
    assert_eq!((first.len(), uids(&first).len(), uids(&first)), (4, 4, uids(&second)));
}
