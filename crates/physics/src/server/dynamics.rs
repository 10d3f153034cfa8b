//! Rigid bodies, which Rapier simulates. It is given a copy of the scene once there is one, and steps only while
//! something in it is awake.

use std::collections::{BTreeMap, BTreeSet};

use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use rapier3d_f64::prelude as rapier;
use rapier3d_f64::prelude::{ColliderBuilder, RigidBodyBuilder, RigidBodyHandle, RigidBodyType, SharedShape};
use rustc_hash::FxHashMap;
use worldcast::glam::{DQuat, DVec3};
use worldcast::{Entity, Result, Server};
use worldcast_systems::bodies::Transform;

use super::Outcome;
use super::scene::{Change, Group, Role, Scene, Solid, Writer, refusal};
use crate::RigidBody;
use crate::collider::{Form, Layers};
use crate::frame::{from_parry, to_parry, to_parry_pose};
use crate::limits::MAX_HEAP;

/// The solver's substeps in a second, which keep a stack as stiff at any tick rate.
const SOLVER_RATE: f64 = 240.0;
/// The friction of all that is no rigid body. The lower of two counts, so a body has its own on it.
const GRIP: f64 = 10.0;
const MAX_SPEED: f64 = 400.0;
/// Scenery that goes faster than this has jumped, and sweeps nothing along.
const MAX_PUSHING_SPEED: f64 = 150.0;

/// A change to a body's velocity that waits for the next step, with y up.
enum Nudge {
    Shove {
        velocity: DVec3,
        at: Option<DVec3>,
    },
    /// A character leans on it, with so much force, until it goes this fast.
    Lean {
        direction: DVec3,
        speed: f64,
        force: f64,
    },
}

#[derive(Default)]
pub(super) struct Dynamics {
    simulation: Option<Box<Simulation>>,
    nudges: Vec<(Entity, Nudge)>,
}

#[derive(Default)]
struct Simulation {
    world: rapier::PhysicsWorld,
    level: Option<rapier::ColliderHandle>,
    /// Every solid of [`Group::Things`].
    things: FxHashMap<Entity, RigidBodyHandle>,
    /// Characters and agents, only once an awake body has come near them, since most never meet one.
    actors: BTreeMap<Entity, RigidBodyHandle>,
    /// The rigid bodies that were awake after the last step.
    awake: BTreeSet<Entity>,
    /// Whether anything has been written since.
    is_stirred: bool,
}

impl Dynamics {
    pub fn shove(&mut self, entity: Entity, velocity: DVec3, at: Option<DVec3>) {
        self.nudges.push((entity, Nudge::Shove { velocity: velocity.clamp_length_max(MAX_SPEED), at }));
    }

    pub fn lean_on(&mut self, entity: Entity, direction: DVec3, speed: f64, force: f64) {
        self.nudges.push((entity, Nudge::Lean { direction, speed, force }));
    }

    pub fn replace_level(&mut self, scene: &Scene) {
        if let Some(simulation) = &mut self.simulation {
            simulation.set_level(scene);
            simulation.world.wake_up_all(true);
        }
    }

    pub fn notice(&mut self, server: &Server, scene: &Scene, change: &Change) -> Result<()> {
        let solid = scene.solid(change.entity);
        match &mut self.simulation {
            Some(simulation) => simulation.notice(server, scene, change, solid),
            None if solid.is_some_and(|solid| solid.is_free(Role::RigidBody)) => {
                self.simulation.insert(Box::new(Simulation::new(server, scene))).notice(server, scene, change, solid)
            }
            None => Ok(()),
        }
    }

    pub fn update(&mut self, server: &mut Server, scene: &Scene, outcome: &mut Outcome) {
        let nudges = std::mem::take(&mut self.nudges);
        let Some(simulation) = &mut self.simulation else { return };
        nudges.into_iter().for_each(|(entity, nudge)| simulation.nudge(entity, nudge));
        if std::mem::take(&mut simulation.is_stirred) || simulation.world.islands.num_active_bodies() > 0 {
            simulation.follow_actors(scene);
            simulation.world.step();
            simulation.write_back(server, scene, outcome);
        }
    }
}

