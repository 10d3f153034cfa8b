//! An entity as a script holds it: `orc.Health.points -= 10`.

use mlua::{
    BorrowedStr, FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Lua, LuaString, MetaMethod, Table, UserData,
    UserDataMethods, Value,
};
use serde::{Deserialize, Deserializer};
use worldcast::{ComponentId, ComponentType, Entity, Field, FieldId, Schema, Server, Value as Datum};
use worldcast_systems::Fault as DataFault;

use super::api::function;
use super::calls::Target;
use super::declare::Fate;
use super::handles::Meaning;
use super::holdings::{weigh, weigh_all};
use super::spawn::inside;
use super::{Player, Runtime, relevancy};
use crate::data::{Luau, Plain, Vector, expected, from_value, read, to_value};
use crate::fault::{Result, raise, unknown};
use crate::sandbox::Exports;

/// What can be assigned to an entity besides its components, and given in a spawn table.
pub(super) const SETTINGS: [&str; 8] =
    ["audiences", "hidden", "owner", "parent", "position", "priority", "relevancy", "send_rate"];
pub(super) const MEMBERS: [&str; 22] = [
    "alive",
    "call",
    "children",
    "components",
    "despawn",
    "hide",
    "id",
    "insert",
    "order_children",
    "owner",
    "parent",
    "position",
    "quantised",
    "remove",
    "restore_to",
    "revoke",
    "revoke_from",
    "set",
    "set_parent",
    "show",
    "tear_off",
    "teleport",
];

/// Where `bodies` keeps an attached entity's world position, which it writes afresh in each tick.
const CARRIED: &str = "Carried";

/// An entity, as an argument or a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Handle(pub Entity);

/// The userdata behind a [`Handle`].
pub(super) struct Held(pub Entity);

/// One component of an entity. It reads and writes the server's fields, and holds none itself.
pub(crate) struct Part {
    pub(super) entity: Entity,
    pub(super) component: ComponentId,
    pub(super) zone: std::rc::Weak<Runtime>,
}

fn despawned(entity: Entity) -> String {
    format!("entity {entity} has despawned: check `alive` first")
}

pub(super) fn is_component(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
}

pub(crate) fn component_named<'a>(schema: &'a Schema, name: &str) -> Result<&'a ComponentType, DataFault> {
    schema
        .component(name)
        .ok_or_else(|| unknown("component", name, schema.components().iter().map(ComponentType::name)))
}

pub(crate) fn field_named(component: &ComponentType, name: &str) -> Result<FieldId, DataFault> {
    let names = component.fields().iter().map(Field::name);
    component.field(name).ok_or_else(|| unknown("field", name, names).inside(component.name()))
}

impl Handle {
    /// The entity that a value stands for, in a zone or in a test.
    pub fn of(value: &Value) -> Option<Self> {
        let held = value.as_userdata()?.borrow::<Held>().map(|held| held.0).ok();
        held.or_else(|| crate::testing::entity_of(value)).map(Self)
    }
}

impl FromLua for Handle {
    fn from_lua(value: Value, _: &Lua) -> mlua::Result<Self> {
        Self::of(&value).ok_or_else(|| raise(expected("an entity", &value)))
    }
}

impl<'de> Deserialize<'de> for Handle {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        Luau::pick(reader, "an entity", Self::of)
    }
}

impl IntoLua for Handle {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        Runtime::of(lua).handle(self.0)
    }
}

impl Runtime {
    /// A field's or an argument's value.
    pub fn to_luau(&self, value: &Datum) -> mlua::Result<Value> {
        from_value(self.lua(), value, &|entity| self.handle(entity))
    }

    pub(super) fn position_field(&self, entity: Entity) -> Result<Option<FieldId>> {
        let server = self.server()?;
        let mut fields = server.components(entity).iter().flat_map(|&id| server.schema()[id].field_ids());
        Ok(fields.find(|&field| server.schema()[field].is_position()))
    }

    fn set_field(&self, entity: Entity, field: FieldId, value: &Value) -> Result {
        let value = {
            let server = self.server()?;
            let (component, field) = (&server.schema()[field.component()], &server.schema()[field]);
            to_value(field.ty(), value).map_err(|fault| fault.inside(field.name()).inside(component.name()))?
        };
        let weights = [(field, weigh(&value))];
        self.make_room(Some(entity), &weights)?;
        self.server_mut()?.set_field(entity, field, value)?;
        self.hold(entity, &weights);
        Ok(())
    }

    /// Has the systems deal with what a despawn has left behind, so that the rest of the handler finds it settled.
    fn follow_despawn(&self) -> Result {
        for follow in self.program.borrow().systems.iter().filter_map(|slot| slot.binding.after_despawn) {
            let followed = follow(&mut *self.server_mut()?);
            self.note(followed.map_err(Into::into));
        }
        Ok(())
    }

