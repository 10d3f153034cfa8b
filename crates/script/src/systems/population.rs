//! `@worldcast/population`.

use std::collections::{BTreeMap, BTreeSet};

use mlua::{Function, Value};
use worldcast::glam::Vec3;
use worldcast::{ClientId, Disconnect, Entity, Server};
use worldcast_physics::navigation::navmesh;
use worldcast_systems::missions::Stage;
use worldcast_systems::population::{
    self, Area, Blackout, HeatMap, Member, Progress, Spawn, Spawner, Spawners, Trigger,
};
use worldcast_systems::{Fault as DataFault, Step};

use super::missions::{Missions, check_mission};
use super::navigation::Navigation;
use super::{Cx, Module, System};
use crate::data::{Plain, Vector, read};
use crate::fault::{Place, Result, unknown};
use crate::limits::MAX_AREAS;
use crate::zone::{Handle, Runtime};

/// How far beyond a zone's `view_radius` clusters spawn, unless their area says. It allows for the slack, for a
/// cluster's spread, and for the way that a player covers before one lands.
const BEYOND_VIEW: f32 = 30.0;
/// The most that comes to. The clusters around a player grow with its square.
const FARTHEST: f32 = 500.0;

#[derive(Default)]
struct Declared {
    /// Each with the script's test of walkability.
    areas: BTreeMap<String, (Area, Option<Function>)>,
    spawners: BTreeMap<String, Spawner>,
    places: BTreeMap<String, Place>,
    on_spawn: Vec<Function>,
    on_progress: Vec<Function>,
}

#[derive(Default)]
pub(super) struct Population {
    declared: Declared,
    areas: BTreeMap<String, population::Population>,
    spawners: Spawners,
    /// The script's own, by number: each circle, and what it is in each area.
    blackouts: BTreeMap<u64, (Vec3, f32, Vec<Blackout>)>,
    last_blackout: u64,
    /// Who is on which mission, for the spawners of a reloaded script.
    missions: BTreeSet<(ClientId, String)>,
}

impl Declared {
    fn claim(&mut self, cx: &Cx, name: &str) -> Result {
        match self.places.insert(name.into(), cx.place()) {
            Some(first) => Err(format!("`{name}` already names an area or a spawner, at {first}").into()),
            None => Ok(()),
        }
    }

    fn spawners(&self) -> Result<Spawners> {
        Spawners::new(self.spawners.clone()).map_err(|fault| {
            let place = self.places.iter().find(|place| fault.path().first() == Some(&Step::Key(place.0.clone())));
            place.map_or_else(|| fault.clone().into(), |place| place.1.fault(&fault).into())
        })
    }
}

fn check_prefabs(cx: &Cx, members: &[Member]) -> Result<(), DataFault> {
    let check = |(at, member): (_, &Member)| {
        cx.zone.check_placeable(&member.prefab).map_err(|fault| fault.inside("prefab").at(at))
    };
    members.iter().enumerate().try_for_each(check).map_err(|fault| fault.inside("spawn"))
}

/// Asks the script's tests of the ground, within one time limit. After one has failed, no ground passes.
struct Ground<'a> {
    zone: &'a Runtime,
    outcome: Result,
}

impl<'a> Ground<'a> {
    fn new(zone: &'a Runtime) -> Self {
        zone.begin_questions();
        Self { zone, outcome: Ok(()) }
    }

    fn allows(&mut self, server: &mut Server, test: Option<&Function>, position: Vec3) -> bool {
        let ask = |test| self.zone.ask(server, test, Vector(position));
        match test.filter(|_| self.outcome.is_ok()).map(ask) {
            Some(answer) => answer.map_err(|error| self.outcome = Err(error)).unwrap_or(false),
            None => test.is_none(),
        }
    }
}

impl Population {
    /// The map of each area, with its test of the ground.
    fn grounds(&self) -> impl Iterator<Item = (&HeatMap, Option<&Function>)> {
        self.areas.iter().map(|(name, area)| (area.map(), self.declared.areas[name].1.as_ref()))
    }

    fn follow_missions(&mut self, stages: &[(ClientId, String, Stage)]) {
        for (client, mission, stage) in stages.iter().filter(|stage| !matches!(stage.2, Stage::Objective(_))) {
            let (key, is_on_it) = ((*client, mission.clone()), matches!(stage, Stage::Started | Stage::Resumed));
            _ = if is_on_it { self.missions.insert(key) } else { self.missions.remove(&key) };
            self.spawners.set_mission(*client, mission, is_on_it);
        }
    }

    /// There is none while the navmesh is being baked.
    fn area(&self, name: &str) -> Result<Option<&population::Population>> {
        self.declared.areas.get(name).ok_or_else(|| unknown("area", name, self.declared.areas.keys()))?;
        Ok(self.areas.get(name))
    }

