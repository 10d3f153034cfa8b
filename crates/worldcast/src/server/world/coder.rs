//! Writes page records.

use std::num::NonZeroU32;

use super::codes::{Coded, Frames, Splices};
use super::page::{Member, SKIP_BITS};
use super::{Baselines, Page, World};
use crate::bits::{BitWriter, Burst, WORD, number_code, width};
use crate::wire::code::Table;
use crate::wire::page::{Checksum, GAP_ORDER};
use crate::wire::recipe::Recipes;
use crate::wire::write_components;
use crate::{FieldId, Tick, prefetch};

/// Each page carries a checksum once in this many ticks.
const CHECKSUM_TICKS: Tick = 32;

#[derive(Default)]
pub(crate) struct PageCoder {
    recipes: Recipes,
    splices: Vec<Splices>,
    /// The codes of a page's old members, where there are no splices.
    codes: Vec<Coded>,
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
        page: &Page,
        baselines: Baselines,
    ) -> Baselines {
        let (tick, start) = (world.tick(), writer.mark());
        writer.number(baselines.age.into(), 1);
        if baselines.age > 0 {
            writer.number(baselines.span.into(), 1);
            self.write_changes(writer, world, table, page, baselines);
            if writer.len() - start.bits()
                > (Page::room(&world.config) - SKIP_BITS * page.members(tick).len() as u32) as usize
            {
                writer.rewind(start);
                return self.write(writer, world, table, page, Baselines::default());
            }
        } else {
            write_added(writer, world, page.members(tick));
        }
        let period = Tick::from(page.class.0);
        let checked = (tick / period + Tick::from(page.number / 2)).is_multiple_of(CHECKSUM_TICKS);
        writer.bit(checked);
        if checked {
            let mut checksum = Checksum::new();
            for hot in page.members(tick).iter().map(|member| world.history.get(member.slot())) {
                checksum.member(hot.entity, &world.history.frame(tick)[hot.offset as usize..][..hot.len.into()]);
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
        page: &Page,
        baselines: Baselines,
    ) {
        let (tick, Baselines { age, span }) = (world.tick(), baselines);
        let (newer, older) = (tick - Tick::from(age), tick - Tick::from(age + span));
        let (edited, stayed) = (page.edited > older, page.members(newer));
        // The old ones are in both baselines.
        let (old, young) = stayed.split_at(page.members(older).len());
        writer.bit(edited);
        if edited {
            write_removed(writer, page, newer);
            writer.count(young.len());
        }
        let (old, is_own) = (if span > 0 { old } else { &[] }, page.number & 1 == 1);
        let spliced = (is_own && span > 0).then(|| self.splices_for(world, table, baselines, old.len())).flatten();
        if spliced.is_none() {
            self.code_members(world, table, baselines, old);
        }
        let Self { recipes, splices, codes, spilt, rare } = self;
        let mut dense = DenseWriter { world, table, baselines, members: stayed, old: old.len(), recipes, spilt, rare };
        match spliced.map(|at| &splices[at].codes[..]) {
            Some(codes) => dense.write(writer, old, |member| codes[member.index()]),
            None => dense.write(writer, codes, |code| code),
        }
        self.write_rare(writer, (world, table), baselines, spliced);
        if edited {
            write_added(writer, world, &page.members(tick)[stayed.len()..]);
        }
    }

    /// Writes the rare lanes of the members that were listed.
    #[inline]
    fn write_rare(
        &mut self,
        writer: &mut BitWriter,
        (world, table): (&World, &Table),
        baselines: Baselines,
        spliced: Option<usize>,
    ) {
        let (splices, mut next) = (spliced.map(|at| &self.splices[at]), 0);
        for (place, slot) in self.rare.drain(..) {
            let (gap, len) = number_code((place - std::mem::replace(&mut next, place + 1)).into(), GAP_ORDER);
            writer.bits(gap << 1 | 1, len + 1);
            if let Some((bits, len)) = splices.and_then(|splices| splices.rare(slot.get() as usize)) {
                writer.bits(bits, len);
                continue;
            }
            let row = world.history.row(slot);
            let recipe = self.recipes.get(table, baselines.pair(), &world.store.layouts, row.layout);
            let rows = Frames::new(world, baselines).rows(row.offset, recipe, false);
            rows.rare(recipe, |(bits, len)| writer.bits(bits, len));
        }
        writer.bit(false);
    }

    /// Where the splices for a client's own page are, if enough pages have its baselines for there to be any.
    #[inline]
    fn splices_for(&mut self, world: &World, table: &Table, baselines: Baselines, members: usize) -> Option<usize> {
        let (all, key) = (&mut self.splices, (baselines, table.version));
        let at = all.iter().position(|splices| splices.key == key).unwrap_or(all.len());
        all.extend((at == all.len()).then(|| Splices::new(key)));
        let splices = &mut all[at];
        // Coding in the order of memory costs about half of coding in a page's.
        if splices.codes.is_empty() && splices.uses[0].max(splices.uses[1]) > world.history.all().len() / 2 {
            splices.make(world, table, &mut self.recipes);
        }
        splices.uses[0] += members;
        (!splices.codes.is_empty()).then_some(at)
    }

    /// Codes the members that are in both baselines, for this page alone.
    fn code_members(&mut self, world: &World, table: &Table, baselines: Baselines, old: &[Member]) {
        let (frames, row, mut start) =
            (Frames::new(world, baselines), |member: &Member| world.history.row(member.slot()), 0);
        old.iter().for_each(|member| frames.prefetch(row(member).offset));
        self.codes.resize(old.len(), Coded::MISSING);
        for run in old.chunk_by(|a, b| row(a).layout == row(b).layout) {
            let recipe = self.recipes.get(table, baselines.pair(), &world.store.layouts, row(&run[0]).layout);
            frames.code_all(recipe, (start..).zip(run.iter().map(|member| row(member).offset)), &mut self.codes);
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
        let newer = tick - Tick::from(baselines.age);
        let count = |tick| if baselines.age == 0 { 0 } else { page.members(tick).len() };
        let [old, stayed] = [newer - Tick::from(baselines.span), newer].map(count);
        for (place, member) in page.members(tick).iter().map(|member| world.history.row(member.slot())).enumerate() {
            let lanes = &layouts[member.layout].paged;
            if place >= stayed {
                lanes.iter().for_each(|lane| report(lane.field, lane.bits.into()));
                continue;
            }
            let old = baselines.span > 0 && place < old;
            let recipe = self.recipes.get(table, baselines.pair(), layouts, member.layout);
            let rows = frames.rows(member.offset, recipe, old);
            let dense = recipe.dense[usize::from(old)].iter().map(|step| (step, rows.residual(step)));
            let rare = recipe.rare.iter().filter_map(|step| Some((step, rows.residual(step).checked_sub(1)?)));
            for (step, residual) in dense.chain(rare) {
                report(lanes[usize::from(step.at)].field, step.code.encode(residual, step.bits).1);
            }
        }
    }
}

/// Writes the dense lanes of the members that the newer baseline has, and lists those with a changed rare lane.
struct DenseWriter<'a> {
    world: &'a World,
    table: &'a Table,
    baselines: Baselines,
    members: &'a [Member],
    /// How many of the first members are in the older baseline too.
    old: usize,
    recipes: &'a mut Recipes,
    spilt: &'a mut Vec<(u64, u32)>,
    rare: &'a mut Vec<(u32, NonZeroU32)>,
}

impl DenseWriter<'_> {
    /// `keys` has one key for each old member, by which `find` gives its code.
    #[inline(never)]
    fn write<K: Copy>(&mut self, writer: &mut BitWriter, keys: &[K], find: impl Fn(K) -> Coded) {
        // Every lane takes a bit of the page's room, and its code at most a word.
        writer.burst((WORD * Page::room(&self.world.config)) as usize, |burst| {
            let (pairs, _) = keys.as_chunks::<2>();
            for (nth, pair) in pairs.iter().enumerate() {
                let [first, second] = pair.map(&find);
                // Each write waits for the last, so two codes go as one where they can.
                if let Some((bits, len)) = first.join(second) {
                    burst.bits(bits, len);
                } else {
                    self.write_one(burst, 2 * nth, first);
                    self.write_one(burst, 2 * nth + 1, second);
                }
            }
            for place in 2 * pairs.len()..self.members.len() {
                self.write_one(burst, place, keys.get(place).map_or(Coded::MISSING, |&key| find(key)));
            }
        });
    }

    #[inline(always)]
    fn write_one(&mut self, burst: &mut Burst, place: usize, mut code: Coded) {
        if code.is_missing() {
            code = self.code(place);
            self.spilt.drain(..).for_each(|(bits, len)| burst.bits(bits, len));
        }
        if code.rare_changed() {
            self.rare.push((place as u32, self.members[place].slot()));
        }
        let (bits, len) = code.word();
        burst.bits(bits, len);
    }

    #[inline(never)]
    fn code(&mut self, place: usize) -> Coded {
        let row = self.world.history.row(self.members[place].slot());
        let recipe = self.recipes.get(self.table, self.baselines.pair(), &self.world.store.layouts, row.layout);
        Frames::new(self.world, self.baselines).code_one(recipe, row.offset, place < self.old, self.spilt)
    }
}

