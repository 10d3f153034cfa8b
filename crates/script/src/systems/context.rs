//! What a system's binding works with.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use mlua::{FromLuaMulti, Function, IntoLua, IntoLuaMulti, Value};
use worldcast::glam::Vec3;
use worldcast::sim::Rng;
use worldcast::{ClientId, Entity, Server};
use worldcast_systems::saves::Save;

use super::System;
use crate::data::Vector;
use crate::fault::{Place, Result};
use crate::zone::Runtime;

type Job = Box<dyn FnOnce(&Runtime) -> Result>;

/// What waits until no system is running.
#[derive(Default)]
pub(crate) struct Deferred {
    jobs: RefCell<VecDeque<Job>>,
    running: Cell<usize>,
}

impl Deferred {
    pub(super) fn push(&self, job: impl FnOnce(&Runtime) -> Result + 'static) {
        self.jobs.borrow_mut().push_back(Box::new(job));
    }

    pub(super) fn after<T>(&self, zone: &Runtime, system: impl FnOnce() -> T) -> T {
        self.running.set(self.running.get() + 1);
        let done = system();
        self.running.set(self.running.get() - 1);
        if self.running.get() == 0 {
            self.jobs.take().into_iter().for_each(|job| zone.note(job(zone)));
        }
        done
    }
}

/// The fields can be borrowed apart. Inside a closure that is handed the server, use `cx.zone` with it.
pub(crate) struct Cx<'a> {
    pub server: &'a mut Server,
    /// The system's own stream, from the zone's seed.
    pub rng: &'a mut Rng,
    /// The host's time.
    pub now: Duration,
    /// The date and time, which may jump either way.
    pub wall: SystemTime,
    /// Has the zone's `identity` and `members`, `lua()` and `check_placeable`.
    pub zone: &'a Runtime,
}

impl<'a> Cx<'a> {
    pub(super) fn new(zone: &'a Runtime, server: &'a mut Server, rng: &'a mut Rng) -> Self {
        let clock = zone.clock.get();
        Self { server, rng, now: clock.now, wall: clock.wall, zone }
    }

    /// The line of the script that is calling.
    pub fn place(&self) -> Place {
        Place::current(self.zone.lua())
    }

    /// A player's name, from its join to the end of its leave.
    pub fn name(&self, client: ClientId) -> Option<String> {
        self.zone.members.borrow().get(&client).map(|member| member.name.clone())
    }

    /// A player's save, for as long as its name.
    pub fn save(&self, client: ClientId) -> Result<Save> {
        Ok(self.zone.members.borrow().get(&client).ok_or("the player has left this zone")?.save.clone())
    }

    /// A player's avatar, while that is alive.
    pub fn avatar(&self, client: ClientId) -> Option<Entity> {
        self.zone.members.borrow().get(&client)?.avatar.filter(|&avatar| self.server.contains(avatar))
    }

    /// Every player who has a living avatar.
    pub fn avatars(&self) -> Vec<(ClientId, Entity)> {
        self.zone.members.borrow().keys().filter_map(|&client| Some((client, self.avatar(client)?))).collect()
    }

    /// Runs a script's handler as soon as the system has returned, so that it can use the system. Its error is reported.
    pub fn defer(&self, handler: &Function, arguments: impl IntoLuaMulti) -> Result {
        let (handler, arguments) = (handler.clone(), arguments.into_lua_multi(self.zone.lua())?);
        self.zone.deferred.push(move |zone| zone.invoke(&handler, arguments));
        Ok(())
    }

    /// Runs a script's handler after the system's tick, or in a later tick if this one has no time left. `about` is
    /// the players that must not leave before it has run, or else nobody must.
    pub fn queue(&self, about: Option<&[ClientId]>, handler: &Function, arguments: impl IntoLuaMulti) -> Result {
        let (handler, arguments) = (handler.clone(), arguments.into_lua_multi(self.zone.lua())?);
        self.zone.queue(about, move |zone| zone.invoke(&handler, arguments));
        Ok(())
    }

    /// Runs `job` on another system of the zone. List that in [`needs`](super::Binding::needs), or ask [`has`](Self::has).
    pub fn with<S: System, T>(&mut self, job: impl FnOnce(&mut S, &mut Cx) -> Result<T>) -> Result<T> {
        self.zone.lend(self.server, || self.zone.with_system(job))
    }

    /// Whether the script has required another system.
    pub fn has<S: System>(&self) -> bool {
        self.zone.slot::<S>().is_some()
    }
}

/// For systems, which hold the server.
impl Runtime {
    /// Calls a script's function for its answer. That function cannot use the system that is asking.
    /// Its runs share one time limit since [`begin_questions`](Self::begin_questions).
    pub fn ask<R: FromLuaMulti>(
        &self,
        server: &mut Server,
        function: &Function,
        arguments: impl IntoLuaMulti,
    ) -> Result<R> {
        self.lend(server, || self.invoke_question(function, arguments))
    }

    /// Spawns what `zone.spawn` takes, a prefab's name or a table, at `position` if one is given.
    pub fn spawn_at(&self, server: &mut Server, table: impl IntoLua, position: Option<Vec3>) -> Result<Entity> {
        let position: Option<Value> = position.map(|position| Vector(position).into_lua(self.lua())).transpose()?;
        let (table, extra) = (table.into_lua(self.lua())?, position.map(|position| ("position".into(), position)));
        self.lend(server, || self.spawn(&table, extra.into_iter().collect()))
    }
}
