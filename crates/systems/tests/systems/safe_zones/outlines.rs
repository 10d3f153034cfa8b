use worldcast::glam::{DVec2, DVec3, Vec2};
use worldcast::sim::{Rng, Sim};
use worldcast::{Component, Entity, Schema, Server, ServerConfig, Up};
use worldcast_systems::bodies::{Attachment, Lock};
use worldcast_systems::safe_zones::{self, Flaw, MAX_CORNERS, Outline, SafeZone};

use super::{ELL, point, spawn, square};
use crate::bodies::stage::{SECOND, Stage};

/// The safe zones at a point, which the server and every client must agree on.
#[track_caller]
fn at(stage: &mut Stage, point: [f64; 3]) -> Vec<Entity> {
    let sorted = |zones: &mut dyn Iterator<Item = Entity>| zones.collect::<std::collections::BTreeSet<_>>();
    let found = sorted(&mut safe_zones::at(stage.server(), point));
    for &actor in &stage.actors {
        assert_eq!(sorted(&mut safe_zones::at(stage.client(actor), point)), found, "at {point:?}");
    }
    found.into_iter().collect()
}

#[track_caller]
fn outline(stage: &mut Stage, zone: Entity) -> (Vec<[f64; 3]>, Option<Flaw>) {
    let outline: Outline = stage.server().get(zone).unwrap();
    stage.actors.iter().for_each(|&actor| assert_eq!(stage.client(actor).get(zone).as_ref(), Some(&outline)));
    (outline.corners.into_iter().map(Into::into).collect(), outline.flaw)
}

#[test]
fn many_safe_zones_work_side_by_side_as_soon_as_they_are_spawned() {
    let mut stage = Stage::new(1);
    stage.crowd::<3>();
    stage.run(3);
    let zones: Vec<_> = (0..40).map(|at| spawn(&mut stage, &square(f64::from(at) * 30.0, 30.0)).0).collect();
    stage.run(1);
    assert_eq!(safe_zones::at(stage.server(), [45.0, 1.0, 5.0]).collect::<Vec<_>>(), [zones[1]]);
    stage.run(3 * SECOND);
    for (index, &zone) in (0..).zip(&zones) {
        assert_eq!(at(&mut stage, [f64::from(index) * 30.0 + 15.0, 1.0, 15.0]), [zone]);
    }
    assert_eq!(at(&mut stage, [30.0, 1.0, 15.0]), zones[..2], "a shared edge is in both");
    stage.server().despawn(zones[1]).unwrap();
    stage.server().remove::<SafeZone>(zones[2]).unwrap();
    stage.run(2 * SECOND);
    [45.0, 75.0, -0.01].into_iter().for_each(|x| assert_eq!(at(&mut stage, [x, 1.0, 15.0]), []));
}

#[test]
fn every_client_has_one_concave_shape_whatever_order_the_points_come_in() {
    for seed in 0..6 {
        let (mut stage, mut rng) = (Stage::new(seed), Rng::new(seed));
        stage.crowd::<2>();
        let zone = stage.server().spawn(SafeZone::default()).unwrap();
        let mut left: Vec<_> = (0..).zip(ELL).collect();
        while !left.is_empty() {
            let (order, corner) = left.swap_remove(rng.below(left.len() as u64) as usize);
            point(&mut stage, zone, corner, Some(order));
            stage.run(rng.below(5) as usize);
        }
        stage.join("Far from every point", [5000.0, 0.0, 0.0]);
        stage.run(3 * SECOND);
        assert_eq!(outline(&mut stage, zone), (ELL.to_vec(), None));
        assert_eq!([[50.0, 1.0, 10.0], [30.0, 1.0, 30.0]].map(|spot| at(&mut stage, spot).len()), [1, 0]);
    }
}

#[test]
fn points_without_an_order_go_by_their_angle_about_their_centre() {
    let star =
        [[-9.0, 0.0, -9.0], [0.0, 0.0, -2.0], [9.0, 5.0, -9.0], [9.0, 0.0, 9.0], [0.0, 0.0, 2.0], [-9.0, 0.0, 9.0]];
    for (seed, made) in (0..).zip([[3, 0, 4, 2, 5, 1], [5, 4, 3, 2, 1, 0]]) {
        let mut stage = Stage::new(seed);
        stage.crowd::<2>();
        let zone = stage.server().spawn(SafeZone::default()).unwrap();
        made.into_iter().for_each(|at| _ = point(&mut stage, zone, star[at], (at == 2).then_some(0)));
        stage.run(2 * SECOND);
        assert_eq!(outline(&mut stage, zone), (star.to_vec(), None));
    }
}

