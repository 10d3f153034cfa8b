//! Why loot or a mission was not granted.

use worldcast::{ClientId, Data};

use crate::{Fault, saves};

/// A rule of the game that stands in a player's way. It is the reply to a client's request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Data, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The item, drop, chest or mission is not there, or no longer.
    #[error("it is gone")]
    Gone,
    /// The player's avatar is too far away, or there is none.
    #[error("it is out of range")]
    OutOfRange,
    /// There is no room for an item.
    #[error("the inventory is full")]
    InventoryFull,
    /// A cooldown is running.
    #[error("its cooldown is running")]
    CoolingDown,
    /// The player has too few credits, currency or power points.
    #[error("the player cannot afford it")]
    CannotAfford,
    /// The data does not allow it: a chest opens once, say, or a mission may not start.
    #[error("it is not allowed")]
    NotAllowed,
    /// It cannot be saved for now, and may be tried again.
    #[error("it cannot be saved for now")]
    Unavailable,
}

/// A refused command. Nothing has changed when one is returned.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A rule of the game.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A name is not in the data, or an argument makes no sense.
    #[error(transparent)]
    Invalid(#[from] Fault),
    /// The client has not entered.
    #[error("the client {0} has not entered: call `enter` with its save first")]
    NoPlayer(ClientId),
    /// The player's save.
    #[error(transparent)]
    Saves(#[from] saves::Error),
    /// The server.
    #[error(transparent)]
    Server(#[from] worldcast::Error),
}

impl Error {
    /// What a client is told of it.
    pub fn refusal(&self) -> Refusal {
        match self {
            Self::Refused(refusal) => *refusal,
            Self::Invalid(_) => Refusal::NotAllowed,
            _ => Refusal::Unavailable,
        }
    }
}

/// The result of a command.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Fails with `refusal` unless `holds`.
pub(crate) fn require(holds: bool, refusal: Refusal) -> Result<()> {
    if holds { Ok(()) } else { Err(refusal.into()) }
}
