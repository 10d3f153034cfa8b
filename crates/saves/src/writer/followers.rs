//! The records and mailboxes that this host keeps up with.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::mail::Inbox;
use crate::records::Watched;
use crate::{POLL_INTERVAL, RecordKey};

#[derive(Default)]
pub(super) struct Followers {
    records: BTreeMap<RecordKey, Weak<Watched>>,
    /// By player.
    inboxes: BTreeMap<String, Vec<Weak<Inbox>>>,
    /// Those that do not wait for the next poll.
    hurried_records: BTreeSet<RecordKey>,
    hurried_players: BTreeSet<String>,
    since_poll: Duration,
}

impl Followers {
    pub fn follow_record(&mut self, key: RecordKey) -> Arc<Watched> {
        self.record(&key).unwrap_or_else(|| {
            let watched = Arc::new(Watched::new(key.clone()));
            self.records.insert(key.clone(), Arc::downgrade(&watched));
            self.hurried_records.insert(key);
            watched
        })
    }

    /// Has a record be read at once, if it is watched.
    pub fn hurry_record(&mut self, key: &RecordKey) {
        self.hurried_records.extend(self.records.contains_key(key).then(|| key.clone()));
    }

    fn record(&self, key: &RecordKey) -> Option<Arc<Watched>> {
        self.records.get(key)?.upgrade()
    }

    pub fn follow_inbox(&mut self, inbox: &Arc<Inbox>) {
        self.inboxes.entry(inbox.player().into()).or_default().push(Arc::downgrade(inbox));
        self.hurry_inbox(inbox.player());
    }

    /// Has a player's mail be read at once.
    pub fn hurry_inbox(&mut self, player: &str) {
        self.hurried_players.extend(self.inboxes.contains_key(player).then(|| player.into()));
    }

    /// How long it is until the next poll, if there is anything to poll.
    pub fn patience(&self) -> Option<Duration> {
        (!self.records.is_empty() || !self.inboxes.is_empty()).then(|| POLL_INTERVAL.saturating_sub(self.since_poll))
    }

    /// Takes those that are to be read now, `passed` after the last call.
    pub fn take_due(&mut self, passed: Duration) -> (Vec<Arc<Watched>>, Vec<Arc<Inbox>>) {
        let (mut records, mut players) =
            (std::mem::take(&mut self.hurried_records), std::mem::take(&mut self.hurried_players));
        self.since_poll += passed;
        if self.since_poll >= POLL_INTERVAL {
            self.since_poll = Duration::ZERO;
            self.records.retain(|_, watched| watched.strong_count() > 0);
            self.inboxes.retain(|_, inboxes| {
                inboxes.retain(|inbox| inbox.strong_count() > 0);
                !inboxes.is_empty()
            });
            (records, players) = (self.records.keys().cloned().collect(), self.inboxes.keys().cloned().collect());
        }
        let inboxes = players.iter().filter_map(|player| self.inboxes.get(player)).flatten();
        (records.iter().filter_map(|key| self.record(key)).collect(), inboxes.filter_map(Weak::upgrade).collect())
    }
}
