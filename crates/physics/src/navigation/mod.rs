//! A navmesh that is baked from the level and the colliders at rest, paths over it, and the [`Agent`](crate::Agent)s that
//! follow them.
//!
//! Baking starts with [`bake`], or with the first agent, and runs on a thread of its own. Until it has ended there is no
//! [`navmesh`], and agents wait.

mod bake;
mod baker;
mod corridor;
mod crowd;
mod grid;
mod holes;
mod mesh;
mod polygon;
mod search;
mod tile;

use std::fmt;
use std::sync::Arc;

use worldcast::glam::{DVec3, Vec3};
use worldcast::{Error, Result, Server};
use worldcast_systems::population::{Floor, Floors};

pub(crate) use self::bake::Cache;
pub(crate) use self::baker::Baker;
use self::corridor::Corridor;
pub(crate) use self::crowd::Crowd;
pub use self::grid::Settings;
use self::mesh::{Mesh, NEARBY, Place};
use self::search::Search;
use crate::frame::Frame;
use crate::server::Physics;

/// Starts to bake the zone's navmesh with these settings, in place of any that it has. It fails if they are unsound, or
/// if the level is too large for them.
pub fn bake(server: &mut Server, settings: Settings) -> Result<()> {
    settings.check().map_err(|fault| Error::Invalid(fault.to_string()))?;
    Physics::with(server, |physics, server| physics.baker.configure(server, &mut physics.scene, settings))
}

/// Has each [`update`](crate::update) wait for the navmesh that is being baked. Tests then repeat exactly, but a tick can
/// take seconds.
pub fn wait_for_bakes(server: &mut Server) -> Result<()> {
    Physics::with(server, |physics, _| {
        physics.baker.waits = true;
        Ok(())
    })
}

/// The zone's navmesh, once it has been baked.
pub fn navmesh(server: &Server) -> Option<Navmesh> {
    Physics::read(server, |physics| Some(Navmesh { mesh: physics.baker.mesh()?.clone(), frame: physics.scene.frame }))?
}

/// Where agents can walk, as it was when it was [asked for](navmesh). It is cheap to clone, and works on any thread.
///
/// Give it to `Population::on_floors`, so that clusters spawn on it.
#[derive(Clone)]
pub struct Navmesh {
    mesh: Arc<Mesh>,
    frame: Frame,
}

impl fmt::Debug for Navmesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Navmesh").field("polygons", &self.mesh.nodes().len()).finish_non_exhaustive()
    }
}

/// A way over a [`Navmesh`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Path {
    /// Its start, each corner, and its end. The ground between two of them need not be level.
    pub points: Vec<DVec3>,
    /// Whether it gets there. If not, it ends as near as it can.
    pub is_complete: bool,
}

impl Navmesh {
    /// The nearest point of it, if there is one within 4 units to the side. Ground below counts as nearer than ground above.
    pub fn nearest(&self, point: impl Into<DVec3>) -> Option<DVec3> {
        Some(self.frame.export(self.mesh.on_ground(self.locate(point.into())?)))
    }

    /// A short way between the [nearest](Self::nearest) points to two places. There is none if `from` has no such point.
    pub fn path(&self, from: impl Into<DVec3>, to: impl Into<DVec3>) -> Option<Path> {
        let (start, to) = (self.locate(from.into())?, self.frame.import(to.into()));
        let (end, is_reachable) = self.mesh.goal(start, to, self.mesh.nearest(to, NEARBY, None))?;
        let corridor: Corridor = Search::default().run(&self.mesh, start, end, usize::MAX).0;
        let points = corridor.corners(&self.mesh, start.point).map(|corner| self.mesh.on_ground(corner));
        let points = [self.mesh.on_ground(start)].into_iter().chain(points).map(|point| self.frame.export(point));
        Some(Path { points: points.collect(), is_complete: is_reachable })
    }

    /// Its convex polygons, each as its corners.
    pub fn polygons(&self) -> impl Iterator<Item = Vec<DVec3>> {
        self.mesh
            .nodes()
            .iter()
            .map(|node| node.polygon.corners.iter().map(|&corner| self.frame.export(corner)).collect())
    }

    fn locate(&self, point: DVec3) -> Option<Place> {
        self.mesh.nearest(self.frame.import(point), NEARBY, None)
    }
}

impl Floors for Navmesh {
    fn each_floor(&self, point: Vec3, visit: &mut dyn FnMut(Floor)) {
        for place in self.mesh.floors(self.frame.import(point.as_dvec3())) {
            let island = self.mesh.node(place.node).island;
            let position = self.frame.export(place.point).as_vec3();
            visit(Floor { position, island, is_in_the_open: self.mesh.is_in_the_open(island) });
        }
    }

    fn stand(&self, point: Vec3) -> Option<(Vec3, u32)> {
        let place = self.locate(point.as_dvec3())?;
        Some((self.frame.export(self.mesh.on_ground(place)).as_vec3(), self.mesh.node(place.node).island))
    }
}