fn groups(layers: Layers) -> rapier::InteractionGroups {
    let [own, others] = [layers.bit(), !layers.ignores].map(rapier::Group::from_bits_retain);
    rapier::InteractionGroups::new(own, others, rapier::InteractionTestMode::And)
}

impl Simulation {
    fn new(server: &Server, scene: &Scene) -> Self {
        let mut simulation = Self::default();
        // Each body scales it by its own gravity.
        simulation.world.gravity = to_parry(DVec3::NEG_Y);
        let parameters = &mut simulation.world.integration_parameters;
        parameters.dt = 1.0 / server.tick_rate();
        parameters.num_solver_iterations = ((SOLVER_RATE * parameters.dt).round() as usize).clamp(2, 32);
        parameters.normalized_max_linear_velocity = MAX_SPEED;
        simulation.set_level(scene);
        let mut things: Vec<_> = scene
            .solids()
            .filter(|solid| solid.nature.group == Group::Things && !solid.is_free(Role::RigidBody))
            .collect();
        things.sort_unstable_by_key(|solid| solid.entity);
        things.into_iter().for_each(|solid| simulation.add(server, scene, solid, false));
        simulation
    }

    fn set_level(&mut self, scene: &Scene) {
        self.level.take().map(|old| self.world.remove_collider(old));
        let collider = |level: &crate::Level| {
            ColliderBuilder::new(SharedShape(level.mesh().clone()))
                .collision_groups(groups(Layers::LEVEL))
                .friction(GRIP)
        };
        self.level = scene.level().map(|level| self.world.insert_collider(collider(level), None));
        self.is_stirred = true;
    }

    fn notice(&mut self, server: &Server, scene: &Scene, change: &Change, solid: Option<&Solid>) -> Result<()> {
        let (entity, solid) = (change.entity, solid.filter(|solid| solid.nature.group == Group::Things));
        let is_written_body = change.writer == Writer::Game && solid.is_some_and(|it| it.is_free(Role::RigidBody));
        if is_written_body && solid.is_some_and(|solid| self.is_in_a_heap(scene, solid)) {
            self.remove(entity);
            return Err(refusal(
                server,
                entity,
                &format!("is inside {MAX_HEAP} other rigid bodies, which is the limit: spread them out"),
            ));
        }
        if change.is_reshaped || (is_written_body && !self.things.contains_key(&entity)) {
            self.remove(entity);
            solid.inspect(|solid| self.add(server, scene, solid, change.before.is_none()));
        } else if solid.is_none() {
            self.is_stirred |= change.is_moved && self.actors.contains_key(&entity);
        } else if let Some((solid, &handle)) = solid.zip(self.things.get(&entity)) {
            match solid.is_free(Role::RigidBody) {
                true if is_written_body => self.read_body(server, scene, entity, handle, true),
                false if change.is_moved => self.drag(handle, solid),
                _ => {}
            }
        }
        Ok(())
    }

    /// Bodies that lie in one another cost the square of their number.
    fn is_in_a_heap(&self, scene: &Scene, own: &Solid) -> bool {
        let centre = Aabb::new(own.bounds.center(), own.bounds.center());
        let (mut simulated, mut all) = (0, 0);
        scene.within(Group::Things, centre).filter(|it| it.entity != own.entity && it.is_free(Role::RigidBody)).any(
            |other| {
                (simulated, all) = (simulated + usize::from(self.things.contains_key(&other.entity)), all + 1);
                simulated == MAX_HEAP || all == MAX_HEAP * MAX_HEAP
            },
        )
    }

    fn insert(&mut self, body: RigidBodyBuilder, shape: SharedShape, solid: &Solid) -> RigidBodyHandle {
        let volume = &solid.nature.volume;
        let collider = ColliderBuilder::new(shape)
            .translation(to_parry(volume.offset))
            .collision_groups(groups(volume.layers))
            .friction(GRIP);
        self.world.insert(body.pose(to_parry_pose(&solid.pose)).user_data(solid.entity.to_bits().into()), collider).0
    }

