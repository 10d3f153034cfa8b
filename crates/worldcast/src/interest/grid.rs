//! The spatial index.
//!
//! It files each entity and each viewpoint at an *anchor*, which follows only once the true position has strayed
//! by a share of the view's margin. So resting things cost nothing, a walker costs one update every few metres,
//! and a teleport is no special case. The grid reports whose distance crossed a limit; it keeps no views.

use smallvec::SmallVec;

use super::layer::{Entry, Layer, Reach};
use super::watch::{Point, STRAY, Watch, WatchId, distance_squared};

/// One of an entity's entries.
#[derive(Debug, Clone, Copy)]
struct Spot {
    layer: u8,
    slot: u32,
    range: f32,
}

#[derive(Default)]
struct Place {
    at: Point,
    anchor: Point,
    /// Whether it is among the moves.
    moved: bool,
    /// Empty unless the entity has a position.
    spots: SmallVec<[Spot; 1]>,
}

pub(crate) struct Grid {
    cell: f32,
    height: f32,
    /// How far an entity may be from its anchor. The narrowest margin so far decides.
    stray: f32,
    places: Vec<Place>,
    layers: Vec<Layer>,
    watches: Vec<Option<Watch>>,
    free_watches: Vec<WatchId>,
    /// The entities whose anchors moved since the last tick, with where from.
    moves: Vec<(u32, Point)>,
}

impl Grid {
    pub fn new(cell: f32, height_counts: bool) -> Self {
        let (places, layers, watches, free_watches, moves) = Default::default();
        let height = u8::from(height_counts).into();
        Self { cell, height, stray: cell / 8.0, places, layers, watches, free_watches, moves }
    }

    pub fn position(&self, entity: u32) -> Option<Point> {
        self.places.get(entity as usize).filter(|place| !place.spots.is_empty()).map(|place| place.at)
    }

