//! Serves files, and nothing outside their folder.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::Response;

/// A set of files for a route to answer from.
#[derive(Debug, Clone)]
pub struct Files(Source);

#[derive(Debug, Clone)]
enum Source {
    Folder(PathBuf),
    BuiltIn(HashMap<&'static str, &'static [u8]>),
}

impl Files {
    /// Whatever is in a folder when it is asked for. Hidden files, and links that lead out of it, are not.
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self(Source::Folder(path.into()))
    }

    /// Files in the program, each with a path such as `ships/corvette.png`.
    pub fn built_in(files: impl IntoIterator<Item = (&'static str, &'static [u8])>) -> Self {
        Self(Source::BuiltIn(files.into_iter().collect()))
    }

    /// The file at a relative path, with the media type of its extension. A large one is read as it is sent.
    pub fn get(&self, path: &str) -> Option<Response> {
        // A backslash or a colon would start another path on Windows.
        let is_plain = |name: &str| !name.is_empty() && !name.starts_with('.') && !name.contains(['\\', ':', '\0']);
        if !path.split('/').all(is_plain) {
            return None;
        }
        match &self.0 {
            Source::BuiltIn(files) => Some(Response::new(200, media_type(path), *files.get(path)?)),
            Source::Folder(folder) => {
                let file = open_within(folder, path)?;
                Some(Response::streamed(200, media_type(path), file.metadata().ok()?.len(), file))
            }
        }
    }
}

fn open_within(folder: &Path, path: &str) -> Option<File> {
    let folder = folder.canonicalize().ok()?;
    // Opening a pipe would block.
    File::open(folder.join(path).canonicalize().ok().filter(|path| path.starts_with(&folder) && path.is_file())?).ok()
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit_once('.').map_or("", |parts| parts.1).to_ascii_lowercase().as_str() {
        "html" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "txt" | "md" | "obj" | "mtl" | "glsl" => "text/plain; charset=utf-8",
        "json" | "map" => "application/json",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "ktx2" => "image/ktx2",
        "ico" => "image/x-icon",
        "gltf" => "model/gltf+json",
        "glb" => "model/gltf-binary",
        "ogg" => "audio/ogg",
        "mp3" => "audio/mpeg",
        "wav" => "audio/wav",
        "woff2" => "font/woff2",
        _ => "application/octet-stream",
    }
}