    /// Only a body that is new may be asleep, since any other has been changed.
    fn add(&mut self, server: &Server, scene: &Scene, solid: &Solid, is_new: bool) {
        let is_dynamic = solid.is_free(Role::RigidBody);
        let shape = match &solid.nature.volume.form {
            // A flat mesh has no hull.
            Form::Mesh(mesh) if is_dynamic => SharedShape::convex_hull(mesh.mesh().vertices()).unwrap_or_else(|| {
                let (bounds, thinnest) = (mesh.mesh().local_aabb(), to_parry(DVec3::splat(0.01)));
                let half = bounds.half_extents().max(thinnest);
                SharedShape::compound(vec![(
                    rapier::Pose::from_translation(bounds.center()),
                    SharedShape::cuboid(half.x, half.y, half.z),
                )])
            }),
            _ => solid.shape.clone(),
        };
        let is_asleep = server
            .get(solid.entity)
            .is_some_and(|body: RigidBody| is_new && body.asleep && body.velocity == DVec3::ZERO);
        let body = if is_dynamic { RigidBodyBuilder::dynamic().sleeping(is_asleep) } else { RigidBodyBuilder::fixed() };
        let handle = self.insert(body, shape, solid);
        self.things.insert(solid.entity, handle);
        self.is_stirred = true;
        if is_dynamic {
            self.read_body(server, scene, solid.entity, handle, !is_asleep);
        }
    }

    fn remove(&mut self, entity: Entity) {
        if let Some(handle) = self.things.remove(&entity).or_else(|| self.actors.remove(&entity)) {
            self.world.remove_body(handle);
            self.awake.remove(&entity);
            self.is_stirred = true;
        }
    }

    /// Takes in what the game has written to a rigid body.
    fn read_body(&mut self, server: &Server, scene: &Scene, entity: Entity, handle: RigidBodyHandle, wakes: bool) {
        let Some((settings, pose)) = server.get::<RigidBody>(entity).zip(server.get(entity)) else { return };
        let body = &mut self.world.bodies[handle];
        body.set_position(to_parry_pose(&scene.frame.import_pose(pose)), wakes);
        body.set_linvel(to_parry(scene.frame.import(settings.velocity)), wakes);
        body.set_angvel(to_parry(scene.frame.import(settings.angular_velocity)), wakes);
        body.set_gravity_scale(settings.gravity, wakes);
        body.set_linear_damping(settings.drag);
        body.set_angular_damping(settings.angular_drag);
        let collider = &mut self.world.colliders[body.colliders()[0]];
        collider.set_mass(settings.mass);
        collider.set_friction(settings.friction);
        collider.set_restitution(settings.restitution);
        // The level and scenery have no bounce of their own, which would halve the body's.
        collider.set_restitution_combine_rule(rapier::CoefficientCombineRule::Max);
        collider.set_friction_combine_rule(rapier::CoefficientCombineRule::Min);
        if wakes {
            body.wake_up(true);
            self.awake.insert(entity);
        }
        self.is_stirred = true;
    }

    /// Moves something that the simulation does not, so that it pushes and carries bodies.
    fn drag(&mut self, handle: RigidBodyHandle, solid: &Solid) {
        let (body, pose) = (&mut self.world.bodies[handle], to_parry_pose(&solid.pose));
        if body.is_fixed() {
            body.set_body_type(RigidBodyType::KinematicPositionBased, true);
        }
        if body.translation().distance(pose.translation) > MAX_PUSHING_SPEED * self.world.integration_parameters.dt {
            body.set_position(pose, true);
        } else {
            body.set_next_kinematic_position(pose);
        }
        self.is_stirred = true;
    }

