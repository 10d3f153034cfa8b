//! Divides a client's budget among the kinds of traffic, so that none can starve another.

use super::packet::{PacketBuilder, Placed};
use crate::wire::Header;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Traffic {
    Updates,
    Enters,
    Fragments,
}

impl Traffic {
    const ALL: [Self; 3] = [Self::Updates, Self::Enters, Self::Fragments];
    /// In quarters.
    const SHARES: [i64; 3] = [2, 1, 1];
}

/// What waits to be sent to one client in one tick.
pub(super) trait Backlog {
    /// Places the most urgent thing of one kind, if there is any.
    fn send_next(&mut self, traffic: Traffic, packets: &mut PacketBuilder) -> Option<Placed>;
    fn has_updates(&self) -> bool;
}

#[derive(Default)]
pub(super) struct Scheduler {
    /// The bytes that each kind is owed.
    credit: [i64; 3],
    /// The kind that got nothing in the last tick, for lack of budget.
    starved: Option<Traffic>,
    /// Whether the last tick left something unsent.
    bound: bool,
    /// Rises while updates do not fit, and falls while they do.
    pressure: u8,
}

impl Scheduler {
    /// Whether the budget bound in the last tick. Only then do priorities matter.
    #[inline]
    pub fn is_bound(&self) -> bool {
        self.bound
    }

    /// Whether updates keep failing to fit the budget.
    #[inline]
    pub fn is_tight(&self) -> bool {
        self.pressure >= 32
    }

    /// Whether something was left out that may need a whole packet to itself.
    #[inline]
    pub fn is_starving(&self) -> bool {
        self.starved.is_some()
    }

    pub fn has_work(&self) -> bool {
        self.bound || self.pressure > 0
    }

    /// Sends as much of the backlog as `budget`, this tick's bytes, allows. No credit grows past `most`.
    #[inline]
    pub fn run(&mut self, backlog: &mut impl Backlog, packets: &mut PacketBuilder, budget: usize, most: usize) {
        let fitted = if self.bound {
            self.run_by_shares(backlog, packets, budget as i64, most as i64)
        } else {
            Traffic::ALL.into_iter().all(|traffic| send(backlog, packets, traffic, 0))
        };
        self.bound = !fitted;
        self.pressure = self.pressure.saturating_add_signed(if backlog.has_updates() { 4 } else { -1 });
        if fitted {
            (self.starved, self.credit) = (None, [0; 3]);
        }
    }

    /// Gives each kind of traffic its share, and then whatever the others left. Returns whether all of it fitted.
    #[inline(never)]
    fn run_by_shares(
        &mut self,
        backlog: &mut impl Backlog,
        packets: &mut PacketBuilder,
        budget: i64,
        most: i64,
    ) -> bool {
        for (credit, share) in self.credit.iter_mut().zip(Traffic::SHARES) {
            *credit = (*credit + budget * share / 4).clamp(-most, most);
        }
        let (mut order, starved) = (Traffic::ALL, self.starved.take());
        order.sort_by_key(|&traffic| (Some(traffic) != starved, -self.credit[traffic as usize]));
        let mut served = [false; 3];
        for (by_share, traffic) in
            [true, false].into_iter().flat_map(|by_share| order.map(|traffic| (by_share, traffic)))
        {
            let (before, credit) = (packets.bytes_left(), &mut self.credit[traffic as usize]);
            let owed = (*credit).max((Some(traffic) == starved).into());
            let fitted =
                send(backlog, packets, traffic, if by_share { before.saturating_sub(owed as usize) } else { 0 });
            let spent = before - packets.bytes_left();
            *credit -= spent as i64;
            served[traffic as usize] |= spent > Header::BITS.div_ceil(8);
            if !fitted {
                self.starved = Some(traffic).filter(|_| !served[traffic as usize]);
                return false;
            }
        }
        true
    }
}

/// Sends one kind of traffic until only `reserve` bytes are left. Returns false if the budget ends first.
#[inline(always)]
fn send(backlog: &mut impl Backlog, packets: &mut PacketBuilder, traffic: Traffic, reserve: usize) -> bool {
    while reserve == 0 || packets.bytes_left() > reserve {
        match backlog.send_next(traffic, packets) {
            None => break,
            Some(Placed::NoBudget) => return false,
            Some(_) => {}
        }
    }
    true
}
