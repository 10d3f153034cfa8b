//! Something that looks or is looked at: how it moves, and when its figure is out of date.

use worldcast::glam::DVec3;
use worldcast::{Entity, Tick};

use super::figure::{Figure, Side};
use super::screens::Screens;
use super::{INTERVAL, Now};

/// No move is taken for a speed above this, or for more than a spurt above the speed of the move just before.
const MAX_SPEED: f64 = 200.0;
const SPURT: f64 = 5.0;

#[derive(Default)]
pub(super) struct Tracked {
    pub position: DVec3,
    /// The tick of its last move, how fast that seemed, and how much of that is believed.
    pub moved: Tick,
    last_speed: f64,
    velocity: DVec3,
    pub figure: Figure,
    /// When and where the figure was made, unless it must be made at once.
    pub drawn: Option<(Tick, DVec3)>,
}

impl Tracked {
    fn is_at_rest(&self, now: &Now) -> bool {
        self.moved + now.interval < now.tick
    }

    /// Returns whether it has got out of its figure's reach.
    pub fn move_to(&mut self, position: DVec3, now: &Now) -> bool {
        if position != self.position || self.drawn.is_none() {
            let velocity =
                (position - self.position) * now.rate / (now.tick - self.moved).clamp(1, now.interval) as f64;
            let velocity = if self.drawn.is_some() { velocity.clamp_length_max(MAX_SPEED) } else { DVec3::ZERO };
            // A move that is much faster than the one before may be a teleport.
            let earlier_speed = if self.is_at_rest(now) { 0.0 } else { self.last_speed };
            (self.velocity, self.last_speed) = (velocity.clamp_length_max(earlier_speed + SPURT), velocity.length());
            (self.position, self.moved) = (position, now.tick);
        }
        self.drawn.take_if(|(_, at)| at.distance(position) > 1.0 + self.figure.reach(2.0 * INTERVAL));
        self.drawn.is_none()
    }

    pub fn draw(
        &mut self,
        screens: Screens,
        entity: Option<Entity>,
        (side, horizon): (Side, f64),
        now: &Now,
    ) -> &Figure {
        let velocity = if self.is_at_rest(now) { DVec3::ZERO } else { self.velocity };
        self.figure = Figure::new(screens, entity, (self.position, velocity), side, horizon);
        self.drawn = Some((now.tick, self.position));
        &self.figure
    }

    /// Its figure as a target, which serves every client for one round of their turns.
    pub fn as_target(&mut self, screens: Screens, entity: Entity, now: &Now) -> &Figure {
        let last_change = now.rebuilt.max(self.moved + now.interval);
        let is_stale = self.drawn.is_none_or(|(tick, _)| tick <= last_change && tick + now.interval <= now.tick);
        if is_stale { self.draw(screens, Some(entity), (Side::Target, now.horizon), now) } else { &self.figure }
    }

    /// Whether a test in that tick may have used anything but its present figure, and the present walls.
    pub fn has_changed_since(&self, tick: Tick, now: &Now) -> bool {
        now.rebuilt.max(self.moved + now.interval) + now.interval >= tick
    }
}
