//! A world: its files, the zones that they describe, and edits to them.

mod check;
mod counts;
mod files;
mod locate;
mod loot;
mod manifest;
mod report;
mod scaffold;
mod settings;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use worldcast::{Server, ServerConfig};
use worldcast_host::{Address, Opening, Zone};

pub use self::counts::FaultCounts;
use self::files::{ASSETS, Listing};
pub(crate) use self::files::{Files, compile};
pub(crate) use self::manifest::ZoneSetup;
pub use self::report::Report;
pub use self::scaffold::{create, write_types};
use crate::fault::{Fault, Place, Result, unknown};
use crate::limits::LOAD_PAUSE;
use crate::zone::{Clock, Identity, OVERRUN, Runtime, Scripted};

/// The files of a built-in world, by their paths from its folder.
type Embedded = &'static [(&'static str, &'static [u8])];

/// A folder with `world.toml` and Luau scripts. Give it to a [`Host`](worldcast_host::Host) to run it. It stays on the
/// thread that opened it.
#[derive(Clone)]
#[must_use]
pub struct World {
    files: Rc<Files>,
    source: Source,
    options: Options,
    /// What its zones share, once one is open.
    shared: Option<Rc<Shared>>,
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("zones", &self.files.manifest.zones.keys()).finish_non_exhaustive()
    }
}

#[derive(Clone)]
enum Source {
    Folder(PathBuf, Listing),
    Embedded(Embedded),
}

#[derive(Clone)]
struct Options {
    tick_rate: Option<f64>,
    threads: usize,
    watch: Option<Duration>,
    report: Rc<dyn Fn(Report)>,
    counts: FaultCounts,
}

/// What the zones of one host share.
pub(crate) struct Shared {
    options: Options,
    /// The newest files that had no fault.
    files: RefCell<Rc<Files>>,
    /// The folder as it was last read, and as it was last seen.
    source: RefCell<Source>,
    glimpse: RefCell<Option<Result<Listing, Fault>>>,
    looked: Cell<Instant>,
    /// The zones that ran out of time as they opened, and when.
    overruns: RefCell<HashMap<String, (SystemTime, Fault)>>,
}

impl World {
    /// Reads a world from its folder, or from the path of its `world.toml`. No script runs yet.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Fault> {
        let path = path.as_ref();
        let at = |problem: String| Place::file(&path.display().to_string()).fault(problem);
        let mut folder = path.canonicalize().map_err(|error| at(format!("cannot open this world: {error}")))?;
        if folder.ends_with(manifest::MANIFEST) {
            folder.pop();
        }
        if !folder.join(manifest::MANIFEST).exists() {
            return Err(at(
                "this is no world, which is a folder with a world.toml: `worldcast new DIR` writes one".into()
            ));
        }
        let listing = files::list(&folder)?;
        Ok(Self::new(Files::read(&folder, &listing)?, Source::Folder(folder, listing)))
    }

    /// The demo, which is built in.
    pub fn demo() -> Self {
        Self::embedded(worldcast_worlds::DEMO).expect("the demo is sound")
    }

    /// A world that is built into the program, from the paths and contents of its files.
    pub fn embedded(files: &'static [(&'static str, &'static [u8])]) -> Result<Self, Fault> {
        Ok(Self::new(Files::new(files.iter().copied())?, Source::Embedded(files)))
    }

    fn new(files: Files, source: Source) -> Self {
        let options =
            Options { tick_rate: None, threads: 1, watch: None, report: Rc::new(drop), counts: FaultCounts::default() };
        Self { files: Rc::new(files), source, options, shared: None }
    }

    /// Runs every zone at this many ticks a second, in place of its own rate.
    pub fn tick_rate(mut self, hertz: f64) -> Self {
        self.options.tick_rate = Some(hertz);
        self
    }

    /// Serves each zone's clients on this many [threads](ServerConfig::threads).
    pub fn threads(mut self, count: usize) -> Self {
        self.options.threads = count;
        self
    }

    /// Looks at the folder this often while zones tick, and reloads what has been saved. An edit is taken up once two
    /// looks agree, so that a file is not read half written.
    pub fn watch(mut self, interval: Duration) -> Self {
        self.options.watch = Some(interval);
        self
    }

    /// Has `listener` told what scripts print, their faults, and reloads. By default nobody is.
    pub fn on_report(mut self, listener: impl Fn(Report) + 'static) -> Self {
        self.options.report = Rc::new(listener);
        self
    }

    /// The counts of its faults, which go on counting once a host has taken the world.
    pub fn fault_counts(&self) -> FaultCounts {
        self.options.counts.clone()
    }

    /// The folder of the files that clients fetch, unless the world is built in. It need not exist.
    pub fn assets_folder(&self) -> Option<PathBuf> {
        if let Source::Folder(folder, _) = &self.source { Some(folder.join(ASSETS)) } else { None }
    }

    /// A built-in world's assets, by their paths from its assets folder.
    pub fn built_in_assets(&self) -> impl Iterator<Item = (&'static str, &'static [u8])> + use<> {
        let files = if let Source::Embedded(files) = self.source { files } else { &[] };
        files.iter().filter_map(|(path, bytes)| Some((path.strip_prefix(ASSETS)?.strip_prefix('/')?, *bytes)))
    }

    pub(crate) fn files(&self) -> &Rc<Files> {
        &self.files
    }

    /// The same world for another host, which follows no edits and tells `listener` instead.
    pub(crate) fn apart(&self, listener: impl Fn(Report) + 'static) -> Self {
        let options =
            Options { watch: None, report: Rc::new(listener), counts: FaultCounts::default(), ..self.options.clone() };
        Self { options, shared: None, ..self.clone() }
    }

    fn shared(&mut self) -> Rc<Shared> {
        let shared = || Shared {
            options: self.options.clone(),
            files: self.files.clone().into(),
            source: self.source.clone().into(),
            glimpse: None.into(),
            looked: Instant::now().into(),
            overruns: RefCell::default(),
        };
        self.shared.get_or_insert_with(|| Rc::new(shared())).clone()
    }
}

