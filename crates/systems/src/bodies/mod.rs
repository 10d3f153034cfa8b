//! Where entities are, how they move, what they look like, and what they are attached to.
//!
//! A [`Transform`] places an entity and a [`Body`] moves it. An entity with an [`Attachment`] rides on its parent, and
//! [`pose()`] gives its place in the world on either side.

mod attachment;
mod body;
mod carry;
mod links;
mod look;
mod names;
mod pose;

use rustc_hash::FxHashSet;
use worldcast::systems::{Claim, Feed};
use worldcast::{Component, ComponentId, Entity, Error, Result, SchemaBuilder, Server};

pub use self::attachment::{Attachment, Lock, aim};
pub use self::body::{Body, Forces, Movement, Transform, snap};
use self::carry::Carried;
use self::links::Inactive;
pub(crate) use self::links::check_parent;
pub use self::links::{attach, detach, release_orphans};
pub use self::look::{Look, Name};
use self::names::Names;
pub use self::names::{missing_parents, named};
#[doc(hidden)]
pub use self::pose::OnPlatform;
use self::pose::Poses;
pub use self::pose::pose;
use crate::state::{State, component_id, feed};

static DERIVED: Claim = Claim::on(
    &[Carried::NAME, Inactive::NAME],
    "it follows from the entity's `Attachment`: change that, or use `bodies.attach` and `bodies.detach`",
);
static PARENT: Claim = Claim {
    except: &["order"],
    removable: true,
    ..Claim::on(&["Parent"], "the entity is attached: give it another parent with `bodies.attach`")
};

/// Declares the components of bodies, looks and attachments.
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    let bodies = schema.component::<Transform>().component::<Body>().component::<Forces>();
    let attachments = bodies.component::<Attachment>().component::<Carried>().component::<Inactive>();
    attachments.component::<Look>().component::<Name>()
}

/// An update looks only at what has been written since the last, its own writes included. So a body goes on moving
/// for as long as a step changes it, and one that has come to rest costs nothing.
struct Bodies {
    written: Feed,
    reparented: Feed,
    /// The entities whose `outlives_parent` was set when it was last passed on to the hierarchy.
    outliving: FxHashSet<Entity>,
}

impl Bodies {
    /// Returns whether that is news.
    fn note_outliving(&mut self, child: Entity, outlives: bool) -> bool {
        if outlives { self.outliving.insert(child) } else { self.outliving.remove(&child) }
    }
}

impl State for Bodies {
    fn start(server: &mut Server) -> Self {
        server.claim_all(None, &DERIVED);
        for marker in [Carried::NAME, Inactive::NAME] {
            component_id(server, marker).into_iter().for_each(|id| server.claim_all(Some(id), &PARENT));
        }
        Names::of(server);
        Poses::of(server);
        Self {
            written: feed(server, &[Transform::NAME, Body::NAME, Forces::NAME, Attachment::NAME, "Parent"]),
            reparented: server.feed(&[ComponentId::PARENT]),
            outliving: FxHashSet::default(),
        }
    }
}

/// Has the server keep track of bodies from now on. The first update does so too.
#[doc(hidden)]
pub fn prepare(server: &mut Server) {
    Bodies::of(server);
}

/// Moves every body by one tick, and brings attached entities along. Call it last before each [`Server::tick`].
/// What is at rest costs it nothing.
///
/// An [`Attachment`] that was written directly and cannot work is undone. The first such fault is returned once
/// everything else has been updated.
pub fn update(server: &mut Server) -> Result<()> {
    let ids = [Attachment::NAME, Carried::NAME, Inactive::NAME].map(|name| component_id(server, name));
    let [Some(attachment), Some(carried), Some(inactive)] = ids else {
        return Err(Error::Undeclared(Attachment::NAME.into()));
    };
    let mut outcome = release_orphans(server);
    let written = take_written(server);
    server.as_system(|server| {
        for &entity in &written {
            if server.components(entity).iter().any(|id| [attachment, carried, inactive].contains(id)) {
                outcome = std::mem::replace(&mut outcome, Ok(())).and(links::reconcile(server, entity));
            }
        }
        let seconds = 1.0 / server.tick_rate();
        outcome.and(body::advance_all(server, &written)).and(carry::carry_written(server, &written, seconds))
    })
}

/// Brings along what is attached to entities that a later system has moved since the update.
#[doc(hidden)]
pub fn carry_along(server: &mut Server, moved: &[Entity]) -> Result<()> {
    server.as_system(|server| carry::carry_written(server, moved, 0.0))
}

/// The living entities that an update must look at, each once.
fn take_written(server: &mut Server) -> Vec<Entity> {
    Poses::of(server).lock().current(server);
    let (bodies, names) = (Bodies::of(server), Names::of(server));
    let (bodies, names) = (&mut *bodies.lock(), &mut *names.lock());
    let mut written = server.take_written(bodies.written);
    let ready = names.take_ready(server);
    if !ready.is_empty() {
        written.extend(ready);
        written.sort_unstable();
        written.dedup();
    }
    for gone in written.extract_if(.., |entity| !server.contains(*entity)) {
        names.stop_waiting(gone);
        bodies.note_outliving(gone, false);
    }
    written
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/bodies.md")]
struct Manual;
