//! The end of an entity: what it does to those that require it, and when its index is given up.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Policy, World};
use crate::schema::packed;
use crate::store::Life;
use crate::{ComponentId, Entity, FieldId, LeaveReason, Result, Type};

impl World {
    /// Ends an entity and all that cannot outlive it, and detaches the rest.
    pub fn end(&mut self, entity: Entity, reason: LeaveReason) -> Result<()> {
        let (mut ending, mut survivors) = (smallvec::SmallVec::<[u32; 4]>::new(), BTreeSet::new());
        ending.push(self.store.living(entity)?);
        if !self.loose.is_empty() {
            self.tidy_doomed(entity.index);
        }
        while let Some(index) = ending.pop() {
            if self.store.slot(index).life != Life::Alive {
                continue;
            }
            self.unlist_child(index, self.parent(index));
            self.store.end(index, reason);
            self.claims.forget(index);
            self.feeds.note_setting(self.store.entity(index));
            for &component in &self.store.layout(index).components {
                self.feeds.note(self.store.entity(index), component);
            }
            self.refile(index);
            for other in self.required_by(index) {
                if self.ends_with(other, index) {
                    ending.push(other);
                } else {
                    survivors.insert(other);
                }
            }
        }
        for index in survivors {
            // A survivor that cannot be detached, for want of a layout, must not be left an orphan.
            if self.store.slot(index).life == Life::Alive && self.unclaimed(|world| world.outlive(index)).is_err() {
                self.end(self.store.entity(index), reason)?;
            }
        }
        Ok(())
    }

    fn ends_with(&self, index: u32, target: u32) -> bool {
        let requires = self.requires(index);
        let from = requires.partition_point(|requirement| requirement.target.index < target);
        let mut needs = requires[from..].iter().take_while(|requirement| requirement.target.index == target);
        needs.any(|requirement| requirement.fatal)
    }

    /// Takes the entities that have ended out of a survivor. If it has collections of them, that waits for the
    /// tick, so that ending many targets rewrites each collection only once.
    fn outlive(&mut self, index: u32) -> Result<()> {
        if let Some((parent, _)) = self.parent(index).filter(|(parent, _)| !self.store.is_alive(*parent)) {
            self.detach(self.store.entity(index))?;
            self.ties_mut(index).outlived = Some(parent);
        }
        let (schema, layout) = (&self.store.schema, self.store.layout(index));
        let has_required = |id: FieldId| schema[id.component].plans[usize::from(id.index)].has_required;
        if layout.fields.iter().any(|field| has_required(field.id) && is_collection(&schema[field.id].ty)) {
            self.loose.insert(index);
            return Ok(());
        }
        self.drop_ended_targets(index)
    }

    fn drop_ended_targets(&mut self, index: u32) -> Result<()> {
        let fields = self.store.layout(index).fields.iter().filter(|field| field.has_refs);
        let ids: Vec<_> = fields.map(|field| field.id).filter(|id| id.component != ComponentId::PARENT).collect();
        for id in ids {
            let Some(written) = self.store.read(index, id) else { continue };
            let mut value = written.clone();
            packed::detach(&self.store.schema[id].ty, &mut value, &|target| self.store.is_alive(target));
            if value != written {
                self.set_field(self.store.entity(index), id, value)?;
            }
        }
        Ok(())
    }

    /// Whether the entity's fields still hold required references to entities that have ended.
    #[inline]
    pub fn has_despawned_targets(&self, index: u32) -> bool {
        self.loose.contains(&index)
    }

    /// Brings a loose entity's fields and requirements up to date.
    pub(super) fn tidy(&mut self, index: u32) {
        if self.loose.remove(&index) {
            let dropped = self.unclaimed(|world| world.drop_ended_targets(index));
            dropped.expect("a value that suited its field still does without some references");
            self.retie(index);
        }
    }

    pub fn tidy_all(&mut self) {
        while let Some(&index) = self.loose.first() {
            self.tidy(index);
        }
    }

    /// Tidies whatever would end with `root`, so that its final state is right.
    fn tidy_doomed(&mut self, root: u32) {
        self.tidy(root);
        let (mut queue, mut seen) = (vec![root], FxHashSet::default());
        while let Some(index) = queue.pop() {
            let doomed: Vec<_> = self.required_by(index).filter(|&other| self.ends_with(other, index)).collect();
            for other in doomed {
                self.tidy(other);
                queue.extend(seen.insert(other).then_some(other));
            }
        }
    }

    /// Gives up the ended entities that no client holds, but none that an entity which stays requires: a client
    /// may yet join the audience of the field that names it.
    pub fn release_unheld(&mut self) {
        let mut ended = std::mem::take(&mut self.unheld);
        self.remains.expire(self.store.tick, &mut ended);
        ended.retain(|&index| matches!(self.store.slot(index).life, Life::Ended(_)));
        self.add_requirers(&mut ended);
        // The end of an entity with dirty relevancy has yet to be committed, which lists it again.
        let stays = |&index: &u32| {
            self.policy(index).relevancy_dirty || !self.policy(index).holders.is_empty() || self.remains.keeps(index)
        };
        let (mut queue, mut staying) = (Vec::from_iter(ended.iter().copied().filter(stays)), FxHashSet::default());
        while let Some(index) = queue.pop() {
            if self.store.slot(index).life != Life::Alive && staying.insert(index) {
                queue.extend(self.requires(index).iter().map(|requirement| requirement.target.index));
            }
        }
        for index in ended.into_iter().rev() {
            if matches!(self.store.slot(index).life, Life::Ended(_)) && !staying.contains(&index) {
                queue.extend(self.requires(index).iter().map(|requirement| requirement.target.index));
                self.untie(index);
                self.repolicy(index, |policy| *policy = Policy::default());
                self.store.release(index);
            }
        }
        queue.retain(|&target| matches!(self.store.slot(target).life, Life::Ended(_)));
        self.unheld = queue;
    }
}

fn is_collection(ty: &Type) -> bool {
    ty.any(&|ty| matches!(ty, Type::List(_) | Type::Map(..)))
}
