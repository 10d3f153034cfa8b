//! What a zone's clients see and cost.

use serde_json::{Value, json};
use worldcast::{ClientId, Entity, Presence, Server};

use crate::Inspected;
use crate::limits::MAX_CLIENTS;

/// A line for each client.
pub(crate) fn list(world: &dyn Inspected, zone: &str, server: &Server, chosen: Option<ClientId>) -> Value {
    let listed = server.clients().enumerate().filter(|&(at, client)| at < MAX_CLIENTS || Some(client) == chosen);
    let lines = listed.filter_map(|(_, client)| {
        let (name, connection) = world.identify(zone, client)?;
        let bytes = server.stats(client).ok()?.bytes;
        Some(json!({ "id": client.to_string(), "name": name, "connected": connection.is_some(), "bytes": bytes }))
    });
    lines.collect()
}

/// One client's viewpoints, figures and metered bytes.
pub(crate) fn details(server: &Server, client: ClientId) -> Option<Value> {
    let (stats, schema) = (server.stats(client).ok()?, server.schema());
    let fields = schema.components().iter().flat_map(|component| {
        let bytes = component.field_ids().map(|field| (schema[field].name(), stats.field_bytes(field)));
        bytes.filter(|field| field.1 > 0.0).map(|(name, bytes)| json!([component.name(), name, bytes]))
    });
    let calls = stats.call_bytes(schema.calls()).filter(|call| call.1 > 0.0);
    let viewpoints = server.viewpoints(client).map(|(at, radius)| json!({ "at": at.to_array(), "radius": radius }));
    Some(json!({
        "id": client.to_string(),
        "viewpoints": viewpoints.collect::<Vec<_>>(),
        "round_trip_ms": stats.round_trip.map(|time| time.as_secs_f64() * 1e3),
        "loss": stats.loss,
        "budget": stats.budget,
        "entities": stats.entities,
        "queued_calls": stats.queued_calls,
        "fields": fields.collect::<Vec<_>>(),
        "calls": calls.map(|(call, bytes)| json!([call.name(), bytes])).collect::<Vec<_>>(),
    }))
}

/// Every entity with a word for its place in a client's view, those that the client has first.
pub(crate) fn view(server: &mut Server, client: Option<ClientId>) -> Vec<(Entity, &'static str)> {
    let mut entities: Vec<_> = server.entities().map(|entity| (entity, "")).collect();
    for (entity, word) in &mut entities {
        let Some(explanation) = client.and_then(|client| server.explain(client, *entity).ok()) else { break };
        *word = match explanation.presence {
            Presence::Relevant | Presence::RequiredBy(_) | Presence::NamedByCall if explanation.held => "held",
            Presence::Relevant | Presence::RequiredBy(_) | Presence::NamedByCall | Presence::NextTick => "entering",
            Presence::Lingering(_) | Presence::Kept | Presence::Leaving(_) => "fading",
            _ => "absent",
        };
    }
    entities.sort_unstable_by_key(|&(entity, word)| (word == "absent", entity.index()));
    entities
}
