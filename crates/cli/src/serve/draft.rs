//! Serves a checkout's `web` folder in place of the built-in files, so that a change to the pages needs no build.

use worldcast_net::web::{Files, Request, Response};

pub struct Draft(Option<Files>);

impl Draft {
    pub fn from_environment() -> Self {
        Self(std::env::var_os("WORLDCAST_WEB").map(Files::folder))
    }

    pub fn route(&self, request: &Request) -> Option<Response> {
        let files = self.0.as_ref().filter(|_| request.method() == "GET")?;
        match request.path() {
            "/" => files.get("page/index.html"),
            "/inspect" => files.get("page/inspector/index.html"),
            path => files.get(&path.strip_prefix("/inspect/").map_or(path[1..].into(), |rest| format!("page/{rest}"))),
        }
    }
}
