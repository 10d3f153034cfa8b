//! Reading levels from artists' files.

use serde_json::{Value, json};
use worldcast::Up;
use worldcast::glam::DVec3;
use worldcast::sim::Rng;
use worldcast_physics::{Level, LevelError, LevelFile};

use crate::fixture::Plan;

const SQUARE: &str = "v 0 0 0\nv 0 0 2\nv 2 0 2\nv 2 0 0\nf 1 2 3 4\n";

fn read(file: impl Into<LevelFile>, bytes: impl AsRef<[u8]>) -> Result<Level, LevelError> {
    Level::read(file, |_| Ok(bytes.as_ref().into()))
}

fn refusal(file: impl Into<LevelFile>, bytes: impl AsRef<[u8]>) -> String {
    read(file, bytes).unwrap_err().to_string()
}

/// The sum of its triangles' normals, each as long as its area.
fn facing(level: &Level) -> DVec3 {
    level.triangles().map(|[a, b, c]| (b - a).cross(c - a) / 2.0).sum()
}

fn bounds(level: &Level) -> [[f64; 3]; 2] {
    [DVec3::min, DVec3::max].map(|pick| level.triangles().flatten().reduce(pick).unwrap().into())
}

/// A unit square that faces up, as four vertices and six indices.
fn buffer() -> Vec<u8> {
    let corners = [0.0f32, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0];
    corners.iter().flat_map(|part| part.to_le_bytes()).chain([0, 1, 2, 2, 1, 3, 0, 0]).collect()
}

/// Mesh 0 is the square by its indices, and mesh 1 the same as a strip, with some lines.
fn document(nodes: Value) -> Value {
    json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": nodes,
        "meshes": [
            { "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1 }] },
            { "primitives": [{ "attributes": { "POSITION": 0 }, "mode": 5 }, { "attributes": { "POSITION": 0 }, "mode": 1 }] },
        ],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3", "min": [0, 0, 0], "max": [1, 0, 1] },
            { "bufferView": 1, "componentType": 5121, "count": 6, "type": "SCALAR" },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 48 }, { "buffer": 0, "byteOffset": 48, "byteLength": 6 }],
        "buffers": [{ "byteLength": 56 }],
    })
}

fn glb(document: &Value) -> Vec<u8> {
    let mut text = document.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let chunk = |kind: &[u8], data: &[u8]| [&(data.len() as u32).to_le_bytes(), kind, data].concat();
    let chunks = [chunk(b"JSON", &text), chunk(b"BIN\0", &buffer())].concat();
    [&b"glTF"[..], &2u32.to_le_bytes(), &(12 + chunks.len() as u32).to_le_bytes(), &chunks].concat()
}

fn png(side: u32, depth: png::BitDepth, samples: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, side, side);
    encoder.set_depth(depth);
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    bytes
}

