//! Parents, references and what follows a despawn.

use std::collections::BTreeMap;

use crate::fixture::*;

#[derive(Component, Debug, Clone, Default, PartialEq)]
struct Links {
    #[field(required(detach))]
    mount: Option<Entity>,
    #[field(required(detach))]
    bag: Vec<Entity>,
    #[field(required(detach))]
    slots: BTreeMap<u8, Entity>,
    #[field(required)]
    legs: Vec<Entity>,
    friends: Vec<Option<Entity>>,
}

#[test]
fn child_in_range_parent_out() {
    for relevancy in [Relevancy::near(), Relevancy::default()] {
        let mut game = Game::with(no_linger());
        let (parent, child) = (game.spawn(at(105.0)), game.spawn_as(relevancy.clone(), at(95.0)));
        game.server().set_parent(child, parent, OnDespawn::Despawn).unwrap();
        let a = game.player_on(rough());
        let together = |_, client: &mut Client, _: &Event| assert!(client.contains(parent) || !client.contains(child));
        game.watch(60, together);
        assert_eq!(game.holds(a, child), relevancy == Relevancy::near());

        for tick in 0..600 {
            let shift = 40.0 * (tick as f32 / 15.0).sin();
            game.set(parent, at(105.0 + shift));
            game.set(child, at(95.0 + shift));
            game.watch(1, together);
        }
        assert!(game.log(a).iter().filter(|&told| *told == Leave(child, OutOfView)).count() >= 5);
    }
}

#[test]
fn sibling_order_is_the_servers() {
    let mut game = Game::new();
    let parent = game.spawn(());
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let players = orders.map(|_| game.player());
    game.settle();

    // Each child takes most of a packet.
    let [a, b, c] = [0, 1, 2].map(|seed| game.spawn(Blob(noise(800, seed))));
    [a, b, c].into_iter().for_each(|child| game.server().set_parent(child, parent, OnDespawn::Despawn).unwrap());
    game.server().order_children(parent, &[c, a, b]).unwrap();
    for (player, order) in players.into_iter().zip(orders) {
        game.downlink(player).plan(order.map(|place| Fate::Delay(ms(1 + place))));
    }
    game.run(1);
    for (player, order) in players.into_iter().zip(orders) {
        let mut arrivals = [0, 1, 2];
        arrivals.sort_by_key(|&packet| order[packet]);
        assert_eq!(game.log(player), arrivals.map(|packet| Enter([a, b, c][packet])));
    }
    let late = game.player_on(rough());
    game.run(90);
    for player in players.into_iter().chain([late]) {
        assert_eq!(game.client(player).children(parent).collect::<Vec<_>>(), [c, a, b]);
    }
}

#[test]
fn parent_dies_in_flight() {
    for policy in [OnDespawn::Despawn, OnDespawn::Detach] {
        let mut game = Game::new();
        let (a, parent) = (game.player(), game.spawn(()));
        game.settle();

        let child = game.spawn(Score(1));
        game.server().set_parent(child, parent, policy).unwrap();
        game.lose_tick(a);
        game.server().despawn(parent).unwrap();
        game.run(30);
        let survives = policy == OnDespawn::Detach;
        assert_eq!(game.server().contains(child), survives);
        assert_eq!(game.client(a).entities().collect::<Vec<_>>(), Vec::from_iter(survives.then_some(child)));
        assert_eq!(game.client(a).parent(child), None);
        assert_eq!(game.stats(a).entities, usize::from(survives));
        assert_eq!(game.cost(a, 30), 0);
    }
}

#[test]
fn weak_reference_resolves_late() {
    let mut game = Game::new();
    let a = game.player();
    game.settle();

    // The target is too large to share a packet with its holder, so its packets alone can be held up.
    let holder = game.spawn((Target(None), Blob(noise(400, 1))));
    let target = game.spawn(Blob(noise(1000, 2)));
    game.set(holder, Target(Some(target)));
    game.downlink(a).set_filter(|packet| if packet.len() > 1000 { Fate::Drop } else { Fate::Pass });
    game.run(10);
    assert_eq!(game.log(a), [Enter(holder)]);
    assert_eq!(game.get(a, holder), Some(Target(None)));

    game.downlink(a).set_filter(|_| Fate::Pass);
    game.run(30);
    assert_eq!(game.log(a), [Enter(target), Changed(holder)]);
    assert_eq!(game.get(a, holder), Some(Target(Some(target))));
}

