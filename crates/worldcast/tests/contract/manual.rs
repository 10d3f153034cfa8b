//! The manual's figures are the code's.

use std::collections::BTreeMap;

macro_rules! constants {
    ($($name:ident)*) => {
        BTreeMap::from([$((stringify!($name), u64::try_from(worldcast::limits::$name).unwrap())),*])
    };
}

/// Reads a row such as ``| `MAX_CALL_BYTES` | 256 KiB | … |``.
fn limit(row: &str) -> Option<(&str, u64)> {
    let (name, rest) = row.strip_prefix("| `")?.split_once("` | ")?;
    let mut words = rest.split(' ');
    let number: u64 = words.next()?.replace(',', "").parse().ok()?;
    let shift = ["|", "KiB", "MiB"].iter().position(|&unit| words.clone().next() == Some(unit))?;
    name.starts_with('M').then_some((name, number << (10 * shift)))
}

#[test]
fn the_page_of_limits_agrees_with_the_constants() {
    let constants = constants!(
        MAX_TYPES MAX_FIELDS MAX_VARIANTS MAX_NESTING MAX_NAME_BYTES MAX_COMPONENT_NUMBERS MAX_SCHEMA_NUMBERS
        MAX_AUDIENCES MAX_INT MAX_ENTITIES MAX_LAYOUTS MAX_DEPTH MAX_VALUE_BYTES MAX_CALL_BYTES MAX_INTERNED_BYTES
        MAX_INTERNED MAX_UNIT_BYTES MAX_CLIENTS MAX_VIEWPOINTS MAX_TOKEN_BYTES MAX_QUEUED_CALLS MAX_QUEUED_CALL_BYTES
        MAX_EVENTS MAX_UNPOLLED_PACKETS MAX_TORN_OFF MAX_IN_FLIGHT MAX_PACKET_BYTES MIN_PACKET_BYTES
    );
    let page = include_str!("../../../../docs/limits.md");
    assert_eq!(page.lines().filter_map(limit).collect::<BTreeMap<_, _>>(), constants);
}
