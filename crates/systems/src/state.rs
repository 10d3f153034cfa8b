//! What a system without a struct of its own keeps from tick to tick. The server holds it.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use worldcast::systems::Feed;
use worldcast::{ComponentId, Server};

/// Something of which each server has at most one.
pub(crate) trait State: Any + Send + Sized {
    /// Makes it, the first time that it is needed.
    fn start(server: &mut Server) -> Self;

    fn of(server: &mut Server) -> Shared<Self> {
        Self::existing(server).unwrap_or_else(|| {
            let state = Self::start(server);
            Shared(server.add_system_state(state))
        })
    }

    fn existing(server: &Server) -> Option<Shared<Self>> {
        server.system_state().map(Shared)
    }
}

pub(crate) struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn component_id(server: &Server, name: &str) -> Option<ComponentId> {
    server.schema().component(name).map(|component| component.id())
}

/// Starts a feed of those of these components that the schema has.
pub(crate) fn feed(server: &mut Server, components: &[&str]) -> Feed {
    let ids: Vec<_> = components.iter().filter_map(|name| component_id(server, name)).collect();
    server.feed(&ids)
}

/// Tells whether anything has despawned since it was last asked.
#[derive(Debug, Default)]
pub(crate) struct Despawns(u64);

impl Despawns {
    pub fn any_since_last(&mut self, server: &Server) -> bool {
        std::mem::replace(&mut self.0, server.despawn_count()) != server.despawn_count()
    }
}
