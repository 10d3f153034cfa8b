//! What makes an entity fall, bounce and stack.

use worldcast::Component;
use worldcast::glam::DVec3;

/// Has the server simulate an entity with a [`Collider`](crate::Collider) and a `Transform`. Clients are sent only its
/// `Transform`, and nothing while it sleeps. A write to either component wakes it.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct RigidBody {
    /// In kilograms.
    #[field(server, range = 0.001..=1e9)]
    pub mass: f64,
    /// From 0, for ice, to about 1, for rubber.
    #[field(server, range = 0..=10)]
    pub friction: f64,
    /// The share of its speed that it keeps in a bounce.
    #[field(server, range = 0..=1)]
    pub restitution: f64,
    /// The share of its velocity that it loses, a second.
    #[field(server, range = 0..=1000)]
    pub drag: f64,
    /// The share of its spin that it loses, a second. It is what brings a ball to rest.
    #[field(server, range = 0..=1000)]
    pub angular_drag: f64,
    /// Its acceleration downwards.
    #[field(server, range = -1000..=1000)]
    pub gravity: f64,
    /// In units a second, in the world's frame.
    #[field(server, range = -1000..=1000)]
    pub velocity: DVec3,
    /// In radians a second, about the world's axes.
    #[field(server, range = -1000..=1000)]
    pub angular_velocity: DVec3,
    /// Whether it has come to rest. One that spawns asleep stays where it is until something touches it,
    /// the ground included.
    #[field(server)]
    pub asleep: bool,
}

impl Default for RigidBody {
    fn default() -> Self {
        Self::new(10.0)
    }
}

impl RigidBody {
    /// A body of `mass` kilograms, under the Earth's gravity.
    pub fn new(mass: f64) -> Self {
        Self {
            mass,
            friction: 0.6,
            restitution: 0.0,
            drag: 0.05,
            angular_drag: 1.0,
            gravity: 9.81,
            velocity: DVec3::ZERO,
            angular_velocity: DVec3::ZERO,
            asleep: false,
        }
    }
}
