//! Writes records into copies, and works out the notifications by comparing values.

use std::collections::{BTreeMap, VecDeque};

use smallvec::SmallVec;

use super::apply::{Batch, Content, Record, Shape, Splice};
use super::copies::{Copies, Copy, Held, Written};
use crate::bits::{Malformed, Parsed};
use crate::schema::diff::diff;
use crate::schema::{ComponentId, OWNER, Packed};
use crate::{Change, Entity, Event, FieldId, Tick, Type, event};

/// What happened to one copy.
#[derive(Default)]
pub(super) struct Changes {
    /// Removals, and changes of ownership and staleness.
    first: SmallVec<[Event; 1]>,
    /// Each component with its changed fields, and whether it is new.
    components: SmallVec<[(ComponentId, u64, bool); 4]>,
    edits: Vec<Event>,
}

impl Changes {
    fn component(&mut self, id: ComponentId) -> &mut (ComponentId, u64, bool) {
        let at = self.components.partition_point(|entry| entry.0 < id);
        if self.components.get(at).is_none_or(|entry| entry.0 != id) {
            self.components.insert(at, (id, 0, false));
        }
        &mut self.components[at]
    }

    fn field(&mut self, id: FieldId) {
        self.component(id.component).1 |= 1 << id.index;
    }

    /// Notes the difference, if any, between two values of a field.
    fn compare(&mut self, place: (Entity, FieldId, &Type), old: Option<&Packed>, new: Option<&Packed>) {
        if old == new {
            return;
        }
        self.field(place.1);
        if let (Type::List(_) | Type::Map(..), Some(old), Some(new)) = (place.2, old, new) {
            let (old, new) = (old.shown_items(place.2), new.shown_items(place.2));
            for splice in diff(place.2, &old, &new) {
                let (at, inserted) = (splice.inserted.start, &new[splice.inserted]);
                self.edits.extend(event::edits(place, at, &old[splice.removed], inserted));
            }
        }
    }
}

/// Edits at a cursor, so that each of a tick's splices, which ascend, does not shift all that follows it.
fn splice_all(old: &[Packed], splices: impl Iterator<Item = Splice>) -> Parsed<Vec<Packed>> {
    let (mut before, mut after) = (Vec::with_capacity(old.len()), VecDeque::from(old.to_vec()));
    for Splice { at, removed, inserted, .. } in splices {
        if at + removed > before.len() + after.len() {
            return Err(Malformed("an edit is past its list's end"));
        }
        before.drain(at.min(before.len())..).rev().for_each(|item| after.push_front(item));
        before.extend(after.drain(..at - before.len()));
        after.drain(..removed);
        before.extend(inserted);
    }
    before.extend(after);
    Ok(before)
}

impl Copies {
    pub fn parent_index(&self, place: usize) -> Option<u32> {
        let copy = &self.all[place];
        copy.place(&self.layouts[copy.layout]).map(|(parent, _)| parent.index)
    }

    fn blank(&self, entity: Entity, shape: Shape) -> Copy {
        let layout = &self.layouts[shape.layout];
        let lanes = SmallVec::from_elem(0, layout.len.lane);
        let mut copy =
            Copy { entity, tick: 0, lanes, rest: None, access: shape.access, layout: shape.layout, stale: false };
        if layout.len.packed > 0 {
            copy.rest().packed.resize(layout.len.packed, Held::default());
        }
        copy
    }

    /// Makes a copy, which must then be [announced](Self::announce).
    pub fn enter(&mut self, entity: Entity, shape: Shape, record: &Record, batch: &mut Batch) -> usize {
        let mut copy = self.blank(entity, shape);
        copy.date(batch.tick, record.currency);
        for update in &mut batch.updates[record.fields.clone()] {
            let field = self.layouts[shape.layout].field(update.field).expect("the fields were read by this layout");
            match (&mut update.content, field.packed) {
                (&mut Content::Lanes(start), _) => {
                    copy.lanes[field.lanes.clone()].copy_from_slice(&batch.lanes[start..][..field.lanes.len()]);
                }
                (Content::Whole(value), Some(at)) => copy.rest().packed[at].sent = Some(std::mem::take(value)),
                _ => unreachable!("the fields of an enter are decoded whole"),
            }
        }
        self.insert(copy)
    }

