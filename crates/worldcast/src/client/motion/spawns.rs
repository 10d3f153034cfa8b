//! Entities that a client shows before the server has made them.

use super::body::{Body, Shape, Spawn, State};
use super::inputs::Inputs;
use super::predict::Prediction;
use crate::client::Client;
use crate::client::copies::Held;
use crate::error::require;
use crate::ids::Micros;
use crate::limits::MAX_PREDICTED;
use crate::schema::{Layout, Packed};
use crate::wire::inputs::SPAWN_BITS;
use crate::{Component, Entity, Error, Event, Predicted, Result, Value};

/// How long an entity may take to come once its input is known to be applied. It may have despawned unsent.
const PATIENCE: Micros = 2_000_000;

impl Prediction {
    pub fn spawns(&self) -> impl Iterator<Item = Entity> {
        self.bodies.iter().filter(|(_, body)| body.spawn.is_some()).map(|(&entity, _)| entity)
    }

    /// If an entity that has just entered is a predicted spawn, gives it that one's body and returns the old handle.
    pub fn claim(&mut self, entity: Entity, client: &Client) -> Option<Entity> {
        let Predicted { input, nth } = client.owns(entity).then(|| client.get(entity))??;
        let is_it = |body: &Body| body.spawn.is_some_and(|spawn| (spawn.input as u32, spawn.nth) == (input, nth));
        let (handle, body) = self.bodies.extract_if(.., |_, body| is_it(body)).next()?;
        self.bodies.extend(self.has_rules().then_some((entity, body)));
        Some(handle)
    }

    /// Stops predicting the entities of this zone, and withdraws every spawn.
    pub fn abandon(&mut self) -> Vec<Event> {
        let withdrawn = self.spawns().map(Event::Withdrawn).collect();
        (self.bodies, self.owned, self.spawned) = Default::default();
        self.awaiting_report.clear();
        withdrawn
    }

    /// Withdraws the spawns that the server has not made.
    pub fn withdraw(&mut self, inputs: &Inputs, now: Micros) -> Vec<Event> {
        let report = &inputs.report.1;
        let is_over = |spawn: &mut Spawn| {
            report.applied.checked_sub(spawn.input).is_some_and(|back| {
                (back < SPAWN_BITS.into() && report.spawns >> back & 1 == 0)
                    || now >= *spawn.deadline.get_or_insert(now + PATIENCE)
            })
        };
        let over = self.bodies.extract_if(.., |_, body| body.spawn.as_mut().is_some_and(is_over));
        over.map(|(handle, _)| Event::Withdrawn(handle)).collect()
    }
}

/// Predicted spawns.
impl Client {
    /// Shows an entity at once that the server is expected to [spawn](crate::Server::spawn_predicted) for the input
    /// that was just given. Rules of prediction step it from the next input on.
    ///
    /// The handle works with [`shown`](Self::shown) and [`predicted`](Self::predicted) until [`Event::Matched`] or
    /// [`Event::Withdrawn`]. Its generation is 0, and its index may be that of a held entity.
    pub fn predict_spawn<T: Component>(&mut self, component: &T) -> Result<Entity> {
        self.predict_spawn_with([(T::NAME, component.members())])
    }

    /// [Predicts a spawn](Self::predict_spawn) with several components, each a name and a [`Value::Struct`]. Fields that are left out are zero.
    pub fn predict_spawn_with<'a>(&mut self, components: impl IntoIterator<Item = (&'a str, Value)>) -> Result<Entity> {
        let declared = |name: &str| self.schema().component(name).ok_or_else(|| Error::Undeclared(name.into()));
        declared(Predicted::NAME)?;
        let (mut given, mut ids) = (Vec::new(), Vec::new());
        for (name, value) in components {
            let component = declared(name)?;
            require(!ids.contains(&component.id), || format!("`{name}` is given twice"))?;
            ids.push(component.id);
            given.push((component, value));
        }
        ids.sort_unstable();
        let mut shape = Shape { layout: Layout::new(self.schema(), &ids), ..Shape::default() };
        let (len, known) = (shape.layout.len, Held { sent: Some(Packed::None), shown: None });
        let mut state = State { lanes: vec![0; len.lane].into(), packed: vec![known; len.packed] };
        for (component, value) in given {
            state.write_value(
                &shape,
                component,
                &component.value(|field| Some(Value::zero(&self.schema()[field].ty))),
            )?;
            state.write_value(&shape, component, &value)?;
        }
        self.with_motion(|motion, client| {
            let (prediction, input) = (&mut motion.prediction, motion.inputs.given);
            require(input > motion.inputs.confirmed(), || {
                "a predicted spawn belongs to an input: give that first".into()
            })?;
            let nth = if prediction.spawned.0 == input { prediction.spawned.1 } else { 0 };
            if prediction.bodies.len() >= MAX_PREDICTED {
                return Err(Error::Limit("predicted entities", MAX_PREDICTED));
            } else if nth == u8::MAX {
                return Err(Error::Limit("predicted spawns of one input", u8::MAX.into()));
            }
            (prediction.spawned, prediction.last_spawn) = ((input, nth + 1), prediction.last_spawn % u16::MAX + 1);
            let (handle, mut body) = (Entity { index: prediction.last_spawn.into(), generation: 0 }, Body::default());
            shape.rules = prediction.rules_for(&ids, client.schema()).0;
            (body.shape, body.first, body.states) = (shape, input, [state].into());
            body.spawn = Some(Spawn { input, nth, deadline: None });
            prediction.bodies.insert(handle, body);
            Ok(handle)
        })
    }
}
