//! Moves a capsule over the ground: along walls, up steps and slopes, and down through the air.
//!
//! Every move is a sweep, so nothing takes a mover's middle through a triangle, however it is wedged.

use worldcast::Entity;
use worldcast::glam::DVec3;

use super::MAX_SPEED;
use super::facet::{Capsule, Contact, SKIN};
use super::math::{flat, radians, sin_cos, upward};
use super::obstacles::{Obstacles, Touch};

const MAX_SLIDES: usize = 5;
const MAX_PUSHES: usize = 4;
/// The most that one push moves a mover out of a box that it is inside.
const MAX_ESCAPE: f64 = 1.0;
const TERMINAL_SPEED: f64 = 60.0;
/// How far a ledge must reach under a mover to hold it. It is more than a mover sinks into a wall, or else the seams
/// of a flat wall would be ledges.
const MIN_LEDGE: f64 = 5.0 * SKIN;
/// A mover that gets less than this share of a fall is held up, as between two steep slopes, and may jump.
const WEDGED: f64 = 0.1;

/// A mover's shape, and the ground that it can manage.
#[derive(Clone, Copy)]
pub(crate) struct Hull {
    /// From the mover's position up to the middle of its capsule, and from there to one end of the capsule's axis.
    pub middle: f64,
    pub half_axis: DVec3,
    pub radius: f64,
    pub step: f64,
    /// In degrees.
    pub slope: f64,
}

/// What a mover stands on.
#[derive(Clone, Copy)]
pub(crate) struct Ground {
    pub normal: DVec3,
    /// How far above the bottom of the capsule it touches, as the edge of a step does.
    height: f64,
    #[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only the server follows platforms"))]
    pub entity: Option<Entity>,
}

/// A mover during one step, with y up.
pub(crate) struct Walker<'a, 'b> {
    obstacles: &'a mut Obstacles<'b>,
    pub hull: Hull,
    /// The sine and the cosine of the steepest ground.
    slope: (f64, f64),
    pub position: DVec3,
    pub velocity: DVec3,
    pub is_grounded: bool,
    /// What the step has ended on, and the first thing that it walked into.
    pub ground: Option<Ground>,
    pub blocker: Option<Touch>,
}

/// Where a move along the ground has led.
struct Advance {
    position: DVec3,
    /// What the walls have left of the velocity.
    velocity: DVec3,
    blocker: Option<Touch>,
}

impl<'a, 'b> Walker<'a, 'b> {
    pub fn new(
        obstacles: &'a mut Obstacles<'b>,
        hull: Hull,
        position: DVec3,
        velocity: DVec3,
        is_grounded: bool,
    ) -> Self {
        let slope = sin_cos(radians(hull.slope));
        Self { obstacles, hull, slope, position, velocity, is_grounded, ground: None, blocker: None }
    }

    fn capsule(&self, position: DVec3) -> Capsule {
        let middle = position + upward(self.hull.middle);
        Capsule { a: middle - self.hull.half_axis, b: middle + self.hull.half_axis, radius: self.hull.radius }
    }

    fn sweep(&mut self, position: DVec3, motion: DVec3) -> Option<Touch> {
        self.obstacles.sweep(&self.capsule(position), motion)
    }

    /// How far the end of the capsule that is `along` its axis, 1 or -1, is above whatever is under it, up to `most`.
    pub(super) fn clearance(&mut self, along: f64, most: f64) -> f64 {
        let end = self.position + upward(self.hull.middle) + self.hull.half_axis * along;
        let ball = Capsule { a: end, b: end, radius: self.hull.radius };
        self.obstacles.sweep(&ball, upward(-most)).map_or(most, |touch| touch.share * most)
    }

    fn deepest_overlap(&mut self) -> Option<Contact> {
        let capsule = self.capsule(self.position);
        let contacts = self.obstacles.contacts(&capsule, -2.0 * SKIN).map(|(_, contact)| contact);
        contacts.reduce(|deepest, contact| if contact.gap < deepest.gap { contact } else { deepest })
    }

