//! Keeps track, on the server, of where attached entities are.

use std::f64::consts::TAU;

use rustc_hash::FxHashSet;
use worldcast::glam::{DQuat, DVec3};
use worldcast::{Component, Entity, FieldId, Result, Schema, Server};

use super::{Attachment, Lock, Transform};
use crate::reader::has;

/// An attached entity's world pose as of the last update. It takes the place of its [`Transform`] in views and queries.
#[derive(Component, Clone, Copy)]
pub(super) struct Carried {
    #[field(server, position)]
    position: DVec3,
    #[field(server)]
    rotation: DQuat,
}

/// Not rounded, and so cheaper than [`pose`](super::pose()).
pub(super) fn last_pose(server: &Server, entity: Entity) -> Option<Transform> {
    let carried = || server.get(entity).map(|Carried { position, rotation }| Transform { position, rotation });
    let Transform { position, rotation } = server.get(entity).or_else(carried)?;
    Some(Transform { position, rotation: rotation.normalize() })
}

/// The fields that matter to a weld. Most attachments are welds, and reading only these is several times as fast.
struct WeldFields([Option<FieldId>; 3]);

impl WeldFields {
    fn of(schema: &Schema) -> Self {
        Self(["lock", "offset", "rotation"].map(|field| schema.field(Attachment::NAME, field)))
    }

    fn read(&self, server: &Server, entity: Entity) -> Option<Attachment> {
        let field = |at: usize| server.field(entity, self.0[at]?);
        match field(0)?.get()? {
            Lock::Weld => {
                Some(Attachment { offset: field(1)?.get()?, rotation: field(2)?.get()?, ..Default::default() })
            }
            _ => server.get(entity),
        }
    }
}

/// Places each entity on the pose of its parent, and then all that is attached to it. Orbits go on by `seconds`.
pub(super) fn carry(server: &mut Server, mut pending: Vec<(Entity, Option<Transform>)>, seconds: f64) -> Result<()> {
    let fields = WeldFields::of(server.schema());
    while let Some((entity, parent)) = pending.pop() {
        let Some(mut attachment) = fields.read(server, entity) else { continue };
        // The write also has the next update come here again.
        if parent.is_some() && attachment.lock.orbits() && attachment.orbit != DVec3::ZERO {
            attachment.angle = (attachment.angle + attachment.orbit.length() * seconds) % TAU;
            server.set(entity, attachment.clone())?;
        }
        let pose = parent.map(|parent| attachment.on(&parent));
        match pose.map(|Transform { position, rotation }| Carried { position, rotation }) {
            Some(carried) => server.set(entity, carried).or_else(|_| server.insert(entity, carried))?,
            None => _ = server.remove::<Carried>(entity)?,
        }
        pending.extend(server.children(entity).map(|child| (child, pose)));
    }
    Ok(())
}

/// Brings along all that is attached to the entities that have been written, each once. Orbits go on by `seconds`.
pub(super) fn carry_written(server: &mut Server, written: &[Entity], seconds: f64) -> Result<()> {
    let is_linked = |entity: &Entity| server.parent(*entity).is_some() || server.children(*entity).next().is_some();
    let linked: Vec<_> = written.iter().copied().filter(is_linked).collect();
    let all: FxHashSet<_> = linked.iter().copied().collect();
    let carrier = |entity: &Entity| server.parent(*entity).filter(|_| has::<Attachment>(server, *entity));
    let mut pending = Vec::new();
    for entity in linked {
        if std::iter::successors(carrier(&entity), carrier).any(|above| all.contains(&above)) {
            continue;
        }
        if has::<Attachment>(server, entity) {
            pending.push((entity, server.parent(entity).and_then(|parent| last_pose(server, parent))));
        } else {
            let pose = last_pose(server, entity);
            pending.extend(server.children(entity).map(|child| (child, pose)));
        }
    }
    carry(server, pending, seconds)
}
