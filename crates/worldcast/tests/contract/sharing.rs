//! A client cannot tell that it holds a crowd through a region.

use std::collections::BTreeSet;

use crate::fixture::*;

/// A player who subscribes to the cell of `count` entities, which stand from 1 on.
fn crowd(config: ServerConfig, count: u16) -> (Game, Player, Vec<Entity>) {
    let mut game = Game::with(config.cell_size(20.0).crowd(1, 1, 0.0));
    let entities = (0..count).map(|nth| game.spawn(at(1.0 + f32::from(nth) / 1000.0))).collect();
    let player = game.player();
    game.settle();
    assert!(game.server().coverage().any(|(path, count)| path == "subscription to a cell" && count > 0));
    (game, player, entities)
}

#[test]
fn a_rewind_has_an_entity_that_has_just_left_its_cell() {
    let (mut game, player, entities) = crowd(ServerConfig::default(), 3);
    game.server().keep_history(ms(200)).unwrap();
    game.run(10);
    game.set(entities[0], at(50.0));
    let id = game.id(player);
    assert_eq!(game.server().rewind(id).unwrap().entities().collect::<BTreeSet<_>>(), entities.into_iter().collect());
}

#[test]
fn a_priority_holds_in_a_crowd() {
    let (mut game, player, entities) = crowd(ServerConfig::default().budget(150), 300);
    game.server().set_priority(entities[0], 1.0 / 64.0).unwrap();
    let (mut rng, mut changes) = (Rng::new(1), [0, 0]);
    for tick in 0..400 {
        entities.iter().for_each(|&entity| game.set(entity, at(1.0 + 10.0 * rng.unit() as f32)));
        game.watch(1, |_, _, event| {
            for (count, &entity) in changes.iter_mut().zip(&entities).filter(|_| tick >= 200) {
                *count += u32::from(matches!(event, Event::Change(change) if change.entity() == entity));
            }
        });
    }
    assert!(game.holds(player, entities[0]) && changes[1] > 2 * changes[0], "{changes:?}");
}

#[test]
fn a_recording_has_changes_that_only_an_owner_is_sent() {
    let schema = types().build().unwrap();
    let mut server = Server::new(schema.clone());
    server.record().unwrap();
    let guns = [server.spawn(Ammo(9)).unwrap(), server.spawn((Ammo(9), at(0.0))).unwrap()];
    for tick in 0..20 {
        guns.iter().filter(|_| tick == 10).for_each(|&gun| server.set(gun, Ammo(8)).unwrap());
        server.tick(ms(100) * tick);
    }
    let mut playback = Playback::open(std::io::Cursor::new(server.finish_recording()), schema).unwrap();
    playback.seek(ms(1800)).unwrap();
    assert_eq!(guns.map(|gun| playback.client().get(gun)), [Some(Ammo(8)); 2]);
}
