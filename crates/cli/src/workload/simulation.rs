//! Creating and stepping a workload's bodies.
//!
//! The order of the random draws and the rounding of each stride define the worlds: the checksums depend on both.

use std::f64::consts::TAU;

use super::{Body, MIN_SIDE, Mulberry32, Workload};

const SEED: u32 = 1;
/// Movers keep their place in 1/256 cm.
const FINE_BITS: u32 = 8;
/// 5 m/s, in fine units a step.
const SPEED: f64 = 12_800.0 / 3.0;
const FULL_TURN: u32 = 1 << 16;
const HALF_TURN: u16 = 1 << 15;
/// 0.1 radians.
const MAX_SWERVE: u16 = 1_043;
const HEADING_TO_YAW_SHIFT: u32 = 6;
/// Every `z` is below this.
pub const HEIGHTS: u32 = 1_000;
const HEALTHS: u32 = 1_000;
const KINDS: u32 = 16;
const STEPS_PER_HEALTH_CHANGE: u32 = 100;

/// A running workload.
#[derive(Clone, Debug)]
pub struct Simulation {
    workload: Workload,
    random: Mulberry32,
    bodies: Vec<Body>,
    movers: Vec<Mover>,
    health_changed: Vec<u32>,
}

/// What a moving body knows beyond its replicated state.
#[derive(Clone, Debug)]
struct Mover {
    id: u32,
    fine_x: i64,
    fine_y: i64,
    heading: u16,
    /// Whether a player moves it, so that a step does not.
    steered: bool,
}

impl Simulation {
    pub(super) fn new(workload: Workload) -> Self {
        assert!(workload.stride > 0, "a workload's stride must be at least 1");
        assert!(workload.side >= MIN_SIDE, "a workload's side must be at least {MIN_SIDE} cm");
        let mut random = Mulberry32::new(SEED);
        let mut bodies = Vec::with_capacity(workload.entities as usize);
        let mut movers = Vec::with_capacity(workload.movers().len());
        for id in 0..workload.entities {
            let x = random.below(workload.side);
            let y = random.below(workload.side);
            let z = random.below(HEIGHTS);
            let heading = random.below(FULL_TURN) as u16;
            let health = random.below(HEALTHS) as u16;
            let kind = random.below(KINDS) as u8;
            bodies.push(Body { x, y, z, yaw: heading >> HEADING_TO_YAW_SHIFT, health, kind });
            if workload.moving && id.is_multiple_of(workload.stride) {
                movers.push(Mover { id, fine_x: fine(x), fine_y: fine(y), heading, steered: false });
            }
        }
        Self { workload, random, bodies, movers, health_changed: Vec::new() }
    }

    pub fn workload(&self) -> &Workload {
        &self.workload
    }

    /// Every body, indexed by id.
    pub fn bodies(&self) -> &[Body] {
        &self.bodies
    }

    /// The ids of the movers whose health the last step changed, ascending.
    pub fn health_changed(&self) -> &[u32] {
        &self.health_changed
    }

    /// Advances one tick. Only `x`, `y`, `yaw` and `health` of [`Workload::movers`] change.
    pub fn step(&mut self) {
        self.health_changed.clear();
        let side = fine(self.workload.side);
        for mover in &mut self.movers {
            let body = &mut self.bodies[mover.id as usize];
            if !mover.steered {
                mover.swerve(&mut self.random);
                mover.advance(side, body);
            }
            if self.random.below(STEPS_PER_HEALTH_CHANGE) == 0 {
                // The offset is never a whole lap, so the value always differs.
                let offset = 1 + self.random.below(HEALTHS - 1);
                body.health = ((u32::from(body.health) + offset) % HEALTHS) as u16;
                self.health_changed.push(mover.id);
            }
        }
    }

    /// The ids of the movers that nobody steers, ascending.
    pub fn wanderers(&self) -> impl Iterator<Item = u32> {
        self.movers.iter().filter(|mover| !mover.steered).map(|mover| mover.id)
    }

    /// Whether a player has taken this mover over.
    pub fn is_steered(&self, id: u32) -> bool {
        self.movers[(id / self.workload.stride) as usize].steered
    }

    /// Applies a player's input to a mover, which stops wandering until it is [released](Self::release).
    pub fn steer(&mut self, id: u32, turn: u16) {
        self.movers[(id / self.workload.stride) as usize].steered = true;
        self.bodies[id as usize].steer(turn, self.workload.side);
    }

    /// Lets a body that was steered wander on from where it stands.
    pub fn release(&mut self, id: u32) {
        if let Some(mover) = self.movers.get_mut((id / self.workload.stride) as usize).filter(|mover| mover.steered) {
            *mover = Mover::at(id, &self.bodies[id as usize]);
        }
    }

    /// FNV-1a over the replicated state, a whole field at a time.
    pub fn checksum(&self) -> u32 {
        self.bodies
            .iter()
            .flat_map(|body| [body.x, body.y, body.z, body.yaw.into(), body.health.into(), body.kind.into()])
            .fold(0x811C_9DC5, |hash, field| (hash ^ field).wrapping_mul(0x0100_0193))
    }
}

impl Body {
    /// Adds `turn` to the yaw, and takes one step as a mover does. The result depends on replicated state alone, so
    /// that a client can predict it.
    pub fn steer(&mut self, turn: u16, side: u32) {
        let mut mover = Mover::at(0, self);
        mover.heading = mover.heading.wrapping_add(turn << HEADING_TO_YAW_SHIFT);
        mover.advance(fine(side), self);
    }
}

impl Mover {
    /// Starts in the middle of the body's centimetre, so that rounding favours no direction.
    fn at(id: u32, body: &Body) -> Self {
        let [fine_x, fine_y] = [body.x, body.y].map(|place| fine(place) + fine(1) / 2);
        Self { id, fine_x, fine_y, heading: body.yaw << HEADING_TO_YAW_SHIFT, steered: false }
    }

    fn swerve(&mut self, random: &mut Mulberry32) {
        let draw = random.below(2 * u32::from(MAX_SWERVE) + 1) as u16;
        self.heading = self.heading.wrapping_add(draw).wrapping_sub(MAX_SWERVE);
    }

    fn advance(&mut self, side: i64, body: &mut Body) {
        let angle = f64::from(self.heading) * (TAU / f64::from(FULL_TURN));
        if bounces(&mut self.fine_x, angle.cos(), side) {
            self.heading = HALF_TURN.wrapping_sub(self.heading);
        }
        if bounces(&mut self.fine_y, angle.sin(), side) {
            self.heading = self.heading.wrapping_neg();
        }
        body.x = (self.fine_x >> FINE_BITS) as u32;
        body.y = (self.fine_y >> FINE_BITS) as u32;
        body.yaw = self.heading >> HEADING_TO_YAW_SHIFT;
    }
}

/// Moves along one axis by that axis's share of the speed, backwards if a wall is in the way.
fn bounces(place: &mut i64, share: f64, side: i64) -> bool {
    let distance = (share * SPEED + 0.5).floor() as i64;
    let blocked = !(0..side).contains(&(*place + distance));
    *place += if blocked { -distance } else { distance };
    blocked
}

fn fine(centimetres: u32) -> i64 {
    i64::from(centimetres) << FINE_BITS
}
