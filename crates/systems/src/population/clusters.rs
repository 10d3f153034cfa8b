//! Turns heat into clusters around players, and clusters back into heat.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use worldcast::glam::{Vec2, Vec3};
use worldcast::ground::flat;
use worldcast::sim::Rng;
use worldcast::{Entity, Result, Server, Up};

use super::floors::Storeys;
use super::group::{self, Placer, TRIES};
use super::heat::Heat;
use super::plots::{Plot, Plots};
use super::traveller::Traveller;
use super::{Area, Blackout, Cluster, Floors, HeatMap, MAX_CLUSTERS, MAX_PLACED, Spawn};
use crate::Fault;
use crate::settings::{after, pick};
use crate::state::Despawns;

/// A cluster that holds heat.
#[derive(Debug)]
struct Site {
    kind: usize,
    centre: Vec3,
    plot: Option<Plot>,
    /// When it lands, and after that when it is next looked at.
    due: Duration,
    members: Vec<Entity>,
    blackout: Option<Blackout>,
}

/// Where a cluster has been drawn to spawn.
enum Spot {
    Cell(usize),
    /// With the site's own random numbers.
    Site(Plot, Rng),
}

/// A population's figures.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Census {
    /// Clusters that are alive.
    pub clusters: usize,
    /// Clusters that have taken their heat and will land.
    pub landing: usize,
    /// The heat that both hold.
    pub held: u64,
    /// The heat on the map.
    pub on_map: u64,
    /// The heat in the pool.
    pub pool: u64,
    /// Clusters that were wholly destroyed so far.
    pub destroyed: u64,
}

/// Keeps the surroundings of players in one [`Area`] populated.
#[derive(Debug)]
pub struct Population {
    area: Area,
    up: Up,
    kinds: Vec<(String, Cluster)>,
    /// What a cluster takes on average.
    mean_heat: f64,
    heat: Heat,
    plots: Option<Plots>,
    storeys: Option<Storeys>,
    travellers: BTreeMap<Entity, Traveller>,
    landing: VecDeque<Site>,
    /// In the order in which they are next looked at.
    alive: VecDeque<Site>,
    despawns: Despawns,
    /// The most entities that the clusters in `landing` and `alive` can have.
    placed: u64,
    destroyed: u64,
    last_tick: Duration,
    next_refill: Duration,
}

impl Population {
    /// Spreads an area's heat over the ground that its polygons leave walkable. `up` is the [server's](Server::up).
    /// Fails if a setting is unsound.
    pub fn new(up: Up, area: Area) -> Result<Self, Fault> {
        Self::with_ground(up, area, |_| true)
    }

    /// Spreads an area's heat over the cells whose centres pass the game's own test, as well as its polygons.
    /// Give that test to [`update_on_ground`](Self::update_on_ground) too.
    pub fn with_ground(up: Up, area: Area, walkable: impl FnMut(Vec3) -> bool) -> Result<Self, Fault> {
        Self::spread(up, area, None, walkable)
    }

    /// Spreads an area's heat over the floors of a navmesh, as [`with_ground`](Self::with_ground) does over flat ground.
    /// Each floor has the area's density, and each member stands on one.
    pub fn on_floors(
        up: Up,
        area: Area,
        floors: impl Floors + 'static,
        walkable: impl FnMut(Vec3) -> bool,
    ) -> Result<Self, Fault> {
        let storeys = Storeys::new(Arc::new(floors), up, [area.min, area.max].map(Vec3::from), area.reachable);
        Self::spread(up, area, Some(storeys), walkable)
    }

    /// Gives a population that is [on floors](Self::on_floors) a newer navmesh, so that nothing lands in an obstacle that
    /// has come since. The heat stays as it is spread.
    pub fn set_floors(&mut self, floors: impl Floors + 'static) {
        if let Some(storeys) = &mut self.storeys {
            storeys.floors = Arc::new(floors);
        }
    }

    fn spread(
        up: Up,
        mut area: Area,
        storeys: Option<Storeys>,
        walkable: impl FnMut(Vec3) -> bool,
    ) -> Result<Self, Fault> {
        area.check()?;
        let kinds: Vec<_> = std::mem::take(&mut area.clusters).into_iter().collect();
        let sum = |of: fn(&Cluster) -> f64| kinds.iter().map(|kind| of(&kind.1)).sum::<f64>();
        let mean_heat = sum(|kind| kind.weight * f64::from(kind.heat)) / sum(|kind| kind.weight);
        let heat = Heat::new(&area, up, storeys.as_ref(), walkable)?;
        Ok(Self {
            plots: Plots::new(&area, &heat, mean_heat),
            mean_heat,
            heat,
            storeys,
            up,
            area,
            kinds,
            travellers: BTreeMap::new(),
            landing: VecDeque::new(),
            alive: VecDeque::new(),
            despawns: Despawns::default(),
            placed: 0,
            destroyed: 0,
            last_tick: Duration::ZERO,
            next_refill: Duration::ZERO,
        })
    }

