//! Where a party waits that has left its zone before the other has seats for it.
//!
//! Game code takes a fee or starts a match as it asks for a journey, and counts on the players being gone by its next
//! tick. So if the answer is not there by then, they leave all the same, and come back if the journey is refused.

use std::collections::BTreeMap;

use worldcast::{ClientId, Disconnect};

use super::{RunningZone, Surroundings};
use crate::mail::{Errand, Migrant};
use crate::{Address, PlayerId, reasons};

#[derive(Default)]
pub(super) struct Lounge {
    /// Each with the id that its client had in the zone.
    travellers: BTreeMap<PlayerId, (ClientId, Migrant)>,
    /// What is to be done for them once they are in a zone again.
    errands: Vec<(PlayerId, Errand)>,
}

impl Lounge {
    pub fn has(&self, player: PlayerId) -> bool {
        self.travellers.contains_key(&player)
    }

    pub fn players(&self) -> Vec<PlayerId> {
        self.travellers.keys().copied().collect()
    }
}

impl RunningZone {
    /// Has the parties leave whose journeys have had no answer, unless they were told to stay. As with any orders,
    /// those that the zone's allowance has no time for wait for its next tick.
    pub(super) fn send_to_lounge(&mut self, outside: &mut Surroundings) {
        self.renew_allowance();
        while self.has_time()
            && let Some((party, to)) = self.journeys.pop_unanswered()
        {
            self.move_to_lounge(party, &to, outside);
        }
    }

    pub(super) fn move_to_lounge(&mut self, party: Vec<ClientId>, bound_for: &Address, outside: &mut Surroundings) {
        party.iter().for_each(|&client| self.catch_up(client, outside));
        for client in party {
            if let Some(migrant) = self.send_on(client, &reasons::moved_to(bound_for), outside) {
                self.context.kept_seats += 1;
                self.lounge.travellers.insert(migrant.player.id, (client, migrant));
            }
        }
    }

    pub(super) fn take_from_lounge(&mut self, player: PlayerId) -> Option<(ClientId, Migrant)> {
        self.lounge.travellers.remove(&player).inspect(|_| self.context.kept_seats -= 1)
    }

    /// Has those of a party who wait in the lounge join the zone again. Returns their old clients' ids and their new.
    pub(super) fn bring_back(
        &mut self,
        party: &[PlayerId],
        outside: &mut Surroundings,
    ) -> BTreeMap<ClientId, ClientId> {
        let mut successors = BTreeMap::new();
        for &player in party {
            let Some((old, migrant)) = self.take_from_lounge(player) else { continue };
            self.arrive(migrant, outside);
            successors.extend(self.context.client_of(player).map(|new| (old, new)));
        }
        successors
    }

    /// Logs out a player who waits in the lounge.
    pub(super) fn evict_from_lounge(&mut self, player: PlayerId, reason: &Disconnect, outside: &mut Surroundings) {
        if let Some((_, migrant)) = self.take_from_lounge(player) {
            self.log_out(migrant.player, false, reason, outside);
        }
    }

    pub(super) fn run_errand_in_lounge(&mut self, player: PlayerId, errand: Errand, outside: &mut Surroundings) {
        match errand {
            Errand::Evict(reason) => self.evict_from_lounge(player, &reason, outside),
            errand => self.lounge.errands.push((player, errand)),
        }
    }

    pub(super) fn run_ripe_errands(&mut self, outside: &mut Surroundings) {
        self.take_ripe_errands().into_iter().for_each(|(player, errand)| self.run_errand(player, errand, outside));
    }

    /// Takes the errands of those who have left the lounge, by whichever door.
    pub(super) fn take_ripe_errands(&mut self) -> Vec<(PlayerId, Errand)> {
        let Lounge { travellers, errands } = &mut self.lounge;
        errands.extract_if(.., |(player, _)| !travellers.contains_key(player)).collect()
    }
}
