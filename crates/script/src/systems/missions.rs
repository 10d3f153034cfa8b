//! `@worldcast/missions`.

use mlua::Function;
use worldcast::sim::Rng;
use worldcast::{ClientId, Disconnect, Incoming, SchemaBuilder, Server};
use worldcast_systems::Fault as DataFault;
use worldcast_systems::loot::Catalog;
use worldcast_systems::missions::{self, Book, MissionData, MissionEvent, Stage};
use worldcast_systems::party::Parties;

use super::loot::{Loot, admit, answer, define_once};
use super::party::Party;
use super::{Cx, Module, System};
use crate::data::Plain;
use crate::fault::{Place, Result};
use crate::zone::{Handle, Player};

#[derive(Default)]
pub(crate) struct Missions {
    data: MissionData,
    defined: Option<Place>,
    book: Option<Book>,
    on_stage: Vec<Function>,
    on_party_completed: Vec<Function>,
    running: Option<missions::Missions>,
    /// What happened in this tick, for the systems that come after.
    pub stages: Vec<(ClientId, String, Stage)>,
}

fn with_parties<T>(cx: &mut Cx, job: impl FnOnce(&mut Server, &Parties) -> T) -> Result<T> {
    match cx.has::<Party>() {
        true => cx.with(|Party(parties), cx| Ok(job(cx.server, parties))),
        false => Ok(job(cx.server, &Parties::new())),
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

    fn running(&mut self) -> Result<&mut missions::Missions> {
        Ok(self.running.as_mut().ok_or("missions have not started yet")?)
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
                    _ => ("dropped", None),
                };
                self.on_stage
                    .iter()
                    .try_for_each(|each| cx.queue(Some(&[client]), each, (Player(client), &*mission, word, objective)))
            }
            MissionEvent::PartyCompleted { party, mission, .. } => {
                self.on_party_completed.iter().try_for_each(|each| cx.queue(None, each, (&*party, &*mission)))
            }
            MissionEvent::Failed { error, .. } => Err(error.into()),
            _ => Ok(()),
        }
    }
}

impl System for Missions {
    fn install(module: &Module<Self>) -> Result {
        module.declaration("define", |this, cx, Plain(data)| {
            this.data = data;
            define_once(&mut this.defined, cx)
        })?;
        module.handlers("on_stage", |this| &mut this.on_stage)?;
        module.handlers("on_party_completed", |this| &mut this.on_party_completed)?;
        module.function("report", |this, cx, arguments: (Player, String, Option<String>, Plain<Option<u32>>)| {
            let ((Player(client), deed, target, Plain(count)), missions) = (arguments, this.running()?);
            let (target, count) = (target.unwrap_or_default(), count.unwrap_or(1));
            let outcome = with_parties(cx, |_, parties| missions.report(parties, client, &deed, &target, count))?;
            answer(cx, outcome.map(|()| true))
        })?;
        module.function("start", |this, cx, (Player(client), mission): (_, String)| {
            answer(cx, this.running()?.start(client, &mission).map(|()| true))
        })?;
        module.function("abandon", |this, cx, (Player(client), mission): (_, String)| {
            answer(cx, this.running()?.abandon(client, &mission).map(|()| true))
        })?;
        module.function("start_for_party", |this, cx, (party, mission): (String, String)| {
            let outcome = this.running()?.start_for_party(cx.server, &party, &mission);
            answer(cx, outcome.map(Handle))
        })?;
        module.function("reroll", |this, cx, (Player(client), Handle(mission))| {
            answer(cx, this.running()?.reroll(client, mission).map(|_| true))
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
        Ok(self.running()?.handle_call(cx.server, client, call))
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        self.stages.clear();
        let (wall, missions) = (cx.wall, self.running()?);
        let events = with_parties(cx, |server, parties| missions.update(server, parties, wall))?;
        events.into_iter().for_each(|event| cx.zone.note(self.tell(cx, event)));
        Ok(())
    }
}
