//! The rows of entities with one layout.

use super::Stored;
use crate::schema::{Access, Layout, Offsets};
use crate::{Schema, Tick};

pub(super) struct Table {
    len: Offsets,
    entities: Vec<u32>,
    /// For each entity, its committed lanes and then its staged ones.
    lanes: Vec<u32>,
    numbers: Vec<f64>,
    /// When each field last changed.
    stamps: Vec<Tick>,
    stored: Vec<Stored>,
}

/// One entity's state.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    table: &'a Table,
    row: usize,
}

impl<'a> Row<'a> {
    /// The committed lanes.
    #[inline]
    pub fn lanes(self) -> &'a [u32] {
        &self.table.lanes[2 * self.row * self.table.len.lane..][..self.table.len.lane]
    }

    /// The lanes of the values as they were last written, which the next tick will commit.
    #[inline]
    pub fn staged(self) -> &'a [u32] {
        &self.table.lanes[(2 * self.row + 1) * self.table.len.lane..][..self.table.len.lane]
    }

    #[inline]
    pub fn prefetch(self) {
        crate::prefetch::all(self.lanes());
    }

    #[inline]
    pub fn numbers(self) -> &'a [f64] {
        &self.table.numbers[self.row * self.table.len.lane..][..self.table.len.lane]
    }

    #[inline]
    pub fn stamps(self) -> &'a [Tick] {
        &self.table.stamps[self.row * self.table.len.field..][..self.table.len.field]
    }

    #[inline]
    pub fn stored(self) -> &'a [Stored] {
        &self.table.stored[self.row * self.table.len.packed..][..self.table.len.packed]
    }
}

impl Table {
    pub fn new(len: Offsets) -> Self {
        let (entities, lanes, numbers, stamps, stored) = Default::default();
        Self { len, entities, lanes, numbers, stamps, stored }
    }

    pub fn entities(&self) -> &[u32] {
        &self.entities
    }

    #[inline]
    pub fn row(&self, row: u32) -> Row<'_> {
        Row { table: self, row: row as usize }
    }

    pub fn stored(&mut self, row: u32, at: usize) -> &mut Stored {
        &mut self.stored[row as usize * self.len.packed + at]
    }

    /// Adds a row whose fields all count as changed in `tick`.
    pub fn push(&mut self, entity: u32, tick: Tick) -> u32 {
        self.entities.push(entity);
        let rows = self.entities.len();
        self.lanes.resize(2 * rows * self.len.lane, 0);
        self.numbers.resize(rows * self.len.lane, 0.0);
        self.stamps.resize(rows * self.len.field, tick);
        self.stored.resize_with(rows * self.len.packed, Stored::default);
        rows as u32 - 1
    }

    /// Returns the entity that now has `row`, if one does.
    pub fn swap_remove(&mut self, row: u32) -> Option<u32> {
        fn remove<T>(column: &mut Vec<T>, row: usize, stride: usize) {
            (0..stride).rev().for_each(|at| drop(column.swap_remove(row * stride + at)));
        }
        let row = row as usize;
        remove(&mut self.entities, row, 1);
        remove(&mut self.lanes, row, 2 * self.len.lane);
        remove(&mut self.numbers, row, self.len.lane);
        remove(&mut self.stamps, row, self.len.field);
        remove(&mut self.stored, row, self.len.packed);
        self.entities.get(row).copied()
    }

    /// Moves one component, which is `len` long, here from another table.
    pub fn take_from(&mut self, other: &mut Self, source: (u32, Offsets), target: (u32, Offsets), len: Offsets) {
        let ((from_row, from), (to_row, to)) = ((source.0 as usize, source.1), (target.0 as usize, target.1));
        for half in 0..2 {
            self.lanes[(2 * to_row + half) * self.len.lane + to.lane..][..len.lane]
                .copy_from_slice(&other.lanes[(2 * from_row + half) * other.len.lane + from.lane..][..len.lane]);
        }
        self.numbers[to_row * self.len.lane + to.lane..][..len.lane]
            .copy_from_slice(&other.numbers[from_row * other.len.lane + from.lane..][..len.lane]);
        self.stamps[to_row * self.len.field + to.field..][..len.field]
            .copy_from_slice(&other.stamps[from_row * other.len.field + from.field..][..len.field]);
        self.stored[to_row * self.len.packed + to.packed..][..len.packed]
            .swap_with_slice(&mut other.stored[from_row * other.len.packed + from.packed..][..len.packed]);
    }

    /// Returns whether the staged lanes changed.
    #[inline(always)]
    pub fn stage(&mut self, row: u32, at: usize, numbers: &[f64], lanes: &[u32]) -> bool {
        let start = row as usize * self.len.lane;
        self.numbers[start + at..][..numbers.len()].copy_from_slice(numbers);
        restage(&mut self.lanes[2 * start + self.len.lane + at..], lanes)
    }

    /// The numbers and the staged lanes, from lane `at` of the first row on. The table must have a row.
    #[inline(always)]
    pub fn staged_from(&mut self, at: usize) -> (&mut [f64], &mut [u32]) {
        (&mut self.numbers[at..], &mut self.lanes[self.len.lane + at..])
    }

    #[inline(always)]
    pub fn columns(&mut self) -> Columns<'_> {
        Columns { fields: self.len.field, lanes: &mut self.lanes, stamps: &mut self.stamps, stored: &mut self.stored }
    }
}

/// Copies `lanes` to the start of `staged`, and returns whether that changed it.
#[inline(always)]
pub(super) fn restage(staged: &mut [u32], lanes: &[u32]) -> bool {
    let staged = &mut staged[..lanes.len()];
    let differs = staged.iter().zip(lanes).fold(0, |differs, (staged, lane)| differs | staged ^ lane);
    staged.copy_from_slice(lanes);
    differs != 0
}

/// What a commit changes of a table.
pub(super) struct Columns<'a> {
    fields: usize,
    lanes: &'a mut [u32],
    stamps: &'a mut [Tick],
    stored: &'a mut [Stored],
}

impl Columns<'_> {
    /// The committed lanes, the staged ones, and the stamps of a row that has `len` lanes.
    #[inline(always)]
    pub fn row(&mut self, row: u32, len: usize) -> (&mut [u32], &[u32], &mut [Tick]) {
        let (committed, staged) = self.lanes[2 * row as usize * len..][..2 * len].split_at_mut(len);
        (committed, staged, &mut self.stamps[row as usize * self.fields..])
    }

    /// Commits the fields that are no lanes. Returns the audiences of those that changed: the usual, and the bulk.
    #[inline(never)]
    pub fn commit_stored(&mut self, row: u32, schema: &Schema, layout: &Layout, tick: Tick) -> (Access, Access) {
        let (row, mut audiences) = (row as usize, (0, 0));
        for (field, stamp) in layout.fields.iter().zip(&mut self.stamps[row * self.fields..]) {
            let Some(at) = field.packed else { continue };
            if self.stored[row * layout.len.packed + at].commit(&schema[field.id].ty, *stamp, tick) {
                *stamp = tick;
            }
            if *stamp == tick {
                *if field.bulk { &mut audiences.1 } else { &mut audiences.0 } |= field.audience;
            }
        }
        audiences
    }
}
