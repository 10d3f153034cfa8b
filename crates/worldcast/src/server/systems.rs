//! What the systems, the physics and the scripts build on. It changes with them, and is not for games.

use std::any::Any;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::Server;
use super::world::Gate;
pub use super::world::{Claim, Feed};
use crate::interest::Source;
pub use crate::interest::{Exit, Rule};
use crate::schema::FIRST_GROUP;
use crate::{ClientId, ComponentId, Entity, FieldId, Relevancy, Result, Tick};

/// What one system keeps in a server.
pub(super) type SystemState = Arc<dyn Any + Send + Sync + RefUnwindSafe>;

/// A place that a client sees from.
#[derive(Debug, Clone, Copy)]
pub struct Eye {
    /// The entity that it follows, if any.
    pub entity: Option<Entity>,
    /// Where it is.
    pub position: glam::Vec3,
    /// How far away the farthest thing in view can be.
    pub range: f32,
}

/// What the game has set on an entity, beside its components, its parent and its owner.
#[derive(Debug, Clone, Default, PartialEq)]
#[allow(missing_docs, reason = "each is as in `Relevancy`, or as in the server's method of that name")]
pub struct EntitySettings {
    pub rule: Rule,
    pub exit: Exit,
    pub linger: Option<Duration>,
    pub keep: bool,
    pub is_hidden: bool,
    pub audiences: Vec<(String, String)>,
    pub priority: Option<f32>,
    pub send_rate: Option<f64>,
    pub outlives_parent: bool,
}

impl EntitySettings {
    /// Its rule, with the ways in which the entity leaves a view.
    pub fn relevancy(&self) -> Relevancy {
        Relevancy { rule: self.rule.clone(), exit: self.exit, linger: self.linger, keep: self.keep }
    }
}

