//! Parry's tree of a level's triangles, packed for rays. Lines of sight cast thousands in a tick and mostly wait for
//! memory, so a node here has four children in 32-bit floats, and a triangle lies in one place.

use std::array::from_fn;

use parry3d_f64::partitioning::TraversalAction;
use parry3d_f64::shape::TriMesh;
use smallvec::{SmallVec, smallvec};
use worldcast::glam::{DVec3, IVec3, Vec3, Vec4};

use super::GRID;
use crate::frame::{bounds, from_parry};
use crate::server::ray::Ray;

/// Marks the index of a child that is a triangle.
const LEAF: u32 = 1 << 31;

/// The lowest and the highest corners of its children's boxes, axis by axis. One that is absent is out of all reach.
#[repr(align(64))]
struct Node {
    min: [Vec4; 3],
    max: [Vec4; 3],
    children: [u32; 4],
}

/// Children that have yet to be given a node, each with its box.
type Siblings = SmallVec<[(u32, Vec3, Vec3); 4]>;

pub(crate) struct RayTree {
    /// The root is the last.
    nodes: Vec<Node>,
    triangles: Vec<[IVec3; 3]>,
    /// The boxes are about this point, and within `radius` of it.
    centre: DVec3,
    radius: f64,
}

fn enclose(siblings: &Siblings) -> (Vec3, Vec3) {
    siblings.iter().fold((Vec3::MAX, Vec3::MIN), |(min, max), child| (min.min(child.1), max.max(child.2)))
}

impl RayTree {
    pub fn new(mesh: &TriMesh) -> Self {
        let (centre, half) = (mesh.local_aabb().center(), mesh.local_aabb().half_extents());
        let (nodes, triangles) = (Vec::new(), Vec::with_capacity(mesh.indices().len()));
        let mut tree = Self { nodes, triangles, centre: from_parry(centre), radius: half.length() + 1.0 };
        // Parry visits the two children of a node together, before any that are below them.
        let mut visited = Vec::new();
        mesh.bvh().traverse(|node| {
            visited.push(node.leaf_data());
            TraversalAction::Continue
        });
        let mut subtrees = Vec::new();
        for pair in visited.chunks(2).rev() {
            let mut side = |leaf: &Option<u32>| leaf.map(|index| tree.add_leaf(mesh, index)).or_else(|| subtrees.pop());
            let [left, right] = [pair.first(), pair.get(1)].map(|child| child.and_then(&mut side).unwrap_or_default());
            subtrees.push(tree.merge(left, right));
        }
        tree.add_node(&subtrees.pop().unwrap_or_default());
        tree
    }

    fn add_leaf(&mut self, mesh: &TriMesh, index: u32) -> Siblings {
        let corners = mesh.indices()[index as usize].map(|vertex| from_parry(mesh.vertices()[vertex as usize]));
        // It covers the rounding of the boxes, and of a ray that crosses the whole level.
        let ((min, max), margin) = (bounds(corners.map(|corner| corner - self.centre)), 2e-6 * self.radius);
        self.triangles.push(corners.map(|corner| (corner * GRID).as_ivec3()));
        smallvec![(LEAF | (self.triangles.len() as u32 - 1), (min - margin).as_vec3(), (max + margin).as_vec3())]
    }

    fn add_node(&mut self, siblings: &Siblings) -> Siblings {
        let four: [_; 4] = from_fn(|at| siblings.get(at).copied().unwrap_or((0, Vec3::INFINITY, Vec3::INFINITY)));
        self.nodes.push(Node {
            min: from_fn(|axis| four.map(|child| child.1[axis]).into()),
            max: from_fn(|axis| four.map(|child| child.2[axis]).into()),
            children: four.map(|child| child.0),
        });
        let (min, max) = enclose(siblings);
        smallvec![(self.nodes.len() as u32 - 1, min, max)]
    }

    fn merge(&mut self, mut left: Siblings, mut right: Siblings) -> Siblings {
        while left.len() + right.len() > 4 {
            let fuller = if left.len() > right.len() { &mut left } else { &mut right };
            *fuller = self.add_node(fuller);
        }
        left.extend(right);
        left
    }

