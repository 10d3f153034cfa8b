//! `@worldcast/seats`.

use std::collections::BTreeMap;

use mlua::{Function, MultiValue, Value};
use serde::Deserialize;
use worldcast::sim::Rng;
use worldcast::{Cause, ClientId, Disconnect, Entity, SchemaBuilder};
use worldcast_host::Address;
use worldcast_systems::bodies::{self, Transform};
use worldcast_systems::persistence::Misfit;
use worldcast_systems::seats::{self, Arrival, Convoys, Mount, Refusal, SeatPlan};

use super::loot::answer;
use super::{Cx, Module, System};
use crate::data::{Luau, Plain, Rotation, Seconds, Vector, read};
use crate::fault::Result;
use crate::zone::{Handle, Journey, Runtime};

#[derive(Default)]
pub(super) struct Seats {
    convoys: Option<Convoys>,
    on_arrive: Vec<Function>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TravelSpec {
    key: Option<String>,
    settings: Option<Luau<Value>>,
    position: Option<Vector>,
    rotation: Option<Rotation>,
}

impl Seats {
    fn convoys(&mut self) -> Result<&mut Convoys> {
        Ok(self.convoys.as_mut().ok_or("seats have not started yet")?)
    }

    fn travel(&mut self, cx: &mut Cx, vehicle: Entity, to: String, spec: TravelSpec) -> Result<MultiValue> {
        let (now, avatars) = (bodies::pose(cx.server, vehicle).unwrap_or_default(), BTreeMap::from_iter(cx.avatars()));
        let pose = Transform {
            position: spec.position.map_or(now.position, Into::into),
            rotation: spec.rotation.map_or(now.rotation, Into::into),
        };
        let pose = Some(pose).filter(|_| spec.position.is_some() || spec.rotation.is_some());
        let address = spec.key.as_ref().map_or_else(|| to.clone(), |key| Address::instance(&to, key).to_string());
        let persistence = cx.zone.persistence().ok();
        let riders = self
            .convoys()?
            .depart(cx.server, vehicle, (&address, pose), persistence.as_deref(), |it| avatars.get(&it).copied());
        drop(persistence);
        if let Ok(riders) = &riders {
            let journey = Plain(Journey { key: spec.key, settings: spec.settings });
            cx.zone.travel(riders.clone(), to, journey).inspect_err(|_| self.refused(riders))?;
        }
        answer(cx, riders.map(|_| true))
    }
}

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
        module.handlers("on_arrive", |this| &mut this.on_arrive)?;
        module.function("travel", |this, cx, (Handle(vehicle), to, Plain(spec))| this.travel(cx, vehicle, to, spec))?;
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

    fn reload(&mut self, _: &mut Cx, fresh: Self) -> Result {
        self.on_arrive = fresh.on_arrive;
        Ok(())
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        seats::declare(schema)
    }

    fn check_key(&self, _: &Runtime, _: &str, table: &Value) -> Result {
        plan(table).map(drop)
    }

    fn spawned(&mut self, cx: &mut Cx, entity: Entity, _: &str, table: Value) -> Result {
        Ok(seats::fit(cx.server, entity, plan(&table)?)?)
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        self.convoys = Some(Convoys::new(&cx.zone.identity.address.to_string(), Rng::new(cx.rng.next())));
        self.tick(cx)
    }

    fn join(&mut self, cx: &mut Cx, client: ClientId) -> Result {
        let (player, mut persistence) = ((client, cx.save(client)?), cx.zone.persistence().ok());
        let arrivals =
            self.convoys()?.enter(cx.server, player, persistence.as_deref_mut(), || cx.zone.all_defaults(), cx.now)?;
        if self.convoys()?.holds_back(client) {
            cx.zone.print(
                "a persistent vehicle stays in its rider's save, since this zone does not store entities".into(),
            );
        }
        for Arrival { vehicle, misfits, .. } in arrivals {
            for Misfit { component, field, .. } in misfits {
                let name = format!("{component}.{field}");
                cx.zone.print(format!(
                    "the vehicle {vehicle} has brought `{}`, which does not fit here",
                    name.trim_end_matches('.')
                ));
            }
            self.on_arrive.iter().try_for_each(|each| cx.queue(None, each, Handle(vehicle)))?;
        }
        Ok(())
    }

    fn leave(&mut self, cx: &mut Cx, client: ClientId, reason: &Disconnect) -> Result {
        let (is_travelling, mut persistence) = (reason.cause() == Cause::Moved, cx.zone.persistence().ok());
        Ok(self.convoys()?.leave(cx.server, client, is_travelling, persistence.as_deref_mut())?)
    }

    fn refused(&mut self, clients: &[ClientId]) {
        self.convoys.iter_mut().for_each(|convoys| convoys.refused(clients));
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        let members = cx.zone.members.borrow();
        self.convoys()?.update(cx.server, cx.now, |client| members.get(&client)?.avatar);
        Ok(seats::update(cx.server)?)
    }
}
