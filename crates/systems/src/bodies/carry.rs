//! The server's side of attachments: making and ending them, and keeping track of where attached entities are.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::sync::Arc;

use worldcast::glam::{DQuat, DVec3};
use worldcast::{Component, Entity, Error, FieldId, OnDespawn, Result, Schema, Server};

use super::body::Limits;
use super::{Attachment, Body, Lock, Name, Transform, named, pose};
use crate::reader::{has, holders};

/// An attached entity's world pose as of the last update. It takes the place of its [`Transform`] in views and
/// queries, and is where the entity stays if its parent despawns.
#[derive(Component, Clone, Copy)]
pub(super) struct Carried {
    #[field(server, position)]
    position: DVec3,
    #[field(server)]
    rotation: DQuat,
}

/// Marks an entity that is kept from clients because it has no parent yet.
#[derive(Component)]
pub(super) struct Inactive {
    /// The parent that it named would have made a cycle, which has been reported.
    #[field(server)]
    refused: bool,
}

/// Attaches `child`, or moves it to another parent or lock. It gives up its [`Transform`] and its velocities.
///
/// A cycle is refused, as is a parent that has no pose. If the attachment only names a parent that does not exist
/// yet, the child is inactive: no client has it, it is nowhere, and it does not move.
pub fn attach(server: &mut Server, child: Entity, mut attachment: Attachment) -> Result<()> {
    if attachment.parent.is_none() {
        if attachment.parent_name.is_empty() {
            return Err(Error::Invalid(format!("{child} cannot be attached: give it a `parent` or a `parent_name`")));
        }
        attachment.parent = named(server, &attachment.parent_name);
    }
    let Some(parent) = attachment.parent else { return deactivate(server, child, attachment) };
    check_parent(server, parent)?;
    let policy = if attachment.outlives_parent { OnDespawn::Detach } else { OnDespawn::Despawn };
    let before = server.get::<Attachment>(child);
    // The write comes first because it can be undone, which a change of parent cannot.
    server.insert(child, Attachment { parent_name: Arc::default(), ..attachment })?;
    if let Err(refusal) = server.set_parent(child, parent, policy) {
        match before {
            Some(before) => server.set(child, before)?,
            None => _ = server.remove::<Attachment>(child)?,
        }
        return Err(refusal);
    }
    if server.remove::<Transform>(child)? {
        set_velocities(server, child, DVec3::ZERO, DVec3::ZERO)?;
    }
    activate(server, child)?;
    carry(server, vec![(child, last_pose(server, parent))], 0.0)
}

/// Fails unless things can be attached to the entity.
pub(crate) fn check_parent(server: &Server, entity: Entity) -> Result<()> {
    match has::<Transform>(server, entity) || has::<Attachment>(server, entity) {
        true => Ok(()),
        false if server.contains(entity) => Err(Error::NoComponent(entity, Transform::NAME.into())),
        false => Err(Error::NoEntity(entity)),
    }
}

/// Frees `child` where it is, with the velocity that its place on the parent had. Returns whether it was attached.
/// An inactive entity is nowhere, so it is put at its offset from the origin.
pub fn detach(server: &mut Server, child: Entity) -> Result<bool> {
    let Some(attachment) = server.get::<Attachment>(child) else {
        return if server.contains(child) { Ok(false) } else { Err(Error::NoEntity(child)) };
    };
    let transform = pose(server, child).or_else(|| last_pose(server, child));
    release(server, child, transform.unwrap_or_else(|| attachment.on(&Transform::default()))).map(|()| true)
}

fn release(server: &mut Server, child: Entity, mut transform: Transform) -> Result<()> {
    let mut motion = Body::default();
    let root = std::iter::successors(server.parent(child), |&above| server.parent(above)).last();
    if let Some((body, root)) = root.and_then(|root| server.get::<Body>(root).zip(server.get::<Transform>(root))) {
        let spin = root.rotation.normalize() * body.angular_velocity;
        motion.velocity = body.velocity + spin.cross(transform.position - root.position);
        motion.angular_velocity = transform.rotation.inverse() * spin;
    }
    Limits::of(server.schema()).confine(&mut motion, &mut transform);
    server.insert(child, transform)?;
    server.remove::<Attachment>(child)?;
    server.remove::<Carried>(child)?;
    server.detach(child)?;
    set_velocities(server, child, motion.velocity, motion.angular_velocity)?;
    activate(server, child)
}

fn set_velocities(server: &mut Server, entity: Entity, velocity: DVec3, angular_velocity: DVec3) -> Result<()> {
    server.get::<Body>(entity).map_or(Ok(()), |body| server.set(entity, Body { velocity, angular_velocity, ..body }))
}

fn deactivate(server: &mut Server, child: Entity, attachment: Attachment) -> Result<()> {
    server.insert(child, (attachment, Inactive { refused: false }))?;
    server.remove::<Transform>(child)?;
    server.detach(child)?;
    server.revoke(child)?;
    carry(server, vec![(child, None)], 0.0)
}

fn activate(server: &mut Server, child: Entity) -> Result<()> {
    if server.remove::<Inactive>(child)? { server.show(child) } else { Ok(()) }
}

/// Not rounded, and so cheaper than [`pose`].
fn last_pose(server: &Server, entity: Entity) -> Option<Transform> {
    let carried = || server.get(entity).map(|Carried { position, rotation }| Transform { position, rotation });
    let Transform { position, rotation } = server.get(entity).or_else(carried)?;
    Some(Transform { position, rotation: rotation.normalize() })
}

