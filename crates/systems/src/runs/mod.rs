//! Leads a player who logs in again back to the instance that it was playing in: a [match](crate::queue), or the level that
//! its party has reached in an [endless run](crate::endless).
//!
//! The player's save names its run, and the run's record says where that is for as long as it goes on.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use worldcast::ClientId;

use crate::calendar::unix_seconds;
use crate::saves::{Pending, RecordKey, Result, Save, Saves, Section};

/// How long an instance with nobody in it waits for a player who has logged out.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// How often an instance says that its run goes on.
const RENEWAL: Duration = Duration::from_secs(30);
/// The seconds after that for which a run outlasts a crash.
const LEASE: i64 = 300;
/// Where an instance's settings have the id of its run.
const SETTING: &str = "worldcast.run";

/// The instance that a run is in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Destination {
    /// The zone's name.
    pub zone: String,
    /// The instance's key.
    pub key: String,
    /// What to open it with.
    pub settings: Value,
}

impl Destination {
    /// An instance of the run with this id, which no other run in the world may have.
    pub fn new(run: &str, zone: &str, key: &str, mut settings: Map<String, Value>) -> Self {
        settings.insert(SETTING.into(), run.into());
        Self { zone: zone.into(), key: key.into(), settings: settings.into() }
    }

    /// The id of its run.
    pub fn run(&self) -> Option<&str> {
        self.settings.get(SETTING)?.as_str()
    }
}

/// Whether these are the settings of a run's instance.
pub fn is_run(settings: &Value) -> bool {
    settings.get(SETTING).is_some()
}

/// Players for the game to send somewhere, with `Context::travel`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Journey {
    /// Who.
    pub clients: Vec<ClientId>,
    /// Where.
    pub to: Destination,
}

/// The id of the run that a player is in.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Playing(Option<String>);

impl Section for Playing {
    const NAME: &'static str = "worldcast.run";
}

#[derive(Debug, Serialize, Deserialize)]
struct Whereabouts {
    at: Destination,
    /// In seconds since 1970.
    until: i64,
}

/// One zone's part in runs. Give one to each zone that players log in to, and to each instance of a run.
#[derive(Debug)]
pub struct Runs {
    saves: Option<Saves>,
    /// This zone, while a run is in it.
    here: Option<Destination>,
    /// Whether its run has gone on to another instance.
    has_moved_on: bool,
    renewal: Duration,
    open_until: Duration,
    lookups: Vec<(ClientId, Save, RecordKey, Pending<Option<Whereabouts>>)>,
}

fn key(run: &str) -> RecordKey {
    RecordKey::zone("#run", run)
}

fn set_playing(save: &Save, run: Option<&str>) -> Result<()> {
    let mut transaction = save.begin()?;
    if transaction.get::<Playing>()?.0.as_deref() != run {
        transaction.edit::<Playing>()?.0 = run.map(Into::into);
    }
    transaction.commit().map(drop)
}

impl Runs {
    /// Takes the zone's name, and the key and the settings that it was opened with.
    pub fn new(saves: Option<Saves>, zone: &str, key: Option<&str>, settings: &Value) -> Self {
        let here = key.map(|key| Destination { zone: zone.into(), key: key.into(), settings: settings.clone() });
        let (here, lookups) = (here.filter(|here| here.run().is_some()), Vec::new());
        Self { saves, here, has_moved_on: false, renewal: Duration::ZERO, open_until: Duration::ZERO, lookups }
    }

    /// The id of the run that is in this zone.
    pub fn run(&self) -> Option<&str> {
        self.here.as_ref()?.run()
    }

    /// Takes in a player. If it has just logged in and its run goes on, an [update](Self::update) sends it there.
    pub fn enter(&mut self, client: ClientId, save: &Save, has_logged_in: bool) -> Result<()> {
        if self.here.is_some() {
            return set_playing(save, self.run());
        }
        let playing = save.begin()?.get::<Playing>()?;
        if let Some((saves, run)) = self.saves.as_ref().zip(playing.0.as_deref()).filter(|_| has_logged_in) {
            self.lookups.push((client, save.clone(), key(run), saves.read_record(key(run))?));
        }
        Ok(())
    }

    /// Learns that a player is leaving. One who travels away from a run has given it up, and one who logs out is waited for.
    pub fn leave(&mut self, client: ClientId, save: &Save, has_logged_out: bool, now: Duration) -> Result<()> {
        self.lookups.retain(|lookup| lookup.0 != client);
        match self.here {
            Some(_) if has_logged_out && !save.is_guest() => self.open_until = now + PATIENCE,
            Some(_) if !self.has_moved_on => set_playing(save, None)?,
            _ => {}
        }
        Ok(())
    }

    /// Give it to `Context::keep_open_until`.
    pub fn open_until(&self) -> Duration {
        if self.has_moved_on || self.here.is_none() { Duration::ZERO } else { self.open_until }
    }

    /// Says that the run is about to go on in another instance, so that a player who comes back is sent there.
    pub fn move_on(&mut self, to: &Destination, wall: SystemTime) -> Result<()> {
        self.has_moved_on = self.here.is_some();
        self.publish(to, wall)
    }

    fn publish(&self, at: &Destination, wall: SystemTime) -> Result<()> {
        let whereabouts = Whereabouts { at: at.clone(), until: unix_seconds(wall) + LEASE };
        let set = |(saves, run): (&Saves, _)| saves.set_record(key(run), &whereabouts).map(drop);
        self.saves.as_ref().zip(at.run()).map_or(Ok(()), set)
    }

    /// Ends the run that is in this zone, so that nobody is sent back to it.
    pub fn finish(&mut self) -> Result<()> {
        let here = self.here.take().filter(|_| !self.has_moved_on);
        let run = here.as_ref().and_then(Destination::run);
        self.saves.as_ref().zip(run).map_or(Ok(()), |(saves, run)| saves.set_record(key(run), &()).map(drop))
    }

    /// Learns that the zone is closing. That ends its run, unless players are still waited for, as at a shutdown.
    pub fn close(&mut self, now: Duration) -> Result<()> {
        if now < self.open_until() { Ok(()) } else { self.finish() }
    }

    /// Runs in each tick, and returns the journeys of those who have come back.
    pub fn update(&mut self, now: Duration, wall: SystemTime) -> Result<Vec<Journey>> {
        if let Some(here) = self.here.as_ref().filter(|_| now >= self.renewal && !self.has_moved_on) {
            self.renewal = now + RENEWAL;
            self.publish(here, wall)?;
        }
        let mut journeys = Vec::new();
        self.lookups.retain_mut(|(client, save, key, read)| {
            // After a failure the player stays here, and its next login looks again.
            match read.take() {
                None => return true,
                Some(Ok(Some(found))) if unix_seconds(wall) < found.until => {
                    journeys.push(Journey { clients: vec![*client], to: found.at });
                }
                Some(Ok(found)) => {
                    _ = set_playing(save, None);
                    _ = self.saves.as_ref().zip(found).map(|(saves, _)| saves.set_record(key.clone(), &()));
                }
                Some(Err(_)) => {}
            }
            false
        });
        Ok(journeys)
    }
}
