//! Damaged packets end one connection, with a reason, and never panic.

use crate::costs::bustle;
use crate::fixture::*;

/// The connection of the first player to join.
fn first_connection() -> Connection {
    Connection::from_bits(1 << 32)
}

fn damage(packet: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.below(packet.len() as u64) as usize;
    match rng.below(5) {
        0 => packet.truncate(at),
        1 => packet[at..].iter_mut().for_each(|byte| *byte = rng.next() as u8),
        2 => packet[at..].iter_mut().take(9).for_each(|byte| *byte = [0, 0xff][at % 2]),
        3 => packet.insert(at, rng.next() as u8),
        _ => packet[at] ^= 1 << rng.below(8),
    }
}

fn reason(game: &mut Game, player: Player) -> Option<Disconnect> {
    if let Status::Disconnected(reason) = game.client(player).status() { Some(reason.clone()) } else { None }
}

/// Checks that both sides have ended the first player's session over a bad packet, and that the second plays on.
fn assert_only_the_first_is_dropped(game: &mut Game, [a, b]: [Player; 2]) {
    let beacon = game.spawn(());
    game.run(3);
    let reason = reason(game, a).expect("the client is disconnected");
    assert!(reason.cause() == Cause::BadPacket && reason.message().starts_with("bad packet: "), "{reason:?}");
    let mut events = game.server_events();
    // A call that was on its way to the dropped client ends so.
    events.retain(|event| !matches!(event, ServerEvent::Outcome(to, _, Outcome::Unknown) if *to == game.id(a)));
    assert_eq!(events, [ServerEvent::Disconnected(game.id(a), reason)]);
    assert!(game.holds(b, beacon));
}

/// Every way to cut `packet` short, and the packet made too long, by a little and past the limit.
fn misshapen(packet: &[u8]) -> Vec<Vec<u8>> {
    let padded = [packet.len() + 1, limits::MAX_PACKET_BYTES + 1, 70_000];
    let resized = |len| packet.iter().copied().chain(std::iter::repeat(0xff)).take(len).collect();
    (0..packet.len()).chain(padded).map(resized).collect()
}

#[test]
fn a_truncated_or_oversized_packet_to_the_server_ends_that_connection() {
    let story = || {
        let mut game = Game::new();
        let players = [game.player(), game.player()];
        game.settle();
        game.client(players[0]).call(Command(1)).unwrap();
        let now = game.now();
        let Some(Transmit::Datagram(packet)) = game.client(players[0]).poll_transmit(now) else { panic!("no packet") };
        (packet.to_vec(), game, players)
    };
    for packet in misshapen(&story().0).into_iter().chain([vec![0xff; 20]]) {
        let (_, mut game, players) = story();
        let now = game.now();
        game.server().handle_datagram(now, first_connection(), &packet);
        assert_only_the_first_is_dropped(&mut game, players);
    }
}

#[test]
fn a_truncated_or_oversized_packet_to_a_client_ends_that_connection() {
    let story = || {
        let mut game = Game::new();
        let players = [game.player(), game.player()];
        game.settle();
        let orc = game.spawn((at(1.0), Score(2), Items(vec![3])));
        game.broadcast(Post(4).on(orc));
        (game.lose_tick(players[0]).remove(0), game, players)
    };
    for packet in misshapen(&story().0) {
        let (_, mut game, players) = story();
        let now = game.now();
        game.client(players[0]).handle_datagram(now, &packet);
        assert_only_the_first_is_dropped(&mut game, players);
        assert_eq!(game.log(players[0]), [Disconnected(Cause::BadPacket)]);
    }
}

#[test]
fn a_bad_or_unwelcome_hello_is_refused_with_a_reason() {
    let hello = || match Client::new(Schema::default()).poll_transmit(ms(0)) {
        Some(Transmit::Datagram(hello)) => hello.to_vec(),
        other => panic!("{other:?}"),
    };
    let mut newer = hello();
    newer[1] += 2;
    let mut server = Server::with_config(Schema::default(), ServerConfig::default().max_clients(1)).unwrap();
    let seated = server.accept(ms(0));
    // A later client may add to its hello.
    let longer = hello().len() + 1;
    server.handle_datagram(ms(0), seated, &[hello(), vec![0xff]].concat());

    // One that is cut short only in its offer is a hello of release 0.1.
    let damaged = misshapen(&hello()).into_iter().filter(|packet| !(21..=longer).contains(&packet.len()));
    let damaged = damaged.map(|packet| (packet, Cause::BadPacket));
    for (packet, cause) in damaged.chain([(newer, Cause::Version), (hello(), Cause::Full)]) {
        let connection = server.accept(ms(0));
        server.handle_datagram(ms(0), connection, &packet);
        let closed = server.poll_transmit();
        assert!(
            matches!(&closed, Some((on, Transmit::Close(why))) if *on == connection && why.cause() == cause),
            "{closed:?}"
        );
    }
    assert_eq!(server.clients().collect::<Vec<_>>(), [server.client_on(seated).unwrap()]);
}

