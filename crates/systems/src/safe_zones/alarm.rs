//! The search for enemies, the alarm, and who is told of it.
//!
//! The flag is on an entity that is relevant to the players inside and to nobody else. So walking out is a leave,
//! which no client can take for a change of the flag.

use worldcast::{Bytes, Client, ClientId, Component, Entity, Event, Relevancy, Result, Server, Tick, Up};

use super::shape::{self, Shape, Spot};
use super::{Alarm, Dead, Faction, Outline, OutlineBox, SafeZone, locate};
use crate::reader::{Reader, has};

/// Covers the rounding of positions in the spatial index, which holds them as `f32`s.
const SLACK: f64 = 1.0;

/// What the server remembers of a safe zone from tick to tick.
#[derive(Component, Clone, Default, PartialEq)]
#[component(name = "SafeZoneWatch")]
pub(super) struct Watch {
    #[field(server)]
    alarm: Option<Entity>,
    /// The clients that the alarm is relevant to, ascending.
    #[field(server)]
    inside: Bytes,
    #[field(server)]
    searched: Option<Tick>,
    /// The first of the searches since the last enemy, all of which found none.
    #[field(server)]
    quiet_since: Option<Tick>,
}

/// The usual test for an enemy: it has a [`Faction`], and that is not the safe zone's own.
pub fn is_hostile(server: &mut Server, zone: Entity, entity: Entity) -> bool {
    let faction = server.get::<Faction>(entity);
    faction.is_some_and(|faction| server.get::<SafeZone>(zone).is_some_and(|zone| zone.faction != faction.name))
}

/// Whether a safe zone's alarm is raised. A client knows only while its player is inside.
pub fn alarm(reader: &impl Reader, zone: Entity) -> Option<bool> {
    reader.each::<Alarm>().find(|(_, alarm)| alarm.zone == zone).map(|(_, alarm)| alarm.raised)
}

/// Something to show a player about a safe zone's alarm.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// The alarm was raised, or the player has come in while it is.
    Raised(Entity),
    /// It has cleared, with the player inside.
    Cleared(Entity),
}

/// What to show for one of a client's events. Walking out gives nothing, nor does walking in while all is calm.
pub fn notice(client: &Client, event: &Event) -> Option<Notice> {
    let Event::Change(change) = event else { return None };
    match client.changed(change)? {
        Alarm { zone, raised: true } => Some(Notice::Raised(zone)),
        Alarm { zone, raised: false } => (!change.is_initial()).then_some(Notice::Cleared(zone)),
    }
}

pub(super) fn update(
    server: &mut Server,
    avatars: impl IntoIterator<Item = Entity>,
    mut is_enemy: impl FnMut(&mut Server, Entity, Entity) -> bool,
) -> Result<()> {
    let watched: Vec<_> = server.iter::<Watch>().filter(|&(zone, _)| !has::<SafeZone>(server, zone)).collect();
    watched.into_iter().try_for_each(|(zone, watch)| retire(server, zone, &watch))?;
    let zones: Vec<_> = server.iter::<SafeZone>().collect();
    if zones.is_empty() {
        return Ok(());
    }
    let z_up = server.up() == Up::Z;
    let place = |avatar| Some((shape::spot(&locate(server, avatar)?, z_up)?, server.owner(avatar)?));
    let mut players: Vec<_> = avatars.into_iter().filter_map(place).collect();
    players.sort_unstable_by_key(|player| player.0.x);
    for (zone, settings) in zones {
        let before = server.get::<Watch>(zone).unwrap_or_default();
        let mut watch = before.clone();
        let is_due = watch.searched.is_none_or(|tick| has_passed(server, tick, settings.interval));
        let found = is_due && search(server, zone, settings.band, &mut is_enemy);
        // The game's test may have despawned anything.
        if server.contains(zone) {
            let alarm = tell(server, zone, &mut watch, &players)?;
            if is_due {
                sound(server, alarm, &mut watch, found, settings.calm)?;
            }
            if watch != before {
                server.insert(zone, watch)?;
            }
        }
    }
    Ok(())
}

/// Takes back all that was published for an entity that has stopped being a safe zone.
fn retire(server: &mut Server, zone: Entity, watch: &Watch) -> Result<()> {
    watch.alarm.map(|alarm| server.despawn(alarm)).transpose()?;
    server.remove::<Outline>(zone)?;
    server.remove::<OutlineBox>(zone)?;
    server.remove::<Watch>(zone).map(drop)
}

fn has_passed(server: &Server, since: Tick, seconds: f64) -> bool {
    server.last_tick().saturating_sub(since) as f64 >= seconds * server.tick_rate() - 1e-6
}

/// Makes the alarm relevant to exactly the players inside, and returns its entity.
fn tell(server: &mut Server, zone: Entity, watch: &mut Watch, players: &[(Spot, ClientId)]) -> Result<Entity> {
    let mut inside = Vec::new();
    if let Some(bounds) = server.get::<OutlineBox>(zone) {
        let ((min, max), mut shape) = (bounds.spots(), None);
        let abreast = players[players.partition_point(|player| player.0.x < min.x)..].iter();
        for &(spot, client) in abreast.take_while(|player| player.0.x <= max.x).filter(|player| bounds.holds(player.0))
        {
            let shape = shape.get_or_insert_with(|| server.get(zone).map(|outline| Shape::new(&outline, &bounds)));
            inside.extend(shape.as_ref().is_some_and(|shape| shape.contains(spot)).then_some(client));
        }
    }
    inside.sort_unstable();
    let listed = Bytes(inside.iter().flat_map(|client| client.to_bits().to_le_bytes()).collect());
    let alarm = match watch.alarm.filter(|&alarm| server.contains(alarm)) {
        Some(alarm) if listed == watch.inside => return Ok(alarm),
        Some(alarm) => alarm,
        None => server.spawn(Alarm { zone, raised: false })?,
    };
    (watch.alarm, watch.inside) = (Some(alarm), listed);
    server.set_relevancy(alarm, Relevancy::clients(inside)).map(|()| alarm)
}

/// Whether a living enemy is in the safe zone or its band.
fn search(
    server: &mut Server,
    zone: Entity,
    band: f64,
    is_enemy: &mut impl FnMut(&mut Server, Entity, Entity) -> bool,
) -> bool {
    let Some((outline, bounds)) = server.get(zone).zip(server.get::<OutlineBox>(zone)) else { return false };
    let (shape, centre) = (Shape::new(&outline, &bounds), bounds.min.midpoint(bounds.max));
    let radius = (bounds.max - centre + band).length() + SLACK + centre.length() * f64::from(f32::EPSILON);
    let nearby: Vec<_> = server.within(centre, radius as f32).collect();
    nearby.into_iter().any(|entity| {
        let spot = locate(server, entity).and_then(|place| shape::spot(&place, bounds.z_up));
        spot.is_some_and(|spot| shape.is_within(band, spot))
            && !has::<Dead>(server, entity)
            && is_enemy(server, zone, entity)
    })
}

/// The calm counts from the first search that finds nobody, since the enemy may have stayed until just before it.
fn sound(server: &mut Server, alarm: Entity, watch: &mut Watch, found: bool, calm: f64) -> Result<()> {
    watch.searched = Some(server.last_tick());
    watch.quiet_since = (!found).then(|| watch.quiet_since.unwrap_or(server.last_tick()));
    if watch.quiet_since.is_some_and(|tick| !has_passed(server, tick, calm)) {
        return Ok(());
    }
    server.update(alarm, |alarm: &mut Alarm| alarm.raised = found)
}
