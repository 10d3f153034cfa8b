use crate::process::{Process, file, run};
use crate::walk;

#[cfg(unix)]
#[test]
fn a_signal_closes_clients_with_a_reason_and_prints_a_summary() {
    for signal in ["INT", "TERM"] {
        let (server, address) = Process::serve(&[&walk::write("stopped")]);
        let mut watcher = Process::start(&["watch", &address]);
        watcher.stdout.until("synced");
        server.signal(signal);
        watcher.end().is(0, "Disconnected: the server was stopped");
        server.end().is(0, "1 joined, 0 dropped");
    }
}

#[test]
fn stdout_has_the_addresses_and_nothing_else() {
    let ending = run(&["serve", "--listen", "127.0.0.1:0", "--seconds", "0.2", "--threads", "2", "--json"]);
    ending.is(0, "of CPU a tick");
    let line: serde_json::Map<_, _> = serde_json::from_str(&ending.stdout).unwrap();
    assert_eq!(line.keys().collect::<Vec<_>>(), ["listen", "web"]);
}

#[test]
fn a_bad_trace_is_a_failure_that_names_the_line_and_the_column() {
    let trace = file("bad.csv", "time,id,x,y\n0,a,1,2\n0.1,a,1,north\n");
    let ending = run(&["serve", &trace, "--listen", "127.0.0.1:0"]);
    ending.is(1, "line 3, column 4");
    assert_eq!(ending.stdout, "");
}

#[test]
fn a_port_in_use_is_a_failure_that_names_it() {
    let (_server, address) = Process::serve(&[]);
    run(&["serve", "--listen", &address]).is(1, &format!("{address} is in use"));
}

#[test]
fn a_players_name_stays_text_in_the_log() {
    let (mut server, address) = Process::serve(&["arena"]);
    let _watcher = Process::start(&["watch", &address, "--name", "\u{1b}[2J\nAda"]);
    assert_eq!(server.stderr.until("joined"), r"p1 joined arena as \u001b[2J\nAda");
}
