use std::sync::{Arc, Mutex};

use worldcast::sim::{Conditions, Fate};
use worldcast::{Entity, Event};
use worldcast_systems::bodies::Transform;
use worldcast_systems::safe_zones::{self, Alarm, Dead, Faction, Notice, SafeZone};
use worldcast_systems::seats::{self, SeatPlan};

use super::{ELL, spawn, square};
use crate::bodies::stage::{SECOND, Stage, lossy};

const INSIDE: [f64; 3] = [10.0, 1.0, 10.0];
const IN_THE_BAND: [f64; 3] = [-15.0, 1.0, 10.0];
const AWAY: [f64; 3] = [-150.0, 1.0, 10.0];

fn raider(stage: &mut Stage, at: [f64; 3]) -> Entity {
    stage.server().spawn((Transform::at(at), Faction { name: "raiders".into() })).unwrap()
}

fn is_raised(stage: &mut Stage, zone: Entity) -> bool {
    safe_zones::alarm(stage.server(), zone).unwrap()
}

fn configure(stage: &mut Stage, zone: Entity, interval: f64, calm: f64) {
    stage.server().update(zone, |zone: &mut SafeZone| (zone.interval, zone.calm) = (interval, calm)).unwrap();
}

/// Runs until the alarm is `raised`, and returns the ticks that it took.
fn until(stage: &mut Stage, zone: Entity, raised: bool) -> usize {
    let mut ticks = (1..100 * SECOND).skip_while(|_| {
        stage.run(1);
        is_raised(stage, zone) != raised
    });
    ticks.next().expect("the alarm changes")
}

#[test]
fn the_search_runs_every_five_seconds_and_the_alarm_clears_a_minute_after_the_last_sighting() {
    let mut stage = Stage::new(1);
    let actors = stage.crowd::<3>();
    let (zone, _) = spawn(&mut stage, &ELL);
    stage.run(1);
    let enemy = raider(&mut stage, INSIDE);
    assert_eq!(until(&mut stage, zone, true), 5 * SECOND);
    stage.walk(enemy, AWAY);
    stage.run(50 * SECOND);
    stage.walk(enemy, IN_THE_BAND);
    stage.run(10 * SECOND);
    stage.walk(enemy, AWAY);
    assert_eq!(until(&mut stage, zone, false), 60 * SECOND);
    stage.run(2 * SECOND);
    actors.iter().for_each(|&actor| assert_eq!(stage.notices(actor), [Notice::Raised(zone), Notice::Cleared(zone)]));
}

#[test]
fn only_a_living_enemy_within_the_band_of_the_exact_shape_raises_it() {
    type Twist = fn(&mut Stage, Entity, Entity);
    let cases: [([f64; 3], Twist, bool); 10] = [
        (INSIDE, |_, _, _| {}, true),
        ([-20.0, 1.0, 10.0], |_, _, _| {}, true),
        ([-20.1, 1.0, 10.0], |_, _, _| {}, false),
        ([45.0, 1.0, 45.0], |_, _, _| {}, false),
        ([74.0, 80.0, -14.0], |_, _, _| {}, true),
        ([10.0, 80.1, 10.0], |_, _, _| {}, false),
        (INSIDE, |stage, _, enemy| stage.server().insert(enemy, Dead).unwrap(), false),
        (
            INSIDE,
            |stage, zone, _| stage.server().update(zone, |z: &mut SafeZone| z.faction = "raiders".into()).unwrap(),
            false,
        ),
        (AWAY, |stage, zone, _| stage.server().update(zone, |zone: &mut SafeZone| zone.band = 150.0).unwrap(), true),
        (
            AWAY,
            |stage, _, enemy| {
                let truck = stage.put(IN_THE_BAND);
                seats::fit(stage.server(), truck, SeatPlan::new([[0.0; 3]])).unwrap();
                seats::enter(stage.server(), enemy, truck, None).unwrap();
            },
            true,
        ),
    ];
    for (seed, (at, twist, raises)) in (0..).zip(cases) {
        let mut stage = Stage::new(seed);
        let actors = stage.crowd::<2>();
        let (zone, enemy) = (spawn(&mut stage, &ELL).0, raider(&mut stage, at));
        twist(&mut stage, zone, enemy);
        stage.run(2 * SECOND);
        assert_eq!(actors.map(|actor| safe_zones::alarm(stage.client(actor), zone)), [Some(raises); 2], "case {seed}");
    }
}

