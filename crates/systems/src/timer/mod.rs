//! A scoring timer that clients show running with no traffic.

use std::time::Duration;

use worldcast::{Client, Component, Moment, SchemaBuilder, Server, Tick};

/// Declares [`ScoreTimer`].
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    schema.component::<ScoreTimer>()
}

/// A stopwatch in the zone's ticks. It changes only when it is started, stopped or ended: each side works out the
/// time from the tick.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Component)]
pub struct ScoreTimer {
    /// Microseconds that were counted before `since`.
    counted: u64,
    /// The tick that it has run from, unless it is stopped.
    since: Option<Tick>,
    ended: bool,
}

impl ScoreTimer {
    /// A stopped timer that shows some time already, such as that of a run's earlier levels.
    pub fn showing(time: Duration) -> Self {
        Self { counted: time.as_micros().try_into().unwrap_or(u64::MAX), ..Self::default() }
    }

    /// The timer, running from the next tick unless it runs already or has ended.
    #[must_use]
    pub fn start(self, server: &Server) -> Self {
        if self.ended { self } else { Self { since: self.since.or(Some(server.last_tick() + 1)), ..self } }
    }

    /// The timer, stopped at the next tick. It may be started again.
    #[must_use]
    pub fn stop(self, server: &Server) -> Self {
        Self { ended: self.ended, ..Self::showing(self.time(server)) }
    }

    /// The timer, stopped for good: its time is the score.
    #[must_use]
    pub fn end(self, server: &Server) -> Self {
        Self { ended: true, ..self.stop(server) }
    }

    /// Whether it is counting.
    pub fn is_running(&self) -> bool {
        self.since.is_some()
    }

    /// Whether it has stopped for good.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Its time on the server, at the next tick.
    pub fn time(&self, server: &Server) -> Duration {
        self.time_at(Moment::after(server.last_tick(), 1.0), server.tick_rate())
    }

    /// Its time on a client, in the [frame](Client::begin_frame) that is being drawn.
    pub fn shown(&self, client: &Client) -> Duration {
        let now = client.server_time().unwrap_or(Moment::after(client.last_tick(), 0.0));
        self.time_at(now, client.tick_rate().unwrap_or(f64::INFINITY))
    }

    fn time_at(&self, now: Moment, tick_rate: f64) -> Duration {
        let running = self.since.map_or(0.0, |since| now.since(since) / tick_rate);
        Duration::from_micros(self.counted.saturating_add((running * 1e6).round() as u64))
    }
}
