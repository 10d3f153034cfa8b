use std::f64::consts::{FRAC_PI_2, PI};
use std::time::Duration;

use worldcast::glam::{DQuat, DVec3};
use worldcast::sim::{Conditions, Rng};
use worldcast::{Client, Entity, Error, Event, Interpolation, Relevancy, ServerConfig};
use worldcast_systems::bodies::{self, Attachment, Body, Lock, Movement, Name, Transform};

use super::movement::moving;
use super::stage::{SECOND, Stage, assert_near};

const LOCKS: [Lock; 4] = [Lock::Weld, Lock::Turret, Lock::Orbital, Lock::RotatableOrbital];

fn leader(stage: &mut Stage) -> Entity {
    let body = moving(Movement::Kinematic, [7.0, 0.0, 1.0], [0.0, 0.4, 0.0]);
    stage.server().spawn((Transform::at([1.0, 2.0, 3.0]), body)).unwrap()
}

fn halt(stage: &mut Stage, entity: Entity) {
    stage.server().set(entity, Body::default()).unwrap();
}

#[test]
fn each_lock_frees_only_what_it_names() {
    let mut stage = Stage::new(1);
    let actors = stage.crowd::<3>();
    let turned = DQuat::from_rotation_y(FRAC_PI_2);
    let parent = stage.server().spawn(Transform { position: DVec3::new(10.0, 0.0, 0.0), rotation: turned }).unwrap();
    let children = LOCKS.map(|lock| {
        let child =
            stage.attach(Attachment::new(parent, lock, [0.0, 1.0, -2.0]).circling([5.0, 0.0, 0.0], [0.0, PI, 0.0]));
        stage.server().insert(child, moving(Movement::Kinematic, [9.0; 3], [1.0, 0.0, 0.0])).unwrap();
        child
    });
    stage.run(SECOND / 2);
    for child in children {
        halt(&mut stage, child);
        stage.server().update(child, |attachment: &mut Attachment| attachment.orbit /= 1e4).unwrap();
    }
    stage.run(2 * SECOND);
    let (fixed, circled, pitched) = ([8.0, 1.0, 0.0], [3.0, 1.0, 0.0], turned * DQuat::from_rotation_x(0.5));
    let wanted = [(fixed, turned), (fixed, pitched), (circled, turned), (circled, pitched)];
    for (child, (position, rotation)) in children.into_iter().zip(wanted) {
        for pose in actors.map(|actor| bodies::pose(stage.client(actor), child).unwrap()) {
            assert_near(pose.position, position, 0.01);
            assert!(pose.rotation.abs_diff_eq(rotation, 1e-3), "{child} has {}", pose.rotation);
        }
    }
    let aimed = children.map(|child| bodies::aim(stage.server(), child, DQuat::IDENTITY).is_ok());
    assert_eq!(aimed, [false, true, false, true]);
    assert!(stage.pose(children[1]).rotation.w.abs() > 1.0 - 1e-6);
}

#[test]
fn the_server_and_clients_compute_the_same_pose_through_nested_chains() {
    let (mut stage, mut rng) = (Stage::new(2), Rng::new(2));
    let actors = stage.crowd::<3>();
    let mut all = vec![leader(&mut stage)];
    let mut vector = |size: f64| DVec3::from([(); 3].map(|()| (rng.unit() - 0.5) * size));
    for at in 0..12 {
        let place = Attachment::new(all[at - at / 4], LOCKS[at % 4], vector(9.0)).circling(vector(5.0), vector(2.0));
        let child = stage.attach(place.rotated(DQuat::from_scaled_axis(vector(6.0))));
        stage.server().insert(child, moving(Movement::Kinematic, [0.0; 3], vector(2.0).into())).unwrap();
        all.push(child);
    }
    let (mut history, mut compared) = (Vec::new(), 0);
    for _ in 0..5 * SECOND {
        stage.run(1);
        history.push(all.iter().map(|&entity| stage.pose(entity)).collect::<Vec<_>>());
        for client in actors.map(|actor| stage.client(actor)) {
            // Welds rest, so the tick of any other link dates the chain.
            let mut ticks =
                all.iter().enumerate().filter(|(at, _)| at % 4 != 1).map(|(_, &entity)| client.tick_of(entity));
            let first = ticks.next().flatten().filter(|_| all.iter().all(|&entity| client.contains(entity)));
            if let Some(tick) = first.filter(|&tick| ticks.all(|other| other == Some(tick))) {
                let poses: Vec<_> = all.iter().map(|&entity| bodies::pose(client, entity).unwrap()).collect();
                assert_eq!(poses, history[tick as usize - 1]);
                compared += 1;
            }
        }
    }
    assert!(compared > 200, "only {compared} views were compared");
    let last = all[12];
    assert_near(stage.server().position(last).unwrap().as_dvec3(), stage.pose(last).position, 0.03);
}

