//! Writes page records.
//!
//! A member's bits depend on nothing but the entity, the tick, the baselines and the table. So when many private
//! pages have the same baselines, every hot entity is coded once, in the order of memory, and the pages splice those codes.

use std::num::NonZeroU32;

use super::page::SKIP_BITS;
use super::{Baselines, Page, World};
use crate::bits::{BitWriter, Burst, WORD, mask, width};
use crate::unrolled::unrolled;
use crate::wire::code::{Table, Trend, residual};
use crate::wire::page::{Checksum, GAP_ORDER};
use crate::wire::recipe::{Recipe, Recipes, Step};
use crate::wire::write_components;
use crate::{FieldId, Tick, prefetch};

/// Each page carries a checksum once in this many ticks.
const CHECKSUM_TICKS: Tick = 32;

/// The last word of a member's dense codes: the bits, then their length from bit 56, then these flags.
type Coded = u64;
const RARE_CHANGED: Coded = 1 << 63;
/// Set in a splice that is all of the member's dense codes.
const WHOLE: Coded = 1 << 62;

/// What coding against one pair of baselines needs.
struct Frames<'a> {
    now: &'a [u32],
    newer: &'a [u32],
    older: &'a [u32],
    trend: Trend,
}

/// One member's lanes in each frame.
struct Rows<'a>(Frames<'a>);

impl<'a> Frames<'a> {
    #[inline]
    fn new(world: &'a World, Baselines { age, span }: Baselines) -> Self {
        let [now, newer, older] = [0, age, age + span].map(|back| world.history.frame(world.tick() - Tick::from(back)));
        Self { now, newer, older, trend: Trend::new(age.into(), span.into()) }
    }

    /// A member is `old` if it is in both baselines.
    #[inline(always)]
    fn rows(&self, offset: u32, recipe: &Recipe, old: bool) -> Rows<'a> {
        let row = |frame: &'a [u32]| &frame[offset as usize..][..recipe.len];
        let older = row(if old { self.older } else { self.newer });
        Rows(Frames { now: row(self.now), newer: row(self.newer), older, trend: self.trend })
    }

    /// Codes members that are in both baselines, given where each one's code goes and where its lanes are.
    #[inline(never)]
    fn code_all(&self, recipe: &Recipe, members: impl Iterator<Item = (usize, u32)>, codes: &mut [Coded]) {
        unrolled!(count = recipe.dense[1].len(), {
            let steps = (&recipe.dense[1][..count], &recipe.rare[..]);
            for (at, offset) in members {
                codes[at] = self.rows(offset, recipe, true).short(steps).unwrap_or(0);
            }
        });
    }

    /// Codes any member, and appends the words before its last to `spilt`.
    #[inline(never)]
    fn code_one(&self, recipe: &Recipe, offset: u32, old: bool, spilt: &mut Vec<(u64, u32)>) -> Coded {
        let steps = (&recipe.dense[usize::from(old)][..], &recipe.rare[..]);
        self.rows(offset, recipe, old).dense(steps, |word, len| spilt.push((word, len)))
    }

    #[inline(always)]
    fn prefetch(&self, offset: u32) {
        [self.now, self.newer, self.older].into_iter().for_each(|frame| prefetch::at(frame, offset));
    }
}

