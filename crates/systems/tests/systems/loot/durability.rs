//! Loot and the saves: commits in flight, outages, and changes of zone.

use worldcast_systems::saves::{PlayerData, Saves};

use super::*;
use crate::saves::{Database, Outage, SqliteFile};

fn zone() -> Zone {
    Zone::new(json!({
        "scatter": 0, "callbacks": ["banner"], "cooldowns": { "c": { "seconds": 360 } },
        "items": { "sword": { "seconds": 10 } }, "agents": { "credits": { "shrink_after": 5 }, "health": { "health": 1 } },
        "tables": {
            "wage": all(json!([{ "credits": 10 }])), "health": all(json!([{ "agent": "health" }])),
            "prize": all(json!([{ "item": "sword", "open": true }, { "callback": "banner" }])),
        },
        "sources": { "chest": { "interacted": "prize", "action": "give", "price": { "credits": 3 }, "cooldown": "c" } },
    }))
}

/// Credits, items and cooldowns.
fn shown(zone: &mut Zone, member: &Member) -> (u64, usize, usize) {
    let (credits, items) = (zone.shown::<Wallet>(member).credits, zone.shown::<Inventory>(member).items.len());
    (credits, items, zone.shown::<Cooldowns>(member).until.len())
}

fn banners(zone: &Zone) -> usize {
    zone.events.iter().filter(|event| matches!(event, LootEvent::Callback { .. })).count()
}

#[test]
fn a_reward_its_price_its_cooldown_and_its_reply_all_wait_for_one_commit() {
    let mut zone = zone();
    let (ada, chest) = (zone.join("ada"), zone.chest("chest", None));
    zone.settle();
    assert_eq!(zone.ask(&ada, Interact {}.on(chest)), Some(Refusal::CannotAfford));
    zone.give(&ada, "wage");
    zone.settle();
    zone.holds = true;
    zone.send(&ada, Interact {}.on(chest));
    zone.run(90);
    assert_eq!((shown(&mut zone, &ada), zone.replies(&ada), banners(&zone)), ((10, 0, 0), vec![], 0));
    zone.holds = false;
    zone.settle();
    assert_eq!((shown(&mut zone, &ada), zone.replies(&ada), banners(&zone)), ((7, 1, 1), vec![None], 1));
    assert_eq!(ada.save.revision(), 3, "the wage, the chest, and the spending of its callback");
}

#[test]
fn a_script_s_data_is_part_of_the_reward_s_transaction() {
    let mut zone = zone();
    let ada = zone.join("ada");
    let claim =
        |zone: &mut Zone, day: u32| zone.award(&ada, Award::give("wage").cooldown("c").data("day", day.into())).is_ok();
    assert_eq!([1, 2].map(|day| claim(&mut zone, day)), [true, false]);
    zone.settle();
    assert_eq!((ada.save.get::<PlayerData>().unwrap().get("day"), ada.save.revision()), (Some(&json!(1)), 1));
}

#[test]
fn a_commit_in_flight_lands_once_in_the_zone_that_its_player_has_gone_to() {
    let mut first = zone();
    let second = &mut first.neighbour();
    let ada = first.join("ada");
    (first.holds, second.holds) = (true, true);
    first.give(&ada, "prize");
    first.award(&ada, Award::spawn("prize", Vec3::ZERO).cooldown("c")).unwrap();
    let ada = second.enter(first.leave(ada));
    second.settle();
    assert_eq!(shown(second, &ada), (0, 0, 0));
    second.holds = false;
    second.settle();
    first.settle();
    assert_eq!((shown(second, &ada), banners(second), banners(&first)), ((0, 2, 1), 2, 0));
    assert_eq!(first.sim.server().entity_count(), 0);
}

#[test]
fn a_paid_drop_lands_after_its_commit_and_is_had_once_after_a_crash() {
    for picks_it_up in [false, true] {
        let mut zone = zone();
        let [ada, bo] = ["ada", "bo"].map(|name| zone.join(name));
        zone.holds = true;
        zone.award(&ada, Award::spawn("prize", Vec3::ZERO).cooldown("c")).unwrap();
        zone.settle();
        assert_eq!(zone.pickups(&ada), []);
        zone.holds = false;
        zone.settle();
        assert_eq!(zone.pickups(&bo), []);
        let sword = zone.pickups(&ada)[0].0;
        assert_eq!(picks_it_up.then(|| zone.ask(&ada, Interact {}.on(sword))).flatten(), None);
        for _ in 0..2 {
            let mut restarted = zone.neighbour();
            let ada = restarted.join("ada");
            restarted.settle();
            assert_eq!(shown(&mut restarted, &ada), (0, 1, 1));
        }
    }
}

