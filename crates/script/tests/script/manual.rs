//! Runs the examples in the manual.
//!
//! A `luau`, `toml` or `obj` block whose first line is a comment with a path, as in `-- zones/town.luau`, is added to that file
//! of the page's world, which is checked and tested. Any other `luau` block is checked as a zone's whole script,
//! or if it requires nothing, as an addition to the world that `worldcast new` writes.

use std::collections::BTreeMap;
use std::path::Path;

use crate::fixture::{Folder, assert_sound};

/// Returns how many blocks it ran.
fn run(page: &str) -> usize {
    let (mut files, mut count) = (BTreeMap::<_, String>::new(), 0);
    for block in page.split("\n```").skip(1).step_by(2) {
        let Some((language @ ("luau" | "toml" | "obj"), code)) = block.split_once('\n') else { continue };
        let path = code.lines().next().and_then(|line| line.split(' ').nth(1));
        match path.filter(|path| path.ends_with(".luau") || path.ends_with(".obj") || *path == "world.toml") {
            Some(path) => *files.entry(path).or_default() += &format!("{code}\n"),
            None if language == "toml" => continue,
            None => {
                let (folder, script) = (Folder::new(&[]), "zones/meadow.luau");
                worldcast_script::create(folder.path()).unwrap();
                let starter = std::fs::read_to_string(folder.path().join(script)).unwrap();
                folder.write(script, if code.contains("require(") { code.into() } else { starter + code });
                let faults = folder.faults();
                assert!(faults.is_empty(), "{faults:#?}\n{code}");
            }
        }
        count += 1;
    }
    if !files.is_empty() {
        let folder = Folder::new(&[]);
        files.iter().for_each(|(name, code)| folder.write(name, code));
        assert_sound(&folder.open());
    }
    count
}

#[test]
fn every_example_in_the_manual_runs() {
    let pages = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").read_dir().unwrap();
    let pages = pages.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    let run = |path: std::path::PathBuf| {
        println!("{}", path.display());
        run(&std::fs::read_to_string(path).unwrap().replace("\r\n", "\n"))
    };
    assert!(pages.map(run).sum::<usize>() > 0);
}
