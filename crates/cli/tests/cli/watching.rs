use std::net::UdpSocket;

use crate::process::{Process, run};
use crate::relay::Relay;
use crate::walk::{self, Checker};

#[test]
fn each_printed_position_is_within_half_a_centimetre_of_its_ticks_row() {
    let (_server, address) = Process::serve(&[&walk::write("direct")]);
    let mut checker = Checker::default();
    checker.follow(&mut Process::start(&["watch", &address, "--json"]).stdout, 2);
    assert!(checker.leaves > 0 && checker.syncs == 1);
}

#[test]
fn positions_are_as_right_through_20_percent_loss_each_way() {
    let (_server, address) = Process::serve(&[&walk::write("lossy")]);
    let (relay, mut checker) = (Relay::to(&address, 20), Checker::default());
    checker.follow(&mut Process::start(&["watch", &relay.address, "--json"]).stdout, 3);
    assert!(checker.leaves > 0 && relay.dropped() > 0);
}

#[test]
fn a_watcher_whose_connection_dies_resumes_on_another_with_the_entities_it_held() {
    let (mut server, address) = Process::serve(&[&walk::write("resumed")]);
    let (relay, mut checker) = (Relay::to(&address, 0), Checker::default());
    let mut watcher = Process::start(&["watch", &relay.address, "--json"]);
    checker.follow(&mut watcher.stdout, 1);
    relay.sever();
    watcher.stderr.until("Resumed");
    checker.follow(&mut watcher.stdout, 2);
    assert_eq!(checker.syncs, 1);
    server.stderr.until("p1 joined");
}

#[test]
fn a_closed_pipe_ends_a_watcher_quietly() {
    let (mut server, address) = Process::serve(&[&walk::write("piped")]);
    let mut watcher = Process::start(&["watch", &address]);
    watcher.stdout.until("enter");
    watcher.close_stdout();
    let ending = watcher.end();
    assert_eq!((ending.code, ending.stderr), (Some(0), format!("Connected to {address}")));
    server.stderr.until("left: the watcher has finished");
}

#[test]
fn a_server_that_never_answers_is_a_failure_that_names_it() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    run(&["watch", &address, "--seconds", "0.1"]).is(1, &address);
}

#[test]
fn the_printed_hash_pins_the_server_and_another_is_refused() {
    let (mut server, address) = Process::serve(&[]);
    let line = server.stderr.until("SHA-256");
    let pin = line.split(' ').find(|word| word.len() == 64).unwrap();
    run(&["watch", &address, "--seconds", "0.1", "--pin", pin]).is(0, "Connected");
    run(&["watch", &address, "--pin", &"0".repeat(64)]).is(1, "pinned SHA-256");
}
