//! A level's triangles as bytes, for clients that read no artist's file. `docs/levels.md` has the format.

use worldcast::glam::IVec3;

use super::GRID;
use super::builder::{Builder, on_grid};
use super::file::Problem;

/// It ends in the format's version.
pub(super) const MAGIC: &[u8; 8] = b"WCLEVEL1";

pub(super) fn write(vertices: impl ExactSizeIterator<Item = IVec3>, triangles: &[[u32; 3]]) -> Vec<u8> {
    let counts = [vertices.len() as u32, triangles.len() as u32];
    let coordinates = vertices.flat_map(|vertex| vertex.as_uvec3().to_array());
    let words = counts.into_iter().chain(coordinates).chain(triangles.as_flattened().iter().copied());
    MAGIC.iter().copied().chain(words.flat_map(u32::to_le_bytes)).collect()
}

/// Reads what follows the magic.
pub(super) fn read(bytes: &[u8], builder: &mut Builder) -> Result<(), Problem> {
    const DAMAGED: &str = "its baked triangles are damaged or cut short";
    let (&[vertices, triangles], rest) = bytes.as_chunks().0.split_first_chunk().ok_or(DAMAGED)?;
    let [vertex_count, triangle_count] = [vertices, triangles].map(|word| u32::from_le_bytes(word) as usize);
    builder.count(triangle_count).and(builder.count_vertices(vertex_count))?;
    if rest.len() != 3 * (vertex_count + triangle_count) {
        return Err(DAMAGED.into());
    }
    let (vertices, triangles) = rest.as_chunks::<3>().0.split_at(vertex_count);
    for triangle in triangles {
        let corner = |index| {
            let vertex = vertices.get(u32::from_le_bytes(index) as usize).ok_or(DAMAGED)?;
            on_grid(IVec3::from(vertex.map(i32::from_le_bytes)).as_dvec3() / GRID)
        };
        builder.add_triangle([corner(triangle[0])?, corner(triangle[1])?, corner(triangle[2])?]);
    }
    Ok(())
}
