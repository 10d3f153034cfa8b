//! Names with several addresses, or with other ones later, over real loopback sockets.

use std::collections::BTreeMap;
use std::io;
use std::net::UdpSocket;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use worldcast::{Schema, Server, ServerConfig, Status};

use super::resolver::Known;
use super::*;
use crate::{Identity, Listener};

const TICK: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(60);

/// Stands in for DNS. A lookup of a name that is not here waits until it is, and one with no address fails.
static RECORDS: Mutex<BTreeMap<String, Vec<SocketAddr>>> = Mutex::new(BTreeMap::new());
static PUBLISHED: Condvar = Condvar::new();

fn publish(name: &str, addresses: &[SocketAddr]) {
    RECORDS.lock().unwrap().insert(name.into(), addresses.into());
    PUBLISHED.notify_all();
}

fn look_up(name: &str) -> io::Result<Vec<SocketAddr>> {
    let is_absent = |records: &mut BTreeMap<String, _>| !records.contains_key(name);
    let (records, _) = PUBLISHED.wait_timeout_while(RECORDS.lock().unwrap(), 2 * PATIENCE, is_absent).unwrap();
    records.get(name).filter(|found| !found.is_empty()).cloned().ok_or(io::Error::other("no such name"))
}

/// A socket that answers nothing, and its address.
fn silent() -> (UdpSocket, SocketAddr) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// The server that clients want.
struct Site {
    server: Server,
    identity: Identity,
    listener: Listener,
    /// Another server, with another certificate.
    stranger: (Server, Listener),
}

impl Site {
    fn at(address: &str) -> Self {
        let config = ServerConfig::default().timeout(Duration::from_secs(1));
        let identity = Identity::development().unwrap();
        let stranger = Listener::bind("127.0.0.1:0", &Identity::development().unwrap()).unwrap();
        Self {
            server: Server::with_config(Schema::default(), config).unwrap(),
            listener: Listener::bind(address, &identity).unwrap(),
            identity,
            stranger: (Server::new(Schema::default()), stranger),
        }
    }

    fn address(&self) -> SocketAddr {
        self.listener.local_address()
    }

    fn dial(&self, name: &str) -> (Dialer, Line) {
        let trust = Trust::pinned(self.identity.sha256());
        let mut dialer = Dialer::with_look_up(look_up, name, trust, &Settings::default()).unwrap();
        let line = dialer.connect(Client::new(Schema::default())).unwrap();
        (dialer, line)
    }

    /// Runs until the client has this event, or is disconnected.
    #[track_caller]
    fn until(&mut self, dialer: &mut Dialer, line: Line, awaited: worldcast::Event) -> Result<(), String> {
        let start = Instant::now();
        loop {
            assert!(start.elapsed() < PATIENCE, "gave up waiting for {awaited:?}");
            for (server, listener) in
                [(&mut self.server, &mut self.listener), (&mut self.stranger.0, &mut self.stranger.1)]
            {
                listener.receive(server);
                listener.tick(server);
                while server.poll_event().is_some() {}
            }
            dialer.wait(Instant::now() + TICK);
            let events: Vec<_> = std::iter::from_fn(|| dialer[line].poll_event()).collect();
            dialer.send();
            if events.contains(&awaited) {
                return Ok(());
            } else if let Status::Disconnected(reason) = dialer[line].status() {
                return Err(reason.message().into());
            }
        }
    }

    #[track_caller]
    fn join(&mut self, name: &str) -> Result<(Dialer, Line), String> {
        let (mut dialer, line) = self.dial(name);
        self.until(&mut dialer, line, worldcast::Event::Connected).map(|()| (dialer, line))
    }
}

#[test]
fn every_address_of_a_name_is_tried_in_both_families() {
    let has_ipv6 = UdpSocket::bind("[::1]:0").is_ok();
    for listen in ["127.0.0.1:0"].into_iter().chain(has_ipv6.then_some("[::1]:0")) {
        let (mut site, dead) = (Site::at(listen), [silent(), silent()]);
        let undiallable = "127.0.0.1:0".parse().unwrap();
        publish("several:1", &[undiallable, dead[0].1, site.stranger.1.local_address(), dead[1].1, site.address()]);
        let (mut dialer, line) = site.join("several:1").unwrap();
        assert_eq!(dialer.host_of(line), site.address());
        assert_eq!(dialer.wire.resolver.get("several:1").addresses().next(), Some(site.address()));
    }
}

