//! One seed's run: hosts that start, tick and end, one after another on the same store.

use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use worldcast::sim::Rng;
use worldcast_host::{Host, HostConfig, Rig};
use worldcast_systems::saves::Saves;

use crate::actions::Action;
use crate::folder::Folder;
use crate::journal::{Entry, Listener};
use crate::model::{Ending, Findings, Model};
use crate::plan::{GRACE, Plan, TICK, TIMEOUT};
use crate::players::{Player, lossy_link};
use crate::store::{FaultyStore, Health};

/// What outlasts a host.
pub struct Run {
    pub plan: Plan,
    pub rng: Rng,
    pub folder: Folder,
    pub store: FaultyStore,
    pub model: Model,
    /// The actions that have been decided on, each with its tick.
    pub agenda: Vec<(u64, Action)>,
    /// How many ticks of random actions have passed.
    pub tick: u64,
    journal: (Sender<Entry>, Receiver<Entry>),
}

/// One host and its clients.
pub struct Stage {
    pub rig: Rig,
    pub listener: Rc<Listener>,
    /// Those whose clients still think that they are playing.
    pub players: Vec<Player>,
}

pub fn play(seed: u64) -> Findings {
    let mut run = Run::new(seed);
    let mut stage = run.start_host();
    while run.tick < run.plan.ticks {
        if let Some(ending) = run.act(&mut stage) {
            run.end_host(stage, ending);
            stage = run.start_host();
        }
        run.step(&mut stage);
        run.tick += 1;
    }
    run.settle(&mut stage);
    run.audit(&mut stage);
    run.end_host(stage, Ending::Shutdown);
    run.model.into_findings()
}

/// The name of the player with this number.
pub fn name(number: usize) -> String {
    format!("player{number}")
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let plan = Plan::new(seed, &mut rng);
        let journal = channel();
        let (folder, store) = (Folder::new(seed, plan), FaultyStore::new(journal.0.clone()));
        Self { plan, rng, folder, store, model: Model::new(plan), agenda: Vec::new(), tick: 0, journal }
    }

    /// Starts a host, and has most players log in.
    fn start_host(&mut self) -> Stage {
        self.store.set_health(Health::Sound);
        let saves = Saves::manual(self.store.clone());
        let listener = Listener::new(self.journal.0.clone(), saves.clone(), self.plan.early_commits, self.rng.next());
        let listener = Rc::new(listener);
        let hearer = listener.clone();
        let world = self.folder.open().on_report(move |report| hearer.hear(report));
        let host = Host::new(Duration::ZERO, world, HostConfig::default().seed(self.rng.next()).saves(saves)).unwrap();
        let mut stage = Stage { rig: Rig::new(host, self.rng.next()), listener, players: Vec::new() };
        self.observe(&mut stage);
        for number in 0..self.plan.names {
            if self.rng.chance(0.85) {
                self.log_in(&mut stage, &name(number), "town");
            }
        }
        stage
    }

    pub fn log_in(&mut self, stage: &mut Stage, name: &str, zone: &str) {
        let link = self.rng.chance(self.plan.lossy_share).then(|| lossy_link(&mut self.rng));
        stage.players.push(Player::join(&mut stage.rig, name, zone, link));
        self.observe(stage);
    }

    fn end_host(&mut self, mut stage: Stage, ending: Ending) {
        if ending == Ending::Shutdown {
            self.store.set_health(Health::Sound);
            self.model.begin_shutdown();
            stage.rig.host_mut().shut_down("the run is over");
            stage.rig.host().saves().unwrap().flush().unwrap();
            self.observe(&mut stage);
        }
        // Saves write what is left when they are dropped, which a process that is killed does not.
        self.store.set_health(Health::Down);
        drop(stage);
        self.journal.1.try_iter().for_each(drop);
        self.model.end_host(ending);
    }

    /// Gives the model all that has happened in the host since it was last told.
    pub fn observe(&mut self, stage: &mut Stage) {
        self.journal.1.try_iter().for_each(|entry| self.model.read(entry));
        while let Some(event) = stage.rig.host_mut().poll_event() {
            self.model.hear_host(&event);
        }
    }

    fn step(&mut self, stage: &mut Stage) {
        stage.rig.step();
        self.observe(stage);
        for player in &mut stage.players {
            player.listen(&mut stage.rig, &mut self.model);
            player.end_outage_if_due(&mut stage.rig);
        }
        stage.players.retain(|player| !player.is_gone(&stage.rig));
        self.model.set_time(stage.rig.now());
    }

    /// Runs three ticks without the rig, which would commit before each. Packets wait too, for the rig's next step.
    pub fn lag(&mut self, stage: &mut Stage) {
        let end = stage.rig.now() + 3 * TICK;
        while stage.rig.host().next_tick() < end {
            let due = stage.rig.host().next_tick();
            self.model.set_time(due);
            stage.rig.host_mut().tick(due);
            self.observe(stage);
        }
    }

    fn run_for(&mut self, stage: &mut Stage, time: Duration) {
        let end = stage.rig.now() + time;
        while stage.rig.now() < end {
            self.step(stage);
        }
    }

    /// Mends the links and the store, and waits for all that is under way to end.
    fn settle(&mut self, stage: &mut Stage) {
        self.store.set_health(Health::Sound);
        stage.listener.slow_runs.set(0);
        stage.listener.runaways.set(0);
        stage.players.iter_mut().for_each(|player| player.heal(&mut stage.rig));
        self.run_for(stage, TIMEOUT + GRACE + 5 * TICK);
        stage.players.iter().flat_map(Player::awaited).for_each(|asked| self.model.miss_outcome(asked));
        stage.rig.host().zones().for_each(|zone| self.model.check_seats(zone.server()));
    }

    /// Has everyone log in to a zone with callbacks, which is then to give them all that they are owed.
    fn audit(&mut self, stage: &mut Stage) {
        for number in 0..self.plan.names {
            stage.players.push(Player::join(&mut stage.rig, &name(number), "town", None));
            self.observe(stage);
        }
        self.run_for(stage, self.plan.patience() + 7 * TICK);
        self.model.audit();
    }
}
