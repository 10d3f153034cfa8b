//! The rules for who sees an entity, and the ways that it goes.

use crate::fixture::*;

#[test]
fn each_rule_and_combination_picks_its_clients() {
    let mut game = Game::new();
    let players @ [near, owner, red, near_red, chosen] = [(); 5].map(|()| game.player());
    [owner, red, chosen].into_iter().for_each(|player| game.look_from(player, 1000.0));
    [red, near_red].into_iter().for_each(|player| game.enrol(player, "red"));
    game.enrol(owner, "party");
    let (team, parent) = (|| Relevancy::group("red"), game.spawn_as(Relevancy::group("red"), ()));
    let rules = [
        (Relevancy::always(), players.to_vec()),
        (Relevancy::default(), vec![near, near_red]),
        (Relevancy::near(), vec![near, near_red]),
        (Relevancy::owner(), vec![owner]),
        (team(), vec![red, near_red]),
        (Relevancy::clients([game.id(chosen), game.id(near)]), vec![near, chosen]),
        (Relevancy::clients([]), vec![]),
        (Relevancy::parent(), vec![red, near_red]),
        (team().or(Relevancy::group("party")), vec![owner, red, near_red]),
        (team().or(Relevancy::near()), vec![near, red, near_red]),
        (team().and(Relevancy::near()), vec![near_red]),
        (team().and(Relevancy::near()).or(Relevancy::owner()), vec![owner, near_red]),
    ];
    for (rule, audience) in rules {
        let entity = game.spawn_as(rule.clone(), at(0.0));
        game.give(entity, owner);
        if rule == Relevancy::parent() {
            game.server().set_parent(entity, parent, OnDespawn::Despawn).unwrap();
        }
        game.run(3);
        let holders: Vec<_> = players.into_iter().filter(|&player| game.holds(player, entity)).collect();
        assert_eq!(holders, audience, "{rule:?}");
    }
}

#[test]
fn an_entity_stays_while_any_group_grants_it() {
    let mut game = Game::new();
    let (a, flag) = (game.player(), game.spawn_as(Relevancy::group("team").or(Relevancy::group("room")), ()));
    game.settle();
    game.enrol(a, "team");
    game.run(3);
    game.enrol(a, "room");
    game.expel(a, "team");
    game.run(200);
    assert_eq!(game.log(a), [Enter(flag)]);
    game.expel(a, "room");
    game.run(1);
    assert_eq!(game.log(a), [Leave(flag, Revoked)]);
}

#[test]
fn a_new_owner_takes_an_owner_only_entity_from_the_old() {
    let mut game = Game::new();
    let (a, b, hand) = (game.player(), game.player(), game.spawn_as(Relevancy::owner(), Score(1)));
    game.give(hand, a);
    game.settle();
    game.give(hand, b);
    game.set(hand, Score(2));
    game.run(1);
    assert_eq!(game.log(a), [Leave(hand, Revoked)]);
    assert_eq!((game.get(b, hand), game.client(b).owns(hand)), (Some(Score(2)), true));
}

#[test]
fn a_lingering_copy_updates_until_its_time_is_up() {
    for (rule, ticks) in [(Relevancy::near(), 150), (Relevancy::near().linger(ms(1000)), 30)] {
        let mut game = Game::new();
        let (a, deer) = (game.player(), game.spawn_as(rule, (at(0.0), Score(0))));
        game.settle();
        game.look_from(a, 1000.0);
        game.run(ticks - 2);
        game.set(deer, Score(1));
        game.run(1);
        assert_eq!(game.log(a), [Scored(deer, 1)]);
        game.run(3);
        assert_eq!(game.log(a), [Leave(deer, OutOfView)]);
    }
}

#[test]
fn the_final_state_outlasts_an_outage_longer_than_the_linger() {
    let mut game = Game::with(ServerConfig::default().linger(ms(100)));
    let (a, door) = (game.player(), game.spawn(Score(0)));
    game.settle();
    game.set_conditions(a, Conditions::default().loss(1.0));
    game.set(door, Score(1));
    game.server().hide(door).unwrap();
    game.run(90);
    game.set_conditions(a, Conditions::default());
    game.run(30);
    assert_eq!(game.log(a), [Scored(door, 1), Leave(door, OutOfView)]);
}

