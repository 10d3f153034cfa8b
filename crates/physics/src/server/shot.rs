//! The built-in shot: a ray from the shooter's eyes, through the world as its player saw it.

use worldcast::glam::DVec3;
use worldcast::{Component, Entity, Error, Result, Server};
use worldcast_systems::bodies::{self, Transform};
use worldcast_systems::safe_zones;

use super::scene::carrier;
use super::{Filter, Hit, raycast};
use crate::frame::Frame;
use crate::{Agent, Character};

/// The share of a character's or an agent's height that its eyes are at.
pub(super) const EYE_HEIGHT: f64 = 0.9;

/// What has come of a [shot](shoot).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Shot {
    /// It met nothing within its range.
    Missed,
    /// It met the level, or an entity that may be harmed.
    Hit(Hit),
    /// It met an entity that is in a safe zone, and that must come to no harm.
    Protected(Hit),
    /// The shooter is in a safe zone, so nothing was fired.
    NoFire,
}

/// Fires a shot from the eyes of a character or an agent, or from the position of anything else. Walls block it, and it
/// passes through the shooter, whatever that carries, and whatever carries that.
///
/// If the shooter has an owner and the server [keeps history](Server::keep_history), the shot is tested against what that
/// player showed. So call it in the tick of the input that fired, before [`update`](super::update). Safe zones hold, if
/// the zone has any.
pub fn shoot(
    server: &Server,
    shooter: Entity,
    direction: impl Into<DVec3>,
    range: f64,
    filter: &Filter,
) -> Result<Shot> {
    let missing = || {
        if server.contains(shooter) {
            Error::NoComponent(shooter, Transform::NAME.into())
        } else {
            Error::NoEntity(shooter)
        }
    };
    let feet = bodies::pose(server, shooter).ok_or_else(missing)?.position;
    let height = server.get(shooter).map(|it: Character| it.height).or(server.get(shooter).map(|it: Agent| it.height));
    let eyes = feet + Frame::from(server.up()).export(DVec3::Y) * height.unwrap_or_default() * EYE_HEIGHT;
    let filter = filter
        .clone()
        .ignore(std::iter::successors(Some(shooter), |&it| carrier(server, it)).last().unwrap_or(shooter));
    let hit = match server
        .owner(shooter)
        .filter(|_| server.history_ticks() > 0)
        .and_then(|owner| server.rewind(owner).ok())
    {
        Some(rewind) => raycast(&rewind, eyes, direction, range, &filter),
        None => raycast(server, eyes, direction, range, &filter),
    }?;
    let has_safe_zones = server.schema().component(safe_zones::SafeZone::NAME).is_some();
    let is_safe = |entity| has_safe_zones && safe_zones::is_protected(server, entity);
    Ok(match hit {
        _ if is_safe(shooter) => Shot::NoFire,
        Some(hit) if hit.entity.is_some_and(is_safe) => Shot::Protected(hit),
        Some(hit) => Shot::Hit(hit),
        None => Shot::Missed,
    })
}
