//! The shapes that entities have.

use std::sync::Arc;

use worldcast::glam::DVec3;
use worldcast::{Component, Data, Entity};
use worldcast_systems::Reader;

use crate::frame::Frame;
use crate::limits::MAX_PATH_BYTES;
use crate::{Agent, Car, Character, Level};

/// The layer of the level, and of a [`Collider`] that names no other.
pub const DEFAULT_LAYER: u8 = 0;
/// The layer of a [`Character`] or an [`Agent`] that names no other.
pub const CHARACTER_LAYER: u8 = 1;

/// The kind of a [`Collider`].
#[derive(Data, Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// A box of its `size`.
    #[default]
    Box,
    /// A ball of its `radius`.
    Sphere,
    /// An upright capsule of its `radius` and `height`.
    Capsule,
    /// The triangles of its `mesh`. On a rigid body it is their convex hull.
    Mesh,
}

/// Gives an entity a shape, at its pose. Queries find it, and characters, cars and rigid bodies collide with it.
///
/// ```
/// use worldcast_physics::Collider;
///
/// let wall = Collider::cuboid([8.0, 3.0, 0.5]).offset([0.0, 1.5, 0.0]);
/// let finish_line = Collider::cuboid([8.0, 3.0, 2.0]).trigger();
/// ```
#[derive(Component, Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Collider {
    /// Which of the next four fields it uses.
    pub shape: Shape,
    /// A box's whole length along each of the entity's axes.
    #[field(range = 0.001..=100_000, precision = 0.001)]
    pub size: DVec3,
    /// A sphere's or a capsule's.
    #[field(range = 0.001..=10_000, precision = 0.001)]
    pub radius: f64,
    /// A capsule's, from end to end.
    #[field(range = 0.001..=10_000, precision = 0.001)]
    pub height: f64,
    /// The path of a mesh that the zone has been [given](crate::add_meshes).
    #[field(interned, max_len = MAX_PATH_BYTES)]
    pub mesh: Arc<str>,
    /// Where its centre is, in the entity's frame.
    #[field(range = -100_000..=100_000, precision = 0.001)]
    pub offset: DVec3,
    /// Which of 32 layers it is on.
    #[field(range = 0..=31)]
    pub layer: u8,
    /// A bit for each layer that it passes through. Two things collide unless either ignores the other's layer.
    pub ignores: u32,
    /// Whether it stops nothing, and instead reports what [enters and leaves](crate::Event) it.
    pub trigger: bool,
    /// Whether it blocks [lines of sight](crate::in_sight), as the level does.
    #[field(server)]
    pub opaque: bool,
    /// Whether the navmesh goes around it and over it while it is at rest. By default it does, unless it is attached or is a rigid body.
    #[field(server)]
    pub obstacle: Option<bool>,
}

impl Default for Collider {
    /// A solid cube of one unit.
    fn default() -> Self {
        Self {
            shape: Shape::Box,
            size: DVec3::ONE,
            radius: 0.5,
            height: 2.0,
            mesh: Arc::default(),
            offset: DVec3::ZERO,
            layer: DEFAULT_LAYER,
            ignores: 0,
            trigger: false,
            opaque: false,
            obstacle: None,
        }
    }
}

impl Collider {
    /// A box with these whole lengths.
    pub fn cuboid(size: impl Into<DVec3>) -> Self {
        Self { size: size.into(), ..Self::default() }
    }

    /// A ball.
    pub fn sphere(radius: f64) -> Self {
        Self { shape: Shape::Sphere, radius, ..Self::default() }
    }

    /// An upright capsule, `height` from end to end.
    pub fn capsule(radius: f64, height: f64) -> Self {
        Self { shape: Shape::Capsule, radius, height, ..Self::default() }
    }

    /// The mesh with this path, which the zone must have been [given](crate::add_meshes).
    pub fn mesh(path: &str) -> Self {
        Self { shape: Shape::Mesh, mesh: path.into(), ..Self::default() }
    }

    /// Moves its centre, in the entity's frame.
    pub fn offset(self, offset: impl Into<DVec3>) -> Self {
        Self { offset: offset.into(), ..self }
    }

    /// Puts it on a layer, from 0 to 31.
    pub fn layer(self, layer: u8) -> Self {
        Self { layer, ..self }
    }

    /// Has it pass through the layers whose bits are set.
    pub fn ignores(self, layers: u32) -> Self {
        Self { ignores: layers, ..self }
    }

    /// Makes it a trigger, which stops nothing and reports what [enters and leaves](crate::Event) it.
    pub fn trigger(self) -> Self {
        Self { trigger: true, ..self }
    }

    /// Has it block [lines of sight](crate::in_sight).
    pub fn opaque(self) -> Self {
        Self { opaque: true, ..self }
    }

    /// Says whether the navmesh goes around it while it is at rest.
    pub fn obstacle(self, is_obstacle: bool) -> Self {
        Self { obstacle: Some(is_obstacle), ..self }
    }
}

