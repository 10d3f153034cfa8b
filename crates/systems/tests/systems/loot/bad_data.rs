//! Data that is refused, each with the way to its fault.

use super::*;

#[track_caller]
fn assert_fault(data: Value, start: &str) {
    let fault = catalog(data).unwrap_err().to_string();
    assert!(fault.starts_with(start), "{fault}");
}

fn with_entry(entry: Value) -> Value {
    json!({ "items": { "sword": {} }, "tables": { "top": { "entries": [{ "credits": 1, "weight": 0 }, entry] } } })
}

#[test]
fn a_table_that_contains_itself_is_refused() {
    assert_fault(with_entry(json!({ "table": "top" })), "tables.top.entries[2].table: the table `top` contains itself");
    let via = |inner: &str| json!({ "entries": [{ "table": inner }] });
    let ring = json!({ "tables": { "a": via("b"), "b": via("c"), "c": via("b") } });
    assert_fault(ring, "tables.c.entries[1].table: the table `b` contains itself: b > c > b");
}

#[test]
fn weights_that_are_negative_or_all_zero_are_refused() {
    assert_fault(with_entry(json!({ "credits": 1, "weight": -1 })), "tables.top.entries[2].weight: must be from 0");
    assert_fault(with_entry(json!({ "credits": 1, "weight": 0 })), "tables.top.entries: needs an entry whose weight");
    assert_fault(json!({ "rarities": { "rare": { "weight": 0 } } }), "rarities: needs an entry whose weight");
    assert_fault(json!({ "affixes": { "keen": { "weight": -0.5 } } }), "affixes.keen.weight: must be from 0");
    let own = json!({ "rarities": { "rare": {} }, "items": { "axe": { "rarities": { "rare": -2 } } } });
    assert_fault(own, "items.axe.rarities.rare: must be from 0");
}

#[test]
fn unknown_names_are_refused() {
    assert_fault(
        with_entry(json!({ "item": "Swrod" })),
        "tables.top.entries[2].item: there is no item `Swrod`: did you mean `sword`?",
    );
    for key in ["table", "agent", "callback", "title", "vendor", "currency"] {
        assert_fault(with_entry(json!({ key: "x" })), &format!("tables.top.entries[2].{key}: there is no {key} `x`"));
    }
    for (group, key) in
        [("items", "currency"), ("items", "callback"), ("agents", "currency"), ("agents", "boon"), ("sources", "elite")]
    {
        assert_fault(json!({ group: { "a": { key: "x" } } }), &format!("{group}.a.{key}: there is no"));
    }
    assert_fault(json!({ "items": { "axe": { "affixes": ["x"] } } }), "items.axe.affixes[1]: there is no affix");
    assert_fault(json!({ "tables": { "a": { "cooldown": "x", "entries": [] } } }), "tables.a.cooldown: there is no");
}

#[test]
fn unknown_time_zones_days_and_times_are_refused() {
    let reset = |day: &str, at: &str, zone: &str| json!({ "cooldowns": { "c": { "reset": { "day": day, "at": at, "time_zone": zone } } } });
    let misspelt = "cooldowns.c.reset.time_zone: there is no time zone `Europe/Pariss`: did you mean `Europe/Paris`?";
    assert_fault(reset("monday", "06:00", "Europe/Pariss"), misspelt);
    let abbreviated = "cooldowns.c.reset.time_zone: there is no time zone `CEST`: write `UTC`, or an IANA name";
    assert_fault(reset("monday", "06:00", "CEST"), abbreviated);
    assert_fault(reset("monday", "06:00", "Etc/Unknown"), "cooldowns.c.reset.time_zone");
    assert_fault(reset("mondey", "06:00", "UTC"), "cooldowns.c.reset.day: there is no day of the week");
    assert_fault(reset("monday", "24:00", "UTC"), "cooldowns.c.reset.at: `24:00` is no time of day");
    catalog(reset("Tue", "6:00", "europe/paris")).unwrap();
}

#[test]
fn an_entry_holds_exactly_one_thing() {
    assert_fault(with_entry(json!({})), "tables.top.entries[2]: an entry needs one of table, item");
    assert_fault(with_entry(json!({ "item": "sword", "credits": 1 })), "tables.top.entries[2]: it has both");
    assert_fault(with_entry(json!({ "credits": 1, "amount": 2 })), "tables.top.entries[2].amount: `credits` takes no");
}

#[test]
fn unknown_fields_and_bad_ranges_do_not_read() {
    for entry in
        [json!({ "wieght": 1 }), json!({ "credits": [5, 1] }), json!({ "credits": -1 }), json!({ "credits": 1.5 })]
    {
        assert!(serde_json::from_value::<LootData>(with_entry(entry)).is_err());
    }
}

#[test]
fn a_roll_that_could_run_away_is_refused() {
    let chain = |length: usize, picks: u32| {
        let entry = |at: usize| {
            if at + 1 < length { json!({ "table": format!("t{}", at + 1) }) } else { json!({ "credits": 1 }) }
        };
        let tables = (0..length).map(|at| (format!("t{at}"), json!({ "picks": picks, "entries": [entry(at)] })));
        catalog(json!({ "tables": tables.collect::<Value>() }))
    };
    chain(MAX_TABLE_NESTING, 1).unwrap();
    for length in [MAX_TABLE_NESTING + 1, 5000] {
        assert!(chain(length, 1).unwrap_err().problem().starts_with("tables nest at most"));
    }
    assert!(chain(30, 2).unwrap_err().problem().starts_with("one roll could take"));
    assert_fault(with_entry(json!({ "item": "sword", "amount": u32::MAX })), "tables.top: one roll could take");
}
