//! The Luau values that stand for entities and their components. Making one costs several times as much as reading a
//! field, so they are kept, and so are the meanings of the names that scripts index them by.

use std::cell::RefCell;
use std::rc::Rc;

use mlua::{AnyUserData, Lua, LuaString, Table, Value};
use rustc_hash::FxHashMap;
use worldcast::limits::MAX_ENTITIES;
use worldcast::{ComponentId, Entity, FieldId, Schema};

use super::entity::{self, Held, is_component};
use super::{Part, Runtime, component_named, field_named};
use crate::fault::Result;
use crate::sandbox::weak_table;

/// Values are kept for entities with an index below this, and for this many components of each, since Rust can hold
/// only about a million of Luau's values. The rest are made as they are needed.
const KEPT_ENTITIES: usize = 1 << 15;
const KEPT_PARTS: usize = 8;

struct Kept {
    entity: Entity,
    handle: AnyUserData,
    parts: Vec<(ComponentId, AnyUserData)>,
}

/// What a name means after an entity and a dot.
#[derive(Clone)]
pub(super) enum Meaning {
    Component(ComponentId),
    Method(Value),
    /// One of its [members](Runtime::member), or a mistake.
    Other,
}

/// Luau has one copy of each string, so a name is known by its address for as long as it is held.
type Names<K, V> = RefCell<FxHashMap<(usize, K), (V, LuaString)>>;

pub(super) struct Handles {
    /// Each entity's one handle, held weakly, so that handles compare equal and can be keys.
    all: Table,
    kept: RefCell<Vec<Option<Kept>>>,
    methods: Table,
    meanings: Names<(), Meaning>,
    fields: Names<ComponentId, FieldId>,
}

impl Handles {
    pub fn new(lua: &Lua) -> Result<Self> {
        let (all, (kept, meanings, fields)) = (weak_table(lua)?, Default::default());
        Ok(Self { all, kept, methods: entity::methods(lua)?, meanings, fields })
    }

    pub fn meaning(&self, schema: &Schema, name: &LuaString) -> Result<Meaning> {
        let key = (name.to_pointer().addr(), ());
        if let Some(known) = self.meanings.borrow().get(&key) {
            return Ok(known.0.clone());
        }
        let text = name.to_string_lossy();
        let meaning = match self.methods.raw_get(name)? {
            _ if is_component(&text) => Meaning::Component(component_named(schema, &text)?.id()),
            Value::Nil if entity::MEMBERS.contains(&&*text) => Meaning::Other,
            Value::Nil => return Ok(Meaning::Other),
            method => Meaning::Method(method),
        };
        self.meanings.borrow_mut().insert(key, (meaning.clone(), name.clone()));
        Ok(meaning)
    }

    pub fn field(&self, schema: &Schema, component: ComponentId, name: &LuaString) -> Result<FieldId> {
        let key = (name.to_pointer().addr(), component);
        if let Some(known) = self.fields.borrow().get(&key) {
            return Ok(known.0);
        }
        let field = field_named(&schema[component], &name.to_string_lossy())?;
        self.fields.borrow_mut().insert(key, (field, name.clone()));
        Ok(field)
    }

    fn with_kept<T>(&self, entity: Entity, job: impl FnOnce(&mut Kept) -> Option<T>) -> Option<T> {
        self.kept.borrow_mut().get_mut(entity.index())?.as_mut().filter(|kept| kept.entity == entity).and_then(job)
    }

    fn handle(&self, lua: &Lua, entity: Entity) -> mlua::Result<AnyUserData> {
        if let Some(handle) = self.with_kept(entity, |kept| Some(kept.handle.clone())) {
            return Ok(handle);
        }
        // An index has 22 bits, so the key is exact for the first 2^31 of a slot's generations.
        let key = (entity.to_bits() >> 32) as f64 * MAX_ENTITIES as f64 + entity.index() as f64;
        let handle = match self.all.raw_get(key)? {
            Some(handle) => handle,
            None => lua.create_userdata(Held(entity))?,
        };
        self.all.raw_set(key, &handle)?;
        if entity.index() < KEPT_ENTITIES {
            let kept = &mut *self.kept.borrow_mut();
            kept.resize_with(kept.len().max(entity.index() + 1), || None);
            kept[entity.index()] = Some(Kept { entity, handle: handle.clone(), parts: Vec::new() });
        }
        Ok(handle)
    }
}

impl Runtime {
    pub(super) fn handle(&self, entity: Entity) -> mlua::Result<Value> {
        self.handles.handle(self.lua(), entity).map(Value::UserData)
    }

    pub fn handles(&self, entities: impl IntoIterator<Item = Entity>) -> mlua::Result<Table> {
        let entities = entities.into_iter();
        let list = self.lua().create_table_with_capacity(entities.size_hint().0, 0)?;
        (1..).zip(entities).try_for_each(|(at, entity)| list.raw_seti(at, self.handle(entity)?))?;
        Ok(list)
    }

    pub(super) fn part(self: &Rc<Self>, entity: Entity, component: ComponentId) -> mlua::Result<Value> {
        let find = |kept: &mut Kept| kept.parts.iter().find(|part| part.0 == component).map(|part| part.1.clone());
        if let Some(part) = self.handles.with_kept(entity, find) {
            return Ok(Value::UserData(part));
        }
        let part = self.lua().create_userdata(Part { entity, component, zone: Rc::downgrade(self) })?;
        self.handles.with_kept(entity, |kept| {
            (kept.parts.len() < KEPT_PARTS).then(|| kept.parts.push((component, part.clone())))
        });
        Ok(Value::UserData(part))
    }
}
