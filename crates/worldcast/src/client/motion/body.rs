//! One predicted entity: its state after each recent input, and the game's access to it in a step.

use std::collections::VecDeque;
use std::fmt;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::Motion;
use crate::client::Client;
use crate::client::copies::Held;
use crate::client::state::{Corrected, Marks, Sample, StateRef};
use crate::ids::Micros;
use crate::schema::{Access, Fault, FieldWriter, Layout, LayoutId, lanes};
use crate::wire::inputs::Encoded;
use crate::{
    Applied, Component, ComponentId, ComponentType, Entity, Error, FieldId, Input, Result, Schema, Tick, Value,
};

/// The share of a correction that is left when it stops being shown.
const FADED: f64 = 1e-3;

/// What is predicted of an entity.
#[derive(Default)]
pub(super) struct Shape {
    /// The rules that step it, and the components that they name.
    pub rules: SmallVec<[usize; 2]>,
    pub layout: Layout,
    /// The audiences whose fields are predicted, unless all fields are.
    pub access: Option<Access>,
}

/// The quantised values of a [`Shape`].
#[derive(Default)]
pub(super) struct State {
    pub lanes: SmallVec<[u32; 8]>,
    pub packed: Vec<Held>,
}

impl State {
    /// The part of a held state that `layout` names.
    pub fn of(layout: &Layout, held: StateRef, schema: &Schema) -> Self {
        let components = || layout.components.iter().map(|&id| &schema[id]);
        let packed = components().filter_map(|component| held.packed_of(component)).flatten();
        Self {
            lanes: components().filter_map(|component| held.lanes_of(component)).flatten().copied().collect(),
            packed: packed.map(|held| Held { sent: held.value().cloned(), shown: None }).collect(),
        }
    }

    /// Becomes like `other`, in the memory that it has.
    pub fn copy_from(&mut self, other: &Self) {
        self.lanes.clear();
        self.lanes.extend_from_slice(&other.lanes);
        self.packed.clone_from(&other.packed);
    }

    #[inline]
    pub fn as_ref<'a>(&'a self, shape: &'a Shape) -> StateRef<'a> {
        StateRef { layout: &shape.layout, access: shape.access, lanes: &self.lanes, packed: &self.packed }
    }

    /// Quantises and writes the members of a struct, as far as they are predicted. A refused one changes nothing.
    pub fn write_value(&mut self, shape: &Shape, component: &ComponentType, value: &Value) -> Result<()> {
        let Value::Struct(members) = value else { return Err(Fault::expected("a struct", value).of(&component.name)) };
        self.write(shape, component, |writer| {
            let known =
                members.iter().filter_map(|(name, value)| Some((usize::from(component.field(name)?.index), value)));
            let mut predicted = known.filter(|&(index, _)| component.plans[index].is_within(shape.access));
            predicted
                .try_fold(0, |fields, (index, value)| writer.value(index, value.clone()).map(|()| fields | 1 << index))
        })
    }

    /// Quantises and writes a component that the shape has. `fill` returns a bit for each field that it has written.
    fn write(
        &mut self,
        shape: &Shape,
        component: &ComponentType,
        fill: impl FnOnce(&mut FieldWriter) -> Result<u64>,
    ) -> Result<()> {
        let (at, plan) = (shape.layout.find(component.id).expect("it is predicted"), &component.plan.0[..]);
        let (own, mut packed) = (&mut self.lanes[at.lane..][..plan.len()], Vec::new());
        lanes::with_scratch(plan.len(), |numbers| {
            let written = fill(&mut FieldWriter::new(component, numbers, &mut packed))?;
            lanes::with_scratch(plan.len(), |row| {
                row.copy_from_slice(own);
                for (index, field) in component.plans.iter().enumerate() {
                    if written >> index & 1 == 1 && field.is_within(shape.access) {
                        let start = field.lanes.start;
                        lanes::quantise(&plan[field.lanes.clone()], &numbers[start..], &mut row[start..])
                            .map_err(|at| component.refusal(numbers, start + at))?;
                    }
                }
                own.copy_from_slice(row);
                Ok(())
            })
        })?;
        for (index, _, value) in packed {
            let field =
                &mut self.packed[at.packed + component.plans[index].packed.expect("only such fields are packed")];
            // One that the client has not been sent stays unknown.
            field.sent = field.sent.as_ref().map(|_| value);
        }
        Ok(())
    }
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
    pub shape: Shape,
    /// The layout of the copy, and the count of all rules, when the shape was last found to be right.
    pub shaped_for: Option<(LayoutId, usize)>,
    /// The state after each input from `first` to the last. Never empty.
    pub first: u64,
    pub states: VecDeque<State>,
    /// The last server tick that it was compared at, and the entity's marks then.
    pub checked: Tick,
    pub marks: Marks,
    /// Whether the last step was a jump.
    pub jumped: bool,
    /// The fields that the last correction changed, and when it came.
    correction: (Vec<Corrected>, Micros),
    pub spawn: Option<Spawn>,
}

