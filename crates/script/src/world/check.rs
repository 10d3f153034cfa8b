//! Finds a world's faults before players do.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use worldcast::sim::Conditions;
use worldcast::{Client, ClientConfig, Schema, Server, ServerConfig};
use worldcast_host::{Address, Host, HostConfig, Rig};
use worldcast_systems::saves::{self, Saves, Sqlite};

use super::manifest::MANIFEST;
use super::{Dependencies, Report, World};
use crate::fault::{Fault, Place, Result, unknown};
use crate::zone::{Clock, Runtime};

/// How long a player stays in the world that is being checked.
const VISIT: Duration = Duration::from_secs(1);

/// Empty saves, so that no trial touches the real ones.
pub(crate) fn scratch_saves() -> saves::Result<Saves> {
    Sqlite::in_memory().map(Saves::manual)
}

impl World {
    /// Compiles every script, and loads and starts every zone. If those are sound, a player then joins for a second of
    /// virtual time. Returns each fault once.
    pub fn check(&self) -> Vec<Fault> {
        let mut faults: Vec<_> = self.files.compile_all().err().into_iter().chain(self.files.syntax_errors()).collect();
        faults.extend(self.files.manifest.zones.keys().filter_map(|name| self.rehearse(name).err()));
        if faults.is_empty() {
            let reported = Rc::<RefCell<Vec<Fault>>>::default();
            let listener = reported.clone();
            let world = self.apart(move |report| {
                if let Report::Fault { fault, .. } = report {
                    listener.borrow_mut().push(fault);
                }
            });
            faults.extend(world.visit().err().map(|error| Place::file(MANIFEST).fault(error)));
            faults.extend(reported.take());
        }
        faults.sort_by(|a, b| (a.file(), a.line(), a.message()).cmp(&(b.file(), b.line(), b.message())));
        faults.dedup_by(|a, b| (&a.place, &a.message) == (&b.place, &b.message));
        faults
    }

    /// The names of its zones.
    pub fn zones(&self) -> impl Iterator<Item = &str> {
        self.files.manifest.zones.keys().map(String::as_str)
    }

    /// Runs the top level of a zone's script, and gives the schema that it declares.
    pub fn schema(&self, zone: &str) -> Result<Schema, Fault> {
        Ok(self.load(zone)?.1.schema().clone())
    }

    /// Loads and starts a zone, with the settings of `world.toml` and no players. Returns what it required.
    pub(super) fn rehearse(&self, name: &str) -> Result<Dependencies, Fault> {
        let (zone, mut server) = self.load(name)?;
        if zone.systems().iter().any(|slot| slot.binding.saves) {
            _ = zone.store.saves.set(scratch_saves().map_err(|error| Place::file(MANIFEST).fault(error))?);
        }
        zone.lend(&mut server, || zone.start(Default::default()))?;
        Ok(zone.sandbox.dependencies())
    }

    /// Runs the top level of a zone's script.
    pub(super) fn load(&self, name: &str) -> Result<(Rc<Runtime>, Server), Fault> {
        let setup = self.files.manifest.zones.get(name);
        let setup = setup.ok_or_else(|| Place::file(MANIFEST).fault(unknown("zone", name, self.zones())))?;
        let address = if setup.instance { Address::instance(name, "check") } else { Address::new(name) };
        let clock = Clock { now: Duration::ZERO, wall: SystemTime::now() };
        let opened =
            self.apart(drop).local().open(&address, &serde_json::Value::Null, 0, clock, ServerConfig::default());
        opened.map_err(|error| Fault::of(&*error, &Place::file(&setup.script)))
    }

    fn visit(self) -> Result {
        let config = HostConfig::default().wall_clock(SystemTime::now()).saves(scratch_saves()?);
        let mut rig = Rig::new(Host::new(Duration::ZERO, self, config)?, 0);
        rig.join(
            Client::with_config(Schema::default(), ClientConfig::default().name("Visitor"))?,
            Conditions::default(),
        );
        rig.run(VISIT);
        rig.host_mut().shut_down("the check is over");
        Ok(())
    }
}
