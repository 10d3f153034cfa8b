//! `@worldcast/items`.

use mlua::{Function, Value};
use serde::Deserialize;
use worldcast::{ClientId, Entity, Incoming, SchemaBuilder};
use worldcast_systems::loot;
use worldcast_systems::loot::items::{self, ItemEvent};

use super::loot::{Loot, answer};
use super::{Cx, Module, System};
use crate::data::{Plain, Short, read};
use crate::fault::Result;
use crate::zone::{Handle, Player, Runtime};

#[derive(Default)]
pub(super) struct Items {
    on_equip: Vec<Function>,
    running: Option<items::Items>,
}

/// What a spawn table has under `container`, in its long form.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Container {
    name: String,
    #[serde(default)]
    label: String,
}

impl Container {
    fn read(value: &Value) -> Result<Self> {
        Ok(match read(value)? {
            Short::Word(name) => Self { name, label: String::new() },
            Short::Table(container) => container,
        })
    }
}

impl Items {
    fn run<T>(&mut self, cx: &mut Cx, job: impl FnOnce(&mut items::Items, &mut loot::Loot, &mut Cx) -> T) -> Result<T> {
        let items = self.running.as_mut().ok_or("items have not started yet")?;
        cx.with(|loot: &mut Loot, cx| Ok(job(items, loot.running()?, cx)))
    }

    fn make(&mut self, cx: &mut Cx, entity: Entity, key: &str, value: &Value) -> Result {
        let made = if key == "vendor" {
            let vendor: String = read(value)?;
            self.run(cx, |items, loot, cx| items.make_shop(loot, cx.server, entity, &vendor))
        } else {
            let Container { name, label } = Container::read(value)?;
            self.run(cx, |items, loot, cx| items.make_container(loot, cx.server, entity, &name, &label))
        };
        Ok(made??)
    }
}

impl System for Items {
    fn install(module: &Module<Self>) -> Result {
        module.handlers("on_equip", |this| &mut this.on_equip)?;
        module.query("stats", |this, cx, Player(client)| {
            let stats = this.run(cx, |items, loot, _| items.stats(loot, client))?;
            answer(cx, stats.map(Plain))
        })?;
        module.function("equip", |this, cx, (Player(client), Plain(item), slot): (_, _, Option<String>)| {
            let outcome = this.run(cx, |items, loot, _| items.equip(loot, client, item, slot.as_deref()))?;
            answer(cx, outcome.map(|_| true))
        })?;
        module.function("unequip", |this, cx, (Player(client), slot): (_, String)| {
            let outcome = this.run(cx, |items, loot, _| items.unequip(loot, client, &slot))?;
            answer(cx, outcome.map(|_| true))
        })?;
        module.function("drop", |this, cx, (Player(client), Plain(item), Plain(count))| {
            let outcome = this.run(cx, |items, loot, cx| items.drop_item(loot, cx.server, client, item, count))?;
            answer(cx, outcome.map(|_| true))
        })?;
        module.function("open", |this, cx, (Player(client), Handle(container))| {
            let outcome = this.run(cx, |items, loot, cx| items.open(loot, cx.server, client, container))?;
            answer(cx, outcome.map(|()| true))
        })?;
        module.function("close", |this, cx, Player(client)| {
            this.run(cx, |items, loot, cx| items.close(loot, cx.server, client))
        })?;
        for (name, key) in [("make_container", "container"), ("make_vendor", "vendor")] {
            module.function(name, move |this, cx, (Handle(entity), value): (_, Value)| {
                this.make(cx, entity, key, &value)
            })?;
        }
        Ok(())
    }

    fn reload(&mut self, _: &mut Cx, fresh: Self) -> Result {
        self.on_equip = fresh.on_equip;
        Ok(())
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        items::declare(schema)
    }

    fn check_key(&self, zone: &Runtime, key: &str, value: &Value) -> Result {
        let catalog = Loot::catalog_of(zone);
        match key {
            "vendor" => Ok(catalog.check_vendor(&read::<String>(value)?)?),
            _ => Ok(catalog.check_container(&Container::read(value)?.name)?),
        }
    }

    fn spawned(&mut self, cx: &mut Cx, entity: Entity, key: &str, value: Value) -> Result {
        self.make(cx, entity, key, &value)
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        self.running = Some(items::Items::new(cx.server, cx.zone.saves().ok().cloned()));
        Ok(())
    }

    fn call(&mut self, cx: &mut Cx, client: ClientId, call: &Incoming) -> Result<bool> {
        self.run(cx, |items, loot, cx| items.handle_call(loot, cx.server, client, call))
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        for event in self.run(cx, |items, loot, cx| items.update(loot, cx.server))? {
            cx.zone.note(match event {
                ItemEvent::Equipped { client, stats, .. } => self
                    .on_equip
                    .iter()
                    .try_for_each(|each| cx.queue(Some(&[client]), each, (Player(client), Plain(&stats)))),
                ItemEvent::Failed(error) => Err(error.into()),
                _ => Ok(()),
            });
        }
        Ok(())
    }
}
