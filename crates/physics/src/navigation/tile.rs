//! Bakes one square of a navmesh, with Recast.

use std::sync::Arc;

use parry3d_f64::bounding_volume::Aabb;
use rerecast::{
    Aabb3d, AreaType, BuildContoursFlags, ConvexVolume, DetailNavmesh, HeightfieldBuilder, PolygonNavmesh, RegionId,
};
use smallvec::SmallVec;
use worldcast::glam::{DVec3, Vec3Swizzles};
use worldcast_systems::bodies::Transform;

use super::grid::{Grid, TILE_CELLS, TileKey};
use super::holes::join_holes;
use super::polygon::{Beyond, Polygon};
use crate::Level;
use crate::collider::Form;
use crate::frame::{BOX_TRIANGLES, aabb, bounds, corners, to_world};

/// Patches of fewer cells are dropped, and those of fewer than the second are merged with a neighbour.
const REGION_CELLS: (u16, u16) = (64, 400);
const MAX_EDGE_CELLS: u16 = 64;
const MAX_CORNERS: u16 = 6;
/// The cells between samples of the ground's height.
const DETAIL_CELLS: f32 = 6.0;
/// Recast counts heights in 16 bits.
const MAX_LAYERS: f64 = 60_000.0;

/// A collider at rest, which the navmesh goes around and over.
pub(super) struct Obstacle {
    pub form: Form,
    /// That of the form's centre.
    pub pose: Transform,
    pub bounds: Aabb,
}

impl Obstacle {
    /// A capsule counts as the box around it.
    fn box_corners(&self) -> Option<[DVec3; 8]> {
        let half_size = match self.form {
            Form::Box { half_size } => half_size,
            Form::Capsule { half_axis, radius } => half_axis.abs() + radius,
            Form::Mesh(_) => return None,
        };
        Some(corners(-half_size, half_size).map(|corner| to_world(&self.pose, corner)))
    }

    pub fn triangles(&self) -> Vec<[DVec3; 3]> {
        match (&self.form, self.box_corners()) {
            (Form::Mesh(mesh), _) => mesh.triangles().map(|it| it.map(|corner| to_world(&self.pose, corner))).collect(),
            (_, corners) => {
                corners.iter().flat_map(|corners| BOX_TRIANGLES.map(|it| it.map(|at| corners[at]))).collect()
            }
        }
    }

    /// Recast sees only surfaces, and so takes the floor inside a tall box for a room.
    fn inside(&self, grid: &Grid, origin: DVec3) -> Option<ConvexVolume> {
        let mut corners = self.box_corners()?;
        corners.sort_by(|a, b| a.y.total_cmp(&b.y));
        let (bottom, top) = (corners[3].y, corners[4].y - grid.settings.height / 2.0);
        let is_upright = corners[3].y - corners[0].y < grid.climb();
        let (base, centre) = (&mut corners[..4], self.pose.position);
        base.sort_by(|a, b| (*a - centre).xz().to_angle().total_cmp(&(*b - centre).xz().to_angle()));
        (is_upright && bottom < top).then(|| ConvexVolume {
            vertices: base.iter().map(|&corner| (corner - origin).xz().as_vec2().to_array().into()).collect(),
            min_y: (bottom - grid.climb() - origin.y) as f32,
            max_y: (top - origin.y) as f32,
            area: AreaType::NOT_WALKABLE,
        })
    }
}

#[derive(Default)]
pub(super) struct Tile {
    pub polygons: Vec<Arc<Polygon>>,
    /// The triangles of obstacles that can be stood on.
    pub platforms: Vec<[DVec3; 3]>,
}

/// The box that bears on a tile.
pub(super) fn surroundings(grid: &Grid, (column, row): TileKey) -> (DVec3, DVec3) {
    let (side, border) = (grid.tile_side(), f64::from(grid.border()) * grid.cell);
    let corner = |column: i32, row: i32, y| DVec3::new(f64::from(column) * side, y, f64::from(row) * side);
    let margin = DVec3::new(border, 0.0, border);
    (corner(column, row, grid.min.y) - margin, corner(column + 1, row + 1, grid.max.y) + margin)
}

