//! The work of a bake, which runs off the tick's thread.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError, Weak};

use worldcast::glam::DVec3;

use super::grid::{Grid, Settings, TileKey};
use super::mesh::Mesh;
use super::tile::{self, Obstacle, Tile};
use crate::Level;
use crate::frame::{Frame, bounds, from_aabb};

type Tiles = BTreeMap<TileKey, Arc<Tile>>;

/// Navmeshes of one level that are kept for its next instance.
const MAX_CACHED: usize = 4;

/// A level's tiles with no obstacles, for each grid that they have been baked in. The first zone to want them bakes them,
/// and others wait for that.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Vec<(Grid, Tiles, Weak<Mesh>)>>);

/// The lowest and the highest corner of a box.
type Bounds = (DVec3, DVec3);

/// A navmesh, and why it lacks an obstacle, if it does.
pub(super) type Baked = (Arc<Mesh>, Option<String>);

/// What to bake.
pub(super) struct Job {
    pub settings: Settings,
    pub frame: Frame,
    pub level: Option<Level>,
    pub obstacles: Vec<Arc<Obstacle>>,
    /// The navmesh so far, and the boxes in which obstacles have come or gone since.
    pub earlier: Option<(Arc<Mesh>, Vec<Bounds>)>,
    /// It is gone once nobody waits for the result.
    pub wanted: Weak<()>,
}

impl Job {
    /// The grid, and the level's tiles in it. It fails if those are too many.
    pub fn plan(&self) -> Result<(Grid, BTreeSet<TileKey>), String> {
        let of_level = || self.level.iter().flat_map(Level::triangles);
        let all = of_level().chain(self.obstacles.iter().flat_map(|obstacle| obstacle.triangles()));
        let (grid, mut keys) = (Grid::new(self.settings, self.frame, all), BTreeSet::new());
        of_level()
            .filter(|it| grid.is_walkable(it))
            .try_for_each(|triangle| grid.add_tiles(bounds(triangle), &mut keys))?;
        Ok((grid, keys))
    }

    pub fn run(mut self) -> Result<Baked, String> {
        let obstacle_boxes: Vec<_> = self.obstacles.iter().map(|it| from_aabb(it.bounds)).collect();
        let (base, mut changed) = match self.earlier.take() {
            Some(earlier) => earlier,
            None => (self.bare_level()?, obstacle_boxes.clone()),
        };
        let overflow = |bounds: Bounds| base.grid.check_size(bounds).err();
        let fault = changed.iter().find_map(|bounds| overflow(*bounds).filter(|_| obstacle_boxes.contains(bounds)));
        let fault = fault.map(|cause| format!("a collider is left out, since with it {cause}"));
        changed.retain(|&bounds| overflow(bounds).is_none());
        self.obstacles.retain(|it| overflow(from_aabb(it.bounds)).is_none());
        if changed.is_empty() {
            return Ok((base, fault));
        }
        let (grid, mut keys) = (base.grid, BTreeSet::new());
        let border = f64::from(grid.border()) * grid.cell;
        changed.iter().try_for_each(|&(min, max)| grid.add_tiles((min - border, max + border), &mut keys))?;
        let mut nearby: BTreeMap<_, Vec<&Obstacle>> = keys.iter().map(|&key| (key, Vec::new())).collect();
        for obstacle in &self.obstacles {
            let (min, max) = from_aabb(obstacle.bounds);
            if let Some([first, last]) = grid.tile_range(min - border, max + border) {
                let touched = nearby.range_mut(first..=last).filter(|(key, _)| (first.1..=last.1).contains(&key.1));
                touched.for_each(|(_, list)| list.push(obstacle));
            }
        }
        let mut tiles: Tiles = base.tiles().map(|(key, tile)| (key, tile.clone())).collect();
        for (key, obstacles) in nearby {
            tiles.insert(key, self.bake_tile(&grid, key, &obstacles)?);
        }
        Ok((Arc::new(Mesh::new(grid, self.level, tiles)), fault))
    }

    fn bare_level(&self) -> Result<Arc<Mesh>, String> {
        let (grid, keys) = self.plan()?;
        let Some(level) = &self.level else { return Ok(Arc::new(Mesh::new(grid, None, []))) };
        let mut cache = level.navmeshes().0.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, tiles, mesh) = match cache.iter().position(|known| known.0 == grid) {
            Some(at) => cache.remove(at),
            None => (
                grid,
                keys.into_iter()
                    .map(|key| Ok((key, self.bake_tile(&grid, key, &[])?)))
                    .collect::<Result<_, String>>()?,
                Weak::new(),
            ),
        };
        // The level must not hold the mesh, which holds the level.
        let mesh = mesh.upgrade().unwrap_or_else(|| Arc::new(Mesh::new(grid, Some(level.clone()), tiles.clone())));
        cache.insert(0, (grid, tiles, Arc::downgrade(&mesh)));
        cache.truncate(MAX_CACHED);
        Ok(mesh)
    }

    fn bake_tile(&self, grid: &Grid, key: TileKey, obstacles: &[&Obstacle]) -> Result<Arc<Tile>, String> {
        let baked = with_core(|| match self.wanted.strong_count() {
            0 => Ok(Err("nobody waits for it".into())),
            _ => catch_unwind(AssertUnwindSafe(|| tile::bake(grid, key, self.level.as_ref(), obstacles))),
        });
        baked.unwrap_or_else(|_| Err("Recast has panicked".into())).map(Arc::new).map_err(|cause| {
            let (min, max) = tile::surroundings(grid, key);
            format!(
                "the navmesh cannot be baked around {:.0}: {cause}",
                self.frame.export(min.midpoint(max).with_y(0.0))
            )
        })
    }
}

/// Runs `job` once fewer than half of the machine's cores are baking, so that zones which open together starve no tick.
fn with_core<T>(job: impl FnOnce() -> T) -> T {
    static FREE: LazyLock<Mutex<usize>> =
        LazyLock::new(|| Mutex::new(std::thread::available_parallelism().map_or(1, NonZero::get).div_ceil(2)));
    static FREED: Condvar = Condvar::new();
    let lock = || FREE.lock().unwrap_or_else(PoisonError::into_inner);
    *FREED.wait_while(lock(), |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
    let done = job();
    *lock() += 1;
    FREED.notify_one();
    // Or else this thread would take the core again before one that waits has woken.
    std::thread::yield_now();
    done
}
