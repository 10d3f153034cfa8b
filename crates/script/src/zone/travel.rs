//! Journeys and messages to other zones.

use std::collections::HashMap;

use mlua::{Table, Value};
use serde::Deserialize;
use serde_json::Value as Json;
use worldcast::ClientId;
use worldcast_host::limits::MAX_QUEUED;
use worldcast_host::{Address, Context, Refusal};

use super::handlers::Hook;
use super::{Member, Player, Runtime};
use crate::data::{Luau, Plain, expected, from_json, to_json};
use crate::fault::{Place, Result, unknown};

/// Something to ask the host for once the handler has returned, and the line that asked.
struct Order {
    /// Nobody, for a message.
    travellers: Option<Vec<ClientId>>,
    to: Address,
    data: Json,
    place: Place,
}

#[derive(Default)]
pub(super) struct Orders {
    waiting: Vec<Order>,
    /// The line that last sent a message to each address. A refusal may come from another host, many ticks later.
    senders: HashMap<Address, Place>,
}

#[derive(Deserialize)]
pub(crate) struct Journey {
    pub key: Option<String>,
    pub settings: Option<Luau<Value>>,
}

#[derive(Deserialize)]
pub(super) struct Recipient {
    key: Option<String>,
}

impl Runtime {
    /// Fails with the nearest name unless `world.toml` has the zone.
    pub fn check_zone(&self, name: &str) -> Result<(), worldcast_systems::Fault> {
        let files = self.sandbox.files();
        if files.manifest.zones.contains_key(name) {
            Ok(())
        } else {
            Err(unknown("zone", name, files.manifest.zones.keys()))
        }
    }

    /// Queues a journey, or a message if nobody travels.
    pub fn order(&self, travellers: Option<Vec<ClientId>>, to: Address, data: Json) -> Result {
        self.require_running()?;
        self.check_zone(to.name())?;
        let orders = &mut self.orders.borrow_mut().waiting;
        if orders.len() >= MAX_QUEUED {
            return Err(format!("{MAX_QUEUED} journeys and messages are already waiting").into());
        }
        self.conduct.queue(worldcast_host::limits::weigh(&data)?)?;
        self.count_effect();
        orders.push(Order { travellers, to, data, place: Place::current(self.lua()) });
        Ok(())
    }

    pub fn travel(&self, clients: Vec<ClientId>, to: String, Plain(journey): Plain<Journey>) -> Result {
        // State that cannot travel is found here, where there is a line to name and the player can still stay.
        for &client in &clients {
            self.carried_state(client)?;
        }
        let settings = match journey.settings {
            None => Json::Null,
            Some(Luau(table)) => match to_json(&table).map_err(|fault| fault.inside("settings"))? {
                Json::Array(items) if items.is_empty() => Json::Null,
                named @ Json::Object(_) if table.is_table() => named,
                _ => return Err(expected("a table with names", &table).inside("settings").into()),
            },
        };
        self.order(Some(clients), address(&to, journey.key), settings)
    }

    pub(super) fn send(&self, to: &str, message: &Value, recipient: Recipient) -> Result {
        self.order(None, address(to, recipient.key), to_json(message)?)
    }

    /// The table that travels with a player.
    pub fn state_of(&self, client: ClientId) -> Result<Table> {
        let state = self.members.borrow().get(&client).map(|member| member.state.clone());
        Ok(state.ok_or("the player has left the zone: check `present` first")?)
    }

    pub(super) fn carried_state(&self, client: ClientId) -> Result<Json> {
        let state = to_json(&Value::Table(self.state_of(client)?));
        let state = state.map_err(|fault| fault.inside("state"))?;
        worldcast_host::limits::weigh(&state)?;
        Ok(state)
    }

    pub(super) fn hand_over_orders(&self, context: &mut Context) {
        let waiting = std::mem::take(&mut self.orders.borrow_mut().waiting);
        for Order { travellers, to, data, place } in waiting {
            let asked = match travellers {
                Some(mut clients) => {
                    clients.retain(|&client| context.player(client).is_some());
                    for client in &clients {
                        let note = |member: &mut Member| _ = member.journeys.insert(to.name().into(), place.clone());
                        self.members.borrow_mut().entry(*client).and_modify(note);
                    }
                    context.travel(clients, to, data)
                }
                None => {
                    let senders = &mut self.orders.borrow_mut().senders;
                    if senders.len() > MAX_QUEUED {
                        senders.clear();
                    }
                    senders.insert(to.clone(), place.clone());
                    context.send(to, data)
                }
            };
            self.note(asked.map_err(|error| place.fault(error).into()));
        }
    }

    pub(super) fn handle_message(&self, from: &Address, message: &Json) -> Result {
        self.fire(&Hook::Message, (from_json(self.lua(), message)?, from.name(), from.key()));
        Ok(())
    }

    /// The line that asked for what has been refused.
    fn asker(&self, refusal: &Refusal) -> Option<Place> {
        match refusal {
            Refusal::Journey { clients, to, .. } => {
                let members = self.members.borrow();
                clients.iter().find_map(|client| members.get(client)?.journeys.get(to.name())).cloned()
            }
            Refusal::Message { to, .. } => self.orders.borrow().senders.get(to).cloned(),
            _ => None,
        }
    }

    /// A refusal that the script does not handle is a fault.
    pub(super) fn handle_refusal(&self, refusal: &Refusal) -> Result {
        let clients = if let Refusal::Journey { clients, .. } = refusal { &clients[..] } else { &[] };
        self.each_system(|system, _| {
            system.refused(clients);
            Ok(())
        });
        let is_present = |client: &ClientId| self.members.borrow().contains_key(client);
        let present: Vec<_> = clients.iter().copied().filter(is_present).map(Player).collect();
        let is_handled = !self.handlers(&Hook::Refused).is_empty();
        if !is_handled && !clients.is_empty() && present.is_empty() {
            // Nobody is left behind, as when a player presses two buttons at once.
            self.print(refusal.to_string());
            return Ok(());
        } else if matches!(refusal, Refusal::Reopening(_)) || !is_handled {
            return Err(self
                .asker(refusal)
                .unwrap_or_else(|| Place::file(&self.identity.setup.script))
                .fault(refusal)
                .into());
        }
        self.fire(&Hook::Refused, (refusal.to_string(), present));
        Ok(())
    }
}

fn address(name: &str, key: Option<String>) -> Address {
    key.map_or_else(|| Address::new(name), |key| Address::instance(name, &key))
}
