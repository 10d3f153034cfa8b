//! The example in `docs/protocol.md`, against what a server and a client really send.

use std::time::Duration;

use worldcast::{Client, ClientConfig, Component, Schema, Server, Transmit};

#[derive(Component, Debug, PartialEq)]
struct Ship {
    #[field(range = 0..=100, precision = 0.5)]
    x: f32,
}

/// Where a hello has its key, which is random, and the key that the page shows instead.
const KEY: (std::ops::Range<usize>, u128) = (3..19, 7);

/// A packet of the example.
struct Printed {
    sender: String,
    bytes: Vec<u8>,
    /// What the fields under its bytes spell.
    bits: Vec<bool>,
}

/// The bits of a field such as `n8=1`, by the page's rules and with none of the library's code.
pub fn spell(field: &str) -> Vec<bool> {
    let plain = |value: u64, len: u32| (0..len).map(|at| value >> at & 1 == 1).collect::<Vec<_>>();
    let number = |value: u64, order: u32| {
        let shifted = value + (1 << order);
        let zeros = shifted.ilog2() - order;
        [plain(1 << zeros, zeros + 1), plain(shifted, shifted.ilog2())].concat()
    };
    match field.split_once('=') {
        None => field.chars().map(|digit| digit.to_digit(2).expect("a bit") == 1).collect(),
        Some(("f64", value)) => plain(value.parse::<f64>().unwrap().to_bits(), 64),
        Some(("text", text)) => number(text.len() as u64, 3)
            .into_iter()
            .chain(text.bytes().flat_map(|byte| plain(byte.into(), 8)))
            .collect(),
        Some((code, value)) => match code.split_at(1) {
            ("u", len) => plain(value.parse().unwrap(), len.parse().unwrap()),
            ("n", order) => number(value.parse().unwrap(), order.parse().unwrap()),
            _ => panic!("`{field}` has no known code"),
        },
    }
}

fn printed() -> Vec<Printed> {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/protocol.md")).unwrap();
    let block = page.split_once("\n## Example").unwrap().1.split("```").nth(1).unwrap();
    let mut packets = Vec::<Printed>::new();
    for line in block.lines().skip(1) {
        match line.split('#').next().unwrap().split_whitespace().collect::<Vec<_>>()[..] {
            [sender @ ("client" | "server")] => {
                packets.push(Printed { sender: sender.into(), bytes: Vec::new(), bits: Vec::new() });
            }
            [">", ref bytes @ ..] => {
                let bytes = bytes.iter().map(|byte| u8::from_str_radix(byte, 16).unwrap());
                packets.last_mut().unwrap().bytes.extend(bytes);
            }
            ref fields => fields.iter().for_each(|field| packets.last_mut().unwrap().bits.extend(spell(field))),
        }
    }
    packets
}

fn show(sender: &str, bytes: &[u8]) -> String {
    bytes.iter().fold(sender.into(), |line, byte| format!("{line} {byte:02x}"))
}

#[test]
fn the_protocols_example_is_what_both_sides_send() {
    let schema = Schema::builder().component::<Ship>().build().unwrap();
    let mut client = Client::with_config(schema.clone(), ClientConfig::default().name("Al")).unwrap();
    let (mut server, mut sent) = (Server::new(schema), Vec::new());
    let (connection, ship) = (server.accept(Duration::ZERO), server.spawn(Ship { x: 0.0 }).unwrap());
    for (tick, x) in (0..).zip([10.0, 11.0, 12.5]) {
        let now = tick * server.tick_interval();
        while let Some(Transmit::Datagram(bytes)) = client.poll_transmit(now) {
            let mut bytes = bytes.to_vec();
            if tick == 0 {
                bytes[KEY.0].copy_from_slice(&KEY.1.to_le_bytes());
            }
            server.handle_datagram(now, connection, &bytes);
            sent.push(show("client", &bytes));
        }
        server.set(ship, Ship { x }).unwrap();
        server.tick(now);
        while let Some((_, Transmit::Datagram(bytes))) = server.poll_transmit() {
            client.handle_datagram(now, bytes);
            sent.push(show("server", bytes));
        }
        while client.poll_event().is_some() {}
        assert_eq!(client.get(ship), Some(Ship { x }));
    }
    let page: Vec<_> = printed().iter().map(|packet| show(&packet.sender, &packet.bytes)).collect();
    assert!(page == sent, "update the example in docs/protocol.md, whose packets are now:\n{}", sent.join("\n"));
}

#[test]
fn the_fields_of_the_protocols_example_spell_its_bytes() {
    let packets = printed();
    assert!(!packets.is_empty());
    for Printed { sender, bytes, bits } in packets {
        let byte = |bits: &[bool]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
        assert_eq!(show(&sender, &bits.chunks(8).map(byte).collect::<Vec<_>>()), show(&sender, &bytes));
    }
}
