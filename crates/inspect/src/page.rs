//! The page's files.

use worldcast_net::web::{Files, Response};

/// Whatever a name or a field holds, the page runs only its own scripts, and no other site can frame it.
const POLICY: &str = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'";

macro_rules! embedded {
    ($($path:literal),* $(,)?) => {
        [$(($path, include_bytes!(concat!("../../../web/page/", $path)) as &[u8])),*]
    };
}

pub(crate) fn files() -> Files {
    Files::built_in(embedded![
        "common/base.css",
        "common/dom.js",
        "common/plane.js",
        "inspector/api.js",
        "inspector/client.js",
        "inspector/entity.js",
        "inspector/figures.js",
        "inspector/heat.js",
        "inspector/index.html",
        "inspector/main.js",
        "inspector/map.js",
        "inspector/scrubber.js",
        "inspector/style.css",
        "inspector/tree.js",
    ])
}

pub(crate) fn get(files: &Files, path: &str) -> Option<Response> {
    let file = files.get(if path.is_empty() { "inspector/index.html" } else { path })?;
    Some(file.header("Content-Security-Policy", POLICY))
}
