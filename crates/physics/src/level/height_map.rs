//! Height maps: a PNG, or the square of raw 16-bit samples that terrain editors export.

use std::io::Cursor;

use worldcast::glam::{DAffine3, DVec3, Vec3};

use super::builder::{Builder, Node};
use super::file::Problem;

/// Heights from 0 to 1, row by row.
struct Samples {
    columns: usize,
    heights: Vec<f64>,
}

pub(super) fn read(bytes: &[u8], is_png: bool, size: Option<Vec3>, builder: &mut Builder) -> Result<(), Problem> {
    let size = size.ok_or("a height map needs a `size`: its width, the height of white, and its length")?.as_dvec3();
    if !size.is_finite() || size.x <= 0.0 || size.y < 0.0 || size.z <= 0.0 {
        return Err(format!("a height map's `size` must be positive, not {size}").into());
    }
    let Samples { columns, heights } = if is_png { read_png(bytes, builder)? } else { read_raw(bytes, builder)? };
    let rows = heights.len() / columns;
    let share = |at: usize, count: usize| at as f64 / (count - 1) as f64 - 0.5;
    let position = |(at, &height)| DVec3::new(share(at % columns, columns), height, share(at / columns, rows)) * size;
    let positions = &heights.iter().enumerate().map(position).collect::<Vec<_>>();
    let cells = (0..heights.len() - columns).filter(|at| at % columns < columns - 1).map(|at| at as u32);
    let next_row = columns as u32;
    let halves = |at: u32| [[at, at + next_row, at + 1], [at + 1, at + next_row, at + next_row + 1]];
    let triangles = &cells.flat_map(halves).collect::<Vec<_>>();
    builder.add_node(&Node { name: None, is_solid: true, transform: DAffine3::IDENTITY, positions, triangles })
}

fn count(columns: usize, rows: usize, builder: &mut Builder) -> Result<(), Problem> {
    if columns < 2 || rows < 2 {
        return Err(format!("a height map has at least 2 × 2 samples, not {columns} × {rows}").into());
    }
    let counted = builder.count((columns - 1).saturating_mul(rows - 1).saturating_mul(2));
    counted.map_err(|_| {
        format!("it has {columns} × {rows} samples, and 1025 × 1025 are about the most: scale it down").into()
    })
}

/// An image in colour gives its first channel.
fn read_png(bytes: &[u8], builder: &mut Builder) -> Result<Samples, Problem> {
    let damaged = |error| format!("it is not a PNG image, or is damaged: {error}");
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(damaged)?;
    count(reader.info().width as usize, reader.info().height as usize, builder)?;
    let mut pixels = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let frame = reader.next_frame(&mut pixels).map_err(damaged)?;
    if (frame.width, frame.height) != reader.info().size() {
        return Err("it is animated: save it as a still image".into());
    }
    let is_deep = frame.bit_depth == png::BitDepth::Sixteen;
    let height = |pixel: &[u8]| u16::from_be_bytes([pixel[0], pixel[usize::from(is_deep)]]);
    let pixels = pixels.chunks_exact(frame.line_size / frame.width as usize);
    Ok(Samples { columns: frame.width as usize, heights: pixels.map(height).map(share_of_white).collect() })
}

fn read_raw(bytes: &[u8], builder: &mut Builder) -> Result<Samples, Problem> {
    let side = (bytes.len() / 2).isqrt();
    if side * side * 2 != bytes.len() {
        return Err(
            format!("its {} bytes are no square of 16-bit samples: export it so, or as a PNG", bytes.len()).into()
        );
    }
    count(side, side, builder)?;
    let samples = bytes.as_chunks().0.iter().map(|&sample| u16::from_le_bytes(sample));
    Ok(Samples { columns: side, heights: samples.map(share_of_white).collect() })
}

fn share_of_white(sample: u16) -> f64 {
    f64::from(sample) / f64::from(u16::MAX)
}
