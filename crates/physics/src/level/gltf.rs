//! glTF 2.0, as JSON or as GLB.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gltf::accessor::{DataType, Dimensions};
use gltf::buffer::Source as BufferSource;
use gltf::json::validation::Checked;
use gltf::mesh::Mode;
use gltf::scene::Transform;
use gltf::{Accessor, Document, Gltf, Primitive, Semantic};
use worldcast::glam::{DAffine3, DMat4, DQuat, DVec3, Mat4, Quat, Vec3};

use super::builder::{Builder, Node};
use super::file::{Problem, Source};
use super::marker::is_intangible;
use crate::limits::MAX_LEVEL_BYTES;

/// The starts of the names of extensions that only change how things look.
const LOOKS: [&str; 5] = ["KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_", "EXT_lights_"];
/// A file may use it without requiring it, but its copies of a mesh would then be missing.
const INSTANCING: &str = "EXT_mesh_gpu_instancing";
const GLB_HEADER_BYTES: u32 = 12;

fn damaged(cause: impl std::fmt::Display) -> Problem {
    format!("it is damaged: {cause}").into()
}

pub(super) fn read(path: &str, bytes: &[u8], source: &mut Source, builder: &mut Builder) -> Result<(), Problem> {
    // The library indexes and subtracts without checks. The cases that are known are refused before it can.
    let read = catch_unwind(AssertUnwindSafe(|| {
        let (document, blob) = parse(bytes)?;
        let buffers = load_buffers(&document, blob, path, source)?;
        add_scene(&document, &buffers, builder)
    }));
    read.unwrap_or_else(|_| Err(damaged("its accessors do not fit their buffers")))
}

fn parse(bytes: &[u8]) -> Result<(Document, Option<Vec<u8>>), Problem> {
    let parsed = match bytes.strip_prefix(b"glTF") {
        Some(rest)
            if rest
                .get(4..)
                .and_then(<[u8]>::first_chunk)
                .is_none_or(|&length| u32::from_le_bytes(length) < GLB_HEADER_BYTES) =>
        {
            return Err(damaged("its header is cut short"));
        }
        Some(_) => Gltf::from_slice_without_validation(bytes),
        None => Gltf::from_slice_without_validation(encoding_rs::UTF_8.decode(bytes).0.as_bytes()),
    };
    let Gltf { document, blob } = parsed.map_err(|error| format!("it is not glTF 2.0, or is damaged: {error}"))?;
    let mut root = document.into_json();
    let needed = root.extensions_required.iter().chain(root.extensions_used.iter().filter(|name| *name == INSTANCING));
    if let Some(name) = needed.into_iter().find(|name| !LOOKS.iter().any(|start| name.starts_with(start))) {
        return Err(format!("it needs the extension {name}, which is not supported: export it without that").into());
    }
    keep_geometry(&mut root)?;
    Ok((Document::from_json(root).map_err(damaged)?, blob))
}

/// Drops all that collision has no use for, so that no fault in it refuses the level.
fn keep_geometry(root: &mut gltf::json::Root) -> Result<(), Problem> {
    (root.extensions_required, root.materials, root.textures, root.images, root.samplers) = Default::default();
    (root.animations, root.cameras, root.skins) = Default::default();
    root.nodes.iter_mut().for_each(|node| (node.camera, node.skin) = (None, None));
    for mesh in &mut root.meshes {
        for primitive in &mut mesh.primitives {
            (primitive.material, primitive.targets) = (None, None);
            primitive.attributes.retain(|semantic, _| *semantic == Checked::Valid(Semantic::Positions));
            for index in primitive.attributes.values() {
                let accessor = root
                    .accessors
                    .get_mut(index.value())
                    .ok_or_else(|| damaged("a mesh names an accessor that is not there"))?;
                (accessor.min, accessor.max) = (Some([0; 3].into()), Some([0; 3].into()));
            }
        }
        // The standard says to skip these.
        mesh.primitives.retain(|primitive| !primitive.attributes.is_empty());
    }
    Ok(())
}

fn load_buffers(
    document: &Document,
    mut blob: Option<Vec<u8>>,
    path: &str,
    source: &mut Source,
) -> Result<Vec<Vec<u8>>, Problem> {
    let folder = path.rfind('/').map_or("", |slash| &path[..=slash]);
    let load = |buffer: gltf::Buffer| match buffer.source() {
        BufferSource::Bin => blob.take().ok_or_else(|| damaged("its binary chunk is missing")),
        BufferSource::Uri(uri) => match data_url::DataUrl::process(uri) {
            Ok(data) => Ok(data.decode_to_vec().map_err(|_| damaged("an embedded buffer is not Base64"))?.0),
            Err(_) => {
                let name = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
                source
                    .read(&format!("{folder}{name}"))
                    .map_err(|cause| format!("its buffer `{name:.200}`: {cause}").into())
            }
        },
    };
    document.buffers().map(load).collect()
}

