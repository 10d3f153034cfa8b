use super::*;

#[test]
fn the_largest_payload_fits_from_the_start_and_a_larger_one_is_an_error() {
    let mut pair = Pair::new();
    let (at_client, at_server) = pair.join();
    pair.client.endpoint.send(at_client, &[1; MAX_PAYLOAD]).unwrap();
    pair.server.endpoint.send(at_server, &[2; MAX_PAYLOAD]).unwrap();
    assert!(matches!(pair.server.endpoint.send(at_server, &[0; MAX_PAYLOAD + 1]), Err(Unsent::TooLarge)));
    pair.until(|pair| !pair.client.datagrams.is_empty() && !pair.server.datagrams.is_empty());
    assert_eq!(pair.server.datagrams, [(at_server, vec![1; MAX_PAYLOAD])]);
    assert_eq!(pair.client.datagrams, [(at_client, vec![2; MAX_PAYLOAD])]);
}

#[test]
fn many_connections_share_one_client_socket() {
    let mut pair = Pair::new();
    let peers: Vec<_> = (0..200).map(|_| pair.dial(&Trust::default())).collect();
    pair.until(|pair| pair.client.connected.len() == 200 && pair.server.connected.len() == 200);
    peers.iter().for_each(|&peer| pair.client.endpoint.send(peer, &[peer.index() as u8]).unwrap());
    pair.until(|pair| pair.server.datagrams.len() == 200);
    for (peer, payload) in &pair.server.datagrams {
        pair.server.endpoint.send(*peer, payload).unwrap();
    }
    pair.until(|pair| pair.client.datagrams.len() == 200);
    assert!(pair.client.datagrams.iter().all(|(peer, payload)| *payload == [peer.index() as u8]));
}

#[test]
fn a_crowd_dials_a_few_at_a_time_and_a_silent_server_holds_up_nobody() {
    let mut pair = Pair::relayed(0);
    (0..100).for_each(|_| _ = pair.dial(&Trust::default()));
    pair.client.endpoint.flush();
    pair.relay().step();
    assert!(pair.relay().carried < 100);

    pair.relay().loss_percent = 100;
    let direct = pair.client.endpoint.connect(pair.server.endpoint.local_address(), &Trust::default()).unwrap();
    pair.until(|pair| pair.client.connected.contains(&direct));
    assert_eq!(pair.client.closed, []);
}

#[test]
fn a_burst_drains_between_ticks_and_an_overflow_drops_the_oldest() {
    let mut pair = Pair::new();
    let (_, peer) = pair.join();
    (0..200).for_each(|n| pair.server.endpoint.send(peer, &[n; MAX_PAYLOAD]).unwrap());
    assert_eq!(pair.server.endpoint.allowance(peer, TICK), 0);
    pair.until(|pair| pair.client.datagrams.last().is_some_and(|(_, payload)| payload[0] == 199));
    assert!(pair.client.datagrams.iter().map(|(_, payload)| payload[0]).eq(149..200));
}

#[test]
fn the_allowance_grows_for_a_sender_that_keeps_to_it() {
    let mut pair = Pair::new();
    let (_, peer) = pair.join();
    pair.until(|pair| {
        let allowance = pair.server.endpoint.allowance(peer, TICK);
        (0..allowance / 1000).for_each(|_| pair.server.endpoint.send(peer, &[0; 1000]).unwrap());
        pair.run_for(TICK);
        allowance > 40_000
    });
}

#[test]
fn acks_ride_with_datagrams() {
    let mut pair = Pair::relayed(0);
    let (at_client, at_server) = pair.join();
    pair.run_for(TICK * 4);
    pair.relay().carried = 0;
    for round in 1..=100 {
        pair.server.endpoint.send(at_server, b"state").unwrap();
        pair.until(|pair| pair.client.datagrams.len() == round);
        pair.client.endpoint.send(at_client, b"input").unwrap();
        pair.until(|pair| pair.server.datagrams.len() == round);
    }
    assert!(pair.relay().carried < 250, "{} packets for 200 datagrams", pair.relay().carried);
}

#[test]
fn garbage_disturbs_nobody() {
    let mut pair = Pair::new();
    let (peer, _) = pair.join();
    let (socket, mut seed) = (UdpSocket::bind(loopback()).unwrap(), 1);
    for round in 0..600 {
        let mut packet: Vec<u8> =
            (0..[0, 1, 20, 1200, 1500, 9000][round % 6]).map(|_| random(&mut seed) as u8).collect();
        if packet.len() > 20 && round % 4 == 0 || round % 12 == 3 {
            // The start of an Initial packet, to get past the first checks.
            packet[..6].copy_from_slice(&[0xc0, 0, 0, 0, 1, 8]);
            packet[14..18].copy_from_slice(&[0, 0, 0x44, 0]);
        }
        for side in [&mut pair.server, &mut pair.client] {
            socket.send_to(&packet, side.endpoint.local_address()).unwrap();
            side.endpoint.receive(|event| panic!("{event:?}"));
        }
    }
    pair.client.endpoint.send(peer, b"still here").unwrap();
    pair.until(|pair| pair.server.datagrams.len() == 1);
}

