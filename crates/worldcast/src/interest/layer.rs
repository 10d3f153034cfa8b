//! One sparse grid of cells, for entities that are seen from about the same range.

use rustc_hash::FxHashMap;

use super::watch::{Point, Watch, WatchId};

/// A viewpoint that covers more cells than this is told of every move instead.
const MAX_WATCHED_CELLS: u64 = 1024;

/// From how far a layer's entities are seen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// They are filed only for the game's queries.
    Unseen,
    Radius,
    UpTo(f32),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Entry {
    pub at: Point,
    pub entity: u32,
    /// Its own range, in a layer that reaches [`Reach::UpTo`] some range.
    pub range: f32,
}

#[derive(Default)]
pub(super) struct Cell {
    pub entries: Vec<Entry>,
    pub watches: Vec<WatchId>,
    pub crowded: bool,
}

/// A cell becomes crowded with this many entities in it and this many viewpoints in reach of it. It stays so until
/// either falls below half.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Crowd {
    pub entities: usize,
    pub viewpoints: usize,
    /// How much of a view such cells must hold for its client to subscribe to them.
    pub share: f32,
}

pub(crate) type CellKey = (i32, i32);

/// The cells from one corner to the other, both included.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Rect(CellKey, CellKey);

impl Rect {
    fn area(self) -> u64 {
        let side = |low: i32, high: i32| u64::from(high.abs_diff(low)) + 1;
        side(self.0.0, self.1.0).saturating_mul(side(self.0.1, self.1.1))
    }

    pub fn contains(self, (x, y): CellKey) -> bool {
        (self.0.0..=self.1.0).contains(&x) && (self.0.1..=self.1.1).contains(&y)
    }

    fn keys(self) -> impl Iterator<Item = CellKey> {
        (self.0.1..=self.1.1).flat_map(move |y| (self.0.0..=self.1.0).map(move |x| (x, y)))
    }
}

pub(super) struct Layer {
    pub reach: Reach,
    size: f32,
    pub cells: FxHashMap<CellKey, Cell>,
    /// Absent in a layer whose cells are never shared.
    crowd: Option<Crowd>,
    /// The cells that have become crowded, or have stopped being so.
    pub recounted: Vec<CellKey>,
    /// Viewpoints too wide to be listed in each of their cells.
    wide: Vec<WatchId>,
}

impl Layer {
    pub fn new(reach: Reach, size: f32, crowd: Option<Crowd>) -> Self {
        Self { reach, size, cells: FxHashMap::default(), crowd, recounted: Vec::new(), wide: Vec::new() }
    }

    #[inline]
    pub fn key(&self, at: Point) -> CellKey {
        let line = |value: f32| {
            let exact = value / self.size;
            (exact as i32).saturating_sub((exact as i32 as f32 > exact).into())
        };
        (line(at[0]), line(at[1]))
    }

    pub fn around(&self, at: Point, reach: f32) -> Rect {
        // The excess covers rounding.
        let reach = reach * 1.0001;
        Rect(self.key([at[0] - reach, at[1] - reach, 0.0]), self.key([at[0] + reach, at[1] + reach, 0.0]))
    }

    /// The cells that `watch` can see into, if the layer is seen at all.
    pub fn seen_by(&self, watch: &Watch) -> Option<Rect> {
        let range = match self.reach {
            Reach::Unseen => return None,
            Reach::Radius => None,
            Reach::UpTo(range) => Some(range),
        };
        Some(self.around(watch.at, watch.limits(range).1))
    }

    #[inline]
    pub fn range_of(&self, range: f32) -> Option<f32> {
        (self.reach != Reach::Radius).then_some(range)
    }

    /// Takes no longer than the smaller of `rect` and the layer.
    pub fn cells_in(&self, rect: Rect) -> impl Iterator<Item = (CellKey, &Cell)> {
        self.cells_where(rect, |_| true)
    }