impl Rows<'_> {
    #[inline(always)]
    fn residual(&self, step: &Step) -> u32 {
        let (Frames { now, newer, older, trend }, at) = (&self.0, usize::from(step.at));
        residual(now[at], trend.predict(step.gain, newer[at], older[at], step.bits), step.bits)
    }

    /// The same as [`dense`](Self::dense), marked as whole, unless it takes more than a word.
    #[inline(always)]
    fn short(&self, (dense, rare): (&[Step], &[Step])) -> Option<Coded> {
        let (mut word, mut len) = (0, 0);
        for step in dense {
            let (bits, count) = step.encode(self.residual(step));
            (word, len) = (word | bits.wrapping_shl(len), len + count);
        }
        (len <= WORD).then(|| word | u64::from(len) << WORD | self.rare_flag(rare) | WHOLE)
    }

    #[inline(always)]
    fn rare_flag(&self, rare: &[Step]) -> Coded {
        let changed = |step: &Step| self.0.now[usize::from(step.at)] != self.0.newer[usize::from(step.at)];
        if rare.iter().any(changed) { RARE_CHANGED } else { 0 }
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
        word | u64::from(len) << WORD | self.rare_flag(rare)
    }

    /// The rare lanes that changed, each after the number of rare lanes that did not.
    fn write_rare(&self, writer: &mut BitWriter, recipe: &Recipe) {
        let mut next = 0;
        for (at, step) in recipe.rare.iter().enumerate() {
            let Some(residual) = self.residual(step).checked_sub(1) else { continue };
            if next > 0 {
                writer.bit(true);
            }
            writer.count(at - std::mem::replace(&mut next, at + 1));
            let (bits, count) = step.code.encode(residual, step.bits);
            writer.bits(bits, count);
        }
        writer.bit(false);
    }
}

/// The codes of every hot entity, for one pair of baselines and one table.
#[derive(Default)]
struct Splices {
    key: (Baselines, u32),
    /// The members that private pages have coded so, in this tick and in the last.
    uses: [usize; 2],
    /// By slot in the history. Empty unless they have been made in this tick.
    codes: Vec<Coded>,
}

impl Splices {
    fn make(&mut self, world: &World, table: &Table, recipes: &mut Recipes) {
        let (frames, Baselines { age, span }) = (Frames::new(world, self.key.0), self.key.0);
        let older = world.tick() - Tick::from(age + span);
        self.codes.resize(world.history.slots(), 0);
        for run in world.history.all().chunk_by(|a, b| a.layout == b.layout) {
            let recipe = recipes.get(table, age.into(), &world.store.layouts, run[0].layout);
            let hot = run.iter().filter(|hot| hot.since <= older);
            frames.code_all(recipe, hot.map(|hot| (hot.slot.get() as usize, hot.offset)), &mut self.codes);
        }
    }
}

#[derive(Default)]
pub(crate) struct PageCoder {
    recipes: Recipes,
    splices: Vec<Splices>,
    /// The codes of the members of a page that has no splices.
    own: Vec<Coded>,
    spilt: Vec<(u64, u32)>,
    /// The members with a changed rare lane: their place on the roster, and their slot.
    rare: Vec<(u32, NonZeroU32)>,
}

impl PageCoder {
    /// Forgets the last tick's codes.
    pub fn reset(&mut self) {
        self.splices.retain(|splices| splices.uses[0] > 0);
        for splices in &mut self.splices {
            splices.uses = [0, splices.uses[0]];
            splices.codes.clear();
        }
    }

    /// Writes everything between the page's number and its list of members to skip. Returns the baselines used.
    pub fn write(
        &mut self,
        writer: &mut BitWriter,
        world: &World,
        table: &Table,
        (number, page): (u16, &Page),
        baselines: Baselines,
    ) -> Baselines {
        let (tick, start) = (world.tick(), writer.mark());
        writer.number(baselines.age.into(), 1);
        if baselines.age > 0 {
            writer.number(baselines.span.into(), 1);
            self.write_changes(writer, world, table, (number, page), baselines);
            if writer.len() - start.bits() > (Page::room(&world.config) - SKIP_BITS * page.live) as usize {
                writer.rewind(start);
                return self.write(writer, world, table, (number, page), Baselines::default());
            }
        } else {
            write_added(writer, world, page, 0);
        }
        let period = Tick::from(page.class.0);
        let checked = (tick / period + Tick::from(number / 2)).is_multiple_of(CHECKSUM_TICKS);
        writer.bit(checked);
        if checked {
            let mut checksum = Checksum::new();
            page.members.iter().for_each(|member| prefetch::at(world.history.frame(tick), member.offset));
            for member in page.members.iter().filter(|member| member.is_in(tick)) {
                let len = world.store.layouts[member.layout].paged.len();
                checksum.member(member.entity, &world.history.frame(tick)[member.offset as usize..][..len]);
            }
            writer.bits(checksum.finish(), Checksum::BITS);
        }
        baselines
    }

