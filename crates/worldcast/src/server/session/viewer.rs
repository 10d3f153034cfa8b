//! Who a client is and where it looks from, as far as that decides what it is sent.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::interest::Rule;
use crate::schema::{Access, EVERYONE, FIRST_GROUP, OTHERS, OWNER};
use crate::server::world::World;
use crate::{ClientId, Entity, Tick};

pub(crate) struct Viewer {
    id: ClientId,
    /// Whether it is sent every entity, whatever the rules say.
    sees_all: bool,
    groups: FxHashSet<Arc<str>>,
    /// The entities for which [`Rule::InSight`] holds.
    in_sight: Option<Box<FxHashSet<Entity>>>,
}

impl Viewer {
    pub fn new(id: ClientId) -> Self {
        Self { id, sees_all: false, groups: FxHashSet::default(), in_sight: None }
    }

    #[inline]
    pub fn id(&self) -> ClientId {
        self.id
    }

    pub fn sees_all(&self) -> bool {
        self.sees_all
    }

    pub fn see_all(&mut self) {
        self.sees_all = true;
    }

    pub fn groups(&self) -> &FxHashSet<Arc<str>> {
        &self.groups
    }

    /// Joins or leaves a group, and returns whether that changed anything.
    pub fn set_member(&mut self, group: &str, is_member: bool) -> bool {
        if is_member { self.groups.insert(group.into()) } else { self.groups.remove(group) }
    }

    /// Returns whether that changed anything.
    pub fn set_in_sight(&mut self, entity: Entity, is_in_sight: bool) -> bool {
        let seen = self.in_sight.get_or_insert_default();
        if is_in_sight { seen.insert(entity) } else { seen.remove(&entity) }
    }

    #[inline]
    pub fn owns(&self, world: &World, index: u32) -> bool {
        world.policy(index).owner() == Some(self.id)
    }

    /// The audiences of the entity that the client is in.
    #[inline]
    pub fn access(&self, world: &World, index: u32) -> Access {
        let bindings = || world.policy(index).ties.as_ref().map_or(&[][..], |ties| &ties.bindings);
        self.access_with(world, if self.owns(world, index) { OWNER } else { OTHERS }, bindings)
    }

    /// The client's audiences for an entity that it does not own, and that binds none to another group.
    pub fn usual_access(&self, world: &World) -> Access {
        self.access_with(world, OTHERS, || &[])
    }

    #[inline]
    fn access_with<'a>(&self, world: &World, own: Access, bindings: impl Fn() -> &'a [(Access, Arc<str>)]) -> Access {
        if self.sees_all {
            return (1 << (FIRST_GROUP as usize + world.store.schema.audiences().len())) - 1;
        }
        let audiences = (FIRST_GROUP..).zip(world.store.schema.audiences()).filter(|_| !self.groups.is_empty());
        audiences.fold(EVERYONE | own, |access, (bit, name)| {
            let bound = bindings().iter().find(|binding| binding.0 == 1 << bit);
            access | Access::from(self.groups.contains(bound.map_or(name, |binding| &binding.1))) << bit
        })
    }

    /// The last tick that changed what the client is sent of the entity, bulk fields aside.
    #[inline]
    pub fn changed_at(&self, world: &World, index: u32) -> Tick {
        let (store, access) = (&world.store, self.access(world, index));
        let fields = store.layout(index).fields.iter().zip(store.row(index).stamps());
        let sent = fields.filter(|(field, _)| field.audience & access != 0 && !field.bulk);
        sent.fold(store.slot(index).reshaped, |newest, (_, &stamp)| newest.max(stamp))
    }

    /// Evaluates the entity's rule. `spatial` decides the parts that depend on where things are.
    #[inline]
    pub fn rule_holds(&self, world: &World, index: u32, spatial: impl Fn(&Rule) -> bool) -> bool {
        let is_in_sight = || self.in_sight.as_ref().is_some_and(|seen| seen.contains(&world.store.entity(index)));
        self.rule_holds_by(world, index, |leaf| if *leaf == Rule::InSight { is_in_sight() } else { spatial(leaf) })
    }

    /// Whether the entity's rule would hold, were it in range and in sight.
    pub fn is_in_audience_but_for_sight(&self, world: &World, index: u32) -> bool {
        self.rule_holds_by(world, index, |_| true)
    }

    #[inline]
    fn rule_holds_by(&self, world: &World, index: u32, spatial: impl Fn(&Rule) -> bool) -> bool {
        self.sees_all
            || world.relevancy(index).rule.holds(&|leaf| match world.resolve(index, leaf) {
                Rule::Always => true,
                Rule::Owner => self.owns(world, index),
                Rule::Group(name) => self.groups.contains(name),
                Rule::Clients(clients) => clients.binary_search(&self.id).is_ok(),
                leaf => spatial(leaf),
            })
    }

    /// Whether the entity's rule would hold, were it in range.
    pub fn is_in_audience(&self, world: &World, index: u32) -> bool {
        self.rule_holds(world, index, |_| true)
    }

    /// The entity's distance from the nearest viewpoint, and that viewpoint's radius.
    #[inline]
    pub fn distance(&self, world: &World, index: u32) -> Option<(f32, f32)> {
        let distances = world.watches(self.id.index()).filter_map(|watch| world.grid.distance(watch, index));
        distances.min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The [distance](Self::distance) by which an entity is ranked. What the client owns is at zero.
    #[inline]
    pub fn rank_distance(&self, world: &World, index: u32) -> Option<(f32, f32)> {
        if self.owns(world, index) { Some((0.0, 1.0)) } else { self.distance(world, index) }
    }

    /// How fast an entity's priority grows while it waits: 1 at the viewpoint, and an eighth at the view's edge.
    pub fn weight(&self, world: &World, index: u32) -> f32 {
        let reach = self.rank_distance(world, index).map_or(0.0, |(distance, radius)| (distance / radius).min(1.0));
        world.policy(index).priority / (1.0 + 7.0 * reach)
    }
}
