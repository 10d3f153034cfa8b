//! A client's pages: which entities are in its private ones, and what it has acknowledged of each.

use std::num::NonZeroU16;
use std::sync::Arc;

use super::blobs::Note;
use super::flights::Item;
use super::packet::Placed;
use super::{Session, Turn};
use crate::server::stats::Counter;
use crate::server::world::{Baselines, Hot, Page, Spans, World};
use crate::wire::code::Table;
use crate::wire::message;
use crate::wire::page::HISTORY;
use crate::{Cause, Disconnect, Tick, prefetch};

/// While distance matters, each page's members are measured once in this many ticks.
const SWEEP_TICKS: Tick = 8;
/// Under a tight budget, pages are split at these shares of the view's radius, so that near ones can go more often.
const BANDS: [f32; 2] = [0.25, 0.5];
/// How far past the edge of its band or tier a member must be to change pages.
const HYSTERESIS: f32 = 1.1;

/// One client's progress with one page.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Feed {
    acked: Tick,
    /// Bit `n` says that the client also keeps the record of `n + 1` ticks before `acked`.
    earlier: u32,
    packet: u16,
    sent: Tick,
    /// A record of this tick or a later one must arrive, even if nothing moves.
    forced: Tick,
    pub score: f32,
    /// That of its most important member, when last measured.
    weight: Option<f32>,
}

impl Feed {
    #[inline]
    pub fn mark_sent(&mut self, tick: Tick, packet: u64) {
        (self.sent, self.packet, self.score) = (tick, packet as u16, 0.0);
    }

    #[inline]
    pub fn baselines(&mut self, tick: Tick, spans: &Spans) -> Baselines {
        let age = tick - self.acked;
        if self.acked == 0 || age >= HISTORY {
            return Baselines::default();
        }
        let usable = self.earlier & crate::bits::mask((HISTORY - 1 - age).min(32) as u32) as u32;
        let wanted = u32::from(spans[age as usize]);
        let span = match usable >> (wanted - 1) {
            0 => crate::bits::width(usable.into()),
            far => wanted + far.trailing_zeros(),
        };
        // The client forgets whatever is older than a record's baselines.
        self.earlier &= crate::bits::mask(span) as u32;
        Baselines { age: age as u8, span: span as u8 }
    }
}

/// Shared pages have even numbers, and private pages odd ones.
pub(super) struct Feeds {
    shared: Vec<Feed>,
    private: Vec<Feed>,
    pages: Vec<Page>,
    /// The table that the client has acknowledged, and which of its two that is.
    pub table: (Arc<Table>, bool),
    pub table_in_flight: bool,
    /// Acknowledgements of earlier records are no baselines, since the client reported a mismatch.
    valid_from: Tick,
}

impl Feeds {
    pub fn new(table: Arc<Table>) -> Self {
        let (shared, private, pages) = Default::default();
        Self { shared, private, pages, table: (table, false), table_in_flight: false, valid_from: 0 }
    }

    #[inline]
    pub fn feed(&mut self, number: u16) -> &mut Feed {
        let (feeds, at) = (if number & 1 == 0 { &mut self.shared } else { &mut self.private }, usize::from(number / 2));
        if feeds.len() <= at {
            feeds.resize(at + 1, Feed::default());
        }
        &mut feeds[at]
    }

    #[inline]
    pub fn page<'a>(&'a self, world: &'a World, number: u16) -> &'a Page {
        &(if number & 1 == 0 { &world.shared } else { &self.pages })[usize::from(number / 2)]
    }

    #[inline]
    pub fn run(&mut self, first: u16, count: u16) -> &mut [Feed] {
        let feeds = if first & 1 == 0 { &mut self.shared } else { &mut self.private };
        &mut feeds[usize::from(first / 2)..][..count.into()]
    }

    /// Whether the client has a feed for each shared page, and no private page.
    #[inline]
    pub fn are_all_shared(&self, world: &World) -> bool {
        self.pages.is_empty() && self.shared.len() == world.shared.len()
    }

    /// The baselines of a run of pages. Neighbours travel together, so most have the same.
    #[inline]
    pub fn baselines(&mut self, first: u16, count: u16, tick: Tick, spans: &Spans) -> impl Iterator<Item = Baselines> {
        let (mut known, mut baselines, mut earlier) = ((0, 0), Baselines::default(), 0);
        self.run(first, count).iter_mut().map(move |feed| {
            if known != (feed.acked, feed.earlier) {
                known = (feed.acked, feed.earlier);
                (baselines, earlier) = (feed.baselines(tick, spans), feed.earlier);
            }
            feed.earlier = earlier;
            baselines
        })
    }

