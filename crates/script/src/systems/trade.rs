//! `@worldcast/trade`.

use mlua::Function;
use serde_json::json;
use worldcast::{ClientId, Incoming, SchemaBuilder};
use worldcast_systems::loot::trade::{self, Trades};

use super::loot::{Loot, answer};
use super::{Cx, Module, System};
use crate::data::Plain;
use crate::fault::Result;
use crate::zone::Player;

#[derive(Default)]
pub(super) struct Trade {
    trades: Trades,
    on_done: Vec<Function>,
}

impl System for Trade {
    fn install(module: &Module<Self>) -> Result {
        module.handlers("on_done", |this| &mut this.on_done)?;
        module.function("ask", |this, cx, (Player(client), Player(other))| {
            let outcome =
                cx.with(|loot: &mut Loot, cx| Ok(this.trades.ask(loot.running()?, cx.server, client, other)))?;
            answer(cx, outcome.map(|()| true))
        })?;
        module.function("cancel", |this, cx, Player(client)| Ok(this.trades.cancel(cx.server, client)))?;
        module.query("partner", |this, _, Player(client)| Ok(this.trades.partner(client).map(Player)))
    }

    fn reload(&mut self, _: &mut Cx, fresh: Self) -> Result {
        self.on_done = fresh.on_done;
        Ok(())
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        trade::declare(schema)
    }

    fn call(&mut self, cx: &mut Cx, client: ClientId, call: &Incoming) -> Result<bool> {
        cx.with(|loot: &mut Loot, cx| Ok(self.trades.handle_call(loot.running()?, cx.server, client, call)))
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        for traded in cx.with(|loot: &mut Loot, cx| Ok(self.trades.update(loot.running()?, cx.server)))? {
            let [first, second] =
                traded.sides.map(|(name, gave)| json!({ "name": name, "items": gave.items, "money": gave.money }));
            self.on_done.iter().try_for_each(|each| cx.queue(Some(&[]), each, (Plain(&first), Plain(&second))))?;
        }
        Ok(())
    }
}
