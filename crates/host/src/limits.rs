//! Every fixed size, nesting and rate that a host enforces. Adjustable ones are in [`HostConfig`](crate::HostConfig).

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;

use crate::Error;

/// The size of a player's state, a zone's settings or a message: the bytes of its strings and keys, plus 8 for each
/// value.
pub const MAX_DATA_BYTES: usize = 1 << 20;
/// Arrays and objects nested in one of those.
pub const MAX_DATA_NESTING: usize = 64;
/// Bytes in a zone's name, and in an instance's key.
pub const MAX_ADDRESS_BYTES: usize = worldcast::limits::MAX_NAME_BYTES;
/// Journeys and messages that a zone may ask for in one tick, and messages that may wait for one zone.
pub const MAX_QUEUED: usize = 16_384;
/// The total size of those.
pub const MAX_QUEUED_BYTES: usize = 16 << 20;
/// The time that a scripted zone's waiting events may be expected to take. Past it, further calls are refused.
pub const MAX_BACKLOG: Duration = Duration::from_secs(5);
/// Zones that run at once, unless [`HostConfig::max_zones`](crate::HostConfig::max_zones) says otherwise.
pub const MAX_ZONES: usize = 4096;
/// Events that a host keeps for its caller to poll. The oldest goes first.
pub const MAX_EVENTS: usize = 1 << 16;
/// How long a connection may take to become a player.
pub const LOGIN_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a seat is kept for a player who is on its way from another host.
pub const RESERVATION: Duration = Duration::from_secs(15);
/// The least time between two openings of a permanent zone that keeps failing.
pub const RESTART_PAUSE: Duration = Duration::from_secs(5);
/// A zone that is further behind than this many ticks gives them up, since a long burst would only swamp the links.
pub const MAX_CATCH_UP: u64 = 4;

/// The size of a value that is within the limits.
#[doc(hidden)]
pub fn weigh(value: &Value) -> Result<usize, Error> {
    let mut bytes = 0;
    add_weight(value, MAX_DATA_NESTING, &mut bytes).map(|()| bytes)
}

fn add_weight(value: &Value, levels: usize, bytes: &mut usize) -> Result<(), Error> {
    *bytes += 8 + value.as_str().map_or(0, str::len);
    if *bytes > MAX_DATA_BYTES {
        return Err(Error::Limit("bytes of data", MAX_DATA_BYTES));
    }
    let deeper = || levels.checked_sub(1).ok_or(Error::Limit("levels of nested data", MAX_DATA_NESTING));
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| add_weight(item, deeper()?, bytes)),
        Value::Object(entries) => entries.iter().try_for_each(|(key, item)| {
            *bytes += key.len();
            add_weight(item, deeper()?, bytes)
        }),
        _ => Ok(()),
    }
}

/// A queue that keeps to [`MAX_QUEUED`] and [`MAX_QUEUED_BYTES`].
pub(crate) struct Queue<T> {
    /// Each with its size.
    items: VecDeque<(T, usize)>,
    bytes: usize,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), bytes: 0 }
    }
}

impl<T> Queue<T> {
    /// Fails unless there is room for an item of this size.
    pub fn check_room(&self, bytes: usize) -> Result<(), Error> {
        if self.items.len() >= MAX_QUEUED {
            Err(Error::Limit("waiting journeys and messages", MAX_QUEUED))
        } else if self.bytes + bytes > MAX_QUEUED_BYTES {
            Err(Error::Limit("bytes of waiting journeys and messages", MAX_QUEUED_BYTES))
        } else {
            Ok(())
        }
    }

    pub fn push(&mut self, item: T, bytes: usize) -> Result<(), Error> {
        self.check_room(bytes)?;
        self.bytes += bytes;
        self.items.push_back((item, bytes));
        Ok(())
    }

    pub fn pop(&mut self) -> Option<T> {
        let (item, bytes) = self.items.pop_front()?;
        self.bytes -= bytes;
        Some(item)
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|entry| &entry.0)
    }

    pub fn take(&mut self) -> impl Iterator<Item = T> + use<T> {
        std::mem::take(self).items.into_iter().map(|entry| entry.0)
    }
}
