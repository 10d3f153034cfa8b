//! Bots trade, mail, stash and build in the simulator's market, while real servers are killed.

#[path = "../../../script/tests/simulator/economy/market/mod.rs"]
mod market;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use worldcast::sim::Rng;
use worldcast::{Client, Event};
use worldcast_net::{Dialer, Trust};
use worldcast_systems::loot::trade::{Ending, Trade, TradeEnded};
use worldcast_systems::saves::{Saves, Sqlite, Store};

use self::market::Books;
use crate::process::Process;

const KILLS: usize = 50;
const PLAYERS: usize = 8;
/// Only a test that has hung takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Both have confirmed, and the client has not heard that the exchange is committed.
fn is_in_mid_trade(client: &Client) -> bool {
    client.iter::<Trade>().any(|(_, trade)| trade.mine.confirmed && trade.theirs.confirmed)
}

/// Plays until a trade has been committed, and a client is shown another that is being made.
fn play(address: &str, names: &[String], rng: &mut Rng) {
    let mut dialer = Dialer::new(address, Trust::default()).unwrap();
    names.iter().for_each(|name| _ = dialer.connect(market::client(name)).unwrap());
    let (start, mut next, mut has_traded) = (Instant::now(), Instant::now(), false);
    while !(has_traded && dialer.clients().any(|client| is_in_mid_trade(client))) {
        assert!(start.elapsed() < PATIENCE, "the trading has stalled");
        if Instant::now() >= next {
            for client in dialer.clients() {
                let call = if rng.chance(0.7) { market::trade(client, rng) } else { market::act(client, names, rng) };
                // It fails between zones.
                _ = call.map(|call| client.call(call));
            }
            next = Instant::now() + Duration::from_millis(30);
        }
        dialer.send();
        dialer.wait(Instant::now() + Duration::from_millis(1));
        for client in dialer.clients() {
            while let Some(event) = client.poll_event() {
                let Event::Call(call) = event else { continue };
                has_traded |= call.get::<TradeEnded>().is_some_and(|ended| ended.ending == Ending::Done);
            }
        }
    }
}

/// A database may still be making the last commit of a server that has been killed.
fn settled_books(store: &mut dyn Store) -> Books {
    let mut books = Books::read(store);
    loop {
        let again = Books::read(store);
        if std::mem::replace(&mut books, again) == books {
            return books;
        }
    }
}

/// `data` is what a server is given for the store that `open` connects to.
pub fn kill_in_mid_trade<S: Store + 'static>(data: &str, open: impl Fn() -> S) {
    let (names, mut rng) = (Vec::from_iter((0..PLAYERS).map(|number| format!("player{number}"))), Rng::new(18));
    market::endow(&Saves::manual(open()), &names);
    let mut places = BTreeMap::new();
    for kill in 1..=KILLS {
        let (server, address) = Process::serve(&[market::WORLD, "--rate", "200", "--data", data]);
        play(&address, &names, &mut rng);
        drop(server);
        let books = settled_books(&mut open());
        assert_eq!(books.check(PLAYERS), Ok(()), "after kill {kill}");
        places.extend(books.places);
    }
    assert!(["entity", "chest/", "loot.stashes"].iter().all(|place| places.contains_key(*place)), "{places:?}");
}

#[test]
fn fifty_kills_in_mid_trade_conserve_every_item_and_coin() {
    let folder = tempfile::tempdir().unwrap();
    kill_in_mid_trade(folder.path().to_str().unwrap(), || Sqlite::open(folder.path()).unwrap());
}
