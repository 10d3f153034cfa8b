//! What vehicles, seats and riders carry.

use std::sync::Arc;

use worldcast::glam::{DQuat, DVec3};
use worldcast::limits::MAX_NAME_BYTES;
use worldcast::{Component, Data, Entity, Tick};

use super::MAX_SEATS;

/// Where a seat is, in its vehicle's frame.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq)]
pub struct Mount {
    /// Its place.
    #[field(range = -100_000..=100_000)]
    pub offset: DVec3,
    /// The way that it faces.
    pub rotation: DQuat,
}

impl<T: Into<DVec3>> From<T> for Mount {
    fn from(offset: T) -> Self {
        Self { offset: offset.into(), rotation: DQuat::IDENTITY }
    }
}

/// A vehicle's seats, for [`fit`](super::fit). It stays on the server.
#[derive(Component, Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SeatPlan {
    /// One for each seat.
    #[field(server)]
    pub mounts: Vec<Mount>,
    /// Seats, and with them their riders, reach only viewpoints this near. Without it they go with the vehicle.
    #[field(server, range = 0..=1e12)]
    pub range: Option<f32>,
    /// The seconds that an empty seat stays on clients, up to an hour.
    #[field(server, range = 0..=3600)]
    pub linger: f64,
    /// The indices of the seats that are turrets. [`aim`](crate::bodies::aim) turns one, with its rider and all that it carries.
    #[field(server)]
    pub turrets: Vec<usize>,
}

impl SeatPlan {
    /// Seats at these mounts or offsets, which linger for 5 s.
    pub fn new(mounts: impl IntoIterator<Item = impl Into<Mount>>) -> Self {
        Self { mounts: mounts.into_iter().map(Into::into).collect(), range: None, linger: 5.0, turrets: Vec::new() }
    }
}

/// What every client that holds a vehicle knows of its seats. The system writes it.
#[derive(Component, Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Vehicle {
    /// For each seat, whether it has a rider.
    pub taken: Vec<bool>,
    /// How many have, the driver's included.
    #[field(range = 0..=MAX_SEATS)]
    pub passengers: usize,
}

/// A seat that has a rider, has just had one, or carries something. Its owner is the rider's owner. The system writes it.
#[derive(Component, Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Seat {
    /// Which of its vehicle's seats it is, from 0.
    #[field(range = 0..=MAX_SEATS - 1)]
    pub index: usize,
    /// Who sits in it. A client that may not see the rider is not sent the seat either.
    #[field(required(detach))]
    pub rider: Option<Entity>,
    /// The name of the player who owns the rider, or empty.
    #[field(max_len = MAX_NAME_BYTES)]
    pub player: Arc<str>,
    /// Once it is empty, the tick after which no client has it. That is never while it carries something.
    #[field(server)]
    pub(super) expires: Option<Tick>,
}

/// What a rider has while it is in a seat. The system writes it.
#[derive(Component, Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Riding {
    /// The vehicle.
    pub vehicle: Entity,
    /// Which of its seats, from 0.
    #[field(range = 0..=MAX_SEATS - 1)]
    pub index: usize,
}
