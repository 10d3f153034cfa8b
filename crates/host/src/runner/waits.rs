//! Zones that await the store as they open or close. The other zones of the thread tick meanwhile.

use super::opening::NewZone;
use super::{Runner, RunningZone, Wire};
use crate::mail::{Command, Migrant, ZoneId};

pub(super) enum Wait {
    Opening(Box<NewZone>),
    /// With the players who were still in it.
    Closing(Box<RunningZone>, Vec<Migrant>),
}

impl<W: Wire + 'static> Runner<W> {
    pub fn has_waits(&self) -> bool {
        !self.waits.is_empty()
    }

    pub fn closing_zones(&self) -> impl Iterator<Item = &RunningZone> {
        self.waits.values().filter_map(|(wait, _)| match wait {
            Wait::Opening(_) => None,
            Wait::Closing(zone, _) => Some(&**zone),
        })
    }

    /// Goes on with each zone that the store has answered. If it `blocks`, it waits on this thread for every answer.
    pub fn poll_waits(&mut self, blocks: bool) {
        for (id, (wait, commands)) in std::mem::take(&mut self.waits) {
            self.advance(id, wait, commands, blocks);
        }
    }

    /// Ends a wait if it can, and then obeys the `commands` that have come for the zone during it.
    pub(super) fn advance(&mut self, id: ZoneId, mut wait: Wait, commands: Vec<Command>, blocks: bool) {
        let is_over = match &mut wait {
            Wait::Opening(zone) => zone.load(blocks),
            Wait::Closing(zone, _) => zone.wind_up(blocks, &mut self.outside),
        };
        match wait {
            _ if !is_over => return self.waits.extend([(id, (wait, commands))]),
            Wait::Opening(zone) => {
                self.zones.extend(RunningZone::start(id, *zone, &mut self.outside).ok().map(|zone| (id, zone)));
                self.collect(id);
            }
            Wait::Closing(zone, players) => zone.close(players, &mut self.outside),
        }
        commands.into_iter().for_each(|command| self.handle_command(id, command));
    }
}
