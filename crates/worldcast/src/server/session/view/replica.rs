//! What the server knows of one client's copy of one entity.

use std::collections::BTreeMap;

use crate::schema::Access;
use crate::{LeaveReason, Tick};

/// A tick that has not come.
pub(super) const NEVER: Tick = Tick::MAX;

/// Why the client has the entity.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Its rule holds.
    #[default]
    Wanted,
    Lingering,
    /// It stays only while another replica requires it or a call names it.
    Spare,
    /// It stays on the client, but does not update.
    Kept,
    Leaving(LeaveReason),
}

/// How far the notice that it leaves has got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LeaveNotice {
    /// It began to leave in this tick, whose calls it still takes.
    #[default]
    Fresh,
    Unsent,
    /// The client may have acted on it.
    Lost,
    InFlight,
}

/// Only the view changes one. Ticks of 0 stand for never.
#[derive(Clone, Default)]
pub(crate) struct Replica {
    /// Acknowledgements of anything older concern an earlier time in the view. Once there has been one, the client
    /// also holds every field that no page carries as of this tick, or of a later one.
    pub since: Tick,
    /// The client holds the state of this tick, or of a later one.
    pub acked: Tick,
    /// When a record was last sent, unless that is known to be lost.
    pub sent: Tick,
    /// The last change that a record must carry.
    pub due: Tick,
    /// The last change that no page could carry. Until it is acknowledged, pages must skip the entity.
    pub unpaged: Tick,
    pub extras: Option<Box<Extras>>,
    pub access: Access,
    /// The low bits of the packet that the last record went in.
    pub packet: u16,
    pub phase: Phase,
    pub notice: LeaveNotice,
    /// The client may have a copy from before `since`.
    pub may_have_old_copy: bool,
    /// Its next record need not wait for its send rate.
    pub urgent: bool,
    /// The client is not synced until it has it.
    pub first_view: bool,
    /// It is in a region that the client subscribes to, and so the world does not list the client as its holder.
    pub covered: bool,
    /// It is among the pending.
    pub listed: bool,
}

/// The parts that most replicas do without.
#[derive(Clone, Default)]
pub(crate) struct Extras {
    /// The entities that the client's copy may require, each with the tick at which it stopped, or [`NEVER`].
    pub pins: BTreeMap<u32, Tick>,
    /// When its audiences last changed.
    pub regranted: Tick,
    /// When a weak reference that had been sent as absent last resolved.
    pub relinked: Tick,
    /// The message that holds its frozen record. No other record is sent until that has arrived.
    pub message: Option<u64>,
    pub bulk_acked: Tick,
    /// Whether bulk fields may have changed since they were last sent.
    pub bulk_due: bool,
    pub bulk_message: Option<u64>,
}

impl Replica {
    /// One that has yet to be sent.
    #[inline]
    pub(super) fn new(phase: Phase, access: Access, tick: Tick) -> Self {
        Self { since: NEVER, due: tick, access, phase, ..Self::default() }
    }

    pub(super) fn extras(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default()
    }

    /// Whether the client may have a copy.
    #[inline]
    pub fn told(&self) -> bool {
        self.since != NEVER || self.may_have_old_copy
    }

    /// Whether it follows the entity's changes.
    #[inline]
    pub fn is_live(&self) -> bool {
        matches!(self.phase, Phase::Wanted | Phase::Lingering | Phase::Spare)
    }

    #[inline]
    pub fn is_leaving(&self) -> bool {
        matches!(self.phase, Phase::Leaving(_))
    }

    #[inline]
    pub fn is_revoked(&self) -> bool {
        self.phase == Phase::Leaving(LeaveReason::Revoked)
    }

    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.message.is_some())
    }

    /// Whether bulk fields have yet to be sent, or to arrive.
    pub fn awaits_bulk(&self) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.bulk_due || extras.bulk_message.is_some())
    }

    #[inline]
    pub fn needs_record(&self) -> bool {
        self.due > self.sent.max(self.acked) && !self.is_revoked()
    }

    /// Whether a page's values could meet a copy that lacks something of their tick, and so tear it.
    #[inline]
    pub fn must_skip(&self) -> bool {
        self.unpaged > if self.may_have_old_copy { 0 } else { self.acked.max(self.since) }
    }

    /// Whether it is in view, the client has all of it, and nothing of it is on its way.
    #[inline]
    pub(super) fn is_settled(&self) -> bool {
        self.acked >= self.due.max(self.sent).max(1)
            && self.phase == Phase::Wanted
            && !(self.listed || self.is_frozen() || self.awaits_bulk())
            && self.extras.as_ref().is_none_or(|extras| extras.pins.is_empty())
    }

    /// The entities that its present state requires.
    pub fn requirements(&self) -> impl Iterator<Item = u32> {
        self.extras.iter().flat_map(|extras| &extras.pins).filter(|pin| *pin.1 == NEVER).map(|pin| *pin.0)
    }

    pub fn requires(&self, target: u32) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.pins.get(&target) == Some(&NEVER))
    }
}
