//! One predicted entity: its state after each recent input, and the game's access to it in a step.

use std::collections::VecDeque;
use std::fmt;

use super::{Marks, Motion};
use crate::client::Client;
use crate::ids::Micros;
use crate::limits::MAX_VALUE_BYTES;
use crate::motion::blend::shift_value;
use crate::schema::{FieldReader, Packed};
use crate::{Applied, Component, ComponentId, ComponentType, Entity, Error, FieldId, Result, Schema, Tick, Value};

/// The share of a correction that is left when it stops being shown.
const FADED: f64 = 1e-3;

/// Quantised values, in the order of their fields.
#[derive(Clone, Default, PartialEq)]
pub(super) struct State(pub Vec<(FieldId, Value)>);

impl State {
    fn place(&self, field: FieldId) -> Option<usize> {
        self.0.binary_search_by_key(&field, |entry| entry.0).ok()
    }

    pub fn get(&self, field: FieldId) -> Option<&Value> {
        Some(&self.0[self.place(field)?].1)
    }

    /// Quantises and writes those members of a struct that it has fields for. A refused one changes nothing.
    pub fn write(&mut self, component: &ComponentType, value: &Value) -> Result<()> {
        let Value::Struct(members) = value else {
            return Err(crate::schema::Fault::expected("a struct", value).of(&component.name));
        };
        let mut values = Vec::new();
        for (name, value) in members {
            let Some((field, at)) = component.field(name).and_then(|field| Some((field, self.place(field)?))) else {
                continue;
            };
            let ty = &component.fields[usize::from(field.index)].ty;
            let packed =
                Packed::new(ty, value, MAX_VALUE_BYTES).map_err(|fault| fault.inside(name).of(&component.name))?;
            values.push((at, packed.unpack(ty)));
        }
        values.into_iter().for_each(|(at, value)| self.0[at].1 = value);
        Ok(())
    }
}

/// What was shown before a correction, the state after it, and when it came.
struct Correction {
    from: State,
    to: State,
    at: Micros,
}

/// A spawn that the server has yet to confirm.
#[derive(Clone, Copy)]
pub(super) struct Spawn {
    pub input: u64,
    pub nth: u8,
    /// When to stop waiting for its entity, once the server has applied the input.
    pub deadline: Option<Micros>,
}

#[derive(Default)]
pub(super) struct Body {
    /// Ascending.
    pub components: Vec<ComponentId>,
    /// The rules that step it.
    pub rules: Vec<usize>,
    /// The state after each input from `first` to the last. Never empty.
    pub first: u64,
    pub states: VecDeque<State>,
    /// The last server tick that it was compared at, and the entity's marks then.
    pub checked: Tick,
    pub marks: Marks,
    /// Whether the last step was a jump.
    pub jumped: bool,
    correction: Option<Correction>,
    pub spawn: Option<Spawn>,
}

impl Body {
    pub fn state(&self) -> &State {
        self.states.back().expect("a body has a state")
    }

    /// The present state with what is left of the last correction.
    pub fn eased(&self, schema: &Schema, now: Micros, smoothing: Micros) -> State {
        let mut state = self.state().clone();
        state.0.iter_mut().for_each(|(field, value)| self.ease(*field, value, schema, now, smoothing));
        state
    }

    fn ease(&self, field: FieldId, value: &mut Value, schema: &Schema, now: Micros, smoothing: Micros) {
        let Some(Correction { from, to, at }) = self.correction.as_ref().filter(|_| smoothing > 0) else { return };
        let left = (-(now.saturating_sub(*at) as f64) / smoothing as f64).exp();
        if let Some(change) = to.get(field).zip(from.get(field)).filter(|_| left > FADED) {
            shift_value(&schema[field].ty, value, change, left);
        }
    }

    /// Shows the state as moving from `from` to what it is now, or as jumping if that is absent.
    pub fn correct(&mut self, from: Option<State>, at: Micros) {
        self.correction = from.map(|from| Correction { from, to: self.state().clone(), at });
    }

    /// A field between the last two steps, as far as the frame is between their times.
    pub fn shown(&self, field: FieldId, schema: &Schema, motion: &Motion) -> Option<Value> {
        let now = self.state().get(field)?;
        let Some(frame) = motion.clock.frame else { return Some(now.clone()) };
        let (mut value, before) = (now.clone(), self.states.iter().rev().nth(1).filter(|_| !self.jumped));
        if let Some(before) = before.and_then(|before| before.get(field)) {
            shift_value(&schema[field].ty, &mut value, (now, before), 1.0 - motion.inputs.phase(frame));
        }
        self.ease(field, &mut value, schema, frame, motion.prediction.smoothing);
        Some(value)
    }
}

/// One entity and one input, in the hands of a [rule of prediction](Client::predict_with).
pub struct Step<'a> {
    pub(super) client: &'a Client,
    pub(super) entity: Entity,
    pub(super) input: &'a Applied,
    pub(super) components: &'a [ComponentId],
    pub(super) state: State,
    pub(super) replay: bool,
    pub(super) jumped: bool,
}

impl fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step")
            .field("entity", &self.entity)
            .field("input", &self.input)
            .field("replay", &self.replay)
            .finish_non_exhaustive()
    }
}

impl<'a> Step<'a> {
    /// The entity, which may be a predicted spawn.
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The input.
    pub fn input(&self) -> &'a Applied {
        self.input
    }

    /// Whether the input has been stepped before, so that sounds and other effects should be left out.
    pub fn is_replay(&self) -> bool {
        self.replay
    }

    /// The client, for reading what it holds of other entities. Nothing is predicted or interpolated in it.
    pub fn client(&self) -> &'a Client {
        self.client
    }

    /// A component of the entity: as predicted so far, or else as the client holds it.
    pub fn get<T: Component>(&self) -> Option<T> {
        let component = self.client.schema().component(T::NAME)?;
        match self.components.contains(&component.id) {
            true => T::read(&FieldReader {
                component,
                numbers: &[],
                access: None,
                packed: &|field| self.state.get(field).cloned(),
            }),
            false => self.client.get(self.entity),
        }
    }

    /// The same as a [`Value::Struct`].
    pub fn value(&self, component: ComponentId) -> Option<Value> {
        match self.components.contains(&component) {
            true => Some(self.client.schema()[component].value(|field| self.state.get(field).cloned())),
            false => self.client.value(self.entity, component),
        }
    }

    /// Writes a predicted component, quantised. It is refused for the same values as on the server.
    pub fn set<T: Component>(&mut self, component: &T) -> Result<()> {
        let declared = self.client.schema().component(T::NAME).ok_or_else(|| Error::Undeclared(T::NAME.into()))?;
        self.set_value(declared.id, &component.members())
    }

    /// The same from a [`Value::Struct`]. Fields that it leaves out stay as they are.
    pub fn set_value(&mut self, component: ComponentId, value: &Value) -> Result<()> {
        let declared = self.client.schema().checked(component)?;
        crate::error::require(self.components.contains(&component), || {
            format!("`{}` of {} is not predicted: name it in the rule", declared.name, self.entity)
        })?;
        self.state.write(declared, value)
    }

    /// Has this step shown as a jump.
    pub fn teleport(&mut self) {
        self.jumped = true;
    }
}
