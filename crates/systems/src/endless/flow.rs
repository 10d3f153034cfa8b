//! The whole of an endless run: from the item, through the portal and the question, level by level to the score.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use worldcast::glam::Vec3;
use worldcast::sim::Rng;
use worldcast::{ClientId, Entity, Incoming, Server};

use super::{EnterPortal, Level, LevelKind, Portals, Run, Scenario};
use crate::Fault;
use crate::bodies::{Look, Transform};
use crate::dialog::{Button, Dialogs, Question, QuestionId, Style, Verdict};
use crate::loot::{Item, Loot, Refusal, Result, require};
use crate::missions::Missions;
use crate::party::Parties;
use crate::runs::{Destination, Journey, Runs};
use crate::saves::Saves;
use crate::settings::{self, distance, ensure, field};
use crate::timer::ScoreTimer;

/// What a designer writes for a [`Flow`]. Every zone has the same.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Plan {
    /// The levels.
    pub scenario: Scenario,
    /// The zone that each level is an instance of.
    pub zone: String,
    /// The callback of the items that open a portal.
    pub callback: String,
    /// The model that a portal has as its [`Look`].
    pub model: Option<String>,
    /// Where a level's portal opens, once that is cleared.
    #[serde(default)]
    pub exit: [f32; 3],
    /// How near to a portal a player must be. The default is 4.
    #[serde(default = "default_range")]
    pub range: f32,
    /// What a party is asked before it goes through. Its values get `level` and `tier`.
    #[serde(default = "default_question")]
    pub question: Question,
    /// The board that has each player's best time for a theme.
    pub board: Option<String>,
}

fn default_range() -> f32 {
    4.0
}

fn default_question() -> Question {
    Question::new("run.enter", [Button::new("run.go", Style::Primary), Button::new("run.stay", Style::Plain)])
}

impl Plan {
    /// Fails if a setting is unsound.
    pub fn check(&self) -> Result<(), Fault> {
        field("scenario", self.scenario.check()).and(field("question", self.question.check()))?;
        settings::name("zone", &self.zone).and(settings::name("callback", &self.callback))?;
        self.board.iter().try_for_each(|board| settings::name("board", board))?;
        distance("range", self.range).and(field("exit", settings::point(&self.exit)))
    }
}

/// What a flow tells the game.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum FlowEvent {
    /// The party has loaded the level. The timer runs, and it is on the level's mission.
    Began,
    /// The way on is open.
    Cleared,
    /// The level's mission has run out of time, and the run is over.
    Failed,
    /// The party has reached a treasure room, with this time for the theme.
    Scored(Duration),
    /// The party has agreed to go on.
    Travel(Journey),
}

/// The other systems of a flow's zone.
#[derive(Debug)]
#[allow(missing_docs, reason = "each is what its type says")]
pub struct Systems<'a> {
    pub server: &'a mut Server,
    pub parties: &'a mut Parties,
    pub dialogs: &'a mut Dialogs,
    pub loot: &'a mut Loot,
    pub missions: &'a mut Missions,
    pub runs: &'a mut Runs,
    pub saves: Option<&'a Saves>,
    pub now: Duration,
    pub wall: SystemTime,
}

/// What passes from one level to the next, in its instance's settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Progress {
    run: Run,
    /// On the timer.
    seconds: f64,
    party: Option<String>,
}

#[derive(Debug)]
struct Gate {
    party: String,
    to: Destination,
    run: Run,
    /// The player whose item opened it, and the item's pledge, until the party has gone through.
    opener: Option<(ClientId, u64)>,
    question: Option<QuestionId>,
    /// Those who have been sent through. It closes behind them, or one who came later could play the level again.
    sent: Vec<ClientId>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Phase {
    Loading,
    Playing,
    Over,
}

/// One zone's part in endless runs: a place where they start, or one of their levels.
///
/// The server's schema needs the `declare` of [`endless`](super), and those of bodies, the timer and the [`Systems`].
#[derive(Debug)]
pub struct Flow {
    plan: Plan,
    rng: Rng,
    portals: Portals,
    gates: BTreeMap<Entity, Gate>,
    /// Absent unless this zone is a level.
    progress: Option<Progress>,
    phase: Phase,
    timer: Option<Entity>,
    events: Vec<FlowEvent>,
}

impl Flow {
    /// Takes the zone's name, and the settings that it was opened with.
    pub fn new(plan: Plan, zone: &str, settings: &Value, rng: Rng) -> Result<Self, Fault> {
        plan.check()?;
        let read = || Option::<Progress>::deserialize(settings).map(Option::unwrap_or_default);
        let progress = (zone == plan.zone)
            .then(read)
            .transpose()
            .map_err(|error| Fault::new(error.to_string()).inside("settings"))?;
        progress
            .as_ref()
            .map(|it| plan.scenario.level(&it.run).and(settings::seconds("seconds", it.seconds)))
            .transpose()?;
        let (portals, gates) = (Portals::new(), BTreeMap::new());
        Ok(Self { plan, rng, portals, gates, progress, phase: Phase::Loading, timer: None, events: Vec::new() })
    }