    /// Tells of a new copy, once all that entered with it are there for its references to find.
    pub fn announce(&mut self, place: usize, events: &mut VecDeque<Event>) {
        if self.layouts[self.all[place].layout].has_refs {
            self.show_references(place, &mut Changes::default());
            self.reindex(place);
        }
        let copy = &self.all[place];
        let (entity, layout) = (copy.entity, &self.layouts[copy.layout]);
        events.push_back(Event::Enter(entity));
        events.extend((copy.access & OWNER != 0).then_some(Event::Owned(entity, true)));
        events.extend(copy.stale.then_some(Event::Stale(entity, true)));
        for (component, range) in layout.parts() {
            let sent = layout.fields[range].iter().filter(|field| field.audience & copy.access != 0 && !field.bulk);
            let fields = sent.fold(0, |fields, field| fields | 1 << field.id.index);
            events.push_back(Event::Change(Change { entity, component, fields, initial: true }));
        }
    }

    /// Gives a copy other components or audiences. It keeps the fields that it has in both.
    fn reshape(&mut self, place: usize, shape: Shape, changes: &mut Changes) {
        let mut new = self.blank(self.all[place].entity, shape);
        let old = &mut self.all[place];
        let (from, to, entity) = (&self.layouts[old.layout], &self.layouts[shape.layout], old.entity);
        if (old.access ^ shape.access) & OWNER != 0 {
            changes.first.push(Event::Owned(entity, shape.access & OWNER != 0));
        }
        changes
            .first
            .extend(from.components.iter().filter(|&&id| to.find(id).is_none()).map(|&id| Event::Remove(entity, id)));
        to.components.iter().filter(|&&id| from.find(id).is_none()).for_each(|&id| changes.component(id).2 = true);
        for field in &to.fields {
            let had = from.field(field.id).filter(|field| field.audience & old.access != 0);
            match (had, field.audience & shape.access != 0) {
                (Some(had), true) => match had.packed.zip(field.packed) {
                    Some((from, to)) => new.rest().packed[to] = std::mem::take(&mut old.rest().packed[from]),
                    None => new.lanes[field.lanes.clone()].copy_from_slice(&old.lanes[had.lanes.clone()]),
                },
                (Some(had), false) if had.packed.is_none_or(|at| old.held(at).is_some()) => changes.field(field.id),
                (None, true) if field.packed.is_none() => changes.field(field.id),
                _ => {}
            }
        }
        if old.rest.is_some() || new.rest.is_some() {
            old.rest().packed = std::mem::take(&mut new.rest().packed);
        }
        (old.lanes, old.layout, old.access) = (new.lanes, shape.layout, shape.access);
    }

    /// Applies a record, unless the copy is already as new.
    pub fn update(&mut self, place: usize, record: &Record, batch: &mut Batch, changes: &mut Changes) -> Parsed<()> {
        let copy = &mut self.all[place];
        let (held_tick, was_stale) = (if record.bulk { copy.rest().bulk_tick } else { copy.tick }, copy.stale);
        if held_tick >= batch.tick {
            return Ok(());
        } else if record.bulk {
            copy.rest().bulk_tick = batch.tick;
        } else {
            copy.date(batch.tick, record.currency);
        }
        if copy.stale != was_stale {
            changes.first.push(Event::Stale(copy.entity, copy.stale));
        }
        let shape = record.shape.filter(|&shape| shape != Shape { layout: copy.layout, access: copy.access });
        if let Some(shape) = shape {
            self.reshape(place, shape, changes);
        }

        let mut has_refs = shape.is_some();
        let written = self.write_fields(place, record, batch, held_tick, changes, &mut has_refs);
        if has_refs {
            self.show_references(place, changes);
        }
        if has_refs || changes.components.first().is_some_and(|entry| entry.0 == ComponentId::PARENT) {
            self.reindex(place);
        }
        written
    }

    /// Sets `has_refs` if it writes a field with references. After a fault, the fields before it stay written.
    fn write_fields(
        &mut self,
        place: usize,
        record: &Record,
        batch: &mut Batch,
        held_tick: Tick,
        changes: &mut Changes,
        has_refs: &mut bool,
    ) -> Parsed<()> {
        let copy = &mut self.all[place];
        for update in &mut batch.updates[record.fields.clone()] {
            let field = self.layouts[copy.layout].field(update.field).filter(|field| field.audience & copy.access != 0);
            let field = field.ok_or(Malformed("a record has a field that its entity lacks"))?;
            let (entity, ty) = (copy.entity, &self.schema[field.id].ty);
            let (at, new) = match (&mut update.content, field.packed) {
                (Content::Whole(value), Some(at)) => (at, std::mem::take(value)),
                (Content::Edits(splices), Some(at)) => {
                    let old = copy.rest().packed[at].sent.as_ref().map_or(&[][..], Packed::items);
                    let items = splice_all(old, splices.drain(..).filter(|splice| splice.tick > held_tick))?;
                    if matches!(ty, Type::Map(..)) && !items.is_sorted_by(|a, b| a.key() < b.key()) {
                        return Err(Malformed("a map's keys do not ascend"));
                    }
                    (at, Packed::Seq(items))
                }
                (&mut Content::Lanes(start), _) => {
                    let (old, new) = (&mut copy.lanes[field.lanes.clone()], &batch.lanes[start..][..field.lanes.len()]);
                    if old != new {
                        old.copy_from_slice(new);
                        changes.field(field.id);
                    }
                    continue;
                }
                _ => unreachable!("a field is decoded by its type"),
            };
            let sent = &mut copy.rest().packed[at].sent;
            if !field.has_refs {
                changes.compare((entity, field.id, ty), sent.as_ref(), Some(&new));
            }
            (*sent, *has_refs) = (Some(new), *has_refs | field.has_refs);
        }
        Ok(())
    }

