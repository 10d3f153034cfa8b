//! Spreads, spends and refills an area's heat: how much may still spawn, and where.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use worldcast::glam::{Vec2, Vec3};
use worldcast::ground::{Grid, HeatMap, Polygon, crossings, flat};
use worldcast::sim::Rng;
use worldcast::{Error, Result, Up};

use super::floors::Storeys;
use super::{Area, MAX_BLACKOUTS};
use crate::Fault;
use crate::settings::{distance, invalid, point, require};

const SIDE: usize = HeatMap::SIDE;
const FLAGS: u8 = HeatMap::UNWALKABLE | HeatMap::BLACKED_OUT;
/// Keeps a cell's heat within 32 bits.
const MAX_CELL_HEAT: f64 = 1e9;
/// A cell up to this size holds what its byte does. A larger one holds more in proportion.
pub(super) const PLAIN_CELL_AREA: f32 = 16.0;
/// The distance between the points at which a cell is asked for its floors, and the most of them along a side.
const FLOOR_SAMPLES: (f32, f32) = (4.0, 3.0);

/// A circle in which nothing spawns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Blackout(u64);

/// A rectangle of cells.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Cells {
    columns: Range<usize>,
    rows: Range<usize>,
}

impl Cells {
    /// Those that are not in `other`, in time that grows with their number.
    pub fn without(&self, other: &Self) -> impl Iterator<Item = usize> {
        self.places_without(other).map(|(column, row)| row * SIDE + column)
    }

    /// The column and the row of each that is not in `other`.
    pub fn places_without(&self, other: &Self) -> impl Iterator<Item = (usize, usize)> {
        let Range { start, end } = self.columns;
        self.rows.clone().flat_map(move |row| {
            let gap = if other.rows.contains(&row) { other.columns.clone() } else { end..end };
            (start..gap.start.min(end)).chain(gap.end.max(start)..end).map(move |column| (column, row))
        })
    }

    fn around(cell: usize, rings: usize) -> Self {
        let span = |at: usize| at.saturating_sub(rings)..(at + rings + 1).min(SIDE);
        Self { columns: span(cell % SIDE), rows: span(cell / SIDE) }
    }
}

/// An area's [`HeatMap`], with what it takes to spend and refill its heat.
#[derive(Debug, Clone)]
pub(super) struct Heat {
    map: HeatMap,
    /// The heat of each cell, of which the map shows no more than a byte's worth.
    held: Box<[u32]>,
    /// The heat that the pool refills each cell to.
    full: Box<[u32]>,
    /// On floors, the share of each cell that has any.
    coverage: Vec<f32>,
    /// How many blackouts lie over each cell.
    cover: Box<[u32]>,
    blackouts: BTreeMap<Blackout, (Vec2, f32)>,
    next_blackout: u64,
}

impl Heat {
    pub fn new(
        area: &Area,
        up: Up,
        storeys: Option<&Storeys>,
        mut walkable: impl FnMut(Vec3) -> bool,
    ) -> Result<Self, Fault> {
        let cell_size = (flat(up, area.max) - flat(up, area.min)) / SIDE as f32;
        require(cell_size.min_element() > 0.0, "max", "must be greater than `min` along both axes of the ground")?;
        let map = HeatMap {
            grid: Grid { up, corner: area.min.into(), cell_size },
            cells: vec![if area.walkable.is_empty() { 0 } else { HeatMap::UNWALKABLE }; SIDE * SIDE].into(),
            polygons: Arc::new(
                [&area.walkable, &area.blocked].map(|all| all.iter().map(|it| Polygon::new(up, it)).collect()),
            ),
            pool: area.reserve.into(),
            total: area.reserve.into(),
        };
        let mut heat = Self {
            map,
            held: vec![0; SIDE * SIDE].into(),
            full: Box::default(),
            coverage: Vec::new(),
            cover: vec![0; SIDE * SIDE].into(),
            blackouts: BTreeMap::new(),
            next_blackout: 0,
        };
        for (polygons, flag) in [(&area.walkable, 0), (&area.blocked, HeatMap::UNWALKABLE)] {
            for polygon in polygons {
                heat.spans(polygon).into_iter().for_each(|span| heat.map.cells[span].fill(flag));
            }
        }
        let floors = storeys.map(|storeys| heat.survey_floors(storeys));
        for cell in 0..SIDE * SIDE {
            let has_floor = floors.as_ref().is_none_or(|floors| floors[cell] > 0.0);
            if heat.map.cells[cell] == 0 && !(has_floor && walkable(heat.map.grid.position(cell, Vec2::splat(0.5)))) {
                heat.map.cells[cell] = HeatMap::UNWALKABLE;
            }
        }
        require(
            heat.map.cells.contains(&0),
            "walkable",
            "none of the area is walkable, by its polygons, any test of the ground, and any navmesh between its heights",
        )?;
        heat.spread(area, floors);
        Ok(heat)
    }

