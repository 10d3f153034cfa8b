//! `@worldcast/party`.

use worldcast::{Cause, ClientId, Disconnect, SchemaBuilder};
use worldcast_systems::party::{self, Parties};

use super::{Cx, Module, System};
use crate::data::Plain;
use crate::fault::Result;
use crate::zone::{Name, Player};

/// Where in its state a player carries its party's id from zone to zone. That serves in a host without saves too.
const CARRIED: &str = "worldcast.party";

#[derive(Default)]
pub(super) struct Party(pub Parties);

impl Party {
    fn enlist(&mut self, cx: &mut Cx, client: ClientId, id: &str) -> Result {
        cx.name(client).ok_or("the player has left this zone")?;
        Ok(self.0.join(cx.server, client, id)?)
    }
}

impl System for Party {
    fn install(module: &Module<Self>) -> Result {
        module.function("join", |this, cx, (Player(client), id): (Player, Option<String>)| {
            // A zone that reopens draws the same numbers again, so the time goes in too.
            let id = id.unwrap_or_else(|| format!("{:016x}", cx.rng.next() ^ cx.now.as_micros() as u64));
            this.enlist(cx, client, &id)?;
            cx.zone.state_of(client)?.raw_set(CARRIED, &*id)?;
            Ok(id)
        })?;
        module.function("leave", |this, cx, Player(client)| {
            cx.zone.state_of(client)?.raw_set(CARRIED, mlua::Nil)?;
            Ok(this.0.leave(cx.server, client))
        })?;
        module.query("of", |this, _, Player(client)| Ok(this.0.of(client).map(str::to_owned)))?;
        module.query("members", |this, _, id: String| {
            Ok(Vec::from_iter(this.0.members(&id).iter().copied().map(Player)))
        })?;
        module.query("everyone", |this, _, id: String| Ok(Plain(this.0.everyone(&id))))?;
        module.function("remove", |this, cx, (id, name): (String, Name)| {
            Ok(this.0.remove(cx.server, &id, name.as_str())?)
        })?;
        module.anywhere("group", |_, _, id: String| Ok(party::group(&id)))
    }

    fn declare(&self, schema: SchemaBuilder) -> SchemaBuilder {
        party::declare(schema)
    }

    fn start(&mut self, cx: &mut Cx) -> Result {
        if let Ok(saves) = cx.zone.saves() {
            self.0 = Parties::with_saves(saves.clone(), cx.zone.identity.address.name());
        }
        Ok(())
    }

    fn join(&mut self, cx: &mut Cx, client: ClientId) -> Result {
        let save = cx.save(client)?;
        self.0.enter(cx.server, client, save)?;
        let id: Option<String> = cx.zone.state_of(client)?.raw_get(CARRIED)?;
        id.map_or(Ok(()), |id| self.enlist(cx, client, &id))
    }

    fn leave(&mut self, cx: &mut Cx, client: ClientId, reason: &Disconnect) -> Result {
        // It may have been removed by its name.
        if self.0.of(client).is_none() {
            cx.zone.state_of(client)?.raw_set(CARRIED, mlua::Nil)?;
        }
        self.0.exit(cx.server, client, reason.cause() != Cause::Moved);
        cx.zone.store.has_party_tasks.set(self.0.is_busy());
        Ok(())
    }

    fn tick(&mut self, cx: &mut Cx) -> Result {
        self.0.update(cx.server);
        cx.zone.store.has_party_tasks.set(self.0.is_busy());
        Ok(self.0.take_failure().map_or(Ok(()), Err)?)
    }

    fn close(&mut self, cx: &mut Cx) -> Result {
        // The zone ticks no more, so this goes on telling the store, lest `closed` wait for it on the zone's thread.
        cx.zone.await_store(|zone, blocks| {
            zone.note(zone.with_system(Self::tick));
            !zone.store.has_party_tasks.get() || blocks || zone.store.gives_up()
        });
        Ok(())
    }

    fn closed(&mut self, cx: &mut Cx) -> Result {
        self.0.close(cx.server);
        Ok(())
    }
}