pub(super) fn bake(grid: &Grid, key: TileKey, level: Option<&Level>, obstacles: &[&Obstacle]) -> Result<Tile, String> {
    let (min, max) = surroundings(grid, key);
    let is_near = |triangle: &[DVec3; 3]| matches!(bounds(*triangle), (low, high) if low.cmple(max).all() && high.cmpge(min).all());
    let mut triangles: Vec<_> = obstacles.iter().flat_map(|obstacle| obstacle.triangles()).filter(is_near).collect();
    let platforms = triangles.iter().copied().filter(|triangle| grid.is_walkable(triangle)).collect();
    if let Some(level) = level {
        triangles.extend(level.mesh().bvh().intersect_aabb(&aabb(min, max)).map(|index| level.triangle(index)));
    }
    let (low, high) = bounds(triangles.iter().filter(|triangle| grid.is_walkable(triangle)).flatten().copied());
    if low.y > high.y {
        return Ok(Tile::default());
    }
    // Recast works in 32-bit floats, so it is given the tile about its own corner. Heights line up from tile to tile.
    let (layer, cell) = (grid.cell_height(), grid.cell as f32);
    let origin = min.with_y(((low.y.max(min.y) / layer).floor() - 1.5) * layer);
    let top = (high.y.min(max.y) + 2.0 * grid.settings.height - origin.y).min(MAX_LAYERS * layer);
    let aabb = Aabb3d { min: Default::default(), max: (max - origin).with_y(top).as_vec3().to_array().into() };
    let layers = |height: f64| (height / layer).round() as u16;
    let (headroom, climb) = (layers(grid.settings.height).max(3), layers(grid.climb()));

    let mut field = HeightfieldBuilder { aabb, cell_size: cell, cell_height: layer as f32 }.build().map_err(text)?;
    for triangle in &triangles {
        let area = if grid.is_walkable(triangle) { AreaType::DEFAULT_WALKABLE } else { AreaType::NOT_WALKABLE };
        field
            .rasterize_triangle(triangle.map(|corner| (corner - origin).as_vec3().to_array().into()), area, climb)
            .map_err(text)?;
    }
    field.filter_low_hanging_walkable_obstacles(climb);
    // It compares the cells on both sides of each, so a slope rises twice over.
    field.filter_ledge_spans(headroom, climb.max(layers(2.0 * grid.rise()) + 1));
    field.filter_walkable_low_height_spans(headroom);
    let mut open = field.into_compact(headroom, climb).map_err(text)?;
    obstacles
        .iter()
        .filter_map(|obstacle| obstacle.inside(grid, origin))
        .for_each(|it| open.mark_convex_poly_area(&it));
    if grid.settings.bounds.is_some() {
        outside(grid, origin, (min, max), top).for_each(|it| open.mark_convex_poly_area(&it));
    }
    open.erode_walkable_area(grid.erosion());
    open.build_distance_field();
    open.build_regions(grid.border(), REGION_CELLS.0, REGION_CELLS.1).map_err(text)?;
    // An outline may stray from the cells, but not by as much as was taken off them.
    let stray = (0.9 * f32::from(grid.erosion())).min(1.3);
    let cut = |stray: f32| {
        let mut outlines = open.build_contours(stray, MAX_EDGE_CELLS, BuildContoursFlags::default());
        join_holes(&mut outlines.contours).then(|| outlines.into_polygon_mesh(MAX_CORNERS).ok())?
    };
    // One that strays may cross itself.
    let mesh =
        [stray, stray / 2.0, 0.0].into_iter().find_map(cut).ok_or("its outline is tangled: try another `cell_size`")?;
    let detail = DetailNavmesh::new(&mesh, &open, DETAIL_CELLS * cell, 2.0 * layer as f32).map_err(text)?;
    Ok(Tile { polygons: polygons(grid, key, origin, &mesh, &detail), platforms })
}

fn text(error: impl std::fmt::Display) -> String {
    error.to_string()
}

/// The strips of a tile's surroundings that are out of the grid's bounds.
fn outside(grid: &Grid, origin: DVec3, (min, max): (DVec3, DVec3), top: f64) -> impl Iterator<Item = ConvexVolume> {
    let strips = [
        (min, max.with_x(grid.min.x)),
        (min.with_x(grid.max.x), max),
        (min, max.with_z(grid.min.z)),
        (min.with_z(grid.max.z), max),
    ];
    strips.into_iter().filter(|(low, high)| low.x < high.x && low.z < high.z).map(move |(low, high)| ConvexVolume {
        vertices: [low, low.with_x(high.x), high, high.with_x(low.x)]
            .map(|it| (it - origin).xz().as_vec2().to_array().into())
            .into(),
        min_y: 0.0,
        max_y: top as f32,
        area: AreaType::NOT_WALKABLE,
    })
}

fn polygons(
    grid: &Grid,
    (column, row): TileKey,
    origin: DVec3,
    mesh: &PolygonNavmesh,
    detail: &DetailNavmesh,
) -> Vec<Arc<Polygon>> {
    // Corners are worked out from whole cells, so that those on a border are the same in both tiles.
    let corner = |index: u16| {
        let [x, y, z] = mesh.vertices[usize::from(index)].to_array().map(f64::from);
        let cells = |tile: i32, within: f64| (f64::from(tile) * f64::from(TILE_CELLS) + within) * grid.cell;
        DVec3::new(cells(column, x), origin.y + y * grid.cell_height(), cells(row, z))
    };
    let beyond = |neighbour: u16| match neighbour {
        PolygonNavmesh::NO_CONNECTION => Beyond::Wall,
        index if index & RegionId::BORDER_REGION.bits() == 0 => Beyond::Polygon(index),
        side => {
            [Beyond::Tile(-1, 0), Beyond::Tile(0, 1), Beyond::Tile(1, 0), Beyond::Tile(0, -1)][usize::from(side & 3)]
        }
    };
    let neighbours = mesh.polygon_neighbors.chunks(MAX_CORNERS.into());
    let polygon = |((indices, neighbours), part): ((Vec<u16>, &[u16]), &rerecast::SubMesh)| {
        let vertex = |at: u8| {
            origin
                + DVec3::from(
                    detail.vertices[part.base_vertex_index as usize + usize::from(at)].to_array().map(f64::from),
                )
        };
        let triangles = &detail.triangles[part.base_triangle_index as usize..][..part.triangle_count as usize];
        let surface: Box<[_]> = triangles.iter().map(|triangle| triangle.map(vertex)).collect();
        // Recast's corners go the other way round.
        let corners: SmallVec<_> = indices.iter().rev().copied().map(corner).collect();
        let mut beyond: SmallVec<_> = neighbours[..indices.len()].iter().rev().copied().map(beyond).collect();
        beyond.rotate_left(1);
        let (min, max) = bounds(corners.iter().chain(surface.as_flattened()).copied());
        Arc::new(Polygon { corners, beyond, surface, min, max })
    };
    mesh.polygons().map(Iterator::collect).zip(neighbours).zip(&detail.meshes).map(polygon).collect()
}
