//! A script's own data about a player.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Error, MAX_DATA_BYTES, MAX_DATA_NESTING, Result, Section};

/// JSON values by name, for a game that has no Rust type to make a [`Section`] of.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "Values", into = "Values")]
pub struct PlayerData {
    /// Each with the bytes that it and its key take. Shared, so that a transaction copies no value.
    values: BTreeMap<String, (Arc<Value>, usize)>,
}

type Values = BTreeMap<String, Value>;

impl Section for PlayerData {
    const NAME: &'static str = "data";
}

impl PlayerData {
    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.values.get(key).map(|entry| &*entry.0)
    }

    /// Puts a value under `key`. Null removes it.
    pub fn set(&mut self, key: &str, value: Value) -> Result<()> {
        if value.is_null() {
            self.values.remove(key);
            return Ok(());
        } else if nests_beyond(&value, MAX_DATA_NESTING) {
            return Err(Error::Limit("lists and maps inside one another in a player's data", MAX_DATA_NESTING));
        }
        let entry = sized(key, value);
        let others: usize = self.values.iter().filter(|other| other.0 != key).map(|other| other.1.1).sum();
        if others + entry.1 > MAX_DATA_BYTES {
            return Err(Error::Limit("bytes in a player's data", MAX_DATA_BYTES));
        }
        self.values.insert(key.into(), entry);
        Ok(())
    }
}

fn sized(key: &str, value: Value) -> (Arc<Value>, usize) {
    let bytes = key.len() + value.to_string().len() + r#""":,"#.len();
    (Arc::new(value), bytes)
}

fn nests_beyond(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth == 0 || items.iter().any(|item| nests_beyond(item, depth - 1)),
        Value::Object(members) => depth == 0 || members.values().any(|member| nests_beyond(member, depth - 1)),
        _ => false,
    }
}

impl From<Values> for PlayerData {
    fn from(values: Values) -> Self {
        Self { values: values.into_iter().map(|(key, value)| (key.clone(), sized(&key, value))).collect() }
    }
}

impl From<PlayerData> for Values {
    fn from(data: PlayerData) -> Self {
        data.values.into_iter().map(|(key, entry)| (key, Arc::unwrap_or_clone(entry.0))).collect()
    }
}
