//! Navmeshes, paths and agents.

use worldcast::glam::DVec3;
use worldcast::sim::Rng;
use worldcast::{Entity, Server, Up};
use worldcast_physics::navigation::{self, Navmesh, Settings};
use worldcast_physics::{self as physics, Agent, AgentStatus, Character, Collider, Event};

use crate::checks;
use crate::fixture::{Plan, Zone, schema, towards};

pub fn baked(zone: &mut Zone) -> Navmesh {
    navigation::bake(zone.server(), Settings::default()).unwrap();
    zone.run(1);
    navigation::navmesh(zone.server()).unwrap()
}

fn send(zone: &mut Zone, from: impl Into<DVec3>, to: impl Into<DVec3>) -> Entity {
    let mut agent = Agent::default();
    agent.destination = Some(to.into());
    zone.spawn(from, agent)
}

fn status(zone: &mut Zone, agent: Entity) -> AgentStatus {
    zone.server().get::<Agent>(agent).unwrap().status
}

/// A wall across x = 0, with a door at z = 0 and another at z = 15.
fn two_doors() -> Plan {
    [[-20.0, -1.0], [1.0, 14.0], [16.0, 20.0]]
        .into_iter()
        .fold(Plan::default().floor(20.0), |plan, span| plan.wall(0.0, 4.0, span))
}

#[test]
fn a_path_bends_round_a_wall_and_ends_as_near_as_it_can() {
    for (up, place) in [
        (Up::Y, (|x, y, z| DVec3::new(x, y, z)) as fn(f64, f64, f64) -> DVec3),
        (Up::Z, |x, y, z| DVec3::new(x, -z, y)),
    ] {
        let navmesh = baked(&mut Zone::with_up(two_doors().block([10.0, 0.0, 10.0], [14.0, 3.0, 14.0]), up));
        let path = navmesh.path(place(-8.0, 0.0, -8.0), place(8.0, 0.5, -8.0)).unwrap();
        assert!(path.is_complete);
        assert_near!(path.points.windows(2).map(|pair| pair[0].distance(pair[1])).sum::<f64>(), 22.2, 0.8);
        assert!(!navmesh.path(place(-8.0, 0.0, -8.0), place(12.0, 3.0, 12.0)).unwrap().is_complete);
        assert_near!(navmesh.nearest(place(3.0, 1.0, 3.0)).unwrap(), place(3.0, 0.0, 3.0), 0.01);
        assert_eq!((navmesh.nearest(place(40.0, 0.0, 0.0)), navmesh.path(DVec3::NAN, DVec3::ZERO)), (None, None));
    }
}

#[test]
fn a_pillar_in_the_open_is_a_hole_in_the_navmesh() {
    let navmesh = baked(&mut Zone::new(Plan::default().floor(9.0).block([4.0, 0.0, 4.0], [4.4, 5.0, 4.4])));
    assert!(navmesh.nearest([4.2, 0.0, 4.2]).unwrap().distance(DVec3::new(4.2, 0.0, 4.2)) > 0.35);
    assert!(navmesh.path([1.0, 0.0, 4.2], [7.0, 0.0, 4.2]).unwrap().points.len() > 2);
}

#[test]
fn agents_get_between_every_pair_of_starts_on_two_storeys() {
    let starts =
        [[0.0; 3], [10.0, 0.0, -8.0], [10.0, 3.2, -8.0], [-13.0, 2.1, 10.0], [-13.0, 0.0, -5.0], [5.0, 0.0, 13.0]];
    for origin in [DVec3::ZERO, DVec3::new(90_000.0, 500.0, -90_000.0)] {
        let (level, starts) = (Plan::about(origin).yard().level(), starts.map(|start| origin + DVec3::from(start)));
        for together in [false, true] {
            let crossed = checks::cross(&level, &starts, together).unwrap();
            assert!(
                crossed.connected == 30 && crossed.lost.is_empty() && crossed.slowest < 2.5 && crossed.polygons > 20,
                "{crossed:?}"
            );
        }
    }
}