#[test]
fn an_entity_hidden_as_it_spawns_reaches_nobody_until_shown() {
    let mut game = Game::new();
    let a = game.player();
    game.settle();
    let ambush = game.spawn(Score(0));
    game.server().hide(ambush).unwrap();
    for tick in 1..=30 {
        game.set(ambush, Score(tick));
        assert_eq!((game.cost(a, 1), game.stats(a).entities), (0, 0));
    }
    game.server().show(ambush).unwrap();
    game.run(1);
    assert_eq!(game.log(a), [Enter(ambush), Initial(ambush, 30)]);
}

#[test]
fn a_secret_leaves_at_once_and_an_open_entity_lingers() {
    let mut game = Game::new();
    let a = game.player();
    game.enrol(a, "room");
    let spy = game.spawn_as(Relevancy::near().secret(), (at(0.0), Score(0)));
    let chair = game.spawn_as(Relevancy::group("room").open(), Score(0));
    game.settle();
    game.expel(a, "room");
    game.server().insert(spy, (at(500.0), Score(1))).unwrap();
    game.run(1);
    assert_eq!(game.log(a), [Leave(spy, Revoked)]);
    game.set(chair, Score(1));
    game.run(160);
    assert_eq!(game.log(a), [Scored(chair, 1), Leave(chair, OutOfView)]);
}

#[test]
fn revoking_from_one_client_leaves_the_others() {
    let mut game = Game::new();
    let (a, b, rogue) = (game.player(), game.player(), game.spawn(Score(0)));
    let id = game.id(a);
    game.settle();
    game.server().revoke_from(rogue, id).unwrap();
    game.set(rogue, Score(1));
    game.broadcast(Post(1).on(rogue));
    game.run(5);
    game.server().restore_to(rogue, id).unwrap();
    game.run(5);
    assert_eq!(game.log(a), [Leave(rogue, Revoked), Enter(rogue), Initial(rogue, 1)]);
    assert_eq!(game.log(b), [Scored(rogue, 1), Ran(1)]);
}

#[test]
fn a_torn_off_copy_stays_with_those_who_had_it() {
    let mut game = Game::new();
    let (a, ragdoll) = (game.player(), game.spawn(Score(0)));
    game.settle();
    game.set(ragdoll, Score(1));
    game.server().tear_off(ragdoll).unwrap();
    game.lose_tick(a);
    let late = game.player();
    game.run(30);
    assert_eq!(game.log(a), [Scored(ragdoll, 1), Leave(ragdoll, TornOff)]);
    assert_eq!(game.log(late), [Connected, Synced]);

    let successor = game.spawn(Score(2));
    assert_eq!(successor.index(), ragdoll.index());
    game.run(5);
    let client = game.client(a);
    assert_eq!((client.get(ragdoll), client.get(successor)), (Some(Score(1)), Some(Score(2))));
    assert_eq!(client.torn_off().collect::<Vec<_>>(), [ragdoll]);
    assert!(client.discard(ragdoll));
    assert_eq!(client.get::<Score>(ragdoll), None);
}

#[test]
fn hiding_never_tears_off() {
    let mut game = Game::with(no_linger());
    let (a, ghost) = (game.player(), game.spawn(Score(0)));
    game.settle();
    game.server().hide(ghost).unwrap();
    game.run(5);
    assert_eq!(game.log(a), [Leave(ghost, OutOfView)]);
    assert_eq!((game.client(a).torn_off().count(), game.client(a).get::<Score>(ghost)), (0, None));
}

