//! Where a body is, and how it moves.

use worldcast::glam::{DQuat, DVec3};
use worldcast::{Component, Data, Entity, Result, Schema, Server, Type};

use super::Attachment;

/// A place and a rotation in the world. An attached entity has none: ask for its [`pose`](super::pose).
#[derive(Component, Debug, Clone, Copy, Default, PartialEq)]
pub struct Transform {
    /// Within 100,000 of the origin on each axis, in steps of 0.01, unless the schema refines it.
    #[field(position, range = -100_000..=100_000, precision = 0.01)]
    pub position: DVec3,
    /// Turns the entity's own frame into the world's.
    #[field(bits = 14)]
    pub rotation: DQuat,
}

impl Transform {
    /// At `position`, and not rotated.
    pub fn at(position: impl Into<DVec3>) -> Self {
        Self { position: position.into(), rotation: DQuat::IDENTITY }
    }
}

/// What moves a body.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Movement {
    /// Only the game's writes to its [`Transform`].
    #[default]
    Static,
    /// Its velocities, which only the game changes.
    Kinematic,
    /// Its velocities, which its [`Forces`] change.
    Newtonian,
}

/// An entity's size, mass and motion. One without a `Body` is static, at scale 1.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Body {
    /// What moves it.
    pub movement: Movement,
    /// The size of its model along its own axes. What is attached to it is not scaled.
    pub scale: DVec3,
    /// Its resistance to force.
    #[field(range = 1e-6..=1e30)]
    pub mass: f64,
    /// Its resistance to torque, which is the same about every axis.
    #[field(range = 1e-6..=1e30)]
    pub inertia: f64,
    /// In units a second, in the world's frame.
    #[field(range = -10_000..=10_000, precision = 0.01)]
    pub velocity: DVec3,
    /// In radians a second, about its own axes.
    #[field(range = -100..=100, precision = 0.001)]
    pub angular_velocity: DVec3,
}

impl Default for Body {
    fn default() -> Self {
        Self::new(Movement::Static)
    }
}

/// What pushes a Newtonian body. It keeps pushing until it is changed or removed, and stays on the server.
#[derive(Component, Debug, Clone, Copy, Default, PartialEq)]
pub struct Forces {
    /// A force in the world's frame, such as weight.
    #[field(server)]
    pub force: DVec3,
    /// A force in the body's own frame, such as an engine's.
    #[field(server)]
    pub thrust: DVec3,
    /// A torque about the body's own axes.
    #[field(server)]
    pub torque: DVec3,
    /// The share of its velocity that it loses, a second.
    #[field(server, range = 0..=1e6)]
    pub drag: f64,
    /// The same for its angular velocity.
    #[field(server, range = 0..=1e6)]
    pub angular_drag: f64,
}

impl Body {
    /// At rest, with a scale, a mass and an inertia of 1.
    pub fn new(movement: Movement) -> Self {
        let rest = DVec3::ZERO;
        Self { movement, scale: DVec3::ONE, mass: 1.0, inertia: 1.0, velocity: rest, angular_velocity: rest }
    }

    /// The step that [`update`](super::update) takes, for a client to predict with.
    /// Forces change the velocities first, and the new velocities move the body.
    pub fn advance(&mut self, transform: &mut Transform, forces: &Forces, seconds: f64) {
        if self.movement == Movement::Newtonian {
            self.velocity += (forces.force + transform.rotation * forces.thrust) / self.mass * seconds;
            self.angular_velocity += forces.torque / self.inertia * seconds;
            self.velocity /= 1.0 + forces.drag * seconds;
            self.angular_velocity /= 1.0 + forces.angular_drag * seconds;
        }
        if self.movement != Movement::Static {
            transform.position += self.velocity * seconds;
            transform.rotation =
                (transform.rotation * DQuat::from_scaled_axis(self.angular_velocity * seconds)).normalize();
        }
    }
}

/// Rounds an entity's [`Transform`] and [`Body`] to what clients have. Call it before each update for a body that a
/// client predicts, so that both sides step from the same numbers.
pub fn snap(server: &mut Server, entity: Entity) -> Result<()> {
    server.insert(entity, (server.quantised::<Transform>(entity), server.quantised::<Body>(entity)))
}

