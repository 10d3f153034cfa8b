//! `serve --data`: players loot in the world `mint` while the server is killed, or its disk fills.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;
use worldcast::sim::Rng;
use worldcast::{Call, CallId, Client, ClientConfig, Component, Event, Outcome, Schema};
use worldcast_net::{Dialer, Trust};
use worldcast_systems::loot::{Interact, Interactable, Inventory, Pickup, Progress, Refusal, SellItem, Wallet};
use worldcast_systems::saves::{Sqlite, Store};

use crate::process::{Process, run};

const WORLD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/worlds/mint");
const PLAYERS: [&str; 3] = ["ada", "bo", "cy"];
const STAKE: u64 = 1_000_000;
const PRICE: u64 = 3;
/// Only a test that has hung takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Component)]
struct Visits {
    count: u64,
}

/// What one player's clients have asked for and been told, over all runs of the server.
#[derive(Default)]
struct Witness {
    purchases_asked: u64,
    purchases_confirmed: u64,
    awaited: BTreeSet<CallId>,
    /// The seed of each item that it has been shown.
    items: BTreeMap<u64, u32>,
    offered: BTreeSet<u64>,
    /// The most that it has been shown of each.
    totals: BTreeMap<&'static str, u64>,
    was_refused_as_unavailable: bool,
}

impl Witness {
    fn listen(&mut self, client: &mut Client) {
        while let Some(event) = client.poll_event() {
            let mut saw = |name, amount| {
                *self.totals.entry(name).or_default() = self.totals.get(name).map_or(amount, |most| amount.max(*most))
            };
            match event {
                Event::Change(change) => {
                    if let Some(progress) = client.changed::<Progress>(&change) {
                        saw("experience", progress.experience);
                        saw("wages", progress.power_points);
                    } else if let Some(wallet) = client.changed::<Wallet>(&change) {
                        saw("tokens", wallet.currencies.get("tokens").copied().unwrap_or(0));
                    } else if let Some(visits) = client.changed::<Visits>(&change) {
                        saw("visits", visits.count);
                    }
                    for item in client.changed::<Inventory>(&change).into_iter().flat_map(|inventory| inventory.items) {
                        assert_eq!(*self.items.entry(item.id).or_insert(item.seed), item.seed, "an id was used twice");
                    }
                }
                Event::Outcome(id, outcome) => {
                    let reply =
                        if let Outcome::Replied(reply) = outcome { reply.get::<Option<Refusal>>() } else { None };
                    self.purchases_confirmed += u64::from(self.awaited.remove(&id) && reply == Some(None));
                    self.was_refused_as_unavailable |= reply == Some(Some(Refusal::Unavailable));
                }
                _ => {}
            }
        }
    }

    /// Buys, picks up and sells, without waiting for any answer. A call fails while the client changes zone.
    fn loot(&mut self, client: &mut Client) {
        let shop = client.iter::<Interactable>().next();
        if let Some(id) = shop.and_then(|shop| client.call(Interact {}.on(shop.0)).ok()) {
            self.purchases_asked += 1;
            self.awaited.insert(id);
        }
        let item = client.iter::<Pickup>().find(|pickup| !pickup.1.orb);
        item.into_iter().for_each(|item| _ = client.call(Interact {}.on(item.0)));
        let inventory = client.iter::<Inventory>().next();
        for item in inventory.iter().flat_map(|inventory| inventory.1.items.iter().skip(2)) {
            self.offered.insert(item.id);
            _ = client.call(SellItem { item: item.id });
        }
    }

