//! Making, writing and reading entities, and their hierarchy.

use super::Server;
use crate::schema::{FieldReader, packed};
use crate::{Bundle, Component, ComponentId, Data, Entity, Error, FieldId, LeaveReason, OnDespawn, Result, Up, Value};

/// Entities.
///
/// A write is checked whole: if a value is NaN, out of range or too large, the error names the field and the old
/// value stays. A write that quantises to the old value is no change. Reads give values as they were written.
impl Server {
    /// Makes an entity with these components.
    pub fn spawn(&mut self, components: impl Bundle) -> Result<Entity> {
        self.world.spawn(components)
    }

    /// Ends an entity. Clients get its final state and calls first. What requires it follows its [`OnDespawn`].
    pub fn despawn(&mut self, entity: Entity) -> Result<()> {
        self.world.check_end(entity)?;
        self.world.end(entity, LeaveReason::Despawned)
    }

    /// Like [`despawn`](Self::despawn), but the clients that hold the entity keep a copy of their own.
    pub fn tear_off(&mut self, entity: Entity) -> Result<()> {
        self.world.check_end(entity)?;
        self.world.end(entity, LeaveReason::TornOff)
    }

    /// Adds components, or overwrites those that the entity has.
    pub fn insert(&mut self, entity: Entity, components: impl Bundle) -> Result<()> {
        self.world.insert(entity, components, false)
    }

    /// Removes a component, and returns whether the entity had it.
    pub fn remove<T: Component>(&mut self, entity: Entity) -> Result<bool> {
        self.remove_id(entity, self.schema().declared::<T>()?.id)
    }

    /// The same by id.
    pub fn remove_id(&mut self, entity: Entity, component: ComponentId) -> Result<bool> {
        self.world.remove(entity, component, false)
    }

    /// Overwrites a component that the entity has.
    #[inline]
    pub fn set<T: Component>(&mut self, entity: Entity, component: T) -> Result<()> {
        self.world.set(entity, &component)
    }

    /// [Sets](Self::set) one component of many entities, with less work for each. It stops at the first write
    /// that is refused; those before it stand, and up to 31 after it are taken from `writes` and dropped.
    pub fn set_all<T: Component>(&mut self, writes: impl IntoIterator<Item = (Entity, T)>) -> Result<()> {
        self.world.set_all(writes.into_iter())
    }

    /// Reads a component, lets `change` edit it, and writes it back.
    pub fn update<T: Component>(&mut self, entity: Entity, change: impl FnOnce(&mut T)) -> Result<()> {
        self.world.store.living(entity).and(self.schema().declared::<T>())?;
        let mut component = self.get::<T>(entity).ok_or_else(|| Error::NoComponent(entity, T::NAME.into()))?;
        change(&mut component);
        self.set(entity, component)
    }

    /// Overwrites one field.
    pub fn set_field(&mut self, entity: Entity, field: FieldId, value: impl Into<Value>) -> Result<()> {
        self.world.set_field(entity, field, value.into())
    }

