//! A world's scripts, settings and levels as they were at one moment.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use worldcast_systems::Fault as DataFault;

use super::compile::{CompilerThread, compile};
use super::levels::{Assets, Shelf};
use super::listing::{Listing, is_source, unreadable};
use super::locate;
use super::manifest::{MANIFEST, Manifest};
use crate::fault::{Fault, Place, unknown};
use crate::limits::{MAX_FILE_BYTES, MAX_WORLD_BYTES};
use crate::text;

/// One version of one script. Every version of the world that has it shares it.
struct Script {
    text: String,
    bytecode: OnceLock<Result<Vec<u8>, Fault>>,
    /// Whether anything has required it, or an earlier version of it.
    is_used: AtomicBool,
}

impl Script {
    /// The `earlier` version itself if that has the same text, so that it keeps its bytecode.
    fn new(text: String, earlier: Option<&Arc<Self>>) -> Arc<Self> {
        if let Some(same) = earlier.filter(|earlier| earlier.text == text) {
            return same.clone();
        }
        let is_used = earlier.is_some_and(|earlier| earlier.is_used.load(Ordering::Relaxed));
        Arc::new(Self { text, bytecode: OnceLock::new(), is_used: is_used.into() })
    }
}

/// Scripts are named by their paths from the world's folder, with `/`. They can reach no other file.
pub(crate) struct Files {
    pub manifest: Manifest,
    pub shelf: Shelf,
    scripts: BTreeMap<String, Arc<Script>>,
}

impl Files {
    pub fn embedded<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<Self, Fault> {
        let files = Vec::from_iter(files);
        let sources = files.iter().copied().filter(|file| is_source(file.0));
        let scripts = sources.map(|(name, bytes)| Ok((name.into(), Script::new(decode(name, bytes)?, None))));
        Self::new(scripts.collect::<Result<_, Fault>>()?, Assets::Embedded(&files), &mut Shelf::default())
    }

    /// Reads the files of a listing. Scripts that have not been written since an `earlier` reading come from that,
    /// and such levels from the `shelf`.
    pub(super) fn read(
        listing: &Listing,
        earlier: Option<(&Listing, &Self)>,
        shelf: &mut Shelf,
    ) -> Result<Self, Fault> {
        let (mut scripts, mut total) = (BTreeMap::new(), 0);
        for (name, stamp) in &listing.sources {
            let size = stamp.size;
            total += size;
            let refuse = |problem| Err(Place::file(name).fault(problem));
            if size > MAX_FILE_BYTES {
                return refuse(format!("it has {size} bytes, but the limit is {MAX_FILE_BYTES}: split it"));
            } else if total > MAX_WORLD_BYTES {
                return refuse(format!("the world's scripts pass the limit of {MAX_WORLD_BYTES} bytes"));
            }
            let known = earlier.and_then(|(_, files)| files.scripts.get(name));
            let script = match known {
                Some(known) if earlier.is_some_and(|(old, _)| old.agrees_on(listing, name)) => known.clone(),
                _ => {
                    let bytes = fs::read(listing.root.join(name)).map_err(|error| unreadable(name, &error))?;
                    Script::new(decode(name, &bytes)?, known)
                }
            };
            scripts.insert(name.clone(), script);
        }
        Self::new(scripts, Assets::Folder(&listing.root), shelf)
    }

    fn new(mut scripts: BTreeMap<String, Arc<Script>>, assets: Assets, shelf: &mut Shelf) -> Result<Self, Fault> {
        let missing = || Place::file(MANIFEST).fault("there is no such file: `worldcast new DIR` writes a world");
        let manifest = scripts.remove(MANIFEST).ok_or_else(missing)?;
        let mut manifest = Manifest::parse(&manifest.text, &scripts.keys().collect::<Vec<_>>())?;
        shelf.fill(assets, manifest.zones.values_mut())?;
        Ok(Self { manifest, shelf: shelf.clone(), scripts })
    }

    /// A copy in which some zones run other scripts, which are given by zone.
    pub fn with_zone_scripts(&self, scripts: BTreeMap<String, String>) -> Result<Self, DataFault> {
        let mut manifest = self.manifest.clone();
        for (zone, script) in scripts {
            self.text(&script).ok_or_else(|| unknown("script", &script, self.names()))?;
            let setup = manifest.zones.get_mut(&zone);
            setup.ok_or_else(|| unknown("zone", &zone, self.manifest.zones.keys()))?.script = script;
        }
        Ok(Self { manifest, shelf: self.shelf.clone(), scripts: self.scripts.clone() })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.scripts.keys().map(String::as_str)
    }

    /// The names of the scripts that something has required.
    pub fn used_names(&self) -> impl Iterator<Item = &str> {
        self.scripts.iter().filter(|entry| entry.1.is_used.load(Ordering::Relaxed)).map(|entry| entry.0.as_str())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.scripts.get(name).map(|script| script.text.as_str())
    }

    /// Whether a script has the same text in both, or is in neither.
    pub fn agrees_on(&self, other: &Self, name: &str) -> bool {
        match (self.scripts.get(name), other.scripts.get(name)) {
            (Some(ours), Some(theirs)) => Arc::ptr_eq(ours, theirs) || ours.text == theirs.text,
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        }
    }

    /// Compiles the scripts that have no bytecode yet. A script's own fault is kept for whatever requires it.
    pub fn compile_all(&self) -> Result<(), Fault> {
        let compiled = CompilerThread::run(|compiler| {
            for (name, script) in &self.scripts {
                script.bytecode.get_or_init(|| compiler.compile(name, &script.text));
            }
        });
        compiled.map_err(|error| Place::file(MANIFEST).fault(format!("cannot compile the scripts: {error}")))
    }

    /// The faults of the scripts that have been compiled.
    pub fn syntax_errors(&self) -> impl Iterator<Item = Fault> {
        self.scripts.values().filter_map(|script| script.bytecode.get()?.as_ref().err().cloned())
    }

    /// A script's bytecode, for something that requires it. It is compiled now unless it has been before.
    pub fn bytecode(&self, name: &str) -> Option<Result<&[u8], Fault>> {
        let script = self.scripts.get(name)?;
        script.is_used.store(true, Ordering::Relaxed);
        Some(script.bytecode.get_or_init(|| compile(name, &script.text)).as_deref().map_err(Fault::clone))
    }

    /// Moves a fault from the first line of a long call to the line of the value that it names.
    pub fn sharpen(&self, mut fault: Fault) -> Fault {
        if let Some((text, line)) = self.text(fault.file()).zip(fault.line()) {
            fault.place.line = Some(locate::line_of(&fault.message, text, line));
        }
        fault
    }

    #[cfg(test)]
    pub fn is_compiled(&self, name: &str) -> bool {
        self.scripts[name].bytecode.get().is_some()
    }
}

fn decode(name: &str, bytes: &[u8]) -> Result<String, Fault> {
    let text = text::read(bytes).map_err(|bad| {
        let place = Place { file: name.into(), line: Some(bad.line) };
        place.fault(format!("this is not {}: save it as UTF-8", bad.encoding.name()))
    })?;
    // Luau would take it for the end of the script, and say nothing.
    match text.find('\0') {
        Some(at) => {
            Err(Place::within(name, text.as_bytes(), at).fault("this holds a zero byte: save it as UTF-8 text"))
        }
        None => Ok(text),
    }
}
