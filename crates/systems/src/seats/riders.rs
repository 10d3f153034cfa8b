//! Taking and freeing seats.
//!
//! A seat's entity is made for its first rider, hidden when that leaves, and despawned once no client can have it.
//! It outlives its vehicle until the next update, so that it is cleared first and never torn off with it.

use std::time::Duration;

use worldcast::glam::DVec3;
use worldcast::limits::MAX_INT;
use worldcast::{Entity, Error, Relevancy, Result, Server, Tick};

use super::{Riding, Seat, SeatPlan, Vehicle};
use crate::bodies::{self, Attachment, Lock};

/// Why a rider did not get a seat. It stays where it was.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// Another rider has the seat.
    #[error("the seat is taken")]
    Taken,
    /// No seat was named, and none is free.
    #[error("every seat is taken")]
    Full,
    /// The index is past the vehicle's last seat.
    #[error("the vehicle has no such seat")]
    NoSuchSeat,
    /// The entity has no seats, or has despawned.
    #[error("that is not a vehicle")]
    NotAVehicle,
    /// The rider has despawned, or the vehicle is attached to it.
    #[error(transparent)]
    Invalid(#[from] Error),
}

/// Puts `rider` in the seat of `vehicle` at `index`, or in the first free one, and returns the index.
///
/// A rider that already has a seat, in any vehicle, switches in one step. Of two that ask for one seat, the first
/// gets it. Whether the rider is near enough, or allowed in, is for the game to check.
pub fn enter(server: &mut Server, rider: Entity, vehicle: Entity, index: Option<usize>) -> Result<usize, Refusal> {
    server.as_system(|server| take_seat(server, rider, vehicle, index))
}

fn take_seat(server: &mut Server, rider: Entity, vehicle: Entity, index: Option<usize>) -> Result<usize, Refusal> {
    let plan: SeatPlan = server.get(vehicle).ok_or(Refusal::NotAVehicle)?;
    let mut seats = vec![None; plan.mounts.len()];
    for (entity, seat) in seats_of(server, vehicle) {
        if let Some(slot) = seats.get_mut(seat.index) {
            *slot = Some((entity, sitter(server, entity, &seat)));
        }
    }
    let sitting = |index: usize| seats[index].and_then(|seat| seat.1);
    let find = |who| (0..seats.len()).find(|&index| sitting(index) == who);
    let index = index.or_else(|| find(Some(rider))).or_else(|| find(None)).ok_or(Refusal::Full)?;
    match seats.get(index).map(|_| sitting(index)) {
        None => return Err(Refusal::NoSuchSeat),
        Some(Some(other)) => return if other == rider { Ok(index) } else { Err(Refusal::Taken) },
        Some(None) => {}
    }
    let entity = match seats[index] {
        Some((entity, _)) => entity,
        None => build(server, vehicle, &plan, index)?,
    };
    let previous = seat_of(server, rider);
    bodies::attach(server, rider, Attachment::new(entity, Lock::Weld, DVec3::ZERO).outliving())?;
    previous.map(|previous| clear(server, previous)).transpose()?;
    server.insert(rider, Riding { vehicle, index })?;
    occupy(server, entity, index, rider)?;
    recount(server, vehicle)?;
    Ok(index)
}

/// The entity of a vehicle's seat, to [attach](bodies::attach) things to, or to [aim](bodies::aim) if it is a turret.
///
/// What is attached stays when the rider leaves. A seat that is empty and carries nothing despawns, so do not keep the result.
pub fn seat(server: &mut Server, vehicle: Entity, index: usize) -> Result<Entity, Refusal> {
    let plan: SeatPlan = server.get(vehicle).ok_or(Refusal::NotAVehicle)?;
    match seats_of(server, vehicle).into_iter().find(|(_, seat)| seat.index == index) {
        _ if index >= plan.mounts.len() => Err(Refusal::NoSuchSeat),
        Some((entity, _)) => Ok(entity),
        None => Ok(server.as_system(|server| build(server, vehicle, &plan, index))?),
    }
}

/// Takes `rider` out of its seat, and leaves it where the seat is. Returns whether it had one.
pub fn leave(server: &mut Server, rider: Entity) -> Result<bool> {
    let Some(seat) = seat_of(server, rider) else { return Ok(false) };
    bodies::detach(server, rider)?;
    server.as_system(|server| server.remove::<Riding>(rider).and_then(|_| clear(server, seat))).map(|()| true)
}

pub(super) fn refit(server: &mut Server, vehicle: Entity, plan: &SeatPlan) -> Result<()> {
    for (entity, seat) in seats_of(server, vehicle) {
        match seat.index < plan.mounts.len() {
            true => mount(server, entity, vehicle, plan, seat.index)?,
            false => scrap(server, entity, &seat)?,
        }
    }
    recount(server, vehicle)
}

pub(super) fn seats_of(server: &Server, vehicle: Entity) -> Vec<(Entity, Seat)> {
    server.children(vehicle).filter_map(|child| Some((child, server.get(child)?))).collect()
}

/// The seat's rider, if it still sits there.
pub(super) fn sitter(server: &Server, entity: Entity, seat: &Seat) -> Option<Entity> {
    seat.rider.filter(|&rider| server.parent(rider) == Some(entity))
}

