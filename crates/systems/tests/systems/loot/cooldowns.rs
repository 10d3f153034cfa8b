//! Cooldowns, by time, by source and by the calendar.

use super::*;

fn zone(cooldown: Value) -> (Zone, Member) {
    let mut zone = Zone::new(json!({
        "cooldowns": { "c": cooldown },
        "tables": {
            "rare": { "cooldown": "c", "entries": [{ "credits": 1 }] },
            "top": { "picks": 3, "entries": [{ "table": "rare" }] },
            "dud": { "cooldown": "c", "no_drop": 1, "entries": [{ "credits": 1 }] },
            "plain": all(json!([{ "credits": 1 }])),
        },
        "sources": {
            "dragon": { "killed": "rare" }, "giant": { "killed": "rare" },
            "chest": { "interacted": "plain", "cooldown": "c" },
        },
    }));
    let ada = zone.join("ada");
    (zone, ada)
}

/// Checks, at each time, how many of three tries drop.
#[track_caller]
fn assert_drops(cooldown: Value, times: &[(&str, usize)]) {
    let (mut zone, ada) = zone(cooldown);
    for &(time, drops) in times {
        zone.jump(time);
        assert_eq!(zone.give(&ada, "top").len(), drops, "at {time}");
    }
}

fn daily(at: &str, zone: &str) -> Value {
    json!({ "reset": { "at": at, "time_zone": zone } })
}

#[test]
fn a_cooldown_runs_from_the_last_drop_whatever_the_clock_does() {
    let times =
        [("2026-03-02T12:00Z", 1), ("2026-03-02T12:05:59Z", 0), ("2026-03-01T12:00Z", 0), ("2026-03-02T12:06Z", 1)];
    assert_drops(json!({ "seconds": 360 }), &times);
}

#[test]
fn a_table_that_drops_nothing_starts_no_cooldown_and_each_player_has_its_own() {
    let (mut zone, ada) = zone(json!({ "seconds": 360 }));
    let bo = zone.join("bo");
    let tries = [(&ada, "dud"), (&ada, "rare"), (&ada, "rare"), (&bo, "rare")];
    assert_eq!(tries.map(|(member, table)| zone.give(member, table).len()), [0, 1, 0, 1]);
}

#[test]
fn a_cooldown_can_be_tied_to_its_source_and_outlasts_a_login() {
    let (mut zone, ada) = zone(json!({ "seconds": 360, "per_source": true }));
    let kill = |zone: &mut Zone, member: &Member, source| {
        zone.loot.killed(zone.sim.server(), member.client, source, Rank::Normal, Vec3::ZERO).unwrap().len()
    };
    assert_eq!(["dragon", "dragon", "giant"].map(|source| kill(&mut zone, &ada, source)), [1, 0, 1]);
    let chests = ["north", "north", "south"].map(|label| zone.chest("chest", Some(label)));
    zone.settle();
    assert_eq!(chests.map(|chest| zone.ask(&ada, Interact {}.on(chest))), [None, Some(Refusal::CoolingDown), None]);
    let mut next = zone.neighbour();
    let ada = next.join("ada");
    assert_eq!(kill(&mut next, &ada, "giant"), 0);
    next.settle();
    assert_eq!(next.shown::<Cooldowns>(&ada).until["c/dragon"], 1_772_452_800 + 360);
}

#[test]
fn a_daily_rollover_keeps_to_the_wall_clock_across_daylight_saving() {
    // New York's clocks go forward on 8 March 2026, and back on 1 November.
    let spring = [("2026-03-07T11:00Z", 1), ("2026-03-08T09:59:59Z", 0), ("2026-03-08T10:00Z", 1)];
    let autumn = [("2026-10-31T10:00Z", 1), ("2026-11-01T10:59:59Z", 0), ("2026-11-01T11:00Z", 1)];
    assert_drops(daily("06:00", "America/New_York"), &[spring, autumn].concat());
}

#[test]
fn a_rollover_in_a_skipped_or_a_repeated_hour_comes_once() {
    let skipped =
        [("2026-03-07T12:00Z", 1), ("2026-03-08T07:29:59Z", 0), ("2026-03-08T07:30Z", 1), ("2026-03-09T06:29Z", 0)];
    assert_drops(daily("02:30", "America/New_York"), &skipped);
    let repeated =
        [("2026-10-31T12:00Z", 1), ("2026-11-01T05:30Z", 1), ("2026-11-01T06:30Z", 0), ("2026-11-02T06:30Z", 1)];
    assert_drops(daily("01:30", "America/New_York"), &repeated);
}

#[test]
fn a_weekly_rollover_comes_on_its_day_in_its_zone() {
    let weekly = json!({ "reset": { "day": "tuesday", "at": "08:00", "time_zone": "Asia/Tokyo" } });
    let times =
        [("2026-03-02T22:59:59Z", 1), ("2026-03-02T23:00Z", 1), ("2026-03-09T22:59:59Z", 0), ("2026-06-01T00:00Z", 1)];
    assert_drops(weekly, &times);
}

#[test]
fn no_wall_clock_is_too_early_or_too_late() {
    assert_drops(daily("00:00", "Pacific/Kiritimati"), &[("1900-01-01T00:00Z", 1), ("9999-01-01T00:00Z", 1)]);
}

#[test]
fn a_table_drops_behind_its_own_cooldown() {
    let (mut zone, ada) = zone(json!({ "seconds": 360 }));
    let tries = [(); 2].map(|()| zone.award(&ada, Award::give("top").cooldown("c")));
    assert_eq!(tries, [Ok(vec![Reward::Credits(1)]), Err(Refusal::CoolingDown.into())]);
}