impl Body {
    /// The state after the last input.
    pub fn state(&self) -> StateRef<'_> {
        self.states.back().expect("a body has a state").as_ref(&self.shape)
    }

    /// Whether the state after the input with this input tick is what the client holds.
    pub fn agrees(&self, input: u64, held: StateRef, schema: &Schema) -> bool {
        let Some(state) = self.states.get((input - self.first) as usize) else { return false };
        let own = state.as_ref(&self.shape);
        own.layout.components.iter().map(|&id| &schema[id]).all(|component| {
            let is_identical = own.lanes_of(component) == held.lanes_of(component)
                && component.plans.iter().all(|plan| plan.is_within(own.access) == plan.is_within(held.access))
                && own.packed_of(component) == held.packed_of(component);
            // States that are stored differently can still read the same, as two variants with one fallback do.
            is_identical || component.field_ids().all(|id| own.field(schema, id) == held.field(schema, id))
        })
    }

    /// The state after the last input, with what is left of the last correction.
    fn eased(&self, now: Micros, smoothing: Micros) -> Sample<'_> {
        let ((fields, at), mut sample) = (&self.correction, self.state().sample());
        if !fields.is_empty() && smoothing > 0 {
            let left = (-(now.saturating_sub(*at) as f64) / smoothing as f64).exp();
            sample.correction = (if left > FADED { fields } else { &[] }, left);
        }
        sample
    }

    /// The value of each field before a correction at `now`, as it is shown.
    pub fn before_correction(&self, schema: &Schema, now: Micros, smoothing: Micros) -> Vec<(FieldId, Value)> {
        let sample = self.eased(now, smoothing);
        self.shape.layout.fields.iter().filter_map(|field| Some((field.id, sample.field(schema, field.id)?))).collect()
    }

    /// Shows these fields as moving from their values in `before` to what they are now. Any others jump.
    pub fn correct(&mut self, before: Vec<(FieldId, Value)>, schema: &Schema, now: Micros) {
        let fields = before.into_iter().filter_map(|(id, shown)| Some((id, self.state().field(schema, id)?, shown)));
        self.correction = (fields.filter(|field| field.1 != field.2).collect(), now);
    }

    /// The entity between its last two steps, as far as the frame is between their times.
    pub fn shown(&self, motion: &Motion) -> Sample<'_> {
        let Some(frame) = motion.clock.frame else { return self.state().sample() };
        let before = self.states.iter().rev().nth(1).filter(|_| !self.jumped);
        let change = before.map(|before| (self.state(), before.as_ref(&self.shape), 1.0 - motion.inputs.phase(frame)));
        Sample { change, ..self.eased(frame, motion.prediction.smoothing) }
    }
}

/// One entity and one input, in the hands of a [rule of prediction](Client::predict_with).
pub struct Step<'a> {
    pub(super) client: &'a Client,
    pub(super) entity: Entity,
    /// The input with its input tick, and its values once a rule has asked for those.
    pub(super) input: (Encoded<'a>, u64),
    pub(super) applied: &'a OnceLock<Applied>,
    pub(super) shape: &'a Shape,
    pub(super) state: &'a mut State,
    pub(super) replay: bool,
    pub(super) jumped: bool,
}

impl fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step")
            .field("entity", &self.entity)
            .field("input", self.input())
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
        self.applied.get_or_init(|| self.input.0.applied(Some(self.input.1), &|entity| self.client.contains(entity)))
    }

    /// The input, if it is a `T`. It allocates nothing.
    #[doc(hidden)]
    pub fn typed_input<T: Input>(&self) -> Option<T> {
        self.input.0.get(&|entity| self.client.contains(entity))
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
        self.state_with(component.id)?.sample().read(self.client.schema(), component, T::read)
    }

    /// A component of the entity as a [`Value::Struct`]: as predicted so far, or else as the client holds it.
    pub fn value(&self, component: ComponentId) -> Option<Value> {
        self.state_with(component)?.sample().value(self.client.schema(), component)
    }

    fn state_with(&self, component: ComponentId) -> Option<StateRef<'_>> {
        match self.shape.layout.find(component) {
            Some(_) => Some(self.state.as_ref(self.shape)),
            None => self.client.copies.state(self.entity),
        }
    }

    /// Writes a predicted component, quantised. It is refused for the same values as on the server.
    pub fn set<T: Component>(&mut self, component: &T) -> Result<()> {
        let declared = self.client.schema().component(T::NAME).ok_or_else(|| Error::Undeclared(T::NAME.into()))?;
        self.require_predicted(declared)?;
        // A type writes its fields by their order, which suits only a server that declares the same ones.
        if declared.fields.iter().map(|field| field.name()).eq(T::FIELD_NAMES.iter().copied()) {
            self.state.write(self.shape, declared, |writer| component.write(writer).map(|()| u64::MAX))
        } else {
            self.state.write_value(self.shape, declared, &component.members())
        }
    }

    /// Writes a predicted component from a [`Value::Struct`], quantised. Fields that it leaves out stay as they are.
    pub fn set_value(&mut self, component: ComponentId, value: &Value) -> Result<()> {
        let declared = self.client.schema().checked(component)?;
        self.require_predicted(declared)?;
        self.state.write_value(self.shape, declared, value)
    }

    fn require_predicted(&self, component: &ComponentType) -> Result<()> {
        crate::error::require(self.shape.layout.find(component.id).is_some(), || {
            format!("`{}` of {} is not predicted: name it in the rule", component.name, self.entity)
        })
    }

    /// Has this step shown as a jump.
    pub fn teleport(&mut self) {
        self.jumped = true;
    }
}
