//! A vehicle's journey to another zone, with its riders and all that is attached to it.
//!
//! The vehicle travels in the save of one of its riders. It goes in as it despawns, and comes out as it spawns, each in one
//! transaction with its zone's persistent entities. So no crash or refusal loses it or doubles it.

use std::collections::BTreeMap;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use worldcast::glam::{DQuat, DVec3};
use worldcast::sim::Rng;
use worldcast::{ClientId, Entity, Server};
use worldcast_saves::internal::SaveInternals;

use super::{Riding, Seat, SeatPlan, enter};
use crate::bodies::{self, Transform};
use crate::loot::{Error, Refusal, Result, require};
use crate::persistence::{Defaults, Misfit, Persistence};
use crate::reader::has;
use crate::saves::{Save, Section, together};
use crate::settings::ensure;
use crate::snapshot::{Live, Restored, Snapshot, restore};

/// Entities that travel with one vehicle, itself included.
pub const MAX_CONVOY: usize = 1024;
/// Vehicles that wait in one player's save for it to come to their zones.
pub const MAX_PACKED: usize = 16;
/// How long a rider and its vehicle wait for each other. A party may arrive over several ticks.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Luggage {
    vehicles: Vec<Packed>,
    seat: Option<Place>,
}

impl Section for Luggage {
    const NAME: &'static str = "worldcast.convoy";
}

#[derive(Clone, Serialize, Deserialize)]
struct Packed {
    convoy: u64,
    /// It comes out in either of the zones at these [places](place).
    from: String,
    to: String,
    pose: Option<([f64; 3], [f64; 4])>,
    /// The vehicle is the first. Each one's id is its place here.
    entities: Vec<Snapshot>,
    persistent: Vec<usize>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Place {
    convoy: u64,
    /// Which of the convoy's entities the seat is on.
    vehicle: usize,
    index: usize,
}

#[derive(Debug)]
struct Departure {
    vehicle: Entity,
    to: String,
    pose: Option<Transform>,
    riders: Vec<(ClientId, Entity)>,
    /// All else that was aboard.
    cargo: FxHashSet<Entity>,
}

/// A vehicle that has come to this zone.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Arrival {
    /// Its entity here.
    pub vehicle: Entity,
    /// What this zone's schema has no place for. Log it: only a persistent entity keeps it.
    pub misfits: Vec<Misfit>,
}

/// The vehicles that leave one zone, and those that come to it.
#[derive(Debug)]
pub struct Convoys {
    zone: String,
    rng: Rng,
    players: BTreeMap<ClientId, Save>,
    departures: Vec<Departure>,
    /// The entities of each convoy that has come, and the time until which its riders are waited for.
    arrived: BTreeMap<u64, (Vec<Restored>, Duration)>,
    /// The riders who have yet to be seated, likewise.
    riders: BTreeMap<ClientId, (Place, Duration)>,
}

/// An entity and all below it, parents first. Seats are left out, and so are `avatars` with what they carry.
fn convoy_of(server: &Server, vehicle: Entity, is_avatar: impl Fn(Entity) -> bool) -> (Vec<Entity>, Vec<Entity>) {
    let (mut all, mut avatars, mut at) = (vec![vehicle], Vec::new(), 0);
    while let Some(&parent) = all.get(at) {
        server.children(parent).for_each(|child| if is_avatar(child) { avatars.push(child) } else { all.push(child) });
        at += 1;
    }
    all.retain(|&entity| !has::<Seat>(server, entity));
    (all, avatars)
}

/// An address without the key that a host has made up, for an instance that had none or for a copy of a zone.
fn place(address: &str) -> &str {
    address.split_once("#~").filter(|(_, key)| !key.starts_with('~')).map_or(address, |(name, _)| name)
}

impl Convoys {
    /// Takes the zone's address, such as `town` or `base#ann`.
    pub fn new(zone: &str, rng: Rng) -> Self {
        let (players, arrived, riders) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        Self { zone: place(zone).into(), rng, players, departures: Vec::new(), arrived, riders }
    }

