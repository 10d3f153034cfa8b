//! Files that SQLite's store must refuse, and leave as they are.

use std::fs;
use std::path::Path;

use worldcast_systems::saves::Status;

use super::*;

/// A closed file in which 200 players have 1,234,567 gold each.
fn played() -> SqliteFile {
    let file = SqliteFile::default();
    let saves = Saves::manual(file.connect());
    let players: Vec<_> = (0..200).map(|number| saves.login(&format!("player {number}"))).collect();
    saves.flush().unwrap();
    players.iter().for_each(|save| _ = earn(save, 1_234_567).unwrap());
    file
}

#[track_caller]
fn assert_refused(path: &Path, cause: &str) {
    let files = || [fs::read(path).unwrap_or_default(), fs::read(path.with_extension("db-wal")).unwrap_or_default()];
    let before = files();
    let Err(Error::Unreadable(refusal)) = Sqlite::open(path) else { panic!("it was not refused") };
    assert!(refusal.contains(cause) && refusal.contains("saves.db"), "{refusal}");
    assert!(files() == before, "it was written to");
}

#[test]
fn a_damaged_file_is_refused_and_never_overwritten() {
    let file = played();
    let sound = fs::read(file.path()).unwrap();
    let mut scribbled = sound.clone();
    scribbled[8192..12_288].fill(0xA5);
    let others: [&[u8]; 6] = [b"x", &sound[..100], &sound[..sound.len() - 4096], &scribbled, &[0; 8192], &[b'a'; 9000]];
    for bytes in others {
        fs::write(file.path(), bytes).unwrap();
        assert_refused(&file.path(), "damaged");
    }
}

#[test]
fn the_log_of_a_damaged_file_is_kept() {
    let (file, copy) = (played(), SqliteFile::default());
    let saves = Saves::manual(file.connect());
    earn(&login(&saves, "ada"), 1).unwrap();
    saves.flush().unwrap();
    fs::copy(file.path().with_extension("db-wal"), copy.path().with_extension("db-wal")).unwrap();
    assert_refused(&copy.path(), "only its -wal file is left");
    let mut bytes = fs::read(file.path()).unwrap();
    bytes[4096..].fill(0xA5);
    fs::write(copy.path(), bytes).unwrap();
    assert_refused(&copy.path(), "damaged");
}

#[test]
fn a_changed_digit_stops_that_player_s_login_alone() {
    let file = played();
    let connection = rusqlite::Connection::open(file.path()).unwrap();
    connection.execute("UPDATE sections SET json = '9234567' WHERE player = 'player 7'", []).unwrap();
    let saves = Saves::manual(file.connect());
    let Status::Ended(refusal) = login(&saves, "player 7").status() else { panic!("it loaded") };
    assert!(refusal.to_string().contains("`gold` of the player `player 7` fails its checksum"), "{refusal}");
    assert_eq!(gold(&login(&saves, "player 8")), 1_234_567);
    connection.execute("UPDATE sections SET checksum = NULL WHERE player = 'player 7'", []).unwrap();
    assert_eq!(gold(&login(&saves, "player 7")), 9_234_567);
}

#[test]
fn another_program_s_database_and_a_newer_format_are_refused() {
    let (foreign, newer) = (SqliteFile::default(), played());
    rusqlite::Connection::open(foreign.path()).unwrap().execute_batch("CREATE TABLE recipes (name)").unwrap();
    rusqlite::Connection::open(newer.path()).unwrap().execute_batch("PRAGMA user_version = 9").unwrap();
    assert_refused(&foreign.path(), "a database of something else");
    assert_refused(&newer.path(), "newer format 9");
}

#[test]
fn a_file_that_lacks_a_table_is_refused() {
    let file = played();
    rusqlite::Connection::open(file.path()).unwrap().execute_batch("DROP TABLE ledger").unwrap();
    assert_refused(&file.path(), "no such table: ledger");
}

#[test]
fn a_folder_stands_for_the_saves_in_it() {
    let file = played();
    assert_eq!(Sqlite::open(file.0.path()).unwrap().players().unwrap().len(), 200);
}

#[test]
fn an_empty_file_is_new_saves_and_a_missing_folder_is_an_error() {
    let file = SqliteFile::default();
    fs::write(file.path(), "").unwrap();
    assert_eq!(file.connect().players().unwrap(), [""; 0]);
    for path in ["absent/saves.db", "absent/"] {
        let refusal = Sqlite::open(file.0.path().join(path)).unwrap_err().to_string();
        assert!(refusal.contains("in a folder that exists"), "{refusal}");
    }
}