    /// The field that assigning `position` writes.
    fn movable_position(&self, entity: Entity) -> Result<FieldId> {
        let server = self.server()?;
        Err(match self.position_field(entity)? {
            Some(field) if server.schema()[field.component()].name() != CARRIED => return Ok(field),
            Some(_) => "the entity is attached: change its `Attachment.offset`, or detach it first".into(),
            None if server.contains(entity) => "the entity has no field that is declared with position = true".into(),
            None => despawned(entity).into(),
        })
    }

    /// Assigns one of the [`SETTINGS`].
    pub(super) fn set_setting(&self, entity: Entity, key: &str, value: &Value) -> Result {
        let set = || -> Result {
            match key {
                "position" => return self.set_field(entity, self.movable_position(entity)?, value),
                "owner" => self.server_mut()?.set_owner(entity, read::<Option<Player>>(value)?.map(|owner| owner.0)),
                "parent" => match read::<Option<Handle>>(value)? {
                    Some(parent) => self.server_mut()?.set_parent(entity, parent.0, Fate::Despawn.into()),
                    None => self.server_mut()?.detach(entity).map(drop),
                },
                "relevancy" => {
                    let rule = relevancy::rule(value)?;
                    rule.needs_sight().then(|| self.require_physics("`in_sight`")).transpose()?;
                    self.server_mut()?.set_relevancy(entity, rule)
                }
                "priority" => self.server_mut()?.set_priority(entity, read(value)?),
                "send_rate" => self.server_mut()?.set_send_rate(entity, read(value)?),
                "hidden" if read(value)? => self.server_mut()?.hide(entity),
                "hidden" => self.server_mut()?.show(entity),
                "audiences" => return relevancy::bind_audiences(&mut *self.server_mut()?, entity, value),
                _ if MEMBERS.contains(&key) => return Err(format!("`{key}` can be read, but not set").into()),
                _ => return Err(unknown("setting", key, SETTINGS).into()),
            }
            .map_err(|error| DataFault::new(error.to_string()).into())
        };
        set().map_err(|error| if key == "position" || !SETTINGS.contains(&key) { error } else { inside(error, key) })
    }

    fn member(&self, entity: Entity, name: &str) -> Result<Value> {
        let (lua, server) = (self.lua(), self.server()?);
        Ok(match name {
            "position" => match self.position_field(entity)?.and_then(|field| server.field(entity, field)) {
                Some(position) => self.to_luau(&position),
                None => server.position(entity).map(Vector).into_lua(lua),
            },
            "id" => entity.to_string().into_lua(lua),
            "alive" => server.contains(entity).into_lua(lua),
            "owner" => server.owner(entity).map(Player).into_lua(lua),
            "parent" => server.parent(entity).map(Handle).into_lua(lua),
            "children" => self.handles(server.children(entity))?.into_lua(lua),
            "components" => {
                let names = server.components(entity).iter().map(|&id| server.schema()[id].name());
                lua.create_sequence_from(names)?.into_lua(lua)
            }
            _ if SETTINGS.contains(&name) => return Err(format!("`{name}` can be set, but not read").into()),
            _ => {
                let components = server.schema().components().iter().map(ComponentType::name);
                return Err(unknown("member of an entity called", name, MEMBERS.into_iter().chain(components)).into());
            }
        }?)
    }
}

/// Adds a method that works on the calling script's zone.
pub(crate) fn method<T: 'static, A: FromLuaMulti, R: IntoLuaMulti>(
    methods: &mut impl UserDataMethods<T>,
    name: &str,
    run: impl Fn(&Runtime, &T, A) -> Result<R> + 'static,
) {
    let call = move |lua: &Lua, this: &T, arguments| run(&Runtime::of(lua), this, arguments).map_err(raise);
    if name.starts_with("__") { methods.add_meta_method(name, call) } else { methods.add_method(name, call) }
}

