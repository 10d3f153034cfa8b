//! What has changed since the last commit.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use worldcast::Entity;

#[derive(Default)]
pub(super) struct Changes {
    /// The entities that have changed, each with whether its row is out of date.
    touched: FxHashMap<Entity, bool>,
    /// Those that have no row yet. One that changes again is likely to go on, so it waits for the commit.
    unprepared: VecDeque<Entity>,
    /// JSON by id, or `None` to delete.
    rows: BTreeMap<u64, Option<String>>,
    count: u64,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.touched.is_empty() && self.rows.is_empty()
    }

    /// It rises with each change.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn touch(&mut self, entity: Entity) {
        self.count += 1;
        if self.touched.insert(entity, true).is_none() {
            self.unprepared.push_back(entity);
        }
    }

    pub fn set(&mut self, id: u64, json: Option<String>) {
        self.count += 1;
        self.rows.insert(id, json);
    }

    pub fn next_unprepared(&mut self) -> Option<Entity> {
        self.unprepared.pop_front().inspect(|entity| _ = self.touched.insert(*entity, false))
    }

    pub fn take_stale(&mut self) -> Vec<Entity> {
        self.unprepared.clear();
        std::mem::take(&mut self.touched).into_iter().filter(|it| it.1).map(|it| it.0).collect()
    }

    pub fn take_rows(&mut self) -> BTreeMap<u64, Option<String>> {
        std::mem::take(&mut self.rows)
    }
}
