//! A table's parameters, laid out flat for one layout at one class of ages. Both sides code pages by these.

use rustc_hash::FxHashMap;

use super::code::{Code, PEEK_BITS, Peeks, Short, Table, age_class};
use crate::bits::{BitReader, mask};
use crate::schema::{LayoutId, Layouts};

/// The cache starts afresh at this size, which drops the recipes of old tables.
const MAX_RECIPES: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    short: &'static Short,
    peeks: &'static Peeks,
    pub code: Code,
    /// The lane's place among the member's paged lanes.
    pub at: u16,
    pub bits: u8,
    pub gain: u8,
}

impl Step {
    /// The bits for the lane's residual, and how many they are.
    #[inline(always)]
    pub fn encode(&self, residual: u32) -> (u64, u32) {
        match self.short.get(residual as usize) {
            Some(&short @ 1..) => (u64::from(short >> 8), short & 255),
            _ => {
                std::hint::cold_path();
                self.code.encode(residual, self.bits)
            }
        }
    }

    /// Reads the lane's residual.
    #[inline(always)]
    pub fn decode(&self, reader: &mut BitReader) -> u32 {
        match self.peeks[(reader.peek() & mask(PEEK_BITS)) as usize] {
            0 => {
                std::hint::cold_path();
                self.code.decode(reader, self.bits)
            }
            known => {
                reader.skip((known & 15).into());
                (known >> 4).into()
            }
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Recipe {
    /// The member's paged lanes.
    pub len: usize,
    /// The lanes that are always coded: against the newer baseline alone, and against both.
    pub dense: [Vec<Step>; 2],
    pub rare: Vec<Step>,
}

#[derive(Default)]
pub(crate) struct Recipes(FxHashMap<u64, Recipe>);

impl Recipes {
    #[inline]
    pub fn get(&mut self, table: &Table, age: u32, layouts: &Layouts, layout: LayoutId) -> &Recipe {
        if self.0.len() > MAX_RECIPES {
            self.0.clear();
        }
        let class = age_class(age);
        let key = u64::from(table.version) << 32 | (class as u64) << 16 | u64::from(layout);
        self.0.entry(key).or_insert_with(|| Recipe::new(table, class, layouts, layout))
    }
}

impl Recipe {
    #[cold]
    fn new(table: &Table, class: usize, layouts: &Layouts, layout: LayoutId) -> Self {
        let mut recipe = Self { len: layouts[layout].paged.len(), ..Self::default() };
        for (at, lane) in (0..).zip(&layouts[layout].paged) {
            let param = table.class(class)[usize::from(lane.id)];
            let step =
                |code: Code, gain| Step { short: code.short(), peeks: code.peeks(), code, at, bits: lane.bits, gain };
            if param.rare {
                recipe.rare.push(step(param.delta, 0));
            } else {
                recipe.dense[0].push(step(param.delta, 0));
                recipe.dense[1].push(step(param.trend, param.gain));
            }
        }
        recipe
    }
}
