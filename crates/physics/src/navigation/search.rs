//! A* over a navmesh's polygons.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use worldcast::glam::{DVec3, Vec3Swizzles};

use super::corridor::Corridor;
use super::mesh::{Link, Mesh, Place};
use super::polygon::left_of;

/// How much the way that is left is overrated. A path may be that much longer than the shortest, and is found far sooner.
const HASTE: f64 = 1.1;

/// The best way into a polygon so far.
#[derive(Clone, Copy)]
struct Visit {
    from: u32,
    entry: DVec3,
    cost: f64,
    is_closed: bool,
}

/// It keeps its memory from one search to the next.
#[derive(Default)]
pub(super) struct Search {
    visits: FxHashMap<u32, Visit>,
    /// By the bits of a positive float, which sort as it does.
    open: BinaryHeap<Reverse<(u64, u32)>>,
}

impl Search {
    /// The corridor from one place to another, and how many polygons it looked at. After `limit` of them, it settles for
    /// a corridor that ends as near as it has got.
    pub fn run(&mut self, mesh: &Mesh, start: Place, goal: Place, limit: usize) -> (Corridor, usize) {
        self.visits.clear();
        self.open.clear();
        self.visits.insert(start.node, Visit { from: start.node, entry: start.point, cost: 0.0, is_closed: false });
        self.open.push(Reverse((0, start.node)));
        let (mut nearest, mut count) = ((start, f64::MAX), 0);
        while let Some(Reverse((_, node))) = self.open.pop().filter(|_| count < limit) {
            let visit = self.visits.get_mut(&node).expect("what is open has been visited");
            if std::mem::replace(&mut visit.is_closed, true) {
                continue;
            } else if node == goal.node {
                nearest.0 = goal;
                break;
            }
            let Visit { entry, cost, .. } = *visit;
            if entry.distance(goal.point) < nearest.1 {
                nearest = (Place { node, point: entry }, entry.distance(goal.point));
            }
            count += 1;
            for link in &mesh.node(node).links {
                let crossing = crossing(link, entry, goal.point);
                let cost = cost + entry.distance(crossing);
                let estimate = |entry: DVec3, cost: f64| cost + HASTE * entry.distance(goal.point);
                let is_better =
                    |known: &Visit| !known.is_closed && estimate(crossing, cost) < estimate(known.entry, known.cost);
                if self.visits.get(&link.to).is_none_or(is_better) {
                    self.visits.insert(link.to, Visit { from: node, entry: crossing, cost, is_closed: false });
                    self.open.push(Reverse((estimate(crossing, cost).to_bits(), link.to)));
                }
            }
        }
        let back =
            std::iter::successors(Some(nearest.0.node), |&node| (node != start.node).then(|| self.visits[&node].from));
        (Corridor::new(back.collect(), nearest.0.point), count)
    }
}

/// The point of a link by which the way from `from` to `to` is shortest.
fn crossing(link: &Link, from: DVec3, to: DVec3) -> DVec3 {
    let (edge, [before, after]) =
        ((link.left - link.right).xz(), [from, to].map(|point| left_of(link.right, link.left, point).abs()));
    // It is where the straight line crosses, once both points are on opposite sides.
    let along = |point: DVec3| (point - link.right).xz().dot(edge) / edge.length_squared().max(1e-18);
    let share = along(from) + (along(to) - along(from)) * before / (before + after).max(1e-18);
    link.right.lerp(link.left, share.clamp(0.0, 1.0))
}