    /// The cells in `rect` that pass `test`.
    pub fn cells_where(
        &self,
        rect: Rect,
        test: impl Fn(CellKey) -> bool + Copy,
    ) -> impl Iterator<Item = (CellKey, &Cell)> {
        let small = rect.area() <= 2 * self.cells.len() as u64;
        let keys = rect.keys().filter(move |&key| test(key));
        let looked_up = small.then(|| keys.filter_map(|key| Some((key, self.cells.get(&key)?))));
        let all = (!small).then(|| self.cells.iter().map(|(&key, cell)| (key, cell)));
        let found = all.into_iter().flatten().filter(move |cell| rect.contains(cell.0) && test(cell.0));
        looked_up.into_iter().flatten().chain(found)
    }

    /// The least and the greatest distance from a viewpoint to a point of the cell, along the ground. They err on
    /// the wide side, to cover rounding.
    pub fn distances(&self, (x, y): CellKey, watch: &Watch) -> (f32, f32) {
        // Further out, rounding may file a point in the next cell.
        if x.unsigned_abs().max(y.unsigned_abs()) > 1 << 12 {
            return (0.0, f32::INFINITY);
        }
        let [across, along] =
            [(x, 0), (y, 1)].map(|(line, axis)| ((line as f32 + 0.5) * self.size - watch.at[axis]).abs());
        let distance = |half: f32| ((across + half).max(0.0).powi(2) + (along + half).max(0.0).powi(2)).sqrt();
        (distance(-0.51 * self.size) * 0.999, distance(0.51 * self.size) * 1.001)
    }

    /// Whether the whole cell is within the radius of both viewpoints, or beyond that of both.
    pub fn is_clear_of(&self, key: CellKey, watches: [&Watch; 2]) -> bool {
        let sides = watches.map(|watch| {
            let ((enter, leave), (near, far)) = (watch.limits(None), self.distances(key, watch));
            (watch.height == 0.0 && far < enter, near > leave)
        });
        sides.iter().all(|side| side.0) || sides.iter().all(|side| side.1)
    }

    /// The viewpoints that may see something in the cell.
    pub fn watches(&self, key: CellKey) -> impl Iterator<Item = WatchId> {
        self.cells.get(&key).into_iter().flat_map(|cell| &cell.watches).chain(&self.wide).copied()
    }

    /// Moves a viewpoint from one set of cells to another.
    pub fn subscribe(&mut self, id: WatchId, from: Option<Rect>, to: Option<Rect>) {
        if from == to {
            return;
        }
        let (is_wide, was_wide) = (|rect: &Rect| rect.area() > MAX_WATCHED_CELLS, self.wide.len());
        if from.is_some_and(|rect| is_wide(&rect)) {
            self.wide.retain(|&other| other != id);
        }
        self.wide.extend(to.filter(is_wide).map(|_| id));
        let (from, to) = (from.filter(|rect| !is_wide(rect)), to.filter(|rect| !is_wide(rect)));
        let only = |rect: Option<Rect>, other: Option<Rect>| {
            rect.into_iter().flat_map(Rect::keys).filter(move |&key| !other.is_some_and(|other| other.contains(key)))
        };
        for key in only(from, to) {
            self.edit(key, |cell| cell.watches.retain(|&other| other != id));
        }
        for key in only(to, from) {
            self.edit(key, |cell| cell.watches.push(id));
        }
        if self.wide.len() != was_wide && self.crowd.is_some_and(|crowd| self.wide.len() <= crowd.viewpoints) {
            self.cells.keys().copied().collect::<Vec<_>>().into_iter().for_each(|key| self.edit(key, |_| ()));
        }
    }

    /// Changes a cell, which exists only while something is in it.
    pub fn edit<T>(&mut self, key: CellKey, change: impl FnOnce(&mut Cell) -> T) -> T {
        let cell = self.cells.entry(key).or_default();
        let done = change(cell);
        let (viewpoints, weight) = (cell.watches.len() + self.wide.len(), 1 + usize::from(cell.crowded));
        let is_crowd =
            |crowd: Crowd| weight * cell.entries.len() >= crowd.entities && weight * viewpoints >= crowd.viewpoints;
        if self.crowd.is_some_and(is_crowd) != cell.crowded {
            cell.crowded ^= true;
            self.recounted.push(key);
        }
        if cell.entries.is_empty() && cell.watches.is_empty() {
            self.cells.remove(&key);
        }
        done
    }
}
