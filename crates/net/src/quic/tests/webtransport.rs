//! A stand-in for a browser, which writes HTTP/3 by hand.

use std::sync::Arc;

use quinn_proto::crypto::rustls::QuicClientConfig;
use quinn_proto::{ConnectionError, DatagramEvent, Dir, StreamId};

use super::*;
use crate::quic::http3::{self, Connect};
use crate::web::Web;

/// `www.example.com` in HPACK's Huffman code, from RFC 7541.
const CODED_NAME: [u8; 12] = [0xf1, 0xe3, 0xc2, 0xe5, 0xf2, 0x3a, 0x6b, 0xa0, 0xab, 0x90, 0xf4, 0xff];

/// The fields of a request to `www.example.com`, in each form that QPACK has without a dynamic table.
fn fields(path: &str, origin: &str) -> Vec<u8> {
    let literal = |name: &[u8], value: &str| [name, &[value.len() as u8], value.as_bytes()].concat();
    let (method, scheme, authority) = (0xc0 | 15, 0xc0 | 23, [&[0x50, 0x80 | 12][..], &CODED_NAME].concat());
    let protocol = literal(b"\x27\x02:protocol", "webtransport");
    [vec![0, 0, method, scheme], authority, protocol, literal(&[0x51], path), literal(&[0x5f, 90 - 15], origin)]
        .concat()
}

struct Browser {
    server: Side,
    socket: UdpSocket,
    endpoint: quinn_proto::Endpoint,
    quic: quinn_proto::Connection,
    request: Option<StreamId>,
    response: Vec<u8>,
    datagrams: Vec<Vec<u8>>,
    ended: Option<ConnectionError>,
}

impl Browser {
    fn connect(settings: &Settings) -> Self {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let identity = Identity::from_pem(made.cert.pem(), made.signing_key.serialize_pem()).unwrap();
        let server = Side::new(Endpoint::server(loopback(), &identity, settings));
        let mut roots = rustls::RootCertStore::empty();
        roots.add(made.cert.der().clone()).unwrap();
        let tls = rustls::ClientConfig::builder_with_provider(Arc::new(identity::provider()));
        let mut tls =
            tls.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
        tls.alpn_protocols = vec![b"h3".to_vec()];
        let config = quinn_proto::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
        let mut endpoint = quinn_proto::Endpoint::new(Arc::default(), None, false, None);
        let (_, quic) = endpoint.connect(Instant::now(), config, server.endpoint.local_address(), "localhost").unwrap();
        let (socket, (request, response, datagrams, ended)) =
            (UdpSocket::bind(loopback()).unwrap(), Default::default());
        socket.set_nonblocking(true).unwrap();
        let mut browser = Self { server, socket, endpoint, quic, request, response, datagrams, ended };
        browser.until(|it| !it.quic.is_handshaking());
        browser
    }

    /// Asks for a session, and waits for the answer, which must have this status.
    #[track_caller]
    fn ask(path: &str, origin: &str, status: u16) -> Self {
        let mut browser = Self::connect(&Settings::default().web(Web::default().host("www.example.com")));
        browser.write(&[http3::frame(0x21, b"ignored"), http3::frame(http3::HEADERS, &fields(path, origin))].concat());
        browser.until(|it| !it.response.is_empty());
        assert_eq!(
            std::mem::take(&mut browser.response),
            [b"\x01\x08\0\0\x5f\x09\x03", status.to_string().as_bytes()].concat()
        );
        browser
    }

    fn open() -> Self {
        Self::ask("/wt?any", "https://www.example.com", 200)
    }

    /// Writes to the request's stream, a byte to a packet.
    fn write(&mut self, bytes: &[u8]) {
        let request = *self.request.get_or_insert_with(|| self.quic.streams().open(Dir::Bi).unwrap());
        for byte in bytes {
            self.quic.send_stream(request).write(&[*byte]).unwrap();
            self.step();
        }
    }

