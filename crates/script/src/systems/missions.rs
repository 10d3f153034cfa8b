//! `@worldcast/missions`.

use std::rc::Rc;

use mlua::Function;
use worldcast::sim::Rng;
use worldcast::{ClientId, Disconnect, Entity, Incoming, SchemaBuilder};
use worldcast_systems::Fault as DataFault;
use worldcast_systems::loot::Catalog;
use worldcast_systems::missions::{self, Book, MissionData, MissionEvent, Reroll, Stage};
use worldcast_systems::party::Parties;

use super::conditions::{Conditions, ask_condition, take_conditions, while_asking};
use super::loot::{Loot, admit, answer, define_once};
use super::party::Party;
use super::{Cx, Module, System};
use crate::data::{Plain, read};
use crate::fault::{Place, Result};
use crate::zone::{Handle, Player};

#[derive(Default)]
pub(crate) struct Missions {
    data: MissionData,
    defined: Option<Place>,
    book: Option<Book>,
    /// The functions that missions have as `start.when`, by mission.
    conditions: Rc<Conditions>,
    on_party_failed: Vec<Function>,
    on_stage: Vec<Function>,
    on_party_completed: Vec<Function>,
    running: Option<missions::Missions>,
    /// What happened in this tick, for the systems that come after.
    pub stages: Vec<(ClientId, String, Stage)>,
    /// The missions of parties that ended in this tick, each with whether it was completed.
    pub party_endings: Vec<(String, bool)>,
}

fn with_parties<T>(cx: &mut Cx, job: impl FnOnce(&mut Cx, &Parties) -> T) -> Result<T> {
    match cx.has::<Party>() {
        true => cx.with(|Party(parties), cx| Ok(job(cx, parties))),
        false => Ok(job(cx, &Parties::new())),
    }
}

/// For the systems that come after. A zone without missions has none of any name.
pub(super) fn check_mission(cx: &mut Cx, name: &str) -> Result<Result<(), DataFault>> {
    match cx.has::<Missions>() {
        true => cx.with(|missions: &mut Missions, _| Ok(missions.book()?.check_mission(name))),
        false => Ok(Err(DataFault::new(format!("there is no mission `{name}`: define it with `@worldcast/missions`")))),
    }
}

impl Missions {
    /// It is there once this system has been checked.
    pub fn book(&self) -> Result<&Book> {
        Ok(self.book.as_ref().ok_or("missions have not been checked yet")?)
    }

    pub fn running(&mut self) -> Result<&mut missions::Missions> {
        Ok(self.running.as_mut().ok_or("missions have not started yet")?)
    }

    /// Runs a command that may ask the script's conditions.
    fn asking<T>(&mut self, cx: &mut Cx, command: impl FnOnce(&mut missions::Missions) -> T) -> Result<T> {
        let (conditions, missions) = (self.conditions.clone(), self.running()?);
        Ok(while_asking(cx, conditions, || command(missions)))
    }

    fn tell(&mut self, cx: &Cx, event: MissionEvent) -> Result {
        match event {
            MissionEvent::Player { client, mission, stage, .. } => {
                self.stages.push((client, mission.clone(), stage));
                let (word, objective) = match stage {
                    Stage::Started => ("started", None),
                    Stage::Resumed => ("resumed", None),
                    Stage::Objective(index) => ("objective", Some(index + 1)),
                    Stage::Completed => ("completed", None),
                    Stage::Failed => ("failed", None),
                    _ => ("dropped", None),
                };
                self.on_stage
                    .iter()
                    .try_for_each(|each| cx.queue(Some(&[client]), each, (Player(client), &*mission, word, objective)))
            }
            MissionEvent::PartyFailed { party, mission, .. } => {
                self.party_endings.push((mission.clone(), false));
                self.on_party_failed.iter().try_for_each(|each| cx.queue(None, each, (&*party, &*mission)))
            }
            MissionEvent::PartyCompleted { party, mission, .. } => {
                self.party_endings.push((mission.clone(), true));
                self.on_party_completed.iter().try_for_each(|each| cx.queue(None, each, (&*party, &*mission)))
            }
            MissionEvent::Failed { error, .. } => Err(error.into()),
            _ => Ok(()),
        }
    }
}

