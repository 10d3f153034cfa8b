//! The rows of entities with one layout.

use std::hint::select_unpredictable;

use super::Stored;
use crate::schema::{Access, Layout, Offsets};
use crate::{Tick, Type};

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
    #[inline]
    pub fn stage(&mut self, row: u32, at: usize, numbers: &[f64], lanes: &[u32]) -> bool {
        let start = row as usize * self.len.lane;
        let staged = &mut self.lanes[2 * start + self.len.lane + at..][..lanes.len()];
        let written = &mut self.numbers[start + at..][..lanes.len()];
        let mut differs = 0;
        for ((staged, written), (&lane, &number)) in staged.iter_mut().zip(written).zip(lanes.iter().zip(numbers)) {
            differs |= *staged ^ lane;
            (*staged, *written) = (lane, number);
        }
        differs != 0
    }

    /// Returns the audiences of the fields that changed.
    #[inline]
    pub fn commit_lanes(&mut self, row: u32, layout: &Layout, tick: Tick) -> Access {
        let (row, len) = (row as usize, self.len);
        let (committed, staged) = self.lanes[2 * row * len.lane..][..2 * len.lane].split_at_mut(len.lane);
        let stamps = &mut self.stamps[row * len.field..][..len.field];
        let mut audiences = 0;
        for ((committed, &mut staged), lane) in committed.iter_mut().zip(staged).zip(&layout.lanes) {
            // Whether a lane changes is often as good as random, so no branch depends on it.
            let (changed, stamp) =
                (std::mem::replace(committed, staged) != staged, &mut stamps[usize::from(lane.field)]);
            *stamp = select_unpredictable(changed, tick, *stamp);
            audiences |= select_unpredictable(changed, lane.audience, 0);
        }
        audiences
    }

    /// Returns whether the packed value at `at`, which is field number `field`, changed.
    pub fn commit_stored(&mut self, row: u32, at: usize, field: usize, ty: &Type, tick: Tick) -> bool {
        let stamp = &mut self.stamps[row as usize * self.len.field + field];
        if self.stored[row as usize * self.len.packed + at].commit(ty, *stamp, tick) {
            *stamp = tick;
        }
        *stamp == tick
    }
}
