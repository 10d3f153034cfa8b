//! Moves players and messages between zones.

use std::collections::BTreeMap;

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
        let outcome = self.move_party(party, &self.destination(to.into()), settings);
        self.recover();
        outcome
    }

    /// Does what a zone has asked for, as far as its allowance goes, in whichever zones the work falls. What it asks for
    /// meanwhile waits for its next tick, so that two zones that send a player to and fro cannot hold up the host.
    pub(super) fn carry_out_orders(&mut self, id: ZoneId) {
        let zone = self.running(id);
        let (from, count, allowance) =
            (zone.context.address().clone(), zone.context.orders.len(), zone.code.allowance());
        let work_before = self.work;
        for _ in 0..count {
            let has_time = self.work - work_before < allowance;
            let Some(order) = has_time.then(|| self.running(id).context.orders.pop()).flatten() else { break };
            let refusal = match order {
                _ if self.zones[&id].failure.is_some() => return,
                Order::Travel(clients, to, settings) => {
                    let party = clients.iter().map(|&client| (id, client)).collect();
                    let moved = self.move_party(party, &self.destination(to.clone()), settings);
                    moved.err().map(|error| Refusal::Journey { clients, to, error })
                }
                Order::Send(to, message) => self.post(&from, to, message),
            };
            refusal.into_iter().for_each(|refusal| self.run(id, |code, context| code.refused(context, refusal)));
        }
        self.running(id).context.forget_travellers();
    }

    /// Has a zone's successor carry out what the zone asked for as it was emptied. `players` were its clients.
    pub(super) fn pass_on_orders(&mut self, id: ZoneId, successor: ZoneId, players: &BTreeMap<ClientId, PlayerId>) {
        let from = self.zones[&id].context.address().clone();
        for order in self.running(id).context.orders.take() {
            let Order::Travel(clients, to, settings) = order else {
                self.post_last_messages(&from, std::iter::once(order));
                continue;
            };
            let seats = clients.iter().filter_map(|client| self.players.get(players.get(client)?));
            let clients: Vec<_> = seats.filter(|seat| seat.0 == successor).map(|seat| seat.1).collect();
            if let Err(error) = self.running(successor).context.travel(clients.clone(), &to, settings) {
                self.run(successor, |code, context| code.refused(context, Refusal::Journey { clients, to, error }));
            }
        }
    }

    /// Sends the messages among the orders of a zone that will have no further tick.
    pub(super) fn post_last_messages(&mut self, from: &Address, orders: impl Iterator<Item = Order>) {
        for order in orders {
            if let Order::Send(to, message) = order {
                self.post(from, to, message);
            }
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
        let room =
            inbox.and_then(|inbox| weigh(&message).and_then(|bytes| inbox.check_room(bytes).map(|()| (inbox, bytes))));
        match room {
            Ok((inbox, bytes)) => inbox.push((from.clone(), message), bytes).expect("there is room"),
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

    fn move_party(&mut self, party: Vec<(ZoneId, ClientId)>, to: &Address, settings: Value) -> Result<(), Error> {
        // A zone must hear a player's last calls before it hears that the player has left.
        party.iter().for_each(|&(id, client)| self.catch_up(id, client));
        // Those who have left the other zone give up their seats.
        self.addresses.get(to).copied().into_iter().for_each(|target| self.dispatch(target));
        let party = self.yet_to_leave(party, to)?;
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
        self.note_destination(&party, to);
        self.transfer(&party, target);
        Ok(())
    }

    /// The members of a party who have neither logged out nor set off. It fails if an earlier journey would split them.
    fn yet_to_leave(&self, party: Vec<(ZoneId, ClientId)>, to: &Address) -> Result<Vec<(ZoneId, ClientId)>, Error> {
        let (mut here, mut earlier, mut seen) = (Vec::new(), Vec::new(), rustc_hash::FxHashSet::default());
        for (id, client) in party.into_iter().filter(|&member| seen.insert(member)) {
            let context = &self.zones[&id].context;
            match context.player(client).map(|player| self.bound_for(player.id)) {
                Some(None) => here.push((id, client)),
                Some(bound) => earlier.extend(bound),
                None => earlier.extend(context.destinations.get(&client)),
            }
        }
        // Two journeys to an instance without a key end in two instances.
        let reunites = seen.len() == 1 || to.key().is_some() || self.is_permanent(to.name());
        match earlier.into_iter().find(|&other| other != to || !reunites) {
            Some(other) => Err(Error::OnJourney(other.clone())),
            None => Ok(here),
        }
    }

    pub(super) fn note_destination(&mut self, party: &[(ZoneId, ClientId)], to: &Address) {
        party.iter().for_each(|&(id, client)| _ = self.running(id).context.destinations.insert(client, to.clone()));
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
        // As far as it has time, the zone first hears of what happened before.
        self.dispatch_until(id, Some(client));
        let context = &mut self.running(id).context;
        let loading = context.server.is_loading(client);
        context.returning.remove(&player.name);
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
        self.running(id).context.leaving = Some(client);
        self.run(id, |code, context| code.leave(context, client, reason));
        self.running(id).context.leaving = None;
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
