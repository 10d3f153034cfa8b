//! The poses that a client draws.

use std::time::Duration;

use worldcast::glam::DVec3;
use worldcast::sim::{Conditions, Sim};
use worldcast::{Client, Input, Interpolation, Schema, Server};
use worldcast_systems::bodies::{self, Attachment, Lock, Transform};

#[derive(Input)]
struct Roll(bool);

fn roll(transform: &mut Transform, _: &Roll) {
    transform.position += DVec3::X * 0.2;
}

#[test]
fn a_shown_pose_does_not_jump_when_it_is_attached_to_a_predicted_parent_or_detached() {
    let schema = bodies::declare(Schema::builder()).input::<Roll>().build().unwrap();
    let mut client = Client::new(schema.clone());
    client.interpolate(Interpolation::default());
    client.predict(roll);
    let mut sim = Sim::new(Server::new(schema), 1);
    let player = sim.join(client, Conditions::default().delay(Duration::from_millis(75)));
    let ([cart, dog], id) = ([(); 2].map(|()| sim.server().spawn(Transform::default()).unwrap()), sim.id(player));
    [cart, dog].into_iter().for_each(|it| sim.server().set_relevancy(it, worldcast::Relevancy::always()).unwrap());
    sim.server().set_owner(cart, id).unwrap();
    let mut film = Vec::new();
    for tick in 0..240 {
        let server = sim.server();
        server.drive(cart, roll).unwrap();
        match tick {
            120 => bodies::attach(server, dog, Attachment::new(cart, Lock::Weld, [1.0, 0.0, 0.0])).unwrap(),
            180 => _ = bodies::detach(server, dog).unwrap(),
            _ => {}
        }
        if let Some(mut transform) = server.quantised::<Transform>(dog) {
            roll(&mut transform, &Roll(true));
            server.set(dog, transform).unwrap();
        }
        bodies::update(server).unwrap();
        sim.step_frames(144.0, |_, client| {
            while client.input_due() {
                client.input(&Roll(true)).unwrap();
            }
            film.extend(bodies::pose(&client.shown(), dog).filter(|_| tick > 90).map(|pose| pose.position.x));
        });
    }
    let worst = film.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f64::max);
    assert!(film.len() > 700 && worst < 0.1, "{worst}");
}