#[test]
fn a_wingman_is_shown_in_formation_with_its_interpolated_leader() {
    let mut stage = Stage::new(14);
    let actors = stage.crowd::<2>();
    let lead = leader(&mut stage);
    let wingman = stage.attach(Attachment::new(lead, Lock::Weld, [8.0, 0.0, 6.0]));
    actors.iter().for_each(|actor| stage.sim.client(actor.player).interpolate(Interpolation::default()));
    for tick in 0..4 * SECOND {
        stage.run(1);
        let now = stage.sim.now() + Duration::from_millis(7);
        actors.iter().for_each(|actor| stage.sim.client(actor.player).begin_frame(now));
        for client in actors.iter().filter(|_| tick > 2 * SECOND).map(|&actor| stage.client(actor)) {
            let [lead, shown] = [lead, wingman].map(|entity| bodies::pose(&client.shown(), entity).unwrap());
            assert_near(lead.rotation.inverse() * (shown.position - lead.position), [8.0, 0.0, 6.0], 1e-9);
            assert_ne!(Some(shown), bodies::pose(client, wingman));
        }
    }
}

#[test]
fn a_cycle_is_refused_and_changes_nothing() {
    let mut stage = Stage::new(3);
    let actors = stage.crowd::<2>();
    let root = stage.put([5.0, 0.0, 0.0]);
    let child = stage.attach(Attachment::new(root, Lock::Weld, DVec3::X));
    let grandchild = stage.attach(Attachment::new(child, Lock::Turret, DVec3::X));
    for (entity, parent) in [(root, root), (root, grandchild), (child, grandchild)] {
        let refusal =
            bodies::attach(stage.server(), entity, Attachment::new(parent, Lock::Weld, DVec3::Y)).unwrap_err();
        assert!(refusal.to_string().contains("its own ancestor"), "{refusal}");
    }
    stage.server().update(child, |attachment: &mut Attachment| attachment.parent = Some(grandchild)).unwrap();
    assert!(bodies::update(stage.server()).is_err());
    let nowhere = stage.server().spawn(()).unwrap();
    let refusal = bodies::attach(stage.server(), child, Attachment::new(nowhere, Lock::Weld, DVec3::Y));
    assert_eq!(refusal, Err(Error::NoComponent(nowhere, "Transform".into())));
    stage.run(2 * SECOND);
    for actor in actors {
        assert_eq!(bodies::pose(stage.client(actor), grandchild), Some(Transform::at([7.0, 0.0, 0.0])));
    }
}

#[test]
fn a_transform_on_an_attached_entity_is_reported_and_undone() {
    let mut stage = Stage::new(3);
    let root = stage.put([5.0, 0.0, 0.0]);
    let child = stage.attach(Attachment::new(root, Lock::Weld, DVec3::X));
    stage.server().insert(child, Transform::at([90.0, 0.0, 0.0])).unwrap();
    assert!(bodies::update(stage.server()).unwrap_err().to_string().contains("is attached"));
    stage.run(1);
    assert_eq!(stage.server().get::<Transform>(child), None);
    assert_near(stage.server().position(child).unwrap().into(), [6.0, 0.0, 0.0], 0.01);
}

