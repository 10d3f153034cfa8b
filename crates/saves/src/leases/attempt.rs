//! Locks several records in an order that keeps hosts from waiting for each other in a circle.
//!
//! The store grants whichever of the records are free, so two hosts may each get a part of what both want. Each then keeps only
//! what sorts before the first record that it lacks, and asks for no free record after that one. One of them can always go on.

use std::collections::BTreeSet;

use crate::RecordKey;

/// Requests that have records in common, and are granted together. None joins later, so that none waits for ever.
pub(super) struct Attempt {
    pub requests: Vec<u64>,
    /// The records of all the requests.
    pub keys: BTreeSet<RecordKey>,
}

impl Attempt {
    /// Sorts requests into attempts that have no record in common.
    pub fn group<'a>(requests: impl IntoIterator<Item = (u64, &'a [RecordKey])>) -> Vec<Self> {
        let (mut attempts, mut seen) = (Vec::<Self>::new(), BTreeSet::new());
        for (number, keys) in requests {
            let common: Vec<_> = keys.iter().filter(|key| !seen.insert(*key)).collect();
            let mut joined = Self { requests: vec![number], keys: keys.iter().cloned().collect() };
            if !common.is_empty() {
                for mut other in attempts.extract_if(.., |other| common.iter().any(|key| other.keys.contains(key))) {
                    joined.requests.append(&mut other.requests);
                    joined.keys.append(&mut other.keys);
                }
            }
            attempts.push(joined);
        }
        attempts
    }

    /// The records that may stay locked while it waits for the others.
    pub fn keys_to_keep(&self, is_locked: impl Fn(&RecordKey) -> bool) -> impl Iterator<Item = &RecordKey> {
        self.keys.iter().take_while(move |key| is_locked(key))
    }

    /// The records that it may lock now. It asks for all that other hosts have, to notice any of those that is dead.
    pub fn keys_to_ask_for(&self, is_foreign: impl Fn(&RecordKey) -> bool) -> impl Iterator<Item = &RecordKey> {
        let first_foreign = self.keys.iter().find(|key| is_foreign(key));
        self.keys.iter().filter(move |key| first_foreign.is_none_or(|first| *key < first) || is_foreign(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_grouped_by_the_records_that_link_them() {
        let keys = |names: &[&str]| names.iter().map(|name| RecordKey::world(name)).collect::<Vec<_>>();
        let requests = [keys(&["a"]), keys(&["b", "c"]), keys(&["d"]), keys(&["a", "c"])];
        let attempts = Attempt::group((0..).zip(requests.iter().map(Vec::as_slice)));
        let found: Vec<_> = attempts.into_iter().map(|it| (it.requests, Vec::from_iter(it.keys))).collect();
        assert_eq!(found, [(vec![2], keys(&["d"])), (vec![3, 0, 1], keys(&["a", "b", "c"]))]);
    }
}
