//! A page: an ordered roster of hot entities, whose update carries no ids and fits one packet.

use std::num::NonZeroU32;

use super::{History, Hot, World};
use crate::bits::{BitWriter, WORD, mask, width};
use crate::limits::MAX_ENTITIES;
use crate::schema::{Layout, LayoutId, PagedLane};
use crate::wire::code::{Param, Table, Trend, age_class, residual};
use crate::wire::page::{Checksum, GAP_ORDER, HISTORY};
use crate::wire::{components_len, write_components};
use crate::{FieldId, ServerConfig, Tick};

/// The bits of a packet that a page's members cannot use.
const OVERHEAD_BITS: u32 = 240;
/// The bits that a member may take in its page's list of members to skip.
const SKIP_BITS: u32 = 2;
/// Each page carries a checksum once in this many ticks.
const CHECKSUM_TICKS: Tick = 32;

#[derive(Debug, Clone, Copy)]
struct Member {
    entity: u32,
    slot: NonZeroU32,
    offset: u32,
    layout: LayoutId,
    load: u16,
    /// It is on the roster from this tick up to, but not including, `left`.
    joined: Tick,
    left: Tick,
}

impl Member {
    #[inline]
    fn is_in(&self, tick: Tick) -> bool {
        self.joined <= tick && tick < self.left
    }
}

#[derive(Default)]
pub(crate) struct Page {
    /// In the order of joining. Those that left stay for as long as a baseline may have them.
    members: Vec<Member>,
    /// The ticks between its updates, and its band of distance.
    pub class: (u16, u8),
    load: u32,
    pub live: u32,
    /// The latest tick at which the roster changes.
    edited: Tick,
    /// The last tick at which a member moved.
    pub moved: Tick,
}

/// How many ticks back the newer baseline is, and how many more the older one. Zero stands for none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Baselines {
    pub age: u8,
    pub span: u8,
}

impl Page {
    /// The bits that a page has for its members.
    pub fn room(config: &ServerConfig) -> u32 {
        config.packet_bytes as u32 * 8 - OVERHEAD_BITS
    }

    /// The bits that a member takes with no baseline. Since that always fits, it is the fallback for any record.
    pub fn load(layout: &Layout) -> u32 {
        let lanes: u32 = layout.paged.iter().map(|lane| u32::from(lane.bits)).sum();
        width(MAX_ENTITIES as u64 - 1) + 1 + components_len(&layout.components) + lanes + SKIP_BITS
    }

    /// A page of `class` with a load of at most `most`, made if need be.
    pub fn find(pages: &mut Vec<Self>, class: (u16, u8), most: u32) -> Option<usize> {
        let found = pages.iter().rposition(|page| page.live > 0 && page.class == class && page.load <= most);
        let at = found.or_else(|| pages.iter().position(|page| page.live == 0)).unwrap_or(pages.len());
        if at == pages.len() {
            (at < crate::wire::page::MAX_PAGES / 2).then(|| pages.push(Self::default()))?;
        }
        pages[at].class = class;
        Some(at)
    }

    pub fn join(&mut self, hot: &Hot, load: u32, joined: Tick) {
        let (entity, slot, offset, layout) = (hot.entity, hot.slot, hot.offset, hot.layout);
        self.members.push(Member { entity, slot, offset, layout, load: load as u16, joined, left: Tick::MAX });
        (self.load, self.live, self.edited) = (self.load + load, self.live + 1, self.edited.max(joined));
    }

    pub fn leave(&mut self, entity: u32, tick: Tick) {
        let member = self.members.iter_mut().find(|member| member.entity == entity && member.left == Tick::MAX);
        let member = member.expect("only a member leaves");
        member.left = tick;
        (self.load, self.live, self.edited) =
            (self.load - u32::from(member.load), self.live - 1, self.edited.max(tick));
    }

    /// The roster at `tick`.
    pub fn roster(&self, tick: Tick) -> impl Iterator<Item = u32> {
        self.members.iter().filter(move |member| member.is_in(tick)).map(|member| member.entity)
    }

    /// Learns when a member last moved, and forgets those that no baseline from `acked` on can have.
    #[inline]
    pub fn refresh(&mut self, history: &History, tick: Tick, acked: Tick) {
        if self.members.len() > self.live as usize {
            self.members.retain(|member| member.left > acked.max(tick.saturating_sub(HISTORY)));
        }
        for member in self.members.iter().filter(|member| member.left == Tick::MAX) {
            self.moved = self.moved.max(history.get(member.slot).moved);
            if self.moved == tick {
                break;
            }
        }
    }
}

/// One member's dense codes, as they were last made.
#[derive(Clone, Copy, Default)]
struct Cached {
    key: u64,
    /// The bits, then their length from bit 56, then whether a rare lane changed.
    code: u64,
}

/// What coding a member against one pair of baselines needs.
struct Frames<'a> {
    now: &'a [u32],
    newer: &'a [u32],
    older: &'a [u32],
    params: &'a [Param],
    trend: Trend,
}

impl<'a> Frames<'a> {
    fn new(world: &'a World, table: &'a Table, Baselines { age, span }: Baselines) -> Self {
        let [now, newer, older] = [0, age, age + span].map(|back| world.history.frame(world.tick() - Tick::from(back)));
        Self {
            now,
            newer,
            older,
            params: table.class(age_class(age.into())),
            trend: Trend::new(age.into(), span.into()),
        }
    }