    fn cover(&mut self, centre: Vec3, radius: f32) -> worldcast::Result<Vec<Blackout>> {
        self.areas.values_mut().map(|area| area.black_out(centre, radius)).collect()
    }

    /// A zone with navigation opens them once it has a navmesh.
    fn open_areas(&mut self, cx: &mut Cx) -> Result {
        std::mem::take(&mut self.areas).into_values().for_each(|area| area.close(cx.server));
        let (floors, is_on_floors) = (navmesh(cx.server), cx.has::<Navigation>());
        if is_on_floors && floors.is_none() {
            return Ok(());
        }
        for (name, (area, test)) in &self.declared.areas {
            let (up, mut ground) = (cx.server.up(), Ground::new(cx.zone));
            let walkable = |position| ground.allows(cx.server, test.as_ref(), position);
            let opened = match floors.clone().filter(|_| is_on_floors) {
                Some(floors) => population::Population::on_floors(up, area.clone(), floors, walkable),
                None => population::Population::with_ground(up, area.clone(), walkable),
            };
            ground.outcome?;
            self.areas.insert(name.clone(), opened.map_err(|fault| self.declared.places[name].fault(fault))?);
        }
        for (number, (centre, radius, _)) in std::mem::take(&mut self.blackouts) {
            let covers = self.cover(centre, radius)?;
            self.blackouts.insert(number, (centre, radius, covers));
        }
        Ok(())
    }

    /// Takes up the newest navmesh. Returns whether there is one, and so whether anything may spawn.
    fn follow_navmesh(&mut self, cx: &mut Cx) -> Result<bool> {
        let Some(floors) = navmesh(cx.server) else { return Ok(false) };
        if worldcast_physics::events(cx.server).contains(&worldcast_physics::Event::NavmeshReady) {
            cx.zone.unhurried(|| self.open_areas(cx))?;
        }
        self.areas.values_mut().for_each(|area| area.set_floors(floors.clone()));
        self.spawners.set_floors(floors);
        Ok(true)
    }

    fn open_spawners(&mut self, cx: &mut Cx) -> Result {
        std::mem::replace(&mut self.spawners, self.declared.spawners()?).close(cx.server);
        self.missions.iter().for_each(|(client, mission)| self.spawners.set_mission(*client, mission, true));
        Ok(())
    }
}

impl System for Population {
    fn install(module: &Module<Self>) -> Result {
        module.declaration("area", |this, cx, (name, table, test): (String, Value, Option<Function>)| {
            let mut area: Area = read(&table)?;
            if table.as_table().is_some_and(|table| table.raw_get("horizon").is_ok_and(|it: Value| it.is_nil())) {
                area.horizon = (cx.zone.identity.setup.view_radius + BEYOND_VIEW).clamp(area.horizon, FARTHEST);
            }
            if this.declared.areas.len() == MAX_AREAS {
                return Err(worldcast::Error::Limit("areas", MAX_AREAS).into());
            }
            this.declared.claim(cx, &name).map(|()| _ = this.declared.areas.insert(name, (area, test)))
        })?;
        module.declaration("spawner", |this, cx, (name, Plain(spawner)): (String, Plain<Spawner>)| {
            this.declared.claim(cx, &name).map(|()| _ = this.declared.spawners.insert(name, spawner))
        })?;
        module.handlers("on_spawn", |this| &mut this.declared.on_spawn)?;
        module.handlers("on_progress", |this| &mut this.declared.on_progress)?;
        module.function("signal", |this, _, name: String| Ok(this.spawners.signal(&name)?))?;
        module.function("stop", |this, _, name: String| Ok(this.spawners.stop(&name)?))?;
        module.function("black_out", |this, _, (Vector(centre), radius): (Vector, f32)| {
            if this.declared.areas.is_empty() {
                return Err("the zone has no area to black out: declare one with `population.area`".into());
            }
            let covers = this.cover(centre, radius)?;
            this.last_blackout += 1;
            this.blackouts.insert(this.last_blackout, (centre, radius, covers));
            Ok(this.last_blackout)
        })?;
        module.function("remove_blackout", |this, _, Plain(number): Plain<u64>| {
            let Some((.., covers)) = this.blackouts.remove(&number) else { return Ok(false) };
            this.areas.values_mut().zip(covers).for_each(|(area, cover)| _ = area.remove_blackout(cover));
            Ok(true)
        })?;
        module.query("census", |this, _, name: String| {
            Ok(Plain(this.area(&name)?.map(|area| area.census()).unwrap_or_default()))
        })?;
        module.query("heat_map", |this, cx, name: String| {
            let waiting = [HeatMap::UNWALKABLE; HeatMap::SIDE * HeatMap::SIDE];
            Ok(cx.zone.lua().create_buffer(this.area(&name)?.map_or(&waiting[..], |area| area.map().cells()))?)
        })?;
        module.query("is_open", |this, cx, Vector(position)| {
            let mut ground = Ground::new(cx.zone);
            let is_open =
                this.grounds().any(|(map, test)| map.is_open(position) && ground.allows(cx.server, test, position));
            ground.outcome.map(|()| is_open)
        })
    }

