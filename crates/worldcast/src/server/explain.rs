//! Why an entity is, or is not, on a client.

use std::fmt;
use std::time::Duration;

use super::Server;
use crate::{ClientId, Entity, LeaveReason, Result};

/// An entity's place in one client's view, as of the last tick.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Presence {
    /// Its rule holds.
    Relevant,
    /// Its rule has stopped holding, or a call brought it in. It stays this much longer.
    Lingering(Duration),
    /// It is there because this entity requires it.
    RequiredBy(Entity),
    /// It is there because a waiting call names it.
    NamedByCall,
    /// The client keeps a stale copy.
    Kept,
    /// It is on its way out.
    Leaving(LeaveReason),
    /// The client may see it, but it is out of range; its distance is from the nearest viewpoint, if there is one.
    OutOfRange(Option<f32>),
    /// The client is not its owner, in its groups, or chosen, as its rule asks.
    NotInAudience,
    /// The game has hidden it.
    Hidden,
    /// The game has revoked it, from everyone or from this client.
    Revoked,
    /// It requires this entity, which the client may not see.
    Withheld(Entity),
    /// It has despawned, or never existed.
    Gone,
    /// It has only just become relevant, and the next tick will bring it in.
    NextTick,
    /// Its rule asks for a line of sight, and the client has none.
    OutOfSight,
}

/// What [`Server::explain`] says. It prints as a sentence.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// Why it is, or is not, in view.
    pub presence: Presence,
    /// Whether the client has acknowledged that it holds it.
    pub held: bool,
    /// Whether a record of it is due or unacknowledged. Movement that travels in pages does not count.
    pub behind: bool,
    /// The entity that holds up its next record. If that is itself, a large update is still arriving.
    pub waits_for: Option<Entity>,
    /// Its calls that the client has yet to acknowledge.
    pub calls: usize,
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.presence {
            Presence::Relevant => write!(f, "in view: its rule holds"),
            Presence::Lingering(time) => write!(f, "in view: it lingers for another {:.1} s", time.as_secs_f64()),
            Presence::RequiredBy(other) => write!(f, "in view: {other} requires it"),
            Presence::NamedByCall => write!(f, "in view: a call names it"),
            Presence::Kept => write!(f, "out of range: the client keeps a stale copy"),
            Presence::Leaving(reason) => write!(f, "leaving: {reason}"),
            Presence::OutOfRange(Some(distance)) => {
                write!(f, "not in view: out of range, {distance:.1} from the nearest viewpoint")
            }
            Presence::OutOfRange(None) => {
                write!(f, "not in view: it has no position or parent in view, or the client has no viewpoint")
            }
            Presence::NotInAudience => write!(f, "not in view: the client is not in its audience"),
            Presence::OutOfSight => write!(f, "not in view: there is no line of sight to it"),
            Presence::Hidden => write!(f, "not in view: it is hidden"),
            Presence::Revoked => write!(f, "not in view: it is revoked"),
            Presence::Withheld(other) => write!(f, "not in view: it requires {other}, which the client may not see"),
            Presence::Gone => write!(f, "not in view: there is no such entity"),
            Presence::NextTick => write!(f, "not in view until the next tick"),
        }?;
        match (self.waits_for, self.behind, self.held) {
            (Some(other), ..) => write!(f, "; it waits for {other} to arrive"),
            (_, true, false) => write!(f, "; its enter waits for the budget or an acknowledgement"),
            (_, true, true) => write!(f, "; an update waits for the budget or an acknowledgement"),
            _ => Ok(()),
        }?;
        match self.calls {
            0 => Ok(()),
            1 => write!(f, "; a call on it is unacknowledged"),
            calls => write!(f, "; {calls} calls on it are unacknowledged"),
        }
    }
}

impl Server {
    /// Says why an entity is or is not in a client's view, and what it waits for.
    pub fn explain(&mut self, client: ClientId, entity: Entity) -> Result<Explanation> {
        if self.world.store.find(entity).is_none() {
            let gone = Explanation { presence: Presence::Gone, held: false, behind: false, waits_for: None, calls: 0 };
            return self.session(client).map(|_| gone);
        }
        self.with_session(client, |session, world, worker| session.explain(world, &mut worker.work, entity.index))
    }
}