#[doc(hidden)]
impl Server {
    /// The state of this type that has been [added](Self::add_system_state).
    pub fn system_state<T: Any + Send>(&self) -> Option<Arc<Mutex<T>>> {
        let state = self.system_states.iter().find(|state| (&***state as &dyn Any).is::<Mutex<T>>())?;
        (state.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// Keeps a system's state for as long as the server lasts.
    pub fn add_system_state<T: Any + Send>(&mut self, state: T) -> Arc<Mutex<T>> {
        let state = Arc::new(Mutex::new(state));
        self.system_states.push(state.clone());
        state
    }

    /// Starts a list of the entities on which one of these components is written, inserted or removed, or that despawn
    /// with one. It begins with those that have one now.
    pub fn feed(&mut self, components: &[ComponentId]) -> Feed {
        let has_one = |layout: &crate::schema::Layout| components.iter().any(|&id| layout.find(id).is_some());
        self.world.feeds.add(components, self.world.store.entities(has_one))
    }

    /// Has a feed also list every entity whose owner or rule is set.
    pub fn feed_audiences(&mut self, feed: Feed) {
        self.world.feeds.follow_audiences(feed);
    }

    /// Starts a list of the entities on which anything is written or [set](EntitySettings), or that despawn.
    pub fn feed_everything(&mut self) -> Feed {
        let all: Vec<_> = self.schema().components().iter().map(|component| component.id()).collect();
        let feed = self.world.feeds.add(&all, std::iter::empty());
        self.world.feeds.follow_settings(feed);
        feed
    }

    /// A living entity's settings.
    pub fn settings(&self, entity: Entity) -> Result<EntitySettings> {
        let index = self.world.store.living(entity)?;
        let (policy, Relevancy { rule, exit, linger, keep }) =
            (self.world.policy(index), self.world.relevancy(index).clone());
        let ties = policy.ties.as_deref();
        let audience = |(bit, group): &(crate::schema::Access, Arc<str>)| {
            (
                self.schema().audiences()[bit.trailing_zeros() as usize - FIRST_GROUP as usize].to_string(),
                group.to_string(),
            )
        };
        Ok(EntitySettings {
            rule,
            exit,
            linger,
            keep,
            is_hidden: ties.and_then(|ties| ties.parked_gate).unwrap_or(policy.gate) != Gate::Shown,
            audiences: ties.into_iter().flat_map(|ties| &ties.bindings).map(audience).collect(),
            priority: Some(policy.priority).filter(|&priority| priority != 1.0),
            send_rate: (policy.period > 1).then(|| self.tick_rate() / f64::from(policy.period)),
            outlives_parent: ties.is_some_and(|ties| ties.outlives_parent),
        })
    }

    /// Whether a system keeps this component of the entity to itself.
    pub fn is_claimed(&self, entity: Entity, component: ComponentId) -> bool {
        self.world.store.living(entity).is_ok_and(|index| self.world.is_claimed(index, component))
    }

    /// Empties a feed. Each entity is there once, in the order of the first writes.
    pub fn take_written(&self, feed: Feed) -> Vec<Entity> {
        self.world.feeds.take(feed)
    }

    /// How many ticks back a rewind can read, which is 0 unless the server keeps history.
    pub fn history_ticks(&self) -> Tick {
        self.world.rewind_ticks
    }

    /// How many entities have despawned so far.
    pub fn despawn_count(&self) -> u64 {
        self.world.store.despawn_count()
    }

    /// For a field that is no row of numbers, a number that each write changes and that no other field has.
    pub fn field_version(&self, entity: Entity, field: FieldId) -> Option<u64> {
        let (store, index) = (&self.world.store, self.world.store.living(entity).ok()?);
        Some(store.row(index).stored()[store.layout(index).field(field)?.packed?].version)
    }

    /// Keeps part of one entity to a system, in place of any earlier claim on that entity alone.
    pub fn claim(&mut self, entity: Entity, claim: &'static Claim) -> Result<()> {
        let index = self.world.store.living(entity)?;
        self.world.claims.add_single(&self.world.store.schema, index, claim);
        Ok(())
    }

    /// Keeps part of every entity that has `marker` to a system, or of all entities if there is none.
    pub fn claim_all(&mut self, marker: Option<ComponentId>, claim: &'static Claim) {
        self.world.claims.add_general(&self.world.store.schema, marker, claim);
    }

    /// Runs a system's own writes, which no claim refuses. `job` must call none of the game's code.
    pub fn as_system<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> T {
        let was_lifted = std::mem::replace(&mut self.world.claims.is_lifted, true);
        let done = job(self);
        self.world.claims.is_lifted = was_lifted;
        done
    }

    /// Revokes an entity from everyone, or ends that. Whether the game has hidden or shown it holds again afterwards.
    pub fn suspend(&mut self, entity: Entity, is_suspended: bool) -> Result<()> {
        let index = self.world.store.living(entity)?;
        let (gate, parked) = (self.world.policy(index).gate, self.world.ties_mut(index).parked_gate.take());
        let own = parked.unwrap_or(gate);
        self.world.ties_mut(index).parked_gate = is_suspended.then_some(own);
        self.world.set_gate(index, if is_suspended { Gate::Revoked } else { own });
        Ok(())
    }

    /// Whether a living entity's rule asks for a [line of sight](Relevancy::in_sight).
    pub fn needs_sight(&self, entity: Entity) -> bool {
        self.world.store.living(entity).is_ok_and(|index| self.world.relevancy(index).needs_sight())
    }

    /// Has each tick begin with `look`, so that no write of the game's escapes its [lines of sight](Self::set_in_sight).
    pub fn look_before_each_tick(&mut self, look: fn(&mut Server)) {
        self.before_tick = Some(look);
    }

    /// Says whether a client has a line of sight to an entity. At first it has none. An entity that has ended stays as
    /// it was until this is called for it.
    pub fn set_in_sight(&mut self, client: ClientId, entity: Entity, is_in_sight: bool) {
        if let Some(session) = self.sessions.get_mut(client) {
            session.view_mut().set_in_sight(&self.world, entity, is_in_sight);
        }
    }

    /// A client's viewpoints as they are now. One that has no position is left out.
    pub fn eyes(&self, client: ClientId) -> impl Iterator<Item = Eye> {
        self.world.viewpoints_of(client.index()).filter_map(|viewpoint| {
            let (entity, position) = match &viewpoint.source {
                &Source::Entity(entity) => (Some(entity), self.position(entity)?),
                Source::Point(point) => (None, self.up().position(self.up().point_of(point)?)),
            };
            Some(Eye { entity, position, range: viewpoint.radius + viewpoint.margin })
        })
    }

    /// The parent that an entity had when it despawned, or that it has outlived, until the next tick at least.
    pub fn last_parent(&self, entity: Entity) -> Option<Entity> {
        self.world.store.find(entity)?;
        let outlived = || self.world.policy(entity.index).ties.as_ref()?.outlived;
        self.world.parent(entity.index).map(|parent| parent.0).or_else(outlived)
    }

    /// Whether every client may see the entity, were it in range.
    pub fn is_public(&self, entity: Entity) -> bool {
        let world = &self.world;
        let Ok(index) = world.store.living(entity) else { return false };
        let (mut queue, mut seen) = (vec![index], FxHashSet::default());
        while let Some(index) = queue.pop() {
            let (policy, relevancy) = (world.policy(index), world.relevancy(index));
            let is_open = (relevancy.rule)
                .holds(&|leaf| !matches!(leaf, Rule::Owner | Rule::Group(_) | Rule::Clients(_) | Rule::InSight));
            let is_barred = policy.ties.as_ref().is_some_and(|ties| !ties.barred.is_empty());
            if !is_open || is_barred || policy.gate != Gate::Shown || relevancy.exit == Exit::Revoke {
                return false;
            }
            let required = world.requires(index).iter().map(|requirement| requirement.target.index);
            queue.extend(required.filter(|&target| seen.insert(target)));
        }
        true
    }

    /// What a child's rule asks for besides its parent's being in view, and its own being in sight.
    pub fn rule_beyond_parent(&self, child: Entity) -> Result<Relevancy> {
        fn without_parent(rule: &Rule) -> Rule {
            match rule {
                Rule::Default | Rule::Parent | Rule::InSight => Rule::Always,
                Rule::Any(rules) => Rule::Any(rules.iter().map(without_parent).collect()),
                Rule::All(rules) => Rule::All(rules.iter().map(without_parent).collect()),
                leaf => leaf.clone(),
            }
        }
        let rule = without_parent(&self.world.relevancy(self.world.store.living(child)?).rule);
        Ok(Relevancy { rule, ..Relevancy::default() })
    }
}
