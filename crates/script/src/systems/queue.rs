//! `@worldcast/queue`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use mlua::{Function, Value};
use serde::Deserialize;
use serde_json::json;
use worldcast::sim::Rng;
use worldcast::{ClientId, Disconnect, SchemaBuilder, Server};
use worldcast_systems::queue::{self, Queues, Rules, Ticket};

use super::loot::answer;
use super::party::Party;
use super::{Cx, Module, System, runs};
use crate::data::{Luau, Plain, from_json, to_json};
use crate::fault::Result;
use crate::zone::{Player, Runtime};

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

/// One tick's questions to the rule of one queue. They share a time limit, and end at the first fault.
struct Round {
    /// Each ticket as Luau has it, by its place in memory.
    tickets: BTreeMap<*const Ticket, Value>,
    has_failed: bool,
}

impl Round {
    fn begin(zone: &Runtime) -> Self {
        zone.begin_questions();
        Self { tickets: BTreeMap::new(), has_failed: false }
    }

    fn ask(&mut self, zone: &Runtime, rule: &Function, tickets: &[&Ticket], is_whole: bool) -> bool {
        let mut ask = || {
            let mut group = Vec::new();
            for &ticket in tickets {
                group.push(match self.tickets.entry(ticket) {
                    Entry::Occupied(known) => known.get().clone(),
                    Entry::Vacant(new) => new.insert(from_json(zone.lua(), &json!(ticket))?).clone(),
                });
            }
            zone.invoke_condition(rule, (group, is_whole))
        };
        let answer: Result<bool> = if self.has_failed { Ok(false) } else { ask() };
        self.has_failed |= answer.is_err();
        answer.map_err(|error| zone.note(Err(error))).unwrap_or(false)
    }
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
        let mut rounds = BTreeMap::<String, Round>::new();
        let rule = |server: &mut Server, name: &str, tickets: &[&Ticket], is_whole: bool| {
            let Some(rule) = self.defined.get(name).and_then(|defined| defined.1.as_ref()) else { return true };
            let round = rounds.entry(name.into()).or_insert_with(|| Round::begin(zone));
            zone.lend(server, || round.ask(zone, rule, tickets, is_whole))
        };
        let journeys =
            cx.with(|Party(parties), cx| Ok(queues.update(cx.server, parties, (cx.now, cx.wall), rule)?))?;
        journeys.into_iter().try_for_each(|journey| runs::travel(cx, journey))
    }
}
