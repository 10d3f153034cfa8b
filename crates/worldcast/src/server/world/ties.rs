//! Links between entities: the hierarchy and required references.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Gate, World};
use crate::error::require;
use crate::limits::MAX_DEPTH;
use crate::schema::{Access, EVERYONE, Packed, Strength};
use crate::{ClientId, ComponentId, Entity, Error, FieldId, OnDespawn, Result, Tick, Type, Value};

/// One entity's need for another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Requirement {
    pub target: Entity,
    /// The clients that it binds: those that are sent its field.
    pub audience: Access,
    /// Whether the entity ends with its target.
    pub fatal: bool,
}

/// The parts of a policy that most entities do without.
#[derive(Default)]
pub(crate) struct Ties {
    /// Ascending. An ended entity keeps those of its final state.
    pub requires: Vec<Requirement>,
    /// How many references make each of those. They are counted at the first edit of one element.
    reference_counts: Option<BTreeMap<Requirement, u32>>,
    pub required_by: BTreeSet<u32>,
    /// The living children, by their order.
    pub children: BTreeSet<(u32, u32)>,
    pub outlives_parent: bool,
    /// The parent that despawned and left it behind, until it gets another.
    pub outlived: Option<Entity>,
    /// While a system keeps it from all clients, what the game has set.
    pub parked_gate: Option<Gate>,
    /// The clients that it is revoked from.
    pub barred: Vec<ClientId>,
    /// The group that stands for each of these audiences.
    pub bindings: Vec<(Access, Arc<str>)>,
}

impl Ties {
    /// Whether they leave every client the same right to the entity.
    pub fn treat_all_alike(&self) -> bool {
        self.requires.is_empty() && self.barred.is_empty() && self.bindings.is_empty()
    }
}

impl World {
    pub fn ties_mut(&mut self, index: u32) -> &mut Ties {
        self.policies[index as usize].ties.get_or_insert_default()
    }

    #[inline]
    pub fn requires(&self, index: u32) -> &[Requirement] {
        self.policy(index).ties.as_ref().map_or(&[], |ties| &ties.requires)
    }

    pub fn required_by(&self, index: u32) -> impl Iterator<Item = u32> {
        self.policy(index).ties.iter().flat_map(|ties| &ties.required_by).copied()
    }

    pub fn children(&self, index: u32) -> impl Iterator<Item = u32> {
        self.policy(index).ties.iter().flat_map(|ties| &ties.children).map(|child| child.1)
    }

    /// The entity's parent, and its order among the children.
    pub fn parent(&self, index: u32) -> Option<(Entity, u32)> {
        // The component is the first of any layout that has it.
        self.store.layout(index).find(ComponentId::PARENT)?;
        let row = self.store.row(index);
        let Packed::Ref(parent) = *row.stored()[0].latest() else { return None };
        Some((parent, row.numbers()[0] as u32))
    }

    /// A tick since which the entity has had the same parent, or none.
    pub fn reparented(&self, index: u32) -> Tick {
        self.parent(index).map_or(self.store.slot(index).reshaped, |_| self.store.row(index).stamps()[0])
    }

    /// Adds whatever requires one of `entities`, however indirectly.
    pub fn add_requirers(&self, entities: &mut Vec<u32>) {
        let (mut seen, mut at) = (FxHashSet::default(), 0);
        while let Some(&index) = entities.get(at) {
            entities.extend(self.required_by(index).filter(|&other| seen.insert(other)));
            at += 1;
        }
    }

    /// One for each required reference in the entity's fields.
    fn references(&self, index: u32) -> Vec<Requirement> {
        let (layout, row, mut requires) = (self.store.layout(index), self.store.row(index), Vec::new());
        let outlives_parent = self.policy(index).ties.as_ref().is_some_and(|ties| ties.outlives_parent);
        for field in layout.fields.iter().filter(|field| field.has_refs) {
            let value = row.stored()[field.packed.expect("a reference is packed")].latest();
            value.refs(&self.store.schema[field.id].ty, &mut |target, strength| {
                if let (Strength::Required(on_despawn), true) = (strength, target.index != index) {
                    let is_parent = field.id.component == ComponentId::PARENT;
                    let fatal = if is_parent { !outlives_parent } else { on_despawn == OnDespawn::Despawn };
                    requires.push(Requirement { target, audience: field.audience, fatal });
                }
            });
        }
        requires
    }

    /// Brings the entity's requirements in line with its fields.
    pub(super) fn retie(&mut self, index: u32) {
        let mut requires = self.references(index);
        requires.sort_unstable();
        requires.dedup();
        self.policies[index as usize].ties.iter_mut().for_each(|ties| ties.reference_counts = None);
        if requires != self.requires(index) {
            self.untie(index);
            for requirement in &requires {
                self.ties_mut(requirement.target.index).required_by.insert(index);
                if requirement.audience != EVERYONE {
                    self.guarded.insert(index);
                }
            }
            self.ties_mut(index).requires = requires;
            self.mark_relevancy_dirty(index);
        }
    }

