//! What the inspector draws of a zone's physics.

use std::f64::consts::TAU;
use std::sync::Arc;

use worldcast::glam::{DVec3, Vec3};
use worldcast::ground::{Sketch, Sketcher};
use worldcast::{Entity, Server};

use super::Physics;
use super::scene::{Group, Solid, Writer};
use crate::collider::Form;
use crate::frame::{corners, from_parry, to_world};
use crate::navigation;

pub(super) const SKETCHER: Sketcher = Sketcher(sketch);

fn sketch(server: &Server, chosen: Option<Entity>, most: usize) -> Sketch {
    let navmesh = navigation::navmesh(server);
    let drawn = Physics::read(server, |physics| {
        physics.scene.sync(server, Writer::Game);
        let (frame, level) = (physics.scene.frame, physics.scene.level().cloned());
        let export = move |points: Vec<DVec3>| {
            points.into_iter().map(|point| frame.export(point).as_vec3()).collect::<Vec<Vec3>>()
        };
        let first = chosen.and_then(|entity| physics.scene.solid(entity));
        let others = [Group::Triggers, Group::Things, Group::Actors]
            .into_iter()
            .flat_map(|group| physics.scene.search(group, |_| true));
        let solids = first.into_iter().chain(others.filter(|solid| Some(solid.entity) != chosen)).take(most);
        Sketch {
            versions: [physics.scene.level_version(), physics.baker.version()],
            level: Arc::new(move || {
                level
                    .iter()
                    .flat_map(|level| level.triangles())
                    .map(|it| it.map(|corner| frame.export(corner).as_vec3()))
                    .collect()
            }),
            navmesh: Arc::new(move || {
                navmesh
                    .iter()
                    .flat_map(|it| it.polygons())
                    .map(|it| it.into_iter().map(DVec3::as_vec3).collect())
                    .collect()
            }),
            colliders: solids.map(|solid| (solid.nature.group == Group::Triggers, export(points_of(solid)))).collect(),
            path: export(chosen.map_or_else(Vec::new, |entity| physics.crowd.path(entity))),
        }
    });
    drawn.expect("the physics register this as they start")
}

/// Points whose convex hull, as seen from above, is about that of a solid.
fn points_of(solid: &Solid) -> Vec<DVec3> {
    let place = |point: DVec3| to_world(&solid.pose, solid.nature.volume.offset + point);
    match &solid.nature.volume.form {
        &Form::Box { half_size } => corners(-half_size, half_size).map(place).into(),
        &Form::Capsule { half_axis, radius } => {
            let ends = [half_axis, -half_axis].map(place);
            let rim = |at: u8| {
                let (sin, cos) = (f64::from(at) / 12.0 * TAU).sin_cos();
                let outward = DVec3::new(cos, 0.0, sin);
                ends[usize::from(ends[1].dot(outward) > ends[0].dot(outward))] + outward * radius
            };
            (0..12).map(rim).collect()
        }
        Form::Mesh(mesh) => {
            let bounds = mesh.mesh().local_aabb();
            corners(from_parry(bounds.mins), from_parry(bounds.maxs)).map(place).into()
        }
    }
}
