//! Keeps a zone's navmesh up to date with its level and its obstacles, by one bake after another.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;

use worldcast::glam::DVec3;
use worldcast::{Entity, Error, Result, Server, Tick};
use worldcast_systems::bodies::Transform;

use super::bake::{Baked, Job};
use super::grid::Settings;
use super::mesh::Mesh;
use super::tile::Obstacle;
use crate::Event;
use crate::frame::{from_aabb, to_world};
use crate::server::scene::{Change, Scene, Solid, Writer};
use crate::server::{Outcome, ticks};

/// The seconds for which an obstacle that has moved must rest, and the ticks for one that is new, before it counts.
const SETTLING_TIME: f64 = 0.3;
const NEW_TICKS: Tick = 2;

#[derive(Default)]
pub(crate) struct Baker {
    /// Absent until a navmesh is wanted.
    settings: Option<Settings>,
    pub waits: bool,
    mesh: Option<Arc<Mesh>>,
    /// Counts the bakes that have ended.
    bakes: u64,
    running: Option<Running>,
    /// Whether the first bake for this level and these settings has been started.
    has_begun: bool,
    obstacles: BTreeMap<Entity, Arc<Obstacle>>,
    /// Obstacles that do not count yet, with the tick from which they will.
    settling: BTreeMap<Entity, Tick>,
    /// The boxes in which obstacles have come or gone since the last bake began.
    changed: Vec<(DVec3, DVec3)>,
}

struct Running {
    thread: JoinHandle<Result<Baked, String>>,
    _wanted: Arc<()>,
}

fn obstacle_of(solid: &Solid) -> Arc<Obstacle> {
    let pose = Transform { position: to_world(&solid.pose, solid.nature.volume.offset), ..solid.pose };
    Arc::new(Obstacle { form: solid.nature.volume.form.clone(), pose, bounds: solid.bounds })
}

impl Baker {
    pub fn mesh(&self) -> Option<&Arc<Mesh>> {
        self.mesh.as_ref()
    }

    /// It differs for each navmesh, and is 0 while there is none.
    pub fn version(&self) -> u64 {
        if self.mesh.is_some() { self.bakes } else { 0 }
    }

    pub fn configure(&mut self, server: &Server, scene: &mut Scene, settings: Settings) -> Result<()> {
        if self.settings != Some(settings) {
            scene.sync(server, Writer::Game);
            let obstacles = scene.solids().filter(|solid| solid.nature.is_obstacle).map(obstacle_of).collect();
            let job = Job {
                settings,
                frame: scene.frame,
                level: scene.level().cloned(),
                obstacles,
                earlier: None,
                wanted: Default::default(),
            };
            job.plan().map_err(Error::Invalid)?;
            self.settings = Some(settings);
            self.start_afresh();
        }
        Ok(())
    }

    pub fn start_afresh(&mut self) {
        *self = Self { settings: self.settings, waits: self.waits, bakes: self.bakes, ..Self::default() };
    }

    pub fn notice(&mut self, server: &Server, scene: &Scene, change: &Change) {
        if !self.has_begun || !change.is_thing || !(change.is_moved || change.is_reshaped) {
            return;
        }
        if let Some(old) = self.obstacles.remove(&change.entity) {
            self.changed.push(from_aabb(old.bounds));
        }
        if scene.solid(change.entity).is_some_and(|solid| solid.nature.is_obstacle) {
            let wait = if change.is_moved { ticks(server, SETTLING_TIME).max(NEW_TICKS) } else { NEW_TICKS };
            self.settling.insert(change.entity, server.last_tick() + wait);
        } else {
            self.settling.remove(&change.entity);
        }
    }

    pub fn update(&mut self, server: &Server, scene: &Scene, has_agents: bool, outcome: &mut Outcome) {
        self.settings = self.settings.or(has_agents.then(Settings::default));
        let Some(settings) = self.settings else { return };
        for (entity, _) in self.settling.extract_if(.., |_, due| *due <= server.last_tick()) {
            if let Some(solid) = scene.solid(entity) {
                self.changed.push(from_aabb(solid.bounds));
                self.obstacles.insert(entity, obstacle_of(solid));
            }
        }
        if self.running.is_none() && (!self.has_begun || !self.changed.is_empty()) {
            outcome.note(self.begin(scene, settings));
        }
        if let Some(running) = self.running.take_if(|running| self.waits || running.thread.is_finished()) {
            self.bakes += 1;
            match running.thread.join().unwrap_or_else(|_| Err("the baking of the navmesh has panicked".into())) {
                Ok((mesh, fault)) => {
                    outcome.events.extend(self.mesh.replace(mesh).is_none().then_some(Event::NavmeshReady));
                    outcome.note(fault.map(Error::Invalid).map_or(Ok(()), Err));
                }
                Err(cause) => outcome.note(Err(Error::Invalid(cause))),
            }
        }
    }

    fn begin(&mut self, scene: &Scene, settings: Settings) -> Result<()> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.obstacles = scene
                .solids()
                .filter(|solid| solid.nature.is_obstacle)
                .map(|it| (it.entity, obstacle_of(it)))
                .collect();
        }
        let (changed, wanted) = (std::mem::take(&mut self.changed), Arc::new(()));
        let job = Job {
            settings,
            frame: scene.frame,
            level: scene.level().cloned(),
            obstacles: self.obstacles.values().cloned().collect(),
            // With nothing to walk on yet, the size of the cells is still open.
            earlier: self.mesh.clone().filter(|mesh| !mesh.nodes().is_empty()).map(|mesh| (mesh, changed)),
            wanted: Arc::downgrade(&wanted),
        };
        let thread = std::thread::Builder::new().name("worldcast-navmesh".into()).spawn(|| job.run());
        let thread =
            thread.map_err(|error| Error::Invalid(format!("no thread can be started to bake the navmesh: {error}")))?;
        self.running = Some(Running { thread, _wanted: wanted });
        Ok(())
    }
}
