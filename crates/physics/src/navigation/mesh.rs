//! A navmesh's tiles, joined into one graph. It never changes: a bake makes another, which shares the tiles that it keeps.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;
use worldcast::glam::{DVec3, Vec3Swizzles};

use super::grid::{Grid, TileKey};
use super::polygon::{Beyond, Polygon, nearest_on_edge};
use super::tile::Tile;
use crate::Level;
use crate::server::ray::Ray;

/// How far to the side the navmesh is looked for, from a place that should be on it.
pub(super) const NEARBY: f64 = 4.0;
/// What a difference in height counts as, for ground below a place and for ground above it.
const BELOW: f64 = 0.4;
const ABOVE: f64 = 1.5;

/// A way from one polygon into another. Its ends are as seen on the way through.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub to: u32,
    pub left: DVec3,
    pub right: DVec3,
}

pub(super) struct Node {
    pub polygon: Arc<Polygon>,
    pub links: SmallVec<[Link; 4]>,
    /// Two polygons have the same one if a path joins them.
    pub island: u32,
    tile: TileKey,
}

/// A point of the navmesh, at about the height of the ground.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Place {
    pub node: u32,
    pub point: DVec3,
}

pub(crate) struct Mesh {
    pub(super) grid: Grid,
    pub(super) level: Option<Level>,
    /// Each with the index of its first node.
    tiles: BTreeMap<TileKey, (Arc<Tile>, u32)>,
    nodes: Vec<Node>,
    /// For each island, whether it is on top of a floor, and not on the back of a ceiling or inside a wall.
    open_islands: Vec<bool>,
}

impl Mesh {
    pub(super) fn new(grid: Grid, level: Option<Level>, tiles: impl IntoIterator<Item = (TileKey, Arc<Tile>)>) -> Self {
        let mut mesh = Self { grid, level, tiles: BTreeMap::new(), nodes: Vec::new(), open_islands: Vec::new() };
        for (key, tile) in tiles.into_iter().filter(|tile| !tile.1.polygons.is_empty()) {
            mesh.tiles.insert(key, (tile.clone(), mesh.nodes.len() as u32));
            let node = |polygon: &Arc<Polygon>| Node {
                polygon: polygon.clone(),
                links: SmallVec::new(),
                island: u32::MAX,
                tile: key,
            };
            mesh.nodes.extend(tile.polygons.iter().map(node));
        }
        for index in 0..mesh.nodes.len() {
            mesh.nodes[index].links = mesh.links_of(&mesh.nodes[index]);
        }
        mesh.find_islands();
        mesh
    }

    fn links_of(&self, node: &Node) -> SmallVec<[Link; 4]> {
        let mut links = SmallVec::new();
        for (at, &beyond) in node.polygon.beyond.iter().enumerate() {
            let (right, left) = node.polygon.edge(at);
            match beyond {
                Beyond::Wall => {}
                Beyond::Polygon(index) => {
                    links.push(Link { to: self.tiles[&node.tile].1 + u32::from(index), left, right })
                }
                Beyond::Tile(columns, rows) => {
                    for (to, other) in self.nodes_of((node.tile.0 + i32::from(columns), node.tile.1 + i32::from(rows)))
                    {
                        let facing = (0..other.polygon.beyond.len())
                            .filter(|&at| other.polygon.beyond[at] == Beyond::Tile(-columns, -rows));
                        let shared = facing.filter_map(|at| {
                            self.shared_part((&node.polygon, (right, left)), (&other.polygon, other.polygon.edge(at)))
                        });
                        links.extend(shared.map(|(right, left)| Link { to, left, right }));
                    }
                }
            }
        }
        links
    }

    /// The part of an edge on a tile's border that an edge of the next tile runs along, at about the same height.
    fn shared_part(
        &self,
        (own, (a, b)): (&Polygon, (DVec3, DVec3)),
        (other, (c, d)): (&Polygon, (DVec3, DVec3)),
    ) -> Option<(DVec3, DVec3)> {
        // The two edges run in opposite directions.
        let (start, end) = (nearest_on_edge(a, b, d.xz()), nearest_on_edge(a, b, c.xz()));
        let middle = start.midpoint(end).xz();
        let is_level = || {
            (own.height_at(middle) - other.height_at(middle)).abs() <= self.grid.climb() + 4.0 * self.grid.cell_height()
        };
        (start.xz().distance(end.xz()) > self.grid.cell / 2.0 && is_level()).then_some((start, end))
    }

