//! Whole packets of shared pages, which every client with the same baselines is sent but for the header.
//!
//! A client gets the very bytes that packing its pages one by one would give, so this is only a cache.

use std::num::NonZeroU64;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Turn;
use super::flights::Item;
use super::pack::Job;
use super::packet::Context;
use super::worker::Send;
use crate::Connection;
use crate::limits::MAX_IN_FLIGHT;
use crate::server::world::Baselines;
use crate::wire::{Header, Tag};

/// One packet: its bytes in the worker's output, its first page, and how many pages it has.
type Parcel = (Range<usize>, u16, u16);

#[derive(Default)]
pub(super) struct Mailings {
    /// The table's version and the first page, then the baselines of each page.
    key: Vec<u16>,
    /// The packets for each key, as their place in `parcels`.
    known: FxHashMap<Box<[u16]>, Range<usize>>,
    parcels: Vec<Parcel>,
}

impl Mailings {
    pub fn clear(&mut self) {
        self.known.clear();
        self.parcels.clear();
    }
}

impl Turn<'_> {
    /// Sends the run of shared pages that heads the jobs, as far as whole packets within the budget go.
    /// The last is left to be packed as usual, unless the client has nothing `more` to be sent.
    #[inline]
    pub(super) fn mail_shared_pages(&mut self, more: bool) {
        let Some(&(_, Job::Page(first))) = self.worker.jobs.last() else { return };
        let Some(connection) = self.address().filter(|_| self.worker.skips.is_empty() && first & 1 == 0) else {
            return;
        };
        let in_run =
            |(job, number): &(&(f32, Job), u32)| matches!(job.1, Job::Page(page) if u32::from(page) == *number);
        let count = self.worker.jobs.iter().rev().zip((first.into()..).step_by(2)).take_while(in_run).count();
        let (parcels, more) = (self.mailing(first, count as u16), more || count < self.worker.jobs.len());
        for parcel in parcels.start..parcels.end - usize::from(more) {
            if !self.may_post(1) {
                break;
            }
            let pages = self.post(connection, parcel);
            self.worker.jobs.truncate(self.worker.jobs.len() - pages);
        }
    }

    /// Sends every shared page without ranking any, if all are due and fit the budget, and the client has no others.
    #[inline]
    pub(super) fn mail_every_page(&mut self) -> bool {
        let world = self.world;
        let suits = world.all_shared_due && world.config.tiers.is_empty() && self.session.feeds.are_all_shared(world);
        let Some(connection) = self.address().filter(|_| suits) else { return false };
        let parcels = self.mailing(0, world.shared.len() as u16);
        let fits = self.may_post(parcels.len());
        if fits {
            parcels.for_each(|parcel| _ = self.post(connection, parcel));
        }
        fits
    }

    /// The client's connection, unless its packets must be made for it alone.
    #[inline]
    fn address(&self) -> Option<Connection> {
        self.session.connection.filter(|_| self.session.meter.is_none())
    }

    /// The parcels for a run of shared pages, at this client's baselines.
    #[inline]
    fn mailing(&mut self, first: u16, count: u16) -> Range<usize> {
        let (feeds, key) = (&mut self.session.feeds, &mut self.worker.mailings.key);
        let version = feeds.table.0.version;
        key.clear();
        key.extend([version as u16, (version >> 16) as u16, first]);
        let baselines = feeds.baselines(first, count, self.tick, &self.world.spans);
        key.extend(baselines.map(|Baselines { age, span }| u16::from_le_bytes([age, span])));
        self.worker.mailings.known.get(&key[..]).cloned().unwrap_or_else(|| self.make_mailing())
    }

    /// Whether so many more packets may go, full and with short headers.
    #[inline]
    fn may_post(&self, count: usize) -> bool {
        let flights = &self.session.flights;
        self.session.tokens >= count * self.world.config.packet_bytes
            && flights.len() + count <= MAX_IN_FLIGHT
            && flights.reaches(flights.next + count as u64 - 1, self.tick)
    }

    /// Returns how many pages the parcel has.
    #[inline]
    fn post(&mut self, connection: Connection, parcel: usize) -> usize {
        let (session, tick) = (&mut *self.session, self.tick);
        let ((bytes, first, count), flights) = (self.worker.mailings.parcels[parcel].clone(), &mut session.flights);
        let header = NonZeroU64::new(Header::short(flights.next, tick, session.feeds.table.1));
        session.feeds.run(first, count).iter_mut().for_each(|feed| feed.mark_sent(tick, flights.next));
        flights.items.push_back(Item::Pages(first, count));
        flights.launch(tick, false, bytes.len(), self.world.now);
        session.tokens -= bytes.len();
        self.worker.sends.push(Send { connection, bytes, header });
        self.worker.coverage.cached_packets.note(tick, parcel);
        count.into()
    }

    #[inline(never)]
    fn make_mailing(&mut self) -> Range<usize> {
        let (world, worker) = (self.world, &mut *self.worker);
        let (key, start) = (Box::<[u16]>::from(&worker.mailings.key[..]), worker.mailings.parcels.len());
        let mut pages = (key[2].into()..)
            .step_by(2)
            .zip(&key[3..])
            .map(|(number, baselines): (u32, _)| (number as u16, baselines))
            .peekable();
        while let Some(&(first, _)) = pages.peek() {
            let (begin, mut count) = (worker.out.align(), 0);
            worker.out.bits(0, Header::SHORT_BITS);
            worker.context = Context::default();
            while let Some(&(number, baselines)) = pages.peek() {
                let ([age, span], mark) = (baselines.to_le_bytes(), worker.out.mark());
                let page = (number, &world.shared[usize::from(number / 2)]);
                worker.write_page(world, &self.session.feeds.table.0, page, Baselines { age, span });
                worker.out.bit(false);
                if count > 0 && worker.out.len() + Tag::BITS > 8 * (begin + world.config.packet_bytes) {
                    worker.out.rewind(mark);
                    break;
                }
                count += u16::from(pages.next().is_some());
            }
            Tag::End.write(&mut worker.out);
            worker.mailings.parcels.push((begin..worker.out.align(), first, count));
        }
        let parcels = start..worker.mailings.parcels.len();
        worker.mailings.known.insert(key, parcels.clone());
        parcels
    }
}
