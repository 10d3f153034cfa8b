//! A zone's level, colliders and navmesh, as an inspector draws them. `worldcast-physics` makes it.

use std::sync::Arc;

use glam::Vec3;

use crate::{Entity, Server};

/// A [system's state](Server::system_state) that draws a zone, with the path of an agent and at most so many colliders.
#[derive(Clone, Copy)]
pub struct Sketcher(pub fn(&Server, Option<Entity>, usize) -> Sketch);

/// The large parts are functions, to be called only when they have changed, and off the zone's thread.
pub struct Sketch {
    /// They change whenever the level and the navmesh do, and are 0 for one that is not there.
    pub versions: [u64; 2],
    pub level: Arc<dyn Fn() -> Vec<[Vec3; 3]> + Send + Sync>,
    pub navmesh: Arc<dyn Fn() -> Vec<Vec<Vec3>> + Send + Sync>,
    /// Whether each is a trigger, and points whose convex hull is its outline.
    pub colliders: Vec<(bool, Vec<Vec3>)>,
    pub path: Vec<Vec3>,
}
