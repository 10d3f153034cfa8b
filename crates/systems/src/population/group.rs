//! Entities that spawn together.

use std::f32::consts::TAU;

use serde::Deserialize;
use worldcast::glam::{Vec2, Vec3};
use worldcast::ground::{flat, lift};
use worldcast::sim::Rng;
use worldcast::{Entity, Error, Result, Server};

use super::floors::Storeys;
use super::{MAX_ENTRIES, MAX_GROUP};
use crate::Span;
use crate::settings::{self, Checked, each, require};

/// How far from a cluster's centre its members stand, unless it says.
pub(super) const SPREAD: f32 = 3.0;
/// Random places that are tried for one member, or for one group.
pub(super) const TRIES: usize = 16;

/// Some entities of one prefab.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Member {
    /// A name that the game knows.
    pub prefab: String,
    /// How many: a number, or the least and the most. The default is 1.
    pub count: Span,
}

impl Default for Member {
    fn default() -> Self {
        Self::new("", 1)
    }
}

impl Member {
    /// Exactly `count` of a prefab.
    pub fn new(prefab: &str, count: u32) -> Self {
        Self { prefab: prefab.into(), count: Span::of(count) }
    }
}

/// The most entities that a group can have.
pub(super) fn most(members: &[Member]) -> u64 {
    members.iter().map(|member| u64::from(member.count.most())).sum()
}

pub(super) fn check(members: &[Member]) -> Checked {
    each("spawn", members, 1..=MAX_ENTRIES, |member| settings::name("prefab", &member.prefab))?;
    let most = most(members);
    let fits = (1..=MAX_GROUP.into()).contains(&most);
    require(fits, "spawn", format_args!("must make from 1 to {MAX_GROUP} entities, not {most}"))
}

/// An entity for the game to make.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Spawn<'a> {
    /// What to make.
    pub prefab: &'a str,
    /// Where.
    pub position: Vec3,
    /// The name of the cluster or the spawner that it is for.
    pub source: &'a str,
}

/// The game's function that makes an entity.
pub(super) type Make<'a> = dyn FnMut(&mut Server, Spawn<'_>) -> Result<Entity> + 'a;

/// Places groups during one tick. A failure is kept for the end, so that the tick's books stay right.
pub(super) struct Placer<'a> {
    pub server: &'a mut Server,
    pub rng: &'a mut Rng,
    pub make: &'a mut Make<'a>,
    /// The game's own test of the ground.
    pub walkable: &'a mut dyn FnMut(&mut Server, Vec3) -> bool,
    pub storeys: Option<&'a Storeys>,
    pub failure: Option<Error>,
}

impl Placer<'_> {
    /// Whether a member may stand at a place that is `open`, by the game's own test too.
    pub fn can_stand(&mut self, place: Vec3, open: impl Fn(Vec3) -> bool) -> bool {
        open(place) && (self.walkable)(self.server, place)
    }

    /// A member that finds no ground within `spread` stands at the centre if that is known to be sound, as a marker
    /// is, or can be stood on. Or else it stands with the member before it, and if there is none it is left out.
    pub fn place(
        &mut self,
        source: &str,
        members: &[Member],
        (centre, spread, is_centre_sound): (Vec3, f32, bool),
        open: impl Fn(Vec3) -> bool,
    ) -> Vec<Entity> {
        let (up, mut made, mut last) = (self.server.up(), Vec::new(), None);
        for member in members {
            for _ in 0..member.count.roll(self.rng) {
                let found = (0..TRIES).find_map(|_| {
                    let (turn, reach) = (self.rng.unit() as f32 * TAU, (self.rng.unit() as f32).sqrt() * spread);
                    let place = lift(up, flat(up, centre) + Vec2::from_angle(turn) * reach, centre);
                    let place = self.storeys.map_or(Some(place), |storeys| storeys.beside(place, centre))?;
                    self.can_stand(place, &open).then_some(place)
                });
                last = found.or_else(|| (is_centre_sound || self.can_stand(centre, &open)).then_some(centre)).or(last);
                let Some(position) = last else { continue };
                match (self.make)(self.server, Spawn { prefab: &member.prefab, position, source }) {
                    Ok(entity) => made.push(entity),
                    Err(error) => {
                        self.failure.get_or_insert(error);
                        // The others of this prefab would fail alike.
                        break;
                    }
                }
            }
        }
        made
    }

    pub fn finish(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }
}

pub(super) fn is_destroyed(server: &Server, group: &[Entity]) -> bool {
    !group.iter().any(|&entity| server.contains(entity))
}

/// Despawns those that are left.
pub(super) fn remove(server: &mut Server, group: &[Entity]) {
    group.iter().for_each(|&entity| _ = server.despawn(entity));
}
