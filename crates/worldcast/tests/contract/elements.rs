//! Edits to one element of a list or a map, and lists whose entities despawn.

use std::collections::BTreeMap;

use crate::fixture::*;

#[derive(Component, Debug, Clone, PartialEq)]
struct Crew(#[field(required(detach))] Vec<Entity>);

#[derive(Component, Debug, Clone, PartialEq)]
struct Pillars(#[field(required)] Vec<Entity>);

#[derive(Component, Debug, Clone, PartialEq)]
struct Tally(BTreeMap<u8, u32>);

fn game() -> Game {
    Game::of(types().component::<Crew>().component::<Pillars>().component::<Tally>(), no_linger(), 1)
}

fn field(game: &mut Game, component: &str) -> FieldId {
    game.server().schema().field(component, "value").unwrap()
}

#[test]
fn a_client_is_sent_only_the_edited_elements() {
    let mut game = game();
    let (a, items) = (game.player(), field(&mut game, "Items"));
    let bag = game.spawn(Items((0..5000).collect()));
    game.settle();
    assert_eq!(game.server().set_element(bag, items, 4000, 7), Ok(Some(4000.into())));
    assert_eq!(game.server().remove_element(bag, items, 1), Ok(Some(1.into())));
    game.server().insert_element(bag, items, 4999, 9).unwrap();
    assert!((1..50).contains(&game.cost(a, 3)));
    let expected = (0..5000).filter(|&it| it != 1).map(|it| if it == 4000 { 7 } else { it }).chain([9]);
    assert_eq!(game.get(a, bag), Some(Items(expected.collect())));
}

#[test]
fn edits_that_cancel_out_cost_nothing() {
    let mut game = game();
    let (a, items, tally) = (game.player(), field(&mut game, "Items"), field(&mut game, "Tally"));
    let bag = game.spawn((Items(vec![1, 2]), Tally([(1, 1)].into())));
    game.settle();
    let server = game.server();
    server.insert_element(bag, items, 0, 5).and(server.remove_element(bag, items, 0)).unwrap();
    server.set_element(bag, tally, 1, 2).and(server.set_element(bag, tally, 1, 1)).unwrap();
    assert_eq!(server.remove_element(bag, tally, 9), Ok(None));
    assert_eq!((game.cost(a, 3), game.log(a)), (0, vec![]));
}

#[test]
fn a_wrong_edit_says_why_and_changes_nothing() {
    let mut game = game();
    let [items, tally, score, crew] = ["Items", "Tally", "Score", "Crew"].map(|name| field(&mut game, name));
    let (bag, gone) = (game.spawn((Items(vec![1]), Tally([].into()), Score(1), Crew(vec![]))), game.spawn(Score(1)));
    let server = game.server();
    server.despawn(gone).unwrap();
    for (outcome, wanted) in [
        (server.insert_element(bag, items, 2, 0), "outside its 1 elements"),
        (server.set_element(bag, items, -1, 0).map(drop), "outside its 1 elements"),
        (server.set_element(bag, items, 0, "seven").map(drop), "Items.value[0]"),
        (server.insert_element(bag, tally, 0, 0), "set its key instead"),
        (server.remove_element(bag, score, 0).map(drop), "no list or map"),
        (server.insert_element(bag, crew, 0, gone), "there is no such entity"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(wanted), "{message}");
    }
    assert_eq!((server.get(bag), server.get(bag)), (Some(Items(vec![1])), Some(Crew(vec![]))));
}

#[test]
fn a_detachable_list_loses_each_entity_as_it_despawns() {
    let mut game = game();
    let (a, crew) = (game.player_on(rough()), field(&mut game, "Crew"));
    let mut hands: Vec<_> = (0..9).map(|number| game.spawn(Score(number))).collect();
    let ship = game.spawn(Crew(hands.clone()));
    game.settle();
    for at in [7, 0, 3] {
        game.server().despawn(hands.remove(at)).unwrap();
        assert_eq!(game.server().get(ship), Some(Crew(hands.clone())));
        assert_eq!(game.server().element_count(ship, crew), Ok(hands.len()));
    }
    assert_eq!(game.server().remove_element(ship, crew, 4), Ok(Some(hands.remove(4).into())));
    game.server().despawn(hands.remove(1)).unwrap();
    game.settle();
    assert_eq!(game.get(a, ship), Some(Crew(hands)));
}

#[test]
fn an_entity_needs_what_is_inserted_and_is_free_of_what_is_removed() {
    let mut game = game();
    let (a, pillars) = (game.player(), field(&mut game, "Pillars"));
    let (old, new) = (game.spawn(Score(1)), game.spawn_as(Relevancy::clients([]).secret(), Score(2)));
    let roof = game.spawn(Pillars(vec![old]));
    game.settle();
    game.server().set_element(roof, pillars, 0, new).unwrap();
    game.server().despawn(old).unwrap();
    game.settle();
    assert!(game.server().contains(roof) && !game.holds(a, roof));
    game.server().despawn(new).unwrap();
    assert!(!game.server().contains(roof));
}

#[test]
fn an_entity_that_is_listed_twice_is_needed_until_both_are_removed() {
    for removals in 1..=2 {
        let mut game = game();
        let (pillar, pillars) = (game.spawn(Score(1)), field(&mut game, "Pillars"));
        let roof = game.spawn(Pillars(vec![pillar]));
        game.server().insert_element(roof, pillars, 0, pillar).unwrap();
        (0..removals).for_each(|_| _ = game.server().remove_element(roof, pillars, 0).unwrap());
        game.server().despawn(pillar).unwrap();
        assert_eq!(game.server().contains(roof), removals == 2);
    }
}
