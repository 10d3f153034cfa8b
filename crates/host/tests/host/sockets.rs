//! A host behind a listener, over real loopback sockets.

use std::time::Instant;

use worldcast_net::{Dialer, Identity, Listener, Trust, instant, now};

use crate::fixture::*;

#[test]
fn players_move_and_replace_each_other_over_quic() {
    let mut host = Host::new(now(), Land::default(), HostConfig::default()).unwrap();
    let mut listener = Listener::bind("127.0.0.1:0", &Identity::development().unwrap()).unwrap();
    let mut dialer = Dialer::new(&listener.local_address().to_string(), Trust::default()).unwrap();
    let mut until = |dialer: &mut Dialer, done: &dyn Fn(&Dialer) -> bool| {
        let start = Instant::now();
        while !done(dialer) {
            assert!(start.elapsed() < 3 * PATIENCE);
            let deadline = instant(host.next_tick());
            listener.receive_until(&mut host, deadline);
            listener.tick(&mut host);
            dialer.receive();
            dialer.clients().for_each(|client| while client.poll_event().is_some() {});
            dialer.send();
        }
    };

    let [ada, bob] = ["Ada", "Bob"].map(|name| dialer.connect(client(named(name))).unwrap());
    until(&mut dialer, &|dialer| company(&dialer[ada]) == ["Ada", "Bob"]);
    dialer[ada].call(Go("cave".into())).unwrap();
    until(&mut dialer, &|dialer| company(&dialer[ada]) == ["Ada"] && company(&dialer[bob]) == ["Bob"]);
    assert_eq!([ada, bob].map(|line| dialer[line].zone()), [Some("cave"), Some("town")]);

    let again = dialer.connect(client(named("Ada").zone("field"))).unwrap();
    until(&mut dialer, &|dialer| company(&dialer[again]) == ["Ada"] && dialer[ada].status() != &Status::Connected);
    assert!(matches!(dialer[ada].status(), Status::Disconnected(reason) if reason.cause() == Cause::Replaced));
}
