//! Where an entity is in the world, attached or not.

use rustc_hash::FxHashMap;
use worldcast::limits::MAX_DEPTH;
use worldcast::systems::Feed;
use worldcast::{Component, Entity, Server};

use super::{Attachment, Transform};
use crate::Reader;
use crate::state::{State, feed};

/// Where an entity is in the world, attached or not. The server and every client that holds the same tick get
/// exactly the same numbers. An inactive entity has no pose, nor has one whose chain ends without a [`Transform`].
pub fn pose(reader: &impl Reader, entity: Entity) -> Option<Transform> {
    let Some(attachment) = reader.read::<Attachment>(entity) else {
        return Some(smoothed(reader, entity, reader.read(entity)?));
    };
    match reader.as_server().and_then(|server| Some((server, Poses::existing(server)?))) {
        Some((server, poses)) => follow_chain(reader, (entity, attachment), Some(poses.lock().current(server))),
        None => follow_chain(reader, (entity, attachment), None),
    }
}

/// The pose to draw, if the reader is a picture. That does not jump at a change of parent.
fn smoothed(reader: &impl Reader, entity: Entity, pose: Transform) -> Transform {
    let Some(shown) = reader.as_shown() else { return pose };
    let (position, rotation) = shown.smooth_pose(entity, pose.position, pose.rotation);
    Transform { position, rotation }
}

type Known = FxHashMap<Entity, Transform>;

/// Goes up to the root, or to a link whose pose is `known`, and works out the poses on the way back.
fn follow_chain(reader: &impl Reader, last: (Entity, Attachment), mut known: Option<&mut Known>) -> Option<Transform> {
    let (mut at, mut chain) = (last.1.parent?, vec![last]);
    let mut pose = loop {
        if let Some(&pose) = known.as_ref().and_then(|known| known.get(&at)) {
            break pose;
        }
        let Some(attachment) = reader.read::<Attachment>(at).filter(|_| chain.len() < MAX_DEPTH) else {
            break smoothed(reader, at, reader.read(at)?);
        };
        let link = std::mem::replace(&mut at, attachment.parent?);
        chain.push((link, attachment));
    };
    known.iter_mut().for_each(|known| _ = known.insert(at, pose));
    for (link, attachment) in chain.iter().rev() {
        pose = smoothed(reader, *link, attachment.on(&pose));
        known.iter_mut().for_each(|known| _ = known.insert(*link, pose));
    }
    Some(pose)
}

/// The poses that have been worked out on a server, so that asking for each link of a chain walks it once.
pub(super) struct Poses {
    written: Feed,
    known: Known,
}

impl State for Poses {
    fn start(server: &mut Server) -> Self {
        Self { written: feed(server, &[Transform::NAME, Attachment::NAME]), known: Known::default() }
    }
}

impl Poses {
    /// Forgets them all if any has been written since.
    pub fn current(&mut self, server: &Server) -> &mut Known {
        let written = server.take_written(self.written);
        if !self.known.is_empty() && written.iter().any(|entity| self.known.contains_key(entity)) {
            self.known = Known::default();
        }
        &mut self.known
    }
}

/// The pose of an entity some of whose chain has just despawned, from the last state of each link.
pub(super) fn pose_at_despawn(server: &Server, entity: Entity) -> Option<Transform> {
    let (mut chain, mut at) = (Vec::new(), entity);
    while let Some(attachment) = server.last::<Attachment>(at).filter(|_| chain.len() < MAX_DEPTH) {
        at = server.last_parent(at)?;
        chain.push(attachment);
    }
    let Transform { position, rotation } = server.last(at)?;
    let root = Transform { position, rotation: rotation.normalize() };
    Some(chain.iter().rev().fold(root, |parent, attachment| attachment.on(&parent)))
}
