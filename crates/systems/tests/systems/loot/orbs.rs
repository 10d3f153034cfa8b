//! Orbs.

use worldcast::Event;

use super::*;

fn zone() -> Zone {
    let mut tables = json!({
        "coins": all(json!([{ "credits": 10 }])), "open": all(json!([{ "credits": 10, "open": true }])),
        "lesson": all(json!([{ "experience": 10 }])),
    });
    for agent in ["slow", "brief", "health", "spirit", "wisdom"] {
        tables[agent] = all(json!([{ "agent": agent }]));
    }
    Zone::new(json!({
        "scatter": 0, "tables": tables, "boons": { "insight": { "seconds": 60, "experience": 1.5 } },
        "agents": {
            "slow": { "experience": 1, "think": 2 }, "brief": { "experience": 1, "shrink_after": 2, "shrink_for": 4 },
            "health": { "health": 30, "speed": 2 }, "spirit": { "spirit": 500 }, "wisdom": { "boon": "insight" },
        },
    }))
}

#[test]
fn an_orb_checks_the_distance_on_the_ground() {
    let mut zone = zone();
    let ada = zone.join("ada");
    zone.spawn(&ada, "coins", [1.0, 40.0, 1.0]);
    zone.spawn(&ada, "coins", [0.0, 0.0, 1.6]);
    zone.settle();
    let [(left, pickup)] = &zone.pickups(&ada)[..] else { panic!("there is not one orb") };
    assert_eq!((zone.shown::<Wallet>(&ada).credits, pickup.position), (10, Vec3::Z * 1.6));
    assert_eq!(zone.ask(&ada, Interact {}.on(*left)), Some(Refusal::NotAllowed));
}

#[test]
fn an_orb_thinks_at_its_own_rate() {
    let mut zone = zone();
    let ada = zone.join("ada");
    ["slow", "coins"].into_iter().for_each(|table| zone.spawn(&ada, table, [0.0; 3]));
    let lying = [3, 1, 56, 1].map(|ticks| {
        zone.run(ticks);
        zone.sim.server().iter::<Pickup>().count()
    });
    assert_eq!(lying, [2, 1, 1, 0]);
}

#[test]
fn an_orb_shrinks_after_its_delay_and_then_vanishes_giving_nothing() {
    let mut zone = zone();
    let ada = zone.join("ada");
    zone.spawn(&ada, "brief", [9.0, 0.0, 0.0]);
    zone.run(59);
    assert_eq!(zone.pickups(&ada)[0].1.size, 1.0);
    zone.run(62);
    assert!((0.45..0.65).contains(&zone.pickups(&ada)[0].1.size));
    zone.run(61);
    zone.walk(&ada, [9.0, 0.0, 0.0]);
    zone.settle();
    assert_eq!((zone.pickups(&ada).len(), zone.shown::<Progress>(&ada).experience), (0, 0));
}

#[test]
fn a_restricted_orb_is_never_sent_to_another_nor_taken_by_one() {
    let mut zone = zone();
    let [ada, bo] = ["ada", "bo"].map(|name| zone.join(name));
    zone.walk(&ada, [30.0, 0.0, 0.0]);
    zone.spawn(&ada, "coins", [0.0; 3]);
    zone.settle();
    let orb = zone.pickups(&ada)[0].0;
    assert!(!zone.sim.events(bo.seat).contains(&Event::Enter(orb)));
    assert_eq!(zone.shown::<Wallet>(&bo).credits, 0);
}

#[test]
fn an_open_orb_goes_to_exactly_one_who_is_nearest() {
    let mut zone = zone();
    let members = ["a", "b", "c", "d"].map(|name| zone.join(name));
    members.iter().zip([-1.0, 1.0, 0.5, 0.5]).for_each(|(member, x)| zone.walk(member, [x, 0.0, 0.0]));
    [0.0, 0.0, -2.0, 20.0].into_iter().for_each(|x| zone.spawn(&members[1], "open", [x, 0.0, 0.0]));
    zone.settle();
    assert_eq!(members.each_ref().map(|member| zone.shown::<Wallet>(member).credits), [10, 0, 20, 0]);
    assert!(members.iter().all(|member| zone.pickups(member).len() == 1));
}

#[test]
fn health_and_spirit_orbs_follow_a_nearby_avatar_and_restore_it() {
    let mut zone = zone();
    let ada = zone.join("ada");
    zone.sim.server().update(ada.avatar, |vitals: &mut Vitals| (vitals.health, vitals.spirit) = (10, 10)).unwrap();
    for (table, x) in [("health", 7.0), ("coins", 6.0), ("health", 9.0), ("spirit", 5.0)] {
        zone.spawn(&ada, table, [x, 0.0, 0.0]);
    }
    zone.run(46);
    let mut places: Vec<_> = zone.sim.server().iter::<Pickup>().map(|orb| orb.1.position.x.round() as i32).collect();
    places.sort_unstable();
    assert_eq!(places, [4, 6, 9]);
    zone.run(90);
    let vitals = zone.sim.client(ada.seat).get::<Vitals>(ada.avatar).unwrap();
    assert_eq!((vitals.health, vitals.spirit, zone.pickups(&ada).len()), (40, 100, 2));
}

#[test]
fn a_boon_lasts_its_time() {
    let mut zone = zone();
    let ada = zone.join("ada");
    zone.spawn(&ada, "wisdom", [0.0; 3]);
    zone.settle();
    zone.jump("2026-03-02T12:00:59Z");
    assert!(zone.shown::<Boons>(&ada).until.contains_key("insight"));
    assert_eq!(zone.give(&ada, "lesson"), [Reward::Experience(15)]);
    zone.run(75);
    assert_eq!(
        (zone.shown::<Boons>(&ada), zone.give(&ada, "lesson")),
        (Boons::default(), vec![Reward::Experience(10)])
    );
}
