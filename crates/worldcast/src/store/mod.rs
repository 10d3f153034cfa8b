//! The server's copy of all state. A write is staged; the tick commits it, and only then can a client be sent it.

mod commit;
mod past;
mod stage;
mod stored;
mod table;
mod working;

pub(crate) use self::commit::{Committed, Found};
pub(crate) use self::past::{Past, PastState};
pub(crate) use self::stored::Stored;
pub(crate) use self::table::Row;
use self::table::Table;
pub(crate) use self::working::element_size;
use crate::limits::{MAX_ENTITIES, MAX_LAYOUTS};
use crate::prefetch::AHEAD;
use crate::schema::{ComponentId, Draft, FieldId, Layout, LayoutId, Layouts, Offsets, Packed, lanes};
use crate::{Entity, Error, LeaveReason, Result, Schema, Tick, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Life {
    Alive,
    /// Despawned. Its state and its index stay until every client has been told.
    Ended(LeaveReason),
    Free,
}

#[derive(Debug, Clone, Copy)]
#[repr(align(32))]
pub(crate) struct Slot {
    pub generation: u32,
    row: u32,
    pub layout: LayoutId,
    committed_layout: LayoutId,
    pub life: Life,
    dirty: bool,
    /// Spawned since the last commit.
    new: bool,
    /// Busy entities have tables of their own, so that a tick reads their rows in one run, and no others.
    busy: bool,
    /// When a paged lane last changed.
    pub moved: Tick,
    /// When a component was last inserted or removed.
    pub reshaped: Tick,
}

impl Slot {
    #[inline]
    fn table(&self) -> usize {
        2 * usize::from(self.layout) + usize::from(self.busy)
    }
}

pub(crate) struct Store {
    pub schema: Schema,
    pub layouts: Layouts,
    /// The tick that is being built, or run.
    pub tick: Tick,
    slots: Vec<Slot>,
    /// Two for each layout.
    tables: Vec<Table>,
    free: Vec<u32>,
    dirty: Vec<u32>,
    /// What the last commit went through, in the order of their first writes.
    committed: Vec<u32>,
    /// Those among them that spawned, ended or changed their components.
    notable: Vec<Committed>,
    /// The components removed in this tick. One that is put back is compared with what it was.
    removed: rustc_hash::FxHashMap<(u32, ComponentId), Table>,
    alive: usize,
    despawns: u64,
    /// The writes so far to fields that are no lanes.
    stored_writes: u64,
    first_generation: u32,
}

impl Store {
    pub fn new(schema: Schema, tick: Tick, first_generation: u32) -> Self {
        let (layouts, slots, tables, free, dirty, committed, notable, removed) = Default::default();
        Self {
            schema,
            layouts,
            tick,
            slots,
            tables,
            free,
            dirty,
            committed,
            notable,
            removed,
            alive: 0,
            despawns: 0,
            stored_writes: 0,
            first_generation,
        }
    }

    pub fn len(&self) -> usize {
        self.alive
    }

    pub fn despawn_count(&self) -> u64 {
        self.despawns
    }

    #[inline]
    pub fn slot(&self, index: u32) -> &Slot {
        &self.slots[index as usize]
    }

    pub fn entity(&self, index: u32) -> Entity {
        Entity { index, generation: self.slot(index).generation }
    }

    /// The slot of an entity that is alive or has ended.
    #[inline]
    pub fn find(&self, entity: Entity) -> Option<&Slot> {
        self.slots.get(entity.index()).filter(|slot| slot.generation == entity.generation && slot.life != Life::Free)
    }

    #[inline]
    pub fn is_alive(&self, entity: Entity) -> bool {
        self.find(entity).is_some_and(|slot| slot.life == Life::Alive)
    }

    #[inline]
    pub fn living(&self, entity: Entity) -> Result<u32> {
        if self.is_alive(entity) { Ok(entity.index) } else { Err(Error::NoEntity(entity)) }
    }

    #[inline]
    pub fn layout(&self, index: u32) -> &Layout {
        &self.layouts[self.slot(index).layout]
    }

    #[inline]
    pub fn row(&self, index: u32) -> Row<'_> {
        let slot = self.slot(index);
        self.tables[slot.table()].row(slot.row)
    }

    /// The living entities whose layout passes `test`.
    pub fn entities(&self, test: impl Fn(&Layout) -> bool) -> impl Iterator<Item = Entity> {
        let tables = self.tables.iter().enumerate().filter(move |(id, _)| test(&self.layouts[(id / 2) as LayoutId]));
        let indices = tables.flat_map(|(_, table)| table.entities());
        indices.filter(|&&index| self.slot(index).life == Life::Alive).map(|&index| self.entity(index))
    }

    fn table_for(&mut self, components: &[ComponentId]) -> Result<LayoutId> {
        let limit = Error::Limit("different sets of components", MAX_LAYOUTS);
        let layout = self.layouts.intern(&self.schema, components).ok_or(limit)?;
        if 2 * usize::from(layout) == self.tables.len() {
            self.tables.extend([(); 2].map(|()| Table::new(self.layouts[layout].len)));
        }
        Ok(layout)
    }

    #[inline(always)]
    fn mark(&mut self, index: u32) {
        if !std::mem::replace(&mut self.slots[index as usize].dirty, true) {
            self.dirty.push(index);
        }
    }

    /// Makes an entity whose components, which must ascend, have yet to be written.
    pub fn spawn(&mut self, components: &[ComponentId]) -> Result<Entity> {
        let layout = self.table_for(components)?;
        let (index, generation) = match self.free.pop() {
            Some(index) => (index, self.slot(index).generation + 1),
            None if self.slots.len() < MAX_ENTITIES => (self.slots.len() as u32, self.first_generation),
            None => return Err(Error::Limit("entities", MAX_ENTITIES)),
        };
        let row = self.tables[2 * usize::from(layout)].push(index, self.tick);
        let (life, moved, reshaped) = (Life::Alive, self.tick, self.tick);
        let slot = Slot {
            generation,
            row,
            layout,
            committed_layout: layout,
            life,
            dirty: false,
            new: true,
            busy: false,
            moved,
            reshaped,
        };
        match self.slots.get_mut(index as usize) {
            Some(old) => *old = slot,
            None => self.slots.push(slot),
        }
        self.alive += 1;
        self.mark(index);
        Ok(Entity { index, generation })
    }

    /// Gives the entity these components, which must ascend. New ones have yet to be written.
    pub fn reshape(&mut self, index: u32, components: &[ComponentId]) -> Result<()> {
        let (layout, old) = (self.table_for(components)?, *self.slot(index));
        if layout != old.layout {
            self.relocate(index, Slot { layout, reshaped: self.tick, ..old });
            self.mark(index);
        }
        Ok(())
    }

    /// Moves the entity's row to the table of `new`, with the components that both tables have.
    fn relocate(&mut self, index: u32, new: Slot) {
        let old = *self.slot(index);
        let [from, to] = self.tables.get_disjoint_mut([old.table(), new.table()]).expect("the table is another");
        let row = to.push(index, self.tick);
        let (before, after) = (&self.layouts[old.layout], &self.layouts[new.layout]);
        for &id in after.components.iter().chain(before.components.iter().filter(|&&id| after.find(id).is_none())) {
            let (component, alone) = (&self.schema[id], (0, Offsets::default()));
            let len = Offsets { lane: component.plan.0.len(), field: component.fields.len(), packed: component.packed };
            match (before.find(id), after.find(id)) {
                (Some(source), Some(target)) => to.take_from(from, (old.row, source), (row, target), len),
                (Some(source), None) => {
                    let kept = self.removed.entry((index, id)).or_insert(Table::new(len));
                    kept.push(index, self.tick);
                    kept.take_from(from, (old.row, source), alone, len);
                }
                (None, target) => {
                    if let Some((mut kept, target)) = self.removed.remove(&(index, id)).zip(target) {
                        to.take_from(&mut kept, alone, (row, target), len);
                    }
                }
            }
        }
        self.vacate(index);
        self.slots[index as usize] = Slot { row, ..new };
    }

    fn vacate(&mut self, index: u32) {
        let slot = *self.slot(index);
        if let Some(moved) = self.tables[slot.table()].swap_remove(slot.row) {
            self.slots[moved as usize].row = slot.row;
        }
    }

    /// Stages the whole component in `draft`, which starts at `at`.
    pub fn write(&mut self, index: u32, at: Offsets, draft: &mut Draft) {
        let slot = *self.slot(index);
        if self.tables[slot.table()].stage(slot.row, at.lane, &draft.numbers[..draft.len], &draft.lanes[..draft.len]) {
            self.mark(index);
        }
        while let Some((field, value, packed)) = draft.packed.pop() {
            let own = self.schema[draft.component].plans[field].packed.expect("only such fields are packed");
            if self.next_version(index, at.packed + own).stage(value, packed) {
                self.mark(index);
            }
        }
    }

    pub fn stored_mut(&mut self, index: u32, at: usize) -> &mut Stored {
        let slot = *self.slot(index);
        self.tables[slot.table()].stored(slot.row, at)
    }

    /// A stored value that is about to be written.
    fn next_version(&mut self, index: u32, at: usize) -> &mut Stored {
        self.stored_writes += 1;
        let (version, stored) = (self.stored_writes, self.stored_mut(index, at));
        stored.version = version;
        stored
    }

    /// Stages an edit to one element of the collection at `at`. See [`Stored::splice`].
    pub fn splice(
        &mut self,
        index: u32,
        at: usize,
        place: (usize, bool),
        key: Value,
        inserted: Option<(Value, Packed)>,
    ) -> Option<Value> {
        self.mark(index);
        self.next_version(index, at).splice(place, key, inserted)
    }

    /// A field as it was last written.
    pub fn read(&self, index: u32, id: FieldId) -> Option<Value> {
        let (field, row) = (self.layout(index).field(id)?, self.row(index));
        Some(match field.packed {
            Some(at) => row.stored()[at].written.clone(),
            None => lanes::inflate(&self.schema[id].ty, &row.numbers()[field.lanes.clone()]),
        })
    }

    pub fn end(&mut self, index: u32, reason: LeaveReason) {
        self.slots[index as usize].life = Life::Ended(reason);
        (self.alive, self.despawns) = (self.alive - 1, self.despawns + 1);
        self.mark(index);
    }

    /// Gives up an ended entity's state and index.
    pub fn release(&mut self, index: u32) {
        self.vacate(index);
        let slot = &mut self.slots[index as usize];
        slot.life = Life::Free;
        // An index that has run out of generations is never used again.
        if slot.generation < u32::MAX {
            self.free.push(index);
        }
    }

    /// The entities that were written in the last tick.
    pub fn committed(&self) -> impl Iterator<Item = Committed> {
        let mut notable = self.notable.iter().copied().peekable();
        self.committed.iter().map(move |&index| {
            let plain = || Committed { index, was: Some(self.slot(index).committed_layout), ended: false };
            notable.next_if(|notable| notable.index == index).unwrap_or_else(plain)
        })
    }

    /// The entity that will be written a few writes from now, if the game keeps to the order of the last tick.
    #[inline(always)]
    pub fn soon_written(&self) -> Option<u32> {
        self.committed.get(self.dirty.len() + AHEAD).copied()
    }

    #[inline(always)]
    pub fn prefetch_slot(&self, index: u32) {
        crate::prefetch::at(&self.slots, index);
    }
}
