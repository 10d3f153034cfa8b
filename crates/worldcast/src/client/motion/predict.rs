//! Steps the entities that the client owns ahead of the server, and sets them right when it disagrees.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::body::{Body, State, Step};
use super::inputs::Inputs;
use super::marks;
use crate::client::Client;
use crate::ids::{Micros, micros};
use crate::limits::MAX_PREDICTED;
use crate::schema::FieldReader;
use crate::{Component, ComponentId, Entity, FieldId, Input, Value};

const SMOOTHING: Micros = 100_000;

struct Rule {
    components: Vec<String>,
    step: Box<dyn FnMut(&mut Step) + Send + Sync>,
}

pub(super) struct Prediction {
    rules: Vec<Rule>,
    pub smoothing: Micros,
    /// What the client owns, once there is a rule.
    pub owned: BTreeSet<Entity>,
    pub bodies: BTreeMap<Entity, Body>,
    /// Owned entities whose prediction cannot start until a report says which inputs their state includes.
    pub awaiting_report: Vec<Entity>,
    /// The input tick and the count of the latest predicted spawns, and the number of the last.
    pub spawned: (u64, u8),
    pub last_spawn: u16,
    pub rollbacks: u64,
    pub replayed: u64,
}

impl Default for Prediction {
    fn default() -> Self {
        Self {
            rules: Vec::new(),
            smoothing: SMOOTHING,
            owned: BTreeSet::new(),
            bodies: BTreeMap::new(),
            awaiting_report: Vec::new(),
            spawned: (0, 0),
            last_spawn: 0,
            rollbacks: 0,
            replayed: 0,
        }
    }
}

/// Steps a body through the inputs after its last state. Returns how many there were.
fn catch_up(
    rules: &mut [Rule],
    (entity, body): (Entity, &mut Body),
    client: &Client,
    inputs: &Inputs,
    replay: bool,
) -> u64 {
    let next = body.first + body.states.len() as u64;
    for tick in next..=inputs.given {
        let mut input = inputs.get(tick, client.schema());
        input.value.mask(&|entity| client.contains(entity));
        let (state, components) = (body.state().clone(), &body.components[..]);
        let mut step = Step { client, entity, input: &input, components, state, replay, jumped: false };
        body.rules.iter().for_each(|&rule| (rules[rule].step)(&mut step));
        body.jumped = step.jumped;
        body.states.push_back(step.state);
    }
    // Two stay, to draw between.
    while body.first < inputs.forgotten() && body.states.len() > 2 {
        body.states.pop_front();
        body.first += 1;
    }
    inputs.given + 1 - next
}

impl Prediction {
    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// The rules for an entity with these components, and the components that they name.
    pub fn rules_for(&self, components: &[ComponentId], client: &Client) -> (Vec<usize>, Vec<ComponentId>) {
        let (mut rules, mut named) = (Vec::new(), BTreeSet::new());
        for (at, rule) in self.rules.iter().enumerate() {
            let find = |name: &String| {
                client.schema().component(name).map(|found| found.id).filter(|id| components.contains(id))
            };
            if let Some(ids) = rule.components.iter().map(find).collect::<Option<Vec<_>>>() {
                rules.push(at);
                named.extend(ids);
            }
        }
        (rules, named.into_iter().collect())
    }

    /// The entities that the server should report on. Those that await a report come first, since not all may fit.
    pub fn named(&self) -> Vec<Entity> {
        let bodies = self.bodies.iter().filter(|(_, body)| body.spawn.is_none()).map(|(entity, _)| entity);
        let others = bodies.filter(|entity| !self.awaiting_report.contains(entity));
        self.awaiting_report.iter().chain(others).copied().take(MAX_PREDICTED).collect()
    }

    /// Steps every body with the input that has just been given.
    pub fn step(&mut self, client: &Client, inputs: &Inputs) {
        for (&entity, body) in &mut self.bodies {
            catch_up(&mut self.rules, (entity, body), client, inputs, false);
        }
    }

    /// Compares each owned entity with what the server says of it.
    pub fn reconcile(&mut self, client: &Client, inputs: &Inputs) {
        self.bodies.retain(|entity, body| body.spawn.is_some() || self.owned.contains(entity));
        self.awaiting_report.clear();
        for entity in self.owned.iter().copied().collect::<Vec<_>>() {
            let old = self.bodies.remove(&entity);
            let body = (self.bodies.len() < MAX_PREDICTED).then(|| self.review(entity, old, client, inputs)).flatten();
            self.bodies.extend(body.map(|body| (entity, body)));
        }
    }

