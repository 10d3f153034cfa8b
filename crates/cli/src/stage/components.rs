//! The components of workloads and traces. Lengths are in metres.

use std::f32::consts::TAU;

use worldcast::glam::Quat;
use worldcast::{Component, SchemaBuilder};

use crate::trace::Bounds;
use crate::trace::limits::MAX_ID_BYTES;
use crate::workload::Body;

pub const CENTIMETRE: f64 = 0.01;
pub const YAW_BITS: u8 = 10;
const FULL_TURN: f32 = (1 << YAW_BITS) as f32;
pub const ROTATION_BITS: u8 = 9;

/// Starts a schema with a transform whose position spans `bounds`.
pub fn placed<T: Component>(bounds: Bounds) -> SchemaBuilder {
    worldcast::Schema::builder().refine::<T>("position", |field| field.bounds(bounds.min, bounds.max))
}

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Transform {
    #[field(position, precision = CENTIMETRE)]
    pub position: [f32; 3],
    #[field(angle, bits = YAW_BITS)]
    pub yaw: f32,
}

impl Transform {
    #[inline]
    pub fn of(body: &Body) -> Self {
        Self {
            position: [body.x, body.y, body.z].map(|centimetres| (f64::from(centimetres) * CENTIMETRE) as f32),
            yaw: radians_of(body.yaw),
        }
    }

    /// A body with this place and yaw, whose other values are zero.
    pub fn body(&self) -> Body {
        let [x, y, z] = self.position.map(|metres| (f64::from(metres) / CENTIMETRE).round() as u32);
        Body { x, y, z, yaw: yaw_of(self.yaw), health: 0, kind: 0 }
    }
}

/// A [`Body::yaw`] as an angle.
#[inline]
pub fn radians_of(yaw: u16) -> f32 {
    f32::from(yaw) * (TAU / FULL_TURN)
}

/// The [`Body::yaw`] that is nearest to an angle.
pub fn yaw_of(radians: f32) -> u16 {
    (radians / TAU * FULL_TURN).round().rem_euclid(FULL_TURN) as u16
}

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Health(pub u16);

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Kind(pub u8);

#[derive(Component, Debug, Clone, PartialEq)]
pub struct Track {
    #[field(max_len = MAX_ID_BYTES)]
    pub id: String,
}

/// The transform in a trace without rotations.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
#[component(name = "Transform")]
pub struct Place {
    #[field(position, precision = CENTIMETRE)]
    pub position: [f64; 3],
}

/// The transform in a trace with rotations.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
#[component(name = "Transform")]
pub struct Pose {
    #[field(position, precision = CENTIMETRE)]
    pub position: [f64; 3],
    #[field(bits = ROTATION_BITS)]
    pub rotation: Quat,
}