pub(super) fn seat_of(server: &Server, rider: Entity) -> Option<Entity> {
    server.parent(rider).filter(|&parent| server.get::<Seat>(parent).is_some_and(|seat| seat.rider == Some(rider)))
}

/// Makes an empty seat, which no client is sent.
fn build(server: &mut Server, vehicle: Entity, plan: &SeatPlan, index: usize) -> Result<Entity> {
    let entity = server.spawn(Seat { index, rider: None, player: "".into(), expires: Some(server.last_tick()) })?;
    server.hide(entity)?;
    mount(server, entity, vehicle, plan, index).map(|()| entity)
}

fn mount(server: &mut Server, entity: Entity, vehicle: Entity, plan: &SeatPlan, index: usize) -> Result<()> {
    let lock = if plan.turrets.contains(&index) { Lock::Turret } else { Lock::Weld };
    let mut place = Attachment::new(vehicle, lock, plan.mounts[index].offset).rotated(plan.mounts[index].rotation);
    place.aim = server.get::<Attachment>(entity).map_or(place.aim, |before| before.aim);
    bodies::attach(server, entity, place.outliving())?;
    set_rule(server, entity, plan)
}

/// A seat requires its rider, which keeps a secret rider secret. It also takes on the rider's rule, or else it would
/// bring the rider into views that the rider is not in.
fn set_rule(server: &mut Server, entity: Entity, plan: &SeatPlan) -> Result<()> {
    let rider = server.get::<Seat>(entity).and_then(|seat| seat.rider);
    let riders_rule = rider.map(|rider| server.rule_beyond_parent(rider)).transpose()?;
    let conditions =
        plan.range.map(Relevancy::within).into_iter().chain(riders_rule.filter(|rule| *rule != Relevancy::always()));
    let rule = conditions.fold(Relevancy::parent(), Relevancy::and);
    let linger = Duration::try_from_secs_f64(plan.linger).unwrap_or_default();
    server.set_relevancy(entity, rule.or(Relevancy::owner()).linger(linger))
}

pub(super) fn occupy(server: &mut Server, entity: Entity, index: usize, rider: Entity) -> Result<()> {
    let owner = server.owner(rider).and_then(|owner| Some((owner, server.hello(owner)?.name().into())));
    let (owner, player) = owner.unzip();
    let seat = Seat { index, rider: Some(rider), player: player.unwrap_or_default(), expires: None };
    // A write would have the next update come here again.
    if server.get(entity).as_ref() != Some(&seat) {
        server.set(entity, seat)?;
    }
    server.set_owner(entity, owner)?;
    if let Some(plan) = server.parent(entity).and_then(|vehicle| server.get(vehicle)) {
        set_rule(server, entity, &plan)?;
    }
    server.show(entity)
}

/// What an empty seat has as its `expires` while it carries something.
pub(super) const NEVER: Tick = MAX_INT as Tick;

/// Whether anything but a rider is attached to a seat.
pub(super) fn is_carrying(server: &Server, entity: Entity) -> bool {
    server.children(entity).any(|child| seat_of(server, child).is_none())
}

/// Empties a seat whose rider has gone. Unless it carries something it is hidden, so that it lingers on the clients that have
/// it and reaches no others.
pub(super) fn clear(server: &mut Server, entity: Entity) -> Result<()> {
    let vehicle = server.parent(entity);
    let linger = vehicle.and_then(|vehicle| server.get::<SeatPlan>(vehicle)).map_or(0.0, |plan| plan.linger);
    // The extra second lets clients see the seat go out of view, which is timed by the clock and not in ticks.
    let expires = server.last_tick() + ((linger + 1.0) * server.tick_rate()).ceil() as u64;
    let stays = is_carrying(server, entity);
    let expires = Some(if stays { NEVER } else { expires });
    server.update(entity, |seat: &mut Seat| (seat.rider, seat.player, seat.expires) = (None, "".into(), expires))?;
    server.set_owner(entity, None)?;
    match vehicle.and_then(|vehicle| server.get(vehicle)).filter(|_| stays) {
        Some(plan) => set_rule(server, entity, &plan).and_then(|()| server.show(entity))?,
        None => server.hide(entity)?,
    }
    vehicle.map_or(Ok(()), |vehicle| recount(server, vehicle))
}

pub(super) fn scrap(server: &mut Server, entity: Entity, seat: &Seat) -> Result<()> {
    match sitter(server, entity, seat) {
        Some(rider) => _ = leave(server, rider)?,
        None if seat.expires.is_none() => clear(server, entity)?,
        None => {}
    }
    // Its last state must make sense without the vehicle.
    bodies::detach(server, entity)?;
    server.despawn(entity)
}

pub(super) fn recount(server: &mut Server, vehicle: Entity) -> Result<()> {
    let Some(plan) = server.get::<SeatPlan>(vehicle) else { return Ok(()) };
    let mut taken = vec![false; plan.mounts.len()];
    for (entity, seat) in seats_of(server, vehicle) {
        if let Some(taken) = taken.get_mut(seat.index) {
            *taken = sitter(server, entity, &seat).is_some();
        }
    }
    server.insert(vehicle, Vehicle { passengers: taken.iter().filter(|&&taken| taken).count(), taken })
}
