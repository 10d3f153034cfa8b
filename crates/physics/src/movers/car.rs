//! The simple vehicle.

use worldcast::Component;
use worldcast::glam::{DQuat, DVec3};

use super::math::{approach, flat, ground_axes, radians, sin_cos, upward};
use super::walker::Hull;
use super::{Controls, MAX_SPEED, Mover, Obstacles, Walker};
use crate::DEFAULT_LAYER;
use crate::collider::Layers;
use crate::frame::Frame;

/// The share of its braking with which a car rolls to a stop.
const COASTING: f64 = 0.25;
/// In radians a second, how fast it follows the lie of the ground.
const TILT_RATE: f64 = 2.0;
/// A change of pitch that is too small to make, so that a car comes to rest.
const STEADY: f64 = 0.004;
/// How deep a turn may leave it in a wall.
const SQUEEZE: f64 = 0.01;

/// Has an entity drive by the [`Controls`] of its owner, or of the rider in one of its seats. It is a capsule that lies
/// along its length, and its `Transform` is on the ground under its middle. It never tips over.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Car {
    /// Its top speed, in units a second.
    #[field(range = 0..=150, precision = 0.01)]
    pub speed: f64,
    /// Its top speed backwards.
    #[field(range = 0..=150, precision = 0.01)]
    pub reverse_speed: f64,
    /// How fast it gains speed.
    #[field(range = 0..=1000, precision = 0.1)]
    pub acceleration: f64,
    /// How fast it loses speed on the brakes, and in a skid.
    #[field(range = 0..=1000, precision = 0.1)]
    pub braking: f64,
    /// The radius of its tightest turn.
    #[field(range = 0.1..=1000, precision = 0.1)]
    pub turn_radius: f64,
    /// Its acceleration downwards.
    #[field(range = 0..=1000, precision = 0.01)]
    pub gravity: f64,
    /// Half of its width, and of its height.
    #[field(range = 0.05..=20, precision = 0.01)]
    pub radius: f64,
    /// From its nose to its tail.
    #[field(range = 0.1..=100, precision = 0.01)]
    pub length: f64,
    /// The highest kerb that it drives up.
    #[field(range = 0..=20, precision = 0.01)]
    pub step: f64,
    /// The steepest slope that it drives up, in degrees.
    #[field(range = 1..=80, precision = 0.1)]
    pub slope: f64,
    /// The seat whose rider's player drives it, and owns it for that time. With none, its owner drives it.
    #[field(server)]
    pub seat: Option<u8>,
    /// Which of 32 layers it is on.
    #[field(range = 0..=31)]
    pub layer: u8,
    /// A bit for each layer that it passes through. No character, agent or rigid body stops a car in any case.
    pub ignores: u32,
    /// In the world's frame. Write it to shove the car. Only its owner is sent it.
    #[field(owner, range = -MAX_SPEED..=MAX_SPEED, precision = 0.01)]
    pub velocity: DVec3,
    /// Whether it stands on something.
    pub grounded: bool,
    #[field(owner, angle, bits = 18)]
    pub(crate) heading: f64,
    #[field(owner, angle, bits = 14)]
    pub(crate) pitch: f64,
    #[field(owner, angle, bits = 12)]
    pub(crate) roll: f64,
    #[field(owner, range = -1..=1, precision = 0.0001)]
    remainder: DVec3,
}

impl Default for Car {
    fn default() -> Self {
        Self {
            speed: 20.0,
            reverse_speed: 6.0,
            acceleration: 8.0,
            braking: 24.0,
            turn_radius: 7.0,
            gravity: 20.0,
            radius: 1.0,
            length: 4.5,
            step: 0.35,
            slope: 35.0,
            seat: Some(0),
            layer: DEFAULT_LAYER,
            ignores: 0,
            velocity: DVec3::ZERO,
            grounded: false,
            heading: 0.0,
            pitch: 0.0,
            roll: 0.0,
            remainder: DVec3::ZERO,
        }
    }
}

impl Car {
    /// From its middle to the front end of its capsule's axis.
    fn half_length(&self) -> f64 {
        (self.length / 2.0 - self.radius).max(0.0)
    }

    fn half_axis(&self, heading: f64, pitch: f64) -> DVec3 {
        let (sin, cos) = sin_cos(pitch);
        (ground_axes(heading).0 * cos + upward(sin)) * self.half_length()
    }

