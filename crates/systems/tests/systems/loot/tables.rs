//! The distributions of rolls, by seeded statistical tests.

use worldcast::sim::Rng;

use super::*;

const ROLLS: usize = 20_000;

fn rolls(data: Value, level: Option<u32>) -> Vec<Vec<Reward>> {
    let (catalog, mut rng) = (catalog(data).unwrap(), Rng::new(11));
    (0..ROLLS).map(|_| catalog.roll("top", level, &mut rng).unwrap()).collect()
}

/// Checks how often each number from 0 comes up.
#[track_caller]
fn assert_numbers(numbers: impl IntoIterator<Item = usize>, chances: &[f64]) {
    let mut counts = vec![0; chances.len()];
    numbers.into_iter().for_each(|number| counts[number] += 1);
    assert_distributed(&counts, chances);
}

/// The credits of each roll.
fn totals(tables: Value, level: Option<u32>) -> impl Iterator<Item = usize> {
    let rolls = rolls(json!({ "tables": tables }), level).into_iter();
    rolls.map(|rewards| rewards.iter().map(Reward::amount).sum::<u32>() as usize)
}

#[test]
#[should_panic(expected = "do not fit")]
fn the_test_notices_a_chance_that_is_off_by_two_points() {
    assert_numbers(totals(json!({ "top": { "no_drop": 0.32, "entries": [{ "credits": 1 }] } }), None), &[0.3, 0.7]);
}

#[test]
fn nested_weights_and_no_drop_chances_multiply() {
    let tables = json!({
        "top": { "no_drop": 0.2, "entries": [
            { "credits": 1, "weight": 1.5 }, { "credits": 9, "weight": 0 }, { "table": "inner", "weight": 4.5 },
        ] },
        "inner": { "no_drop": 0.5, "entries": [{ "credits": 2, "weight": 9 }, { "credits": 3 }] },
    });
    assert_numbers(totals(tables, None), &[0.2 + 0.6 * 0.5, 0.2, 0.3 * 0.9, 0.3 * 0.1]);
}

#[test]
fn picks_and_amounts_are_even_over_their_ranges() {
    assert_numbers(totals(json!({ "top": { "picks": [0, 3], "entries": [{ "credits": 1 }] } }), None), &[0.25; 4]);
    assert_numbers(totals(json!({ "top": { "entries": [{ "credits": [0, 4] }] } }), None), &[0.2; 5]);
}

#[test]
fn until_success_draws_again_without_the_entries_that_failed() {
    let tables = json!({
        "top": { "pick": "until_success", "entries": [
            { "table": "flaky", "weight": 6 }, { "credits": 1, "weight": 3 }, { "credits": 2 },
            { "credits": 9, "weight": 50, "level": [20, 60] },
        ] },
        "flaky": { "no_drop": 0.5, "entries": [{ "credits": 3 }] },
    });
    assert_numbers(totals(tables, Some(19)).map(|total| total - 1), &[0.3 + 0.3 * 0.75, 0.1 + 0.3 * 0.25, 0.3]);
}

#[test]
fn all_takes_every_entry_independently() {
    let half = |credits: u32| json!({ "no_drop": 0.5, "entries": [{ "credits": credits }] });
    let top = all(json!([{ "table": "one" }, { "table": "two", "weight": 99 }, { "credits": 9, "weight": 0 }]));
    assert_numbers(totals(json!({ "top": top, "one": half(1), "two": half(2) }), None), &[0.25; 4]);
}

#[test]
fn items_roll_a_rarity_and_different_affixes_by_weight() {
    let data = json!({
        "rarities": { "a": { "weight": 6 }, "b": { "weight": 3, "affixes": 1 }, "c": { "affixes": [2, 5] } },
        "affixes": { "keen": { "weight": 3, "value": [1, 4] }, "swift": {}, "unlisted": {} },
        "items": { "sword": { "affixes": ["keen", "swift"], "tier": [1, 2] }, "relic": { "rarities": { "c": 1 } } },
        "tables": { "top": all(json!([{ "item": "sword" }, { "item": "relic" }])) },
    });
    let swords = rolls(data, None).into_iter().map(|rewards| match &rewards[..] {
        [Reward::Item(sword), Reward::Item(relic)] if relic.rarity == "c" && relic.affixes.is_empty() => sword.clone(),
        other => panic!("{other:?}"),
    });
    let swords: Vec<_> = swords.collect();
    assert!(swords.iter().all(|sword| ["a", "b", "c"][sword.affixes.len()] == sword.rarity));
    assert_numbers(swords.iter().map(|sword| sword.affixes.len()), &[0.6, 0.3, 0.1]);
    let single = swords.iter().filter(|sword| sword.rarity == "b");
    assert_numbers(single.map(|sword| sword.affixes.contains_key("swift").into()), &[0.75, 0.25]);
    assert_numbers(swords.iter().filter_map(|sword| Some(*sword.affixes.get("keen")? as usize - 1)), &[0.25; 4]);
    assert_numbers(swords.iter().map(|sword| sword.tier as usize - 1), &[0.5; 2]);
}

#[test]
fn a_seed_decides_a_roll() {
    let catalog = catalog(json!({ "tables": { "top": { "entries": [{ "credits": [1, 1_000_000] }] } } })).unwrap();
    let [first, again, other] = [1, 1, 2].map(|seed| catalog.roll("top", None, &mut Rng::new(seed)).unwrap());
    assert!(first == again && first != other);
}
