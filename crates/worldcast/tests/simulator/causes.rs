//! Checks that a call which did not simply run had a reason not to, in the model or in its links' history.

use worldcast::{Entity, Failure, Outcome, Tick};

use crate::calls::Made;
use crate::history::History;
use crate::model::{Model, Reach};
use crate::network::TICK_RATE;
use crate::players::Player;
use crate::schema::CALL_TIMEOUT;

/// One call's outcome for one player, and all that can explain it.
pub struct Case<'a> {
    pub made: &'a Made,
    pub player: usize,
    pub session: &'a Player,
    pub history: &'a History,
    /// How many calls of this kind the player has made.
    pub alike: usize,
}

impl Case<'_> {
    pub fn explains(&self, outcome: &Outcome) -> bool {
        let (made, is_gone) = (self.made, self.session.gone.is_some());
        let from_server = made.from.is_none();
        match *outcome {
            Outcome::Delivered => !made.kind.request,
            Outcome::Replied(_) => made.kind.request,
            Outcome::Unanswered => made.kind.request && self.is_at_deadline() && (is_gone || self.was_held_up()),
            Outcome::Unknown => is_gone || (from_server && made.entities().any(|entity| self.may_be_revoked(entity))),
            Outcome::NotDelivered(failure) if from_server => match failure {
                Failure::TimedOut => self.is_at_deadline() && self.was_held_up(),
                Failure::Disconnected => is_gone,
                Failure::Secret(entity) => made.needs.contains(&entity) && self.may_be_revoked(entity),
                Failure::NotHeld => made.entity.is_some_and(|entity| self.may_miss_calls(entity)),
                _ => false,
            },
            Outcome::NotDelivered(Failure::NotHeld) => made.entities().any(|entity| self.was_out_of_view(entity)),
            Outcome::NotDelivered(Failure::NotOwner) => {
                !made.kind.is_limited() && made.entity.is_some_and(|entity| self.was_not_owned(entity))
            }
            // Two may come at once.
            Outcome::NotDelivered(Failure::RateLimited) => made.kind.is_limited() && self.alike > 2,
            _ => false,
        }
    }

    /// Every state of the world that the server may have judged the call by.
    fn models(&self) -> impl Iterator<Item = &Model> {
        self.history.since(self.made.judged_from).chain(&self.made.between_ticks)
    }

    /// A call is made between two ticks, and its timeout is noticed at one.
    fn is_at_deadline(&self) -> bool {
        let timeout: Tick = CALL_TIMEOUT.as_secs() * TICK_RATE;
        (self.history.last_tick() - self.made.tick).abs_diff(timeout) <= 2
    }

    fn was_held_up(&self) -> bool {
        self.session.traffic.explains_wait_since(self.made.tick)
    }

    fn may_be_revoked(&self, entity: Entity) -> bool {
        self.models().any(|model| model.may_revoke(self.player, entity))
    }

    fn was_out_of_view(&self, entity: Entity) -> bool {
        self.models().any(|model| !model.wants(self.player, entity, Reach::Sure))
    }

    fn was_not_owned(&self, entity: Entity) -> bool {
        self.history.since(self.made.tick).any(|model| model.things[&entity].owner != Some(self.player))
    }

    /// A client that has a copy gets the calls of every tick in which that is in view, and of the tick that ends it.
    fn may_miss_calls(&self, entity: Entity) -> bool {
        if !self.made.holders.contains(&self.player) {
            return self.was_out_of_view(entity);
        }
        let model = self.history.at(self.made.tick);
        self.may_be_revoked(entity)
            || (model.things[&entity].ended.is_none() && !model.wants(self.player, entity, Reach::Sure))
    }
}
