//! What needs the inside of the store: its settings, a later format, and a database that is full or locked.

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
    assert!(Sqlite::open(&path).unwrap_err().to_string().contains("newer format 3"));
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
    let refusal = Sqlite::prepare(connection, None, "here".into(), MIGRATIONS).unwrap_err();
    assert!(refusal.to_string().contains("read-only"), "{refusal}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "it left a log behind");
}

fn setting(store: &Sqlite, name: &str) -> i64 {
    store.connection.pragma_query_value(None, name, |row| row.get(0)).unwrap()
}

#[test]
fn commits_are_synced_whichever_journal_sqlite_grants() {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::open(folder.path().join("saves.db")).unwrap();
    let mode: String = store.connection.pragma_query_value(None, "journal_mode", |row| row.get(0)).unwrap();
    assert_eq!((&*mode, setting(&store, "synchronous"), setting(&store, "fullfsync")), ("wal", 3, 1));
}

#[test]
fn a_path_is_never_one_of_sqlite_s_special_names() {
    for name in [":memory:", "file:saves.db?mode=memory"].into_iter().filter(|_| cfg!(unix)) {
        let found = Files::find(Path::new(name)).ok().map(|files| files.database);
        assert_eq!(found, Some(std::env::current_dir().unwrap().join(name)));
    }
}

#[test]
fn a_lock_that_outlasts_the_wait_is_named_and_the_write_can_come_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saves.db");
    let (mut store, other) = (Sqlite::open(&path).unwrap(), Connection::open(&path).unwrap());
    let write = write_of(store.claim("ada").unwrap().0, "1".into());
    store.connection.busy_timeout(Duration::ZERO).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(matches!(store.commit(&write), Err(Error::Unavailable(text)) if text.contains("keeps the file locked")));
    assert_eq!(store.players().unwrap(), ["ada"]);
    other.execute_batch("ROLLBACK").unwrap();
    assert_eq!(store.commit(&write), Ok(vec![true]));
}

#[test]
fn saves_in_memory_have_a_limit_and_a_commit_that_passes_it_stores_none_of_its_writes() {
    let mut store = Sqlite::in_memory().unwrap();
    assert_eq!(setting(&store, "max_page_count") * setting(&store, "page_size"), MAX_MEMORY_BYTES as i64);
    let (fence, _) = store.claim("ada").unwrap();
    store.connection.pragma_update(None, "max_page_count", 1).unwrap();
    let writes = [write_of(fence, "1".into()), write_of(fence, "7".repeat(100_000))].concat();
    assert!(matches!(store.commit(&writes), Err(Error::Unavailable(text)) if text.contains("keep them in a file")));
    assert_eq!(store.rows("ada").unwrap(), []);
    assert_eq!(store.commit(&writes[..1]), Ok(vec![true]));
}
