//! Shared records: values by key, which any zone on any host can read and change.

use std::fmt;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::batch::Batch;
use crate::leases::Lease;
use crate::shared::SharedStore;
use crate::writer::{Ticket, Writer};
use crate::{
    Error, MAX_LOCKED_RECORDS, MAX_RECORD_BYTES, Pending, Receipt, Result, Saves, Transaction, check_key, json, lock,
    together,
};

/// Names a record.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordKey {
    /// First, since it tells most keys apart, and `memcmp` can be slow on the empty scope's dangling pointer.
    name: String,
    scope: String,
}

impl RecordKey {
    /// A record of the whole world.
    pub fn world(name: &str) -> Self {
        Self::zone("", name)
    }

    /// A record of the zone with this address, such as `town` or `base#ann`. Those of addresses that begin with `#` are
    /// the systems'.
    pub fn zone(address: &str, name: &str) -> Self {
        Self { scope: address.into(), name: name.into() }
    }

    /// The address of its zone, which is empty for a record of the world.
    pub fn scope(&self) -> &str {
        &self.scope
    }

    /// Its name within that.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn check(&self) -> Result<()> {
        check_key("a record's key", &self.name)?;
        if self.scope.is_empty() { Ok(()) } else { check_key("a zone's address", &self.scope) }
    }

    fn read<T: DeserializeOwned>(&self, json: &str) -> Result<Option<T>> {
        json::read(json, format_args!("the record {self}"))
    }
}

impl fmt::Display for RecordKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.name)?;
        if self.scope.is_empty() { Ok(()) } else { write!(f, " of `{}`", self.scope) }
    }
}

/// Shared records.
impl Saves {
    /// Reads what has been committed to a record, if it exists.
    pub fn read_record<T: DeserializeOwned + Send + 'static>(&self, key: RecordKey) -> Result<Pending<Option<T>>> {
        key.check()?;
        Pending::start(self.writer(), move |store| {
            key.read(&store.read_records(std::slice::from_ref(&key))?.remove(0)?)
        })
    }

    /// Gives a record a value, whatever it had. One that is `null` as JSON, such as `()`, deletes it.
    ///
    /// It needs no lock, so it can be saved [together] with anything. It comes after any update that is under way.
    pub fn set_record<T: Serialize + DeserializeOwned>(&self, key: RecordKey, value: &T) -> Result<Receipt> {
        key.check()?;
        let json = json::write(value, "bytes in a record", MAX_RECORD_BYTES)?;
        let ticket = self.writer().admit(json.len())?;
        Ok(Batch::with(Some(self.writer()), |batch| {
            batch.bundle.overwrites.insert(key, json.into());
            batch.bundle.tickets.push(ticket);
            batch.receipt()
        }))
    }

    /// Follows what is committed to a record, for as long as the result is kept. A change from this host shows as soon as
    /// it is committed, and one from another within about a second.
    pub fn watch_record(&self, key: RecordKey) -> Result<RecordWatch> {
        key.check()?;
        let ticket = self.writer().admit(0)?;
        Ok(RecordWatch { watched: self.writer().follow_record(key), seen: None, _ticket: ticket })
    }

    /// Asks for the right to change some records. Poll the result in each tick, since others wait while it is kept.
    ///
    /// ```
    /// # use worldcast_saves::{RecordKey, Saves, Sqlite};
    /// let saves = Saves::manual(Sqlite::in_memory()?);
    /// let visits = RecordKey::world("visits");
    /// let mut lock = saves.lock_records([visits.clone()])?;
    /// saves.flush()?;
    /// let updated = lock.try_update(|records| {
    ///     let count: u64 = records.get(&visits)?.unwrap_or(0);
    ///     records.set(&visits, &(count + 1))
    /// });
    /// updated.expect("the lock has come")??;
    /// let mut read = saves.read_record(visits)?;
    /// saves.flush()?;
    /// assert_eq!(read.take(), Some(Ok(Some(1))));
    /// # Ok::<(), worldcast_saves::Error>(())
    /// ```
    pub fn lock_records(&self, keys: impl IntoIterator<Item = RecordKey>) -> Result<RecordLock> {
        let mut keys = Vec::from_iter(keys.into_iter().take(MAX_LOCKED_RECORDS + 1));
        if keys.len() > MAX_LOCKED_RECORDS {
            return Err(Error::Limit("records in one update", MAX_LOCKED_RECORDS));
        }
        keys.iter().try_for_each(RecordKey::check)?;
        keys.sort_unstable();
        keys.dedup();
        let (writer, ticket) = (self.writer().clone(), self.writer().admit(0)?);
        Ok(RecordLock { request: writer.with_leases(|leases| leases.ask(keys)), writer, _ticket: ticket })
    }
}

/// A request to change some records. Dropping it withdraws it.
#[must_use = "poll it with `try_update`"]
pub struct RecordLock {
    writer: Arc<Writer>,
    request: u64,
    _ticket: Ticket,
}

impl RecordLock {
    /// Runs `update` if the records are this lock's by now, and otherwise returns `None` without waiting. It runs once, and
    /// [together] with whatever else it saves. An error means that the records could not be had, and it has not run.
    pub fn try_update<T>(&mut self, update: impl FnOnce(&mut Records) -> T) -> Option<Result<T>> {
        let leases = self.writer.with_leases(|leases| leases.begin_use(self.request))?;
        Some(leases.map(|leases| {
            together(|| {
                // Even one that is only read goes in, since what else is saved may depend on it.
                let receipt = Batch::with(Some(&self.writer), |batch| {
                    leases.iter().for_each(|lease| batch.bundle.add_record(lease, None));
                    batch.receipt()
                });
                update(&mut Records { writer: &self.writer, leases, receipt })
            })
        }))
    }

