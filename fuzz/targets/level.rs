//! A level's file. One that is accepted has finite triangles, and reads the same from its baked bytes.
//!
//! The first byte chooses the format.

#![no_main]

use libfuzzer_sys::fuzz_target;
use worldcast_fuzz::seeds;
use worldcast_physics::limits::MAX_COORDINATE;
use worldcast_physics::{Level, LevelFile};

const OBJ: &str = "o marker_a\nv 0 0 0\nv 0 0 2\nv 2 1e-3 2\nv 1 0 1\nv 2 0 0 1 1 1\nf 1 2 3\ng b\nf 1/1 2//2 3 4 -1\n";
const GLTF: &str = r#"{"asset":{"version":"2.0"},"scenes":[{"nodes":[0]}],
"nodes":[{"name":"a","mesh":0,"scale":[-1,2,1],"rotation":[0,1,0,0],"children":[1]},{"mesh":0,"translation":[1,2,3]}],
"meshes":[{"primitives":[{"attributes":{"POSITION":0},"indices":1,"mode":4},{"attributes":{"POSITION":2},"mode":6}]}],
"accessors":[{"bufferView":0,"byteOffset":0,"componentType":5126,"count":3,"type":"VEC3"},
{"bufferView":1,"componentType":5121,"count":3,"type":"SCALAR"},{"componentType":5126,"count":3,"type":"VEC3",
"sparse":{"count":2,"indices":{"bufferView":1,"byteOffset":1,"componentType":5121},"values":{"bufferView":0,"byteOffset":12}}}],
"bufferViews":[{"buffer":0,"byteLength":36},{"buffer":0,"byteOffset":36,"byteLength":3}],
"buffers":[{"byteLength":39,"uri":"data:;base64,AAAAAAAAAAAAAAAAAAAAAAAAAAAAAIA/AACAPwAAAAAAAAAAAAEC"}]}"#;

fn read(format: u8, bytes: &[u8]) -> Option<Level> {
    let file = match format % 4 {
        0 => LevelFile::new("a.obj"),
        1 => LevelFile::new("a.gltf"),
        2 => LevelFile::new("a.r16").size([9.0; 3]),
        _ => LevelFile::new("a.png").size([9.0; 3]),
    };
    Level::read(file, |_| Ok(bytes.into())).ok()
}

fn run(input: &[u8]) {
    let Some(level) = input.split_first().and_then(|(&format, bytes)| read(format, bytes)) else { return };
    assert!(level.triangles().flatten().all(|corner| corner.abs().max_element() <= MAX_COORDINATE));
    assert_eq!(read(0, &level.to_bytes()).unwrap().hash(), level.hash());
}

fn first_inputs() -> impl Iterator<Item = Vec<u8>> {
    let baked = read(1, GLTF.as_bytes()).unwrap().to_bytes();
    let inputs = [(0, OBJ.as_bytes()), (0, &baked), (1, GLTF.as_bytes()), (2, b"12345678"), (3, b"\x89PNG\r\n\x1a\n")];
    inputs.map(|(format, bytes)| [&[format], bytes].concat()).into_iter()
}

fuzz_target!(init: seeds::plant("level", first_inputs()), |input: &[u8]| run(input));
