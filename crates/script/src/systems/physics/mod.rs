//! `@worldcast/physics`.

pub(crate) mod queries;

use mlua::{Function, IntoLua, Lua, Value, Variadic};
use serde::Deserialize;
use worldcast::{Component, SchemaBuilder, Value as Datum};
use worldcast_physics::{
    self as physics, Agent, Car, Character, Collider, Controls, Event, Kit, Level, Marker, RigidBody, Shot,
};
use worldcast_systems::Fault as DataFault;

use self::queries::{FilterSpec, HitTable};
use super::{Cx, Module, System};
use crate::data::{Plain, Rotation, Vector};
use crate::fault::{Result, unknown};
use crate::zone::Handle;

#[derive(Default)]
pub(crate) struct Physics {
    /// What the top level has assembled.
    assembled: Option<(KitSpec, Level)>,
    on_enter: Vec<Function>,
    on_leave: Vec<Function>,
    on_fall: Vec<Function>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ControlsSpec {
    forward: f64,
    right: f64,
    yaw: f64,
    pitch: f64,
    jump: bool,
    sprint: bool,
    fire: bool,
    buttons: u16,
}

impl From<ControlsSpec> for Controls {
    fn from(spec: ControlsSpec) -> Self {
        let mut controls = Self::default();
        (controls.forward, controls.right, controls.yaw, controls.pitch) =
            (spec.forward, spec.right, spec.yaw, spec.pitch);
        (controls.jump, controls.sprint, controls.fire, controls.buttons) =
            (spec.jump, spec.sprint, spec.fire, spec.buttons);
        controls
    }
}

#[derive(Clone, PartialEq, Deserialize)]
struct KitSpec {
    seed: i64,
    start: String,
    #[serde(default)]
    pieces: Vec<String>,
    count: Option<usize>,
    finish: Option<String>,
    cap: Option<String>,
}

impl KitSpec {
    fn assemble(&self, cx: &Cx) -> Result<Level> {
        let meshes = &cx.zone.identity.setup.geometry.meshes;
        let find = |path: &String| match meshes.get(path) {
            Some(found) => Ok(found.level.clone()),
            None => Err(DataFault::new(format!(
                "{} (a zone has those that `meshes` lists in world.toml)",
                unknown("mesh", path, meshes.keys())
            ))),
        };
        let pieces =
            self.pieces.iter().enumerate().map(|(at, path)| find(path).map_err(|fault| fault.at(at).inside("pieces")));
        let mut kit =
            Kit::new(find(&self.start).map_err(|fault| fault.inside("start"))?, pieces.collect::<Result<Vec<_>, _>>()?);
        for (key, path, add) in [("finish", &self.finish, Kit::end as fn(_, _) -> _), ("cap", &self.cap, Kit::cap)] {
            kit = path.as_ref().map(find).transpose().map_err(|fault| fault.inside(key))?.into_iter().fold(kit, add);
        }
        let count = self.count.or(self.pieces.is_empty().then_some(0));
        Ok(kit.assemble(count.ok_or("a kit with `pieces` needs a `count` of them")?, self.seed as u64)?)
    }
}

struct MarkerTable(Marker);

impl IntoLua for MarkerTable {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        let (Marker { name, position, rotation, size, piece, .. }, table) = (self.0, lua.create_table()?);
        table.raw_set("name", &*name)?;
        table.raw_set("position", Vector(position.as_vec3()))?;
        table.raw_set("rotation", Rotation(rotation.as_quat()))?;
        table.raw_set("size", Vector(size.as_vec3()))?;
        table.raw_set("piece", piece + 1)?;
        Ok(Value::Table(table))
    }
}

impl Physics {
    /// The level that the zone starts with.
    fn first_level(&self, cx: &Cx) -> Option<Level> {
        let named = cx.zone.identity.setup.geometry.level.as_ref().map(|loaded| &loaded.level);
        self.assembled.as_ref().map(|assembled| &assembled.1).or(named).cloned()
    }

    fn markers(&self, cx: &Cx) -> Vec<Marker> {
        let level = if cx.zone.is_loading() { self.first_level(cx) } else { physics::level(cx.server) };
        level.iter().flat_map(|level| level.markers(cx.zone.identity.setup.up())).collect()
    }
}

