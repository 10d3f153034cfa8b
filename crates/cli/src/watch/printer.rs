//! Turns a client's notifications into lines.

use worldcast::{Change, Client, ComponentId, Entity, Event, Incoming, Tick};

use super::notation::Notation;
use crate::terminal::Inert;

pub struct Printer {
    line: Notation,
    /// How many of the coming changes the last `enter` line has already covered.
    covered: usize,
}

impl Printer {
    pub fn new(json: bool) -> Self {
        Self { line: Notation { json, text: String::new() }, covered: 0 }
    }

    /// The line for an event that has just been polled, with its newline. It is empty if there is nothing to say.
    pub fn line(&mut self, client: &Client, event: &Event) -> &str {
        self.line.text.clear();
        match *event {
            Event::Enter(entity) => self.enter(client, entity),
            Event::Change(_) if self.covered > 0 => self.covered -= 1,
            Event::Change(change) => self.change(client, change),
            Event::Remove(entity, component) => self.change_in(client, entity, component, |line| line.plain("null")),
            Event::Leave(entity, reason) => {
                self.begin_on(client, "leave", entity);
                self.label("reason", &reason.to_string());
            }
            Event::Call(ref call) => self.call(client, call),
            Event::Synced => self.begin(client.last_tick(), "synced", None),
            Event::Moved => {
                self.begin(client.last_tick(), "moved", None);
                self.label("zone", client.zone().unwrap_or_default());
            }
            _ => {}
        }
        if !self.line.text.is_empty() {
            self.line.plain(if self.line.json { "}\n" } else { "\n" });
        }
        &self.line.text
    }

    fn enter(&mut self, client: &Client, entity: Entity) {
        let components = client.components(entity).iter().map(|&id| &client.schema()[id]);
        self.covered = components.len();
        self.begin_on(client, "enter", entity);
        self.key("components");
        self.line.object(components.map(|component| (component.name(), component)), |line, component| {
            line.record(&client.value(entity, component.id()).unwrap_or_default(), component.fields());
        });
    }

    fn change(&mut self, client: &Client, change: Change) {
        let (schema, entity) = (client.schema(), change.entity());
        self.change_in(client, entity, change.component(), |line| {
            line.object(change.fields().map(|field| (schema[field].name(), field)), |line, field| {
                line.value(&client.field(entity, field).unwrap_or_default(), schema[field].ty());
            });
        });
    }

    fn change_in(&mut self, client: &Client, entity: Entity, component: ComponentId, write: impl Fn(&mut Notation)) {
        self.begin_on(client, "change", entity);
        self.key("components");
        self.line.object([(client.schema()[component].name(), ())], |line, ()| write(line));
    }

    fn call(&mut self, client: &Client, call: &Incoming) {
        let declared = client.schema().calls().iter().find(|declared| declared.name() == call.name());
        self.begin(call.tick(), "call", call.entity());
        self.label("name", call.name());
        self.key("arguments");
        self.line.record(call.arguments(), declared.map_or(&[], |declared| declared.fields()));
    }

    fn begin_on(&mut self, client: &Client, event: &str, entity: Entity) {
        self.begin(client.tick_of(entity).unwrap_or(client.last_tick()), event, Some(entity));
    }

    fn begin(&mut self, tick: Tick, event: &str, entity: Option<Entity>) {
        match self.line.json {
            true => self.line.plain(format_args!(r#"{{"tick":{tick},"event":"{event}""#)),
            false => self.line.plain(format_args!("{tick:>6} {event:<6}")),
        }
        if let Some(entity) = entity {
            self.label("entity", &entity.to_string());
        }
    }

    /// People can tell the parts of a line apart without their keys.
    fn key(&mut self, key: &str) {
        if self.line.json { self.line.plain(format_args!(r#","{key}":"#)) } else { self.line.plain(' ') }
    }

    fn label(&mut self, key: &str, text: &str) {
        self.key(key);
        if self.line.json { self.line.string(text) } else { self.line.plain(Inert(text)) }
    }
}
