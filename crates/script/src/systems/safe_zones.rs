//! `@worldcast/safe_zones`.

use std::collections::HashMap;

use mlua::Function;
use worldcast::systems::Feed;
use worldcast::{Component, Entity, SchemaBuilder, Server, Value as Datum};
use worldcast_systems::safe_zones::{self, Flaw, Outline, SafeZone};

use super::{Cx, Module, System};
use crate::data::Vector;
use crate::fault::Result;
use crate::zone::Handle;

#[derive(Default)]
pub(super) struct SafeZones {
    is_enemy: Option<Function>,
    /// Lists the safe zones whose outlines have been written.
    outlines: Option<Feed>,
    /// The flaws that have been logged.
    flaws: HashMap<Entity, Flaw>,
}

impl SafeZones {
    /// A flaw is no fault, since a game may take points away. But a designer should not have to look for it.
    fn log_flaws(&mut self, cx: &Cx) {
        for zone in self.outlines.iter().flat_map(|&feed| cx.server.take_written(feed)) {
            let logged = self.flaws.remove(&zone);
            let Some(flaw) = cx.server.get::<Outline>(zone).and_then(|outline| outline.flaw) else { continue };
            self.flaws.insert(zone, flaw);
            if logged != Some(flaw) {
                cx.zone.print(format!("the safe zone {zone} is invalid: {flaw}"));
            }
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
        module.query("at", |_, cx, point: Vector| Ok(sorted(safe_zones::at(cx.server, point))))?;
        module.query("around", |_, cx, Handle(entity)| Ok(sorted(safe_zones::around(cx.server, entity))))?;
        module.query("is_protected", |_, cx, Handle(entity)| Ok(safe_zones::is_protected(cx.server, entity)))?;
        module.query("may_fire", |_, cx, Handle(entity)| Ok(safe_zones::may_fire(cx.server, entity)))?;
        module.query("alarm", |_, cx, Handle(zone)| Ok(safe_zones::alarm(cx.server, zone)))
    }

    fn reload(&mut self, _: &mut Cx, fresh: Self) -> Result {
        self.is_enemy = fresh.is_enemy;
        Ok(())
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        safe_zones::declare(schema)
    }

    fn defaults(&self) -> Vec<(&'static str, Datum)> {
        let SafeZone { interval, band, calm, floor, ceiling, .. } = SafeZone::default();
        let fields = [("interval", interval), ("band", band), ("calm", calm), ("floor", floor), ("ceiling", ceiling)];
        vec![(SafeZone::NAME, Datum::record(fields.map(|(name, value)| (name, value.into()))))]
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        let outline = cx.server.schema().component(Outline::NAME).map(|component| component.id());
        self.outlines = Some(cx.server.feed(outline.as_slice()));
        Ok(())
    }

    fn settle(&mut self, cx: &mut Cx) -> Result {
        let (avatars, runtime, mut fault) = (cx.avatars().into_iter().map(|avatar| avatar.1), cx.zone, Ok(()));
        match &self.is_enemy {
            None => safe_zones::update_by_faction(cx.server, avatars)?,
            Some(test) => {
                // A test that has failed is not asked again in this tick, so that it is reported once.
                let mut is_enemy = |server: &mut Server, zone, entity| {
                    fault.is_ok()
                        && runtime
                            .ask(server, test, (Handle(entity), Handle(zone)))
                            .map_err(|error| fault = Err(error))
                            .unwrap_or(false)
                };
                let since = runtime.time_spent();
                let mut may_begin = || {
                    runtime.begin_questions();
                    runtime.has_time(since)
                };
                safe_zones::update_paced(cx.server, avatars, &mut is_enemy, &mut may_begin)?;
            }
        }
        self.log_flaws(cx);
        fault
    }
}
