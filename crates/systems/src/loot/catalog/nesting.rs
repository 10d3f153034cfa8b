//! Checks that every roll ends, and soon.

use std::collections::BTreeMap;

use super::data::{Content, EntryData, LootData, Pick};
use crate::loot::{MAX_ROLL_STEPS, MAX_TABLE_NESTING};
use crate::settings::{Checked, ensure};
use crate::{Fault, Span};

/// The worst that a roll of a table comes to.
#[derive(Clone, Copy, Default)]
struct Cost {
    steps: u64,
    depth: usize,
}

struct Walk<'a> {
    data: &'a LootData,
    /// The tables being walked, the outermost first.
    path: Vec<&'a str>,
    costs: BTreeMap<&'a str, Cost>,
}

/// The names in `data` must have been checked.
pub(super) fn check(data: &LootData) -> Checked {
    let mut walk = Walk { data, path: Vec::new(), costs: BTreeMap::new() };
    data.tables.keys().try_for_each(|name| walk.table(name).map(drop))
}

impl<'a> Walk<'a> {
    fn table(&mut self, name: &'a str) -> Result<Cost, Fault> {
        if let Some(&cost) = self.costs.get(name) {
            return Ok(cost);
        }
        let here = |fault: Fault| fault.inside(name).inside("tables");
        let (table, mut pick) = (&self.data.tables[name], Cost::default());
        self.path.push(name);
        for (at, entry) in table.entries.iter().enumerate() {
            let cost = self.entry(entry, |fault| here(fault.inside("table").at(at).inside("entries")))?;
            pick.steps = if table.pick == Pick::Weight { pick.steps.max(cost.steps) } else { pick.steps + cost.steps };
            pick.depth = pick.depth.max(cost.depth);
        }
        self.path.pop();
        let steps = pick.steps.saturating_mul(table.picks.map_or(1, Span::most).into());
        let problem =
            format!("one roll could take {steps} steps, but the limit is {MAX_ROLL_STEPS}: lower picks or amounts");
        ensure(steps <= MAX_ROLL_STEPS, problem).map_err(here)?;
        Ok(*self.costs.entry(name).or_insert(Cost { steps, depth: pick.depth + 1 }))
    }

    fn entry(&mut self, entry: &'a EntryData, here: impl Fn(Fault) -> Fault) -> Result<Cost, Fault> {
        // How many of its amount go in one drop.
        let per_drop = match entry.content()?.1 {
            Content::Table(inner) => return self.nested(inner, here),
            Content::Item(name) if self.data.items[name].currency.is_none() => self.data.items[name].stack,
            Content::Agent(name) if self.data.agents[name].currency.is_none() => 1,
            _ => u32::MAX,
        };
        Ok(Cost { steps: entry.amount.map_or(1, Span::most).div_ceil(per_drop).max(1).into(), depth: 0 })
    }

    fn nested(&mut self, inner: &'a str, here: impl Fn(Fault) -> Fault) -> Result<Cost, Fault> {
        if let Some(start) = self.path.iter().position(|outer| *outer == inner) {
            let ring = self.path[start..].join(" > ");
            return Err(here(Fault::new(format!("the table `{inner}` contains itself: {ring} > {inner}"))));
        }
        let outer = self.path.len();
        let fits = |depth: usize| {
            ensure(outer + depth <= MAX_TABLE_NESTING, format_args!("tables nest at most {MAX_TABLE_NESTING} deep"))
        };
        fits(1).map_err(&here)?;
        let cost = self.table(inner)?;
        fits(cost.depth).map_err(&here)?;
        Ok(Cost { steps: cost.steps + 1, ..cost })
    }
}
