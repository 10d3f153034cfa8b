//! A trace as a world: one frame a tick, in a loop.

use worldcast::glam::Quat;
use worldcast::{Entity, Relevancy, Result, Schema, Server};

use super::components::{CENTIMETRE, Place, Pose, Track, placed};
use crate::trace::{Bounds, Row, Trace};

pub struct Playback {
    trace: Trace,
    /// Absent before the first step.
    frame: Option<usize>,
    /// By track.
    entities: Vec<Option<Entity>>,
    /// The tracks whose rows stopped with the last step.
    ended: Vec<u32>,
}

impl Playback {
    pub(super) fn new(trace: Trace) -> Self {
        Self { entities: vec![None; trace.ids().len()], trace, frame: None, ended: Vec::new() }
    }

    pub(super) fn schema(&self) -> Result<Schema> {
        let Bounds { min, max } = self.trace.bounds();
        // A flat axis still needs a range.
        let bounds = Bounds { min, max: [0, 1, 2].map(|axis| max[axis].max(min[axis] + 2.0 * CENTIMETRE)) };
        let builder = if self.trace.has_rotations() { placed::<Pose>(bounds) } else { placed::<Place>(bounds) };
        builder.component::<Track>().build()
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// The rows of the present frame.
    pub fn rows(&self) -> &[Row] {
        self.frame.map_or(&[], |frame| self.trace.frame(frame).rows)
    }

    /// The same, each with its entity.
    pub fn cast(&self) -> impl Iterator<Item = (Entity, &Row)> {
        self.rows().iter().filter_map(|row| Some((self.entities[row.track as usize]?, row)))
    }

    pub(super) fn step(&mut self) {
        let next = self.frame.map_or(0, |frame| (frame + 1) % self.trace.frame_count());
        let stops = |track: &u32| self.trace.frame(next).rows.binary_search_by_key(track, |row| row.track).is_err();
        self.ended = self.rows().iter().map(|row| row.track).filter(stops).collect();
        self.frame = Some(next);
    }

    pub(super) fn write(&mut self, server: &mut Server) -> Result<()> {
        let Some(frame) = self.frame else { return Ok(()) };
        let mut ended = self.ended.drain(..).filter_map(|track| self.entities[track as usize].take());
        ended.try_for_each(|entity| server.despawn(entity))?;
        drop(ended);
        for &Row { track, position, rotation } in self.trace.frame(frame).rows {
            let pose = rotation.map(|parts| Pose { position, rotation: Quat::from_array(parts) });
            match (self.entities[track as usize], pose) {
                (Some(entity), Some(pose)) => server.set(entity, pose)?,
                (Some(entity), None) => server.set(entity, Place { position })?,
                (None, _) => {
                    let id = self.trace.ids()[track as usize].clone();
                    let entity = server.spawn((Track { id }, pose, pose.is_none().then_some(Place { position })))?;
                    server.set_relevancy(entity, Relevancy::always())?;
                    self.entities[track as usize] = Some(entity);
                }
            }
        }
        Ok(())
    }
}