/// The places on the `newer` baseline's roster that are now empty.
fn write_removed(writer: &mut BitWriter, page: &Page, newer: Tick) {
    let mut place = 0;
    for member in page.departed.iter().filter(|member| (member.joined..member.left).contains(&newer)) {
        writer.bit(true);
        writer.number((member.place - std::mem::replace(&mut place, member.place)) as u64, GAP_ORDER);
    }
    writer.bit(false);
}

/// The members that no baseline has, in full.
fn write_added(writer: &mut BitWriter, world: &World, members: &[Member]) {
    let (frame, added) =
        (world.history.frame(world.tick()), members.iter().map(|member| world.history.get(member.slot())));
    members.iter().for_each(|member| prefetch::at(frame, world.history.row(member.slot()).offset));
    writer.count(members.len());
    let Some(index_bits) = added.clone().map(|hot| width(hot.entity.into())).max() else { return };
    writer.bits(index_bits.into(), 5);
    let mut last = None;
    for hot in added {
        let layout = &world.store.layouts[hot.layout];
        writer.bits(hot.entity.into(), index_bits);
        writer.bit(last == Some(hot.layout));
        if last.replace(hot.layout) != Some(hot.layout) {
            write_components(writer, &layout.components);
        }
        let lanes = layout.paged.iter().zip(&frame[hot.offset as usize..]);
        lanes.for_each(|(lane, &value)| writer.bits(value.into(), lane.bits.into()));
    }
}
