//! Makes entities from plain tables and prefabs.

use std::collections::BTreeMap;
use std::rc::Rc;

use mlua::Value;
use worldcast::{ComponentId, ComponentType, Entity, Value as Datum};
use worldcast_systems::Fault as DataFault;

use super::declare::Members;
use super::entity::{SETTINGS, component_named, is_component};
use super::holdings::{ENTRY_BYTES, size, weigh_all};
use super::{Player, Runtime};
use crate::data::{expected, named, read, to_members};
use crate::fault::{Fault, Result, unknown};
use crate::limits::MAX_NESTING;
use crate::systems::BINDINGS;

/// A spawn table, checked against the schema and merged over its prefab.
#[derive(Clone, Default)]
pub(super) struct Blueprint {
    components: BTreeMap<ComponentId, Members>,
    /// The keys in lower case: an entity's settings, and those of systems.
    keys: BTreeMap<String, Value>,
}

impl Blueprint {
    /// It has its own copy of all that it takes from defaults and from the prefab that it builds on.
    fn size(&self) -> usize {
        let members = self.components.values().flatten().map(|member| member.0.len() + size(&member.1));
        members.sum::<usize>() + ENTRY_BYTES * (self.components.len() + self.keys.len())
    }

    fn values(&self) -> Vec<(ComponentId, Datum)> {
        self.components.iter().map(|(id, members)| (*id, Datum::Struct(members.clone()))).collect()
    }
}

/// Puts `given` over `members`.
fn merge(members: &mut Members, given: Members) {
    members.retain(|member| given.iter().all(|other| other.0 != member.0));
    members.extend(given);
}

impl Runtime {
    fn defaults(&self, component: &ComponentType) -> Members {
        self.program.borrow().declarations.defaults.get(component.name()).cloned().unwrap_or_default()
    }

    pub fn all_defaults(&self) -> BTreeMap<String, Members> {
        self.program.borrow().declarations.defaults.clone()
    }

    /// A whole component from a table of some of its fields.
    pub(super) fn component_value(&self, component: &ComponentType, table: &Value) -> Result<Datum> {
        let mut members = self.defaults(component);
        merge(&mut members, to_members(component.fields(), table).map_err(|fault| fault.inside(component.name()))?);
        Ok(Datum::Struct(members))
    }

    /// Fails with the nearest name unless the prefab is declared.
    fn check_prefab(&self, name: &str) -> Result<(), DataFault> {
        let prefabs = &self.program.borrow().declarations.prefabs;
        if prefabs.contains_key(name) { Ok(()) } else { Err(unknown("prefab", name, prefabs.keys())) }
    }

    /// Fails unless the prefab can be spawned at a position. The prefabs must have been compiled.
    pub fn check_placeable(&self, name: &str) -> Result<(), DataFault> {
        self.check_prefab(name)?;
        let (schema, prefab) = (self.schema(), self.program.borrow().prefabs.get(name).cloned().unwrap_or_default());
        let mut fields = prefab.components.keys().flat_map(|&id| schema[id].field_ids());
        if fields.any(|field| schema[field].is_position()) {
            return Ok(());
        }
        Err(DataFault::new(format!("the prefab `{name}` cannot be placed: it needs a field with `position = true`")))
    }

    fn prefab(&self, name: &str, depth: usize) -> Result<Rc<Blueprint>> {
        if let Some(compiled) = self.program.borrow().prefabs.get(name) {
            return Ok(compiled.clone());
        }
        self.check_prefab(name)?;
        let (table, place) = self.program.borrow().declarations.prefabs[name].clone();
        if depth > MAX_NESTING {
            return Err(place
                .fault(format!("the prefab `{name}` builds on itself, or on more than {MAX_NESTING}"))
                .into());
        }
        let compiled = self.blueprint(&Value::Table(table), depth + 1).and_then(|blueprint| {
            self.keep_declared(blueprint.size())?;
            self.try_out(&blueprint)?;
            Ok(Rc::new(blueprint))
        });
        let compiled = compiled.map_err(|error| Fault::of(&*error, &place))?;
        self.program.borrow_mut().prefabs.insert(name.into(), compiled.clone());
        Ok(compiled)
    }

    /// Checks every prefab and default, on a server that no player sees.
    pub(super) fn compile_prefabs(&self) -> Result {
        for component in self.schema().components().iter().filter(|component| component.id() != ComponentId::PARENT) {
            let trial = self.server_mut()?.spawn(vec![(component.id(), Datum::Struct(self.defaults(component)))]);
            if let Ok(entity) = trial {
                self.server_mut()?.despawn(entity)?;
            } else if let Err(error @ worldcast::Error::Value { .. }) = trial
                && let Some(place) = self.program.borrow().declarations.place_of(component.name())
                && !self.defaults(component).is_empty()
            {
                return Err(place.fault(error).into());
            }
        }
        let names: Vec<_> = self.program.borrow().declarations.prefabs.keys().cloned().collect();
        names.iter().try_for_each(|name| self.prefab(name, 0).map(drop))
    }

