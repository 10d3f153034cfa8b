//! `roll`, and what `check` says of bad loot and missions.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::process::run;

const SCRIPT: &str = r#"local loot, missions = require("@worldcast/loot"), require("@worldcast/missions")
loot.define({
	items = { sword = {} },
	cooldowns = {
		daily = { reset = { at = "06:00", time_zone = "Europe/Oslo" } },
	},
	tables = {
		gear = { entries = { { item = "sword", weight = 2 } } },
		chest = {
			no_drop = 0.2,
			entries = {
				{ credits = { 1, 9 }, weight = 3 },
				{ table = "gear", level = { 5, 9 } },
			},
		},
	},
})
missions.define({
	missions = {
		hunt = { objectives = { { deed = "kill" } }, rewards = { "chest" } },
	},
})
"#;

fn world(name: &str, script: &str) -> String {
    let folder = format!("{}/roll-{name}-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    fs::create_dir_all(format!("{folder}/zones")).unwrap();
    fs::write(format!("{folder}/world.toml"), "[zones.a]").unwrap();
    fs::write(format!("{folder}/zones/a.luau"), script).unwrap();
    folder
}

fn roll(args: &[&str]) -> Value {
    serde_json::from_str(&run(&[&["roll", "--table", "chest", "--count", "20000", "--json"], args].concat()).stdout)
        .unwrap()
}

#[test]
fn roll_prints_a_table_s_distribution() {
    let world = world("sound", SCRIPT);
    let rolled = roll(&[&world]);
    let [sword, credits] = &rolled["drops"].as_array().unwrap()[..] else { panic!("{rolled}") };
    assert_eq!([&sword["name"], &credits["kind"]], ["sword", "credits"]);
    let number = |value: &Value| value.as_f64().unwrap();
    let (empty, mean) = (number(&rolled["empty"]) / 20_000.0, number(&credits["amount"]) / number(&credits["count"]));
    for (got, expected) in
        [(number(&sword["chance"]), 0.2), (number(&credits["chance"]), 0.6), (empty, 0.2), (mean / 10.0, 0.5)]
    {
        assert!((got - expected).abs() < 0.015, "{rolled}");
    }
    assert!(roll(&[&world]) == rolled && roll(&[&world, "--seed", "1"])["drops"] != rolled["drops"]);
    assert_eq!(roll(&[&world, "--level", "4"])["drops"].as_array().unwrap().len(), 1);
    assert!(
        run(&["roll", &world, "--table", "gear", "--count", "7"])
            .stdout
            .contains("100.000%           7         1.00  item sword")
    );
    run(&["roll", &world, "--table", "chset"]).is(1, "did you mean `chest`?");
    run(&["roll", &world, "--table", "chest", "--zone", "b"]).is(1, "there is no zone `b`");
    run(&["roll", &world, "--table", "chest", "--count", "0"]).is(2, "--count");
}

#[test]
fn the_demo_s_chest_has_all_twelve_kinds() {
    let rolled = roll(&[]);
    let kinds: BTreeSet<_> = rolled["drops"].as_array().unwrap().iter().map(|drop| drop["kind"].as_str()).collect();
    assert_eq!(kinds.len(), 12, "{kinds:?}");
}

#[test]
fn check_gives_the_file_and_line_of_bad_data() {
    for (right, wrong, line, problem) in [
        (r#"table = "gear""#, r#"table = "chest""#, 13, "the table `chest` contains itself"),
        ("weight = 3", "weight = -3", 12, "weight: must be from 0"),
        ("weight = 3", "weight = 0/0", 12, "weight"),
        ("weight = 2", "weight = 0", 8, "needs an entry whose weight is above 0"),
        (r#"item = "sword""#, r#"item = "swrod""#, 8, "there is no item `swrod`"),
        ("weight = 3", "wieght = 3", 12, "did you mean `weight`?"),
        ("{ 1, 9 }", "{ 9, 1 }", 12, "9 is above 1"),
        ("Europe/Oslo", "Europe/Olso", 5, "there is no time zone `Europe/Olso`"),
        (r#"{ "chest" }"#, r#"{ "crate" }"#, 20, "there is no table `crate`"),
    ] {
        let ending = run(&["check", &world("faulty", &SCRIPT.replace(right, wrong))]);
        let names_it = ending.stdout.contains(&format!("zones/a.luau:{line}: ")) && ending.stdout.contains(problem);
        assert!(ending.code == Some(1) && names_it, "{wrong}: {ending:?}");
    }
}