#[test]
fn an_obj_file_reads_the_same_however_it_was_saved() {
    let clean = read("a.obj", SQUARE).unwrap();
    assert_eq!((clean.triangle_count(), facing(&clean)), (2, DVec3::Y * 4.0));
    let exported = "# Blender\nmtllib gone.mtl\n\nv 0 0 0 1 0 0\nv\t0 0 2\n  v 2e0 0 2 # far\nv 2 -0 0\nvt 0 0\nvn nan 1 0\n\
        usemtl stone\ns off\nl 1 2 3\nf 1/1/1 2/1/1 3//1 4/1";
    let variants =
        [format!("\u{feff}{SQUARE}"), SQUARE.replace('\n', "\r\n"), SQUARE.replace('\n', "\r"), exported.into()];
    for text in variants {
        assert_eq!(read("A.OBJ", &text).unwrap().hash(), clean.hash(), "{text:?}");
    }
    let utf16: Vec<_> = format!("\u{feff}{SQUARE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read("a.obj", utf16).unwrap().hash(), clean.hash());
    assert_eq!(read("a.obj", clean.to_bytes()).unwrap().hash(), clean.hash());
}

#[test]
fn a_marker_is_not_solid_however_its_exporter_groups_it() {
    for lines in [
        "o marker_start\ng Cube.001_Material",
        "g marker_start group1",
        "g level1 marker_start",
        "g level:marker_start",
    ] {
        let level = read("a.obj", format!("{SQUARE}{lines}\nf 1 2 3")).unwrap();
        let names: Vec<_> = level.markers(Up::Y).map(|marker| marker.name).collect();
        assert_eq!((level.triangle_count(), names), (2, vec!["start".into()]), "{lines}");
    }
}

#[test]
fn a_concave_face_keeps_its_doorway_and_a_triangle_with_no_area_is_left_out() {
    let arch = [[0, 0], [1, 0], [1, 2], [2, 2], [2, 0], [3, 0], [3, 3], [0, 3]].map(|[x, y]| [x, y, 0].map(f64::from));
    let level = Plan::default().face(&arch).face(&[[0.0; 3], [1.0; 3], [2.0; 3]]).level();
    let area: f64 = level.triangles().map(|[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum();
    assert_eq!((area, facing(&level), level.triangle_count()), (7.0, DVec3::Z * 7.0, 6));
}

#[test]
fn a_file_with_z_up_in_centimetres_is_stood_upright_and_scaled() {
    let text = "v 0 0 300\nv 200 0 300\nv 200 100 300\nv 0 100 300\no Marker_Start\nv 0 100 0\nv 2 100 0\nv 1 100 2\nf -3 -2 -1\no floor\nf 1 2 3 4";
    let level = read(LevelFile::new("a.obj").up(Up::Z).scale(0.01), text).unwrap();
    assert_eq!((bounds(&level), facing(&level)), ([[0.0, 3.0, -1.0], [2.0, 3.0, 0.0]], DVec3::Y * 2.0));
    assert_near!(level.markers(Up::Y).next().unwrap().position, [0.01, 0.01, -1.0], 0.001);
    assert_near!(level.markers(Up::Z).next().unwrap().position, [0.01, 1.0, 0.01], 0.001);
}

#[test]
fn nodes_are_placed_by_their_parents_and_a_mirrored_one_still_faces_up() {
    let half = std::f64::consts::FRAC_1_SQRT_2;
    let nodes = json!([
        { "translation": [10, 1, 0], "rotation": [0, half, 0, half], "children": [1, 2, 3, 4] },
        { "mesh": 0, "scale": [-2, 1, 3] },
        { "mesh": 1, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 4, 0, 1] },
        { "name": "start", "translation": [0, 0, 5] },
        { "name": "Trigger.Exit", "mesh": 0, "translation": [0, 50, 0], "scale": [4, 1, 2], "children": [5] },
        { "mesh": 0 },
    ]);
    let level = read("a.glb", glb(&document(nodes))).unwrap();
    assert_eq!((bounds(&level), facing(&level)), ([[10.0, 1.0, -1.0], [13.0, 5.0, 2.0]], DVec3::Y * 7.0));
    let [start, exit] = &level.markers(Up::Y).collect::<Vec<_>>()[..] else { panic!("two nodes have names") };
    assert_eq!((&*start.name, start.position), ("start", DVec3::new(15.0, 1.0, 0.0)));
    assert_near!(start.rotation * DVec3::Z, DVec3::X, 1e-6);
    assert!(exit.starts_with("trigger"));
    assert_near!(exit.size, [4.0, 0.01, 2.0], 1e-6);
}

#[test]
fn a_gltf_file_has_its_buffer_beside_it_or_inside_it_but_never_outside_the_world() {
    let mut document = document(json!([{ "mesh": 0 }]));
    let whole = read("a.glb", glb(&document)).unwrap().hash();
    let mut with = |uri: &str| {
        document["buffers"][0]["uri"] = uri.into();
        Level::read("assets/maps/a.gltf", |path| match path {
            "assets/maps/a.gltf" => Ok(format!("\u{feff}{document}").into()),
            "assets/the data.bin" => Ok(buffer()),
            _ => Err(std::io::ErrorKind::NotFound.into()),
        })
    };
    let inline: String = buffer().iter().map(|byte| format!("%{byte:02x}")).collect();
    assert_eq!(with(&format!("data:application/octet-stream,{inline}")).unwrap().hash(), whole);
    assert_eq!(with("../the%20data.bin").unwrap().hash(), whole);
    assert_eq!(with("b.bin").unwrap_err().to_string(), "assets/maps/a.gltf: its buffer `b.bin`: there is no such file");
    assert!(with("../../../secret").unwrap_err().message().contains("stay inside"));
}

#[test]
fn an_extension_is_refused_by_name_unless_it_only_changes_looks() {
    let with = |key: &str, name: &str| {
        let mut document = document(json!([{ "mesh": 0 }]));
        document[key] = json!([name]);
        read("a.glb", glb(&document)).map(drop).map_err(|error| error.message().contains(name))
    };
    assert_eq!(with("extensionsRequired", "KHR_draco_mesh_compression"), Err(true));
    assert_eq!(with("extensionsUsed", "EXT_mesh_gpu_instancing"), Err(true));
    assert_eq!(with("extensionsRequired", "KHR_materials_unlit"), Ok(()));
}

#[test]
fn a_height_map_is_centred_and_reads_the_same_at_each_depth() {
    let file = |path| LevelFile::new(path).size([20.0, 5.0, 40.0]);
    let (shallow, deep) =
        ([0, 0, 0, 0, 51, 0, 0, 0, 255], [0, 0, 0, 0, 0, 0, 0, 0, 51, 51, 0, 0, 0, 0, 0, 0, 255, 255]);
    let level = read(file("a.png"), png(3, png::BitDepth::Eight, &shallow)).unwrap();
    assert_eq!((bounds(&level), facing(&level).y), ([[-10.0, 0.0, -20.0], [10.0, 5.0, 20.0]], 800.0));
    for corner in [[0.0, 1.0, 0.0], [10.0, 5.0, 20.0]] {
        assert!(level.triangles().flatten().any(|it| it == corner.into()));
    }
    assert_eq!(read(file("a.png"), png(3, png::BitDepth::Sixteen, &deep)).unwrap().hash(), level.hash());
    assert_eq!(read(file("a.r16"), deep).unwrap().hash(), level.hash());
}

#[test]
fn a_bad_level_is_refused_with_its_path_and_the_cause() {
    let sized = |path| LevelFile::new(path).size([1.0; 3]);
    let looped = glb(&document(json!([{ "mesh": 0, "children": [0] }])));
    let cases = [
        (refusal("a.fbx", SQUARE), "a.fbx: a level's name ends in .gltf"),
        (refusal("a.obj", ""), "a.obj: it is empty"),
        (refusal("a.obj", "version https://git-lfs.github.com/spec/v1"), "git lfs pull"),
        (refusal("a.obj", "v 0 0 0"), "no solid triangles"),
        (refusal("a.obj", "v 0 0 0\nv 1,5 0 0\n"), "a.obj:2: a vertex must be three numbers"),
        (refusal("a.obj", "v 0 0 0\n\nf 1 1"), "a.obj:3: a face has from 3"),
        (refusal("a.obj", SQUARE.replace("3 4", "3 9")), "a.obj:5: the face names a vertex that is not there: 9"),
        (refusal("a.obj", SQUARE.replace("2 0 2", "nan 0 2")), "not a number"),
        (refusal("a.obj", SQUARE.replace("2 0 2", "1e9 0 2")), "the limit is 250000"),
        (refusal("a.obj", format!("v 0 0 0\nf{}\n", " 1".repeat(4000)).repeat(600)), "over 2200000 triangles"),
        (refusal(LevelFile::new("a.obj").scale(0.0), SQUARE), "`scale` must be above 0"),
        (refusal("../a.obj", SQUARE), "stay inside"),
        (refusal("a.gltf", "{"), "a.gltf: it is not glTF 2.0"),
        (refusal("a.glb", &looped[..looped.len() - 9]), "damaged"),
        (refusal("a.glb", looped), "its own ancestor"),
        (refusal("a.png", "x"), "needs a `size`"),
        (refusal(sized("a.png"), "x"), "not a PNG"),
        (refusal(sized("a.raw"), [0; 10]), "no square"),
        (refusal(sized("a.r16"), vec![0; 2 * 2049 * 2049]), "2049 × 2049 samples"),
        (Level::load(".", "assets/gone.obj").unwrap_err().to_string(), "assets/gone.obj: there is no such file"),
    ];
    cases.iter().for_each(|(message, part)| assert!(message.contains(part), "{message}"));
}

#[test]
fn no_damage_to_a_file_panics() {
    let files = [
        (
            LevelFile::new("a.glb"),
            glb(&document(json!([{ "mesh": 0, "children": [1] }, { "mesh": 1, "scale": [1, 2, 3] }]))),
        ),
        (LevelFile::new("a.obj"), Plan::default().named("a").block([0.0; 3], [1.0; 3]).text.into()),
        (LevelFile::new("a.obj"), read("a.obj", SQUARE).unwrap().to_bytes()),
        (LevelFile::new("a.png").size([1.0; 3]), png(2, png::BitDepth::Eight, &[1, 2, 3, 4])),
    ];
    let (mut rng, mut outcomes) = (Rng::new(1), [0, 0]);
    for (file, mut bytes) in files.into_iter().cycle().take(8000) {
        for _ in 0..=rng.below(3) {
            let at = rng.below(bytes.len() as u64) as usize;
            bytes[at] = if bytes[at].is_ascii_digit() { b'0' + rng.below(10) as u8 } else { rng.below(256) as u8 };
        }
        outcomes[usize::from(read(file, bytes).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 200), "{outcomes:?}");
}