    fn layer(&mut self, reach: Reach) -> u8 {
        let found = self.layers.iter().position(|layer| layer.reach == reach);
        found.unwrap_or_else(|| {
            let size = if let Reach::UpTo(range) = reach { self.cell.max(range / 2.0) } else { self.cell };
            let mut layer = Layer::new(reach, size);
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
            self.places[entity as usize].spots.clear();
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
        }
        let place = &mut self.places[entity as usize];
        (place.at, place.anchor, place.spots) = (at, at, spots);
        self.list(entity);
    }

    fn list(&mut self, entity: u32) {
        let place = &mut self.places[entity as usize];
        for spot in &mut place.spots {
            let layer = &mut self.layers[usize::from(spot.layer)];
            let entries = &mut layer.cells.entry(layer.key(place.anchor)).or_default().entries;
            spot.slot = entries.len() as u32;
            entries.push(Entry { at: place.anchor, entity, range: spot.range });
        }
    }

    fn unlist(&mut self, entity: u32) {
        for at in 0..self.places[entity as usize].spots.len() {
            let place = &mut self.places[entity as usize];
            let (number, slot) = (place.spots[at].layer, std::mem::replace(&mut place.spots[at].slot, u32::MAX));
            let layer = &mut self.layers[usize::from(number)];
            let shifted = layer.shrink(layer.key(place.anchor), |cell| {
                cell.entries.swap_remove(slot as usize);
                cell.entries.get(slot as usize).map(|entry| (entry.entity, cell.entries.len() as u32))
            });
            if let Some((other, old_slot)) = shifted {
                let mut spots = self.places[other as usize].spots.iter_mut();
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
        if distance_squared(at, place.anchor, 1.0) > self.stray * self.stray {
            self.anchor(entity);
        }
    }

    fn anchor(&mut self, entity: u32) {
        let place = &mut self.places[entity as usize];
        let (from, to) = (place.anchor, place.at);
        if !std::mem::replace(&mut place.moved, true) {
            self.moves.push((entity, from));
        }
        if let [spot] = place.spots[..]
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

    /// Reports each client that an entity has moved into or out of range of.
    pub fn drain_moves(&mut self, mut report: impl FnMut(u16, u32)) {
        let mut moves = std::mem::take(&mut self.moves);
        for (entity, from) in moves.drain(..) {
            self.places[entity as usize].moved = false;
            self.crossings(entity, Some(from), |client| report(client, entity));
        }
        self.moves = moves;
    }

    /// Reports each client whose range the entity crossed in coming from `from`, or from nowhere.
    pub fn crossings(&self, entity: u32, from: Option<Point>, mut report: impl FnMut(u16)) {
        let Some(place) = self.places.get(entity as usize) else { return };
        for spot in &place.spots {
            let layer = &self.layers[usize::from(spot.layer)];
            if layer.reach == Reach::Unseen {
                continue;
            }
            let key = layer.key(place.anchor);
            let left = from.map(|from| layer.key(from)).filter(|&old| old != key);
            for key in [key].into_iter().chain(left) {
                layer.watches(key).map(|id| self.watch(id)).for_each(|watch| {
                    let before = from.map_or(f32::INFINITY, |from| watch.distance_squared(from));
                    if watch.crosses(layer.range_of(spot.range), before, watch.distance_squared(place.anchor)) {
                        report(watch.client);
                    }
                });
            }
        }
    }

    #[inline]
    fn watch(&self, id: WatchId) -> &Watch {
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
                }
            }
        }
        let id = self.free_watches.pop().unwrap_or_else(|| {
            self.watches.push(None);
            self.watches.len() as WatchId - 1
        });
        self.set_watch(id, Some(Watch { client, at, radius, margin, height: self.height }));
        id
    }

    pub fn remove_watch(&mut self, id: WatchId) {
        self.set_watch(id, None);
        self.free_watches.push(id);
    }

    /// Moves the viewpoint's anchor if `at` has strayed from it, and then returns the old anchor.
    #[inline]
    pub fn follow(&mut self, id: WatchId, at: Point) -> Option<Point> {
        let watch = *self.watch(id);
        (watch.distance_squared(at) > (STRAY * watch.margin).powi(2)).then(|| {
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
            layer.cells_in(rect).chain(left).for_each(|(_, cell)| {
                for entry in &cell.entries {
                    let before = distance_squared(from, entry.at, self.height);
                    if watch.crosses(layer.range_of(entry.range), before, watch.distance_squared(entry.at)) {
                        found.push(entry.entity);
                    }
                }
            });
        }
    }

    /// Whether the viewpoint has the entity in range. One that `was` in range stays so a little further out.
    #[inline]
    pub fn sees(&self, id: WatchId, entity: u32, range: Option<f32>, was: bool) -> bool {
        let watch = self.watch(id);
        let limit = if was { watch.limits(range).1 } else { watch.limits(range).0 };
        let place = self.places.get(entity as usize).filter(|place| !place.spots.is_empty());
        place.is_some_and(|place| watch.distance_squared(place.anchor) <= limit * limit)
    }

    /// The entity's distance from the viewpoint, and the viewpoint's radius.
    pub fn distance(&self, id: WatchId, entity: u32) -> Option<(f32, f32)> {
        let watch = self.watch(id);
        Some((watch.distance_squared(self.position(entity)?).sqrt(), watch.radius))
    }

    /// The entities whose true position is within `radius` of `centre`, found lazily.
    pub fn within(&self, centre: Point, radius: f32) -> impl Iterator<Item = u32> {
        (0..).zip(&self.layers).flat_map(move |(number, layer)| {
            let cells = layer.cells_in(layer.around(centre, radius + self.stray));
            let entries = cells.flat_map(|(_, cell)| (0..).zip(&cell.entries));
            let close =
                move |entry: &Entry| distance_squared(entry.at, centre, 1.0).sqrt() <= (radius + self.stray) * 1.0001;
            entries.filter(move |(_, entry)| close(entry)).filter_map(move |(slot, entry)| {
                let place = &self.places[entry.entity as usize];
                let first = (place.spots[0].layer, place.spots[0].slot) == (number, slot);
                (first && distance_squared(place.at, centre, 1.0) <= radius * radius).then_some(entry.entity)
            })
        })
    }
}
