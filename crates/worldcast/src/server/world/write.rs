//! Writes to entities, with all that must follow them.

use smallvec::SmallVec;

use super::bulk::overwrite_run;
use super::{Policy, World};
use crate::schema::{Draft, Fault, Linear, Offsets, Strength};
use crate::{Bundle, Component, ComponentId, Entity, Error, FieldId, Result, Value};

impl World {
    /// Runs `job` with the reusable drafts, of which there is at least one.
    #[inline]
    fn with_drafts<T>(&mut self, job: impl FnOnce(&mut Self, &mut Vec<Draft>) -> T) -> T {
        let mut drafts = std::mem::take(&mut self.drafts);
        let done = job(self, &mut drafts);
        self.drafts = drafts;
        done
    }

    /// Fails if the draft requires an entity that is gone.
    fn check_targets(&self, draft: &Draft) -> Result<()> {
        let component = &self.store.schema[draft.component];
        for (index, _, value) in draft.packed.iter().filter(|packed| component.plans[packed.0].has_required) {
            let (field, mut gone) = (&component.fields[*index], None);
            value.refs(&field.ty, &mut |target, strength| {
                if strength != Strength::Weak && !self.store.is_alive(target) {
                    gone = Some(target);
                }
            });
            if let Some(target) = gone {
                let fault = Fault::new(format!("it requires {target}, but there is no such entity"));
                return Err(fault.inside(&field.name).of(&component.name));
            }
        }
        Ok(())
    }

    /// Checks a bundle's drafts, and returns their components together with those that the entity has, ascending.
    fn components_with(&self, index: Option<u32>, drafts: &[Draft]) -> Result<SmallVec<[ComponentId; 16]>> {
        let mut components = SmallVec::<[ComponentId; 16]>::new();
        for draft in drafts {
            self.check_targets(draft)?;
            self.check_write(index, draft)?;
            crate::error::require(!components.contains(&draft.component), || {
                format!("`{}` is given twice", self.store.schema[draft.component].name)
            })?;
            components.push(draft.component);
        }
        components.extend_from_slice(index.map_or(&[], |index| &self.store.layout(index).components));
        components.sort_unstable();
        components.dedup();
        Ok(components)
    }

    /// Writes the drafts of an entity whose set of components has just changed.
    fn fill(&mut self, index: u32, drafts: &mut [Draft]) {
        for draft in drafts {
            let at = self.store.layout(index).find(draft.component).expect("the layout was made for the drafts");
            self.store.write(index, at, draft);
            self.feeds.note(self.store.entity(index), draft.component);
        }
        self.retie(index);
        self.refile(index);
    }

