//! One zone's state, and the measuring that lasts while a page looks at it.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::json;
use worldcast::{ClientId, Up};
use worldcast_net::now;
use worldcast_net::web::{Request, Response};

use crate::limits::ATTENTION;
use crate::query::{self, Answer};
use crate::{Inspected, clients, entities};

/// When a page last asked about each timed zone, and about each metered client.
#[derive(Default)]
pub(crate) struct Attention(HashMap<(String, Option<ClientId>), Duration>);

impl Attention {
    /// Returns whether it is new.
    fn pay(&mut self, zone: &str, client: Option<ClientId>) -> bool {
        self.0.insert((zone.into(), client), now()).is_none()
    }

    /// Stops measuring what no page looks at.
    pub fn lapse(&mut self, world: &mut dyn Inspected) {
        for ((zone, client), _) in self.0.extract_if(|_, asked| *asked + ATTENTION < now()) {
            match (world.server_mut(&zone), client) {
                // It fails only for a client that has gone.
                (Some(server), Some(client)) => _ = server.meter(client, false),
                (Some(server), None) => server.time_stages(None),
                (None, _) => {}
            }
        }
    }
}

/// The zone that a request names, or else the first.
pub(crate) fn named(request: &Request, world: &dyn Inspected) -> Answer<String> {
    let wanted = request.query("zone");
    let mut zones = world.servers().into_iter().map(|zone| zone.0);
    let zone = zones.find(|zone| wanted.as_ref().is_none_or(|wanted| wanted == zone));
    zone.ok_or_else(|| Response::text(404, &format!("no zone `{}` is running", wanted.unwrap_or_default())))
}

pub(crate) fn state(request: &Request, world: &mut dyn Inspected, zone: &str, attention: &mut Attention) -> Answer {
    let (client, entity) = (query::client(request)?, query::entity(request)?);
    let server = world.server_mut(zone).ok_or_else(|| Response::text(404, "the zone has closed"))?;
    let client = client.filter(|&client| server.hello(client).is_some());
    attention.pay(zone, None);
    if server.stage_times().is_none() {
        server.time_stages(Some(now));
    }
    if let Some(client) = client.filter(|_| attention.pay(zone, client)) {
        _ = server.meter(client, true);
    }
    let stages = server.stage_times().unwrap_or_default().iter();
    let mut state = json!({
        "zone": zone,
        "tick": server.last_tick(),
        "rate": server.tick_rate(),
        "up": if server.up() == Up::Z { "z" } else { "y" },
        "stages": stages.map(|(name, time)| json!([name, time.as_secs_f64() * 1e3])).collect::<Vec<_>>(),
        "client": client.and_then(|client| clients::details(server, client)),
    });
    let view = clients::view(server, client);
    state["entities"] = entities::list(server, &view, &query::search(request));
    if let Some(entity) = entity.filter(|&entity| server.contains(entity)) {
        let why = client.and_then(|client| server.explain(client, entity).ok());
        state["entity"] = entities::fields(server, entity);
        state["entity"]["owner"] = server.owner(entity).map(|owner| owner.to_string()).into();
        state["entity"]["why"] = why.map(|why| why.to_string()).into();
    }
    let server = world.servers().into_iter().find(|other| other.0 == zone).map(|found| found.1);
    state["clients"] = server.map(|server| clients::list(world, zone, server, client)).into();
    Ok(state)
}