    /// Works out afresh which of a copy's references resolve.
    fn show_references(&mut self, place: usize, changes: &mut Changes) {
        let (entity, layout) = (self.all[place].entity, &self.layouts[self.all[place].layout]);
        for (id, at) in
            layout.fields.iter().filter(|field| field.has_refs).filter_map(|field| Some((field.id, field.packed?)))
        {
            let mut shown = self.all[place].rest().packed[at].sent.clone();
            if let Some(shown) = &mut shown {
                shown.mask(&|target| self.held(target).is_some());
            }
            let old = &mut self.all[place].rest().packed[at].shown;
            changes.compare((entity, id, &self.schema[id].ty), old.as_ref(), shown.as_ref());
            *old = shown;
        }
    }

    /// Brings the indices of children and of references in line with a copy.
    pub fn reindex(&mut self, place: usize) {
        let copy = &mut self.all[place];
        let (index, layout, mut targets) = (copy.entity.index, &self.layouts[copy.layout], Vec::new());
        let listed = copy.place(layout).map(|(parent, order)| (parent.index, order));
        let Some(rest) = &mut copy.rest else { return };
        if let Some((parent, order)) = std::mem::replace(&mut rest.listed, listed) {
            self.children.remove(&(parent, order, index));
        }
        self.children.extend(listed.map(|(parent, order)| (parent, order, index)));
        self.adopted.extend(listed.map(|_| index));
        for field in layout.fields.iter().filter(|field| field.has_refs) {
            let sent = field.packed.and_then(|at| rest.packed[at].sent.as_ref());
            if let Some(sent) = &sent {
                sent.refs(&self.schema[field.id].ty, &mut |target, _| targets.push(target.index));
            }
        }
        targets.sort_unstable();
        targets.dedup();
        if targets != rest.targets {
            rest.targets.iter().for_each(|&target| _ = self.references.remove(&(target, index)));
            self.references.extend(targets.iter().map(|&target| (target, index)));
            rest.targets = targets;
        }
    }

    /// Takes the parent from a copy that has become its own ancestor, since a game that walks upwards would hang.
    pub fn cut_cycles(&mut self) -> Parsed<()> {
        let mut sound = Ok(());
        while let Some(index) = self.adopted.pop() {
            let Some(place) = self.place_of(index) else { continue };
            let parent = |copy: &&Copy| self.readable(copy.place(&self.layouts[copy.layout])?.0);
            let (child, most) = (&self.all[place], self.readable_count());
            if std::iter::successors(parent(&child), parent).take(most).any(|copy| copy.entity == child.entity) {
                self.all[place].rest().packed[0] = Held { sent: Some(Packed::None), shown: Some(Packed::None) };
                self.reindex(place);
                sound = Err(Malformed("an entity is its own ancestor"));
            }
        }
        sound
    }

    /// Tells the holders of references to `targets`, which have just entered or left.
    pub fn resolve(&mut self, targets: impl Iterator<Item = u32>, events: &mut VecDeque<Event>) {
        if self.references.is_empty() {
            return;
        }
        let holders = targets.flat_map(|target| self.references.range((target, 0)..=(target, u32::MAX)));
        let places: BTreeMap<_, _> =
            holders.filter_map(|&(_, holder)| Some((holder, self.place_of(holder)?))).collect();
        for place in places.into_values() {
            let mut changes = Changes::default();
            self.show_references(place, &mut changes);
            self.report(place, changes, events);
        }
    }

    pub fn report(&mut self, place: usize, changes: Changes, events: &mut VecDeque<Event>) {
        self.note(place, Written::Updated);
        let entity = self.all[place].entity;
        events.extend(changes.first);
        let change = |(component, fields, initial)| Event::Change(Change { entity, component, fields, initial });
        events.extend(changes.components.into_iter().map(change));
        events.extend(changes.edits);
    }
}
