//! What a view held in the recent past, for rewinding. Nothing here runs unless the server keeps history.

use super::held_log::{Holding, Transition};
use super::{Replica, View};
use crate::server::session::delivery::Item;
use crate::server::world::World;
use crate::{Entity, Tick};

/// Whether the client has a copy, as far as its replica alone can say.
fn has_copy(replica: &Replica) -> bool {
    replica.acked > 0 || replica.may_have_old_copy
}

/// What an item does to the client's copy, unless it only updates that.
fn transition_of(item: Item, replica: &Replica) -> Option<Transition> {
    match item {
        Item::Record(_) if replica.acked == 0 => Some(Transition::Entered),
        Item::Leave(_) => Some(Transition::Left),
        _ => None,
    }
}

impl View {
    /// Logs an item that is about to be marked as sent. One in a message counts only once that has arrived, since a
    /// message can take long.
    #[inline(never)]
    pub(super) fn log_sent(&mut self, world: &World, item: Item, is_in_message: bool) {
        let (Item::Record(index) | Item::Leave(index)) = item else { return };
        let Some(replica) = self.replicas.get(world, index) else { return };
        let Some(transition) = transition_of(item, &replica) else { return };
        let (log, entity, tick) = (self.held_log.get_or_insert_default(), world.store.entity(index), world.tick());
        log.forget(tick.saturating_sub(world.rewind_ticks));
        log.open(entity, has_copy(&replica), tick);
        if replica.is_revoked() {
            log.add(entity, tick, Transition::Revoked);
        }
        if !is_in_message {
            log.add(entity, tick, transition);
        }
    }

    /// Logs the fate of an item that was sent in `tick`, before its replica takes that in.
    #[inline(never)]
    pub(super) fn log_settled(&mut self, world: &World, item: Item, tick: Tick, arrived: bool) {
        let Some(log) = &mut self.held_log else { return };
        let entity = |index| world.store.entity(index);
        match (item, arrived) {
            (Item::Enters(first, count), true) => {
                (first..first + count).for_each(|index| log.add(entity(index), tick, Transition::Entered));
            }
            (Item::Enters(first, count), false) => {
                (first..first + count).for_each(|index| log.remove(entity(index), tick, Transition::Entered));
            }
            (Item::Record(index), false) => log.remove(entity(index), tick, Transition::Entered),
            (Item::Leave(index), false) => log.remove(entity(index), tick, Transition::Left),
            (Item::Record(index) | Item::Leave(index), true) => {
                if let Some(replica) = self.replicas.record(index).filter(|replica| tick >= replica.since)
                    && let Some(transition) = transition_of(item, replica)
                {
                    log.open(entity(index), has_copy(replica), world.tick());
                    log.add(entity(index), tick, transition);
                }
            }
            _ => {}
        }
    }

    /// Drops the log, once the server keeps no history.
    pub fn forget_past(&mut self) {
        self.held_log = None;
    }

    /// What the client had of an entity that is alive or has ended, at a tick that a rewind can reach.
    pub fn holding_at(&self, world: &World, entity: Entity, tick: Tick) -> Holding {
        self.held_log.as_ref().and_then(|log| log.at(entity, tick)).unwrap_or_else(|| Holding {
            is_held: self.replica(world, entity.index).is_some_and(|replica| has_copy(&replica)),
            state: tick,
        })
    }

    /// Every entity that the client may have held at such a tick, once each.
    pub fn recent_entities<'a>(&'a self, world: &'a World) -> impl Iterator<Item = Entity> {
        let logged = self.held_log.iter().flat_map(|log| log.entities());
        let forgotten = logged.filter(|entity| self.replica(world, entity.index).is_none());
        self.indices(world).map(|index| world.store.entity(index)).chain(forgotten)
    }
}
