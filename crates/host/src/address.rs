//! The name of one running zone.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::limits::MAX_ADDRESS_BYTES;

/// Names a permanent zone, as `town`, or an instance, as `dungeon#party-7`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address {
    name: String,
    key: Option<String>,
    #[serde(skip)]
    is_of_running_zone: Uncompared,
}

/// A flag that makes no difference between addresses.
#[derive(Debug, Clone, Copy, Default, Eq)]
struct Uncompared(bool);

impl PartialEq for Uncompared {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Ord for Uncompared {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl PartialOrd for Uncompared {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Uncompared {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Address {
    /// The permanent zone with this name. If there is none, each journey to it makes a new instance.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), key: None, is_of_running_zone: Uncompared(false) }
    }

    /// The one instance that everyone who gives this name and key shares.
    ///
    /// The key may be text that a player chose. It never leads into an instance that was opened without a key, such as
    /// `cave#~4`: a journey gives a key of that form a second `~`. To enter one, clone its [address](crate::Context::address).
    pub fn instance(name: &str, key: &str) -> Self {
        Self { key: Some(key.into()), ..Self::new(name) }
    }

    /// What kind of zone it is. Clients are told this much.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Which instance it is. Every running instance has a key, and no permanent zone has.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Marks it as coming from a running zone, and so not from a key that someone chose.
    pub(crate) fn of_running_zone(self) -> Self {
        Self { is_of_running_zone: Uncompared(true), ..self }
    }

    /// Sets a chosen key apart from those that hosts make up for instances that have none.
    pub(crate) fn escaped(self) -> Self {
        match self.key().filter(|key| looks_made_up(key)).filter(|_| !self.is_of_running_zone.0) {
            Some(key) => Self::instance(&self.name, &format!("~{key}")),
            None => self,
        }
    }

    /// Whether it is that of an instance which was opened without a key, or of a copy of a full zone.
    #[doc(hidden)]
    pub fn is_made_up(&self) -> bool {
        self.key().is_some_and(|key| looks_made_up(key) && !key.starts_with("~~"))
    }

    /// The size of an address that is within the limit, and that prints as no other does.
    pub(crate) fn weigh(&self) -> Result<usize, Error> {
        if self.name.contains('#') {
            let problem = "a zone's name cannot hold `#`: give an instance's key apart from its name";
            return Err(Error::Open(self.clone(), problem.into()));
        }
        let (name, key) = (self.name.len(), self.key().map_or(0, str::len));
        let fits = name.max(key) <= MAX_ADDRESS_BYTES;
        fits.then_some(name + key).ok_or(Error::Limit("bytes in a zone's name or key", MAX_ADDRESS_BYTES))
    }
}

fn looks_made_up(key: &str) -> bool {
    // One of many hosts puts its own id and a dot before the number.
    let number = key.trim_start_matches('~').rsplit('.').next();
    key.starts_with('~') && number.is_some_and(|number| number.parse::<u64>().is_ok())
}

impl From<&str> for Address {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<&Address> for Address {
    fn from(address: &Address) -> Self {
        address.clone()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.key.iter().try_for_each(|key| write!(f, "#{key}"))
    }
}
