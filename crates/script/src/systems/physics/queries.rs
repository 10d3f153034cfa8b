//! Rays, sweeps and overlaps, which `@worldcast/physics` and a player's rewind both have.

use mlua::{IntoLua, Lua, Value};
use serde::Deserialize;
use worldcast_physics::{self as physics, Collider, Filter, Hit, Queried};
use worldcast_systems::Fault as DataFault;
use worldcast_systems::bodies::Transform;

use crate::data::{Luau, Plain, Rotation, Vector, read};
use crate::fault::Result;
use crate::zone::Handle;

#[derive(Deserialize)]
pub(crate) struct FilterSpec {
    layers: Option<Vec<u8>>,
    ignore: Option<Luau<Value>>,
    #[serde(default)]
    triggers: bool,
}

/// A bit for each of some layers.
pub(super) fn mask(layers: &[u8]) -> Result<u32, DataFault> {
    let bit = |&layer: &u8| {
        1u32.checked_shl(layer.into()).ok_or_else(|| DataFault::new(format!("a layer is from 0 to 31, not {layer}")))
    };
    layers.iter().try_fold(0, |mask, layer| Ok(mask | bit(layer)?))
}

impl FilterSpec {
    pub(super) fn filter(self) -> Result<Filter, DataFault> {
        let layers =
            self.layers.map_or(Ok(u32::MAX), |layers| mask(&layers)).map_err(|fault| fault.inside("layers"))?;
        let ignored = match self.ignore {
            Some(Luau(list)) if list.is_table() => read(&list),
            Some(Luau(one)) => read(&one).map(|one: Handle| vec![one]),
            None => Ok(Vec::new()),
        };
        let ignored = ignored.map_err(|fault| fault.inside("ignore"))?.into_iter().map(|Handle(entity)| entity);
        let filter = ignored.fold(Filter::default().layers(layers), Filter::ignore);
        Ok(if self.triggers { filter.triggers() } else { filter })
    }
}

#[derive(Deserialize)]
pub(crate) struct ShapeSpec {
    size: Option<Vector>,
    radius: Option<f64>,
    height: Option<f64>,
    #[serde(default)]
    rotation: Rotation,
}

impl ShapeSpec {
    fn at(self, position: Vector) -> Result<(Collider, Transform)> {
        let shape = match (self.size, self.radius, self.height) {
            (Some(size), None, None) => Collider::cuboid(size),
            (None, Some(radius), None) => Collider::sphere(radius),
            (None, Some(radius), Some(height)) => Collider::capsule(radius, height),
            _ => return Err("a shape has a `size`, for a box, or a `radius`, and for a capsule a `height` too".into()),
        };
        Ok((shape, Transform { position: position.into(), rotation: self.rotation.into() }))
    }
}

pub(crate) struct HitTable(pub Hit);

impl IntoLua for HitTable {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        let (Hit { distance, position, normal, entity, .. }, table) = (self.0, lua.create_table_with_capacity(0, 4)?);
        table.raw_set("distance", distance)?;
        table.raw_set("position", Vector(position.as_vec3()))?;
        table.raw_set("normal", Vector(normal.as_vec3()))?;
        table.raw_set("entity", entity.map(Handle))?;
        Ok(Value::Table(table))
    }
}

pub(crate) fn raycast(
    world: &impl Queried,
    (from, direction, range, filter): (Vector, Vector, f64, Plain<FilterSpec>),
) -> Result<Option<HitTable>> {
    Ok(physics::raycast(world, from, direction, range, &filter.0.filter()?)?.map(HitTable))
}

pub(crate) fn sweep(
    world: &impl Queried,
    (shape, from, direction, range, filter): (Plain<ShapeSpec>, Vector, Vector, f64, Plain<FilterSpec>),
) -> Result<Option<HitTable>> {
    let (shape, from) = shape.0.at(from)?;
    Ok(physics::sweep(world, &shape, from, direction, range, &filter.0.filter()?)?.map(HitTable))
}

pub(crate) fn overlap(
    world: &impl Queried,
    (shape, at, filter): (Plain<ShapeSpec>, Vector, Plain<FilterSpec>),
) -> Result<(Vec<Handle>, bool)> {
    let (shape, at) = shape.0.at(at)?;
    let found = physics::overlap(world, &shape, at, &filter.0.filter()?)?;
    Ok((found.entities.into_iter().map(Handle).collect(), found.level))
}
