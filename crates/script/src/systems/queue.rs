//! `@worldcast/queue`.

use std::collections::BTreeMap;

use mlua::{Function, Value};
use serde::Deserialize;
use serde_json::json;
use worldcast::sim::Rng;
use worldcast::{ClientId, Disconnect, SchemaBuilder, Server};
use worldcast_systems::queue::{self, Queues, Rules, Ticket};

use super::loot::answer;
use super::party::Party;
use super::{Cx, Module, System, runs};
use crate::data::{AsLuau, Luau, Plain, to_json};
use crate::fault::Result;
use crate::zone::Player;

#[derive(Default)]
pub(super) struct Queue {
    defined: BTreeMap<String, (Rules, Option<Function>)>,
    /// Absent in a host without saves.
    running: Option<Queues>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    zone: String,
    size: usize,
    min_size: Option<usize>,
    #[serde(default)]
    wait: f64,
    rule: Option<Luau<Function>>,
}

impl Queue {
    fn define_all(&mut self) -> Result {
        let Some(queues) = &mut self.running else { return Ok(()) };
        Ok(self.defined.iter().try_for_each(|(name, (rules, _))| queues.define(name, rules.clone()))?)
    }
}

impl System for Queue {
    fn install(module: &Module<Self>) -> Result {
        module.declaration("define", |this, cx, (name, Plain(given)): (String, Plain<Definition>)| {
            let mut rules = Rules::new(&given.zone, given.size);
            (rules.min_size, rules.wait) = (given.min_size, given.wait);
            rules.check().and(cx.zone.check_zone(&rules.zone).map_err(|fault| fault.inside("zone")))?;
            cx.zone.keep_declared(name.len())?;
            let earlier = this.defined.insert(name.clone(), (rules, given.rule.map(|rule| rule.0)));
            earlier.map_or(Ok(()), |_| Err(format!("the queue `{name}` has already been defined").into()))
        })?;
        module.function("join", |this, cx, (Player(client), name, data): (_, String, Value)| {
            let (queues, data) = (
                cx.zone.saves().map(|_| this.running.as_mut())?.ok_or("queues have not started yet")?,
                to_json(&data)?,
            );
            let outcome =
                cx.with(|Party(parties), cx| Ok(queues.join(cx.server, parties, client, (&name, data), cx.wall)))?;
            answer(cx, outcome.map(|()| true))
        })?;
        module.function("leave", |this, cx, Player(client)| {
            Ok(this.running.as_mut().is_some_and(|queues| queues.leave(cx.server, client)))
        })?;
        module.query("of", |this, _, Player(client)| {
            Ok(this.running.as_ref().and_then(|it| it.of(client)).map(str::to_owned))
        })
    }

    fn reload(&mut self, _: &mut Cx, fresh: Self) -> Result {
        self.defined = fresh.defined;
        self.define_all()
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        queue::declare(schema)
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        self.running = cx.zone.saves().ok().map(|saves| Queues::new(saves.clone(), Rng::new(cx.rng.next())));
        self.define_all()
    }

    fn leave(&mut self, cx: &mut Cx, client: ClientId, _: &Disconnect) -> Result {
        self.running.iter_mut().for_each(|queues| _ = queues.leave(cx.server, client));
        Ok(())
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        let (Some(queues), zone) = (&mut self.running, cx.zone) else { return Ok(()) };
        let mut fault = None;
        zone.begin_questions();
        let rule = |server: &mut Server, name: &str, tickets: &[&Ticket], is_whole: bool| {
            let Some(rule) = self.defined.get(name).and_then(|defined| defined.1.as_ref()) else { return true };
            let answer = fault
                .is_none()
                .then(|| zone.lend(server, || zone.invoke_condition(rule, (AsLuau(json!(tickets)), is_whole))));
            answer.is_some_and(|answer| answer.map_err(|error| fault = Some(error)).unwrap_or(false))
        };
        let journeys =
            cx.with(|Party(parties), cx| Ok(queues.update(cx.server, parties, (cx.now, cx.wall), rule)?))?;
        journeys.into_iter().try_for_each(|journey| runs::travel(cx, journey)).and(fault.map_or(Ok(()), Err))
    }
}