    /// Visits each lane with its parameters and its residual.
    #[inline(always)]
    fn residuals(
        &self,
        member: &Member,
        lanes: &[PagedLane],
        old: bool,
        mut visit: impl FnMut(&PagedLane, &Param, u32),
    ) {
        let row = |frame: &'a [u32]| &frame[member.offset as usize..][..lanes.len()];
        let (now, newer, older) = (row(self.now), row(self.newer), row(if old { self.older } else { self.newer }));
        for (at, lane) in lanes.iter().enumerate() {
            let param = &self.params[usize::from(lane.id)];
            let prediction =
                if param.rare { newer[at] } else { self.trend.predict(param.gain, newer[at], older[at], lane.bits) };
            visit(lane, param, residual(now[at], prediction, lane.bits));
        }
    }
}

/// Writes page records. A member's bits depend on nothing but the entity, the tick, the baselines and the
/// table, so they are made once and spliced into every page that needs them.
#[derive(Default)]
pub(crate) struct PageCoder {
    /// By slot in the history.
    cache: Vec<Cached>,
    /// The members with a changed rare lane: their place on the roster, and among the members.
    rare: Vec<(u32, u32)>,
}

impl PageCoder {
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
            self.write_changes(writer, world, table, page, baselines);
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
            for member in page.members.iter().filter(|member| member.is_in(tick)) {
                let len = world.store.layouts[member.layout].paged.len();
                checksum.member(member.entity, &world.history.frame(tick)[member.offset as usize..][..len]);
            }
            writer.bits(checksum.finish(), Checksum::BITS);
        }
        baselines
    }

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

        let frames = Frames::new(world, table, baselines);
        let key = tick << 32 | u64::from(table.version as u16) << 16 | u64::from(age) << 8;
        self.cache.resize(self.cache.len().max(world.history.slots()), Cached::default());
        let staying = (0..).zip(&page.members).filter(|(_, member)| member.joined <= newer && member.left > tick);
        for (place, (at, member)) in (0..).zip(staying) {
            let old = span > 0 && member.joined <= older;
            let (key, cached) = (key | if old { span.into() } else { 0 }, &mut self.cache[member.slot.get() as usize]);
            let mut code = cached.code;
            if cached.key != key {
                let start = writer.len();
                code = dense_codes(writer, &frames, member, &world.store.layouts[member.layout].paged, old);
                // A code too long for one word is already partly written.
                if writer.len() == start {
                    *cached = Cached { key, code };
                }
            }
            writer.bits(code & mask(WORD), (code >> WORD) as u32 & 63);
            if code >> 63 == 1 {
                self.rare.push((place, at));
            }
        }

        let mut next = 0;
        for (place, at) in self.rare.drain(..) {
            writer.bit(true);
            writer.number((place - next).into(), GAP_ORDER);
            let member = &page.members[at as usize];
            write_rare(writer, &frames, member, &world.store.layouts[member.layout].paged);
            next = place + 1;
        }
        writer.bit(false);
        if edited {
            write_added(writer, world, page, newer);
        }
    }
}

/// Returns the last word of the member's dense codes, laid out as in [`Cached`], and writes any before it.
#[inline(always)]
fn dense_codes(writer: &mut BitWriter, frames: &Frames, member: &Member, lanes: &[PagedLane], old: bool) -> u64 {
    let (mut word, mut len, mut rare) = (0, 0, 0);
    frames.residuals(member, lanes, old, |lane, param, residual| {
        if param.rare {
            rare |= residual;
            return;
        }
        let (bits, count) = if old { param.trend } else { param.delta }.encode(residual, lane.bits);
        if len + count > WORD {
            writer.bits(word, len);
            (word, len) = (0, 0);
        }
        (word, len) = (word | bits << len, len + count);
    });
    word | u64::from(len) << WORD | u64::from(rare != 0) << 63
}

/// The rare lanes that changed, each after the number of rare lanes that did not.
fn write_rare(writer: &mut BitWriter, frames: &Frames, member: &Member, lanes: &[PagedLane]) {
    let (mut unchanged, mut first) = (0, true);
    frames.residuals(member, lanes, false, |lane, param, residual| match residual {
        _ if !param.rare => {}
        0 => unchanged += 1,
        _ => {
            if !std::mem::take(&mut first) {
                writer.bit(true);
            }
            writer.count(std::mem::take(&mut unchanged));
            let (bits, count) = param.delta.encode(residual - 1, lane.bits);
            writer.bits(bits, count);
        }
    });
    writer.bit(false);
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

impl Page {
    /// Reports the bits that each lane's value took in a record with these baselines.
    pub fn meter(&self, world: &World, table: &Table, baselines: Baselines, mut report: impl FnMut(FieldId, u32)) {
        let (tick, frames) = (world.tick(), Frames::new(world, table, baselines));
        let newer = if baselines.age == 0 { 0 } else { tick - Tick::from(baselines.age) };
        for member in self.members.iter().filter(|member| member.is_in(tick)) {
            let lanes = &world.store.layouts[member.layout].paged;
            if member.joined > newer {
                lanes.iter().for_each(|lane| report(lane.field, lane.bits.into()));
                continue;
            }
            let old = baselines.span > 0 && member.joined <= newer - Tick::from(baselines.span);
            frames.residuals(member, lanes, old, |lane, param, residual| match (param.rare, residual) {
                (true, 0) => {}
                (true, _) => report(lane.field, param.delta.encode(residual - 1, lane.bits).1),
                (false, _) => {
                    report(lane.field, if old { param.trend } else { param.delta }.encode(residual, lane.bits).1)
                }
            });
        }
    }
}