/// The bytes that a client on a clean link is sent in five seconds of a leader's flight.
fn cost_of_flight(wingmen: u8) -> u64 {
    let mut stage = Stage::new(4);
    let (actors, counted) = (stage.crowd::<2>(), stage.join_over("Clean", [0.0; 3], Some(Conditions::default())));
    let lead = leader(&mut stage);
    let weld = |rank| Attachment::new(lead, Lock::Weld, [f64::from(rank) * 5.0, 0.0, 4.0]);
    let wingmen: Vec<_> = (1..=wingmen).map(|rank| stage.attach(weld(rank))).collect();
    stage.run(3 * SECOND);
    let states = |stage: &Stage| -> Vec<_> {
        let state = |client: &Client, wingman| (client.tick_of(wingman), bodies::pose(client, wingman).unwrap());
        wingmen.iter().flat_map(|&wingman| actors.map(|actor| state(stage.client(actor), wingman))).collect()
    };
    let (before, bytes) = (states(&stage), stage.bytes_to(counted));
    stage.run(5 * SECOND);
    for (before, after) in before.into_iter().zip(states(&stage)) {
        assert_eq!(before.0, after.0, "it was not sent again");
        assert!(before.1.position.distance(after.1.position) > 10.0);
    }
    stage.bytes_to(counted) - bytes
}

#[test]
fn a_welded_wingman_costs_no_bytes_while_its_leader_flies() {
    assert_eq!(cost_of_flight(4), cost_of_flight(0));
}

#[test]
fn a_client_never_holds_a_child_without_its_parent() {
    let mut stage = Stage::with(ServerConfig::default().packet_bytes(128).budget(128).linger(Default::default()), 5);
    stage.crowd::<3>();
    let parent = stage.put([250.0, 0.0, 0.0]);
    let child = stage.attach(Attachment::new(parent, Lock::Weld, [-60.0, 0.0, 0.0]));
    let tip = stage.attach(Attachment::new(child, Lock::Turret, [-5.0, 0.0, 0.0]));
    stage.server().set_relevancy(tip, Relevancy::near()).unwrap();
    let mut enters = 0;
    for x in [250.0, 600.0, 250.0, 600.0, 250.0] {
        stage.walk(parent, [x, 0.0, 0.0]);
        stage.watch(4 * SECOND, |_, client, event| {
            enters += usize::from(event == Event::Enter(tip));
            assert_eq!(client.contains(tip), client.contains(tip) && bodies::pose(client, tip).is_some());
        });
    }
    assert_eq!(enters, 9);
}

#[test]
fn a_child_is_inactive_until_its_named_parent_exists() {
    let mut stage = Stage::new(6);
    let actors = stage.crowd::<2>();
    let child = stage.attach(Attachment::to_named("Mother", Lock::Orbital, DVec3::X).circling(DVec3::Z, DVec3::Y));
    let grandchild = stage.attach(Attachment::new(child, Lock::Weld, DVec3::Y));
    let written = stage.server().spawn(Attachment::to_named("Mother", Lock::Weld, DVec3::Z)).unwrap();
    let family = [child, grandchild, written];
    stage.watch(2 * SECOND, |_, client, _| assert!(!family.iter().any(|&entity| client.contains(entity))));
    for entity in family {
        assert_eq!((bodies::pose(stage.server(), entity), stage.server().position(entity)), (None, None));
    }
    assert_eq!(stage.server().get::<Attachment>(child).unwrap().angle, 0.0);
    let mother = stage.server().spawn((Transform::at([30.0, 0.0, 0.0]), Name::new("Mother"))).unwrap();
    stage.run(2 * SECOND);
    for client in actors.map(|actor| stage.client(actor)) {
        assert_eq!(family.map(|entity| client.parent(entity)), [mother, child, mother].map(Some));
        assert_eq!(bodies::pose(client, written), Some(Transform::at([30.0, 0.0, 1.0])));
    }
}