    fn nudge(&mut self, entity: Entity, nudge: Nudge) {
        let Some(body) =
            self.things.get(&entity).map(|&handle| &mut self.world.bodies[handle]).filter(|it| it.is_dynamic())
        else {
            return;
        };
        body.recompute_mass_properties_from_colliders(&self.world.colliders);
        match nudge {
            Nudge::Shove { velocity, at } => {
                let reach = self.world.colliders[body.colliders()[0]].shape().compute_local_bounding_sphere().radius;
                let arm = at.map_or(DVec3::ZERO, |at| (at - from_parry(body.center_of_mass())).clamp_length_max(reach));
                body.apply_impulse_at_point(
                    to_parry(velocity * body.mass()),
                    body.center_of_mass() + to_parry(arm),
                    true,
                );
            }
            Nudge::Lean { direction, speed, force } => {
                let lacking = (speed - from_parry(body.linvel()).dot(direction)).max(0.0) * body.mass();
                body.apply_impulse(
                    to_parry(direction * lacking.min(force * self.world.integration_parameters.dt)),
                    true,
                );
            }
        }
        self.awake.insert(entity);
        self.is_stirred = true;
    }

    fn follow_actors(&mut self, scene: &Scene) {
        let seconds = self.world.integration_parameters.dt;
        let reach = |entity: &Entity| {
            let speed = self.world.bodies[*self.things.get(entity)?].linvel().length();
            Some(scene.solid(*entity)?.bounds.loosened(0.25 + speed * seconds))
        };
        let near = self.awake.iter().filter(|_| !scene.is_empty(Group::Actors)).filter_map(reach);
        let near: BTreeMap<_, _> =
            near.flat_map(|bounds| scene.within(Group::Actors, bounds)).map(|it| (it.entity, it)).collect();
        // One that stands still stays, since taking it out would wake what rests against it, and so bring it back.
        let has_moved = |entity: &Entity, handle: &RigidBodyHandle| {
            scene
                .solid(*entity)
                .is_none_or(|solid| *self.world.bodies[*handle].position() != to_parry_pose(&solid.pose))
        };
        let gone: Vec<_> = self
            .actors
            .extract_if(.., |entity, handle| !near.contains_key(entity) && has_moved(entity, handle))
            .collect();
        for (_, handle) in gone {
            self.world.remove_body(handle);
        }
        for (entity, solid) in near {
            match self.actors.get(&entity) {
                Some(&handle) if *self.world.bodies[handle].position() != to_parry_pose(&solid.pose) => {
                    self.drag(handle, solid)
                }
                Some(_) => {}
                None => {
                    let handle = self.insert(RigidBodyBuilder::kinematic_position_based(), solid.shape.clone(), solid);
                    self.actors.insert(entity, handle);
                }
            }
        }
    }

    fn write_back(&mut self, server: &mut Server, scene: &Scene, outcome: &mut Outcome) {
        let active = self
            .world
            .islands
            .active_bodies()
            .map(|handle| &self.world.bodies[handle])
            .filter(|body| body.is_dynamic());
        self.awake.extend(active.map(|body| Entity::from_bits(body.user_data as u64)));
        self.awake.retain(|&entity| {
            let Some((&handle, settings)) = self.things.get(&entity).zip(server.get::<RigidBody>(entity)) else {
                return false;
            };
            let body = &mut self.world.bodies[handle];
            let pose = Transform {
                position: from_parry(body.translation()),
                rotation: DQuat::from_array(body.rotation().to_array()),
            };
            if server.set(entity, scene.frame.export_pose(pose)).is_err() {
                // It has reached the edge of the position's range, and stays there.
                scene.solid(entity).inspect(|solid| body.set_position(to_parry_pose(&solid.pose), false));
                body.sleep();
            }
            let [velocity, angular_velocity] =
                [body.linvel(), body.angvel()].map(|it| scene.frame.export(from_parry(it)).clamp_length_max(999.0));
            outcome.note(
                server.set(entity, RigidBody { velocity, angular_velocity, asleep: body.is_sleeping(), ..settings }),
            );
            outcome.moved.push(entity);
            !body.is_sleeping()
        });
    }
}
