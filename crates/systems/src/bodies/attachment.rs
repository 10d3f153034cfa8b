//! An entity's place on its parent, and the world pose that follows from it.

use std::sync::Arc;

use worldcast::glam::{DQuat, DVec3};
use worldcast::limits::MAX_NAME_BYTES;
use worldcast::{Component, Data, Entity, Error, Result, Server};

use super::{Transform, pose};

/// How an attached entity may move on its parent.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lock {
    /// Not at all.
    #[default]
    Weld,
    /// It stays in place, and rotates freely.
    Turret,
    /// It circles the lock point, with no rotation of its own.
    Orbital,
    /// It circles the lock point, and rotates freely.
    RotatableOrbital,
}

impl Lock {
    fn turns(self) -> bool {
        matches!(self, Self::Turret | Self::RotatableOrbital)
    }

    pub(super) fn orbits(self) -> bool {
        matches!(self, Self::Orbital | Self::RotatableOrbital)
    }
}

/// An entity's place on its parent, in the parent's frame. Fields that the lock has no use for are ignored.
#[derive(Component, Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Attachment {
    /// What it is attached to. It is absent only on the server, while `parent_name` names nothing.
    #[field(required(detach))]
    pub parent: Option<Entity>,
    /// How it may move.
    pub lock: Lock,
    /// The lock point.
    #[field(range = -100_000..=100_000, precision = 0.001)]
    pub offset: DVec3,
    /// The rotation that it is mounted with.
    #[field(bits = 14)]
    pub rotation: DQuat,
    /// Its own rotation on that mount, if the lock lets it have one.
    #[field(bits = 14)]
    pub aim: DQuat,
    /// From the lock point to an orbiting entity, at an `angle` of zero.
    #[field(range = -100_000..=100_000, precision = 0.001)]
    pub arm: DVec3,
    /// The axis of the orbit, scaled by its speed in radians a second.
    #[field(range = -100..=100, precision = 0.0001)]
    pub orbit: DVec3,
    /// How far round the orbit it is.
    #[field(angle, bits = 18)]
    pub angle: f64,
    /// The [`Name`](super::Name) of a parent to wait for. It stays on the server.
    #[field(server, max_len = MAX_NAME_BYTES)]
    pub parent_name: Arc<str>,
    /// Whether its parent's despawn detaches it, and does not despawn it. It stays on the server.
    #[field(server)]
    pub outlives_parent: bool,
}

impl Attachment {
    /// Locked to `parent` at `offset`.
    pub fn new(parent: Entity, lock: Lock, offset: impl Into<DVec3>) -> Self {
        Self { parent: Some(parent), lock, offset: offset.into(), ..Self::default() }
    }

    /// The same for the entity with this [`Name`](super::Name). Until there is one, the child is inactive.
    pub fn to_named(parent: &str, lock: Lock, offset: impl Into<DVec3>) -> Self {
        Self { parent_name: parent.into(), lock, offset: offset.into(), ..Self::default() }
    }

    /// Mounted with this rotation.
    #[must_use]
    pub fn rotated(self, rotation: DQuat) -> Self {
        Self { rotation, ..self }
    }

    /// Circling from `arm`, about the axis `orbit`, at as many radians a second as that is long.
    #[must_use]
    pub fn circling(self, arm: impl Into<DVec3>, orbit: impl Into<DVec3>) -> Self {
        Self { arm: arm.into(), orbit: orbit.into(), ..self }
    }

    /// Left where it is when its parent despawns.
    #[must_use]
    pub fn outliving(self) -> Self {
        Self { outlives_parent: true, ..self }
    }

    /// The entity's world pose, given its parent's. Use it to place it on a predicted or interpolated parent.
    pub fn on(&self, parent: &Transform) -> Transform {
        let (mut offset, mut rotation) = (self.offset, self.rotation);
        if self.lock.orbits() {
            let turn = self.orbit.try_normalize().map(|axis| DQuat::from_axis_angle(axis, self.angle));
            offset += turn.unwrap_or_default() * self.arm;
        }
        if self.lock.turns() {
            rotation *= self.aim;
        }
        Transform {
            position: parent.position + parent.rotation * offset,
            rotation: (parent.rotation * rotation).normalize(),
        }
    }

    pub(super) fn is_free_to_turn(&self) -> bool {
        self.parent.is_some() && self.lock.turns()
    }
}

/// Turns a turret or a rotatable orbital to a rotation in the world. The other locks refuse.
pub fn aim(server: &mut Server, entity: Entity, rotation: DQuat) -> Result<()> {
    let mut attachment: Attachment = server.get(entity).ok_or(Error::NoComponent(entity, Attachment::NAME.into()))?;
    let parent = attachment.parent.and_then(|parent| pose(server, parent));
    let problem = match parent {
        _ if !attachment.lock.turns() => format!("its lock is {:?}, not Turret or RotatableOrbital", attachment.lock),
        None => "it is waiting for a parent".into(),
        Some(parent) => {
            attachment.aim = (parent.rotation * attachment.rotation).normalize().inverse() * rotation;
            return server.set(entity, attachment);
        }
    };
    Err(Error::Invalid(format!("{entity} cannot be aimed: {problem}")))
}
