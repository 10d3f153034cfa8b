//! Who is sent a field, and that a secret never reaches the wire.

use crate::fixture::*;

#[derive(Component, Debug, Clone, Copy, PartialEq)]
struct Soldier {
    everyone: u8,
    #[field(owner)]
    owner: u8,
    #[field(others)]
    others: u8,
    #[field(group = "team")]
    team: u8,
    #[field(server)]
    server: u8,
}

#[derive(Component, Debug, Clone, PartialEq)]
struct Orders {
    #[field(owner)]
    plain: Bytes,
    #[field(owner, bulk)]
    bulk: Bytes,
    #[field(server)]
    private: Bytes,
}

#[derive(Component, Debug, Clone, Copy, PartialEq)]
struct Hideout(#[field(required(detach), group = "team")] Option<Entity>);

fn game() -> Game {
    let types = types().component::<Soldier>().component::<Orders>().component::<Hideout>();
    Game::of(types, ServerConfig::default(), 1)
}

fn soldier(value: u8) -> Soldier {
    Soldier { everyone: value, owner: value, others: value, team: value, server: value }
}

fn seen(game: &mut Game, player: Player, entity: Entity) -> [u8; 5] {
    let Soldier { everyone, owner, others, team, server } = game.get(player, entity).unwrap();
    [everyone, owner, others, team, server]
}

/// Whether any packet has `secret` in it, at any bit.
fn carries(packets: &[Vec<u8>], secret: u64) -> bool {
    let words = packets.iter().flat_map(|packet| packet.windows(9));
    let mut words = words.map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte)));
    words.any(|word| (0..8).any(|shift| (word >> shift) as u64 == secret))
}

fn repeated(secret: u64, times: usize) -> Bytes {
    Bytes(secret.to_le_bytes().repeat(times))
}

#[test]
fn each_field_goes_to_its_audience() {
    let mut game = game();
    let ([owner, mate, stranger], entity) = ([(); 3].map(|()| game.player()), game.spawn(soldier(1)));
    game.give(entity, owner);
    game.enrol(mate, "team");
    for value in 1..60 {
        game.set(entity, soldier(value));
        game.run(1);
        assert_eq!(seen(&mut game, owner, entity), [value, value, 0, 0, 0]);
        assert_eq!(seen(&mut game, mate, entity), [value, 0, value, value, 0]);
        assert_eq!(seen(&mut game, stranger, entity), [value, 0, value, 0, 0]);
    }
}

#[test]
fn joining_and_leaving_a_group_grants_and_clears_its_fields() {
    let mut game = game();
    let (a, entity) = (game.player(), game.spawn(soldier(1)));
    game.settle();
    game.enrol(a, "team");
    game.run(1);
    assert_eq!((seen(&mut game, a, entity), game.log(a)), ([1, 0, 1, 1, 0], vec![Changed(entity)]));
    game.expel(a, "team");
    game.run(1);
    assert_eq!((seen(&mut game, a, entity), game.log(a)), ([1, 0, 1, 0, 0], vec![Changed(entity)]));
}

#[test]
fn a_bound_audience_follows_the_entitys_own_group() {
    let mut game = game();
    let (players, entity) = ([(); 3].map(|()| game.player()), game.spawn(soldier(1)));
    players.into_iter().zip(["red", "blue", "team"]).for_each(|(player, group)| game.enrol(player, group));
    for (group, sees) in [("red", [1, 0, 0]), ("blue", [0, 1, 0])] {
        game.server().bind_audience(entity, "team", group).unwrap();
        game.run(3);
        assert_eq!(players.map(|player| seen(&mut game, player, entity)[3]), sees);
    }
    game.enrol(players[0], "blue");
    game.expel(players[1], "blue");
    game.run(1);
    assert_eq!(players.map(|player| seen(&mut game, player, entity)[3]), [1, 0, 0]);
    assert_eq!(game.server().bind_audience(entity, "guild", "red"), Err(Error::Undeclared("guild".into())));
}

