//! A workload as a world: an entity for each body, and an avatar for each client.

use worldcast::{ClientId, Entity, Relevancy, Result, Schema, Server, Viewpoint};

use super::components::{CENTIMETRE, Health, Kind, Transform, placed};
use super::seats::Seats;
use crate::trace::Bounds;
use crate::workload::{HEIGHTS, Simulation, Workload};

pub struct Population {
    simulation: Simulation,
    /// By id.
    entities: Vec<Entity>,
    seats: Seats,
}

impl Population {
    pub(super) fn new(workload: Workload) -> Self {
        Self { simulation: workload.start(), entities: Vec::new(), seats: Seats::default() }
    }

    pub(super) fn schema(&self) -> Result<Schema> {
        let side = self.workload().side;
        let max = [side, side, HEIGHTS].map(|end| f64::from(end - 1) * CENTIMETRE);
        placed::<Transform>(Bounds { min: [0.0; 3], max }).component::<Health>().component::<Kind>().build()
    }

    pub fn workload(&self) -> &Workload {
        self.simulation.workload()
    }

    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    /// Each body's entity, by id.
    pub fn entities(&self) -> &[Entity] {
        &self.entities
    }

    /// The id of the body that a client sees from. Once the avatars run out, newcomers watch somebody else's.
    pub fn avatar(&self, client: ClientId) -> Option<u32> {
        let Workload { entities, stride, .. } = *self.workload();
        Some(self.seats.of(client)? % entities.div_ceil(stride) * stride)
    }

    pub(super) fn populate(&mut self, server: &mut Server) -> Result<()> {
        self.entities = (0..self.workload().entities).map(|id| self.spawn(server, id)).collect::<Result<_>>()?;
        Ok(())
    }

    fn spawn(&self, server: &mut Server, id: u32) -> Result<Entity> {
        let body = &self.simulation.bodies()[id as usize];
        let entity = server.spawn((Transform::of(body), Health(body.health), Kind(body.kind)))?;
        if self.workload().view_radius.is_none() {
            server.set_relevancy(entity, Relevancy::always())?;
        }
        Ok(entity)
    }

    pub(super) fn step(&mut self) {
        self.simulation.step();
    }

    pub(super) fn write(&mut self, server: &mut Server) -> Result<()> {
        let bodies = self.simulation.bodies();
        for id in self.workload().movers() {
            server.set(self.entities[id as usize], Transform::of(&bodies[id as usize]))?;
        }
        for &id in self.simulation.health_changed() {
            server.set(self.entities[id as usize], Health(bodies[id as usize].health))?;
        }
        Ok(())
    }

    pub(super) fn admit(&mut self, server: &mut Server, client: ClientId) -> Result<()> {
        let seat = self.seats.take(client);
        let avatar = self.entities[self.avatar(client).expect("it has just been seated") as usize];
        if self.workload().avatar(seat).is_some() {
            server.set_owner(avatar, client)?;
        }
        let radius = self.workload().view_radius.map(|radius| (f64::from(radius) * CENTIMETRE) as f32);
        server.set_viewpoints(client, radius.map(|radius| Viewpoint::entity(avatar, radius)))
    }

    pub(super) fn release(&mut self, client: ClientId) {
        self.seats.free(client);
    }
}