    /// Readies a vehicle for a journey to the address `to`, and returns the players aboard. Send those there with
    /// `Context::travel`, and the vehicle goes as they do. There it has this `pose`, or else the one that it had.
    ///
    /// It is refused if it is about to leave already, if no player is aboard, or only guests while some of it is persistent.
    pub fn depart(
        &mut self,
        server: &Server,
        vehicle: Entity,
        (to, pose): (&str, Option<Transform>),
        persistence: Option<&Persistence>,
        avatar_of: impl Fn(ClientId) -> Option<Entity>,
    ) -> Result<Vec<ClientId>> {
        ensure(has::<SeatPlan>(server, vehicle), format_args!("the entity {vehicle} is not a vehicle"))?;
        let (entities, avatars) = convoy_of(server, vehicle, |it| server.owner(it).and_then(&avatar_of) == Some(it));
        ensure(entities.len() <= MAX_CONVOY, format_args!("at most {MAX_CONVOY} entities travel with a vehicle"))?;
        let riders: Vec<_> = avatars.into_iter().filter_map(|avatar| Some((server.owner(avatar)?, avatar))).collect();
        self.carrier(&riders, &entities, persistence)?;
        let clients = riders.iter().map(|rider| rider.0).collect();
        let has_rider = |it: &Departure| it.riders.iter().any(|rider| self.players.contains_key(&rider.0));
        self.departures.retain(|other| server.contains(other.vehicle) && has_rider(other));
        require(self.departures.iter().all(|other| other.vehicle != vehicle), Refusal::NotAllowed)?;
        let cargo = entities.into_iter().collect();
        self.departures.push(Departure { vehicle, to: place(to).into(), pose, riders, cargo });
        Ok(clients)
    }

    /// The rider in whose save the vehicle travels.
    fn carrier(
        &self,
        riders: &[(ClientId, Entity)],
        entities: &[Entity],
        persistence: Option<&Persistence>,
    ) -> Result<&Save> {
        let lasts =
            persistence.is_some_and(|it| it.is_stored() && entities.iter().any(|&entity| it.id(entity).is_some()));
        let has_room = |save: &&Save| save.get::<Luggage>().is_ok_and(|luggage| luggage.vehicles.len() < MAX_PACKED);
        let saves = riders.iter().filter_map(|rider| self.players.get(&rider.0)).filter(has_room);
        let carrier = saves.min_by_key(|save| !save.is_stored()).ok_or(Refusal::NotAllowed)?;
        require(carrier.is_stored() || !lasts, Refusal::NotAllowed).map(|()| carrier)
    }

    /// Learns that the journey of some players has been refused.
    pub fn refused(&mut self, clients: &[ClientId]) {
        self.departures.retain(|departure| departure.riders.iter().all(|rider| !clients.contains(&rider.0)));
    }

    /// Learns that a player is leaving, before its avatar despawns. With the first rider who travels, the vehicle does too.
    pub fn leave(
        &mut self,
        server: &mut Server,
        client: ClientId,
        is_travelling: bool,
        persistence: Option<&mut Persistence>,
    ) -> Result<()> {
        let is_aboard =
            |departure: &mut Departure| is_travelling && departure.riders.iter().any(|rider| rider.0 == client);
        let departure = self.departures.extract_if(.., is_aboard).last().filter(|it| server.contains(it.vehicle));
        let packed = departure.map_or(Ok(()), |departure| together(|| self.pack(server, departure, persistence)));
        self.players.remove(&client);
        self.riders.remove(&client);
        packed
    }

    fn pack(
        &mut self,
        server: &mut Server,
        departure: Departure,
        mut persistence: Option<&mut Persistence>,
    ) -> Result<()> {
        let Departure { vehicle, to, pose, riders, cargo } = departure;
        // One who has boarded since stays behind.
        let is_avatar = |it| {
            !cargo.contains(&it)
                && server.owner(it).is_some()
                && (has::<Riding>(server, it) || riders.iter().any(|rider| rider.1 == it))
        };
        let (entities, _) = convoy_of(server, vehicle, is_avatar);
        let (convoy, places): (_, FxHashMap<_, _>) =
            (self.rng.next() >> 12, entities.iter().copied().zip(0..).collect());
        let mut transaction = self.carrier(&riders, &entities, persistence.as_deref())?.begin()?;
        let (mut snapshots, mut persistent) = (Vec::new(), Vec::new());
        let id_of = |target| places.get(&target).map(|&at| at as u64);
        for (at, &entity) in entities.iter().enumerate() {
            let (mut snapshot, mut misfits) = (Live::of(server, entity, &id_of), Vec::new());
            snapshot.owner = server.owner(entity).and_then(|owner| Some(self.players.get(&owner)?.player().into()));
            if let Some(persistence) = persistence.as_deref_mut().filter(|it| it.id(entity).is_some()) {
                snapshot.owner = persistence.owner(server, entity).map(Into::into);
                misfits = persistence.misfits().get(&entity).cloned().unwrap_or_default();
                persistent.push(at);
            }
            snapshots.push(snapshot.with_misfits(&misfits));
        }
        let (from, pose) = (self.zone.clone(), pose.map(|pose| (pose.position.into(), pose.rotation.to_array())));
        let lasts = !persistent.is_empty();
        transaction.edit::<Luggage>()?.vehicles.push(Packed {
            convoy,
            from,
            to,
            pose,
            entities: snapshots,
            persistent,
        });
        transaction.commit()?;
        for (save, riding) in riders.iter().filter_map(|it| self.players.get(&it.0).zip(server.get::<Riding>(it.1))) {
            let seat = places.get(&riding.vehicle).map(|&vehicle| Place { convoy, vehicle, index: riding.index });
            // One whose save has ended is about to be disconnected.
            _ = edit(save, |luggage| luggage.seat = seat);
        }
        entities.iter().rev().for_each(|&entity| _ = server.despawn(entity));
        persistence.filter(|_| lasts).map(|persistence| persistence.commit(server));
        Ok(super::follow_despawns(server).and(bodies::release_orphans(server))?)
    }

