//! The heat map of a populated area, as games and inspectors read it. `worldcast-systems` writes it.

use std::sync::Arc;

use glam::{Vec2, Vec3};

use super::{Polygon, flat, lift};
use crate::Up;

const SIDE: usize = HeatMap::SIDE;
const FLAGS: u8 = HeatMap::UNWALKABLE | HeatMap::BLACKED_OUT;

/// One byte for each of an area's 256 × 256 cells: its heat, and two flags.
///
/// All heat is on the map, in the [pool](Self::pool), or held by a cluster. Their sum never changes.
#[derive(Debug, Clone)]
pub struct HeatMap {
    #[doc(hidden)]
    pub grid: Grid,
    #[doc(hidden)]
    pub cells: Box<[u8]>,
    /// The area's walkable polygons and its blocked ones.
    #[doc(hidden)]
    pub polygons: Arc<[Vec<Polygon>; 2]>,
    #[doc(hidden)]
    pub pool: u64,
    #[doc(hidden)]
    pub total: u64,
}

impl HeatMap {
    /// Cells along each side.
    pub const SIDE: usize = 256;
    /// The bits of a cell that hold its heat. A cell of over 16 square units can have more than they show.
    pub const HEAT: u8 = 0x3F;
    /// The flag of a cell under a blackout.
    pub const BLACKED_OUT: u8 = 0x40;
    /// The flag of a cell whose centre is not walkable.
    pub const UNWALKABLE: u8 = 0x80;

    /// Every cell, row by row from the area's `min` corner. A row runs along X.
    pub fn cells(&self) -> &[u8] {
        &self.cells
    }

    /// The area's two corners.
    pub fn bounds(&self) -> [Vec3; 2] {
        [self.grid.corner, self.grid.position(0, Vec2::splat(SIDE as f32))]
    }

    /// The cell under a position, unless that is outside the area.
    pub fn cell_at(&self, position: Vec3) -> Option<u8> {
        let at = self.grid.in_cells(flat(self.grid.up, position));
        let inside = at.cmpge(Vec2::ZERO).all() && at.cmplt(Vec2::splat(SIDE as f32)).all();
        inside.then(|| self.cells[at.y as usize * SIDE + at.x as usize])
    }

    /// Whether a position is in the area, walkable, and under no blackout.
    pub fn is_open(&self, position: Vec3) -> bool {
        let ([walkable, blocked], point) = (&*self.polygons, flat(self.grid.up, position));
        let covers = |polygons: &[Polygon]| polygons.iter().any(|polygon| polygon.contains(point));
        let is_walkable = || (walkable.is_empty() || covers(walkable)) && !covers(blocked);
        self.cell_at(position).is_some_and(|cell| cell & FLAGS == 0) && is_walkable()
    }

    /// The heat that waits to return to the map.
    pub fn pool(&self) -> u64 {
        self.pool
    }

    /// The heat that the area was given.
    pub fn total(&self) -> u64 {
        self.total
    }
}

/// Where the cells of a [`HeatMap`] lie in the world.
#[derive(Debug, Clone)]
pub struct Grid {
    pub up: Up,
    pub corner: Vec3,
    pub cell_size: Vec2,
}

impl Grid {
    /// How many cells a point on the ground is from the corner, along each axis.
    #[inline]
    pub fn in_cells(&self, point: Vec2) -> Vec2 {
        (point - flat(self.up, self.corner)) / self.cell_size
    }

    /// A place in a cell, by its shares of the cell's sides.
    #[inline]
    pub fn position(&self, cell: usize, shares: Vec2) -> Vec3 {
        let at = Vec2::new((cell % SIDE) as f32, (cell / SIDE) as f32) + shares;
        lift(self.up, flat(self.up, self.corner) + at * self.cell_size, self.corner)
    }
}
