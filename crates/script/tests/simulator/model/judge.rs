//! Keeps what a run has found, and the time.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use worldcast_host::cluster::HostId;

use super::hosts::Hosts;
use crate::plan::{Layout, Plan};

/// A run goes on after it breaks a rule, so that one fault does not hide another.
#[derive(Default)]
pub struct Findings {
    /// The first example of each rule that was broken.
    pub broken: BTreeMap<&'static str, String>,
    /// How often each rare path was taken.
    pub reached: BTreeMap<&'static str, u64>,
}

impl Findings {
    pub fn break_rule(&mut self, rule: &'static str, example: String) {
        self.broken.entry(rule).or_insert(example);
    }

    pub fn reach(&mut self, path: &'static str) {
        *self.reached.entry(path).or_default() += 1;
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Shutdown,
    Crash,
}

pub struct Judge {
    /// The host's time.
    pub now: Duration,
    /// How long work may wait.
    pub patience: Duration,
    /// How long a journey or a message may take.
    pub travel_patience: Duration,
    /// How long a journey holds up the next one of the same player.
    pub journey_time: Duration,
    pub has_many_hosts: bool,
    /// The host whose script is being heard.
    pub host: HostId,
    pub hosts: Hosts,
    /// How the hosts are ending, once they are.
    pub ending: Option<Ending>,
    pub findings: Findings,
    is_logging: bool,
}

impl Judge {
    pub fn new(plan: &Plan) -> Self {
        Self {
            now: Duration::ZERO,
            patience: plan.patience(),
            travel_patience: plan.travel_patience(),
            journey_time: plan.journey_time(),
            has_many_hosts: plan.layout == Layout::Hosts,
            host: HostId(0),
            hosts: Hosts::default(),
            ending: None,
            findings: Findings::default(),
            is_logging: std::env::var_os("WORLDCAST_LOG").is_some(),
        }
    }

    pub fn log(&self, line: fmt::Arguments) {
        if self.is_logging {
            println!("{:6.3} {line}", self.now.as_secs_f64());
        }
    }

    pub fn require(&mut self, holds: bool, rule: &'static str, example: fmt::Arguments) {
        if !holds {
            self.fail(rule, example);
        }
    }

    pub fn fail(&mut self, rule: &'static str, example: fmt::Arguments) {
        self.log(format_args!("BROKEN: {rule}: {example}"));
        self.findings.break_rule(rule, format!("at {:.1} s, {example}", self.now.as_secs_f64()));
    }

    pub fn reach(&mut self, path: &'static str) {
        self.findings.reach(path);
    }

    pub fn reach_if(&mut self, is_reached: bool, path: &'static str) {
        if is_reached {
            self.reach(path);
        }
    }

    /// At a host's end, whether work that could start at `since` must be done. A crash excuses what was still fresh.
    pub fn is_overdue(&self, since: Duration) -> bool {
        self.ending == Some(Ending::Shutdown) || self.now > since + self.patience
    }

    /// At the hosts' end, whether a journey or a message that was asked for at `since` must be over.
    pub fn is_travel_overdue(&self, since: Duration) -> bool {
        self.ending == Some(Ending::Shutdown) || self.now > since + self.travel_patience
    }
}