#[test]
fn a_paid_item_that_lies_too_long_is_given_but_an_orb_is_not() {
    let mut zone = zone();
    let ada = zone.join("ada");
    zone.give(&ada, "wage");
    for table in ["prize", "wage"] {
        zone.award(&ada, Award::spawn(table, Vec3::X * 50.0).price(CREDITS, 1)).unwrap();
    }
    zone.run(11 * 30);
    let save = zone.leave(ada);
    assert_eq!(save.get::<Inventory>().unwrap().items.len(), 1);
    let ada = zone.enter(save);
    zone.settle();
    assert_eq!(shown(&mut zone, &ada), (8, 1, 0));
}

#[test]
fn while_the_disk_is_full_drops_stay_and_gifts_wait() {
    let mut zone = zone();
    let ada = zone.join("ada");
    *zone.outage.lock().unwrap() = Outage::Full;
    zone.spawn(&ada, "prize", [0.0; 3]);
    zone.run(1);
    zone.give(&ada, "wage");
    ["wage", "health"].into_iter().for_each(|table| zone.spawn(&ada, table, [0.0; 3]));
    zone.settle();
    let [(sword, _), _] = zone.pickups(&ada)[..] else { panic!("only the health orb should have gone") };
    assert_eq!(
        (zone.ask(&ada, Interact {}.on(sword)), shown(&mut zone, &ada)),
        (Some(Refusal::Unavailable), (0, 0, 0))
    );
    *zone.outage.lock().unwrap() = Outage::None;
    zone.run(1);
    assert_eq!((zone.ask(&ada, Interact {}.on(sword)), shown(&mut zone, &ada)), (None, (20, 1, 0)));
}

#[test]
fn paid_drops_past_their_limit_are_given() {
    let mut zone = zone();
    let ada = zone.join("ada");
    (0..30).for_each(|_| _ = zone.give(&ada, "wage"));
    (0..MAX_PAID_DROPS + 2)
        .for_each(|_| _ = zone.award(&ada, Award::spawn("prize", Vec3::ZERO).price(CREDITS, 1)).unwrap());
    zone.settle();
    assert_eq!((zone.sim.server().iter::<Pickup>().count(), shown(&mut zone, &ada).1), (MAX_PAID_DROPS, 2));
}

#[test]
fn what_is_saved_or_lying_outlives_the_data_that_it_came_from() {
    let mut zone = zone();
    let ada = zone.join("ada");
    zone.give(&ada, "prize");
    ["prize", "health"].into_iter().for_each(|table| zone.spawn(&ada, table, [0.0; 3]));
    zone.loot.set_catalog(zone.sim.server(), catalog(json!({ "slots": 7, "health": 50 })).unwrap()).unwrap();
    zone.settle();
    assert_eq!((zone.shown::<Profile>(&ada).slots, shown(&mut zone, &ada).1), (7, 1));
    assert_eq!(
        zone.sim.server().get::<Vitals>(ada.avatar).map(|vitals| (vitals.health, vitals.max_health)),
        Some((50, 50))
    );
    let sword = zone.pickups(&ada)[0].0;
    assert_eq!(
        [zone.ask(&ada, Interact {}.on(sword)), zone.ask(&ada, SellItem { item: 1 })],
        [Some(Refusal::Gone), None]
    );
}

#[test]
fn a_callback_runs_again_after_a_crash_only_if_its_effect_was_lost() {
    for is_stored in [false, true] {
        let (mut zone, file) = (zone(), SqliteFile::default());
        zone.saves = Saves::manual(file.connect());
        let ada = zone.join("ada");
        zone.give(&ada, "prize");
        zone.run(1);
        assert_eq!(banners(&zone), 1);
        zone.give(&ada, "wage");
        zone.run(is_stored.into());
        let mut restarted = zone.neighbour();
        restarted.saves = Saves::manual(file.connect());
        let ada = restarted.join("ada");
        restarted.settle();
        assert_eq!((banners(&restarted), shown(&mut restarted, &ada).0), if is_stored { (0, 10) } else { (1, 0) });
    }
}
