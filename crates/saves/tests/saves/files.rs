//! Files that SQLite's store must refuse, and leave as they are.

use std::fs;
use std::path::Path;

use worldcast_saves::{LedgerEntry, Status};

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
fn a_newer_format_is_called_that_even_if_its_tables_cannot_be_parsed() {
    let file = played();
    let future = "PRAGMA user_version = 3; PRAGMA writable_schema = ON;
                  UPDATE sqlite_schema SET sql = sql || ', SOME LATER OPTION' WHERE name = 'ledger'";
    rusqlite::Connection::open(file.path()).unwrap().execute_batch(future).unwrap();
    assert_refused(&file.path(), "newer format 3");
}

#[cfg(unix)]
#[test]
fn a_log_that_is_left_behind_a_link_is_kept() {
    let (target, link) = (SqliteFile::default(), SqliteFile::default());
    let log = target.path().with_extension("db-wal");
    fs::write(&log, [7; 5000]).unwrap();
    std::os::unix::fs::symlink(target.path(), link.path()).unwrap();
    assert_refused(&link.path(), "only its -wal file is left");
    assert_eq!(fs::read(log).unwrap(), [7; 5000]);
}

#[test]
fn one_player_s_damage_does_not_keep_the_log_from_being_folded_in() {
    let file = played();
    let damage = "UPDATE sections SET json = '1' WHERE player = 'player 7'";
    rusqlite::Connection::open(file.path()).unwrap().execute_batch(damage).unwrap();
    let mut store = file.connect();
    assert!(store.claim("player 7").is_err() && store.claim("player 8").is_ok());
    drop(store);
    assert_eq!(file.0.path().read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_path_is_taken_as_it_is_written_or_refused_for_what_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let odd = folder.path().join("file:a%20b.db?mode=memory#c");
    Sqlite::open(&odd).unwrap().claim("ada").unwrap();
    assert!(odd.is_file());

    let deep = folder.path().canonicalize().unwrap().join("d".repeat(150)).join("d".repeat(150));
    fs::create_dir_all(&deep).unwrap();
    let of_length = |bytes: usize| deep.join("f".repeat(bytes - deep.as_os_str().len() - 1));
    Sqlite::open(of_length(500)).unwrap().claim("ada").unwrap();
    for (path, cause) in [(of_length(510), "at most 500 bytes"), (folder.path().join("a\0b"), "nul byte")] {
        let refusal = Sqlite::open(path).unwrap_err();
        assert!(matches!(&refusal, Error::Unavailable(text) if text.contains(cause)), "{refusal}");
    }
}

#[test]
fn text_with_a_nul_and_the_widest_numbers_come_back_whole() {
    let (file, names) = (SqliteFile::default(), ["a", "a\0b", "a\0c"]);
    let (saves, amounts) = (Saves::manual(file.connect()), [i64::MIN, i64::MAX, (1 << 53) + 1]);
    for (name, amount) in names.into_iter().zip(amounts) {
        let mut transaction = login(&saves, name).begin().unwrap();
        transaction.add_to_ledger(std::time::UNIX_EPOCH, amount, name);
        transaction.commit().unwrap();
    }
    drop(saves);
    let mut store = file.connect();
    assert_eq!(store.players().unwrap(), names);
    for (name, amount) in names.into_iter().zip(amounts) {
        assert_eq!(store.ledger(name).unwrap(), [LedgerEntry::new(1, 1, 0, amount, name.into())]);
    }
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