#[test]
fn required_cycle_enters_together() {
    for seed in 0..8 {
        let mut game = Game::of(types(), ServerConfig::default().budget(limits::MAX_PACKET_BYTES), seed);
        let a = game.player_on(if seed == 0 { Conditions::default() } else { rough() });
        game.settle();

        let [left, right] = [1, 2].map(|seed| game.spawn(Blob(noise(1050, seed))));
        game.server().insert(left, Needs(right)).unwrap();
        game.server().insert(right, Needs(left)).unwrap();
        game.watch(90, |_, client, _| assert_eq!(client.contains(left), client.contains(right)));
        assert_eq!((game.get(a, left), game.get(a, right)), (Some(Needs(right)), Some(Needs(left))));
    }
}

#[test]
fn new_owner_gets_private_fields() {
    let mut game = Game::new();
    let (a, b, gun) = (game.player(), game.player(), game.spawn(Ammo(30)));
    game.give(gun, a);
    game.settle();
    assert_eq!((game.get(a, gun), game.get(b, gun)), (Some(Ammo(30)), Some(Ammo(0))));

    game.give(gun, b);
    let mut handovers = Vec::new();
    game.watch(10, |player, client, event| {
        if let Event::Owned(_, owned) = event {
            handovers.push((player, *owned, client.get(gun)));
        }
    });
    assert_eq!(handovers, [(a, false, Some(Ammo(0))), (b, true, Some(Ammo(30)))]);

    game.set(gun, Ammo(29));
    assert_eq!(game.cost(a, 30), 0);
    let ammo = game.server().schema().field("Ammo", "value").unwrap();
    assert_eq!((game.client(a).field(gun, ammo), game.get(b, gun)), (None, Some(Ammo(29))));
}

#[test]
fn a_despawn_takes_its_dependants_and_children_leave_first() {
    let mut game = Game::new();
    let (a, [ship, mast, flag]) = (game.player(), [(); 3].map(|()| game.spawn(())));
    game.server().set_parent(mast, ship, OnDespawn::Despawn).unwrap();
    game.server().set_parent(flag, mast, OnDespawn::Despawn).unwrap();
    let shadow = game.spawn(Needs(flag));
    game.settle();
    game.server().despawn(ship).unwrap();
    assert_eq!(game.server().entity_count(), 0);
    game.lose_tick(a);
    game.run(30);
    assert!(!game.holds(a, shadow));
    let leaves: Vec<_> = game.log(a).into_iter().filter(|told| *told != Leave(shadow, Despawned)).collect();
    assert_eq!(leaves, [flag, mast, ship].map(|entity| Leave(entity, Despawned)));
}

#[test]
fn references_in_collections_follow_their_policies() {
    let mut game = Game::of(types().component::<Links>(), ServerConfig::default(), 1);
    // All are out of range, so only a required reference can bring them.
    let [doomed, other, leg, stranger] = [(); 4].map(|()| game.spawn(at(1000.0)));
    let (bag, slots) = (vec![doomed, other, doomed], [(1, doomed), (2, other)].into());
    let friends = vec![Some(doomed), Some(stranger), Some(other)];
    let links = Links { mount: Some(doomed), bag, slots, legs: vec![leg], friends };
    let (a, hero) = (game.player_on(rough()), game.spawn(links.clone()));
    let whole = |_, client: &mut Client, _: &Event| {
        let Some(links) = client.get::<Links>(hero).filter(|_| client.contains(hero)) else { return };
        assert!(links.bag.iter().chain(links.slots.values()).chain(&links.legs).all(|&entity| client.contains(entity)));
    };
    game.watch(60, whole);
    assert_eq!(game.get(a, hero), Some(Links { friends: vec![Some(doomed), None, Some(other)], ..links }));

    game.server().despawn(doomed).unwrap();
    game.watch(60, whole);
    let (bag, slots, friends) = (vec![other], [(2, other)].into(), vec![None, None, Some(other)]);
    assert_eq!(game.get(a, hero), Some(Links { mount: None, bag, slots, legs: vec![leg], friends }));

    game.server().despawn(leg).unwrap();
    game.watch(60, whole);
    assert_eq!(game.client(a).entities().len(), 0);
}

