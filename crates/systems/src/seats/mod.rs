//! Seats in vehicles, which exist on clients only while they have riders or carry something.
//!
//! [`fit`] makes an entity a vehicle, and riders [`enter`] and [`leave`] it.

mod components;
mod convoy;
mod riders;
mod update;

use worldcast::{Entity, Error, Result, SchemaBuilder, Server};

pub use self::components::{Mount, Riding, Seat, SeatPlan, Vehicle};
pub use self::convoy::{Arrival, Convoys, MAX_CONVOY, MAX_PACKED};
pub use self::riders::{Refusal, enter, leave, seat};
pub use self::update::{follow_despawns, update};
use crate::bodies;
use crate::state::State;

/// Seats in one vehicle.
pub const MAX_SEATS: usize = 256;

/// Declares the components of seats, and those of [`bodies`].
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    bodies::declare(schema).component::<SeatPlan>().component::<Vehicle>().component::<Seat>().component::<Riding>()
}

/// Makes an entity a vehicle with these seats, or changes them. Riders stay in the seats that are still there.
pub fn fit(server: &mut Server, vehicle: Entity, plan: SeatPlan) -> Result<()> {
    check(server, vehicle, &plan)?;
    update::Seats::of(server);
    server.insert(vehicle, plan.clone())?;
    server.as_system(|server| riders::refit(server, vehicle, &plan))
}

fn check(server: &Server, vehicle: Entity, plan: &SeatPlan) -> Result<()> {
    if plan.mounts.len() > MAX_SEATS {
        return Err(Error::Limit("seats in a vehicle", MAX_SEATS));
    }
    if let Some(index) = plan.turrets.iter().find(|&&index| index >= plan.mounts.len()) {
        return Err(Error::Invalid(format!("there is no seat {index} to be a turret: seats count from 0")));
    }
    bodies::check_parent(server, vehicle)
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/seats.md")]
struct Manual;