#[test]
fn it_reaches_from_its_floor_to_its_ceiling_along_whichever_axis_is_up() {
    for up in [Up::Y, Up::Z] {
        let upright = |[x, height, y]: [f64; 3]| if up == Up::Y { [x, height, y] } else { [x, y, height] };
        let mut stage = Stage::with(ServerConfig::default().up(up), 2);
        stage.crowd::<2>();
        let (zone, _) = spawn(&mut stage, &ELL.map(upright));
        stage.run(2 * SECOND);
        let inside = [-10.01, -10.0, 60.0, 60.01].map(|height| at(&mut stage, upright([5.0, height, 50.0])).len());
        assert_eq!(inside, [0, 1, 1, 0]);
        let lower = |zone: &mut safe_zones::SafeZone| (zone.floor, zone.ceiling) = (0.0, 2.5);
        stage.server().update(zone, lower).unwrap();
        stage.run(2 * SECOND);
        let inside = [-0.01, 0.0, 12.5, 12.51].map(|height| at(&mut stage, upright([5.0, height, 50.0])).len());
        assert_eq!(inside, [0, 1, 1, 0]);
    }
}

#[test]
fn a_flawed_outline_is_invalid_on_both_sides() {
    let flat = |corners: &[[f64; 2]]| corners.iter().map(|&[x, z]| [x, 0.0, z]).collect::<Vec<_>>();
    let ring = |count: usize| {
        let corner = |at: usize| (DVec2::from_angle(at as f64 * std::f64::consts::TAU / count as f64) * 90.0).into();
        flat(&(0..count).map(corner).collect::<Vec<_>>())
    };
    let cases = [
        (flat(&[]), Some(Flaw::TooFewCorners)),
        (flat(&[[0.0, 0.0], [9.0, 9.0]]), Some(Flaw::TooFewCorners)),
        (flat(&[[0.0, 0.0], [9.0, 9.0], [9.001, 9.0], [0.0, 0.0]]), Some(Flaw::TooFewCorners)),
        (flat(&[[0.0, 0.0], [4.0, 4.0], [9.0, 9.0]]), Some(Flaw::CrossesItself)),
        (flat(&[[0.0, 0.0], [9.0, 9.0], [9.0, 0.0], [0.0, 9.0]]), Some(Flaw::CrossesItself)),
        (flat(&[[0.0, 0.0], [8.0, 0.0], [8.0, 8.0], [4.0, 0.0], [0.0, 8.0]]), Some(Flaw::CrossesItself)),
        (flat(&[[0.0, 0.0], [4.0, 0.0], [8.0, 0.0], [8.0, 8.0], [0.0, 0.0]]), None),
        (ring(MAX_CORNERS), None),
        (ring(MAX_CORNERS + 1), Some(Flaw::TooManyCorners)),
    ];
    let mut stage = Stage::new(3);
    stage.crowd::<2>();
    let zones = cases.each_ref().map(|case| spawn(&mut stage, &case.0).0);
    stage.run(4 * SECOND);
    for (zone, (corners, flaw)) in zones.into_iter().zip(cases) {
        assert_eq!(outline(&mut stage, zone).1, flaw, "{corners:?}");
        assert_eq!(at(&mut stage, [0.0; 3]).contains(&zone), flaw.is_none());
    }
}

#[test]
fn a_point_that_is_moved_added_or_deleted_rebuilds_it_within_a_second() {
    let mut stage = Stage::new(4);
    let [ann, _] = stage.crowd();
    let (zone, points) = spawn(&mut stage, &square(0.0, 30.0));
    stage.run(2 * SECOND);
    let is_in = |stage: &mut Stage, spot| {
        stage.run(SECOND);
        at(stage, spot) == [zone]
    };
    assert!(!is_in(&mut stage, [35.0, 0.0, 35.0]));
    stage.walk(points[2], [50.0, 0.0, 50.0]);
    assert!(is_in(&mut stage, [35.0, 0.0, 35.0]));
    let added = point(&mut stage, zone, [15.0, 0.0, -20.0], Some(5));
    assert!(is_in(&mut stage, [15.0, 0.0, -10.0]));
    stage.server().despawn(added).unwrap();
    assert!(!is_in(&mut stage, [15.0, 0.0, -10.0]));
    assert!(!safe_zones::may_fire(stage.client(ann), ann.avatar));
    points[2..].iter().for_each(|&point| stage.server().despawn(point).unwrap());
    assert!(!is_in(&mut stage, [0.0; 3]));
    assert_eq!(safe_zones::alarm(stage.client(ann), zone), None);
}

