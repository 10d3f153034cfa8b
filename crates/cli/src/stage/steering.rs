//! Playing a workload: the input that steers an avatar, and a client that gives it.

use std::f32::consts::TAU;
use std::time::Duration;

use worldcast::{Client, Input, Interpolation, Result};

use super::components::{Transform, YAW_BITS, radians_of, yaw_of};
use crate::workload::{Mulberry32, Workload};

/// How far back a server can rewind once somebody plays.
pub const HISTORY: Duration = Duration::from_millis(250);
/// The sharpest turn of a [`Pilot`], in steps of yaw. It is 0.1 radians, as for the movers that nobody steers.
const MAX_TURN: u32 = 16;

/// Turns an avatar and walks it on for one tick.
#[derive(Input, Debug, Clone, Copy, PartialEq)]
pub struct Steer {
    #[field(angle, bits = YAW_BITS)]
    pub turn: f32,
}

impl Steer {
    /// The step that a server drives and a client predicts, on a ground of `side` centimetres.
    pub fn apply(&self, transform: &mut Transform, side: u32) {
        let mut body = transform.body();
        body.steer(yaw_of(self.turn), side);
        *transform = Transform::of(&body);
    }
}

/// A player who wanders at random.
pub struct Pilot {
    random: Mulberry32,
    inputs: u64,
}

impl Pilot {
    /// Has `client` predict its avatar and interpolate everything else, as a game would.
    pub fn new(client: &mut Client, workload: &Workload, seed: u32) -> Self {
        let side = workload.side;
        client.interpolate(Interpolation::default());
        client.predict(move |transform, steer: &Steer| steer.apply(transform, side));
        Self { random: Mulberry32::new(seed), inputs: 0 }
    }

    /// Gives every input that is due in the client's present frame.
    pub fn steer(&mut self, client: &mut Client) -> Result<()> {
        while client.input_due() {
            let turn = radians_of(self.random.below(2 * MAX_TURN + 1) as u16) - radians_of(MAX_TURN as u16);
            client.input(&Steer { turn: turn.rem_euclid(TAU) })?;
            self.inputs += 1;
        }
        Ok(())
    }

    /// How many inputs it has given.
    pub fn inputs(&self) -> u64 {
        self.inputs
    }
}
