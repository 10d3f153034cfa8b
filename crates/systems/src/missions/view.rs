//! Missions as clients see them.

use worldcast::systems::Claim;
use worldcast::{Call, Component, Data};

use super::book::Rule;
use crate::loot::Refusal;

/// On a party's mission, which the game ends by despawning it.
pub(super) static JOINT: Claim = Claim::on(
    &[Mission::NAME],
    "it shows how a mission stands: use `missions.report`, `missions.start`, `missions.abandon` and `missions.reroll`",
);
/// On a player's mission.
pub(super) static OWN: Claim = Claim { life: true, audience: true, ..JOINT };

/// A mission, on an entity that only its player or its party is sent.
#[derive(Debug, Clone, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Mission {
    /// Its name in the data.
    #[field(interned)]
    pub name: String,
    /// Its text, or else its name.
    #[field(interned)]
    pub text: String,
    /// Empty unless it was drawn from a pool.
    #[field(interned)]
    pub pool: String,
    /// The name of the player who holds it, who also owns the entity. It is empty for a party's mission.
    pub player: String,
    /// In the data's order.
    pub objectives: Vec<Objective>,
    /// Whether it has been completed.
    pub done: bool,
    /// The credits that a [`Reroll`] costs, if it can be rerolled.
    pub reroll: Option<u32>,
    /// When its pool resets, in seconds since 1970.
    pub ends: Option<i64>,
    /// When it fails unless it is done, in seconds since 1970.
    pub deadline: Option<i64>,
}

/// One thing that a mission asks for.
#[derive(Debug, Clone, PartialEq, Eq, Data)]
#[non_exhaustive]
pub struct Objective {
    /// Its text, or else its deed and its target.
    #[field(interned)]
    pub text: String,
    /// How many times it has been done.
    pub progress: u32,
    /// How many times it must be.
    pub count: u32,
}

/// Swaps the mission that it is called on for another of its pool.
///
/// The reply is a [`Refusal`], or none once the swap has been committed.
#[derive(Debug, Clone, Call)]
#[call(from_client, reply = Option<Refusal>, rate = 10)]
pub struct Reroll {}

impl Mission {
    /// As it is for a party.
    pub(super) fn of(name: &str, rule: &Rule, progress: &[u32], done: bool) -> Self {
        let progress = progress.iter().copied().chain(std::iter::repeat(0));
        let objectives = rule.objectives.iter().zip(progress).map(|(goal, progress)| {
            let plain = || goal.target.as_ref().map_or(goal.deed.clone(), |target| format!("{} {target}", goal.deed));
            Objective { text: goal.text.clone().unwrap_or_else(plain), progress, count: goal.count }
        });
        let (text, (pool, player, reroll, ends)) = (rule.text.as_deref().unwrap_or(name).into(), Default::default());
        Self {
            name: name.into(),
            text,
            pool,
            player,
            objectives: objectives.collect(),
            done,
            reroll,
            ends,
            deadline: None,
        }
    }
}