fn add_scene(document: &Document, buffers: &[Vec<u8>], builder: &mut Builder) -> Result<(), Problem> {
    let scene = document.default_scene().or_else(|| document.scenes().next()).ok_or("it has no scene")?;
    let mut pending: Vec<_> = scene.nodes().map(|node| (node, DAffine3::IDENTITY, true)).collect();
    pending.reverse();
    let mut is_added = vec![false; document.nodes().len()];
    while let Some((node, parent, is_solid)) = pending.pop() {
        if std::mem::replace(&mut is_added[node.index()], true) {
            return Err(damaged(format_args!("node {} has two parents, or is its own ancestor", node.index())));
        }
        let (transform, is_solid) =
            (parent * local_transform(&node), is_solid && !node.name().is_some_and(is_intangible));
        let (mut positions, mut triangles) = (Vec::new(), Vec::new());
        for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
            read_primitive(&primitive, buffers, builder, &mut positions, &mut triangles)?;
        }
        builder.add_node(&Node {
            name: node.name(),
            is_solid,
            transform,
            positions: &positions,
            triangles: &triangles,
        })?;
        let first = pending.len();
        pending.extend(node.children().map(|child| (child, transform, is_solid)));
        pending[first..].reverse();
    }
    Ok(())
}

fn local_transform(node: &gltf::Node) -> DAffine3 {
    match node.transform() {
        Transform::Matrix { matrix } => DAffine3::from_mat4(DMat4::from_cols_array(
            &Mat4::from_cols_array_2d(&matrix).to_cols_array().map(f64::from),
        )),
        Transform::Decomposed { translation, rotation, scale } => {
            let [translation, scale] = [translation, scale].map(|parts| Vec3::from(parts).as_dvec3());
            let rotation: DQuat = Quat::from_array(rotation).as_dquat();
            DAffine3::from_scale_rotation_translation(scale, rotation / rotation.length(), translation)
        }
    }
}

fn check_accessor(accessor: &Accessor, dimensions: Dimensions, types: &[DataType]) -> Result<(), Problem> {
    let stride = accessor.view().and_then(|view| view.stride()).unwrap_or(accessor.size());
    let fits = |count: usize, offset: usize, view: Option<gltf::buffer::View>| {
        let (start, length) = view.map_or((0, 0), |view| (view.offset(), view.length()));
        count > 0 && count.max(offset).max(start).max(length) as u64 <= MAX_LEVEL_BYTES
    };
    let is_sound = accessor.dimensions() == dimensions
        && types.contains(&accessor.data_type())
        && fits(accessor.count(), accessor.offset(), accessor.view())
        && accessor.sparse().is_none_or(|sparse| {
            let (indices, values) = (sparse.indices(), sparse.values());
            let parts = [(indices.offset(), indices.view()), (values.offset(), values.view())];
            parts.into_iter().all(|(offset, view)| view.stride().is_none() && fits(sparse.count(), offset, Some(view)))
        })
        && stride >= accessor.size();
    is_sound
        .then_some(())
        .ok_or_else(|| damaged(format_args!("accessor {} has the wrong type or size", accessor.index())))
}

/// Points and lines stop nothing, and are left out.
fn read_primitive(
    primitive: &Primitive,
    buffers: &[Vec<u8>],
    builder: &mut Builder,
    positions: &mut Vec<DVec3>,
    triangles: &mut Vec<[u32; 3]>,
) -> Result<(), Problem> {
    let is_solid = matches!(primitive.mode(), Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan);
    let Some(vertices) = primitive.get(&Semantic::Positions).filter(|_| is_solid) else { return Ok(()) };
    check_accessor(&vertices, Dimensions::Vec3, &[DataType::F32])?;
    let indices = primitive.indices();
    indices
        .iter()
        .try_for_each(|it| check_accessor(it, Dimensions::Scalar, &[DataType::U8, DataType::U16, DataType::U32]))?;
    let corners = indices.as_ref().unwrap_or(&vertices).count();
    let faces = if primitive.mode() == Mode::Triangles { corners / 3 } else { corners.saturating_sub(2) };
    builder.count(faces)?;

    let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice));
    let cut_short = || damaged("a mesh reaches past the end of its buffer");
    let indices: Vec<u32> = match indices {
        Some(_) => reader.read_indices().ok_or_else(cut_short)?.into_u32().collect(),
        None => (0..corners as u32).collect(),
    };
    // Many primitives may share one long list of vertices, so only the part that this one uses is read.
    let (low, high) = indices.iter().fold((u32::MAX, 0), |(low, high), &index| (low.min(index), high.max(index)));
    let (first, count) = (positions.len() as u32, (high - low) as usize + 1);
    if high as usize >= vertices.count() {
        return Err(damaged("a triangle names a vertex that is not there"));
    }
    builder.count_vertices(if vertices.sparse().is_some() { high as usize } else { count })?;
    let used = reader.read_positions().ok_or_else(cut_short)?.skip(low as usize).take(count);
    positions.extend(used.map(|position| Vec3::from(position).as_dvec3()));
    let corners_of = |face: usize| match primitive.mode() {
        Mode::TriangleStrip => [face, face + 1 + face % 2, face + 2 - face % 2],
        Mode::TriangleFan => [face + 1, face + 2, 0],
        _ => [3 * face, 3 * face + 1, 3 * face + 2],
    };
    triangles.extend((0..faces).map(|face| corners_of(face).map(|at| indices[at] - low + first)));
    Ok(())
}
