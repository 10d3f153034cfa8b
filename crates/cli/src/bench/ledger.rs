//! Whether the calls of the `calls` workload ran once and in order, both ways.
//!
//! A synced client is owed each call that is made on an entity within its radius. Calls on those in its margin
//! may run too. Each decoding client makes one call a tick on the avatar that it owns.

use std::collections::{BTreeSet, HashMap};

use worldcast::{Call, Client, ClientId, Entity, Incoming};

use super::values::{Verdict, same};
use super::verify::View;
use crate::stage::calls::{Hit, Input};
use crate::stage::{Extras, Population};

/// One client's calls.
#[derive(Default)]
pub struct Ledger {
    /// The entity and step of each call that has yet to run.
    owed: BTreeSet<(Entity, u32)>,
    /// The step of the last call that ran on each entity.
    latest: HashMap<Entity, u32>,
    inputs_made: u32,
    inputs_run: u32,
}

impl Ledger {
    /// Notes the calls of the step that has just been sent, and makes the client's own.
    pub fn open(&mut self, population: &Population, id: ClientId, client: &mut Client) -> Verdict {
        let (Extras::Calls(calls), true) = (population.extras(), client.is_synced()) else { return Ok(()) };
        let (view, entities, bodies) =
            (View::of(population, id), population.entities(), population.simulation().bodies());
        for &(id, hit) in calls.made() {
            let (entity, body) = (entities[id as usize], bodies[id as usize]);
            if view.must_hold([body.x, body.y]) {
                self.owed.insert((entity, hit.step));
            }
        }
        if let Some(avatar) = population.owned(id) {
            let input = Input { serial: self.inputs_made }.on(entities[avatar as usize]);
            client.call(input).map_err(|error| format!("it cannot make a call: {error}"))?;
            self.inputs_made += 1;
        }
        Ok(())
    }

    /// Notes a call that ran on the client, on the body with this id.
    pub fn ran_on_client(&mut self, call: &Incoming, id: Option<u32>) -> Verdict {
        let (Some(hit), Some(entity), Some(id)) = (call.get::<Hit>(), call.entity(), id) else {
            return Err(format!("it ran {call:?}, which nobody made"));
        };
        same(hit, Hit::of(id, hit.step))?;
        self.owed.remove(&(entity, hit.step));
        match self.latest.insert(entity, hit.step) {
            Some(last) if last >= hit.step => {
                Err(format!("on {entity}, step {}'s call ran after step {last}'s", hit.step))
            }
            _ => Ok(()),
        }
    }

    pub fn ran_on_server(&mut self, call: &Incoming) -> Verdict {
        let (ran, next) = (call.get(), Input { serial: self.inputs_run });
        self.inputs_run += 1;
        if ran == Some(next) { Ok(()) } else { Err(format!("the server ran its {ran:?} in place of {next:?}")) }
    }

    pub fn settled(&self) -> Verdict {
        match self.owed.first() {
            Some((entity, step)) => Err(format!("step {step}'s call on {entity} never ran")),
            None if self.inputs_run == self.inputs_made => Ok(()),
            None => Err(format!("the server ran {} of its {} calls", self.inputs_run, self.inputs_made)),
        }
    }
}
