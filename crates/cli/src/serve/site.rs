//! What `serve` answers over HTTP.

use worldcast_net::web::{Files, Request, Response};
use worldcast_script::SharedWorld;

pub struct Site {
    built_in: Files,
    assets: Files,
    world: Option<SharedWorld>,
}

/// Sends another machine's request for a page to HTTPS, where it can connect, if the server has a certificate.
pub fn to_https(request: &Request) -> Option<Response> {
    let is_exposed = !request.is_secure() && !request.peer().ip().is_loopback();
    let host = request.header("host").filter(|_| is_exposed && matches!(request.path(), "/" | "/inspect"))?;
    Some(Response::text(307, "use HTTPS").header("Location", &secure_url(host, request.path(), request.query_string())))
}

fn secure_url(host: &str, path: &str, query: &str) -> String {
    format!("https://{host}{path}{}{query}", if query.is_empty() { "" } else { "?" })
}

impl Site {
    pub fn new(world: Option<SharedWorld>) -> Self {
        let assets = world.as_ref().map(SharedWorld::world).map_or_else(
            || Files::built_in([]),
            |world| world.assets_folder().map_or_else(|| Files::built_in(world.built_in_assets()), Files::folder),
        );
        Self { built_in: Files::built_in(worldcast_web::SITE.iter().copied()), assets, world }
    }

    /// The triangles of a level, for clients that predict against it.
    fn level(&self, path: &str, request: &Request) -> Option<Response> {
        let hash = request.query("hash").map(|hash| u32::from_str_radix(&hash, 16)).transpose().ok()?;
        let baked = self.world.as_ref()?.world().baked_level(path, hash)?;
        let response = Response::of_shared("application/octet-stream", baked).shared();
        Some(if hash.is_some() { response.immutable() } else { response })
    }

    pub fn route(&self, request: &Request) -> Option<Response> {
        let path = &request.path()[1..];
        match (request.method(), path.strip_prefix("assets/")) {
            // A world may come from a stranger, so an asset that is opened as a page runs no script as this site.
            ("GET", Some(asset)) => Some(self.assets.get(asset)?.header("Content-Security-Policy", "sandbox").shared()),
            ("GET", None) if path.is_empty() => self.built_in.get("page/index.html"),
            ("GET", None) if let Some(level) = path.strip_prefix("levels/") => self.level(level, request),
            ("GET", None) => self.built_in.get(path).map(Response::shared),
            _ => Some(Response::text(405, "this path can only be read").header("Allow", "GET, HEAD")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_keeps_the_players_name() {
        assert_eq!(secure_url("play.example:4433", "/", "name=Ann%20B"), "https://play.example:4433/?name=Ann%20B");
        assert_eq!(secure_url("play.example", "/inspect", ""), "https://play.example/inspect");
    }
}
