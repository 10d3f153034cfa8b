//! What a host tells its operator.

use worldcast::Disconnect;

use crate::{Address, PlayerId};

/// Something to log or to count. The game's code needs none of these.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostEvent {
    /// A zone has started.
    Opened(Address),
    /// A zone has ended in good order.
    Closed(Address),
    /// A zone could not be opened, or its code has failed or panicked, for this reason.
    Failed(Address, String),
    /// A player has logged in to a zone or come from another host, under this name.
    Joined(PlayerId, String, Address),
    /// A player has moved to this zone.
    Moved(PlayerId, Address),
    /// A player has gone silent. It may yet resume.
    Interrupted(PlayerId),
    /// An interrupted player is heard again.
    Resumed(PlayerId),
    /// A player has logged out, or has gone to another host if the cause is [`Moved`](worldcast::Cause::Moved).
    Left(PlayerId, Disconnect),
    /// A connection was closed before it became a player.
    Refused(Disconnect),
}
