//! The character that walks.

use worldcast::Component;
use worldcast::glam::{DQuat, DVec3};

use super::math::{approach, flat, ground_axes, sin_cos, upward};
use super::walker::Hull;
use super::{Controls, MAX_SPEED, Mover, Obstacles, Walker};
use crate::CHARACTER_LAYER;
use crate::collider::Layers;
use crate::frame::Frame;

/// Has an entity walk, sprint, jump and fall by its owner's [`Controls`]. It is an upright capsule, and its `Transform`
/// is at its feet. Clients that [predict](crate::predict) need no code for it, and follow any change to these fields.
///
/// ```
/// use worldcast_physics::Character;
///
/// let mut dwarf = Character::default();
/// (dwarf.height, dwarf.speed) = (1.3, 4.0);
/// ```
#[derive(Component, Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Character {
    /// In units a second.
    #[field(range = 0..=100, precision = 0.01)]
    pub speed: f64,
    /// Its speed while it sprints.
    #[field(range = 0..=100, precision = 0.01)]
    pub sprint_speed: f64,
    /// The speed that it leaves the ground with. At 0 it cannot jump.
    #[field(range = 0..=100, precision = 0.01)]
    pub jump_speed: f64,
    /// How fast it gains and loses speed on the ground.
    #[field(range = 0..=10_000, precision = 0.1)]
    pub acceleration: f64,
    /// How fast it can change its course in the air.
    #[field(range = 0..=10_000, precision = 0.1)]
    pub air_acceleration: f64,
    /// Its acceleration downwards.
    #[field(range = 0..=1000, precision = 0.01)]
    pub gravity: f64,
    /// Half of its width.
    #[field(range = 0.05..=20, precision = 0.01)]
    pub radius: f64,
    /// From its feet to the top of its head.
    #[field(range = 0.1..=100, precision = 0.01)]
    pub height: f64,
    /// The highest step that it walks up.
    #[field(range = 0..=20, precision = 0.01)]
    pub step: f64,
    /// The steepest slope that it walks up, in degrees.
    #[field(range = 1..=80, precision = 0.1)]
    pub slope: f64,
    /// Which of 32 layers it is on.
    #[field(range = 0..=31)]
    pub layer: u8,
    /// A bit for each layer that it passes through. By default that is the layer of other characters, whose steps its
    /// owner could not predict.
    pub ignores: u32,
    /// In the world's frame. Write it to shove the character. Only its owner is sent it.
    #[field(owner, range = -MAX_SPEED..=MAX_SPEED, precision = 0.01)]
    pub velocity: DVec3,
    /// Whether it stands on something.
    pub grounded: bool,
    /// How far above the horizon it looks, for others to draw.
    #[field(angle, bits = 9)]
    pub pitch: f64,
    #[field(owner, range = -1..=1, precision = 0.0001)]
    remainder: DVec3,
}

impl Default for Character {
    fn default() -> Self {
        Self {
            speed: 5.0,
            sprint_speed: 8.0,
            jump_speed: 7.0,
            acceleration: 50.0,
            air_acceleration: 10.0,
            gravity: 20.0,
            radius: 0.4,
            height: 1.8,
            step: 0.55,
            slope: 50.0,
            layer: CHARACTER_LAYER,
            ignores: 1 << CHARACTER_LAYER,
            velocity: DVec3::ZERO,
            grounded: false,
            pitch: 0.0,
            remainder: DVec3::ZERO,
        }
    }
}

impl Mover for Character {
    fn layers(&self) -> Layers {
        Layers { layer: self.layer, ignores: self.ignores }
    }

    fn remainder(&mut self) -> &mut DVec3 {
        &mut self.remainder
    }

    fn velocity(&mut self) -> &mut DVec3 {
        &mut self.velocity
    }

    #[cfg(feature = "server")]
    fn top_speed(&self) -> f64 {
        self.speed.max(self.sprint_speed).max(self.jump_speed)
    }

    #[cfg(feature = "server")]
    fn extent(&self) -> f64 {
        self.height.max(2.0 * self.radius) + self.step + self.radius
    }

    fn walker<'a, 'b>(&self, position: DVec3, frame: Frame, obstacles: &'a mut Obstacles<'b>) -> Walker<'a, 'b> {
        let Self { radius, step, slope, .. } = *self;
        let middle = (self.height / 2.0).max(radius);
        let hull = Hull { middle, half_axis: upward(middle - radius), radius, step, slope };
        Walker::new(obstacles, hull, position, frame.import(self.velocity), self.grounded)
    }

    fn step(&mut self, walker: &mut Walker, controls: Option<&Controls>, frame: Frame, seconds: f64) -> Option<DQuat> {
        let Controls { forward, right, yaw, jump, sprint, .. } = controls.copied().unwrap_or_default();
        let (ahead, beside) = ground_axes(yaw);
        let tilt = (forward * forward + right * right).sqrt();
        let speed = if sprint { self.sprint_speed } else { self.speed };
        let wish = (ahead * forward + beside * right) * (speed / tilt.max(1.0));
        // In the air, it keeps its speed unless it is steered.
        let steering = if tilt > 0.0 { self.air_acceleration } else { 0.0 };
        let acceleration = if self.grounded && walker.velocity.y <= 0.0 { self.acceleration } else { steering };
        let rise = if jump && self.grounded { walker.velocity.y.max(self.jump_speed) } else { walker.velocity.y };
        walker.velocity = approach(flat(walker.velocity), wish, acceleration * seconds) + upward(rise);
        walker.push_out();
        walker.walk(self.gravity, seconds);
        (self.velocity, self.grounded) = (frame.export(walker.velocity), walker.is_grounded);
        self.pitch = controls?.pitch;
        let (sin, cos) = sin_cos(yaw / 2.0);
        Some(DQuat::from_xyzw(0.0, sin, 0.0, cos))
    }
}
