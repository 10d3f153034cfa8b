//! Who on this host waits for which records, and which of them the host has locked in the store.
//!
//! A change to a player cannot be taken back once later ones build on it. So a record that changes along with one is locked
//! first, and its commit cannot meet a conflict. All the requests that wait for a record share one lock of it, and take
//! turns. Later ones wait for the next lock, which gives other hosts their chance.
//!
//! Two hosts may each get a part of what both want. A request then keeps the records that sort before the first one that it
//! lacks, gives back the others, and asks only for those that another host has. So hosts never wait for each other in a circle.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use crate::shared::Lock;
use crate::{Error, LOCK_PATIENCE, LOCK_TIMEOUT, RecordKey, Result, serial};

/// The most that one try counts towards a wait. So the time of an outage is held against no holder.
const LONGEST_TRY: Duration = Duration::from_millis(100);

/// How long a request keeps some of its records while it waits for another. Past [`LOCK_PATIENCE`] this host would look dead.
const LONGEST_KEEP: Duration = Duration::from_secs(1);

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
    /// Absent once it has been granted to a request.
    unused: Option<Unused>,
}

/// A lock that came without the rest of what its request wants.
struct Unused {
    age: Duration,
    /// The last request that it was taken for. The record may have been set elsewhere before a later one asked.
    last_request: u64,
    /// Whether it is to outlast the next round.
    is_kept: bool,
}

impl Held {
    /// Whether it must be given back before any further request is granted the record.
    fn is_stale(&self) -> bool {
        self.is_overwritten || self.unused.as_ref().is_some_and(|unused| unused.age >= LONGEST_KEEP)
    }

    fn is_open_to(&self, request: u64) -> bool {
        !self.is_stale() && self.unused.as_ref().is_some_and(|unused| request <= unused.last_request)
    }
}

struct Request {
    /// In order.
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
    /// The records that were used, and given back in this round.
    given_back: BTreeSet<RecordKey>,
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
    /// Whether there is to be another round soon, even if nothing new comes.
    pub fn are_unsettled(&self) -> bool {
        !self.foreign.is_empty() || !self.given_back.is_empty() || self.held.values().any(|held| held.unused.is_some())
    }

    /// Takes the locks that are needed no more. `is_queued` tells whether a lease has changes that are not yet written.
    pub fn take_idle(&mut self, is_queued: impl Fn(u64) -> bool) -> Vec<(RecordKey, i64)> {
        let is_idle = |_: &_, held: &mut Held| match &mut held.unused {
            Some(unused) => !std::mem::take(&mut unused.is_kept),
            None => held.users == 0 && !held.is_in_use && !is_queued(held.lease.serial),
        };
        let idle: Vec<_> = self.held.extract_if(.., is_idle).collect();
        self.given_back = idle.iter().filter(|it| it.1.unused.is_none()).map(|it| it.0.clone()).collect();
        idle.into_iter().map(|(key, held)| (key, held.lease.holder)).collect()
    }

    /// The requests to try now, and their records, each with the holder to take it from. A request is never overtaken by
    /// a later one for the same record.
    ///
    /// What was given back in this round is left to other hosts until the next, unless it is a flush. They only ask now and
    /// then, and would hardly ever find a busy record free.
    pub fn wanted(&mut self, is_flush: bool) -> (Vec<u64>, Vec<(RecordKey, Option<i64>)>) {
        let (mut numbers, mut keys) = (Vec::new(), BTreeSet::new());
        // The records of the earlier requests that wait for this host, and of those that wait for another.
        let (mut reserved, mut stalled) = (BTreeSet::new(), BTreeSet::new());
        for (&number, request) in self.requests.iter().filter(|it| matches!(it.1.stage, RequestStage::Waiting(_))) {
            if numbers.len() >= MAX_SHARERS && !request.is_hurried {
                continue;
            }
            let is_blocked = |key| {
                let is_taken = self.held.get(key).is_some_and(|held| !held.is_open_to(number));
                is_taken || reserved.contains(key) || (!is_flush && self.given_back.contains(key))
            };
            if !request.is_hurried && request.keys.iter().any(is_blocked) {
                reserved.extend(&request.keys);
                continue;
            }
            numbers.push(number);
            let is_foreign = |key: &&RecordKey| self.foreign.contains_key(key);
            if request.keys.iter().any(|key| is_foreign(&key) || (!request.is_hurried && stalled.contains(key))) {
                stalled.extend(&request.keys);
                keys.extend(request.keys.iter().filter(is_foreign));
            } else {
                keys.extend(request.keys.iter().filter(|key| !self.held.contains_key(key)));
            }
        }
        self.foreign.retain(|key, _| keys.contains(key));
        let dead_holder = |key| self.foreign.get(key).filter(|seen| seen.1 >= LOCK_PATIENCE).map(|seen| seen.0);
        (numbers, keys.into_iter().map(|key| (key.clone(), dead_holder(key))).collect())
    }

