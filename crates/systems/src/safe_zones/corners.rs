//! Turning each safe zone's points into its outline. Only the server does this.

use std::collections::HashMap;

use worldcast::glam::{DVec2, Vec3Swizzles};
use worldcast::{Entity, Result, Server, Up};

use super::components::REACH;
use super::shape::{self, Spot};
use super::{Flaw, MAX_CORNERS, MAX_SPAN, Outline, OutlineBox, SafePoint, SafeZone, locate};
use crate::reader::{has, holders};

/// The seconds between looks at the points.
const REBUILD_INTERVAL: f64 = 0.25;

type Point = (Option<i32>, Spot);

pub(super) fn rebuild(server: &mut Server) -> Result<()> {
    let due = server.last_tick().is_multiple_of((REBUILD_INTERVAL * server.tick_rate()).max(1.0) as u64);
    let is_new = |zone: Entity| !has::<Outline>(server, zone);
    let zones: Vec<_> = holders::<SafeZone>(server).filter(|&zone| due || is_new(zone)).collect();
    if zones.is_empty() {
        return Ok(());
    }
    let (z_up, mut points) = (server.up() == Up::Z, HashMap::<Entity, Vec<Point>>::new());
    for (entity, SafePoint { zone, order }) in server.iter() {
        let spot = locate(server, entity).and_then(|place| shape::spot(&place, z_up));
        points.entry(zone).or_default().extend(spot.map(|spot| (order, spot)));
    }
    zones.into_iter().try_for_each(|zone| publish(server, zone, points.remove(&zone).unwrap_or_default(), z_up))
}

fn publish(server: &mut Server, zone: Entity, points: Vec<Point>, z_up: bool) -> Result<()> {
    let spots = || points.iter().map(|point| point.1);
    let [min, max] = [spots().reduce(Spot::min), spots().reduce(Spot::max)].map(Option::unwrap_or_default);
    let bounds = OutlineBox { min: shape::unsnap(min, z_up), max: shape::unsnap(max, z_up), z_up };
    let outline = if points.len() > MAX_CORNERS {
        Outline { corners: Vec::new(), flaw: Some(Flaw::TooManyCorners) }
    } else if (bounds.max - bounds.min).max_element() > MAX_SPAN || bounds.max.max(-bounds.min).max_element() > REACH {
        Outline { corners: Vec::new(), flaw: Some(Flaw::TooLarge) }
    } else {
        let spots = in_order(points);
        let corners = spots.iter().map(|&spot| shape::unsnap(spot, z_up)).collect();
        match server.get::<Outline>(zone) {
            Some(same) if same.corners == corners && !spots.is_empty() => same,
            _ => Outline { corners, flaw: flaw(&spots) },
        }
    };
    match outline.flaw {
        None => server.insert(zone, (outline, bounds)),
        Some(_) => server.insert(zone, outline).and(server.remove::<OutlineBox>(zone).map(drop)),
    }
}

/// The order depends on the points alone, and not on when or in which order they were made.
/// Of neighbours that stand on one place, the lowest is kept.
fn in_order(mut points: Vec<Point>) -> Vec<Spot> {
    if points.iter().any(|point| point.0.is_none()) {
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
    let mut spots: Vec<_> = points.into_iter().map(|point| point.1).collect();
    spots.dedup_by_key(|spot| spot.xy());
    if spots.len() > 1 && spots.first().map(|spot| spot.xy()) == spots.last().map(|spot| spot.xy()) {
        spots.pop();
    }
    spots
}

fn flaw(spots: &[Spot]) -> Option<Flaw> {
    let ground: Vec<_> = spots.iter().map(|spot| spot.xy()).collect();
    if ground.len() < 3 {
        Some(Flaw::TooFewCorners)
    } else {
        shape::crosses_itself(&ground).then_some(Flaw::CrossesItself)
    }
}
