//! Turns bundles into commits, and makes those in order.

use std::collections::VecDeque;

use super::{Writer, guard, guard_store, shared_part};
use crate::bundle::Bundle;
use crate::shared::{BundleWrite, Commit, RecordWrite, Stale, ZoneWrite};
use crate::{Error, RecordKey, Result, Store, Write, lock};

/// A commit takes bundles up to this weight, and a heavier one goes alone. All that has piled up in an outage might never
/// be stored within a database's time limit.
const COMMIT_BYTES: usize = 8 << 20;

/// A commit that has been put together. After an error it may have been made, so it is sent again just as it is.
struct Flight {
    bundles: Vec<Bundle>,
    payload: Payload,
}

enum Payload {
    /// The writes of the bundles' players, in order.
    Players(Vec<Write>),
    Bundles(Commit),
}

/// The commits that have not been confirmed. Nothing new is taken while there are any.
pub(super) struct Commits {
    flights: VecDeque<Flight>,
    /// What the store calls this writer.
    id: i64,
    made: i64,
}

impl Commits {
    pub fn new(id: i64) -> Self {
        Self { flights: VecDeque::new(), id, made: 0 }
    }

    pub fn bundles(&self) -> impl Iterator<Item = &Bundle> {
        self.flights.iter().flat_map(|flight| &flight.bundles)
    }

    /// Makes JSON of the bundles, which takes time that no tick must wait for.
    pub fn prepare(&mut self, writer: &Writer, bundles: Vec<Bundle>, unlock: Vec<(RecordKey, i64)>) {
        let (mut plain, mut writes, mut shared) = (Vec::new(), Vec::new(), Vec::new());
        for mut bundle in bundles {
            match bundle.doom().map_or_else(|| encode(&mut bundle), |error| Err(undone(&error))) {
                Err(error) => writer.give_up(bundle, &error, &[]),
                // A store of players alone makes all its writes in one transaction, which is as much as it can do.
                Ok(write) if !writer.has_shared_store || is_plain(&bundle, &write) => {
                    writes.extend(write.players);
                    plain.push(bundle);
                }
                Ok(write) => shared.push((bundle, write)),
            }
        }
        let (mut group, mut weight) = (Vec::new(), 0);
        for (bundle, write) in shared {
            if weight > 0 && weight + write.weight() > COMMIT_BYTES {
                self.push(std::mem::take(&mut group), Vec::new());
                weight = 0;
            }
            weight += write.weight();
            group.push((bundle, write));
        }
        if !group.is_empty() || !unlock.is_empty() {
            self.push(group, unlock);
        }
        // Last, since a player may have picked up what an entity that is deleted above has dropped.
        let players = Flight { bundles: plain, payload: Payload::Players(writes) };
        self.flights.extend(Some(players).filter(|flight| !flight.bundles.is_empty()));
    }

    fn push(&mut self, group: Vec<(Bundle, BundleWrite)>, unlock: Vec<(RecordKey, i64)>) {
        self.made += 1;
        let (bundles, writes) = group.into_iter().unzip();
        let commit = Commit { writer: self.id, number: self.made, bundles: writes, unlock };
        self.flights.push_back(Flight { bundles, payload: Payload::Bundles(commit) });
    }

    /// Makes the commits, up to the first that fails.
    pub fn send(&mut self, writer: &Writer, store: &mut dyn Store) -> Result<()> {
        while let Some(flight) = self.flights.front() {
            let outcome = writer.damage().map_or_else(|| guard_store(|| flight.make(store)), Err);
            lock(&writer.queue).note_commit(outcome.as_ref().err());
            match outcome {
                Ok(stale) => self.flights.pop_front().expect("it has just been made").land(writer, &stale),
                Err(damage @ Error::Unreadable(_)) => {
                    let bundles = self.flights.drain(..).flat_map(|flight| flight.bundles);
                    bundles.for_each(|bundle| writer.give_up(bundle, &damage, &[]));
                    return Err(damage);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn abandon(&mut self) -> Vec<Bundle> {
        self.flights.drain(..).flat_map(|flight| flight.bundles).collect()
    }
}

fn is_plain(bundle: &Bundle, write: &BundleWrite) -> bool {
    bundle.has_only_players() && write.players.len() == 1 && write.received.is_empty()
}

/// The error for changes that go down with others.
fn undone(cause: &Error) -> Error {
    match cause {
        Error::Undone(_) | Error::Unreadable(_) => cause.clone(),
        _ => Error::Undone(cause.to_string()),
    }
}

/// It moves the entities out of the bundle.
fn encode(bundle: &mut Bundle) -> Result<BundleWrite> {
    let mut write = BundleWrite::default();
    for (account, revision) in bundle.players.values() {
        let (player, received) = guard(Error::Invalid, "saving a section", || account.write_up_to(revision))?;
        write.players.push(player);
        write.received.extend(received);
    }
    for (zone, rows) in bundle.zones.values_mut() {
        let entities = std::mem::take(rows).into_iter().collect();
        write.zones.push(ZoneWrite { zone: zone.name.clone(), fence: zone.fence, entities });
    }
    for (lease, json) in bundle.records.values() {
        write.records.push(RecordWrite { key: lease.key.clone(), holder: Some(lease.holder), json: json.clone() });
    }
    for (key, json) in &bundle.overwrites {
        write.records.push(RecordWrite { key: key.clone(), holder: None, json: Some(json.clone()) });
    }
    Ok(BundleWrite { letters: bundle.letters.clone(), scores: bundle.scores.clone(), ..write })
}

impl Flight {
    fn make(&self, store: &mut dyn Store) -> Result<Vec<Stale>> {
        let writes = match &self.payload {
            Payload::Bundles(commit) => return shared_part(store)?.commit_bundles(commit),
            Payload::Players(writes) => writes,
        };
        let mut made = store.commit(writes)?.into_iter();
        let stale = self.bundles.iter().enumerate().filter_map(|(bundle, its)| {
            let refused = its.players.values().filter(|_| made.next() != Some(true));
            let players: Vec<_> = refused.map(|player| player.0.player.clone()).collect();
            (!players.is_empty()).then_some(Stale { bundle, players })
        });
        Ok(stale.collect())
    }

    fn land(self, writer: &Writer, stale: &[Stale]) {
        for (at, bundle) in self.bundles.into_iter().enumerate() {
            match stale.iter().find(|stale| stale.bundle == at).map(|stale| &stale.players[..]) {
                None => writer.confirm(bundle),
                Some(players @ [first, ..]) => {
                    writer.give_up(bundle, &undone(&Error::Replaced(first.clone())), players)
                }
                Some([]) => {
                    let cause = "a zone that it changed has been opened elsewhere, or a record was locked for too long";
                    writer.give_up(bundle, &Error::Undone(cause.into()), &[]);
                }
            }
        }
    }
}
