//! Players who play together.
//!
//! A party is an id. Each zone knows the members that are in it, so a player who carries the id to another zone
//! and joins it there is with the same party.

use std::collections::BTreeMap;

use worldcast::systems::Claim;
use worldcast::{ClientId, Component, Entity, Error, Relevancy, Result, SchemaBuilder, Server};

use crate::settings::{invalid, require};

/// Members of one party in one zone.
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

/// A party, on an entity that only its members are sent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Party {
    /// Its id.
    pub id: String,
    /// The names of its members in this zone, in the order that they joined.
    pub members: Vec<String>,
}

/// The parties of one zone.
#[derive(Debug, Default)]
pub struct Parties {
    rosters: BTreeMap<String, (Entity, Vec<ClientId>)>,
    ids: BTreeMap<ClientId, String>,
    names: BTreeMap<ClientId, String>,
    /// How many have ended so far.
    pub(crate) ended: u64,
}

impl Parties {
    /// Starts with none.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes a player out of its party and into this one, which begins if it has no members. It is listed under
    /// its client's [name](Server::rename).
    pub fn join(&mut self, server: &mut Server, client: ClientId, party: &str) -> Result<()> {
        let fits = (1..=MAX_ID_BYTES).contains(&party.len());
        require(fits, "a party's id", format_args!("must have from 1 to {MAX_ID_BYTES} bytes")).map_err(invalid)?;
        let name = server.hello(client).ok_or(Error::NoClient(client))?.name().to_owned();
        if self.of(client) == Some(party) {
            return Ok(());
        } else if self.members(party).len() == MAX_MEMBERS {
            return Err(Error::Limit("members of a party", MAX_MEMBERS));
        }
        if !self.rosters.contains_key(party) {
            let entity = server.spawn(Party::default())?;
            server.set_relevancy(entity, Relevancy::group(&group(party)))?;
            server.claim(entity, &ROSTER)?;
            self.rosters.insert(party.into(), (entity, Vec::new()));
        }
        self.leave(server, client);
        self.ids.insert(client, party.into());
        self.names.insert(client, name);
        self.edit(server, party, |members| members.push(client));
        server.join_group(client, &group(party))
    }

    /// Takes a player out of its party, and returns whether it had one.
    pub fn leave(&mut self, server: &mut Server, client: ClientId) -> bool {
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
        } else {
            let names = members.iter().filter_map(|member| self.names.get(member).cloned()).collect();
            _ = server.as_system(|server| server.set(*entity, Party { id: party.into(), members: names }));
        }
    }

    /// Runs before each of the server's ticks, and drops members who have left the zone.
    pub fn update(&mut self, server: &mut Server) {
        let gone: Vec<_> = self.ids.keys().copied().filter(|&client| server.hello(client).is_none()).collect();
        gone.into_iter().for_each(|client| _ = self.leave(server, client));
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
