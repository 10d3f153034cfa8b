//! How a connection becomes a player, and how a player leaves the host.

use std::task::Poll;

use serde_json::Value;
use worldcast::{Cause, ClientId, Connection, Disconnect, Hello};

use super::{Host, ZoneId};
use crate::error::guard;
use crate::limits::weigh;
use crate::{Address, Admission, Error, HostEvent, Player, PlayerId};

fn kicked(reason: &str) -> Disconnect {
    Disconnect::new(Cause::Kicked, reason)
}

impl Host {
    /// `datagram` is the one that `hello` was read from.
    pub(super) fn log_in(&mut self, line: Connection, hello: &Hello, datagram: &[u8]) {
        let (name, to, settings) = match self.admit(hello) {
            Ok(admitted) => admitted,
            Err(reason) => return self.refuse(line, reason),
        };
        self.replace(&name);
        let state = match self.load(&name) {
            Ok(Poll::Ready(state)) => state,
            // The client repeats its hello until it is answered.
            Ok(Poll::Pending) => return,
            Err(fault) => {
                // Only the operator is told the cause, which may name files.
                self.lines.close(line, kicked("the server cannot load this player"));
                return self.notify(HostEvent::Refused(kicked(&format!("cannot load {name}: {fault}"))));
            }
        };
        self.logins += 1;
        let (id, guest) = (PlayerId(self.logins), name.is_empty());
        let name = if guest { format!("Guest {}", id.0) } else { name };
        let mut player = Player { id, name, guest, state, origin: None, loaded: false, connection: None };
        let zone = self.find_or_open(&to, settings).map_err(|_| kicked(&format!("zone `{to}` is not available")));
        let zone = zone.map_err(|reason| self.refuse(line, reason)).ok();
        let Some((zone, (client, inner))) = zone.and_then(|zone| Some((zone, self.introduce(zone, line, datagram)?)))
        else {
            return self.unload(&player);
        };
        player.connection = Some(inner);
        self.names.extend((!guest).then(|| (player.name.clone(), id)));
        self.notify(HostEvent::Joined(id, player.name.clone(), self.zones[&zone].context.address().clone()));
        self.seat(zone, client, player);
    }

    /// Decides a login's name and zone, and turns away what can be seen to fail before it replaces another.
    fn admit(&mut self, hello: &Hello) -> Result<(String, Address, Value), Disconnect> {
        let admission = guard(|| Ok(self.world.admit(hello))).unwrap_or_else(|_| Err("the server failed".into()));
        let Admission { name, zone } = admission.map_err(|fault| kicked(&fault.to_string()))?;
        let asked = hello.zone();
        let mut permanent = self.permanent.iter().map(|zone| &zone.address);
        let landing = permanent.find(|zone| asked.is_empty() || zone.name() == asked);
        let Some((to, settings)) = zone.or(landing.map(|address| (address.clone(), Value::Null))) else {
            let names: Vec<_> = self.permanent.iter().map(|zone| zone.address.name()).collect();
            return Err(kicked(&format!("there is no zone `{asked}` to join: choose from {}", names.join(", "))));
        };
        let earlier = self.names.get(&name).map(|player| self.players[player].0);
        match self.addresses.get(&to) {
            Some(&id) if earlier != Some(id) && self.zones[&id].context.server.vacancies() == 0 => {
                Err(Disconnect::new(Cause::Full, &Error::Full(to).to_string()))
            }
            _ => Ok((name, to, settings)),
        }
    }

    /// Ends the login that has this name, if there is one.
    fn replace(&mut self, name: &str) {
        if let Some((id, client)) = self.names.get(name).map(|player| self.players[player]) {
            self.dispatch(id);
            self.evict(id, client, &Disconnect::new(Cause::Replaced, "this player has logged in somewhere else"));
            self.recover();
        }
    }

    fn load(&mut self, name: &str) -> Result<Poll<Value>, String> {
        if name.is_empty() {
            return Ok(Poll::Ready(Value::Null));
        }
        guard(|| {
            let state = self.world.login(name)?;
            if let Poll::Ready(state) = &state {
                weigh(state)?;
            }
            Ok(state)
        })
    }

    fn unload(&mut self, player: &Player) {
        if !player.guest {
            // The panic's own message has told the operator, and the player is gone either way.
            _ = guard(|| {
                self.world.logout(player);
                Ok(())
            });
        }
    }

    /// Sends a player away, unless it has already gone.
    pub(super) fn evict(&mut self, id: ZoneId, client: ClientId, reason: &Disconnect) {
        if let Some(departure) = self.unseat(id, client, reason) {
            self.log_out(departure.player, departure.line, reason);
        }
    }

    /// Forgets a player who is in no zone, and closes its connection.
    pub(super) fn log_out(&mut self, player: Player, line: Option<Connection>, reason: &Disconnect) {
        line.into_iter().for_each(|line| self.lines.close(line, reason.clone()));
        self.players.remove(&player.id);
        if !player.guest {
            self.names.remove(&player.name);
        }
        self.unload(&player);
        self.notify(HostEvent::Left(player.id, reason.clone()));
    }
}