impl System for Missions {
    fn install(module: &Module<Self>) -> Result {
        module.declaration("define", |this, cx, data| {
            let (data, conditions) = take_conditions(cx.zone.lua(), data)?;
            (this.data, this.conditions) = (read(&data)?, conditions.into());
            define_once(&mut this.defined, cx)
        })?;
        module.handlers("on_stage", |this| &mut this.on_stage)?;
        module.handlers("on_party_completed", |this| &mut this.on_party_completed)?;
        module.handlers("on_party_failed", |this| &mut this.on_party_failed)?;
        module.function("refresh", |this, cx, Player(client)| answer(cx, this.running()?.refresh(client)))?;
        module.function("report", |this, cx, arguments: (Player, String, Option<String>, Plain<Option<u32>>)| {
            let (Player(client), deed, target, Plain(count)) = arguments;
            let (target, count) = (target.unwrap_or_default(), count.unwrap_or(1));
            let outcome = with_parties(cx, |cx, parties| {
                this.asking(cx, |it| it.report(parties, client, &deed, &target, count))
            })??;
            answer(cx, outcome.map(|()| true))
        })?;
        module.function("start", |this, cx, (Player(client), mission): (_, String)| {
            let outcome = this.asking(cx, |missions| missions.start(client, &mission))?;
            answer(cx, outcome.map(|()| true))
        })?;
        module.function("abandon", |this, cx, (Player(client), mission): (_, String)| {
            answer(cx, this.running()?.abandon(client, &mission).map(|()| true))
        })?;
        module.function("start_for_party", |this, cx, (party, mission): (String, String)| {
            let outcome = this.running()?.start_for_party(cx.server, &party, &mission);
            answer(cx, outcome.map(Handle))
        })?;
        module.function("reroll", |this, cx, (Player(client), Handle(mission))| {
            let outcome = this.asking(cx, |missions| missions.reroll(client, mission))?;
            answer(cx, outcome.map(|_| true))
        })?;
        module.function("set_level", |this, cx, (Player(client), Plain(level))| {
            answer(cx, this.running()?.set_level(client, level))
        })?;
        module.query("of", |this, _, Player(client)| Ok(this.running()?.of(client).map(Handle).collect::<Vec<_>>()))
    }

    fn reload(&mut self, cx: &mut Cx, fresh: Self) -> Result {
        *self = Self { running: self.running.take(), ..fresh };
        let book = self.book()?.clone();
        self.running().map(|missions| missions.set_book(cx.server, book))
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        missions::declare(schema)
    }

    fn check(&mut self, cx: &mut Cx) -> Result {
        let catalog =
            if cx.has::<Loot>() { cx.with(|loot: &mut Loot, _| Ok(loot.catalog.clone()))? } else { Catalog::default() };
        let book = Book::new(self.data.clone(), catalog);
        self.book = Some(book.map_err(|fault| self.defined.clone().unwrap_or_default().fault(fault))?);
        Ok(())
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        self.running = Some(missions::Missions::new(self.book()?.clone(), Rng::new(cx.rng.next()), cx.wall));
        self.running()?.set_condition(ask_condition);
        Ok(())
    }

    fn join(&mut self, cx: &mut Cx, client: ClientId) -> Result {
        let save = cx.save(client)?;
        let entered = self.running()?.enter(cx.server, client, save);
        admit(cx, client, entered)
    }

    fn leave(&mut self, cx: &mut Cx, client: ClientId, _: &Disconnect) -> Result {
        self.running().map(|missions| missions.leave(cx.server, client))
    }

    fn call(&mut self, cx: &mut Cx, client: ClientId, call: &Incoming) -> Result<bool> {
        let Some(Reroll {}) = call.get() else { return Ok(false) };
        let outcome = self.asking(cx, |missions| missions.reroll(client, call.entity().unwrap_or(Entity::ABSENT)))?;
        self.running().map(|missions| missions.reply(cx.server, client, call, outcome)).map(|()| true)
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        self.stages.clear();
        self.party_endings.clear();
        let wall = cx.wall;
        (!self.conditions.is_empty()).then(|| self.asking(cx, |missions| missions.supply_all(wall))).transpose()?;
        let missions = self.running()?;
        let events = with_parties(cx, |cx, parties| missions.update(cx.server, parties, wall))?;
        events.into_iter().for_each(|event| cx.zone.note(self.tell(cx, event)));
        Ok(())
    }
}
