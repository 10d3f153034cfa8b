//! Worlds in scratch folders, and hosts that run them.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use worldcast::sim::Conditions;
use worldcast::{Client, ClientConfig, Schema, Value};
use worldcast_host::{Host, HostConfig, Rig, Seat};
use worldcast_script::{FaultCounts, TestOptions, World};

/// One line, so that a test's own lines count from 2.
pub const PRELUDE: &str = "local declare, zone = require('@worldcast/declare'), require('@worldcast/zone')\n";

pub struct Folder(PathBuf);

impl Folder {
    pub fn new(files: &[(&str, &str)]) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let name = format!("world-{}-{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let folder = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    /// A world whose one zone, `a`, has these settings and this script.
    pub fn zone(settings: &str, script: &str) -> Self {
        Self::new(&[("world.toml", &format!("[zones.a]\n{settings}")), ("zones/a.luau", &format!("{PRELUDE}{script}"))])
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Each write gets a later time, however coarse the file system's clock is.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.join(name);
        let earlier = path.metadata().and_then(|about| about.modified());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        if let Ok(earlier) = earlier {
            fs::File::options().write(true).open(path).unwrap().set_modified(earlier + Duration::from_secs(2)).unwrap();
        }
    }

    pub fn open(&self) -> World {
        World::open(&self.0).unwrap()
    }

    /// What `worldcast check` would print.
    pub fn faults(&self) -> Vec<String> {
        World::open(&self.0)
            .map_or_else(|fault| vec![fault], |world| world.check())
            .iter()
            .map(ToString::to_string)
            .collect()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

/// What `check` says of a script, whose zone has time to spare.
pub fn faults_at_leisure(memory_mb: u32, script: &str) -> String {
    Folder::zone(&format!("time_ms = 60000\nmemory_mb = {memory_mb}"), script).faults().join("\n")
}

/// The faults of each of a world's tests.
pub fn verdicts(world: &World) -> Vec<(String, Vec<String>)> {
    let mut verdicts = Vec::new();
    world.test(&TestOptions::default(), |verdict| {
        verdicts.push((verdict.name().into(), verdict.faults().iter().map(ToString::to_string).collect()));
    });
    verdicts
}

/// It has no faults, it has tests, and they pass.
#[track_caller]
pub fn assert_sound(world: &World) {
    assert_eq!(world.check(), []);
    let verdicts = verdicts(world);
    assert!(!verdicts.is_empty(), "the world has no tests");
    let failed: Vec<_> = verdicts.iter().filter(|verdict| !verdict.1.is_empty()).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

/// A running world that follows its folder.
pub struct Running {
    pub rig: Rig,
    pub counts: FaultCounts,
    reports: Rc<RefCell<Vec<String>>>,
}

impl Running {
    pub fn new(folder: &Folder) -> Self {
        Self::with(folder, HostConfig::default())
    }

    pub fn with(folder: &Folder, config: HostConfig) -> Self {
        let reports = Rc::<RefCell<Vec<String>>>::default();
        let log = reports.clone();
        let world =
            folder.open().watch(Duration::ZERO).on_report(move |report| log.borrow_mut().push(report.to_string()));
        let counts = world.fault_counts();
        Self { rig: Rig::new(Host::new(Duration::ZERO, world, config).unwrap(), 1), counts, reports }
    }

    /// A player on a lossy link, once it has its first view.
    pub fn join(&mut self, name: &str, zone: &str) -> Seat {
        let client = Client::with_config(Schema::default(), ClientConfig::default().name(name).zone(zone)).unwrap();
        let seat = self.rig.join(client, Conditions::default().delay(Duration::from_millis(40)).loss(0.2));
        assert!(self.rig.run_until(Duration::from_secs(10), |rig| rig.client(seat).is_synced()));
        seat
    }

    /// Runs for this many seconds, and takes what was reported.
    pub fn run(&mut self, seconds: u64) -> Vec<String> {
        self.rig.run(Duration::from_secs(seconds));
        self.reports.take()
    }

    /// One field of each entity that a player holds.
    pub fn read(&self, seat: Seat, component: &str, field: &str) -> Vec<Value> {
        let client = self.rig.client(seat);
        let field = client.schema().field(component, field).unwrap();
        let mut entities: Vec<_> = client.entities().collect();
        entities.sort();
        entities.into_iter().filter_map(|entity| client.field(entity, field)).collect()
    }
}
