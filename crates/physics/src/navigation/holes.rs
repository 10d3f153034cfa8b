//! Joins the outline of each hole in a region, as around a pillar, to that of the region.
//!
//! Recast does this before it cuts regions into polygons. Its port to Rust does not, and would pave the hole over.

use rerecast::Contour;
use worldcast::glam::I64Vec2;

fn points(contour: &Contour) -> Vec<I64Vec2> {
    contour.vertices.iter().map(|(vertex, _)| I64Vec2::new(vertex.x.into(), vertex.z.into())).collect()
}

fn edges(points: &[I64Vec2]) -> impl Iterator<Item = (I64Vec2, I64Vec2)> {
    points.iter().copied().zip(points.iter().copied().cycle().skip(1))
}

/// Positive if `point` is on the side of the line from `a` to `b` where an outline has its ground.
fn side(a: I64Vec2, b: I64Vec2, point: I64Vec2) -> i64 {
    (point - a).perp_dot(b - a)
}

/// A hole's outline runs the other way round.
fn is_hole(contour: &Contour) -> bool {
    edges(&points(contour)).map(|(a, b)| side(a, b, I64Vec2::ZERO)).sum::<i64>() < 0
}

/// Whether the way from a corner of an outline to `target` starts over its ground.
fn leads_inwards(outline: &[I64Vec2], at: usize, target: I64Vec2) -> bool {
    let [before, corner, after] = [outline.len() - 1, 0, 1].map(|step| outline[(at + step) % outline.len()]);
    let (first, second) = (side(before, corner, target) > 0, side(corner, after, target) > 0);
    target == corner || if side(before, corner, after) >= 0 { first && second } else { first || second }
}

/// Whether the line from `a` to `b` meets an edge that does not end where it does.
fn meets((a, b): (I64Vec2, I64Vec2), (c, d): (I64Vec2, I64Vec2)) -> bool {
    let straddles = |from, to, first, second| side(from, to, first).signum() != side(from, to, second).signum();
    ![c, d].iter().any(|end| [a, b].contains(end)) && straddles(a, b, c, d) && straddles(c, d, a, b)
}

/// Returns whether every hole was joined.
pub(super) fn join_holes(contours: &mut Vec<Contour>) -> bool {
    let mut holes: Vec<_> = contours.extract_if(.., |contour| is_hole(contour)).collect();
    // One hole may hide another from the outline, until it has become a part of that.
    while let Some((at, outline, (from, to))) = (0..holes.len()).find_map(|at| {
        let outline = contours.iter().position(|contour| contour.region == holes[at].region)?;
        Some((at, outline, bridge(&contours[outline], &holes[at], &holes)?))
    }) {
        let (mut hole, outline) = (holes.swap_remove(at).vertices, &mut contours[outline].vertices);
        hole.rotate_left(to);
        hole.extend([hole[0], outline[from]]);
        outline.splice(from + 1..from + 1, hole);
    }
    holes.is_empty()
}

/// The corners of an outline and of a hole that the shortest line over their ground joins.
fn bridge(outline: &Contour, hole: &Contour, holes: &[Contour]) -> Option<(usize, usize)> {
    let (outer, inner) = (points(outline), points(hole));
    let others = holes.iter().filter(|other| other.region == hole.region).map(points);
    let walls: Vec<_> = others.chain([outer.clone()]).flat_map(|points| Vec::from_iter(edges(&points))).collect();
    let mut pairs: Vec<_> = (0..outer.len()).flat_map(|from| (0..inner.len()).map(move |to| (from, to))).collect();
    pairs.sort_by_key(|&(from, to)| outer[from].distance_squared(inner[to]));
    pairs.into_iter().find(|&(from, to)| {
        leads_inwards(&outer, from, inner[to])
            && leads_inwards(&inner, to, outer[from])
            && !walls.iter().any(|&wall| meets((outer[from], inner[to]), wall))
    })
}
