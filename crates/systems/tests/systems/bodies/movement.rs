use std::f64::consts::FRAC_PI_2;

use worldcast::glam::{DQuat, DVec3};
use worldcast::{Entity, Schema, Server};
use worldcast_systems::bodies::{self, Body, Forces, Look, Movement, Name, Transform};

use super::stage::{SECOND, Stage, assert_near};

pub fn moving(movement: Movement, velocity: [f64; 3], angular_velocity: [f64; 3]) -> Body {
    let mut body = Body::new(movement);
    (body.velocity, body.angular_velocity) = (velocity.into(), angular_velocity.into());
    body
}

/// Stops the body, and checks that every client comes to have it where the server does.
fn settle(stage: &mut Stage, entity: Entity) -> Transform {
    stage.server().update(entity, |body: &mut Body| body.movement = Movement::Static).unwrap();
    stage.run(2 * SECOND);
    let pose = stage.pose(entity);
    for &actor in &stage.actors {
        assert_eq!(stage.client(actor).get(entity), Some(pose));
    }
    pose
}

#[test]
fn each_movement_type_answers_to_its_own_causes() {
    let mut stage = Stage::new(1);
    stage.crowd::<3>();
    let push = Forces { force: DVec3::new(0.0, 4.0, 0.0), ..Forces::default() };
    let all = [Movement::Static, Movement::Kinematic, Movement::Newtonian].map(|movement| {
        let mut body = moving(movement, [3.0, 0.0, 0.0], [0.0; 3]);
        body.mass = 2.0;
        stage.server().spawn((Transform::default(), body, push)).unwrap()
    });
    stage.run(2 * SECOND);
    let [fixed, kinematic, newtonian] = all.map(|entity| stage.pose(entity).position);
    assert_near(fixed, [0.0; 3], 0.0);
    assert_near(kinematic, [6.0, 0.0, 0.0], 0.0);
    // The speed grows before the step, which adds half a tick to t²·a/2.
    assert_near(newtonian, [6.0, 4.0 + 2.0 / 30.0, 0.0], 0.01);
    assert_near(stage.server().get::<Body>(all[2]).unwrap().velocity, [3.0, 4.0, 0.0], 1e-9);
    all.into_iter().for_each(|entity| _ = settle(&mut stage, entity));
}

#[test]
fn thrust_and_torque_act_in_the_bodys_own_frame() {
    let mut stage = Stage::new(2);
    stage.crowd::<2>();
    let mut body = Body::new(Movement::Newtonian);
    body.inertia = 4.0;
    let facing_left = Transform { position: DVec3::ZERO, rotation: DQuat::from_rotation_y(FRAC_PI_2) };
    let forces = Forces { thrust: DVec3::NEG_Z, torque: DVec3::new(0.0, 0.0, 2.0), ..Forces::default() };
    let ship = stage.server().spawn((facing_left, body, forces)).unwrap();
    stage.run(SECOND);
    let body = stage.server().get::<Body>(ship).unwrap();
    assert_near(body.velocity, [-1.0, 0.0, 0.0], 1e-9);
    assert_near(body.angular_velocity, [0.0, 0.0, 0.5], 1e-9);
    let rolled = facing_left.rotation * DQuat::from_rotation_z(0.25 * 31.0 / 30.0);
    assert!(settle(&mut stage, ship).rotation.abs_diff_eq(rolled, 1e-3));
}

#[test]
fn a_body_slower_than_one_step_a_tick_still_moves() {
    let mut stage = Stage::new(3);
    stage.crowd::<2>();
    let snail = moving(Movement::Kinematic, [0.03, 0.0, 0.0], [0.0; 3]);
    let snail = stage.server().spawn((Transform::default(), snail)).unwrap();
    stage.run(10 * SECOND);
    assert_near(settle(&mut stage, snail).position, [0.3, 0.0, 0.0], 0.0);
}

#[test]
fn the_edge_of_a_refined_range_stops_a_body() {
    let schema = Schema::builder().refine::<Transform>("position", |field| field.range(-10.0, 10.0));
    let mut server = Server::new(bodies::declare(schema).build().unwrap());
    let rocket = Forces { force: DVec3::new(1e30, 0.0, 0.0), ..Forces::default() };
    let body = moving(Movement::Newtonian, [0.0, 3.0, 0.0], [0.0; 3]);
    let entity = server.spawn((Transform::default(), body, rocket)).unwrap();
    (0..SECOND).for_each(|_| bodies::update(&mut server).unwrap());
    assert_near(server.get::<Transform>(entity).unwrap().position, [10.0, 3.0, 0.0], 1e-9);
    assert_near(server.get::<Body>(entity).unwrap().velocity, [0.0, 3.0, 0.0], 0.0);
}

#[test]
fn looks_travel_as_paths_and_each_path_once() {
    let mut stage = Stage::new(4);
    let actors = stage.crowd::<2>();
    let path = |file: &str| format!("{}/{file}", "ships".repeat(30));
    let mut look = Look::new(&path("corvette.obj"));
    (look.colour_texture, look.specular_texture) = (path("red.png").into(), path("shine.png").into());
    (look.normal_texture, look.emissive_texture) = (path("dents.png").into(), path("lights.png").into());
    look.trail = path("blue.png").into();
    let mut body = Body::default();
    (body.scale, body.mass) = (DVec3::new(1.0, 2.0, 0.5), 9000.0);
    let mut costs = Vec::new();
    for _ in 0..2 {
        let before = stage.bytes_to(actors[0]);
        let ship = stage.server().spawn((Transform::default(), body, look.clone(), Name::new("Corvette"))).unwrap();
        stage.run(3 * SECOND);
        costs.push(stage.bytes_to(actors[0]) - before);
        for client in actors.map(|actor| stage.client(actor)) {
            assert_eq!((client.get(ship), client.get(ship)), (Some(look.clone()), Some(body)));
            assert_eq!(client.get(ship), Some(Name::new("Corvette")));
        }
    }
    assert!(costs[0] > 900 && costs[1] < 450, "{costs:?}");
    let refusal = stage.server().spawn(Look::new(&"v 0 0 0\n".repeat(100))).unwrap_err();
    assert!(refusal.to_string().starts_with("Look.model: "), "{refusal}");
}

#[test]
fn a_snapped_body_goes_exactly_where_a_client_predicts() {
    let mut stage = Stage::new(5);
    let pilot = stage.join_over("Pilot", [0.0; 3], None);
    let (thrust, torque) = (DVec3::new(0.0, 0.0, -7.0), DVec3::new(0.3, 0.9, 0.0));
    let forces = Forces { thrust, torque, drag: 1.0, angular_drag: 3.0, ..Forces::default() };
    let ship = stage.server().spawn((Transform::default(), Body::new(Movement::Newtonian), forces)).unwrap();
    let (mut scratch, mut body) = (Server::new(stage.server().schema().clone()), Body::default());
    stage.run(1);
    for _ in 0..8 * SECOND {
        let mut transform: Transform = stage.client(pilot).get(ship).unwrap();
        body = stage.client(pilot).get(ship).unwrap();
        body.advance(&mut transform, &forces, 1.0 / 30.0);
        let predicted = scratch.spawn((transform, body)).unwrap();
        bodies::snap(stage.server(), ship).unwrap();
        stage.run(1);
        assert_eq!(stage.client(pilot).get::<Transform>(ship), scratch.quantised(predicted));
    }
    assert_near(body.angular_velocity, torque / 3.0, 0.01);
    assert!((6.0..7.0).contains(&body.velocity.length()), "drag limits its speed");
}