    /// Takes in the store's answer for what was [wanted](Self::wanted), `passed` after the last try.
    pub fn grant(&mut self, numbers: &[u64], holder: i64, locks: Vec<(RecordKey, Lock)>, passed: Duration) {
        self.held.values_mut().filter_map(|held| held.unused.as_mut()).for_each(|unused| unused.age += passed);
        let (passed, mut damaged) = (passed.min(LONGEST_TRY), BTreeMap::new());
        let last_request = numbers.last().copied().unwrap_or_default();
        for (key, lock) in locks {
            match lock {
                Lock::Granted(json) => {
                    self.foreign.remove(&key);
                    let (json, lost) = (Mutex::new(json.into()), OnceLock::new());
                    let lease = Arc::new(Lease { serial: serial(), key: key.clone(), holder, json, lost });
                    let unused = Some(Unused { age: Duration::ZERO, last_request, is_kept: false });
                    self.held.insert(key, Held { lease, users: 0, is_in_use: false, is_overwritten: false, unused });
                }
                Lock::Damaged(error) => {
                    self.foreign.remove(&key);
                    damaged.insert(key, error);
                }
                Lock::HeldBy(other) => {
                    let seen = self.foreign.entry(key).or_default();
                    *seen = (other, if seen.0 == other { seen.1 + passed } else { Duration::ZERO });
                }
            }
        }
        self.advance(numbers, &damaged, passed);
        self.has_news |= numbers.len() >= MAX_SHARERS || self.held.values().any(|held| held.users == 0);
    }

    /// Grants or fails each of these requests, or has it keep what it may while it waits on.
    fn advance(&mut self, numbers: &[u64], damaged: &BTreeMap<RecordKey, Error>, passed: Duration) {
        let mut reserved = BTreeSet::new();
        for number in numbers {
            let Some(Request { keys, stage, is_hurried }) = self.requests.get_mut(number) else { continue };
            let RequestStage::Waiting(waited) = stage else { continue };
            *waited += passed;
            let behind = keys.iter().position(|key| !*is_hurried && reserved.contains(key));
            let missing = keys.iter().position(|key| self.held.get(key).is_none_or(Held::is_stale));
            let Some(lacking) = behind.or(missing) else {
                for key in keys {
                    let held = self.held.get_mut(key).expect("it has just been found");
                    (held.users, held.unused) = (held.users + 1, None);
                }
                *stage = RequestStage::Granted;
                continue;
            };
            if let Some(error) = keys.iter().find_map(|key| damaged.get(key)) {
                *stage = RequestStage::Failed(error.clone());
            } else if *waited >= LOCK_TIMEOUT {
                let key = keys.iter().find(|key| self.foreign.contains_key(key)).unwrap_or(&keys[lacking]);
                *stage = RequestStage::Failed(Error::Unavailable(format!("others keep the record {key} locked")));
            } else {
                for key in keys[..lacking].iter().filter(|_| behind.is_none()) {
                    let unused = self.held.get_mut(key).and_then(|held| held.unused.as_mut());
                    unused.into_iter().for_each(|unused| unused.is_kept = true);
                }
                reserved.extend(keys.iter().cloned());
            }
        }
    }

    /// Fails every request, so that all the locks can be given back.
    pub fn close(&mut self) {
        self.requests.values_mut().for_each(|request| request.stage = RequestStage::Failed(Error::Closed));
        self.held.values_mut().for_each(|held| (held.users, held.unused) = (0, None));
    }

    /// Fails every request that waits.
    pub fn fail(&mut self, error: &Error) {
        self.foreign.clear();
        self.held.values_mut().filter_map(|held| held.unused.as_mut()).for_each(|unused| unused.is_kept = false);
        let waiting = self.requests.values_mut().filter(|request| matches!(request.stage, RequestStage::Waiting(_)));
        waiting.for_each(|request| request.stage = RequestStage::Failed(error.clone()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_record_is_left_to_other_hosts_for_a_round() {
        let (mut leases, pot) = (Leases::default(), RecordKey::world("pot"));
        let first = leases.ask(vec![pot.clone()]);
        leases.grant(&[first], 1, vec![(pot.clone(), Lock::Granted("0".into()))], Duration::ZERO);
        let second = leases.ask(vec![pot.clone()]);
        leases.withdraw(first);
        assert_eq!(leases.take_idle(|_| false), [(pot.clone(), 1)]);
        assert_eq!((leases.wanted(false), leases.are_unsettled()), ((vec![], vec![]), true));
        assert_eq!(leases.take_idle(|_| false), []);
        assert_eq!((leases.wanted(false), leases.are_unsettled()), ((vec![second], vec![(pot, None)]), false));
    }
}