impl System for Physics {
    fn install(module: &Module<Self>) -> Result {
        module.handlers("on_enter", |this| &mut this.on_enter)?;
        module.handlers("on_leave", |this| &mut this.on_leave)?;
        module.handlers("on_fall", |this| &mut this.on_fall)?;
        module.anywhere("layers", |_, _, layers: Variadic<Plain<u8>>| {
            Ok(queries::mask(&Vec::from_iter(layers.iter().map(|it| it.0)))?)
        })?;
        module.query("raycast", |_, cx, arguments| queries::raycast(cx.server, arguments))?;
        module.query("sweep", |_, cx, arguments| queries::sweep(cx.server, arguments))?;
        module.query("overlap", |_, cx, arguments| queries::overlap(cx.server, arguments))?;
        module.query(
            "shoot",
            |_, cx, (Handle(shooter), direction, range, filter): (_, Vector, f64, Plain<FilterSpec>)| {
                Ok(match physics::shoot(cx.server, shooter, direction, range, &filter.0.filter()?)? {
                    Shot::Hit(hit) => (Some(HitTable(hit)), None),
                    // A script that harms whatever a shot has hit must not harm this.
                    Shot::Protected(mut hit) => (hit.entity.take().map(|_| HitTable(hit)), Some("protected")),
                    Shot::NoFire => (None, Some("no_fire")),
                    _ => (None, None),
                })
            },
        )?;
        module.query("aim", |_, cx, Plain(controls): Plain<ControlsSpec>| {
            Ok(Vector(Controls::from(controls).aim(cx.server.up()).as_vec3()))
        })?;
        module.function("shove", |_, cx, (Handle(entity), velocity, at): (_, Vector, Option<Vector>)| {
            Ok(physics::shove(cx.server, entity, velocity, at.map(Into::into))?)
        })?;
        module.function("steer", |_, cx, (Handle(entity), Plain(controls)): (_, Plain<Option<ControlsSpec>>)| {
            Ok(physics::steer(cx.server, entity, controls.map(Controls::from))?)
        })?;
        module.anywhere("markers", |this, cx, prefix: Option<String>| {
            let markers =
                this.markers(cx).into_iter().filter(|it| it.starts_with(prefix.as_deref().unwrap_or_default()));
            Ok(Vec::from_iter(markers.map(MarkerTable)))
        })?;
        module.anywhere("marker", |this, cx, name: String| {
            let markers = this.markers(cx);
            let found = markers.iter().find(|marker| marker.name.eq_ignore_ascii_case(&name));
            let missing = || match markers.is_empty() {
                true => format!(
                    "there is no marker `{name:.200}`: the zone has no `level`, or that has no named node with a face"
                ),
                false => unknown("marker", &name, markers.iter().map(|it| &it.name)).to_string(),
            };
            Ok(MarkerTable(found.ok_or_else(missing)?.clone()))
        })?;
        module.anywhere("assemble", |this, cx, Plain(kit): Plain<KitSpec>| {
            let level = kit.assemble(cx)?;
            if cx.zone.is_loading() {
                this.assembled = Some((kit, level));
                return Ok(());
            }
            cx.zone.count_effect();
            Ok(physics::set_level(cx.server, level)?)
        })
    }

    fn reload(&mut self, cx: &mut Cx, fresh: Self) -> Result {
        let old = std::mem::replace(self, fresh);
        let kit = |this: &Self| this.assembled.as_ref().map(|assembled| assembled.0.clone());
        let level = self.first_level(cx).filter(|_| kit(&old) != kit(self));
        Ok(level.into_iter().try_for_each(|level| physics::set_level(cx.server, level))?)
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        physics::declare(schema)
    }

    fn defaults(&self) -> Vec<(&'static str, Datum)> {
        fn of<T: Component + Default>() -> (&'static str, Datum) {
            (T::NAME, T::default().members())
        }
        vec![of::<Collider>(), of::<RigidBody>(), of::<Character>(), of::<Car>(), of::<Agent>()]
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        physics::prepare(cx.server)?;
        if cx.zone.world.repeats_exactly() {
            physics::navigation::wait_for_bakes(cx.server)?;
        }
        physics::add_meshes(cx.server, cx.zone.identity.setup.geometry.meshes.values().map(|mesh| mesh.level.clone()))?;
        Ok(self.first_level(cx).into_iter().try_for_each(|level| physics::set_level(cx.server, level))?)
    }

    fn settle(&mut self, cx: &mut Cx) -> Result {
        let updated = physics::update(cx.server);
        for event in physics::events(cx.server) {
            match event {
                Event::Entered { trigger, entity, .. } => {
                    self.on_enter.iter().try_for_each(|it| cx.defer(it, (Handle(trigger), Handle(entity))))
                }
                Event::Left { trigger, entity, .. } => {
                    self.on_leave.iter().try_for_each(|it| cx.defer(it, (Handle(trigger), Handle(entity))))
                }
                Event::Fell(entity) => self.on_fall.iter().try_for_each(|handler| cx.defer(handler, Handle(entity))),
                _ => Ok(()),
            }?;
        }
        Ok(updated?)
    }
}
