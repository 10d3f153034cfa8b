//! Wavefront OBJ. Each `o` or `g` is a node.

use earcut::Earcut;
use earcut::utils3d::project3d_to_2d;
use tobj::{LoadError, LoadOptions, Mesh};
use worldcast::glam::{DAffine3, DVec3};

use super::builder::{Builder, Node};
use super::file::Problem;
use super::marker::is_intangible;
use crate::limits::MAX_FACE_CORNERS;

/// What tobj calls an object that has no name.
const UNNAMED: &str = "unnamed_object";

pub(super) fn read(bytes: &[u8], builder: &mut Builder) -> Result<(), Problem> {
    let text = geometry_records(&encoding_rs::UTF_8.decode(bytes).0, builder)?;
    let mut rest = text.as_bytes();
    let loaded = tobj::load_obj_buf(&mut rest, &LoadOptions::default(), |_| Err(LoadError::OpenFileFailed));
    let line = Some(text[..text.len() - rest.len()].lines().count());
    let (models, _) = loaded.map_err(|error| match error {
        LoadError::FaceParseError => Problem { line, message: "a face must list the numbers of its vertices".into() },
        LoadError::FaceVertexOutOfBounds => "it is damaged: a face names a vertex that is not there".into(),
        LoadError::PositionParseError => {
            Problem { line, message: "a vertex must be three numbers, as in `v 1.5 0 -2`".into() }
        }
        other => Problem { line, message: format!("it is damaged: {other}") },
    })?;
    for model in models.iter().filter(|model| !model.mesh.positions.is_empty()) {
        let positions = model.mesh.positions.as_chunks::<3>().0;
        let triangles = &triangulate(&model.mesh, positions);
        let positions = &positions.iter().copied().map(DVec3::from).collect::<Vec<_>>();
        let name = Some(&*model.name).filter(|name| *name != UNNAMED);
        builder.add_node(&Node {
            name,
            is_solid: !name.is_some_and(is_intangible),
            transform: DAffine3::IDENTITY,
            positions,
            triangles,
        })?;
    }
    Ok(())
}

/// Blanks every line that does not bear on collision. tobj would take a polyline for a face, and a bad normal or material
/// for an error.
fn geometry_records(text: &str, builder: &mut Builder) -> Result<String, Problem> {
    let (mut kept, mut is_in_a_marker) = (String::with_capacity(text.len()), false);
    let lines = text.split_terminator(if text.contains('\n') { '\n' } else { '\r' });
    let vertices = lines.clone().filter(|line| line.split_whitespace().next() == Some("v")).count() as u64;
    for (at, line) in lines.enumerate() {
        let record = line.split(" #").next().unwrap_or_default().trim();
        let mut words = record.split_whitespace();
        match words.next() {
            Some("v") => {
                builder.count_vertices(1)?;
                // A weight or a colour may follow.
                kept.push('v');
                kept.extend(words.take(3).flat_map(|word| [" ", word]));
            }
            Some("o") => {
                is_in_a_marker = is_intangible(record[1..].trim_start());
                kept.push_str(record);
            }
            // A line may list several groups, and Blender gives each material of an object one.
            Some("g") if !is_in_a_marker => {
                let name = words.clone().find(|name| is_intangible(name)).or(words.next());
                kept.extend(["g ", name.unwrap_or(UNNAMED)]);
            }
            Some("f") => {
                let is_missing = |word: &&str| {
                    word.split('/')
                        .next()
                        .and_then(|it| it.parse::<i64>().ok())
                        .is_some_and(|it| it == 0 || it.unsigned_abs() > vertices)
                };
                if let Some(word) = words.clone().find(is_missing) {
                    return Err(Problem {
                        line: Some(at + 1),
                        message: format!("the face names a vertex that is not there: {word:.40}"),
                    });
                }
                let corners = words.count();
                if !(3..=MAX_FACE_CORNERS).contains(&corners) {
                    let message = format!("a face has from 3 to {MAX_FACE_CORNERS} corners, not {corners}");
                    return Err(Problem { line: Some(at + 1), message });
                }
                builder.count(corners - 2)?;
                kept.push_str(record);
            }
            _ => {}
        }
        kept.push('\n');
    }
    Ok(kept)
}

/// A face may be concave, as a wall with a doorway is, so a fan of triangles would not do.
fn triangulate(mesh: &Mesh, positions: &[[f64; 3]]) -> Vec<[u32; 3]> {
    if mesh.face_arities.is_empty() {
        return mesh.indices.as_chunks().0.into();
    }
    let (mut triangles, mut rest) = (Vec::new(), &mesh.indices[..]);
    let (mut earcut, mut outline, mut flat, mut cut) = (Earcut::new(), Vec::new(), Vec::new(), Vec::<u32>::new());
    for face in mesh.face_arities.iter().filter_map(|&corners| rest.split_off(..corners as usize)) {
        outline.clear();
        outline.extend(face.iter().map(|&index| positions[index as usize]));
        if face.len() > 3
            && outline.as_flattened().iter().all(|part| part.is_finite())
            && project3d_to_2d(&outline, face.len(), &mut flat)
        {
            earcut.earcut(flat.iter().copied(), &[], &mut cut);
            triangles.extend(cut.as_chunks::<3>().0.iter().map(|corners| corners.map(|at| face[at as usize])));
        } else {
            triangles.extend(face[1..].windows(2).map(|pair| [face[0], pair[0], pair[1]]));
        }
    }
    triangles
}
