//! Which entities are in which triggers.

use std::collections::BTreeSet;

use worldcast::{Entity, Error};

use super::query::intersect;
use super::scene::{Change, Group, Scene, Solid};
use super::{Event, Outcome};
use crate::limits::MAX_OVERLAPS;

#[derive(Default)]
pub(super) struct Triggers {
    /// Each overlap twice: from the trigger, and from the entity. The flag says whether the first is the trigger.
    overlaps: BTreeSet<(Entity, Entity, bool)>,
    /// What has moved, changed or gone since the last update.
    changed: Vec<Entity>,
}

impl Triggers {
    pub fn notice(&mut self, scene: &Scene, change: &Change) {
        if (change.is_moved || change.is_reshaped) && !(scene.is_empty(Group::Triggers) && self.overlaps.is_empty()) {
            self.changed.push(change.entity);
        }
    }

    pub fn update(&mut self, scene: &Scene, outcome: &mut Outcome) {
        let mut changed = std::mem::take(&mut self.changed);
        changed.sort_unstable();
        changed.dedup();
        let mut entered = Vec::new();
        for own in changed {
            let now = scene.solid(own).map_or_else(Vec::new, |solid| overlaps_of(scene, solid));
            let before: Vec<_> = self
                .overlaps
                .range((own, Entity::from_bits(0), false)..)
                .take_while(|it| it.0 == own)
                .copied()
                .collect();
            for overlap in before.into_iter().filter(|overlap| now.binary_search(overlap).is_err()) {
                self.overlaps.remove(&overlap);
                self.overlaps.remove(&reversed(overlap));
                let (trigger, entity) = trigger_first(overlap);
                outcome.events.push(Event::Left { trigger, entity });
            }
            for overlap in now {
                if self.overlaps.len() >= 2 * MAX_OVERLAPS && !self.overlaps.contains(&overlap) {
                    outcome.note(Err(Error::Invalid(format!(
                        "triggers have {MAX_OVERLAPS} entities in them, and report no more"
                    ))));
                    break;
                } else if self.overlaps.insert(overlap) && self.overlaps.insert(reversed(overlap)) {
                    let (trigger, entity) = trigger_first(overlap);
                    entered.push(Event::Entered { trigger, entity });
                }
            }
        }
        // What goes from one trigger to another leaves first.
        outcome.events.append(&mut entered);
    }
}

fn reversed((first, second, is_trigger): (Entity, Entity, bool)) -> (Entity, Entity, bool) {
    (second, first, !is_trigger)
}

fn trigger_first((first, second, is_trigger): (Entity, Entity, bool)) -> (Entity, Entity) {
    if is_trigger { (first, second) } else { (second, first) }
}

/// In ascending order. Triggers do not set one another off.
fn overlaps_of(scene: &Scene, own: &Solid) -> Vec<(Entity, Entity, bool)> {
    let is_trigger = own.nature.group == Group::Triggers;
    let groups: &[Group] = if is_trigger { &[Group::Things, Group::Actors] } else { &[Group::Triggers] };
    let touches = |other: &&Solid| {
        own.nature.volume.layers.collide_with(other.nature.volume.layers)
            && intersect((&*own.shape, &own.placed()), (&*other.shape, &other.placed()))
    };
    let others = groups.iter().flat_map(|&group| scene.within(group, own.bounds)).filter(touches);
    let mut overlaps: Vec<_> = others.map(|other| (own.entity, other.entity, is_trigger)).collect();
    overlaps.sort_unstable();
    overlaps
}
