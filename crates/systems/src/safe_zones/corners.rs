//! Turning each safe zone's points into its outline. Only the server does this.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use worldcast::glam::{DVec2, Vec3Swizzles};
use worldcast::systems::Feed;
use worldcast::{Component, Entity, Result, Server, Up};

use super::components::REACH;
use super::shape::{self, STEPS_PER_UNIT, Spot};
use super::{Flaw, MAX_CORNERS, MAX_SPAN, Outline, OutlineBox, SafePoint, SafeZone, locate};
use crate::state::feed;

type Point = (Option<i32>, Spot);

/// Which points belong to which safe zone.
pub(super) struct Points {
    edited: Feed,
    zone_of: FxHashMap<Entity, Entity>,
    /// The safe zone first.
    pairs: BTreeSet<(Entity, Entity)>,
    /// The safe zones whose points have changed since they were published.
    outdated: BTreeSet<Entity>,
}

impl Points {
    pub fn new(server: &mut Server) -> Self {
        let edited = feed(server, &[SafePoint::NAME]);
        Self { edited, zone_of: FxHashMap::default(), pairs: BTreeSet::new(), outdated: BTreeSet::new() }
    }

    pub fn follow_edits(&mut self, server: &Server) {
        for point in server.take_written(self.edited) {
            if let Some(zone) = self.zone_of.remove(&point) {
                self.pairs.remove(&(zone, point));
                self.outdated.insert(zone);
            }
            if let Some(SafePoint { zone, .. }) = server.get(point) {
                self.zone_of.insert(point, zone);
                self.pairs.insert((zone, point));
                self.outdated.insert(zone);
            }
        }
    }

    /// Notes that an entity has moved, which may be a point.
    pub fn note_move(&mut self, entity: Entity) {
        self.outdated.extend(self.zone_of.get(&entity));
    }

    pub fn take_outdated(&mut self) -> impl Iterator<Item = Entity> + use<> {
        std::mem::take(&mut self.outdated).into_iter()
    }

    /// Writes a safe zone's outline.
    pub fn publish(&self, server: &mut Server, zone: Entity) -> Result<()> {
        let z_up = server.up() == Up::Z;
        let own = self.pairs.range((zone, Entity::ABSENT)..).take_while(|pair| pair.0 == zone);
        let read = |point| Some((server.get::<SafePoint>(point)?.order, shape::spot(&locate(server, point)?, z_up)?));
        publish(server, zone, own.filter_map(|pair| read(pair.1)).collect(), z_up)
    }
}

fn publish(server: &mut Server, zone: Entity, points: Vec<Point>, z_up: bool) -> Result<()> {
    let spots = || points.iter().map(|point| point.1);
    let [min, max] = [spots().reduce(Spot::min), spots().reduce(Spot::max)].map(Option::unwrap_or_default);
    let [low, high] = [min, max].map(|spot| shape::unsnap(spot, z_up));
    let outline = if points.len() > MAX_CORNERS {
        Outline { corners: Vec::new(), flaw: Some(Flaw::TooManyCorners) }
    } else if (high - low).max_element() > MAX_SPAN || high.max(-low).max_element() > REACH {
        Outline { corners: Vec::new(), flaw: Some(Flaw::TooLarge) }
    } else {
        let spots = in_order(points);
        let corners = spots.iter().map(|&spot| shape::unsnap(spot, z_up)).collect();
        match server.get::<Outline>(zone) {
            Some(same) if same.corners == corners && !spots.is_empty() => same,
            _ => Outline { corners, flaw: flaw(&spots) },
        }
    };
    let SafeZone { floor, ceiling, .. } = server.get(zone).unwrap_or_default();
    let raised = |spot: Spot, by: f64| {
        let height =
            (spot.z as f64 + by * STEPS_PER_UNIT).round().clamp(-REACH * STEPS_PER_UNIT, REACH * STEPS_PER_UNIT);
        shape::unsnap(spot.with_z(height as i64), z_up)
    };
    let bounds = OutlineBox { min: raised(min, -floor), max: raised(max, ceiling), z_up };
    match outline.flaw {
        None => server.insert(zone, (outline, bounds)),
        Some(_) => server.insert(zone, outline).and(server.remove::<OutlineBox>(zone).map(drop)),
    }
}

/// The order depends on the points alone, and not on when or in which order they were made.
/// Of neighbours that stand on one place, the lowest is kept.
fn in_order(mut points: Vec<Point>) -> Vec<Spot> {
    if points.iter().filter(|point| point.0.is_some()).count() < 3 {
        points.iter_mut().for_each(|point| point.0 = None);
    }
    let sum: Spot = points.iter().map(|point| point.1).sum();
    let count = points.len() as i64;
    // Scaled by the count, the offset from the centre is a whole number.
    let from_centre = |spot: Spot| -> DVec2 { (spot * count - sum).xy().as_dvec2() };
    points.sort_by(|a, b| {
        let [first, second] = [a.1, b.1].map(from_centre);
        let by_angle = first.to_angle().total_cmp(&second.to_angle());
        let by_distance = first.length_squared().total_cmp(&second.length_squared());
        a.0.cmp(&b.0).then(by_angle).then(by_distance).then(a.1.z.cmp(&b.1.z))
    });
    let unnumbered = points.iter().position(|point| point.0.is_some()).unwrap_or(0);
    let mut spots: Vec<_> = points[unnumbered..].iter().map(|point| point.1).collect();
    points[..unnumbered].iter().for_each(|point| fit_in(&mut spots, point.1));
    spots.dedup_by_key(|spot| spot.xy());
    if spots.len() > 1 && spots.first().map(|spot| spot.xy()) == spots.last().map(|spot| spot.xy()) {
        spots.pop();
    }
    spots
}

/// Puts a corner into the edge that it lengthens least.
fn fit_in(spots: &mut Vec<Spot>, spot: Spot) {
    let distance = |a: Spot, b: Spot| (a - b).xy().as_dvec2().length();
    let detour = |at: &usize| {
        let (from, to) = (spots[*at], spots[(at + 1) % spots.len()]);
        distance(from, spot) + distance(spot, to) - distance(from, to)
    };
    let edge = (0..spots.len()).min_by(|a, b| detour(a).total_cmp(&detour(b)));
    spots.insert(edge.map_or(0, |edge| edge + 1), spot);
}

fn flaw(spots: &[Spot]) -> Option<Flaw> {
    let ground: Vec<_> = spots.iter().map(|spot| spot.xy()).collect();
    if ground.len() < 3 {
        Some(Flaw::TooFewCorners)
    } else {
        shape::crosses_itself(&ground).then_some(Flaw::CrossesItself)
    }
}