    fn review(&mut self, entity: Entity, old: Option<Body>, client: &Client, inputs: &Inputs) -> Option<Body> {
        let copy = client.copies.held(entity).filter(|copy| !copy.stale)?;
        let (rules, components) =
            Some(self.rules_for(client.components(entity), client)).filter(|found| !found.0.is_empty())?;
        let fields = components.iter().flat_map(|&id| client.schema()[id].field_ids());
        let truth = State(fields.filter_map(|field| Some((field, client.field(entity, field)?))).collect());
        // An entity that rests is sent nothing, so its copy also stands for the tick of a report that says so.
        let (reported, report) = &inputs.report;
        let rests =
            report.resting.iter().any(|&(other, age)| other == entity && reported.saturating_sub(age) <= copy.tick);
        let tick = if rests { copy.tick.max(*reported) } else { copy.tick };
        let (applied, marks) = (inputs.applied_at(tick), marks(&client.copies, copy));

        let mut body = old.unwrap_or_default();
        if body.spawn.take().is_some() {
            // It keeps what was predicted, of the fields that go on being so.
            let project = |state: &State| {
                State(truth.0.iter().map(|(field, held)| (*field, state.get(*field).unwrap_or(held).clone())).collect())
            };
            body.states = body.states.iter().map(project).collect();
            (body.rules, body.components, body.marks) = (rules.clone(), components.clone(), marks.clone());
        }
        let (is_new, reshaped) = (body.states.is_empty(), (&body.rules, &body.components) != (&rules, &components));
        let Some(applied) = applied else {
            // A start from a guess would apply an input twice, or not at all.
            self.awaiting_report.extend(reshaped.then_some(entity));
            return (!is_new).then_some(body);
        };
        if !reshaped {
            if tick <= body.checked || applied < body.first {
                return Some(body);
            }
            if body.states.get((applied - body.first) as usize) == Some(&truth) {
                (body.checked, body.marks) = (tick, marks);
                return Some(body);
            }
            self.rollbacks += 1;
        }
        let shown = (!is_new && body.marks == marks).then(|| body.eased(client.schema(), client.now, self.smoothing));
        (body.rules, body.components, body.checked, body.marks) = (rules, components, tick, marks);
        (body.first, body.states) = (applied, [truth].into());
        self.replayed += catch_up(&mut self.rules, (entity, &mut body), client, inputs, true);
        body.correct(shown, client.now);
        Some(body)
    }
}

/// Prediction. Rules outlast a move to another zone.
impl Client {
    /// Predicts the `T` of every entity that the client owns, and of its predicted spawns. `step` must do what the
    /// server's does in [`Server::drive`](crate::Server::drive).
    ///
    /// It runs for each input of type `I`, and again for the unconfirmed ones whenever the server's quantised state
    /// differs from what was predicted. A step to a value that the server would refuse changes nothing.
    pub fn predict<T: Component, I: Input>(&mut self, mut step: impl FnMut(&mut T, &I) + Send + Sync + 'static) {
        self.predict_with(&[T::NAME], move |turn| {
            if let Some((mut state, input)) = turn.get::<T>().zip(turn.input().get::<I>()) {
                step(&mut state, &input);
                _ = turn.set(&state);
            }
        });
    }

    /// The same for every owned entity that has all of these components, and for inputs of any type. Rules that apply
    /// to one entity run in the order that they were given.
    pub fn predict_with(&mut self, components: &[&str], step: impl FnMut(&mut Step) + Send + Sync + 'static) {
        self.with_motion(|motion, client| {
            let (prediction, components) =
                (&mut motion.prediction, components.iter().map(|&name| name.into()).collect());
            prediction.rules.push(Rule { components, step: Box::new(step) });
            prediction.owned = client.entities().filter(|&entity| client.owns(entity)).collect();
            prediction.reconcile(client, &motion.inputs);
        });
    }

    /// Sets how fast a correction fades from what is [shown](Self::shown): to about a third in this time. The default
    /// is 100 ms, and zero shows it at once.
    pub fn set_smoothing(&mut self, time: Duration) {
        self.with_motion(|motion, _| motion.prediction.smoothing = micros(time));
    }

    /// A component after the last input, unsmoothed, if it is predicted.
    pub fn predicted<T: Component>(&self, entity: Entity) -> Option<T> {
        let component = self.schema().component(T::NAME)?;
        let body = self.body_with(entity, component.id)?;
        T::read(&FieldReader {
            component,
            numbers: &[],
            access: None,
            packed: &|field: FieldId| body.state().get(field).cloned(),
        })
    }

    /// The same as a [`Value::Struct`].
    pub fn predicted_value(&self, entity: Entity, component: ComponentId) -> Option<Value> {
        let body = self.body_with(entity, component)?;
        Some(self.schema()[component].value(|field| body.state().get(field).cloned()))
    }

    fn body_with(&self, entity: Entity, component: ComponentId) -> Option<&Body> {
        self.motion.as_ref()?.prediction.bodies.get(&entity).filter(|body| body.components.contains(&component))
    }
}
