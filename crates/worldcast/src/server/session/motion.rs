//! Joins a client's [`InputQueue`] to its session.

use super::packet::Placed;
use super::{Session, Turn};
use crate::server::motion::InputQueue;
use crate::server::world::World;
use crate::{Entity, Tick};

/// A client that interpolates gets a packet in this many ticks after one with anything in it. So it can tell a
/// world that has come to rest from a link that has failed.
const TRAIL_TICKS: u8 = 4;

/// What a session keeps once its client gives inputs or interpolates.
#[derive(Default)]
pub(crate) struct Motion {
    pub inputs: InputQueue,
    trail: u8,
}

impl Session {
    pub fn inputs(&self) -> Option<&InputQueue> {
        self.motion.as_ref().map(|motion| &motion.inputs)
    }

    pub fn inputs_mut(&mut self) -> &mut InputQueue {
        &mut self.motion.get_or_insert_default().inputs
    }

    /// The ticks between the states of the entity that this client is sent, while its budget does not bind.
    pub fn period_of(&self, world: &World, index: u32) -> Tick {
        let page = self.page_of(world, index).map(|number| self.feeds.page(world, number));
        page.map_or(world.policy(index).period, |page| page.class.0).into()
    }

    /// The last tick that changed what this client is sent of the entity, bulk fields aside.
    fn changed_at(&self, world: &World, index: u32) -> Tick {
        let (store, access) = (&world.store, self.access(world, index));
        let fields = store.layout(index).fields.iter().zip(store.row(index).stamps());
        let sent = fields.filter(|(field, _)| field.audience & access != 0 && !field.bulk);
        sent.fold(store.slot(index).reshaped, |newest, (_, &stamp)| newest.max(stamp))
    }
}

impl Turn<'_> {
    /// Spends this tick's input, and drafts the report on it.
    #[inline]
    pub(super) fn spend_input(&mut self) {
        let Some(mut motion) = self.session.motion.take() else { return };
        let (session, world) = (&*self.session, self.world);
        if motion.inputs.spend(world.now) {
            let budget = session.budget.min(session.link_budget).min(world.config.packet_bytes);
            motion.inputs.draft_report(self.tick, budget, |entity: Entity| {
                let owned = session.holds(world, entity) && world.policy(entity.index).owner == Some(session.id);
                owned.then(|| session.changed_at(world, entity.index))
            });
        }
        self.session.motion = Some(motion);
    }

    #[inline]
    pub(super) fn send_report(&mut self) {
        let write = |turn: &mut Self| {
            let report = turn.session.inputs().and_then(InputQueue::report);
            report.map(|report| report.write(&mut turn.worker.out)).is_some()
        };
        if self.session.inputs().and_then(InputQueue::report).is_some() && self.place(write) == Placed::Done {
            self.session.inputs_mut().report_sent();
        }
    }

    /// Whether this tick sends a packet even if that is empty.
    #[inline]
    pub(super) fn trails(&mut self) -> bool {
        let Some(motion) = self.session.motion.as_mut().filter(|motion| motion.inputs.interpolates()) else {
            return false;
        };
        let left = std::mem::replace(&mut motion.trail, TRAIL_TICKS);
        if self.worker.packet.is_none() {
            motion.trail = left.saturating_sub(1);
        }
        left > 0 && self.worker.packet.is_none()
    }
}
