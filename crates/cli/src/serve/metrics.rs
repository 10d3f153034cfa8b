//! The server's figures, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::time::Duration;

use cpu_time::ProcessTime;
use worldcast_host::{Host, HostEvent};
use worldcast_net::Stats;
use worldcast_script::FaultCounts;
use worldcast_systems::saves::Saves;

/// The upper bounds of the buckets of tick times, in seconds. 60 Hz and 30 Hz each have one.
const TICK_BOUNDS: [f64; 11] = [0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.033, 0.066, 0.125, 0.25, 1.0];

/// What must be counted as it happens. The rest is read from the host when it is asked for.
#[derive(Default)]
pub struct Metrics {
    ticks: u64,
    ticks_within: [u64; TICK_BOUNDS.len()],
    tick_time: Duration,
    transport: Stats,
    joins: u64,
    leaves: BTreeMap<&'static str, u64>,
    refused_logins: u64,
    zone_failures: u64,
    pub script: FaultCounts,
    /// Changes to saves that the store has been unable to take.
    pub lost_saves: u64,
}

/// The sums over the zones of one name. Instances come and go, so their keys would make series without end.
#[derive(Default)]
struct Zones {
    count: f64,
    clients: f64,
    loss: f64,
    /// The clients whose round trip is known.
    timed: f64,
    round_trip: f64,
    queued_calls: f64,
    queued_bytes: f64,
}

/// A gauge's name and help, and how to read it.
type Gauge = (&'static str, &'static str, fn(&Zones) -> f64);

const ZONE_GAUGES: [Gauge; 6] = [
    ("zones", "Running zones.", |zones| zones.count),
    ("zone_clients", "Clients, interrupted ones included.", |zones| zones.clients),
    ("packet_loss_ratio", "The mean share of clients' recent packets lost.", |it| it.loss / it.clients.max(1.0)),
    ("round_trip_seconds", "The mean of clients' round trips.", |zones| zones.round_trip / zones.timed.max(1.0)),
    ("queued_calls", "Calls that clients have yet to acknowledge.", |zones| zones.queued_calls),
    ("queued_bytes", "Bytes of messages that clients have yet to acknowledge.", |zones| zones.queued_bytes),
];

impl Metrics {
    pub fn ticked(&mut self, took: Duration, transport: Stats) {
        (self.ticks, self.tick_time, self.transport) = (self.ticks + 1, self.tick_time + took, transport);
        for (count, bound) in self.ticks_within.iter_mut().zip(TICK_BOUNDS) {
            *count += u64::from(took.as_secs_f64() <= bound);
        }
    }

    pub fn note(&mut self, event: &HostEvent) {
        match event {
            HostEvent::Joined { .. } => self.joins += 1,
            HostEvent::Left { reason, .. } => *self.leaves.entry(super::journal::cause(reason)).or_default() += 1,
            HostEvent::Refused { reason, .. } if reason.cause() != worldcast::Cause::Moved => self.refused_logins += 1,
            HostEvent::Failed { .. } => self.zone_failures += 1,
            _ => {}
        }
    }

    /// How many times a player's `on_leave` has failed, or its changes have been given up.
    pub fn unsaved(&self) -> u64 {
        self.script.unsaved() + self.lost_saves
    }

