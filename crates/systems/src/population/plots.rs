//! The finer grid that players' surroundings are checked in, where an area's own cells are too large for that.
//!
//! A cell of a large area holds many clusters, so its heat no longer says whether one spot is taken. Instead, some plots
//! are sites, in proportion to the density, and a site has one cluster at a time, however many players come.

use rustc_hash::FxHashSet;
use worldcast::glam::Vec2;
use worldcast::sim::Rng;

use super::heat::{Cells, Heat, PLAIN_CELL_AREA};
use super::{Area, HeatMap};

const MAX_PLOTS_PER_CELL: f32 = 4096.0;

/// A plot's column and row.
pub(super) type Plot = (usize, usize);

#[derive(Debug)]
pub(super) struct Plots {
    /// Along a side of a cell.
    per_cell: usize,
    /// Decides which are sites. It is drawn when it is first needed.
    salt: Option<u64>,
    pub taken: FxHashSet<Plot>,
}

impl Plots {
    /// There are none where the cells will do.
    pub fn new(area: &Area, heat: &Heat, mean_heat: f64) -> Option<Self> {
        let (size, most) =
            (heat.map().grid.cell_size, (0..HeatMap::SIDE.pow(2)).map(|cell| heat.on_ground(cell)).fold(0.0, f64::max));
        let is_needed = size.element_product() > PLAIN_CELL_AREA
            && (most > HeatMap::HEAT.into() || size.max_element() > area.horizon / 2.0);
        let per_cell = (4.0 * size.max_element() / area.horizon).max((2.0 * most / mean_heat).sqrt() as f32);
        let per_cell = per_cell.min(size.max_element() / 2.0).ceil().min(MAX_PLOTS_PER_CELL) as usize;
        is_needed.then(|| Self { per_cell, salt: None, taken: FxHashSet::default() })
    }

    /// The plots that a square touches.
    pub fn square(&self, heat: &Heat, centre: Vec2, half: f32) -> Cells {
        heat.finer_square(centre, half, self.per_cell)
    }

    /// The cell that a plot is in, and where in that a point of the plot is.
    pub fn in_cell(&self, (column, row): Plot, shares: Vec2) -> (usize, Vec2) {
        let within = Vec2::new((column % self.per_cell) as f32, (row % self.per_cell) as f32);
        (row / self.per_cell * HeatMap::SIDE + column / self.per_cell, (within + shares) / self.per_cell as f32)
    }

    /// If the plot is a site with no cluster, the numbers that say where in it that stands.
    pub fn free_site(&mut self, plot: Plot, heat: &Heat, mean_heat: f64, rng: &mut Rng) -> Option<Rng> {
        let mut luck = Rng::new(
            Rng::new(*self.salt.get_or_insert_with(|| rng.next()) ^ ((plot.0 as u64) << 32 | plot.1 as u64)).next(),
        );
        let chance = heat.on_ground(self.in_cell(plot, Vec2::ZERO).0) / self.per_cell.pow(2) as f64 / mean_heat;
        (luck.chance(chance) && !self.taken.contains(&plot)).then_some(luck)
    }
}
