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
