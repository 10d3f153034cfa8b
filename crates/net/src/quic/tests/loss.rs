use super::*;

#[test]
fn handshakes_get_through_20_percent_loss() {
    let mut pair = Pair::relayed(20);
    // A rare run of losses makes QUIC back off past its idle timeout. The relay's default seed has one.
    pair.relay().random = 2;
    (0..10).for_each(|_| _ = pair.dial(&Trust::default()));
    pair.until(|pair| pair.client.connected.len() == 10 && pair.server.connected.len() == 10);
}

#[test]
fn random_loss_does_not_strangle_a_stream_that_keeps_to_its_allowance() {
    const TICKS: usize = 60;
    let mut pair = Pair::relayed(20);
    let (at_client, at_server) = pair.join();
    let mut sent = 0;
    for _ in 0..TICKS {
        for _ in 0..(pair.server.endpoint.allowance(at_server, TICK) / 1000).min(3) {
            pair.server.endpoint.send(at_server, &[0; 1000]).unwrap();
            sent += 1;
        }
        pair.client.endpoint.send(at_client, b"input").unwrap();
        pair.run_for(TICK);
    }
    assert!(sent >= TICKS * 3 * 9 / 10, "sent {sent}");
    assert!(pair.client.datagrams.len() >= sent * 6 / 10, "{} of {sent} arrived", pair.client.datagrams.len());
}
