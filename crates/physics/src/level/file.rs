//! Which file a level comes from, how to read it, and what can go wrong.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use worldcast::glam::Vec3;
use worldcast::{Data, Up};

use crate::limits::{MAX_LEVEL_BYTES, MAX_PATH_BYTES};

/// A level's path, and what its file does not say about it. A string converts to one with no further settings.
///
/// ```
/// use worldcast::Up;
/// use worldcast_physics::LevelFile;
///
/// let from_blender = LevelFile::new("assets/keep.obj").up(Up::Z).scale(0.01);
/// let hills = LevelFile::new("assets/hills.png").size([512.0, 40.0, 512.0]);
/// ```
#[derive(Data, Debug, Clone, PartialEq)]
#[must_use]
pub struct LevelFile {
    #[field(max_len = MAX_PATH_BYTES)]
    pub(crate) path: Arc<str>,
    pub(crate) z_up: bool,
    pub(crate) scale: f32,
    pub(crate) size: Option<Vec3>,
}

impl LevelFile {
    /// The file at `path`, which counts from the world's folder. Its ending says what it is: `.gltf`, `.glb`, `.obj`, or
    /// for a height map `.png`, `.r16` or `.raw`.
    pub fn new(path: &str) -> Self {
        let path = path.replace('\\', "/");
        Self { path: path.trim_start_matches("./").into(), z_up: false, scale: 1.0, size: None }
    }

    /// Says which of the file's axes points up. The default is y. The level stands upright in any zone.
    pub fn up(self, up: Up) -> Self {
        Self { z_up: up == Up::Z, ..self }
    }

    /// Multiplies every length by `scale`: 0.01 for a file in centimetres.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// Gives a height map its width, the height of white, and its length. It is centred on the origin.
    pub fn size(self, size: [f32; 3]) -> Self {
        Self { size: Some(size.into()), ..self }
    }

    /// Its path, with `/` between folders.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn error(&self, problem: impl Into<Problem>) -> LevelError {
        let Problem { line, message } = problem.into();
        LevelError { path: self.path.clone(), line, message }
    }
}

impl From<&str> for LevelFile {
    fn from(path: &str) -> Self {
        Self::new(path)
    }
}

/// Why a level cannot be had. It prints as `assets/keep.obj:12: …`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}{}: {message}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct LevelError {
    path: Arc<str>,
    line: Option<usize>,
    message: String,
}

impl LevelError {
    /// The level's path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The line that is at fault, from 1, if the file is text and one is.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// A [`LevelError`] that has yet to be given its path.
pub(crate) struct Problem {
    pub line: Option<usize>,
    pub message: String,
}

impl<T: Into<String>> From<T> for Problem {
    fn from(message: T) -> Self {
        Self { line: None, message: message.into() }
    }
}

/// The files that one level is read from. No path leads out of the world's folder, whoever wrote it.
pub(super) struct Source<'a> {
    read: &'a mut dyn FnMut(&str) -> io::Result<Vec<u8>>,
    bytes_read: u64,
}

impl<'a> Source<'a> {
    pub fn new(read: &'a mut dyn FnMut(&str) -> io::Result<Vec<u8>>) -> Self {
        Self { read, bytes_read: 0 }
    }

    pub fn read(&mut self, path: &str) -> Result<Vec<u8>, String> {
        let mut parts = Vec::new();
        for part in path.split(['/', '\\']).filter(|part| *part != ".") {
            match part {
                ".." if parts.pop().is_some() => {}
                "" | ".." => return Err("the path must count from the world's folder, and stay inside it".into()),
                _ if part.contains(':') => return Err("the path must count from the world's folder".into()),
                _ => parts.push(part),
            }
        }
        let bytes = (self.read)(&parts.join("/")).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => "there is no such file".into(),
            _ => format!("it cannot be read: {error}"),
        })?;
        self.bytes_read += bytes.len() as u64;
        if self.bytes_read > MAX_LEVEL_BYTES { Err(too_large(self.bytes_read)) } else { Ok(bytes) }
    }
}

fn too_large(bytes: u64) -> String {
    format!("the level has {bytes} bytes, but the limit is {MAX_LEVEL_BYTES}: export it without its textures")
}

/// Reads a file, unless it is too large for a level, or is a pipe or a device that may never end.
#[doc(hidden)]
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let (metadata, mut bytes) = (path.metadata()?, Vec::new());
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file"));
    } else if metadata.len() > MAX_LEVEL_BYTES {
        return Err(io::Error::other(too_large(metadata.len())));
    }
    std::fs::File::open(path)?.take(MAX_LEVEL_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
}
