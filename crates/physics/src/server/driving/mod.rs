//! Steps characters and cars on the server: who controls each, and when it steps.

mod footing;
mod turn;

use std::collections::{BTreeMap, BTreeSet};

use parry3d_f64::bounding_volume::BoundingVolume;
use worldcast::glam::{DVec3, EulerRot};
use worldcast::systems::Feed;
use worldcast::{ClientId, Component, Entity, Result, Server};
use worldcast_systems::bodies::{OnPlatform, Transform};
use worldcast_systems::seats::{Seat, Vehicle};

use self::footing::Footing;
use self::turn::Turn;
use super::dynamics::Dynamics;
use super::scene::{Change, Group, Role, Scene, Writer, refusal};
use super::{Outcome, feed};
use crate::movers::{Controlled, Mover, Surroundings, remainder};
use crate::{Car, Character, Collider, Controls};

/// For how many seconds a mover waits for inputs that are late. A step without one would be mispredicted.
const PATIENCE: f64 = 0.4;
/// How much of a tick's waiting each input makes up for. So a player who holds inputs back soon stops hovering.
const FORGIVENESS: f64 = 0.25;
/// A mover wakes when a collider this near to it changes.
const WAKE_DISTANCE: f64 = 0.1;

/// What the server knows of a mover besides its components.
#[derive(Default)]
struct Driven {
    /// The client whose inputs it follows, once one has come.
    controller: Option<ClientId>,
    /// The ticks that it has waited for inputs, less those that have been made up for.
    waited: f64,
    /// What the game has told it to do.
    steering: Option<Controls>,
    /// While a car is lent to its driver, the owner that it had.
    lender: Option<Option<ClientId>>,
    /// Whether it is a car that only the rider of a seat may drive, and nobody sits there.
    lacks_driver: bool,
    /// The controls with which its last step changed nothing, if that is so and nothing near it has changed since.
    at_rest_with: Option<Option<Controls>>,
    /// The position that was last written here, by which one that the game has written is known.
    written: Option<DVec3>,
    footing: Option<Footing>,
    /// The revision of the scene and the position for which its [`Surroundings`] were last listed.
    surveyed: Option<(u64, DVec3)>,
}

pub(super) struct Driving {
    movers: BTreeMap<Entity, Driven>,
    /// Those that are not at rest, and those that have an owner, whose inputs must be read.
    awake: BTreeSet<Entity>,
    /// Vehicles whose riders have changed, and whatever has had its owner set.
    owners_written: Feed,
    /// A bit for each layer that some mover has collided with.
    blocking_layers: u32,
    /// Counts the changes to what may be in a mover's way.
    revision: u64,
    /// The most that any mover has reached beyond a `Collider` of its own, by which the scene knows it.
    overhang: f64,
    geometry: u32,
}

impl Driving {
    pub fn new(server: &mut Server) -> Self {
        let owners_written = feed(server, &[Vehicle::NAME]);
        server.feed_audiences(owners_written);
        Self {
            movers: BTreeMap::new(),
            awake: BTreeSet::new(),
            owners_written,
            blocking_layers: 0,
            revision: 0,
            overhang: 0.0,
            geometry: 0,
        }
    }

    pub fn set_geometry(&mut self, checksum: u32) {
        self.geometry = checksum;
        self.movers.values_mut().for_each(|driven| (driven.at_rest_with, driven.surveyed) = (None, None));
        self.awake.extend(self.movers.keys());
    }

    pub fn steer(&mut self, entity: Entity, controls: Option<Controls>) {
        self.movers.entry(entity).or_default().steering = controls;
        self.awake.insert(entity);
    }

    fn wake(&mut self, entity: Entity) {
        if let Some(driven) = self.movers.get_mut(&entity) {
            driven.at_rest_with = None;
            self.awake.insert(entity);
        }
    }

    pub fn notice(&mut self, server: &mut Server, scene: &Scene, change: &Change) -> Result<()> {
        let (entity, solid) = (change.entity, scene.solid(change.entity));
        let may_block = solid.is_none_or(|solid| {
            solid.nature.group != Group::Triggers && solid.nature.volume.layers.bit() & self.blocking_layers != 0
        });
        if (change.is_moved || change.is_reshaped) && (may_block || change.is_thing) && !self.movers.is_empty() {
            self.revision += 1;
            for bounds in change.before.into_iter().chain(solid.map(|solid| solid.bounds)) {
                let bounds = bounds.loosened(WAKE_DISTANCE + self.overhang);
                let near = [Group::Actors, Group::Things].into_iter().flat_map(|group| scene.within(group, bounds));
                near.filter(|other| other.entity != entity).for_each(|other| self.wake(other.entity));
            }
        }
        match solid.filter(|solid| !solid.nature.is_attached).map(|solid| solid.nature.role) {
            _ if change.writer == Writer::Physics => Ok(()),
            Some(Role::Character) => self.adopt::<Character>(server, entity, |_, _| {}),
            Some(Role::Car) => {
                self.adopt(server, entity, |car: &mut Car, pose| {
                    (car.heading, car.pitch, car.roll) =
                        scene.frame.import_rotation(pose.rotation.normalize()).to_euler(EulerRot::YXZ);
                })?;
                self.follow_driver(server, entity)
            }
            _ => self.release(server, entity),
        }
    }

