//! Keeps the picture whole when an entity passes between interpolation and prediction.
//!
//! The one is behind the server and the other ahead of it, so the entity is in two places. What is shown starts from
//! the old place and closes on the new one evenly.

use super::Motion;
use super::body::Body;
use crate::client::Client;
use crate::client::state::{Corrected, Marks, Sample};
use crate::ids::Micros;
use crate::{Entity, FieldId};

/// No fade takes longer.
pub(super) const MAX_FADE: Micros = 1_000_000;

/// The even fading of a difference from the picture.
#[derive(Clone, Copy, Default)]
pub(super) struct Fade {
    start: Micros,
    length: Micros,
}

impl Fade {
    /// The share that is left at `now`.
    pub fn left(self, now: Micros) -> f64 {
        let age = now.saturating_sub(self.start);
        if age < self.length { 1.0 - age as f64 / self.length as f64 } else { 0.0 }
    }
}

pub(super) struct Handover {
    fields: Vec<Corrected>,
    /// The entity's count of teleports. Another one ends it.
    teleports: Option<u32>,
    pub fade: Fade,
}

/// The marks of a sample, or of the `body` that it is of, since a body's state has only what is predicted.
fn marks_of(body: Option<&Body>, sample: &Sample) -> Marks {
    body.map_or_else(|| sample.state.marks(), |body| body.marks)
}

impl Motion {
    /// A fade from the frame at `start`. It takes twice the time that prediction is ahead of interpolation, so that a
    /// steady mover keeps at least half its speed.
    pub(super) fn fade(&self, start: Micros) -> Fade {
        let Self { clock, inputs, prediction, .. } = self;
        let behind =
            clock.shown_time().filter(|_| self.timeline.is_some()).map_or(0.0, |time| -time.since(clock.newest));
        let gap = ((inputs.given - inputs.confirmed()) as f64 + behind) / clock.rate * 1e6;
        let length = (gap as Micros).max(prediction.smoothing).saturating_mul(2).min(MAX_FADE);
        Fade { start, length: if prediction.smoothing > 0 { length } else { 0 } }
    }

    /// Adds what is left of the entity's handover to a sample of it, which is of its `body` if that is given.
    #[inline(always)]
    pub(super) fn add_handover<'a>(&'a self, entity: Entity, body: Option<&Body>, sample: &mut Sample<'a>) {
        if !self.handovers.is_empty()
            && let Some((handover, frame)) = self.handovers.get(&entity).zip(self.clock.frame)
            && handover.teleports == marks_of(body, sample).0
        {
            sample.handover = (&handover.fields, handover.fade.left(frame));
        }
    }

    /// Compares the prediction with the server's state. It shows a teleport or a new parent at once, so the rest of
    /// that entity then does too.
    pub(super) fn reconcile(&mut self, client: &Client) {
        self.prediction.reconcile(client, &self.inputs);
        let is_ahead = |&(&entity, body): &(&Entity, &Body)| {
            self.unpredicted(entity, client).is_some_and(|sample| sample.state.marks() != body.marks)
                && client.copies.state(entity).is_some_and(|newest| newest.marks() == body.marks)
        };
        let ahead: Vec<_> = self.prediction.bodies.iter().filter(is_ahead).map(|(&entity, _)| entity).collect();
        if let Some(timeline) = &mut self.timeline {
            ahead.into_iter().for_each(|entity| timeline.show_at_once(entity, &client.copies, &self.clock));
        }
    }

    /// Starts a handover for each entity of which other components have come to be predicted.
    pub(super) fn hand_over(&mut self, client: &Client) {
        while let Some((entity, old)) = self.prediction.replaced.pop() {
            match self.handover(entity, &old, client) {
                Some(handover) => self.handovers.insert(entity, handover),
                None => self.handovers.remove(&entity),
            };
        }
    }

    /// The difference between the entity in the last frame, when it had the `old` body, and in that frame as it is now.
    fn handover<'a>(&'a self, entity: Entity, old: &'a Body, client: &'a Client) -> Option<Handover> {
        let (schema, new, frame) = (client.schema(), self.prediction.bodies.get(&entity), self.clock.frame?);
        let predicted = [Some(old), new].into_iter().flatten().flat_map(|body| &body.shape.layout.fields);
        let fading = self.handovers.get(&entity).into_iter().flat_map(|earlier| &earlier.fields);
        let mut ids: Vec<FieldId> = predicted.map(|field| field.id).chain(fading.map(|field| field.0)).collect();
        ids.sort_unstable();
        ids.dedup();

        let unpredicted = self.unpredicted(entity, client);
        let mut handover = Handover { fields: Vec::new(), teleports: None, fade: self.fade(frame) };
        for id in ids {
            let [old, new] = [Some(old), new].map(|body| body.filter(|body| body.shape.layout.field(id).is_some()));
            let sample = |body: Option<&'a Body>| body.map(|body| body.shown(self)).or(unpredicted);
            let Some((mut before, after)) = sample(old).zip(sample(new)) else { continue };
            self.add_handover(entity, old, &mut before);
            if marks_of(old, &before) == marks_of(new, &after)
                && let Some((shown, value)) = before.field(schema, id).zip(after.field(schema, id))
                && shown != value
            {
                handover.fields.push((id, value, shown));
                handover.teleports = marks_of(new, &after).0;
            }
        }
        Some(handover).filter(|handover| !handover.fields.is_empty())
    }

    /// The entity as the frame would show it if none of it were predicted.
    pub(super) fn unpredicted<'a>(&'a self, entity: Entity, client: &'a Client) -> Option<Sample<'a>> {
        let copies = &client.copies;
        match self.timeline.as_ref().zip(self.clock.shown_time()) {
            Some((timeline, time)) => {
                Some(timeline.shot(timeline.track(entity, copies)?, time, copies, &self.clock)?.sample)
            }
            None => Some(copies.state(entity)?.sample()),
        }
    }
}