    /// The level that this zone is, and its run.
    pub fn level(&self) -> Option<(Level<'_>, &Run)> {
        let run = &self.progress.as_ref()?.run;
        Some((self.plan.scenario.level(run).ok()?, run))
    }

    /// Opens a portal at a player's avatar, for an item with the plan's callback that it has used. A player with no party gets
    /// one. The item comes back if the party has not gone through when the player leaves the zone or the party.
    pub fn open(&mut self, systems: &mut Systems, client: ClientId, item: Item, at: Vec3) -> Result<Entity> {
        require(self.progress.is_none(), Refusal::NotAllowed)?;
        let (id, run) = (
            format!("{:016x}", self.rng.next() ^ item.uid),
            Run::new(item.seed.into(), item.tier, item.affixes.keys().cloned()),
        );
        self.plan.scenario.level(&run)?;
        let party = systems.parties.of(client).unwrap_or(&id).to_owned();
        systems.parties.join(systems.server, client, &party)?;
        let portal = self.open_gate(systems.server, &id, Progress { run, seconds: 0.0, party: Some(party) }, at)?;
        let pledge = systems.loot.pledge(client, item).inspect_err(|_| _ = systems.server.despawn(portal))?;
        self.gates.entry(portal).and_modify(|gate| gate.opener = Some((client, pledge)));
        Ok(portal)
    }

    fn open_gate(&mut self, server: &mut Server, id: &str, next: Progress, at: Vec3) -> Result<Entity> {
        let (Progress { run, seconds, .. }, party) = (&next, next.party.clone().unwrap_or_default());
        let look = self.plan.model.as_deref().map(Look::new);
        let portal = server.spawn((Transform::at(at.as_dvec3()), look))?;
        self.portals
            .open(server, portal, &party, run.clone(), self.plan.range)
            .inspect_err(|_| _ = server.despawn(portal))?;
        let settings = Map::from_iter(
            [("run", json!(run)), ("seconds", json!(seconds)), ("party", json!(party))].map(|it| (it.0.into(), it.1)),
        );
        let to = Destination::new(id, &self.plan.zone, &format!("{id}-{}", run.level), settings);
        self.gates.insert(portal, Gate { party, to, run: next.run, opener: None, question: None, sent: Vec::new() });
        Ok(portal)
    }

    /// Answers a client's call, and returns whether it was an [`EnterPortal`] on one of the flow's portals.
    pub fn handle_call(
        &mut self,
        systems: &mut Systems,
        client: ClientId,
        avatar: Option<Entity>,
        call: &Incoming,
    ) -> Result<bool> {
        let Some(portal) = call.get::<EnterPortal>().and(call.entity()).filter(|it| self.gates.contains_key(it)) else {
            return Ok(false);
        };
        let is_allowed =
            avatar.is_some_and(|it| self.portals.enter(systems.server, systems.parties, client, it, portal).is_some());
        (is_allowed && systems.dialogs.question_of(client).is_none()).then(|| self.ask(systems, portal)).transpose()?;
        Ok(true)
    }

    fn ask(&mut self, systems: &mut Systems, portal: Entity) -> Result<()> {
        let (Some(gate), mut question) = (self.gates.get_mut(&portal), self.plan.question.clone()) else {
            return Ok(());
        };
        question
            .values
            .extend([("level", gate.run.level), ("tier", gate.run.tier)].map(|it| (it.0.into(), it.1.to_string())));
        gate.question =
            Some(systems.dialogs.ask_party(systems.server, systems.now, systems.parties, &gate.party, &question)?);
        Ok(())
    }

    /// Takes a dialog's verdict, and returns whether the question was the flow's.
    pub fn handle_verdict(&mut self, systems: &mut Systems, question: QuestionId, verdict: &Verdict) -> Result<bool> {
        let Some(gate) = self.gates.values_mut().find(|gate| gate.question == Some(question)) else { return Ok(false) };
        if let Verdict::Confirmed(clients) = verdict {
            // One who has gone has had its item back, and its portal is about to close.
            gate.opener.map(|(client, pledge)| systems.loot.settle_pledge(client, pledge, false)).transpose()?;
            (gate.opener, gate.sent) = (None, clients.clone());
            systems.runs.move_on(&gate.to, systems.wall)?;
            self.events.push(FlowEvent::Travel(Journey { clients: clients.clone(), to: gate.to.clone() }));
        }
        Ok(true)
    }

    /// Takes the end of a party's mission. If that is the level's own, the level is cleared or the run is over.
    pub fn handle_mission(&mut self, systems: &mut Systems, mission: &str, is_completed: bool) -> Result<()> {
        if self.phase != Phase::Playing || self.level().is_none_or(|(level, _)| level.mission != Some(mission)) {
            return Ok(());
        } else if is_completed {
            return self.clear(systems).map(drop);
        }
        self.stop_timer(systems.server, ScoreTimer::end)?;
        self.events.push(FlowEvent::Failed);
        Ok(systems.runs.finish()?)
    }

