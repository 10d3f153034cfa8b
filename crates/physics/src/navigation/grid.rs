//! Whom a navmesh is for, and the cells and tiles that it is baked in.

use std::collections::BTreeSet;

use serde::Deserialize;
use worldcast::glam::{DVec2, DVec3, Vec3Swizzles};
use worldcast_systems::Fault;

use crate::frame::{Frame, bounds};
use crate::limits::{MAX_COORDINATE, MAX_TILES};

/// Cells along a side of a tile. A changed obstacle has whole tiles baked again, and a path crosses their borders.
pub(super) const TILE_CELLS: u16 = 96;
/// Unless the settings say otherwise, cells grow until the ground has no more than this many.
const USUAL_CELLS: f64 = 4e6;

/// Whom a navmesh is for. One serves all of a zone's agents, so give it the largest that must get everywhere.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// How far paths keep from walls. The default is 0.4.
    pub radius: f64,
    /// The least headroom. The default is 1.8.
    pub height: f64,
    /// The highest step. The default is 0.55.
    pub step: f64,
    /// The steepest slope, in degrees. The default is 45.
    pub slope: f64,
    /// The side of the cells in which the level is sampled. By default it is half the `radius`, or more on a large level.
    pub cell_size: Option<f64>,
    /// The lowest and the highest corner of the part of the level to bake. By default that is all of it.
    pub bounds: Option<[[f64; 3]; 2]>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { radius: 0.4, height: 1.8, step: 0.55, slope: 45.0, cell_size: None, bounds: None }
    }
}

impl Settings {
    /// Fails with the first setting that is out of its range.
    pub fn check(&self) -> Result<(), Fault> {
        let ranges = [
            ("radius", self.radius, 0.05, 20.0),
            ("height", self.height, 0.1, 100.0),
            ("step", self.step, 0.0, self.height),
            ("slope", self.slope, 1.0, 80.0),
            ("cell_size", self.cell_size.unwrap_or(self.radius), self.radius / 16.0, 100.0),
        ];
        if let Some((name, value, least, most)) = ranges.into_iter().find(|it| !(it.2..=it.3).contains(&it.1)) {
            return Err(Fault::new(format!("must be from {least} to {most}, not {value}")).inside(name));
        }
        match self.bounds.map(|corners| corners.map(DVec3::from)) {
            Some([min, max]) if !min.cmplt(max).all() => {
                Err(Fault::new("the first corner must be below the second on every axis").inside("bounds"))
            }
            _ => Ok(()),
        }
    }
}

/// A tile's column and row.
pub(super) type TileKey = (i32, i32);

/// With y up.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Grid {
    pub settings: Settings,
    pub cell: f64,
    pub min: DVec3,
    pub max: DVec3,
    /// The height of the normal of the steepest ground.
    flattest: f64,
}

impl Grid {
    /// The grid for a level with these triangles.
    pub fn new(settings: Settings, frame: Frame, triangles: impl Iterator<Item = [DVec3; 3]>) -> Self {
        let everywhere = DVec3::splat(MAX_COORDINATE);
        let (min, max) = settings
            .bounds
            .map_or((-everywhere, everywhere), |it| bounds(it.map(|corner| frame.import(corner.into()))));
        let (min, max) = (min.max(-everywhere), max.min(everywhere));
        let grid = Self {
            settings,
            cell: settings.radius / 2.0,
            min,
            max,
            flattest: settings.slope.to_radians().cos() - 1e-6,
        };
        let cell = settings.cell_size.unwrap_or_else(|| {
            let (mut area, mut low, mut high) = (0.0, DVec3::MAX, DVec3::MIN);
            for [a, b, c] in triangles.filter(|triangle| grid.is_walkable(triangle)) {
                area += (b - a).cross(c - a).y.abs() / 2.0;
                (low, high) = (low.min(a.min(b).min(c)), high.max(a.max(b).max(c)));
            }
            let area = (high.min(max) - low.max(min)).xz().max(DVec2::ZERO).element_product().min(area);
            // It grows in steps, so that instances whose colliders differ a little share a navmesh.
            std::iter::successors(Some(grid.cell), |cell| Some(cell * 1.25))
                .find(|cell| area <= USUAL_CELLS * cell * cell)
                .unwrap_or(grid.cell)
        });
        Self { cell, ..grid }
    }

    /// Either side will do, as it does for a character.
    pub fn is_walkable(&self, [a, b, c]: &[DVec3; 3]) -> bool {
        let normal = (b - a).cross(c - a);
        normal.y.abs() > self.flattest * normal.length()
    }

    pub fn cell_height(&self) -> f64 {
        (self.cell / 4.0).min(self.settings.height / 8.0)
    }

    /// The most that the ground may rise from one cell to the next.
    pub fn climb(&self) -> f64 {
        self.settings.step.max(self.rise())
    }

    /// What the steepest slope rises by in a cell.
    pub fn rise(&self) -> f64 {
        self.cell * self.settings.slope.to_radians().tan()
    }

    /// The cells that are taken off every edge.
    pub fn erosion(&self) -> u16 {
        (self.settings.radius / self.cell - 1e-6).ceil() as u16
    }

    /// The cells around a tile that bear on it.
    pub fn border(&self) -> u16 {
        self.erosion() + 3
    }

    pub fn tile_side(&self) -> f64 {
        f64::from(TILE_CELLS) * self.cell
    }

    pub fn tile_at(&self, point: DVec3) -> TileKey {
        (point.xz() / self.tile_side()).floor().as_ivec2().into()
    }

    /// The first and the last tile that a box touches, unless it is out of bounds.
    pub fn tile_range(&self, min: DVec3, max: DVec3) -> Option<[TileKey; 2]> {
        let (min, max) = (min.max(self.min), max.min(self.max));
        min.cmple(max).all().then(|| [self.tile_at(min), self.tile_at(max)])
    }

    /// Adds the tiles that a box touches, unless they are too many.
    pub fn add_tiles(&self, (min, max): (DVec3, DVec3), tiles: &mut BTreeSet<TileKey>) -> Result<(), String> {
        let Some([first, last]) = self.tile_range(min, max) else { return Ok(()) };
        for key in (first.0..=last.0).flat_map(|column| (first.1..=last.1).map(move |row| (column, row))) {
            if tiles.insert(key) && tiles.len() > MAX_TILES {
                return Err(self.too_many_tiles());
            }
        }
        Ok(())
    }

    /// Fails if one box alone has too many tiles.
    pub fn check_size(&self, (min, max): (DVec3, DVec3)) -> Result<(), String> {
        let count = |[first, last]: [TileKey; 2]| f64::from(last.0 - first.0 + 3) * f64::from(last.1 - first.1 + 3);
        if self.tile_range(min, max).map_or(0.0, count) > MAX_TILES as f64 {
            Err(self.too_many_tiles())
        } else {
            Ok(())
        }
    }

    fn too_many_tiles(&self) -> String {
        let side = self.tile_side();
        format!(
            "the navmesh would have over {MAX_TILES} tiles of {side:.1} × {side:.1}: raise its `cell_size`, or set its `bounds`"
        )
    }
}
