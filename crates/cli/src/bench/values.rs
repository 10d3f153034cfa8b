//! Whether a client's copy of one entity has the game's own values.

use std::f32::consts::FRAC_1_SQRT_2;
use std::fmt::Debug;

use worldcast::glam::Quat;
use worldcast::{Client, Component, Entity};

use crate::stage::components::{CENTIMETRE, Health, Kind, Place, Pose, ROTATION_BITS, Transform};
use crate::stage::mixed::{Aim, Energy, Gear, Target};
use crate::trace::Row;
use crate::workload::Body;

/// Says what is wrong.
pub type Verdict = Result<(), String>;

/// A trace's position may be half a step off. The rest allows for rounding in the comparison itself.
const POSITION_TOLERANCE: f64 = CENTIMETRE / 2.0 + 1e-8;
/// Half a step of each of a quaternion's three smallest parts.
const PART_TOLERANCE: f32 = FRAC_1_SQRT_2 / ((1 << ROTATION_BITS) - 2) as f32 + 1e-6;

pub fn same<T: PartialEq + Debug>(held: T, expected: T) -> Verdict {
    if held == expected { Ok(()) } else { Err(format!("it has {held:?}, but should have {expected:?}")) }
}

pub fn component<T: Component + PartialEq + Debug>(client: &Client, entity: Entity, expected: Option<&T>) -> Verdict {
    same(client.get::<T>(entity).as_ref(), expected)
}

/// The client's copy in the workload's own integers.
pub fn held_body(client: &Client, entity: Entity) -> Option<Body> {
    let (Health(health), Kind(kind)) = (client.get(entity)?, client.get(entity)?);
    Some(Body { health, kind, ..client.get::<Transform>(entity)?.body() })
}

/// The client's copy as a row of `track`.
pub fn held_row(client: &Client, entity: Entity, track: u32, rotates: bool) -> Option<Row> {
    let rotation = if rotates { Some(client.get::<Pose>(entity)?.rotation.to_array()) } else { None };
    Some(Row { track, position: client.get::<Place>(entity)?.position, rotation })
}

pub fn has_row(client: &Client, entity: Entity, row: &Row) -> bool {
    held_row(client, entity, row.track, row.rotation.is_some()).is_some_and(|held| {
        let mut rotations = held.rotation.zip(row.rotation).into_iter();
        held.position.iter().zip(row.position).all(|(held, own)| (held - own).abs() <= POSITION_TOLERANCE)
            && rotations.all(|(held, own)| within_precision(Quat::from_array(held), Quat::from_array(own)))
    })
}

/// The largest part is worked out from the other three, so it may gather all of their errors.
fn within_precision(held: Quat, own: Quat) -> bool {
    let mut errors = (if held.dot(own) < 0.0 { held + own } else { held - own }).to_array().map(f32::abs);
    errors.sort_by(f32::total_cmp);
    errors[2] <= PART_TOLERANCE && errors[3] <= 3.1 * PART_TOLERANCE
}

pub fn gear(client: &Client, entity: Entity, gear: &Gear, owned: bool) -> Verdict {
    let aim = client.get::<Aim>(entity);
    if !aim.is_some_and(|aim| within_precision(aim.0, gear.aim.0)) {
        return same(aim, Some(gear.aim));
    }
    component(client, entity, Some(&gear.stance))?;
    component(client, entity, Some(&gear.buff))?;
    component(client, entity, Some(&Target(gear.target.0.filter(|&target| client.contains(target)))))?;
    component(client, entity, Some(&gear.model))?;
    component(client, entity, Some(&gear.name))?;
    component(client, entity, Some(&if owned { gear.energy } else { Energy(0) }))
}
