//! A queue's record, and how matches are found in it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

use super::{MAX_PLAYERS, MAX_QUESTIONS, Rules, Ticket};
use crate::runs::Destination;

/// The seconds after which a ticket that its zone has not renewed is dropped.
const LEASE: i64 = 10;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Line {
    /// The oldest first.
    entries: Vec<Entry>,
    /// By the ids of their first tickets, for as long as an entry is in them.
    matches: BTreeMap<u64, Destination>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: u64,
    ticket: Ticket,
    /// In seconds since 1970.
    renewed: i64,
    /// The match that it is in, until its zone has seen that.
    matched: Option<u64>,
}

/// Whether some tickets may play together, and whether they are all that their match would have.
pub(super) type Rule<'a> = &'a mut dyn FnMut(&[&Ticket], bool) -> bool;

impl Line {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = u64> {
        self.entries.iter().map(|entry| entry.id)
    }

    /// How many players have yet to be matched.
    pub fn waiting(&self) -> u32 {
        self.entries.iter().filter(|entry| entry.matched.is_none()).map(|entry| entry.ticket.players.len() as u32).sum()
    }

    /// Adds or renews one zone's tickets, and drops those that it has withdrawn and any that have lapsed.
    pub fn renew<'a>(&mut self, tickets: impl Iterator<Item = (u64, &'a Ticket)>, withdrawn: &[u64], now: i64) {
        let mut new: BTreeMap<_, _> = tickets.collect();
        self.entries.iter_mut().filter(|entry| new.remove(&entry.id).is_some()).for_each(|entry| entry.renewed = now);
        self.entries.retain(|entry| (now - entry.renewed).abs() <= LEASE && !withdrawn.contains(&entry.id));
        let mut new = Vec::from_iter(new);
        new.sort_by_key(|(_, ticket)| ticket.since);
        let mut players: usize = self.entries.iter().map(|entry| entry.ticket.players.len()).sum();
        for (id, ticket) in new {
            players += ticket.players.len();
            if players > MAX_PLAYERS {
                break;
            }
            self.entries.push(Entry { id, ticket: ticket.clone(), renewed: now, matched: None });
        }
    }

    /// Takes out the tickets of one zone that have been matched, and gives their ids and where they are to go.
    pub fn take_matched(&mut self, is_own: impl Fn(u64) -> bool) -> Vec<(u64, Destination)> {
        let taken = self.entries.extract_if(.., |entry| entry.matched.is_some() && is_own(entry.id));
        let taken = taken.filter_map(|entry| Some((entry.id, self.matches.get(&entry.matched?)?.clone()))).collect();
        self.matches.retain(|&id, _| self.entries.iter().any(|entry| entry.matched == Some(id)));
        taken
    }

    /// Tries to make a match for each of the tickets with these ids, and returns for how many it had questions enough.
    pub fn make_matches(&mut self, (name, rules): (&str, &Rules), ids: &[u64], now: i64, rule: Rule) -> usize {
        let (mut questions, mut waiting) = (0, self.waiting() as usize);
        let has_waited = self.entries.iter().any(|entry| (now - entry.ticket.since) as f64 >= rules.wait);
        let fewest = rules.min_size.filter(|_| has_waited).unwrap_or(rules.size);
        for (tried, &id) in ids.iter().enumerate() {
            if waiting < fewest || questions >= MAX_QUESTIONS {
                return tried;
            }
            let Some(first) = self.entries.iter().position(|entry| entry.id == id && entry.matched.is_none()) else {
                continue;
            };
            let mut ask = |group: &[&Ticket], is_complete| {
                questions += 1;
                questions <= MAX_QUESTIONS && rule(group, is_complete)
            };
            if let Some(group) = self.gather(first, rules, now, &mut ask) {
                let tickets: Vec<_> = group.iter().map(|&at| &self.entries[at].ticket).collect();
                let settings = Map::from_iter([("match".into(), json!({ "queue": name, "tickets": tickets }))]);
                waiting -= tickets.iter().map(|ticket| ticket.players.len()).sum::<usize>();
                let key = format!("match-{id:x}");
                self.matches.insert(id, Destination::new(&key, &rules.zone, &key, settings));
                group.into_iter().for_each(|at| self.entries[at].matched = Some(id));
            } else if questions > MAX_QUESTIONS {
                return tried;
            }
        }
        ids.len()
    }

    /// Adds to one ticket the oldest others that fit, and returns their places if they make a match.
    fn gather(&self, first: usize, rules: &Rules, now: i64, rule: Rule) -> Option<Vec<usize>> {
        let (mut places, mut group) = (vec![first], vec![&self.entries[first].ticket]);
        let mut count = group[0].players.len();
        if count == rules.size {
            return rule(&group, true).then_some(places);
        }
        for (at, entry) in self.entries.iter().enumerate().filter(|(at, entry)| *at != first && entry.matched.is_none())
        {
            let total = count + entry.ticket.players.len();
            // One who has logged in again may still have the ticket of its earlier login.
            let is_twice =
                group.iter().any(|other| other.players.iter().any(|name| entry.ticket.players.contains(name)));
            group.push(&entry.ticket);
            if total > rules.size || is_twice || !rule(&group, total == rules.size) {
                group.pop();
                continue;
            }
            places.push(at);
            count = total;
            if count == rules.size {
                return Some(places);
            }
        }
        let has_waited = group.iter().any(|ticket| (now - ticket.since) as f64 >= rules.wait);
        (has_waited && count >= rules.min_size.unwrap_or(rules.size) && rule(&group, true)).then_some(places)
    }
}
