//! The JSON of records and letters.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Fails for a value that could not be read again, such as one with a NaN, or that takes more than `most` bytes.
pub fn write<T: Serialize + DeserializeOwned>(value: &T, limit: &'static str, most: usize) -> Result<String> {
    let refuse = |error| Error::Invalid(format!("cannot save this value: {error}"));
    let json = serde_json::to_string(value).map_err(refuse)?;
    if json.len() > most {
        return Err(Error::Limit(limit, most));
    }
    serde_json::from_str::<T>(&json).map_err(refuse)?;
    Ok(json)
}

pub fn read<T: DeserializeOwned>(json: &str, what: impl Display) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::Unreadable(format!("cannot read {what}: {error}")))
}
