//! Saves in PostgreSQL: the rules that hold for every store, and its own.

#[macro_use]
#[path = "../../../saves/tests/saves/contract.rs"]
mod contract;
#[path = "../../../saves/tests/saves/fixture.rs"]
pub mod fixture;
#[path = "../../../saves/tests/saves/shared.rs"]
mod shared;

use std::time::{Duration, UNIX_EPOCH};

use worldcast_cluster::Postgres;
use worldcast_saves::internal::SharedStore;
use worldcast_saves::{Error, RecordKey, Saves, Sqlite, Status, Store};

use self::fixture::{Database, earn, gold, login};
use crate::services::{PASSWORD, PostgresServer};

impl Database for PostgresServer {
    fn connect(&self) -> impl Store + 'static {
        Postgres::connect(&self.url()).unwrap()
    }
}

contract!(
    #[test]
    #[ignore = "needs PostgreSQL"]
    PostgresServer
);

/// Returns the first column of the rows that it gives.
pub fn run_sql(database: &PostgresServer, sql: &str) -> Vec<String> {
    crate::runtime().block_on(async {
        let (client, connection) = tokio_postgres::connect(&database.url(), tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        let cell = |message| match message {
            tokio_postgres::SimpleQueryMessage::Row(row) => row.get(0).map(String::from),
            _ => None,
        };
        client.simple_query(sql).await.unwrap().into_iter().filter_map(cell).collect()
    })
}

fn pay(saves: &Saves, player: &str, reason: &str) {
    let mut transaction = login(saves, player).begin().unwrap();
    transaction.add_to_ledger(UNIX_EPOCH, 5, reason);
    transaction.commit().unwrap();
    saves.flush().unwrap();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn writes_outlast_a_crash_of_the_database() {
    let mut database = PostgresServer::default();
    let saves = Saves::manual(database.connect());
    let save = login(&saves, "ada");
    earn(&save, 1).unwrap();
    saves.flush().unwrap();
    database.crash();
    earn(&save, 10).unwrap();
    let trouble = saves.flush().unwrap_err();
    assert!(matches!(&trouble, Error::Unavailable(words) if words.contains("127.0.0.1") && !words.contains(PASSWORD)));
    database.start();
    std::thread::sleep(Duration::from_millis(250));
    assert_eq!(gold(&login(&saves, "ada")), 11);
    // A connection that has closed unnoticed costs no failure.
    database.crash();
    database.start();
    assert_eq!(gold(&login(&saves, "ada")), 11);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn hosts_that_race_for_a_player_lose_and_double_nothing() {
    let database = PostgresServer::default();
    let play = || {
        let saves = Saves::manual(database.connect());
        let round = |_| {
            let save = login(&saves, "ada");
            (0..3).for_each(|_| _ = (earn(&save, 1), saves.flush()));
            save.revision() as u32
        };
        (0..60).map(round).sum::<u32>()
    };
    let earned: u32 =
        std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(play)).map(|host| host.join().unwrap())).iter().sum();
    assert!(earned >= 3);
    assert_eq!(gold(&login(&Saves::manual(database.connect()), "ada")), earned);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_was_given_up_on_cannot_land_after_a_later_one() {
    let database = PostgresServer::default();
    let saves = Saves::manual(database.connect());
    let save = login(&saves, "ada");
    run_sql(&database, "UPDATE worldcast.players SET stamp = 2");
    earn(&save, 1).unwrap();
    saves.flush().unwrap();
    assert_eq!(database.connect().rows("ada").unwrap(), []);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_nul_costs_nobody_else_a_write() {
    let database = PostgresServer::default();
    let saves = Saves::manual(database.connect());
    assert!(matches!(login(&saves, "a\0").status(), Status::Ended(Error::Invalid(_))));
    pay(&saves, "bo", "odd\0");
    assert_eq!(database.connect().ledger("bo").unwrap()[0].reason, "odd\u{fffd}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_cannot_be_used_is_refused_with_its_reason() {
    let database = PostgresServer::default();
    let refusal = |url: String| Postgres::connect(&url).err().unwrap().to_string();
    let wrong = refusal(database.url().replace(PASSWORD, "guess"));
    assert!(wrong.contains("password authentication failed") && !wrong.contains("guess"), "{wrong}");
    assert!(refusal(database.url() + "?sslmode=require").contains("TLS"));
    run_sql(&database, "CREATE DATABASE postgres1 ENCODING LATIN1 TEMPLATE template0");
    assert!(refusal(database.url() + "1").contains("has the encoding LATIN1"));
    drop(database.connect());
    run_sql(&database, "UPDATE worldcast.format SET format = 3");
    assert!(refusal(database.url()).contains("newer format 3"));
    run_sql(&database, "DROP TABLE worldcast.format");
    assert!(refusal(database.url()).contains("has other tables"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_import_copies_everything_or_nothing() {
    let (database, folder) = (PostgresServer::default(), tempfile::tempdir().unwrap());
    let file = || Sqlite::open(folder.path().join("saves.db")).unwrap();
    let (old, new) = (Saves::manual(file()), Saves::manual(database.connect()));
    for player in ["ada", "bo"] {
        pay(&old, player, "prize");
        earn(&login(&old, player), 7).unwrap();
    }
    let mut lock = old.lock_records([RecordKey::world("pot")]).unwrap();
    old.wait_for(old.open_zone("town").unwrap()).unwrap().0.write([(4, Some("{}".into()))]);
    old.send_mail("cy", "gifts", &1)
        .and(old.board("laps").unwrap().lowest_first().set("ada", 2.5))
        .and(old.flush())
        .unwrap();
    lock.try_update(|records| records.set(&RecordKey::world("pot"), &5).unwrap()).unwrap().unwrap();
    drop((old, login(&new, "bo")));
    let mut target = Postgres::connect(&database.url()).unwrap();
    assert!(target.import(&mut file()).unwrap_err().to_string().contains("\"bo\" already has a save"));
    assert_eq!(target.players().unwrap(), ["bo"]);

    run_sql(&database, "DELETE FROM worldcast.players");
    assert_eq!(target.import(&mut file()), Ok(2));
    assert_eq!((target.rows("bo"), target.ledger("bo")), (file().rows("bo"), file().ledger("bo")));
    let all = |store: &mut dyn SharedStore| store.export().unwrap();
    assert_eq!(format!("{:?}", all(&mut target)), format!("{:?}", all(&mut file())));
    let copied = all(&mut target);
    assert_eq!([copied.zones.len(), copied.records.len(), copied.letters.len(), copied.scores.len()], [1; 4]);
    pay(&new, "ada", "another");
    assert_eq!((gold(&login(&new, "ada")), target.ledger("ada").unwrap().len()), (7, 2));
}
