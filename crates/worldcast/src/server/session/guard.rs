//! Decides which of one client's calls may run.

use rustc_hash::FxHashMap;

use super::view::View;
use crate::ids::Micros;
use crate::server::world::World;
use crate::wire::message::ClientCall;
use crate::{Attach, Caller, Entity, Failure, Strength};

#[derive(Default)]
pub(super) struct CallGuard {
    /// The calls that the client may still make of each type, and when that was worked out.
    allowances: FxHashMap<u16, (f64, Micros)>,
    /// The client's number for the last ordered call that ran on each entity, with each attachment.
    last_calls: FxHashMap<(Option<Entity>, Attach), u64>,
}

impl CallGuard {
    /// Why the client may not make this call.
    pub fn refusal(&mut self, world: &World, view: &View, call: &ClientCall) -> Option<Failure> {
        let declared = &world.store.schema.calls()[usize::from(call.kind)];
        let burst = declared.rate.max(1.0);
        let (allowance, since) = self.allowances.entry(call.kind).or_insert((burst, world.now));
        *allowance =
            (*allowance + (world.now - std::mem::replace(since, world.now)) as f64 * 1e-6 * declared.rate).min(burst);
        if *allowance < 1.0 {
            return Some(Failure::RateLimited);
        }
        *allowance -= 1.0;
        // The answer is the same for a secret as for nothing, so that a client cannot probe for entities.
        let mut held = call.entity.is_none_or(|entity| view.holds(world, entity));
        call.arguments.refs(&declared.arguments, &mut |entity, strength| {
            held &= strength == Strength::Weak || view.holds(world, entity)
        });
        let owns = |entity: Entity| declared.caller == Caller::AnyClient || view.viewer().owns(world, entity.index);
        match held {
            false => Some(Failure::NotHeld),
            true => (!call.entity.is_none_or(owns)).then_some(Failure::NotOwner),
        }
    }

    /// Notes an ordered call, unless a later one has overtaken it. Only an unreliable one can be overtaken.
    pub fn is_in_order(&mut self, world: &World, view: &View, call: &ClientCall, attach: Attach) -> bool {
        if self.last_calls.len() > 8 * view.len(world) + 64 {
            let has = |entity: Entity| world.store.is_alive(entity) && view.replica(world, entity.index).is_some();
            self.last_calls.retain(|key, _| key.0.is_none_or(has));
        }
        let last = self.last_calls.entry((call.entity, attach)).or_default();
        *last = call.id.max(*last);
        *last == call.id
    }
}