/// The lowest and the highest value of a vector field.
#[derive(Clone, Copy)]
struct Range(DVec3, DVec3);

impl Range {
    fn of<T: Component>(schema: &Schema, field: &str) -> Self {
        match schema.field(T::NAME, field).map(|field| schema[field].ty()) {
            Some(Type::Vec3(axes)) => Self(axes.map(|axis| axis.min()).into(), axes.map(|axis| axis.max()).into()),
            _ => Self(DVec3::MIN, DVec3::MAX),
        }
    }

    fn clamp(self, vector: DVec3) -> DVec3 {
        vector.clamp(self.0, self.1)
    }
}

/// What the schema lets a body's place and speeds be.
pub(super) struct Limits {
    position: Range,
    velocity: Range,
    angular_velocity: Range,
}

impl Limits {
    pub fn of(schema: &Schema) -> Self {
        Self {
            position: Range::of::<Transform>(schema, "position"),
            velocity: Range::of::<Body>(schema, "velocity"),
            angular_velocity: Range::of::<Body>(schema, "angular_velocity"),
        }
    }

    /// The edge of the world is a wall: it stops the part of the velocity that leads through it.
    pub fn confine(&self, body: &mut Body, transform: &mut Transform) {
        let inside = self.position.clamp(transform.position);
        body.velocity =
            DVec3::select(inside.cmpeq(transform.position), self.velocity.clamp(body.velocity), DVec3::ZERO);
        body.angular_velocity = self.angular_velocity.clamp(body.angular_velocity);
        transform.position = inside;
    }
}

/// Drag never quite stops a body. One that is left with less than this speed, and that nothing pushes, stops.
const CREEP: f64 = 1e-5;

/// Steps those of `entities` that are bodies.
pub(super) fn advance_all(server: &mut Server, entities: &[Entity]) -> Result<()> {
    let (limits, seconds, mut outcome) = (Limits::of(server.schema()), 1.0 / server.tick_rate(), Ok(()));
    for &entity in entities {
        if let Some(body) = server.get::<Body>(entity).filter(|body| body.movement != Movement::Static) {
            outcome = outcome.and(advance(server, entity, body, &limits, seconds));
        }
    }
    outcome
}

/// It writes only what has changed, so that a body that is held still is not stepped again.
fn advance(server: &mut Server, entity: Entity, before: Body, limits: &Limits, seconds: f64) -> Result<()> {
    let forces: Forces =
        if before.movement == Movement::Newtonian { server.get(entity) } else { None }.unwrap_or_default();
    let mut body = before;
    if forces.drag > 0.0 && (forces.force, forces.thrust) == Default::default() && body.velocity.length() < CREEP {
        body.velocity = DVec3::ZERO;
    }
    if forces.angular_drag > 0.0 && forces.torque == DVec3::ZERO && body.angular_velocity.length() < CREEP {
        body.angular_velocity = DVec3::ZERO;
    }
    let motion = [forces.force, forces.thrust, forces.torque, body.velocity, body.angular_velocity];
    if motion != [DVec3::ZERO; 5] {
        step(server, entity, &mut body, &forces, limits, seconds)?;
    }
    if body == before { Ok(()) } else { server.set(entity, body) }
}

fn step(
    server: &mut Server,
    entity: Entity,
    body: &mut Body,
    forces: &Forces,
    limits: &Limits,
    seconds: f64,
) -> Result<()> {
    let mut stepped = |from: Transform| {
        let mut to = Transform { rotation: from.rotation.normalize(), ..from };
        body.advance(&mut to, forces, seconds);
        limits.confine(body, &mut to);
        if body.angular_velocity == DVec3::ZERO { Transform { rotation: from.rotation, ..to } } else { to }
    };
    if let Some(from) = server.get::<Transform>(entity) {
        let to = stepped(from);
        if to != from {
            server.set(entity, to)?;
        }
    } else if let Some(attachment) = server.get::<Attachment>(entity).filter(Attachment::is_free_to_turn) {
        let aim = stepped(Transform { position: DVec3::ZERO, rotation: attachment.aim }).rotation;
        body.velocity = DVec3::ZERO;
        if aim != attachment.aim {
            server.set(entity, Attachment { aim, ..attachment })?;
        }
    }
    Ok(())
}
