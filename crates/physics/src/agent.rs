//! What makes an entity find its way.

use worldcast::glam::DVec3;
use worldcast::{Component, Data, Entity};

use crate::CHARACTER_LAYER;

/// How an [`Agent`] is getting on. It stays on the server.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentStatus {
    /// It has nowhere to go.
    #[default]
    Idle,
    /// It is on its way, or waits for a path.
    Moving,
    /// It is there, or as near as the others who went there let it be.
    Arrived,
    /// No path leads there, and it has gone as near as it can.
    Unreachable,
}

/// Has the server walk an entity over the navmesh, around other agents. Its `Transform` is at its feet.
///
/// ```
/// use worldcast_physics::Agent;
///
/// let mut guard = Agent::default();
/// (guard.speed, guard.destination) = (2.5, Some([10.0, 0.0, -4.0].into()));
/// ```
#[derive(Component, Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Agent {
    /// An entity to chase. While there is one, the `destination` does not count.
    #[field(server, weak)]
    pub target: Option<Entity>,
    /// A place to go to.
    #[field(server, range = -1e9..=1e9)]
    pub destination: Option<DVec3>,
    /// In units a second.
    #[field(server, range = 0..=100)]
    pub speed: f64,
    /// How far from where it is going it stops. It never walks into its `target`.
    #[field(server, range = 0..=1000)]
    pub stop_distance: f64,
    /// The room that other agents leave it, and that of the capsule that queries find.
    #[field(range = 0.05..=20, precision = 0.01)]
    pub radius: f64,
    /// The height of that capsule.
    #[field(range = 0.1..=100, precision = 0.01)]
    pub height: f64,
    /// The layer of that capsule.
    #[field(range = 0..=31)]
    pub layer: u8,
    /// How it is getting on. The server writes it.
    #[field(server)]
    pub status: AgentStatus,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            target: None,
            destination: None,
            speed: 3.5,
            stop_distance: 0.0,
            radius: 0.4,
            height: 1.8,
            layer: CHARACTER_LAYER,
            status: AgentStatus::Idle,
        }
    }
}
