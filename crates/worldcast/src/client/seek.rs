//! The events that a seek in a recording gives: from what the game has been told, to what the client then holds.

use std::collections::{BTreeMap, VecDeque};

use super::apply::parents_first;
use super::motion::Motion;
use super::{Client, Status};
use crate::{Change, ComponentId, Entity, Event, FieldId, LeaveReason, Value};

/// What is known of one entity.
#[derive(Clone, Default)]
struct Known {
    parent: Option<Entity>,
    owned: bool,
    stale: bool,
    /// A field is absent if it was never sent, or if its last change was not told.
    components: BTreeMap<ComponentId, Vec<Option<Value>>>,
}

/// What a reader of events knows.
#[derive(Clone)]
struct Knowledge {
    entities: BTreeMap<Entity, Known>,
    /// The leaves that it has yet to be told, the last first.
    leaves: Vec<(Entity, LeaveReason)>,
    /// Once it is connected, the zone epoch and whether that zone's welcome has come.
    zone: Option<(u32, bool)>,
    synced: bool,
    over: bool,
}

impl Knowledge {
    /// Takes back what these last events say, since they were never polled.
    fn without(mut self, events: impl DoubleEndedIterator<Item = Event>) -> Self {
        for event in events.rev() {
            match event {
                Event::Connected => self.zone = None,
                Event::Moved => self.zone = self.zone.map(|(epoch, _)| (epoch, false)),
                Event::Synced => self.synced = false,
                Event::Disconnected(_) => self.over = false,
                Event::Leave(entity, reason) => self.leaves.push((entity, reason)),
                Event::Enter(entity) => {
                    let has_left = self.entities.remove(&entity).is_none();
                    let leave = has_left.then(|| self.leaves.iter().rposition(|leave| leave.0 == entity)).flatten();
                    if let Some(at) = leave {
                        self.leaves.remove(at);
                    }
                }
                Event::Owned(entity, owned) => self.amend(entity, |known| known.owned = !owned),
                Event::Stale(entity, stale) => self.amend(entity, |known| known.stale = !stale),
                Event::Remove(entity, id) => self.amend(entity, |known| _ = known.components.insert(id, Vec::new())),
                Event::Change(Change { entity, component, initial: true, .. }) => {
                    self.amend(entity, |known| _ = known.components.remove(&component));
                }
                Event::Change(change) => change.fields().for_each(|field| self.forget(change.entity, field)),
                Event::Edit(edit) => self.forget(edit.entity, edit.field),
                _ => {}
            }
        }
        self
    }

    fn amend(&mut self, entity: Entity, amend: impl FnOnce(&mut Known)) {
        if let Some(known) = self.entities.get_mut(&entity) {
            amend(known);
        }
    }

    fn forget(&mut self, entity: Entity, field: FieldId) {
        let values = self.entities.get_mut(&entity).and_then(|known| known.components.get_mut(&field.component));
        if let Some(value) = values.and_then(|values| values.get_mut(usize::from(field.index))) {
            *value = None;
        }
    }

    /// Its entities, each after its parent.
    fn in_order(&self) -> impl DoubleEndedIterator<Item = (Entity, &Known)> {
        let entities = self.entities.iter();
        let mut entities: Vec<_> = entities
            .map(|(&entity, known)| (entity.index, known.parent.map(|parent| parent.index), (entity, known)))
            .collect();
        parents_first(&mut entities);
        entities.into_iter().map(|entry| entry.2)
    }
}

/// Adds the events that lead from one state of an entity to another.
fn compare(entity: Entity, old: &Known, new: &Known, events: &mut VecDeque<Event>) {
    events.extend((old.owned != new.owned).then_some(Event::Owned(entity, new.owned)));
    events.extend((old.stale != new.stale).then_some(Event::Stale(entity, new.stale)));
    let removed = old.components.keys().filter(|id| !new.components.contains_key(id));
    events.extend(removed.map(|&id| Event::Remove(entity, id)));
    for (&component, values) in &new.components {
        let had = old.components.get(&component);
        let differs = |at: usize| had.and_then(|had| had.get(at)?.as_ref()) != values[at].as_ref();
        let fields = (0..values.len()).fold(0, |fields, at| fields | u64::from(differs(at)) << at);
        let change = Change { entity, component, fields, initial: had.is_none() };
        events.extend((fields != 0 || change.initial).then_some(Event::Change(change)));
    }
}

/// Where the game stood when a seek began.
pub(crate) struct Bookmark {
    polled: Knowledge,
    /// The motion, and what has been polled of the shown events.
    shown: Option<(Box<Motion>, Knowledge)>,
}

impl Client {
    /// What a game that has polled every event knows.
    fn knowledge(&self) -> Knowledge {
        let fields =
            |entity, id: ComponentId| self.schema()[id].field_ids().map(|field| self.field(entity, field)).collect();
        let known = |entity: Entity| Known {
            parent: self.parent(entity),
            owned: self.owns(entity),
            stale: self.is_stale(entity),
            components: self.components(entity).iter().map(|&id| (id, fields(entity, id))).collect(),
        };
        Knowledge {
            entities: self.entities().map(|entity| (entity, known(entity))).collect(),
            leaves: Vec::new(),
            zone: self.terms.as_ref().map(|_| (self.downlink.zone_epoch, self.welcomed)),
            synced: self.synced,
            over: matches!(self.status, Status::Disconnected(_)),
        }
    }

    pub(crate) fn begin_seek(&mut self) -> Bookmark {
        let (all, unshown) = (self.knowledge(), self.take_shown_events());
        self.restart_motion();
        let shown = self.motion.take().map(|motion| (motion, all.clone().without(unshown.into_iter())));
        Bookmark { polled: all.without(self.events.drain(..)), shown }
    }

    /// Queues the events that lead from the bookmark to what the client holds now.
    pub(crate) fn finish_seek(&mut self, bookmark: Bookmark) {
        let now = self.knowledge();
        if let Some((motion, shown)) = bookmark.shown {
            (self.events, self.motion) = (self.difference(&shown, &now), Some(motion));
            self.observe_events();
            self.adopt_copies();
        }
        self.events = self.difference(&bookmark.polled, &now);
    }

    fn difference(&self, before: &Knowledge, now: &Knowledge) -> VecDeque<Event> {
        let moved = before.zone != now.zone;
        let reason = if moved { LeaveReason::Moved } else { LeaveReason::OutOfView };
        let gone = before.in_order().rev().filter(|(entity, _)| moved || !now.entities.contains_key(entity));
        let leaves = before.leaves.iter().rev().copied().chain(gone.map(|(entity, _)| (entity, reason)));
        let mut events: VecDeque<_> = leaves.map(|(entity, reason)| Event::Leave(entity, reason)).collect();
        events.extend(match (before.zone, now.zone) {
            (None, Some(_)) => Some(Event::Connected),
            (_, Some((_, true))) if moved => Some(Event::Moved),
            _ => None,
        });
        for (entity, new) in now.in_order() {
            let old = before.entities.get(&entity).filter(|_| !moved);
            events.extend(old.is_none().then_some(Event::Enter(entity)));
            compare(entity, old.unwrap_or(&Known::default()), new, &mut events);
        }
        events.extend((now.synced && (moved || !before.synced)).then_some(Event::Synced));
        if let (Status::Disconnected(reason), false) = (&self.status, before.over) {
            events.push_back(Event::Disconnected(reason.clone()));
        }
        events
    }
}