    /// Says that the level is won, as when its boss has died. It stops the timer, opens the way on and asks the party. It
    /// returns false unless the level was being played.
    pub fn clear(&mut self, systems: &mut Systems) -> Result<bool> {
        ensure(self.progress.is_some(), "this zone is not a level of the run")?;
        if self.phase != Phase::Playing {
            return Ok(false);
        }
        let time = self.stop_timer(systems.server, ScoreTimer::stop)?;
        let portal = self.open_exit(systems, time)?;
        // With nobody here, the portal waits for whoever comes back.
        _ = self.ask(systems, portal);
        Ok(true)
    }

    fn stop_timer(&mut self, server: &mut Server, stop: fn(ScoreTimer, &Server) -> ScoreTimer) -> Result<Duration> {
        self.phase = Phase::Over;
        let Some((entity, timer)) = self.timer.and_then(|it| Some((it, stop(server.get(it)?, server)))) else {
            return Ok(Duration::ZERO);
        };
        Ok(server.set(entity, timer).map(|()| timer.time(server))?)
    }

    fn open_exit(&mut self, systems: &mut Systems, time: Duration) -> Result<Entity> {
        let Progress { run, party, .. } = self.progress.as_ref().ok_or(Refusal::NotAllowed)?;
        let next = Progress { run: run.next(), seconds: time.as_secs_f64(), party: party.clone() };
        let id = systems.runs.run().map_or_else(|| format!("{:016x}", self.rng.next()), Into::into);
        self.events.push(FlowEvent::Cleared);
        self.open_gate(systems.server, &id, next, self.plan.exit.into())
    }

    /// Runs in each tick, and returns what has happened. `loaded` lists the zone's players once all of them have loaded it.
    pub fn update(&mut self, systems: &mut Systems, loaded: &[ClientId]) -> Result<Vec<FlowEvent>> {
        if let Some(progress) = self.progress.as_ref().filter(|_| self.timer.is_none()) {
            self.timer = Some(systems.server.spawn(ScoreTimer::showing(Duration::from_secs_f64(progress.seconds)))?);
        }
        if self.progress.is_some() && self.phase == Phase::Loading && !loaded.is_empty() {
            self.begin(systems, loaded)?;
        }
        // A level's portal stays for those who come back.
        if self.progress.is_none() {
            self.portals.update(systems.server, systems.parties);
        }
        self.gates.retain(|&portal, Gate { party, opener, sent, .. }| {
            let stays = systems.server.contains(portal)
                && sent.iter().all(|&it| systems.loot.save(it).is_some())
                && opener.is_none_or(|it| systems.parties.of(it.0) == Some(party));
            if !stays {
                _ = systems.server.despawn(portal);
                // A player who has left the zone gets its item in the next.
                _ = opener.map(|(client, pledge)| systems.loot.settle_pledge(client, pledge, true));
            }
            stays
        });
        Ok(std::mem::take(&mut self.events))
    }

    fn begin(&mut self, systems: &mut Systems, players: &[ClientId]) -> Result<()> {
        self.phase = Phase::Playing;
        let Some((level, _)) = self.level() else { return Ok(()) };
        let (is_treasure, mission) = (level.kind == LevelKind::Treasure, level.mission.map(str::to_owned));
        let own = systems.parties.of(players[0]).map_or_else(|| format!("{:016x}", self.rng.next()), Into::into);
        let party = self.progress.get_or_insert_default().party.get_or_insert(own).clone();
        players.iter().try_for_each(|&client| systems.parties.join(systems.server, client, &party))?;
        self.events.push(FlowEvent::Began);
        systems.missions.waits_for_parties = true;
        if is_treasure {
            let time = self.stop_timer(systems.server, ScoreTimer::end)?;
            self.events.push(FlowEvent::Scored(time));
            // The next theme starts from nothing.
            return self.open_exit(systems, Duration::ZERO).and(self.rank(systems, players, time));
        }
        if let Some((entity, timer)) = self.timer.and_then(|it| Some((it, systems.server.get::<ScoreTimer>(it)?))) {
            let running = timer.start(systems.server);
            systems.server.set(entity, running)?;
        }
        mission.map_or(Ok(()), |mission| systems.missions.start_for_party(systems.server, &party, &mission).map(drop))
    }

    fn rank(&self, systems: &Systems, players: &[ClientId], time: Duration) -> Result<()> {
        let Some((saves, name)) = systems.saves.zip(self.plan.board.as_ref()) else { return Ok(()) };
        let board = saves.board(name)?.lowest_first();
        let ranked = players.iter().filter_map(|&client| systems.loot.save(client)).filter(|save| !save.is_guest());
        Ok(ranked.into_iter().try_for_each(|save| board.submit(save.player(), time.as_secs_f64()).map(drop))?)
    }
}
