//! Writes page records.

use std::num::NonZeroU32;

use super::codes::{Coded, Frames, RARE_CHANGED, Splices, WHOLE};
use super::page::SKIP_BITS;
use super::{Baselines, Page, World};
use crate::bits::{BitWriter, Burst, WORD, mask, width};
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
        page: &Page,
        baselines: Baselines,
    ) -> Baselines {
        let (tick, start) = (world.tick(), writer.mark());
        writer.number(baselines.age.into(), 1);
        if baselines.age > 0 {
            writer.number(baselines.span.into(), 1);
            self.write_changes(writer, world, table, page, baselines);
            if writer.len() - start.bits() > (Page::room(&world.config) - SKIP_BITS * page.live) as usize {
                writer.rewind(start);
                return self.write(writer, world, table, page, Baselines::default());
            }
        } else {
            write_added(writer, world, page, 0);
        }
        let period = Tick::from(page.class.0);
        let checked = (tick / period + Tick::from(page.number / 2)).is_multiple_of(CHECKSUM_TICKS);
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
        page: &Page,
        baselines: Baselines,
    ) {
        let (tick, Baselines { age, span }) = (world.tick(), baselines);
        let (newer, older) = (tick - Tick::from(age), tick - Tick::from(age + span));
        let edited = page.edited > older;
        writer.bit(edited);
        if edited {
            write_removed(writer, page, [older, newer, tick]);
        }

        let spliced =
            (page.number & 1 == 1 && span > 0).then(|| self.splices_for(world, table, page, baselines)).flatten();
        if spliced.is_none() {
            self.code_members(world, table, page, baselines);
        }
        self.write_dense(writer, (world, table), page, baselines, spliced);
        self.write_rare(writer, (world, table), baselines);
        if edited {
            write_added(writer, world, page, newer);
        }
    }

    /// Writes the dense lanes of the members that the newer baseline has, and lists those with a changed rare lane.
    #[inline(never)]
    fn write_dense(
        &mut self,
        writer: &mut BitWriter,
        (world, table): (&World, &Table),
        page: &Page,
        baselines: Baselines,
        spliced: Option<usize>,
    ) {
        let (tick, Baselines { age, span }) = (world.tick(), baselines);
        let (newer, older) = (tick - Tick::from(age), tick - Tick::from(age + span));
        let (Self { recipes, splices, own, spilt, rare }, frames) = (self, Frames::new(world, baselines));
        let codes = spliced.map_or(&own[..], |at| &splices[at].codes);
        let mut code_afresh = |slot, old, spilt: &mut _| {
            let hot = world.history.get(slot);
            frames.code_one(
                recipes.get(table, baselines.pair(), &world.store.layouts, hot.layout),
                hot.offset,
                old,
                spilt,
            )
        };
        // Every lane takes a bit of the page's room, and its code at most a word.
        writer.burst((WORD * Page::room(&world.config)) as usize, |burst: &mut Burst| {
            let mut place = 0;
            let mut write = std::convert::identity(
                #[inline(always)]
                |at: usize, slot: NonZeroU32, old: bool| {
                    let mut code =
                        if old { codes[if spliced.is_some() { slot.get() as usize } else { at }] } else { 0 };
                    if code & (WHOLE | RARE_CHANGED) != WHOLE {
                        std::hint::cold_path();
                        if code & WHOLE == 0 {
                            code = code_afresh(slot, old, spilt);
                            spilt.drain(..).for_each(|(word, len)| burst.bits(word, len));
                        }
                        rare.extend((code & RARE_CHANGED != 0).then_some((place, slot)));
                    }
                    burst.bits(code & mask(WORD), (code >> WORD) as u32 & 63);
                    place += 1;
                },
            );
            if page.edited <= older && span > 0 && page.slots.len() == page.live as usize {
                // Every member is in both baselines.
                for (at, &slot) in page.slots.iter().enumerate() {
                    write(at, slot, true);
                }
            } else {
                for (at, member) in page.members.iter().enumerate() {
                    if member.joined <= newer && member.left > tick {
                        write(at, member.slot, span > 0 && member.joined <= older);
                    }
                }
            }
        });
    }

    /// Writes the rare lanes of the members that were listed.
    #[inline]
    fn write_rare(&mut self, writer: &mut BitWriter, (world, table): (&World, &Table), baselines: Baselines) {
        let mut next = 0;
        for (place, slot) in self.rare.drain(..) {
            writer.bit(true);
            writer.number((place - next).into(), GAP_ORDER);
            let hot = world.history.get(slot);
            let recipe = self.recipes.get(table, baselines.pair(), &world.store.layouts, hot.layout);
            Frames::new(world, baselines).rows(hot.offset, recipe, false).write_rare(writer, recipe);
            next = place + 1;
        }
        writer.bit(false);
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
            let recipe = self.recipes.get(table, baselines.pair(), &world.store.layouts, run[0].layout);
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
