//! Every fixed size that the physics are held to. The manual says what happens past each.

/// Bytes in a level's file, together with the buffers that it refers to.
pub const MAX_LEVEL_BYTES: u64 = 512 << 20;
/// Triangles in a level, or in all the pieces of one. A height map of 1025 × 1025 samples fits.
pub const MAX_TRIANGLES: usize = 2_200_000;
/// Vertices in the meshes of a level, each copy of a mesh counted.
pub const MAX_VERTICES: usize = 8_000_000;
/// Corners of one face in an OBJ file.
pub const MAX_FACE_CORNERS: usize = 4096;
/// How far a level reaches from the origin, along each axis.
pub const MAX_COORDINATE: f64 = 250_000.0;
/// Named nodes in a level, or in all the pieces of one.
pub const MAX_MARKERS: usize = 250_000;
/// Bytes in the path of a level.
pub const MAX_PATH_BYTES: usize = 256;
/// Pieces between the start and the end of an assembled level.
pub const MAX_PIECES: usize = 1000;
/// Doors of one piece.
pub const MAX_DOORS: usize = 16;
/// The colliders near a character or a car that its owner predicts it against. The nearest count.
pub const MAX_PREDICTED_COLLIDERS: usize = 64;
/// Tiles of a navmesh, each of 96 × 96 cells.
pub const MAX_TILES: usize = 16_384;
/// Other rigid bodies whose boxes hold the centre of one that the game spawns or writes.
pub const MAX_HEAP: usize = 32;
/// Pairs of a trigger and an entity in it, in one zone.
pub const MAX_OVERLAPS: usize = 250_000;
