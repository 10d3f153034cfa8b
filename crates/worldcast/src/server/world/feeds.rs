//! Lists of the entities that have been written, so that a system need look at no others.

use std::sync::{Mutex, PoisonError};

use smallvec::SmallVec;

use crate::{ComponentId, Entity};

/// Names one list of written entities. See [`Server::feed`](crate::Server::feed).
#[derive(Debug, Clone, Copy)]
pub struct Feed(usize);

/// Entities in the order of their first writes, each once.
#[derive(Default)]
struct Written {
    entities: Vec<Entity>,
    /// By an entity's index, its place in `entities` if it is there.
    places: Vec<u32>,
}

impl Written {
    fn insert(&mut self, entity: Entity) {
        if self.places.len() <= entity.index() {
            self.places.resize(entity.index() + 1, 0);
        }
        let place = &mut self.places[entity.index()];
        if self.entities.get(*place as usize) != Some(&entity) {
            *place = self.entities.len() as u32;
            self.entities.push(entity);
        }
    }
}

#[derive(Default)]
pub(crate) struct Feeds {
    /// The locks let a reader of the server empty a list. A writer never takes them.
    lists: Vec<Mutex<Written>>,
    /// By component, the feeds that follow it.
    followers: Vec<SmallVec<[Feed; 2]>>,
    /// The feeds that follow owners and rules.
    audience_followers: Vec<Feed>,
    /// Those that follow every other setting too, and every end.
    settings_followers: Vec<Feed>,
}

impl Feeds {
    pub fn add(&mut self, components: &[ComponentId], written: impl Iterator<Item = Entity>) -> Feed {
        let (feed, mut list) = (Feed(self.lists.len()), Written::default());
        for index in components.iter().map(|component| usize::from(component.0)) {
            self.followers.resize_with(self.followers.len().max(index + 1), SmallVec::new);
            self.followers[index].push(feed);
        }
        written.for_each(|entity| list.insert(entity));
        self.lists.push(Mutex::new(list));
        feed
    }

    pub fn follow_audiences(&mut self, feed: Feed) {
        self.audience_followers.push(feed);
    }

    pub fn follow_settings(&mut self, feed: Feed) {
        self.follow_audiences(feed);
        self.settings_followers.push(feed);
    }

    #[inline]
    pub fn follows(&self, component: ComponentId) -> bool {
        self.followers.get(usize::from(component.0)).is_some_and(|feeds| !feeds.is_empty())
    }

    #[inline]
    pub fn note(&mut self, entity: Entity, component: ComponentId) {
        if let Some(feeds) = self.followers.get(usize::from(component.0)) {
            insert(&mut self.lists, feeds, entity);
        }
    }

    pub fn note_audience(&mut self, entity: Entity) {
        insert(&mut self.lists, &self.audience_followers, entity);
    }

    pub fn note_setting(&mut self, entity: Entity) {
        insert(&mut self.lists, &self.settings_followers, entity);
    }

    pub fn take(&self, feed: Feed) -> Vec<Entity> {
        std::mem::take(&mut self.lists[feed.0].lock().unwrap_or_else(PoisonError::into_inner).entities)
    }
}

fn insert(lists: &mut [Mutex<Written>], feeds: &[Feed], entity: Entity) {
    for feed in feeds {
        lists[feed.0].get_mut().unwrap_or_else(PoisonError::into_inner).insert(entity);
    }
}
