//! The levels and meshes that `world.toml` names. Each is read once, with the world, and every zone shares it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use serde::Deserialize;
use worldcast::Up;
use worldcast_physics::{Level, LevelFile, read_file};

use super::listing::{ASSETS, Stamp};
use super::manifest::{Axis, ZoneSetup};
use crate::data::Short;
use crate::fault::{Fault, Place};
use crate::limits::{MAX_MESHES, MAX_WORLD_TRIANGLES};

/// A path, or a table with one.
pub(crate) type LevelSpec = Short<LevelTable>;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LevelTable {
    path: String,
    up: Option<Axis>,
    scale: Option<f32>,
    size: Option<[f32; 3]>,
}

impl LevelTable {
    pub(super) fn of(spec: &LevelSpec) -> Self {
        let table = match spec {
            Short::Word(path) => Self { path: path.clone(), ..Self::default() },
            Short::Table(table) => table.clone(),
        };
        Self { path: LevelFile::new(&table.path).path().trim_end_matches('/').into(), ..table }
    }

    /// Clients fetch only what is among the assets.
    pub(super) fn check(&self) -> Result<(), String> {
        let mut parts = self.path.split('/');
        match parts.next() == Some(ASSETS) && parts.all(|part| part != "..") {
            true => Ok(()),
            false => {
                Err(format!("`{}` must be in the world's `{ASSETS}` folder, and start with `{ASSETS}/`", self.path))
            }
        }
    }

    /// glTF always has y up. An OBJ file does not say, and is taken to agree with its zone.
    fn file(&self, path: &str, zone_up: Up) -> LevelFile {
        let up = self.up.map_or(if has_ending(path, "obj") { zone_up } else { Up::Y }, Up::from);
        let file = LevelFile::new(path).up(up).scale(self.scale.unwrap_or(1.0));
        self.size.into_iter().fold(file, LevelFile::size)
    }
}

fn has_ending(path: &str, ending: &str) -> bool {
    Path::new(path).extension().is_some_and(|found| found.eq_ignore_ascii_case(ending))
}

/// One version of one file.
pub(crate) struct Loaded {
    pub level: Level,
    file: LevelFile,
    /// The files that it was read from, as they then were.
    stamps: Stamps,
    baked: OnceLock<Arc<[u8]>>,
}

impl fmt::Debug for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.level.fmt(f)
    }
}

/// A file that has been read again counts as another.
impl PartialEq for Loaded {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// What a zone's `level` and `meshes` have come to.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Geometry {
    pub level: Option<Arc<Loaded>>,
    pub meshes: BTreeMap<String, Arc<Loaded>>,
}

/// By their paths from the world's folder. One that is missing has none.
pub(super) type Stamps = BTreeMap<String, Option<Stamp>>;

/// Where a world's assets are.
#[derive(Clone, Copy)]
pub(super) enum Assets<'a> {
    Folder(&'a Path),
    Embedded(&'a [(&'a str, &'a [u8])]),
}

impl Assets<'_> {
    fn stamp(self, path: &str) -> Option<Stamp> {
        let Self::Folder(root) = self else { return None };
        root.join(path).metadata().ok().as_ref().map(Stamp::of)
    }

    pub fn restamp(self, stamps: &Stamps) -> Stamps {
        stamps.keys().map(|path| (path.clone(), self.stamp(path))).collect()
    }

    /// Fails for a link that leads out of the assets, as fetching it would.
    fn resolve(root: &Path, path: &str) -> io::Result<PathBuf> {
        let real = root.join(path).canonicalize()?;
        let is_inside = real.starts_with(root.join(ASSETS).canonicalize()?);
        is_inside.then_some(real).ok_or_else(|| io::Error::other(format!("it is outside `{ASSETS}`: copy it in")))
    }

    fn read(self, path: &str) -> io::Result<Vec<u8>> {
        match self {
            Self::Folder(root) => read_file(&Self::resolve(root, path)?),
            Self::Embedded(files) => {
                Ok(files.iter().find(|file| file.0 == path).ok_or(io::ErrorKind::NotFound)?.1.into())
            }
        }
    }

    /// The meshes directly in a folder, unless the path is no folder's.
    fn meshes_in(self, folder: &str) -> Option<Vec<String>> {
        let mut names: Vec<String> = match self {
            Self::Folder(root) => {
                root.join(folder).read_dir().ok()?.flatten().map(|it| it.file_name().to_string_lossy().into()).collect()
            }
            Self::Embedded(files) => {
                let inside = files.iter().filter_map(|file| file.0.strip_prefix(folder)?.strip_prefix('/'));
                Some(Vec::from_iter(inside.map(String::from))).filter(|names| !names.is_empty())?
            }
        };
        names.retain(|name| {
            !name.starts_with('.')
                && !name.contains('/')
                && ["obj", "gltf", "glb"].iter().any(|it| has_ending(name, it))
        });
        names.sort_unstable();
        Some(names.iter().map(|name| format!("{folder}/{name}")).collect())
    }
}

