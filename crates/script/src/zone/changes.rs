//! Tells a script what the last tick changed.

use std::collections::BTreeMap;

use mlua::{Function, Table};
use worldcast::{ComponentId, Edit, Entity, Event, FieldId, Schema};

use super::entity::{component_named, field_named};
use super::handlers::Hook;
use super::{Handle, Runtime};
use crate::fault::{Fault, Place, Result};

/// The `on_change` handlers of each component, with the one field that each is limited to.
#[derive(Default)]
pub(super) struct Watches(BTreeMap<ComponentId, Vec<(Option<FieldId>, Function)>>);

impl Watches {
    pub fn new(schema: &Schema, handlers: &BTreeMap<Hook, Vec<(Function, Place)>>) -> Result<Self, Fault> {
        let mut watches = Self::default();
        for (hook, handlers) in handlers {
            let (Hook::Change(name), place) = (hook, &handlers[0].1) else { continue };
            let (component, field) = name.split_once('.').map_or((&**name, None), |parts| (parts.0, Some(parts.1)));
            let component = component_named(schema, component).map_err(|fault| place.fault(fault))?;
            let field =
                field.map(|field| field_named(component, field)).transpose().map_err(|fault| place.fault(fault))?;
            watches.0.entry(component.id()).or_default().extend(handlers.iter().map(|entry| (field, entry.0.clone())));
        }
        Ok(watches)
    }
}

/// What happened to one component of one entity.
struct Notice<'a> {
    entity: Entity,
    component: ComponentId,
    kind: &'static str,
    fields: Vec<FieldId>,
    edits: Vec<&'a Edit>,
}

impl Runtime {
    /// Everything is read before any handler runs, since a handler's writes belong to the next tick.
    pub(super) fn handle_changes(&self) -> Result {
        let watches = self.program.borrow().watches.clone();
        let [spawns, despawns] = [Hook::Spawn, Hook::Despawn].map(|hook| self.handlers(&hook));
        if watches.0.is_empty() && spawns.is_empty() && despawns.is_empty() {
            return Ok(());
        }
        let wanted = |event: &Event| match event {
            Event::Change(change) => watches.0.contains_key(&change.component()),
            Event::Edit(edit) => watches.0.contains_key(&edit.field.component()),
            Event::Remove(_, component) => watches.0.contains_key(component),
            _ => true,
        };
        let events: Vec<_> = self.server()?.changes().filter(wanted).collect();
        for (at, event) in events.iter().enumerate() {
            let notice = match *event {
                Event::Enter(entity) | Event::Leave(entity, _) => {
                    let handlers = if matches!(event, Event::Enter(_)) { &spawns } else { &despawns };
                    handlers.iter().for_each(|handler| self.run(handler, Handle(entity)));
                    continue;
                }
                Event::Change(change) => {
                    let edits = events[at + 1..].iter().map_while(|event| match event {
                        Event::Edit(edit) => Some(&**edit),
                        _ => None,
                    });
                    let (entity, component, fields) = (change.entity(), change.component(), change.fields().collect());
                    let kind = if change.is_initial() { "insert" } else { "change" };
                    Notice { entity, component, kind, fields, edits: edits.collect() }
                }
                Event::Remove(entity, component) => {
                    let fields = self.schema()[component].field_ids().collect();
                    Notice { entity, component, kind: "remove", fields, edits: Vec::new() }
                }
                _ => continue,
            };
            for (field, handler) in &watches.0[&notice.component] {
                // A handler can read nothing of an entity that has gone, so only `on_despawn` hears of that one.
                if field.is_none_or(|field| notice.fields.contains(&field)) && self.server()?.contains(notice.entity) {
                    self.run(handler, (Handle(notice.entity), self.change_table(&notice)?));
                }
            }
        }
        Ok(())
    }

    fn change_table(&self, notice: &Notice) -> mlua::Result<Table> {
        let (lua, schema) = (self.lua(), self.schema());
        let (table, edits) = (lua.create_table()?, lua.create_table()?);
        for edit in &notice.edits {
            let entry = lua.create_table_from([("field", schema[edit.field].name())])?;
            let key = match (&edit.key, schema[edit.field].ty()) {
                (worldcast::Value::Int(index), worldcast::Type::List(_)) => worldcast::Value::Int(index + 1),
                (key, _) => key.clone(),
            };
            for (name, value) in [("key", Some(&key)), ("old", edit.old.as_ref()), ("new", edit.new.as_ref())] {
                entry.raw_set(name, value.map(|value| self.to_luau(value)).transpose()?)?;
            }
            edits.raw_push(entry)?;
        }
        table.raw_set("kind", notice.kind)?;
        table.raw_set("fields", lua.create_table_from(notice.fields.iter().map(|&id| (schema[id].name(), true)))?)?;
        table.raw_set("edits", edits).map(|()| table)
    }
}