    fn step(&mut self) {
        let (now, mut out, mut packet) = (Instant::now(), Vec::new(), [0; 2048]);
        self.quic.handle_timeout(now);
        while let Some(transmit) = self.quic.poll_transmit(now, 1, &mut out) {
            self.socket.send_to(&std::mem::take(&mut out), transmit.destination).unwrap();
        }
        self.server.step();
        while let Ok((len, from)) = self.socket.recv_from(&mut packet) {
            let event = self.endpoint.handle(Instant::now(), from, None, None, packet[..len].into(), &mut out);
            if let Some(DatagramEvent::ConnectionEvent(_, event)) = event {
                self.quic.handle_event(event);
            }
        }
        while let Some(event) = self.quic.poll() {
            if let quinn_proto::Event::ConnectionLost { reason } = event {
                self.ended = Some(reason);
            }
        }
        self.datagrams.extend(std::iter::from_fn(|| self.quic.datagrams().recv()).map(Vec::from));
        if let Some(request) = self.request
            && let Ok(mut chunks) = self.quic.recv_stream(request).read(true)
        {
            self.response.extend(std::iter::from_fn(|| chunks.next(usize::MAX).ok()?).flat_map(|chunk| chunk.bytes));
            _ = chunks.finalize();
        }
    }

    #[track_caller]
    fn until(&mut self, done: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        while !done(self) {
            assert!(start.elapsed() < PATIENCE, "gave up: {:?} {:?}", self.ended, self.server.closed);
            self.step();
        }
    }

    /// Whether the server has closed the connection, rather than let it time out.
    fn was_closed(&self) -> bool {
        matches!(self.ended, Some(ConnectionError::ApplicationClosed(_)))
    }
}

#[test]
fn a_session_carries_the_largest_datagrams_both_ways() {
    let mut browser = Browser::open();
    let (peer, payload) = (browser.server.connected[0], vec![7; MAX_PAYLOAD]);
    let framed = [&[0], &payload[..]].concat();
    browser.server.endpoint.send(peer, &payload).unwrap();
    for datagram in [vec![], vec![1, 9], framed.clone()] {
        browser.quic.datagrams().send(datagram.into(), false).unwrap();
    }
    browser.until(|it| !it.datagrams.is_empty() && !it.server.datagrams.is_empty());
    assert_eq!((browser.datagrams, browser.server.datagrams), (vec![framed], vec![(peer, payload)]));
}

#[test]
fn the_servers_reason_goes_in_a_capsule_before_the_connection_ends() {
    let mut browser = Browser::open();
    browser.server.endpoint.close(browser.server.connected[0], 2, "out");
    browser.until(Browser::was_closed);
    assert_eq!(browser.response, b"\x00\x0a\x68\x43\x07\x00\x00\x0f\xa2out");
    assert_eq!(browser.server.closed, []);
}

#[test]
fn only_a_capsule_with_a_cause_ends_the_session_for_good() {
    let chosen = CloseReason::Application { code: 0, text: "bye".into() };
    let lost = |reason: &str| CloseReason::Lost(reason.into());
    for (bytes, reason) in [
        (&b"\x00\x02\x68\x43\x00\x08\x07\x00\x00\x0f\xa0bye"[..], chosen),
        (b"\x00\x07\x68\x43\x04\x00\x00\x00\x00", lost("the browser closed the WebTransport session")),
        (b"\x00\xbf\xff\xff\xff", lost("an HTTP/3 frame is too large")),
    ] {
        let mut browser = Browser::open();
        browser.write(bytes);
        browser.until(Browser::was_closed);
        assert_eq!(browser.server.closed, [(browser.server.connected[0], reason)]);
    }
}

#[test]
fn another_site_or_path_gets_no_session() {
    for (path, origin, status) in [("/wt", "https://example.org", 403), ("/", "https://www.example.com", 404)] {
        let mut browser = Browser::ask(path, origin, status);
        browser.until(Browser::was_closed);
        assert_eq!((browser.server.connected, browser.server.closed), (vec![], vec![]));
    }
}

#[test]
fn a_connection_that_asks_for_nothing_is_closed() {
    let mut browser = Browser::connect(&Settings::default().web(Web::default()));
    browser.until(Browser::was_closed);
    assert_eq!(browser.server.connected, []);
}

#[test]
fn a_listener_that_serves_no_browsers_fails_their_handshake() {
    let mut browser = Browser::connect(&Settings::default());
    browser.until(|it| matches!(it.ended, Some(ConnectionError::ConnectionClosed(_))));
}

#[test]
fn damaged_headers_never_panic() {
    let (sound, mut state) = (fields("/wt", "https://www.example.com"), 1);
    assert_eq!(Connect::read(&sound).unwrap().authority, "www.example.com");
    let refused = (0..20_000).filter(|_| {
        let mut bytes = sound.clone();
        (0..3).for_each(|_| bytes[random(&mut state) as usize % sound.len()] = random(&mut state) as u8);
        bytes.truncate(random(&mut state) as usize % (2 * sound.len()));
        Connect::read(&bytes).is_none()
    });
    assert!(refused.count() > 5000);
}
