//! Gathers the triangles and the markers of a level, whatever they are read from.

use rustc_hash::FxHashMap;
use worldcast::glam::{DAffine3, DQuat, DVec3, I64Vec3, IVec3};

use super::file::Problem;
use super::{GRID, LevelFile, Marker, marker};
use crate::frame::{Frame, bounds};
use crate::limits::{MAX_COORDINATE, MAX_MARKERS, MAX_TRIANGLES, MAX_VERTICES};

/// The least size of a marker, so that a flat one can be given to a collider.
const THINNEST: f64 = 0.01;

/// Vertices lie on a grid of whole numbers, so that every machine and every language has exactly the same level.
#[derive(Default)]
pub(super) struct Builder {
    frame: Frame,
    scale: f64,
    pub vertices: Vec<IVec3>,
    pub triangles: Vec<[u32; 3]>,
    pub markers: Vec<Marker>,
    known_vertices: FxHashMap<IVec3, u32>,
    /// The triangles that have been read, with those that are not kept.
    counted: usize,
    counted_vertices: usize,
}

/// Part of a file, in that file's axes and units.
pub(super) struct Node<'a> {
    pub name: Option<&'a str>,
    pub is_solid: bool,
    pub transform: DAffine3,
    pub positions: &'a [DVec3],
    pub triangles: &'a [[u32; 3]],
}

impl Builder {
    pub fn for_file(file: &LevelFile) -> Self {
        Self { frame: Frame { z_up: file.z_up }, scale: file.scale.into(), ..Self::default() }
    }

    /// Counts triangles against the limit, before any memory is taken for them.
    pub fn count(&mut self, triangles: usize) -> Result<(), Problem> {
        self.counted = self.counted.saturating_add(triangles);
        if self.counted > MAX_TRIANGLES {
            return Err(
                format!("it has over {MAX_TRIANGLES} triangles, which is the limit: export a plainer mesh").into()
            );
        }
        Ok(())
    }

    /// Counts vertices that a file gives its triangles, whether or not those use them.
    pub fn count_vertices(&mut self, vertices: usize) -> Result<(), Problem> {
        self.counted_vertices = self.counted_vertices.saturating_add(vertices);
        if self.counted_vertices > MAX_VERTICES {
            return Err(format!("its meshes have over {MAX_VERTICES} vertices, which is the limit").into());
        }
        Ok(())
    }

    pub fn add_node(&mut self, node: &Node) -> Result<(), Problem> {
        if let Some(name) = node.name.filter(|name| !name.is_empty()) {
            self.add_marker(self.marker(name, node)?)?;
        }
        if !node.is_solid {
            return Ok(());
        }
        let place = |&position| self.snap(node.transform.transform_point3(position));
        let points = node.positions.iter().map(place).collect::<Result<Vec<_>, _>>()?;
        let is_mirrored = node.transform.matrix3.determinant() < 0.0;
        for &[a, b, c] in node.triangles {
            let corners = if is_mirrored { [a, c, b] } else { [a, b, c] };
            let [Some(a), Some(b), Some(c)] = corners.map(|index| points.get(index as usize).copied()) else {
                return Err("it is damaged: a triangle names a vertex that is not there".into());
            };
            self.add_triangle([a, b, c]);
        }
        Ok(())
    }

    pub fn add_marker(&mut self, marker: Marker) -> Result<(), Problem> {
        if self.markers.len() == MAX_MARKERS {
            return Err(format!("it has over {MAX_MARKERS} named nodes, which is the limit").into());
        }
        self.markers.push(marker);
        Ok(())
    }

    /// A triangle with no area stops nothing, and is left out.
    pub fn add_triangle(&mut self, corners: [IVec3; 3]) {
        let [a, b, c] = corners.map(|corner| corner.as_i64vec3());
        let (u, v): (I64Vec3, I64Vec3) = (b - a, c - a);
        let differ = |i: usize, j: usize| i128::from(u[i]) * i128::from(v[j]) != i128::from(u[j]) * i128::from(v[i]);
        if differ(0, 1) || differ(1, 2) || differ(2, 0) {
            self.triangles.push(corners.map(|corner| {
                *self.known_vertices.entry(corner).or_insert_with(|| {
                    self.vertices.push(corner);
                    self.vertices.len() as u32 - 1
                })
            }));
        }
    }

    fn snap(&self, point: DVec3) -> Result<IVec3, Problem> {
        on_grid(self.frame.import(point) * self.scale)
    }

    fn marker(&self, name: &str, node: &Node) -> Result<Marker, Problem> {
        // An empty node stands for a cube that reaches its scale to each side, as editors draw one.
        let (min, max) = if node.positions.is_empty() {
            (DVec3::NEG_ONE, DVec3::ONE)
        } else {
            bounds(node.positions.iter().copied())
        };
        let axes = node.transform.matrix3;
        let scale = DVec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length());
        let is_flat = axes.determinant().abs() < 1e-30 || !axes.is_finite();
        let rotation =
            if is_flat { DQuat::IDENTITY } else { node.transform.to_scale_rotation_translation().1.normalize() };
        Ok(Marker {
            name: marker::without_prefix(name).into(),
            position: self.snap(node.transform.transform_point3((min + max) / 2.0))?.as_dvec3() / GRID,
            rotation: self.frame.import_rotation(rotation),
            size: self.frame.import((max - min) * scale * self.scale).abs().max(DVec3::splat(THINNEST)),
            piece: 0,
        })
    }
}

pub(super) fn on_grid(point: DVec3) -> Result<IVec3, Problem> {
    if !point.is_finite() {
        Err("it is damaged: a coordinate is not a number".into())
    } else if point.abs().max_element() > MAX_COORDINATE {
        let far = point.abs().max_element();
        Err(format!(
            "it reaches {far:.3e} from the origin, but the limit is {MAX_COORDINATE}: move it, or set its `scale`"
        )
        .into())
    } else {
        Ok((point * GRID).round().as_ivec3())
    }
}