/// The fields that matter to a weld. Most attachments are welds, and reading only these is several times as fast.
struct WeldFields([Option<FieldId>; 3]);

impl WeldFields {
    fn of(schema: &Schema) -> Self {
        Self(["lock", "offset", "rotation"].map(|field| schema.field(Attachment::NAME, field)))
    }

    fn read(&self, server: &Server, entity: Entity) -> Option<Attachment> {
        let field = |at: usize| server.field(entity, self.0[at]?);
        match field(0)?.get()? {
            Lock::Weld => {
                Some(Attachment { offset: field(1)?.get()?, rotation: field(2)?.get()?, ..Default::default() })
            }
            _ => server.get(entity),
        }
    }
}

/// Places each entity on the pose of its parent, and then all that is attached to it. Orbits go on by `seconds`.
fn carry(server: &mut Server, mut pending: Vec<(Entity, Option<Transform>)>, seconds: f64) -> Result<()> {
    let fields = WeldFields::of(server.schema());
    while let Some((entity, parent)) = pending.pop() {
        let Some(mut attachment) = fields.read(server, entity) else { continue };
        if parent.is_some() && attachment.lock.orbits() {
            attachment.angle = (attachment.angle + attachment.orbit.length() * seconds) % TAU;
            server.set(entity, attachment.clone())?;
        }
        let pose = parent.map(|parent| attachment.on(&parent));
        match pose.map(|Transform { position, rotation }| Carried { position, rotation }) {
            Some(carried) => server.set(entity, carried).or_else(|_| server.insert(entity, carried))?,
            None => _ = server.remove::<Carried>(entity)?,
        }
        pending.extend(server.children(entity).map(|child| (child, pose)));
    }
    Ok(())
}

/// Brings every attached entity along with the root of its chain.
pub(super) fn carry_all(server: &mut Server) -> Result<()> {
    let parents = holders::<Attachment>(server).filter_map(|child| server.parent(child));
    let mut roots: Vec<_> = parents.filter(|&parent| !has::<Attachment>(server, parent)).collect();
    roots.sort_unstable();
    roots.dedup();
    let mut first_links = Vec::new();
    for root in roots {
        let pose = last_pose(server, root);
        first_links.extend(server.children(root).map(|child| (child, pose)));
    }
    carry(server, first_links, 1.0 / server.tick_rate())
}

/// Follows up on what has happened to attachments other than through this module.
pub(super) fn reconcile_all(server: &mut Server) -> Result<()> {
    let (mut outcome, mut names) = (Ok(()), None);
    let Some(field) = server.schema().field(Attachment::NAME, "parent") else {
        return Err(Error::Undeclared(Attachment::NAME.into()));
    };
    let is_linked =
        |child| server.parent(child).is_some_and(|linked| server.field(child, field) == Some(linked.into()));
    let unlinked = holders::<Attachment>(server).filter(|&child| !is_linked(child));
    for (child, wanted) in unlinked.filter_map(|child| Some((child, server.get(child)?))).collect::<Vec<_>>() {
        outcome = outcome.and(reconcile(server, child, wanted, &mut names));
    }
    for child in holders::<Attachment>(server).filter(|&child| has::<Transform>(server, child)).collect::<Vec<_>>() {
        server.remove::<Transform>(child)?;
        let problem = "is attached, so it cannot have a `Transform`: change its `Attachment`, or detach it first";
        outcome = outcome.and(Err(Error::Invalid(format!("{child} {problem}"))));
    }
    // An attachment that the game removed leaves the entity where it was.
    for child in holders::<Carried>(server).filter(|&child| !has::<Attachment>(server, child)).collect::<Vec<_>>() {
        outcome = outcome.and(release(server, child, last_pose(server, child).unwrap_or_default()));
    }
    outcome
}

/// The lowest entity with each name.
type Names = HashMap<Arc<str>, Entity>;

fn names(server: &Server) -> Names {
    let mut names = Names::new();
    for (entity, Name { text }) in server.iter() {
        names.entry(text).and_modify(|lowest| *lowest = entity.min(*lowest)).or_insert(entity);
    }
    names
}

/// Deals with an attachment that the hierarchy does not match: the game wrote it directly, it waits for a parent,
/// or its parent has gone.
fn reconcile(server: &mut Server, child: Entity, mut wanted: Attachment, known: &mut Option<Names>) -> Result<()> {
    let (linked, inactive) = (server.parent(child), server.get::<Inactive>(child));
    if inactive.as_ref().is_some_and(|inactive| inactive.refused) {
        return Ok(());
    }
    let was_carried = has::<Carried>(server, child);
    if wanted.parent.is_none() && !wanted.parent_name.is_empty() {
        wanted.parent = known.get_or_insert_with(|| names(server)).get(&wanted.parent_name).copied();
        if wanted.parent.is_none() {
            return if inactive.is_some() { Ok(()) } else { deactivate(server, child, wanted) };
        }
    } else if wanted.parent.is_none() || (linked.is_none() && was_carried) {
        return detach(server, child).map(drop);
    }
    let Err(refusal) = attach(server, child, wanted.clone()) else { return Ok(()) };
    match linked {
        Some(_) => server.set(child, Attachment { parent: linked, parent_name: Arc::default(), ..wanted })?,
        None if inactive.is_some() => server.set(child, Inactive { refused: true })?,
        None => release(server, child, last_pose(server, child).unwrap_or(Transform::at(wanted.offset)))?,
    }
    Err(refusal)
}
