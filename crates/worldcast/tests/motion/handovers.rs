//! The picture while an entity passes between interpolation and prediction.

use crate::fixture::*;

/// How far the cart rolls in a tick, and in a frame.
const STEP: f64 = 0.2;
const STRIDE: f64 = STEP * 30.0 / FRAME_RATE;

fn roll(spot: &mut Spot, _: &Walk) {
    spot.0.x += STEP;
}

/// A cart that rolls on evenly: by its owner's inputs, or by itself while it has none.
struct Ride {
    game: Game,
    cart: Entity,
    /// Where each frame has shown it.
    film: Vec<f64>,
}

impl Ride {
    fn new(round_trip: u64) -> Self {
        let mut game = Game::new(away(round_trip));
        let mut ride = Self { cart: game.spawn(at(0.0)), game, film: Vec::new() };
        ride.run(120);
        ride.film.clear();
        ride.run(1);
        ride
    }

    fn run(&mut self, ticks: usize) {
        let Self { game, cart, film } = self;
        for _ in 0..ticks {
            match game.server().quantised::<Spot>(*cart) {
                Some(_) if game.server().owner(*cart).is_some() => _ = game.server().drive(*cart, roll).unwrap(),
                Some(spot) => game.server().set(*cart, at(spot.0.x + STEP)).unwrap(),
                None => {}
            }
            game.step(|client| {
                give(client, &mut 0, 0.0);
                film.extend(client.shown().iter::<Spot>().map(|(_, spot)| spot.0.x));
            });
        }
    }

    fn hold(&mut self, is_held: bool) {
        self.game.sim.server().set_owner(self.cart, is_held.then_some(self.game.id)).unwrap();
    }

    fn teleport_by(&mut self, distance: f64) {
        let (server, cart) = (self.game.server(), self.cart);
        let x = server.quantised::<Spot>(cart).unwrap().0.x;
        server.set(cart, at(x + distance)).and_then(|()| server.teleport(cart)).unwrap();
    }

    /// It must never go back, nor at more than twice its speed.
    #[track_caller]
    fn assert_smooth(&self) {
        let (least, most) = strides(self.film.iter().copied());
        assert!(least > -1e-9 && most < 2.0 * STRIDE, "{least} to {most}, against {STRIDE}");
    }
}

#[test]
fn the_picture_does_not_jump_when_an_entity_is_taken_or_let_go() {
    for round_trip in [0, 60, 150, 300] {
        let mut ride = Ride::new(round_trip);
        ride.game.client().predict(roll);
        for is_held in [true, false] {
            ride.hold(is_held);
            ride.run(60);
            ride.assert_smooth();
        }
        // Nothing is left of either change.
        let (cart, last) = (ride.cart, ride.game.server().last_tick());
        let (time, shown) = shot(ride.game.client(), cart).unwrap();
        let newest = ride.game.server().get::<Spot>(cart).unwrap().0.x;
        assert!((shown - newest - (time - last as f64) * STEP).abs() < 1e-6);
    }
}

#[test]
fn the_picture_does_not_jump_when_one_change_of_owner_follows_another() {
    for ticks in 1..12 {
        let mut ride = Ride::new(150);
        ride.game.client().predict(roll);
        for turn in 0..6 {
            ride.hold(turn % 2 == 0);
            ride.run(ticks);
        }
        ride.run(30);
        let (least, most) = strides(ride.film);
        assert!(least > -STRIDE && most < 3.0 * STRIDE, "{ticks} ticks: {least} to {most}");
    }
}

#[test]
fn the_picture_does_not_jump_when_a_rule_of_prediction_begins_or_ceases_to_apply() {
    let mut ride = Ride::new(150);
    let cart = ride.cart;
    ride.hold(true);
    ride.game.server().insert(cart, Rocket(0.0)).unwrap();
    ride.game.client().predict(|_: &mut Rocket, _: &Walk| {});
    ride.run(30);
    ride.game.client().predict_with(&["Spot", "Rocket"], |step| {
        step.set(&at(step.get::<Spot>().unwrap().0.x + STEP)).unwrap();
    });
    ride.run(30);
    assert!(ride.game.client().predicted::<Spot>(cart).is_some());
    ride.game.server().remove::<Rocket>(cart).unwrap();
    ride.run(30);
    assert!(ride.game.client().predicted::<Spot>(cart).is_none());
    ride.assert_smooth();
}

