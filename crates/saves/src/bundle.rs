//! Changes that must be stored together, while they wait for the writer.
//!
//! Two batches that change the same thing are merged, since the later one builds on the earlier. So the bundles that wait
//! have nothing in common, and the store can refuse one and take the rest.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::account::{Account, Revision};
use crate::leases::Lease;
use crate::shared::{NewLetter, ScoreChange};
use crate::writer::Ticket;
use crate::zone::ZoneAccount;
use crate::{Error, Receipt, RecordKey};

/// Entities' JSON by their ids. `None` deletes one.
pub(crate) type EntityRows = BTreeMap<u64, Option<String>>;

/// Its maps are by each entry's [`serial`](crate::serial).
#[derive(Default)]
pub(crate) struct Bundle {
    pub players: BTreeMap<u64, (Arc<Account>, Revision)>,
    pub zones: BTreeMap<u64, (Arc<ZoneAccount>, EntityRows)>,
    /// Each with its new JSON, unless it was only read.
    pub records: BTreeMap<u64, (Arc<Lease>, Option<Arc<str>>)>,
    /// The records that are set without a lock.
    pub overwrites: BTreeMap<RecordKey, Arc<str>>,
    pub letters: Vec<NewLetter>,
    pub scores: Vec<ScoreChange>,
    pub receipts: Vec<Receipt>,
    /// They count its overwrites, letters and scores against the limit on what waits.
    pub tickets: Vec<Ticket>,
}

/// Something whose changes keep their order.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    Serial(u64),
    Overwrite(RecordKey),
    Mailbox(String),
    Score(String, String),
}

impl Bundle {
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn len(&self) -> usize {
        let unfenced = self.overwrites.len() + self.letters.len() + self.scores.len();
        self.players.len() + self.zones.len() + self.records.len() + unfenced
    }

    /// Whether it changes only players' sections and ledgers.
    pub fn has_only_players(&self) -> bool {
        self.len() == self.players.len()
    }

    pub fn add_player(&mut self, account: Arc<Account>, revision: Revision) {
        self.players.insert(account.serial, (account, revision));
    }

    pub fn add_entities(&mut self, zone: &Arc<ZoneAccount>, rows: impl IntoIterator<Item = (u64, Option<String>)>) {
        self.zones.entry(zone.serial).or_insert_with(|| (zone.clone(), EntityRows::new())).1.extend(rows);
    }

    pub fn add_record(&mut self, lease: &Arc<Lease>, json: Option<Arc<str>>) {
        let entry = self.records.entry(lease.serial).or_insert_with(|| (lease.clone(), None));
        entry.1 = json.or(entry.1.take());
    }

    /// Why it cannot be stored, if it builds on changes that have been given up.
    pub fn doom(&self) -> Option<Error> {
        let players = self.players.values().map(|player| &player.0.lost);
        let zones = self.zones.values().map(|zone| &zone.0.lost);
        players.chain(zones).chain(self.records.values().map(|record| &record.0.lost)).find_map(|it| it.get().cloned())
    }

    fn subjects(&self) -> impl Iterator<Item = Subject> {
        let serials = self.players.keys().chain(self.zones.keys()).chain(self.records.keys());
        let mailboxes = self.letters.iter().map(|letter| Subject::Mailbox(letter.player.clone()));
        let scores = self.scores.iter().map(|score| Subject::Score(score.board.clone(), score.name.clone()));
        let overwrites = self.overwrites.keys().cloned().map(Subject::Overwrite);
        serials.map(|&serial| Subject::Serial(serial)).chain(overwrites).chain(mailboxes).chain(scores)
    }

    fn absorb(&mut self, later: Self) {
        self.players.extend(later.players);
        later.zones.into_values().for_each(|(zone, rows)| self.add_entities(&zone, rows));
        later.records.into_values().for_each(|(lease, json)| self.add_record(&lease, json));
        self.overwrites.extend(later.overwrites);
        self.letters.extend(later.letters);
        self.scores.extend(later.scores);
        self.tickets.extend(later.tickets);
        // Through a long outage, those that nobody waits for any more would pile up.
        if self.receipts.len() == self.receipts.capacity() {
            self.receipts.retain(Receipt::is_awaited);
            self.receipts.reserve(self.receipts.len());
        }
        self.receipts.extend(later.receipts);
    }
}

/// The bundles that wait.
#[derive(Default)]
pub(crate) struct Bundles {
    waiting: BTreeMap<u64, Bundle>,
    by_subject: HashMap<Subject, u64>,
    added: u64,
}

impl Bundles {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Bundle> {
        self.waiting.values()
    }

    /// Whether one of them has the player, the zone or the record with this serial.
    pub fn has(&self, serial: u64) -> bool {
        self.by_subject.contains_key(&Subject::Serial(serial))
    }

    pub fn add(&mut self, bundle: Bundle) {
        let mut related: Vec<_> = bundle.subjects().filter_map(|it| self.by_subject.get(&it).copied()).collect();
        related.sort_unstable_by_key(|number| (self.waiting[number].len(), *number));
        related.dedup();
        // The others move into the largest, so that nothing moves often.
        let home = related.pop().unwrap_or(self.added);
        self.added += 1;
        let others: Vec<_> = related.iter().filter_map(|number| self.waiting.remove(number)).collect();
        for part in others.into_iter().chain([bundle]) {
            self.by_subject.extend(part.subjects().map(|subject| (subject, home)));
            self.waiting.entry(home).or_default().absorb(part);
        }
    }

    pub fn take(&mut self) -> Vec<Bundle> {
        std::mem::take(self).waiting.into_values().collect()
    }

    /// Returns bundles that were taken, ahead of those that have come since.
    pub fn put_back(&mut self, earlier: Vec<Bundle>) {
        if !earlier.is_empty() {
            earlier.into_iter().chain(self.take()).for_each(|bundle| self.add(bundle));
        }
    }
}
