//! Plays any world at random, from its schema alone. A workload's avatar is steered as `bench --play` steers it.

use std::f64::consts::TAU;
use std::time::{Duration, Instant};

use worldcast::{Caller, Client, Field, Input, Outgoing, Scale, Schema, Type, Value};

use super::dice::Dice;
use crate::stage::steering::{Pilot, Steer};
use crate::workload::Workload;

/// The mean time between two calls, for which inputs are also held.
const PAUSE: Duration = Duration::from_millis(400);
/// The least time between a pilot's frames. Each costs it a pass over all that it interpolates.
const FRAME: Duration = Duration::from_micros(16_667);
/// Entities that are read for the values of one call, so that a large view costs no more.
const MAX_LOOKS: usize = 64;

#[derive(Default)]
pub struct Player {
    input: Option<(String, Value)>,
    next: Option<Instant>,
    /// Present in a workload, where it gives the inputs.
    pilot: Option<Pilot>,
    next_frame: Duration,
    random_inputs: u64,
}

/// Whether a zone has any input or call for a bot to play with.
pub fn has_moves(schema: &Schema) -> bool {
    !schema.inputs().is_empty() || schema.calls().iter().any(|call| call.caller() != Caller::Server)
}

impl Player {
    /// For a client that has just connected. A served workload is known by its zone's name and its input.
    pub fn new(client: &mut Client, dice: &mut Dice) -> Self {
        let workload = client.zone().and_then(Workload::named);
        let workload = workload.filter(|_| client.schema().inputs() == [Steer::input_type()]);
        let pilot = workload.map(|workload| Pilot::new(client, &workload, dice.below(usize::MAX) as u32));
        Self { pilot, ..Self::default() }
    }

    /// Whatever the client or the server refuses is part of the load, and no failure.
    pub fn play(&mut self, client: &mut Client, dice: &mut Dice) {
        if self.next.is_none_or(|next| Instant::now() >= next) {
            self.next = Some(Instant::now() + dice.time(2 * PAUSE));
            let input = dice.pick(client.schema().inputs());
            self.input = input.map(|input| (input.name().into(), invent_struct(input.fields(), &[], dice)));
            if let Some(call) = invent_call(client, dice) {
                _ = client.call(call);
            }
        }
        let now = worldcast_net::now();
        if let Some(pilot) = &mut self.pilot {
            if now >= self.next_frame {
                self.next_frame = now + FRAME;
                client.begin_frame(now);
                _ = pilot.steer(client);
            }
            return;
        }
        client.begin_frame(now);
        if let Some((name, value)) = &self.input {
            while client.input_due() && client.dynamic_input(name, value.clone()).is_ok() {
                self.random_inputs += 1;
            }
        }
    }

    /// How many inputs it has given.
    pub fn inputs(&self) -> u64 {
        self.pilot.as_ref().map_or(self.random_inputs, Pilot::inputs)
    }
}

fn invent_call(client: &Client, dice: &mut Dice) -> Option<Outgoing> {
    let declared = dice.pick(client.schema().calls().iter().filter(|call| call.caller() != Caller::Server))?;
    let mut seen = Vec::new();
    for entity in client.entities().take(MAX_LOOKS) {
        seen.push(("".into(), Value::Entity(entity)));
        let values = client.components(entity).iter().filter_map(|&component| client.value(entity, component));
        values.for_each(|value| gather("", value, &mut seen));
    }
    let call = Outgoing::new(declared.name(), invent_struct(declared.fields(), &seen, dice));
    let allowed = client.entities().filter(|&entity| declared.caller() == Caller::AnyClient || client.owns(entity));
    let target = dice.pick(allowed).filter(|_| declared.caller() == Caller::AnyClient || dice.below(2) == 0);
    Some(target.into_iter().fold(call, Outgoing::on))
}

/// A text, an id or an entity in the bot's view, with the name of its field.
type Seen = (String, Value);

fn gather(name: &str, value: Value, seen: &mut Vec<Seen>) {
    match value {
        Value::Text(_) => seen.push((name.into(), value)),
        Value::Int(_) if name == "id" => seen.push((name.into(), value)),
        Value::Struct(members) => members.into_iter().for_each(|(name, value)| gather(&name, value, seen)),
        Value::List(values) => values.into_iter().for_each(|value| gather(name, value, seen)),
        Value::Map(pairs) => pairs.into_iter().for_each(|(key, _)| gather(name, key, seen)),
        _ => {}
    }
}

/// A member that is left out is zero or empty.
fn invent_struct(fields: &[Field], seen: &[Seen], dice: &mut Dice) -> Value {
    Value::record(fields.iter().filter_map(|field| Some((field.name(), invent(field.name(), field.ty(), seen, dice)?))))
}

fn invent(name: &str, ty: &Type, seen: &[Seen], dice: &mut Dice) -> Option<Value> {
    let mut float = |scale: &Scale| (2.0 * dice.fraction() - 1.0).clamp(scale.min(), scale.max());
    Some(match ty {
        Type::Float(scale) => Value::Float(float(scale)),
        Type::Vec2(scales) => Value::Vec2(scales.each_ref().map(float)),
        Type::Vec3(scales) => Value::Vec3(scales.each_ref().map(float)),
        Type::Bool => Value::Bool(dice.below(2) == 0),
        Type::Int(min, max) => {
            let ids = seen.iter().filter(|seen| matches!(seen.1, Value::Int(id) if (*min..=*max).contains(&id)));
            if let Some(id) = dice.pick(ids).filter(|_| dice.below(2) == 0) {
                return Some(id.1.clone());
            }
            // Small numbers are the likeliest to name something, and large ones to push a stick.
            let reach = if dice.below(2) == 0 { 2 } else { 100 };
            Value::Int((dice.below(2 * reach + 1) as i64 - reach as i64).clamp(*min, *max))
        }
        Type::Angle(_) => Value::Float(dice.fraction() * TAU),
        Type::Enum(variants) => Value::Text(dice.pick(variants)?.clone()),
        Type::Text(_) | Type::Interned(_) => {
            // A call's `zone` most likely wants one of some component's `zones`.
            let texts = seen.iter().filter(|seen| matches!(seen.1, Value::Text(_)));
            dice.pick(texts.clone().filter(|seen| seen.0.starts_with(name))).or_else(|| dice.pick(texts))?.1.clone()
        }
        Type::Ref(_) => dice.pick(seen.iter().filter(|seen| matches!(seen.1, Value::Entity(_))))?.1.clone(),
        Type::Option(inner) if dice.below(2) == 0 => invent(name, inner, seen, dice)?,
        Type::Struct(fields) => invent_struct(fields, seen, dice),
        _ => return None,
    })
}
