//! What can go wrong in a command.

use crate::{ClientId, Entity};

/// A refused command. Nothing has changed when one is returned.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A declaration in the schema cannot work.
    #[error("{place}: {problem}")]
    #[non_exhaustive]
    Schema {
        /// The component, call or field, as in `Transform.position`.
        place: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A value does not suit its field.
    #[error("{field}: {problem}")]
    #[non_exhaustive]
    Value {
        /// The field, as in `Transform.position`.
        field: String,
        /// What is wrong with the value.
        problem: String,
    },
    /// A component or call is not in the schema.
    #[error("`{0}` is not in the schema: declare it with Schema::builder()")]
    Undeclared(String),
    /// The entity was despawned or never existed; on a client, it is not held.
    #[error("there is no entity {0}")]
    NoEntity(Entity),
    /// The entity lacks the component.
    #[error("entity {0} has no `{1}`: insert it first")]
    NoComponent(Entity, String),
    /// The client has disconnected.
    #[error("there is no client {0}")]
    NoClient(ClientId),
    /// The client has no live session with a server.
    #[error("the client is not connected")]
    NotConnected,
    /// One of the [limits](crate::limits) would be passed.
    #[error("too many {0}: the limit is {1}")]
    Limit(&'static str, usize),
    /// A setting or an argument makes no sense.
    #[error("{0}")]
    Invalid(String),
}

/// The result of a command.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Fails with [`Error::Invalid`] unless `holds`.
pub(crate) fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(problem())) }
}
