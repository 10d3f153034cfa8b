//! Large values, collections, and what they cost.

use crate::fixture::*;

#[derive(Component, Debug, Clone, PartialEq)]
struct Model(#[field(interned)] String);

#[derive(Component, Debug, Clone, PartialEq)]
struct Portrait(#[field(bulk)] Bytes);

#[test]
fn large_value_arrives_whole() {
    const PACKET: usize = limits::MAX_PACKET_BYTES;
    let mut game = Game::new();
    let (a, scroll, clock) = (game.player(), game.spawn((Blob(noise(0, 0)), Score(0))), game.spawn(Score(0)));
    game.settle();

    // A record's own bytes count too, so every size near a packet is tried.
    for len in PACKET - 40..=PACKET + 1 {
        game.set(scroll, Blob(noise(len, len as u64)));
        game.run(5);
        assert_eq!(game.get(a, scroll), Some(Blob(noise(len, len as u64))), "{len} bytes");
    }

    let (old, new) = (game.get::<Blob>(a, scroll).unwrap(), Blob(noise(200_000, 1)));
    game.server().insert(scroll, (new.clone(), Score(1))).unwrap();
    let (lost_before, mut full) = (game.stats(a).lost_packets, 0);
    game.downlink(a).set_filter(move |packet| {
        assert!(packet.len() <= PACKET);
        full += usize::from(packet.len() > PACKET / 2);
        if full == 90 && packet.len() > PACKET / 2 { Fate::Drop } else { Fate::Pass }
    });
    for tick in 1..=60 {
        game.set(clock, Score(tick));
        game.run(1);
        assert!(game.get::<Score>(a, clock).unwrap().0 + 2 >= tick, "the small entity stalled at tick {tick}");
        let whole = if game.get(a, scroll) == Some(Score(1)) { &new } else { &old };
        assert!(game.get(a, scroll).as_ref() == Some(whole), "the entity is torn at tick {tick}");
    }
    assert_eq!((game.get(a, scroll), game.stats(a).lost_packets), (Some(Score(1)), lost_before + 1));

    let refused = game.server().set(scroll, Blob(Bytes(vec![0; limits::MAX_VALUE_BYTES + 1]))).unwrap_err();
    assert!(matches!(&refused, Error::Value { field, .. } if field == "Blob.value"), "{refused}");
    assert!(game.server().get(scroll) == Some(new));
}

#[test]
fn small_edit_costs_little() {
    let (mut game, mut rng) = (Game::new(), Rng::new(1));
    let mut list = Items((0..1000).map(|_| rng.next() as u32).collect());
    let (a, chest) = (game.player(), game.spawn(list.clone()));
    game.settle();

    game.set_conditions(a, Conditions::default().delay(ms(30)).loss(0.2));
    let (mut history, mut bytes) = (vec![list.clone()], 0);
    for _ in 0..300 {
        list.0[rng.below(1000) as usize] = rng.next() as u32;
        history.push(list.clone());
        game.set(chest, list.clone());
        bytes += game.cost(a, 1);
        let held = game.get::<Items>(a, chest).unwrap();
        let age = history.iter().position(|list| *list == held).expect("the server once had this list, or a later one");
        history.drain(..age);
    }
    assert!(bytes < 300 * 60, "{} bytes an edit, for a list of 4,000", bytes / 300);
    game.run(60);
    assert!(game.get(a, chest) == Some(list));
}

#[test]
fn append_during_join_is_not_doubled() {
    for seed in 0..10 {
        let link = if seed == 0 { Conditions::default() } else { rough() };
        let mut game = Game::of(types(), ServerConfig::default(), seed);
        let (a, b) = (game.player_on(link.clone()), game.player_on(link.clone()));
        let chest = game.spawn_as(Relevancy::clients([game.id(a)]), Items(vec![1, 2]));
        game.settle();

        game.server().update(chest, |items: &mut Items| items.0.push(3)).unwrap();
        game.server().set_relevancy(chest, Relevancy::always()).unwrap();
        let c = game.player_on(link);
        game.run(90);
        for player in [a, b, c] {
            assert_eq!(game.get(player, chest), Some(Items(vec![1, 2, 3])), "seed {seed}");
        }
        assert_eq!(game.log(a), [Changed(chest), Edited(2.into(), None, Some(3.into()))], "seed {seed}");
    }
}

#[test]
fn a_mebibyte_crosses_a_rough_link() {
    let mut game = Game::with(ServerConfig::default().budget(32 << 10));
    let (a, level) = (game.player_on(rough()), game.spawn(Blob(noise(1 << 20, 1))));
    game.run(300);
    assert!(game.get(a, level) == Some(Blob(noise(1 << 20, 1))));
}

#[test]
fn an_interned_path_crosses_the_wire_once() {
    let mut game = Game::of(types().component::<Model>(), ServerConfig::default(), 1);
    let (a, model) = (game.player(), Model("trees/oak/".repeat(30)));
    game.settle();
    let (mut trees, mut bytes) = (Vec::new(), 0);
    for _ in 0..4 {
        trees.extend((0..5).map(|_| game.spawn(model.clone())));
        bytes += game.cost(a, 3);
    }
    assert!((300..450).contains(&bytes), "20 uses of a path of 300 bytes took {bytes}");
    let late = game.player_on(rough());
    game.run(60);
    assert!(trees.iter().all(|&tree| [a, late].iter().all(|&player| game.get(player, tree) == Some(model.clone()))));
}

#[test]
fn a_bulk_field_holds_nothing_up_and_arrives_whole() {
    let mut game = Game::of(types().component::<Portrait>(), ServerConfig::default(), 1);
    let a = game.player();
    game.settle();
    let portraits = [0, 100_000, 100_001].map(|len| Portrait(noise(len, len as u64)));
    let (hero, mut shown) = (game.spawn((portraits[1].clone(), Score(0))), Vec::new());
    for tick in 0..90 {
        if tick == 5 {
            game.set(hero, portraits[2].clone());
        }
        game.set(hero, Score(tick));
        game.run(1);
        assert_eq!(game.get(a, hero), Some(Score(tick)));
        let held = game.get::<Portrait>(a, hero).unwrap();
        shown.push(portraits.iter().position(|portrait| *portrait == held).expect("it is one of the server's values"));
    }
    assert!(shown.is_sorted() && (shown[0], shown[89]) == (0, 2), "{shown:?}");
}
