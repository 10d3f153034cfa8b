//! `@worldcast/seats`.

use mlua::Value;
use serde::Deserialize;
use worldcast::{Entity, SchemaBuilder};
use worldcast_systems::seats::{self, Mount, Refusal, SeatPlan};

use super::{Cx, Module, System};
use crate::data::{Luau, Plain, Rotation, Seconds, Vector, read};
use crate::fault::Result;
use crate::zone::Handle;

#[derive(Default)]
pub(super) struct Seats;

#[derive(Deserialize)]
struct PlanSpec {
    mounts: Vec<Luau<Value>>,
    range: Option<f32>,
    linger: Option<Seconds>,
}

#[derive(Deserialize)]
struct MountSpec {
    offset: Vector,
    #[serde(default)]
    rotation: Rotation,
    #[serde(default)]
    turret: bool,
}

fn plan(table: &Value) -> Result<SeatPlan> {
    let (spec, mut turrets): (PlanSpec, _) = (read(table)?, Vec::new());
    let mount = |(at, Luau(mount)): (usize, &Luau<Value>)| {
        let turned = |spec: MountSpec| {
            turrets.extend(spec.turret.then_some(at));
            Mount { offset: spec.offset.into(), rotation: spec.rotation.into() }
        };
        let mount = if mount.is_table() { read(mount).map(turned) } else { read::<Vector>(mount).map(Mount::from) };
        mount.map_err(|fault| fault.at(at).inside("mounts"))
    };
    let mut plan = SeatPlan::new(spec.mounts.iter().enumerate().map(mount).collect::<Result<Vec<_>, _>>()?);
    (plan.range, plan.linger) = (spec.range, spec.linger.map_or(plan.linger, |linger| linger.0.as_secs_f64()));
    plan.turrets = turrets;
    Ok(plan)
}

impl System for Seats {
    fn install(module: &Module<Self>) -> Result {
        module.function("fit", |_, cx, (Handle(vehicle), table): (_, Value)| {
            Ok(seats::fit(cx.server, vehicle, plan(&table)?)?)
        })?;
        module.function("seat", |_, cx, (Handle(vehicle), Plain(index))| {
            Ok(Handle(seats::seat(cx.server, vehicle, index)?))
        })?;
        module.function("leave", |_, cx, Handle(rider)| Ok(seats::leave(cx.server, rider)?))?;
        module.function(
            "enter",
            |_, cx, (Handle(rider), Handle(vehicle), Plain(index)): (_, _, Plain<Option<usize>>)| {
                let reason = match seats::enter(cx.server, rider, vehicle, index) {
                    Ok(index) => return Ok((Some(index), None)),
                    Err(Refusal::Taken) => "taken",
                    Err(Refusal::Full) => "full",
                    Err(Refusal::NoSuchSeat) => "no_such_seat",
                    Err(Refusal::NotAVehicle) => "not_a_vehicle",
                    Err(fault) => return Err(fault.into()),
                };
                Ok((None, Some(reason)))
            },
        )
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        seats::declare(schema)
    }

    fn check_key(&self, _: &str, table: &Value) -> Result {
        plan(table).map(drop)
    }

    fn spawned(&mut self, cx: &mut Cx, entity: Entity, _: &str, table: Value) -> Result {
        Ok(seats::fit(cx.server, entity, plan(&table)?)?)
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        self.tick(cx)
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        Ok(seats::update(cx.server)?)
    }
}