    /// Leaves whatever it overlaps, as far as it can without going deeper into anything else. Returns how deep it still is.
    pub(super) fn push_out(&mut self) -> f64 {
        if let Some((way, depth)) = self.obstacles.drop_boxes_around(self.position + upward(self.hull.middle)) {
            self.shift(way * (depth + self.hull.radius).min(MAX_ESCAPE));
        }
        for _ in 0..MAX_PUSHES {
            let Some(Contact { gap, normal }) = self.deepest_overlap() else { return 0.0 };
            self.shift(normal * -gap);
        }
        self.deepest_overlap().map_or(0.0, |contact| -contact.gap)
    }

    /// Moves by `motion`, and slides along whatever is in the way. Returns whether nothing was.
    pub fn shift(&mut self, motion: DVec3) -> bool {
        let (position, _, is_free) = self.slide(self.position, motion, false);
        self.position = position;
        is_free
    }

    /// Returns where it ends, the ground that has stopped it if it `lands`, and whether it met nothing.
    fn slide(&mut self, mut position: DVec3, mut motion: DVec3, lands: bool) -> (DVec3, Option<Ground>, bool) {
        let mut last: Option<DVec3> = None;
        for _ in 0..MAX_SLIDES {
            let Some(touch) = self.sweep(position, motion) else { return (position + motion, None, last.is_none()) };
            position += motion * touch.share;
            if let Some(ground) = lands.then(|| self.ground_at(position, &touch)).flatten() {
                return (position, Some(ground), false);
            }
            motion *= 1.0 - touch.share;
            motion -= touch.normal * motion.dot(touch.normal);
            if let Some(crease) = last.filter(|last| motion.dot(*last) < 0.0).map(|last| last.cross(touch.normal)) {
                let squared = crease.dot(crease);
                motion = if squared > 1e-12 { crease * (motion.dot(crease) / squared) } else { DVec3::ZERO };
            }
            last = Some(touch.normal);
        }
        (position, None, false)
    }

    /// Ground is a surface that is not too steep, or the edge of one that is no higher than a step.
    fn ground_at(&mut self, position: DVec3, touch: &Touch) -> Option<Ground> {
        let (Hull { radius, step, .. }, flattest) = (self.hull, self.slope.1);
        let ground = |normal: DVec3, face: DVec3, entity| {
            let height = radius * (1.0 - normal.y);
            let is_ledge = normal.y > 0.0 && normal.y * normal.y * radius >= 2.0 * MIN_LEDGE && height <= step;
            let face = if face.y < 0.0 { -face } else { face };
            let normal =
                if normal.y >= flattest { normal } else { Some(face).filter(|face| is_ledge && face.y >= flattest)? };
            Some(Ground { normal, height, entity })
        };
        let capsule = self.capsule(position);
        ground(touch.normal, DVec3::ZERO, touch.entity).or_else(|| {
            let mut contacts = self.obstacles.contacts(&capsule, 4.0 * SKIN);
            contacts.find_map(|(facet, contact)| ground(contact.normal, facet.normal, facet.entity))
        })
    }

    /// Moves by a level `motion`. It follows ground that rises, and takes anything steeper for an upright wall.
    fn advance(&mut self, mut position: DVec3, mut motion: DVec3) -> Advance {
        let (mut velocity, mut blocker) = (flat(self.velocity), None);
        // The height that is gained for each unit along x and z, and the last wall.
        let (mut gradient, mut last_wall) = (DVec3::ZERO, DVec3::ZERO);
        for _ in 0..MAX_SLIDES {
            let rise = motion.dot(gradient).max(0.0);
            let way = motion + upward(rise);
            let Some(touch) = self.sweep(position, way) else {
                return Advance { position: position + way, velocity, blocker };
            };
            position += way * touch.share;
            motion *= 1.0 - touch.share;
            if touch.normal.y >= self.slope.1 {
                gradient = flat(touch.normal) / -touch.normal.y;
                continue;
            }
            blocker = blocker.or(Some(touch));
            // An overhang comes nearer as the ground rises.
            let wall = flat(touch.normal) + gradient * if rise > 0.0 { touch.normal.y.min(0.0) } else { 0.0 };
            let length = wall.length();
            if length < 1e-6 {
                break;
            }
            let wall = wall / length;
            motion -= wall * motion.dot(wall).min(0.0);
            velocity -= wall * velocity.dot(wall).min(0.0);
            if motion.dot(last_wall) < -1e-9 {
                return Advance { position, velocity: DVec3::ZERO, blocker };
            }
            last_wall = wall;
        }
        Advance { position, velocity, blocker }
    }

