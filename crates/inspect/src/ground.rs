//! A zone's level, navmesh and colliders, if it has physics.

use std::sync::PoisonError;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use worldcast::glam::Vec3;
use worldcast::ground::{Sketch, Sketcher};
use worldcast_net::web::Request;

use crate::limits::{MAX_COLLIDERS, MAX_SHAPES};
use crate::query::{self, Answer};
use crate::zones::{Zones, closed};

/// The level and the navmesh are left out if the request names the versions that they still have.
pub(crate) fn ground(request: &Request, zones: &mut impl Zones, zone: &str) -> Answer {
    let entity = query::entity(request)?;
    let sketch = zones.visit(zone, move |world, zone| {
        let server = world.server_mut(zone)?;
        let sketcher = server.system_state::<Sketcher>().map(|it| *it.lock().unwrap_or_else(PoisonError::into_inner));
        Some(sketcher.map(|Sketcher(sketch)| sketch(server, entity, MAX_COLLIDERS)))
    });
    let Some(Sketch { versions, level, navmesh, colliders, path }) = sketch?.ok_or_else(closed)? else {
        return Ok(Value::Null);
    };
    let is_new = |name, version: u64| request.query(name) != Some(version.to_string());
    let points = |points: &[Vec3]| Vec::from_iter(points.iter().map(Vec3::to_array));
    let colliders =
        colliders.iter().map(|(is_trigger, outline)| json!({ "trigger": is_trigger, "points": points(outline) }));
    Ok(json!({
        "level": { "version": versions[0], "shapes": is_new("level", versions[0]).then(|| pack(level())) },
        "navmesh": { "version": versions[1], "shapes": is_new("navmesh", versions[1]).then(|| pack(navmesh())) },
        "colliders": colliders.collect::<Value>(),
        "path": points(&path),
    }))
}

/// Base64 of 32-bit floats: each polygon's count of corners, and then those. Of too many, it keeps the largest.
fn pack(mut polygons: Vec<impl AsRef<[Vec3]>>) -> String {
    if polygons.len() > MAX_SHAPES {
        let size = |corners: &[Vec3]| corners.windows(2).map(|pair| pair[0].distance_squared(pair[1])).sum::<f32>();
        polygons.select_nth_unstable_by(MAX_SHAPES, |a, b| size(b.as_ref()).total_cmp(&size(a.as_ref())));
        polygons.truncate(MAX_SHAPES);
    }
    let numbers = polygons
        .iter()
        .map(AsRef::as_ref)
        .flat_map(|it| [it.len() as f32].into_iter().chain(it.iter().flat_map(Vec3::to_array)));
    STANDARD.encode(Vec::from_iter(numbers.flat_map(f32::to_le_bytes)))
}