    /// Takes in what the game has written to a mover. `face` does so for its rotation.
    fn adopt<M: Mover>(
        &mut self,
        server: &mut Server,
        entity: Entity,
        face: impl FnOnce(&mut M, &Transform),
    ) -> Result<()> {
        let (Some(before), Some(pose), Some(rounded)) =
            (server.get::<M>(entity), server.get::<Transform>(entity), server.quantised::<Transform>(entity))
        else {
            return Ok(());
        };
        let (driven, mut mover) = (self.movers.entry(entity).or_default(), before);
        if let Some(collider) = server.get::<Collider>(entity) {
            self.overhang = self.overhang.max(mover.extent() + collider.offset.length());
        }
        self.blocking_layers |= !mover.layers().ignores;
        if driven.written.replace(pose.position) != Some(pose.position) {
            *mover.remainder() = remainder(pose.position, rounded.position);
            (driven.footing, driven.surveyed) = (None, None);
            server.remove::<OnPlatform>(entity)?;
        }
        face(&mut mover, &pose);
        self.wake(entity);
        if mover == before { Ok(()) } else { server.set(entity, mover) }
    }

    /// Forgets an entity that has gone, has been attached, or is a mover no more.
    fn release(&mut self, server: &mut Server, entity: Entity) -> Result<()> {
        self.awake.remove(&entity);
        let Some(driven) = self.movers.remove(&entity).filter(|_| server.contains(entity)) else { return Ok(()) };
        if let Some(mut character) = server.get::<Character>(entity) {
            (character.velocity, character.grounded) = (DVec3::ZERO, false);
            server.set(entity, character)?;
        }
        give_back(server, entity, driven.lender)?;
        server
            .remove::<Controlled>(entity)
            .and(server.remove::<OnPlatform>(entity))
            .and(server.remove::<Surroundings>(entity))
            .map(drop)
    }

    /// Lends a car to the player in its driver's seat, or takes it back.
    fn follow_driver(&mut self, server: &mut Server, entity: Entity) -> Result<()> {
        let Some(driven) = self.movers.get_mut(&entity) else { return Ok(()) };
        let index =
            server.get::<Car>(entity).and_then(|car| car.seat).filter(|_| server.get::<Vehicle>(entity).is_some());
        let seats = server.get(entity).map_or(0, |vehicle: Vehicle| vehicle.taken.len());
        if index.is_some_and(|index| seats > 0 && usize::from(index) >= seats) {
            return Err(refusal(
                server,
                entity,
                &format!("has seats from 0 to {}, so nobody can sit in its `Car.seat`", seats - 1),
            ));
        }
        let is_the_seat =
            |seat: &Entity| server.get::<Seat>(*seat).is_some_and(|seat| Some(seat.index) == index.map(usize::from));
        let driver = server
            .children(entity)
            .filter(is_the_seat)
            .find_map(|seat| server.owner(seat))
            .filter(|&it| server.hello(it).is_some());
        driven.lacks_driver = index.is_some() && driver.is_none();
        if driver.is_none() {
            return give_back(server, entity, driven.lender.take());
        }
        driven.lender.get_or_insert(server.owner(entity));
        server.set_owner(entity, driver)
    }

    pub fn update(&mut self, server: &mut Server, scene: &Scene, dynamics: &mut Dynamics, outcome: &mut Outcome) {
        for written in server.take_written(self.owners_written) {
            // A seat has the owner of its rider.
            for entity in [Some(written), server.parent(written)].into_iter().flatten() {
                self.wake(entity);
                outcome.note(self.follow_driver(server, entity));
            }
        }
        self.awake.retain(|&entity| {
            let solid = scene.solid(entity).filter(|solid| !solid.nature.is_attached);
            let Some((solid, driven)) = solid.zip(self.movers.get_mut(&entity)) else {
                self.movers.remove(&entity);
                return false;
            };
            let owner = server.owner(entity).filter(|&owner| !driven.lacks_driver && server.hello(owner).is_some());
            let controls = driven.controls(server, owner);
            let mut turn = Turn { server, scene, solid, driven, dynamics, moved: &mut outcome.moved };
            let taken = if solid.nature.role == Role::Car {
                turn.take::<Car>(controls)
            } else {
                turn.take::<Character>(controls)
            };
            let told = turn.tell_owner(owner.is_some(), self.revision, self.geometry);
            outcome.note(taken.and(told));
            owner.is_some() || driven.at_rest_with.is_none() || driven.footing.as_ref().is_some_and(Footing::is_carried)
        });
    }
}

fn give_back(server: &mut Server, car: Entity, lender: Option<Option<ClientId>>) -> Result<()> {
    lender.map_or(Ok(()), |owner| server.set_owner(car, owner.filter(|&owner| server.hello(owner).is_some())))
}

/// What a mover does in one tick.
#[derive(Clone, Copy)]
enum Order {
    /// It steps with these controls, or else coasts.
    Step(Option<Controls>),
    /// Its owner's input is late.
    Wait,
}

impl Driven {
    /// A client steps once for each of its inputs, of whatever type, so the server must too.
    fn controls(&mut self, server: &Server, owner: Option<ClientId>) -> Order {
        self.controller.take_if(|controller| Some(*controller) != owner);
        let Some(owner) = owner else { return Order::Step(self.steering) };
        let controls = server.input::<Controls>(owner);
        let has_other_input = || server.applied(owner).is_some_and(|input| input.tick().is_some());
        if controls.is_some() || (self.controller.is_some() && has_other_input()) {
            (self.controller, self.waited) = (Some(owner), (self.waited - FORGIVENESS).max(0.0));
            Order::Step(controls)
        } else if self.controller.is_some() && self.waited < PATIENCE * server.tick_rate() {
            self.waited += 1.0;
            Order::Wait
        } else {
            Order::Step(self.steering.filter(|_| self.controller.is_none()))
        }
    }
}