    fn refuse_parent(mut components: impl Iterator<Item = ComponentId>) -> Result<()> {
        crate::error::require(!components.any(|id| id == ComponentId::PARENT), || {
            "`Parent` is written by set_parent, order_children and detach".into()
        })
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Result<Entity> {
        self.with_drafts(|world, drafts| {
            let drafts = Draft::all(&world.store.schema, bundle, drafts)?;
            Self::refuse_parent(drafts.iter().map(|draft| draft.component))?;
            let entity = world.store.spawn(&world.components_with(None, drafts)?)?;
            if world.policies.len() == entity.index() {
                world.policies.push(Policy::default());
            }
            world.fill(entity.index, drafts);
            Ok(entity)
        })
    }

    /// Only the hierarchy's own code may pass `parent_too`.
    pub fn insert(&mut self, entity: Entity, bundle: impl Bundle, parent_too: bool) -> Result<()> {
        let index = self.store.living(entity)?;
        self.with_drafts(|world, drafts| {
            let drafts = Draft::all(&world.store.schema, bundle, drafts)?;
            Self::refuse_parent(drafts.iter().map(|draft| draft.component).filter(|_| !parent_too))?;
            let components = world.components_with(Some(index), drafts)?;
            if components.len() > world.store.layout(index).components.len() {
                world.store.reshape(index, &components)?;
                world.fill(index, drafts);
                return Ok(());
            }
            drafts.iter_mut().try_for_each(|draft| world.overwrite(entity, draft))
        })
    }

    /// Returns whether the entity had the component.
    pub fn remove(&mut self, entity: Entity, component: ComponentId, parent_too: bool) -> Result<bool> {
        let index = self.store.living(entity)?;
        Self::refuse_parent([component].into_iter().filter(|_| !parent_too))?;
        let had = &self.store.layout(index).components;
        let components: SmallVec<[_; 16]> = had.iter().copied().filter(|&id| id != component).collect();
        if components.len() == had.len() {
            return Ok(false);
        }
        self.check_removal(index, component)?;
        self.store.reshape(index, &components)?;
        self.feeds.note(entity, component);
        self.fill(index, &mut []);
        Ok(true)
    }

    fn overwrite(&mut self, entity: Entity, draft: &mut Draft) -> Result<()> {
        let at = self.offsets(entity, draft.component)?;
        self.check_targets(draft)?;
        self.check_write(Some(entity.index), draft)?;
        self.feeds.note(entity, draft.component);
        let plans = &self.store.schema[draft.component].plans;
        let reties = draft.packed.iter().any(|packed| plans[packed.0].has_required);
        self.store.write(entity.index, at, draft);
        if self.store.layout(entity.index).position.as_ref().is_some_and(|position| position.0 == draft.component) {
            self.grid.shift(entity.index, self.position(entity.index).expect("its layout has one"));
        }
        if reties {
            self.retie(entity.index);
        }
        Ok(())
    }

    /// Finishes the first draft, and overwrites a component with it.
    fn overwrite_first(&mut self, entity: Entity) -> Result<()> {
        if let Some(soon) = self.store.soon_written() {
            self.store.prefetch_slot(soon);
            self.grid.prefetch(soon);
        }
        let Self { drafts, store, grid, config, feeds, claims, .. } = self;
        let draft = &mut drafts[0];
        let (component, len) = (&store.schema[draft.component], draft.len);
        if draft.packed.is_empty() && len > 0 && !claims.may_cover(draft.component) {
            if component.linear.is_empty()
                || Linear::quantise(&component.linear, &draft.numbers[..len], &mut draft.lanes) == 0
            {
                draft.finish(component)?;
            }
            let world = (store, grid, config.up);
            if overwrite_run(world, (draft.component, len), &[entity], &draft.numbers, &draft.lanes) == 1 {
                feeds.note(entity, draft.component);
                return Ok(());
            }
        }
        self.overwrite_first_in_full(entity)
    }

    /// The same for any component. It finds the words for whatever is wrong.
    #[inline(never)]
    pub(super) fn overwrite_first_in_full(&mut self, entity: Entity) -> Result<()> {
        self.with_drafts(|world, drafts| {
            let draft = &mut drafts[0];
            draft.finish(&world.store.schema[draft.component])?;
            world.overwrite(entity, draft)
        })
    }

    #[inline(always)]
    fn offsets(&self, entity: Entity, component: ComponentId) -> Result<Offsets> {
        let found = self.store.layout(self.store.living(entity)?).find(component);
        found.ok_or_else(|| Error::NoComponent(entity, self.store.schema[component].name.to_string()))
    }

    #[inline]
    pub fn set<T: Component>(&mut self, entity: Entity, value: &T) -> Result<()> {
        self.drafts[0].typed(&self.store.schema, value)?;
        self.overwrite_first(entity)
    }

    pub fn set_field(&mut self, entity: Entity, id: FieldId, value: Value) -> Result<()> {
        Self::refuse_parent([id.component].into_iter())?;
        self.with_drafts(|world, drafts| {
            let (component, draft, field) =
                (world.store.schema.checked(id.component)?, &mut drafts[0], usize::from(id.index));
            let name = component.fields.get(field).ok_or_else(|| Error::Undeclared(format!("field {field}")))?.name();
            let (at, len) = (world.offsets(entity, id.component)?, component.plan.0.len());
            draft.begin(component);
            draft.numbers[..len].copy_from_slice(&world.store.row(entity.index).numbers()[at.lane..][..len]);
            draft.put(component, field, value).map_err(|fault| fault.inside(name).of(&component.name))
        })?;
        self.overwrite_first(entity)
    }
}