#[test]
fn a_named_parent_that_would_make_a_cycle_is_reported_once() {
    let mut stage = Stage::new(7);
    let child = stage.attach(Attachment::to_named("Own child", Lock::Weld, DVec3::X));
    let grandchild = stage.attach(Attachment::new(child, Lock::Weld, DVec3::X));
    stage.server().insert(grandchild, Name::new("Own child")).unwrap();
    assert_eq!([(); 2].map(|()| bodies::update(stage.server()).is_ok()), [false, true]);
    assert_eq!(bodies::pose(stage.server(), child), None);
}

#[test]
fn detaching_keeps_the_world_pose_however_it_comes_about() {
    let ways: [fn(&mut Stage, Entity, Entity); 4] = [
        |stage, _, child| assert!(bodies::detach(stage.server(), child).unwrap()),
        |stage, _, child| assert!(stage.server().detach(child).unwrap()),
        |stage, _, child| assert!(stage.server().remove::<Attachment>(child).unwrap()),
        |stage, parent, _| stage.server().despawn(parent).unwrap(),
    ];
    for (seed, way) in (10..).zip(ways) {
        let mut stage = Stage::new(seed);
        let actors = stage.crowd::<2>();
        let parent = leader(&mut stage);
        let place = Attachment::new(parent, Lock::Weld, [4.0, 1.0, 0.0]).rotated(DQuat::from_rotation_x(1.0));
        let child = stage.attach(place.outliving());
        let tip = stage.attach(Attachment::new(child, Lock::Weld, DVec3::Y));
        stage.run(2 * SECOND);
        let before = [child, tip].map(|entity| stage.pose(entity));
        way(&mut stage, parent, child);
        stage.run(2 * SECOND);
        for client in actors.map(|actor| stage.client(actor)) {
            assert_eq!((client.parent(child), client.get::<Attachment>(child)), (None, None));
            for (entity, before) in [child, tip].into_iter().zip(before) {
                let after = bodies::pose(client, entity).unwrap();
                assert_near(after.position, before.position, 0.02);
                assert!(after.rotation.dot(before.rotation).abs() > 1.0 - 1e-6);
            }
        }
    }
}

#[test]
fn a_detached_body_flies_on_as_its_place_on_the_parent_did() {
    let mut stage = Stage::new(8);
    let parent = leader(&mut stage);
    let child = stage.attach(Attachment::new(parent, Lock::Weld, [10.0, 0.0, 0.0]));
    stage.server().insert(child, Body::new(Movement::Newtonian)).unwrap();
    bodies::detach(stage.server(), child).unwrap();
    assert_near(stage.server().get::<Body>(child).unwrap().velocity, [7.0, 0.0, -3.0], 1e-9);
}

#[test]
fn a_child_despawns_with_its_parent_by_default() {
    let mut stage = Stage::new(9);
    let actors = stage.crowd::<2>();
    let parent = leader(&mut stage);
    let child = stage.attach(Attachment::new(parent, Lock::Weld, DVec3::X));
    stage.run(2 * SECOND);
    assert!(actors.iter().all(|&actor| stage.client(actor).contains(child)));
    stage.server().despawn(parent).unwrap();
    stage.run(2 * SECOND);
    assert!(!actors.iter().any(|&actor| stage.client(actor).contains(child)));
}

#[test]
fn a_pose_follows_every_write_to_its_chain_at_once() {
    let (mut stage, mut rng) = (Stage::new(1), Rng::new(3));
    let mut links = vec![stage.put([0.0; 3])];
    let mut offsets = [0.0; 8];
    for at in 1..offsets.len() {
        links.push(stage.attach(Attachment::new(links[at - 1], Lock::Weld, [0.0; 3])));
    }
    for _ in 0..300 {
        let (at, asked) = (rng.below(8) as usize, rng.below(8) as usize);
        offsets[at] = rng.below(20) as f64;
        match at.checked_sub(1) {
            Some(up) => stage.server().set(links[at], Attachment::new(links[up], Lock::Weld, [offsets[at], 0.0, 0.0])),
            None => stage.server().set(links[0], Transform::at([offsets[0], 0.0, 0.0])),
        }
        .unwrap();
        stage.run(rng.below(2) as usize);
        assert_near(stage.pose(links[asked]).position, [offsets[..=asked].iter().sum(), 0.0, 0.0], 0.05);
    }
}
