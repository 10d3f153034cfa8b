//! A bundle of writes as the JSON that the functions in the database take.

use serde_json::{Map, Value, json};
use worldcast_saves::RecordKey;
use worldcast_saves::internal::{BundleWrite, ZoneWrite};

use super::storable;

/// A part that is empty is left out, which spares the database its statements.
pub(super) fn to_json(bundle: &BundleWrite) -> Value {
    let BundleWrite { players, received, zones, records, letters, scores } = bundle;
    let sections = players.iter().flat_map(|write| {
        let player = &write.player;
        write
            .rows
            .iter()
            .map(move |it| json!({ "player": player, "name": it.section, "version": it.version, "json": it.json }))
    });
    let ledger = players.iter().flat_map(|write| {
        write.ledger.iter().map(|entry| {
            json!({
                "player": write.player, "fence": entry.fence, "number": entry.number,
                "time": entry.time, "amount": entry.amount, "reason": storable(&entry.reason),
            })
        })
    });
    let records = records.iter().map(|record| lock(&record.key, record.holder, record.json.as_deref()));
    let parts: [(_, Vec<Value>); 8] = [
        ("players", players.iter().map(|write| json!({ "name": write.player, "fence": write.fence })).collect()),
        ("sections", sections.collect()),
        ("ledger", ledger.collect()),
        ("received", received.iter().map(|&id| id.into()).collect()),
        ("zones", zones.iter().map(zone).collect()),
        ("records", records.collect()),
        ("letters", letters.iter().map(|letter| json!(letter)).collect()),
        ("scores", scores.iter().map(|score| json!(score)).collect()),
    ];
    parts.into_iter().filter(|part| !part.1.is_empty()).collect()
}

pub(super) fn lock(key: &RecordKey, holder: Option<i64>, json: Option<&str>) -> Value {
    json!({ "zone": key.scope(), "key": key.name(), "holder": holder, "json": json })
}

fn zone(ZoneWrite { zone, fence, entities }: &ZoneWrite) -> Value {
    let written = entities.iter().filter_map(|(id, json)| Some((id.to_string(), json.as_deref()?.into())));
    let deleted: Vec<_> = entities.iter().filter(|entity| entity.1.is_none()).map(|entity| entity.0).collect();
    let mut write = json!({ "name": zone, "fence": fence, "deleted": deleted });
    write["entities"] = written.collect::<Map<_, _>>().into();
    write
}
