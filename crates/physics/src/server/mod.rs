//! The server's side: what it keeps from tick to tick, and the order of one update.
//!
//! The [`Scene`] follows what is written and lists each change. Every other part works from that list, and from its own
//! list of what is awake, so nothing at rest costs any time.

mod driving;
mod dynamics;
mod query;
pub(crate) mod ray;
pub(crate) mod scene;
mod shot;
mod sight;
mod sketch;
mod triggers;

use std::sync::{Arc, Mutex, PoisonError};

use worldcast::glam::DVec3;
use worldcast::systems::{Claim, Feed};
use worldcast::{Component, Entity, Error, Relevancy, Result, Server};
use worldcast_systems::bodies::{self, OnPlatform};

use self::driving::Driving;
use self::dynamics::Dynamics;
pub use self::query::{Filter, Hit, Overlap, Queried, overlap, raycast, sweep};
use self::scene::{Scene, Writer};
pub use self::shot::{Shot, shoot};
use self::sight::Sight;
use self::triggers::Triggers;
use crate::level::LevelGeometry;
use crate::movers::{Controlled, MAX_SPEED, Mover, Surroundings};
use crate::navigation::{Baker, Crowd};
use crate::{AgentStatus, Car, Character, Controls, Level, RigidBody};

static DERIVED: Claim = Claim::on(
    &[LevelGeometry::NAME, Controlled::NAME, Surroundings::NAME, OnPlatform::NAME],
    "the physics keep it, for clients to predict with",
);
static GEOMETRY: Claim = Claim { life: true, audience: true, ..Claim::on(&[], "it tells clients of the level") };

/// Something that has happened in an [`update`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// An entity's shape has begun to overlap a trigger.
    #[non_exhaustive]
    Entered {
        /// The entity whose collider is a trigger.
        trigger: Entity,
        /// What has entered it.
        entity: Entity,
    },
    /// It has ceased to. Either of the two may have despawned.
    #[non_exhaustive]
    Left {
        /// The entity whose collider is a trigger.
        trigger: Entity,
        /// What has left it.
        entity: Entity,
    },
    /// A character, a car or a rigid body has fallen to 50 below the lowest point of the level.
    Fell(Entity),
    /// An agent has stopped, as `Arrived` or as `Unreachable`.
    Stopped(Entity, AgentStatus),
    /// A level's first navmesh is there.
    NavmeshReady,
}

/// What the parts have to tell the game.
#[derive(Default)]
pub(crate) struct Outcome {
    pub events: Vec<Event>,
    /// The entities whose `Transform` has been written.
    pub moved: Vec<Entity>,
    fault: Option<Error>,
}

impl Outcome {
    /// Keeps the first error for the end of the update, which goes on.
    pub fn note(&mut self, result: Result<()>) {
        self.fault = self.fault.take().or(result.err());
    }
}

pub(crate) struct Physics {
    pub scene: Scene,
    pub baker: Baker,
    pub crowd: Crowd,
    driving: Driving,
    dynamics: Dynamics,
    triggers: Triggers,
    sight: Sight,
    /// The entity with the [`LevelGeometry`].
    geometry: Option<Entity>,
    events: Vec<Event>,
}

impl Physics {
    /// Runs `job` on the server's physics, which it starts if there are none yet.
    pub fn with<T>(server: &mut Server, job: impl FnOnce(&mut Self, &mut Server) -> Result<T>) -> Result<T> {
        let shared = server.system_state().map_or_else(|| Self::start(server), Ok)?;
        job(&mut shared.lock().unwrap_or_else(PoisonError::into_inner), server)
    }