/// An entity's methods. They are not mlua's own, which would slow down every other use of a dot.
pub(super) fn methods(lua: &Lua) -> Result<Table> {
    type Command = fn(&mut Server, Entity) -> worldcast::Result<()>;
    let commands: [(_, Command); 4] =
        [("hide", Server::hide), ("revoke", Server::revoke), ("show", Server::show), ("teleport", Server::teleport)];
    let methods = &Exports::new(lua)?;
    for (name, command) in commands {
        function(methods, name, move |zone, Handle(this)| Ok(command(&mut *zone.server_mut()?, this)?))?;
    }
    for (name, end) in [("despawn", Server::despawn as Command), ("tear_off", Server::tear_off)] {
        function(methods, name, move |zone, Handle(this)| {
            end(&mut *zone.server_mut()?, this)?;
            zone.follow_despawn()
        })?;
    }
    function(methods, "insert", |zone, (Handle(this), path, rest): (_, BorrowedStr, _)| {
        zone.insert_element(this, &path, rest)
    })?;
    function(methods, "set", |zone, (Handle(this), path, key, value): (_, BorrowedStr, Value, Value)| {
        zone.set_element(this, &path, &key, &value)
    })?;
    function(methods, "remove", |zone, (Handle(this), path, key): (_, BorrowedStr, mlua::Variadic<Value>)| {
        zone.remove_element(this, &path, key.first())
    })?;
    function(methods, "revoke_from", |zone, (Handle(this), Player(client))| {
        Ok(zone.server_mut()?.revoke_from(this, client)?)
    })?;
    function(methods, "restore_to", |zone, (Handle(this), Player(client))| {
        Ok(zone.server_mut()?.restore_to(this, client)?)
    })?;
    function(methods, "set_parent", |zone, (Handle(this), Handle(parent), Plain(fate)): (_, _, Plain<Fate>)| {
        Ok(zone.server_mut()?.set_parent(this, parent, fate.into())?)
    })?;
    function(methods, "order_children", |zone, (Handle(this), Plain(first)): (_, Plain<Vec<Handle>>)| {
        Ok(zone.server_mut()?.order_children(this, &first.iter().map(|child| child.0).collect::<Vec<_>>())?)
    })?;
    function(methods, "quantised", |zone, (Handle(this), name): (_, String)| zone.quantised(this, &name))?;
    function(methods, "call", |zone, (Handle(this), name, arguments, options)| {
        zone.call(Target::Entity(this), (name, arguments, options))
    })?;
    methods.finish("an entity", &[])
}

impl UserData for Held {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::ToString, |_, this, ()| Ok(format!("entity {}", this.0)));
        methods.add_meta_method(MetaMethod::Index, |lua, &Self(this), name: LuaString| {
            let zone = Runtime::of(lua);
            let index = || -> Result<Value> {
                let server = zone.server()?;
                match zone.handles.meaning(server.schema(), &name)? {
                    Meaning::Component(id) if server.components(this).contains(&id) => Ok(zone.part(this, id)?),
                    Meaning::Component(_) => Ok(Value::Nil),
                    Meaning::Method(method) => Ok(method),
                    Meaning::Other => zone.member(this, &name.to_str()?),
                }
            };
            index().map_err(raise)
        });
        method(methods, "__newindex", |zone, this, (name, value): (BorrowedStr, Value)| {
            if !is_component(&name) {
                return zone.set_setting(this.0, &name, &value);
            }
            let schema = zone.schema();
            let component = component_named(&schema, &name)?;
            if value.is_nil() {
                return Ok(zone.server_mut()?.remove_id(this.0, component.id()).map(drop)?);
            }
            let components = vec![(component.id(), zone.component_value(component, &value)?)];
            let weights = weigh_all(&schema, &components);
            zone.make_room(Some(this.0), &weights)?;
            zone.server_mut()?.insert(this.0, components)?;
            zone.hold(this.0, &weights);
            Ok(())
        });
    }
}

impl Part {
    /// The fields of the component that a value stands for, so that one can be copied to another entity.
    pub fn value_of(value: &Value) -> Option<Datum> {
        let part = value.as_userdata()?.borrow::<Self>().ok()?;
        part.zone.upgrade()?.server.try_borrow().ok()?.value(part.entity, part.component)
    }

    fn missing(&self, server: &Server) -> crate::fault::Error {
        match server.contains(self.entity) {
            true => format!("entity {} no longer has `{}`", self.entity, server.schema()[self.component].name()),
            false => despawned(self.entity),
        }
        .into()
    }
}

impl UserData for Part {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        method(methods, "__index", |zone, this, name: LuaString| {
            let server = zone.server()?;
            let field = zone.handles.field(server.schema(), this.component, &name)?;
            zone.read_field(&server, this.entity, field)?.ok_or_else(|| this.missing(&server))
        });
        method(methods, "__newindex", |zone, this, (name, value): (LuaString, Value)| {
            let field = zone.handles.field(zone.server()?.schema(), this.component, &name)?;
            zone.set_field(this.entity, field, &value)
        });
        method(methods, "__iter", |zone, this, ()| {
            let server = zone.server()?;
            let fields = server.value(this.entity, this.component).ok_or_else(|| this.missing(&server))?;
            Ok((zone.sandbox.global::<Value>("next")?, zone.to_luau(&fields)?))
        });
        method(methods, "__tostring", |zone, this, ()| {
            Ok(format!("{} of entity {}", zone.schema()[this.component].name(), this.entity))
        });
    }
}
