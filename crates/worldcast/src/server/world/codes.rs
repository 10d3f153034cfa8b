//! The codes of one member of a page.
//!
//! They depend on nothing but the entity, the tick, the baselines and the table. So when many private pages have
//! the same baselines, every hot entity is coded once, in the order of memory, and the pages splice those codes.

use super::{Baselines, World};
use crate::bits::{WORD, number_code};
use crate::unrolled::unrolled;
use crate::wire::code::{Table, predict, residual};
use crate::wire::recipe::{Recipe, Recipes, Step};
use crate::{Tick, prefetch};

/// One word of a member's codes. The low byte has its length and two flags, and the bits follow.
#[derive(Debug, Clone, Copy)]
pub(super) struct Coded(u64);

impl Coded {
    const RARE_CHANGED: u64 = 1 << 7;
    /// Stands for a member that has to be coded as it is written.
    pub const MISSING: Self = Self(1 << 6);

    #[inline(always)]
    fn new(bits: u64, len: u32, rare_changed: bool) -> Self {
        Self(bits << 8 | u64::from(len) | if rare_changed { Self::RARE_CHANGED } else { 0 })
    }

    #[inline(always)]
    pub fn is_missing(self) -> bool {
        self.0 & Self::MISSING.0 != 0
    }

    #[inline(always)]
    pub fn rare_changed(self) -> bool {
        self.0 & Self::RARE_CHANGED != 0
    }

    /// The bits and their length.
    #[inline(always)]
    pub fn word(self) -> (u64, u32) {
        (self.0 >> 8, self.0 as u32 & 63)
    }

    /// This code and the next as one word, if they fit and neither has a flag, which here counts as a length.
    #[inline(always)]
    pub fn join(self, next: Self) -> Option<(u64, u32)> {
        let (len, next_len) = (u32::from(self.0 as u8), u32::from(next.0 as u8));
        (len + next_len <= WORD).then(|| (self.0 >> 8 | next.0 >> 8 << len, len + next_len))
    }
}

/// What coding against one pair of baselines needs.
pub(super) struct Frames<'a> {
    now: &'a [u32],
    newer: &'a [u32],
    older: &'a [u32],
}

/// One member's lanes in each frame.
pub(super) struct Rows<'a>(Frames<'a>);

impl<'a> Frames<'a> {
    #[inline]
    pub fn new(world: &'a World, Baselines { age, span }: Baselines) -> Self {
        let [now, newer, older] = [0, age, age + span].map(|back| world.history.frame(world.tick() - Tick::from(back)));
        Self { now, newer, older }
    }

    /// A member is `old` if it is in both baselines.
    #[inline(always)]
    pub fn rows(&self, offset: u32, recipe: &Recipe, old: bool) -> Rows<'a> {
        let row = |frame: &'a [u32]| &frame[offset as usize..][..recipe.len];
        let older = row(if old { self.older } else { self.newer });
        Rows(Frames { now: row(self.now), newer: row(self.newer), older })
    }

    /// Codes members that are in both baselines, given where each one's code goes and where its lanes are.
    #[inline(never)]
    pub fn code_all(&self, recipe: &Recipe, members: impl Iterator<Item = (usize, u32)>, codes: &mut [Coded]) {
        // Frames of one length share their bounds checks.
        let len = self.now.len().min(self.newer.len()).min(self.older.len());
        let frames = Self { now: &self.now[..len], newer: &self.newer[..len], older: &self.older[..len] };
        unrolled!(count = recipe.dense[1].len(), {
            let steps = (&recipe.dense[1][..count], &recipe.rare[..]);
            for (at, offset) in members {
                codes[at] = frames.rows(offset, recipe, true).short(steps).unwrap_or(Coded::MISSING);
            }
        });
    }

    /// Codes any member, and appends the words before its last to `spilt`.
    #[inline(never)]
    pub fn code_one(&self, recipe: &Recipe, offset: u32, old: bool, spilt: &mut Vec<(u64, u32)>) -> Coded {
        let steps = (&recipe.dense[usize::from(old)][..], &recipe.rare[..]);
        self.rows(offset, recipe, old).dense(steps, |word, len| spilt.push((word, len)))
    }

    #[inline(always)]
    pub fn prefetch(&self, offset: u32) {
        [self.now, self.newer, self.older].into_iter().for_each(|frame| prefetch::at(frame, offset));
    }
}