impl worldcast_host::World for World {
    fn permanent_zones(&self) -> Vec<String> {
        let manifest = &self.files.manifest;
        let others = manifest.zones.iter().filter(|(name, zone)| !zone.instance && **name != manifest.start);
        [&manifest.start].into_iter().chain(others.map(|zone| zone.0)).cloned().collect()
    }

    fn open(&mut self, opening: &Opening) -> Result<(Server, Box<dyn Zone>)> {
        let clock = Clock { now: Duration::ZERO, wall: opening.wall_clock() };
        let (zone, server) =
            self.shared().open(opening.address(), opening.settings(), opening.seed(), clock, opening.config())?;
        Ok((server, Box::new(Scripted::new(zone))))
    }
}

impl Shared {
    pub fn report(&self, report: Report) {
        (self.options.report)(report);
    }

    pub fn counts(&self) -> &FaultCounts {
        &self.options.counts
    }

    fn open(
        self: Rc<Self>,
        address: &Address,
        given: &serde_json::Value,
        seed: u64,
        clock: Clock,
        config: ServerConfig,
    ) -> Result<(Rc<Runtime>, Server)> {
        if let Some((since, fault)) = self.overruns.borrow().get(address.name())
            && clock.wall.duration_since(*since).is_ok_and(|pause| pause < LOAD_PAUSE)
        {
            return Err(fault.clone().into());
        }
        let files = self.files.borrow().clone();
        let zones = &files.manifest.zones;
        let setup = zones.get(address.name()).ok_or_else(|| unknown("zone", address.name(), zones.keys()))?.clone();
        let mut settings = setup.settings.clone();
        settings.extend(given.as_object().cloned().unwrap_or_default());
        let config = setup.config(config).threads(self.options.threads);
        let config = self.options.tick_rate.into_iter().fold(config, ServerConfig::tick_rate);
        let identity = Identity { address: address.clone(), settings: settings.into(), seed, setup };
        let opened = Runtime::open(self.clone(), files, identity, clock, config);
        Ok(opened.inspect_err(|fault| self.failed_to_open(address, clock, fault))?)
    }

    /// Each try at a zone that never finishes opening holds up the others, and a player may ask for it again and again.
    pub fn failed_to_open(&self, address: &Address, clock: Clock, fault: &Fault) {
        if fault.message() == OVERRUN {
            self.overruns.borrow_mut().insert(address.name().into(), (clock.wall, fault.clone()));
        }
    }

    /// The newest sound files, after a look at the folder if one is due.
    pub fn latest(&self) -> Rc<Files> {
        if self.options.watch.is_some_and(|interval| self.looked.get().elapsed() >= interval) {
            if let Err(fault) = self.look() {
                self.report(Report::Rejected { fault });
            }
            self.looked.set(Instant::now());
        }
        self.files.borrow().clone()
    }

    fn look(&self) -> Result<(), Fault> {
        let Source::Folder(folder, read) = &mut *self.source.borrow_mut() else { return Ok(()) };
        let listing = files::list(folder);
        let steady = self.glimpse.replace(Some(listing.clone())).as_ref() == Some(&listing);
        // A folder that cannot be listed counts as empty, so that its fault is told once.
        let seen = listing.clone().unwrap_or_default();
        if !steady || std::mem::replace(read, seen.clone()) == seen {
            return Ok(());
        }
        let edited = World::new(Files::read(folder, &listing?)?, Source::Embedded(&[]));
        edited.check_edit(&self.files.borrow())?;
        self.files.replace(edited.files);
        self.overruns.take();
        Ok(())
    }
}
