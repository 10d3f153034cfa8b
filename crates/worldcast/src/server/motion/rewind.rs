//! Lag compensation: the recent past of every entity, read as one client showed it.

use std::fmt;
use std::time::Duration;

use super::InputQueue;
use crate::error::require;
use crate::limits::MAX_REWIND;
use crate::motion::blend::shift_component;
use crate::schema::{FieldReader, lanes};
use crate::server::Server;
use crate::server::config::MAX_PAGE_PERIOD;
use crate::server::session::Session;
use crate::store::{Past, PastState};
use crate::{
    ClientId, Component, ComponentId, ComponentType, Entity, FieldId, Moment, Result, Schema, Teleports, Value,
};

/// The history that a server keeps for rewinding.
pub(crate) struct RewindHistory {
    /// In ticks.
    limit: f64,
    past: Past,
}

/// The world as one client showed it when it gave an input. [`Server::rewind`] makes one.
///
/// It has the entities that the client holds and that existed then. Numbers, bools and enums are those of that time,
/// quantised and interpolated as on the client. Strings, references and collections are the present ones, and so is
/// all of an entity that the client predicts.
pub struct Rewind<'a> {
    server: &'a Server,
    session: &'a Session,
    inputs: Option<&'a InputQueue>,
    past: &'a Past,
    time: Moment,
    clamped: bool,
}

impl fmt::Debug for Rewind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rewind").field("time", &self.time).field("clamped", &self.clamped).finish_non_exhaustive()
    }
}

/// Lag compensation.
impl Server {
    /// Keeps enough history to [rewind](Self::rewind) by `limit`, which is at most [`MAX_REWIND`]. Each tick then
    /// copies the numbers of the entities that changed in it. A limit of zero keeps none, as at the start.
    pub fn keep_history(&mut self, limit: Duration) -> Result<()> {
        require(limit <= MAX_REWIND, || format!("the history's limit is at most {MAX_REWIND:?}, not {limit:?}"))?;
        let past = self.past.take().map_or_else(|| Past::new(&self.world.store, MAX_PAGE_PERIOD), |kept| kept.past);
        let limit = limit.as_secs_f64() * self.tick_rate();
        self.past = (limit > 0.0).then(|| Box::new(RewindHistory { limit, past }));
        Ok(())
    }

    /// Reads entities as the client showed them when it gave its input of the coming tick, or else its last input.
    /// The time that it claims is clamped to the [history's](Self::keep_history) limit before the last tick.
    pub fn rewind(&self, client: ClientId) -> Result<Rewind<'_>> {
        let session = self.session(client)?;
        let refusal = || crate::Error::Invalid("the server has no history to rewind: call `keep_history` first".into());
        let RewindHistory { limit, past } = self.past.as_deref().ok_or_else(refusal)?;
        let (inputs, now) = (session.inputs(), Moment::from(self.last_tick()));
        let (claimed, oldest) = (inputs.and_then(InputQueue::view).unwrap_or(now), now.plus(-limit));
        let time = [oldest, claimed, now][usize::from(claimed >= oldest) + usize::from(claimed > now)];
        Ok(Rewind { server: self, session, inputs, past, time, clamped: time != claimed })
    }

    /// Notes what the tick that is running will commit. It must come just before the commit.
    pub(in crate::server) fn note_history(&mut self) {
        if let Some(RewindHistory { limit, past }) = self.past.as_deref_mut() {
            past.note(&self.world.store, limit.ceil() as usize, |index| self.world.policy(index).period);
        }
    }
}

/// Where a rewound entity's values come from.
enum Source<'a> {
    Present,
    /// A state, and the share of the way to a later one.
    Past(PastState<'a>, Option<(PastState<'a>, f64)>),
}

impl Rewind<'_> {
    /// The server's schema.
    pub fn schema(&self) -> &Schema {
        self.server.schema()
    }

    /// The time that it reads at.
    pub fn time(&self) -> Moment {
        self.time
    }

    /// Whether the client claimed a time that is too old, or yet to come.
    pub fn is_clamped(&self) -> bool {
        self.clamped
    }

    /// Whether the client showed the entity.
    pub fn contains(&self, entity: Entity) -> bool {
        self.source(entity).is_some()
    }

    /// Every entity that it showed, in no particular order.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        let held = self.session.view().indices(&self.server.world).map(|index| self.server.world.store.entity(index));
        held.filter(|&entity| self.contains(entity))
    }

    /// Every such entity with a `T`, in no particular order.
    pub fn iter<T: Component>(&self) -> impl Iterator<Item = (Entity, T)> {
        self.entities().filter_map(|entity| Some((entity, self.get(entity)?)))
    }

    /// A component.
    pub fn get<T: Component>(&self, entity: Entity) -> Option<T> {
        self.read(entity, self.schema().component(T::NAME)?, T::read)
    }

    /// A component, as a [`Value::Struct`].
    pub fn value(&self, entity: Entity, component: ComponentId) -> Option<Value> {
        self.read(entity, self.schema().checked(component).ok()?, |fields| Some(fields.value()))
    }

    /// One field.
    pub fn field(&self, entity: Entity, field: FieldId) -> Option<Value> {
        self.read(entity, self.schema().checked(field.component).ok()?, |fields| fields.field_value(field))
    }

    fn source(&self, entity: Entity) -> Option<Source<'_>> {
        let (session, world) = (self.session, &self.server.world);
        if !session.view().holds(world, entity) {
            return None;
        } else if self.inputs.is_some_and(|inputs| inputs.predicted().contains(&entity))
            && self.server.owner(entity) == Some(session.id())
        {
            return Some(Source::Present);
        }
        // The client has only the states of every `period`th tick, and shows them that much later.
        let period = session.period_of(world, entity.index);
        let interpolates = self.inputs.is_some_and(InputQueue::interpolates);
        let time = if interpolates { self.time.plus(1.0 - period as f64) } else { self.time };
        let (mut to, start) = (self.past.latest(&world.store, entity.index)?, time.tick() / period * period);
        let mut then = to;
        let has_to = to.go_back(start + period);
        let mut from = to;
        from.reparented = false;
        // An entity that spawned between the two ticks is shown in its first state.
        if !from.go_back(start) && !then.go_back(self.time.tick()) {
            return None;
        }
        let teleports = self.schema().component(Teleports::NAME);
        let jumped = from.reparented || teleports.is_some_and(|count| from.lanes(count) != to.lanes(count));
        let share = time.since(start) / period as f64;
        Some(Source::Past(from, (has_to && interpolates && !jumped).then_some((to, share))))
    }

    fn read<T>(
        &self,
        entity: Entity,
        component: &ComponentType,
        read: impl FnOnce(&FieldReader) -> Option<T>,
    ) -> Option<T> {
        let Source::Past(from, to) = self.source(entity)? else {
            return self.server.read_quantised(entity, component, read);
        };
        let (plan, from) = (&component.plan.0, from.lanes(component)?);
        lanes::with_numbers(plan, from, |numbers| {
            if let Some((to, share)) = to.and_then(|(to, share)| Some((to.lanes(component)?, share))) {
                shift_component(component, None, numbers, (from, to), share);
            }
            let packed = &|field| self.server.quantised_field(entity, field);
            read(&FieldReader { component, numbers, access: None, packed })
        })
    }
}
