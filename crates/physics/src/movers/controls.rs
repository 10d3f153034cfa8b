//! The input that moves characters and cars.

use std::f64::consts::FRAC_PI_2;

use worldcast::glam::DVec3;
use worldcast::{Input, Up};

use super::math::{ground_axes, sin_cos, upward};
use crate::frame::Frame;

/// What a player does in one tick. It moves each [`Character`](crate::Character) and [`Car`](crate::Car) that the
/// player owns. The last three fields are the game's own, so that a shot comes with the step that it was fired in.
///
/// ```
/// use worldcast_physics::Controls;
///
/// let mut controls = Controls::default();
/// (controls.forward, controls.sprint) = (1.0, true);
/// ```
#[derive(Input, Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Controls {
    /// From -1, for backwards, to 1. It is a car's throttle.
    #[field(range = -1..=1, precision = 0.01)]
    pub forward: f64,
    /// From -1, for left, to 1. It is a car's steering wheel.
    #[field(range = -1..=1, precision = 0.01)]
    pub right: f64,
    /// The way to face, in radians to the left. Zero faces -z, or +y where z is up.
    #[field(angle, bits = 16)]
    pub yaw: f64,
    /// Whether to jump. It is a car's brake.
    pub jump: bool,
    /// Whether to sprint.
    pub sprint: bool,
    /// How far above the horizon the player looks, in radians.
    #[field(angle, bits = 16)]
    pub pitch: f64,
    /// Whether the trigger is held.
    pub fire: bool,
    /// A bit for each further button.
    pub buttons: u16,
}

impl Controls {
    /// The direction that the player looks in, in a zone with this axis up.
    pub fn aim(&self, up: Up) -> DVec3 {
        let (sin, cos) = sin_cos(self.pitch.clamp(-FRAC_PI_2, FRAC_PI_2));
        Frame::from(up).export(ground_axes(self.yaw).0 * cos + upward(sin))
    }
}