#[test]
fn the_games_own_test_sees_only_what_is_in_reach_and_ends_at_the_first_hit() {
    let mut stage = Stage::new(2);
    let (zone, _) = spawn(&mut stage, &ELL);
    configure(&mut stage, zone, 0.0, 0.0);
    let near: Vec<_> = (0..20).map(|_| stage.put(IN_THE_BAND)).collect();
    [AWAY, [45.0, 1.0, 45.0]].into_iter().for_each(|at| _ = stage.put(at));
    for (verdict, tests) in [(false, near.len()), (true, 1), (false, near.len())] {
        let mut asked = Vec::new();
        safe_zones::update(stage.server(), [], |_, asker, entity| {
            asked.push(entity);
            asker == zone && verdict
        })
        .unwrap();
        assert!(asked.iter().all(|entity| near.contains(entity)));
        assert_eq!((asked.len(), is_raised(&mut stage, zone)), (tests, verdict));
    }
}

#[test]
fn the_flag_is_silent_while_unchanged_and_alike_for_late_joiners_and_hosts() {
    let mut stage = Stage::new(3);
    let (remote, host) = (stage.join("Remote", INSIDE), stage.join_over("Host", INSIDE, None));
    let (zone, _) = spawn(&mut stage, &ELL);
    configure(&mut stage, zone, 1.0, 4.0);
    stage.run(SECOND);
    let enemy = raider(&mut stage, IN_THE_BAND);
    stage.run(2 * SECOND);
    let late = stage.join("Late", INSIDE);
    stage.run(3 * SECOND);
    let (id, schema) = (stage.sim.id(remote.player), stage.server().schema().clone());
    stage.server().meter(id, true).unwrap();
    stage.watch(10 * SECOND, |_, _, event| panic!("{event:?} came while nothing changed"));
    let stats = stage.server().stats(id).unwrap();
    assert!(schema.components().iter().all(|component| stats.component_bytes(component.id()) == 0.0));
    stage.server().insert(enemy, Dead).unwrap();
    stage.watch(8 * SECOND, |_, _, event| assert!(!matches!(event, Event::Call(_))));
    for actor in [remote, host, late] {
        assert_eq!(stage.notices(actor), [Notice::Raised(zone), Notice::Cleared(zone)]);
    }
}

#[test]
fn walking_out_is_no_all_clear_and_each_safe_zone_has_its_own_alarm() {
    let mut stage = Stage::new(4);
    let (walker, stayer) = (stage.join("Walker", INSIDE), stage.join("Stayer", INSIDE));
    let (zone, points) = spawn(&mut stage, &ELL);
    let (calm, _) = spawn(&mut stage, &square(150.0, 30.0));
    raider(&mut stage, IN_THE_BAND);
    stage.run(2 * SECOND);
    assert_eq!(stage.notices(walker), [Notice::Raised(zone)]);
    stage.walk(walker.avatar, [160.0, 1.0, 10.0]);
    stage.walk(points[4], [25.0, 0.0, 70.0]);
    stage.run(2 * SECOND);
    assert_eq!(stage.notices(walker), []);
    assert_eq!([zone, calm].map(|zone| safe_zones::alarm(stage.client(walker), zone)), [None, Some(false)]);
    stage.walk(walker.avatar, INSIDE);
    stage.run(2 * SECOND);
    assert_eq!(stage.notices(walker), [Notice::Raised(zone)]);
    assert_eq!(stage.notices(stayer), [Notice::Raised(zone)], "a rebuild shows nothing to those who stay inside");
}

/// Every datagram to an enemy that walks from inside into the band, where it raises the alarm if `is_seen`.
fn traffic_to_an_enemy(is_seen: bool, link: Conditions) -> Vec<Vec<u8>> {
    let mut stage = Stage::new(5);
    let (guard, enemy) = (stage.join("Guard", INSIDE), stage.join_over("Enemy", INSIDE, Some(link)));
    let (zone, _) = spawn(&mut stage, &ELL);
    configure(&mut stage, zone, 1.0, 2.0);
    stage.server().update(zone, |zone: &mut SafeZone| zone.band = if is_seen { 20.0 } else { 1.0 }).unwrap();
    stage.run(2 * SECOND);
    let packets = Arc::new(Mutex::new(Vec::new()));
    let log = packets.clone();
    stage.sim.downlink(enemy.player).set_filter(move |bytes| {
        log.lock().unwrap().push(bytes.to_vec());
        Fate::Pass
    });
    stage.server().insert(enemy.avatar, (Transform::at(IN_THE_BAND), Faction { name: "raiders".into() })).unwrap();
    stage.run(3 * SECOND);
    assert_eq!(stage.client(enemy).iter::<Alarm>().count(), 0);
    stage.walk(enemy.avatar, AWAY);
    stage.run(6 * SECOND);
    assert_eq!(stage.notices(guard).len(), if is_seen { 2 } else { 0 });
    packets.lock().unwrap().clone()
}

#[test]
fn an_enemy_in_the_band_is_sent_the_same_bytes_whether_or_not_the_alarm_sounds() {
    for link in [Conditions::default(), lossy()] {
        let [seen, unseen] = [true, false].map(|is_seen| traffic_to_an_enemy(is_seen, link.clone()));
        assert!(!seen.is_empty());
        assert_eq!(seen, unseen);
    }
}
