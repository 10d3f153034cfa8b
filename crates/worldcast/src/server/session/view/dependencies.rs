//! A replica *pins* each entity that the client's copy may require: the target is brought into view, stays while it
//! is needed, and does not leave before the copy has let go of it.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::replica::NEVER;
use super::{Phase, Replica, Standing, View, ViewContext};
use crate::server::world::World;
use crate::{LeaveReason, Tick};

impl View {
    /// Brings the replica's pins in line with what its entity requires. `afresh` treats each as new.
    #[inline]
    pub(super) fn repin(&mut self, cx: &mut ViewContext, index: u32, afresh: bool) {
        let (world, tick) = (cx.world, cx.world.tick());
        if world.requires(index).is_empty() && self.replicas.record(index).is_none_or(|record| record.extras.is_none())
        {
            return;
        }
        let targets: BTreeSet<u32> = self.judge(world).requirements(index).collect();
        let replica = self.replicas.edit(world, index);
        let (live, leaving, told, mut changed) = (replica.is_live(), replica.is_leaving(), replica.told(), false);
        for (_, dropped) in replica.extras().pins.iter_mut().filter(|pin| *pin.1 == NEVER && !targets.contains(pin.0)) {
            (*dropped, changed) = (tick, true);
        }
        if !told {
            self.unpin_dropped(world, index, tick);
        }
        for target in targets {
            let new = self.replicas.edit(world, index).extras().pins.insert(target, NEVER) != Some(NEVER);
            changed |= new;
            self.pins.insert(target, index);
            let absent = match self.phase(world, target) {
                None => true,
                Some(Phase::Leaving(_)) => new || afresh || !leaving,
                Some(phase) => phase == Phase::Kept && live,
            };
            cx.buffers.required.extend(absent.then_some(target));
        }
        if changed {
            self.mark_due(world, index, true);
        }
        // Bringing one back repins it in turn, so only the outermost call loops: a long chain must not deepen the stack.
        if !std::mem::replace(&mut cx.buffers.bringing, true) {
            while let Some(target) = cx.buffers.required.pop() {
                if !self.replica(world, target).is_some_and(|replica| replica.is_live()) {
                    self.bring(cx, target, Phase::Spare);
                    self.rechecks.push(target);
                }
            }
            cx.buffers.bringing = false;
        }
    }

    /// Lets go of the targets that the client's copy stopped requiring by `tick`.
    pub(super) fn unpin_dropped(&mut self, world: &World, index: u32, tick: Tick) {
        let Some(extras) = self.replicas.record_mut(index).and_then(|record| record.extras.as_mut()) else { return };
        for (target, _) in extras.pins.extract_if(.., |_, dropped| *dropped <= tick).collect::<Vec<_>>() {
            self.pins.remove(target, index);
            self.reconsider(world, target);
        }
    }

    /// Notes that something has let go of an entity. The world may not be settled, so the next review decides.
    pub fn reconsider(&mut self, world: &World, index: u32) {
        if self.replica(world, index).is_some_and(|replica| replica.phase == Phase::Spare || !replica.told()) {
            self.rechecks.push(index);
        }
    }

    /// Cuts every pin from and to a replica that is about to be dropped.
    pub(super) fn unpin_all(&mut self, world: &World, index: u32) {
        self.unpin_dropped(world, index, NEVER);
        while let Some(pinner) = self.pins.pop_holder(index) {
            self.replicas.edit(world, pinner).extras().pins.remove(&index);
        }
    }

    pub(super) fn release_requirements(&self, cx: &mut ViewContext, index: u32) {
        cx.buffers.releases.extend(self.pinning(index).extras.iter().flat_map(|extras| extras.pins.keys()));
    }

    /// The replica of an entity that pins others, or that is on its way out. Neither is ever implied.
    fn pinning(&self, index: u32) -> &Replica {
        self.replicas.record(index).expect("such a replica has a record")
    }

    /// Drops a leaving replica that was never sent, unless something that will be sent needs it.
    pub(super) fn drop_if_untold(&mut self, cx: &mut ViewContext, index: u32) {
        let needs = |pinner| self.pinning(pinner).requires(index) && !self.pinning(pinner).is_revoked();
        if !(self.pinning(index).told() || cx.calls.names(index) || self.pins.holders(index).any(needs)) {
            self.forget(cx, index);
        }
    }

    /// Lets a spare replica go, unless something still holds it. Spare ones that hold only each other go together.
    pub(super) fn release(&mut self, cx: &mut ViewContext, index: u32) {
        match self.replicas.record(index).map(|replica| replica.phase) {
            Some(Phase::Spare) => {}
            Some(Phase::Leaving(_)) => return self.drop_if_untold(cx, index),
            _ => return,
        }
        let keeps = self.may_keep(cx, index);
        let mut spare = smallvec::SmallVec::<[u32; 4]>::from_elem(index, 1);
        let (mut seen, mut at) = (FxHashSet::default(), 0);
        while let Some(&next) = spare.get(at) {
            at += 1;
            if cx.calls.names(next) {
                return;
            }
            for pinner in self.pins.holders(next) {
                match self.pinning(pinner).phase {
                    Phase::Wanted | Phase::Lingering => return,
                    Phase::Kept if !keeps => return,
                    Phase::Spare if pinner != index && seen.insert(pinner) => spare.push(pinner),
                    _ => {}
                }
            }
        }
        // One that is kept holds the rest, and releases its own requirements in turn.
        match if keeps { Some(index) } else { spare[1..].iter().copied().find(|&other| self.may_keep(cx, other)) } {
            Some(kept) => self.keep(cx, kept),
            None => spare.into_iter().rev().for_each(|index| self.leave(cx, index, LeaveReason::OutOfView)),
        }
    }

    fn may_keep(&self, cx: &mut ViewContext, index: u32) -> bool {
        cx.world.relevancy(index).keep && self.pinning(index).told() && self.standing(cx, index) == Standing::Allowed
    }
}
