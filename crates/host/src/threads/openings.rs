//! Paces the opening of zones, so that hundreds at once take no more of the machine than a few.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use crate::mail::{Command, ZoneId};

/// After this long an opening holds up no other, since its thread may be stuck.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Openings {
    at_once: usize,
    /// Those that are under way, and when each began.
    begun: BTreeMap<ZoneId, Duration>,
    /// The order of those that wait: permanent zones first, and then in rounds, each of which has one of each name. So a
    /// crowd of costly instances keeps a cheap one of another kind waiting only briefly.
    line: BTreeSet<(bool, u64, ZoneId)>,
    /// The present round, and for each name the last that it has a place in.
    round: u64,
    last_rounds: HashMap<String, u64>,
    /// For each of those, the command that opens or reopens it, and any that must follow that.
    commands: BTreeMap<ZoneId, Vec<Command>>,
}

impl Openings {
    pub fn new(at_once: usize) -> Self {
        let (begun, line, commands) = (BTreeMap::new(), BTreeSet::new(), BTreeMap::new());
        Self { at_once, begun, line, round: 0, last_rounds: HashMap::new(), commands }
    }

    /// Keeps a command that opens a zone, or that is for one that waits to be opened. Any other is given back.
    pub fn hold(&mut self, id: ZoneId, command: Command) -> Option<Command> {
        match (&command, self.commands.get_mut(&id)) {
            (Command::Open(opening) | Command::Reopen(opening), _) => {
                let round = self.last_rounds.entry(opening.address().name().into()).or_default();
                *round = self.round.max(*round) + 1;
                self.line.insert((opening.address().key().is_some(), *round, id));
                self.commands.insert(id, vec![command]);
            }
            (_, Some(waiting)) if matches!(waiting[0], Command::Open(_)) => waiting.push(command),
            _ => return Some(command),
        }
        None
    }

    /// The commands of the next zone whose turn has come.
    pub fn next(&mut self, now: Duration) -> Option<(ZoneId, Vec<Command>)> {
        self.begun.retain(|_, began| now < *began + PATIENCE);
        while self.begun.len() < self.at_once {
            let Some((_, round, id)) = self.line.pop_first() else {
                self.last_rounds.clear();
                return None;
            };
            self.round = self.round.max(round);
            if let Some(commands) = self.commands.remove(&id) {
                self.begun.insert(id, now);
                return Some((id, commands));
            }
        }
        None
    }

    /// Learns that a zone has opened, has failed to, or has closed.
    pub fn finish(&mut self, id: ZoneId) {
        self.begun.remove(&id);
        self.commands.remove(&id);
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::{Address, Opening};

    fn opening(address: Address) -> Opening {
        Opening { address, settings: Default::default(), seed: 0, wall_clock: SystemTime::UNIX_EPOCH, saves: None }
    }

    #[test]
    fn a_few_zones_open_at_once_and_permanent_ones_first() {
        let (mut openings, cave) = (Openings::new(2), || opening(Address::instance("cave", "a")));
        (0..4).for_each(|id| assert!(openings.hold(ZoneId(id), Command::Open(cave())).is_none()));
        openings.hold(ZoneId(4), Command::Open(opening(Address::new("town"))));
        openings.hold(ZoneId(5), Command::Reopen(cave()));
        assert!(openings.hold(ZoneId(0), Command::CountSeats).is_none(), "it must follow the opening");
        assert!(openings.hold(ZoneId(5), Command::CountSeats).is_some(), "a running zone need not wait");
        let turns = |openings: &mut Openings, now| -> Vec<_> {
            std::iter::from_fn(|| openings.next(now)).map(|(id, commands)| (id.0, commands.len())).collect()
        };
        assert_eq!(turns(&mut openings, Duration::ZERO), [(4, 1), (0, 2)]);
        openings.finish(ZoneId(4));
        assert_eq!(turns(&mut openings, Duration::ZERO), [(1, 1)]);
        openings.hold(ZoneId(6), Command::Open(opening(Address::instance("inn", "a"))));
        assert_eq!(turns(&mut openings, PATIENCE), [(2, 1), (6, 1)], "another kind need not wait for every cave");
    }
}
