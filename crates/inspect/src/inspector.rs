//! The routes under `/inspect`.

use std::collections::HashMap;
use std::fmt;
use std::io::{Read, Seek};
use std::time::Duration;

use serde_json::{Value, json};
use worldcast::sim::Conditions;
use worldcast::{Connection, RecordingError};
use worldcast_net::web::{Files, Request, Response};
use worldcast_net::{Listener, now};

use crate::access::Access;
use crate::limits::MAX_DELAY_MS;
use crate::query::{self, Answer};
use crate::replay::Replay;
use crate::zone::{self, Attention};
use crate::zones::{Local, Zones};
use crate::{Heat, Inspected, WeakToken, ground, page};

/// The version of the JSON under `/inspect/api`. It may gain keys, words and the last elements of rows. Any other change
/// needs routes of its own.
const VERSION: u32 = 1;

/// Serves the page at `/inspect`, and what it asks for.
///
/// Give [`route`](Self::route) the listener's requests, and call [`ticked`](Self::ticked) after each tick. Nothing is
/// measured while no page is open.
pub struct Inspector {
    access: Access,
    files: Files,
    attention: Attention,
    impairments: HashMap<Connection, Impairment>,
    heat: Vec<Heat>,
    replay: Option<Replay>,
    sending: Duration,
}

/// What is added to a connection: milliseconds of round trip, and the share of datagrams lost each way.
#[derive(Clone, Copy, Default)]
struct Impairment {
    delay_ms: f64,
    loss: f64,
}

impl Default for Inspector {
    fn default() -> Self {
        let (access, attention, impairments, heat, replay, sending) = Default::default();
        Self { access, files: page::files(), attention, impairments, heat, replay, sending }
    }
}

impl Inspector {
    /// One that is open to this machine only.
    pub fn new() -> Self {
        Self::default()
    }

    /// One that is open to whoever has this admin token, and to nobody else, this machine included.
    pub fn with_token(token: &str) -> Result<Self, WeakToken> {
        Ok(Self { access: Access::by_token(token)?, ..Self::default() })
    }

    /// Offers a recording beside the zones, paused at its start, in place of any other.
    pub fn play(&mut self, recording: impl Read + Seek + Send + 'static) -> Result<(), RecordingError> {
        self.replay = Some(Replay::open(Box::new(recording))?);
        Ok(())
    }

    /// Replaces the heat maps that are drawn for a zone that has none of its own, as a single server has not.
    pub fn show_heat(&mut self, maps: impl IntoIterator<Item = Heat>) {
        self.heat = maps.into_iter().collect();
    }

    /// Answers a request, unless its path is not under `/inspect`.
    pub fn route(&mut self, request: &Request, world: &mut impl Inspected) -> Option<Response> {
        self.route_to(request, &mut Local(world))
    }

    /// Applies the page's sliders to the listener, plays the recording on, and stops measuring what no page looks at.
    pub fn ticked(&mut self, listener: &mut Listener, world: &mut impl Inspected) {
        let sending = listener.sending_time();
        self.tend(&mut Local(world), sending, |connection, conditions| listener.impair(connection, conditions));
    }

    pub(crate) fn route_to(&mut self, request: &Request, zones: &mut impl Zones) -> Option<Response> {
        let path = request.path().strip_prefix("/inspect")?;
        let path = if path.is_empty() { path } else { path.strip_prefix('/')? };
        let Some(name) = path.strip_prefix("api/") else {
            return self.access.check_page(request).err().or_else(|| page::get(&self.files, path));
        };
        let answer = self.access.check_data(request).and_then(|()| self.answer(name, request, zones));
        Some(answer.map_or_else(|refusal| refusal, |answer| Response::json(answer.to_string())))
    }

    /// `sending` is the transport's time in sending so far, and `impair` returns whether a connection is still open.
    pub(crate) fn tend(
        &mut self,
        zones: &mut impl Zones,
        sending: Duration,
        mut impair: impl FnMut(Connection, &Conditions) -> bool,
    ) {
        self.impairments.retain(|&connection, Impairment { delay_ms, loss }| {
            impair(connection, &Conditions::default().delay(Duration::from_secs_f64(*delay_ms / 2e3)).loss(*loss))
        });
        self.sending = sending;
        self.replay.iter_mut().for_each(Replay::advance);
        self.attention.lapse(zones);
    }

    fn answer(&mut self, name: &str, request: &Request, zones: &mut impl Zones) -> Answer {
        let no_recording = || Response::text(404, "the server plays no recording");
        match (request.method(), name) {
            ("GET", "zones") => Ok(self.zones(zones)),
            ("GET", "zone") => self.zone(request, zones),
            ("GET", "heat") => {
                let own = zones.visit(&zone::named(request, zones)?, |world, zone| world.heat(zone))?;
                Ok(if own.is_empty() { &self.heat } else { &own }.iter().map(Heat::to_json).collect())
            }
            ("GET", "ground") => {
                let zone = zone::named(request, zones)?;
                ground::ground(request, zones, &zone)
            }
            ("POST", "link") => self.impair(request, zones),
            ("GET", "recording") => self.replay.as_ref().ok_or_else(no_recording)?.state(request),
            ("POST", "recording") => self.replay.as_mut().ok_or_else(no_recording)?.control(request),
            (method, _) => Err(Response::text(404, &format!("the inspector has no {method} {name}"))),
        }
    }

    fn zones(&self, zones: &impl Zones) -> Value {
        let zones = zones.list().into_iter();
        let zones = zones.map(|zone| json!({ "name": zone.name, "entities": zone.entities, "clients": zone.clients }));
        json!({ "version": VERSION, "zones": zones.collect::<Vec<_>>(), "recording": self.replay.is_some() })
    }

    fn zone(&mut self, request: &Request, zones: &mut impl Zones) -> Answer {
        let zone = zone::named(request, zones)?;
        let mut state = zone::state(request, zones, &zone, &mut self.attention)?;
        state["time_ms"] = (now().as_secs_f64() * 1e3).into();
        state["sending_ms"] = (self.sending.as_secs_f64() * 1e3).into();
        if state["client"].is_object() {
            let added = connection(request, zones).ok().and_then(|connection| self.impairments.get(&connection));
            let Impairment { delay_ms, loss } = added.copied().unwrap_or_default();
            state["client"]["added"] = json!({ "delay_ms": delay_ms, "loss": loss });
        }
        Ok(state)
    }

    fn impair(&mut self, request: &Request, zones: &mut impl Zones) -> Answer {
        let delay_ms = query::number(request, "delay_ms", 0.0..=MAX_DELAY_MS)?.unwrap_or(0.0);
        let loss = query::number(request, "loss", 0.0..=1.0)?.unwrap_or(0.0);
        self.impairments.insert(connection(request, zones)?, Impairment { delay_ms, loss });
        Ok(json!({ "delay_ms": delay_ms, "loss": loss }))
    }
}

/// The connection of the client that a request names.
fn connection(request: &Request, zones: &mut impl Zones) -> Answer<Connection> {
    let (zone, client) = (zone::named(request, zones)?, query::client(request)?);
    let connection = zones.visit(&zone, move |world, zone| world.identify(zone, client?)?.1)?;
    connection.ok_or_else(|| Response::text(404, "`client` must name a client that is connected to the zone"))
}

impl fmt::Debug for Inspector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inspector").finish_non_exhaustive()
    }
}
