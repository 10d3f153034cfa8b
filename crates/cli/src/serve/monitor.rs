//! What probes and Prometheus ask: `/healthz`, `/readyz` and `/metrics`.

use worldcast_host::Host;
use worldcast_net::web::{Request, Response};

use super::metrics::Metrics;
use crate::Outcome;
use crate::health::Health;
use crate::settings::blame;

const MIN_TOKEN_CHARS: usize = 16;

pub struct Monitor {
    pub metrics: Metrics,
    pub health: Health,
    token: Option<String>,
}

impl Monitor {
    pub fn new(token: Option<&str>) -> Outcome<Self> {
        let is_sound = |token: &str| token.len() >= MIN_TOKEN_CHARS && token.bytes().all(|it| it.is_ascii_graphic());
        if !token.is_none_or(is_sound) {
            let advice = format!("give {MIN_TOKEN_CHARS} or more visible ASCII characters: try `openssl rand -hex 16`");
            return Err(blame("metrics_token", advice).into());
        }
        Ok(Self { metrics: Metrics::default(), health: Health::default(), token: token.map(Into::into) })
    }

    pub fn route(&self, request: &Request, host: &Host, is_draining: bool) -> Option<Response> {
        Some(match request.path() {
            _ if request.method() != "GET" => return None,
            // The loop that ticks also answers, so an answer shows that it is not stuck.
            "/healthz" => Response::text(200, "ok\n"),
            "/readyz" => match unready(host, &self.health, is_draining) {
                Some(reason) => Response::text(503, &format!("{reason}\n")),
                None => Response::text(200, "ready\n"),
            },
            "/metrics" => match &self.token {
                Some(token) if !request.has_bearer(token) => {
                    Response::text(401, "give the server's metrics token\n").header("WWW-Authenticate", "Bearer")
                }
                None if !request.is_local() => {
                    Response::text(403, "only the server's own machine may read this, unless `metrics_token` is set\n")
                }
                _ => {
                    let page = self.metrics.page(host, unready(host, &self.health, is_draining).is_none());
                    Response::new(200, "text/plain; version=0.0.4; charset=utf-8", page.into_bytes())
                }
            },
            _ => return None,
        })
    }
}

/// Why new players should be sent elsewhere. Anyone may ask, so the details are left to the log.
fn unready(host: &Host, health: &Health, is_draining: bool) -> Option<&'static str> {
    if is_draining {
        Some("draining")
    } else if health.is_failing() || host.saves().is_some_and(|saves| saves.trouble().is_some()) {
        Some("saves cannot be written")
    } else if host.is_clustered() {
        // It sends players to the zones of others.
        host.cluster_trouble().map(|_| "the other hosts cannot be reached")
    } else {
        host.zones().next().is_none().then_some("no zone is running")
    }
}
