//! What clients are told of a zone's level: which files it is made of, and where each one stands.

use worldcast::glam::{DQuat, DVec3};
use worldcast::{Component, Data};
use worldcast_systems::bodies::Transform;

use super::builder::{Builder, on_grid};
use super::file::Problem;
use super::{GRID, Level, LevelError, LevelFile, Marker, Origin};

/// A file, and the hash of the triangles that the server read from it.
#[derive(Data, Debug, Clone, PartialEq)]
pub(crate) struct MeshFile {
    pub file: LevelFile,
    pub hash: u32,
}

/// Where a piece stands, with y up. It keeps vertices on their grid, so that nothing is rounded.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Placement {
    /// Quarter turns to the left, which come first.
    #[field(range = 0..=3)]
    pub turns: u8,
    #[field(range = -250_000..=250_000, precision = 1.0 / GRID)]
    pub offset: DVec3,
}

impl Placement {
    pub fn pose(self) -> Transform {
        Transform {
            position: self.offset,
            rotation: DQuat::from_rotation_y(f64::from(self.turns) * std::f64::consts::FRAC_PI_2),
        }
    }

    pub fn apply(self, point: DVec3) -> DVec3 {
        (0..self.turns).fold(point, |point, _| DVec3::new(point.z, point.y, -point.x)) + self.offset
    }
}

#[derive(Data, Debug, Clone, Copy, PartialEq)]
pub(crate) struct Piece {
    /// Its place among the `files`.
    pub file: u32,
    pub placement: Placement,
}

/// One entity has it in a zone with a level or with meshes for colliders, and every client holds that.
#[derive(Component, Debug, Clone, Default, PartialEq)]
pub(crate) struct LevelGeometry {
    pub files: Vec<MeshFile>,
    pub pieces: Vec<Piece>,
    /// Whether the zone has z up.
    pub z_up: bool,
    /// Differs whenever the rest does, and is never 0.
    pub checksum: u32,
}

#[cfg(feature = "server")]
impl LevelGeometry {
    pub fn new<'a>(level: Option<&Level>, meshes: impl Iterator<Item = &'a Level>, z_up: bool) -> Self {
        // A collider names its mesh by path alone, and clients take the first file that has it.
        let mut files: Vec<_> = meshes.filter_map(|mesh| mesh.file().cloned()).collect();
        let piece = |(file, placement): (&MeshFile, Placement)| {
            let index = files.iter().position(|known| known == file).unwrap_or_else(|| {
                files.push(file.clone());
                files.len() - 1
            });
            Piece { file: index as u32, placement }
        };
        let pieces: Vec<_> = level.into_iter().flat_map(Level::placed_files).map(piece).collect();
        let checksum = crc32fast::hash(format!("{files:?}{pieces:?}{z_up}").as_bytes()).max(1);
        Self { files, pieces, z_up, checksum }
    }
}

impl Level {
    /// Makes one level of these, each of which came from a file. There is at least one.
    pub(crate) fn join(pieces: &[(Level, Placement)]) -> Result<Self, LevelError> {
        if let [(whole, placement)] = pieces
            && *placement == Placement::default()
        {
            return Ok(whole.clone());
        }
        let (mut builder, mut placed) = (Builder::default(), Vec::new());
        for (index, (piece, placement)) in pieces.iter().enumerate() {
            let file = piece.file().expect("a piece has a file");
            let in_all = |problem: Problem| {
                file.file.error(format!("the level is too large with this piece: {}", problem.message))
            };
            add_piece(&mut builder, piece, *placement, index).map_err(in_all)?;
            placed.push((file.clone(), *placement));
        }
        Ok(Self::new(builder, Origin::Pieces(placed)))
    }
}

fn add_piece(builder: &mut Builder, piece: &Level, placement: Placement, index: usize) -> Result<(), Problem> {
    builder.count(piece.triangle_count())?;
    for triangle in piece.triangles() {
        let [a, b, c] = triangle.map(|corner| on_grid(placement.apply(corner)));
        builder.add_triangle([a?, b?, c?]);
    }
    let turn = placement.pose().rotation;
    piece.0.markers.iter().try_for_each(|marker| {
        let (position, rotation) = (placement.apply(marker.position), turn * marker.rotation);
        builder.add_marker(Marker { position, rotation, piece: index, ..marker.clone() })
    })
}
