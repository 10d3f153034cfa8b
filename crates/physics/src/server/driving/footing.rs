//! The collider that a mover stands on, which may carry it.

use worldcast::Entity;
use worldcast_systems::bodies::Transform;

use crate::server::scene::{Role, Scene};

/// The seconds for which a mover that has jumped or stepped off goes on moving with its platform.
const FLIGHT: f64 = 1.5;
/// The seconds after which a platform that has stopped is plain ground again.
const PAUSE: f64 = 2.0;
/// A platform that goes further in a tick has jumped, and leaves its riders behind.
const MAX_CARRY: f64 = 10.0;

pub(super) struct Footing {
    pub entity: Entity,
    /// Its pose when the mover last followed it.
    pub pose: Transform,
    /// The seconds since it last moved, if it has moved under this mover, and since the mover last stood on it.
    still_for: Option<f64>,
    away_for: f64,
}

impl Footing {
    /// Whether the mover's place is kept in the frame of this platform.
    pub fn is_carried(&self) -> bool {
        self.still_for.is_some_and(|seconds| seconds < PAUSE)
    }

    /// Catches up with the collider, unless that has gone or jumped.
    pub fn follow(self, scene: &Scene, seconds: f64) -> Option<Self> {
        let pose = scene.solid(self.entity)?.pose;
        let still_for = if pose == self.pose { self.still_for.map(|time| time + seconds) } else { Some(0.0) };
        (pose.position.distance(self.pose.position) <= MAX_CARRY).then_some(Self { pose, still_for, ..self })
    }

    /// The footing after a step that has ended on some `ground`, which may be the level, or else in the air.
    pub fn after_step(last: Option<Self>, ground: Option<Option<Entity>>, scene: &Scene, seconds: f64) -> Option<Self> {
        match (last, ground) {
            (Some(last), None) => Some(Self { away_for: last.away_for + seconds, ..last })
                .filter(|it| it.is_carried() && it.away_for < FLIGHT),
            (Some(last), Some(entity)) if entity == Some(last.entity) => Some(Self { away_for: 0.0, ..last }),
            (_, ground) => {
                // A tumbling body would swing its rider round.
                let solid = scene.solid(ground??).filter(|solid| !solid.is_free(Role::RigidBody))?;
                Some(Self { entity: solid.entity, pose: solid.pose, still_for: None, away_for: 0.0 })
            }
        }
    }
}