    #[inline]
    pub fn acknowledge(&mut self, first: u16, count: u16, tick: Tick) {
        let valid = tick >= self.valid_from;
        for feed in self.run(first, count).iter_mut().filter(|feed| valid && tick > feed.acked) {
            let gap = tick - feed.acked;
            feed.earlier = if feed.acked == 0 || gap > 32 { 0 } else { (feed.earlier << 1 | 1) << (gap - 1) };
            feed.acked = tick;
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch::all(&self.shared[..]);
        prefetch::all(&self.private[..]);
        prefetch::all(&self.pages[..]);
    }

    #[inline]
    pub fn prefetch_members(&self) {
        self.pages.iter().zip(&self.private).take(2).for_each(|(page, feed)| page.prefetch(feed.acked));
    }

    /// Starts every page again with no baseline.
    pub fn reset(&mut self, tick: Tick) {
        self.valid_from = tick;
        self.shared.iter_mut().chain(&mut self.private).for_each(|feed| *feed = Feed::default());
    }
}

impl Session {
    /// The number of the page that carries the entity to this client.
    #[inline]
    pub(super) fn page_of(&self, world: &World, index: u32) -> Option<u16> {
        let shared = world.hot(index)?.shared.map(|page| 2 * page);
        shared.or_else(|| Some(self.replicas.get(&index)?.page?.get()))
    }
}

impl Turn<'_> {
    /// The period and band of the page that a member belongs in, were it `stretch` times as far away.
    fn class(&self, hot: &Hot, stretch: f32) -> (u16, u8) {
        let (tiers, ranked) = (&self.world.config.tiers, self.session.shares.is_tight());
        let measured = (ranked || !tiers.is_empty()).then(|| self.distance(hot.entity)).flatten();
        let Some((distance, radius)) = measured.map(|(distance, radius)| (distance * stretch, radius)) else {
            return (hot.period, 0);
        };
        let tier = tiers.iter().take_while(|tier| distance > tier.0).last().map_or(1, |tier| tier.1);
        let distance = distance / self.world.policy(hot.entity).priority;
        (hot.period.max(tier), BANDS.iter().filter(|&&band| ranked && distance > band * radius).count() as u8)
    }

    /// Puts a live replica in a private page from tick `joined` on, if its entity is hot and in no page yet.
    pub(super) fn join_page(&mut self, index: u32, joined: Tick) {
        let Some(hot) = self.world.hot(index).filter(|hot| hot.shared.is_none()) else { return };
        if self.replica(index).page.is_some() || !self.replica(index).is_live() {
            return;
        }
        let (class, load) = (self.class(hot, 1.0), Page::load(&self.world.store.layouts[hot.layout]));
        let feeds = &mut self.session.feeds;
        let Some(at) = Page::find(&mut feeds.pages, class, Page::room(&self.world.config) - load) else {
            self.session.fault = Some(Box::new(Disconnect::new(Cause::Limit, "too many moving entities are in view")));
            return;
        };
        feeds.pages[at].join(hot, load, joined);
        feeds.feed(2 * at as u16 + 1).forced = joined;
        self.replica(index).page = NonZeroU16::new(2 * at as u16 + 1);
    }

    /// Takes the replica out of its private page, or notes that it left the `shared` one. If the page has not
    /// delivered its last movement, a record will.
    pub(super) fn leave_page(&mut self, index: u32, shared: Option<u16>) {
        let (tick, moved) = (self.tick, self.world.store.slot(index).moved);
        let private = self.replica(index).page.take().map(NonZeroU16::get);
        if let Some(number) = private {
            self.session.feeds.pages[usize::from(number / 2)].leave(index, tick);
        }
        let Some(number) = private.or(shared.map(|page| 2 * page)) else { return };
        let (feed, replica) = (*self.session.feeds.feed(number), self.replica(index));
        if replica.acked >= moved {
            return;
        }
        if replica.acked >= replica.due && feed.acked >= moved.max(feed.forced) {
            replica.acked = feed.acked;
        } else {
            self.mark_due(index, false);
        }
    }

    /// Makes sure that the entity's page is sent again, since the client may have passed over it there.
    pub(super) fn force_page(&mut self, index: u32) {
        if let Some(number) = self.session.page_of(self.world, index) {
            self.session.feeds.feed(number).forced = self.tick;
        }
    }

    /// Whether the entity's page has delivered the state of `tick`, or is in the open packet.
    pub(super) fn page_delivers(&mut self, index: u32, tick: Tick) -> bool {
        let Some(number) = self.session.page_of(self.world, index) else { return false };
        let feed = *self.session.feeds.feed(number);
        feed.acked >= tick.max(feed.forced) || (feed.forced <= self.tick && self.is_in_packet(feed.sent, feed.packet))
    }

