//! The `calls` workload: movers take turns to have a reliable call made on them, to every client that holds them.

use worldcast::{Call, Entity, Result, Server, ServerConfig, To};

use crate::workload::Workload;

/// Steps from one call on a mover to the next.
const PERIOD: u32 = 5;

#[derive(Call, Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    /// The step that made it.
    pub step: u32,
    #[field(range = 0..=999)]
    pub damage: u16,
}

impl Hit {
    pub fn of(id: u32, step: u32) -> Self {
        Self { step, damage: (id.wrapping_add(step.wrapping_mul(37)) % 1_000) as u16 }
    }
}

/// What a client may send on its avatar, once a tick. The world does nothing with it.
#[derive(Call, Debug, Clone, Copy, PartialEq)]
#[call(from_client, rate = *ServerConfig::TICK_RATES.end())]
pub struct Input {
    /// Counts a client's calls from 0.
    pub serial: u32,
}

#[derive(Default)]
pub struct Calls {
    made: Vec<(u32, Hit)>,
}

impl Calls {
    /// The last step's calls, each with the id of its body.
    pub fn made(&self) -> &[(u32, Hit)] {
        &self.made
    }

    pub(super) fn step(&mut self, step: u32, workload: &Workload) {
        let due = workload.movers().skip((step % PERIOD) as usize).step_by(PERIOD as usize);
        self.made.clear();
        self.made.extend(due.map(|id| (id, Hit::of(id, step))));
    }

    pub(super) fn write(&self, server: &mut Server, entities: &[Entity]) -> Result<()> {
        self.made.iter().try_for_each(|(id, hit)| server.call(To::All, hit.on(entities[*id as usize])).map(drop))
    }
}
