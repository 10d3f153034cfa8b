//! What the bots count, and how it is reported.

use std::time::Duration;

use worldcast::{Client, Disconnect};

/// How many bots have reached each stage.
#[derive(Default)]
pub struct Tally {
    /// Players that connected, replacements included.
    pub connected: usize,
    pub joined: usize,
    pub never_joined: usize,
    /// Those whose session ended against their will, after they had connected.
    pub disconnected: usize,
    /// The same, with those that never connected.
    pub ended: usize,
    pub first_failure: Option<Disconnect>,
    pub left: usize,
    pub vanished: usize,
    pub resumed: usize,
}

/// The sums over one bot's clients.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    ticks: u64,
    inputs: u64,
    rollbacks: u64,
    bytes: u64,
    checksums: u64,
    mismatches: u64,
}

impl Totals {
    /// Adds the figures of a client, which has given this many `inputs`.
    pub fn and(self, client: &Client, inputs: u64) -> Self {
        let stats = client.stats();
        Self {
            inputs: self.inputs + inputs,
            rollbacks: self.rollbacks + client.motion_stats().rollbacks,
            ticks: self.ticks + stats.ticks,
            bytes: self.bytes + stats.bytes,
            checksums: self.checksums + stats.checksums,
            mismatches: self.mismatches + stats.mismatches,
        }
    }
}

/// Rates cover the time after the joins. Totals cover the whole run.
pub struct Figures {
    seconds: f64,
    updates_per_second: f64,
    bytes_per_client_second: f64,
    inputs_per_second: f64,
    rollbacks: u64,
    checksums: u64,
    pub mismatches: u64,
}

impl Figures {
    pub fn new(before: &[Option<Totals>], after: &[Option<Totals>], time: Duration) -> Self {
        let gains = |figure: fn(&Totals) -> u64| -> Vec<u64> {
            let pairs = before.iter().zip(after);
            pairs
                .filter_map(|(before, after)| Some(figure(after.as_ref()?) - before.as_ref().map_or(0, figure)))
                .collect()
        };
        let (seconds, bytes) = (time.as_secs_f64().max(f64::EPSILON), gains(|stats| stats.bytes));
        let median_rate = |mut counts: Vec<u64>| {
            counts.sort_unstable();
            counts.get(counts.len() / 2).map_or(0.0, |&median| median as f64 / seconds)
        };
        Self {
            seconds,
            updates_per_second: median_rate(gains(|stats| stats.ticks)),
            inputs_per_second: median_rate(gains(|stats| stats.inputs)),
            rollbacks: after.iter().flatten().map(|stats| stats.rollbacks).sum(),
            bytes_per_client_second: bytes.iter().sum::<u64>() as f64 / bytes.len().max(1) as f64 / seconds,
            checksums: after.iter().flatten().map(|stats| stats.checksums).sum(),
            mismatches: after.iter().flatten().map(|stats| stats.mismatches).sum(),
        }
    }

    pub fn json(&self, tally: &Tally, join_time: Option<Duration>) -> String {
        let members = [
            ("connected", tally.connected.to_string()),
            ("disconnected", tally.disconnected.to_string()),
            ("updates_per_second", format!("{:.2}", self.updates_per_second)),
            ("bytes_per_client_second", format!("{:.0}", self.bytes_per_client_second)),
            ("join_seconds", join_time.map_or("null".into(), |time| format!("{:.2}", time.as_secs_f64()))),
            ("seconds", format!("{:.2}", self.seconds)),
            ("checksums", self.checksums.to_string()),
            ("mismatches", self.mismatches.to_string()),
            ("left", tally.left.to_string()),
            ("vanished", tally.vanished.to_string()),
            ("resumed", tally.resumed.to_string()),
            ("inputs_per_second", format!("{:.2}", self.inputs_per_second)),
            ("rollbacks", self.rollbacks.to_string()),
        ];
        format!("{{{}}}", members.map(|(key, value)| format!("\"{key}\":{value}")).join(","))
    }

    pub fn text(&self, tally: &Tally, join_time: Option<Duration>) -> String {
        let rows = [
            ("connected", tally.connected.to_string()),
            ("disconnected", tally.disconnected.to_string()),
            ("all joined in", join_time.map_or("not all did".into(), |time| format!("{:.2} s", time.as_secs_f64()))),
            ("measured for", format!("{:.1} s", self.seconds)),
            ("updates", format!("{:.1} a second (median)", self.updates_per_second)),
            ("bytes", format!("{:.0} a second for each bot", self.bytes_per_client_second)),
            ("checksums", format!("{} matched, {} did not", self.checksums, self.mismatches)),
        ];
        let Tally { left, vanished, resumed, .. } = tally;
        let churn = ("churn", format!("{left} left, {vanished} vanished, {resumed} resumed"));
        let inputs = format!("{:.1} a second (median), with {} rollbacks", self.inputs_per_second, self.rollbacks);
        let rows = rows.into_iter().chain((self.inputs_per_second > 0.0).then_some(("inputs", inputs)));
        let rows = rows.chain((left + vanished + resumed > 0).then_some(churn));
        rows.map(|(name, value)| format!("{name:<15}{value}")).collect::<Vec<_>>().join("\n")
    }
}