/// The files that a world has read. It outlasts an edit, so that only those that have changed are read again.
#[derive(Clone, Default)]
pub(crate) struct Shelf {
    loaded: Vec<Arc<Loaded>>,
    /// Every file and folder that the last reading looked at, whether or not that was sound.
    pub(super) stamps: Stamps,
}

impl Shelf {
    /// Gives each zone its [`Geometry`].
    pub(super) fn fill<'a>(
        &mut self,
        assets: Assets,
        zones: impl Iterator<Item = &'a mut ZoneSetup>,
    ) -> Result<(), Fault> {
        let earlier = std::mem::take(self).loaded;
        for zone in zones {
            let up = zone.up();
            if let Some(table) = zone.level.as_ref().map(LevelTable::of) {
                zone.geometry.level = Some(self.load(assets, table.file(&table.path, up), &earlier)?);
            }
            for table in zone.meshes.iter().map(LevelTable::of) {
                self.stamps.insert(table.path.clone(), assets.stamp(&table.path));
                let paths = assets.meshes_in(&table.path).unwrap_or_else(|| vec![table.path.clone()]);
                if paths.is_empty() {
                    return Err(Place::file(&table.path).fault("this folder has no .gltf, .glb or .obj file"));
                }
                for path in paths {
                    zone.geometry.meshes.insert(path.clone(), self.load(assets, table.file(&path, up), &earlier)?);
                }
            }
        }
        Ok(())
    }

    fn load(&mut self, assets: Assets, file: LevelFile, earlier: &[Arc<Loaded>]) -> Result<Arc<Loaded>, Fault> {
        if let Some(known) = self.loaded.iter().find(|known| known.file == file) {
            return Ok(known.clone());
        }
        let loaded =
            match earlier.iter().find(|known| known.file == file && assets.restamp(&known.stamps) == known.stamps) {
                Some(unchanged) => unchanged.clone(),
                None => {
                    let mut stamps = Stamps::new();
                    let level = Level::read(file.clone(), |path| {
                        stamps.insert(path.into(), assets.stamp(path));
                        assets.read(path)
                    });
                    self.stamps.extend(stamps.clone());
                    let level = level.map_err(|error| {
                        Place { file: error.path().into(), line: error.line() }.fault(error.message())
                    })?;
                    Arc::new(Loaded { level, file, stamps, baked: OnceLock::new() })
                }
            };
        self.stamps.extend(loaded.stamps.clone());
        self.loaded.push(loaded.clone());
        if self.loaded.len() > MAX_MESHES
            || self.loaded.iter().map(|it| it.level.triangle_count()).sum::<usize>() > MAX_WORLD_TRIANGLES
        {
            let limit = format!(
                "with it, the world has over {MAX_MESHES} levels and meshes, or over {MAX_WORLD_TRIANGLES} triangles"
            );
            return Err(Place::file(loaded.file.path()).fault(limit));
        }
        Ok(loaded)
    }

    /// A level's [bytes](Level::to_bytes). With a `hash`, it must have that one.
    pub fn baked(&self, path: &str, hash: Option<u32>) -> Option<Arc<[u8]>> {
        let found = self
            .loaded
            .iter()
            .find(|it| it.file.path() == path && hash.is_none_or(|hash| it.level.hash() == Some(hash)))?;
        Some(found.baked.get_or_init(|| found.level.to_bytes().into()).clone())
    }
}