#[test]
fn a_predicted_entity_that_despawns_is_not_shown_going_back() {
    let mut ride = Ride::new(150);
    ride.game.client().predict(roll);
    ride.hold(true);
    ride.run(60);
    ride.game.sim.server().despawn(ride.cart).unwrap();
    ride.run(30);
    assert!(strides(ride.film).0 > -STRIDE);
}

#[test]
fn a_teleport_near_a_change_of_owner_is_shown_once_and_whole() {
    for (is_taken, teleport_at) in [true, false].into_iter().flat_map(|is_taken| (0..14).map(move |at| (is_taken, at)))
    {
        let mut ride = Ride::new(150);
        ride.game.client().predict(roll);
        ride.hold(!is_taken);
        ride.run(60);
        for tick in 0..60 {
            if tick == 6 {
                ride.hold(is_taken);
            }
            if tick == teleport_at {
                ride.teleport_by(1000.0);
            }
            ride.run(1);
        }
        let leaps: Vec<_> = ride.film.windows(2).map(|pair| pair[1] - pair[0]).filter(|by| by.abs() > 5.0).collect();
        assert!(matches!(leaps[..], [by] if (by - 1000.0).abs() < 5.0), "{is_taken}, {teleport_at}: {leaps:?}");
    }
}

#[test]
fn without_smoothing_a_change_of_owner_shows_at_once() {
    let mut ride = Ride::new(150);
    ride.game.client().predict(roll);
    ride.game.client().set_smoothing(Duration::ZERO);
    ride.hold(true);
    ride.run(30);
    assert!(strides(ride.film).1 > 4.0 * STEP);
}

/// An entity's place in the world. A child's `Spot` is its offset from its parent.
fn place(shown: Shown, entity: Entity) -> Option<f64> {
    let parent = shown.field(entity, shown.schema().field("Parent", "entity")?).and_then(|parent| parent.get());
    let x = parent.map_or(Some(0.0), |parent| place(shown, parent))? + shown.get::<Spot>(entity)?.0.x;
    Some(shown.smooth_pose(entity, glam::DVec3::X * x, glam::DQuat::IDENTITY).0.x)
}

/// Where each frame shows the hat of a rider who keeps pace with a cart, climbs on, and gets off again `leap` ahead.
/// A rider who `drives` is predicted while on foot, and the cart while ridden.
fn ride_along(drives: bool, leap: f64) -> Vec<f64> {
    let mut game = Game::new(away(150));
    let ([cart, rider, hat], id, mut film) = ([(); 3].map(|()| game.spawn(at(0.0))), game.id, Vec::new());
    game.server().set_parent(hat, rider, OnDespawn::Despawn).unwrap();
    game.server().set_owner(rider, drives.then_some(id)).unwrap();
    game.client().predict(roll);
    for tick in 0..240 {
        let server = game.server();
        let x = server.quantised::<Spot>(cart).unwrap().0.x;
        if tick == 120 {
            server.set_parent(rider, cart, OnDespawn::Detach).unwrap();
            server.set(rider, at(server.quantised::<Spot>(rider).unwrap().0.x - x)).unwrap();
        } else if tick == 180 {
            server.detach(rider).unwrap();
            server.set(rider, at(server.quantised::<Spot>(rider).unwrap().0.x + x + leap)).unwrap();
            (leap > 0.0).then(|| server.teleport(rider).unwrap());
        }
        let is_riding = (120..180).contains(&tick);
        server.set_owner(cart, (drives && is_riding).then_some(id)).unwrap();
        server.set_owner(rider, (drives && !is_riding).then_some(id)).unwrap();
        for &mover in &[cart, rider][..if is_riding { 1 } else { 2 }] {
            server.set(mover, at(server.quantised::<Spot>(mover).unwrap().0.x + STEP)).unwrap();
        }
        game.step(|client| {
            give(client, &mut 0, 0.0);
            film.extend(place(client.shown(), hat).filter(|_| tick > 90));
        });
    }
    film
}

#[test]
fn a_pose_does_not_jump_when_its_entity_gains_or_loses_a_parent() {
    for drives in [false, true] {
        let (least, most) = strides(ride_along(drives, 0.0));
        assert!(least > -STRIDE && most < 2.5 * STRIDE, "{drives}: {least} to {most}");
    }
}

#[test]
fn a_teleport_off_a_parent_is_not_smoothed() {
    for drives in [false, true] {
        let film = ride_along(drives, 1000.0);
        assert!(film.iter().all(|x| !(100.0..1000.0).contains(x)) && film.last() > Some(&1000.0), "{drives}");
    }
}
