//! `new`, `check` and `test`, and the benchmark of a script.

use std::fs;

use crate::process::{Process, run};

fn new_world(name: &str) -> String {
    let folder = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    _ = fs::remove_dir_all(&folder);
    run(&["new", &folder]).is(0, "");
    folder
}

fn edit(folder: &str, old: &str, new: &str) {
    let path = format!("{folder}/zones/meadow.luau");
    fs::write(&path, fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
}

#[test]
fn a_new_world_passes_its_test_is_served_and_reloads_under_a_player() {
    let folder = new_world("fresh-world");
    assert!(run(&["test", &folder]).stdout.ends_with("1 passed, 0 failed"));
    let (_server, address) = Process::serve(&[&folder]);
    let mut watcher = Process::start(&["watch", &address, "--json"]);
    watcher.stdout.until(r#""text":"Butterfly""#);
    edit(&folder, r#"text = "Butterfly""#, r#"text = "Moth""#);
    watcher.stdout.until(r#""text":"Moth""#);
}

#[test]
fn a_fault_fails_check_and_test_with_its_file_and_line() {
    let folder = new_world("faulty-world");
    edit(&folder, "Purse = {}", "Purse = { coin = 1 }");
    for command in ["check", "test"] {
        let ending = run(&[command, &folder]);
        let fault = "zones/meadow.luau:34: Purse: there is no field `coin`: did you mean `coins`?";
        assert!(ending.code == Some(1) && ending.stdout.contains(fault), "{ending:?}");
    }
    run(&["new", &folder]).is(1, "not an empty folder");
    run(&["test", &folder, "--filter", "nothing like it"]).is(1, "no test's file or name contains");
}

#[test]
fn the_script_benchmark_is_verified() {
    let results = Process::start(&["bench", "script", "--ticks", "2", "--json"]).stdout.json();
    assert_eq!((&results["visible_per_client"], &results["verified"]), (&1000.into(), &true.into()));
    run(&["bench", "script", "--loss", "0.1"]).is(2, "takes only");
}
