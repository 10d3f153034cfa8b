//! Players who play together.
//!
//! A party is an id. Each zone knows the members that are in it. [With saves](Parties::with_saves), a player stays in its party
//! from zone to zone and from login to login, and each zone knows the members elsewhere too.

mod rosters;

use std::collections::BTreeMap;

use worldcast::systems::Claim;
use worldcast::{ClientId, Component, Data, Entity, Error, Relevancy, Result, SchemaBuilder, Server};

use self::rosters::Rosters;
use crate::saves::{Save, Saves};
use crate::settings::{Checked, invalid, require};

/// Members of one party in one zone, and those that are [listed](Party::everyone) in all.
pub const MAX_MEMBERS: usize = 64;
/// Bytes in a party's id.
pub const MAX_ID_BYTES: usize = 64;

static ROSTER: Claim =
    Claim { life: true, ..Claim::on(&[Party::NAME], "it shows who is in a party: use `party.join` and `party.leave`") };

/// Declares [`Party`].
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    schema.component::<Party>()
}

/// The group that a party's members are in, for [`Relevancy::group`] and [`To::Group`](worldcast::To::Group).
pub fn group(party: &str) -> String {
    format!("party:{party}")
}

pub(crate) fn check_id(party: &str) -> Checked {
    let fits = (1..=MAX_ID_BYTES).contains(&party.len()) && !party.contains('\0');
    require(fits, "a party's id", format_args!("must have from 1 to {MAX_ID_BYTES} bytes, and no NUL"))
}

/// A party, on an entity that only its members are sent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Party {
    /// Its id.
    pub id: String,
    /// The names of its members in this zone, in the order that they joined.
    pub members: Vec<String>,
    /// Its members in every zone and those who are offline, in the order that they joined.
    pub everyone: Vec<Member>,
}

/// One member of a party, wherever it is.
#[derive(Debug, Clone, PartialEq, Eq, Data, serde::Serialize)]
#[non_exhaustive]
pub struct Member {
    /// Its name.
    pub name: String,
    /// The name of the zone that it is in, unless it is offline.
    pub zone: Option<String>,
}

fn unsaved(error: crate::saves::Error) -> Error {
    Error::Invalid(error.to_string())
}

/// The parties of one zone.
#[derive(Debug, Default)]
pub struct Parties {
    rosters: BTreeMap<String, (Entity, Vec<ClientId>)>,
    ids: BTreeMap<ClientId, String>,
    names: BTreeMap<ClientId, String>,
    /// How many have ended so far.
    pub(crate) ended: u64,
    shared: Option<Rosters>,
}

impl Parties {
    /// Starts with none.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts the parties of the zone with this name, as a part of those of the whole world. Tell it of each player, with
    /// [`enter`](Self::enter) and [`exit`](Self::exit).
    pub fn with_saves(saves: Saves, zone: &str) -> Self {
        Self { shared: Some(Rosters::new(saves, zone)), ..Self::default() }
    }

    /// Takes in a player who has joined the zone, with the party that its save has.
    pub fn enter(&mut self, server: &mut Server, client: ClientId, save: Save) -> Result<()> {
        let party = self.shared.as_mut().map(|shared| shared.enter(client, save)).transpose().map_err(unsaved)?;
        party.flatten().map_or(Ok(()), |party| self.join(server, client, &party))
    }

    /// Learns that a player is leaving the zone. It stays in its party.
    pub fn exit(&mut self, server: &mut Server, client: ClientId, has_logged_out: bool) {
        let party = self.ids.get(&client).map(String::as_str);
        self.shared.iter_mut().for_each(|shared| shared.exit(client, party, has_logged_out));
        self.drop_member(server, client);
    }

    /// Takes a player out of its party and into this one, which begins if it has no members. It is listed under
    /// its client's [name](Server::rename).
    pub fn join(&mut self, server: &mut Server, client: ClientId, party: &str) -> Result<()> {
        check_id(party).map_err(invalid)?;
        let name = server.hello(client).ok_or(Error::NoClient(client))?.name().to_owned();
        if self.of(client) == Some(party) {
            return Ok(());
        } else if self.members(party).len() == MAX_MEMBERS {
            return Err(Error::Limit("members of a party", MAX_MEMBERS));
        }
        self.shared.as_mut().map(|shared| shared.set_party(client, Some(party))).transpose().map_err(unsaved)?;
        if !self.rosters.contains_key(party) {
            self.shared.iter_mut().for_each(|shared| shared.follow(party));
            let entity = server.spawn(Party::default())?;
            server.set_relevancy(entity, Relevancy::group(&group(party)))?;
            server.claim(entity, &ROSTER)?;
            self.rosters.insert(party.into(), (entity, Vec::new()));
        }
        self.drop_member(server, client);
        self.ids.insert(client, party.into());
        self.names.insert(client, name);
        self.edit(server, party, |members| members.push(client));
        server.join_group(client, &group(party))
    }

