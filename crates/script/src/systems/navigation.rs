//! `@worldcast/navigation`.

use mlua::Function;
use worldcast::glam::DVec3;
use worldcast_physics::navigation::{self, Navmesh, Settings};
use worldcast_physics::{AgentStatus, Event};

use super::{Cx, Module, System};
use crate::data::{Plain, Vector};
use crate::fault::Result;
use crate::zone::Handle;

#[derive(Default)]
pub(crate) struct Navigation {
    settings: Settings,
    on_ready: Vec<Function>,
    on_stop: Vec<Function>,
}

fn navmesh(cx: &Cx) -> Result<Navmesh> {
    navigation::navmesh(cx.server)
        .ok_or_else(|| "the navmesh is still being baked: wait for `navigation.on_ready`".into())
}

fn place(Vector(place): Vector) -> Result<DVec3> {
    if place.is_finite() {
        Ok(place.as_dvec3())
    } else {
        Err(format!("expected a finite place, but got {place}").into())
    }
}

impl System for Navigation {
    fn install(module: &Module<Self>) -> Result {
        module.declaration("configure", |this, _, Plain(settings): Plain<Settings>| {
            Ok(settings.check().map(|()| this.settings = settings)?)
        })?;
        module.handlers("on_ready", |this| &mut this.on_ready)?;
        module.handlers("on_stop", |this| &mut this.on_stop)?;
        module.query("is_ready", |_, cx, ()| Ok(navigation::navmesh(cx.server).is_some()))?;
        module
            .query("nearest", |_, cx, to| Ok(navmesh(cx)?.nearest(place(to)?).map(|point| Vector(point.as_vec3()))))?;
        module.query("path", |_, cx, (from, to)| {
            let path = navmesh(cx)?.path(place(from)?, place(to)?);
            let is_complete = path.as_ref().is_some_and(|path| path.is_complete);
            Ok((path.map(|path| Vec::from_iter(path.points.iter().map(|point| Vector(point.as_vec3())))), is_complete))
        })
    }

    fn reload(&mut self, cx: &mut Cx, fresh: Self) -> Result {
        *self = fresh;
        self.start(cx)
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        Ok(navigation::bake(cx.server, self.settings)?)
    }

    fn settle(&mut self, cx: &mut Cx) -> Result {
        worldcast_physics::events(cx.server).into_iter().try_for_each(|event| match event {
            Event::NavmeshReady => self.on_ready.iter().try_for_each(|handler| cx.defer(handler, ())),
            Event::Stopped(agent, status) => self
                .on_stop
                .iter()
                .try_for_each(|handler| cx.defer(handler, (Handle(agent), status == AgentStatus::Arrived))),
            _ => Ok(()),
        })
    }
}
