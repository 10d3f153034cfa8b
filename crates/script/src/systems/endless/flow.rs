//! The part of `@worldcast/endless` that plays a whole run, once a script has called `define`.

use mlua::{Function, Value};
use worldcast::glam::Vec3;
use worldcast::sim::Rng;
use worldcast::{ClientId, Incoming};
use worldcast_systems::endless::{Flow, FlowEvent, Plan, Systems};
use worldcast_systems::loot::{self, Item};

use super::{Endless, check_missions};
use crate::data::{Plain, read};
use crate::fault::{Place, Result, raise};
use crate::systems::dialog::Dialog;
use crate::systems::loot::Loot;
use crate::systems::missions::Missions;
use crate::systems::party::Party;
use crate::systems::runs::{self, Runs};
use crate::systems::{Cx, Module};
use crate::zone::{Player, Runtime};

/// The modules that a flow works with.
const NEEDS: [&str; 6] = ["bodies", "loot", "missions", "dialog", "runs", "score_timer"];

#[derive(Default)]
pub(super) struct Playing {
    defined: Option<(Plan, Place)>,
    flow: Option<Flow>,
    on_begin: Vec<Function>,
    on_clear: Vec<Function>,
    on_fail: Vec<Function>,
    on_score: Vec<Function>,
}

/// Runs `job` with all the systems that a flow needs.
fn with_systems<T>(cx: &mut Cx, job: impl FnOnce(&mut Systems) -> loot::Result<T>) -> Result<T> {
    cx.with(|Party(parties), cx| {
        cx.with(|dialog: &mut Dialog, cx| {
            cx.with(|loot: &mut Loot, cx| {
                cx.with(|missions: &mut Missions, cx| {
                    cx.with(|runs: &mut Runs, cx| {
                        let (loot, missions, runs) = (loot.running()?, missions.running()?, runs.running()?);
                        let (dialogs, saves, now, wall) = (&mut dialog.dialogs, cx.zone.saves().ok(), cx.now, cx.wall);
                        Ok(job(&mut Systems {
                            server: cx.server,
                            parties,
                            dialogs,
                            loot,
                            missions,
                            runs,
                            saves,
                            now,
                            wall,
                        })?)
                    })
                })
            })
        })
    })
}

/// The handler of the plan's callback. If it fails, the item goes back into the bag.
fn open_portal(zone: &Runtime, client: ClientId, item: Option<Item>) -> Result {
    zone.with_system(|endless: &mut Endless, cx| {
        let item = item.ok_or("the callback of an endless run is for items, and cannot be a reward")?;
        let at = cx.avatar(client).and_then(|avatar| cx.server.position(avatar)).unwrap_or(Vec3::ZERO);
        let flow = endless.playing.flow()?;
        with_systems(cx, |systems| flow.open(systems, client, item, at)).map(drop)
    })
}

impl Playing {
    fn flow(&mut self) -> Result<&mut Flow> {
        Ok(self.flow.as_mut().ok_or("this needs `endless.define`, at the script's top level")?)
    }

    fn define(&mut self, cx: &mut Cx, plan: Plan) -> Result {
        if let Some((_, first)) = &self.defined {
            return Err(format!("this zone has already called `define`, at {first}").into());
        }
        let identity = &cx.zone.identity;
        cx.zone.check_zone(&plan.zone).map_err(|fault| fault.inside("zone"))?;
        let flow = Flow::new(plan.clone(), identity.address.name(), &identity.settings, Rng::new(cx.rng.next()))?;
        NEEDS.iter().try_for_each(|name| cx.zone.sandbox.require(&format!("@worldcast/{name}")).map(drop))?;
        // With no handler, an item cannot be used in a level.
        if flow.level().is_none() {
            let open = |lua: &mlua::Lua, (Player(client), Plain(item))| {
                open_portal(&Runtime::of(lua), client, item).map_err(raise)
            };
            let handler = cx.zone.lua().create_function(open)?;
            cx.with(|loot: &mut Loot, cx| loot.add_callback(cx, plan.callback.clone(), handler))?;
        }
        (self.defined, self.flow) = (Some((plan, cx.place())), Some(flow));
        Ok(())
    }

    pub fn install(module: &Module<Endless>) -> Result {
        module.declaration("define", |this, cx, plan: Value| this.playing.define(cx, read(&plan)?))?;
        module.anywhere("current", |this, cx, ()| {
            let level = this.playing.flow()?.level();
            Ok(mlua::IntoLuaMulti::into_lua_multi(
                level.map(|(level, run)| (Plain(level), Plain(run))).unzip(),
                cx.zone.lua(),
            )?)
        })?;
        module.function("clear", |this, cx, ()| {
            let flow = this.playing.flow()?;
            with_systems(cx, |systems| flow.clear(systems))
        })?;
        module.handlers("on_begin", |this| &mut this.playing.on_begin)?;
        module.handlers("on_clear", |this| &mut this.playing.on_clear)?;
        module.handlers("on_fail", |this| &mut this.playing.on_fail)?;
        module.handlers("on_score", |this| &mut this.playing.on_score)
    }

    /// Portals and a level that is being played go on by the plan that they began with.
    pub fn reload(&mut self, fresh: Self) {
        *self = Self { flow: self.flow.take().or(fresh.flow), ..fresh };
    }

    pub fn check(&self, cx: &mut Cx) -> Result {
        self.defined.iter().try_for_each(|(plan, place)| check_missions(cx, place, &plan.scenario))
    }

    pub fn call(&mut self, cx: &mut Cx, client: ClientId, call: &Incoming) -> Result<bool> {
        let (Some(flow), avatar) = (&mut self.flow, cx.avatar(client)) else { return Ok(false) };
        with_systems(cx, |systems| flow.handle_call(systems, client, avatar, call))
    }

    pub fn tick(&mut self, cx: &mut Cx) -> Result {
        let Some(flow) = &mut self.flow else { return Ok(()) };
        let verdicts = cx.with(|dialog: &mut Dialog, _| Ok(std::mem::take(&mut dialog.unclaimed)))?;
        let endings = cx.with(|missions: &mut Missions, _| Ok(missions.party_endings.clone()))?;
        let loaded = flow.level().map_or_else(Vec::new, |_| cx.zone.members_once_loaded());
        let events = with_systems(cx, |systems| {
            verdicts
                .iter()
                .try_for_each(|(question, verdict)| flow.handle_verdict(systems, *question, verdict).map(drop))?;
            endings
                .iter()
                .try_for_each(|(mission, is_completed)| flow.handle_mission(systems, mission, *is_completed))?;
            flow.update(systems, &loaded)
        })?;
        events.into_iter().try_for_each(|event| match event {
            FlowEvent::Began => self.on_begin.iter().try_for_each(|each| cx.queue(None, each, ())),
            FlowEvent::Cleared => self.on_clear.iter().try_for_each(|each| cx.queue(None, each, ())),
            FlowEvent::Failed => self.on_fail.iter().try_for_each(|each| cx.queue(None, each, ())),
            FlowEvent::Scored(time) => {
                self.on_score.iter().try_for_each(|each| cx.queue(None, each, time.as_secs_f64()))
            }
            FlowEvent::Travel(journey) => runs::travel(cx, journey),
            _ => Ok(()),
        })
    }
}
