//! Making and ending attachments, on the server.

use std::sync::Arc;

use worldcast::glam::DVec3;
use worldcast::limits::MAX_NAME_BYTES;
use worldcast::{Component, Entity, Error, OnDespawn, Result, Server};

use super::body::Limits;
use super::carry::{Carried, carry, last_pose};
use super::names::Names;
use super::pose::pose_at_despawn;
use super::{Attachment, Bodies, Body, Transform, named, pose};
use crate::reader::has;
use crate::state::State;

/// Marks an entity that is kept from clients because it has no parent yet.
#[derive(Component)]
pub(super) struct Inactive {
    /// The name of a parent that it could not be attached to, which has been reported.
    #[field(server, max_len = MAX_NAME_BYTES)]
    refused: Arc<str>,
}

/// Attaches `child`, or moves it to another parent or lock. It gives up its [`Transform`] and its velocities.
///
/// A cycle is refused, as is a parent that has no pose. If the attachment only names a parent that does not exist
/// yet, the child is inactive: no client has it, it is nowhere, and it does not move.
pub fn attach(server: &mut Server, child: Entity, mut attachment: Attachment) -> Result<()> {
    super::prepare(server);
    if attachment.parent.is_none() {
        if attachment.parent_name.is_empty() {
            return Err(Error::Invalid(format!("{child} cannot be attached: give it a `parent` or a `parent_name`")));
        }
        attachment.parent = named(server, &attachment.parent_name);
    }
    server.as_system(|server| match attachment.parent {
        Some(parent) => link(server, child, parent, attachment),
        None => deactivate(server, child, attachment),
    })
}

fn link(server: &mut Server, child: Entity, parent: Entity, attachment: Attachment) -> Result<()> {
    check_parent(server, parent)?;
    let (policy, before) = (on_despawn(&attachment), server.get::<Attachment>(child));
    // The write comes first because it can be undone, which a change of parent cannot.
    server.insert(child, Attachment { parent_name: Arc::default(), ..attachment })?;
    if let Err(refusal) = server.set_parent(child, parent, policy) {
        match before {
            Some(before) => server.set(child, before)?,
            None => _ = server.remove::<Attachment>(child)?,
        }
        return Err(refusal);
    }
    Bodies::of(server).lock().note_outliving(child, policy == OnDespawn::Detach);
    if server.remove::<Transform>(child)? {
        set_velocities(server, child, DVec3::ZERO, DVec3::ZERO)?;
    }
    activate(server, child)?;
    carry(server, vec![(child, last_pose(server, parent))], 0.0)
}

fn on_despawn(attachment: &Attachment) -> OnDespawn {
    if attachment.outlives_parent { OnDespawn::Detach } else { OnDespawn::Despawn }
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
    let carried = || last_pose(server, child).map(|last| pose_at_despawn(server, child).unwrap_or(last));
    let transform = pose(server, child).or_else(carried).unwrap_or_else(|| attachment.on(&Transform::default()));
    server.as_system(|server| release(server, child, transform)).map(|()| true)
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
    let name = attachment.parent_name.clone();
    server.insert(child, (attachment, Inactive { refused: Arc::default() }))?;
    server.remove::<Transform>(child)?;
    server.detach(child)?;
    server.suspend(child, true)?;
    Names::of(server).lock().wait(child, &name, server.last_tick());
    carry(server, vec![(child, None)], 0.0)
}

fn activate(server: &mut Server, child: Entity) -> Result<()> {
    if server.remove::<Inactive>(child)? {
        Names::of(server).lock().stop_waiting(child);
        server.suspend(child, false)?;
    }
    Ok(())
}

/// Detaches the entities that have outlived their parents, where those last were. The update does so too.
#[doc(hidden)]
pub fn release_orphans(server: &mut Server) -> Result<()> {
    let reparented = Bodies::of(server).lock().reparented;
    for child in server.take_written(reparented) {
        let is_orphan = server.parent(child).is_none() && has::<Carried>(server, child);
        if is_orphan
            && server.get::<Attachment>(child).is_some_and(|it| it.parent.is_none() && it.parent_name.is_empty())
        {
            detach(server, child)?;
        }
    }
    Ok(())
}

/// Follows up on what has happened to an entity's attachment other than through this module.
pub(super) fn reconcile(server: &mut Server, child: Entity) -> Result<()> {
    let Some(wanted) = server.get::<Attachment>(child) else {
        // The game has removed it, which leaves the entity where it was or where the game has put it since.
        let was_attached = has::<Carried>(server, child) || has::<Inactive>(server, child);
        return if was_attached {
            release(server, child, last_pose(server, child).unwrap_or_default())
        } else {
            Ok(())
        };
    };
    match server.parent(child).filter(|&linked| wanted.parent == Some(linked)) {
        Some(_) if !wanted.parent_name.is_empty() => relink(server, child, Attachment { parent: None, ..wanted }),
        Some(linked) if Bodies::of(server).lock().note_outliving(child, wanted.outlives_parent) => {
            server.set_parent(child, linked, on_despawn(&wanted))
        }
        Some(_) => Ok(()),
        None => relink(server, child, wanted),
    }?;
    if has::<Attachment>(server, child) && server.remove::<Transform>(child)? {
        let problem = "is attached, so it cannot have a `Transform`: change its `Attachment`, or detach it first";
        return Err(Error::Invalid(format!("{child} {problem}")));
    }
    Ok(())
}

/// Deals with an attachment that the hierarchy does not match: the game wrote it directly, it waits for a parent,
/// or its parent has gone.
fn relink(server: &mut Server, child: Entity, mut wanted: Attachment) -> Result<()> {
    let (linked, inactive) = (server.parent(child), server.get::<Inactive>(child));
    let is_detached_by_game = has::<Carried>(server, child) && server.last_parent(child).is_none();
    if wanted.parent.is_none() && !wanted.parent_name.is_empty() {
        if inactive.as_ref().is_some_and(|inactive| inactive.refused == wanted.parent_name) {
            return Ok(());
        }
        wanted.parent = named(server, &wanted.parent_name);
        if wanted.parent.is_none() && inactive.is_none() {
            return deactivate(server, child, wanted);
        } else if wanted.parent.is_none() {
            Names::of(server).lock().wait(child, &wanted.parent_name, server.last_tick());
            return Ok(());
        }
    } else if wanted.parent.is_none() || is_detached_by_game {
        return detach(server, child).map(drop);
    }
    let Err(refusal) = attach(server, child, wanted.clone()) else { return Ok(()) };
    match linked {
        Some(_) => server.set(child, Attachment { parent: linked, parent_name: Arc::default(), ..wanted })?,
        None if inactive.is_some() && !wanted.parent_name.is_empty() => server
            .insert(child, (Inactive { refused: wanted.parent_name.clone() }, Attachment { parent: None, ..wanted }))?,
        None => release(server, child, last_pose(server, child).unwrap_or(Transform::at(wanted.offset)))?,
    }
    Err(refusal)
}
