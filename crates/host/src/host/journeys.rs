//! Moves players and messages between zones.

use serde_json::Value;
use worldcast::{Cause, ClientId, Disconnect, Traveller};

use super::{Host, ZoneId};
use crate::cluster::{Denial, Letter, Request};
use crate::context::Order;
use crate::error::guard;
use crate::limits::weigh;
use crate::{Address, Error, HostEvent, Player, PlayerId, Refusal};

/// Journeys.
impl Host {
    /// Moves players at once, from whatever zones they are in: all of them, or else none.
    /// It is [`Context::travel`](crate::Context::travel) for code outside the zones.
    pub fn travel(&mut self, players: &[PlayerId], to: impl Into<Address>, settings: Value) -> Result<(), Error> {
        let locate = |player| self.players.get(player).copied().ok_or(Error::NoPlayer(*player));
        let party = players.iter().map(locate).collect::<Result<_, _>>()?;
        let outcome = self.move_party(party, &to.into(), settings);
        self.recover();
        outcome
    }

    /// Does what a zone has asked for. What it asks for meanwhile waits for its next tick, so that two zones that
    /// send a player to and fro cannot hold up the host.
    pub(super) fn carry_out_orders(&mut self, id: ZoneId) {
        let zone = self.running(id);
        let (from, orders) = (zone.context.address().clone(), zone.context.orders.take());
        for order in orders {
            let refusal = match order {
                _ if self.zones[&id].failure.is_some() => return,
                Order::Travel(clients, to, settings) => {
                    let party = clients.iter().map(|&client| (id, client)).collect();
                    self.move_party(party, &to, settings).err().map(|error| Refusal::Journey { clients, to, error })
                }
                Order::Send(to, message) => self.post(&from, to, message),
            };
            refusal.into_iter().for_each(|refusal| self.run(id, |code, context| code.refused(context, refusal)));
        }
    }

    pub(super) fn post(&mut self, from: &Address, to: Address, message: Value) -> Option<Refusal> {
        if self.abroad.is_some() && !self.addresses.contains_key(&to) {
            self.ask(Request::Post(Letter { from: from.clone(), to, message, returned: None }));
            return None;
        }
        self.post_here(from, to, message)
    }

    pub(super) fn post_here(&mut self, from: &Address, to: Address, message: Value) -> Option<Refusal> {
        let zone = self.addresses.get(&to).and_then(|id| self.zones.get_mut(id));
        let inbox = zone.map(|zone| &mut zone.inbox).ok_or_else(|| Error::NoZone(to.clone()));
        match inbox.and_then(|inbox| inbox.reserve(weigh(&message)?).map(|()| inbox)) {
            Ok(inbox) => inbox.push((from.clone(), message)),
            Err(error) => return Some(Refusal::Message { to, message, error }),
        }
        None
    }

    /// Returns a message that a zone has ended without reading.
    pub(super) fn bounce(&mut self, from: &Address, to: &Address, message: Value) {
        if let Some(&sender) = self.addresses.get(from) {
            let refusal = Refusal::Message { to: to.clone(), message, error: Error::NoZone(to.clone()) };
            self.run(sender, |code, context| code.refused(context, refusal));
        } else {
            self.ask(Request::Post(Letter {
                from: from.clone(),
                to: to.clone(),
                message,
                returned: Some(Denial::NoZone),
            }));
        }
    }

    fn move_party(&mut self, mut party: Vec<(ZoneId, ClientId)>, to: &Address, settings: Value) -> Result<(), Error> {
        // A zone must hear a player's last calls before it hears that the player has left.
        party.iter().for_each(|&(id, _)| self.dispatch(id));
        let mut seen = rustc_hash::FxHashSet::default();
        party.retain(|&(id, client)| self.zones[&id].context.player(client).is_some() && seen.insert((id, client)));
        party.retain(|&(id, client)| !self.is_underway(id, client));
        if party.is_empty() {
            return Ok(());
        } else if self.must_ask_the_way(&party, to, &settings) {
            return self.ask_the_way(&party, to, settings);
        }
        let target = self.find_or_open(to, settings)?;
        if party.iter().any(|&(id, _)| id == target) {
            return Err(Error::AlreadyThere(to.clone()));
        } else if party.len() > self.zones[&target].context.room() {
            return Err(Error::Full(to.clone()));
        }
        self.transfer(&party, target);
        Ok(())
    }

    /// Whoever finds no room is disconnected.
    pub(super) fn transfer(&mut self, party: &[(ZoneId, ClientId)], target: ZoneId) {
        let (now, to) = (self.now, self.zones[&target].context.address().clone());
        for &(id, client) in party {
            let reason = Disconnect::new(Cause::Moved, &format!("the player moved to zone `{to}`"));
            let Some((mut player, traveller)) = self.unseat(id, client, &reason) else { continue };
            let Some(traveller) = traveller else {
                self.log_out(player, &Disconnect::new(Cause::Kicked, "the zone ended the session"));
                continue;
            };
            let Ok((client, inner)) = self.running(target).context.server.arrive(now, traveller) else {
                self.log_out(player, &Disconnect::new(Cause::Full, &Error::Full(to.clone()).to_string()));
                continue;
            };
            if let Some((connection, inner)) = player.connection.zip(inner) {
                self.connections.set_route(connection, Some((target, inner)));
            }
            player.origin = Some(self.zones[&id].context.address().clone());
            self.notify(HostEvent::Moved { player: player.id, zone: to.clone() });
            self.seat(target, client, player);
        }
    }

    /// Gives a zone the player of a client that its server has just accepted.
    pub(super) fn seat(&mut self, id: ZoneId, client: ClientId, player: Player) {
        self.players.insert(player.id, (id, client));
        // The zone first hears of those who have left, one of whom may have had this client's index.
        self.dispatch_until(id, Some(client));
        let context = &mut self.running(id).context;
        let loading = context.server.is_loading(client);
        context.players.insert(client, Player { loaded: false, ..player });
        self.note_seated(id, client);
        self.run(id, |code, context| code.join(context, client));
        if !loading {
            self.note_loaded(id, client);
        }
    }

    /// Takes a player out of a zone, and leaves its connection open but leading nowhere. There is no traveller
    /// if its session had ended.
    pub(super) fn unseat(
        &mut self,
        id: ZoneId,
        client: ClientId,
        reason: &Disconnect,
    ) -> Option<(Player, Option<Traveller>)> {
        self.zones[&id].context.player(client)?;
        self.run(id, |code, context| code.leave(context, client, reason));
        // A failed zone's server may have been left in any state.
        let traveller = guard(|| {
            self.collect(id);
            Ok(self.running(id).context.server.depart(client)?)
        });
        let mut player = self.running(id).context.players.remove(&client)?;
        player.connection = player.connection.filter(|&connection| self.connections.is_open(connection));
        player.connection.into_iter().for_each(|connection| self.connections.set_route(connection, None));
        Some((player, traveller.ok()))
    }
}
