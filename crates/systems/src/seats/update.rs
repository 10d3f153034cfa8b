//! A tick of the seats. It follows what has been written, so a rider who sits still costs nothing.

use std::collections::{BTreeMap, BTreeSet};

use worldcast::systems::{Claim, Feed};
use worldcast::{ClientId, Component, Entity, Result, Server, Tick};

use super::riders::{NEVER, clear, is_carrying, leave, occupy, recount, refit, scrap, seat_of, seats_of, sitter};
use super::{Riding, Seat, SeatPlan, Vehicle};
use crate::reader::has;
use crate::state::{State, component_id, feed};

const ADVICE: &str = "the seats keep it: use `seats.enter`, `seats.leave` and `seats.fit`";
static OCCUPANCY: Claim = Claim::on(&[Seat::NAME, Riding::NAME], ADVICE);
static COUNT: Claim = Claim::on(&[Vehicle::NAME], ADVICE);
static AUDIENCE: Claim =
    Claim { audience: true, ..Claim::on(&[], "a seat takes both from its rider and its vehicle: set theirs") };

pub(super) struct Seats {
    plans: Feed,
    /// Follows seats, riders, parents, owners and rules.
    written: Feed,
    /// When each empty seat is looked at again, to be despawned.
    expiries: BTreeSet<(Tick, Entity)>,
    /// The seats that each player's riders have taken.
    owned: BTreeMap<ClientId, BTreeSet<Entity>>,
    /// Under which player each of those is listed.
    owners: BTreeMap<Entity, ClientId>,
    /// The seat of each thing that is carried.
    carriers: BTreeMap<Entity, Entity>,
}

impl State for Seats {
    fn start(server: &mut Server) -> Self {
        server.claim_all(None, &OCCUPANCY);
        for (marker, claim) in [(SeatPlan::NAME, &COUNT), (Seat::NAME, &AUDIENCE)] {
            component_id(server, marker).into_iter().for_each(|marker| server.claim_all(Some(marker), claim));
        }
        let (plans, written) = (feed(server, &[SeatPlan::NAME]), feed(server, &[Seat::NAME, Riding::NAME, "Parent"]));
        server.feed_audiences(written);
        Self {
            plans,
            written,
            expiries: BTreeSet::new(),
            owned: BTreeMap::new(),
            owners: BTreeMap::new(),
            carriers: BTreeMap::new(),
        }
    }
}

/// Frees the seats whose rider has despawned, was attached elsewhere or has disconnected, and those of vehicles
/// that have ended. Call it before each [`bodies::update`](crate::bodies::update).
pub fn update(server: &mut Server) -> Result<()> {
    let deserted = Seats::of(server).lock().take_deserted(server);
    review_all(server, deserted)
}

/// The part of an [`update`] that a despawn calls for.
#[doc(hidden)]
pub fn follow_despawns(server: &mut Server) -> Result<()> {
    review_all(server, Vec::new())
}

/// Looks at these seats, and at all else that is due.
fn review_all(server: &mut Server, more: Vec<Entity>) -> Result<()> {
    let seats = Seats::of(server);
    server.as_system(|server| {
        let (seats, mut outcome) = (&mut *seats.lock(), Ok(()));
        for vehicle in server.take_written(seats.plans) {
            outcome = outcome.and(follow_plan(server, vehicle));
        }
        for entity in seats.take_due(server).into_iter().chain(more) {
            outcome = outcome.and(seats.review(server, entity));
        }
        outcome
    })
}

/// Makes a [`SeatPlan`] that was written or removed directly take effect.
fn follow_plan(server: &mut Server, vehicle: Entity) -> Result<()> {
    match server.get::<SeatPlan>(vehicle) {
        Some(plan) => super::check(server, vehicle, &plan).and_then(|()| refit(server, vehicle, &plan)),
        None if server.contains(vehicle) => {
            seats_of(server, vehicle).iter().try_for_each(|(entity, seat)| scrap(server, *entity, seat))?;
            server.remove::<Vehicle>(vehicle).map(drop)
        }
        None => Ok(()),
    }
}

impl Seats {
    /// The seats and riders that may need work, among other entities.
    fn take_due(&mut self, server: &Server) -> Vec<Entity> {
        let mut due = server.take_written(self.written);
        while self.expiries.first().is_some_and(|first| first.0 < server.last_tick()) {
            due.extend(self.expiries.pop_first().map(|first| first.1));
        }
        due
    }

    /// The seats of the players who have gone.
    fn take_deserted(&mut self, server: &Server) -> Vec<Entity> {
        self.owned.extract_if(.., |&client, _| server.hello(client).is_none()).flat_map(|owned| owned.1).collect()
    }

    fn set_owner(&mut self, seat: Entity, owner: Option<ClientId>) {
        if let Some(seats) = self.owners.remove(&seat).and_then(|old| self.owned.get_mut(&old)) {
            seats.remove(&seat);
        }
        if let Some(owner) = owner {
            self.owners.insert(seat, owner);
            self.owned.entry(owner).or_default().insert(seat);
        }
    }

    fn review(&mut self, server: &mut Server, entity: Entity) -> Result<()> {
        self.follow_cargo(server, entity)?;
        if !has::<Riding>(server, entity) {
            return self.review_seat(server, entity);
        } else if let Some(seat) = seat_of(server, entity) {
            return self.review_seat(server, seat);
        }
        let vehicle = server.get::<Riding>(entity).map_or(Entity::ABSENT, |riding| riding.vehicle);
        server.remove::<Riding>(entity)?;
        seats_of(server, vehicle).iter().try_for_each(|seat| self.review_seat(server, seat.0))?;
        recount(server, vehicle)
    }

    /// Looks at the seats that an entity has been attached to or has left, other than as a rider.
    fn follow_cargo(&mut self, server: &mut Server, entity: Entity) -> Result<()> {
        let seat =
            server.parent(entity).filter(|&parent| has::<Seat>(server, parent) && seat_of(server, entity).is_none());
        let before = match seat {
            Some(seat) => self.carriers.insert(entity, seat),
            None => self.carriers.remove(&entity),
        };
        before.into_iter().chain(seat).filter(|_| before != seat).try_for_each(|seat| self.review_seat(server, seat))
    }

    fn review_seat(&mut self, server: &mut Server, entity: Entity) -> Result<()> {
        self.set_owner(entity, None);
        let Some(seat) = server.get::<Seat>(entity) else { return Ok(()) };
        let carries = seat.expires.is_some() && is_carrying(server, entity);
        if server.parent(entity).is_none() || seat.expires.is_some_and(|tick| tick < server.last_tick() && !carries) {
            return scrap(server, entity, &seat);
        }
        match (sitter(server, entity, &seat), seat.expires) {
            (Some(rider), _) => match server.owner(rider) {
                Some(owner) if server.hello(owner).is_none() => leave(server, rider).map(drop),
                owner => {
                    self.set_owner(entity, owner);
                    occupy(server, entity, seat.index, rider)
                }
            },
            (None, Some(NEVER)) if carries => Ok(()),
            (None, Some(tick)) if tick != NEVER && !carries => {
                self.expiries.insert((tick, entity));
                Ok(())
            }
            (None, _) => clear(server, entity),
        }
    }
}
