use std::net::UdpSocket;

use crate::process::{Process, file, run};
use crate::relay::Relay;
use crate::walk::{self, Checker};

/// Records a watcher on a lossy link until it has printed a leave, and returns the file with the running watcher.
fn record(name: &str, flags: &[&str]) -> (String, Vec<String>, Process, (Process, Relay)) {
    let (server, address) = Process::serve(&[&walk::write(name)]);
    let (relay, path) = (Relay::to(&address, 10), file(&format!("{name}.wcr"), ""));
    let mut watcher = Process::start(&[&["watch", &relay.address, "--record", &path], flags].concat());
    let mut printed = Vec::<String>::new();
    while !printed.last().is_some_and(|line| line.contains("leave")) {
        printed.push(watcher.stdout.next().expect("the watcher ended"));
    }
    (path, printed, watcher, (server, relay))
}

#[cfg(unix)]
#[test]
fn replay_prints_what_watch_printed() {
    for flags in [&["--json"][..], &[]] {
        let (path, mut printed, mut watcher, _server) = record("replayed", flags);
        watcher.signal("INT");
        printed.extend(&mut watcher.stdout);
        watcher.end().is(0, "");
        let replayed = run(&[&["replay", &path], flags].concat());
        assert_eq!((replayed.code, replayed.stderr, replayed.stdout), (Some(0), String::new(), printed.join("\n")));
    }
}

#[test]
fn a_killed_watchers_recording_plays_up_to_the_cut_and_says_so() {
    let (path, printed, watcher, _server) = record("killed", &["--json"]);
    drop(watcher);
    let replayed = run(&["replay", &path, "--json"]);
    replayed.is(0, "cut short");
    assert!(replayed.stdout.starts_with(&printed.join("\n")));

    let mut bytes = std::fs::read(&path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0x10;
    bytes.extend([0; 2000]);
    std::fs::write(&path, bytes).unwrap();
    let damaged = run(&["replay", &path, "--json"]);
    damaged.is(1, "damaged after byte");
    assert!(replayed.stdout.starts_with(&damaged.stdout));
}

#[test]
fn a_file_that_cannot_be_played_is_refused_by_name() {
    run(&["replay", &file("foreign.wcr", "time,id,x,y\n")]).is(1, "foreign.wcr: it is not a Worldcast recording");
    run(&["replay", &file("empty.wcr", "")]).is(1, "it is empty");
    run(&["replay", "absent.wcr"]).is(1, "cannot play absent.wcr");
    let newer = file("newer.wcr", "");
    std::fs::write(&newer, b"\x89Worldcast\r\n\x02\0\x01\0").unwrap();
    run(&["replay", &newer]).is(1, "play it with a newer Worldcast");
}

#[test]
fn recording_destroys_neither_another_file_nor_an_earlier_recording_for_nothing() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let watch =
        |path: &str| run(&["watch", &silent.local_addr().unwrap().to_string(), "--seconds", "0.1", "--record", path]);
    let notes = file("notes.txt", "keep me");
    watch(&notes).is(1, "is no recording");
    assert_eq!(std::fs::read_to_string(&notes).unwrap(), "keep me");
    watch(&format!("{notes}/inside.wcr")).is(1, "cannot record to");

    let (earlier, header) = (file("earlier.wcr", ""), b"\x89Worldcast\r\n\x01\0\x01\0earlier");
    std::fs::write(&earlier, header).unwrap();
    watch(&earlier).is(1, "no answer");
    assert_eq!(std::fs::read(&earlier).unwrap(), header);
}

#[test]
fn bench_measures_interpolation_and_a_bad_link_shows_in_it() {
    let trace = walk::write("smooth");
    let figures = |loss: &str| {
        let flags = ["bench", &trace, "--rtt", "100", "--jitter", "20", "--loss", loss, "--ticks", "600", "--json"];
        let line = Process::start(&flags).stdout.json();
        ["frames", "frozen_frames_percent", "interpolation_error_cm"].map(|key| line[key].as_f64().unwrap())
    };
    let (fair, awful) = (figures("0.05"), figures("0.8"));
    assert!(fair[0] > 500.0 && fair[1] < 0.5, "{fair:?}");
    assert!(awful[1] > 0.5 && awful[2] > fair[2], "{awful:?}");
}

#[test]
fn a_served_zones_recording_has_the_rows_of_its_trace() {
    let (trace, path) = (walk::write("zone"), file("zone.wcr", ""));
    let (mut server, address) = Process::serve(&[&trace, "--record", &path]);
    Checker::default().follow(&mut Process::start(&["watch", &address, "--json"]).stdout, 3);
    server.stderr.until("Recording");
    drop(server);
    let mut checker = Checker::default();
    checker.follow(&mut Process::start(&["replay", &path, "--json"]).stdout, 2);
    assert!(checker.leaves > 0 && checker.syncs == 1);

    let serve = |more: &[&str]| {
        run(&[&["serve", &trace, "--listen", "127.0.0.1:0", "--seconds", "0.2", "--record", &path], more].concat())
    };
    serve(&["--record-zone", "moon"]).is(1, "no zone `moon`");
    serve(&[]).is(0, "Recording");
    assert_eq!(run(&["replay", &path]).stderr, "");
}