    /// Returns how many floors each cell has on average.
    fn survey_floors(&mut self, storeys: &Storeys) -> Vec<f32> {
        let side =
            (self.map.grid.cell_size.max_element() / FLOOR_SAMPLES.0).ceil().clamp(1.0, FLOOR_SAMPLES.1) as usize;
        let survey = |cell| {
            let shares =
                (0..side * side).map(|at| (Vec2::new((at % side) as f32, (at / side) as f32) + 0.5) / side as f32);
            let counts = shares.map(|shares| storeys.over(self.map.grid.position(cell, shares)).len());
            let (floors, covered) = counts.fold((0, 0), |sums, count| (sums.0 + count, sums.1 + count.min(1)));
            (floors as f32 / (side * side) as f32, covered as f32 / (side * side) as f32)
        };
        let floors;
        (floors, self.coverage) = (0..SIDE * SIDE).map(survey).unzip();
        floors
    }

    /// Gives each cell its share. Fractions carry over to the next cell, so that thin heat is not rounded away.
    fn spread(&mut self, area: &Area, floors: Option<Vec<f32>>) {
        let mut densities = vec![area.density; SIDE * SIDE];
        for region in &area.regions {
            self.spans(&region.polygon).into_iter().for_each(|span| densities[span].fill(region.density));
        }
        let (size, mut owed) = (self.map.grid.cell_size.as_dvec2().element_product(), 0.5);
        let room = (f64::from(HeatMap::HEAT) * (size / f64::from(PLAIN_CELL_AREA)).max(1.0)) as u32;
        for (cell, density) in densities.into_iter().enumerate() {
            if self.map.cells[cell] == 0 {
                owed += (density * size * floors.as_ref().map_or(1.0, |floors| floors[cell].into())).min(MAX_CELL_HEAT);
                let heat = owed as u32;
                owed -= f64::from(heat);
                self.set(cell, heat.min(room));
                self.map.pool += u64::from(heat - heat.min(room));
                self.map.total += u64::from(heat);
            }
        }
        self.full = self.held.clone();
    }

    fn set(&mut self, cell: usize, heat: u32) {
        self.held[cell] = heat;
        self.map.cells[cell] = self.map.cells[cell] & FLAGS | heat.min(HeatMap::HEAT.into()) as u8;
    }

    /// The runs of cells whose centres are inside a polygon.
    fn spans(&self, polygon: &[[f32; 3]]) -> Vec<Range<usize>> {
        let corners: Vec<_> =
            polygon.iter().map(|&corner| self.map.grid.in_cells(flat(self.map.grid.up, corner))).collect();
        let mut spans = Vec::new();
        for row in 0..SIDE {
            let mut edges: Vec<_> =
                crossings(&corners, row as f32 + 0.5).map(|x| row * SIDE + (x.round() as usize).min(SIDE)).collect();
            edges.sort_unstable();
            spans.extend(edges.chunks_exact(2).map(|pair| pair[0]..pair[1]));
        }
        spans
    }

    pub fn map(&self) -> &HeatMap {
        &self.map
    }

    /// The cells that a square touches.
    pub fn square(&self, centre: Vec2, half: f32) -> Cells {
        self.finer_square(centre, half, 1)
    }

    /// The squares that it touches in a grid with so many to a side of a cell.
    pub fn finer_square(&self, centre: Vec2, half: f32, per_cell: usize) -> Cells {
        let [low, high] = [centre - half, centre + half].map(|corner| self.map.grid.in_cells(corner) * per_cell as f32);
        let span = |low: f32, high: f32| {
            (low as usize).min(SIDE * per_cell)..((high.floor() + 1.0) as usize).min(SIDE * per_cell)
        };
        Cells { columns: span(low.x, high.x), rows: span(low.y, high.y) }
    }

