//! The model at every tick so far.

use std::collections::BTreeSet;
use std::rc::Rc;

use worldcast::{Entity, Tick};

use crate::model::Model;

pub struct History {
    first: Tick,
    models: Vec<Rc<Model>>,
    /// Every entity that has ever required another, and every one that has been required.
    pub requirers: BTreeSet<Entity>,
    pub required: BTreeSet<Entity>,
}

impl History {
    pub fn new(first: Tick) -> Self {
        Self { first, models: Vec::new(), requirers: BTreeSet::new(), required: BTreeSet::new() }
    }

    pub fn push(&mut self, model: &Model) {
        for (&entity, _) in model.things.iter().filter(|(_, thing)| thing.may_require()) {
            self.requirers.insert(entity);
            self.required.extend(model.requires(None, entity).into_iter().map(|(target, _)| target));
        }
        self.models.push(Rc::new(model.clone()));
    }

    /// Adds a tick in which nothing changes.
    pub fn repeat(&mut self) {
        self.models.extend(self.models.last().cloned());
    }

    pub fn last_tick(&self) -> Tick {
        self.first + self.models.len() as u64 - 1
    }

    pub fn last(&self) -> &Model {
        self.at(self.last_tick())
    }

    pub fn at(&self, tick: Tick) -> &Model {
        &self.models[tick.saturating_sub(self.first) as usize]
    }

    pub fn since(&self, tick: Tick) -> impl DoubleEndedIterator<Item = &Model> + Clone {
        self.models[tick.saturating_sub(self.first) as usize..].iter().map(|model| &**model)
    }
}