#[test]
fn agents_get_between_whole_numbered_starts_among_blocks_on_the_grid() {
    // Such ways run exactly along the edges of polygons and of tiles, and through their corners.
    for mut rng in (0..4).map(Rng::new) {
        let mut place =
            |step: f64| [rng.below(9) as f64 * step - 4.0 * step, 0.0, rng.below(9) as f64 * step - 4.0 * step];
        let add = |plan: Plan, [x, _, z]: [f64; 3]| plan.block([x + 0.4, 0.0, z + 0.4], [x + 2.0, 3.0, z + 2.0]);
        let level = [(); 25].map(|()| place(4.8)).into_iter().fold(Plan::default().floor(24.0), add).level();
        let starts = [(); 7].map(|()| DVec3::from(place(4.8)));
        let starts: Vec<_> = starts.iter().flat_map(|&start| [start, start.with_x(0.0)]).collect();
        let crossed = checks::cross(&level, &starts, false).unwrap();
        assert!(crossed.connected > 150 && crossed.lost.is_empty() && crossed.slowest < 1.2, "{crossed:?}");
    }
}

#[test]
fn agents_that_meet_keep_apart_and_get_past() {
    let mut zone = Zone::new(Plan::default().floor(20.0));
    let ring =
        (0..12).map(|at| f64::from(at * 30).to_radians()).map(|angle| DVec3::new(angle.cos(), 0.0, angle.sin()) * 8.0);
    let agents: Vec<_> = ring.map(|at| send(&mut zone, at, -at)).collect();
    for _ in 0..450 {
        zone.run(1);
        let places: Vec<_> = agents.iter().map(|&agent| zone.position(agent)).collect();
        let nearest = (0..12)
            .flat_map(|a| (0..a).map(move |b| (a, b)))
            .map(|(a, b)| places[a].distance(places[b]))
            .fold(9.0, f64::min);
        assert!(nearest > 0.6, "two are {nearest} apart");
    }
    assert!(agents.iter().all(|&agent| zone.events.contains(&Event::Stopped(agent, AgentStatus::Arrived))));
}

#[test]
fn an_agent_goes_round_an_obstacle_that_comes_and_through_where_it_has_gone() {
    let mut zone = Zone::new(two_doors());
    let agent = send(&mut zone, [-10.0, 0.0, 0.0], [10.0, 0.0, 0.0]);
    zone.run(20);
    let shut = |zone: &mut Zone, z| zone.spawn([0.0, 1.5, z], Collider::cuboid([0.4, 3.0, 2.4]));
    let near_door = shut(&mut zone, 0.0);
    while zone.position(agent).x < 0.0 {
        assert_eq!(status(&mut zone, agent), AgentStatus::Moving);
        zone.run(1);
    }
    assert_near!(zone.position(agent).z, 15.0, 1.0);
    zone.run(30);
    shut(&mut zone, 15.0);
    zone.server().update(agent, |agent: &mut Agent| agent.destination = Some(DVec3::NEG_X * 5.0)).unwrap();
    zone.run(240);
    assert_eq!((status(&mut zone, agent), zone.position(agent).x > 0.0), (AgentStatus::Unreachable, true));
    zone.server().despawn(near_door).unwrap();
    zone.run(120);
    assert_near!(zone.position(agent), [-5.0, 0.0, 0.0], 0.1);
}

#[test]
fn an_agent_chases_its_target_and_rests_when_that_has_gone() {
    let (mut zone, mut agent) = (Zone::new(two_doors()), Agent::default());
    let prey = zone.spawn([5.0, 0.0, -15.0], Character::default());
    physics::steer(zone.server(), prey, towards(-1.0, 0.0)).unwrap();
    (agent.target, agent.stop_distance) = (Some(prey), 2.0);
    let hunter = zone.spawn([-5.0, 0.0, 5.0], agent);
    zone.run(300);
    let (from, to) = (zone.position(hunter), zone.position(prey));
    assert!(from.x > 0.0 && (1.5..2.1).contains(&from.distance(to)), "{from} {to}");
    zone.server().despawn(prey).unwrap();
    zone.run(5);
    assert_eq!(status(&mut zone, hunter), AgentStatus::Idle);
}

