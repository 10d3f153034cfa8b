//! Entities by their names, and the children that wait for a name.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use worldcast::systems::Feed;
use worldcast::{Component, Entity, Server, Tick};

use super::Name;
use crate::Reader;
use crate::state::{State, feed};

/// The seconds that a child waits for a name before that is [reported](missing_parents).
const PATIENCE: f64 = 10.0;

/// The entity with this [`Name`]. Of several, it is the one with the lowest handle. On a client it reads every name.
pub fn named(reader: &impl Reader, text: &str) -> Option<Entity> {
    match reader.as_server().and_then(|server| Some((server, Names::existing(server)?))) {
        Some((server, names)) => names.lock().find(server, text),
        None => reader.each::<Name>().filter(|(_, name)| *name.text == *text).map(|(entity, _)| entity).min(),
    }
}

/// The names that children have now waited 10 seconds for, each with one of those children. A name is given once for
/// each wait. Log them: such a name is usually misspelt.
pub fn missing_parents(server: &mut Server) -> Vec<(Arc<str>, Entity)> {
    let names = Names::of(server);
    let (names, mut missing) = (&mut *names.lock(), Vec::new());
    let is_overdue = |since: Tick| (server.last_tick() - since) as f64 >= PATIENCE * server.tick_rate();
    while names.unreported.first().is_some_and(|wait| is_overdue(wait.0)) {
        let (_, name) = names.unreported.pop_first().expect("it has a first");
        missing.extend(names.waits[&name].children.first().map(|&child| (name, child)));
    }
    missing
}

struct Wait {
    since: Tick,
    children: BTreeSet<Entity>,
}

pub(super) struct Names {
    written: Feed,
    bearers: BTreeSet<(Arc<str>, Entity)>,
    names: FxHashMap<Entity, Arc<str>>,
    waits: HashMap<Arc<str>, Wait>,
    /// The name that each waiting child waits for.
    awaited: FxHashMap<Entity, Arc<str>>,
    unreported: BTreeSet<(Tick, Arc<str>)>,
    /// The children whose name an entity has got.
    ready: Vec<Entity>,
}

impl State for Names {
    fn start(server: &mut Server) -> Self {
        Self {
            written: feed(server, &[Name::NAME]),
            bearers: BTreeSet::new(),
            names: FxHashMap::default(),
            waits: HashMap::new(),
            awaited: FxHashMap::default(),
            unreported: BTreeSet::new(),
            ready: Vec::new(),
        }
    }
}

impl Names {
    fn refresh(&mut self, server: &Server) {
        for entity in server.take_written(self.written) {
            if let Some(old) = self.names.remove(&entity) {
                self.bearers.remove(&(old, entity));
            }
            let Some(Name { text }) = server.get(entity) else { continue };
            let children = self.waits.get(&text).map(|wait| wait.children.clone()).unwrap_or_default();
            children.iter().for_each(|&child| self.stop_waiting(child));
            self.ready.extend(children);
            self.names.insert(entity, text.clone());
            self.bearers.insert((text, entity));
        }
    }

    pub fn find(&mut self, server: &Server, text: &str) -> Option<Entity> {
        self.refresh(server);
        let first = self.bearers.range((text.into(), Entity::ABSENT)..).next();
        first.filter(|(name, _)| **name == *text).map(|&(_, entity)| entity)
    }

    /// Takes the children that may have a parent by now.
    pub fn take_ready(&mut self, server: &Server) -> Vec<Entity> {
        self.refresh(server);
        std::mem::take(&mut self.ready)
    }

    pub fn wait(&mut self, child: Entity, name: &Arc<str>, now: Tick) {
        if self.awaited.get(&child) != Some(name) {
            self.stop_waiting(child);
            self.awaited.insert(child, name.clone());
            let begin = || {
                self.unreported.insert((now, name.clone()));
                Wait { since: now, children: BTreeSet::new() }
            };
            self.waits.entry(name.clone()).or_insert_with(begin).children.insert(child);
        }
    }

    pub fn stop_waiting(&mut self, child: Entity) {
        let Some(name) = self.awaited.remove(&child) else { return };
        let wait = self.waits.get_mut(&name).expect("a waiting child is listed under its name");
        wait.children.remove(&child);
        if wait.children.is_empty() {
            self.unreported.remove(&(wait.since, name.clone()));
            self.waits.remove(&name);
        }
    }
}
