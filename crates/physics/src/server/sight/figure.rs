//! Where something could soon be seen, or could soon see from.

use std::array::from_fn;

use worldcast::glam::{DVec2, DVec3, Vec2, Vec3Swizzles, Vec4};
use worldcast::sim::Rng;
use worldcast::{Entity, Server};

use super::bundle::Ends;
use super::screens::Screens;
use crate::frame::from_parry;
use crate::server::ray::Ray;
use crate::server::shot::EYE_HEIGHT;
use crate::{Agent, Car, Character};

/// The ways in which a figure's room to move is measured.
const WAYS: [DVec2; 8] = {
    let slant = std::f64::consts::FRAC_1_SQRT_2;
    [
        DVec2::X,
        DVec2::new(slant, slant),
        DVec2::Y,
        DVec2::new(-slant, slant),
        DVec2::NEG_X,
        DVec2::new(-slant, -slant),
        DVec2::NEG_Y,
        DVec2::new(slant, -slant),
    ]
};
/// How near to a wall or a floor a point of a figure comes.
const CLEARANCE: f64 = 0.05;
/// The radius and the height of something that has no shape.
const USUAL_SIZE: (f64, f64) = (0.5, 1.8);

/// How fast something can go.
#[derive(Clone, Copy, Default)]
struct Pace {
    along: f64,
    up: f64,
    /// The most that it can rise, however long it has.
    ceiling: f64,
    down: f64,
}

impl Pace {
    /// `velocity` is what it has been seen to do. A rider goes as fast as what carries it.
    fn of(server: &Server, entity: Option<Entity>, velocity: DVec3) -> Self {
        let seen = Self {
            along: velocity.xz().length(),
            up: velocity.y.max(0.0),
            ceiling: f64::MAX,
            down: (-velocity.y).max(0.0),
        };
        let root = std::iter::successors(entity, |&child| server.parent(child)).last();
        let Some(root) = root else { return seen };
        if let Some(Character { speed, sprint_speed, jump_speed, gravity, grounded, .. }) = server.get(root) {
            let (along, up) = (seen.along.max(speed).max(sprint_speed), seen.up.max(jump_speed));
            let down = if grounded { seen.down } else { seen.down + gravity / 4.0 };
            return Self { along, up, ceiling: (up * up / (2.0 * gravity.max(0.01))).max(seen.up), down };
        }
        let top_speed = server.get(root).map(|agent: Agent| agent.speed);
        // A car takes long to gather speed.
        let top_speed = top_speed.or_else(|| server.get(root).map(|car: Car| seen.along + car.acceleration / 4.0));
        Self { along: seen.along.max(top_speed.unwrap_or_default()), ..seen }
    }
}

/// Which end of the rays a figure is at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Viewer,
    Target,
}

/// Points that something can reach within a time, none of which is beyond a wall. With y up.
#[derive(Default)]
pub(super) struct Figure {
    pub eye: DVec3,
    radius: f64,
    speed: f64,
    /// The furthest that it gets along each of the [`WAYS`], and up and down, walls being as they are.
    furthest: [Vec2; 8],
    rise: f32,
    fall: f32,
    /// How much of the way to its left one ray ends. It differs each time, to find a gap that the others straddle.
    share: f32,
}

impl Figure {
    /// The figure of an entity, or else of a bare point, for the next `horizon` seconds.
    pub fn new(
        screens: Screens,
        entity: Option<Entity>,
        (position, velocity): (DVec3, DVec3),
        side: Side,
        horizon: f64,
    ) -> Self {
        let screens @ Screens { server, scene, .. } = Screens { ends: [entity, None], ..screens };
        let free = |from, way, most: f64| (screens.free(&Ray { from, way }, most + CLEARANCE) - CLEARANCE).max(0.0);
        let (base, radius, height) = match entity.map(|entity| scene.solid(entity)) {
            Some(Some(solid)) => {
                let (centre, half) = (from_parry(solid.bounds.center()), from_parry(solid.bounds.half_extents()));
                (centre - DVec3::Y * half.y, half.xz().max_element(), 2.0 * half.y)
            }
            Some(None) => {
                (position, USUAL_SIZE.0, CLEARANCE + free(position + DVec3::Y * CLEARANCE, DVec3::Y, USUAL_SIZE.1))
            }
            None => (position, USUAL_SIZE.0, 0.0),
        };
        let (eye, pace) = (base + DVec3::Y * height * EYE_HEIGHT, Pace::of(server, entity, velocity));
        let crown = height * (1.0 - EYE_HEIGHT);
        let soles = if side == Side::Target { (height * EYE_HEIGHT - CLEARANCE).max(0.0) } else { 0.0 };
        let rise =
            if pace.up > 0.0 { free(eye, DVec3::Y, crown + (pace.up * horizon).min(pace.ceiling)) } else { crown };
        let fall = if pace.down > 0.0 { free(eye, DVec3::NEG_Y, soles + pace.down * horizon) } else { soles };
        let room = room_around(&screens, eye, radius + pace.along * horizon);
        let furthest = from_fn(|at| {
            let reached = [at, at + 1, at + 7].map(|way| WAYS[way % 8] * room[way % 8]).into_iter();
            let best =
                reached.reduce(|best, point| if point.dot(WAYS[at]) > best.dot(WAYS[at]) { point } else { best });
            best.unwrap_or_default().as_vec2()
        });
        let share = Rng::new(server.last_tick() ^ eye.x.to_bits()).unit() as f32;
        Self { eye, radius, speed: pace.along, furthest, rise: rise as f32, fall: fall as f32, share }
    }

    /// Its ends of the rays that lead along one of the [`WAYS`], from the viewer to the target.
    #[inline]
    pub fn ends(&self, ahead: usize, side: Side) -> Ends {
        // From its front, it sees over the edge of a ledge.
        let front = self.furthest[(ahead + if side == Side::Viewer { 0 } else { 4 }) % 8];
        let (left, right) = (self.furthest[(ahead + 2) % 8], self.furthest[(ahead + 6) % 8]);
        let (near_left, near_right) = (left * self.share, right * (1.0 - self.share));
        Ends([
            [
                Vec4::new(0.0, left.x, right.x, 0.0),
                Vec4::new(self.rise, 0.0, 0.0, 0.0),
                Vec4::new(0.0, left.y, right.y, 0.0),
            ],
            [
                Vec4::new(0.0, front.x, near_left.x, near_right.x),
                Vec4::new(-self.fall, 0.0, 0.0, 0.0),
                Vec4::new(0.0, front.y, near_left.y, near_right.y),
            ],
        ])
    }

    /// How far to the side of its eye it can be after a time.
    pub fn reach(&self, seconds: f64) -> f64 {
        self.radius + self.speed * seconds
    }
}

/// How far it is from a point to what blocks sight along each of the [`WAYS`], up to `most`.
fn room_around(screens: &Screens, from: DVec3, most: f64) -> [f64; 8] {
    let rays = WAYS.map(|way| Ray { from, way: DVec3::new(way.x, 0.0, way.y) });
    let (most, reach) = (most + CLEARANCE, DVec3::new(1.0, 0.0, 1.0) * (most + CLEARANCE));
    let mut room = rays.map(|ray| screens.collider_hit(&ray, most).unwrap_or(most));
    if let Some(level) = screens.scene.level() {
        level.rays().each_within(from - reach, from + reach, |triangle| {
            for (ray, room) in rays.iter().zip(&mut room) {
                *room = ray.crossing(triangle, *room).unwrap_or(*room);
            }
        });
    }
    room.map(|room| (room - CLEARANCE).max(0.0))
}
