//! Saves. The rules in `contract` and `shared` hold for every store, and those in `files` and `neighbours` for SQLite's.
//! Those in `contention` are the host's own, whatever its store.

#![cfg(feature = "sqlite")]

#[macro_use]
mod contract;
mod contention;
mod delay;
mod failures;
mod files;
mod fixture;
mod neighbours;
mod shared;
mod sqlite_file;

use serde_json::{Value, json};
use worldcast_saves::{Error, MAX_DATA_BYTES, MAX_DATA_NESTING, PlayerData, Saves, Sqlite, Store};

use self::fixture::*;
use self::sqlite_file::SqliteFile;

contract!(
    #[test]
    SqliteFile
);

#[test]
fn player_data_past_its_limits_is_refused_and_the_old_value_stays() {
    let mut data = PlayerData::default();
    data.set("a", json!("x".repeat(MAX_DATA_BYTES / 2))).unwrap();
    data.set("b", json!(1)).unwrap();
    assert!(data.set("b", json!("x".repeat(MAX_DATA_BYTES / 2))).is_err());
    assert!(data.set("b", (0..=MAX_DATA_NESTING).fold(json!(1), |inner, _| json!([inner]))).is_err());
    assert_eq!(data.get("b"), Some(&json!(1)));
    data.set("a", Value::Null).unwrap();
    data.set("b", json!("x".repeat(MAX_DATA_BYTES / 2))).unwrap();
}
