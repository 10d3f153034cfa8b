//! What needs the inside of the store: a later format, and a database that is full.

use super::*;

fn write_of(fence: u64, json: String) -> [Write; 1] {
    [Write { player: "ada".into(), fence, rows: vec![Row::new("notes".into(), 1, json)], ledger: Vec::new() }]
}

#[test]
fn migrations_run_once_and_all_or_none() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saves.db");
    let mut store = Sqlite::open(&path).unwrap();
    let (fence, _) = store.claim("ada").unwrap();
    store.commit(&write_of(fence, "1".into())).unwrap();
    drop(store);

    let raise = "UPDATE sections SET version = version + 1";
    assert!(Sqlite::open_with(&path, &[MIGRATIONS, &[raise, "DROP TABLE absent"]].concat()).is_err());
    assert_eq!(Sqlite::open(&path).unwrap().rows("ada").unwrap()[0].version, 1);
    for _ in 0..2 {
        let mut store = Sqlite::open_with(&path, &[MIGRATIONS, &[raise]].concat()).unwrap();
        assert_eq!(store.rows("ada").unwrap(), [Row::new("notes".into(), 2, "1".into())]);
    }
    assert!(Sqlite::open(&path).unwrap_err().to_string().contains("newer format 2"));
}

#[test]
fn a_full_database_says_so_and_keeps_what_it_had() {
    let folder = tempfile::tempdir().unwrap();
    let mut store = Sqlite::open(folder.path().join("saves.db")).unwrap();
    let (fence, _) = store.claim("ada").unwrap();
    store.commit(&write_of(fence, "1".into())).unwrap();
    let large = write_of(fence, "7".repeat(100_000));

    // SQLite reports this limit exactly as it does a full disk.
    store.connection.query_row("PRAGMA max_page_count = 1", [], |_| Ok(())).unwrap();
    assert!(matches!(store.commit(&large), Err(Error::Unavailable(text)) if text.contains("the disk is full")));
    assert_eq!(store.rows("ada").unwrap()[0].json, "1");
    store.connection.query_row("PRAGMA max_page_count = 1000", [], |_| Ok(())).unwrap();
    assert_eq!(store.commit(&large), Ok(vec![true]));
}

#[test]
fn a_file_that_cannot_be_written_is_refused_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saves.db");
    drop(Sqlite::open(&path).unwrap());

    // This is what SQLite falls back to for such a file. Permissions would not bind a test that runs as root.
    let connection = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
    let refusal = Sqlite { connection, place: "here".into() }.prepared(MIGRATIONS).unwrap_err();
    assert!(refusal.to_string().contains("read-only"), "{refusal}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "it left a log behind");
}
