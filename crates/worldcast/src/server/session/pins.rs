//! The dependencies stage. A replica *pins* each entity that the client's copy may require: the target is brought
//! into view, stays while it is needed, and does not leave before the copy has let go of it.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::replica::NEVER;
use super::{Phase, Standing, Turn};
use crate::{LeaveReason, Tick};

/// What holds an entity on a client.
#[derive(Default)]
pub(crate) struct Pinned {
    pub by: BTreeSet<u32>,
    /// The waiting calls that name it.
    pub calls: u32,
}

impl Turn<'_> {
    /// Brings the replica's pins in line with what its entity requires. `afresh` treats each as new.
    pub(super) fn repin(&mut self, index: u32, afresh: bool) {
        let (world, tick) = (self.world, self.tick);
        if world.requires(index).is_empty() && self.replica(index).rest.is_none() {
            return;
        }
        let targets: BTreeSet<u32> = self.session.requirements(world, index).collect();
        let replica = self.replica(index);
        let (live, leaving, told) = (replica.is_live(), replica.is_leaving(), replica.told());
        let dropped: Vec<_> = replica.requirements().filter(|target| !targets.contains(target)).collect();
        let mut changed = !dropped.is_empty();
        for target in dropped {
            self.replica(index).rest().pins.insert(target, tick);
        }
        if !told {
            self.unpin_dropped(index, tick);
        }
        for target in targets {
            let new = self.replica(index).rest().pins.insert(target, NEVER) != Some(NEVER);
            changed |= new;
            self.session.pinned.entry(target).or_default().by.insert(index);
            let absent = match self.session.replicas.get(&target).map(|target| target.phase) {
                None => true,
                Some(Phase::Leaving(_)) => new || afresh || !leaving,
                Some(phase) => phase == Phase::Kept && live,
            };
            if absent {
                self.worker.wanted_back.push(target);
            }
        }
        if changed {
            self.mark_due(index, true);
        }
        self.bring_required();
    }

    /// Brings in the targets that [`repin`](Self::repin) found absent. Bringing one back repins it in turn,
    /// so only the outermost call loops: a long chain must not deepen the stack.
    fn bring_required(&mut self) {
        if std::mem::replace(&mut self.worker.bringing, true) {
            return;
        }
        while let Some(target) = self.worker.wanted_back.pop() {
            if !self.session.replicas.get(&target).is_some_and(|replica| replica.is_live()) {
                self.bring(target, Phase::Spare);
                self.session.recheck(target);
            }
        }
        self.worker.bringing = false;
    }

    /// Lets go of the targets that the client's copy stopped requiring by `tick`.
    pub(super) fn unpin_dropped(&mut self, index: u32, tick: Tick) {
        let Some(rest) = &mut self.replica(index).rest else { return };
        let dropped: Vec<_> = rest.pins.extract_if(.., |_, dropped| *dropped <= tick).collect();
        for (target, _) in dropped {
            self.unpin(target, |pinned| _ = pinned.by.remove(&index));
        }
    }

    pub(super) fn unpin(&mut self, target: u32, remove: impl FnOnce(&mut Pinned)) {
        let Some(pinned) = self.session.pinned.get_mut(&target) else { return };
        remove(pinned);
        if pinned.by.is_empty() && pinned.calls == 0 {
            self.session.pinned.remove(&target);
        }
        // This may run between ticks, when the world is not settled, so the next review decides.
        if self.session.replicas.get(&target).is_some_and(|replica| replica.phase == Phase::Spare || !replica.told()) {
            self.session.recheck(target);
        }
    }

    /// Cuts every pin from and to a replica that is about to be dropped.
    pub(super) fn unpin_all(&mut self, index: u32) {
        self.unpin_dropped(index, NEVER);
        if !self.session.pinned.is_empty() {
            for pinner in self.session.pinned.remove(&index).into_iter().flat_map(|pinned| pinned.by) {
                self.replica(pinner).rest().pins.remove(&index);
            }
        }
    }

    pub(super) fn release_requirements(&mut self, index: u32) {
        let pins = self.session.replicas[&index].rest.iter().flat_map(|rest| rest.pins.keys());
        self.worker.releases.extend(pins);
    }

    /// Drops a leaving replica that was never sent, unless something that will be sent needs it.
    pub(super) fn drop_if_untold(&mut self, index: u32) {
        let replicas = &self.session.replicas;
        let needs = |pinner: &u32| replicas[pinner].requires(index) && !replicas[pinner].is_revoked();
        let needed =
            || self.session.pinned.get(&index).is_some_and(|pinned| pinned.calls > 0 || pinned.by.iter().any(needs));
        if !replicas[&index].told() && !needed() {
            self.forget(index);
        }
    }

    /// Lets a spare replica go, unless something still holds it. Spare ones that hold only each other go together.
    pub(super) fn release(&mut self, index: u32) {
        match self.session.replicas.get(&index).map(|replica| replica.phase) {
            Some(Phase::Spare) => {}
            Some(Phase::Leaving(_)) => return self.drop_if_untold(index),
            _ => return,
        }
        let keeps = self.may_keep(index);
        let mut spare = smallvec::SmallVec::<[u32; 4]>::from_elem(index, 1);
        let (mut seen, mut at) = (FxHashSet::default(), 0);
        while let Some(&next) = spare.get(at).filter(|_| !self.session.pinned.is_empty()) {
            at += 1;
            let Some(pinned) = self.session.pinned.get(&next) else { continue };
            if pinned.calls > 0 {
                return;
            }
            for &pinner in &pinned.by {
                match self.session.replicas[&pinner].phase {
                    Phase::Wanted | Phase::Lingering => return,
                    Phase::Kept if !keeps => return,
                    Phase::Spare if pinner != index && seen.insert(pinner) => spare.push(pinner),
                    _ => {}
                }
            }
        }
        if keeps {
            return self.keep(index);
        }
        // One that is kept holds the rest, and releases its own requirements in turn.
        if let Some(kept) = (1..spare.len()).find(|&at| self.may_keep(spare[at])) {
            return self.keep(spare[kept]);
        }
        for index in spare.into_iter().rev() {
            self.leave(index, LeaveReason::OutOfView);
        }
    }

    fn may_keep(&mut self, index: u32) -> bool {
        self.world.relevancy(index).keep && self.replica(index).told() && self.standing(index) == Standing::Allowed
    }
}
