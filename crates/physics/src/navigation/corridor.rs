//! The polygons that a path leads through, and the straightest way within them.

use worldcast::glam::{DVec3, Vec3Swizzles};

use super::mesh::{Mesh, Place};
use super::polygon::{left_of, nearest_on_edge};

/// A place this near to a link is in both of its polygons.
const ON_LINK: f64 = 1e-3;
/// How many polygons at either end are searched for one that a walker or its goal has moved to.
const SHORTCUT: usize = 8;

fn is_on_link(point: DVec3, left: DVec3, right: DVec3) -> bool {
    nearest_on_edge(left, right, point.xz()).xz().distance_squared(point.xz()) < ON_LINK * ON_LINK
}

pub(super) struct Corridor {
    /// From the last to the first, which the walker is in. There is at least one, and each is linked to the one before.
    nodes: Vec<u32>,
    end: DVec3,
}

impl Corridor {
    pub fn new(nodes: Vec<u32>, end: DVec3) -> Self {
        Self { nodes, end }
    }

    pub fn end(&self) -> Place {
        Place { node: self.nodes[0], point: self.end }
    }

    /// Follows a walker that has gone through these polygons from the first one.
    pub fn follow_walker(&mut self, mesh: &Mesh, way: &[u32]) {
        for &node in way {
            let first = self.nodes.len().saturating_sub(SHORTCUT);
            if let Some(at) = self.nodes[first..].iter().position(|&known| known == node) {
                self.nodes.truncate(first + at + 1);
            } else {
                // One that has passed a vertex on the other side must not go back round it.
                let rejoins = self.nodes[first..].iter().position(|&known| mesh.link(node, known).is_some());
                self.nodes.truncate(rejoins.map_or(usize::MAX, |at| first + at + 1));
                self.nodes.push(node);
            }
        }
    }

    /// Takes a walker across each link that it stands on, or it might walk along one and past its end. Returns its polygon.
    pub fn cross_links_at(&mut self, mesh: &Mesh, point: DVec3) -> u32 {
        while let [.., next, own] = self.nodes[..]
            && mesh.link(own, next).is_some_and(|link| is_on_link(point, link.left, link.right))
        {
            self.nodes.pop();
        }
        self.nodes[self.nodes.len() - 1]
    }

    /// Follows a goal that has moved, if it is still in the corridor or beside its end.
    pub fn follow_goal(&mut self, mesh: &Mesh, goal: Place) -> bool {
        if let Some(at) = self.nodes.iter().position(|&node| node == goal.node) {
            self.nodes.drain(..at);
        } else if let Some(at) =
            self.nodes.iter().take(SHORTCUT).rposition(|&node| mesh.link(node, goal.node).is_some())
        {
            self.nodes.splice(..at, [goal.node]);
        } else {
            return false;
        }
        self.end = goal.point;
        true
    }

    /// Carries it over to a newer navmesh, unless it leads through a tile that has been baked again.
    pub fn in_newer(mut self, older: &Mesh, newer: &Mesh) -> Option<Self> {
        self.nodes.iter_mut().try_for_each(|node| newer.successor(older, *node).map(|new| *node = new))?;
        Some(self)
    }

    /// Each corner of the straightest way from a point in the first polygon. The last is its end.
    pub fn corners<'a>(&'a self, mesh: &'a Mesh, from: DVec3) -> impl Iterator<Item = Place> + 'a {
        let mut next = Some((from, self.nodes.len() - 1));
        std::iter::from_fn(move || {
            let (from, at) = next?;
            next = self.next_corner(mesh, from, at);
            Some(next.map_or(self.end(), |(point, at)| Place { node: self.nodes[at], point }))
        })
    }

    /// Narrows a funnel from link to link until one of its sides would cross the other. Returns the corner there and the
    /// place in `nodes` of the polygon after it, or nothing if the end is in plain view.
    fn next_corner(&self, mesh: &Mesh, from: DVec3, start: usize) -> Option<(DVec3, usize)> {
        let links = (0..start)
            .rev()
            .filter_map(|at| mesh.link(self.nodes[at + 1], self.nodes[at]).map(|link| (link.left, link.right, at)));
        let mut gates = links.skip_while(|link| is_on_link(from, link.0, link.1)).chain([(self.end, self.end, 0)]);
        let (mut left, mut right) = gates.next().map(|(left, right, at)| ((left, at), (right, at)))?;
        for (new_left, new_right, at) in gates {
            if left_of(from, right.0, new_right) >= 0.0 {
                if left_of(from, left.0, new_right) > 0.0 {
                    return Some(left);
                }
                right = (new_right, at);
            }
            if left_of(from, left.0, new_left) <= 0.0 {
                if left_of(from, right.0, new_left) < 0.0 {
                    return Some(right);
                }
                left = (new_left, at);
            }
        }
        None
    }
}