    fn reload(&mut self, cx: &mut Cx, fresh: Self) -> Result {
        let old = std::mem::replace(&mut self.declared, fresh.declared);
        if old.areas != self.declared.areas {
            self.open_areas(cx)?;
        }
        if old.spawners == self.declared.spawners { Ok(()) } else { self.open_spawners(cx) }
    }

    fn check(&mut self, cx: &mut Cx) -> Result {
        let Declared { areas, spawners, places, .. } = &self.declared;
        for (name, (area, _)) in areas {
            // Spreading the heat is slow, and `start` finds the same faults. A reload must find them beforehand,
            // and so must a zone that waits for its navmesh.
            let mut checked = match cx.zone.is_reloaded() || cx.has::<Navigation>() {
                true => population::Population::new(cx.server.up(), area.clone()).map(drop),
                false => Ok(()),
            };
            for (kind, cluster) in &area.clusters {
                checked = checked
                    .and(check_prefabs(cx, &cluster.spawn).map_err(|fault| fault.inside(kind).inside("clusters")));
            }
            checked.map_err(|fault| places[name].fault(fault))?;
        }
        for (name, spawner) in spawners {
            let mut checked = check_prefabs(cx, &spawner.spawn);
            if let Trigger::Mission(mission) = &spawner.on {
                checked =
                    checked.and(check_mission(cx, mission)?.map_err(|fault| fault.inside("mission").inside("on")));
            }
            for (at, wave) in spawner.waves.iter().enumerate() {
                checked = checked.and(check_prefabs(cx, &wave.spawn).map_err(|fault| fault.at(at).inside("waves")));
            }
            checked.map_err(|fault| places[name].fault(fault))?;
        }
        self.declared.spawners().map(drop)
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        self.open_areas(cx).and(self.open_spawners(cx))
    }

    fn leave(&mut self, _: &mut Cx, client: ClientId, _: &Disconnect) -> Result {
        self.missions.retain(|mission| mission.0 != client);
        Ok(())
    }

    fn heat_maps(&self) -> Vec<HeatMap> {
        self.areas.values().map(|area| area.map().clone()).collect()
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        if cx.has::<Missions>() {
            cx.with(|missions: &mut Missions, _| Ok(missions.stages.clone()))
                .map(|stages| self.follow_missions(&stages))?;
        }
        if cx.has::<Navigation>() && !self.follow_navmesh(cx)? {
            return Ok(());
        }
        let players: Vec<Entity> = cx.avatars().into_iter().map(|avatar| avatar.1).collect();
        let (zone, mut made, mut outcome) = (cx.zone, Vec::new(), Ok(()));
        let mut make = |server: &mut Server, spawn: Spawn<'_>| {
            let entity = zone.spawn_at(server, spawn.prefab, Some(spawn.position));
            let entity = entity.map_err(|error| worldcast::Error::Invalid(format!("{}: {error}", spawn.source)))?;
            made.push((entity, spawn.source.to_owned()));
            Ok(entity)
        };
        let mut ground = Ground::new(zone);
        for (name, area) in &mut self.areas {
            let walkable = |server: &mut Server, at| ground.allows(server, self.declared.areas[name].1.as_ref(), at);
            outcome = outcome.and(area.update_on_ground(cx.server, cx.now, cx.rng, &players, walkable, &mut make));
        }
        let mut spawners = std::mem::take(&mut self.spawners);
        let maps: Vec<_> = self.grounds().map(|(map, _)| map).collect();
        let walkable = |server: &mut Server, at| {
            self.grounds().all(|(map, test)| map.cell_at(at).is_none() || ground.allows(server, test, at))
        };
        outcome = outcome.and(spawners.update_on_ground(cx.server, cx.now, cx.rng, &players, (&maps, walkable), make));
        self.spawners = spawners;
        for (entity, source) in made {
            self.declared.on_spawn.iter().try_for_each(|handler| cx.defer(handler, (Handle(entity), &*source)))?;
        }
        for (name, progress) in self.spawners.progress() {
            let (word, wave) = match progress {
                Progress::Started => ("started", None),
                Progress::Wave(wave) => ("wave", Some(wave)),
                Progress::Cleared => ("cleared", None),
                _ => ("stopped", None),
            };
            self.declared.on_progress.iter().try_for_each(|handler| cx.defer(handler, (name, word, wave)))?;
        }
        ground.outcome.and(Ok(outcome?))
    }
}
