//! The clients, and their links.

use std::time::Duration;

use worldcast::sim::{Acker, Conditions, Link};
use worldcast::{Client, ClientId, Connection, Server, Transmit};

/// The clients that decode. The others only acknowledge, which costs the server the same.
const DECODERS: usize = 4;

enum Mind {
    Decodes(Box<Client>),
    Acks(Box<Acker>),
}

struct Peer {
    mind: Mind,
    connection: Connection,
    down: Link,
    up: Link,
}

/// Each peer is at its connection's index.
#[derive(Default)]
pub struct Crowd(Vec<Peer>);

impl Peer {
    fn send(&mut self, now: Duration) {
        match &mut self.mind {
            Mind::Decodes(client) => {
                while client.poll_event().is_some() {}
                while let Some(Transmit::Datagram(bytes)) = client.poll_transmit(now) {
                    self.up.send(now, bytes);
                }
            }
            Mind::Acks(acker) => {
                while let Some(bytes) = acker.poll_transmit(now) {
                    self.up.send(now, bytes);
                }
            }
        }
    }
}

impl Crowd {
    /// Adds a client whose hello arrives at once. All else has a round trip of 100 ms, and 2% is lost each way.
    pub fn connect(&mut self, server: &mut Server) -> ClientId {
        let (number, connection) = (self.0.len() as u64, server.accept(Duration::ZERO));
        let mind = match self.0.len() < DECODERS {
            true => Mind::Decodes(Client::new(server.schema().clone()).into()),
            false => Mind::Acks(Acker::new(number).into()),
        };
        let lossy = Conditions::default().delay(Duration::from_millis(50)).loss(0.02);
        let (down, up) = (Link::new(lossy.clone(), 2 * number), Link::new(Conditions::default(), 2 * number + 1));
        let mut peer = Peer { mind, connection, down, up };
        peer.send(Duration::ZERO);
        while let Some((_, hello)) = peer.up.receive(Duration::MAX) {
            server.handle_datagram(Duration::ZERO, connection, &hello);
        }
        peer.up.set_conditions(lossy);
        self.0.push(peer);
        server.client_on(connection).expect("the server has room")
    }

    /// Gives the server what has arrived by `now`.
    pub fn deliver(&mut self, server: &mut Server, now: Duration) {
        for peer in &mut self.0 {
            while let Some((_, bytes)) = peer.up.receive(now) {
                server.handle_datagram(now, peer.connection, &bytes);
            }
        }
    }

    /// Puts what the server has to send on the links, and returns its size.
    pub fn collect(&mut self, server: &mut Server, now: Duration) -> usize {
        let mut sent = 0;
        while let Some((connection, transmit)) = server.poll_transmit() {
            if let Transmit::Datagram(bytes) = transmit {
                self.0[connection.index()].down.send(now, bytes);
                sent += bytes.len();
            }
        }
        sent
    }

    /// Lets each client take what has arrived by `now`, and reply.
    pub fn run(&mut self, now: Duration) {
        for peer in &mut self.0 {
            while let Some((_, bytes)) = peer.down.receive(now) {
                match &mut peer.mind {
                    Mind::Decodes(client) => client.handle_datagram(now, &bytes),
                    Mind::Acks(acker) => acker.handle_datagram(now, &bytes),
                }
            }
            peer.send(now);
        }
    }

    /// The first clients, in the order of connecting.
    pub fn decoders(&self) -> impl Iterator<Item = &Client> {
        self.0.iter().map_while(|peer| if let Mind::Decodes(client) = &peer.mind { Some(&**client) } else { None })
    }
}
