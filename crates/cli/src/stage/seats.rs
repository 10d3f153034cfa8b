//! Numbering the clients that are present.

use std::collections::{BTreeMap, BTreeSet};

use worldcast::ClientId;

/// Gives each client the lowest number that no other has.
#[derive(Default)]
pub struct Seats {
    taken: BTreeMap<ClientId, u32>,
    freed: BTreeSet<u32>,
}

impl Seats {
    pub fn take(&mut self, client: ClientId) {
        let next = self.taken.len() as u32;
        self.taken.entry(client).or_insert_with(|| self.freed.pop_first().unwrap_or(next));
    }

    pub fn free(&mut self, client: ClientId) {
        self.freed.extend(self.taken.remove(&client));
    }

    pub fn of(&self, client: ClientId) -> Option<u32> {
        self.taken.get(&client).copied()
    }

    /// Each client that is present, with its number.
    pub fn taken(&self) -> impl Iterator<Item = (ClientId, u32)> {
        self.taken.iter().map(|(&client, &seat)| (client, seat))
    }
}
