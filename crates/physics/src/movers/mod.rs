//! Characters and cars: the step that the server takes for each input, and that clients predict.
//!
//! `web/client/src/physics` has the same step, sum for sum, and both must give the same bits. So this module uses only
//! the arithmetic that IEEE 754 fixes, which leaves out `sin` and `cos`, and no result depends on which far triangles a
//! search happens to return.

mod car;
mod character;
mod controls;
mod facet;
mod math;
mod obstacles;
mod walker;

use worldcast::glam::{DQuat, DVec3};
use worldcast::{Component, Entity};
use worldcast_systems::bodies::{OnPlatform, Transform};

pub use self::car::Car;
pub use self::character::Character;
pub use self::controls::Controls;
pub(crate) use self::obstacles::{Obstacle, Obstacles};
pub(crate) use self::walker::Walker;
use crate::collider::Layers;
use crate::frame::{Frame, to_local, to_world};

/// The most speed that a mover has along any axis.
pub(crate) const MAX_SPEED: f64 = 200.0;

/// Marks a mover that follows its owner's inputs and is on no platform. The owner predicts its `Transform` only then.
#[derive(Component, Debug, Clone, Copy)]
pub(crate) struct Controlled {}

/// What a mover's owner predicts it against. The server lists the colliders, so that no client needs an index of them.
#[derive(Component, Debug, Clone, Default, PartialEq)]
pub(crate) struct Surroundings {
    /// In the order in which the server tests them.
    #[field(owner, weak)]
    pub colliders: Vec<Entity>,
    /// The checksum of the zone's `LevelGeometry`, or 0 if it has none.
    #[field(owner)]
    pub geometry: u32,
    #[field(owner)]
    pub z_up: bool,
}

/// A [`Character`] or a [`Car`].
pub(crate) trait Mover: Component + Copy + PartialEq {
    fn layers(&self) -> Layers;

    /// What its position has beyond that of its `Transform`, which is too coarse to step from.
    fn remainder(&mut self) -> &mut DVec3;

    fn velocity(&mut self) -> &mut DVec3;

    /// The most speed that its controls can give it.
    #[cfg(feature = "server")]
    fn top_speed(&self) -> f64;

    /// How far from its position it may touch something in a step, but for the way that it goes.
    #[cfg(feature = "server")]
    fn extent(&self) -> f64;

    /// Turns it to the left with its platform.
    #[cfg(feature = "server")]
    fn turn(&mut self, _angle: f64) {}

    /// Its state and its shape, at a position with y up.
    fn walker<'a, 'b>(&self, position: DVec3, frame: Frame, obstacles: &'a mut Obstacles<'b>) -> Walker<'a, 'b>;

    /// Takes one tick. Without `controls` it coasts. Returns its rotation, with y up, unless it keeps the one that it has.
    fn step(&mut self, walker: &mut Walker, controls: Option<&Controls>, frame: Frame, seconds: f64) -> Option<DQuat>;
}

/// A mover's pose in the world, with y up, from where it is on a platform with this pose.
pub(crate) fn pose_on(platform: &Transform, place: &OnPlatform, frame: Frame) -> Transform {
    let rotation = platform.rotation * frame.import_rotation(place.rotation);
    Transform { position: to_world(platform, frame.import(place.offset)), rotation }
}

/// Moves a place on a platform to a `position` in the world, and to a `rotation` if there is one. Those have y up.
pub(crate) fn move_on(
    platform: &Transform,
    place: &mut OnPlatform,
    position: DVec3,
    rotation: Option<DQuat>,
    frame: Frame,
) {
    place.offset = frame.export(to_local(platform, position));
    if let Some(rotation) = rotation {
        place.rotation = frame.export_rotation(platform.rotation.conjugate() * rotation);
    }
}

/// What a [`Mover::remainder`] must be for a position that a `Transform` has `rounded`.
pub(crate) fn remainder(position: DVec3, rounded: DVec3) -> DVec3 {
    (position - rounded).clamp(DVec3::NEG_ONE, DVec3::ONE)
}