#[test]
fn a_kept_copy_still_goes_when_hidden_or_revoked() {
    let mut game = Game::with(no_linger());
    let (a, [hidden, revoked]) = (game.player(), [(); 2].map(|()| game.spawn_as(Relevancy::near().keep(), at(0.0))));
    game.settle();
    game.look_from(a, 1000.0);
    game.run(5);
    assert_eq!(game.log(a), [Stale(hidden, true), Stale(revoked, true)]);
    game.server().hide(hidden).unwrap();
    game.server().revoke(revoked).unwrap();
    game.run(5);
    let leaves: Vec<_> = game.log(a).into_iter().filter(|told| !matches!(told, Stale(..))).collect();
    assert!(
        leaves.len() == 2 && leaves.contains(&Leave(hidden, OutOfView)) && leaves.contains(&Leave(revoked, Revoked))
    );
}

#[test]
fn explain_says_why_an_entity_is_in_view_or_not() {
    let mut game = Game::new();
    let a = game.player();
    let id = game.id(a);
    let [near, deserter, far, anchor] = [0.0, 0.0, 500.0, 600.0].map(|x| game.spawn(at(x)));
    let scenery = game.spawn_as(Relevancy::near().keep().linger(ms(0)), at(0.0));
    let [hidden, revoked, gone] = [(); 3].map(|()| game.spawn(()));
    let secret = game.spawn_as(Relevancy::owner(), ());
    let (boat, withheld) = (game.spawn(Needs(anchor)), game.spawn(Needs(secret)));
    game.server().hide(hidden).unwrap();
    game.server().revoke(revoked).unwrap();
    game.server().despawn(gone).unwrap();
    game.settle();
    [deserter, scenery].into_iter().for_each(|entity| game.set(entity, at(500.0)));
    game.run(31);

    for (entity, presence, held) in [
        (near, Presence::Relevant, true),
        (deserter, Presence::Lingering(ms(4000)), true),
        (anchor, Presence::RequiredBy(boat), true),
        (scenery, Presence::Kept, true),
        (far, Presence::OutOfRange(Some(500.0)), false),
        (secret, Presence::NotInAudience, false),
        (hidden, Presence::Hidden, false),
        (revoked, Presence::Revoked, false),
        (withheld, Presence::Withheld(secret), false),
        (gone, Presence::Gone, false),
    ] {
        let explanation = game.server().explain(id, entity).unwrap();
        assert_eq!((explanation.presence, explanation.held, explanation.behind), (presence, held, false));
    }
    let sentence = game.server().explain(id, far).unwrap().to_string();
    assert_eq!(sentence, "not in view: out of range, 500.0 from the nearest viewpoint");
}

#[test]
fn explain_says_what_an_entity_waits_for() {
    let mut game = Game::new();
    let a = game.player();
    let id = game.id(a);
    game.settle();
    let level = game.spawn(Blob(noise(100_000, 1)));
    game.run(1);
    let door = game.spawn(Needs(level));
    game.broadcast(Post(1).on(door));
    game.run(2);
    let waiting = game.server().explain(id, door).unwrap();
    assert_eq!((waiting.held, waiting.behind, waiting.waits_for, waiting.calls), (false, true, Some(level), 1));
    game.run(40);
    let arrived = game.server().explain(id, door).unwrap();
    assert_eq!((arrived.held, arrived.behind, arrived.waits_for, arrived.calls), (true, false, None, 0));
}

#[test]
fn an_entity_that_comes_into_range_as_a_narrower_view_is_added_still_enters() {
    let mut game = Game::with(ServerConfig::default().cell_size(80.0));
    let look = |game: &mut Game, player, x, margin| {
        let id = game.id(player);
        game.server().set_viewpoints(id, [Viewpoint::point(at(x).0, 100.0).margin(margin)]).unwrap();
    };
    let (client, orc) = (game.new_client(), game.spawn(at(125.0)));
    let wide = game.join(client, Conditions::default());
    look(&mut game, wide, 0.0, 50.0);
    game.settle();
    assert!(!game.holds(wide, orc));

    // Either move alone brings it within 120, where it enters. The grid notes the orc's only for the new view's sake.
    game.set(orc, at(116.0));
    look(&mut game, wide, 11.0, 50.0);
    let narrow = game.player();
    look(&mut game, narrow, 0.0, 1.0);
    game.run(5);
    look(&mut game, wide, 110.0, 50.0);
    game.run(5);
    assert!(game.holds(wide, orc));
}