    /// Checks a player's save against itself and against what its clients know. Returns its purchases.
    fn audit(&self, store: &mut Sqlite, player: &str) -> u64 {
        let rows = store.rows(player).unwrap().into_iter();
        let save: Value = rows.map(|row| (row.section, serde_json::from_str::<Value>(&row.json).unwrap())).collect();
        let number = |pointer| save.pointer(pointer).map_or(0, |number| number.as_u64().unwrap());
        let list = |pointer| save.pointer(pointer).into_iter().flat_map(|list| list.as_array().unwrap());
        let owed = |kind| {
            let rewards = save.pointer("/loot.owed/rewards").into_iter().flat_map(|map| map.as_object().unwrap());
            rewards.filter(|reward| reward.1.get(kind).is_some()).count() as u64
        };
        let items = list("/loot.inventory/items").chain(list("/loot.overflow"));
        let items: Vec<_> = items.map(|item| (item["id"].as_u64().unwrap(), item["seed"].as_u64().unwrap())).collect();
        let held: BTreeMap<_, _> = items.iter().copied().collect();
        let (purchases, received) = (number("/loot.progress/experience"), number("/loot.inventory/last_id"));
        let (tokens, wages) = (number("/loot.wallet/currencies/tokens"), number("/loot.progress/power_points"));

        // Nothing is doubled, and no transaction is torn.
        assert_eq!(held.len(), items.len(), "{player} has an item twice");
        let sold = received - held.len() as u64;
        assert_eq!(number("/loot.wallet/credits"), STAKE - PRICE * purchases + sold, "{player}'s credits");
        assert_eq!(received + owed("item"), purchases, "{player}'s items");
        assert_eq!(tokens + owed("currency"), purchases, "{player}'s tokens");
        assert_eq!(store.ledger(player).unwrap().len() as u64, purchases, "{player}'s ledger");
        assert_eq!(number("/missions/last_id"), wages + 1, "{player}'s missions");
        assert!(2 * wages <= purchases && purchases <= self.purchases_asked, "{player} has more than it asked for");

        // Nothing that it was told of is lost.
        assert!(purchases >= self.purchases_confirmed, "{player} has lost a purchase");
        let stored =
            [("experience", purchases), ("tokens", tokens), ("wages", wages), ("visits", number("/data/visits"))];
        for (name, amount) in stored {
            assert!(amount >= self.totals.get(name).copied().unwrap_or(0), "{player} has lost {name}");
        }
        for (id, &seed) in &self.items {
            let was_sold = *id <= received && self.offered.contains(id);
            assert!(held.get(id).map_or(was_sold, |&held| held == u64::from(seed)), "{player} has lost the item {id}");
        }
        assert!(
            (1..=received).all(|id| held.contains_key(&id) || self.offered.contains(&id)),
            "{player} has lost an item"
        );
        purchases
    }
}

struct Crowd {
    witnesses: [Witness; 3],
    folder: PathBuf,
}

impl Crowd {
    fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{}", std::process::id()));
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(folder.join("copy")).unwrap();
        Self { witnesses: Default::default(), folder }
    }

    fn data(&self) -> String {
        self.folder.join("saves.db").to_str().unwrap().into()
    }

    fn connect(&mut self, address: &str) -> Dialer {
        let mut dialer = Dialer::new(address, Trust::default()).unwrap();
        for (name, witness) in PLAYERS.iter().zip(&mut self.witnesses) {
            witness.awaited.clear();
            dialer
                .connect(Client::with_config(Schema::default(), ClientConfig::default().name(name)).unwrap())
                .unwrap();
        }
        dialer
    }

    fn listen(&mut self, dialer: &mut Dialer) {
        dialer.clients().zip(&mut self.witnesses).for_each(|(client, witness)| witness.listen(client));
    }

    fn loot_until(&mut self, dialer: &mut Dialer, done: impl Fn(&[Witness; 3]) -> bool) {
        let (start, mut next) = (Instant::now(), Instant::now());
        while !done(&self.witnesses) {
            assert!(start.elapsed() < PATIENCE, "the looting has stalled");
            if Instant::now() >= next {
                dialer.clients().zip(&mut self.witnesses).for_each(|(client, witness)| witness.loot(client));
                next = Instant::now() + Duration::from_millis(15);
            }
            dialer.send();
            dialer.wait(Instant::now() + Duration::from_millis(1));
            self.listen(dialer);
        }
    }

    /// Loots until each player has had another purchase confirmed.
    fn loot(&mut self, dialer: &mut Dialer) {
        let before = self.witnesses.each_ref().map(|witness| witness.purchases_confirmed);
        self.loot_until(dialer, |witnesses| {
            witnesses.iter().zip(before).all(|(now, before)| now.purchases_confirmed > before)
        });
    }

    /// Kills the server outright, hears what it had sent, and audits. Returns everyone's purchases.
    fn kill_and_audit(&mut self, server: Process, mut dialer: Dialer) -> u64 {
        drop(server);
        dialer.receive();
        self.listen(&mut dialer);
        // A copy, so that it is the next server that recovers the log.
        for name in ["saves.db", "saves.db-wal"] {
            fs::copy(self.folder.join(name), self.folder.join("copy").join(name)).unwrap();
        }
        let mut store = Sqlite::open(self.folder.join("copy")).unwrap();
        PLAYERS.iter().zip(&self.witnesses).map(|(player, witness)| witness.audit(&mut store, player)).sum()
    }
}