#[cfg(feature = "server")]
impl Collider {
    /// What is wrong with it. Lengths that its shape has no use for are harmless, unless no others have been set.
    pub(crate) fn mistake(&self, is_on_a_body: bool) -> Option<&'static str> {
        let (usual, differ) = (Self::default(), |a: f64, b: f64| (a - b).abs() > 1e-4);
        let has_size = !self.size.abs_diff_eq(usual.size, 1e-4);
        let is_round = differ(self.radius, usual.radius) || differ(self.height, usual.height);
        match self.shape {
            _ if self.trigger && is_on_a_body => Some("is a rigid body, so it cannot be a trigger: attach one to it"),
            Shape::Mesh => self.mesh.is_empty().then_some("has a `Collider` whose `shape` is `Mesh`, but no `mesh`"),
            Shape::Box if !has_size && (is_round || !self.mesh.is_empty()) => Some(
                "has a `Collider` whose `shape` is `Box`, which takes a `size`, and no `radius`, `height` or `mesh`",
            ),
            Shape::Sphere | Shape::Capsule if has_size && !is_round => {
                Some("has a round `Collider`, which takes a `radius`, and no `size`")
            }
            _ => None,
        }
    }
}

/// The layer that something is on, and those that it passes through.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Layers {
    pub layer: u8,
    pub ignores: u32,
}

impl Layers {
    pub const LEVEL: Self = Self { layer: DEFAULT_LAYER, ignores: 0 };

    pub fn bit(self) -> u32 {
        1 << (self.layer % 32)
    }

    pub fn collide_with(self, other: Self) -> bool {
        self.ignores & other.bit() == 0 && other.ignores & self.bit() == 0
    }
}

/// A shape about its own centre, with y up.
#[derive(Debug, Clone)]
pub(crate) enum Form {
    Box {
        half_size: DVec3,
    },
    /// A sphere has no axis.
    Capsule {
        half_axis: DVec3,
        radius: f64,
    },
    Mesh(Level),
}

impl Form {
    pub fn upright_capsule(radius: f64, height: f64) -> Self {
        Self::Capsule { half_axis: DVec3::new(0.0, (height / 2.0 - radius).max(0.0), 0.0), radius }
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Box { half_size: a }, Self::Box { half_size: b }) => a == b,
            (Self::Capsule { half_axis: a, radius: r }, Self::Capsule { half_axis: b, radius: s }) => (a, r) == (b, s),
            (Self::Mesh(a), Self::Mesh(b)) => Arc::ptr_eq(a.mesh(), b.mesh()),
            _ => false,
        }
    }
}

/// The room that an entity takes, with y up: that of its collider, or else of its character, car or agent.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Volume {
    pub form: Form,
    pub offset: DVec3,
    pub layers: Layers,
}

/// Finds a mesh by its path.
pub(crate) type Meshes<'a> = &'a dyn Fn(&str) -> Option<Level>;

impl Volume {
    /// There is none for a mesh that is unknown.
    pub fn of(reader: &impl Reader, entity: Entity, frame: Frame, meshes: Meshes) -> Option<Self> {
        if let Some(collider) = reader.read(entity) {
            return Self::of_collider(&collider, frame, meshes);
        }
        let standing = |radius: f64, height: f64, layers| Self {
            form: Form::upright_capsule(radius, height),
            offset: DVec3::new(0.0, (height / 2.0).max(radius), 0.0),
            layers,
        };
        if let Some(Character { radius, height, layer, ignores, .. }) = reader.read(entity) {
            return Some(standing(radius, height, Layers { layer, ignores }));
        }
        if let Some(Car { radius, length, layer, ignores, .. }) = reader.read(entity) {
            let form = Form::Capsule { half_axis: DVec3::new(0.0, 0.0, (length / 2.0 - radius).max(0.0)), radius };
            return Some(Self { form, offset: DVec3::new(0.0, radius, 0.0), layers: Layers { layer, ignores } });
        }
        let Agent { radius, height, layer, .. } = reader.read(entity)?;
        Some(standing(radius, height, Layers { layer, ignores: 0 }))
    }

    pub fn of_collider(collider: &Collider, frame: Frame, meshes: Meshes) -> Option<Self> {
        let form = match collider.shape {
            Shape::Box => Form::Box { half_size: frame.import(collider.size).abs() / 2.0 },
            Shape::Sphere => Form::Capsule { half_axis: DVec3::ZERO, radius: collider.radius },
            Shape::Capsule => Form::upright_capsule(collider.radius, collider.height),
            Shape::Mesh => Form::Mesh(meshes(&collider.mesh)?),
        };
        let layers = Layers { layer: collider.layer, ignores: collider.ignores };
        Some(Self { form, offset: frame.import(collider.offset), layers })
    }
}
