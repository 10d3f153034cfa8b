//! Ranked boards, which every host shares.

use std::sync::Arc;

use serde::Serialize;

use crate::batch::Batch;
use crate::shared::{ScoreAction, ScoreChange};
use crate::writer::Writer;
use crate::{Error, MAX_SCORE, MAX_STANDINGS, Pending, Receipt, Result, Saves, check_key};

/// Names in the order of their scores. Of two with the same score, the one that was committed first comes first.
///
/// ```
/// # use worldcast_saves::{Saves, Sqlite};
/// let saves = Saves::manual(Sqlite::in_memory()?);
/// let laps = saves.board("laps")?.lowest_first();
/// laps.submit("ann", 61.5)?;
/// laps.submit("bob", 58.0)?;
/// let mut asked = laps.standing("ann")?;
/// saves.flush()?;
/// assert_eq!(asked.take().unwrap()?.unwrap().rank, 2);
/// # Ok::<(), worldcast_saves::Error>(())
/// ```
#[derive(Clone)]
pub struct Board {
    writer: Arc<Writer>,
    name: String,
    sign: f64,
}

/// One entry of a [`Board`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// From 1. No two entries have the same.
    pub rank: u64,
    /// A player's name, or whatever else the game ranks.
    pub name: String,
    /// Its score.
    pub score: f64,
}

impl Standing {
    #[doc(hidden)]
    pub fn new(rank: u64, name: String, score: f64) -> Self {
        Self { rank, name, score }
    }
}

impl Saves {
    /// The board with this name, on which the highest score comes first. It starts empty.
    pub fn board(&self, name: &str) -> Result<Board> {
        check_key("a board's name", name)?;
        Ok(Board { writer: self.writer().clone(), name: name.into(), sign: -1.0 })
    }
}

impl Board {
    /// Has the lowest score come first, as for a race. Always use one board the same way.
    #[must_use]
    pub fn lowest_first(self) -> Self {
        Self { sign: 1.0, ..self }
    }

    /// Gives `name` this score, unless it has a better one.
    pub fn submit(&self, name: &str, score: f64) -> Result<Receipt> {
        self.change(name, ScoreAction::KeepBest, score)
    }

    /// Gives `name` this score, whatever it had.
    pub fn set(&self, name: &str, score: f64) -> Result<Receipt> {
        self.change(name, ScoreAction::Set, score)
    }

    /// Adds to the score of `name`, which starts at 0. The sum stops at [`MAX_SCORE`].
    pub fn add(&self, name: &str, amount: f64) -> Result<Receipt> {
        self.change(name, ScoreAction::Add, amount)
    }

    /// Takes `name` off the board.
    pub fn remove(&self, name: &str) -> Result<Receipt> {
        self.change(name, ScoreAction::Remove, 0.0)
    }

    fn change(&self, name: &str, action: ScoreAction, score: f64) -> Result<Receipt> {
        check_key("a name on a board", name)?;
        if !(-MAX_SCORE..=MAX_SCORE).contains(&score) {
            return Err(Error::Invalid(format!("a score must be from -{MAX_SCORE} to {MAX_SCORE}, not {score}")));
        }
        let ticket = self.writer.admit(0)?;
        let change = ScoreChange { board: self.name.clone(), name: name.into(), action, score, sign: self.sign };
        Ok(Batch::with(Some(&self.writer), |batch| {
            batch.bundle.scores.push(change);
            batch.bundle.tickets.push(ticket);
            batch.receipt()
        }))
    }

    /// Reads at most `count` entries from the rank `first` on. The top ten are `range(1, 10)`.
    pub fn range(&self, first: u64, count: u32) -> Result<Pending<Vec<Standing>>> {
        if !(1..=MAX_SCORE as u64).contains(&first) {
            return Err(Error::Invalid(format!("ranks count from 1 to {MAX_SCORE}, so there is no rank {first}")));
        } else if count > MAX_STANDINGS {
            return Err(Error::Limit("entries of a board in one read", MAX_STANDINGS as usize));
        }
        let board = self.name.clone();
        Pending::start(&self.writer, move |store| store.read_standings(&board, first, count))
    }

    /// Reads the rank and the score of `name`, if it has one.
    pub fn standing(&self, name: &str) -> Result<Pending<Option<Standing>>> {
        check_key("a name on a board", name)?;
        let (board, name) = (self.name.clone(), name.to_owned());
        Pending::start(&self.writer, move |store| store.read_standing(&board, &name))
    }
}

impl std::fmt::Debug for Board {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Board").field(&self.name).finish()
    }
}