/// The documented test, in floats alone, as a JavaScript client has it.
fn documented(corners: &[[f64; 3]], point: [f64; 3]) -> bool {
    let snap = |[x, _, z]: [f64; 3]| [x, z].map(|part| (part * 100.0 + 0.5).floor());
    let (p, mut inside) = (snap(point), false);
    for (at, &corner) in corners.iter().enumerate() {
        let (a, b) = (snap(corner), snap(corners[(at + 1) % corners.len()]));
        let side = (b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0]);
        if side == 0.0 && (0..2).all(|axis| (p[axis] - a[axis]) * (p[axis] - b[axis]) <= 0.0) {
            return true;
        }
        inside ^= (a[1] > p[1]) != (b[1] > p[1]) && (side > 0.0) == (b[1] > a[1]);
    }
    inside
}

#[test]
fn protection_and_the_no_fire_lock_agree_at_every_point_along_the_edges() {
    let (mut stage, mut rng) = (Stage::new(5), Rng::new(5));
    let actors = stage.crowd::<2>();
    let corners = ELL.map(|corner| corner.map(|part| part + (rng.unit() - 0.5) * 6.0));
    let (zone, _) = spawn(&mut stage, &corners);
    let mut probes = Vec::new();
    for index in 0..300 {
        let [a, b] = [index % 6, (index + 1) % 6].map(|at| DVec3::from(corners[at]));
        let along = if index < 60 { 0.0 } else { rng.unit() };
        let spot = (a.lerp(b, along) + DVec3::from([(); 3].map(|()| (rng.unit() - 0.5) * 0.03))).with_y(5.0);
        probes.push(match index % 5 {
            0 => {
                let carrier = stage.put((spot - 3.0004).into());
                stage.attach(Attachment::new(carrier, Lock::Weld, [3.0004; 3]))
            }
            _ => stage.put(spot.into()),
        });
    }
    stage.run(3 * SECOND);
    let (published, mut protected) = (outline(&mut stage, zone).0, 0);
    for probe in probes {
        let is_protected = safe_zones::is_protected(stage.server(), probe);
        assert_eq!(is_protected, documented(&published, stage.pose(probe).position.into()));
        for client in actors.map(|actor| stage.client(actor)) {
            assert!(client.contains(probe));
            assert_eq!(safe_zones::may_fire(client, probe), !is_protected);
        }
        protected += usize::from(is_protected);
    }
    assert!((100..200).contains(&protected), "{protected} of 300 were inside");
}

#[derive(Component)]
struct Tile(#[field(position, range = -1e6..=1e6, precision = 1)] Vec2);

#[test]
fn a_games_own_coarse_2d_position_is_tested_as_clients_have_it() {
    let schema = safe_zones::declare(Schema::builder()).component::<Tile>().build().unwrap();
    let mut stage = Stage::new(6);
    stage.sim = Sim::new(Server::new(schema), 6);
    let [ann] = stage.crowd();
    spawn(&mut stage, &square(0.0, 30.0));
    let tiles = [30.4, 30.6].map(|x| stage.server().spawn(Tile(Vec2::new(x, 5.0))).unwrap());
    let vast = stage.server().spawn(SafeZone::default()).unwrap();
    for corner in [[0.0, 0.0], [6e5, 0.0], [0.0, 9.0]] {
        stage.server().spawn((Tile(corner.into()), safe_zones::SafePoint { zone: vast, order: None })).unwrap();
    }
    stage.run(2 * SECOND);
    assert_eq!(tiles.map(|tile| safe_zones::is_protected(stage.server(), tile)), [true, false]);
    assert_eq!(tiles.map(|tile| safe_zones::may_fire(stage.client(ann), tile)), [false, true]);
    assert_eq!(outline(&mut stage, vast), (vec![], Some(Flaw::TooLarge)));
}
