//! What clients, and the server's own code, are told of changes.

use std::collections::BTreeMap;

use crate::fixture::*;

#[derive(Component, Debug, Clone, PartialEq)]
struct Prices(BTreeMap<String, u32>);

#[derive(Component, Debug, Clone, Copy, PartialEq)]
struct Vitals {
    health: u8,
    mana: u8,
}

fn game(seed: u64) -> Game {
    Game::of(types().component::<Prices>().component::<Vitals>(), ServerConfig::default(), seed)
}

fn edited(key: impl Into<Value>, old: Option<u32>, new: Option<u32>) -> Told {
    Edited(key.into(), old.map(Value::from), new.map(Value::from))
}

#[test]
fn a_change_names_only_the_fields_that_changed() {
    let mut game = game(1);
    let (_, orc) = (game.player(), game.spawn(Vitals { health: 1, mana: 1 }));
    game.settle();
    game.set(orc, Vitals { health: 1, mana: 2 });
    let mut named = Vec::new();
    game.watch(10, |_, client, event| {
        let Event::Change(change) = event else { panic!("{event:?}") };
        named.extend(change.fields().map(|field| client.schema()[field].name().to_owned()));
    });
    assert_eq!(named, ["mana"]);
}

#[test]
fn a_write_undone_within_its_tick_is_no_change() {
    let mut game = game(1);
    let (a, chest) = (game.player(), game.spawn((Score(1), Items(vec![1]))));
    game.settle();
    for value in [2, 1] {
        game.server().insert(chest, (Score(value), Items(vec![value]))).unwrap();
    }
    game.run(1);
    assert_eq!((game.log(a), game.server().changes().collect::<Vec<_>>()), (vec![], vec![]));
}

#[test]
fn an_inserted_component_is_initial_and_a_removed_one_is_gone() {
    let mut game = game(1);
    let (a, orc) = (game.player(), game.spawn(Flag(true)));
    game.settle();
    game.server().insert(orc, Score(4)).unwrap();
    game.run(5);
    game.server().remove::<Score>(orc).unwrap();
    game.run(5);
    assert_eq!(game.log(a), [Initial(orc, 4), Removed(orc)]);
    assert_eq!((game.get::<Score>(a, orc), game.get(a, orc)), (None, Some(Flag(true))));
}

#[test]
fn a_list_reports_inserts_updates_and_removals() {
    let mut game = game(1);
    let (a, chest) = (game.player(), game.spawn(Items(vec![10, 20, 30])));
    game.settle();
    for (list, edit) in [
        (vec![10, 15, 20, 30], edited(1, None, Some(15))),
        (vec![10, 15, 21, 30], edited(2, Some(20), Some(21))),
        (vec![15, 21, 30], edited(0, Some(10), None)),
    ] {
        game.set(chest, Items(list));
        game.run(3);
        assert_eq!(game.log(a), [Changed(chest), edit]);
    }
}

#[test]
fn a_map_reports_inserts_updates_and_removals() {
    let prices = |entries: &[(&str, u32)]| Prices(entries.iter().map(|&(name, price)| (name.into(), price)).collect());
    let mut game = game(1);
    let (a, shop) = (game.player(), game.spawn(prices(&[("axe", 5)])));
    game.settle();
    for (map, edits) in [
        (prices(&[("axe", 5), ("bow", 7)]), vec![edited("bow", None, Some(7))]),
        (prices(&[("axe", 6), ("bow", 7)]), vec![edited("axe", Some(5), Some(6))]),
        (prices(&[("bow", 7)]), vec![edited("axe", Some(6), None)]),
        (prices(&[("cap", 7)]), vec![edited("bow", Some(7), None), edited("cap", None, Some(7))]),
    ] {
        game.set(shop, map);
        game.run(3);
        assert_eq!(game.log(a), [vec![Changed(shop)], edits].concat());
    }
}