#[test]
fn a_refusal_at_one_address_is_told_rather_than_the_silence_of_another() {
    let (mut site, dead) = (Site::at("127.0.0.1:0"), [silent(), silent()]);
    publish("refusing:1", &[dead[0].1, site.stranger.1.local_address(), dead[1].1]);
    let refusal = site.join("refusing:1").unwrap_err();
    assert!(refusal.contains("does not have the pinned SHA-256"), "{refusal}");
}

#[test]
fn a_client_resumes_at_the_address_that_its_name_has_by_then() {
    let mut site = Site::at("127.0.0.1:0");
    publish("moving:1", &[site.address()]);
    let (mut dialer, line) = site.join("moving:1").unwrap();
    // The old socket stays open but unread, so that no other test can be given its port.
    let _deaf = std::mem::replace(&mut site.listener, Listener::bind("127.0.0.1:0", &site.identity).unwrap());
    publish("moving:1", &[site.address()]);
    site.until(&mut dialer, line, worldcast::Event::Resumed).unwrap();
    assert_eq!(dialer.host_of(line), site.address());
}

#[test]
fn a_client_resumes_at_its_old_address_while_lookups_fail_or_hang() {
    for (name, hangs) in [("failing:1", false), ("hanging:1", true)] {
        let mut site = Site::at("127.0.0.1:0");
        publish(name, &[site.address()]);
        let (mut dialer, line) = site.join(name).unwrap();
        publish(name, &[]);
        if hangs {
            RECORDS.lock().unwrap().remove(name);
        }
        // The server is not run, so the client is interrupted and has its name looked up.
        let start = Instant::now();
        let has_asked = |known: &Known| if hangs { known.is_being_looked_up() } else { known.failure().is_some() };
        while !has_asked(dialer.wire.resolver.get(name)) {
            assert!(start.elapsed() < PATIENCE);
            dialer.wait(Instant::now() + TICK);
            while dialer[line].poll_event().is_some() {}
            dialer.send();
        }
        assert_eq!(dialer.wire.resolver.get(name).addresses().collect::<Vec<_>>(), [site.address()]);
        // Only a new connection can reach this listener.
        let address = site.address().to_string();
        site.listener = Listener::bind("127.0.0.1:0", &site.identity).unwrap();
        site.listener = Listener::bind(&address, &site.identity).unwrap();
        site.until(&mut dialer, line, worldcast::Event::Resumed).unwrap();
        publish(name, &[]);
    }
}

#[test]
fn a_redirect_is_followed_to_any_address_of_its_name_or_fails_with_the_lookups_reason() {
    let listen = if UdpSocket::bind("[::1]:0").is_ok() { "[::1]:0" } else { "127.0.0.1:0" };
    for (name, exists) in [("elsewhere:1", true), ("nowhere:1", false)] {
        let (mut site, dead) = (Site::at(listen), silent());
        publish(name, &if exists { vec![dead.1, site.address()] } else { Vec::new() });
        let mut door = Endpoint::server(([127, 0, 0, 1], 0).into(), &site.identity, &Settings::default()).unwrap();
        publish("door:1", &[door.local_address()]);
        let (mut dialer, line) = site.dial("door:1");
        let (start, mut visitor) = (Instant::now(), None);
        while visitor.is_none() {
            assert!(start.elapsed() < PATIENCE);
            dialer.wait(Instant::now() + TICK);
            dialer.send();
            door.receive(|event| {
                if let Event::Datagram(peer, _) = event {
                    visitor = Some(peer);
                }
            });
        }
        door.close(visitor.unwrap(), Cause::Moved.code(), &format!("{name} {}", site.identity.sha256_hex()));
        door.flush();
        let outcome = site.until(&mut dialer, line, worldcast::Event::Connected);
        assert_eq!(outcome, if exists { Ok(()) } else { Err("cannot look up nowhere:1: no such name".into()) });
    }
}
