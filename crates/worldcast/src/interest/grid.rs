//! The spatial index.
//!
//! It files each entity and each viewpoint at an *anchor*, which follows only once the true position has strayed
//! by a share of the view's margin. So resting things cost nothing, a walker costs one update every few metres,
//! and a teleport is no special case. The grid reports whose distance crossed a limit; it keeps no views.

use smallvec::SmallVec;

use super::layer::{CellKey, Crowd, Entry, Layer, Reach};
use super::watch::{Point, STRAY, Watch, WatchId, distance_squared};
use crate::{Entity, prefetch};

/// One of an entity's entries.
#[derive(Debug, Clone, Copy)]
struct Spot {
    layer: u8,
    slot: u32,
    range: f32,
}

#[derive(Default, Clone, Copy)]
#[repr(align(32))]
struct Place {
    at: Point,
    anchor: Point,
    /// Whether it is among the moves.
    moved: bool,
    /// Whether the entity has a position.
    filed: bool,
}

/// Between ticks, an entity may be this many strays from its anchor. That lets the tick move most anchors in one go.
const SLACK: f32 = 2.0;
/// The moves whose memory is fetched together.
const BATCH: usize = 32;

pub(crate) struct Grid {
    cell: f32,
    height: f32,
    /// How far an entity may be from its anchor. The narrowest margin so far decides.
    stray: f32,
    /// Both by entity.
    places: Vec<Place>,
    spots: Vec<SmallVec<[Spot; 1]>>,
    /// The first is that of [`Reach::Radius`], the only one whose cells are shared.
    layers: Vec<Layer>,
    watches: Vec<Option<Watch>>,
    /// The entity that each viewpoint follows.
    subjects: Vec<Option<Entity>>,
    free_watches: Vec<WatchId>,
    /// The entities that have strayed since the last tick, with their anchors at that tick.
    moves: Vec<(u32, Point)>,
}

