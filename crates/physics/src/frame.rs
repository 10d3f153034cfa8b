//! Inside this crate, y is up. These functions cross to and from a zone's own axes, and to and from parry's types.

use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::math::Vector;
use worldcast::Up;
use worldcast::glam::{DQuat, DVec3};
use worldcast_systems::bodies::Transform;

/// The axes of a zone or of a file. Changing them only swaps and negates numbers, so it loses nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Frame {
    pub z_up: bool,
}

impl From<Up> for Frame {
    fn from(up: Up) -> Self {
        Self { z_up: up == Up::Z }
    }
}

impl Frame {
    pub fn import(self, vector: DVec3) -> DVec3 {
        if self.z_up { DVec3::new(vector.x, vector.z, -vector.y) } else { vector }
    }

    pub fn export(self, vector: DVec3) -> DVec3 {
        if self.z_up { DVec3::new(vector.x, -vector.z, vector.y) } else { vector }
    }

    pub fn import_rotation(self, rotation: DQuat) -> DQuat {
        DQuat::from_vec4(self.import(rotation.xyz()).extend(rotation.w))
    }

    pub fn export_rotation(self, rotation: DQuat) -> DQuat {
        DQuat::from_vec4(self.export(rotation.xyz()).extend(rotation.w))
    }

    pub fn import_pose(self, pose: Transform) -> Transform {
        Transform { position: self.import(pose.position), rotation: self.import_rotation(pose.rotation) }
    }

    pub fn export_pose(self, pose: Transform) -> Transform {
        Transform { position: self.export(pose.position), rotation: self.export_rotation(pose.rotation) }
    }
}

/// Turns a vector by a unit rotation. The JavaScript client does the same sums in the same order, which glam does not promise.
pub(crate) fn rotate(rotation: DQuat, vector: DVec3) -> DVec3 {
    let twist = rotation.xyz().cross(vector) * 2.0;
    vector + twist * rotation.w + rotation.xyz().cross(twist)
}

/// Where a point in a pose's own frame is in the world.
pub(crate) fn to_world(pose: &Transform, point: DVec3) -> DVec3 {
    pose.position + rotate(pose.rotation, point)
}

/// Where a point of the world is in a pose's own frame.
pub(crate) fn to_local(pose: &Transform, point: DVec3) -> DVec3 {
    rotate(pose.rotation.conjugate(), point - pose.position)
}

#[inline]
pub(crate) fn to_parry(vector: DVec3) -> Vector {
    vector.to_array().into()
}

#[inline]
pub(crate) fn from_parry(vector: Vector) -> DVec3 {
    vector.to_array().into()
}

#[inline]
pub(crate) fn aabb(min: DVec3, max: DVec3) -> Aabb {
    Aabb::new(to_parry(min), to_parry(max))
}

/// The lowest and the highest corner of a box.
#[cfg(feature = "server")]
pub(crate) fn from_aabb(bounds: Aabb) -> (DVec3, DVec3) {
    (from_parry(bounds.mins), from_parry(bounds.maxs))
}

/// The eight corners of a box. Bits 0, 1 and 2 of a corner's index say whether it has the greater x, y and z.
pub(crate) fn corners(min: DVec3, max: DVec3) -> [DVec3; 8] {
    std::array::from_fn(|at| DVec3::select([1, 2, 4].map(|bit| at & bit != 0).into(), max, min))
}

/// The triangles of a box, by the indices of its [`corners`].
pub(crate) const BOX_TRIANGLES: [[usize; 3]; 12] = [
    [0, 4, 6],
    [0, 6, 2],
    [1, 3, 7],
    [1, 7, 5],
    [0, 1, 5],
    [0, 5, 4],
    [2, 6, 7],
    [2, 7, 3],
    [0, 2, 3],
    [0, 3, 1],
    [4, 5, 7],
    [4, 7, 6],
];

/// The least and the greatest coordinates of some points.
pub(crate) fn bounds(points: impl IntoIterator<Item = DVec3>) -> (DVec3, DVec3) {
    points.into_iter().fold((DVec3::MAX, DVec3::MIN), |(min, max), point| (min.min(point), max.max(point)))
}

#[cfg(feature = "server")]
pub(crate) fn to_parry_pose(pose: &Transform) -> parry3d_f64::math::Pose {
    let rotation = parry3d_f64::math::Rotation::from_array(pose.rotation.normalize().to_array());
    parry3d_f64::math::Pose::from_parts(to_parry(pose.position), rotation)
}
