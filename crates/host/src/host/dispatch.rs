//! Gives a zone's code its events and messages. What a tick has no time for waits, and nothing is dropped.

use worldcast::{ClientId, ServerEvent};

use super::{Host, ZoneId};
use crate::HostEvent;

impl Host {
    /// Gives a zone its server's events, as far as it has time.
    pub(super) fn dispatch(&mut self, id: ZoneId) {
        self.dispatch_until(id, None);
    }

    /// Gives a zone its server's events, as far as it has time, and up to where `newcomer` connected.
    pub(super) fn dispatch_until(&mut self, id: ZoneId, newcomer: Option<ClientId>) {
        let other_work = self.work;
        while self.zones[&id].has_time()
            && let Some(event) = self.running(id).context.server.poll_event()
        {
            if matches!(event, ServerEvent::Connected(client) if newcomer == Some(client)) {
                break;
            }
            self.deliver_event(id, event);
        }
        self.work = other_work;
    }

    /// Gives a zone a tick's worth of its events. While too many wait, its server refuses clients' calls.
    pub(super) fn dispatch_for_tick(&mut self, id: ZoneId) {
        let zone = self.running(id);
        zone.renew_allowance();
        let waited = zone.context.server.event_count();
        self.dispatch(id);
        let zone = self.running(id);
        let (work, waiting) = (zone.code.work_done() - zone.pace.work_before, zone.context.server.event_count());
        let is_overloaded = zone.pace.is_overloaded(work, waited.saturating_sub(waiting), waiting);
        zone.context.server.refuse_calls(is_overloaded);
    }

    /// Gives a zone all its server's events, however long that takes.
    pub(super) fn dispatch_all(&mut self, id: ZoneId) {
        while let Some(event) = self.running(id).context.server.poll_event() {
            self.deliver_event(id, event);
        }
    }

    /// Gives a zone all the events of one client, ahead of those of the others.
    pub(super) fn dispatch_from(&mut self, id: ZoneId, client: ClientId) {
        while let Some(event) = self.running(id).context.server.poll_event_of(client) {
            self.deliver_event(id, event);
        }
    }

    /// Gives a zone the events that it has time for, and in any case those of a client who is about to leave.
    pub(super) fn catch_up(&mut self, id: ZoneId, client: ClientId) {
        self.dispatch(id);
        self.dispatch_from(id, client);
    }

    fn deliver_event(&mut self, id: ZoneId, event: ServerEvent) {
        let player = |client| self.zones[&id].context.player(client).map(|player| player.id);
        let news = match event {
            ServerEvent::Connected(_) => return,
            ServerEvent::Loaded(client) => return self.note_loaded(id, client),
            ServerEvent::Disconnected(client, reason) => return self.evict(id, client, &reason),
            ServerEvent::Call(client, _) | ServerEvent::Interrupted(client) | ServerEvent::Resumed(client)
                if player(client).is_none() =>
            {
                return;
            }
            ServerEvent::Interrupted(client) => player(client).map(|player| HostEvent::Interrupted { player }),
            ServerEvent::Resumed(client) => player(client).map(|player| HostEvent::Resumed { player }),
            _ => None,
        };
        news.into_iter().for_each(|news| self.notify(news));
        self.run(id, |code, context| code.event(context, event));
    }

    pub(super) fn note_loaded(&mut self, id: ZoneId, client: ClientId) {
        if let Some(player) = self.running(id).context.players.get_mut(&client) {
            player.loaded = true;
            self.run(id, |code, context| code.loaded(context, client));
        }
    }

    /// Gives a zone the oldest of its messages, and returns whether it had one.
    pub(super) fn deliver_message(&mut self, id: ZoneId) -> bool {
        let Some((from, message)) = self.running(id).inbox.pop() else { return false };
        let zone = &self.zones[&id];
        match zone.failure {
            None => self.run(id, |code, context| code.message(context, &from, message)),
            Some(_) => self.bounce(&from, &zone.context.address().clone(), message),
        }
        true
    }
}
