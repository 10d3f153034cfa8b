//! SQLite in memory, which all the hosts of a run share. It fails when it is told to, and is audited after every commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use worldcast_systems::loot::Inventory;
use worldcast_systems::saves::internal::{BundleWrite, Commit, Lock, SharedStore, Stale};
use worldcast_systems::saves::{Error, LedgerEntry, Letter, RecordKey, Result, Row, Sqlite, Standing, Store, Write};

use super::market::Books;
use crate::model::Findings;
use crate::store::Health;

pub struct Disk {
    sqlite: Sqlite,
    pub health: Health,
    players: usize,
    /// Each sword's uid, by its seed, once it has one.
    uids: BTreeMap<u64, u64>,
    /// Each player's name with every sum of credits that a commit has left it with, and likewise its bags.
    pub wallets: BTreeSet<(String, u64)>,
    pub bags: BTreeMap<String, Vec<Inventory>>,
    pub letters: usize,
    pub findings: Findings,
}

#[derive(Clone)]
pub struct AuditedStore(Arc<Mutex<Disk>>);

impl AuditedStore {
    pub fn new(players: usize) -> Self {
        Self(Arc::new(Mutex::new(Disk {
            sqlite: Sqlite::in_memory().unwrap(),
            health: Health::Sound,
            players,
            uids: BTreeMap::new(),
            wallets: BTreeSet::new(),
            bags: BTreeMap::new(),
            letters: 0,
            findings: Findings::default(),
        })))
    }

    pub fn disk(&self) -> MutexGuard<'_, Disk> {
        self.0.lock().unwrap()
    }

    fn read<T>(&self, job: impl FnOnce(&mut Sqlite) -> Result<T>) -> Result<T> {
        let disk = &mut *self.disk();
        if disk.health == Health::Down { Err(unavailable()) } else { job(&mut disk.sqlite) }
    }

    fn write<T>(&self, job: impl FnOnce(&mut Sqlite) -> Result<T>) -> Result<T> {
        let (done, disk) = (self.read(job)?, &mut *self.disk());
        disk.audit();
        if disk.health == Health::Late {
            disk.findings.reach("a commit that was reported as failed");
            return Err(unavailable());
        }
        Ok(done)
    }
}

fn unavailable() -> Error {
    Error::Unavailable("the store is failing on purpose".into())
}

impl Disk {
    fn audit(&mut self) {
        let books = Books::read(&mut self.sqlite);
        if let Err(problem) = books.check(self.players) {
            self.findings.break_rule("every commit conserves every item and coin", problem);
        }
        for (&seed, &uid) in books.swords.iter().map(|(seed, uids)| (seed, &uids[0])) {
            let known = self.uids.insert(seed, uid).filter(|&known| known != 0 && known != uid);
            known
                .into_iter()
                .for_each(|known| self.findings.break_rule("an item keeps its uid", format!("{known} is {uid}")));
        }
        for (player, save) in books.players {
            self.wallets.insert((player.clone(), save["loot.wallet"]["credits"].as_u64().unwrap_or(0)));
            let (bag, bags) =
                (serde_json::from_value(save["loot.inventory"].clone()), self.bags.entry(player).or_default());
            bags.extend(bag.ok().filter(|bag| bags.last() != Some(bag)));
        }
        for (path, place) in super::PLACES {
            books.places.contains_key(place).then(|| self.findings.reach(path));
        }
        self.letters = books.letters;
    }
}

impl Store for AuditedStore {
    fn claim(&mut self, player: &str) -> Result<(u64, Vec<Row>)> {
        self.read(|sqlite| sqlite.claim(player))
    }

    fn commit(&mut self, writes: &[Write]) -> Result<Vec<bool>> {
        self.write(|sqlite| sqlite.commit(writes))
    }

    fn players(&mut self) -> Result<Vec<String>> {
        self.read(Sqlite::players)
    }

    fn rows(&mut self, player: &str) -> Result<Vec<Row>> {
        self.read(|sqlite| sqlite.rows(player))
    }

    fn ledger(&mut self, player: &str) -> Result<Vec<LedgerEntry>> {
        self.read(|sqlite| sqlite.ledger(player))
    }

    fn shared(&mut self) -> Option<&mut dyn SharedStore> {
        Some(self)
    }
}

impl SharedStore for AuditedStore {
    fn commit_bundles(&mut self, commit: &Commit) -> Result<Vec<Stale>> {
        let stale = self.write(|sqlite| sqlite.commit_bundles(commit))?;
        stale.iter().for_each(|_| self.disk().findings.reach("a transaction that a fence refuses"));
        Ok(stale)
    }

    fn claim_zone(&mut self, zone: &str) -> Result<(u64, Vec<(u64, String)>)> {
        self.read(|sqlite| sqlite.claim_zone(zone))
    }

    fn lock_records(&mut self, holder: i64, records: &[(RecordKey, Option<i64>)]) -> Result<Vec<Lock>> {
        records
            .iter()
            .filter_map(|record| record.1)
            .for_each(|_| self.disk().findings.reach("a lock of a host that has ended"));
        self.read(|sqlite| sqlite.lock_records(holder, records))
    }

    fn read_records(&mut self, keys: &[RecordKey]) -> Result<Vec<Result<String>>> {
        self.read(|sqlite| sqlite.read_records(keys))
    }

    fn read_mail(&mut self, mailboxes: &[(String, String)], skip: &[u64], most: u32) -> Result<Vec<Vec<Letter>>> {
        self.read(|sqlite| sqlite.read_mail(mailboxes, skip, most))
    }

    fn read_standings(&mut self, board: &str, first: u64, count: u32) -> Result<Vec<Standing>> {
        self.read(|sqlite| sqlite.read_standings(board, first, count))
    }

    fn read_standing(&mut self, board: &str, name: &str) -> Result<Option<Standing>> {
        self.read(|sqlite| sqlite.read_standing(board, name))
    }

    fn export(&mut self) -> Result<BundleWrite> {
        self.read(Sqlite::export)
    }
}
