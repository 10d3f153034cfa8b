use super::*;

fn application(code: u64, text: &str) -> CloseReason {
    CloseReason::Application { code, text: text.into() }
}

#[test]
fn a_close_carries_its_code_and_text_to_the_other_side_alone() {
    let mut pair = Pair::new();
    let (at_client, at_server) = pair.join();
    pair.client.endpoint.close(at_client, 7, &"€".repeat(1000));
    pair.until(|pair| !pair.server.closed.is_empty());
    pair.step();
    assert_eq!(pair.server.closed, [(at_server, application(7, &"€".repeat(170)))]);
    assert_eq!(pair.client.closed, []);
}

#[test]
fn a_close_is_not_held_behind_a_full_window() {
    let mut pair = Pair::relayed(0);
    let (at_client, at_server) = pair.join();
    pair.relay().loss_percent = 100;
    (0..50).for_each(|_| pair.server.endpoint.send(at_server, &[0; MAX_PAYLOAD]).unwrap());
    pair.run_for(TICK);
    pair.relay().loss_percent = 0;
    pair.server.endpoint.close(at_server, 1, "too slow");
    pair.until(|pair| !pair.client.closed.is_empty());
    assert_eq!(pair.client.closed, [(at_client, application(1, "too slow"))]);
}

#[test]
fn a_shutdown_reaches_every_peer_through_loss() {
    let mut pair = Pair::relayed(0);
    (0..12).for_each(|_| _ = pair.join());
    pair.relay().loss_percent = 20;
    pair.server.endpoint.shutdown(2, "restarting");
    pair.until(|pair| pair.client.closed.len() == 12);
    assert!(pair.client.closed.iter().all(|(_, reason)| *reason == application(2, "restarting")));
    assert_eq!(pair.attempt(&Trust::default()), Err(CloseReason::Refused));
}

#[test]
fn a_quiet_peer_stays_and_a_vanished_one_times_out() {
    let idle = Duration::from_secs(1);
    let mut pair = Pair::with(&Identity::development().unwrap(), &Settings::default().idle_timeout(idle));
    let (_, at_server) = pair.join();
    pair.run_for(idle * 3 / 2);
    assert_eq!(pair.server.closed, []);
    // With the old socket gone, the server's packets draw ICMP errors.
    pair.client = Side::new(Endpoint::client(loopback(), &Settings::default()));
    pair.until(|pair| !pair.server.closed.is_empty());
    assert_eq!(pair.server.closed, [(at_server, CloseReason::TimedOut)]);
    pair.join();
}

#[test]
fn a_full_server_refuses_until_a_peer_leaves() {
    let mut pair = Pair::with(&Identity::development().unwrap(), &Settings::default().max_connections(1));
    let (_, at_server) = pair.join();
    assert_eq!(pair.attempt(&Trust::default()), Err(CloseReason::Refused));
    pair.server.endpoint.close(at_server, 0, "");
    pair.until(|pair| pair.client.closed.len() == 2);
    assert_eq!(pair.attempt(&Trust::default()), Ok(()));
}

#[test]
fn an_index_is_reused_but_an_id_is_not() {
    let mut pair = Pair::new();
    let (_, old) = pair.join();
    pair.server.endpoint.close(old, 0, "");
    let mut new = old;
    pair.until(|pair| {
        pair.server.endpoint.close(new, 0, "");
        new = pair.join().1;
        new.index() == old.index()
    });
    let server = &mut pair.server.endpoint;
    assert!(matches!(server.send(old, b""), Err(Unsent::NotConnected)));
    assert_eq!((server.rtt(old), server.allowance(old, TICK)), (None, 0));
    server.close(old, 0, "");
    server.send(new, b"").unwrap();
}