    fn find_islands(&mut self) {
        let mut members = Vec::new();
        for first in 0..self.nodes.len() as u32 {
            if self.node(first).island != u32::MAX {
                continue;
            }
            let (island, mut done) = (self.open_islands.len() as u32, 0);
            self.nodes[first as usize].island = island;
            members.splice(.., [first]);
            while let Some(&member) = members.get(done) {
                for link in self.node(member).links.clone() {
                    if std::mem::replace(&mut self.nodes[link.to as usize].island, island) == u32::MAX {
                        members.push(link.to);
                    }
                }
                done += 1;
            }
            let samples = members.iter().step_by(members.len().div_ceil(8)).map(|&member| &*self.node(member).polygon);
            let vote = |polygon: &Polygon| {
                if self.is_under_the_sky_or_a_ceiling(polygon.centre()) { polygon.area() } else { -polygon.area() }
            };
            self.open_islands.push(samples.map(vote).sum::<f64>() > 0.0);
        }
    }

    /// Whether the level shows a point the front of a floor below it, and no back above it.
    fn is_under_the_sky_or_a_ceiling(&self, point: DVec3) -> bool {
        let sees_back = |way: DVec3, range: f64| {
            let level = self.level.as_ref()?;
            let [a, b, c] = level.rays().first_hit(&Ray { from: point + DVec3::Y * self.slack(), way }, range)?.0;
            Some((b - a).cross(c - a).dot(way) > 0.0)
        };
        // A floor and the ceiling under it may be the same triangle, twice.
        sees_back(DVec3::NEG_Y, 2.0 * self.slack()) != Some(true) && sees_back(DVec3::Y, 1e6) != Some(true)
    }

    /// How far a polygon's height may be from the ground's.
    fn slack(&self) -> f64 {
        (self.grid.climb() + 2.0 * self.grid.cell_height()).min(0.75 * self.grid.settings.height).max(self.grid.rise())
    }

    pub(super) fn is_in_the_open(&self, island: u32) -> bool {
        self.open_islands[island as usize]
    }

    pub(super) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    #[inline]
    pub(super) fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    pub(super) fn tiles(&self) -> impl Iterator<Item = (TileKey, &Arc<Tile>)> {
        self.tiles.iter().map(|(key, tile)| (*key, &tile.0))
    }

    fn nodes_of(&self, key: TileKey) -> impl Iterator<Item = (u32, &Node)> {
        self.tiles
            .get(&key)
            .into_iter()
            .flat_map(|(tile, first)| (*first..).zip(&self.nodes[*first as usize..][..tile.polygons.len()]))
    }

    #[inline]
    pub(super) fn link(&self, from: u32, to: u32) -> Option<&Link> {
        self.node(from).links.iter().find(|link| link.to == to)
    }

    /// What a node of an `older` navmesh is in this one, unless its tile has been baked again.
    pub(super) fn successor(&self, older: &Self, node: u32) -> Option<u32> {
        let key = older.node(node).tile;
        let ((before, old_first), (now, first)) = (&older.tiles[&key], self.tiles.get(&key)?);
        Arc::ptr_eq(before, now).then(|| node - old_first + first)
    }

    /// The nearest place within `reach`, on one island if that is given.
    pub(super) fn nearest(&self, point: DVec3, reach: f64, island: Option<u32>) -> Option<Place> {
        let cost =
            |to: DVec3| (to - point).with_y(((point.y - to.y) * BELOW).max((to.y - point.y) * ABOVE)).length_squared();
        let [first, last] = [-reach, reach].map(|by| self.grid.tile_at(point + by));
        let (mut best, mut least) = (None, reach * reach);
        let columns =
            self.tiles.range(first..=last).map(|tile| *tile.0).filter(|key| (first.1..=last.1).contains(&key.1));
        // Its own tile comes first, which usually rules out every other polygon by its box.
        let own = self.grid.tile_at(point);
        for key in [own].into_iter().chain(columns.filter(|&key| key != own)).filter(|_| point.is_finite()) {
            let (min, side) =
                (DVec3::new(key.0.into(), 0.0, key.1.into()) * self.grid.tile_side(), self.grid.tile_side());
            if point.xz().distance_squared(point.clamp(min, min + side).xz()) >= least {
                continue;
            }
            for (index, Node { polygon, .. }) in
                self.nodes_of(key).filter(|node| island.is_none_or(|it| it == node.1.island))
            {
                if cost(point.max(polygon.min).min(polygon.max)) < least {
                    let flat = polygon.nearest(point);
                    let found = DVec3::new(flat.x, polygon.height_at(flat), flat.y);
                    if cost(found) < least {
                        (best, least) = (Some(Place { node: index, point: found }), cost(found));
                    }
                }
            }
        }
        best
    }