    fn next_speed(&self, speed: f64, controls: &Controls, seconds: f64) -> f64 {
        let throttle = controls.forward;
        let (wish, rate) = match throttle {
            _ if controls.jump || throttle * speed < 0.0 => (0.0, self.braking),
            0.0 => (0.0, self.braking * COASTING),
            _ => (throttle * if throttle > 0.0 { self.speed } else { self.reverse_speed }, self.acceleration),
        };
        speed + (wish - speed).clamp(-rate * seconds, rate * seconds)
    }

    /// The change of pitch that brings both its ends nearer to the ground.
    fn tilt(&self, walker: &mut Walker, seconds: f64) -> f64 {
        if self.half_length() == 0.0 {
            return 0.0;
        }
        let [front, rear] = [1.0, -1.0].map(|along| walker.clearance(along, self.radius + self.step));
        let tilt = (rear - front) / (4.0 * self.half_length());
        if tilt.abs() < STEADY { 0.0 } else { tilt.clamp(-TILT_RATE * seconds, TILT_RATE * seconds) }
    }

    /// Turns and tilts, unless that would press it into something. Its ends move by less than its radius, so they pass
    /// through nothing.
    fn swing(&mut self, walker: &mut Walker, turn: f64, tilt: f64, depth: f64) {
        let (most, steepest) = (self.radius / (4.0 * self.half_length()).max(self.radius), radians(self.slope));
        let heading = self.heading + turn.clamp(-most, most);
        let pitch = (self.pitch + tilt.clamp(-most, most)).clamp(self.pitch.min(-steepest), self.pitch.max(steepest));
        let before = (walker.position, walker.hull.half_axis);
        walker.hull.half_axis = self.half_axis(heading, pitch);
        if walker.push_out() <= depth.max(SQUEEZE) {
            (self.heading, self.pitch) = (heading, pitch);
        } else {
            (walker.position, walker.hull.half_axis) = before;
        }
    }

    fn rotation(&self) -> DQuat {
        let [(sy, cy), (sx, cx), (sz, cz)] = [self.heading, self.pitch, self.roll].map(|angle| sin_cos(angle / 2.0));
        DQuat::from_xyzw(
            cy * sx * cz + sy * cx * sz,
            sy * cx * cz - cy * sx * sz,
            cy * cx * sz - sy * sx * cz,
            cy * cx * cz + sy * sx * sz,
        )
    }
}

impl Mover for Car {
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
        self.speed.max(self.reverse_speed)
    }

    #[cfg(feature = "server")]
    fn extent(&self) -> f64 {
        self.half_length() + 3.0 * self.radius + self.step
    }

    #[cfg(feature = "server")]
    fn turn(&mut self, angle: f64) {
        self.heading += angle;
    }

    fn walker<'a, 'b>(&self, position: DVec3, frame: Frame, obstacles: &'a mut Obstacles<'b>) -> Walker<'a, 'b> {
        let Self { radius, step, slope, .. } = *self;
        let hull = Hull { middle: radius, half_axis: self.half_axis(self.heading, self.pitch), radius, step, slope };
        Walker::new(obstacles, hull, position, frame.import(self.velocity), self.grounded)
    }

    fn step(&mut self, walker: &mut Walker, controls: Option<&Controls>, frame: Frame, seconds: f64) -> Option<DQuat> {
        let (controls, depth) = (controls.copied().unwrap_or_default(), walker.push_out());
        if self.grounded && walker.velocity.y <= 0.0 {
            let ahead = ground_axes(self.heading).0;
            let speed = walker.velocity.dot(ahead);
            let skid = approach(flat(walker.velocity) - ahead * speed, DVec3::ZERO, self.braking * seconds);
            let speed = self.next_speed(speed, &controls, seconds);
            let (turn, tilt) = (-controls.right * speed / self.turn_radius * seconds, self.tilt(walker, seconds));
            if turn != 0.0 || tilt != 0.0 {
                self.swing(walker, turn, tilt, depth);
            }
            walker.velocity = ground_axes(self.heading).0 * speed + skid;
        }
        walker.walk(self.gravity, seconds);
        if let Some(ground) = walker.ground {
            let lean = -ground.normal.dot(ground_axes(self.heading).1) - self.roll;
            self.roll += lean.clamp(-TILT_RATE * seconds, TILT_RATE * seconds);
        }
        (self.velocity, self.grounded) = (frame.export(walker.velocity), walker.is_grounded);
        Some(self.rotation())
    }
}