impl Grid {
    pub fn new(cell: f32, height_counts: bool, crowd: Option<Crowd>) -> Self {
        Self {
            cell,
            height: u8::from(height_counts).into(),
            stray: cell / 8.0,
            places: Vec::new(),
            spots: Vec::new(),
            // A cell is a column of any height, which never lies wholly in a spherical view.
            layers: vec![Layer::new(Reach::Radius, cell, crowd.filter(|_| !height_counts))],
            watches: Vec::new(),
            subjects: Vec::new(),
            free_watches: Vec::new(),
            moves: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, entity: u32) {
        prefetch::at(&self.places, entity);
    }

    #[inline]
    pub fn position(&self, entity: u32) -> Option<Point> {
        self.places.get(entity as usize).filter(|place| place.filed).map(|place| place.at)
    }

    fn layer(&mut self, reach: Reach) -> u8 {
        let found = self.layers.iter().position(|layer| layer.reach == reach);
        found.unwrap_or_else(|| {
            let size = if let Reach::UpTo(range) = reach { self.cell.max(range / 2.0) } else { self.cell };
            let mut layer = Layer::new(reach, size, None);
            for (id, watch) in (0..).zip(&self.watches) {
                layer.subscribe(id, None, watch.and_then(|watch| layer.seen_by(&watch)));
            }
            self.layers.push(layer);
            self.layers.len() - 1
        }) as u8
    }

    /// Files an entity afresh, to be seen from each of `ranges`; `None` is the viewpoint's radius.
    /// It reports no crossing, so whoever may be concerned must be told some other way.
    pub fn file(&mut self, entity: u32, at: Option<Point>, ranges: &[Option<f32>]) {
        if self.position(entity).is_some() {
            self.unlist(entity);
            self.spots[entity as usize].clear();
            self.places[entity as usize].filed = false;
        }
        let Some(at) = at else { return };
        let cell = self.cell;
        let reach = |range: &Option<f32>| match *range {
            None => (Reach::Radius, 0.0),
            Some(range) => (Reach::UpTo(cell * (range / cell).max(1.0).log2().ceil().exp2()), range),
        };
        let reaches = ranges.iter().map(reach).chain(ranges.is_empty().then_some((Reach::Unseen, 0.0)));
        let spots = reaches.map(|(reach, range)| Spot { layer: self.layer(reach), slot: 0, range }).collect();
        if self.places.len() <= entity as usize {
            self.places.resize_with(entity as usize + 1, Place::default);
            self.spots.resize_with(entity as usize + 1, SmallVec::new);
        }
        let place = &mut self.places[entity as usize];
        (place.at, place.anchor, place.filed, self.spots[entity as usize]) = (at, at, true, spots);
        self.list(entity);
    }

    fn list(&mut self, entity: u32) {
        let place = &self.places[entity as usize];
        for spot in &mut self.spots[entity as usize] {
            let layer = &mut self.layers[usize::from(spot.layer)];
            layer.edit(layer.key(place.anchor), |cell| {
                spot.slot = cell.entries.len() as u32;
                cell.entries.push(Entry { at: place.anchor, entity, range: spot.range });
            });
        }
    }

    fn unlist(&mut self, entity: u32) {
        for at in 0..self.spots[entity as usize].len() {
            let (place, spot) = (&self.places[entity as usize], &mut self.spots[entity as usize][at]);
            let (number, slot) = (spot.layer, std::mem::replace(&mut spot.slot, u32::MAX));
            let layer = &mut self.layers[usize::from(number)];
            let shifted = layer.edit(layer.key(place.anchor), |cell| {
                cell.entries.swap_remove(slot as usize);
                cell.entries.get(slot as usize).map(|entry| (entry.entity, cell.entries.len() as u32))
            });
            if let Some((other, old_slot)) = shifted {
                let mut spots = self.spots[other as usize].iter_mut();
                spots.find(|spot| spot.layer == number && spot.slot == old_slot).expect("an entry has a spot").slot =
                    slot;
            }
        }
    }

    /// Gives a filed entity a new position.
    #[inline]
    pub fn shift(&mut self, entity: u32, at: Point) {
        let place = &mut self.places[entity as usize];
        place.at = at;
        let strayed = distance_squared(at, place.anchor, 1.0);
        if strayed > self.stray * self.stray {
            if !std::mem::replace(&mut place.moved, true) {
                self.moves.push((entity, place.anchor));
            }
            if strayed > (SLACK * self.stray).powi(2) {
                self.anchor(entity);
            }
        }
    }

    fn anchor(&mut self, entity: u32) {
        let place = &mut self.places[entity as usize];
        let (from, to) = (place.anchor, place.at);
        if let [spot] = self.spots[entity as usize][..]
            && let layer = &mut self.layers[usize::from(spot.layer)]
            && layer.key(from) == layer.key(to)
            && let Some(cell) = layer.cells.get_mut(&layer.key(to))
        {
            (place.anchor, cell.entries[spot.slot as usize].at) = (to, to);
            return;
        }
        self.unlist(entity);
        self.places[entity as usize].anchor = to;
        self.list(entity);
    }

    /// Moves the anchors that must, and reports each client that an entity has moved into or out of range of.
    /// `new_cells` gains the entities that are now in another cell.
    pub fn drain_moves(&mut self, new_cells: &mut Vec<u32>, mut report: impl FnMut(u16, u32)) {
        let mut moves = std::mem::take(&mut self.moves);
        for batch in moves.chunks(BATCH) {
            for &(entity, _) in batch {
                self.prefetch(entity);
                prefetch::at(&self.spots, entity);
            }
            for &(entity, from) in batch {
                for spot in &self.spots[entity as usize] {
                    let layer = &self.layers[usize::from(spot.layer)];
                    if let Some(cell) = layer.cells.get(&layer.key(from)) {
                        prefetch::at(&cell.entries, spot.slot);
                        prefetch::all(&cell.watches[..]);
                    }
                }
            }
            for &(entity, from) in batch {
                self.places[entity as usize].moved = false;
                self.anchor(entity);
                self.crossings(entity, Some(from), |client| report(client, entity));
                new_cells.extend((self.cell_of(entity) != Some(self.layers[0].key(from))).then_some(entity));
            }
        }
        moves.clear();
        self.moves = moves;
    }

    /// Reports each client whose range the entity crossed in coming from `from`, or from nowhere.
    pub fn crossings(&self, entity: u32, from: Option<Point>, mut report: impl FnMut(u16)) {
        let Some(place) = self.places.get(entity as usize) else { return };
        for spot in &self.spots[entity as usize] {
            let layer = &self.layers[usize::from(spot.layer)];
            if layer.reach == Reach::Unseen {
                continue;
            }
            let key = layer.key(place.anchor);
            let left = from.map(|from| layer.key(from)).filter(|&old| old != key);
            for key in [key].into_iter().chain(left) {
                layer.watches(key).map(|id| self.watch(id)).for_each(|watch| {
                    let before = from.map_or(f32::INFINITY, |from| watch.distance_squared(from));
                    if watch.edges(layer.range_of(spot.range)).are_crossed(before, watch.distance_squared(place.anchor))
                    {
                        report(watch.client);
                    }
                });
            }
        }
    }

    #[inline]
    pub fn watch(&self, id: WatchId) -> &Watch {
        self.watches[id as usize].as_ref().expect("only live viewpoints are listed")
    }

    fn set_watch(&mut self, id: WatchId, watch: Option<Watch>) {
        let old = std::mem::replace(&mut self.watches[id as usize], watch);
        for layer in &mut self.layers {
            let [from, to] = [old, watch].map(|watch| layer.seen_by(&watch?));
            layer.subscribe(id, from, to);
        }
    }

    pub fn add_watch(&mut self, client: u16, at: Point, radius: f32, margin: f32) -> WatchId {
        if STRAY * margin < self.stray {
            // Going down by at least a tenth bounds how often every entity is looked at.
            self.stray = (STRAY * margin).min(self.stray * 0.9);
            for entity in 0..self.places.len() as u32 {
                if let Some(at) = self.position(entity) {
                    self.shift(entity, at);
                    // The tick's moves are over, and the viewpoint must find every anchor within its stray.
                    if self.places[entity as usize].moved {
                        self.anchor(entity);
                    }
                }
            }
        }
        let id = self.free_watches.pop().unwrap_or_else(|| {
            self.watches.push(None);
            self.subjects.push(None);
            self.watches.len() as WatchId - 1
        });
        self.set_watch(id, Some(Watch { client, at, radius, margin, height: self.height }));
        id
    }

    pub fn remove_watch(&mut self, id: WatchId) {
        self.set_watch(id, None);
        self.subjects[id as usize] = None;
        self.free_watches.push(id);
    }

    pub fn set_subject(&mut self, id: WatchId, subject: Option<Entity>) {
        self.subjects[id as usize] = subject;
    }

    /// Has each viewpoint [follow](Self::follow) its subject while that `lives`, and reports those that moved.
    pub fn follow_subjects(&mut self, lives: impl Fn(Entity) -> bool, mut report: impl FnMut(u16, WatchId, Point)) {
        for id in 0..self.subjects.len() {
            if let Some(Some(soon)) = self.subjects.get(id + BATCH) {
                self.prefetch(soon.index);
            }
            let (Some(subject), id) = (self.subjects[id], id as WatchId) else { continue };
            let Some(at) = self.position(subject.index).filter(|&at| self.watch(id).has_strayed(at)) else { continue };
            if let Some(from) = lives(subject).then(|| self.follow(id, at)).flatten() {
                report(self.watch(id).client, id, from);
            }
        }
    }

    /// Moves the viewpoint's anchor if `at` has strayed from it, and then returns the old anchor.
    #[inline]
    pub fn follow(&mut self, id: WatchId, at: Point) -> Option<Point> {
        let watch = *self.watch(id);
        watch.has_strayed(at).then(|| {
            self.set_watch(id, Some(Watch { at, ..watch }));
            watch.at
        })
    }

    /// Lists the entities that crossed the viewpoint's range as it came from `from`, or from nowhere.
    pub fn search(&self, id: WatchId, from: Option<Point>, found: &mut Vec<u32>) {
        let watch = self.watch(id);
        let old = from.map(|at| Watch { at, ..*watch });
        let from = from.unwrap_or([f32::INFINITY, 0.0, 0.0]);
        for layer in &self.layers {
            let Some(rect) = layer.seen_by(watch) else { continue };
            let old_rect = old.and_then(|old| layer.seen_by(&old)).filter(|&old| old != rect);
            let left = old_rect.into_iter().flat_map(|old| layer.cells_in(old)).filter(|cell| !rect.contains(cell.0));
            let mut cells = SmallVec::<[&[Entry]; 48]>::new();
            let crossed =
                |key| !(layer.reach == Reach::Radius && old.is_some_and(|old| layer.is_clear_of(key, [&old, watch])));
            layer.cells_where(rect, crossed).chain(left).for_each(|(_, cell)| cells.push(&cell.entries));
            cells.iter().for_each(|entries| prefetch::all(*entries));
            if layer.reach == Reach::Radius && self.height == 0.0 {
                // The usual case needs no heights, and has the same edges throughout.
                let (edges, to) = (watch.edges(None), watch.at);
                let flat = |a: Point, b: Point| (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2);
                self.pick(&cells, |entry| edges.are_crossed(flat(from, entry.at), flat(to, entry.at)), found);
            } else {
                let crosses = |entry: &Entry| {
                    let before = distance_squared(from, entry.at, self.height);
                    watch.edges(layer.range_of(entry.range)).are_crossed(before, watch.distance_squared(entry.at))
                };
                self.pick(&cells, crosses, found);
            }
        }
    }

    #[inline(always)]
    fn pick(&self, cells: &[&[Entry]], test: impl Fn(&Entry) -> bool, found: &mut Vec<u32>) {
        for &entries in cells {
            for entry in entries.iter().filter(|entry| test(entry)) {
                self.prefetch(entry.entity);
                found.push(entry.entity);
            }
        }
    }

    /// Whether the viewpoint has the entity in range. One that `was` in range stays so a little further out.
    #[inline]
    pub fn sees(&self, id: WatchId, entity: u32, range: Option<f32>, was: bool) -> bool {
        let watch = self.watch(id);
        let limit = if was { watch.limits(range).1 } else { watch.limits(range).0 };
        let place = self.places.get(entity as usize).filter(|place| place.filed);
        place.is_some_and(|place| watch.distance_squared(place.anchor) <= limit * limit)
    }

    /// The entity's distance from the viewpoint, and the viewpoint's radius.
    pub fn distance(&self, id: WatchId, entity: u32) -> Option<(f32, f32)> {
        let watch = self.watch(id);
        Some((watch.distance_squared(self.position(entity)?).sqrt(), watch.radius))
    }

    /// The cell that an entity is filed in, if it has a position.
    pub fn cell_of(&self, entity: u32) -> Option<CellKey> {
        self.places.get(entity as usize).filter(|place| place.filed).map(|place| self.layers[0].key(place.anchor))
    }

    /// The entities in a cell that are seen from a viewpoint's radius.
    pub fn entities_in(&self, cell: CellKey) -> impl Iterator<Item = u32> {
        self.layers[0].cells.get(&cell).into_iter().flat_map(|cell| &cell.entries).map(|entry| entry.entity)
    }

    /// The clients that may see into a cell.
    pub fn clients_near(&self, cell: CellKey) -> impl Iterator<Item = u16> {
        self.layers[0].watches(cell).map(|id| self.watch(id).client)
    }

    /// The next cell that may have become crowded or stopped being so, with whether it is now.
    pub fn poll_crowding(&mut self) -> Option<(CellKey, bool)> {
        let key = self.layers[0].recounted.pop()?;
        Some((key, self.layers[0].cells.get(&key).is_some_and(|cell| cell.crowded)))
    }

    /// The cells that a viewpoint sees into. Each comes with its number of entities, and with how far the viewpoint
    /// could move and still see all of it, which is negative if it does not now.
    pub fn cells_in_view(&self, id: WatchId) -> impl Iterator<Item = (CellKey, usize, f32)> {
        let (layer, watch) = (&self.layers[0], self.watch(id));
        layer.seen_by(watch).into_iter().flat_map(|rect| layer.cells_in(rect)).filter_map(|(key, cell)| {
            let (radius, (near, far)) = (watch.limits(None).0, layer.distances(key, watch));
            (near < radius).then_some((key, cell.entries.len(), radius - far))
        })
    }

    /// The entities whose true position is within `radius` of `centre`, found lazily.
    pub fn within(&self, centre: Point, radius: f32) -> impl Iterator<Item = u32> {
        let reach = radius + SLACK * self.stray;
        (0..).zip(&self.layers).flat_map(move |(number, layer)| {
            let cells = layer.cells_in(layer.around(centre, reach));
            let entries = cells.flat_map(|(_, cell)| (0..).zip(&cell.entries));
            let close = move |entry: &Entry| distance_squared(entry.at, centre, 1.0).sqrt() <= reach * 1.0001;
            entries.filter(move |(_, entry)| close(entry)).filter_map(move |(slot, entry)| {
                let first = || self.spots[entry.entity as usize].first().map(|spot| (spot.layer, spot.slot));
                let inside = distance_squared(self.places[entry.entity as usize].at, centre, 1.0) <= radius * radius;
                (inside && first() == Some((number, slot))).then_some(entry.entity)
            })
        })
    }
}