    /// Visits each page that has something to send in this tick, with its weight.
    #[inline]
    pub(super) fn due_pages(&mut self, mut visit: impl FnMut(u16, &mut Feed, f32)) {
        let (world, tick) = (self.world, self.tick);
        if self.session.shares.is_tight() || !world.config.tiers.is_empty() {
            self.sweep_pages();
        }
        let Feeds { shared, private, pages, .. } = &mut self.session.feeds;
        shared.resize(world.shared.len(), Feed::default());
        pages.iter_mut().zip(&*private).for_each(|(page, feed)| page.refresh(&world.history, tick, feed.acked));
        for (first, pages, feeds) in [(0, &world.shared, shared), (1, &*pages, private)] {
            for (at, (page, feed)) in (0..).zip(pages.iter().zip(feeds)) {
                let period = Tick::from(page.class.0);
                if page.live > 0
                    && page.moved.max(feed.forced) > feed.acked
                    && (period == 1 || tick / period > feed.sent / period)
                {
                    visit(first + 2 * at, feed, feed.weight.unwrap_or(1.0));
                }
            }
        }
    }

    /// Measures the members of some pages, and moves those that belong in another.
    fn sweep_pages(&mut self) {
        let (world, tick) = (self.world, self.tick);
        let shared = (0..world.shared.len() as u16).map(|at| 2 * at).filter(|_| !self.session.eyes.is_empty());
        let numbers = shared.chain((0..self.session.feeds.pages.len() as u16).map(|at| 2 * at + 1));
        let phase = tick + Tick::from(self.session.id.index);
        let numbers: smallvec::SmallVec<[u16; 8]> =
            numbers.filter(|&number| (phase + Tick::from(number / 2)).is_multiple_of(SWEEP_TICKS)).collect();
        for number in numbers {
            let page = self.session.feeds.page(world, number);
            let weight = page.roster(tick).map(|index| self.weight(index)).reduce(f32::max);
            let suits =
                |hot: &Hot| [1.0, HYSTERESIS, 1.0 / HYSTERESIS].iter().any(|&by| self.class(hot, by) == page.class);
            let misplaced = page.roster(tick).filter(|&index| number & 1 == 1 && !world.hot(index).is_some_and(suits));
            for index in misplaced.collect::<Vec<_>>() {
                self.session.feeds.pages[usize::from(number / 2)].leave(index, tick);
                self.replica(index).page = None;
                self.join_page(index, tick);
            }
            self.session.feeds.feed(number).weight = weight;
        }
    }

    #[inline]
    pub(super) fn send_page(&mut self, number: u16) -> Placed {
        let (world, tick) = (self.world, self.tick);
        let mut baselines = self.session.feeds.feed(number).baselines(tick, &world.spans);
        let placed = self.place(|turn| {
            let (worker, feeds) = (&mut *turn.worker, &turn.session.feeds);
            let page = feeds.page(world, number);
            baselines = worker.write_page(world, &feeds.table.0, (number, page), baselines);
            if worker.skips.iter().any(|skip| skip.0 == number) {
                let skipped = (0..)
                    .zip(page.roster(tick))
                    .filter(|member| worker.skips.binary_search(&(number, member.1)).is_ok());
                skipped.fold(0, |next, (place, _)| {
                    worker.out.bit(true);
                    worker.out.count(place - next);
                    place + 1
                });
            }
            worker.out.bit(false);
            true
        });
        if placed == Placed::Done {
            self.session.feeds.feed(number).mark_sent(tick, self.session.flights.next);
            self.session.flights.items.push_back(Item::Pages(number, 1));
            self.worker.coverage.pages_after_switch += u64::from(self.session.feeds.table.1);
            if number & 1 == 0 {
                self.worker.coverage.shared_pages.note(tick, number.into());
            }
            if let Some(meter) = &mut self.session.meter {
                let feeds = &self.session.feeds;
                let add = |field, bits: u32| *meter.entry(Counter::Field(field)).or_default() += u64::from(bits);
                self.worker.coder.meter((world, &feeds.table.0), feeds.page(world, number), baselines, add);
            }
        }
        placed
    }

    /// Sends the world's table of code parameters, if the client has an older one and none on its way.
    pub(super) fn offer_table(&mut self) {
        let (feeds, table) = (&mut self.session.feeds, &self.world.table);
        if !feeds.table_in_flight && !Arc::ptr_eq(&feeds.table.0, table) {
            let mut writer = message::start(message::TABLE);
            table.write_edits(&mut writer, &feeds.table.0);
            self.session.outbox.push(writer.finish(), None, Note::Table(table.clone()));
            feeds.table_in_flight = true;
        }
    }
}
