//! Keeps an entity's pose in the world whole when its parent changes.
//!
//! Its fields may then be in another frame of reference, and its new parent on another timeline, so only the poses that
//! the game works out can be compared. The last one drawn of each entity is kept for that.

use std::sync::{Mutex, PoisonError};

use glam::{DQuat, DVec3};
use rustc_hash::FxHashMap;

use super::handover::{Fade, MAX_FADE};
use super::shown::Shown;
use crate::Entity;
use crate::client::state::Marks;
use crate::ids::Micros;

struct Drawn {
    frame: Micros,
    pose: (DVec3, DQuat),
    marks: Marks,
    platform: Option<Entity>,
    /// How far from its new pose the last change of parent found it.
    offset: (DVec3, DQuat),
    fade: Fade,
}

/// It is written while the game draws, and so through a shared reference.
#[derive(Default)]
pub(super) struct Poses(Mutex<FxHashMap<Entity, Drawn>>);

impl Poses {
    /// Forgets the entities that were drawn too long ago to fade from.
    pub fn forget(&mut self, now: Micros) {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).retain(|_, drawn| now - drawn.frame < MAX_FADE);
    }
}

impl Shown<'_> {
    /// Takes an entity's position and rotation in the world, as worked out from this picture, and gives the ones to
    /// draw. They are the same, except just after the entity has gained, changed or lost its parent: then they move
    /// over from where it was last drawn. A teleport shows at once.
    ///
    /// Call it in every frame, and place a child by what it gives for the parent. It changes nothing unless the client
    /// [interpolates](crate::Client::interpolate).
    pub fn smooth_pose(self, entity: Entity, position: DVec3, rotation: DQuat) -> (DVec3, DQuat) {
        self.smooth_pose_on(entity, None, (position, rotation))
    }

    /// Smooths a pose that was worked out from that of a `platform`, a change of which counts as one of parent.
    #[doc(hidden)]
    pub fn smooth_pose_on(self, entity: Entity, platform: Option<Entity>, pose: (DVec3, DQuat)) -> (DVec3, DQuat) {
        self.smoothed_pose(entity, platform, pose).unwrap_or(pose)
    }

    fn smoothed_pose(self, entity: Entity, platform: Option<Entity>, pose: (DVec3, DQuat)) -> Option<(DVec3, DQuat)> {
        let motion = self.client.motion.as_deref().filter(|motion| motion.timeline.is_some())?;
        let (frame, marks) = (motion.clock.frame?, motion.unpredicted(entity, self.client)?.state.marks());
        let mut poses = motion.poses.0.lock().unwrap_or_else(PoisonError::into_inner);
        let drawn = poses.entry(entity).or_insert(Drawn {
            frame,
            pose,
            marks,
            platform,
            offset: Default::default(),
            fade: Fade::default(),
        });
        if drawn.marks.0 != marks.0 {
            drawn.fade = Fade::default();
        } else if (drawn.marks, drawn.platform) != (marks, platform) {
            drawn.offset = (drawn.pose.0 - pose.0, drawn.pose.1 * pose.1.inverse());
            drawn.fade = motion.fade(drawn.frame);
        }
        (drawn.frame, drawn.marks, drawn.platform, drawn.pose) = (frame, marks, platform, pose);
        let left = drawn.fade.left(frame);
        if left > 0.0 {
            let turn = DQuat::IDENTITY.slerp(drawn.offset.1.normalize(), left);
            drawn.pose = (pose.0 + drawn.offset.0 * left, (turn * pose.1).normalize());
        }
        Some(drawn.pose)
    }
}
