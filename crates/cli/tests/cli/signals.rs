//! What signals do to a server with a player, and to a recording.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use worldcast_systems::saves::{Sqlite, Store};

use crate::process::{Process, run};
use crate::serving::get;

const SCRIPT: &str = r#"
local saves = require("@worldcast/saves")
require("@worldcast/zone").on_leave(function(player)
    assert(player.name ~= "jinx", "no luck")
    saves.set(player, "left", true)
end)
"#;

/// Runs the command after a line of shell, and with none of the signals ignored that this process may have.
fn start(preparation: &str, args: &[&str]) -> Process {
    let script = format!(r#"{preparation}; exec "$@""#);
    let shell = ["--default-signal", "sh", "-c", &script, "sh", env!("CARGO_BIN_EXE_worldcast")];
    Process::spawn(Command::new("env").args(shell).args(args))
}

/// A server whose one player is saved only as it leaves.
struct Inn {
    server: Process,
    address: String,
    player: Process,
    folder: TempDir,
}

impl Inn {
    fn open(preparation: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("zones")).unwrap();
        fs::write(folder.path().join("world.toml"), "[zones.inn]").unwrap();
        fs::write(folder.path().join("zones/inn.luau"), SCRIPT).unwrap();
        let path = folder.path().to_str().unwrap();
        let line = ["serve", path, "--data", path, "--listen", "127.0.0.1:0", "--json", "--drain", "3600"];
        let mut server = start(preparation, &line);
        let address = server.stdout.json()["listen"].as_str().unwrap().to_owned();
        let mut player = Process::start(&["watch", &address, "--name", "ada"]);
        player.stdout.until("synced");
        Self { server, address, player, folder }
    }

    /// Waits for the server to end, which must be cleanly and with the player's last save.
    #[track_caller]
    fn assert_saved(self) {
        self.server.end().is(0, "");
        assert_eq!(Sqlite::open(self.folder.path()).unwrap().rows("ada").unwrap()[0].json, r#"{"left":true}"#);
    }
}

#[test]
fn a_hangup_or_a_power_failure_drains_however_often_it_comes() {
    for signals in [["HUP", "HUP", "HUP"], ["PWR", "PWR", "HUP"], ["TERM", "HUP", "HUP"]] {
        let mut inn = Inn::open("true");
        inn.server.signal(signals[0]);
        inn.server.stderr.until("Draining");
        for signal in &signals[1..] {
            inn.server.signal(signal);
            assert!(get(&inn.address, "/readyz").ends_with("draining\n"), "{signals:?}");
        }
        inn.player.signal("INT");
        inn.assert_saved();
    }
}

#[test]
fn a_quit_or_a_limit_on_time_stops_at_once_with_the_last_saves() {
    for signal in ["INT", "QUIT", "XCPU", "ALRM"] {
        let inn = Inn::open("ulimit -c 0");
        inn.server.signal(signal);
        inn.assert_saved();
    }
}

#[test]
fn a_shutdown_that_cannot_save_a_player_names_it_and_fails_but_saves_the_others() {
    let mut inn = Inn::open("true");
    let visit = || {
        let mut jinx = Process::start(&["watch", &inn.address, "--name", "jinx"]);
        jinx.stdout.until("synced");
        jinx
    };
    let first = visit();
    first.signal("INT");
    inn.server.stderr.until("`jinx` may not be saved");
    let page = get(&inn.address, "/metrics");
    for line in ["script_faults_total 1\n", "handlers_switched_off_total 0\n", "unsaved_players_total 1\n"] {
        assert!(page.contains(line), "no {line} in {page}");
    }
    let _jinx = visit();
    inn.server.signal("INT");
    inn.server.end().is(1, "not all data was saved");
    assert_eq!(Sqlite::open(inn.folder.path()).unwrap().rows("ada").unwrap().len(), 1);
}

#[test]
fn a_signal_with_no_meaning_is_logged_and_an_ignored_hangup_stays_ignored() {
    let mut inn = Inn::open("trap '' HUP");
    inn.server.signal("HUP");
    for signal in ["USR1", "USR2", "VTALRM", "PROF", "IO"] {
        inn.server.signal(signal);
        inn.server.stderr.until(&format!("received SIG{signal}"));
    }
    assert!(get(&inn.address, "/readyz").ends_with("ready\n"));
}

#[test]
fn a_recording_at_the_limit_on_size_is_reported_and_the_server_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("full.wcr").display().to_string();
    let limit = "ulimit -c 0; ulimit -f 8";
    let mut server = start(limit, &["serve", "arena", "--listen", "127.0.0.1:0", "--json", "--record", &path]);
    let address = server.stdout.json()["listen"].as_str().unwrap().to_owned();
    server.stderr.until("received SIGXFSZ");
    start(limit, &["watch", &address, "--record", &format!("{path}2")]).end().is(1, "received SIGXFSZ");
    server.signal("INT");
    server.end().is(1, "cannot record to");
}

#[test]
fn a_watcher_finishes_its_recording_at_a_hangup() {
    let ((_server, address), folder) = (Process::serve(&["arena"]), tempfile::tempdir().unwrap());
    let path = folder.path().join("watched.wcr").display().to_string();
    let mut watcher = start("true", &["watch", &address, "--record", &path]);
    watcher.stdout.until("synced");
    watcher.signal("HUP");
    watcher.end().is(0, "received SIGHUP");
    assert_eq!(run(&["replay", &path]).stderr, "");
}