    pub fn page(&self, host: &Host, is_ready: bool) -> String {
        let (mut page, net) = (Page::default(), &self.transport);
        page.family("tick_seconds", "histogram", "The time to tick the zones that are due, and to send.");
        for (bound, count) in TICK_BOUNDS.iter().zip(self.ticks_within) {
            page.labelled("tick_seconds_bucket", "le", &bound.to_string(), count);
        }
        page.labelled("tick_seconds_bucket", "le", "+Inf", self.ticks);
        page.totals("tick_seconds", self.tick_time, self.ticks);

        let delay = host.saves().map(Saves::delay).unwrap_or_default();
        page.family("save_delay_seconds", "summary", "The time from each commit's oldest change to its being stored.");
        page.totals("save_delay_seconds", delay.total, delay.commits);

        page.one("save_backlog_seconds", "The age of the oldest change not yet stored.", delay.waiting.as_secs_f64());
        page.one("ready", "1 while /readyz says so.", u8::from(is_ready));
        page.one("clients", "Players who are logged in.", host.player_count());
        page.one("connections", "Open connections.", net.connections);
        page.one("cpu_seconds_total", "The process's CPU time.", ProcessTime::now().as_duration().as_secs_f64());
        for (name, help, count) in [
            ("late_ticks_total", "Ticks that began when the next was already due.", host.late_ticks()),
            ("zone_failures_total", "Zones that failed, or could not be opened.", self.zone_failures),
            ("script_faults_total", "Runs of scripts' handlers that an error has stopped.", self.script.faults()),
            ("handlers_switched_off_total", "Handlers switched off for running away.", self.script.switched_off()),
            ("unsaved_players_total", "Times that some of a player's data was not saved.", self.unsaved()),
            ("joins_total", "Logins.", self.joins),
            ("sent_bytes_total", "Payload bytes sent.", net.sent_bytes),
            ("sent_packets_total", "Datagrams sent.", net.sent_packets),
            ("received_bytes_total", "Payload bytes received.", net.received_bytes),
            ("received_packets_total", "Datagrams received.", net.received_packets),
            ("address_validations_total", "Newcomers asked to prove their address.", net.address_validations),
            ("floods_total", "Clients disconnected for sending too much.", net.floods),
        ] {
            page.one(name, help, count);
        }
        page.family("leaves_total", "counter", "Logouts.");
        self.leaves.iter().for_each(|(cause, count)| page.labelled("leaves_total", "cause", cause, count));
        page.family("refusals_total", "counter", "Newcomers turned away.");
        for (reason, count) in [
            ("full", net.refused_full),
            ("address", net.refused_address),
            ("token", net.refused_token),
            ("draining", net.refused_draining),
            ("login", self.refused_logins),
        ] {
            page.labelled("refusals_total", "reason", reason, count);
        }
        let zones = zones(host);
        for (name, help, read) in ZONE_GAUGES {
            page.family(name, "gauge", help);
            zones.iter().for_each(|(zone, sums)| page.labelled(name, "zone", zone, read(sums)));
        }
        page.0
    }
}

fn zones(host: &Host) -> BTreeMap<&str, Zones> {
    let mut all = BTreeMap::<_, Zones>::new();
    for zone in host.zones() {
        let (sums, server) = (all.entry(zone.address().name()).or_default(), zone.server());
        sums.count += 1.0;
        for stats in server.clients().filter_map(|client| server.stats(client).ok()) {
            sums.clients += 1.0;
            sums.loss += f64::from(stats.loss);
            sums.timed += f64::from(stats.round_trip.is_some());
            sums.round_trip += stats.round_trip.unwrap_or_default().as_secs_f64();
            sums.queued_calls += stats.queued_calls as f64;
            sums.queued_bytes += stats.queued_bytes as f64;
        }
    }
    all
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn family(&mut self, name: &str, kind: &str, help: &str) {
        _ = writeln!(self.0, "# HELP worldcast_{name} {help}\n# TYPE worldcast_{name} {kind}");
    }

    /// A family of one series, whose name says whether it is a counter.
    fn one(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, if name.ends_with("_total") { "counter" } else { "gauge" }, help);
        _ = writeln!(self.0, "worldcast_{name} {value}");
    }

    fn totals(&mut self, name: &str, sum: Duration, count: u64) {
        _ = writeln!(self.0, "worldcast_{name}_sum {}\nworldcast_{name}_count {count}", sum.as_secs_f64());
    }

    fn labelled(&mut self, name: &str, label: &str, text: &str, value: impl Display) {
        let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        _ = writeln!(self.0, "worldcast_{name}{{{label}=\"{text}\"}} {value}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zones_name_stays_text_in_a_label() {
        let mut page = Page::default();
        page.labelled("zones", "zone", "a\"} 1\n\\", 2);
        assert_eq!(page.0, "worldcast_zones{zone=\"a\\\"} 1\\n\\\\\"} 2\n");
    }
}
