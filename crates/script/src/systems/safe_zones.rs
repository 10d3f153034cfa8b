//! `@worldcast/safe_zones`.

use std::collections::BTreeMap;

use mlua::Function;
use worldcast::{Component, Entity, SchemaBuilder, Server, Value as Datum};
use worldcast_systems::safe_zones::{self, Flaw, Outline, OutlineBox, SafeZone};

use super::{Cx, Module, System};
use crate::data::Vector;
use crate::fault::Result;
use crate::zone::Handle;

#[derive(Default)]
pub(super) struct SafeZones {
    is_enemy: Option<Function>,
    /// Those that have been logged.
    flaws: BTreeMap<Entity, Flaw>,
}

/// The box is read first, which spares unpacking the corners of a valid outline.
fn flaw(server: &Server, zone: Entity) -> Option<Flaw> {
    if server.get::<OutlineBox>(zone).is_some() { None } else { server.get::<Outline>(zone)?.flaw }
}

impl SafeZones {
    /// A flaw is no fault, since a game may take points away. But a designer should not have to look for it.
    fn log_flaws(&mut self, cx: &Cx) {
        let zones =
            cx.server.schema().component(SafeZone::NAME).into_iter().flat_map(|of| cx.server.entities_with(of.id()));
        let flaws = zones.filter_map(|zone| Some((zone, flaw(cx.server, zone)?)));
        let logged = std::mem::replace(&mut self.flaws, flaws.collect());
        for (zone, flaw) in self.flaws.iter().filter(|(zone, flaw)| logged.get(zone) != Some(flaw)) {
            cx.zone.print(format!("the safe zone {zone} is invalid: {flaw}"));
        }
    }
}

fn sorted(zones: impl Iterator<Item = Entity>) -> Vec<Handle> {
    let mut zones: Vec<_> = zones.map(Handle).collect();
    zones.sort_unstable_by_key(|zone| zone.0);
    zones
}

impl System for SafeZones {
    fn install(module: &Module<Self>) -> Result {
        module.declaration("enemy_test", |this, _, test: Function| match this.is_enemy.replace(test) {
            Some(_) => Err("the zone already has a test for an enemy".into()),
            None => Ok(()),
        })?;
        module.function("at", |_, cx, point: Vector| Ok(sorted(safe_zones::at(cx.server, point))))?;
        module.function("around", |_, cx, Handle(entity)| Ok(sorted(safe_zones::around(cx.server, entity))))?;
        module.function("is_protected", |_, cx, Handle(entity)| Ok(safe_zones::is_protected(cx.server, entity)))?;
        module.function("may_fire", |_, cx, Handle(entity)| Ok(safe_zones::may_fire(cx.server, entity)))?;
        module.function("alarm", |_, cx, Handle(zone)| Ok(safe_zones::alarm(cx.server, zone)))
    }

    fn reload(&mut self, _: &mut Cx, fresh: Self) -> Result {
        *self = fresh;
        Ok(())
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        safe_zones::declare(schema)
    }

    fn defaults(&self) -> Vec<(&'static str, Datum)> {
        let SafeZone { interval, band, calm, .. } = SafeZone::default();
        vec![(
            SafeZone::NAME,
            Datum::record([("interval", interval.into()), ("band", band.into()), ("calm", calm.into())]),
        )]
    }

    fn settle(&mut self, cx: &mut Cx) -> Result {
        let (avatars, runtime, mut fault) = (cx.avatars(), cx.zone, Ok(()));
        // A test that has failed is not asked again in this tick, so that it is reported once.
        let is_enemy = |server: &mut Server, zone, entity| match &self.is_enemy {
            None => safe_zones::is_hostile(server, zone, entity),
            Some(_) if fault.is_err() => false,
            Some(test) => runtime.ask(server, test, (Handle(entity), Handle(zone))).unwrap_or_else(|error| {
                fault = Err(error);
                false
            }),
        };
        safe_zones::update(cx.server, avatars.into_iter().map(|avatar| avatar.1), is_enemy)?;
        self.log_flaws(cx);
        fault
    }
}