    #[inline]
    fn write_changes(
        &mut self,
        writer: &mut BitWriter,
        world: &World,
        table: &Table,
        (number, page): (u16, &Page),
        baselines: Baselines,
    ) {
        let (tick, Baselines { age, span }) = (world.tick(), baselines);
        let (newer, older) = (tick - Tick::from(age), tick - Tick::from(age + span));
        let edited = page.edited > older;
        writer.bit(edited);
        if edited {
            write_removed(writer, page, [older, newer, tick]);
        }

        let (frames, layouts, history) = (Frames::new(world, baselines), &world.store.layouts, &world.history);
        let spliced = (number & 1 == 1 && span > 0).then(|| self.splices_for(world, table, page, baselines)).flatten();
        if spliced.is_none() {
            self.code_members(world, table, page, baselines);
        }
        let Self { recipes, splices, own, spilt, rare } = self;
        let codes = spliced.map_or(&own[..], |at| &splices[at].codes);
        // Every member is then in both baselines.
        let steady = !edited && span > 0 && page.slots.len() == page.live as usize;

        // Every lane takes a bit of the page's room, and its code at most a word.
        writer.burst((WORD * Page::room(&world.config)) as usize, |burst: &mut Burst| {
            let mut place = 0;
            for (at, &slot) in page.slots.iter().enumerate() {
                let mut old = true;
                if !steady {
                    let member = &page.members[at];
                    if member.joined > newer || member.left <= tick {
                        continue;
                    }
                    old = span > 0 && member.joined <= older;
                }
                let mut code = codes[if spliced.is_some() { slot.get() as usize } else { at }];
                if !old || code & WHOLE == 0 {
                    let hot = history.get(slot);
                    code = frames.code_one(recipes.get(table, age.into(), layouts, hot.layout), hot.offset, old, spilt);
                    spilt.drain(..).for_each(|(word, len)| burst.bits(word, len));
                }
                burst.bits(code & mask(WORD), (code >> WORD) as u32 & 63);
                if code & RARE_CHANGED != 0 {
                    rare.push((place, slot));
                }
                place += 1;
            }
        });

        let mut next = 0;
        for (place, slot) in rare.drain(..) {
            writer.bit(true);
            writer.number((place - next).into(), GAP_ORDER);
            let hot = history.get(slot);
            let recipe = recipes.get(table, age.into(), layouts, hot.layout);
            frames.rows(hot.offset, recipe, false).write_rare(writer, recipe);
            next = place + 1;
        }
        writer.bit(false);
        if edited {
            write_added(writer, world, page, newer);
        }
    }

    /// Where the splices for a private page are, if enough pages have its baselines for there to be any.
    #[inline]
    fn splices_for(&mut self, world: &World, table: &Table, page: &Page, baselines: Baselines) -> Option<usize> {
        let (all, key) = (&mut self.splices, (baselines, table.version));
        let at = all.iter().position(|splices| splices.key == key).unwrap_or(all.len());
        all.extend((at == all.len()).then(|| Splices { key, ..Splices::default() }));
        let splices = &mut all[at];
        // Coding in the order of memory costs about half of coding in a page's.
        if splices.codes.is_empty() && splices.uses[0].max(splices.uses[1]) > world.history.all().len() / 2 {
            splices.make(world, table, &mut self.recipes);
        }
        splices.uses[0] += page.slots.len();
        (!splices.codes.is_empty()).then_some(at)
    }