    /// Tries a move again from higher up, if it was blocked. The least lift comes first, which fits under a low lintel.
    fn advance_over_steps(&mut self, motion: DVec3) -> Advance {
        let (start, step) = (self.position, self.hull.step);
        let mut best = self.advance(start, motion);
        let Some(needed) = best.blocker.map(|blocker| blocker.top - start.y + 0.01) else { return best };
        for lift in [needed, step].into_iter().skip(usize::from(needed >= step)).filter(|&lift| lift > 0.0) {
            let lifted = start + upward(lift * self.sweep(start, upward(lift)).map_or(1.0, |touch| touch.share));
            let mut over = self.advance(lifted, motion);
            let is_further = |position: DVec3| (position - best.position).dot(motion) > 0.01 * motion.dot(motion);
            if !is_further(over.position) {
                continue;
            }
            let (landed, ground, _) = self.slide(over.position, upward(start.y - over.position.y - step), true);
            if is_further(landed) && ground.is_some_and(|ground| landed.y + ground.height - start.y <= step + 0.01) {
                over.position = landed;
                best = over;
            }
            if best.blocker.is_none() {
                break;
            }
        }
        best
    }

    /// Moves by its velocity for one tick.
    pub(super) fn walk(&mut self, gravity: f64, seconds: f64) {
        let (motion, start) = (flat(self.velocity) * seconds, self.position);
        let is_walking = self.is_grounded && self.velocity.y <= 0.0;
        if motion != DVec3::ZERO {
            let advance = if is_walking { self.advance_over_steps(motion) } else { self.advance(start, motion) };
            (self.position, self.blocker) = (advance.position, advance.blocker);
            self.velocity = advance.velocity + upward(self.velocity.y);
        }
        if is_walking {
            self.velocity.y = 0.0;
            let descent = self.hull.step.max(motion.length() * self.slope.0 / self.slope.1 + 0.01);
            let drop = descent + (self.position.y - start.y).max(0.0);
            if let (landed, Some(ground), _) = self.slide(self.position, upward(-drop), true) {
                (self.position, self.ground) = (landed, Some(ground));
            }
        }
        self.is_grounded = self.ground.is_some();
        if !self.is_grounded {
            self.fall(gravity, seconds);
        }
        self.velocity = self.velocity.clamp(DVec3::splat(-MAX_SPEED), DVec3::splat(MAX_SPEED));
    }

    fn fall(&mut self, gravity: f64, seconds: f64) {
        let before = self.velocity.y;
        self.velocity.y = (before - gravity * seconds).max(before.min(-TERMINAL_SPEED));
        let rise = (before + self.velocity.y) / 2.0 * seconds;
        let (position, ground, is_free) = self.slide(self.position, upward(rise), rise < 0.0);
        let risen = position.y - self.position.y;
        if rise > 0.0 && !is_free {
            self.velocity.y = self.velocity.y.min(risen.max(0.0) / seconds);
        } else if ground.is_some() {
            (self.is_grounded, self.ground, self.velocity.y) = (true, ground, 0.0);
        } else if rise < 0.0 && risen > rise * WEDGED && self.is_wedged(position) {
            // It stays put, or else it would creep and never come to rest.
            (self.is_grounded, self.velocity.y) = (true, 0.0);
            return;
        }
        self.position = position;
    }

    /// Asks with a long fall, since a short one is lost in the skin.
    fn is_wedged(&mut self, position: DVec3) -> bool {
        let fall = self.hull.radius / 4.0;
        self.slide(position, upward(-fall), false).0.y - position.y > -fall * WEDGED
    }
}
