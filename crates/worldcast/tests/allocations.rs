//! A steady tick of clients that play allocates nothing. This is a program of its own, since it replaces the allocator.

use std::collections::VecDeque;
use std::time::Duration;

use worldcast::glam::{Quat, Vec3};
use worldcast::{Client, Component, Connection, Data, Entity, Input, Interpolation, Schema, Server, Transmit};

const TICK: Duration = Duration::from_micros(33_333);
const TICKS: u32 = 1000;
/// Buffers grow at first, and the server sends a new code table now and then. This many ticks in a row have neither.
const STEADY: usize = 64;

#[derive(Data, Debug, Clone, Copy, PartialEq)]
enum Gait {
    Walk,
    Run,
}

#[derive(Data, Debug, Clone, Copy, PartialEq)]
struct Aim {
    turn: Quat,
    zoom: Option<u8>,
}

#[derive(Component, Debug, Clone, Copy, PartialEq)]
struct Avatar {
    #[field(range = -2000..=2000, precision = 0.01)]
    at: Vec3,
    gait: Gait,
    aim: Aim,
}

#[derive(Input, Debug, Clone, Copy, PartialEq)]
#[input(missing = zero)]
struct Controls {
    stick: Vec3,
    gait: Gait,
    aim: Option<Aim>,
}

fn walk(avatar: &mut Avatar, controls: &Controls) {
    avatar.at += controls.stick;
    avatar.gait = controls.gait;
    avatar.aim = controls.aim.unwrap_or(avatar.aim);
}

fn controls(tick: u32) -> Controls {
    let aim = Aim { turn: Quat::from_rotation_y(tick as f32 / 9.0), zoom: tick.is_multiple_of(3).then_some(2) };
    let gait = if tick % 8 < 4 { Gait::Walk } else { Gait::Run };
    Controls { stick: Vec3::new(0.25, 0.0, 0.125), gait, aim: tick.is_multiple_of(2).then_some(aim) }
}

struct Player {
    client: Client,
    connection: Connection,
    avatar: Entity,
    /// One datagram, or none, for each tick of the link's delay.
    up: VecDeque<Vec<u8>>,
}

/// The allocations of one tick.
#[derive(Debug, Default)]
struct Counts {
    receiving: u64,
    driving: u64,
    ticking: u64,
    clients: u64,
}

fn count(total: &mut u64, job: impl FnOnce()) {
    *total += allocation_counter::measure(job).count_total;
}

/// Four clients give inputs, predict, interpolate and draw, and the server drives and rewinds for them.
fn play() -> Vec<Counts> {
    let schema = Schema::builder().component::<Avatar>().input::<Controls>().build().unwrap();
    let mut server = Server::new(schema.clone());
    server.keep_history(Duration::from_millis(250)).unwrap();
    let start = Avatar { at: Vec3::ZERO, gait: Gait::Walk, aim: Aim { turn: Quat::IDENTITY, zoom: None } };
    let mover = server.spawn(start).unwrap();
    let mut players = [0, 1, 2, 3].map(|delay| {
        let (mut client, connection) = (Client::new(schema.clone()), server.accept(Duration::ZERO));
        client.interpolate(Interpolation::default().events());
        client.predict(walk);
        while let Some(Transmit::Datagram(bytes)) = client.poll_transmit(Duration::ZERO) {
            server.handle_datagram(Duration::ZERO, connection, bytes);
        }
        let avatar = server.spawn(start).unwrap();
        server.set_owner(avatar, server.client_on(connection).unwrap()).unwrap();
        Player { client, connection, avatar, up: vec![Vec::with_capacity(1200); 1 + delay].into() }
    });

    let (mut ticks, mut driven, mut drawn) = (Vec::new(), 0, 0);
    for tick in 1..=TICKS {
        let mut counts = Counts::default();
        let now = TICK * tick;
        count(&mut counts.receiving, || {
            for player in players.iter().filter(|player| !player.up[0].is_empty()) {
                server.handle_datagram(now, player.connection, &player.up[0]);
            }
        });
        while server.poll_event().is_some() {}
        count(&mut counts.driving, || {
            for player in &players {
                let id = server.client_on(player.connection).unwrap();
                let seen = server.rewind(id).unwrap().get::<Avatar>(mover).and(server.input::<Controls>(id));
                driven += u32::from(server.drive(player.avatar, walk).unwrap() && seen.is_some());
            }
            let mut moved = server.get(mover).unwrap();
            walk(&mut moved, &controls(tick));
            server.set(mover, moved).unwrap();
        });
        count(&mut counts.ticking, || _ = server.tick(now));
        while let Some((connection, Transmit::Datagram(bytes))) = server.poll_transmit() {
            let player = players.iter_mut().find(|player| player.connection == connection).unwrap();
            count(&mut counts.clients, || player.client.handle_datagram(now, bytes));
        }
        for Player { client, up, .. } in &mut players {
            count(&mut counts.clients, || {
                while client.poll_event().is_some() {}
                client.begin_frame(now);
                while client.poll_shown_event().is_some() {}
                while client.input_due() {
                    client.input(&controls(tick)).unwrap();
                }
                drawn += client.shown().iter::<Avatar>().count() as u32;
                up[0].clear();
                while let Some(Transmit::Datagram(bytes)) = client.poll_transmit(now) {
                    up[0].clear();
                    up[0].extend_from_slice(bytes);
                }
                up.rotate_left(1);
            });
        }
        ticks.push(counts);
    }
    assert!(driven > 4 * (TICKS - 20) && drawn > 4 * 5 * (TICKS - 20), "{driven} driven, {drawn} drawn");
    ticks
}

#[test]
fn a_steady_tick_allocates_nothing() {
    let ticks = play();
    let steady =
        ticks.split(|tick| tick.receiving + tick.driving + tick.ticking + tick.clients > 0).map(<[_]>::len).max();
    assert!(steady >= Some(STEADY), "at most {steady:?} ticks in a row, and the last had {:?}", ticks.last());
    // The tuner weighs its samples less often than that, and a new table takes only a few allocations.
    let late: u64 = ticks[ticks.len() / 2..].iter().map(|tick| tick.ticking).sum();
    assert!(late < 200, "{late} allocations in the server's later ticks");
}