    /// Whether the entity is alive.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.world.store.is_alive(entity)
    }

    /// A component of a living entity.
    #[inline]
    pub fn get<T: Component>(&self, entity: Entity) -> Option<T> {
        if self.contains(entity) { self.last(entity) } else { None }
    }

    /// The same, also for an entity whose leave is among the [changes](Self::changes).
    pub fn last<T: Component>(&self, entity: Entity) -> Option<T> {
        let component = self.schema().component(T::NAME)?;
        let at = self.world.store.layouts[self.world.store.find(entity)?.layout].find(component.id)?;
        let numbers = &self.world.store.row(entity.index).numbers()[at.lane..];
        T::read(&FieldReader { component, numbers, access: None, packed: &|field| self.read(entity.index, field) })
    }

    fn read(&self, index: u32, field: FieldId) -> Option<Value> {
        let mut value = self.world.store.read(index, field)?;
        if self.schema()[field.component].plans[usize::from(field.index)].has_refs {
            self.drop_absent(index, field, &mut value, &|target| self.contains(target));
        }
        Some(value)
    }

    /// Takes the entities that have despawned out of a copy of a field.
    pub(super) fn drop_absent(&self, index: u32, field: FieldId, value: &mut Value, exists: &dyn Fn(Entity) -> bool) {
        if self.world.has_despawned_targets(index) {
            packed::detach(&self.schema()[field].ty, value, &exists);
        }
        value.mask(&exists);
    }

    /// One field. A reference to an entity that has despawned reads as absent.
    pub fn field(&self, entity: Entity, field: FieldId) -> Option<Value> {
        self.read(self.world.store.living(entity).ok()?, field)
    }

    /// A component, as a [`Value::Struct`].
    pub fn value(&self, entity: Entity, component: ComponentId) -> Option<Value> {
        let declared = self.components(entity).contains(&component).then(|| &self.schema()[component])?;
        Some(declared.value(|field| self.field(entity, field)))
    }

    /// The components that the entity has.
    pub fn components(&self, entity: Entity) -> &[ComponentId] {
        self.world.store.living(entity).map_or(&[], |index| &self.world.store.layout(index).components)
    }

    /// Every living entity, in no particular order.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.world.store.entities(|_| true)
    }

    /// Every living entity with this component, in no particular order. It reads none of them.
    pub fn entities_with(&self, component: ComponentId) -> impl Iterator<Item = Entity> {
        self.world.store.entities(move |layout| layout.find(component).is_some())
    }

    /// Every living entity with a `T`, in no particular order.
    pub fn iter<T: Component>(&self) -> impl Iterator<Item = (Entity, T)> {
        let id = self.schema().component(T::NAME).map(|component| component.id);
        id.into_iter().flat_map(|id| self.entities_with(id)).filter_map(|entity| Some((entity, self.get(entity)?)))
    }

    /// How many entities are alive.
    pub fn entity_count(&self) -> usize {
        self.world.store.len()
    }

    /// A living entity's position, if it has such a field. A 2D one lies on the ground.
    #[inline]
    pub fn position(&self, entity: Entity) -> Option<glam::Vec3> {
        let [x, y, height] = self.world.grid.position(self.world.store.living(entity).ok()?)?;
        Some(if self.up() == Up::Y { [x, height, y] } else { [x, y, height] }.into())
    }

    /// The axis that points up.
    pub fn up(&self) -> Up {
        self.world.config.up
    }

    /// The entities whose position is within `radius` of the vector `centre`, in no particular order.
    /// It sees writes at once, and searches only as far as it is iterated.
    pub fn within(&self, centre: impl Data, radius: f32) -> impl Iterator<Item = Entity> {
        let centre = self.world.config.up.point_of(&centre.to_value()).filter(|_| radius >= 0.0);
        let indices = centre.into_iter().flat_map(move |centre| self.world.grid.within(centre, radius));
        indices.map(|index| self.world.store.entity(index))
    }
}

/// The hierarchy. A client never holds a child without its parent.
impl Server {
    /// Makes `child` the last of `parent`'s children, unless it is one already. Cycles are refused.
    pub fn set_parent(&mut self, child: Entity, parent: Entity, on_despawn: OnDespawn) -> Result<()> {
        self.world.set_parent(child, parent, on_despawn)
    }

    /// Takes the entity from its parent, and returns whether it had one.
    pub fn detach(&mut self, child: Entity) -> Result<bool> {
        self.world.detach(child)
    }

    /// Puts these children first, in this order. Any others follow as they were.
    pub fn order_children(&mut self, parent: Entity, first: &[Entity]) -> Result<()> {
        self.world.order_children(parent, first)
    }

    /// The entity's parent.
    pub fn parent(&self, entity: Entity) -> Option<Entity> {
        Some(self.world.parent(self.world.store.living(entity).ok()?)?.0)
    }

    /// The entity's children, in order.
    pub fn children(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let children = self.world.store.living(entity).into_iter().flat_map(|index| self.world.children(index));
        children.map(|index| self.world.store.entity(index))
    }
}