    fn try_out(&self, blueprint: &Blueprint) -> Result {
        let entity = self.make(blueprint, blueprint.values())?;
        self.server_mut()?.despawn(entity)?;
        for slot in self.systems() {
            for (key, value) in blueprint.keys.iter().filter(|key| slot.binding.keys.contains(&key.0.as_str())) {
                slot.system().check_key(self, key, value).map_err(|error| inside(error, key))?;
            }
        }
        Ok(())
    }

    fn blueprint(&self, table: &Value, depth: usize) -> Result<Blueprint> {
        if let Some(name) = table.as_string() {
            return Ok(Blueprint::clone(&*self.prefab(&name.to_string_lossy(), depth)?));
        }
        let mut entries = named(table)?;
        let mut blueprint = match entries.extract_if(.., |entry| entry.0 == "prefab").next() {
            Some((_, name @ Value::String(_))) => self.blueprint(&name, depth)?,
            Some((_, other)) => return Err(expected("a prefab's name", &other).inside("prefab").into()),
            None => Blueprint::default(),
        };
        self.overlay(&mut blueprint, entries)?;
        Ok(blueprint)
    }

    fn overlay(&self, blueprint: &mut Blueprint, entries: Vec<(String, Value)>) -> Result {
        let schema = self.schema();
        for (key, value) in entries {
            if !is_component(&key) {
                self.check_key(&key)?;
                blueprint.keys.insert(key, value);
                continue;
            }
            let component = component_named(&schema, &key)?;
            if value == Value::Boolean(false) {
                blueprint.components.remove(&component.id());
            } else {
                let given = to_members(component.fields(), &value).map_err(|fault| fault.inside(&key))?;
                merge(blueprint.components.entry(component.id()).or_insert_with(|| self.defaults(component)), given);
            }
        }
        Ok(())
    }

    fn check_key(&self, key: &str) -> Result {
        let program = self.program.borrow();
        let keys =
            program.systems.iter().flat_map(|slot| slot.binding.keys).chain(&SETTINGS).chain(&["predicted", "prefab"]);
        if keys.clone().any(|known| *known == key) {
            return Ok(());
        }
        Err(match BINDINGS.iter().find(|binding| binding.keys.contains(&key)) {
            Some(binding) => format!("`{key}` needs `require(\"@worldcast/{}\")`", binding.name).into(),
            None => {
                let components = program.schema.components().iter().map(ComponentType::name);
                unknown("key", key, keys.copied().chain(components)).into()
            }
        })
    }

    /// The entity with its components and settings, or else nothing.
    fn make(&self, blueprint: &Blueprint, components: Vec<(ComponentId, Datum)>) -> Result<Entity> {
        let most = self.identity.setup.max_entities;
        if self.server()?.entity_count() >= most {
            return Err(
                format!("the zone has {most} entities: despawn some, or raise `max_entities` in world.toml").into()
            );
        }
        let entity = match blueprint.keys.get("predicted").map(read).transpose().map_err(|f| f.inside("predicted"))? {
            Some(_) if self.schema().inputs().is_empty() => {
                return Err("a player predicts a spawn from its inputs, but the script declares none".into());
            }
            Some(Player(client)) => self.server_mut()?.spawn_predicted(client, components)?,
            None => self.server_mut()?.spawn(components)?,
        };
        let mut settings = blueprint.keys.iter().filter(|key| SETTINGS.contains(&key.0.as_str()));
        self.or_despawn(entity, settings.try_for_each(|(key, value)| self.set_setting(entity, key, value)))
    }

    fn or_despawn(&self, entity: Entity, made: Result) -> Result<Entity> {
        if made.is_err() && self.server()?.contains(entity) {
            self.server_mut()?.despawn(entity)?;
        }
        made.map(|()| entity)
    }

    /// Spawns a prefab's name or a table, with `extra` keys over it. After an error there is no entity.
    pub fn spawn(&self, table: &Value, extra: Vec<(String, Value)>) -> Result<Entity> {
        self.require_running()?;
        let mut blueprint = self.blueprint(table, 0)?;
        self.overlay(&mut blueprint, extra)?;
        let components = blueprint.values();
        let weights = weigh_all(&self.schema(), &components);
        self.make_room(None, &weights)?;
        let entity = self.make(&blueprint, components)?;
        self.hold(entity, &weights);
        let offered = self.systems().into_iter().try_for_each(|slot| {
            slot.binding.keys.iter().filter_map(|key| Some((*key, blueprint.keys.get(*key)?))).try_for_each(
                |(key, value)| slot.clone().offer(self, entity, key, value.clone()).map_err(|error| inside(error, key)),
            )
        });
        self.or_despawn(entity, offered)
    }
}

/// Says that an error is in the value under `key`.
pub(super) fn inside(error: crate::fault::Error, key: &str) -> crate::fault::Error {
    match error.downcast::<DataFault>() {
        Ok(fault) => fault.inside(key).into(),
        Err(other) => other,
    }
}
