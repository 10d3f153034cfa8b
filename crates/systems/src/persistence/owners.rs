//! The names of persistent entities' owners. On the server, an entity has its owner only while that player is in the zone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use worldcast::{ClientId, Entity, Server};

#[derive(Default)]
pub(super) struct Owners {
    names: FxHashMap<Entity, Arc<str>>,
    owned: HashMap<Arc<str>, BTreeSet<Entity>>,
    /// The players who are here, but for guests.
    present: BTreeMap<ClientId, Arc<str>>,
    clients: HashMap<Arc<str>, ClientId>,
}

impl Owners {
    pub fn name(&self, entity: Entity) -> Option<&str> {
        self.names.get(&entity).map(|name| &**name)
    }

    pub fn client(&self, name: &str) -> Option<ClientId> {
        self.clients.get(name).copied()
    }

    pub fn set(&mut self, entity: Entity, name: Option<&str>) {
        if self.name(entity) == name {
            return;
        }
        if let Some(old) = self.names.remove(&entity)
            && self.owned.get_mut(&old).is_some_and(|owned| owned.remove(&entity) && owned.is_empty())
        {
            self.owned.remove(&old);
        }
        if let Some(name) = name {
            let name = self.owned.get_key_value(name).map_or_else(|| name.into(), |known| known.0.clone());
            self.owned.entry(name.clone()).or_default().insert(entity);
            self.names.insert(entity, name);
        }
    }

    /// Takes in the owner that the game may have set.
    pub fn follow(&mut self, server: &Server, entity: Entity) {
        let expected = self.name(entity).and_then(|name| self.client(name));
        if server.owner(entity) != expected {
            let name = server.owner(entity).and_then(|client| self.present.get(&client)).cloned();
            self.set(entity, name.as_deref());
        }
    }

    pub fn enter(&mut self, server: &mut Server, client: ClientId, name: &str) {
        self.present.insert(client, name.into());
        self.clients.insert(name.into(), client);
        self.hand_over(server, name, Some(client));
    }

    pub fn leave(&mut self, server: &mut Server, client: ClientId) {
        if let Some(name) = self.present.remove(&client).filter(|name| self.client(name) == Some(client)) {
            self.clients.remove(&name);
            self.hand_over(server, &name, None);
        }
    }

    fn hand_over(&self, server: &mut Server, name: &str, to: Option<ClientId>) {
        // It fails only for a client that has already gone again.
        self.owned.get(name).into_iter().flatten().for_each(|&entity| _ = server.set_owner(entity, to));
    }
}
