use std::collections::HashSet;

use worldcast::Client;
use worldcast::sim::{Conditions, Sim};

use super::*;

fn started(mut stage: Stage) -> (Stage, Sim) {
    let mut server = Server::with_config(stage.schema(), stage.config()).unwrap();
    stage.populate(&mut server).unwrap();
    (stage, Sim::new(server, 1))
}

fn population(stage: &Stage) -> &Population {
    let Play::Workload(population) = stage.play() else { unreachable!() };
    population
}

#[test]
fn an_avatar_has_one_owner_and_is_free_again_once_released() {
    let pair = Workload { entities: 2, ..Workload::named("arena").unwrap() };
    let (mut stage, mut sim) = started(Stage::of_workload(pair, None).unwrap());
    let [first, second, third, fourth] = [(); 4].map(|()| {
        let player = sim.join(Client::new(stage.schema()), Conditions::default());
        sim.id(player)
    });
    [first, second, third].into_iter().for_each(|client| stage.admit(sim.server(), client).unwrap());
    stage.release(second);
    stage.admit(sim.server(), fourth).unwrap();
    let owners: Vec<_> = population(&stage).entities().iter().map(|&entity| sim.server().owner(entity)).collect();
    assert_eq!(owners, [Some(first), Some(fourth)]);
    assert_eq!(population(&stage).avatar(third), Some(0));
}

#[test]
fn churn_replaces_500_entities_a_tick() {
    let (mut stage, mut sim) = started(Stage::open_at("churn", None).unwrap());
    for _ in 0..2 {
        let before: HashSet<_> = sim.server().entities().collect();
        stage.advance(sim.server()).unwrap();
        assert_eq!(sim.server().entities().filter(|entity| !before.contains(entity)).count(), 500);
        assert_eq!(sim.server().entity_count(), before.len());
    }
}

#[test]
fn calls_makes_1000_calls_a_tick() {
    let mut stage = Stage::open_at("calls", None).unwrap();
    stage.step();
    let Extras::Calls(calls) = population(&stage).extras() else { unreachable!() };
    assert_eq!(calls.made().len(), 1_000);
}

#[test]
fn lists_edits_200_of_its_1000_lists_a_tick() {
    let (mut stage, mut sim) = started(Stage::open_at("lists", None).unwrap());
    let before: Vec<(_, lists::Inventory)> = sim.server().iter().collect();
    stage.advance(sim.server()).unwrap();
    let edited = before.iter().filter(|(entity, list)| sim.server().get(*entity).as_ref() != Some(list));
    assert_eq!((before.len(), edited.count()), (1_000, 200));
}
