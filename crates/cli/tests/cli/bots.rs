use crate::process::{Process, run};

#[test]
fn bots_join_and_verify_checksums() {
    let (_server, address) = Process::serve(&["arena", "--rate", "120"]);
    let ending = run(&["bots", &address, "--count", "5", "--seconds", "2", "--json"]);
    ending.is(0, "All 5 joined");
    let figures: serde_json::Value = serde_json::from_str(&ending.stdout).unwrap();
    assert_eq!(["connected", "disconnected", "mismatches"].map(|key| figures[key].as_u64()), [5, 0, 0].map(Some));
    for key in ["updates_per_second", "bytes_per_client_second", "checksums"] {
        assert!(figures[key].as_f64() > Some(0.0), "{figures}");
    }
}

#[test]
fn bots_that_play_a_workload_give_inputs_and_predict_their_avatars() {
    let (_server, address) = Process::serve(&["open-world", "--rate", "10"]);
    let ending = run(&["bots", &address, "--count", "3", "--seconds", "3", "--play", "--json"]);
    ending.is(0, "All 3 joined");
    let figures: serde_json::Value = serde_json::from_str(&ending.stdout).unwrap();
    // An avatar wanders until its first input arrives, which a bot that predicts has to correct for.
    assert!(figures["inputs_per_second"].as_f64() > Some(0.0) && figures["rollbacks"].as_u64() > Some(0), "{figures}");
}

#[test]
fn bots_say_when_a_world_has_nothing_to_play() {
    let (_server, address) = Process::serve(&[&crate::walk::write("unplayable")]);
    run(&["bots", &address, "--count", "1", "--seconds", "0.1", "--play"]).is(0, "--play has nothing to do");
}

#[cfg(unix)]
#[test]
fn bots_that_are_disconnected_fail_with_the_reason() {
    let (server, address) = Process::serve(&[]);
    let mut bots = Process::start(&["bots", &address, "--count", "3", "--json"]);
    bots.stderr.until("All 3 joined");
    server.signal("TERM");
    assert_eq!(bots.stdout.json()["disconnected"], 3);
    bots.end().is(1, "the server was stopped");
}

#[cfg(unix)]
#[test]
fn churning_bots_travel_leave_vanish_and_resume() {
    let (mut server, address) = Process::serve(&["--log-format", "json", "--rate", "10"]);
    let flags = ["--count", "8", "--zone", "town", "--zone", "hangar", "--play", "--churn", "0.2", "--json"];
    let mut bots = Process::start(&[&["bots", &address], &flags[..]].concat());
    let mut awaited = vec![
        ("joined", "zone", "town"),
        ("joined", "zone", "hangar"),
        ("moved", "event", "moved"),
        ("left", "cause", "left"),
        // By then, every way for a stay to end has come up.
        ("joined", "player", "p50"),
    ];
    while !awaited.is_empty() {
        let line = server.stderr.json();
        awaited.retain(|&(event, key, value)| line["event"] != event || line[key] != value);
    }
    bots.signal("TERM");
    let figures = bots.stdout.json();
    bots.end().is(0, "");
    let [connected, left, vanished, resumed] =
        ["connected", "left", "vanished", "resumed"].map(|key| figures[key].as_u64().unwrap());
    assert!(left > 0 && vanished > 0 && resumed > 0, "{figures}");
    assert!((left + vanished..=left + vanished + 8).contains(&connected), "{figures}");
}