/// Plays one start twice. The first game then goes its `own` way, and its client is given a packet of the `other`.
fn crossed(own: impl Fn(&mut Game, [Entity; 2]), other: impl Fn(&mut Game, Player, [Entity; 2])) -> (Game, Player) {
    let start = || {
        let mut game = Game::with(no_linger());
        let (player, entities) = (game.player(), [(); 2].map(|()| game.spawn(Items((0..50).collect()))));
        game.settle();
        (game, player, entities)
    };
    let ((mut game, player, entities), (mut fork, ..)) = (start(), start());
    own(&mut game, entities);
    game.settle();
    (0..99).for_each(|n| _ = (fork.broadcast(Post(n)), fork.run(1)));
    other(&mut fork, player, entities);
    game.deliver(player, &fork.lose_tick(player));
    game.run(3);
    assert_eq!(reason(&mut game, player).map(|reason| reason.cause()), Some(Cause::BadPacket));
    (game, player)
}

#[test]
fn a_packet_with_a_bad_enter_leaves_no_entity_that_the_game_was_not_told_of() {
    for kept in 0..2 {
        let replace_both = |game: &mut Game, _, entities: [Entity; 2]| {
            entities.into_iter().for_each(|entity| game.server().despawn(entity).unwrap());
            game.settle();
            (0..2).for_each(|_| _ = game.spawn(()));
        };
        let (mut game, player) =
            crossed(|game, entities| game.server().despawn(entities[1 - kept]).unwrap(), replace_both);
        assert_eq!(game.log(player), [Disconnected(Cause::BadPacket)]);
        assert_eq!(game.client(player).entities().len(), 1);
    }
}

#[test]
fn what_a_bad_record_did_change_is_told() {
    let (mut game, player) = crossed(
        |game, [entity, _]| game.set(entity, Items(Vec::new())),
        |game, player, [entity, _]| {
            game.give(entity, player);
            game.set(entity, Items((0..49).collect()));
        },
    );
    assert!(matches!(game.log(player)[..], [Owned(_, true), Disconnected(_)]));
}

#[test]
fn no_packet_makes_an_entity_its_own_ancestor() {
    let (mut game, player) = crossed(
        |game, [a, b]| game.server().set_parent(a, b, OnDespawn::Detach).unwrap(),
        |game, _, [a, b]| game.server().set_parent(b, a, OnDespawn::Detach).unwrap(),
    );
    let client = game.client(player);
    assert_eq!(client.entities().filter_map(|entity| client.parent(entity)).count(), 1);
    assert_eq!(client.entities().flat_map(|entity| client.children(entity)).count(), 1);
}

/// Damage may also make a valid packet, which nobody can tell from a true one, so not every run ends in a disconnect.
#[test]
fn random_damage_never_panics_or_harms_another_client() {
    let mut dropped = [0, 0];
    for seed in 0..1200 {
        let (mut game, mut rng, mut crowd) = (Game::of(types(), no_linger(), seed), Rng::new(seed), Vec::new());
        let (a, b, to_server) = (game.player(), game.player(), seed % 3 == 0);
        let (onset, mut packets) = (rng.below(25), None);
        for tick in 0..35 {
            if tick == onset {
                packets = Some(tap(if to_server { game.uplink(a) } else { game.downlink(a) }, Fate::Drop));
            }
            bustle(&mut game, &mut crowd, &mut rng);
            // It fails once the client has been dropped.
            _ = game.client(a).call(Command(tick as u32));
            // Whatever a client is told, it must be able to read.
            game.step_with(|player, client, event| match event {
                Event::Change(change) if player == a => _ = client.value(change.entity(), change.component()),
                Event::Enter(entity) if player == a => _ = (client.parent(entity), client.children(entity).count()),
                _ => {}
            });
            for mut packet in packets.iter().flat_map(|packets| packets()) {
                if rng.chance(0.5) {
                    damage(&mut packet, &mut rng);
                }
                let now = game.now();
                match to_server {
                    true => game.server().handle_datagram(now, first_connection(), &packet),
                    false => game.client(a).handle_datagram(now, &packet),
                }
            }
        }
        if let Some(reason) = reason(&mut game, a) {
            assert!(matches!(reason.cause(), Cause::BadPacket | Cause::Schema), "seed {seed}: {reason:?}");
            assert!(!reason.message().is_empty());
            dropped[usize::from(to_server)] += 1;
        }
        (0..5).for_each(|_| _ = game.step());
        let (server, client) = game.both(b);
        assert_eq!(*client.status(), Status::Connected, "seed {seed}");
        assert!(
            server.within(Vec2::ZERO, 100.0).all(|entity| client.get::<Score>(entity) == server.get(entity)),
            "seed {seed}"
        );
    }
    assert!(dropped[0] > 600 && dropped[1] > 300, "{dropped:?}");
}