#[test]
fn a_private_field_is_never_on_anothers_wire() {
    const SECRETS: [u64; 3] = [0x0123_4567_89ab_cdef, 0xfeed_face_cafe_beef, 0x1357_9bdf_2468_ace0];
    let mut game = game();
    let players = [game.player(), game.player()];
    let taps = players.map(|player| tap(game.downlink(player), Fate::Pass));
    let [plain, bulk, private] = SECRETS.map(|secret| repeated(secret, 3));
    let entity = game.spawn(Orders { plain, bulk, private });
    game.give(entity, players[0]);
    game.run(30);
    let carried = taps.map(|packets| packets()).map(|packets| SECRETS.map(|secret| carries(&packets, secret)));
    assert_eq!(carried, [[true, true, false], [false; 3]]);
}

#[test]
fn revoking_stops_a_large_value_part_way() {
    const SECRET: u64 = 0x0123_4567_89ab_cdef;
    let (large, none) = (|| repeated(SECRET, 20_000), Bytes::default);
    for (bulk, whole_entity) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut game = game();
        let (plain, bulk) = if bulk { (none(), large()) } else { (large(), none()) };
        let (a, entity) = (game.player_on(rough()), game.spawn(Orders { plain, bulk, private: none() }));
        game.give(entity, a);
        let packets = tap(game.downlink(a), Fate::Pass);
        while !carries(&packets(), SECRET) {
            assert!(game.now() < ms(5000));
            game.run(3);
        }
        if whole_entity { game.server().revoke(entity) } else { game.server().set_owner(entity, None) }.unwrap();
        game.run(90);
        assert!(!carries(&packets(), SECRET));
        let left = (!whole_entity).then(|| Orders { plain: none(), bulk: none(), private: none() });
        assert_eq!(game.get(a, entity), left);
    }
}

#[test]
fn what_requires_a_secret_is_withheld_and_revoked_with_it() {
    let mut game = game();
    let (a, vault) = (game.player(), game.spawn_as(Relevancy::group("staff"), ()));
    let (key, gold, sign) =
        (game.spawn(Needs(vault)), game.spawn_as(Relevancy::always(), ()), game.spawn(Target(Some(vault))));
    game.server().set_parent(gold, key, OnDespawn::Detach).unwrap();
    for member in [false, true, false] {
        if member {
            game.enrol(a, "staff")
        } else {
            game.expel(a, "staff")
        }
        game.run(1);
        assert_eq!([vault, key, gold].map(|entity| game.holds(a, entity)), [member; 3]);
        assert_eq!(game.get(a, sign), Some(Target(member.then_some(vault))));
        game.run(5);
    }
    let log = game.log(a);
    assert!([vault, key, gold].iter().all(|&entity| log.contains(&Leave(entity, Revoked))), "{log:?}");
}

#[test]
fn a_despawned_entity_keeps_its_last_word_for_a_client_that_joins_an_audience_late() {
    let mut game = game();
    let (a, hill) = (game.player(), game.spawn(at(1000.0)));
    let cave = game.spawn((at(1000.0), Needs(hill)));
    let spy = game.spawn((Score(0), Hideout(Some(cave))));
    game.settle();

    game.downlink(a).set_filter(|_| Fate::Drop);
    game.set(spy, Score(1));
    game.broadcast(Post(2).on(spy));
    [spy, hill].into_iter().for_each(|entity| game.server().despawn(entity).unwrap());
    game.run(5);
    game.enrol(a, "team");
    game.run(1);
    game.downlink(a).set_filter(|_| Fate::Pass);
    game.watch(60, |_, client, _| {
        let hideout = client.get::<Hideout>(spy).and_then(|hideout| hideout.0).filter(|_| client.contains(spy));
        assert!(hideout.is_none_or(|cave| client.contains(cave) && client.contains(hill)));
    });
    let log = game.log(a);
    assert!([Scored(spy, 1), Ran(2), Leave(spy, Despawned)].iter().all(|told| log.contains(told)), "{log:?}");

    // All three are given up in the end, so their indices are used again.
    assert!([(); 3].map(|()| game.spawn(())).iter().all(|entity| entity.index() < 3));
}