    /// Does the saves' work on this thread until [`try_update`](Self::try_update) has its answer, which can take 20 s. It
    /// is for a zone that is closing, and has no further tick to poll in.
    pub fn wait(&self) {
        while self.writer.with_leases(|leases| leases.hurry(self.request)) {
            // A failure is the lock's answer.
            _ = self.writer.flush();
            self.writer.pause();
        }
    }
}

impl Drop for RecordLock {
    fn drop(&mut self) {
        self.writer.with_leases(|leases| leases.withdraw(self.request));
    }
}

impl fmt::Debug for RecordLock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordLock").finish_non_exhaustive()
    }
}

/// The records of a [`RecordLock`], while nobody else can change them.
pub struct Records<'a> {
    writer: &'a Arc<Writer>,
    leases: Vec<Arc<Lease>>,
    receipt: Receipt,
}

impl Records<'_> {
    /// A record's latest value, which may not be committed yet.
    pub fn get<T: DeserializeOwned>(&self, key: &RecordKey) -> Result<Option<T>> {
        let json = lock(&self.lease(key)?.json).clone();
        key.read(&json)
    }

    /// Gives a record a value. One that is `null` as JSON, such as `()`, deletes it.
    pub fn set<T: Serialize + DeserializeOwned>(&mut self, key: &RecordKey, value: &T) -> Result<()> {
        self.set_all([(key, value)])
    }

    /// [Sets](Self::set) several records, or after an error none.
    pub fn set_all<'v, T: Serialize + DeserializeOwned + 'v>(
        &mut self,
        values: impl IntoIterator<Item = (&'v RecordKey, &'v T)>,
    ) -> Result<()> {
        let checked: Vec<_> = values.into_iter().map(|(key, value)| self.check(key, value)).collect::<Result<_>>()?;
        checked.into_iter().for_each(|(lease, json)| self.write(lease, json));
        Ok(())
    }

    /// Sets a record and commits a player's transaction, or after an error does neither. It returns the revision.
    pub fn commit_with<T: Serialize + DeserializeOwned>(
        &mut self,
        key: &RecordKey,
        value: &T,
        transaction: Transaction,
    ) -> Result<u64> {
        let (lease, json) = self.check(key, value)?;
        transaction.commit().inspect(|_| self.write(lease, json))
    }

    fn check<T: Serialize + DeserializeOwned>(&self, key: &RecordKey, value: &T) -> Result<(&Arc<Lease>, Arc<str>)> {
        Ok((self.lease(key)?, json::write(value, "bytes in a record", MAX_RECORD_BYTES)?.into()))
    }

    fn write(&self, lease: &Arc<Lease>, json: Arc<str>) {
        if std::mem::replace(&mut *lock(&lease.json), json.clone()) != json {
            Batch::with(Some(self.writer), |batch| batch.bundle.add_record(lease, Some(json)));
        }
    }

    /// Gives up all that has been saved [together] with this update, if that is anything but records. Call it when a record
    /// refuses its value after a player has paid. The players and zones in it end with [`Error::Undone`].
    pub fn undo(&mut self, reason: &str) {
        if !Batch::with(Some(self.writer), |batch| batch.has_only_records()) {
            self.leases.iter().for_each(|lease| _ = lease.lost.set(Error::Undone(reason.into())));
        }
    }

    /// Tells when this update has been committed.
    pub fn receipt(&self) -> Receipt {
        self.receipt.clone()
    }

    fn lease(&self, key: &RecordKey) -> Result<&Arc<Lease>> {
        let lease = self.leases.iter().find(|lease| lease.key == *key);
        lease.ok_or_else(|| Error::Invalid(format!("the record {key} is not among those that were locked")))
    }
}

impl fmt::Debug for Records<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.leases.iter().map(|lease| &lease.key)).finish()
    }
}

/// Follows the committed value of one record.
#[must_use = "poll it with `take_change`"]
pub struct RecordWatch {
    watched: Arc<Watched>,
    seen: Option<Result<Arc<str>>>,
    _ticket: Ticket,
}

/// What all the watches of one record on this host share.
pub(crate) struct Watched {
    key: RecordKey,
    /// Absent until it has been read.
    json: Mutex<Option<Result<Arc<str>>>>,
}

impl RecordWatch {
    /// The record's value, when that has first been read and whenever it has changed since the last call.
    pub fn take_change<T: DeserializeOwned>(&mut self) -> Option<Result<Option<T>>> {
        let json = lock(&self.watched.json).clone()?;
        let is_new = match (self.seen.replace(json.clone()), &json) {
            (Some(Ok(seen)), Ok(json)) => !Arc::ptr_eq(&seen, json),
            (seen, json) => seen.as_ref() != Some(json),
        };
        is_new.then(|| self.watched.key.read(&json?))
    }
}

impl fmt::Debug for RecordWatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RecordWatch").field(&self.watched.key).finish()
    }
}

impl Watched {
    pub fn new(key: RecordKey) -> Self {
        Self { key, json: Mutex::default() }
    }

    fn show(&self, json: Result<Arc<str>>) {
        let mut shown = lock(&self.json);
        if shown.as_ref() != Some(&json) {
            *shown = Some(json);
        }
    }

    pub fn refresh(store: &mut dyn SharedStore, all: &[Arc<Self>]) -> Result<()> {
        if !all.is_empty() {
            let keys: Vec<_> = all.iter().map(|watched| watched.key.clone()).collect();
            all.iter().zip(store.read_records(&keys)?).for_each(|(watched, json)| watched.show(json.map(Into::into)));
        }
        Ok(())
    }
}