    /// Takes in a player, and spawns the vehicles that it has brought for this zone. That includes one which has left from here,
    /// if its journey came to nothing. One that is persistent is [held back](Self::holds_back) unless this zone stores it.
    pub fn enter(
        &mut self,
        server: &mut Server,
        (client, save): (ClientId, Save),
        mut persistence: Option<&mut Persistence>,
        defaults: impl Fn() -> Defaults,
        now: Duration,
    ) -> Result<Vec<Arrival>> {
        self.players.insert(client, save.clone());
        let stores = persistence.as_ref().is_some_and(|it| it.is_stored());
        let is_due = |it: &Packed| [&it.to, &it.from].contains(&&self.zone) && (stores || it.persistent.is_empty());
        let luggage = save.begin()?.get::<Luggage>()?;
        let due: Vec<_> = luggage.vehicles.iter().filter(|packed| is_due(packed)).collect();
        if due.is_empty() && luggage.seat.is_none() {
            return Ok(Vec::new());
        }
        self.riders.extend(luggage.seat.map(|seat| (client, (seat, now + PATIENCE))));
        together(|| {
            edit(&save, |luggage| luggage.seat = None)?;
            let mut unpack = |packed: &Packed| {
                let (arrival, restored) = self.unpack(server, packed, persistence.as_deref_mut(), &defaults())?;
                self.arrived.insert(packed.convoy, (restored, now + PATIENCE));
                edit(&save, |luggage| luggage.vehicles.retain(|other| other.convoy != packed.convoy)).map(|()| arrival)
            };
            due.into_iter().map(&mut unpack).collect()
        })
    }

    /// Whether a player's save still has a vehicle that was bound for this zone. Log it.
    pub fn holds_back(&self, client: ClientId) -> bool {
        let luggage = self.players.get(&client).and_then(|save| save.begin().and_then(|it| it.get::<Luggage>()).ok());
        luggage.is_some_and(|luggage| luggage.vehicles.iter().any(|packed| packed.to == self.zone))
    }

    fn unpack(
        &self,
        server: &mut Server,
        packed: &Packed,
        persistence: Option<&mut Persistence>,
        defaults: &Defaults,
    ) -> Result<(Arrival, Vec<Restored>)> {
        let restored = restore::<Error>(server, (0..).zip(packed.entities.iter().cloned()).map(Ok), defaults)?;
        let vehicle = restored.first().ok_or(Refusal::Gone)?.entity;
        if let Some((position, rotation)) = packed.pose.filter(|_| packed.to == self.zone) {
            // Out of this zone's range, it stays where it was.
            _ = server
                .insert(vehicle, Transform { position: DVec3::from(position), rotation: DQuat::from_array(rotation) });
        }
        if let Some(persistence) = persistence.filter(|_| !packed.persistent.is_empty()) {
            packed.persistent.iter().filter_map(|&at| restored.get(at)).for_each(|it| persistence.adopt(server, it));
            persistence.commit(server);
        }
        Ok((Arrival { vehicle, misfits: restored.iter().flat_map(|it| it.misfits.clone()).collect() }, restored))
    }

    /// Seats the riders whose avatars and vehicles are both here, and gives them what they owned. Call it before each
    /// [`seats::update`](super::update).
    pub fn update(&mut self, server: &mut Server, now: Duration, avatar_of: impl Fn(ClientId) -> Option<Entity>) {
        self.arrived.retain(|_, arrived| now < arrived.1);
        self.riders.retain(|&client, (place, until)| {
            let Some(((entities, _), avatar)) = self.arrived.get(&place.convoy).zip(avatar_of(client)) else {
                return now < *until;
            };
            let owned = entities.iter().filter(|it| it.owner.as_deref() == self.players.get(&client).map(Save::player));
            owned.for_each(|it| _ = server.set_owner(it.entity, client));
            // Someone else may have taken the seat meanwhile.
            _ = entities.get(place.vehicle).map(|vehicle| enter(server, avatar, vehicle.entity, Some(place.index)));
            false
        });
    }
}

fn edit(save: &Save, change: impl FnOnce(&mut Luggage)) -> Result<()> {
    let mut transaction = save.begin()?;
    change(transaction.edit()?);
    Ok(transaction.commit().map(drop)?)
}