impl Drop for Crowd {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            _ = fs::remove_dir_all(&self.folder);
        }
    }
}

#[test]
fn fifty_kills_during_looting_lose_and_double_nothing() {
    let (mut crowd, mut rng, mut purchases) = (Crowd::new("kills"), Rng::new(50), 0);
    for _ in 0..50 {
        let (server, address) = Process::serve(&[WORLD, "--rate", "200", "--data", &crowd.data()]);
        let mut dialer = crowd.connect(&address);
        crowd.loot(&mut dialer);
        let end = Instant::now() + Duration::from_micros(rng.below(250_000));
        crowd.loot_until(&mut dialer, |_| Instant::now() >= end);
        purchases = crowd.kill_and_audit(server, dialer);
    }
    let [ada, ..] = &crowd.witnesses;
    println!("{purchases} purchases; ada saw {:?} and {} items", ada.totals, ada.items.len());
    assert!(purchases >= 150 && ada.totals["wages"] > 0 && !ada.offered.is_empty());
}

#[test]
#[cfg(unix)]
fn a_disk_that_fills_is_reported_and_loses_nothing() {
    let mut crowd = Crowd::new("full");
    // A limit on the size of its files makes the server's writes fail as on a full disk.
    let (script, binary) = (r#"ulimit -f 2000; exec "$@""#, env!("CARGO_BIN_EXE_worldcast"));
    let arguments =
        ["-c", script, "sh", binary, "serve", WORLD, "--listen", "127.0.0.1:0", "--json", "--data", &crowd.data()];
    let mut server = Process::spawn(std::process::Command::new("sh").args(arguments));
    let mut dialer = crowd.connect(server.stdout.json()["listen"].as_str().unwrap());
    crowd.loot_until(&mut dialer, |witnesses| witnesses.iter().all(|witness| witness.was_refused_as_unavailable));
    assert!(server.stderr.until("the disk works and has room").contains("saves.db"));
    let before = crowd.kill_and_audit(server, dialer);

    let (server, address) = Process::serve(&[WORLD, "--data", &crowd.data()]);
    let mut dialer = crowd.connect(&address);
    crowd.loot(&mut dialer);
    assert!(crowd.kill_and_audit(server, dialer) > before);
}

#[test]
fn a_damaged_file_stops_the_start_and_is_left_alone() {
    let crowd = Crowd::new("damaged");
    let text = "This was never a database.\n".repeat(100);
    fs::write(crowd.data(), &text).unwrap();
    run(&["serve", WORLD, "--listen", "127.0.0.1:0", "--data", &crowd.data()]).is(1, "saves.db` are damaged");
    assert_eq!(fs::read_to_string(crowd.data()).unwrap(), text);
}

#[test]
fn without_data_the_server_says_that_saves_will_not_last() {
    run(&["serve", WORLD, "--listen", "127.0.0.1:0", "--seconds", "0.1"]).is(0, "lost when the server stops");
}
