//! The shared containers that are open. Each one's contents are on one entity, however many players look into it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use worldcast::systems::Claim;
use worldcast::{ClientId, Entity, Relevancy, Server};

use super::Contents;
use super::containers::Shelf;
use crate::loot::Result;
use crate::saves::RecordWatch;

static SHOWN: Claim = Claim {
    life: true,
    audience: true,
    ..Claim::on(&[], "it shows a container's contents: end that with `items.close`")
};

/// By container.
#[derive(Default)]
pub(super) struct Chests(BTreeMap<Entity, Chest>);

struct Chest {
    watch: RecordWatch,
    slots: u32,
    viewers: BTreeSet<ClientId>,
    /// It has its [`Contents`] once the record has been read.
    entity: Entity,
    is_shown: bool,
    have_viewers_changed: bool,
}

impl Chests {
    pub fn open(
        &mut self,
        server: &mut Server,
        (container, slots): (Entity, u32),
        watch: RecordWatch,
        client: ClientId,
    ) -> Result<()> {
        let chest = match self.0.entry(container) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(closed) => {
                let (entity, viewers) = (server.spawn(())?, BTreeSet::new());
                server.set_relevancy(entity, Relevancy::clients([])).and(server.claim(entity, &SHOWN))?;
                closed.insert(Chest { watch, slots, viewers, entity, is_shown: false, have_viewers_changed: false })
            }
        };
        chest.have_viewers_changed |= chest.viewers.insert(client);
        Ok(())
    }

    pub fn close(&mut self, server: &mut Server, container: Entity, client: ClientId) {
        let Entry::Occupied(mut open) = self.0.entry(container) else { return };
        open.get_mut().have_viewers_changed |= open.get_mut().viewers.remove(&client);
        if open.get().viewers.is_empty() {
            _ = server.as_system(|server| server.despawn(open.remove().entity));
        }
    }

    pub fn is_shown(&self, container: Entity) -> bool {
        self.0.get(&container).is_some_and(|chest| chest.is_shown)
    }

    pub fn update(&mut self, server: &mut Server) -> Result<()> {
        let outcomes = self.0.iter_mut().map(|(&container, chest)| server.as_system(|it| chest.show(it, container)));
        Vec::from_iter(outcomes.filter(Result::is_err)).pop().unwrap_or(Ok(()))
    }
}

impl Chest {
    fn show(&mut self, server: &mut Server, container: Entity) -> Result<()> {
        if std::mem::take(&mut self.have_viewers_changed) {
            server.set_relevancy(self.entity, Relevancy::clients(self.viewers.iter().copied()))?;
        }
        if let Some(shelf) = self.watch.take_change::<Shelf>().transpose()? {
            let items = shelf.unwrap_or_default().items;
            server.insert(self.entity, Contents { container, slots: self.slots, items })?;
            self.is_shown = true;
        }
        Ok(())
    }
}
