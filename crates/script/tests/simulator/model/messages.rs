//! A message arrives once and in order, or comes back.

use std::collections::BTreeMap;
use std::time::Duration;

use worldcast_host::Address;

use super::judge::Judge;
use super::stays::Stays;

const ONCE: &str = "a message arrives once or comes back";

struct Message {
    id: String,
    sender: u32,
    sent: Duration,
    has_arrived: bool,
}

/// What has gone from one address to another.
#[derive(Default)]
struct Route {
    messages: Vec<Message>,
    /// A refusal does not say which message it is for.
    refusals: usize,
}

#[derive(Default)]
pub struct Messages {
    routes: BTreeMap<(Address, String), Route>,
}

impl Messages {
    fn route(&mut self, from: &Address, to: &str) -> &mut Route {
        self.routes.entry((from.clone(), to.into())).or_default()
    }

    pub fn send(&mut self, judge: &Judge, id: &str, sender: u32, from: &Address, to: &str) {
        self.route(from, to).messages.push(Message { id: id.into(), sender, sent: judge.now, has_arrived: false });
    }

    pub fn receive(&mut self, judge: &mut Judge, id: &str, zone: &Address) {
        judge.reach_if(judge.ending.is_some(), "a message during a shutdown");
        let zone = zone.to_string();
        for (_, Route { messages, .. }) in self.routes.iter_mut().filter(|((_, to), _)| *to == zone) {
            let Some(index) = messages.iter().position(|message| message.id == id) else { continue };
            judge.require(!messages[index].has_arrived, ONCE, format_args!("{id} arrived twice"));
            messages[index].has_arrived = true;
            let sender = messages[index].sender;
            let is_late = messages[index + 1..].iter().any(|later| later.sender == sender && later.has_arrived);
            return judge.require(!is_late, "messages keep their order", format_args!("{id} was overtaken"));
        }
        judge.fail(ONCE, format_args!("{id} was not sent to {zone}"));
    }

    pub fn refuse(&mut self, judge: &mut Judge, from: &Address, to: &str) {
        judge.reach("a message that comes back");
        self.route(from, to).refusals += 1;
    }

    pub fn finish(&self, judge: &mut Judge, stays: &Stays) {
        for ((from, to), Route { messages, refusals }) in &self.routes {
            // A permanent zone is always there to take a message, even during a shutdown.
            let is_instance = to.contains('#');
            let has_nobody_to_return_to = |message: &Message| {
                let closed = stays.openings[&message.sender].closed;
                is_instance && closed.is_some_and(|closed| closed <= message.sent + judge.patience)
            };
            let missing: Vec<_> = messages.iter().filter(|message| !message.has_arrived).collect();
            let owed = missing.iter().filter(|message| judge.is_overdue(message.sent));
            let owed: Vec<_> = owed.filter(|message| !has_nobody_to_return_to(message)).map(|owed| &owed.id).collect();
            let most_refusals = if is_instance { missing.len() } else { 0 };
            let example = format_args!("from {from} to {to}, {owed:?} are missing and {refusals} came back");
            judge.require((owed.len()..=most_refusals).contains(refusals), ONCE, example);
        }
    }
}
