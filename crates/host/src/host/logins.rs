//! How a connection becomes a player, and how a player leaves the host.

use serde_json::Value;
use worldcast::{Cause, ClientId, Connection, Disconnect, Hello};
use worldcast_systems::saves::{self, Save, Status};

use super::{Host, ZoneId};
use crate::error::guard;
use crate::{Address, Admission, Error, HostEvent, Player, PlayerId};

fn kicked(reason: &str) -> Disconnect {
    Disconnect::new(Cause::Kicked, reason)
}

/// Why a save has ended, for its player. The error itself may name the server's files.
fn unsaved(error: &saves::Error) -> Disconnect {
    match error {
        saves::Error::Replaced(_) => replaced(),
        _ => kicked("the server cannot use this player's save"),
    }
}

fn replaced() -> Disconnect {
    Disconnect::new(Cause::Replaced, "this player has logged in somewhere else")
}

/// A client that has been admitted.
pub(super) struct Login {
    hello: Hello,
    /// What the hello was read from.
    datagram: Vec<u8>,
    name: String,
    to: Address,
    settings: Value,
    save: Save,
}

impl Host {
    pub(super) fn begin_login(&mut self, line: Connection, hello: Hello, datagram: &[u8]) {
        let (name, to, settings) = match self.admit(&hello) {
            Ok(admitted) => admitted,
            Err(reason) => return self.refuse(line, reason),
        };
        // The earlier login leaves first, so that what its zone writes on leaving is in the save that loads.
        self.replace(&name);
        let saves = self.saves.as_ref().filter(|_| !name.is_empty());
        let save = saves.map_or_else(|| Save::guest(&name), |saves| saves.login(&name));
        self.finish_login(line, Login { hello, datagram: datagram.into(), name, to, settings, save });
    }

    /// Lets in those whose saves have loaded.
    pub(crate) fn finish_logins(&mut self) {
        for (line, login) in std::mem::take(&mut self.waiting) {
            if self.lines.route(line).is_some() {
                self.finish_login(line, login);
                self.recover();
            }
        }
    }

    fn finish_login(&mut self, line: Connection, login: Login) {
        match login.save.status() {
            Status::Ready if self.zone_of(&login.hello).is_some() => {
                self.refuse(line, kicked("this client has already logged in on another connection"));
            }
            Status::Ready => self.enter(line, login),
            Status::Ended(error) => {
                self.lines.close(line, unsaved(&error));
                self.notify(HostEvent::Refused(kicked(&error.to_string())));
            }
            _ => _ = self.waiting.insert(line, login),
        }
    }

    fn enter(&mut self, line: Connection, Login { datagram, name, to, settings, save, .. }: Login) {
        let Ok(zone) = self.find_or_open(&to, settings) else {
            return self.refuse(line, kicked(&format!("zone `{to}` is not available")));
        };
        let Some((client, inner)) = self.introduce(zone, line, &datagram) else { return };
        self.logins += 1;
        let (id, guest) = (PlayerId(self.logins), name.is_empty());
        self.names.extend((!guest).then(|| (name.clone(), id)));
        let name = if guest { format!("Guest {}", id.0) } else { name };
        self.notify(HostEvent::Joined(id, name.clone(), self.zones[&zone].context.address().clone()));
        let (state, connection) = (Value::Null, Some(inner));
        self.seat(zone, client, Player { id, name, guest, state, save, origin: None, loaded: false, connection });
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
            self.evict(id, client, &replaced());
            self.recover();
        }
    }

    /// Sends away a zone's players whose saves take no more writes.
    pub(super) fn evict_unsaved(&mut self, id: ZoneId) {
        let ended = self.zones[&id].context.players().filter_map(|(client, player)| match player.save.status() {
            Status::Ended(error) => Some((client, unsaved(&error))),
            _ => None,
        });
        ended.collect::<Vec<_>>().iter().for_each(|(client, reason)| self.evict(id, *client, reason));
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
        self.notify(HostEvent::Left(player.id, reason.clone()));
    }
}