#[test]
fn edits_replayed_in_order_rebuild_the_collection() {
    for seed in 0..10 {
        let (mut game, mut rng) = (game(seed), Rng::new(seed));
        let (mut list, mut map) = (Vec::from_iter(0..20), BTreeMap::new());
        let (a, chest) = (game.player(), game.spawn((Items(list.clone()), Prices(map.clone()))));
        game.settle();
        game.set_conditions(a, rough().bursts(0.01, 40));

        let (mut their_list, mut their_map) = (list.clone(), map.clone());
        for tick in 0..400 {
            for _ in 0..if tick < 250 { rng.below(4) } else { 0 } {
                let (place, value) = (rng.below(list.len() as u64) as usize, rng.below(9) as u32);
                match rng.below(5) {
                    0 => list.insert(place, value),
                    1 if list.len() > 1 => drop(list.remove(place)),
                    2 => list[place] = value,
                    3 => drop(map.insert(place.to_string(), value)),
                    _ => drop(map.remove(&place.to_string())),
                }
            }
            if tick == 250 {
                game.set_conditions(a, Conditions::default());
            }
            game.server().insert(chest, (Items(list.clone()), Prices(map.clone()))).unwrap();
            game.watch(1, |_, _, event| {
                let Event::Edit(edit) = event else { return };
                let [old, new] = [&edit.old, &edit.new].map(|value| value.as_ref().and_then(Value::get::<u32>));
                let replaced = match (&edit.key, new) {
                    (&Value::Int(at), _) => their_list.splice(at as usize..at as usize + old.iter().len(), new).next(),
                    (key, Some(new)) => their_map.insert(key.get().unwrap(), new),
                    (key, None) => their_map.remove(&key.get::<String>().unwrap()),
                };
                assert_eq!(replaced, old, "seed {seed}");
            });
            assert_eq!(game.get(a, chest), Some(Items(their_list.clone())), "seed {seed}");
            assert_eq!(game.get(a, chest), Some(Prices(their_map.clone())), "seed {seed}");
        }
        assert_eq!((their_list, their_map), (list, map), "seed {seed}");
    }
}

#[test]
fn the_server_sees_the_changes_that_a_client_does() {
    let (mut game, mut rng) = (game(1), Rng::new(1));
    let (_, mut alive, mut compared) = (game.player(), Vec::new(), 0);
    game.settle();
    for tick in 0..300 {
        let newcomer = game.spawn((Score(0), Items(vec![1, 2])));
        for _ in 0..alive.len().min(5) {
            let (entity, server) = (alive[rng.below(alive.len() as u64) as usize], game.server());
            match rng.below(8) {
                0 => server.despawn(entity),
                1 => server.insert(entity, Vitals { health: rng.below(2) as u8, mana: rng.below(2) as u8 }),
                2 => server.remove::<Vitals>(entity).map(drop),
                3 => server.update(entity, |items: &mut Items| items.0.insert(1, tick)),
                4 => server.update(entity, |items: &mut Items| items.0[0] = tick),
                _ => server.set(entity, Score(tick)),
            }
            .unwrap();
            alive.retain(|&entity| server.contains(entity));
        }
        alive.push(newcomer);

        let mut theirs = Vec::new();
        game.watch(1, |_, _, event| theirs.push(event.clone()));
        let mut ours: Vec<_> = game.server().changes().collect();
        // Order is promised within one entity only.
        for events in [&mut ours, &mut theirs] {
            events.sort_by_key(|event| match event {
                Event::Enter(entity) | Event::Leave(entity, _) | Event::Remove(entity, _) => *entity,
                Event::Change(change) => change.entity(),
                Event::Edit(edit) => edit.entity,
                other => panic!("{other:?}"),
            });
        }
        assert_eq!(ours, theirs, "tick {tick}");
        compared += ours.len();
    }
    assert!(compared > 1000);
}

#[test]
fn a_component_put_back_within_its_tick_reports_only_what_differs() {
    let mut game = game(1);
    let (a, orc) = (game.player(), game.spawn((Score(1), Items(vec![1, 2]))));
    game.settle();
    game.server().remove::<Score>(orc).and(game.server().remove::<Items>(orc)).unwrap();
    game.server().insert(orc, (Score(1), Items(vec![1, 2, 3]))).unwrap();
    let mut theirs = Vec::new();
    game.watch(1, |_, _, event| theirs.push(event.clone()));
    assert_eq!(game.log(a), [Changed(orc), Edited(2.into(), None, Some(3.into()))]);
    assert_eq!(game.server().changes().collect::<Vec<_>>(), theirs);
}
