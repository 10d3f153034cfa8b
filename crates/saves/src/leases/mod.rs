//! Who on this host waits for which records, and which of them the host has locked in the store.
//!
//! A change to a player cannot be taken back once later ones build on it. So a record that changes along with one is locked
//! first, and its commit cannot meet a conflict. All the requests that wait for a record share one lock of it, and take
//! turns. Later ones wait for the next lock, which gives other hosts their chance.

mod attempt;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use self::attempt::Attempt;
use crate::shared::Lock;
use crate::{Error, LOCK_PATIENCE, LOCK_TIMEOUT, RecordKey, Result, serial};

/// The most that one try counts towards a wait. So the time of an outage is held against no holder.
const LONGEST_TRY: Duration = Duration::from_millis(100);

/// A lock that is kept while another is awaited is taken anew after this long. Past [`LOCK_PATIENCE`] this host would look dead.
const LONGEST_KEEP: Duration = Duration::from_secs(1);

/// The requests that are granted at once. More could keep a record from other hosts for too long.
const MAX_SHARERS: usize = 256;

/// The queued requests that one round looks at. Zones cannot save meanwhile.
const MAX_EXAMINED: usize = 4096;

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
    /// By the writer's clock.
    locked_at: Duration,
    /// Whether it has yet to be granted to any request.
    is_unused: bool,
}

impl Held {
    fn can_be_granted(&self, now: Duration) -> bool {
        !self.is_overwritten && (!self.is_unused || now - self.locked_at < LONGEST_KEEP)
    }
}

struct Request {
    keys: Vec<RecordKey>,
    stage: RequestStage,
    /// Whether it may share an earlier lock. Those who have that may not tick while its own thread waits.
    is_hurried: bool,
    /// It fails if another host has one of its records once [`Leases::time_trying`] has come to this.
    deadline: Duration,
}

enum RequestStage {
    /// Behind earlier requests of this host.
    Queued,
    /// In an [`Attempt`].
    Locking,
    Granted,
    Failed(Error),
}

impl RequestStage {
    fn is_waiting(&self) -> bool {
        matches!(self, Self::Queued | Self::Locking)
    }
}

#[derive(Default)]
pub(crate) struct Leases {
    /// In the order of asking.
    requests: BTreeMap<u64, Request>,
    /// No two have a record in common.
    attempts: Vec<Attempt>,
    held: BTreeMap<RecordKey, Held>,
    /// For records that others have locked: the holder, and how long it has been seen to be the same.
    foreign: HashMap<RecordKey, (i64, Duration)>,
    /// The records that were used, and given back in this round.
    given_back: BTreeSet<RecordKey>,
    /// When the store last answered a try at some locks, by the writer's clock.
    last_try: Duration,
    /// What all tries so far count towards a wait.
    time_trying: Duration,
    /// Whether the writer has something new to do.
    has_news: bool,
}

/// For zones.
impl Leases {
    pub fn ask(&mut self, keys: Vec<RecordKey>) -> u64 {
        let number = serial();
        let deadline = self.time_trying + LOCK_TIMEOUT;
        self.requests.insert(number, Request { keys, stage: RequestStage::Queued, is_hurried: false, deadline });
        self.has_news = true;
        number
    }

    pub fn withdraw(&mut self, number: u64) {
        self.queue_again(number);
        // Others may have been queued behind it.
        self.has_news |= self.requests.remove(&number).is_some();
    }

    /// Takes back what a request has been granted, if anything.
    fn queue_again(&mut self, number: u64) {
        let Some(Request { keys, stage: stage @ RequestStage::Granted, .. }) = self.requests.get_mut(&number) else {
            return;
        };
        keys.iter().for_each(|key| self.held.get_mut(key).expect("it has a user").users -= 1);
        (*stage, self.has_news) = (RequestStage::Queued, true);
    }

    fn is_granted(&self, number: u64, matches: impl Fn(&Held) -> bool) -> bool {
        let granted = self.requests.get(&number).filter(|request| matches!(request.stage, RequestStage::Granted));
        granted.is_some_and(|request| request.keys.iter().any(|key| matches(&self.held[key])))
    }