    /// Runs before each of the server's ticks. `players` are the entities to populate the surroundings of, and
    /// `make` spawns one member of a cluster. If that fails the update still runs, and returns the first error.
    pub fn update(
        &mut self,
        server: &mut Server,
        now: Duration,
        rng: &mut Rng,
        players: &[Entity],
        make: impl FnMut(&mut Server, Spawn<'_>) -> Result<Entity>,
    ) -> Result<()> {
        self.update_on_ground(server, now, rng, players, |_, _| true, make)
    }

    /// An [`update`](Self::update) in which each member's own place must pass the game's test of the ground. Use it
    /// for a population that was made [`with_ground`](Self::with_ground), whose test saw only the centres of cells.
    pub fn update_on_ground(
        &mut self,
        server: &mut Server,
        now: Duration,
        rng: &mut Rng,
        players: &[Entity],
        mut walkable: impl FnMut(&mut Server, Vec3) -> bool,
        mut make: impl FnMut(&mut Server, Spawn<'_>) -> Result<Entity>,
    ) -> Result<()> {
        let now = now.max(self.last_tick);
        self.retire(server, now);
        if now >= self.next_refill {
            self.heat.refill(self.area.refill_share, rng);
            self.next_refill = after(now, self.area.refill_every);
        }
        for (spot, player) in self.survey(server, now, rng, players) {
            self.plan(spot, player, now, rng);
        }
        let storeys = self.storeys.clone();
        let mut placer =
            Placer { server, rng, make: &mut make, walkable: &mut walkable, storeys: storeys.as_ref(), failure: None };
        while let Some(site) = self.landing.pop_front_if(|site| site.due <= now) {
            self.land(site, now, &mut placer);
        }
        self.last_tick = now;
        placer.finish()
    }

    /// Slides the players' boxes, and draws the spots that spawn from the ground that is new to each. Returns them with
    /// the position of that player.
    fn survey(&mut self, server: &Server, now: Duration, rng: &mut Rng, players: &[Entity]) -> Vec<(Spot, Vec3)> {
        let (elapsed, mut drawn) = ((now - self.last_tick).as_secs_f32(), Vec::new());
        let mut earlier = std::mem::take(&mut self.travellers);
        for &player in players {
            let Some(position) = server.position(player) else { continue };
            let traveller =
                self.travellers.entry(player).or_insert_with(|| earlier.remove(&player).unwrap_or_default());
            let Some(centre) = traveller.follow(flat(self.up, position), elapsed, &self.area) else { continue };
            if let Some(plots) = &mut self.plots {
                let horizon = plots.square(&self.heat, centre, self.area.horizon);
                let site =
                    |plot| Some((Spot::Site(plot, plots.free_site(plot, &self.heat, self.mean_heat, rng)?), position));
                drawn.extend(horizon.places_without(&traveller.checked).filter_map(site));
                traveller.checked = horizon;
            } else {
                let horizon = self.heat.square(centre, self.area.horizon);
                let spawns = |&cell: &usize| rng.chance(f64::from(self.heat.at(cell)) / self.mean_heat);
                drawn.extend(
                    horizon.without(&traveller.checked).filter(spawns).map(|cell| (Spot::Cell(cell), position)),
                );
                traveller.checked = horizon;
            }
        }
        drawn
    }

    /// A cell, and a place in it for a cluster's centre.
    fn find_centre(&self, spot: Spot, player: Vec3, rng: &mut Rng) -> Option<(usize, Vec3)> {
        let shares = |rng: &mut Rng| Vec2::new(rng.unit() as f32, rng.unit() as f32);
        let (grid, storeys) = (&self.map().grid, self.storeys.as_ref());
        match (spot, &self.plots) {
            (Spot::Site(plot, mut luck), Some(plots)) if !plots.taken.contains(&plot) => {
                let (cell, shares) = plots.in_cell(plot, shares(&mut luck));
                let point = grid.position(cell, shares);
                Some((cell, storeys.map_or(Some(point), |it| it.pick(&it.over(point), &[player], &mut luck))?))
            }
            (Spot::Site(..), _) => None,
            (Spot::Cell(cell), _) => {
                let Some(storeys) = storeys else { return Some((cell, grid.position(cell, shares(rng)))) };
                let floors =
                    (0..TRIES).map(|_| storeys.over(grid.position(cell, shares(rng)))).find(|it| !it.is_empty())?;
                Some((cell, storeys.pick(&floors, &[player], rng)?))
            }
        }
    }

    fn plan(&mut self, spot: Spot, player: Vec3, now: Duration, rng: &mut Rng) {
        let Some(kind) = pick(rng, self.kinds.iter().map(|kind| kind.1.weight).enumerate()) else { return };
        let plot = if let Spot::Site(plot, _) = spot { Some(plot) } else { None };
        let Some((cell, centre)) = self.find_centre(spot, player, rng) else { return };
        let site = Site { kind, centre, plot, due: after(now, self.area.delay), members: Vec::new(), blackout: None };
        let placed = self.placed + group::most(&self.kinds[kind].1.spawn);
        let has_room = self.landing.len() + self.alive.len() < MAX_CLUSTERS && placed <= MAX_PLACED;
        if has_room && self.is_clear(&site) && self.heat.take(cell, self.kinds[kind].1.heat) {
            self.placed = placed;
            self.plots.iter_mut().for_each(|plots| plots.taken.extend(plot));
            self.landing.push_back(site);
        }
    }

    fn is_clear(&self, site: &Site) -> bool {
        let (point, distance) = (flat(self.up, site.centre), self.area.clearance + self.kinds[site.kind].1.spread);
        self.heat.map().is_open(site.centre)
            && !self.travellers.values().any(|player| player.passes(point, distance, &self.area))
    }

    fn land(&mut self, mut site: Site, now: Duration, placer: &mut Placer) {
        let (name, kind) = &self.kinds[site.kind];
        // A player may have turned this way since, or a blackout come.
        if self.is_clear(&site) {
            site.members =
                placer.place(name, &kind.spawn, (site.centre, kind.spread, false), |at| self.heat.map().is_open(at));
        }
        if site.members.is_empty() {
            return self.give_back(site);
        }
        match kind.blackout.map(|radius| self.heat.black_out(site.centre, radius)).transpose() {
            Ok(blackout) => site.blackout = blackout,
            Err(error) => _ = placer.failure.get_or_insert(error),
        }
        self.alive.push_back(Site { due: after(now, self.area.abandon), ..site });
    }

    /// Takes back the heat of clusters that were destroyed, or that players have left behind.
    fn retire(&mut self, server: &mut Server, now: Duration) {
        if self.despawns.any_since_last(server) {
            let mut alive = Vec::from(std::mem::take(&mut self.alive));
            for site in alive.extract_if(.., |site| group::is_destroyed(server, &site.members)) {
                self.destroyed += 1;
                self.give_back(site);
            }
            self.alive = alive.into();
        }
        for _ in 0..self.alive.len() {
            let Some(site) = self.alive.pop_front_if(|site| site.due <= now) else { break };
            let is_near = |at| self.travellers.values().any(|player| player.is_near(flat(self.up, at), &self.area));
            if is_near(site.centre) || site.members.iter().filter_map(|&member| server.position(member)).any(is_near) {
                self.alive.push_back(Site { due: after(now, self.area.abandon), ..site });
            } else {
                group::remove(server, &site.members);
                self.give_back(site);
            }
        }
    }

    fn give_back(&mut self, site: Site) {
        site.blackout.map(|blackout| self.heat.remove_blackout(blackout));
        self.plots.as_mut().zip(site.plot).map(|(plots, plot)| plots.taken.remove(&plot));
        self.placed -= group::most(&self.kinds[site.kind].1.spawn);
        self.heat.give_back(self.kinds[site.kind].1.heat);
    }

    /// Moves the heat in a circle to the pool, and bars spawns there. Clusters that have landed stay.
    pub fn black_out(&mut self, centre: Vec3, radius: f32) -> Result<Blackout> {
        self.heat.black_out(centre, radius)
    }

    /// Ends a blackout, and returns whether it was there. The pool refills its ground.
    pub fn remove_blackout(&mut self, blackout: Blackout) -> bool {
        self.heat.remove_blackout(blackout)
    }

    /// Ends it, and despawns its clusters.
    pub fn close(self, server: &mut Server) {
        self.alive.iter().for_each(|site| group::remove(server, &site.members));
    }

    /// The heat map.
    pub fn map(&self) -> &HeatMap {
        self.heat.map()
    }

    /// Counts clusters and heat.
    pub fn census(&self) -> Census {
        Census {
            clusters: self.alive.len(),
            landing: self.landing.len(),
            held: self.alive.iter().chain(&self.landing).map(|site| u64::from(self.kinds[site.kind].1.heat)).sum(),
            on_map: self.heat.on_map(),
            pool: self.map().pool(),
            destroyed: self.destroyed,
        }
    }
}
