//! `@worldcast/boards`.

use mlua::{Function, UserData, UserDataMethods};
use serde::Deserialize;
use worldcast_systems::saves::{self, Receipt};

use super::{Module, System};
use crate::data::Plain;
use crate::fault::{Result, unknown};
use crate::zone::{Name, Runtime, method};

#[derive(Default)]
pub(super) struct Boards;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    lowest_first: bool,
}

/// A top level may make one, before the zone has its saves.
struct Board(String, Options);

type Then = Option<Function>;

impl Board {
    fn open(&self, zone: &Runtime) -> Result<saves::Board> {
        let board = zone.saves()?.board(&self.0)?;
        Ok(if self.1.lowest_first { board.lowest_first() } else { board })
    }

    /// Returns false for a guest, whose name will be someone else's.
    fn change(
        &self,
        zone: &Runtime,
        (name, on_saved, on_failed): (Name, Then, Then),
        change: impl FnOnce(&saves::Board, &str) -> saves::Result<Receipt>,
    ) -> Result<bool> {
        let (Some(name), callbacks) = (name.stored(), zone.callbacks(on_saved, on_failed)?) else { return Ok(false) };
        zone.await_commit(change(&self.open(zone)?, name)?, callbacks);
        zone.count_effect();
        Ok(true)
    }

    fn range(&self, zone: &Runtime, first: u64, count: u32, on_read: Function, on_failed: Then) -> Result {
        let callbacks = zone.callbacks(Some(on_read), on_failed)?;
        zone.await_read(self.open(zone)?.range(first, count)?, callbacks, Plain);
        Ok(())
    }
}

impl UserData for Board {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        type Change = fn(&saves::Board, &str, f64) -> saves::Result<Receipt>;
        let changes: [(_, Change); 3] =
            [("submit", saves::Board::submit), ("set", saves::Board::set), ("add", saves::Board::add)];
        for (name, change) in changes {
            method(methods, name, move |zone, this, (name, Plain(score), on_saved, on_failed)| {
                this.change(zone, (name, on_saved, on_failed), |board, name| change(board, name, score))
            });
        }
        method(methods, "remove", |zone, this, arguments| this.change(zone, arguments, saves::Board::remove));
        method(methods, "top", |zone, this, (Plain(count), on_read, on_failed)| {
            this.range(zone, 1, count, on_read, on_failed)
        });
        method(methods, "range", |zone, this, (Plain(first), Plain(count), on_read, on_failed)| {
            this.range(zone, first, count, on_read, on_failed)
        });
        method(methods, "rank", |zone, this, (name, on_read, on_failed): (Name, Function, Then)| {
            let callbacks = zone.callbacks(Some(on_read), on_failed)?;
            zone.await_read(this.open(zone)?.standing(name.as_str())?, callbacks, Plain);
            Ok(())
        });
        method(methods, "__index", |_, _, name: String| -> Result {
            Err(unknown("member of a board called", &name, ["submit", "set", "add", "remove", "top", "range", "rank"])
                .into())
        });
    }
}

impl System for Boards {
    fn install(module: &Module<Self>) -> Result {
        module.anywhere("open", |_, _, (name, Plain(options))| Ok(Board(name, options)))
    }
}
