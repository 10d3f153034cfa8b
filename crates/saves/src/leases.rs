//! Who on this host waits for which records, and which of them the host has locked in the store.
//!
//! A change to a player cannot be taken back once later ones build on it. So a record that changes along with one is locked
//! first, and its commit cannot meet a conflict. All the requests that wait for a record share one lock of it, and take
//! turns. Later ones wait for the next lock, which gives other hosts their chance.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use crate::shared::Lock;
use crate::{Error, LOCK_PATIENCE, LOCK_TIMEOUT, RecordKey, Result, serial};

/// The most that one try counts towards a wait. So the time of an outage is held against no holder.
const LONGEST_TRY: Duration = Duration::from_millis(100);

/// The requests that are granted at once. More could keep a record from other hosts for too long.
const MAX_SHARERS: usize = 256;

/// One lock of one record by this host.
pub(crate) struct Lease {
    pub serial: u64,
    pub key: RecordKey,
    /// What the store calls the lock.
    pub holder: i64,
    /// The latest, whether or not it is committed.
    pub json: Mutex<Arc<str>>,
    /// Why its changes are stored no more.
    pub lost: OnceLock<Error>,
}

struct Held {
    lease: Arc<Lease>,
    /// The requests that have yet to have their turn.
    users: usize,
    /// Whether it is in a batch that has not been sealed.
    is_in_use: bool,
    /// Whether this host has set the record since, so that a later request must not build on this lease.
    is_overwritten: bool,
}

struct Request {
    keys: Vec<RecordKey>,
    stage: RequestStage,
    /// Whether it may share an earlier lock. Those who have that may not tick while its own thread waits.
    is_hurried: bool,
}

impl Request {
    fn new(keys: Vec<RecordKey>) -> Self {
        Self { keys, stage: RequestStage::Waiting(Duration::ZERO), is_hurried: false }
    }
}

enum RequestStage {
    /// For this long so far.
    Waiting(Duration),
    Granted,
    Failed(Error),
}

#[derive(Default)]
pub(crate) struct Leases {
    /// In the order of asking.
    requests: BTreeMap<u64, Request>,
    held: BTreeMap<RecordKey, Held>,
    /// For records that others have locked: the holder, and how long it has been seen to be the same.
    foreign: HashMap<RecordKey, (i64, Duration)>,
    /// Whether the writer has something new to do.
    has_news: bool,
}

/// For zones.
impl Leases {
    pub fn ask(&mut self, keys: Vec<RecordKey>) -> u64 {
        let number = serial();
        self.requests.insert(number, Request::new(keys));
        self.has_news = true;
        number
    }

    pub fn withdraw(&mut self, number: u64) {
        if let Some(Request { keys, stage: RequestStage::Granted, .. }) = self.requests.remove(&number) {
            keys.iter().for_each(|key| self.held.get_mut(key).expect("it has a user").users -= 1);
            self.has_news = true;
        }
    }

    /// Ends a request whose turn has come, or that has failed. Its leases are in use until [`end_use`](Self::end_use).
    pub fn begin_use(&mut self, number: u64) -> Option<Result<Vec<Arc<Lease>>>> {
        self.ask_again_if_overwritten(number);
        let Request { keys, stage, .. } = self.requests.get(&number)?;
        let held = || keys.iter().map(|key| &self.held[key]);
        let outcome = match stage {
            RequestStage::Waiting(_) => return None,
            RequestStage::Failed(error) => Err(error.clone()),
            RequestStage::Granted if held().any(|held| held.is_in_use) => return None,
            RequestStage::Granted => match held().find_map(|held| held.lease.lost.get()) {
                Some(error) => Err(error.clone()),
                None => Ok(held().map(|held| held.lease.clone()).collect::<Vec<_>>()),
            },
        };
        self.withdraw(number);
        outcome.iter().flatten().for_each(|lease| self.set_in_use(lease, true));
        Some(outcome)
    }

    /// A request that has yet to have its turn must not build on a value that this host has replaced.
    fn ask_again_if_overwritten(&mut self, number: u64) {
        let Some(Request { keys, stage: RequestStage::Granted, .. }) = self.requests.get(&number) else { return };
        if keys.iter().any(|key| self.held[key].is_overwritten) {
            let again = Request::new(keys.clone());
            self.withdraw(number);
            self.requests.insert(number, again);
        }
    }

    /// Returns whether the request is still waiting.
    pub fn hurry(&mut self, number: u64) -> bool {
        self.ask_again_if_overwritten(number);
        self.requests.get_mut(&number).is_some_and(|request| {
            request.is_hurried = true;
            match request.stage {
                RequestStage::Waiting(_) => true,
                RequestStage::Granted => request.keys.iter().any(|key| self.held[key].is_in_use),
                RequestStage::Failed(_) => false,
            }
        })
    }

