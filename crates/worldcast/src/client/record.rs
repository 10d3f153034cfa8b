//! Making a recording, and the client's part in playing one.

use std::collections::BTreeMap;
use std::time::Duration;

use super::motion::Motion;
use super::{Client, Status};
use crate::error::require;
use crate::recording::Writer;
use crate::{Change, ComponentId, Disconnect, Entity, Event, LeaveReason, Result, Value};

/// Every field that a client holds, by entity and component.
type Holdings = BTreeMap<Entity, Vec<(ComponentId, Vec<Option<Value>>)>>;

/// What the game had been told when a seek began.
pub(crate) struct Bookmark {
    /// The events that it had yet to poll of the state in `held`.
    events: Vec<Event>,
    held: Holdings,
    /// The stay, if the client was connected, and whether it was synced.
    stay: Option<u32>,
    synced: bool,
    motion: Option<Box<Motion>>,
}

/// Recording. [`Playback`](crate::Playback) plays the result.
impl Client {
    /// Records all that the client is told, through resumes and moves. It must start before the first packet.
    /// The recording has neither the client's token nor its secret for resuming.
    pub fn record(&mut self) -> Result<()> {
        require(self.stats.packets == 0, || {
            "a recording starts with the welcome: call `record` before connecting".into()
        })?;
        self.recording.get_or_insert_with(|| Box::new(Writer::new()));
        Ok(())
    }

    /// The bytes that were recorded since the last call, to append to the file. They are kept until they are taken.
    pub fn take_recording(&mut self) -> Vec<u8> {
        self.recording.as_mut().map(|writer| std::mem::take(&mut writer.bytes)).unwrap_or_default()
    }

    /// Stops recording, and returns the last bytes, which mark the file as complete.
    pub fn finish_recording(&mut self) -> Vec<u8> {
        let reason = if let Status::Disconnected(reason) = &self.status { Some(reason) } else { None };
        self.recording.take().map(|writer| writer.finish(self.now, reason)).unwrap_or_default()
    }
}

impl Client {
    /// Polls a client that sends nothing and is never timed out. Its packets acknowledge another client's.
    pub(crate) fn poll_recorded(&mut self) -> Option<Event> {
        (self.uplink.next, self.heard) = (u64::MAX, Some(self.now));
        self.poll_event()
    }

    pub(crate) fn end_recorded(&mut self, now: Duration, reason: Disconnect) {
        self.set_time(now);
        self.end(reason);
    }

    fn holdings(&self) -> Holdings {
        let fields =
            |entity, id: ComponentId| self.schema()[id].field_ids().map(|field| self.field(entity, field)).collect();
        let components = |entity: Entity| self.components(entity).iter().map(|&id| (id, fields(entity, id))).collect();
        self.entities().map(|entity| (entity, components(entity))).collect()
    }

    fn stay(&self) -> Option<u32> {
        self.terms.as_ref().map(|_| self.incoming.stay)
    }

    pub(crate) fn begin_seek(&mut self) -> Bookmark {
        self.restart_motion();
        let events = self.events.drain(..).filter(|event| matches!(event, Event::Enter(_) | Event::Leave(..)));
        let events = events.collect();
        Bookmark { events, held: self.holdings(), stay: self.stay(), synced: self.synced, motion: self.motion.take() }
    }

    /// Queues the events that lead from the bookmark to what the client holds now.
    pub(crate) fn finish_seek(&mut self, bookmark: Bookmark) {
        let Bookmark { mut events, held: mut before, stay, synced, motion } = bookmark;
        let (now, moved) = (self.holdings(), stay != self.stay());
        let gone = before.extract_if(.., |entity, _| moved || !now.contains_key(entity));
        events.extend(
            gone.map(|(entity, _)| {
                Event::Leave(entity, if moved { LeaveReason::Moved } else { LeaveReason::OutOfView })
            }),
        );
        if moved && self.terms.is_some() {
            events.push(if stay.is_some() { Event::Moved } else { Event::Connected });
        }
        for (&entity, components) in &now {
            events.extend((!before.contains_key(&entity)).then_some(Event::Enter(entity)));
            let had = before.get(&entity).map_or(&[][..], Vec::as_slice);
            let removed = had.iter().filter(|old| components.iter().all(|new| new.0 != old.0));
            events.extend(removed.map(|old| Event::Remove(entity, old.0)));
            for (component, values) in components {
                let old = had.iter().find(|old| old.0 == *component).map(|old| &old.1);
                let differs = |at: usize| old.and_then(|old| old[at].as_ref()) != values[at].as_ref();
                let fields = (0..values.len()).fold(0, |fields, at| fields | u64::from(differs(at)) << at);
                let change = Change { entity, component: *component, fields, initial: old.is_none() };
                events.extend((fields != 0 || change.initial).then_some(Event::Change(change)));
            }
        }
        events.extend((self.synced && (moved || !synced)).then_some(Event::Synced));
        (self.events, self.motion) = (events.into(), motion);
        self.observe_events();
        self.show_at_once();
    }
}