    /// Where to go from `start` for a `point` whose nearest place is `found`, and whether that counts as getting there.
    pub(super) fn goal(&self, start: Place, point: DVec3, found: Option<Place>) -> Option<(Place, bool)> {
        let island = self.node(start.node).island;
        if let Some(found) = found.filter(|found| self.node(found.node).island == island) {
            return Some((found, true));
        }
        let mut reaches = std::iter::successors(Some(4.0 * NEARBY), |reach| Some(reach * 4.0)).take(16);
        Some((reaches.find_map(|reach| self.nearest(point, reach, Some(island)))?, false))
    }

    /// Each place that is straight above or below a point.
    pub(super) fn floors(&self, point: DVec3) -> impl Iterator<Item = Place> {
        let covers = move |(_, node): &(u32, &Node)| {
            point.xz().cmpge(node.polygon.min.xz()).all()
                && point.xz().cmple(node.polygon.max.xz()).all()
                && node.polygon.contains(point)
        };
        let place = move |(index, node): (u32, &Node)| Place {
            node: index,
            point: point.with_y(node.polygon.height_at(point.xz())),
        };
        self.nodes_of(self.grid.tile_at(point)).filter(covers).map(place)
    }

    /// A place at the very height of the level or the obstacle under it.
    pub(super) fn on_ground(&self, place: Place) -> DVec3 {
        let node = self.node(place.node);
        let rough = place.point.with_y(node.polygon.height_at(place.point.xz()));
        let (ray, range) = (Ray { from: rough + DVec3::Y * self.slack(), way: DVec3::NEG_Y }, 2.0 * self.slack());
        let on_level = self.level.as_ref().and_then(|level| Some(level.rays().first_hit(&ray, range)?.1));
        let on_obstacles =
            self.tiles[&node.tile].0.platforms.iter().filter_map(|&triangle| ray.crossing(triangle, range));
        on_obstacles.chain(on_level).reduce(f64::min).map_or(rough, |depth| ray.from + ray.way * depth)
    }

    /// Goes from a place towards a point, and slides along walls. Returns the polygons on the way, from the first to the
    /// last, and the point of the last that it ends at.
    pub(super) fn slide(&self, from: Place, to: DVec3) -> (SmallVec<[u32; 4]>, DVec3) {
        if self.node(from.node).polygon.contains(to) {
            return ([from.node].into_iter().collect(), to);
        }
        const MAX_VISITED: usize = 32;
        let (centre, radius) = (from.point.midpoint(to).xz(), from.point.xz().distance(to.xz()) / 2.0 + 1e-3);
        // Each polygon that is reached within that circle, with the place in this list of the one that it was reached from.
        let (mut reached, mut best) =
            (SmallVec::<[(u32, usize); 8]>::from_elem((from.node, 0), 1), (0, from.point.xz(), f64::MAX));
        let mut at = 0;
        while let Some(node) = reached.get(at).map(|reached| self.node(reached.0)).filter(|_| best.2 > 0.0) {
            let nearest = node.polygon.nearest(to);
            if nearest.distance_squared(to.xz()) < best.2 {
                best = (at, nearest, nearest.distance_squared(to.xz()));
            }
            for link in node
                .links
                .iter()
                .filter(|link| nearest_on_edge(link.left, link.right, centre).xz().distance(centre) <= radius)
            {
                if reached.len() < MAX_VISITED && reached.iter().all(|known| known.0 != link.to) {
                    reached.push((link.to, at));
                }
            }
            at += 1;
        }
        let back = std::iter::successors(Some(best.0), |&at| (at > 0).then(|| reached[at].1));
        let mut way: SmallVec<_> = back.map(|at| reached[at].0).collect();
        way.reverse();
        (way, DVec3::new(best.1.x, to.y, best.1.y))
    }
}
