//! Runs spawners: area population, props that come back, timed events and waves, and triggered spawns.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use worldcast::glam::{Vec2, Vec3};
use worldcast::ground::{Polygon, lift};
use worldcast::sim::Rng;
use worldcast::{ClientId, Entity, Result, Server};

use super::floors::Storeys;
use super::group::{self, Placer, TRIES};
use super::{Floors, HeatMap, MAX_ENTRIES, MAX_PLACED, Spawn, Spawner, Trigger, Wave};
use crate::Fault;
use crate::settings::{Checked, after, count, invalid, require};
use crate::state::Despawns;

/// The seconds after which a group that found no open ground, or could not be made, tries again.
const RETRY: f64 = 1.0;

/// What a spawner has come to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// It was set off.
    Started,
    /// It is the turn of this wave, counted from 1.
    Wave(usize),
    /// All of it was destroyed.
    Cleared,
    /// It ended before that, and what was left has despawned.
    Stopped,
}

#[derive(Debug)]
struct Group {
    wave: usize,
    marker: usize,
    /// When it lands, unless it has.
    due: Option<Duration>,
    members: Vec<Entity>,
}

#[derive(Debug, Default)]
struct Run {
    /// The waves whose turn has come.
    waves: usize,
    next_wave: Option<Duration>,
    ends: Option<Duration>,
    groups: Vec<Group>,
    /// Whether a group may have yet to land.
    is_landing: bool,
    despawns: Despawns,
}

#[derive(Debug, Default)]
struct State {
    spawner: Spawner,
    run: Option<Run>,
    /// When its cooldown ends. It is never, for one that has had its only run.
    ready: Duration,
    /// When its timer next fires.
    timer: Option<Duration>,
    /// Whether a player was within its radius at the last tick.
    occupied: bool,
    /// Those who are on its mission.
    holders: BTreeSet<ClientId>,
    asked_to_start: bool,
    asked_to_stop: bool,
}

/// A zone's spawners, by name.
#[derive(Debug, Default)]
pub struct Spawners {
    states: BTreeMap<String, State>,
    /// The players at the last update, and where they were.
    places: Vec<(Entity, Option<Vec3>)>,
    progress: Vec<(String, Progress)>,
    floors: Option<Arc<dyn Floors>>,
}

impl Spawners {
    /// Fails if a setting is unsound, or a spawner gives a signal that none waits for.
    pub fn new(spawners: BTreeMap<String, Spawner>) -> Result<Self, Fault> {
        count("spawners", spawners.len(), 0..=MAX_ENTRIES)?;
        let (mut all, mut placed) = (Self::default(), 0);
        for (name, mut spawner) in spawners {
            spawner.check().map_err(|fault| fault.inside(&name))?;
            if spawner.waves.is_empty() {
                spawner.waves.push(Wave { spawn: std::mem::take(&mut spawner.spawn), ..Wave::default() });
            }
            placed += spawner.sites() as u64 * spawner.waves.iter().map(|wave| group::most(&wave.spawn)).sum::<u64>();
            require(
                placed <= MAX_PLACED,
                &name,
                format_args!("with it, the spawners place over {MAX_PLACED} entities"),
            )?;
            let asked_to_start = spawner.on == Trigger::Start;
            all.states.insert(name, State { spawner, asked_to_start, ..State::default() });
        }
        for (name, state) in &all.states {
            let signal = state.spawner.signal.as_ref().map_or(Ok(()), |signal| all.check_signal(signal));
            signal.map_err(|fault| fault.inside("signal").inside(name))?;
        }
        Ok(all)
    }

    /// Has groups stand on these floors from now on. A marker stands for the floor that is nearest to it in height.
    pub fn set_floors(&mut self, floors: impl Floors + 'static) {
        self.floors = Some(Arc::new(floors));
    }

    fn check_signal(&self, name: &str) -> Checked {
        let signals = self.states.values().filter_map(|state| match &state.spawner.on {
            Trigger::Signal(signal) => Some(&**signal),
            _ => None,
        });
        if signals.clone().any(|signal| signal == name) { Ok(()) } else { Err(Fault::unknown("signal", name, signals)) }
    }

    fn waiting_for(&mut self, trigger: Trigger) -> impl Iterator<Item = &mut State> {
        self.states.values_mut().filter(move |state| state.spawner.on == trigger)
    }

    /// Sets off, with the next update, the spawners that wait for this signal. Fails if there are none.
    pub fn signal(&mut self, name: &str) -> Result<()> {
        self.check_signal(name).map_err(invalid)?;
        self.waiting_for(Trigger::Signal(name.into())).for_each(|state| state.asked_to_start = true);
        Ok(())
    }

