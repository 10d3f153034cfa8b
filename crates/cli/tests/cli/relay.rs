//! A bad network between one client and a server.

use std::collections::HashSet;
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// It stops when dropped.
pub struct Relay {
    pub address: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The ids in the packets of established QUIC connections.
    seen: HashSet<Vec<u8>>,
    severed: HashSet<Vec<u8>>,
    dropped: usize,
}

impl Relay {
    /// Drops `loss_percent` of the packets in each direction.
    pub fn to(server: &str, loss_percent: u64) -> Self {
        let (server, socket): (SocketAddr, _) = (server.parse().unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        socket.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
        let relay = Self { address: socket.local_addr().unwrap().to_string(), state: Arc::default() };
        let state = Arc::downgrade(&relay.state);
        std::thread::spawn(move || {
            let (mut packet, mut client, mut random) = ([0; 2048], None, 1u64);
            while let Some(state) = state.upgrade() {
                let Ok((len, from)) = socket.recv_from(&mut packet) else { continue };
                let client = *client.get_or_insert(from);
                let to = if from == server { client } else { server };
                random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                if state.lock().unwrap().passes(&packet[..len], (random >> 33) % 100 < loss_percent) {
                    _ = socket.send_to(&packet[..len], to);
                }
            }
        });
        relay
    }

    /// Drops every later packet of the connections so far, but lets new ones through.
    pub fn sever(&self) {
        let mut state = self.state.lock().unwrap();
        state.severed = state.seen.clone();
    }

    pub fn dropped(&self) -> usize {
        self.state.lock().unwrap().dropped
    }
}

impl State {
    fn passes(&mut self, packet: &[u8], unlucky: bool) -> bool {
        // A short header is a byte with its top bit clear, and then the receiver's id for the connection.
        let id = packet.get(1..9).filter(|_| packet[0] & 0x80 == 0);
        self.seen.extend(id.map(Vec::from));
        let dropped = unlucky || id.is_some_and(|id| self.severed.contains(id));
        self.dropped += usize::from(dropped);
        !dropped
    }
}