#[test]
fn a_weak_reference_never_names_the_next_in_its_slot() {
    let mut game = Game::new();
    let (a, prey) = (game.player(), game.spawn(()));
    let hunter = game.spawn(Target(Some(prey)));
    game.settle();
    game.server().despawn(prey).unwrap();
    game.run(5);
    let successor = game.spawn(());
    assert_eq!(successor.index(), prey.index());
    let late = game.player();
    game.run(5);
    assert_eq!(game.log(a), [Leave(prey, Despawned), Changed(hunter), Enter(successor)]);
    assert_eq!([game.get(a, hunter), game.get(late, hunter), game.server().get(hunter)], [Some(Target(None)); 3]);
}

#[test]
fn a_new_parent_arrives_before_the_move_and_the_old_leaves_after() {
    for seed in 0..10 {
        let mut game = Game::of(types(), no_linger(), seed);
        let [old, new] = [1, 2].map(|seed| game.spawn((at(1000.0), Blob(noise(3000, seed)))));
        let (a, child) = (game.player(), game.spawn_as(Relevancy::always(), ()));
        game.server().set_parent(child, old, OnDespawn::Despawn).unwrap();
        game.settle();
        game.set_conditions(a, rough());
        game.server().set_parent(child, new, OnDespawn::Despawn).unwrap();
        game.run(120);
        assert_eq!(game.log(a), [Enter(new), Changed(child), Leave(old, OutOfView)], "seed {seed}");
        assert_eq!(game.client(a).parent(child), Some(new));
    }
}

#[test]
fn an_entity_cannot_be_its_own_ancestor() {
    let mut game = Game::new();
    let ([top, bottom], server) = ([(); 2].map(|()| game.spawn(())), game.server());
    server.set_parent(bottom, top, OnDespawn::Despawn).unwrap();
    for parent in [top, bottom] {
        assert!(matches!(server.set_parent(top, parent, OnDespawn::Despawn), Err(Error::Invalid(_))));
    }
    assert_eq!((server.parent(top), server.parent(bottom)), (None, Some(top)));
}

#[test]
fn a_required_reference_to_nothing_is_refused() {
    let mut game = Game::new();
    let gone = game.spawn(());
    game.server().despawn(gone).unwrap();
    assert!(game.server().spawn(Needs(gone)).is_err());
    assert_eq!(game.server().entity_count(), 0);
}

#[test]
fn a_client_never_sees_an_entity_as_its_own_ancestor() {
    let mut game = Game::new();
    let (a, [top, middle, bottom]) = (game.player(), [(); 3].map(|()| game.spawn(())));
    game.server().set_parent(middle, top, OnDespawn::Detach).unwrap();
    game.server().set_parent(bottom, middle, OnDespawn::Detach).unwrap();
    game.server().set_send_rate(middle, 0.1).unwrap();
    game.settle();

    game.server().detach(middle).unwrap();
    game.server().set_parent(top, bottom, OnDespawn::Detach).unwrap();
    game.run(1);
    assert_eq!([top, bottom, middle].map(|entity| game.client(a).parent(entity)), [Some(bottom), Some(middle), None]);
}

#[test]
fn a_secret_does_not_linger_with_its_hidden_parent() {
    let mut game = Game::new();
    let (a, car) = (game.player(), game.spawn(at(0.0)));
    let driver = game.spawn_as(Relevancy::parent().secret(), ());
    game.server().set_parent(driver, car, OnDespawn::Despawn).unwrap();
    let tag = game.spawn(Needs(driver));
    game.settle();
    game.server().hide(car).unwrap();
    game.run(1);
    let log = game.log(a);
    assert!(log.len() == 2 && [driver, tag].iter().all(|&entity| log.contains(&Leave(entity, Revoked))), "{log:?}");
}
