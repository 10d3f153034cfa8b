//! Inputs and lag compensation.

use mlua::{Table, UserData, UserDataMethods, Value, Variadic};
use worldcast::glam::Vec3;
use worldcast::{ClientId, Entity, Rewind, Value as Datum};

use super::api::check_sphere;
use super::entity::method;
use super::handlers::Hook;
use super::{Handle, Player, Runtime, component_named};
use crate::data::Vector;
use crate::fault::{Result, unknown};
use crate::systems::physics::queries;

impl Runtime {
    /// Gives each player's input of this tick to its handlers.
    pub(super) fn handle_inputs(&self) -> Result {
        if self.server()?.schema().inputs().is_empty() {
            return Ok(());
        }
        let clients: Vec<_> = self.members.borrow().keys().copied().collect();
        let (given, stand_in) = (self.about_input(false)?, self.about_input(true)?);
        for client in clients {
            let Some(input) = self.server()?.applied(client) else { continue };
            let about = if input.tick().is_some() { &given } else { &stand_in };
            self.fire(&Hook::Input(input.name().into()), (Player(client), self.to_luau(input.value())?, about));
        }
        Ok(())
    }

    /// The third argument of `on_input`. It is frozen, so that one table serves every input of its kind.
    fn about_input(&self, stand_in: bool) -> mlua::Result<Table> {
        let (lua, key) = (self.lua(), if stand_in { "about a stand-in" } else { "about an input" });
        if let Some(about) = lua.named_registry_value(key)? {
            return Ok(about);
        }
        let about = lua.create_table_from([("stand_in", stand_in)])?;
        about.set_readonly(true);
        lua.set_named_registry_value(key, &about)?;
        Ok(about)
    }

    /// A component with the values that clients read, which is what a predicting client steps from.
    pub(super) fn quantised(&self, entity: Entity, name: &str) -> Result<Value> {
        let server = self.server()?;
        let component = component_named(server.schema(), name)?;
        let field = |id| Some((server.schema()[id as worldcast::FieldId].name(), server.quantised_field(entity, id)?));
        let held = server.components(entity).contains(&component.id());
        Ok(self.to_luau(&if held { Datum::record(component.field_ids().filter_map(field)) } else { Datum::None })?)
    }

    fn rewound<T>(&self, request: Request, read: impl FnOnce(&Rewind) -> Result<T>) -> Result<T> {
        if self.identity.setup.history.0.is_zero() {
            return Err("the zone keeps no history to rewind: set `history` in world.toml, as in history = 0.25".into());
        }
        let server = self.server()?;
        let rewind = server.rewind(request.client)?;
        read(&if request.with_despawned { rewind.with_despawned() } else { rewind })
    }

    fn queried<T>(&self, request: Request, query: impl FnOnce(&Rewind) -> Result<T>) -> Result<T> {
        self.require_physics("a query").and_then(|()| self.rewound(request, query))
    }

    /// The entities that a player showed, with these components and where `place` allows.
    fn shown(&self, request: Request, names: &[String], place: impl Fn(Option<Vec3>) -> bool) -> Result<Table> {
        self.rewound(request, |rewind| {
            let id = |name: &String| component_named(rewind.schema(), name).map(|component| component.id());
            let wanted: Vec<_> = names.iter().map(id).collect::<Result<_, _>>()?;
            let had_all = |entity: &Entity| wanted.iter().all(|id| rewind.components(*entity).contains(id));
            let was_there = |entity: &Entity| place(shown_position(rewind, *entity));
            let mut found: Vec<_> = rewind.entities().filter(had_all).filter(was_there).collect();
            found.sort_unstable();
            Ok(self.handles(found)?)
        })
    }
}

fn shown_position(rewind: &Rewind, entity: Entity) -> Option<Vec3> {
    let schema = rewind.schema();
    let mut fields = rewind.components(entity).iter().flat_map(|&id| schema[id].field_ids());
    match rewind.field(entity, fields.find(|&field| schema[field].is_position())?)? {
        Datum::Vec2([x, y]) => Some(Vec3::new(x as f32, y as f32, 0.0)),
        position => position.get(),
    }
}

/// The world as one player showed it when it gave its latest input.
pub(super) struct Past(pub ClientId);

/// A [`Past`] that also has the entities that have despawned since.
struct PastWithDespawned(ClientId);

/// What a script asks to rewind.
#[derive(Clone, Copy)]
struct Request {
    client: ClientId,
    with_despawned: bool,
}

impl UserData for Past {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        add_rewind_methods(methods, |this| Request { client: this.0, with_despawned: false });
    }
}

impl UserData for PastWithDespawned {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        add_rewind_methods(methods, |this| Request { client: this.0, with_despawned: true });
    }
}

const MEMBERS: [&str; 9] =
    ["clamped", "entities", "get", "overlap", "position", "raycast", "sweep", "with_despawned", "within"];

fn add_rewind_methods<T: UserData + 'static>(methods: &mut impl UserDataMethods<T>, request: fn(&T) -> Request) {
    method(methods, "get", move |zone, this, (Handle(entity), name): (_, String)| {
        let component = component_named(&zone.schema(), &name)?.id();
        let value = zone.rewound(request(this), |rewind| Ok(rewind.value(entity, component)))?;
        Ok(zone.to_luau(&value.unwrap_or_default())?)
    });
    method(methods, "position", move |zone, this, Handle(entity)| {
        zone.rewound(request(this), |rewind| Ok(shown_position(rewind, entity).map(Vector)))
    });
    method(methods, "entities", move |zone, this, names: Variadic<String>| zone.shown(request(this), &names, |_| true));
    method(methods, "within", move |zone, this, (Vector(centre), radius, names): (_, f32, Variadic<String>)| {
        check_sphere(centre, radius)?;
        zone.shown(request(this), &names, |position| position.is_some_and(|it| it.distance(centre) <= radius))
    });
    method(methods, "raycast", move |zone, this, arguments| {
        zone.queried(request(this), |rewind| queries::raycast(rewind, arguments))
    });
    method(methods, "sweep", move |zone, this, arguments| {
        zone.queried(request(this), |rewind| queries::sweep(rewind, arguments))
    });
    method(methods, "overlap", move |zone, this, arguments| {
        zone.queried(request(this), |rewind| queries::overlap(rewind, arguments))
    });
    method(methods, "with_despawned", move |_, this, ()| Ok(PastWithDespawned(request(this).client)));
    method(methods, "__index", move |zone, this, name: String| match &*name {
        "clamped" => zone.rewound(request(this), |rewind| Ok(rewind.is_clamped())),
        _ => Err(unknown("member of a rewind called", &name, MEMBERS).into()),
    });
}
