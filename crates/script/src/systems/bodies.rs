//! `@worldcast/bodies`.

use mlua::Value;
use serde::Deserialize;
use worldcast::glam::{DQuat, DVec3};
use worldcast::{Component, Entity, SchemaBuilder, Value as Datum};
use worldcast_systems::bodies::{self, Attachment, Body, Lock, Transform};

use super::{Cx, Module, System};
use crate::data::{Luau, Rotation, Vector, expected, read};
use crate::fault::Result;
use crate::zone::{Handle, Runtime};

#[derive(Default)]
pub(super) struct Bodies {
    space: Option<Space>,
}

/// The range and precision of `Transform.position`.
#[derive(Clone, Copy, Deserialize)]
struct Space {
    range: [f64; 2],
    precision: f64,
}

impl Space {
    fn declare(self, schema: SchemaBuilder) -> SchemaBuilder {
        schema.refine::<Transform>("position", |field| {
            field.range(self.range[0], self.range[1]).precision(self.precision)
        })
    }
}

#[derive(Default, Deserialize)]
enum LockSpec {
    #[default]
    Weld,
    Turret,
    Orbital,
    RotatableOrbital,
}

#[derive(Deserialize)]
struct AttachSpec {
    parent: Luau<Value>,
    #[serde(default)]
    lock: LockSpec,
    #[serde(default)]
    offset: Vector,
    #[serde(default)]
    rotation: Rotation,
    #[serde(default)]
    arm: Vector,
    #[serde(default)]
    orbit: Vector,
    #[serde(default)]
    angle: f64,
    #[serde(default)]
    outlives_parent: bool,
}

impl From<Vector> for DVec3 {
    fn from(vector: Vector) -> Self {
        vector.0.as_dvec3()
    }
}

impl From<Rotation> for DQuat {
    fn from(rotation: Rotation) -> Self {
        rotation.0.as_dquat().normalize()
    }
}

fn attachment(table: &Value) -> Result<Attachment> {
    let spec: AttachSpec = read(table)?;
    let lock = match spec.lock {
        LockSpec::Weld => Lock::Weld,
        LockSpec::Turret => Lock::Turret,
        LockSpec::Orbital => Lock::Orbital,
        LockSpec::RotatableOrbital => Lock::RotatableOrbital,
    };
    let Luau(parent) = &spec.parent;
    let locked = match (Handle::of(parent), parent.as_string()) {
        (Some(Handle(parent)), _) => Attachment::new(parent, lock, spec.offset),
        (_, Some(name)) => Attachment::to_named(&name.to_string_lossy(), lock, spec.offset),
        _ => return Err(expected("an entity or a name", parent).inside("parent").into()),
    };
    let mut attachment = locked.rotated(spec.rotation.into()).circling(spec.arm, spec.orbit);
    (attachment.angle, attachment.outlives_parent) = (spec.angle, spec.outlives_parent);
    Ok(attachment)
}

impl System for Bodies {
    fn install(module: &Module<Self>) -> Result {
        module.declaration("configure", |this, _, table: Value| {
            let space: Space = read(&table)?;
            space.declare(worldcast::Schema::builder()).build()?;
            this.space = Some(space);
            Ok(())
        })?;
        module.function("attach", |_, cx, (Handle(child), table): (_, Value)| {
            Ok(bodies::attach(cx.server, child, attachment(&table)?)?)
        })?;
        module.function("detach", |_, cx, Handle(child)| Ok(bodies::detach(cx.server, child)?))?;
        module.function("aim", |_, cx, (Handle(turret), to): (_, Rotation)| {
            Ok(bodies::aim(cx.server, turret, to.into())?)
        })?;
        module.function("snap", |_, cx, Handle(entity)| Ok(bodies::snap(cx.server, entity)?))?;
        module.query("named", |_, cx, name: String| Ok(bodies::named(cx.server, &name).map(Handle)))?;
        module.query("pose", |_, cx, Handle(entity)| {
            let pose = bodies::pose(cx.server, entity);
            Ok(pose.map(|pose| (Vector(pose.position.as_vec3()), Rotation(pose.rotation.as_quat()))).unzip())
        })
    }

    fn reload(&mut self, _: &mut Cx, fresh: Self) -> Result {
        *self = fresh;
        Ok(())
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        self.space.into_iter().fold(bodies::declare(schema), |schema, space| space.declare(schema))
    }

    fn defaults(&self) -> Vec<(&'static str, Datum)> {
        let Body { scale, mass, inertia, .. } = Body::default();
        vec![(Body::NAME, Datum::record([("scale", scale.into()), ("mass", mass.into()), ("inertia", inertia.into())]))]
    }

    fn check_key(&self, _: &Runtime, _: &str, table: &Value) -> Result {
        attachment(table).map(drop)
    }

    fn spawned(&mut self, cx: &mut Cx, entity: Entity, _: &str, table: Value) -> Result {
        Ok(bodies::attach(cx.server, entity, attachment(&table)?)?)
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        bodies::prepare(cx.server);
        Ok(())
    }

    fn settle(&mut self, cx: &mut Cx) -> Result {
        let updated = bodies::update(cx.server);
        for (name, child) in bodies::missing_parents(cx.server) {
            cx.zone.print(format!("entity {child} still waits for a parent named `{name}`: is the name misspelt?"));
        }
        Ok(updated?)
    }
}