    /// Runs `job` on the server's physics, if they have started.
    pub fn read<T>(server: &Server, job: impl FnOnce(&mut Self) -> T) -> Option<T> {
        Some(job(&mut server.system_state::<Self>()?.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn start(server: &mut Server) -> Result<Arc<Mutex<Self>>> {
        if server.schema().component(LevelGeometry::NAME).is_none() {
            return Err(Error::Invalid(
                "the schema has no physics: pass its builder through `physics::declare`".into(),
            ));
        }
        server.claim_all(None, &DERIVED);
        server.add_system_state(sketch::SKETCHER);
        server.look_before_each_tick(Self::look);
        bodies::prepare(server);
        let physics = Self {
            scene: Scene::new(server),
            baker: Baker::default(),
            crowd: Crowd::default(),
            driving: Driving::new(server),
            dynamics: Dynamics::default(),
            triggers: Triggers::default(),
            sight: Sight::new(server),
            geometry: None,
            events: Vec::new(),
        };
        Ok(server.add_system_state(physics))
    }

    fn look(server: &mut Server) {
        _ = Self::with(server, |physics, server| {
            physics.scene.sync(server, Writer::Game);
            physics.sight.update(server, &physics.scene);
            Ok(())
        });
    }

    fn publish_geometry(&mut self, server: &mut Server) -> Result<()> {
        let geometry = LevelGeometry::new(self.scene.level(), self.scene.meshes(), self.scene.frame.z_up);
        self.driving.set_geometry(geometry.checksum);
        server.as_system(|server| match self.geometry {
            Some(entity) => server.set(entity, geometry),
            None => {
                let entity = *self.geometry.insert(server.spawn(geometry)?);
                server.claim(entity, &GEOMETRY)
            }
        })
    }

    /// Tells every part what has been written since this was last done.
    fn follow_changes(&mut self, server: &mut Server, writer: Writer, outcome: &mut Outcome) {
        self.scene.sync(server, writer);
        for change in self.scene.take_changes() {
            let scene = &self.scene;
            outcome.note(self.driving.notice(server, scene, &change));
            self.crowd.notice(server, scene, &change);
            outcome.note(self.dynamics.notice(server, scene, &change));
            self.baker.notice(server, scene, &change);
            self.triggers.notice(scene, &change);
            self.sight.notice(server, scene, &change);
            outcome.events.extend(change.has_fallen.then_some(Event::Fell(change.entity)));
        }
        outcome.note(self.scene.take_fault());
    }

    fn update(&mut self, server: &mut Server) -> Result<()> {
        let mut outcome = Outcome::default();
        self.follow_changes(server, Writer::Game, &mut outcome);
        self.baker.update(server, &self.scene, self.crowd.has_agents(), &mut outcome);
        self.driving.update(server, &self.scene, &mut self.dynamics, &mut outcome);
        self.crowd.update(server, &self.scene, self.baker.mesh(), &mut outcome);
        self.dynamics.update(server, &self.scene, &mut outcome);
        let carried = bodies::carry_along(server, &outcome.moved);
        outcome.note(carried);
        self.follow_changes(server, Writer::Physics, &mut outcome);
        self.triggers.update(&self.scene, &mut outcome);
        self.scene.age_trails(server);
        self.events = outcome.events;
        outcome.fault.map_or(Ok(()), Err)
    }
}

/// Starts a feed of those of these components that the schema has.
fn feed(server: &mut Server, components: &[&str]) -> Feed {
    let ids: Vec<_> = components.iter().filter_map(|name| Some(server.schema().component(name)?.id())).collect();
    server.feed(&ids)
}

/// The whole ticks that cover a time.
pub(crate) fn ticks(server: &Server, seconds: f64) -> u64 {
    (seconds * server.tick_rate() - 1e-6).ceil().max(1.0) as u64
}

/// Starts a server's physics, so that it can be queried. [`set_level`] and [`update`] do so too.
pub fn prepare(server: &mut Server) -> Result<()> {
    Physics::with(server, |_, _| Ok(()))
}

/// Moves every character, car, agent and rigid body by one tick. Call it before
/// each [`Server::tick`], after `bodies::update`, and then read the [`events`]. What is at rest costs it nothing.
///
/// An entity that cannot work, such as a rigid body with no collider, is left alone. The first such fault is returned
/// once everything else has been updated.
pub fn update(server: &mut Server) -> Result<()> {
    Physics::with(server, |physics, server| server.as_system(|server| physics.update(server)))
}

/// What has happened in the last [`update`].
pub fn events(server: &Server) -> Vec<Event> {
    Physics::read(server, |physics| physics.events.clone()).unwrap_or_default()
}

/// Gives a zone its level, in place of any that it had, and tells clients which files that is made of.
pub fn set_level(server: &mut Server, level: Level) -> Result<()> {
    Physics::with(server, |physics, server| {
        physics.scene.set_level(level);
        physics.baker.start_afresh();
        physics.dynamics.replace_level(&physics.scene);
        physics.sight.recheck_all(server);
        physics.publish_geometry(server)
    })
}

/// The zone's level, if it has one.
pub fn level(server: &Server) -> Option<Level> {
    Physics::read(server, |physics| physics.scene.level().cloned())?
}

/// Lets [colliders](crate::Collider::mesh) name these meshes by their paths. Clients that predict will read their files too.
pub fn add_meshes(server: &mut Server, meshes: impl IntoIterator<Item = Level>) -> Result<()> {
    Physics::with(server, |physics, server| {
        let added = meshes.into_iter().try_for_each(|mesh| physics.scene.add_mesh(mesh));
        if physics.scene.meshes().next().is_some() { physics.publish_geometry(server).and(added) } else { added }
    })
}

/// Has a character or a car follow these controls in every tick, until it is given others or `None`. It is for those
/// that no player controls.
pub fn steer(server: &mut Server, entity: Entity, controls: impl Into<Option<Controls>>) -> Result<()> {
    let controls = controls.into();
    let is_sound = |it: Controls| it.forward.abs() <= 1.0 && it.right.abs() <= 1.0 && (it.yaw + it.pitch).is_finite();
    if !controls.is_none_or(is_sound) {
        return Err(Error::Invalid("`forward` and `right` must be from -1 to 1, and the angles finite".into()));
    } else if server.get::<Character>(entity).is_none() && server.get::<Car>(entity).is_none() {
        return Err(lacking(server, entity, "a `Character` or a `Car`"));
    }
    Physics::with(server, |physics, _| {
        physics.driving.steer(entity, controls);
        Ok(())
    })
}

/// Adds `velocity` to that of a character, a car or a rigid body. With `at`, a point in the world, a rigid body is
/// struck there, and spins.
pub fn shove(server: &mut Server, entity: Entity, velocity: impl Into<DVec3>, at: Option<DVec3>) -> Result<()> {
    fn add<M: Mover>(server: &mut Server, entity: Entity, velocity: DVec3) -> Option<Result<()>> {
        let mut mover: M = server.get(entity)?;
        *mover.velocity() = (*mover.velocity() + velocity).clamp(DVec3::splat(-MAX_SPEED), DVec3::splat(MAX_SPEED));
        Some(server.set(entity, mover))
    }
    let velocity = velocity.into();
    if !velocity.is_finite() || at.is_some_and(|at| !at.is_finite()) {
        return Err(Error::Invalid("a shove must be finite".into()));
    } else if server.get::<RigidBody>(entity).is_some() {
        return Physics::with(server, |physics, _| {
            let frame = physics.scene.frame;
            physics.dynamics.shove(entity, frame.import(velocity), at.map(|at| frame.import(at)));
            Ok(())
        });
    }
    let shoved = add::<Character>(server, entity, velocity).or_else(|| add::<Car>(server, entity, velocity));
    shoved.unwrap_or_else(|| Err(lacking(server, entity, "a `Character`, a `Car` or a `RigidBody`")))
}

fn lacking(server: &Server, entity: Entity, what: &str) -> Error {
    if server.contains(entity) {
        Error::Invalid(format!("{entity} needs {what} for that"))
    } else {
        Error::NoEntity(entity)
    }
}

/// The rule for an entity that is sent only to its owner, and to clients that can see it or soon could. It leaves them
/// as revoked. Combine it as any other rule: `in_sight().or(Relevancy::group("red"))` shows it to its team through walls.
pub fn in_sight() -> Relevancy {
    Relevancy::in_sight()
}
