//! Where an entity is in the world, attached or not.

use rustc_hash::FxHashMap;
use worldcast::glam::{DQuat, DVec3};
use worldcast::limits::MAX_DEPTH;
use worldcast::systems::Feed;
use worldcast::{Component, Entity, Server};

use super::{Attachment, Lock, Transform};
use crate::Reader;
use crate::state::{State, feed};

/// Where an entity is in the world, attached or not. The server and every client that holds the same tick get
/// exactly the same numbers. An inactive entity has no pose, nor has one whose chain ends without a [`Transform`].
pub fn pose(reader: &impl Reader, entity: Entity) -> Option<Transform> {
    let Some(attachment) = reader.read::<Attachment>(entity) else {
        return root_pose(reader, entity, MAX_PLATFORMS);
    };
    match reader.as_server().and_then(|server| Some((server, Poses::existing(server)?))) {
        Some((server, poses)) => follow_chain(reader, (entity, attachment), Some(poses.lock().current(server)), 0),
        None => follow_chain(reader, (entity, attachment), None, MAX_PLATFORMS),
    }
}

/// Where a character or a car is on the moving platform that carries it, in the platform's frame.
///
/// Its owner predicts this in place of its [`Transform`], since it shows the platform in the past. `worldcast-physics`
/// declares and writes it.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct OnPlatform {
    /// The platform.
    #[field(owner, weak)]
    pub parent: Option<Entity>,
    /// Its place there.
    #[field(owner, range = -10_000..=10_000, precision = 0.0001)]
    pub offset: DVec3,
    /// Its rotation there.
    #[field(owner, bits = 14)]
    pub rotation: DQuat,
}

/// Platforms that carry one another, as a lift carries a truck that carries a player.
const MAX_PLATFORMS: usize = 4;

/// The pose of an entity that is attached to nothing.
fn root_pose(reader: &impl Reader, entity: Entity, platforms: usize) -> Option<Transform> {
    let on_platform = || {
        let OnPlatform { parent, offset, rotation } = reader.as_shown().filter(|_| platforms > 0)?.get(entity)?;
        let platform = match reader.read::<Attachment>(parent?) {
            Some(attachment) => follow_chain(reader, (parent?, attachment), None, platforms - 1),
            None => root_pose(reader, parent?, platforms - 1),
        };
        Some((Attachment::new(parent?, Lock::Weld, offset).rotated(rotation).on(&platform?), parent))
    };
    let (pose, platform) = on_platform().or_else(|| Some((reader.read(entity)?, None)))?;
    Some(smoothed(reader, entity, platform, pose))
}

/// The pose to draw, if the reader is a picture. That does not jump at a change of parent or of platform.
fn smoothed(reader: &impl Reader, entity: Entity, platform: Option<Entity>, pose: Transform) -> Transform {
    let Some(shown) = reader.as_shown() else { return pose };
    let (position, rotation) = shown.smooth_pose_on(entity, platform, (pose.position, pose.rotation));
    Transform { position, rotation }
}

type Known = FxHashMap<Entity, Transform>;

/// Goes up to the root, or to a link whose pose is `known`, and works out the poses on the way back.
fn follow_chain(
    reader: &impl Reader,
    last: (Entity, Attachment),
    mut known: Option<&mut Known>,
    platforms: usize,
) -> Option<Transform> {
    let (mut at, mut chain) = (last.1.parent?, vec![last]);
    let mut pose = loop {
        if let Some(&pose) = known.as_ref().and_then(|known| known.get(&at)) {
            break pose;
        }
        let Some(attachment) = reader.read::<Attachment>(at).filter(|_| chain.len() < MAX_DEPTH) else {
            break root_pose(reader, at, platforms)?;
        };
        let link = std::mem::replace(&mut at, attachment.parent?);
        chain.push((link, attachment));
    };
    known.iter_mut().for_each(|known| _ = known.insert(at, pose));
    for (link, attachment) in chain.iter().rev() {
        pose = smoothed(reader, *link, None, attachment.on(&pose));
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