#[test]
fn an_agent_that_could_not_get_somewhere_takes_its_next_errand() {
    let mut zone = Zone::new(two_doors().ramp([5.0, 6.0, 5.0], [9.0, 6.0, 9.0]));
    let agent = send(&mut zone, [3.0, 0.0, 0.0], [7.0, 6.0, 7.0]);
    zone.run(120);
    assert_eq!(status(&mut zone, agent), AgentStatus::Unreachable);
    zone.server().update(agent, |agent: &mut Agent| agent.destination = Some([-9.0, 0.0, -9.0].into())).unwrap();
    zone.run(240);
    assert_near!(zone.position(agent), [-9.0, 0.0, -9.0], 0.1);
}

#[test]
fn agents_settle_around_one_target_and_close_in_when_others_go() {
    let (mut zone, mut agent) = (Zone::new(Plan::default().floor(20.0)), Agent::default());
    agent.target = Some(zone.spawn([0.0; 3], Character::default()));
    let pack: Vec<_> =
        (0..30).map(|at| zone.spawn([10.0 + f64::from(at / 6), 0.0, f64::from(at % 6)], agent)).collect();
    zone.run(1200);
    assert_eq!(zone.events.iter().filter(|event| matches!(event, Event::Stopped(..))).count(), 30);
    let last = pack.iter().copied().max_by_key(|&agent| (zone.position(agent).length() * 100.0) as u32).unwrap();
    pack.iter().filter(|&&agent| agent != last).for_each(|&agent| zone.server().despawn(agent).unwrap());
    zone.run(60);
    assert_near!(zone.position(last).length(), 1.0, 0.05);
}

#[test]
fn an_obstacle_that_is_too_large_is_a_fault_and_others_still_count() {
    let mut zone = Zone::new(Plan::default().floor(20.0));
    baked(&mut zone);
    zone.spawn([0.0, -50.0, 0.0], Collider::cuboid([5000.0, 1.0, 5000.0]));
    zone.spawn([0.0; 3], Collider::cuboid([10.0; 3]));
    let faults = (0..5).filter_map(|_| {
        zone.sim.step();
        physics::update(zone.server()).err()
    });
    assert_eq!(faults.filter(|fault| fault.to_string().contains("a collider is left out")).count(), 1);
    assert!(
        navigation::navmesh(zone.server()).unwrap().path([-9.0, 0.0, 0.0], [9.0, 0.0, 0.0]).unwrap().points.len() > 2
    );
}

#[test]
fn the_bake_runs_beside_the_ticks() {
    let mut server = Server::new(schema());
    physics::set_level(&mut server, Plan::default().yard().level()).unwrap();
    navigation::bake(&mut server, Settings::default()).unwrap();
    physics::update(&mut server).unwrap();
    while !physics::events(&server).contains(&Event::NavmeshReady) {
        assert!(navigation::navmesh(&server).is_none());
        std::thread::yield_now();
        physics::update(&mut server).unwrap();
    }
    assert!(navigation::navmesh(&server).unwrap().nearest([0.0; 3]).is_some());
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let (mut zone, mut thin, mut fine) =
        (Zone::new(Plan::default().floor(5000.0)), Settings::default(), Settings::default());
    (thin.radius, fine.cell_size) = (f64::NAN, Some(0.1));
    assert!(navigation::bake(zone.server(), thin).unwrap_err().to_string().contains("radius"));
    assert!(navigation::bake(zone.server(), fine).unwrap_err().to_string().contains("cell_size"));
}