    pub fn note_overwritten(&mut self, key: &RecordKey) {
        self.held.get_mut(key).into_iter().for_each(|held| held.is_overwritten = true);
    }

    pub fn end_use(&mut self, lease: &Lease) {
        self.set_in_use(lease, false);
    }

    fn set_in_use(&mut self, lease: &Lease, is_in_use: bool) {
        self.held.get_mut(&lease.key).expect("it is kept while it is in use").is_in_use = is_in_use;
    }

    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }
}

/// For the writer.
impl Leases {
    /// Whether a request waits for another host.
    pub fn are_contended(&self) -> bool {
        !self.foreign.is_empty()
    }

    /// Takes the locks that are needed no more. `is_queued` tells whether a lease has changes that are not yet written.
    pub fn take_idle(&mut self, is_queued: impl Fn(u64) -> bool) -> Vec<(RecordKey, i64)> {
        let is_idle = |_: &_, held: &mut Held| held.users == 0 && !held.is_in_use && !is_queued(held.lease.serial);
        self.held.extract_if(.., is_idle).map(|(key, held)| (key, held.lease.holder)).collect()
    }

    /// The requests to try now, and their records, each with the holder to take it from. A request is never overtaken by
    /// a later one for the same record.
    pub fn wanted(&mut self) -> (Vec<u64>, Vec<(RecordKey, Option<i64>)>) {
        let (mut numbers, mut keys, mut reserved) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (&number, request) in self.requests.iter().filter(|it| matches!(it.1.stage, RequestStage::Waiting(_))) {
            if numbers.len() >= MAX_SHARERS && !request.is_hurried {
                continue;
            }
            let is_blocked = request.keys.iter().any(|key| self.held.contains_key(key) || reserved.contains(key));
            if request.is_hurried || !is_blocked {
                numbers.push(number);
                keys.extend(request.keys.iter().filter(|key| !self.held.contains_key(key)));
            } else {
                reserved.extend(&request.keys);
            }
        }
        self.foreign.retain(|key, _| keys.contains(key));
        let dead_holder = |key| self.foreign.get(key).filter(|seen| seen.1 >= LOCK_PATIENCE).map(|seen| seen.0);
        (numbers, keys.into_iter().map(|key| (key.clone(), dead_holder(key))).collect())
    }

    /// Takes in the store's answer for what was [wanted](Self::wanted), `passed` after the last try.
    pub fn grant(&mut self, numbers: &[u64], holder: i64, locks: Vec<(RecordKey, Lock)>, passed: Duration) {
        let (passed, mut damaged) = (passed.min(LONGEST_TRY), BTreeMap::new());
        for (key, lock) in locks {
            match lock {
                Lock::Granted(json) => {
                    self.foreign.remove(&key);
                    let (json, lost) = (Mutex::new(json.into()), OnceLock::new());
                    let lease = Arc::new(Lease { serial: serial(), key: key.clone(), holder, json, lost });
                    self.held.insert(key, Held { lease, users: 0, is_in_use: false, is_overwritten: false });
                }
                Lock::Damaged(error) => _ = damaged.insert(key, error),
                Lock::HeldBy(other) => {
                    let seen = self.foreign.entry(key).or_default();
                    *seen = (other, if seen.0 == other { seen.1 + passed } else { Duration::ZERO });
                }
            }
        }
        for number in numbers {
            let Some(Request { keys, stage, .. }) = self.requests.get_mut(number) else { continue };
            let RequestStage::Waiting(waited) = stage else { continue };
            *waited += passed;
            match keys.iter().find(|key| self.held.get(key).is_none_or(|held| held.is_overwritten)) {
                None => {
                    keys.iter().for_each(|key| self.held.get_mut(key).expect("it has just been found").users += 1);
                    *stage = RequestStage::Granted;
                }
                Some(key) if damaged.contains_key(key) => *stage = RequestStage::Failed(damaged[key].clone()),
                Some(key) if *waited >= LOCK_TIMEOUT => {
                    *stage = RequestStage::Failed(Error::Unavailable(format!("others keep the record {key} locked")));
                }
                Some(_) => {}
            }
        }
        self.has_news |= numbers.len() >= MAX_SHARERS || self.held.values().any(|held| held.users == 0);
    }

    /// Fails every request, so that all the locks can be given back.
    pub fn close(&mut self) {
        self.requests.values_mut().for_each(|request| request.stage = RequestStage::Failed(Error::Closed));
        self.held.values_mut().for_each(|held| held.users = 0);
    }

    /// Fails every request that waits.
    pub fn fail(&mut self, error: &Error) {
        self.foreign.clear();
        let waiting = self.requests.values_mut().filter(|request| matches!(request.stage, RequestStage::Waiting(_)));
        waiting.for_each(|request| request.stage = RequestStage::Failed(error.clone()));
    }
}
