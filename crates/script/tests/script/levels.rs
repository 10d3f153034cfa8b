//! The levels that `world.toml` names: their faults, and edits to them.

use worldcast::Value;

use crate::fixture::{Folder, Running};

const SCRIPT: &str = "require('@worldcast/physics')
    zone.on_join(function(player) player.avatar = zone.spawn { Transform = { position = vector.one * 9 }, Character = {} } end)";

fn floor(height: u8) -> String {
    format!("v -20 {height} -20\nv -20 {height} 20\nv 20 {height} 20\nv 20 {height} -20\nf 1 2 3 4")
}

#[test]
fn a_bad_level_is_a_fault_that_names_the_file_and_the_cause() {
    let cases = [
        ("level = 'assets/gone.obj'", "assets/gone.obj: there is no such file"),
        ("level = 'assets/bad.obj'", "assets/bad.obj:2: a vertex must be three numbers"),
        ("level = 'assets/draco.gltf'", "assets/draco.gltf: it needs the extension KHR_draco_mesh_compression"),
        ("level = 'floor.obj'", "must be in the world's `assets` folder"),
        ("level = 'assets/../world.toml'", "must be in the world's `assets` folder"),
        ("level = { path = 'assets/floor.obj', scal = 2 }", "scal"),
        ("level = { path = 'assets/floor.obj', scale = -1 }", "assets/floor.obj: its `scale` must be above 0"),
        ("meshes = ['assets']", "assets/bad.obj:2"),
    ];
    for (settings, fault) in cases {
        let folder = Folder::zone(settings, SCRIPT);
        folder.write("assets/floor.obj", floor(0));
        folder.write("assets/bad.obj", "v 0 0 0\nv zero");
        folder.write(
            "assets/draco.gltf",
            r#"{"asset":{"version":"2.0"},"extensionsRequired":["KHR_draco_mesh_compression"]}"#,
        );
        let faults = folder.faults();
        assert!(faults.len() == 1 && faults[0].contains(fault), "{settings}: {faults:?}");
    }
}

#[test]
fn an_edited_level_takes_effect_and_a_damaged_one_leaves_the_last() {
    let folder = Folder::zone("level = 'assets/floor.obj'", SCRIPT);
    folder.write("assets/floor.obj", floor(0));
    let mut world = Running::new(&folder);
    let seat = world.join("Ann", "a");
    let mut after = |text: &str| {
        folder.write("assets/floor.obj", text);
        (world.run(5).join("\n"), world.read(seat, "Transform", "position"))
    };
    let at = |height| vec![Value::Vec3([9.0, height, 9.0])];
    assert_eq!(after(&(floor(3) + "\n")).1, at(3.0));
    let (reports, places) = after("v");
    assert!(reports.contains("assets/floor.obj:1") && places == at(3.0), "{reports}");
    assert_eq!(after(&floor(5)).1, at(5.0));
}
