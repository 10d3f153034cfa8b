//! `@worldcast/endless`.

mod flow;

use mlua::{Function, IntoLua};
use worldcast::{ClientId, Incoming, SchemaBuilder};
use worldcast_systems::endless::{self, EnterPortal, Portals, Run, Scenario};

use self::flow::Playing;
use super::missions::{Missions, check_mission};
use super::party::Party;
use super::{Cx, Module, System};
use crate::data::Plain;
use crate::fault::{Place, Result};
use crate::zone::{Handle, Player};

/// How near to a portal a player must be, unless the script says.
const RANGE: f32 = 4.0;

#[derive(Default)]
pub(super) struct Endless {
    playing: Playing,
    /// Those that a script opens itself.
    portals: Portals,
    on_enter: Vec<Function>,
    /// Until their missions have been checked.
    scenarios: Vec<(Place, Scenario)>,
}

/// Without missions, their names are the script's own affair.
fn check_missions(cx: &mut Cx, place: &Place, scenario: &Scenario) -> Result {
    let has_missions = cx.has::<Missions>();
    for (at, mission) in scenario.missions.iter().enumerate().filter(|_| has_missions) {
        check_mission(cx, &mission.name)?
            .map_err(|fault| place.fault(fault.inside("name").at(at).inside("missions")))?;
    }
    Ok(())
}

impl System for Endless {
    fn install(module: &Module<Self>) -> Result {
        module.anywhere("level", |this, cx, (Plain(scenario), Plain(run)): (Plain<Scenario>, Plain<Run>)| {
            let level = Plain(scenario.level(&run)?).into_lua(cx.zone.lua())?;
            if cx.zone.is_loading() {
                this.scenarios.push((cx.place(), scenario));
            } else {
                check_missions(cx, &cx.place(), &scenario)?;
            }
            Ok(level)
        })?;
        Playing::install(module)?;
        module.handlers("on_enter", |this| &mut this.on_enter)?;
        module.anywhere("next", |_, _, Plain(run): Plain<Run>| Ok(Plain(run.next())))?;
        module.function(
            "open_portal",
            |this, cx, (Handle(portal), party, Plain(run), range): (Handle, String, Plain<Run>, Option<f32>)| {
                Ok(this.portals.open(cx.server, portal, &party, run, range.unwrap_or(RANGE))?)
            },
        )
    }

    fn reload(&mut self, _: &mut Cx, fresh: Self) -> Result {
        self.on_enter = fresh.on_enter;
        self.playing.reload(fresh.playing);
        Ok(())
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        endless::declare(schema)
    }

    fn check(&mut self, cx: &mut Cx) -> Result {
        self.playing.check(cx)?;
        self.scenarios.drain(..).try_for_each(|(place, scenario)| check_missions(cx, &place, &scenario))
    }

    fn call(&mut self, cx: &mut Cx, client: ClientId, call: &Incoming) -> Result<bool> {
        let Some(EnterPortal {}) = call.get() else { return Ok(false) };
        if self.playing.call(cx, client, call)? {
            return Ok(true);
        }
        let Some((portal, avatar)) = call.entity().zip(cx.avatar(client)) else { return Ok(true) };
        let run = cx.with(|Party(parties), cx| Ok(self.portals.enter(cx.server, parties, client, avatar, portal)))?;
        for (handler, run) in self.on_enter.iter().filter_map(|handler| Some((handler, run?))) {
            cx.defer(handler, (Player(client), Handle(portal), Plain(run)))?;
        }
        Ok(true)
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        cx.zone.note(self.playing.tick(cx));
        cx.with(|Party(parties), cx| {
            self.portals.update(cx.server, parties);
            Ok(())
        })
    }
}