    /// Takes a player out of its party, and returns whether it had one.
    pub fn leave(&mut self, server: &mut Server, client: ClientId) -> bool {
        // A player whose save has ended is about to be disconnected.
        _ = self.shared.as_mut().map(|shared| shared.set_party(client, None));
        self.drop_member(server, client)
    }

    /// Takes a member out of a party by its name, wherever it is. One who is not in this zone is out a moment later.
    pub fn remove(&mut self, server: &mut Server, party: &str, name: &str) -> Result<()> {
        check_id(party).map_err(invalid)?;
        match self.members(party).iter().find(|member| self.names.get(member).is_some_and(|other| other == name)) {
            Some(&client) => _ = self.leave(server, client),
            None => self.shared.iter_mut().for_each(|shared| shared.remove(party, name)),
        }
        Ok(())
    }

    fn drop_member(&mut self, server: &mut Server, client: ClientId) -> bool {
        let Some(party) = self.ids.remove(&client) else { return false };
        self.names.remove(&client);
        // It fails only for a player who has gone, and so is in no group.
        _ = server.leave_group(client, &group(&party));
        self.edit(server, &party, |members| members.retain(|&member| member != client));
        true
    }

    fn edit(&mut self, server: &mut Server, party: &str, change: impl FnOnce(&mut Vec<ClientId>)) {
        let Some((entity, members)) = self.rosters.get_mut(party) else { return };
        change(members);
        if members.is_empty() {
            _ = server.as_system(|server| server.despawn(*entity));
            self.rosters.remove(party);
            self.ended += 1;
            self.shared.iter_mut().for_each(|shared| shared.unfollow(party));
        } else {
            let (entity, members) =
                (*entity, members.iter().filter_map(|member| self.names.get(member).cloned()).collect());
            let shown = Party { id: party.into(), members, everyone: self.everyone(party) };
            _ = server.as_system(|server| server.set(entity, shown));
        }
    }

    /// Runs before each of the server's ticks, follows the members elsewhere, and drops those who have left the zone.
    pub fn update(&mut self, server: &mut Server) {
        let gone: Vec<_> = self.ids.keys().copied().filter(|&client| server.hello(client).is_none()).collect();
        gone.into_iter().for_each(|client| self.exit(server, client, true));
        self.follow_store(server, false);
    }

    /// Whether the store has yet to be told something, so that a [close](Self::close) would wait for it.
    pub fn is_busy(&self) -> bool {
        self.shared.as_ref().is_some_and(Rosters::is_busy)
    }

    /// Takes the error of a party's record that cannot be read. That party is shown as far as this zone knows it.
    pub fn take_failure(&mut self) -> Option<crate::saves::Error> {
        self.shared.as_mut()?.failure.take()
    }

    /// Waits until the store has what this zone knows, unless it is failing. Call it as the zone closes.
    pub fn close(&mut self, server: &mut Server) {
        self.follow_store(server, true);
    }

    fn follow_store(&mut self, server: &mut Server, waits: bool) {
        let members = |party: &str| self.rosters.get(party).map_or(&[][..], |roster| &roster.1);
        let Some(news) = self.shared.as_mut().map(|shared| shared.update(members, waits)) else { return };
        news.removed.into_iter().for_each(|client| _ = self.leave(server, client));
        news.changed.iter().for_each(|party| self.edit(server, party, |_| {}));
    }

    /// A party's members in every zone, and those who are offline. It is empty unless one of them is in this zone.
    pub fn everyone(&self, party: &str) -> Vec<Member> {
        let (listed, zone) = self.shared.as_ref().map_or((&[][..], ""), |shared| (shared.listed(party), shared.zone()));
        let mut all = listed.to_vec();
        for name in self.members(party).iter().filter_map(|member| self.names.get(member)) {
            let here = Member { name: name.clone(), zone: Some(zone.into()) };
            match all.iter_mut().find(|member| member.name == *name) {
                Some(member) => *member = here,
                None => all.push(here),
            }
        }
        all
    }

    /// The id of a player's party.
    pub fn of(&self, client: ClientId) -> Option<&str> {
        self.ids.get(&client).map(String::as_str)
    }

    /// A party's members in this zone, in the order that they joined.
    pub fn members(&self, party: &str) -> &[ClientId] {
        self.rosters.get(party).map_or(&[], |roster| &roster.1)
    }
}
