//! One entity that has a shape, as the scene knows it.

use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::math::Pose;
use parry3d_f64::shape::SharedShape;
use worldcast::{Entity, Error, Server, Tick};
use worldcast_systems::bodies::{Name, Transform};

use crate::collider::{Form, Volume};
use crate::frame::{to_parry, to_parry_pose, to_world};

/// What moves a solid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Only the game.
    Scenery,
    RigidBody,
    Character,
    Car,
    Agent,
}

/// Each has an index of its own, since most searches want only one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Group {
    /// Scenery, rigid bodies and cars.
    Things,
    /// Characters and agents.
    Actors,
    Triggers,
}

/// All that a solid is, but for where it is.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Nature {
    pub volume: Volume,
    pub role: Role,
    pub group: Group,
    /// An attached entity goes with its parent, whatever its role.
    pub is_attached: bool,
    pub is_opaque: bool,
    pub is_obstacle: bool,
}

/// An entity that has a shape and a pose, with y up.
pub(crate) struct Solid {
    pub entity: Entity,
    pub nature: Nature,
    pub shape: SharedShape,
    /// The entity's, as clients have it.
    pub pose: Transform,
    pub bounds: Aabb,
    /// The tick after which it last appeared, moved or changed.
    pub changed: Tick,
    /// While that is within reach of a rewind, all that it has covered in this period and in the one before.
    pub trail: Option<[Aabb; 2]>,
    /// Whether the game has been told that it has fallen out of the level, and has not moved it since.
    pub(super) is_lost: bool,
}

impl Solid {
    /// Whether it moves in this role of itself.
    pub fn is_free(&self, role: Role) -> bool {
        self.nature.role == role && !self.nature.is_attached
    }

    /// The pose of its shape.
    pub fn placed(&self) -> Pose {
        place(&self.nature.volume, &self.pose)
    }
}

pub(crate) fn place(volume: &Volume, pose: &Transform) -> Pose {
    to_parry_pose(&Transform { position: to_world(pose, volume.offset), ..*pose })
}

pub(crate) fn shape_of(form: &Form) -> SharedShape {
    match *form {
        Form::Box { half_size } => SharedShape::cuboid(half_size.x, half_size.y, half_size.z),
        Form::Capsule { half_axis, radius } if half_axis.length_squared() == 0.0 => SharedShape::ball(radius),
        Form::Capsule { half_axis, radius } => SharedShape::capsule(to_parry(-half_axis), to_parry(half_axis), radius),
        Form::Mesh(ref mesh) => SharedShape(mesh.mesh().clone()),
    }
}

/// What an entity is attached to. A child with a `Transform` of its own is not.
pub(crate) fn carrier(server: &Server, child: Entity) -> Option<Entity> {
    server.parent(child).filter(|_| server.get::<Transform>(child).is_none())
}

/// Whether `entity` is `root`, or rides on it through any chain of attachments.
pub(crate) fn is_part_of(server: &Server, entity: Entity, root: Entity) -> bool {
    std::iter::successors(Some(entity), |&child| carrier(server, child)).any(|link| link == root)
}

/// The fault of an entity that cannot work. Its name and its place help to find where it was spawned.
pub(crate) fn refusal(server: &Server, entity: Entity, problem: &str) -> Error {
    let name = server.get(entity).map(|name: Name| format!(" ({})", name.text)).unwrap_or_default();
    let place = server.position(entity).map(|place| format!(" at {place:.1}")).unwrap_or_default();
    Error::Invalid(format!("{entity}{name}{place} {problem}"))
}