#[test]
fn repeats_and_forgeries_on_the_path_do_not_count_against_a_clients_rate() {
    let mut pair =
        Pair::with(&Identity::development().unwrap(), &Settings::default().packets_per_client(40)).through_relay(0);
    let (peer, _) = pair.join();
    pair.relay().echoes = 40;
    for round in 1..=20 {
        pair.client.endpoint.send(peer, b"input").unwrap();
        pair.until(|pair| pair.server.datagrams.len() == round || !pair.server.closed.is_empty());
        assert_eq!(pair.server.closed, []);
    }
}

#[test]
fn a_connection_follows_its_client_to_another_port_or_address() {
    let mut pair = Pair::relayed(0);
    let (at_client, at_server) = pair.join();
    pair.run_for(TICK * 4);
    for host in ["127.0.0.1", if cfg!(target_os = "linux") { "127.0.0.2" } else { "127.0.0.1" }] {
        let outlet = UdpSocket::bind((host, 0)).unwrap();
        outlet.set_nonblocking(true).unwrap();
        let moved = outlet.local_addr().ok();
        pair.relay().outlet = Some(outlet);
        pair.client.datagrams.clear();
        pair.until(|pair| {
            pair.client.endpoint.send(at_client, &[1; MAX_PAYLOAD]).unwrap();
            pair.run_for(TICK);
            pair.server.endpoint.remote_address(at_server) == moved
        });
        pair.until(|pair| {
            pair.server.endpoint.send(at_server, &[2; MAX_PAYLOAD]).unwrap();
            !pair.client.datagrams.is_empty()
        });
    }
    // Closing reaches into the new path's congestion controller.
    pair.server.endpoint.close(at_server, 2, "out");
    pair.until(|pair| !pair.client.closed.is_empty());
    assert_eq!(pair.client.closed, [(at_client, CloseReason::Application { code: 2, text: "out".into() })]);
}

#[test]
fn a_wildcard_server_answers_from_the_address_it_was_asked_at() {
    let second = if cfg!(target_os = "linux") { "127.0.0.2" } else { "127.0.0.1" };
    let has_ipv6 = UdpSocket::bind("[::1]:0").is_ok();
    for (wildcard, host) in [("0.0.0.0:0", second), ("[::]:0", second), ("[::]:0", "::1")] {
        let (wildcard, settings): (SocketAddr, _) = (wildcard.parse().unwrap(), Settings::default());
        if wildcard.is_ipv6() && !has_ipv6 {
            continue;
        }
        let server = Side::new(Endpoint::server(wildcard, &Identity::development().unwrap(), &settings));
        let address = SocketAddr::new(host.parse().unwrap(), server.endpoint.local_address().port());
        let mut pair = Pair { server, client: Side::new(Endpoint::client(wildcard, &settings)), relay: None };
        let peers = [(); 3].map(|()| pair.client.endpoint.connect(address, &Trust::default()).unwrap());
        pair.until(|pair| pair.server.connected.len() == 3);
        assert_eq!(pair.client.endpoint.remote_address(peers[0]), Some(address));
    }
}

#[test]
fn an_unusable_address_is_an_error_that_names_it() {
    let mut pair = Pair::new();
    let taken = pair.server.endpoint.local_address();
    let error = Endpoint::client(taken, &Settings::default()).unwrap_err();
    assert!(matches!(error, Error::AddressInUse(_)) && error.to_string().contains(&taken.to_string()));
    assert!(matches!(pair.client.endpoint.connect(loopback(), &Trust::default()), Err(Error::Connect(..))));
}

#[test]
fn an_endpoint_can_move_to_another_thread() {
    let mut pair = Pair::new();
    std::thread::spawn(move || pair.join()).join().unwrap();
}

#[test]
fn both_sides_announce_a_longer_ack_delay_than_they_hold_acks_for() {
    let mut pair = Pair::new();
    let (at_client, at_server) = pair.join();
    assert!(settings::ACK_HOLD < Duration::from_millis(45));
    for parameters in [pair.client.endpoint.parameters_of(at_client), pair.server.endpoint.parameters_of(at_server)] {
        // quinn shows its fields in no other way.
        let text = format!("{parameters:?}");
        assert!(text.contains("max_ack_delay: 45,") && text.contains("min_ack_delay: Some(45000),"), "{text}");
    }
}