    /// Learns whether a player is on a mission. One who leaves the zone is on none.
    pub fn set_mission(&mut self, client: ClientId, mission: &str, is_on_it: bool) {
        for state in self.waiting_for(Trigger::Mission(mission.into())) {
            if is_on_it {
                state.asked_to_start |= state.holders.insert(client);
            } else {
                state.holders.remove(&client);
            }
        }
    }

    /// Stops a spawner with the next update, if it is running. Its trigger may set it off again.
    pub fn stop(&mut self, name: &str) -> Result<()> {
        let Some(state) = self.states.get_mut(name) else {
            return Err(invalid(Fault::unknown("spawner", name, self.states.keys())));
        };
        (state.asked_to_start, state.asked_to_stop) = (false, true);
        Ok(())
    }

    /// Runs before each of the server's ticks, as [`Population::update`](super::Population::update) does. Nothing lands
    /// on an unwalkable or blacked-out cell of `maps` unless a marker puts it there.
    pub fn update(
        &mut self,
        server: &mut Server,
        now: Duration,
        rng: &mut Rng,
        players: &[Entity],
        maps: &[&HeatMap],
        make: impl FnMut(&mut Server, Spawn<'_>) -> Result<Entity>,
    ) -> Result<()> {
        self.update_on_ground(server, now, rng, players, (maps, |_, _| true), make)
    }

    /// An [`update`](Self::update) in which each member's own place must also pass the game's test of the ground, which
    /// is given beside the maps.
    pub fn update_on_ground(
        &mut self,
        server: &mut Server,
        now: Duration,
        rng: &mut Rng,
        players: &[Entity],
        (maps, mut walkable): (&[&HeatMap], impl FnMut(&mut Server, Vec3) -> bool),
        mut make: impl FnMut(&mut Server, Spawn<'_>) -> Result<Entity>,
    ) -> Result<()> {
        self.progress.clear();
        let places: Vec<_> = players.iter().map(|&player| (player, server.position(player))).collect();
        let have_moved = std::mem::replace(&mut self.places, places) != self.places;
        let open = |at: Vec3| maps.iter().all(|map| map.is_open(at) || map.cell_at(at).is_none());
        let storeys = self.floors.clone().map(|floors| Storeys::new(floors, server.up(), [Vec3::ZERO; 2], false));
        let mut placer =
            Placer { server, rng, make: &mut make, walkable: &mut walkable, storeys: storeys.as_ref(), failure: None };
        let mut signals = Vec::new();
        let players = BTreeSet::from_iter(players.iter().copied());
        for (name, state) in &mut self.states {
            let mut report = |progress| self.progress.push((name.clone(), progress));
            if state.must_stop(placer.server, now) {
                state.end(placer.server, now);
                report(Progress::Stopped);
            }
            if state.is_triggered(placer.server, now, &players, have_moved) && state.run.is_none() && now >= state.ready
            {
                state.run = Some(Run { ends: state.spawner.lasts.map(|lasts| after(now, lasts)), ..Run::default() });
                report(Progress::Started);
            }
            let Some(run) = &mut state.run else { continue };
            if run.advance(&state.spawner, placer.server, now) {
                report(Progress::Wave(run.waves));
            }
            run.land(name, &state.spawner, now, &mut placer, &self.places, open);
            if run.groups.is_empty() {
                state.end(placer.server, now);
                signals.extend(state.spawner.signal.clone());
                report(Progress::Cleared);
            }
        }
        signals.iter().try_for_each(|signal| self.signal(signal)).and(placer.finish())
    }

    /// Ends them all at once, and despawns what they have placed.
    pub fn close(self, server: &mut Server) {
        self.states.into_values().for_each(|mut state| state.end(server, Duration::ZERO));
    }

    /// What happened in the last update, with each spawner's name.
    pub fn progress(&self) -> impl Iterator<Item = (&str, Progress)> {
        self.progress.iter().map(|(name, progress)| (&**name, *progress))
    }
}

impl State {
    fn must_stop(&mut self, server: &Server, now: Duration) -> bool {
        self.holders.retain(|&client| server.hello(client).is_some());
        let deserted = matches!(self.spawner.on, Trigger::Mission(_)) && self.holders.is_empty();
        let asked = std::mem::take(&mut self.asked_to_stop);
        self.run.as_ref().is_some_and(|run| asked || deserted || run.ends.is_some_and(|end| now >= end))
    }

    fn is_triggered(&mut self, server: &Server, now: Duration, players: &BTreeSet<Entity>, have_moved: bool) -> bool {
        match self.spawner.on {
            Trigger::Every(period) => {
                let timer = self.timer.get_or_insert(after(now, period));
                let fires = now >= *timer;
                if fires {
                    // It keeps its beat, but does not catch up after a stall.
                    *timer = Some(after(*timer, period)).filter(|&next| next > now).unwrap_or(after(now, period));
                }
                fires
            }
            Trigger::Radius(_) if !have_moved => false,
            Trigger::Radius(radius) => {
                let mut near = self.spawner.at.iter().flat_map(|&marker| server.within(marker, radius));
                let occupied = near.any(|entity| players.contains(&entity));
                !std::mem::replace(&mut self.occupied, occupied) && occupied
            }
            // A mission cannot be done without its spawns, so it waits out a cooldown.
            Trigger::Mission(_) if self.run.is_none() && now < self.ready => false,
            Trigger::Mission(_) => std::mem::take(&mut self.asked_to_start) && !self.holders.is_empty(),
            Trigger::Start | Trigger::Signal(_) => std::mem::take(&mut self.asked_to_start),
        }
    }

    fn end(&mut self, server: &mut Server, now: Duration) {
        self.run.take().iter().flat_map(|run| &run.groups).for_each(|group| group::remove(server, &group.members));
        self.ready = if self.spawner.once { Duration::MAX } else { after(now, self.spawner.cooldown) };
    }
}

impl Run {
    /// Notes which groups were destroyed, and returns whether a wave's turn has come.
    fn advance(&mut self, spawner: &Spawner, server: &Server, now: Duration) -> bool {
        // A group can also land with no members.
        if self.despawns.any_since_last(server) || self.is_landing {
            self.groups.retain_mut(|group| {
                if group.due.is_some() || !group::is_destroyed(server, &group.members) {
                    return true;
                }
                group.due = spawner.respawn.map(|respawn| after(now, respawn));
                group.due.is_some()
            });
            self.is_landing = self.groups.iter().any(|group| group.due.is_some());
        }
        let is_due = self.groups.is_empty() || self.next_wave.is_some_and(|time| now >= time);
        let Some(wave) = spawner.waves.get(self.waves).filter(|_| is_due) else { return false };
        let (due, markers) = (after(now, wave.delay), 0..spawner.sites());
        self.groups.extend(markers.map(|marker| Group {
            wave: self.waves,
            marker,
            due: Some(due),
            members: Vec::new(),
        }));
        self.next_wave = wave.limit.map(|limit| after(due, limit));
        (self.waves, self.is_landing) = (self.waves + 1, true);
        true
    }

    fn land(
        &mut self,
        name: &str,
        spawner: &Spawner,
        now: Duration,
        placer: &mut Placer,
        players: &[(Entity, Option<Vec3>)],
        open: impl Fn(Vec3) -> bool,
    ) {
        let groups = if self.is_landing { &mut self.groups[..] } else { &mut [] };
        for group in groups.iter_mut().filter(|group| group.due.is_some_and(|due| due <= now)) {
            let on_floor =
                |marker| placer.storeys.and_then(|it| Some(it.exactly(&it.nearest(marker)?))).unwrap_or(marker);
            let marker = spawner.at.get(group.marker).map(|&marker| on_floor(Vec3::from(marker)));
            let Some(centre) = marker.or_else(|| scatter(&spawner.area, placer, players, &open)) else {
                group.due = Some(after(now, RETRY));
                continue;
            };
            group.members = placer.place(name, &spawner.waves[group.wave].spawn, (centre, spawner.spread, true), &open);
            // A group that the game could not make was not destroyed, and must not count as cleared.
            group.due = (group.members.is_empty() && placer.failure.is_some()).then(|| after(now, RETRY));
        }
    }
}

/// A random open place in a polygon.
fn scatter(
    polygon: &[[f32; 3]],
    placer: &mut Placer,
    players: &[(Entity, Option<Vec3>)],
    open: impl Fn(Vec3) -> bool,
) -> Option<Vec3> {
    let up = placer.server.up();
    let (outline, players) = (Polygon::new(up, polygon), Vec::from_iter(players.iter().filter_map(|player| player.1)));
    (0..TRIES).find_map(|_| {
        let point =
            outline.min + (outline.max - outline.min) * Vec2::new(placer.rng.unit() as f32, placer.rng.unit() as f32);
        let place = Some(lift(up, point, polygon[0])).filter(|_| outline.contains(point))?;
        let place = placer.storeys.map_or(Some(place), |it| it.pick(&it.over(place), &players, placer.rng))?;
        placer.can_stand(place, &open).then_some(place)
    })
}