    /// Ends a request whose turn has come, or that has failed. Its leases are in use until [`end_use`](Self::end_use).
    pub fn begin_use(&mut self, number: u64) -> Option<Result<Vec<Arc<Lease>>>> {
        // It must not build on a value that this host has replaced.
        if self.is_granted(number, |held| held.is_overwritten) {
            self.queue_again(number);
        }
        let Request { keys, stage, .. } = self.requests.get(&number)?;
        let held = || keys.iter().map(|key| &self.held[key]);
        let outcome = match stage {
            RequestStage::Queued | RequestStage::Locking => return None,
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

    /// Returns whether the request is still waiting.
    pub fn hurry(&mut self, number: u64) -> bool {
        // The waiting thread's other requests could not use their locks, which other hosts may have taken by now.
        let is_over = self.requests.get(&number).is_some_and(|request| !request.stage.is_waiting());
        let is_stale =
            |held: &Held| held.is_overwritten || (is_over && self.last_try - held.locked_at >= LOCK_PATIENCE / 2);
        if self.held.values().any(is_stale) {
            let stale: Vec<_> =
                self.requests.keys().copied().filter(|&other| self.is_granted(other, is_stale)).collect();
            stale.into_iter().for_each(|other| self.queue_again(other));
        }
        self.requests.get_mut(&number).is_some_and(|request| {
            request.is_hurried = true;
            match request.stage {
                RequestStage::Queued | RequestStage::Locking => true,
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
        !self.attempts.is_empty() || !self.given_back.is_empty()
    }

    /// Takes the locks that are needed no more. `is_queued` tells whether a lease has changes that are not yet written.
    pub fn take_idle(&mut self, is_queued: impl Fn(u64) -> bool) -> Vec<(RecordKey, i64)> {
        self.forget_ended_requests();
        let is_locked = |key: &_| self.held.get(key).is_some_and(|held| held.can_be_granted(self.last_try));
        let kept: BTreeSet<_> = self.attempts.iter().flat_map(|attempt| attempt.keys_to_keep(is_locked)).collect();
        let is_idle = |key: &_, held: &mut Held| match held.is_unused {
            true => !kept.contains(key),
            false => held.users == 0 && !held.is_in_use && !is_queued(held.lease.serial),
        };
        let idle: Vec<_> = self.held.extract_if(.., is_idle).collect();
        self.given_back = idle.iter().filter(|it| !it.1.is_unused).map(|it| it.0.clone()).collect();
        idle.into_iter().map(|(key, held)| (key, held.lease.holder)).collect()
    }

    /// Takes what has been withdrawn or has failed out of the attempts.
    fn forget_ended_requests(&mut self) {
        let locking = |number: &u64| self.requests.get(number).filter(|it| matches!(it.stage, RequestStage::Locking));
        for attempt in self.attempts.iter_mut().filter(|it| it.requests.iter().any(|number| locking(number).is_none()))
        {
            attempt.requests.retain(|number| locking(number).is_some());
            attempt.keys = attempt.requests.iter().filter_map(locking).flat_map(|it| &it.keys).cloned().collect();
        }
        self.attempts.retain(|attempt| !attempt.requests.is_empty());
    }

    /// The records to try now, in order, each with the holder to take it from. It is `None` if no request is to be tried.
    pub fn wanted(&mut self, is_flush: bool) -> Option<Vec<(RecordKey, Option<i64>)>> {
        self.begin_attempts(is_flush);
        let keys =
            self.attempts.iter().flat_map(|attempt| attempt.keys_to_ask_for(|key| self.foreign.contains_key(key)));
        let keys: BTreeSet<_> = keys.filter(|key| !self.held.contains_key(key)).cloned().collect();
        self.foreign.retain(|key, _| keys.contains(key));
        let dead_holder = |key: &_| self.foreign.get(key).filter(|seen| seen.1 >= LOCK_PATIENCE).map(|seen| seen.0);
        let wanted = keys.iter().map(|key| (key.clone(), dead_holder(key)));
        (!self.attempts.is_empty()).then(|| wanted.collect())
    }

    /// Starts on the queued requests whose turn has come. Only a hurried one overtakes an earlier one for the same record.
    fn begin_attempts(&mut self, is_flush: bool) {
        // Other hosts only ask now and then, and would hardly ever find a busy record free if it were locked again at once.
        let is_resting = |key| !is_flush && self.given_back.contains(key);
        let locking: BTreeSet<_> = self.attempts.iter().flat_map(|attempt| &attempt.keys).collect();
        let (mut begun, mut reserved) = (Vec::new(), BTreeSet::new());
        let queued = self.requests.iter_mut().filter(|it| matches!(it.1.stage, RequestStage::Queued));
        for (examined, (&number, Request { keys, stage, is_hurried, .. })) in queued.enumerate() {
            if (begun.len() >= MAX_SHARERS || examined >= MAX_EXAMINED) && !*is_hurried {
                continue;
            }
            let keys = keys.as_slice();
            let is_taken = |key| self.held.contains_key(key) || reserved.contains(key) || is_resting(key);
            if keys.iter().any(|key| locking.contains(key) || (!*is_hurried && is_taken(key))) {
                reserved.extend(keys);
            } else {
                *stage = RequestStage::Locking;
                begun.push((number, keys));
            }
        }
        // More may be queued. And if this is another thread's flush, the writer's own may have to go on with these.
        self.has_news |= !begun.is_empty();
        self.attempts.extend(Attempt::group(begun));
    }

    /// Takes in the store's answer for what was [wanted](Self::wanted).
    pub fn grant(&mut self, holder: i64, locks: Vec<(RecordKey, Lock)>, now: Duration) {
        let passed = (now - std::mem::replace(&mut self.last_try, now)).min(LONGEST_TRY);
        self.time_trying += passed;
        let mut damaged = BTreeMap::new();
        for (key, lock) in locks {
            match lock {
                Lock::Granted(json) => {
                    self.foreign.remove(&key);
                    let (json, lost) = (Mutex::new(json.into()), OnceLock::new());
                    let lease = Arc::new(Lease { serial: serial(), key: key.clone(), holder, json, lost });
                    let held = Held {
                        lease,
                        users: 0,
                        is_in_use: false,
                        is_overwritten: false,
                        locked_at: now,
                        is_unused: true,
                    };
                    self.held.insert(key, held);
                }
                Lock::Damaged(error) => _ = damaged.insert(key, error),
                Lock::HeldBy(other) => {
                    let seen = self.foreign.entry(key).or_default();
                    *seen = (other, if seen.0 == other { seen.1 + passed } else { Duration::ZERO });
                }
            }
        }
        self.fail_hopeless_requests(&damaged);
        self.forget_ended_requests();
        let is_complete = |attempt: &mut Attempt| {
            attempt.keys.iter().all(|key| self.held.get(key).is_some_and(|held| held.can_be_granted(now)))
        };
        let granted: Vec<_> = self.attempts.extract_if(.., is_complete).flat_map(|attempt| attempt.requests).collect();
        granted.into_iter().for_each(|number| self.grant_request(number));
        self.has_news |= self.held.values().any(|held| held.users == 0);
    }

    fn grant_request(&mut self, number: u64) {
        let request = self.requests.get_mut(&number).expect("ended requests have just been forgotten");
        request.stage = RequestStage::Granted;
        for key in &request.keys {
            let held = self.held.get_mut(key).expect("its attempt has all its records");
            (held.users, held.is_unused) = (held.users + 1, false);
        }
    }

    /// Fails the requests in attempts that want a damaged record, or have waited too long for another host.
    fn fail_hopeless_requests(&mut self, damaged: &BTreeMap<RecordKey, Error>) {
        for number in self.attempts.iter().flat_map(|attempt| &attempt.requests) {
            let Some(Request { keys, stage, deadline, .. }) = self.requests.get_mut(number) else { continue };
            let overdue = keys.iter().find(|key| self.time_trying >= *deadline && self.foreign.contains_key(key));
            let overdue = overdue.map(|key| Error::Unavailable(format!("others keep the record {key} locked")));
            if let Some(error) = keys.iter().find_map(|key| damaged.get(key).cloned()).or(overdue) {
                // Others may have been queued behind it.
                (*stage, self.has_news) = (RequestStage::Failed(error), true);
            }
        }
    }

    /// Fails every request, so that all the locks can be given back.
    pub fn close(&mut self) {
        self.requests.values_mut().for_each(|request| request.stage = RequestStage::Failed(Error::Closed));
        self.held.values_mut().for_each(|held| held.users = 0);
    }

    /// Fails every request that waits.
    pub fn fail(&mut self, error: &Error) {
        self.foreign.clear();
        let waiting = self.requests.values_mut().filter(|request| request.stage.is_waiting());
        waiting.for_each(|request| request.stage = RequestStage::Failed(error.clone()));
    }
}

#[cfg(test)]
mod tests;
