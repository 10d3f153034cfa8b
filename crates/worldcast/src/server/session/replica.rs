//! What the server knows of one client's copy of one entity.

use std::collections::BTreeMap;

use crate::schema::Access;
use crate::{LeaveReason, Tick};

/// A tick that has not come.
pub(super) const NEVER: Tick = Tick::MAX;

/// Why the client has the entity.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Its rule holds.
    Wanted,
    Lingering,
    /// It stays only while another replica requires it or a call names it.
    Spare,
    /// It stays on the client, but does not update.
    Kept,
    Leaving(LeaveReason),
}

/// How far the notice that it leaves has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Notice {
    /// It began to leave in this tick, whose calls it still takes.
    Fresh,
    Unsent,
    /// The client may have acted on it.
    Lost,
    InFlight,
}

/// Ticks of 0 stand for never.
pub(crate) struct Replica {
    /// When its enter was first sent. Acknowledgements of anything older concern an earlier stay.
    pub since: Tick,
    /// The client holds the state of this tick, or of a later one.
    pub acked: Tick,
    /// When a record was last sent, unless that is known to be lost.
    pub sent: Tick,
    /// The last change that a record must carry.
    pub due: Tick,
    /// The last change that no page could carry. Until it is acknowledged, pages must skip the entity.
    pub unpaged: Tick,
    pub rest: Option<Box<Rest>>,
    pub access: Access,
    /// Its private page.
    pub page: Option<std::num::NonZeroU16>,
    /// The low bits of the packet that the last record went in.
    pub packet: u16,
    pub phase: Phase,
    pub notice: Notice,
    /// The client may have a copy from before `since`.
    pub suspect: bool,
    /// It is among the pending.
    pub listed: bool,
    /// Its next record need not wait for its send rate.
    pub urgent: bool,
    /// The client is not synced until it has it.
    pub first_view: bool,
}

/// The parts that most replicas do without.
#[derive(Default)]
pub(crate) struct Rest {
    /// The entities that the client's copy may require, each with the tick at which it stopped, or [`NEVER`].
    pub pins: BTreeMap<u32, Tick>,
    /// When its audiences last changed.
    pub regranted: Tick,
    /// When a weak reference that had been sent as absent last resolved.
    pub relinked: Tick,
    /// The message that holds its frozen record. No other record is sent until that has arrived.
    pub blob: Option<u64>,
    pub bulk_acked: Tick,
    /// Whether bulk fields may have changed since they were last sent.
    pub bulk_due: bool,
    pub bulk_blob: Option<u64>,
}

impl Replica {
    pub fn new(phase: Phase, access: Access, tick: Tick, first_view: bool) -> Self {
        Self {
            since: NEVER,
            acked: 0,
            sent: 0,
            due: tick,
            unpaged: 0,
            rest: None,
            access,
            page: None,
            packet: 0,
            phase,
            notice: Notice::Fresh,
            suspect: false,
            listed: false,
            urgent: false,
            first_view,
        }
    }

    pub fn rest(&mut self) -> &mut Rest {
        self.rest.get_or_insert_default()
    }

    /// Whether the client may have a copy.
    #[inline]
    pub fn told(&self) -> bool {
        self.since != NEVER || self.suspect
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
        self.rest.as_ref().is_some_and(|rest| rest.blob.is_some())
    }

    #[inline]
    pub fn needs_record(&self) -> bool {
        self.due > self.sent.max(self.acked) && !self.is_revoked()
    }

    /// Whether a page's values could meet a copy that lacks something of their tick, and so tear it.
    #[inline]
    pub fn must_skip(&self) -> bool {
        self.unpaged > if self.suspect { 0 } else { self.acked.max(self.since) }
    }

    /// The entities that its present state requires.
    pub fn requirements(&self) -> impl Iterator<Item = u32> {
        self.rest.iter().flat_map(|rest| &rest.pins).filter(|pin| *pin.1 == NEVER).map(|pin| *pin.0)
    }

    pub fn requires(&self, target: u32) -> bool {
        self.rest.as_ref().is_some_and(|rest| rest.pins.get(&target) == Some(&NEVER))
    }
}
