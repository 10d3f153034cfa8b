//! A player as the population sees it: where it is heading, and which ground was checked for it.

use worldcast::glam::Vec2;

use super::Area;
use super::heat::Cells;

/// The seconds that velocity is smoothed over, since inputs arrive unevenly.
const SMOOTHING: f32 = 0.2;

#[derive(Debug, Default)]
pub(super) struct Traveller {
    position: Vec2,
    velocity: Vec2,
    /// The centre of the sliding box, once there is one.
    centre: Option<Vec2>,
    pub checked: Cells,
}

impl Traveller {
    /// Notes where the player is, `elapsed` seconds on. If it has left its box, returns the new box's centre.
    pub fn follow(&mut self, position: Vec2, elapsed: f32, area: &Area) -> Option<Vec2> {
        let step = position - std::mem::replace(&mut self.position, position);
        if self.centre.is_none() || step.length() > area.horizon {
            // An arrival or a teleport says nothing of where it goes next.
            self.velocity = Vec2::ZERO;
        } else if elapsed > 0.0 {
            self.velocity = self.velocity.lerp(step / elapsed, elapsed / (elapsed + SMOOTHING));
        }
        let focus = position + self.ahead(area).clamp_length_max(area.horizon);
        let has_left = self.centre.is_none_or(|centre| (focus - centre).abs().max_element() > area.slack);
        has_left.then(|| *self.centre.insert(focus))
    }

    fn ahead(&self, area: &Area) -> Vec2 {
        self.velocity * area.look_ahead as f32
    }

    /// Whether the player, or the path ahead of it, is within `distance` of a point.
    pub fn passes(&self, point: Vec2, distance: f32, area: &Area) -> bool {
        let (path, offset) = (self.ahead(area), point - self.position);
        let along = (offset.dot(path) / path.length_squared().max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
        offset.distance_squared(path * along) < distance * distance
    }

    /// Whether a point is in the player's surroundings.
    pub fn is_near(&self, point: Vec2, area: &Area) -> bool {
        let near = |centre: Vec2| (point - centre).abs().max_element() <= area.horizon + area.slack;
        near(self.position) || self.centre.is_some_and(near)
    }
}