    /// Brings the requirements in line with an edit that is about to replace one element of a collection with another.
    pub(super) fn retie_element(&mut self, index: u32, field: FieldId, ty: &Type, [old, new]: [Option<&Packed>; 2]) {
        let audience = self.store.schema[field.component].plans[usize::from(field.index)].audience;
        let mut counts = self.ties_mut(index).reference_counts.take().unwrap_or_else(|| {
            let mut counts = BTreeMap::new();
            self.references(index).into_iter().for_each(|requirement| *counts.entry(requirement).or_default() += 1);
            counts
        });
        for (element, step) in [(new, 1), (old, -1)].into_iter().filter_map(|(it, step)| Some((it?, step))) {
            element.element_refs(ty, &mut |target, strength| {
                let (Strength::Required(on_despawn), true) = (strength, target.index != index) else { return };
                let requirement = Requirement { target, audience, fatal: on_despawn == OnDespawn::Despawn };
                let count = counts.remove(&requirement).unwrap_or(0u32).saturating_add_signed(step);
                counts.extend((count > 0).then_some((requirement, count)));
                self.set_required(index, requirement, count > 0);
            });
        }
        self.ties_mut(index).reference_counts = Some(counts);
    }

    fn set_required(&mut self, index: u32, requirement: Requirement, is_required: bool) {
        let (requires, target) = (&mut self.ties_mut(index).requires, requirement.target);
        match (requires.binary_search(&requirement), is_required) {
            (Err(at), true) => {
                requires.insert(at, requirement);
                self.ties_mut(target.index).required_by.insert(index);
                self.guarded.extend((requirement.audience != EVERYONE).then_some(index));
            }
            (Ok(at), false) => {
                requires.remove(at);
                if requires.binary_search_by_key(&target, |other| other.target).is_err() {
                    self.ties_mut(target.index).required_by.remove(&index);
                }
            }
            _ => return,
        }
        self.mark_relevancy_dirty(index);
    }

    pub(super) fn untie(&mut self, index: u32) {
        let Some(ties) = &mut self.policies[index as usize].ties else { return };
        for Requirement { target, .. } in std::mem::take(&mut ties.requires) {
            if self.store.find(target).is_some() {
                self.ties_mut(target.index).required_by.remove(&index);
            }
        }
        self.guarded.remove(&index);
    }

    /// Takes the entity off its parent's list of children.
    pub(super) fn unlist_child(&mut self, index: u32, place: Option<(Entity, u32)>) {
        if let Some((parent, order)) = place {
            self.ties_mut(parent.index).children.remove(&(order, index));
        }
    }

    fn place_child(&mut self, child: Entity, parent: Entity, order: u32) -> Result<()> {
        let value = Value::record([("entity", Value::Entity(parent)), ("order", Value::Int(order.into()))]);
        let old = self.parent(child.index);
        self.insert(child, vec![(ComponentId::PARENT, value)], true)?;
        self.unlist_child(child.index, old);
        self.ties_mut(child.index).outlived = None;
        self.ties_mut(parent.index).children.insert((order, child.index));
        Ok(())
    }

    pub fn set_parent(&mut self, child: Entity, parent: Entity, on_despawn: OnDespawn) -> Result<()> {
        self.store.living(parent).and(self.check_mortal(child, "cannot be given a parent"))?;
        let mut depth = 0;
        for ancestor in std::iter::successors(Some(parent), |entity| Some(self.parent(entity.index)?.0)) {
            require(ancestor != child, || {
                format!("{child} cannot be a child of {parent}: it would be its own ancestor")
            })?;
            depth += 1;
        }
        let mut generation = vec![child.index];
        while !generation.is_empty() {
            if depth > MAX_DEPTH {
                return Err(Error::Limit("ancestors", MAX_DEPTH));
            }
            (generation, depth) = (generation.iter().flat_map(|&index| self.children(index)).collect(), depth + 1);
        }
        if self.parent(child.index).is_none_or(|(old, _)| old != parent) {
            if self.ties_mut(parent.index).children.last().is_some_and(|last| last.0 == u32::MAX) {
                self.order_children(parent, &[])?;
            }
            let order = self.ties_mut(parent.index).children.last().map_or(0, |last| last.0 + 1);
            self.place_child(child, parent, order)?;
        }
        self.ties_mut(child.index).outlives_parent = on_despawn == OnDespawn::Detach;
        self.feeds.note_setting(child);
        self.retie(child.index);
        Ok(())
    }

    pub fn order_children(&mut self, parent: Entity, first: &[Entity]) -> Result<()> {
        self.store.living(parent)?;
        let mut listed = FxHashSet::default();
        for &child in first {
            let is_child = self.parent(self.store.living(child)?).is_some_and(|place| place.0 == parent);
            require(is_child, || format!("{child} is not a child of {parent}"))?;
            require(listed.insert(child), || format!("{child} is listed twice"))?;
        }
        let rest = self.children(parent.index).map(|index| self.store.entity(index));
        let all: Vec<_> = first.iter().copied().chain(rest.filter(|child| !listed.contains(child))).collect();
        (0..).zip(all).try_for_each(|(order, child)| self.place_child(child, parent, order))
    }

    /// Returns whether the entity had a parent.
    pub fn detach(&mut self, child: Entity) -> Result<bool> {
        let place = self.parent(self.store.living(child)?);
        let had = self.remove(child, ComponentId::PARENT, true)?;
        self.unlist_child(child.index, place);
        Ok(had)
    }
}
