//! Replaces a zone with a fresh copy of itself, while its players stay connected. The thread waits for the store meanwhile.

use std::collections::BTreeMap;

use super::opening::NewZone;
use super::{RunningZone, Surroundings};
use crate::orders::{Order, Wish};
use crate::world::SharedWorld;
use crate::{Error, HostEvent, Opening, Refusal, reasons};

impl RunningZone {
    pub(super) fn reopen(&mut self, world: &SharedWorld, opening: Opening, outside: &mut Surroundings) {
        let address = self.context.address().clone();
        self.is_reopening = false;
        // The copy must find all that this one saves as its players leave and as it closes.
        let closes_first = self.context.save.is_stored();
        if closes_first {
            self.dispatch_all(outside);
            self.move_to_lounge(self.clients(), &address, outside);
            self.wind_up(true, outside);
        }
        let mut fresh = NewZone::new(world, opening, outside);
        fresh.load(true);
        let mut old = match Self::start(self.id, fresh, outside) {
            Ok(fresh) => std::mem::replace(self, fresh),
            Err(reason) if closes_first => return self.failure = Some(reason),
            Err(reason) => {
                let refusal = Refusal::Reopening(Error::Open(address, reason));
                return self.run(outside, |code, context| code.refused(context, refusal));
            }
        };
        (self.phase, self.occupancy) = (old.phase, old.occupancy);
        self.pace.has_stopped_logins = old.pace.has_stopped_logins;
        self.inbox = std::mem::take(&mut old.inbox);
        self.departures = std::mem::take(&mut old.departures);
        self.fallbacks = std::mem::take(&mut old.fallbacks);
        self.context.returning = std::mem::take(&mut old.context.returning);
        self.context.orders.number_after(&old.context.orders);
        let mut players: BTreeMap<_, _> = old.context.players().map(|(client, player)| (client, player.id)).collect();
        old.dispatch_all(outside);
        for client in old.clients() {
            let migrant = old.send_on(client, &reasons::moved_to(&address), outside);
            migrant.into_iter().for_each(|migrant| self.arrive(migrant, outside));
        }
        // Those who wait in the lounge come too, and leave again before the copy's first tick.
        for player in old.lounge.players() {
            let Some((client, migrant)) = old.take_from_lounge(player) else { continue };
            players.insert(client, player);
            self.arrive(migrant, outside);
        }
        old.take_ripe_errands().into_iter().for_each(|(player, errand)| self.run_errand(player, errand, outside));
        // Only now, so that those who were here come first if the copy has fewer seats.
        self.context.expected = std::mem::take(&mut old.context.expected);
        self.journeys = std::mem::take(&mut old.journeys);
        self.journeys.rename_clients(|client| self.context.client_of(*players.get(&client)?));
        let is_message = |order: &Order| matches!(order.wish, Wish::Send(..));
        let (messages, journeys): (Vec<_>, Vec<_>) = old.context.orders.take().partition(is_message);
        old.context.orders.put_back(messages);
        for Order { to, wish, mut earlier, .. } in journeys {
            let Wish::Travel(clients, settings) = wish else { continue };
            earlier.extend(clients.iter().filter_map(|client| old.context.destinations.get(client)).cloned());
            let successor = |client| self.context.client_of(*players.get(client)?);
            let clients: Vec<_> = clients.iter().filter_map(successor).collect();
            match self.context.travel(clients.clone(), &to, settings) {
                Ok(()) => self.context.orders.note_earlier(earlier),
                Err(error) => {
                    self.run(outside, |code, context| code.refused(context, Refusal::Journey { clients, to, error }));
                }
            }
        }
        old.wind_up(true, outside);
        let ended = match old.finish(outside) {
            Some(reason) => HostEvent::Failed { zone: address, reason },
            None => HostEvent::Closed { zone: address },
        };
        self.notify(ended, outside);
    }
}
