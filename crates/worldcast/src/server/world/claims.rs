//! State that a system owns. A write to it by anyone else would be undone or ignored, so it is refused.

use rustc_hash::FxHashMap;

use super::World;
use crate::schema::{ComponentType, Draft, Offsets};
use crate::{ComponentId, Entity, Error, Result, Schema};

/// What a system keeps to itself on an entity.
#[derive(Debug, Clone, Copy)]
pub struct Claim {
    /// The components that only the system writes.
    pub components: &'static [&'static str],
    /// Those of their fields that the game may write too.
    pub except: &'static [&'static str],
    /// Whether the game may remove them.
    pub removable: bool,
    /// Whether only the system despawns the entity.
    pub life: bool,
    /// Whether only the system sets the entity's owner, and who is sent it.
    pub audience: bool,
    /// Ends the error's message: whose it is, and what to call instead.
    pub advice: &'static str,
}

impl Claim {
    /// A claim on some components, and on nothing else.
    pub const fn on(components: &'static [&'static str], advice: &'static str) -> Self {
        Self { components, except: &[], removable: false, life: false, audience: false, advice }
    }

    fn refusal(&self, what: std::fmt::Arguments) -> Error {
        Error::Invalid(format!("{what}: {}", self.advice))
    }
}

#[derive(Default)]
pub(crate) struct Claims {
    /// By entity, for as long as it lives.
    single: FxHashMap<u32, &'static Claim>,
    /// Each holds for the entities that have a component, or else for all.
    general: Vec<(Option<ComponentId>, &'static Claim)>,
    /// By component, whether any claim has named it.
    named: Vec<bool>,
    /// Whether a system is writing.
    pub is_lifted: bool,
}

impl Claims {
    pub fn add_single(&mut self, schema: &Schema, index: u32, claim: &'static Claim) {
        self.name(schema, claim);
        self.single.insert(index, claim);
    }

    pub fn add_general(&mut self, schema: &Schema, marker: Option<ComponentId>, claim: &'static Claim) {
        self.name(schema, claim);
        self.general.push((marker, claim));
    }

    fn name(&mut self, schema: &Schema, claim: &Claim) {
        self.named.resize(schema.components().len(), false);
        for component in claim.components.iter().filter_map(|name| schema.component(name)) {
            self.named[usize::from(component.id.0)] = true;
        }
    }

    #[inline]
    pub fn forget(&mut self, index: u32) {
        if !self.single.is_empty() {
            self.single.remove(&index);
        }
    }

    /// Whether a write to the component needs a closer look.
    #[inline]
    pub fn may_cover(&self, component: ComponentId) -> bool {
        self.named.get(usize::from(component.0)) == Some(&true) && !self.is_lifted
    }
}

impl World {
    /// Whether a system keeps this component of a living entity to itself.
    pub fn is_claimed(&self, index: u32, component: ComponentId) -> bool {
        let is_named = |claim: &Claim| claim.components.contains(&self.store.schema[component].name());
        self.claims.may_cover(component) && self.claims_on(Some(index)).any(is_named)
    }

    /// The claims in force on a living entity, or on one that is about to be spawned.
    fn claims_on(&self, index: Option<u32>) -> impl Iterator<Item = &'static Claim> {
        let has = move |marker| index.is_some_and(|index| self.store.layout(index).find(marker).is_some());
        let general = self.claims.general.iter().filter(move |(marker, _)| marker.is_none_or(has));
        let single = index.and_then(|index| self.claims.single.get(&index));
        general.map(|(_, claim)| claim).chain(single).copied().filter(|_| !self.claims.is_lifted)
    }

    fn claim_on(&self, index: Option<u32>, component: ComponentId) -> Option<&'static Claim> {
        let name = self.claims.may_cover(component).then(|| self.store.schema[component].name())?;
        self.claims_on(index).find(|claim| claim.components.contains(&name))
    }

    /// Fails if the draft would change a field that a system has claimed.
    pub(super) fn check_write(&self, index: Option<u32>, draft: &Draft) -> Result<()> {
        let Some(claim) = self.claim_on(index, draft.component) else { return Ok(()) };
        let component = &self.store.schema[draft.component];
        let held = index.and_then(|index| Some((index, self.store.layout(index).find(draft.component)?)));
        let Some(held) = held else { return Err(claim.refusal(format_args!("`{}` cannot be added", component.name))) };
        let claimed = component.fields.iter().enumerate().filter(|(_, field)| !claim.except.contains(&field.name()));
        match claimed.into_iter().find(|(at, _)| self.would_change(held, component, *at, draft)) {
            Some((_, field)) => Err(claim.refusal(format_args!("`{}.{}` cannot be set", component.name, field.name))),
            None => Ok(()),
        }
    }

    fn would_change(
        &self,
        (index, at): (u32, Offsets),
        component: &ComponentType,
        field: usize,
        draft: &Draft,
    ) -> bool {
        let (row, plan) = (self.store.row(index), &component.plans[field]);
        match plan.packed {
            None => draft.lanes[plan.lanes.clone()] != row.staged()[at.lane..][plan.lanes.clone()],
            Some(own) => {
                let drafted = draft.packed.iter().find(|packed| packed.0 == field);
                drafted.is_some_and(|packed| packed.2 != *row.stored()[at.packed + own].latest())
            }
        }
    }

    /// Fails if a system has claimed a field that is about to be edited in place.
    pub(super) fn check_edit(&self, index: u32, component: &ComponentType, field: &str) -> Result<()> {
        match self.claim_on(Some(index), component.id).filter(|claim| !claim.except.contains(&field)) {
            Some(claim) => Err(claim.refusal(format_args!("`{}.{field}` cannot be set", component.name))),
            None => Ok(()),
        }
    }

    pub(super) fn check_removal(&self, index: u32, component: ComponentId) -> Result<()> {
        match self.claim_on(Some(index), component).filter(|claim| !claim.removable) {
            Some(claim) => {
                Err(claim.refusal(format_args!("`{}` cannot be removed", self.store.schema[component].name)))
            }
            None => Ok(()),
        }
    }

    /// Fails unless the entity lives, and the game may end it.
    pub fn check_end(&self, entity: Entity) -> Result<()> {
        self.check_mortal(entity, "cannot be despawned")
    }

    /// Fails with this `problem` unless the entity lives, and the game may do what could end it.
    pub(super) fn check_mortal(&self, entity: Entity, problem: &str) -> Result<()> {
        match self.claims_on(Some(self.store.living(entity)?)).find(|claim| claim.life) {
            Some(claim) => Err(claim.refusal(format_args!("{entity} {problem}"))),
            None => Ok(()),
        }
    }

    /// The index of a living entity whose owner and audience the game may set.
    pub fn check_audience(&self, entity: Entity) -> Result<u32> {
        let index = self.store.living(entity)?;
        match self.claims_on(Some(index)).find(|claim| claim.audience) {
            Some(claim) => Err(claim.refusal(format_args!("the owner and the audience of {entity} cannot be set"))),
            None => Ok(index),
        }
    }

    /// Runs `job` with no claim in force.
    pub(super) fn unclaimed<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> T {
        let was_lifted = std::mem::replace(&mut self.claims.is_lifted, true);
        let done = job(self);
        self.claims.is_lifted = was_lifted;
        done
    }
}
