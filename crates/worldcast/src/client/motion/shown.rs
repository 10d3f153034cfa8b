//! Reading what to draw.

use super::body::Body;
use super::track::Sample;
use crate::client::Client;
use crate::motion::blend::shift_value;
use crate::schema::FieldReader;
use crate::{Component, ComponentId, Entity, FieldId, Moment, Schema, Value};

/// What to draw in the frame that has [begun](Client::begin_frame). [`Client::shown`] makes one.
///
/// Predicted fields are those of the prediction, smoothed. All others are interpolated if the client
/// [interpolates](Client::interpolate), and otherwise as it holds them.
#[derive(Debug, Clone, Copy)]
pub struct Shown<'a> {
    pub(super) client: &'a Client,
}

struct Source<'a> {
    body: Option<&'a Body>,
    sample: Option<Sample<'a>>,
}

impl<'a> Shown<'a> {
    /// The client's schema.
    pub fn schema(self) -> &'a Schema {
        self.client.schema()
    }

    /// The time that is shown, if the client interpolates and has heard the server. An entity that is sent less
    /// often than every tick is shown later by the difference.
    pub fn time(self) -> Option<Moment> {
        self.client.motion.as_ref().filter(|motion| motion.timeline.is_some())?.clock.shown_time()
    }

    /// Whether the entity is there at that time.
    pub fn contains(self, entity: Entity) -> bool {
        let Source { body, sample } = self.source(entity);
        body.is_some() || sample.is_some_and(|sample| !sample.gone)
    }

    /// Every entity that is, predicted spawns included, in no particular order.
    pub fn entities(self) -> impl Iterator<Item = Entity> + 'a {
        let motion = self.client.motion.as_deref();
        let timeline = motion.and_then(|motion| motion.timeline.as_ref());
        let tracked = timeline.into_iter().flat_map(|timeline| timeline.tracks.keys().copied());
        let held = timeline.is_none().then(|| self.client.entities()).into_iter().flatten();
        let spawns = motion.into_iter().flat_map(|motion| motion.prediction.spawns());
        tracked.chain(held).filter(move |&entity| self.contains(entity)).chain(spawns)
    }

    /// Every such entity with a `T`, in no particular order.
    pub fn iter<T: Component>(self) -> impl Iterator<Item = (Entity, T)> + 'a {
        self.entities().filter_map(move |entity| Some((entity, self.get(entity)?)))
    }

    /// A component. An entity that has left can be read for a second longer.
    pub fn get<T: Component>(self, entity: Entity) -> Option<T> {
        let component = self.client.schema().component(T::NAME)?;
        let source = self.source_with(entity, component.id)?;
        T::read(&FieldReader { component, numbers: &[], access: None, packed: &|field| self.read(&source, field) })
    }

    /// A component, as a [`Value::Struct`] of the fields that the client has been sent.
    pub fn value(self, entity: Entity, component: ComponentId) -> Option<Value> {
        let source = self.source_with(entity, component)?;
        Some(self.client.schema()[component].value(|field| self.read(&source, field)))
    }

    /// One field.
    pub fn field(self, entity: Entity, field: FieldId) -> Option<Value> {
        self.read(&self.source(entity), field)
    }

    /// Whether the entity is carried on past its newest state, because the next is late.
    pub fn is_extrapolated(self, entity: Entity) -> bool {
        let Source { body, sample } = self.source(entity);
        body.is_none() && sample.is_some_and(|sample| sample.extrapolated)
    }

    fn source(self, entity: Entity) -> Source<'a> {
        let held = || {
            let (copy, gone) = (self.client.copies.readable(entity)?, !self.client.contains(entity));
            Some(Sample { copy, change: None, gone, extrapolated: false })
        };
        let Some(motion) = self.client.motion.as_deref() else { return Source { body: None, sample: held() } };
        let body = motion.prediction.bodies.get(&entity);
        let sample = match motion.timeline.as_ref().zip(motion.clock.shown_time()) {
            Some((timeline, time)) => timeline.sample(entity, time, &motion.clock).or_else(|| body.and(held())),
            None => held(),
        };
        Source { body, sample }
    }

    fn source_with(self, entity: Entity, component: ComponentId) -> Option<Source<'a>> {
        Some(self.source(entity)).filter(|Source { body, sample }| {
            body.is_some_and(|body| body.components.contains(&component))
                || sample
                    .as_ref()
                    .is_some_and(|sample| self.client.copies.layouts[sample.copy.layout].find(component).is_some())
        })
    }

    fn read(self, source: &Source, field: FieldId) -> Option<Value> {
        let (copies, motion) = (&self.client.copies, self.client.motion.as_deref());
        if let Some(value) =
            source.body.zip(motion).and_then(|(body, motion)| body.shown(field, &copies.schema, motion))
        {
            return Some(value);
        }
        let sample = source.sample.as_ref()?;
        let (mut value, ty) = (copies.read(sample.copy, field)?, &copies.schema[field].ty);
        if let Some((from, to, share)) = sample.change
            && let Some((from, to)) = copies.read(from, field).zip(copies.read(to, field))
        {
            shift_value(ty, &mut value, (&from, &to), share);
        }
        Some(value)
    }
}