    pub fn at(&self, cell: usize) -> u32 {
        self.held[cell]
    }

    /// The heat that a cell would have when full, if all of it had a floor.
    pub fn on_ground(&self, cell: usize) -> f64 {
        f64::from(self.full[cell]) / self.coverage.get(cell).map_or(1.0, |&share| f64::from(share).max(0.01))
    }

    pub fn on_map(&self) -> u64 {
        self.held.iter().copied().map(u64::from).sum()
    }

    /// Takes `heat` from a cell and the rings around it, nearest first, or takes nothing. It reaches as far as
    /// ground that holds twice as much when full, which suits any density.
    pub fn take(&mut self, centre: usize, heat: u32) -> bool {
        let (mut sources, mut found, mut when_full, mut inner) = (Vec::new(), 0, 0, Cells::default());
        for rings in 0..SIDE {
            if found >= heat || when_full >= 2 * heat {
                break;
            }
            let outer = Cells::around(centre, rings);
            for cell in outer.without(&inner) {
                found = self.at(cell).saturating_add(found);
                when_full = self.full[cell].saturating_add(when_full);
                sources.extend((self.at(cell) > 0).then_some(cell));
            }
            inner = outer;
        }
        let mut left = if found >= heat { heat } else { return false };
        for cell in sources {
            let taken = self.at(cell).min(left);
            self.set(cell, self.at(cell) - taken);
            left -= taken;
        }
        true
    }

    pub fn give_back(&mut self, heat: u32) {
        self.map.pool += u64::from(heat);
    }

    /// Returns a share of the pool to the open cells, in proportion to what each lacks.
    pub fn refill(&mut self, share: f64, rng: &mut Rng) {
        if self.map.pool == 0 {
            return;
        }
        let lacking: u64 = (0..SIDE * SIDE).map(|cell| u64::from(self.lack(cell))).sum();
        let given = ((self.map.pool as f64 * share).ceil() as u64).min(self.map.pool).min(lacking);
        if given == 0 {
            return;
        }
        // The carry starts and ends below `lacking`, so the parts add up to exactly `given`.
        let (mut carry, lacking) = (u128::from(rng.below(lacking)), u128::from(lacking));
        for cell in 0..SIDE * SIDE {
            carry += u128::from(self.lack(cell)) * u128::from(given);
            if carry >= lacking {
                self.set(cell, self.at(cell) + (carry / lacking) as u32);
                carry %= lacking;
            }
        }
        self.map.pool -= given;
    }

    fn lack(&self, cell: usize) -> u32 {
        if self.map.cells[cell] & FLAGS == 0 { self.full[cell] - self.held[cell] } else { 0 }
    }

    /// The cells that a circle touches.
    fn circle(&self, (centre, radius): (Vec2, f32)) -> Vec<usize> {
        let touches = |&cell: &usize| {
            let [low, high] =
                [Vec2::ZERO, Vec2::ONE].map(|shares| flat(self.map.grid.up, self.map.grid.position(cell, shares)));
            centre.max(low).min(high).distance(centre) <= radius
        };
        self.square(centre, radius).without(&Cells::default()).filter(touches).collect()
    }

    pub fn black_out(&mut self, centre: Vec3, radius: f32) -> Result<Blackout> {
        point(&centre.into()).and(distance("radius", radius)).map_err(invalid)?;
        if self.blackouts.len() == MAX_BLACKOUTS {
            return Err(Error::Limit("blackouts", MAX_BLACKOUTS));
        }
        let circle = (flat(self.map.grid.up, centre), radius);
        for cell in self.circle(circle) {
            self.map.pool += u64::from(self.at(cell));
            self.set(cell, 0);
            self.map.cells[cell] |= HeatMap::BLACKED_OUT;
            self.cover[cell] += 1;
        }
        self.next_blackout += 1;
        self.blackouts.insert(Blackout(self.next_blackout), circle);
        Ok(Blackout(self.next_blackout))
    }

    pub fn remove_blackout(&mut self, blackout: Blackout) -> bool {
        let Some(circle) = self.blackouts.remove(&blackout) else { return false };
        for cell in self.circle(circle) {
            self.cover[cell] -= 1;
            if self.cover[cell] == 0 {
                self.map.cells[cell] &= !HeatMap::BLACKED_OUT;
            }
        }
        true
    }
}