impl Rows<'_> {
    #[inline(always)]
    pub fn residual(&self, step: &Step) -> u32 {
        let (Frames { now, newer, older }, at) = (&self.0, usize::from(step.at));
        residual(now[at], predict(step.weight, newer[at], older[at], step.bits), step.bits)
    }

    /// The codes of the dense lanes, if they fit one word.
    #[inline(always)]
    fn short(&self, (dense, rare): (&[Step], &[Step])) -> Option<Coded> {
        let (mut word, mut len) = (0, 0);
        for step in dense {
            let (bits, count) = step.encode(self.residual(step));
            (word, len) = (word | bits.wrapping_shl(len), len + count);
        }
        (len <= WORD).then(|| Coded::new(word, len, self.any_changed(rare)))
    }

    #[inline(always)]
    fn any_changed(&self, steps: &[Step]) -> bool {
        steps.iter().any(|step| self.0.now[usize::from(step.at)] != self.0.newer[usize::from(step.at)])
    }

    /// Gives any words before the last to `spill`.
    #[inline(always)]
    fn dense(&self, (dense, rare): (&[Step], &[Step]), mut spill: impl FnMut(u64, u32)) -> Coded {
        let (mut word, mut len) = (0, 0);
        for step in dense {
            let (bits, count) = step.encode(self.residual(step));
            if len + count > WORD {
                spill(word, len);
                (word, len) = (0, 0);
            }
            (word, len) = (word | bits << len, len + count);
        }
        Coded::new(word, len, self.any_changed(rare))
    }

    /// Gives `put` the rare lanes that changed, each after the number of rare lanes that did not.
    #[inline(always)]
    pub fn rare(&self, recipe: &Recipe, mut put: impl FnMut((u64, u32))) {
        let mut next = 0;
        for (at, step) in (0..).zip(&recipe.rare) {
            let Some(residual) = self.residual(step).checked_sub(1) else { continue };
            if next > 0 {
                put((1, 1));
            }
            put(number_code(at - std::mem::replace(&mut next, at + 1), 0));
            put(step.code.encode(residual, step.bits));
        }
        put((0, 1));
    }

    /// The codes of the rare lanes that changed, if they fit one word.
    fn short_rare(&self, recipe: &Recipe) -> Option<Coded> {
        let (mut word, mut len) = (0, 0);
        self.rare(recipe, |(bits, count)| (word, len) = (word | bits.wrapping_shl(len), len + count));
        (len <= WORD).then(|| Coded::new(word, len, false))
    }
}

/// The codes of every hot entity, for one pair of baselines and one table.
#[derive(Default)]
pub(super) struct Splices {
    pub key: (Baselines, u32),
    /// The members that private pages have coded so, in this tick and in the last.
    pub uses: [usize; 2],
    /// By slot in the history. Empty unless they have been made in this tick.
    pub codes: Vec<Coded>,
    /// The rare lanes, by slot. Those of earlier ticks remain where `codes` says that none changed.
    rare: Vec<Coded>,
}

impl Splices {
    pub fn new(key: (Baselines, u32)) -> Self {
        Self { key, ..Self::default() }
    }

    pub fn make(&mut self, world: &World, table: &Table, recipes: &mut Recipes) {
        let (frames, Baselines { age, span }) = (Frames::new(world, self.key.0), self.key.0);
        let older = world.tick() - Tick::from(age + span);
        self.codes.resize(world.history.slots(), Coded::MISSING);
        self.rare.resize(world.history.slots(), Coded::MISSING);
        for run in world.history.all().chunk_by(|a, b| a.layout == b.layout) {
            let recipe = recipes.get(table, self.key.0.pair(), &world.store.layouts, run[0].layout);
            let hot = run.iter().filter(|hot| hot.since <= older).map(|hot| (hot.slot.get() as usize, hot.offset));
            frames.code_all(recipe, hot.clone(), &mut self.codes);
            for (slot, offset) in hot.filter(|&(slot, _)| self.codes[slot].rare_changed()) {
                self.rare[slot] = frames.rows(offset, recipe, false).short_rare(recipe).unwrap_or(Coded::MISSING);
            }
        }
    }

    /// A member's changed rare lanes, if they were coded here.
    #[inline(always)]
    pub fn rare(&self, slot: usize) -> Option<(u64, u32)> {
        (self.codes[slot].rare_changed() && !self.rare[slot].is_missing()).then(|| self.rare[slot].word())
    }
}