    #[inline]
    fn triangle(&self, child: u32) -> [DVec3; 3] {
        let [a, b, c] = self.triangles[(child & !LEAF) as usize];
        [a.as_dvec3() / GRID, b.as_dvec3() / GRID, c.as_dvec3() / GRID]
    }

    /// Visits each triangle whose box may reach into the one between two corners.
    pub fn each_within(&self, low: DVec3, high: DVec3, mut visit: impl FnMut([DVec3; 3])) {
        let [low, high] = [low, high].map(|corner| (corner - self.centre).as_vec3().min(Vec3::MAX));
        let mut pending: SmallVec<[u32; 32]> = smallvec![self.nodes.len() as u32 - 1];
        while let Some(child) = pending.pop() {
            if child & LEAF != 0 {
                visit(self.triangle(child));
                continue;
            }
            let Node { min, max, children } = &self.nodes[child as usize];
            let meets =
                |axis: usize| min[axis].cmple(Vec4::splat(high[axis])) & max[axis].cmpge(Vec4::splat(low[axis]));
            let met = (meets(0) & meets(1) & meets(2)).bitmask();
            pending.extend((0..4).filter(|at| met >> at & 1 == 1).map(|at| children[at]));
        }
    }

    /// The first triangle that a ray crosses up to `limit`, and the `t` there.
    pub fn first_hit(&self, ray: &Ray, limit: f64) -> Option<([DVec3; 3], f64)> {
        self.cast::<false>(ray, limit)
    }

    /// Some triangle that it crosses up to `limit`, and usually the first.
    pub fn any_hit(&self, ray: &Ray, limit: f64) -> Option<[DVec3; 3]> {
        Some(self.cast::<true>(ray, limit)?.0)
    }

    fn cast<const ANY_WILL_DO: bool>(&self, ray: &Ray, mut limit: f64) -> Option<([DVec3; 3], f64)> {
        // A start that is far away would be too coarse in 32 bits, so the boxes are met from nearer.
        let (offset, length) = (ray.from - self.centre, ray.way.length());
        let skipped = ((-offset.dot(ray.way) / length - self.radius) / length).max(0.0);
        let from = (offset + ray.way * skipped).as_vec3();
        let inverse = ray.way.map(|part| if part.abs() < 1e-20 { 1e20 } else { 1.0 / part }).as_vec3();
        let (mut pending, mut hit) = (SmallVec::<[(u32, f32); 32]>::new(), None);
        let (mut next, mut reach) = (Some(self.nodes.len() as u32 - 1), ((limit - skipped) as f32).min(f32::MAX));
        while let Some(child) =
            next.take().or_else(|| Some(std::iter::from_fn(|| pending.pop()).find(|it| it.1 <= reach)?.0))
        {
            if child & LEAF != 0 {
                let triangle = self.triangle(child);
                if let Some(t) = ray.crossing(triangle, limit) {
                    (hit, limit, reach) = (Some((triangle, t)), t, (t - skipped) as f32);
                    if ANY_WILL_DO {
                        break;
                    }
                }
                continue;
            }
            let Node { min, max, children } = &self.nodes[child as usize];
            let (mut enter, mut leave) = (Vec4::ZERO, Vec4::splat(reach));
            for axis in 0..3 {
                let (a, b) = ((min[axis] - from[axis]) * inverse[axis], (max[axis] - from[axis]) * inverse[axis]);
                (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
            }
            let is_met = enter.cmple(leave);
            if is_met.any() {
                // The nearest is next, and the others wait.
                let enter = Vec4::select(is_met, enter, Vec4::INFINITY);
                let nearest = enter.cmpeq(Vec4::splat(enter.min_element())).bitmask().trailing_zeros() % 4;
                let (mut others, enter) = (is_met.bitmask() & !(1 << nearest), enter.to_array());
                while others != 0 {
                    let at = others.trailing_zeros() as usize % 4;
                    pending.push((children[at], enter[at]));
                    others &= others - 1;
                }
                next = Some(children[nearest as usize]);
            }
        }
        hit
    }
}