    /// Codes the members that are in both baselines, for this page alone.
    fn code_members(&mut self, world: &World, table: &Table, page: &Page, baselines: Baselines) {
        let (tick, frames, mut start) = (world.tick(), Frames::new(world, baselines), 0);
        let older = tick - Tick::from(baselines.age + baselines.span);
        prefetch::all(&page.members[..]);
        page.members.iter().for_each(|member| frames.prefetch(member.offset));
        self.own.clear();
        self.own.resize(page.members.len(), 0);
        for run in page.members.chunk_by(|a, b| a.layout == b.layout).filter(|_| baselines.span > 0) {
            let old = (start..).zip(run).filter(|(_, member)| member.joined <= older && member.left > tick);
            let recipe = self.recipes.get(table, baselines.age.into(), &world.store.layouts, run[0].layout);
            frames.code_all(recipe, old.map(|(at, member)| (at, member.offset)), &mut self.own);
            start += run.len();
        }
    }

    /// Reports the bits that each lane's value took in a record with these baselines.
    pub fn meter(
        &mut self,
        (world, table): (&World, &Table),
        page: &Page,
        baselines: Baselines,
        mut report: impl FnMut(FieldId, u32),
    ) {
        let (tick, frames, layouts) = (world.tick(), Frames::new(world, baselines), &world.store.layouts);
        let newer = if baselines.age == 0 { 0 } else { tick - Tick::from(baselines.age) };
        for member in page.members.iter().filter(|member| member.is_in(tick)) {
            let lanes = &layouts[member.layout].paged;
            if member.joined > newer {
                lanes.iter().for_each(|lane| report(lane.field, lane.bits.into()));
                continue;
            }
            let old = baselines.span > 0 && member.joined <= newer - Tick::from(baselines.span);
            let recipe = self.recipes.get(table, baselines.age.into(), layouts, member.layout);
            let rows = frames.rows(member.offset, recipe, old);
            let dense = recipe.dense[usize::from(old)].iter().map(|step| (step, rows.residual(step)));
            let rare = recipe.rare.iter().filter_map(|step| Some((step, rows.residual(step).checked_sub(1)?)));
            for (step, residual) in dense.chain(rare) {
                report(lanes[usize::from(step.at)].field, step.code.encode(residual, step.bits).1);
            }
        }
    }
}

/// The places on the newer baseline's roster that are now empty, then how many of the rest the older one lacks.
fn write_removed(writer: &mut BitWriter, page: &Page, [older, newer, tick]: [Tick; 3]) {
    let (mut stayed, mut young) = (0, 0);
    for member in page.members.iter().filter(|member| member.is_in(newer)) {
        if member.left > tick {
            (stayed, young) = (stayed + 1, young + usize::from(member.joined > older));
        } else {
            writer.bit(true);
            writer.number(std::mem::take(&mut stayed), GAP_ORDER);
        }
    }
    writer.bit(false);
    writer.count(young);
}

/// The members that joined after `baseline`, in full.
fn write_added(writer: &mut BitWriter, world: &World, page: &Page, baseline: Tick) {
    let tick = world.tick();
    let first = page.members.partition_point(|member| member.joined <= baseline);
    page.members[first..].iter().for_each(|member| prefetch::at(world.history.frame(tick), member.offset));
    let added = || page.members[first..].iter().filter(|member| member.is_in(tick));
    writer.count(added().count());
    let Some(index_bits) = added().map(|member| width(member.entity.into())).max() else { return };
    writer.bits(index_bits.into(), 5);
    let mut last = None;
    for member in added() {
        let layout = &world.store.layouts[member.layout];
        writer.bits(member.entity.into(), index_bits);
        writer.bit(last == Some(member.layout));
        if last.replace(member.layout) != Some(member.layout) {
            write_components(writer, &layout.components);
        }
        let row = &world.history.frame(tick)[member.offset as usize..];
        layout.paged.iter().zip(row).for_each(|(lane, &value)| writer.bits(value.into(), lane.bits.into()));
    }
}
