use std::collections::HashSet;

use worldcast::Client;
use worldcast::sim::{Conditions, Sim};

use super::components::Transform;
use super::steering::Pilot;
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
fn an_avatar_follows_its_owners_inputs_from_the_first_until_it_is_released() {
    let pair = Workload { entities: 2, ..Workload::named("arena").unwrap() };
    let (mut stage, mut sim) = started(Stage::of_workload(pair, None).unwrap());
    let mut client = Client::new(stage.schema());
    let mut pilot = Pilot::new(&mut client, &pair, 1);
    let player = sim.join(client, Conditions::default());
    let (id, avatar) = (sim.id(player), population(&stage).entities()[0]);
    stage.admit(sim.server(), id).unwrap();
    // The centimetres between where the avatar is before and after 10 ticks.
    let mut walk = |stage: &mut Stage, sim: &mut Sim, steers: bool| {
        let from = sim.server().get::<Transform>(avatar).unwrap().body();
        for _ in 0..10 {
            stage.advance(sim.server()).unwrap();
            sim.step_frames(60.0, |_, client| {
                if steers {
                    pilot.steer(client).unwrap();
                }
            });
        }
        let to = sim.server().get::<Transform>(avatar).unwrap().body();
        from.x.abs_diff(to.x).max(from.y.abs_diff(to.y))
    };
    assert!(walk(&mut stage, &mut sim, false) > 100);
    assert!(sim.server().rewind(id).is_err());
    assert!(walk(&mut stage, &mut sim, true) > 100);
    assert!(sim.server().rewind(id).is_ok());
    assert!(walk(&mut stage, &mut sim, true) > 100);
    walk(&mut stage, &mut sim, false);
    assert_eq!(walk(&mut stage, &mut sim, false), 0);
    stage.release(id);
    assert!((100..=170).contains(&walk(&mut stage, &mut sim, false)));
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
