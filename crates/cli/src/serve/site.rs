//! What `serve` answers over HTTP.

use worldcast_host::Host;
use worldcast_net::web::{Files, Request, Response};

/// `web/client/src` and `web/page`, by their paths from `web`.
const BUILT_IN: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/web.rs"));

pub struct Site {
    built_in: Files,
    assets: Files,
}

impl Site {
    pub fn new(assets: Files) -> Self {
        Self { built_in: Files::built_in(BUILT_IN.iter().copied()), assets }
    }

    /// Runs between ticks.
    pub fn route(&self, request: &Request, _host: &mut Host) -> Option<Response> {
        let path = &request.path()[1..];
        match (request.method(), path.strip_prefix("assets/")) {
            // A world may come from a stranger, so an asset that is opened as a page runs no script as this site.
            ("GET", Some(asset)) => Some(self.assets.get(asset)?.header("Content-Security-Policy", "sandbox").shared()),
            ("GET", None) if path.is_empty() => self.built_in.get("page/index.html"),
            ("GET", None) => self.built_in.get(path).map(Response::shared),
            _ => Some(Response::text(405, "this path can only be read").header("Allow", "GET, HEAD")),
        }
    }
}
