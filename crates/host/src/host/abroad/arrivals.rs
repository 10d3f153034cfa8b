//! How a client finds its place among many hosts: at its login, after a journey, and after its host has failed.

use serde_json::Value;
use worldcast::{Cause, Connection, Disconnect, Hello};

use crate::cluster::{Passport, Request, Session, Verdict};
use crate::limits::RESERVATION;
use crate::{Address, Error, Host};

/// A connection that waits for the cluster's verdict.
pub(super) struct Entering {
    connection: Connection,
    hello: Hello,
}

impl Host {
    /// Takes the hello of a session that no zone here has.
    pub(in crate::host) fn look_up(&mut self, connection: Connection, hello: Hello) {
        let (session, abroad) = (Session::of(&hello), self.abroad());
        let earlier = match (abroad.entering.get_mut(&session), abroad.leaving.get_mut(&session)) {
            (Some(entering), _) => Some(std::mem::replace(&mut entering.connection, connection)),
            (_, Some(leaving)) => leaving.connection.replace(connection),
            _ => return self.ask_for_verdict(session, Entering { connection, hello }),
        };
        if let Some(earlier) = earlier.filter(|earlier| *earlier != connection) {
            self.connections.close(earlier, Disconnect::new(Cause::Lost, "the client has another connection"));
        }
    }

    fn ask_for_verdict(&mut self, session: Session, entering: Entering) {
        let login = match (!entering.hello.is_resume()).then(|| self.admit(&entering.hello)).transpose() {
            Ok(login) => login,
            Err(reason) => return self.refuse(entering.connection, reason),
        };
        let login = login.map(|(name, zone, settings)| Passport::new(name, zone, settings));
        let seat = self.zones().find(|zone| zone.expected.contains_key(&session)).map(|zone| zone.address().clone());
        self.abroad().entering.insert(session, entering);
        self.ask(Request::Enter { session, login, seat });
    }

    pub(super) fn follow(&mut self, session: Session, verdict: Verdict) {
        let Some(Entering { connection, hello }) = self.abroad().entering.remove(&session) else {
            return self.wave_off(session, verdict);
        };
        match verdict {
            // A claim of the save, for a client that has given up, would only fence off its next host.
            _ if !self.connections.is_open(connection) => {}
            Verdict::Admit(passport) => {
                // It may have got in meanwhile, on a connection that it had given up.
                self.cast_off(session);
                self.load_save(connection, hello, passport);
            }
            Verdict::Close(reason) if reason.cause() == Cause::Moved => self.connections.close(connection, reason),
            Verdict::Close(reason) => self.refuse(connection, reason),
        }
    }

    /// Opens a zone unless it is running, and keeps seats in it for a whole party or for none.
    pub(super) fn reserve(&mut self, zone: &Address, settings: Value, party: &[Session]) -> Result<(), Error> {
        if self.abroad().draining || self.ended.is_some() {
            return Err(Error::NoZone(zone.clone()));
        } else if let Some(at) = self.permanent.iter().position(|permanent| permanent.address == *zone) {
            self.restart(at);
        }
        let id = self.find_or_open(zone, settings)?;
        let until = self.now + RESERVATION;
        let context = &mut self.running(id).context;
        if party.iter().filter(|session| !context.expected.contains_key(session)).count() > context.room() {
            return Err(Error::Full(zone.clone()));
        }
        context.expected.extend(party.iter().map(|&session| (session, until)));
        Ok(())
    }

    /// A host that was paused or cut off still has the sessions of players who have long been elsewhere.
    /// Only the client says so, and it must not roll its state back by lying. So the player leaves with all that it
    /// has now, and the directory decides whether that counts.
    pub(in crate::host) fn send_off_if_strayed(&mut self, hello: &Hello) {
        let Some(id) = self.abroad.as_ref().and_then(|_| self.zone_of(hello)) else { return };
        let context = &self.zones[&id].context;
        if let Some(client) = context.server.client_of(hello).filter(|_| context.server.may_have_strayed(hello)) {
            let (address, settings) = (context.address().clone(), context.settings().clone());
            self.catch_up(id, client);
            self.send_off((id, client), &address, &settings, None);
        }
    }
}
