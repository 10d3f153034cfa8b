//! Records a whole zone, through a client inside the server that is sent everything.

use std::time::Duration;

use crate::error::require;
use crate::server::Server;
use crate::{Client, ClientId, Connection, Error, Result, Schema, ServerEvent};

pub(crate) struct Recorder {
    client: Client,
    connection: Connection,
    id: ClientId,
}

/// Recording. [`Playback`](crate::Playback) plays the result.
impl Server {
    /// Records the zone from the next tick on: every entity, hidden or not, with every field that any client could be
    /// sent, and the calls that go to all.
    ///
    /// It costs as much as a client that sees everything, and takes a client's place, but the game is not told of one.
    pub fn record(&mut self) -> Result<()> {
        require(self.recorder.is_none(), || {
            "the zone is being recorded already: call `finish_recording` first".into()
        })?;
        if self.vacancies() == 0 {
            return Err(Error::Limit("clients to add a recording", self.world.config.max_clients));
        }
        let (mut client, now) = (Client::new(Schema::default()), Duration::from_micros(self.world.now));
        client.record()?;
        let connection = self.accept_local(now);
        self.exchange(now, connection, &mut client);
        let id = self.client_on(connection).expect("there was room");
        let entities: Vec<_> = self.entities().collect();
        let session = self.session_mut(id)?;
        session.set_budget(usize::MAX);
        session.view_mut().see_all();
        entities.into_iter().for_each(|entity| session.view_mut().recheck(entity.index));
        self.world.is_recorded = true;
        self.recorder = Some(Box::new(Recorder { client, connection, id }));
        Ok(())
    }

    /// Whether the zone is being recorded.
    pub fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }

    /// The bytes that were recorded since the last call, to append to the file. They are kept until they are taken.
    pub fn take_recording(&mut self) -> Vec<u8> {
        self.recorder.as_mut().map(|recorder| recorder.client.take_recording()).unwrap_or_default()
    }

    /// Stops recording, and returns the last bytes, which mark the file as complete.
    pub fn finish_recording(&mut self) -> Vec<u8> {
        self.feed_recorder();
        let Some(mut recorder) = self.recorder.take() else { return Vec::new() };
        self.world.is_recorded = false;
        let bytes = recorder.client.finish_recording();
        recorder.client.disconnect("the recording is finished");
        self.exchange(Duration::from_micros(self.world.now), recorder.connection, &mut recorder.client);
        self.events.retain(|event| !recorder.is_subject_of(event));
        bytes
    }

    /// Offers the recorder what has just spawned, since no rule will.
    pub(in crate::server) fn show_recorder_spawns(&mut self) {
        let id = self.recorder.as_ref().map(|recorder| recorder.id);
        if let Some(session) = id.and_then(|id| self.sessions.get_mut(id)) {
            let spawned = self.world.store.committed().filter(|committed| committed.was.is_none());
            spawned.for_each(|committed| session.view_mut().recheck(committed.index));
        }
    }

    /// Has the recorder read the tick's packets, and acknowledge them.
    pub(in crate::server) fn feed_recorder(&mut self) {
        let Some(mut recorder) = self.recorder.take() else { return };
        for _ in 0..2 {
            self.exchange(Duration::from_micros(self.world.now), recorder.connection, &mut recorder.client);
            while recorder.client.poll_event().is_some() {}
        }
        self.recorder = Some(recorder);
    }
}

impl Recorder {
    pub fn is_subject_of(&self, event: &ServerEvent) -> bool {
        use ServerEvent::*;
        let (Connected(id)
        | Loaded(id)
        | Interrupted(id)
        | Resumed(id)
        | Disconnected(id, _)
        | Call(id, _)
        | Outcome(id, ..)) = event;
        *id == self.id
    }
}
